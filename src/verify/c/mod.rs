//! Reads `controller.c` back into a [`Program`], statement by statement, and checks that it is the one proven.
//!
//! It accepts a small part of C, in which names, layout, comments, the order of statements and of terms, and the
//! packing of tables are free. It shares only the fixed frame with the writer.

mod reader;
mod statements;
mod tables;
mod tokens;

pub use reader::Reader;

use crate::format::c as frame;
use crate::kernel::arithmetic::Precision;
use crate::kernel::program::Program;

fn source(reader: &mut Reader<'_>, program: &Program) -> Option<()> {
    let [entry, ending] = frame::entry(program.precision);
    reader.expect_lines(&frame::prelude(program.precision))?;
    frame::helpers(program.precision).for_each(|(_, helper)| _ = reader.expect(&helper));
    reader.arrays()?;
    reader.expect_lines(entry)?;
    let controls = (0..program.outputs[0].values.len()).map(|index| format!("control[{index}] = VALUE;"));
    reader.function(program, "state", controls.chain(["return (int)VALUE;".to_owned()]))?;
    reader.expect_lines(&format!("}}{ending}"))
}

/// The error says where `controller.c` differs from a controller's program.
pub fn compare(text: &str, program: &Program) -> Result<(), String> {
    Reader::read(text, program.precision, |reader| source(reader, program))
}

/// The same for `controller.h`.
pub fn compare_header(text: &str, expected: &str) -> Result<(), String> {
    Reader::read(text, Precision::Float64, |reader| reader.expect_lines(expected))
}
