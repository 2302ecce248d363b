//! The routines that Rcpp and cpp11 write around the functions that a package exports.
//!
//! Nobody edits such a wrapper, and a comment in it is lost when it is generated again. So it takes
//! the name, the parameters' names and the place of the author's function.

use std::path::Path;

use crate::snapshot::{FuncId, Function, Location, Op, Operand, Param, Snapshot};

#[derive(Clone, Copy)]
enum Generator {
    Rcpp,
    Cpp11,
}

impl Generator {
    /// Each writes to a file of a fixed name.
    fn of(snapshot: &Snapshot, function: &Function) -> Option<Self> {
        let file = &snapshot.files[function.location?.file as usize];
        match Path::new(&file.name).file_stem()?.to_str()? {
            "RcppExports" => Some(Self::Rcpp),
            "cpp11" => Some(Self::Cpp11),
            _ => None,
        }
    }

    /// What it adds to the name of each parameter.
    fn suffix(self) -> &'static str {
        match self {
            Self::Rcpp => "SEXP",
            Self::Cpp11 => "",
        }
    }
}

pub fn attribute_to_authors(snapshot: &mut Snapshot) {
    let wrapper = |id: FuncId| {
        let generator = Generator::of(snapshot, &snapshot[id])?;
        Some((id, generator, wrapped_by(snapshot, &snapshot[id])?))
    };
    for (id, generator, wrapped) in snapshot.function_ids().filter_map(wrapper).collect::<Vec<_>>()
    {
        let (name, location) = (snapshot[wrapped].source_name.clone(), snapshot[wrapped].location);
        let wrapper = &mut snapshot.functions[id.index()];
        (wrapper.wraps, wrapper.source_name, wrapper.location) = (Some(wrapped), name, location);
        for param in &mut wrapper.params {
            param.name = param.name.strip_suffix(generator.suffix()).unwrap_or(&param.name).into();
        }
        wrapper.insts.iter_mut().for_each(|inst| inst.location = location);
        wrapper.blocks.iter_mut().for_each(|block| block.exit_location = location);
    }
}

/// `_package_f` calls `f`. Where other packages may call it too, it goes through `_package_f_try`.
fn wrapped_by(snapshot: &Snapshot, wrapper: &Function) -> Option<FuncId> {
    if !wrapper.params.iter().chain([&wrapper.result]).all(Param::may_be_sexp) {
        return None;
    }
    let name = &wrapper.source_name;
    let trial = callees(wrapper)
        .map(|id| &snapshot[id])
        .find(|callee| callee.source_name.strip_suffix("_try") == Some(name));
    let is_wrapped = |id: &FuncId| {
        let callee = &snapshot[*id];
        let ends_in_callee = |name: &str| {
            name.strip_suffix(&callee.source_name).is_some_and(|package| package.ends_with('_'))
        };
        let file = |function: &Function| function.location.map(|location| location.file);
        callee.is_defined()
            && file(callee).is_some_and(|it| Some(it) != file(wrapper))
            // Neither generator exports from a namespace, where all of their own functions are.
            && !callee.name.starts_with("_ZN")
            && (ends_in_callee(name) || name.strip_suffix("_try").is_some_and(ends_in_callee))
    };
    callees(trial.unwrap_or(wrapper)).find(is_wrapped)
}

fn callees(function: &Function) -> impl Iterator<Item = FuncId> {
    function.insts.iter().filter_map(|inst| match inst.op {
        Op::Call { callee: Operand::Function(id), .. } => Some(id),
        _ => None,
    })
}

/// The place to show for something at `location` that bears on `routine`. For a wrapper, the
/// author's function stands in for the headers of a library.
pub fn authors_place(
    snapshot: &Snapshot,
    routine: &Function,
    location: Option<Location>,
) -> Option<Location> {
    let path = |location: Location| snapshot.files[location.file as usize].path();
    let home = routine.location.filter(|_| routine.wraps.is_some()).map(path);
    let is_shown = |location: &Location| {
        let file = path(*location);
        let folder = home.as_deref().and_then(|home| Path::new(home).parent());
        // Paths inside a package are relative.
        !file.starts_with('/') || folder.is_none_or(|folder| Path::new(&file).starts_with(folder))
    };
    location.filter(is_shown).or(routine.location)
}
