//! What keeps the iterations of a loop from running side by side, in the user's words.

use rustc_hash::FxHashMap;

use crate::ir::Operand;
use crate::syntax::Name;

/// An operand here is a slot, or a value that a variable may have.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    Draws,
    CallsR,
    UsesObjects,
    UnsafeFunction(&'static str),
    /// Each is a list of operands, any of which may have the variable's name.
    Dependences {
        carried: Vec<Vec<Operand>>,
        arrays: Vec<Vec<Operand>>,
    },
    TooLittleWork,
    NotCounted,
    TooHard,
    TooMany,
}

impl Obstacle {
    pub fn carried(operands: Vec<Operand>) -> Self {
        Self::Dependences { carried: vec![operands], arrays: Vec::new() }
    }

    pub fn conflict(operands: Vec<Operand>) -> Self {
        Self::Dependences { carried: Vec::new(), arrays: vec![operands] }
    }

    pub fn describe(&self, holders: &FxHashMap<Operand, Name>) -> String {
        let listed = |variables: &[Vec<Operand>], nameless: &str| {
            let named = variables.iter().filter_map(|it| it.iter().find_map(|it| holders.get(it)));
            let mut names: Vec<_> = named.map(|name| format!("`{}`", name.text)).collect();
            names.sort();
            names.dedup();
            if names.is_empty() { nameless.to_owned() } else { names.join(", ") }
        };
        match self {
            Self::Draws => "its draws follow one another in R's stream".to_owned(),
            Self::CallsR => "R evaluates part of it".to_owned(),
            Self::UsesObjects => "it needs R for strings, lists or linear algebra".to_owned(),
            Self::UnsafeFunction(name) => {
                format!("only R's own thread may call `{}`", name.trim_start_matches("Rf_"))
            }
            Self::Dependences { carried, arrays } => {
                let by_value = format!("needs {} from the one before", listed(carried, "a value"));
                let by_element = format!(
                    "may use an element of {} that another assigns",
                    listed(arrays, "a vector")
                );
                match (carried.is_empty(), arrays.is_empty()) {
                    (false, false) => format!("each iteration {by_value}, and {by_element}"),
                    (false, true) => format!("each iteration {by_value}"),
                    (true, _) => format!("an iteration {by_element}"),
                }
            }
            Self::TooLittleWork => "an iteration does too little to be worth sharing".to_owned(),
            Self::NotCounted => "the number of its iterations is not known at its start".to_owned(),
            Self::TooHard => "its subscripts are too hard for isl".to_owned(),
            Self::TooMany => "the region has too many other loops".to_owned(),
        }
    }
}
