//! Why the passes cannot make a controller at all.

use crate::diagnostic::Diagnostic;
use crate::passes::project::TooNarrow;
use crate::passes::reach::TooLarge;
use crate::spec::Spec;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    TooLarge(TooLarge),
    TooNarrow(TooNarrow),
    /// Even the coarsest partitions that the compiler would choose pass a limit.
    NoChoice,
}

impl From<TooLarge> for Failure {
    fn from(failure: TooLarge) -> Self {
        Self::TooLarge(failure)
    }
}

impl From<&Failure> for Failure {
    fn from(failure: &Failure) -> Self {
        failure.clone()
    }
}

pub(crate) type Outcome<T> = Result<T, Failure>;

impl Failure {
    pub fn describe(&self, spec: &Spec) -> Diagnostic {
        match self {
            Self::TooLarge(TooLarge { bytes }) => {
                let message = format!("these partitions need a table of {} MiB or more", bytes >> 20);
                let hint = format!(
                    "one table may take {} MiB; use fewer cells or fewer controller partitions",
                    TooLarge::LIMIT >> 20
                );
                Diagnostic::error(spec.places.partition, message, hint)
            }
            Self::NoChoice => Diagnostic::error(
                spec.places.partition,
                "the compiler finds no partitions within its limits",
                "write the `partition` blocks",
            ),
            Self::TooNarrow(narrow) => {
                let message = format!(
                    "the offsets of `{}` are narrower than the export's rounding error",
                    spec.plant.system.inputs[narrow.input].name
                );
                Diagnostic::error(
                    spec.places.controller,
                    message,
                    "widen the offsets' slices, or use `precision: float64`",
                )
            }
        }
    }
}
