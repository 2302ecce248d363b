//! The table itself. To add a function, add a line.

use super::arithmetic::{Comparison, Operator};
use super::distributions::Parameter as P;
use super::math::Property;
use super::math::Undefined::{BelowZero, Nowhere, Somewhere};
use super::matrices::Margin::{Columns, Rows};
use super::{Builtin, Calling, Form, Rule, Strict};
use crate::abi::{Access, Form as SlotForm, Generic, Routine, Transposed};
use crate::build::{Use, Value};
use crate::ir::Primitive;
use crate::objects::{Class, Sort};
use crate::packed::Packing;
use crate::types::Mode::{Double, Integer, Logical};

pub struct Group {
    pub name: &'static str,
    pub builtins: &'static [Builtin],
}

const fn entry(name: &'static str, formals: &'static str, calling: Calling, rule: Rule) -> Builtin {
    Builtin { name, package: "base", group: "", formals, calling, is_generic: false, rule }
}

const fn syntax(name: &'static str, rule: Form) -> Builtin {
    entry(name, "", Calling::Operator, Rule::Form(rule))
}

const fn operator(name: &'static str, rule: Strict) -> Builtin {
    entry(name, "e1 e2", Calling::Operator, Rule::Strict(rule))
}

const fn primitive(name: &'static str, formals: &'static str, rule: Strict) -> Builtin {
    entry(name, formals, Calling::Primitive, Rule::Strict(rule))
}

const fn unary(name: &'static str, rule: Strict) -> Builtin {
    primitive(name, "x", rule)
}

const fn special(name: &'static str, formals: &'static str, rule: Strict) -> Builtin {
    entry(name, formals, Calling::Special, Rule::Strict(rule))
}

const fn closure(name: &'static str, formals: &'static str, rule: Strict) -> Builtin {
    entry(name, formals, Calling::Closure, Rule::Strict(rule))
}

const fn lazy(name: &'static str, rule: Form) -> Builtin {
    entry(name, "", Calling::Closure, Rule::Form(rule))
}

const fn generic(name: &'static str, formals: &'static str, rule: Strict) -> Builtin {
    Builtin { is_generic: true, ..closure(name, formals, rule) }
}

pub const fn method(name: &'static str) -> Builtin {
    entry(name, "", Calling::Closure, Rule::Method)
}

const fn stats(name: &'static str, formals: &'static str, rule: Strict) -> Builtin {
    Builtin { package: "stats", ..closure(name, formals, rule) }
}

const fn of_package(package: &'static str, builtin: Builtin) -> Builtin {
    Builtin { package, ..builtin }
}

const fn utils(builtin: Builtin) -> Builtin {
    of_package("utils", builtin)
}

const LOG: &[bool] = &[false];
const TAIL: &[bool] = &[true, false];
const NORMAL: P = P::SPREAD.or(1.0);
const GAMMA_ARGUMENT: P = P::within(1e-100, 170.0);

