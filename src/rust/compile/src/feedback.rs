//! What earlier runs taught: which assumptions failed, and what types turned up instead.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::expr::Site;
use crate::syntax::Name;
use crate::types::Type;

/// After this many failed assumptions, no site keeps its boldest ones.
const PATIENCE: usize = 12;
/// After this many, everything is left to R, which bounds the number of restarts.
const LAST_STRAW: usize = 60;

/// How much a site may assume.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Only the common case is compiled.
    #[default]
    Bold,
    /// The less common cases are compiled too, or handed to R when they come up.
    Careful,
    /// R's own function does the work.
    Generic,
}

#[derive(Default)]
pub struct Feedback {
    levels: FxHashMap<Site, Level>,
    observed: FxHashMap<Site, (Type, usize)>,
    /// Sites where R gave numbers with names or dimnames, and the type that is left without those.
    pub unlabelled: FxHashMap<Site, Type>,
    /// Sites with a hunch, and whether it has failed. That costs no level.
    hunches: FxHashMap<Site, bool>,
    /// The number of columns that each matrix argument had at first.
    pub columns: FxHashMap<Name, usize>,
    failures: usize,
    surprises: usize,
    /// Loop variables that are read after an empty loop, which leaves them `NULL`.
    pub nulled: FxHashSet<Name>,
}

impl Feedback {
    pub fn level(&self, site: Site) -> Level {
        let floor = match self.failures {
            0..PATIENCE => Level::Bold,
            PATIENCE..LAST_STRAW => Level::Careful,
            _ => Level::Generic,
        };
        self.levels.get(&site).copied().unwrap_or_default().max(floor)
    }

    /// The type to expect of R's answer at `site`.
    pub fn expectation(&self, site: Site, guess: &Type) -> Type {
        if let Some(plain) = self.unlabelled.get(&site) {
            return plain.clone();
        }
        match self.observed.get(&site) {
            _ if self.surprises >= LAST_STRAW => Type::ANY,
            None => guess.unboxable(),
            Some((seen, 1..=3)) => seen.unboxable(),
            Some(_) => Type::ANY,
        }
    }

    /// Whether to act on a hunch at `site`: a guess that has an alternative just as bold.
    pub fn follows_hunch(&mut self, site: Site) -> bool {
        self.level(site) == Level::Bold && !*self.hunches.entry(site).or_default()
    }

    /// Records that an assumption failed. False if the site has none left to give up.
    pub fn failed(&mut self, site: Site) -> bool {
        if self.hunches.get_mut(&site).is_some_and(|failed| !std::mem::replace(failed, true)) {
            return true;
        }
        let level = self.level(site);
        self.failures += 1;
        self.levels
            .insert(site, if level == Level::Bold { Level::Careful } else { Level::Generic });
        level != Level::Generic
    }

    /// Records that R's answer at `site` was not of the type expected.
    pub fn observed(&mut self, site: Site, description: &str) {
        self.surprises += 1;
        let ty = &Type::from_description(description);
        self.unlabelled.remove(&site);
        if !self.observed.contains_key(&site) {
            self.unlabelled.extend(Type::without_labels(description).map(|plain| (site, plain)));
        }
        let (seen, count) = self.observed.entry(site).or_insert((Type::Never, 0));
        *seen = seen.join(ty);
        *count += 1;
        if self.level(site) == Level::Careful {
            self.levels.insert(site, Level::Generic);
        }
    }
}
