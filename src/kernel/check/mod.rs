//! The checker: for each kind of claim, a module that confirms it from its evidence or says where it cannot.
//!
//! It halves boxes where a bound fails, by [`cover`](crate::kernel::cover::cover), and makes no other choice.
//! `verify` brings it the evidence of an output.

pub mod attraction;
mod budgets;
pub mod controller;
mod replay;
pub mod stability;

pub use replay::{Counterexample, Replay, Violation};
