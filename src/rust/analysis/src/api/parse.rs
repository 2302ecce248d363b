//! Reads `table.txt`.

use super::{
    Bypass, Change, Owner, Protection, Random, Returns, Routine, StringLayout, Table, TypeSet,
    Variable,
};

/// Fails with the first line that is malformed or repeats a name.
pub(super) fn table(text: &'static str) -> Result<Table, &'static str> {
    let mut table = Table::default();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        row(line, &mut table).ok_or(line)?;
    }
    Ok(table)
}

fn row(line: &'static str, table: &mut Table) -> Option<()> {
    if let Some((names, value)) = line.split_once(" = ") {
        let variable = match call(value) {
            ("symbol", name) => Variable::Symbol(name),
            ("integer", number) => Variable::Integer(number.parse().ok()?),
            ("stream", _) => Variable::Stream,
            ("nan", _) => Variable::NotANumber,
            _ => Variable::Object(TypeSet::parse(value)?),
        };
        return names
            .split(' ')
            .all(|name| table.variables.insert(name, variable).is_none())
            .then_some(());
    }
    let (names, facts) = line.split_once(" :")?;
    let mut routine = Routine::default();
    facts.split_whitespace().try_for_each(|word| fact(word, &mut routine))?;
    names
        .split(' ')
        .all(|name| table.routines.insert(name, Routine { name, ..routine.clone() }).is_none())
        .then_some(())
}

/// Splits `head(argument)`.
fn call(word: &str) -> (&str, &str) {
    word.strip_suffix(')').and_then(|word| word.split_once('(')).unwrap_or((word, ""))
}

fn fact(word: &'static str, routine: &mut Routine) -> Option<()> {
    if let Some(result) = word.strip_prefix("->") {
        routine.returns = returns(result)?;
        if let Returns::Argument(index) = routine.returns {
            routine.owner = Some(Owner::Argument(index));
        }
        return Some(());
    }
    let (head, argument) = call(word);
    let pair = argument.split_once(',');
    match head {
        "needs" => routine.requires.push((pair?.0.parse().ok()?, TypeSet::parse(pair?.1)?)),
        "coerces" => routine.coerces = Some(TypeSet::parse(argument)?),
        "sets" => routine.change = Some(change(argument)?),
        "stores" => routine.stores.push((pair?.0.parse().ok()?, pair?.1.parse().ok()?)),
        "holds" => routine.holds_args = true,
        "gc" => routine.allocates = true,
        "rarely" => routine.rarely_allocates = true,
        "eval" => (routine.allocates, routine.evaluates) = (true, true),
        "safe" if argument.is_empty() => routine.protects_args = true,
        "safe" => {
            (routine.protects_args, routine.protected_arg) = (true, Some(argument.parse().ok()?))
        }
        "reads-first" => routine.reads_args_first = true,
        "fresh" => (routine.allocates, routine.owner) = (true, Some(Owner::Fresh)),
        "part" => routine.owner = Some(Owner::Argument(argument.parse().ok()?)),
        "kept" => routine.owner = Some(Owner::Session),
        "out" | "keeps" => {
            routine.keeps_outputs = head == "keeps";
            routine.outputs =
                argument.split(',').map(|index| index.parse().ok()).collect::<Option<_>>()?
        }
        "tests-class" => routine.tests_class = true,
        "tests-nan" => routine.tests_nan = true,
        "unless-factor" => routine.is_true_unless_factor = true,
        "format" => routine.format = Some(argument.parse().ok()?),
        "listed" => routine.takes_va_list = true,
        "translates" => routine.translates = true,
        "bypasses" => routine.bypass = Some(bypass(argument)?),
        "zeroed" => routine.zeroed = true,
        "may-fail" => routine.may_fail = true,
        "transient" => routine.transient = true,
        "frees" => routine.frees = true,
        "opens" => routine.opens = true,
        "closes" => routine.closes = true,
        "raises" => (routine.raises, routine.never_returns) = (true, true),
        "polls" => routine.polls = true,
        "shared" => routine.gives_shared = true,
        "random" => routine.random = Some(random(argument)?),
        "throws" => routine.throws = true,
        "sharing" => routine.tests_sharing = true,
        "slot" => routine.uses_slots = true,
        "interrupts" => routine.interrupts = true,
        "never" => routine.never_returns = true,
        _ => routine.protection = Some(protection(head)?),
    }
    Some(())
}

fn bypass(word: &str) -> Option<Bypass> {
    Some(match word {
        "console" => Bypass::Console,
        "exit" => Bypass::Exit,
        "generator" => Bypass::Generator,
        _ => return None,
    })
}

fn random(word: &str) -> Option<Random> {
    Some(match word {
        "draws" => Random::Draws,
        "gets" => Random::Gets,
        "puts" => Random::Puts,
        "enters" => Random::EntersScope,
        "leaves" => Random::LeavesScope,
        _ => return None,
    })
}

