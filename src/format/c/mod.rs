//! The parts of the C files that are the same for every controller of one precision.

use crate::kernel::arithmetic::Precision;
use crate::kernel::program::Program;

/// The first line of both files.
pub const BANNER: &str = "/* Written by rav, format 2. `rav verify` rejects any change to what it computes. */\n";

pub fn real_type(precision: Precision) -> &'static str {
    if precision == Precision::Float32 { "float" } else { "double" }
}

/// What a literal and a function of `math.h` end in.
pub fn suffix(precision: Precision) -> &'static str {
    if precision == Precision::Float32 { "f" } else { "" }
}

/// Refuses the compilers and the flags under which the proof does not hold.
pub fn prelude(precision: Precision) -> String {
    let (digits, bits, advice) = match precision {
        Precision::Float32 => ("FLT_MANT_DIG != 24", 32, ""),
        Precision::Float64 => ("DBL_MANT_DIG != 53", 64, ": build the spec with `precision: float32`"),
    };
    let real = real_type(precision);
    format!(
        include_str!("prelude.c.in"),
        digits = digits,
        real = real,
        bits = bits,
        advice = advice,
        suffix = suffix(precision)
    )
}

/// Each function that a file may define before its tables, with its name.
pub fn helpers(precision: Precision) -> impl Iterator<Item = (String, String)> {
    let templates =
        include_str!("helpers.c.in").replace('\r', "").replace("FLOOR", &format!("floor{}", suffix(precision)));
    let helpers = templates.split_inclusive("\n\n").flat_map(|template| {
        let types = if template.contains("STORED") { &["float", "double"][..] } else { &[""] };
        types.iter().map(move |stored| template.replace("STORED", stored))
    });
    let with_name = |text: String| Some((text.split_once('(')?.0.rsplit_once(' ')?.1.to_owned(), text));
    helpers.filter_map(with_name).collect::<Vec<_>>().into_iter()
}

/// What comes before the instructions, and what comes after the end of their function.
pub fn entry(precision: Precision) -> [&'static str; 2] {
    match precision {
        Precision::Float32 => {
            ["int rav_control_f32(const float *state, float *control) {\n", include_str!("widened.c.in")]
        }
        Precision::Float64 => ["int rav_control(const double *state, double *control) {\n", ""],
    }
}

/// Names are made of letters and digits, so they cannot end a comment.
pub fn header(precision: Precision, states: &[String], inputs: &[String]) -> String {
    let narrow = "\n/* The same without the conversions: all of the arithmetic is in float. */\nint rav_control_f32(const float *state, float *control);\n";
    format!(
        include_str!("header.h.in"),
        state_count = states.len(),
        input_count = inputs.len(),
        states = states.join(", "),
        inputs = inputs.join(", "),
        narrow = if precision == Precision::Float32 { narrow } else { "" },
    )
}

impl Program {
    /// The header of a controller's program.
    pub(crate) fn c_header(&self) -> String {
        header(self.precision, &self.states, self.outputs[0].columns.as_deref().unwrap_or_default())
    }
}
