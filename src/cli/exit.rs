//! The exit statuses.

use rav::Error;

use super::terminal::{note, show};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Proven = 0,
    Unproven = 1,
    BadInput = 2,
}

pub fn refuse(message: impl std::fmt::Display) -> Exit {
    note(&format!("error: {message}\n"));
    Exit::BadInput
}

pub fn refuse_or_show(error: Error) -> Exit {
    let Error::Spec(diagnostics) = error else { return refuse(error) };
    show(&diagnostics);
    Exit::BadInput
}
