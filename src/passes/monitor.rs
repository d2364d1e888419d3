//! How a running pass reports progress and learns that it is no longer wanted.

use std::fmt;

use serde::Serialize;

/// The passes, in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pass {
    Reach,
    SafeFixpoint,
    Assign,
    Train,
    Project,
    Compose,
    Prove,
}

impl Pass {
    pub const ALL: [Self; 7] =
        [Self::Reach, Self::SafeFixpoint, Self::Assign, Self::Train, Self::Project, Self::Compose, Self::Prove];

    pub fn name(self) -> &'static str {
        ["reach", "safe-fixpoint", "assign", "train", "project", "compose", "prove"][self as usize]
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Passes call it often, from any thread. It may unwind to cancel them.
pub trait Monitor: Sync {
    /// A stretch of `total` units of work starts.
    fn expect(&self, total: usize);
    fn advance(&self, done: usize);
}

/// Ignores progress and never cancels.
impl Monitor for () {
    fn expect(&self, _: usize) {}
    fn advance(&self, _: usize) {}
}
