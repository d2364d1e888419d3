//! `controller.c` and `controller.h`: the function of `controller.onnx`, in C99.

mod formula;
mod tables;

use std::fmt::Write;

use super::Controller;
use super::domain::{Domain, Extent};
use crate::enclose::Precision;
use tables::{Tables, distinct};

/// Stated in both files.
const VERSION: u32 = 1;

const PRELUDE: &str = r#"#include "controller.h"

#include <math.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "the proof needs IEEE arithmetic: compile without -ffast-math and -ffinite-math-only"
#endif
"#;

pub struct CSource {
    pub header: String,
    pub source: String,
    /// What the constant tables take in the compiled program.
    pub table_bytes: usize,
}

/// Appends a line of C.
macro_rules! put {
    ($text:expr, $($line:tt)*) => {{ writeln!($text, $($line)*).ok(); }};
}

impl Controller {
    pub fn to_c(&self) -> CSource {
        let (mut tables, states) =
            (Tables { text: String::new(), bytes: 0, precision: self.precision() }, self.lookups.len());
        let mut functions = reduction(&tables, "on_cells", &self.domain) + &self.legalisation(&tables);
        functions += &tables.formula("fallback", &self.fallback.function);
        let mut body = format!("    real x[{states}];\n");
        if !self.handovers.is_empty() {
            functions += &reduction(&tables, "in_range", &self.range);
            put!(body, "    if (in_range(state, x)) {{\n        real law[1 + RAV_INPUTS];");
            for (index, handover) in self.handovers.iter().enumerate() {
                functions += &tables.formula(&format!("region{index}"), &handover.function);
                put!(
                    body,
                    "        region{index}(x, law);\n        if (law[0] > 0) {{\n            legalise(law + 1, control);\n            return RAV_IN_GOAL;\n        }}"
                );
            }
            put!(body, "    }}");
        }
        put!(body, "    int status = RAV_UNCERTIFIED;\n    real wanted[RAV_INPUTS];\n    if (on_cells(state, x)) {{");
        body += &self.c_search(&mut tables);
        if let Some(policy) = &self.policy {
            functions += &tables.formula("policy", &policy.function);
        }
        if let Some(law) = self
            .policy
            .as_ref()
            .map(|_| "            policy(x, wanted);\n".to_owned())
            .or_else(|| self.c_network(&mut tables))
        {
            put!(
                body,
                "        if (status == RAV_SAFE || status == RAV_REACHING) {{\n{law}            legalise(wanted, control);\n            return status;\n        }}"
            );
        }
        put!(body, "    }}\n    fallback(x, wanted);\n    legalise(wanted, control);\n    return status;");

        let (real, entry) = if self.precision() == Precision::Float32 {
            ("float", "rav_control_f32")
        } else {
            ("double", "rav_control")
        };
        let mut source = format!(
            "/* Written by rav, format {VERSION}. `rav verify` rejects any change. */\n{PRELUDE}\ntypedef {real} real;\n\n"
        );
        put!(source, "{}\n{functions}int {entry}(const {real} *state, {real} *control) {{\n{body}}}", tables.text);
        if self.precision() == Precision::Float32 {
            source += include_str!("widened.c.in");
        }
        CSource { header: self.header(), source, table_bytes: tables.bytes }
    }

    /// Names are made of letters and digits, so they cannot end a comment.
    fn header(&self) -> String {
        let (states, inputs) = (&self.plant.states, &self.plant.inputs);
        let narrow = "\n/* The same without the conversions: all of the arithmetic is in float. */\nint rav_control_f32(const float *state, float *control);\n";
        format!(
            include_str!("header.h.in"),
            version = VERSION,
            state_count = states.len(),
            input_count = inputs.len(),
            states = states.iter().map(|state| state.name.as_str()).collect::<Vec<_>>().join(", "),
            inputs = inputs.iter().map(|input| input.name.as_str()).collect::<Vec<_>>().join(", "),
            narrow = if self.precision() == Precision::Float32 { narrow } else { "" },
        )
    }

