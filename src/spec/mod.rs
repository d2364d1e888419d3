//! A checked spec: what the kernel is to prove, and how the passes are to go about it.

mod checked;
mod claims;
mod laws;

pub use checked::{Architecture, Control, Demonstration, Guide, Named, Open, Places, Plant, Sensing, Spec, Training};
pub use laws::{Frame, LawAxis, Laws};
