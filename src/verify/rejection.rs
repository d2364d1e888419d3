//! Why an output is not verified.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// A file is missing or damaged, or is of a later format.
    Unreadable(String),
    /// The output claims something that the check cannot confirm.
    Unconfirmed(String),
    /// The output is truthful, but does not cover all that the spec asks for.
    Incomplete(String),
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Unreadable(reason) | Self::Unconfirmed(reason) | Self::Incomplete(reason)) = self;
        f.write_str(reason)
    }
}

impl std::error::Error for Rejection {}

pub type Checked<T = ()> = Result<T, Rejection>;