    fn legalisation(&self, tables: &Tables) -> String {
        let mut text = "/* Makes each input finite, and one that the spec allows. */\nstatic void legalise(const real *wanted, real *control) {\n    real u;\n".to_owned();
        for (input, (limits, choices)) in self.limits.iter().zip(&self.choices).enumerate() {
            let [lo, hi] = [limits.lo, limits.hi].map(|end| tables.real(end));
            let above =
                |pair: &[f64]| format!("u > {} ? {} : ", tables.real(pair[0].midpoint(pair[1])), tables.real(pair[1]));
            let legal = match choices.is_empty() {
                true => format!("u > {hi} ? {hi} : u > {lo} ? u : "),
                false => choices.windows(2).rev().map(above).collect(),
            };
            put!(text, "    u = isfinite(wanted[{input}]) ? wanted[{input}] : 0;\n    control[{input}] = {legal}{lo};");
        }
        text + "    (void)u;\n}\n\n"
    }

    /// Finds each axis's piece by comparisons alone, which is exact, and from those the status and the `network`.
    fn c_search(&self, tables: &mut Tables) -> String {
        let (own, mut text) = (&self.tables, String::new());
        let (mut cell, mut path) = (Vec::new(), vec!["0u".to_owned()]);
        for (axis, lookup) in self.lookups.iter().enumerate() {
            put!(text, "        uint32_t piece{axis} = 0;");
            let mut left = lookup.starts.len();
            if left > 1 {
                tables.reals(&format!("starts{axis}"), &lookup.starts);
            }
            while left > 1 {
                put!(
                    text,
                    "        piece{axis} += (uint32_t)(x[{axis}] >= (real)starts{axis}[piece{axis} + {0}u]) * {0}u;",
                    left / 2
                );
                left -= left / 2;
            }
            let paths: Vec<_> = own.splits.paths(axis).into_iter().map(|path| path as u32).collect();
            put!(text, "        const uint32_t cell{axis} = piece{axis} / {}u;", paths.len());
            cell.push(format!("cell{axis} * {}u", own.strides[axis]));
            path.extend((paths.len() > 1).then(|| {
                tables.look_up(&format!("paths{axis}"), &paths, &format!("(piece{axis} % {}u)", paths.len()))
            }));
        }
        put!(text, "        const uint32_t cell = {};", cell.join(" + "));
        // One number says both how a cell's status runs and which network it has.
        let (patterns, per_cell) = (own.patterns.len() / own.splits.pieces_per_root(), own.splits.pieces_per_root());
        let pairs: Vec<_> = own
            .pattern_of_cell
            .iter()
            .zip(&own.network_of_cell)
            .map(|(&pattern, &network)| [pattern, network])
            .collect();
        let (kinds, kind_of_cell) = distinct(pairs.iter().map(|pair| &pair[..]));
        put!(
            text,
            "        const uint32_t kind = {};\n        (void)kind;",
            tables.look_up("kinds", &kind_of_cell, "cell")
        );
        let of_kind = |part: usize| kinds.iter().skip(part).step_by(2).copied().collect::<Vec<_>>();
        let pattern = tables.look_up("patterns", &of_kind(0), "kind");
        if patterns * per_cell > crate::Status::ALL.len() {
            put!(text, "        const uint32_t piece = {pattern} * {per_cell}u + {};", path.join(" + "));
            let statuses: Vec<_> = own.patterns.iter().map(|&status| status as u32).collect();
            put!(text, "        status = (int){};", tables.look_up("statuses", &statuses, "piece"));
        } else {
            put!(text, "        status = (int){pattern};");
        }
        if own.networks() > 0 {
            put!(text, "        const uint32_t network = {};", tables.look_up("networks", &of_kind(1), "kind"));
        }
        text
    }

