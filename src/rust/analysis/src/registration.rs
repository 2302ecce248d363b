//! The routines that a package registers with `R_registerRoutines`.

use crate::api::Returns;
use crate::snapshot::{FuncId, Global, Op, Operand, Snapshot};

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
                rows.extend(
                    (0..).map_while(|index| {
                        row(snapshot, &snapshot[table], start, index, interface)
                    }),
                );
            }
        }
    }
    rows
}

fn row(
    snapshot: &Snapshot,
    table: &Global,
    start: i64,
    index: i64,
    interface: Interface,
) -> Option<Registration> {
    let word = i64::from(table.field_at(start)?.bytes);
    let field = |column: i64| {
        table
            .field_at(start + (index * interface.row_words() + column) * word)
            .map(|field| field.value)
    };
    let name = String::from_utf8_lossy(snapshot.string(field(0)?)?).into_owned();
    let (Operand::Function(function), Operand::Int(count)) = (field(1)?, field(2)?) else {
        return None;
    };
    Some(Registration { name, function, interface, arg_count: count.try_into().ok() })
}
