//! The names of the passes.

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
