//! Builds expressions from the parse data of R's own parser.

use rustc_hash::FxHashMap;

use super::syntax::{Arg, Code, Expr, ExprId, Function, FunctionId, Line, Literal, Name, Param};
use super::{Global, Namespace, is_native_caller, with_deep_stack};
use crate::api::TypeSet;
use crate::limits;

/// A row of `getParseData()`.
pub struct Token<'a> {
    pub id: i32,
    /// 0 at the top level.
    pub parent: i32,
    pub kind: &'a str,
    pub text: &'a str,
    pub line: u32,
}

pub struct ParsedFile<'a> {
    pub name: String,
    /// In the order of the source, without comments.
    pub tokens: Vec<Token<'a>>,
}

impl Code {
    /// `is_complete` says whether these are all of the package's files.
    pub fn new(files: &[ParsedFile], namespace: Namespace, is_complete: bool) -> Self {
        let mut code = Self { namespace, ..Self::default() };
        with_deep_stack(|| files.iter().for_each(|file| Lowering::file(&mut code, file)));
        code.is_complete = is_complete && code.too_deep.is_empty();
        code.resolve_names();
        code
    }
}

type Node<'a> = &'a Token<'a>;

struct Lowering<'a> {
    code: &'a mut Code,
    children: &'a FxHashMap<i32, Vec<Node<'a>>>,
    file: u32,
    function: FunctionId,
    depth: usize,
}

impl<'a> Lowering<'a> {
    fn file(code: &mut Code, file: &ParsedFile) {
        let mut children: FxHashMap<i32, Vec<Node>> = FxHashMap::default();
        for token in file.tokens.iter().filter(|token| token.kind != "';'") {
            children.entry(token.parent).or_default().push(token);
        }
        let index = code.files.len() as u32;
        code.files.push(file.name.clone());
        for &statement in children.get(&0).into_iter().flatten() {
            let function = FunctionId(code.functions.len());
            code.functions.push(Function::default());
            code.statements.push(function);
            let mut lowering =
                Lowering { code, children: &children, file: index, function, depth: 0 };
            lowering.current().body = lowering.expr(statement);
        }
    }

    fn current(&mut self) -> &mut Function {
        &mut self.code.functions[self.function.0]
    }

