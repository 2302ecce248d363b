//! The table itself. To add a base function, add a line.

use super::Guess::{self, Any, Element, Joined, Same, Scalar, Shaped, Vector};
use super::{Effect, Entry, NativeRule, Rule, library};
use crate::typed::{Bitwise, Comparison, Map, Native, Reduction};
use crate::types::Elem::{Double, Integer, Logical};
use crate::types::Type;

const fn entry(name: &'static str, formals: &'static str, rule: Rule, guess: Guess) -> Entry {
    Entry { name, formals, rule, guess, effect: Effect::None, target: "" }
}

const fn form(name: &'static str) -> Entry {
    entry(name, "...", Rule::Form, Any)
}

const fn generic(name: &'static str, guess: Guess) -> Entry {
    entry(name, "...", Rule::Generic, guess)
}

const fn native(
    name: &'static str,
    formals: &'static str,
    guess: Guess,
    rule: NativeRule,
) -> Entry {
    entry(name, formals, Rule::Native(rule), guess)
}

const fn always(name: &'static str, rule: NativeRule) -> Entry {
    entry(name, "x ...", Rule::Always(rule), Any)
}

const fn in_r(name: &'static str, formals: &'static str, source: &'static str) -> Entry {
    entry(name, formals, Rule::Library(source), Any)
}

const fn operator(name: &'static str, rule: NativeRule) -> Entry {
    native(name, "e1 e2", Any, rule)
}

const fn math(name: &'static str, rule: NativeRule) -> Entry {
    native(name, "x", REAL, rule)
}

const fn question(name: &'static str, rule: NativeRule) -> Entry {
    native(name, "x", FLAG, rule)
}

const fn random(name: &'static str, formals: &'static str, rule: NativeRule) -> Entry {
    native(name, formals, Vector(Double), rule).with(Effect::Random)
}

