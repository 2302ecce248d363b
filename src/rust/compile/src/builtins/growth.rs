//! `x <- c(x, more)`, which lengthens the variable's own vector. With room to spare, that takes
//! constant time on average, where a copy takes ever longer.

use super::Arguments;
use super::routines::Stretches;
use crate::build::{Assignment, Builder, Built, Value, Vector};
use crate::ir::Operand;
use crate::types::Mode;

impl Builder<'_> {
    /// The joined `parts`, if the first is the variable that they are about to be assigned to.
    pub(super) fn extended_in_place(
        &mut self,
        args: &Arguments,
        parts: &[Value],
        mode: Mode,
        length: Operand,
    ) -> Built<Option<Value>> {
        let [first @ Value::Vector(x), more @ ..] = parts else { return Ok(None) };
        let Some(to) = self.assignment_of_call(args)? else { return Ok(None) };
        let own = Operand::Slot(to.slot);
        if x.holder != own
            || x.mode != mode
            || more.iter().any(|part| part.holder() == Some(own))
            || self.read_variable(args.node, &to.name, to.slot)? != *first
        {
            return Ok(None);
        }
        // Nothing may fail once the variable has changed.
        let at_hand = |part: &Value| match part {
            Value::Range(_) => self.stored(args.node, part).map(Value::Vector),
            _ => Ok(part.clone()),
        };
        let more = more.iter().map(at_hand).collect::<Built<Vec<_>>>()?;
        self.before_change(&to)?;
        let (vector, mut offset) = (self.writable(&to, Some(length))?, x.length);
        for part in &more {
            self.place(args.node, &vector, Stretches::one(offset, part.length()), part)?;
            offset = self.add(offset, part.length());
        }
        Ok(Some(Value::Vector(Vector { length, ..vector })))
    }

    /// The assignment to a name whose whole value is this very call.
    fn assignment_of_call(&mut self, args: &Arguments) -> Built<Option<Assignment>> {
        let tree = self.tree();
        let parent = tree.parent(args.node).filter(|_| tree.head(args.node) == Some(args.name));
        let Some((node, call)) = parent.and_then(|node| Some((node, tree.call(node)?))) else {
            return Ok(None);
        };
        match (tree.head(node), &call.args[..]) {
            (Some(head @ ("<-" | "=" | "<<-")), [target, source])
                if source.node == args.node && tree.symbol(target.node).is_some() =>
            {
                let (target, is_super) = (target.node, head == "<<-");
                self.assignment(node, target, is_super).map(Some)
            }
            _ => Ok(None),
        }
    }
}
