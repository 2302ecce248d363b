//! Sets of R's internal types.

use std::ops::{BitAnd, BitOr, Not};

/// By `SEXPTYPE`; codes that R does not use have no name.
#[rustfmt::skip]
const NAMES: [&str; 26] = [
    "NILSXP", "SYMSXP", "LISTSXP", "CLOSXP", "ENVSXP", "PROMSXP", "LANGSXP", "SPECIALSXP", "BUILTINSXP",
    "CHARSXP", "LGLSXP", "", "", "INTSXP", "REALSXP", "CPLXSXP", "STRSXP", "DOTSXP", "", "VECSXP",
    "EXPRSXP", "BCODESXP", "EXTPTRSXP", "WEAKREFSXP", "RAWSXP", "S4SXP",
];

/// A bit per `SEXPTYPE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeSet(u32);

impl TypeSet {
    /// One more than the largest `SEXPTYPE`.
    pub const CODES: usize = NAMES.len();
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(((1 << Self::CODES) - 1) & !(1 << 11 | 1 << 12 | 1 << 18));
    pub const NIL: Self = Self(1);
    pub const SYMBOL: Self = Self(1 << 1);
    pub const PAIRLIST: Self = Self(1 << 2);
    pub const ENVIRONMENT: Self = Self(1 << 4);
    pub const CALL: Self = Self(1 << 6);
    pub const CHAR: Self = Self(1 << 9);
    pub const LOGICAL: Self = Self(1 << 10);
    pub const INTEGER: Self = Self(1 << 13);
    pub const REAL: Self = Self(1 << 14);
    pub const COMPLEX: Self = Self(1 << 15);
    pub const STRING: Self = Self(1 << 16);
    pub const LIST: Self = Self(1 << 19);
    pub const EXTERNAL_PTR: Self = Self(1 << 22);
    pub const RAW: Self = Self(1 << 24);
    pub const S4: Self = Self(1 << 25);
    pub const NUMBER: Self = Self(Self::LOGICAL.0 | Self::INTEGER.0 | Self::REAL.0);
    pub const ATOMIC: Self = Self(Self::NUMBER.0 | Self::COMPLEX.0 | Self::STRING.0 | Self::RAW.0);
    /// Lists and expression vectors.
    pub const LISTS: Self = Self(Self::LIST.0 | 1 << 20);
    pub const VECTOR: Self = Self(Self::ATOMIC.0 | Self::LISTS.0);
    /// Pairlists, calls and `...`.
    pub const CONS: Self = Self(Self::PAIRLIST.0 | Self::CALL.0 | 1 << 17);
    pub const FUNCTION: Self = Self(1 << 3 | 1 << 7 | 1 << 8);

    /// Empty if `code` is no `SEXPTYPE`.
    pub fn from_code(code: i64) -> Self {
        if (0..Self::CODES as i64).contains(&code) {
            Self(1 << code) & Self::ALL
        } else {
            Self::NONE
        }
    }

    /// Reads `INT|REAL`: names without their `SXP`, or one of the groups above.
    pub(super) fn parse(text: &str) -> Option<Self> {
        text.split('|').try_fold(Self::NONE, |set, word| {
            let member = match word {
                "ANY" => Self::ALL,
                "ATOMIC" => Self::ATOMIC,
                "VECTOR" => Self::VECTOR,
                "CONS" => Self::CONS,
                "FUNCTION" => Self::FUNCTION,
                _ => Self(
                    1 << NAMES.iter().position(|name| name.strip_suffix("SXP") == Some(word))?,
                ),
            };
            Some(set | member)
        })
    }

    pub fn codes(self) -> impl Iterator<Item = usize> {
        (0..Self::CODES).filter(move |code| self.0 >> code & 1 == 1)
    }

    /// Each type as a set of its own.
    pub fn members(self) -> impl Iterator<Item = Self> {
        self.codes().map(|code| Self(1 << code))
    }

    /// `"INTSXP"` and so on.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.codes().map(|code| NAMES[code])
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn is_within(self, other: Self) -> bool {
        self & other == self
    }

    pub fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }
}

impl BitOr for TypeSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for TypeSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for TypeSet {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0) & Self::ALL
    }
}

impl FromIterator<TypeSet> for TypeSet {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, BitOr::bitor)
    }
}
