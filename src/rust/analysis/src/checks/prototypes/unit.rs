//! What one source file says of the functions and variables that it shares with the others.

use super::CType;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    pub file: String,
    /// `None` for the file as a whole.
    pub number: Option<u32>,
}

impl Line {
    pub fn whole(file: &str) -> Self {
        Self { file: file.to_owned(), number: None }
    }
}

#[derive(Debug)]
pub struct Unit {
    pub source: String,
    pub is_fortran: bool,
    pub symbols: Vec<Symbol>,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    /// The linker's name.
    pub name: String,
    pub source_name: String,
    pub role: Role,
    /// clang records the place of a declaration only for a function that is called.
    pub place: Option<Line>,
    pub entity: Entity,
    /// The calls of a function that is only declared.
    pub calls: Vec<Call>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Defined,
    /// `int x;` in C, which several files may say of one variable.
    Tentative,
    Declared,
}

#[derive(Clone, Debug)]
pub enum Entity {
    Function(Function),
    Variable(CType),
}

#[derive(Clone, Debug)]
pub struct Function {
    /// As the source has it, if there is debug information.
    pub written: Option<Signature>,
    /// As the machine has it: pointers have no target, and structs are taken apart.
    pub lowered: Signature,
    /// How many of the last parameters are the lengths that Fortran passes with its strings.
    pub hidden_lengths: usize,
}

impl Function {
    pub fn signature(&self) -> &Signature {
        self.written.as_ref().unwrap_or(&self.lowered)
    }
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub result: CType,
    pub params: Vec<Parameter>,
    pub form: Form,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    /// Empty if it is not known.
    pub name: String,
    pub ty: CType,
}

impl Parameter {
    pub fn unnamed(ty: CType) -> Self {
        Self { name: String::new(), ty }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Fixed,
    /// With `...`.
    Variadic,
    /// `int f();`, which says nothing of the parameters.
    OldStyle,
    /// Called with no declaration at all, so that C takes it for `int f();`.
    Implicit,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub place: Option<Line>,
    pub args: Vec<CType>,
    pub uses_result: bool,
    /// Of a call in Fortran, whose compiler shows only that the result is taken for another type.
    pub converts_result_to: CType,
}
