//! The claims of `controller.onnx` and `controller.c`.

use super::output::{Output, faulty};
use super::rejection::{Checked, Rejection};
use super::{c, exported, format_1};
use crate::format::c as frame;
use crate::kernel::check::controller::{Census, Claim, Map, Ranking, Ranks};
use crate::kernel::program::Design;
use crate::spec::{Control, Spec};

pub fn check(output: &mut Output, spec: &mut Spec) -> Checked {
    if spec.control == Control::Unclaimed {
        return confirm_counts(output, &Census::default(), 0);
    }
    let misfit = |file: &str| Rejection::Unconfirmed(format!("the tables of {file} do not fit the spec's cells"));
    let ranking = output.certificate.controller.as_ref().ok_or_else(|| misfit("the certificate"))?;
    let map_of = |ranking: &Ranking| Map::new(&spec.plant.grid, ranking).ok_or_else(|| misfit("the certificate"));
    let map = map_of(ranking)?;
    let clear = spec.plant.system.flow.as_ref().map(|_| {
        let cells = ranking.clear.clone();
        map_of(&Ranking { cells, refined: Vec::new(), splits: Vec::new(), pieces: Ranks::default(), ..ranking.clone() })
    });
    let tables = exported::tables(&output.read("controller.onnx")?, spec, ranking, map.cells())
        .ok_or_else(|| misfit("controller.onnx"))?;
    let claim = Claim {
        system: &spec.plant.system,
        requirements: &spec.requirements,
        policy: spec.policy(),
        tables: &tables,
        map: &map,
        clear: clear.transpose()?,
    };
    let findings = claim.check().map_err(Rejection::Unconfirmed)?;

    confirm_counts(output, &map.census(), findings.max_steps)?;
    if let Some(control_error) = findings.control_error {
        output.figures.confirm(&["networks", "count"], tables.networks())?;
        output.figures.confirm(&["networks", "hidden"], &tables.topology.hidden)?;
        output.figures.confirm(&["networks", "precision"], tables.precision)?;
        output.figures.confirm(&["networks", "control_error"], control_error)?;
    }
    compare_exports(output, spec.design(&map.grid, tables))?;
    let progress = match findings.max_steps {
        0 => String::new(),
        steps => format!(", and reaches the goal within {steps} steps from status 2"),
    };
    output.confirmed.push(format!("the controller is safe from status 1 and 2{progress}, on {} boxes", findings.boxes));
    output.gap = output.gap.take().or(findings.gap);
    Ok(())
}

fn confirm_counts(output: &mut Output, census: &Census, max_steps: u32) -> Checked {
    output.figures.confirm(&["max_steps"], max_steps)?;
    let counts = [("total", census.cells), ("goal", census.goal), ("safe", census.safe), ("reaching", census.reaching)];
    counts.into_iter().try_for_each(|(name, count)| output.figures.confirm(&["cells", name], count))?;
    output.figures.confirm(&["reaching_share"], census.reaching_share)
}

/// Checks that the exported files compute the program that `design` comes to.
fn compare_exports(output: &Output, design: Design<'_>) -> Checked {
    let (system, precision) = (design.system, design.tables.precision);
    let header = frame::header(precision, &system.state_names(), &system.input_names());
    output.compare_text("controller.h", |text| c::compare_header(text, &header))?;
    let (onnx, c) = if output.certificate.version == format_1::VERSION {
        let controller = format_1::Controller::new(&design).map_err(faulty("the controller"))?;
        rayon::join(
            || output.compare_onnx("controller.onnx", &controller.onnx()),
            || output.compare_text("controller.c", |text| controller.compare_c(text)),
        )
    } else {
        let controller = design.assemble();
        rayon::join(
            || output.compare_onnx("controller.onnx", &controller.program().onnx_model("controller")),
            || output.compare_text("controller.c", |text| c::compare(text, controller.program())),
        )
    };
    onnx.and(c)
}
