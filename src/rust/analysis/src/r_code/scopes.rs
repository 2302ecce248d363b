//! Works out which variable each name means.

use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::{Code, Expr, ExprId, Function, FunctionId, Name};

/// A variable of the package's namespace.
#[derive(Clone, Copy, Debug)]
pub enum Global {
    /// It is set once, to this value, by this statement.
    Constant {
        statement: FunctionId,
        value: ExprId,
    },
    Unknown,
}

impl Code {
    pub(super) fn resolve_names(&mut self) {
        self.define_globals();
        self.number_locals();
        self.share_variables();
        self.gather_mentions();
        self.find_generics();
        self.find_native_reach();
    }

    /// From the inside out. The statement is left out, since its variables are globals.
    fn enclosing(&self, inner: FunctionId) -> impl Iterator<Item = FunctionId> {
        std::iter::successors(self[inner].parent, |&outer| self[outer].parent)
            .filter(|&outer| self[outer].parent.is_some())
    }

    fn define_globals(&mut self) {
        for &statement in &self.statements {
            // `a <- b <- 1` sets both.
            let (mut value, mut targets) = (self[statement].body, FxHashSet::default());
            while let Expr::Assign { target, value: inner } = self[value] {
                targets.extend(self.variable(target).map(|_| target));
                value = inner;
            }
            let is_function = matches!(self[value], Expr::Function(_));
            for (target, name) in &self.functions[statement.0].assignments {
                let is_fixed = targets.contains(target)
                    && !self.globals.contains_key(name)
                    && (is_function || !self.keys.contains(name));
                let global =
                    if is_fixed { Global::Constant { statement, value } } else { Global::Unknown };
                self.globals.insert(name.clone(), global);
            }
        }
    }

    /// A function comes after those around it, so that their variables are known by then.
    fn number_locals(&mut self) {
        let mut reads: Vec<FxHashSet<Name>> =
            self.functions.iter().map(|function| function.reads.clone()).collect();
        for (index, function) in self.functions.iter().enumerate().rev() {
            let mut free = reads[index].clone();
            function.params.iter().for_each(|param| _ = free.remove(&param.name));
            if let Some(parent) = function.parent.filter(|&parent| self[parent].parent.is_some()) {
                reads[parent.0].extend(free);
            }
        }
        for (index, reads) in reads.into_iter().enumerate() {
            let function = &self.functions[index];
            let last_assignments: FxHashMap<Name, ExprId> =
                function.assignments.iter().map(|(at, name)| (name.clone(), *at)).collect();
            let mut locals = FxHashMap::default();
            locals.extend(function.params.iter().map(|param| param.name.clone()).zip(0..));
            let parent = self.enclosing(FunctionId(index)).next();
            let mut captured: Vec<Name> = reads
                .into_iter()
                .filter(|name| parent.is_some_and(|parent| self[parent].locals.contains_key(name)))
                .filter(|name| !locals.contains_key(name))
                .collect();
            captured.sort();
            for name in captured.iter().chain(function.assignments.iter().map(|(_, name)| name)) {
                let next = locals.len();
                locals.entry(name.clone()).or_insert(next);
            }
            let calls_any =
                |names: &[&str]| names.iter().any(|&name| function.reads.contains(name));
            let changes_caller = calls_any(&["eval.parent"])
                || (calls_any(&["parent.frame", "sys.frame", "caller_env"])
                    && (function.replaces_parts
                        || calls_any(&["assign", "eval", "list2env", "env_bind", "do.call"])));
            let masks_arguments = calls_any(&["enquo", "enquos", "eval_tidy"])
                || (calls_any(&["substitute", "match.call"]) && calls_any(&["eval"]));
            let function = &mut self.functions[index];
            *function = Function {
                locals,
                captured,
                last_assignments,
                changes_caller,
                masks_arguments,
                ..std::mem::take(function)
            };
        }
    }

    fn share_variables(&mut self) {
        for id in (0..self.functions.len()).map(FunctionId) {
            for name in self[id].assigned_outside.clone() {
                let defines = |&outer: &FunctionId| {
                    self[outer].last_assignments.contains_key(&name)
                        || self[outer].params.iter().any(|param| param.name == name)
                };
                if !self.enclosing(id).any(|outer| defines(&outer)) {
                    self.globals.insert(name.clone(), Global::Unknown);
                }
                for sharer in self.enclosing(id).chain([id]).collect::<Vec<_>>() {
                    self.functions[sharer.0].shared.insert(name.clone());
                }
            }
        }
    }

    fn gather_mentions(&mut self) {
        for function in &self.functions {
            let mentions = || function.mentions.iter().cloned();
            self.mentioned.extend(mentions());
            self.mentioned_globals
                .extend(mentions().filter(|name| !function.locals.contains_key(name)));
        }
    }

    /// Any dot in a name may be the one between an S3 generic and a class.
    fn find_generics(&mut self) {
        for name in self.globals.keys() {
            self.generics.extend(name.match_indices('.').map(|(at, _)| name[..at].into()));
        }
        self.generics.extend(self.namespace.methods.values().cloned());
    }

    fn find_native_reach(&mut self) {
        let mut readers: FxHashMap<Name, Vec<FunctionId>> = FxHashMap::default();
        for (index, function) in self.functions.iter().enumerate() {
            for name in function.reads.iter().filter(|&name| self.globals.contains_key(name)) {
                readers.entry(name.clone()).or_default().push(FunctionId(index));
            }
        }
        let mut waiting: Vec<FunctionId> = self.native_calls.iter().map(|call| call.1).collect();
        while let Some(id) = waiting.pop() {
            let function = &mut self.functions[id.0];
            if std::mem::replace(&mut function.reaches_native, true) {
                continue;
            }
            match function.parent {
                Some(parent) => waiting.push(parent),
                None => {
                    let defined = function.assignments.iter();
                    waiting.extend(defined.filter_map(|(_, name)| readers.remove(name)).flatten());
                }
            }
        }
    }
}
