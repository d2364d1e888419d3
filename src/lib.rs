pub mod diagnostic;
pub mod enclose;
pub mod model;
pub mod syntax;
pub mod semantics;
