//! What an editor asks about specs, in terms of paths and byte spans. It knows no protocol.

mod background;
mod completion;
mod context;
mod glossary;
mod hover;
mod imports;
mod index;
mod markdown;
mod paste;
mod picture;
mod rename;
mod results;
mod signature;
mod workspace;

pub use background::{Background, Job, Report};
pub use completion::Completion;
pub use index::{Definition, Index, Kind};
pub use picture::Picture;
pub use results::{Note, Results, Stage};
pub use signature::Signature;
pub use workspace::{Analysis, Place, Workspace};
