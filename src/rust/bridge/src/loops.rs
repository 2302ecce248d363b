//! Index expressions, array views, loop nests and schedules.

mod call;
mod nest;

use llvmr_ir::{Builder, Operand, Result, Type, Value, bail};
use llvmr_loops::{
    Binding, Bindings, Expr, Layout, Machine, Nest, Node, Overflow, Problem, Tiling, View,
    whole_number,
};

use crate::r::{Arg, FromR, Kind, Object, Sexp, ToR};
use crate::{record, routines};

/// The element `name` of a list, or `NULL`.
fn field(list: Sexp, name: &str) -> Arg<'_> {
    let names = list.attribute(Sexp::symbol(c"names"));
    let is_wanted =
        |&at: &usize| names.string(at).is_some_and(|it| it.to_bytes() == name.as_bytes());
    let found = (0..names.length()).find(is_wanted).and_then(|at| list.element(at));
    Arg::new(name, found.unwrap_or(Sexp::null()))
}

fn is_list_of_class(object: Sexp, class: &std::ffi::CStr) -> bool {
    object.kind() == Kind::List && object.attribute(Sexp::symbol(c"class")).string(0) == Some(class)
}

fn whole(arg: Arg<'_>, expected: &str, is_allowed: impl Fn(i64) -> bool) -> Result<i64> {
    let number = arg.scalar().and_then(|_| arg.get().ok()).as_ref().and_then(whole_number);
    number.filter(|&number| is_allowed(number)).ok_or_else(|| arg.refuse(expected))
}

/// From the list that `arrayView()` makes.
fn view(list: Sexp) -> Result<View> {
    let order = field(list, "order");
    let layout = Layout {
        is_row_major: match order.get() {
            Ok("column") => false,
            Ok("row") => true,
            _ => return Err(order.refuse("\"column\" or \"row\"")),
        },
        origin: whole(field(list, "origin"), "a whole number", |_| true)?,
        checks_bounds: field(list, "check").get()?,
    };
    let dims = field(list, "dim").elements().take(View::MAX_RANK + 1).map(Arg::get);
    let pointer = field(list, "pointer").get()?;
    View::new(pointer, field(list, "type").get()?, dims.collect::<Result<_>>()?, layout)
}

fn view_element(list: Sexp) -> Result<Type> {
    view(list).map(|view| view.element())
}

fn binding(arg: Arg<'_>) -> Result<Binding> {
    if is_list_of_class(arg.sexp, c"ArrayView") {
        view(arg.sexp).map(Binding::View)
    } else if arg.sexp.kind() == Kind::S4 || arg.scalar().is_some() {
        arg.get::<Operand>().map(Binding::Scalar)
    } else {
        Err(arg.refuse("a Value, an array view or one number"))
    }
}

struct Ids(Bindings);

impl FromR<'_> for Ids {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        let is_vector =
            matches!(arg.sexp.kind(), Kind::Null | Kind::List | Kind::Integer | Kind::Double);
        if !is_vector || is_list_of_class(arg.sexp, c"ArrayView") {
            return Err(arg.refuse("a named list"));
        }
        let names = arg.sexp.attribute(Sexp::symbol(c"names"));
        let mut ids = Bindings::new();
        for (at, element) in arg.elements().enumerate() {
            let Some(name) = names.string(at).filter(|name| !name.is_empty()) else {
                bail!(Argument, "Element {} of `ids` has no name.", at + 1);
            };
            let name = name.to_string_lossy();
            if ids.insert(name.to_string(), binding(Arg { label: &name, ..element })?).is_some() {
                bail!(Argument, "`ids` binds `{name}` twice.");
            }
        }
        Ok(Self(ids))
    }
}

impl FromR<'_> for Overflow {
    fn from_r(arg: Arg<'_>) -> Result<Self> {
        match arg.get() {
            Ok("assume") => Ok(Self::Assume),
            Ok("check") => Ok(Self::Check),
            Ok("widen") => Ok(Self::Widen),
            _ => Err(arg.refuse("\"assume\", \"check\" or \"widen\"")),
        }
    }
}

fn build_index_expr(
    builder: Object<Builder>,
    expr: Sexp,
    mut ids: Ids,
    overflow: Overflow,
) -> Result<Value> {
    let expr = call::read(expr, &mut ids.0)?;
    llvmr_loops::emit_expr(&builder, &expr, ids.0, overflow)
}

/// Maps in isl's notation, which are taken together.
fn maps(arg: Arg<'_>, may_be_none: bool) -> Result<Vec<String>> {
    let is_none = matches!(arg.sexp.kind(), Kind::Null | Kind::Character) && arg.length() == 0;
    if (is_none && !may_be_none) || (!is_none && arg.sexp.kind() != Kind::Character) {
        return Err(arg.refuse("a map in isl's notation, as a string"));
    }
    arg.get()
}

