//! The routines that a package registers with `R_registerRoutines`.

use crate::api::Returns;
use crate::snapshot::{Field, FuncId, GlobalId, Op, Operand, Snapshot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interface {
    C,
    Call,
    Fortran,
    External,
}

impl Interface {
    /// In the order of the arguments of `R_registerRoutines`.
    pub const ALL: [Self; 4] = [Self::C, Self::Call, Self::Fortran, Self::External];

    pub fn name(self) -> &'static str {
        match self {
            Self::C => ".C",
            Self::Call => ".Call",
            Self::Fortran => ".Fortran",
            Self::External => ".External",
        }
    }

    /// The size of a row of the table, in pointers.
    fn row_words(self) -> i64 {
        if matches!(self, Self::C | Self::Fortran) { 4 } else { 3 }
    }
}

#[derive(Clone, Debug)]
pub struct Registration {
    pub name: String,
    pub function: FuncId,
    pub interface: Interface,
    /// `None` if any number is allowed.
    pub arg_count: Option<usize>,
    /// The array that has this row.
    pub table: GlobalId,
    /// The array of `R_NativePrimitiveArgType`s of a `.C` or `.Fortran` routine.
    pub arg_types: Option<GlobalId>,
}

impl Registration {
    /// The elements of `arg_types`; `None` if it is filled at run time.
    pub fn arg_type_codes(&self, snapshot: &Snapshot) -> Option<Vec<i64>> {
        let fields = snapshot[self.arg_types?].fields();
        let code = |field: &Field| match field.value {
            Operand::Int(code) => Some(code),
            _ => None,
        };
        fields.iter().map(code).collect::<Option<Vec<_>>>().filter(|codes| !codes.is_empty())
    }
}

/// The rows of every registration table that is a global variable.
pub fn registrations(snapshot: &Snapshot) -> Vec<Registration> {
    let mut rows = Vec::new();
    for inst in snapshot.functions.iter().flat_map(|function| &function.insts) {
        let Op::Call { callee, args } = &inst.op else { continue };
        if snapshot.api(*callee).is_none_or(|routine| routine.returns != Returns::Registration) {
            continue;
        }
        for (interface, table) in Interface::ALL.into_iter().zip(args.iter().skip(1)) {
            if let Operand::Global(table, start) = *table {
                rows.extend((0..).map_while(|index| row(snapshot, table, start, index, interface)));
            }
        }
    }
    rows
}

fn row(
    snapshot: &Snapshot,
    table: GlobalId,
    start: i64,
    index: i64,
    interface: Interface,
) -> Option<Registration> {
    let word = i64::from(snapshot[table].field_at(start)?.bytes);
    let field = |column: i64| {
        snapshot[table]
            .field_at(start + (index * interface.row_words() + column) * word)
            .map(|field| field.value)
    };
    let name = String::from_utf8_lossy(snapshot.string(field(0)?)?).into_owned();
    let (Operand::Function(function), Operand::Int(count)) = (field(1)?, field(2)?) else {
        return None;
    };
    let arg_types = match (interface, field(3)) {
        (Interface::C | Interface::Fortran, Some(Operand::Global(types, 0))) => Some(types),
        _ => None,
    };
    let arg_count = count.try_into().ok();
    Some(Registration { name, function, interface, arg_count, table, arg_types })
}
