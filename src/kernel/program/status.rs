//! What a controller promises for a state.

/// What is proven of a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Status {
    /// Nothing.
    Uncertified,
    /// It stays safe.
    Safe,
    /// It stays safe and gets to [`Status::InGoal`] within `max_steps`.
    Reaching,
    /// It is in the goal.
    InGoal,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::Uncertified, Self::Safe, Self::Reaching, Self::InGoal];

    /// Whether the proven law acts, and not the fallback.
    pub fn steers(self) -> bool {
        matches!(self, Self::Safe | Self::Reaching)
    }
}
