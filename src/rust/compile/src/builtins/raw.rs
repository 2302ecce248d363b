//! Bytes, and the bits of integers.

use super::Arguments;
use super::numbers::LARGEST_INTEGER;
use super::packed::Words;
use crate::build::{Builder, Built, Number, Value};
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::Primitive;
use crate::packed::Packing::Raw;
use crate::syntax::NodeId;
use crate::types::Mode;

const BYTE_BITS: u8 = 8;
const LARGEST_BYTE: i64 = u8::MAX as i64;

fn is_raw(value: &Value) -> bool {
    value.packing() == Some(Raw)
}

impl Builder<'_> {
    pub(super) fn apply_to_raw(&mut self, args: &Arguments, values: &[&Value]) -> Built<Value> {
        let node = args.node;
        // Beside a logical, a byte is taken for one.
        let is_comparable = |it: &Value| is_raw(it) || it.mode() > Some(Mode::Logical);
        match (args.name, values) {
            ("as.raw", [x]) => Ok(x.without_dims()),
            ("as.integer", [x]) => self.integers_of(node, &x.without_dims()),
            ("as.numeric" | "as.double" | "as.logical", [x]) => {
                let integers = self.integers_of(node, &x.without_dims())?;
                self.packed_as_plain(args, &[integers])
            }
            ("==" | "!=" | "<" | "<=" | ">" | ">=", [x, y])
                if is_comparable(x) && is_comparable(y) =>
            {
                let integers = [self.integers_of(node, x)?, self.integers_of(node, y)?];
                self.packed_as_plain(args, &integers)
            }
            ("!", [_]) => self.packed_each(node, Raw, values, |this, all| {
                Ok(vec![this.binary(Primitive::BitXor, all[0][0], Int(LARGEST_BYTE))])
            }),
            ("&", _) => self.combine_bytes(args, values, Primitive::BitAnd),
            ("|", _) => self.combine_bytes(args, values, Primitive::BitOr),
            ("xor", _) => self.combine_bytes(args, values, Primitive::BitXor),
            ("rawShift", _) => self.shift_bytes(args),
            _ => self.unhandled(args),
        }
    }

    fn packed_as_plain(&mut self, args: &Arguments, integers: &[Value]) -> Built<Value> {
        self.apply_plainly(args.node, args.name, &integers.iter().collect::<Vec<_>>())
    }

    /// The integers that bytes stand for. Plain numbers stay as they are.
    fn integers_of(&mut self, node: NodeId, x: &Value) -> Built<Value> {
        if !is_raw(x) {
            return Ok(x.clone());
        }
        self.unpacked_each(node, &[x], |_, all| {
            Ok(Number { bits: BYTE_BITS, ..Number::integer(all[0][0]) })
        })
    }

    fn combine_bytes(
        &mut self,
        args: &Arguments,
        values: &[&Value],
        by: Primitive,
    ) -> Built<Value> {
        // `xor()` takes its arguments by name too, but their order makes no difference.
        if !matches!(values, [x, y] if is_raw(x) && is_raw(y)) {
            return self.unhandled(args);
        }
        self.packed_each(args.node, Raw, values, |this, all: &[Words]| {
            Ok(vec![this.binary(by, all[0][0], all[1][0])])
        })
    }

    pub(super) fn shift_bytes(&mut self, args: &Arguments) -> Built<Value> {
        let by = args.get(1).and_then(Value::as_scalar);
        let (Some(x), Some(by)) = (args.get(0).filter(|it| is_raw(it)), by) else {
            return self.unhandled(args);
        };
        let (by, most) = (self.truncated(args.node, by)?, i64::from(BYTE_BITS));
        let valid = self.between(by, -most, most);
        self.guard(args.node, Assumption::Domain, valid)?;
        let left = self.add(by, Int(most));
        self.packed_each(args.node, Raw, &[x], |this, all| {
            let raised = this.binary(Primitive::ShiftLeft, all[0][0], left);
            let shifted = this.binary(Primitive::ShiftRight, raised, Int(most));
            Ok(vec![this.binary(Primitive::BitAnd, shifted, Int(LARGEST_BYTE))])
        })
    }

    pub(super) fn as_raw(&mut self, args: &Arguments) -> Built<Value> {
        let (node, x) = (args.node, self.numbers(args, 0)?.without_dims());
        self.pack(node, Raw, &Self::shape_of(&x), |this, at| {
            let number = this.element(node, &x, at)?;
            let (present, byte) = (this.is_present(number), this.toward_zero(number));
            let in_range = this.between(byte, 0, LARGEST_BYTE);
            let fits = this.and(present, in_range);
            this.check(node, Assumption::Domain, fits)?;
            Ok(vec![this.binary(Primitive::BitAnd, byte, Int(LARGEST_BYTE))])
        })
    }

    pub(super) fn bitwise_not(&mut self, args: &Arguments) -> Built<Value> {
        let (node, x) = (args.node, self.numbers(args, 0)?.without_dims());
        if x.mode() == Some(Mode::Logical) {
            return self.unhandled(args);
        }
        self.elementwise(node, &[&x], |this, all| {
            let whole = this.truncated(node, all[0])?;
            let fits = this.less(whole, Int(LARGEST_INTEGER));
            this.check(node, Assumption::Domain, fits)?;
            Ok(Number::integer(this.sub(Int(-1), whole)))
        })
    }
}
