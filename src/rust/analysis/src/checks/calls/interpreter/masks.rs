//! Arguments that are evaluated among the columns of a table, which hide the caller's variables.

use super::arguments::Arguments;
use super::value::Value;
use super::walk::Walk;
use crate::api::TypeSet;
use crate::r_code::{Arg, Expr, ExprId};

impl Walk<'_, '_, '_> {
    /// For a function such as `mutate()`, whose first argument is the table.
    pub fn call_masking(&mut self, args: &[Arg]) -> Value {
        let (table, rest) = args.split_at(args.len().min(1));
        self.call_unknown(table);
        for arg in rest {
            self.eval_masked(arg.value);
            self.doubt_type(arg.value);
        }
        Value::unknown()
    }

    /// The arguments of `[`, whose subject may be a data table.
    pub fn index_arguments(&mut self, args: &[Arg]) -> Arguments {
        let (subject, indices) = args.split_at(args.len().min(1));
        let mut arguments = self.arguments(subject, Self::eval_lazily);
        let may_be_table = arguments.all.iter().any(|subject| {
            !subject.value.facts.is_plain && subject.value.facts.types.meets(TypeSet::LIST)
        });
        let has_tables = ["data.table", "as.data.table", "setDT", "fread"]
            .into_iter()
            .any(|name| self.code.called.contains(name));
        let is_masked = may_be_table && (indices.len() > 1 || has_tables);
        let rest =
            self.arguments(indices, if is_masked { Self::eval_masked } else { Self::eval_lazily });
        arguments.open_at = arguments.open_at.or(rest.open_at.map(|at| at + arguments.all.len()));
        arguments.all.extend(rest.all);
        arguments
    }

    /// It may as well be evaluated in the usual way, so what it assigns is not known afterwards.
    pub fn eval_masked(&mut self, id: ExprId) -> Value {
        if let Expr::Variable(_) | Expr::Literal(_) | Expr::Empty = self.code[id] {
            return self.eval(id);
        }
        self.eval_elsewhere(id);
        self.forget_assigned(self.code.first_part(id), id);
        Value::unknown()
    }
}