    fn parts(&self, node: Node) -> &'a [Node<'a>] {
        self.children.get(&node.id).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, node: Node, expr: Expr) -> ExprId {
        self.current().size += 1;
        self.note_flags(&expr);
        self.code.exprs.push(expr);
        self.code.lines.push(Line { file: self.file, number: node.line });
        ExprId(self.code.exprs.len() - 1)
    }

    fn note_flags(&mut self, expr: &Expr) {
        let takes_conditions = |name: &Name| {
            ["!", "&&", "||", "isTRUE", "isFALSE", "all", "any", "stopifnot"].contains(&&**name)
        };
        let conditions = match expr {
            Expr::If { condition, .. } | Expr::While { condition, .. } => vec![*condition],
            Expr::Call { callee, args }
                if self.code.name_of(*callee).is_some_and(takes_conditions) =>
            {
                args.iter().map(|arg| arg.value).collect()
            }
            _ => return,
        };
        for condition in conditions {
            let flag = self.code.variable(condition).cloned();
            self.current().flags.extend(flag);
        }
    }

    fn expr(&mut self, node: Node) -> ExprId {
        if !limits::R_NESTING.allows(self.depth) {
            self.code.too_deep.push(Line { file: self.file, number: node.line });
            self.current().is_exposed = true;
            return self.add(node, Expr::Unknown);
        }
        self.depth += 1;
        let id = self.compound(node);
        self.depth -= 1;
        id
    }

    fn compound(&mut self, node: Node) -> ExprId {
        let parts = self.parts(node);
        let kind = |index: usize| parts.get(index).map_or("", |part| part.kind);
        let expr = match (kind(0), kind(1), parts) {
            (_, _, &[only]) if !self.parts(only).is_empty() => return self.expr(only),
            (_, _, &[only]) => self.terminal(only),
            ("'('", _, &[_, inner, _]) => return self.expr(inner),
            ("'{'", _, [_, statements @ .., _]) => self.block(statements),
            ("IF", _, &[_, _, condition, _, then, ref rest @ ..]) => Expr::If {
                condition: self.expr(condition),
                then: self.expr(then),
                otherwise: rest.last().map(|otherwise| self.expr(otherwise)),
            },
            ("FOR", _, &[_, head, body]) => self.for_loop(head, body),
            ("WHILE", _, &[_, _, condition, _, body]) => Expr::While {
                start: self.add(node, Expr::Empty),
                condition: self.expr(condition),
                body: self.expr(body),
            },
            ("REPEAT", _, &[_, body]) => {
                let start = self.add(node, Expr::Literal(Literal::Number(TypeSet::LOGICAL, 1.0)));
                Expr::While { start, condition: start, body: self.expr(body) }
            }
            ("FUNCTION" | "'\\\\'", _, [_, _, formals @ .., _, body]) => {
                Expr::Function(self.function(formals, body))
            }
            (_, "'('", _) => return self.call(node, None),
            (_, "'['", [object, _, indices @ .., _]) => self.index("[", object, indices),
            (_, "LBB", [object, _, indices @ .., _, _]) => self.index("[[", object, indices),
            (_, "'$'" | "'@'", &[object, operator, field]) => {
                let object = self.expr(object);
                let name = self.add(field, Expr::Literal(Literal::String(name_in(field))));
                let call = self.operation(operator, operator.text, [object, name]);
                return self.add(field, call);
            }
            (_, "NS_GET" | "NS_GET_INT", &[package, _, name]) => self.qualified(package, name),
            (_, "LEFT_ASSIGN" | "EQ_ASSIGN", &[target, arrow, value]) if arrow.text != ":=" => {
                self.assignment(target, arrow, value)
            }
            (_, "RIGHT_ASSIGN", &[value, arrow, target]) => self.assignment(target, arrow, value),
            (_, "PIPE" | "SPECIAL", &[left, pipe, right])
                if pipe.text.contains('>') && self.is_call(right) =>
            {
                return self.pipe(left, pipe, right);
            }
            (_, _, &[left, operator, right]) => {
                let operands = [self.expr(left), self.expr(right)];
                self.operation(operator, operator.text, operands)
            }
            (_, _, &[operator, operand]) => {
                let operand = self.expr(operand);
                self.operation(operator, operator.text, [operand])
            }
            _ => Expr::Unknown,
        };
        self.add(node, expr)
    }

    fn terminal(&mut self, token: Node) -> Expr {
        match (token.kind, name_in(token)) {
            ("NULL_CONST", _) => Expr::Literal(Literal::Null),
            ("NUM_CONST", _) => Expr::Literal(number(token.text)),
            ("STR_CONST", text) => {
                self.current().mentions.extend(text.clone());
                self.code.keys.extend(text.clone());
                Expr::Literal(Literal::String(text))
            }
            ("BREAK", _) => Expr::Break,
            ("NEXT", _) => Expr::Next,
            ("SYMBOL", _) if token.text == "..." => Expr::Dots,
            ("SYMBOL" | "PLACEHOLDER", Some(name)) => {
                self.current().mentions.insert(name.clone());
                self.read(name)
            }
            _ => Expr::Unknown,
        }
    }

    fn read(&mut self, name: Name) -> Expr {
        self.current().reads.insert(name.clone());
        Expr::Variable(name)
    }

    fn qualified(&mut self, package: Node, token: Node) -> Expr {
        let (Some(package), Some(name)) = (name_in(package), name_in(token)) else {
            return Expr::Unknown;
        };
        if token.kind != "SYMBOL_FUNCTION_CALL" {
            self.current().mentions.insert(name.clone());
        }
        if *package == self.code.namespace.package {
            self.read(name)
        } else {
            Expr::Qualified { package, name }
        }
    }

    fn block(&mut self, statements: &[Node<'a>]) -> Expr {
        // R groups the statements before a semicolon.
        let mut waiting: Vec<Node> = statements.iter().rev().copied().collect();
        let mut block = Vec::new();
        while let Some(statement) = waiting.pop() {
            if statement.kind == "exprlist" {
                waiting.extend(self.parts(statement).iter().rev());
            } else {
                block.push(self.expr(statement));
            }
        }
        Expr::Block(block)
    }

    fn for_loop(&mut self, head: Node, body: Node) -> Expr {
        let &[_, token, _, sequence, _] = self.parts(head) else { return Expr::Unknown };
        let Some(variable) = name_in(token) else { return Expr::Unknown };
        let sequence = self.expr(sequence);
        self.current().assignments.push((sequence, variable.clone()));
        Expr::For { variable, sequence, body: self.expr(body) }
    }

    fn function(&mut self, formals: &[Node], body: Node) -> FunctionId {
        let (parent, id) = (self.function, FunctionId(self.code.functions.len()));
        self.code.functions.push(Function { parent: Some(parent), ..Function::default() });
        self.function = id;
        for formal in formals.split(|token| token.kind == "','") {
            let Some(name) = formal.first().and_then(|token| name_in(token)) else { continue };
            let default = formal.get(2).map(|default| self.expr(default));
            self.current().params.push(Param { name, default, is_dispatched: false });
        }
        self.current().body = self.expr(body);
        self.current().definition = ExprId(self.code.exprs.len());
        self.function = parent;
        id
    }

    /// A name that stands alone where R also takes a string: as a callee, or a target.
    fn lone_name(&self, node: Node) -> Option<Name> {
        let &[token] = self.parts(node) else { return None };
        let is_name = matches!(token.kind, "SYMBOL" | "SYMBOL_FUNCTION_CALL" | "STR_CONST");
        name_in(token).filter(|_| is_name)
    }

    fn assignment(&mut self, target: Node, arrow: Node, value: Node) -> Expr {
        let value = self.expr(value);
        let target = match self.lone_name(target) {
            Some(name) => {
                if let Expr::Function(id) = self.code[value] {
                    self.code.functions[id.0].name = Some(name.clone());
                }
                self.add(target, Expr::Variable(name))
            }
            None => self.expr(target),
        };
        if let Expr::Call { args, .. } = &self.code[target] {
            let field = args.get(1).and_then(|arg| self.code.string(arg.value)).cloned();
            self.code.keys.extend(field);
            self.current().replaces_parts = true;
        }
        let variable = self.code.assigned_variable(target).cloned();
        if matches!(arrow.text, "<<-" | "->>") {
            self.current().assigned_outside.extend(variable);
            return Expr::AssignOutside(value);
        }
        self.current().assignments.extend(variable.map(|name| (target, name)));
        Expr::Assign { target, value }
    }

    fn operation<const N: usize>(&mut self, at: Node, name: &str, operands: [ExprId; N]) -> Expr {
        let operator = self.read(if name == "**" { "^" } else { name }.into());
        let args = operands.map(|value| Arg { name: None, value }).into();
        Expr::Call { callee: self.add(at, operator), args }
    }

    fn index(&mut self, operator: &str, object: Node, indices: &[Node]) -> Expr {
        let mut args = vec![Arg { name: None, value: self.expr(object) }];
        args.extend(self.arguments(object, indices));
        let operator = self.read(operator.into());
        Expr::Call { callee: self.add(object, operator), args }
    }

    fn arguments(&mut self, call: Node, tokens: &[Node]) -> Vec<Arg> {
        let mut args = Vec::new();
        for arg in tokens.split(|token| token.kind == "','").filter(|_| !tokens.is_empty()) {
            let (name, value) = match arg {
                [name, _, value @ ..] => (name_in(name), value.first()),
                unnamed => (None, unnamed.first()),
            };
            let value = match value {
                Some(value) => self.expr(value),
                None => self.add(call, Expr::Empty),
            };
            args.push(Arg { name, value });
        }
        args
    }

    fn is_call(&self, node: Node) -> bool {
        matches!(self.parts(node), [head, open, ..] if head.kind == "expr" && open.kind == "'('")
    }

    fn pipe(&mut self, left: Node, pipe: Node, right: Node) -> ExprId {
        let value = self.expr(left);
        if matches!(pipe.text, "|>" | "%>%") {
            return self.call(right, Some(value));
        }
        let spliced = self.add(pipe, Expr::Spliced);
        let operands = [value, self.call(right, Some(spliced))];
        let operation = self.operation(pipe, pipe.text, operands);
        self.add(pipe, operation)
    }

    fn call(&mut self, node: Node, piped: Option<ExprId>) -> ExprId {
        let [head, _, tokens @ .., _] = self.parts(node) else {
            return self.add(node, Expr::Unknown);
        };
        let callee = match self.lone_name(head) {
            Some(name) => {
                let variable = self.read(name);
                self.add(head, variable)
            }
            None => self.expr(head),
        };
        let name = self.code.name_of(callee).cloned();
        if let (Some("local"), &[body], None) = (name.as_deref(), tokens, piped) {
            let function = self.function(&[], body);
            return self.add(node, Expr::Local(function));
        }
        let mut args = self.arguments(node, tokens);
        if let Some(value) = piped {
            let is_placeholder = |arg: &&mut Arg| {
                self.code.variable(arg.value).is_some_and(|name| matches!(&**name, "." | "_"))
            };
            match args.iter_mut().find(is_placeholder) {
                Some(placeholder) => placeholder.value = value,
                None => args.insert(0, Arg { name: None, value }),
            }
        }
        if let Some(name) = name {
            self.note_call(name, &args);
        }
        self.add(node, Expr::Call { callee, args })
    }

    fn note_signature(&mut self, args: &[Arg]) {
        let [_, signature, definition, ..] = args else { return };
        let Expr::Function(method) = self.code[definition.value] else { return };
        let classes = match &self.code.exprs[signature.value.0] {
            Expr::Call { args, .. } => args,
            _ => std::slice::from_ref(signature),
        };
        for (position, param) in self.code.functions[method.0].params.iter_mut().enumerate() {
            param.is_dispatched = position < classes.len()
                || classes.iter().any(|class| class.name.as_ref() == Some(&param.name));
        }
    }

    /// What a call, which is the next expression, tells of the names in the package.
    fn note_call(&mut self, callee: Name, args: &[Arg]) {
        let subject = args.first().and_then(|arg| self.code.string(arg.value)).cloned();
        match &*callee {
            "assign" | "delayedAssign" | "makeActiveBinding" | "setGeneric" => {
                self.code.globals.extend(subject.map(|name| (name, Global::Unknown)));
            }
            "setMethod" => {
                self.code.generics.extend(subject);
                self.note_signature(args);
            }
            "environment" | "current_env" if args.is_empty() => self.current().is_exposed = true,
            name if is_native_caller(name) => {
                self.code.native_calls.push((ExprId(self.code.exprs.len()), self.function));
            }
            _ => {}
        }
        self.current().reads.insert(callee.clone());
        self.code.called.insert(callee);
    }
}

