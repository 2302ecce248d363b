//! What the routines and variables of R's C API do. The facts are in `table.txt`, whose head
//! explains its notation. Arguments are numbered from 0.

mod parse;
mod types;

use once_cell::sync::Lazy;
use rustc_hash::FxHashMap;

pub use types::TypeSet;

/// One row of the table.
#[derive(Clone, Debug, Default)]
pub struct Routine {
    pub name: &'static str,
    pub returns: Returns,
    /// Arguments with the types that they must have; any other fails or is misread.
    pub requires: Vec<(usize, TypeSet)>,
    /// Argument 0 is converted to this type.
    pub coerces: Option<TypeSet>,
    pub change: Option<Change>,
    /// `(container, value)`: afterwards the first argument holds the second.
    pub stores: Vec<(usize, usize)>,
    /// The result holds the arguments, as a call holds its parts.
    pub holds_args: bool,
    /// May start a garbage collection.
    pub allocates: bool,
    /// Allocates only for unusual input: to warn, to convert, or to run an active binding.
    pub rarely_allocates: bool,
    /// Evaluates R code, which may do anything that R code can.
    pub evaluates: bool,
    /// Keeps its own arguments safe while it allocates.
    pub protects_args: bool,
    /// If given, the only argument that `protects_args` speaks of.
    pub protected_arg: Option<usize>,
    /// Is done with its arguments, or has copied them, before it may collect them.
    pub reads_args_first: bool,
    /// `None` if the result is no `SEXP`.
    pub owner: Option<Owner>,
    pub protection: Option<Protection>,
    /// Arguments that point to C memory which it writes, or keeps for later. It only reads the others.
    pub outputs: Vec<usize>,
    /// It may use its outputs after it has returned.
    pub keeps_outputs: bool,
    pub never_returns: bool,
    /// Returns only if interrupts are suspended or resumed, which inference assumes they are not.
    pub interrupts: bool,
    /// Tells whether anything else refers to argument 0.
    pub tests_sharing: bool,
    /// Tells the class of argument 0.
    pub tests_class: bool,
    /// Its test is true of every integer vector but a factor.
    pub is_true_unless_factor: bool,
    /// The argument that is a format for `printf()`.
    pub format: Option<usize>,
    /// The values for its format come in a `va_list`.
    pub takes_va_list: bool,
    /// Gives a translation of the text in argument 1.
    pub translates: bool,
    pub bypass: Option<Bypass>,
    /// Tells whether the double in argument 0 is missing.
    pub tests_nan: bool,
    /// The memory that it returns is filled with zeros.
    pub zeroed: bool,
    /// It gives a null pointer if there is no memory.
    pub may_fail: bool,
    /// R frees the memory that it returns, at the end of the call into the package.
    pub transient: bool,
    pub frees: bool,
    /// Its result is a file, or a like handle, that must be closed.
    pub opens: bool,
    /// Closes the handle in argument 0, or takes it over.
    pub closes: bool,
    /// Raises an R error.
    pub raises: bool,
    /// Leaves by an R interrupt if the user has asked for one.
    pub polls: bool,
    /// All of R shares its result, which must not be changed.
    pub gives_shared: bool,
    pub random: Option<Random>,
    /// Throws a C++ exception.
    pub throws: bool,
    /// Its attribute is a slot: stored as it is, and reached through R code if it is `.Data`.
    pub uses_slots: bool,
}

