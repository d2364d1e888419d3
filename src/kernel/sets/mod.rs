//! Sets of states, what a condition comes to on them, and their images under a step.

pub mod cover;
mod emptiness;
mod feedback;
mod grid;
mod interior;
mod motion;
mod pieces;
mod post;

pub use emptiness::{is_empty, states_past_range};
pub use feedback::Feedback;
pub use grid::{Axis, Coordinates, Covers, Floats, Grid, Splits, for_each_in_box, views};
pub use interior::{Interior, find_interior, may_hold_in_parts};
pub use motion::{Motion, motions};
pub use pieces::{Piece, Sides, axis_to_split, halved};
pub use post::{AffinePost, Images, MeanValuePost, Post};