#[rustfmt::skip]
pub static GROUPS: &[Group] = &[
    Group { name: "Language", builtins: &[
        syntax("{", |b, node, call, usage| b.block(node, call, usage)),
        syntax("if", |b, node, call, usage| b.branch(node, call, usage)),
        syntax("switch", |b, node, call, usage| b.switch(node, call, usage)),
        syntax("for", |b, node, call, _| b.for_loop(node, call)),
        syntax("while", |b, node, call, _| b.while_loop(node, call)),
        syntax("repeat", |b, node, call, _| b.repeat_loop(node, call)),
        syntax("break", |b, node, _, _| match b.jump_in_loop(node, true)? {}),
        syntax("next", |b, node, _, _| match b.jump_in_loop(node, false)? {}),
        syntax("return", |b, node, call, _| match b.return_from(node, call)? {}),
        syntax("<-", |b, node, call, _| b.assign_form(node, call, false)),
        syntax("=", |b, node, call, _| b.assign_form(node, call, false)),
        syntax("<<-", |b, node, call, _| b.assign_form(node, call, true)),
        syntax("&&", |b, node, call, _| b.short_circuit(node, call, false)),
        syntax("||", |b, node, call, _| b.short_circuit(node, call, true)),
        entry("(", "x", Calling::Operator, Rule::Strict(|b, a| a.get(0).cloned().map_or_else(|| b.unhandled(a), Ok))),
        entry("missing", "", Calling::Special, Rule::Form(|b, node, call, _: Use| b.is_missing(node, call))),
        unary("invisible", |b, a| {
            b.set_visible(false);
            Ok(a.get(0).cloned().unwrap_or(Value::Null))
        }),
        lazy("stop", |b, node, _, _| b.raise(node)),
        closure("stopifnot", "...", |b, a| b.stop_if_not(a)),
        closure("force", "x", |b, a| b.identity(a)), closure("identity", "x", |b, a| b.identity(a)),
        lazy("tryCatch", |b, node, call, usage| b.under_handlers(node, call, usage)),
        lazy("withCallingHandlers", |b, node, call, usage| b.under_handlers(node, call, usage)),
        lazy("try", |b, node, call, usage| b.under_handlers(node, call, usage)),
        lazy("suppressWarnings", |b, node, call, usage| b.under_handlers(node, call, usage)),
        lazy("suppressMessages", |b, node, call, usage| b.under_handlers(node, call, usage)),
        lazy("match.arg", |b, node, call, _| b.match_choice(node, call)),
        closure("match.fun", "FUN", |b, a| b.match_function(a)),
        entry("forceAndCall", "", Calling::Special, Rule::Form(|b, node, call, _| b.force_and_call(node, call))),
        lazy("with", |b, node, call, _| b.with_data(node, call)), method("with.default"),
        lazy("NextMethod", |b, node, call, usage| b.next_method(node, call, usage)),
        lazy("Recall", |b, node, call, usage| b.recall(node, call, usage)),
        method("UseMethod"), method("::"),
    ]},
    Group { name: "Applying functions", builtins: &[
        lazy("lapply", |b, node, call, _| b.apply_to_each(node, call, &["X", "FUN", "..."])),
        lazy("sapply", |b, node, call, _| b.apply_to_each(node, call, &["X", "FUN", "...", "simplify", "USE.NAMES"])),
        lazy("vapply", |b, node, call, _| b.apply_to_each(node, call, &["X", "FUN", "FUN.VALUE", "...", "USE.NAMES"])),
        lazy("Map", |b, node, call, _| b.apply_in_step(node, call, &["f", "..."])),
        lazy("mapply", |b, node, call, _| b.apply_in_step(node, call, &["FUN", "...", "SIMPLIFY", "MoreArgs"])),
        lazy("apply", |b, node, call, _| b.apply_along(node, call)),
        lazy("Reduce", |b, node, call, _| b.reduce(node, call)),
        lazy("replicate", |b, node, call, _| b.replicate_code(node, call)),
        lazy("do.call", |b, node, call, _| b.do_call(node, call)),
    ]},
    Group { name: "Lists, environments and classes", builtins: &[
        primitive("list", "...", |b, a| b.make_list(a.node, &a.given, Class::NONE)),
        closure("character", "length", |b, a| b.blanks_of(a, Sort::Strings, 0)),
        lazy("structure", |b, node, call, _| b.structure(node, call)),
        primitive("class<-", "x ... value", |b, a| b.replace_class(a)),
        unary("unclass", |b, a| b.unclass(a)),
        closure("unname", "obj", |b, a| b.unname(a)),
        closure("inherits", "x what", |b, a| b.inherits(a)),
        closure("get", "x pos envir mode inherits", |b, a| b.get(a)),
        closure("exists", "x where envir frame mode inherits", |b, a| b.exists(a)),
        closure("assign", "x value pos envir inherits", |b, a| b.assign_variable(a)),
        method("as.character.factor"), method("[.factor"), method("[[.factor"), method("Ops.factor"),
        method("[.Date"), method("[[.Date"), method("Ops.Date"), method("+.Date"), method("-.Date"),
        method("[<-.Date"), method("[<-.factor"), method("as.double.difftime"), method("dim.data.frame"),
        method("[.data.frame"), method("[[.data.frame"),
        method("[<-.data.frame"), method("[[<-.data.frame"), method("$<-.data.frame"),
        Builtin { package: "stats", ..method("[.ts") }, Builtin { package: "stats", ..method("[<-.ts") },
    ]},
    Group { name: "Arithmetic and logic", builtins: &[
        operator("+", |b, a| b.arithmetic(a, Operator::Add)),
        operator("-", |b, a| b.arithmetic(a, Operator::Subtract)),
        operator("*", |b, a| b.arithmetic(a, Operator::Multiply)),
        operator("%%", |b, a| b.arithmetic(a, Operator::Modulo)),
        operator("%/%", |b, a| b.arithmetic(a, Operator::Quotient)),
        operator("/", |b, a| b.divide(a)),
        operator("^", |b, a| b.pairwise(a, |b, x, y| b.power(a.node, x, y))),
        operator("<", |b, a| b.compare(a, Comparison::Less)),
        operator("<=", |b, a| b.compare(a, Comparison::AtMost)),
        operator("==", |b, a| b.compare(a, Comparison::Equal)),
        operator("!=", |b, a| b.compare(a, Comparison::Unequal)),
        operator(">=", |b, a| b.compare(a, Comparison::AtLeast)),
        operator(">", |b, a| b.compare(a, Comparison::Greater)),
        operator("&", |b, a| b.pairwise(a, |b, x, y| Ok(b.logic(false, x, y)))),
        operator("|", |b, a| b.pairwise(a, |b, x, y| Ok(b.logic(true, x, y)))),
        entry("!", "x", Calling::Operator, Rule::Strict(|b, a| b.each(a, |b, x| Ok(b.logical_not(x))))),
        closure("xor", "x y", |b, a| b.pairwise(a, |b, x, y| Ok(b.exclusive_or(x, y)))),
        closure("isTRUE", "x", |b, a| b.is_exactly(a, true)),
        closure("isFALSE", "x", |b, a| b.is_exactly(a, false)),
        lazy("ifelse", |b, node, call, _| b.ifelse(node, call)),
        closure("bitwNot", "a", |b, a| b.bitwise_not(a)),
        closure("bitwAnd", "a b", |b, a| b.bitwise(a, Primitive::BitAnd)),
        closure("bitwOr", "a b", |b, a| b.bitwise(a, Primitive::BitOr)),
        closure("bitwXor", "a b", |b, a| b.bitwise(a, Primitive::BitXor)),
        closure("bitwShiftL", "a n", |b, a| b.bitwise(a, Primitive::ShiftLeft)),
        closure("bitwShiftR", "a n", |b, a| b.bitwise(a, Primitive::ShiftRight)),
    ]},
    Group { name: "Mathematics", builtins: &[
        unary("abs", |b, a| b.each(a, |b, x| Ok(b.absolute(x)))),
        unary("sign", |b, a| b.sign(a)),
        unary("floor", |b, a| b.rounding(a, "llvm.floor.f64")),
        unary("ceiling", |b, a| b.rounding(a, "llvm.ceil.f64")),
        unary("trunc", |b, a| b.rounding(a, "llvm.trunc.f64")),
        special("round", "x digits", |b, a| b.round(a)),
        special("signif", "x digits", |b, a| b.significant_digits(a)),
        unary("sqrt", |b, a| b.c_function(a, BelowZero)),
        primitive("log", "x ... base", |b, a| b.logarithm(a)),
        unary("log2", |b, a| b.c_function(a, BelowZero)), unary("log10", |b, a| b.c_function(a, BelowZero)),
        unary("exp", |b, a| b.c_function(a, Nowhere)), unary("expm1", |b, a| b.c_function(a, Nowhere)),
        unary("log1p", |b, a| b.c_function(a, Somewhere)), unary("cos", |b, a| b.c_function(a, Somewhere)),
        unary("sin", |b, a| b.c_function(a, Somewhere)), unary("tan", |b, a| b.c_function(a, Somewhere)),
        unary("acos", |b, a| b.c_function(a, Somewhere)), unary("asin", |b, a| b.c_function(a, Somewhere)),
        unary("atan", |b, a| b.c_function(a, Nowhere)), unary("cosh", |b, a| b.c_function(a, Nowhere)),
        unary("sinh", |b, a| b.c_function(a, Nowhere)), unary("tanh", |b, a| b.c_function(a, Nowhere)),
        unary("acosh", |b, a| b.c_function(a, Somewhere)), unary("asinh", |b, a| b.c_function(a, Nowhere)),
        unary("atanh", |b, a| b.c_function(a, Somewhere)),
        closure("atan2", "y x", |b, a| b.rmath(a, "atan2", &[P::ANY, P::ANY], &[])),
        unary("gamma", |b, a| b.rmath(a, "Rf_gammafn", &[GAMMA_ARGUMENT], &[])),
        unary("lgamma", |b, a| b.rmath(a, "Rf_lgammafn", &[P::POSITIVE], &[])),
        unary("digamma", |b, a| b.rmath(a, "Rf_digamma", &[P::POSITIVE], &[])),
        unary("trigamma", |b, a| b.rmath(a, "Rf_trigamma", &[P::POSITIVE], &[])),
        closure("factorial", "x", |b, a| b.factorial(a, "Rf_gammafn", GAMMA_ARGUMENT)),
        closure("lfactorial", "x", |b, a| b.factorial(a, "Rf_lgammafn", P::POSITIVE)),
        closure("beta", "a b", |b, a| b.rmath(a, "Rf_beta", &[P::POSITIVE, P::POSITIVE], &[])),
        closure("lbeta", "a b", |b, a| b.rmath(a, "Rf_lbeta", &[P::POSITIVE, P::POSITIVE], &[])),
        closure("choose", "n k", |b, a| b.rmath(a, "Rf_choose", &[P::COUNT, P::COUNT], &[])),
        closure("lchoose", "n k", |b, a| b.rmath(a, "Rf_lchoose", &[P::COUNT, P::COUNT], &[])),
        unary("cumsum", |b, a| b.cumulative_sum(a)),
        unary("cumprod", |b, a| b.cumulative_product(a)),
        unary("cummin", |b, a| b.cumulative_extreme(a, true)),
        unary("cummax", |b, a| b.cumulative_extreme(a, false)),
        generic("diff", "x lag", |b, a| b.differences(a)), method("diff.default"),
        closure("pmin", "...", |b, a| b.parallel_extreme(a, true)),
        closure("pmax", "...", |b, a| b.parallel_extreme(a, false)),
    ]},
    Group { name: "Complex numbers and bytes", builtins: &[
        closure("complex", "length.out real imaginary", |b, a| b.make_complex(a)),
        unary("as.complex", |b, a| b.as_complex(a)),
        primitive("Re", "z", |b, a| b.part_of_real(a)),
        primitive("Im", "z", |b, a| b.part_of_real(a)),
        primitive("Mod", "z", |b, a| b.part_of_real(a)),
        primitive("Arg", "z", |b, a| b.part_of_real(a)),
        primitive("Conj", "z", |b, a| b.part_of_real(a)),
        closure("raw", "length", |b, a| b.packed_zeros(a, Packing::Raw)),
        unary("as.raw", |b, a| b.as_raw(a)),
        closure("rawShift", "x n", |b, a| b.shift_bytes(a)),
    ]},
    Group { name: "Summaries", builtins: &[
        primitive("sum", "... na.rm", |b, a| b.sum(a)),
        primitive("prod", "... na.rm", |b, a| b.product(a)),
        primitive("min", "... na.rm", |b, a| b.extreme(a, true)),
        primitive("max", "... na.rm", |b, a| b.extreme(a, false)),
        primitive("any", "... na.rm", |b, a| b.quantify(a, true)),
        primitive("all", "... na.rm", |b, a| b.quantify(a, false)),
        generic("mean", "x trim na.rm", |b, a| b.mean(a)), method("mean.default"),
        primitive("range", "... na.rm", |b, a| b.least_and_greatest(a)), method("range.default"),
        unary("anyNA", |b, a| b.any_missing(a)),
        stats("var", "x y na.rm", |b, a| b.variance(a)),
        stats("sd", "x na.rm", |b, a| b.standard_deviation(a)),
        of_package("stats", generic("median", "x na.rm", |b, a| b.median(a))),
        of_package("stats", method("median.default")),
        closure("which", "x", |b, a| b.which(a)),
        closure("which.min", "x", |b, a| b.which_extreme(a, true)),
        closure("which.max", "x", |b, a| b.which_extreme(a, false)),
        closure("rowSums", "x na.rm", |b, a| b.margin_totals(a, Rows, false)),
        closure("colSums", "x na.rm", |b, a| b.margin_totals(a, Columns, false)),
        closure("rowMeans", "x na.rm", |b, a| b.margin_totals(a, Rows, true)),
        closure("colMeans", "x na.rm", |b, a| b.margin_totals(a, Columns, true)),
    ]},
    Group { name: "Making vectors", builtins: &[
        primitive("c", "...", |b, a| b.concatenate(a)),
        closure("numeric", "length", |b, a| b.zeros(a, Double)),
        closure("double", "length", |b, a| b.zeros(a, Double)),
        closure("integer", "length", |b, a| b.zeros(a, Integer)),
        closure("logical", "length", |b, a| b.zeros(a, Logical)),
        closure("vector", "mode length", |b, a| b.vector_of_mode(a)),
        closure("matrix", "data nrow ncol byrow", |b, a| b.matrix(a)),
        special("rep", "x times length.out each", |b, a| b.replicate(a)),
        operator(":", |b, a| b.colon(a)),
        closure("rep.int", "x times", |b, a| b.replicate(a)),
        closure("rep_len", "x length.out", |b, a| b.repeat_to_length(a)),
        closure("append", "x values after", |b, a| b.insert(a)),
        generic("seq", "from to by length.out", |b, a| b.sequence(a)), method("seq.default"),
        special("seq.int", "from to by", |b, a| b.integer_sequence(a)),
        utils(generic("head", "x n", |b, a| b.end_of(a, Generic::Head))),
        utils(method("head.default")), utils(method("head.matrix")), utils(method("head.array")),
        utils(generic("tail", "x n", |b, a| b.end_of(a, Generic::Tail))),
        utils(method("tail.default")), utils(method("tail.matrix")), utils(method("tail.array")),
        unary("seq_len", |b, a| b.seq_len(a)),
        unary("seq_along", |b, a| b.seq_along(a)),
        generic("rev", "x", |b, a| b.reverse(a)), method("rev.default"),
    ]},
    Group { name: "Sorting and matching", builtins: &[
        generic("sort", "x decreasing", |b, a| b.sort(a)), method("sort.default"),
        closure("order", "... decreasing", |b, a| b.order(a)),
        closure("match", "x table nomatch", |b, a| b.match_in(a)),
        closure("%in%", "x table", |b, a| b.is_in(a)),
        generic("unique", "x", |b, a| b.unique(a)),
        method("unique.default"), method("unique.matrix"), method("unique.array"),
        generic("duplicated", "x", |b, a| b.duplicated(a)),
        method("duplicated.default"), method("duplicated.matrix"), method("duplicated.array"),
        closure("tabulate", "bin nbins", |b, a| b.tabulate(a)),
        closure("findInterval", "x vec rightmost.closed all.inside left.open", |b, a| b.find_intervals(a)),
    ]},
    Group { name: "Matrices and arrays", builtins: &[
        closure("array", "data dim", |b, a| b.array(a)),
        closure("cbind", "... deparse.level", |b, a| b.bind_together(a, Columns)),
        closure("rbind", "... deparse.level", |b, a| b.bind_together(a, Rows)),
        closure("diag", "x nrow ncol", |b, a| b.diagonal(a)),
        closure("drop", "x", |b, a| b.drop_extents(a)),
        closure("as.vector", "x mode", |b, a| b.as_vector(a)),
        generic("as.matrix", "x", |b, a| b.as_matrix(a)), method("as.matrix.default"),
        closure("NROW", "x", |b, a| b.extent_as_matrix(a, 0)),
        closure("NCOL", "x", |b, a| b.extent_as_matrix(a, 1)),
        generic("t", "x", |b, a| b.transpose(a)), method("t.default"),
        closure("outer", "X Y FUN", |b, a| b.outer(a)),
        closure("%o%", "X Y", |b, a| b.outer(a)),
        operator("%*%", |b, a| b.matrix_product(a)),
        // From R 4.4 these are primitives, which take no notice of their arguments' names.
        closure("crossprod", "...", |b, a| b.cross_product(a, Transposed::Left)),
        closure("tcrossprod", "...", |b, a| b.cross_product(a, Transposed::Right)),
        generic("solve", "a b tol", |b, a| b.solve(a)), method("solve.default"),
        closure("det", "x", |b, a| b.determinant(a)),
        generic("chol", "x", |b, a| b.cholesky(a, Routine::Cholesky)), method("chol.default"),
        closure("chol2inv", "x", |b, a| b.cholesky(a, Routine::InvertCholesky)),
        closure("backsolve", "r x k upper.tri transpose", |b, a| b.solve_triangle(a, true)),
        closure("forwardsolve", "l x k upper.tri transpose", |b, a| b.solve_triangle(a, false)),
    ]},
    Group { name: "Indexing", builtins: &[
        syntax("[", |b, node, call, _| b.subset(node, call, Access::Bracket)),
        syntax("[[", |b, node, call, _| b.subset(node, call, Access::DoubleBracket)),
        syntax("$", |b, node, call, _| b.subset(node, call, Access::Dollar)),
        syntax("$<-", |b, node, _, _| b.unsupported(node, "it calls a replacement function by its name")),
        syntax("[<-", |b, node, _, _| b.unsupported(node, "it calls a replacement function by its name")),
        syntax("[[<-", |b, node, _, _| b.unsupported(node, "it calls a replacement function by its name")),
    ]},
    Group { name: "Shapes and types", builtins: &[
        unary("length", |b, a| b.length(a)),
        unary("dim", |b, a| b.dim(a)),
        closure("nrow", "x", |b, a| b.extent(a, 0)),
        closure("ncol", "x", |b, a| b.extent(a, 1)),
        unary("is.null", |b, a| b.is_null(a)),
        unary("is.numeric", |b, a| b.is_numeric(a)),
        unary("is.list", |b, a| b.is_of_sort(a, &[SlotForm::List])),
        unary("is.character", |b, a| b.is_of_sort(a, &[SlotForm::Text, SlotForm::Strings])),
        unary("is.function", |b, a| b.is_of_sort(a, &[SlotForm::Function])),
        unary("is.environment", |b, a| b.is_of_sort(a, &[SlotForm::Environment])),
        unary("is.na", |b, a| b.has_property(a, Property::Missing)),
        unary("is.nan", |b, a| b.has_property(a, Property::NotANumber)),
        unary("is.finite", |b, a| b.has_property(a, Property::Finite)),
        unary("is.infinite", |b, a| b.has_property(a, Property::Infinite)),
        unary("as.logical", |b, a| b.coerce(a, Logical)),
        unary("as.integer", |b, a| b.coerce(a, Integer)),
        unary("as.numeric", |b, a| b.coerce(a, Double)),
        unary("as.double", |b, a| b.coerce(a, Double)),
    ]},
    Group { name: "Random numbers", builtins: &[
        stats("runif", "n min max", |b, a| b.random(a, "Rf_runif", &[P::LOCATION, P::UPPER], Double)),
        stats("rnorm", "n mean sd", |b, a| b.random(a, "Rf_rnorm", &[P::LOCATION, NORMAL], Double)),
        stats("rexp", "n rate", |b, a| b.random(a, "Rf_rexp", &[P::RATE], Double)),
        stats("rgamma", "n shape rate scale", |b, a| b.random(a, "Rf_rgamma", &[P::POSITIVE, P::RATE_OR_SCALE], Double)),
        stats("rbeta", "n shape1 shape2", |b, a| b.random(a, "Rf_rbeta", &[P::POSITIVE, P::POSITIVE], Double)),
        stats("rchisq", "n df", |b, a| b.random(a, "Rf_rchisq", &[P::POSITIVE], Double)),
        stats("rt", "n df", |b, a| b.random(a, "Rf_rt", &[P::within(0.1, 1e100)], Double)),
        stats("rcauchy", "n location scale", |b, a| b.random(a, "Rf_rcauchy", &[P::LOCATION, P::SCALE], Double)),
        stats("rlogis", "n location scale", |b, a| b.random(a, "Rf_rlogis", &[P::LOCATION, P::SCALE], Double)),
        stats("rlnorm", "n meanlog sdlog", |b, a| b.random(a, "Rf_rlnorm", &[P::LOCATION, NORMAL], Double)),
        stats("rweibull", "n shape scale", |b, a| b.random(a, "Rf_rweibull", &[P::POSITIVE, P::SCALE], Double)),
        stats("rbinom", "n size prob", |b, a| b.random(a, "Rf_rbinom", &[P::COUNT, P::PROBABILITY], Integer)),
        stats("rpois", "n lambda", |b, a| b.random(a, "Rf_rpois", &[P::within(0.0, 1e9)], Integer)),
        stats("rgeom", "n prob", |b, a| b.random(a, "Rf_rgeom", &[P::within(1e-6, 1.0)], Integer)),
        closure("sample", "x size replace prob", |b, a| b.sample(a, false)),
        closure("sample.int", "n size replace prob", |b, a| b.sample(a, true)),
    ]},
    Group { name: "Distributions", builtins: &[
        stats("dnorm", "x mean sd log", |b, a| b.rmath(a, "Rf_dnorm4", &[P::ANY, P::LOCATION, NORMAL], LOG)),
        stats("pnorm", "q mean sd lower.tail log.p", |b, a| b.rmath(a, "Rf_pnorm5", &[P::ANY, P::LOCATION, NORMAL], TAIL)),
        stats("qnorm", "p mean sd lower.tail log.p", |b, a| b.rmath(a, "Rf_qnorm5", &[P::ANY, P::LOCATION, NORMAL], TAIL)),
        stats("dunif", "x min max log", |b, a| b.rmath(a, "Rf_dunif", &[P::ANY, P::LOCATION, P::UPPER], LOG)),
        stats("dexp", "x rate log", |b, a| b.rmath(a, "Rf_dexp", &[P::ANY, P::RATE], LOG)),
        stats("pexp", "q rate lower.tail log.p", |b, a| b.rmath(a, "Rf_pexp", &[P::ANY, P::RATE], TAIL)),
        stats("dgamma", "x shape rate scale log", |b, a| b.rmath(a, "Rf_dgamma", &[P::FINITE, P::POSITIVE, P::RATE_OR_SCALE], LOG)),
        stats("dbeta", "x shape1 shape2 ncp log", |b, a| b.rmath(a, "Rf_dbeta", &[P::FINITE, P::POSITIVE, P::POSITIVE], LOG)),
        stats("dt", "x df ncp log", |b, a| b.rmath(a, "Rf_dt", &[P::ANY, P::POSITIVE], LOG)),
        stats("dcauchy", "x location scale log", |b, a| b.rmath(a, "Rf_dcauchy", &[P::ANY, P::LOCATION, P::SCALE], LOG)),
        stats("dlogis", "x location scale log", |b, a| b.rmath(a, "Rf_dlogis", &[P::ANY, P::LOCATION, P::SCALE], LOG)),
        stats("plogis", "q location scale lower.tail log.p", |b, a| b.rmath(a, "Rf_plogis", &[P::ANY, P::LOCATION, P::SCALE], TAIL)),
        stats("qlogis", "p location scale lower.tail log.p", |b, a| b.rmath(a, "Rf_qlogis", &[P::ANY, P::LOCATION, P::SCALE], TAIL)),
        stats("dlnorm", "x meanlog sdlog log", |b, a| b.rmath(a, "Rf_dlnorm", &[P::ANY, P::LOCATION, P::SCALE], LOG)),
        stats("dweibull", "x shape scale log", |b, a| b.rmath(a, "Rf_dweibull", &[P::ANY, P::POSITIVE, P::SCALE], LOG)),
        stats("dbinom", "x size prob log", |b, a| b.rmath(a, "Rf_dbinom", &[P::COUNT, P::COUNT, P::PROBABILITY], LOG)),
        stats("dgeom", "x prob log", |b, a| b.rmath(a, "Rf_dgeom", &[P::COUNT, P::within(1e-100, 1.0)], LOG)),
        stats("dchisq", "x df ncp log", |b, a| b.rmath(a, "Rf_dchisq", &[P::FINITE, P::POSITIVE], LOG)),
        stats("punif", "q min max lower.tail log.p", |b, a| b.rmath(a, "Rf_punif", &[P::ANY, P::LOCATION, P::UPPER], TAIL)),
        stats("qexp", "p rate lower.tail log.p", |b, a| b.rmath(a, "Rf_qexp", &[P::ANY, P::RATE], TAIL)),
        stats("plnorm", "q meanlog sdlog lower.tail log.p", |b, a| b.rmath(a, "Rf_plnorm", &[P::ANY, P::LOCATION, P::SCALE], TAIL)),
        stats("pweibull", "q shape scale lower.tail log.p", |b, a| b.rmath(a, "Rf_pweibull", &[P::ANY, P::POSITIVE, P::SCALE], TAIL)),
        stats("pcauchy", "q location scale lower.tail log.p", |b, a| b.rmath(a, "Rf_pcauchy", &[P::ANY, P::LOCATION, P::SCALE], TAIL)),
        // With `log.p`, these may warn of an underflow.
        stats("pt", "q df ncp lower.tail", |b, a| b.rmath(a, "Rf_pt", &[P::ANY, P::SHAPE], TAIL)),
        stats("pchisq", "q df ncp lower.tail", |b, a| b.rmath(a, "Rf_pchisq", &[P::ANY, P::SHAPE], TAIL)),
        stats("pgamma", "q shape rate scale lower.tail", |b, a| b.rmath(a, "Rf_pgamma", &[P::ANY, P::SHAPE, P::RATE_OR_SCALE], TAIL)),
        stats("pbeta", "q shape1 shape2 ncp lower.tail", |b, a| b.rmath(a, "Rf_pbeta", &[P::ANY, P::SHAPE, P::SHAPE], TAIL)),
        stats("pbinom", "q size prob lower.tail", |b, a| b.rmath(a, "Rf_pbinom", &[P::ANY, P::TRIALS, P::PROBABILITY], TAIL)),
        stats("ppois", "q lambda lower.tail", |b, a| b.rmath(a, "Rf_ppois", &[P::within(-1e6, 1e6), P::within(0.0, 1e6)], TAIL)),
        stats("dpois", "x lambda log", |b, a| b.rmath(a, "Rf_dpois", &[P::COUNT, P::SPREAD], LOG)),
    ]},
];