/// The result, in terms of the arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Returns {
    /// Nothing, or a C value of which nothing is known.
    #[default]
    Plain,
    /// An R object of one of these types.
    Object(TypeSet),
    Argument(usize),
    /// A vector of the type in argument 0, with argument 1 as its length.
    Vector,
    /// An array of the type in argument 0, with the other arguments as its extents.
    Array,
    /// An array of the type in argument 0, whose `dim` is argument 1.
    ArrayWithDim,
    /// A vector of the type in argument 0, named by the C strings in argument 1.
    NamedVector,
    /// A bare object of the type in argument 0.
    OfType,
    /// A vector of length one that holds argument 0.
    Scalar(TypeSet),
    /// A new vector of this type, as long as the given argument.
    AsLongAs(TypeSet, usize),
    /// A pairlist or call of the arguments.
    Cells(TypeSet),
    /// A pairlist or call with as many cells as argument 0 says.
    EmptyCells(TypeSet),
    /// Argument 0 in front of the cells of argument 1.
    Cons(TypeSet),
    /// The `CHARSXP` of the C string in argument 0.
    Char,
    /// The symbol that argument 0 names.
    Symbol,
    /// A copy of argument 0 and of all that it holds.
    Duplicate,
    ShallowDuplicate,
    /// Argument 0 as the type in argument 1; the same object if it has that type.
    Coerced,
    /// Argument 0 with the length in argument 1; the same object if it has that length.
    Resized,
    /// Argument 0 with its S4 bit as argument 1 says; a copy if it is shared.
    WithS4Bit,
    ExternalPtr,
    /// The parts of the external pointer in argument 0.
    PointerAddress,
    PointerTag,
    PointerProtected,
    /// Whether the C string in argument 1 is among the classes of argument 0.
    Inherits,
    ClassDefinition,
    Instance,
    /// The element of argument 0 at the index in argument 1.
    Element,
    /// The first element of argument 0, converted.
    First,
    /// The `CAR` of argument 0 after this many `CDR`s.
    Car(u8),
    /// Argument 0 after this many `CDR`s; `None` takes the number from argument 1.
    Cdr(Option<u8>),
    /// The attribute or slot of argument 0 that argument 1 names.
    Attribute,
    /// The value of the expression in argument 0.
    Evaluation,
    /// What the C function in argument 0 returns when given argument 1.
    Callback,
    /// The function that another package registered under the names in arguments 0 and 1.
    Callable,
    /// Registers the tables of routines in arguments 1 to 4.
    Registration,
    Length,
    Rows,
    Columns,
    TypeOf,
    /// True for the first types, either way for the second, and false for the rest.
    Test(TypeSet, TypeSet),
    /// The address of the elements of argument 0, which are of this many bytes (0: by its type).
    Data(u8),
    /// Newly allocated C memory.
    Memory,
    /// The absolute value of the integer in argument 0.
    Absolute,
    /// How the C strings in arguments 0 and 1 compare.
    Comparison,
    /// The same, for whole strings and byte by byte.
    Order,
    /// The address of the text of the `std::string` in argument 0.
    StringText(StringLayout),
    /// Zero at first, and not zero when a `longjmp` comes back to it.
    JumpTarget,
}

/// What is done to an R object, or to C memory. It is argument 0 unless said otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// The element at the index in argument 1 becomes argument 2.
    Element,
    /// Any of its elements or cells.
    Contents,
    /// The `CAR` after this many `CDR`s becomes argument 1.
    Car(u8),
    /// The cells after the first become argument 1.
    Cdr,
    /// The tag of a cell.
    Tag,
    /// The attribute that argument 1 names becomes argument 2.
    Attribute,
    /// This attribute becomes argument 1.
    NamedAttribute(&'static str),
    /// Its attributes become the pairlist in argument 1, or none if there is no such argument.
    Attributes,
    /// It gets all the attributes of argument 1.
    CopyAttributes,
    /// It gets copies of them.
    DuplicateAttributes,
    /// Argument 1 gets the attributes of argument 0, but for `names`, `dim` and `dimnames`.
    CopyMostAttributes,
    /// A bit that decides how its class is read.
    S4Bit,
    Length,
    Type,
    PointerAddress,
    PointerTag,
    PointerProtected,
    /// C memory is filled from argument 1, for as many bytes as argument 2 says.
    CopyMemory,
    /// C memory is filled with the byte in argument 1, for as many bytes as argument 2 says.
    FillMemory,
    /// A `std::string` is made from the C string in argument 1.
    MakeString(StringLayout),
    /// A `std::string` is made from the one in argument 1.
    CopyString(StringLayout),
}

/// How a C++ library lays out a `std::string`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StringLayout {
    /// libstdc++ always reaches the text through the first word.
    Gnu,
    /// libc++ keeps a short text in the words themselves.
    Llvm,
}

impl StringLayout {
    pub fn words(self) -> i64 {
        match self {
            Self::Gnu => 4,
            Self::Llvm => 3,
        }
    }

    /// How many words at its start may be, or lead to, the text.
    pub fn text_words(self) -> i64 {
        match self {
            Self::Gnu => 1,
            Self::Llvm => 3,
        }
    }
}

