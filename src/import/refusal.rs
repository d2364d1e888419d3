//! The limits on a network, and the error for a file that is past them or cannot be read.

/// The most weights of a network, counting a shared one each time that it is used.
pub const MAX_WEIGHTS: usize = 1_000_000;
/// The most numbers that a network reads, or works out on its way.
pub const MAX_VALUES: usize = 200_000;

pub(super) const DAMAGED: &str = "the file may be cut short or damaged; export it again";

pub(super) type Outcome<T> = Result<T, Refusal>;

/// Why a file cannot be used, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub reason: String,
    pub hint: String,
}

impl Refusal {
    pub(crate) fn new(reason: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { reason: reason.into(), hint: hint.into() }
    }

    pub(super) fn too_large() -> Self {
        let hint = format!("a network has at most {MAX_WEIGHTS} weights and {MAX_VALUES} units");
        Self::new("it is too large", hint)
    }

    pub(super) fn at(self, place: &str) -> Self {
        Self { reason: format!("{place}: {}", self.reason), ..self }
    }
}

pub(super) fn wrong_shape(reason: impl Into<String>) -> Refusal {
    Refusal::new(reason, "check that the file runs in onnxruntime on a batch of one")
}