impl Entry {
    const fn with(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    const fn calling(self, target: &'static str) -> Self {
        Self { target, ..self }
    }
}

const FLAG: Guess = Scalar(Logical);
const COUNT: Guess = Scalar(Integer);
const NUMBER: Guess = Scalar(Double);
const REAL: Guess = Shaped(Double);
const NEEDED: f64 = f64::NAN;
const LOG: &[bool] = &[false];
const TAIL: &[bool] = &[true, false];

#[rustfmt::skip]
pub static GROUPS: &[(&str, &[Entry])] = &[
    ("Language", &[
        form("{"), form("("), form("<-"), form("="), form("<<-"), form("if"), form("for"),
        form("while"), form("repeat"), form("break"), form("next"), form("return"), form("switch"),
        form("&&"), form("||"), form("::"), form("missing"),
        form("local"), form("Recall"), form("match.arg"),
        generic(".matchArg", Any).calling("match.arg"),
        always("match.fun", |r| r.only().filter(|f| !f.ty.callees().is_empty())),
        native("invisible", "x", Guess::Null, |r| r.only_or_null()),
        native("force", "x", Any, |r| r.only()),
        native("identity", "x", Any, |r| r.only()),
        native(".test", "x", FLAG, |r| r.test()).calling("function(x) if (x) TRUE else FALSE"),
        question(".andLeft", |r| r.logical_operand()).calling("function(x) x && TRUE"),
        question(".andRight", |r| r.logical_operand()).calling("function(x) TRUE && x"),
        question(".orLeft", |r| r.logical_operand()).calling("function(x) x || FALSE"),
        question(".orRight", |r| r.logical_operand()).calling("function(x) FALSE || x"),
        native(".switch", "x ...", COUNT, |r| r.switch()).calling("llvmr:::switchPosition"),
        generic(".late", Guess::Null).with(Effect::Random).calling("llvmr:::forceLate"),
        always(".expect", |r| r.expect()),
        always(".isScalar", |r| r.typed_as(Type::is_scalar)),
        always(".isNumbers", |r| r.typed_as(|ty| ty.elem().is_some())),
        generic(".notFunction", FLAG).calling("function(x) !is.function(x)"),
        generic(".items", Any).calling("llvmr:::loopItems"),
        generic(".notFound", Any).with(Effect::Stop).calling("llvmr:::stopNotFound"),
        generic(".missingArgument", Any).with(Effect::Stop).calling("llvmr:::stopMissingArgument"),
    ]),
    ("Arithmetic and logic", &[
        operator("+", |r| r.arithmetic(Map::Add)),
        operator("-", |r| r.arithmetic(Map::Subtract)),
        operator("*", |r| r.arithmetic(Map::Multiply)),
        operator("/", |r| r.binary(Map::Divide, Double)),
        operator(".exactQuotient", |r| r.exact_quotient()).calling("`/`"),
        operator("^", |r| r.power()),
        operator("%%", |r| r.arithmetic(Map::Modulo)),
        operator("%/%", |r| r.arithmetic(Map::Quotient)),
        operator("<", |r| r.binary(Map::Compare(Comparison::Less), Logical)),
        operator("<=", |r| r.binary(Map::Compare(Comparison::AtMost), Logical)),
        operator("==", |r| r.binary(Map::Compare(Comparison::Equal), Logical)),
        operator("!=", |r| r.binary(Map::Compare(Comparison::Unequal), Logical)),
        operator(">=", |r| r.binary(Map::Compare(Comparison::AtLeast), Logical)),
        operator(">", |r| r.binary(Map::Compare(Comparison::Greater), Logical)),
        operator("&", |r| r.binary(Map::And, Logical)),
        operator("|", |r| r.binary(Map::Or, Logical)),
        native("!", "x", Any, |r| r.not()),
        native("xor", "x y", Any, |r| r.binary(Map::Xor, Logical)),
        question("isTRUE", |r| r.is_value(true)),
        question("isFALSE", |r| r.is_value(false)),
        entry("ifelse", "test yes no", Rule::Form, Any),
        native(".ifelse", "test yes no", Joined, |r| r.choose()).calling("ifelse"),
        generic(".choose", Joined).calling("ifelse"),
        generic(".anyEqual", FLAG).calling("function(x, to) any(as.logical(x) == to, na.rm = TRUE)"),
        always(".decided", |r| r.test()),
        always(".first", |r| r.first_element()),
        native("bitwAnd", "a b", Shaped(Integer), |r| r.bitwise(Bitwise::And)),
        native("bitwOr", "a b", Shaped(Integer), |r| r.bitwise(Bitwise::Or)),
        native("bitwXor", "a b", Shaped(Integer), |r| r.bitwise(Bitwise::Xor)),
        native("bitwShiftL", "a n", Shaped(Integer), |r| r.bitwise(Bitwise::Left)),
        native("bitwShiftR", "a n", Shaped(Integer), |r| r.bitwise(Bitwise::Right)),
        generic("bitwNot", Shaped(Integer)), generic("identical", FLAG), generic("all.equal", Any),
    ]),
    ("Mathematics", &[
        math("abs", |r| r.abs()),
        math("sign", |r| r.unary(Map::Sign, Double)),
        math("floor", |r| r.rounding("llvm.floor")),
        math("ceiling", |r| r.rounding("llvm.ceil")),
        math("trunc", |r| r.rounding("llvm.trunc")),
        native("round", "x digits", REAL, |r| r.round()),
        math("sqrt", |r| r.math("sqrt")), math("exp", |r| r.math("exp")),
        math("expm1", |r| r.math("expm1")), math("log1p", |r| r.math("log1p")),
        native("log", "x base", REAL, |r| r.math("log")),
        math("log2", |r| r.math("log2")), math("log10", |r| r.math("log10")),
        math("cos", |r| r.math("cos")), math("sin", |r| r.math("sin")), math("tan", |r| r.math("tan")),
        math("acos", |r| r.math("acos")), math("asin", |r| r.math("asin")), math("atan", |r| r.math("atan")),
        math("cosh", |r| r.math("cosh")), math("sinh", |r| r.math("sinh")), math("tanh", |r| r.math("tanh")),
        math("acosh", |r| r.math("acosh")), math("asinh", |r| r.math("asinh")), math("atanh", |r| r.math("atanh")),
        math("gamma", |r| r.distribution("Rf_gammafn", &[], &[])),
        math("lgamma", |r| r.distribution("Rf_lgammafn", &[], &[])),
        math("digamma", |r| r.distribution("Rf_digamma", &[], &[])),
        math("trigamma", |r| r.distribution("Rf_trigamma", &[], &[])),
        native("atan2", "y x", REAL, |r| r.distribution("atan2", &[NEEDED], &[])),
        native("beta", "a b", REAL, |r| r.distribution("Rf_beta", &[NEEDED], &[])),
        native("lbeta", "a b", REAL, |r| r.distribution("Rf_lbeta", &[NEEDED], &[])),
        native("choose", "n k", REAL, |r| r.distribution("Rf_choose", &[NEEDED], &[])),
        native("lchoose", "n k", REAL, |r| r.distribution("Rf_lchoose", &[NEEDED], &[])),
        in_r("factorial", "x", "function(x) gamma(x + 1)"),
        in_r("lfactorial", "x", "function(x) lgamma(x + 1)"),
        generic("signif", REAL), generic("cospi", REAL), generic("sinpi", REAL), generic("tanpi", REAL),
        generic("zapsmall", REAL), generic("besselI", REAL), generic("besselJ", REAL),
        generic("besselK", REAL), generic("besselY", REAL), generic("fft", Any),
        generic("complex", Any), generic("Re", Vector(Double)), generic("Im", Vector(Double)),
        generic("Mod", Vector(Double)), generic("Arg", Vector(Double)), generic("Conj", Same),
        native("cumsum", "x", Same, |r| r.cumulative(Reduction::Sum)),
        native("cumprod", "x", Same, |r| r.cumulative(Reduction::Product)),
        native("cummax", "x", Same, |r| r.cumulative(Reduction::Max)),
        native("cummin", "x", Same, |r| r.cumulative(Reduction::Min)),
        native("diff", "x lag differences", Same, |r| r.rearrange(Native::Diff)),
        native("pmin", "... na.rm", Joined, |r| r.parallel_extreme(Map::Min)),
        native("pmax", "... na.rm", Joined, |r| r.parallel_extreme(Map::Max)),
    ]),
    ("Summaries", &[
        native("sum", "... na.rm", NUMBER, |r| r.summary(Reduction::Sum)),
        native("prod", "... na.rm", NUMBER, |r| r.summary(Reduction::Product)),
        native("min", "... na.rm", NUMBER, |r| r.extreme(Reduction::Min, Map::Min)),
        native("max", "... na.rm", NUMBER, |r| r.extreme(Reduction::Max, Map::Max)),
        native("any", "... na.rm", FLAG, |r| r.summary(Reduction::Any)),
        native("all", "... na.rm", FLAG, |r| r.summary(Reduction::All)),
        native("mean", "x trim na.rm ...", NUMBER, |r| r.statistic(Reduction::Mean, 2)),
        native("var", "x y na.rm use", NUMBER, |r| r.statistic(Reduction::Variance, 2)),
        native("sd", "x na.rm", NUMBER, |r| r.sd()),
        native("which.min", "x", COUNT, |r| r.statistic(Reduction::WhichMin, 1)),
        native("which.max", "x", COUNT, |r| r.statistic(Reduction::WhichMax, 1)),
        native("rowSums", "x na.rm dims", REAL, |r| r.margin(true, false)),
        native("colSums", "x na.rm dims", REAL, |r| r.margin(false, false)),
        native("rowMeans", "x na.rm dims", REAL, |r| r.margin(true, true)),
        native("colMeans", "x na.rm dims", REAL, |r| r.margin(false, true)),
        native("range", "... na.rm finite", Joined, |r| r.span()),
        native("median", "x na.rm ...", NUMBER, |r| r.median()),
        native("anyNA", "x recursive", FLAG, |r| r.any_missing()),
        generic("quantile", Any),
        generic("cor", NUMBER), generic("cov", NUMBER), generic("mad", NUMBER),
        generic("weighted.mean", NUMBER), generic("tabulate", Vector(Integer)),
        generic("IQR", NUMBER), generic("fivenum", Vector(Double)), generic("table", Any),
        generic("rowsum", Any),  generic("rle", Any),
    ]),
    ("Making vectors", &[
        native("c", "...", Any, |r| r.concat()),
        native("numeric", "length", Vector(Double), |r| r.zeros(Double)),
        native("double", "length", Vector(Double), |r| r.zeros(Double)),
        native("integer", "length", Vector(Integer), |r| r.zeros(Integer)),
        native("logical", "length", Vector(Logical), |r| r.zeros(Logical)),
        native("vector", "mode length", Any, |r| r.vector()),
        native("list", "...", Any, |r| r.list()),
        native("matrix", "data nrow ncol byrow dimnames", Joined, |r| r.matrix()),
        native("rep", "x times length.out each", Same, |r| r.rep()),
        native("rep.int", "x times", Same, |r| r.rep()),
        native(":", "from to", Vector(Double), |r| r.colon()),
        native("seq", "from to by length.out along.with", Vector(Double), |r| r.seq()),
        native("seq_len", "length.out", Vector(Integer), |r| r.seq_len()),
        native("seq_along", "along.with", Vector(Integer), |r| r.seq_along()),
        native("rep_len", "x length.out", Same, |r| r.rep_len()),
        native("append", "x values after", Same, |r| r.append()),
        generic("seq.int", Vector(Double)), generic("array", Any),
        generic("unlist", Vector(Double)), generic("character", Any),
        generic("cbind", Joined), generic("rbind", Joined), generic("diag", REAL),
        generic("sequence", Vector(Integer)), generic("inverse.rle", Vector(Double)),
        generic("factor", Any), generic("cut", Any), generic("split", Any),
        generic("data.frame", Any),  generic("data.matrix", Any),
    ]),
    ("Indexing", &[
        native("[", "x ... drop", Same, |r| r.index()),
        native("[[", "x ... exact", Element, |r| r.element()),
        form("$"),
        native(".dollar", "x name", Element, |r| r.field(true)).calling("`$`"),
        native("[<-", "...", Same, |_| None), native("[[<-", "...", Same, |_| None),
        native("$<-", "...", Same, |_| None),
        native("which", "x arr.ind useNames", Vector(Integer), |r| r.which()),
        native("rev", "x", Same, |r| r.rearrange(Native::Reverse)),
        native("sort", "x decreasing ...", Same, |r| r.order(true, 1)),
        native("order", "... na.last decreasing method", Vector(Integer), |r| r.order(false, 2)),
        native("head", "x n ...", Same, |r| r.end(false)).calling("utils::head"),
        native("tail", "x n ...", Same, |r| r.end(true)).calling("utils::tail"),
        native("match", "x table nomatch incomparables", Shaped(Integer), |r| r.matching(true)),
        native("%in%", "x table", Vector(Logical), |r| r.matching(false)),
        generic("rank", REAL).with(Effect::Random), generic("unique", Same), generic("duplicated", Vector(Logical)),
        generic("setdiff", Same),
        generic("union", Same), generic("intersect", Same), generic("replace", Same),
        generic("findInterval", Shaped(Integer)), generic("is.unsorted", FLAG),
        generic("is.element", Vector(Logical)), generic("anyDuplicated", COUNT),
        generic("sort.int", Same), generic("arrayInd", Vector(Integer)), generic("na.omit", Any),
    ]),
    ("Shapes and types", &[
        native("length", "x", COUNT, |r| r.length()),
        native("nrow", "x", COUNT, |r| r.extent(0)), native("ncol", "x", COUNT, |r| r.extent(1)),
        native("dim", "x", Vector(Integer), |r| r.dim()),
        native("NROW", "x", COUNT, |r| r.extent_as_matrix(0)),
        native("NCOL", "x", COUNT, |r| r.extent_as_matrix(1)),
        generic("lengths", Vector(Integer)),
        generic("names", Any), generic("dimnames", Any), generic("rownames", Any), generic("colnames", Any),
        generic("names<-", Any), generic("dimnames<-", Any), generic("rownames<-", Any),
        generic("colnames<-", Any), generic("dim<-", Same), generic("length<-", Same),
        generic("diag<-", Same), generic("attr", Any), generic("attr<-", Any), generic("class<-", Any),
        generic("setNames", Any), generic("structure", Any), generic("unname", Same),
        generic("storage.mode", Any), generic("storage.mode<-", Vector(Double)), generic("mode", Any),
        generic("is.na<-", Same), generic("attributes", Any), generic("unclass", Same),
        generic("levels", Any), generic("nlevels", COUNT), generic("is.factor", FLAG),
        generic("is.atomic", FLAG), generic("is.array", FLAG), generic("is.data.frame", FLAG),
        native("is.na", "x", Shaped(Logical), |r| r.unary(Map::IsNa, Logical)),
        native("is.nan", "x", Shaped(Logical), |r| r.unary(Map::IsNan, Logical)),
        native("is.finite", "x", Shaped(Logical), |r| r.unary(Map::IsFinite, Logical)),
        native("is.infinite", "x", Shaped(Logical), |r| r.unary(Map::IsInfinite, Logical)),
        question("is.null", |r| r.has_tag(1)), question("is.logical", |r| r.has_tag(2)),
        question("is.integer", |r| r.has_tag(4)), question("is.double", |r| r.has_tag(8)),
        question("is.numeric", |r| r.has_tag(12)), question("is.matrix", |r| r.is_matrix()),
        question("is.list", |r| r.is(|ty| matches!(ty, Type::Record(_)))),
        question("is.function", |r| r.is(|ty| !ty.callees().is_empty())),
        question("is.character", |r| r.is(|_| false)),
        generic("is.vector", FLAG), generic("typeof", Any), generic("class", Any), generic("inherits", FLAG),
        native("as.logical", "x", Vector(Logical), |r| r.coerce(Logical)),
        native("as.integer", "x", Vector(Integer), |r| r.coerce(Integer)),
        native("as.numeric", "x", Vector(Double), |r| r.coerce(Double)),
        native("as.double", "x", Vector(Double), |r| r.coerce(Double)),
        native("as.vector", "x mode", Same, |r| r.as_vector()),
        generic("as.matrix", Same), generic("as.list", Any),
        native("drop", "x", Same, |r| r.rearrange(Native::DropExtents)),
    ]),
    ("Matrices", &[
        native("t", "x", Same, |r| r.rearrange(Native::Transpose)),
        native("%*%", "x y", Vector(Double), |r| r.product()),
        generic("crossprod", Vector(Double)),
        generic("tcrossprod", Vector(Double)), generic("%o%", Vector(Double)),
        generic("solve", Vector(Double)), generic("chol", Vector(Double)), generic("chol2inv", Vector(Double)),
        generic("backsolve", Vector(Double)), generic("forwardsolve", Vector(Double)),
        generic("det", NUMBER), generic("norm", NUMBER), generic("sweep", Same), generic("scale", Any),
        generic("row", Vector(Integer)), generic("col", Vector(Integer)), generic("max.col", Vector(Integer)).with(Effect::Random),
        generic("upper.tri", Vector(Logical)), generic("lower.tri", Vector(Logical)),
        generic("aperm", Any), generic("kronecker", Vector(Double)), generic("%x%", Vector(Double)),
        generic("eigen", Any), generic("svd", Any), generic("qr", Any), generic("determinant", Any),
        generic("qr.solve", Vector(Double)), generic("isSymmetric", FLAG),
    ]),
    ("Applying functions", &[
        in_r("sapply", "X FUN ... simplify USE.NAMES", library::SAPPLY),
        in_r("vapply", "X FUN FUN.VALUE ... USE.NAMES", library::VAPPLY),
        in_r("lapply", "X FUN ...", library::LAPPLY),
        in_r("apply", "X MARGIN FUN ... simplify", library::APPLY),
        in_r("outer", "X Y FUN ...", library::OUTER),
        in_r("Reduce", "f x init right accumulate", library::REDUCE),
        in_r("Filter", "f x", "function(f, x) x[which(as.logical(unlist(lapply(x, f))))]"),
        in_r("mapply", "FUN ... MoreArgs SIMPLIFY USE.NAMES", library::MAPPLY),
        in_r("Map", "f ...", library::MAP),
        in_r("do.call", "what args ...", "function(what, args) .doCall(match.fun(what), args)"),
        generic(".doCall", Vector(Double)).calling("do.call"),
        generic(".finishMap", Vector(Double)).calling("llvmr:::finishMap"),
        generic(".reduce", Vector(Double)).calling("llvmr:::finishReduce"),
        entry("replicate", "n expr", Rule::Form, Any),
        generic(".sapply", Vector(Double)).calling("llvmr:::finishSapply"),
        generic(".vapply", Vector(Double)).calling("llvmr:::finishVapply"),
        generic(".checkValue", Guess::Null).calling("llvmr:::checkVapplyValue"),
        generic(".slices", Any).calling("llvmr:::applySlices"),
        generic(".apply", Vector(Double)).calling("llvmr:::finishApply"),
        generic(".outerOperand", Same).calling("llvmr:::outerOperand"),
        generic(".outer", Vector(Double)).calling("function(X, Y, value) outer(X, Y, function(x, y) value)"),
        generic(".product", Vector(Double)).calling("outer"),
        generic(".asList", Same).calling("function(x) if (!is.vector(x) || is.object(x)) as.list(x) else x"),
    ]),
    ("Random numbers", &[
        random("runif", "n min max", |r| r.random("Rf_runif", &[0.0, 1.0], Double)),
        random("rnorm", "n mean sd", |r| r.random("Rf_rnorm", &[0.0, 1.0], Double)),
        random("rexp", "n rate", |r| r.random("Rf_rexp", &[1.0], Double)),
        random("rgamma", "n shape rate scale", |r| r.random("Rf_rgamma", &[NEEDED, 1.0], Double)),
        random("rbeta", "n shape1 shape2 ncp", |r| r.random("Rf_rbeta", &[NEEDED, NEEDED], Double)),
        random("rchisq", "n df ncp", |r| r.random("Rf_rchisq", &[NEEDED], Double)),
        random("rt", "n df ncp", |r| r.random("Rf_rt", &[NEEDED], Double)),
        random("rcauchy", "n location scale", |r| r.random("Rf_rcauchy", &[0.0, 1.0], Double)),
        random("rlogis", "n location scale", |r| r.random("Rf_rlogis", &[0.0, 1.0], Double)),
        random("rlnorm", "n meanlog sdlog", |r| r.random("Rf_rlnorm", &[0.0, 1.0], Double)),
        random("rweibull", "n shape scale", |r| r.random("Rf_rweibull", &[NEEDED, 1.0], Double)),
        random("rbinom", "n size prob", |r| r.random("Rf_rbinom", &[NEEDED, NEEDED], Integer)),
        random("rpois", "n lambda", |r| r.random("Rf_rpois", &[NEEDED], Integer)),
        random("rgeom", "n prob", |r| r.random("Rf_rgeom", &[NEEDED], Integer)),
        native("sample", "x size replace prob", Same, |r| r.sample(true)).with(Effect::Random),
        native("sample.int", "n size replace prob", Vector(Integer), |r| r.sample(false)).with(Effect::Random),
        generic("rnbinom", Vector(Integer)).with(Effect::Random),
        generic("rhyper", Vector(Integer)).with(Effect::Random),
        generic("rf", Vector(Double)).with(Effect::Random),
        generic("rmultinom", Vector(Integer)).with(Effect::Random),
        generic("set.seed", Guess::Null).with(Effect::Random),
    ]),
    ("Distributions", &[
        native("dnorm", "x mean sd log", REAL, |r| r.normal_density()),
        native("pnorm", "q mean sd lower.tail log.p", REAL, |r| r.distribution("Rf_pnorm5", &[0.0, 1.0], TAIL)),
        native("qnorm", "p mean sd lower.tail log.p", REAL, |r| r.distribution("Rf_qnorm5", &[0.0, 1.0], TAIL)),
        native("dunif", "x min max log", REAL, |r| r.distribution("Rf_dunif", &[0.0, 1.0], LOG)),
        native("punif", "q min max lower.tail log.p", REAL, |r| r.distribution("Rf_punif", &[0.0, 1.0], TAIL)),
        native("dexp", "x rate log", REAL, |r| r.distribution("Rf_dexp", &[1.0], LOG)),
        native("pexp", "q rate lower.tail log.p", REAL, |r| r.distribution("Rf_pexp", &[1.0], TAIL)),
        native("dgamma", "x shape rate scale log", REAL, |r| r.distribution("Rf_dgamma", &[NEEDED, 1.0], LOG)),
        native("pgamma", "q shape rate scale lower.tail log.p", REAL, |r| r.distribution("Rf_pgamma", &[NEEDED, 1.0], TAIL)),
        native("dbeta", "x shape1 shape2 ncp log", REAL, |r| r.distribution("Rf_dbeta", &[NEEDED, NEEDED], LOG)),
        native("pbeta", "q shape1 shape2 ncp lower.tail log.p", REAL, |r| r.distribution("Rf_pbeta", &[NEEDED, NEEDED], TAIL)),
        native("dchisq", "x df ncp log", REAL, |r| r.distribution("Rf_dchisq", &[NEEDED], LOG)),
        native("pchisq", "q df ncp lower.tail log.p", REAL, |r| r.distribution("Rf_pchisq", &[NEEDED], TAIL)),
        native("dt", "x df ncp log", REAL, |r| r.distribution("Rf_dt", &[NEEDED], LOG)),
        native("pt", "q df ncp lower.tail log.p", REAL, |r| r.distribution("Rf_pt", &[NEEDED], TAIL)),
        native("dcauchy", "x location scale log", REAL, |r| r.distribution("Rf_dcauchy", &[0.0, 1.0], LOG)),
        native("pcauchy", "q location scale lower.tail log.p", REAL, |r| r.distribution("Rf_pcauchy", &[0.0, 1.0], TAIL)),
        native("dlogis", "x location scale log", REAL, |r| r.distribution("Rf_dlogis", &[0.0, 1.0], LOG)),
        native("plogis", "q location scale lower.tail log.p", REAL, |r| r.distribution("Rf_plogis", &[0.0, 1.0], TAIL)),
        native("qlogis", "p location scale lower.tail log.p", REAL, |r| r.distribution("Rf_qlogis", &[0.0, 1.0], TAIL)),
        native("dlnorm", "x meanlog sdlog log", REAL, |r| r.distribution("Rf_dlnorm", &[0.0, 1.0], LOG)),
        native("plnorm", "q meanlog sdlog lower.tail log.p", REAL, |r| r.distribution("Rf_plnorm", &[0.0, 1.0], TAIL)),
        native("dweibull", "x shape scale log", REAL, |r| r.distribution("Rf_dweibull", &[NEEDED, 1.0], LOG)),
        native("pweibull", "q shape scale lower.tail log.p", REAL, |r| r.distribution("Rf_pweibull", &[NEEDED, 1.0], TAIL)),
        native("dbinom", "x size prob log", REAL, |r| r.distribution("Rf_dbinom", &[NEEDED, NEEDED], LOG)),
        native("pbinom", "q size prob lower.tail log.p", REAL, |r| r.distribution("Rf_pbinom", &[NEEDED, NEEDED], TAIL)),
        native("dpois", "x lambda log", REAL, |r| r.distribution("Rf_dpois", &[NEEDED], LOG)),
        native("ppois", "q lambda lower.tail log.p", REAL, |r| r.distribution("Rf_ppois", &[NEEDED], TAIL)),
        generic("dgeom", REAL), generic("pgeom", REAL), generic("dnbinom", REAL), generic("pnbinom", REAL),
        generic("df", REAL), generic("pf", REAL), generic("qt", REAL), generic("qchisq", REAL),
        generic("qgamma", REAL), generic("qbeta", REAL), generic("qexp", REAL), generic("qunif", REAL),
        generic("dhyper", REAL), generic("phyper", REAL), generic("dmultinom", NUMBER),
        generic("qbinom", REAL), generic("qpois", REAL), generic("qf", REAL),
        generic("qcauchy", REAL), generic("qlnorm", REAL), generic("qweibull", REAL),
    ]),
    ("Messages and text", &[
        generic("stop", Any).with(Effect::Stop),
        form("stopifnot"),
        question(".allTrue", |r| r.all_true()).calling("function(x) is.logical(x) && !anyNA(x) && all(x)"),
        generic(".failCondition", Any).with(Effect::Stop).calling("llvmr:::stopCondition"),
        generic("warning", Any).with(Effect::Warning),
        form("suppressWarnings"),
        generic(".hush", Guess::Null).with(Effect::Warning).calling("llvmr:::hush"),
        generic("writeLines", Guess::Null).with(Effect::Output),
        generic("cat", Guess::Null).with(Effect::Output),
        generic("message", Guess::Null).with(Effect::Output),
        generic("print", Any).with(Effect::Echo),
        generic("paste", Any), generic("paste0", Any), generic("sprintf", Any), generic("format", Any),
        generic("as.character", Any), generic("nchar", COUNT), generic("substr", Any), generic("strsplit", Any),
        generic("utf8ToInt", Vector(Integer)), generic("intToUtf8", Any),
        generic("substring", Any), generic("toupper", Any), generic("tolower", Any),
        generic("formatC", Any), generic("toString", Any), generic("nzchar", FLAG),
    ]),
];