/// The name or string that a token spells, unless it takes decoding.
fn name_in(token: Node) -> Option<Name> {
    let is_quote = |letter| matches!(letter, '"' | '\'' | '`');
    let inner = token.text.strip_prefix(is_quote).and_then(|text| text.strip_suffix(is_quote));
    let text = if token.kind == "STR_CONST" { inner? } else { inner.unwrap_or(token.text) };
    (!text.contains('\\')).then(|| text.into())
}

fn number(text: &str) -> Literal {
    let value = |digits: &str| match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok().map(|value| value as f64),
        None => digits.parse::<f64>().ok(),
    };
    match text {
        "TRUE" => Literal::Number(TypeSet::LOGICAL, 1.0),
        "FALSE" => Literal::Number(TypeSet::LOGICAL, 0.0),
        "NA" => Literal::Na(TypeSet::LOGICAL),
        "NA_integer_" => Literal::Na(TypeSet::INTEGER),
        "NA_real_" | "NaN" => Literal::Na(TypeSet::REAL),
        "NA_complex_" => Literal::Na(TypeSet::COMPLEX),
        "NA_character_" => Literal::Na(TypeSet::STRING),
        _ if text.ends_with('i') => Literal::Complex,
        _ => {
            let value = value(text.trim_end_matches('L')).unwrap_or(f64::NAN);
            // R reads `1.5L` and `1e10L` as doubles.
            let fits = value.fract() == 0.0 && value <= f64::from(i32::MAX);
            let types = if text.ends_with('L') && fits { TypeSet::INTEGER } else { TypeSet::REAL };
            Literal::Number(types, value)
        }
    }
}
