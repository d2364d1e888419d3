//! What a spec means: one expression graph, the grids, and the shape of a local network.

pub mod basin;
mod claims;
mod derivative;
mod emptiness;
mod estimate;
mod feedback;
mod flow;
mod graph;
mod grid;
mod integrate;
mod interior;
mod laws;
mod motion;
mod network;
pub mod program;
pub mod relax;
mod replay;
mod spec;
mod status;
mod tape;
mod targets;

pub use claims::{Attraction, Candidate, Label, Named, ROUNDING, Regulator, Stability};
pub use emptiness::{is_empty, states_past_range};
pub use estimate::Estimates;
pub use feedback::{Feedback, Images, Limits, Simulator};
pub use flow::{Equation, Flow};
pub use graph::{Function, Graph, Id, Node, RoundedSum, Var};
pub use grid::{Axis, Coordinates, Covers, Floats, Grid, for_each_in_box, views};
pub use integrate::{Method, Rates};
pub use interior::{Interior, find_interior, may_hold_in_parts};
pub use laws::{Frame, LawAxis, Laws};
pub use motion::{Motion, motions};
pub use network::{Layer, Topology, forward};
pub use program::Rounding;
pub use replay::{Counterexample, Replay, Violation};
pub use spec::{
    Architecture, Control, Demonstration, Disturbance, Guide, Input, Open, Places, Plant, Region, Sensing, Spec, State,
    Training, rounded,
};
pub use status::Status;
pub use tape::{Batch, Tape};
