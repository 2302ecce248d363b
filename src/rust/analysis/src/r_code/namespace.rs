//! What the `NAMESPACE` file says.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Name;

#[derive(Debug, Default)]
pub struct Namespace {
    pub package: String,
    /// The routines that `useDynLib()` lists, by their R variable.
    pub symbols: FxHashMap<Name, Name>,
    /// The prefix and suffix of the variables for registered routines, if they get any.
    pub fixes: Option<(String, String)>,
    pub exports: FxHashSet<Name>,
    /// The generic function of each registered S3 method.
    pub methods: FxHashMap<Name, Name>,
    /// What is imported by name from packages that are no part of R.
    pub imports: FxHashSet<Name>,
}

impl Namespace {
    /// The name under which a routine must be registered to get this variable.
    pub fn registered_name(&self, variable: &str) -> Option<Name> {
        let (prefix, suffix) = self.fixes.as_ref()?;
        Some(variable.strip_prefix(prefix)?.strip_suffix(suffix)?.into())
    }

    /// The variable that a registered routine gets.
    pub fn variable_of(&self, routine: &str) -> Option<Name> {
        self.fixes.as_ref().map(|(prefix, suffix)| format!("{prefix}{routine}{suffix}").into())
    }
}
