//! Runs a function where it is defined, for the calls of it that are not seen.

use super::invocations::Source;
use super::value::{Facts, Value};
use super::walk::Walk;
use super::{Context, Input, Outcome};
use crate::api::TypeSet;
use crate::limits;
use crate::r_code::{Expr, ExprId, FunctionId, Name};

impl Walk<'_, '_, '_> {
    pub fn define(&mut self, id: FunctionId) -> Value {
        let (function, outer) = (&self.code[id], self.function);
        if !function.reaches_native && function.captured.is_empty() {
            return Value::function(id);
        }
        let is_settled =
            |name: &Name| outer.last_assignments.get(name) < Some(&function.definition);
        let mut sources: Vec<Source> = function.params.iter().map(|_| Source::Nothing).collect();
        sources.extend(self.captured(id, is_settled));
        let mut general = Context::general(self.code, id);
        for (input, source) in general.inputs.iter_mut().zip(&sources) {
            if let Source::Captured(value) = source {
                *input = Input::Perhaps(value.facts.clone());
            }
        }
        for omitted in self.omissions(id) {
            let mut context = general.clone();
            omitted.into_iter().for_each(|param| context.inputs[param] = Input::Missing);
            if let Some(outcome) = self.interpreter.run(context) {
                self.take_faults(function.definition, id, &outcome, &sources);
                // A function that is handed to `lapply()` may be the check of what it captures.
                self.mark_captured(id, &outcome);
            }
        }
        Value::function(id)
    }

    fn mark_captured(&mut self, id: FunctionId, outcome: &Outcome) {
        let function = &self.code[id];
        let afterwards = outcome.inputs.iter().skip(function.params.len());
        for (name, after) in function.captured.iter().zip(afterwards) {
            if !after.is_unchecked {
                self.mark_name_checked(name);
            }
        }
    }

    /// The sets of parameters to leave to their defaults: none, all, and each alone. A default such
    /// as `NULL` or `FALSE` is often meant only for use with the other defaults.
    fn omissions(&self, id: FunctionId) -> Vec<Vec<usize>> {
        let (code, function) = (self.code, &self.code[id]);
        let is_outermost = function.parent.is_some_and(|parent| code[parent].parent.is_none());
        let name = function.name.as_ref();
        let is_exported = name.is_some_and(|name| code.namespace.exports.contains(name));
        let is_called_back = !is_exported
            && name.is_none_or(|name| {
                let mentioned =
                    if is_outermost { &code.mentioned_globals } else { &code.mentioned };
                mentioned.contains(name) || code.namespace.methods.contains_key(name)
            });
        let has_only_seen_calls =
            !is_exported && !is_called_back && name.is_some_and(|name| code.called.contains(name));
        if has_only_seen_calls || !function.reaches_native {
            return vec![Vec::new()];
        }
        // Whatever calls a method or a callback passes its first argument.
        let params = function.params.iter().enumerate().skip(usize::from(is_called_back));
        let defaults = params
            .filter(|(_, param)| !param.is_dispatched)
            .filter_map(|(index, param)| Some((index, param.default?)));
        let stands_alone = |&(_, default): &(usize, ExprId)| match &code[default] {
            Expr::Literal(literal) => {
                let facts = Facts::literal(literal);
                !facts.is_placeholder() && facts.types != TypeSet::LOGICAL
            }
            _ => true,
        };
        // The defaults of an inner function often only mirror those of a family of its kind.
        let all = defaults.clone().filter(|_| is_outermost).map(|(index, _)| index).collect();
        let each = defaults.filter(stands_alone).map(|(index, _)| vec![index]);
        [Vec::new(), all].into_iter().chain(each.take(limits::R_DEFAULTS.value)).collect()
    }
}
