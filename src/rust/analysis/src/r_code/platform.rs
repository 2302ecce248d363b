//! Finds the calls that run only on some systems or in some builds.

use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::{Arg, Code, Expr, ExprId, FunctionId, Literal, Name};

/// What tells R code about the system, the build of R, or the routines that are loaded.
fn describes_platform(name: &str) -> bool {
    matches!(
        name,
        ".Platform"
            | "Sys.info"
            | "R.version"
            | "R.Version"
            | "R.version.string"
            | "R_system_version"
            | "getRversion"
            | "osVersion"
            | "sessionInfo"
            | "capabilities"
            | "extSoftVersion"
            | "is.loaded"
            | "getDLLRegisteredRoutines"
            | "is_windows"
            | "is_unix"
            | "is_linux"
            | "is_macos"
    )
}

/// What an expression does, anywhere within it.
#[derive(Clone, Copy, Default)]
struct Traits {
    asks_platform: bool,
    leaves: bool,
    /// On some platforms, the code after it is not reached.
    guards_rest: bool,
}

impl Traits {
    fn with(self, other: Self) -> Self {
        Self {
            asks_platform: self.asks_platform || other.asks_platform,
            leaves: self.leaves || other.leaves,
            guards_rest: self.guards_rest || other.guards_rest,
        }
    }
}

/// One statement at the top level of a file.
struct Survey<'a> {
    code: &'a Code,
    global_answers: &'a FxHashSet<&'a Name>,
    /// The variables that hold something about the platform.
    local_answers: FxHashSet<&'a Name>,
    guarded: Uses<'a>,
    unguarded: Uses<'a>,
}

#[derive(Default)]
struct Uses<'a> {
    calls: Vec<ExprId>,
    names: FxHashSet<&'a Name>,
}

impl Code {
    /// The calls under a test of the platform, and those in functions that are only used there.
    /// It needs a deep stack.
    pub fn platform_calls(&self) -> FxHashSet<ExprId> {
        let answers = self.platform_answers();
        let survey = |&id: &FunctionId| {
            let mut survey = Survey {
                code: self,
                global_answers: &answers,
                local_answers: FxHashSet::default(),
                guarded: Uses::default(),
                unguarded: Uses::default(),
            };
            survey.visit(self[id].body, false);
            survey
        };
        let surveys: Vec<Survey> = self.statements.iter().map(survey).collect();
        let mut is_general = vec![false; surveys.len()];
        let used: FxHashSet<&Name> = surveys
            .iter()
            .flat_map(|survey| survey.guarded.names.iter().chain(&survey.unguarded.names).copied())
            .collect();
        let mut definers: FxHashMap<&Name, Vec<usize>> = FxHashMap::default();
        let mut waiting = Vec::new();
        for (index, &id) in self.statements.iter().enumerate() {
            match &self[id].assignments[..] {
                [(_, name)] if used.contains(name) && self.is_internal_function(id, name) => {
                    definers.entry(name).or_default().push(index);
                }
                _ => waiting.push(index),
            }
        }
        let mut tested: Vec<&Name> =
            surveys.iter().flat_map(|survey| survey.guarded.names.iter().copied()).collect();
        let mut after_tests = FxHashSet::default();
        while let Some(name) = tested.pop() {
            for &index in definers.get(name).into_iter().flatten() {
                if after_tests.insert(index) {
                    tested.extend(&surveys[index].unguarded.names);
                }
            }
        }
        waiting.extend((0..surveys.len()).filter(|index| !after_tests.contains(index)));
        while let Some(index) = waiting.pop() {
            if !std::mem::replace(&mut is_general[index], true) {
                let names = surveys[index].unguarded.names.iter();
                waiting.extend(names.filter_map(|name| definers.remove(name)).flatten());
            }
        }
        let special = surveys.iter().zip(is_general).filter(|(_, is_general)| !is_general);
        let guarded = surveys.iter().flat_map(|survey| &survey.guarded.calls);
        guarded.chain(special.flat_map(|(survey, _)| &survey.unguarded.calls)).copied().collect()
    }

    fn is_internal_function(&self, statement: FunctionId, name: &Name) -> bool {
        let Expr::Assign { value, .. } = self[self[statement].body] else { return false };
        matches!(self[value], Expr::Function(_))
            && !self.namespace.exports.contains(name)
            && !self.namespace.methods.contains_key(name)
    }