fn protection(word: &str) -> Option<Protection> {
    Some(match word {
        "protect" => Protection::Protect,
        "protect-indexed" => Protection::ProtectWithIndex,
        "reprotect" => Protection::Reprotect,
        "unprotect" => Protection::Unprotect,
        "unprotect-pointer" => Protection::UnprotectPointer,
        "preserve" => Protection::Preserve,
        "release" => Protection::Release,
        _ => return None,
    })
}

fn returns(word: &str) -> Option<Returns> {
    let (head, argument) = call(word);
    let types = || TypeSet::parse(argument);
    let pair = argument.split_once(',');
    Some(match head {
        "arg" => Returns::Argument(argument.parse().ok()?),
        "vector" => Returns::Vector,
        "array" => Returns::Array,
        "array-with-dim" => Returns::ArrayWithDim,
        "named-vector" => Returns::NamedVector,
        "of-type" => Returns::OfType,
        "scalar" => Returns::Scalar(types()?),
        "as-long-as" => Returns::AsLongAs(TypeSet::parse(pair?.1)?, pair?.0.parse().ok()?),
        "cells" => Returns::Cells(types()?),
        "empty-cells" => Returns::EmptyCells(types()?),
        "cons" => Returns::Cons(types()?),
        "char" => Returns::Char,
        "symbol" => Returns::Symbol,
        "duplicate" => Returns::Duplicate,
        "shallow-duplicate" => Returns::ShallowDuplicate,
        "coerced" => Returns::Coerced,
        "resized" => Returns::Resized,
        "with-s4-bit" => Returns::WithS4Bit,
        "external-ptr" => Returns::ExternalPtr,
        "class-definition" => Returns::ClassDefinition,
        "instance" => Returns::Instance,
        "element" => Returns::Element,
        "first" => Returns::First,
        "car" => Returns::Car(argument.parse().ok()?),
        "cdr" => Returns::Cdr(argument.parse().ok()),
        "attribute" => Returns::Attribute,
        "evaluation" => Returns::Evaluation,
        "callback" => Returns::Callback,
        "callable" => Returns::Callable,
        "registration" => Returns::Registration,
        "length" => Returns::Length,
        "rows" => Returns::Rows,
        "columns" => Returns::Columns,
        "typeof" => Returns::TypeOf,
        "is" => match pair {
            Some((always, maybe)) => Returns::Test(TypeSet::parse(always)?, TypeSet::parse(maybe)?),
            None => Returns::Test(types()?, TypeSet::NONE),
        },
        "may-be" => Returns::Test(TypeSet::NONE, types()?),
        "data" => Returns::Data(argument.parse().ok()?),
        "memory" => Returns::Memory,
        "absolute" => Returns::Absolute,
        "order" => Returns::Order,
        "inherits" => Returns::Inherits,
        "pointer-address" => Returns::PointerAddress,
        "pointer-tag" => Returns::PointerTag,
        "pointer-protected" => Returns::PointerProtected,
        "comparison" => Returns::Comparison,
        "string-text" => Returns::StringText(layout(argument)?),
        "jump-target" => Returns::JumpTarget,
        _ => Returns::Object(TypeSet::parse(word)?),
    })
}

fn layout(library: &str) -> Option<StringLayout> {
    match library {
        "gnu" => Some(StringLayout::Gnu),
        "llvm" => Some(StringLayout::Llvm),
        _ => None,
    }
}

fn change(word: &'static str) -> Option<Change> {
    Some(match word.split_once(',').unwrap_or((word, "")) {
        ("element", _) => Change::Element,
        ("contents", _) => Change::Contents,
        ("car", steps) => Change::Car(steps.parse().ok()?),
        ("cdr", _) => Change::Cdr,
        ("tag", _) => Change::Tag,
        ("attribute", "") => Change::Attribute,
        ("attribute", name) => Change::NamedAttribute(name),
        ("attributes", _) => Change::Attributes,
        ("all-attributes", _) => Change::CopyAttributes,
        ("duplicate-attributes", _) => Change::DuplicateAttributes,
        ("s4-bit", _) => Change::S4Bit,
        ("most-attributes", _) => Change::CopyMostAttributes,
        ("length", _) => Change::Length,
        ("type", _) => Change::Type,
        ("pointer-address", _) => Change::PointerAddress,
        ("pointer-protected", _) => Change::PointerProtected,
        ("pointer-tag", _) => Change::PointerTag,
        ("copy", _) => Change::CopyMemory,
        ("string", library) => Change::MakeString(layout(library)?),
        ("string-copy", library) => Change::CopyString(layout(library)?),
        ("fill", _) => Change::FillMemory,
        _ => return None,
    })
}
