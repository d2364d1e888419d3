//! Keys for results, derived from all that they were computed from.
//!
//! A computation is a `fn`, which captures nothing. It can read only its input, and the key is a digest of that input.

use std::hash::{Hash, Hasher};
use std::panic::Location;
use std::sync::Arc;

use crate::digest::Digest;

/// The place of the call tells apart two computations on equal inputs. No key outlives a change to the sources.
#[track_caller]
pub(super) fn key_of(input: &impl Hash) -> Digest {
    Digest::of(&(Location::caller(), input))
}

/// A value that is compared and hashed by its key, so that a large one is cheap as the input of another.
pub(super) struct Keyed<T> {
    pub key: Digest,
    pub value: Arc<T>,
}

impl<T> Keyed<T> {
    /// For a value that many edits leave as it was: such an edit goes no further.
    pub fn by_content(value: impl Into<Arc<T>>) -> Self
    where
        T: Hash,
    {
        let value = value.into();
        Self { key: Digest::of(&value), value }
    }

    #[track_caller]
    pub fn derived<I: Hash>(input: I, compute: fn(I) -> T) -> Self {
        Self { key: key_of(&input), value: Arc::new(compute(input)) }
    }

    #[track_caller]
    pub fn try_derived<I: Hash, E>(input: I, compute: fn(I) -> Result<T, E>) -> Result<Self, E> {
        Ok(Self { key: key_of(&input), value: Arc::new(compute(input)?) })
    }
}

impl<T> PartialEq for Keyed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl<T> Hash for Keyed<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl<T> std::ops::Deref for Keyed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