    /// The package's functions and variables whose value may depend on the platform.
    fn platform_answers(&self) -> FxHashSet<&Name> {
        let mut readers: FxHashMap<&Name, Vec<FunctionId>> = FxHashMap::default();
        let mut waiting = Vec::new();
        for (index, function) in self.functions.iter().enumerate() {
            for name in function.reads.iter().filter(|&name| !function.locals.contains_key(name)) {
                if describes_platform(name) {
                    waiting.push(FunctionId(index));
                } else if self.globals.contains_key(name) {
                    readers.entry(name).or_default().push(FunctionId(index));
                }
            }
        }
        let (mut answers, mut seen) = (FxHashSet::default(), FxHashSet::default());
        while let Some(id) = waiting.pop() {
            if !seen.insert(id) {
                continue;
            }
            let function = &self[id];
            let defined = function.assignments.iter().filter(|_| function.parent.is_none());
            for name in defined.map(|(_, name)| name).chain(&function.assigned_outside) {
                answers.insert(name);
                waiting.extend(readers.remove(name).into_iter().flatten());
            }
            waiting.extend(function.parent);
        }
        answers
    }
}

impl<'a> Survey<'a> {
    fn uses(&mut self, is_guarded: bool) -> &mut Uses<'a> {
        if is_guarded { &mut self.guarded } else { &mut self.unguarded }
    }

    fn visit(&mut self, id: ExprId, is_guarded: bool) -> Traits {
        let code = self.code;
        let asking = |asks_platform| Traits { asks_platform, ..Traits::default() };
        match &code[id] {
            Expr::Variable(name) => {
                self.uses(is_guarded).names.insert(name);
                let is_answer =
                    self.local_answers.contains(name) || self.global_answers.contains(name);
                // `exists()` may ask for a routine, but says little of a helper that uses it.
                asking(is_answer || describes_platform(name) || &**name == "exists")
            }
            Expr::Qualified { name, .. } => asking(describes_platform(name)),
            // As in `.Machine$sizeof.pointer`.
            Expr::Literal(Literal::String(Some(text))) => asking(text.starts_with("sizeof.")),
            Expr::Call { callee, args } => {
                self.uses(is_guarded).calls.push(id);
                self.call(*callee, args, is_guarded)
            }
            Expr::Block(statements) => statements.iter().fold(Traits::default(), |before, &id| {
                let traits = before.with(self.visit(id, is_guarded || before.guards_rest));
                Traits { guards_rest: traits.guards_rest || self.may_refuse(id), ..traits }
            }),
            Expr::If { condition, then, otherwise } => {
                self.choice(*condition, std::iter::once(*then).chain(*otherwise), is_guarded)
            }
            Expr::While { condition, body, .. } => self.choice(*condition, [*body], is_guarded),
            Expr::For { sequence, body, .. } => {
                self.visit(*sequence, is_guarded).with(self.visit(*body, is_guarded))
            }
            Expr::Break | Expr::Next => Traits { leaves: true, ..Traits::default() },
            Expr::Assign { target, value } => {
                let traits = self.visit(*value, is_guarded);
                let variable = code.assigned_variable(*target);
                self.local_answers.extend(variable.filter(|_| traits.asks_platform));
                traits
            }
            Expr::AssignOutside(value) => self.visit(*value, is_guarded),
            Expr::Function(function) | Expr::Local(function) => {
                for param in &code[*function].params {
                    if param.default.is_some_and(|it| self.visit(it, is_guarded).asks_platform) {
                        self.local_answers.insert(&param.name);
                    }
                }
                asking(self.visit(code[*function].body, is_guarded).asks_platform)
            }
            Expr::Literal(_) | Expr::Dots | Expr::Spliced | Expr::Empty | Expr::Unknown => {
                Traits::default()
            }
        }
    }

    fn choice(
        &mut self,
        condition: ExprId,
        arms: impl IntoIterator<Item = ExprId>,
        is_guarded: bool,
    ) -> Traits {
        let test = self.visit(condition, is_guarded);
        let is_guarded = is_guarded || test.asks_platform;
        let all = arms.into_iter().fold(test, |all, arm| all.with(self.visit(arm, is_guarded)));
        Traits { guards_rest: all.guards_rest || (test.asks_platform && all.leaves), ..all }
    }

    fn call(&mut self, callee: ExprId, args: &[Arg], is_guarded: bool) -> Traits {
        let spelled = self.code.name_of(callee).map_or("", |name| name);
        let values = args.iter().map(|arg| arg.value);
        if let ("switch" | "&&" | "||" | "ifelse", [first, ..]) = (spelled, args) {
            return self.choice(first.value, values.skip(1), is_guarded);
        }
        let own = self.visit(callee, is_guarded);
        let mut all = values.fold(own, |all, value| all.with(self.visit(value, is_guarded)));
        all.leaves |= matches!(spelled, "return" | "stop" | "abort" | "cli_abort" | ".Defunct");
        all.guards_rest |= matches!(spelled, "stopifnot" | "assert_that") && all.asks_platform;
        all
    }

    /// Whether a statement is like `requireWindows()`, which is called to stop on other systems.
    fn may_refuse(&self, statement: ExprId) -> bool {
        let Expr::Call { callee, args } = &self.code[statement] else { return false };
        self.code.variable(*callee).is_some_and(|name| self.global_answers.contains(name))
            && args.iter().all(|arg| matches!(self.code[arg.value], Expr::Literal(_)))
    }
}