    /// Sets `wanted`. Networks that have a layer in common share it.
    fn c_network(&self, tables: &mut Tables) -> Option<String> {
        let (own, mut text) = (Some(&self.tables).filter(|own| own.networks() > 0)?, String::new());
        let (reads, layers) = (&own.topology.reads, own.topology.layers());
        let mut places = Vec::new();
        for &axis in reads {
            let per_cell = 1 << own.splits.halvings(axis);
            for (name, values) in [("centres", &self.lookups[axis].centres), ("scales", &self.lookups[axis].scales)] {
                tables.reals(&format!("{name}{axis}"), &values.iter().copied().step_by(per_cell).collect::<Vec<_>>());
            }
            places.push(format!("(x[{axis}] - (real)centres{axis}[cell{axis}]) * (real)scales{axis}[cell{axis}]"));
        }
        if !reads.is_empty() {
            put!(
                text,
                "            const real values0[] = {{\n                {}\n            }};",
                places.join(",\n                ")
            );
        }
        for (depth, layer) in
            layers.iter().enumerate().filter(|(depth, _)| !reads.is_empty() || depth + 1 == layers.len())
        {
            let (rows, numbers) =
                distinct(own.weights.chunks(own.topology.weights()).map(|weights| &weights[layer.start..layer.end()]));
            tables.reals(&format!("layer{depth}"), &rows);
            let (is_last, inputs, units) = (depth + 1 == layers.len(), layer.inputs, layer.units);
            let (target, number) = (
                if is_last { "wanted".to_owned() } else { format!("values{}", depth + 1) },
                tables.look_up(&format!("layer{depth}_of"), &numbers, "network"),
            );
            if !is_last {
                put!(text, "            real {target}[{units}];");
            }
            put!(text, "            for (uint32_t unit = 0; unit < {units}u; unit++) {{");
            put!(text, "                const uint32_t first = ({number} * {units}u + unit) * {}u;", inputs + 1);
            put!(text, "                real sum = (real)layer{depth}[first + {inputs}u];");
            if !reads.is_empty() {
                put!(
                    text,
                    "                for (uint32_t i = 0; i < {inputs}u; i++) sum += (real)layer{depth}[first + i] * values{depth}[i];"
                );
            }
            put!(
                text,
                "                {target}[unit] = {};\n            }}",
                if is_last { "sum" } else { "sum > 0 ? sum : 0" }
            );
        }
        Some(text)
    }
}

/// A function that does what [`Domain::reduce`] does, and tells whether the result is in the domain.
fn reduction(tables: &Tables, name: &str, domain: &Domain) -> String {
    let mut text = format!("static int {name}(const real *state, real *x) {{\n    int inside = 1;\n");
    for (axis, Extent { ends, accepted, period }) in domain.extents.iter().enumerate() {
        let ([lo, hi, least, most], x) =
            ([ends.lo, ends.hi, accepted.lo, accepted.hi].map(|end| tables.real(end)), format!("x[{axis}]"));
        put!(text, "    {x} = state[{axis}];\n    if (!({x} >= {lo} && {x} <= {hi})) {{");
        if accepted == ends {
            put!(text, "        inside = 0;\n    }}");
            continue;
        }
        put!(text, "        if ({x} >= {least} && {x} <= {most}) {{");
        if *period != 0.0 {
            put!(
                text,
                "            /* Volatile, so that each step is rounded and none is fused. */\n            volatile real turns = {x} - {lo};"
            );
            put!(
                text,
                "            turns = turns / {0};\n            turns = {1} * {0};\n            {x} -= turns;",
                tables.real(*period),
                tables.math("floor", "turns")
            );
        }
        put!(
            text,
            "            {x} = {x} > {hi} ? {hi} : {x} > {lo} ? {x} : {lo};\n        }} else {{\n            inside = 0;\n        }}\n    }}"
        );
    }
    text + "    return inside;\n}\n\n"
}