fn problem(original: Arg<'_>, reads: Arg<'_>, writes: Arg<'_>) -> Result<Problem> {
    Ok(Problem {
        original: maps(original, false)?,
        reads: maps(reads, true)?,
        writes: maps(writes, true)?,
    })
}

fn schedule_loops(
    original: Arg<'_>,
    reads: Arg<'_>,
    writes: Arg<'_>,
    wanted: Arg<'_>,
    tile: Arg<'_>,
) -> Result<impl ToR + use<>> {
    const MAX_TILE: i64 = 1 << 30;
    const MAX_SIZES: usize = 64;
    let is_auto = matches!(tile.get(), Ok("auto"));
    if !is_auto && tile.elements().any(|it| matches!(it.get(), Ok("auto"))) {
        return Err(tile.refuse("\"auto\" alone, or whole numbers"));
    }
    if tile.length() > MAX_SIZES {
        return Err(tile.refuse(&format!("at most {MAX_SIZES} sizes")));
    }
    let size = |size| {
        whole(size, &format!("\"auto\" or whole numbers from 1 to {MAX_TILE}"), |it| {
            (1..=MAX_TILE).contains(&it)
        })
    };
    let sizes = tile.elements().filter(|_| !is_auto).map(size).collect::<Result<Vec<_>>>()?;
    let tiling = if is_auto { Tiling::FittedTo(Machine::host()) } else { Tiling::Sizes(&sizes) };
    let wanted = (!wanted.sexp.is_null()).then(|| maps(wanted, false)).transpose()?;
    let problem = problem(original, reads, writes)?;
    let schedule = problem.schedule(wanted.as_deref(), tiling)?;
    let loops = problem.loops(std::slice::from_ref(&schedule))?.to_string();
    let mut found = record!(schedule = schedule, loops = loops.lines().collect::<Vec<_>>());
    if is_auto {
        found.0.extend(record!(registers = true).0);
    }
    Ok(found)
}

fn begin_loop_nest(
    builder: Object<Builder>,
    schedule: Arg<'_>,
    ids: Ids,
    noalias: bool,
    parallel: bool,
) -> Result<Nest> {
    let mut tree = if is_list_of_class(schedule.sexp, c"LoopSchedule") {
        let part = |name| field(schedule.sexp, name);
        let problem = problem(part("original"), part("reads"), part("writes"))?;
        let order = maps(part("schedule"), false)?;
        if noalias && part("registers").get::<Option<bool>>()? == Some(true) {
            let mut tree = problem.loops_with_accumulations(&order)?;
            llvmr_loops::tile_registers(&mut tree, Machine::host());
            tree
        } else {
            problem.loops(&order)?
        }
    } else {
        let tree = llvmr_loops::loops_of_map(&maps(schedule, false)?)?;
        if parallel {
            bail!(
                Argument,
                "`parallel = TRUE` needs a `schedule` from scheduleLoops(), which finds the loops \
                 that are parallel."
            );
        }
        tree
    };
    // Without the promise, the copies need more checks for overlap than the vectoriser will make.
    if noalias {
        llvmr_loops::unroll_and_jam(&mut tree);
    }
    Nest::begin(&builder, &tree, ids.0, parallel)
}

fn begin_loop(
    builder: Object<Builder>,
    from: Arg<'_>,
    to: Arg<'_>,
    by: Arg<'_>,
    counter: &str,
) -> Result<Nest> {
    let step = whole(by, "a whole number other than 0", |step| step != 0)?;
    let name = |name: &str| Expr::Name(name.to_owned());
    let body = Node::Statement("body".to_owned(), vec![name(counter)]);
    let ids = [("from".to_owned(), binding(from)?), ("to".to_owned(), binding(to)?)];
    let tree = Node::counted(counter, name("from"), name("to"), step, body);
    Nest::begin(&builder, &tree, ids.into(), false)
}

routines! {
    view_element("view"),
    build_index_expr("builder", "expr", "ids", "overflow"),
    schedule_loops("original", "reads", "writes", "schedule", "tile"),
    begin_loop_nest("builder", "schedule", "ids", "noalias", "parallel"),
    begin_loop("builder", "from", "to", "by", "counter"),
    close_gap("builder", "after") = |builder: Object<Builder>, next| llvmr_loops::close_gap(&builder, next),
    finish_nest("builder", "nest", "noalias") = |builder: Object<Builder>, nest: Nest, noalias| nest.finish(&builder, noalias),
    abandon_nest("before", "entry") = Nest::abandon,
}
