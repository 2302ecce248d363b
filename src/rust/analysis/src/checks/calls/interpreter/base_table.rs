//! What R's own functions do, by name. `test-call-values.R` holds this against the running R.

use crate::api::TypeSet;
use crate::r_code::interface_of;
use crate::registration::Interface;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// What it returns follows from its arguments, all of which it evaluates.
    Computes(Rule),
    Test(Test),
    Not,
    /// `&` and `|`.
    Elementwise {
        is_or: bool,
    },
    AllOrAny,
    Compare(Comparison),
    Among,
    TypeName(TypeName),
    /// It looks at the class or type of its subject in a way that is not followed.
    Inspects(TypeSet),
    Length,
    /// `$` and `[[`.
    Element {
        is_partial: bool,
    },
    /// `%||%`.
    OrElse,
    Native(Interface),
    /// It calls a function on each element.
    Applies(Collection),
    DoCall,
    Switch,
    Return,
    Stop,
    StopUnless,
    /// It hands over to a method, and returns what that does.
    Dispatch,
    /// It does not evaluate its arguments.
    Quotes,
    /// It evaluates its arguments later, or among the columns of a data frame.
    Defers,
    /// It may evaluate its later arguments among the columns of its first.
    Masks,
    /// It may set any variable of its caller.
    SetsVariables,
    /// Any other function of the base package.
    Other,
}

/// How the results for each element are put together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    List,
    Simplified,
    /// In a vector of the type of `FUN.VALUE`.
    Template,
}

/// How the type of a result follows from the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Always(TypeSet),
    /// As `as.double()`, which returns its argument if that has the type.
    Converts(TypeSet),
    /// An object of this type, with a class.
    Classed(TypeSet),
    /// The subject itself.
    Identity,
    /// The subject with other attributes.
    Labels,
    /// Elements of the subject.
    Rearranges,
    /// As `Rearranges`, but a factor becomes strings.
    Reshapes,
    /// The highest type among the arguments, as in `c()`.
    Combines,
    /// As `Combines`, but at least integer.
    Summarises,
    Add,
    Subtract,
    /// Integer if all operands are, and otherwise double or complex.
    Arithmetic,
    /// As `Arithmetic`, of the subject alone.
    Accumulates,
    /// Double or complex.
    Fractional,
    /// Double for a double. What an integer gives depends on the version of R.
    Rounds,
    Colon,
    /// Doubles that are marked to be passed in single precision.
    Single,
    Sample,
    Sequence,
    IfElse,
    List,
    /// `vector()`.
    OfMode,
    AsVector,
    SetNames,
    IsNa,
}

/// A function that gives one `TRUE` or `FALSE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Type(TypeSet),
    Numeric,
    /// `&&` and `||`.
    Both {
        is_or: bool,
    },
    /// `isTRUE()` and `isFALSE()`.
    Is(bool),
    Identical,
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeName {
    /// `typeof()` and `storage.mode()`.
    Storage,
    /// `mode()`, which calls integers and doubles "numeric".
    Mode,
}

impl TypeName {
    /// The types that [`storage_type`] knows.
    pub const COMMON: TypeSet = TypeSet::ATOMIC;

    pub fn types(self, name: &str) -> Option<TypeSet> {
        match (self, name) {
            (Self::Mode, "numeric") => Some(TypeSet::INTEGER | TypeSet::REAL),
            (Self::Mode, "integer" | "double") | (Self::Storage, "numeric") => Some(TypeSet::NONE),
            (_, "NULL") => Some(TypeSet::NIL),
            _ => storage_type(name),
        }
    }
}

/// The type of `vector(mode)`.
pub fn storage_type(mode: &str) -> Option<TypeSet> {
    Some(match mode {
        "logical" => TypeSet::LOGICAL,
        "integer" => TypeSet::INTEGER,
        "double" | "numeric" => TypeSet::REAL,
        "complex" => TypeSet::COMPLEX,
        "character" => TypeSet::STRING,
        "raw" => TypeSet::RAW,
        "list" => TypeSet::LIST,
        _ => return None,
    })
}

pub fn is_part_of_r(package: &str) -> bool {
    matches!(package, "base" | "stats" | "utils" | "methods")
}

