//! Why a search ended. "There is none" and "I did not look further" are different answers.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stop {
    /// Nothing is left open.
    #[default]
    Settled,
    /// It found what it looked for: a witness, or as much as was asked.
    Found,
    /// What is open is as small as it may get, or more work gains too little.
    Stalled,
    /// It has used its budget of work.
    OutOfWork,
    /// It holds as many boxes, pieces or cells as it may.
    OutOfMemory,
}
