//! What a spec means: one expression graph, the grids, and the shape of a local network.

mod derivative;
mod flow;
mod graph;
mod grid;
mod integrate;
mod interior;
mod laws;
mod network;
mod spec;
mod tape;

pub use flow::{Equation, Flow};
pub use graph::{Function, Graph, Id, Node, Var};
pub use grid::{Axis, Coordinates, Covers, Floats, Grid, for_each_in_box};
pub use integrate::{Method, Rates};
pub use interior::{Interior, find_interior};
pub use laws::{Frame, LawAxis, Laws};
pub use network::{Layer, Topology, forward};
pub use spec::{
    Architecture, Demonstration, Disturbance, Guide, Input, Open, Places, Plant, Region, Spec, State, Training,
};
pub use tape::{Batch, Tape};