pub fn model(name: &str) -> Option<Model> {
    Some(match name {
        "!" => Model::Not,
        "&" | "|" => Model::Elementwise { is_or: name == "|" },
        "all" | "any" => Model::AllOrAny,
        "==" => Model::Compare(Comparison::Equal),
        "!=" => Model::Compare(Comparison::Unequal),
        "<" => Model::Compare(Comparison::Less),
        "<=" => Model::Compare(Comparison::LessOrEqual),
        ">" => Model::Compare(Comparison::Greater),
        ">=" => Model::Compare(Comparison::GreaterOrEqual),
        "%in%" => Model::Among,
        "typeof" | "storage.mode" => Model::TypeName(TypeName::Storage),
        "mode" => Model::TypeName(TypeName::Mode),
        "class" | "data.class" => Model::Inspects(TypeSet::STRING),
        "inherits" | "is" => Model::Inspects(TypeSet::LOGICAL | TypeSet::INTEGER),
        "is.factor" | "is.ordered" | "is.data.frame" | "is.vector" | "is.object" | "isS4"
        | "is.atomic" | "is.recursive" | "is.language" | "is.call" | "is.name" | "is.symbol"
        | "is.expression" | "is.pairlist" => Model::Inspects(TypeSet::LOGICAL),
        "length" => Model::Length,
        "$" | "[[" => Model::Element { is_partial: name == "$" },
        "lapply" => Model::Applies(Collection::List),
        "sapply" => Model::Applies(Collection::Simplified),
        "vapply" => Model::Applies(Collection::Template),
        "do.call" => Model::DoCall,
        "switch" => Model::Switch,
        "return" => Model::Return,
        "stop" | ".Defunct" | ".NotYetImplemented" | "q" | "quit" | "invokeRestart" => Model::Stop,
        "stopifnot" => Model::StopUnless,
        "UseMethod" => Model::Dispatch,
        "quote" | "bquote" | "substitute" | "expression" | "alist" | "~" => Model::Quotes,
        "on.exit" | "with" | "within" | "subset" | "transform" | "curve" => Model::Defers,
        "assign" | "delayedAssign" | "makeActiveBinding" | "eval" | "evalq" | "list2env"
        | "load" | "attach" | "source" | "sys.source" | "data" => Model::SetsVariables,
        _ => {
            let native = || interface_of(name).map(Model::Native);
            test(name)
                .map(Model::Test)
                .or_else(|| rule(name).map(Model::Computes))
                .or_else(native)?
        }
    })
}

/// Well-known functions of other packages that change the flow of control, or the variables.
pub fn foreign_model(name: &str) -> Option<Model> {
    Some(match name {
        "abort" | "cli_abort" => Model::Stop,
        "assert_that" => Model::StopUnless,
        "%||%" => Model::OrElse,
        "expr" | "exprs" | "quo" | "quos" => Model::Quotes,
        "%<-%" | "%->%" | "%<>%" | ":=" => Model::SetsVariables,
        "mutate" | "transmute" | "summarise" | "summarize" | "reframe" | "filter" | "arrange"
        | "group_by" | "distinct" | "count" | "add_count" | "tally" | "slice" | "slice_min"
        | "slice_max" | "do" | "pull" | "expand" | "complete" | "nest_by" | "ddply" | "tibble"
        | "fmutate" | "fsummarise" | "ftransform" | "fsubset" | "lm" | "glm" | "nls"
        | "model.frame" | "aggregate" | "xtabs" => Model::Masks,
        "aes" | "vars" => Model::Defers,
        _ => return None,
    })
}

/// Whether it tells which elements a list has.
pub fn tells_names(name: &str) -> bool {
    matches!(
        name,
        "names" | "hasName" | "has_name" | "exists" | "length" | "lengths" | "attributes" | "ls"
    )
}

fn test(name: &str) -> Option<Test> {
    Some(match name {
        "is.null" => Test::Type(TypeSet::NIL),
        "is.logical" => Test::Type(TypeSet::LOGICAL),
        "is.integer" => Test::Type(TypeSet::INTEGER),
        "is.double" => Test::Type(TypeSet::REAL),
        "is.complex" => Test::Type(TypeSet::COMPLEX),
        "is.character" => Test::Type(TypeSet::STRING),
        "is.raw" => Test::Type(TypeSet::RAW),
        "is.list" => Test::Type(TypeSet::LIST | TypeSet::PAIRLIST),
        "is.function" => Test::Type(TypeSet::FUNCTION),
        "is.environment" => Test::Type(TypeSet::ENVIRONMENT | TypeSet::S4),
        "is.numeric" => Test::Numeric,
        "&&" | "||" => Test::Both { is_or: name == "||" },
        "isTRUE" | "isFALSE" => Test::Is(name == "isTRUE"),
        "identical" => Test::Identical,
        "missing" => Test::Missing,
        _ => return None,
    })
}