/// What keeps a result from being collected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// Nothing: it is, or may be, newly allocated.
    Fresh,
    /// It is this argument, or is held by it.
    Argument(usize),
    /// R itself, as for symbols and the values of variables.
    Session,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    /// Pushes argument 0.
    Protect,
    /// Pushes argument 0, and writes its place to argument 1.
    ProtectWithIndex,
    /// Puts argument 0 at the place in argument 1.
    Reprotect,
    /// Pops as many as argument 0 says.
    Unprotect,
    /// Removes argument 0 from the stack.
    UnprotectPointer,
    /// Keeps argument 0 until it is released, apart from the stack.
    Preserve,
    Release,
}

/// What of R's a routine of the C library does without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bypass {
    Console,
    /// It ends the process.
    Exit,
    Generator,
}

/// What is done with R's random number generator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Random {
    Draws,
    /// Reads its state from `.Random.seed`.
    Gets,
    /// Writes its state there.
    Puts,
    /// Gets the state, unless an outer scope has.
    EntersScope,
    /// Puts the state, unless an outer scope will.
    LeavesScope,
}

/// One of R's global variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variable {
    Symbol(&'static str),
    Object(TypeSet),
    Integer(i64),
    /// A double that is equal to nothing.
    NotANumber,
    /// Of C or C++, for standard output or errors.
    Stream,
}

#[derive(Default)]
struct Table {
    routines: FxHashMap<&'static str, Routine>,
    variables: FxHashMap<&'static str, Variable>,
}

/// The table as it is written, for the tests that compare it with R.
pub const TABLE_TEXT: &str = include_str!("table.txt");

static TABLE: Lazy<Table> =
    Lazy::new(|| parse::table(TABLE_TEXT).expect("the API table is well formed"));

/// The row for a linker symbol, or for `package::name` as given to `R_GetCCallable`.
pub fn routine(name: &str) -> Option<&'static Routine> {
    // LLVM's intrinsics carry their operand types as a suffix.
    let stem = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next());
    TABLE.routines.get(stem.unwrap_or(name))
}

/// The row for a member of the C++ library, which stands in for it even where it has a body.
pub fn inline_routine(name: &str) -> Option<&'static Routine> {
    let is_member = name.starts_with("_ZNSt") || name.starts_with("_ZNKSt");
    is_member.then(|| routine(name).or_else(|| routine(&without_abi_tag(name)?)))?
}

/// libc++ puts its version into names: as `B`, the length of a tag, and the tag.
fn without_abi_tag(name: &str) -> Option<String> {
    let (before, tagged) = name.split_once('B')?;
    let (length, rest) = tagged.split_at(tagged.find(|c: char| !c.is_ascii_digit())?);
    Some(format!("{before}{}", rest.get(length.parse().ok()?..)?))
}

pub fn variable(name: &str) -> Option<Variable> {
    TABLE.variables.get(name).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_found_by_any_of_their_names() {
        let set = routine("SET_VECTOR_ELT").unwrap();
        assert_eq!(
            (set.change, &set.stores[..], set.allocates),
            (Some(Change::Element), &[(0, 2)][..], false)
        );
        assert_eq!(
            routine("INTEGER_RO").unwrap().requires,
            [(0, TypeSet::INTEGER | TypeSet::LOGICAL)]
        );
        assert_eq!(routine("llvm.memcpy.p0.p0.i64").unwrap().change, Some(Change::CopyMemory));
        assert_eq!(variable("R_RowNamesSymbol"), Some(Variable::Symbol("row.names")));
    }

    #[test]
    fn members_of_libcxx_are_found_in_any_version() {
        let class = "St3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE";
        for tag in ["", "B7v160006", "B9nqe220108"] {
            let text = inline_routine(&format!("_ZNK{class}5c_str{tag}Ev")).unwrap();
            assert_eq!(text.returns, Returns::StringText(StringLayout::Llvm));
        }
        assert!(inline_routine(&format!("_ZN{class}5clearB99Ev")).is_none());
    }

    #[test]
    fn a_fresh_result_implies_allocation() {
        assert!(
            TABLE
                .routines
                .values()
                .all(|routine| routine.allocates || routine.owner != Some(Owner::Fresh))
        );
    }
}