fn rule(name: &str) -> Option<Rule> {
    Some(match name {
        "as.logical" => Rule::Converts(TypeSet::LOGICAL),
        "as.integer" => Rule::Converts(TypeSet::INTEGER),
        "as.double" | "as.numeric" => Rule::Converts(TypeSet::REAL),
        "as.complex" => Rule::Converts(TypeSet::COMPLEX),
        "as.character" => Rule::Converts(TypeSet::STRING),
        "as.raw" => Rule::Converts(TypeSet::RAW),
        "invisible" | "identity" | "force" | "suppressWarnings" | "suppressMessages" => {
            Rule::Identity
        }
        "factor" | "as.factor" => Rule::Classed(TypeSet::INTEGER),
        "data.frame" | "as.list" => Rule::Classed(TypeSet::LIST),
        "structure" | "unclass" | "I" => Rule::Labels,
        "[" | "rep" | "rep_len" | "rep.int" | "rev" | "sort" | "sort.int" | "unique" | "t"
        | "drop" | "unname" | "head" | "tail" | "aperm" | "na.omit" => Rule::Rearranges,
        "matrix" | "array" | "as.matrix" | "as.array" => Rule::Reshapes,
        "c" | "cbind" | "rbind" => Rule::Combines,
        "max" | "min" | "range" | "pmax" | "pmin" | "sum" => Rule::Summarises,
        "+" => Rule::Add,
        "-" => Rule::Subtract,
        "*" | "%%" | "%/%" => Rule::Arithmetic,
        "abs" | "cumsum" | "cummax" | "cummin" | "diff" => Rule::Accumulates,
        "/" | "^" | "%*%" | "sqrt" | "exp" | "expm1" | "log" | "log2" | "log10" | "log1p"
        | "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "tanh"
        | "gamma" | "lgamma" | "factorial" | "choose" | "prod" | "cumprod" | "mean" | "rowSums"
        | "colSums" | "rowMeans" | "colMeans" | "crossprod" | "tcrossprod" | "solve" | "chol"
        | "var" | "sd" | "cor" | "cov" => Rule::Fractional,
        "floor" | "ceiling" | "round" | "trunc" | "signif" | "sign" => Rule::Rounds,
        ":" => Rule::Colon,
        "as.single" | "single" => Rule::Single,
        "sample" => Rule::Sample,
        "seq" | "seq.int" => Rule::Sequence,
        "ifelse" => Rule::IfElse,
        "list" => Rule::List,
        "vector" => Rule::OfMode,
        "as.vector" => Rule::AsVector,
        "setNames" => Rule::SetNames,
        "is.na" | "anyNA" => Rule::IsNa,
        _ => Rule::Always(fixed_result(name)?),
    })
}

fn fixed_result(name: &str) -> Option<TypeSet> {
    Some(match name {
        "logical" | "is.finite" | "is.infinite" | "is.nan" | "is.matrix" | "is.array"
        | "nzchar" | "grepl" | "startsWith" | "endsWith" | "duplicated" | "file.exists"
        | "is.element" | "upper.tri" | "lower.tri" | "complete.cases" | "interactive" => {
            TypeSet::LOGICAL
        }
        "integer" | "nchar" | "seq_len" | "seq_along" | "which" | "which.max" | "which.min"
        | "NROW" | "NCOL" | "lengths" | "match" | "pmatch" | "charmatch" | "order" | "tabulate"
        | "nlevels" | "findInterval" | "sample.int" | "row" | "col" | "nargs" | "strtoi"
        | "utf8ToInt" | "anyDuplicated" | "bitwAnd" | "bitwOr" | "bitwXor" => TypeSet::INTEGER,
        "nrow" | "ncol" | "dim" => TypeSet::INTEGER | TypeSet::NIL,
        "double" | "numeric" | "runif" | "rnorm" | "rexp" | "dnorm" | "pnorm" | "qnorm" | "Re"
        | "Im" | "Mod" | "det" => TypeSet::REAL,
        "complex" => TypeSet::COMPLEX,
        "character" | "paste" | "paste0" | "sprintf" | "format" | "formatC" | "toupper"
        | "tolower" | "substr" | "substring" | "sub" | "gsub" | "trimws" | "file.path"
        | "path.expand" | "normalizePath" | "basename" | "dirname" | "deparse" | "rawToChar"
        | "enc2utf8" | "enc2native" | "tempfile" | "strrep" | "toString" => TypeSet::STRING,
        "names" | "levels" | "match.arg" => TypeSet::STRING | TypeSet::NIL,
        "raw" | "charToRaw" => TypeSet::RAW,
        "Map" | "strsplit" => TypeSet::LIST,
        "new.env" | "globalenv" | "emptyenv" | "baseenv" | "parent.frame" => TypeSet::ENVIRONMENT,
        _ => return None,
    })
}

/// Whether it refuses a first argument that is no character vector.
pub fn needs_strings(name: &str) -> bool {
    matches!(
        name,
        "match.arg"
            | "file.exists"
            | "path.expand"
            | "normalizePath"
            | "basename"
            | "dirname"
            | "startsWith"
            | "endsWith"
            | "strsplit"
            | "enc2utf8"
            | "enc2native"
    )
}

/// The groups of generic functions that a function with this rule may belong to.
pub fn groups(rule: Rule) -> &'static [&'static str] {
    match rule {
        Rule::Add | Rule::Subtract | Rule::Arithmetic => &["Ops", "Arith"],
        Rule::Fractional => &["Ops", "Arith", "Math", "Summary", "matrixOps"],
        Rule::Accumulates | Rule::Rounds => &["Math", "Math2"],
        Rule::Summarises => &["Summary"],
        _ => &[],
    }
}
