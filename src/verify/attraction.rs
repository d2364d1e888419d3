//! The claims of each `lyapunov` block's `NAME.onnx`.

use std::sync::Arc;

use super::format_1;
use super::output::{Output, faulty};
use super::rejection::{Checked, Rejection};
use crate::kernel::check::attraction::{self, Failure};
use crate::kernel::lyapunov::ExportedRegion;
use crate::spec::Spec;

/// It also puts the regions in place of their names.
pub fn check(output: &mut Output, spec: &mut Spec) -> Checked {
    let regions = (0..spec.attractions.len()).map(|index| region(output, spec, index).map(Arc::new));
    *spec = spec.with_regions(&regions.collect::<Checked<Vec<_>>>()?).into_owned();
    Ok(())
}

fn region(output: &mut Output, spec: &Spec, index: usize) -> Checked<ExportedRegion> {
    let name = &spec.attractions[index].name;
    let setting = spec.attraction_setting(index);
    let Some(attraction) =
        output.certificate.lyapunov.get(name).filter(|attraction| attraction::fits(attraction, &setting))
    else {
        return Err(Rejection::Unconfirmed(format!("the certificate has no region that fits `{name}`")));
    };
    let boxes = attraction::check(attraction, &setting).map_err(|Failure { level, flaw, place }| {
        let place = spec.plant.system.describe(&place);
        Rejection::Unconfirmed(format!("`{name}`, below level {level}: {} at {place}", attraction::describe(flaw)))
    })?;
    let level = attraction.level;
    if level > 0.0 {
        output.confirmed.push(format!("`{name}` is a region of attraction up to level {level}, on {boxes} boxes"));
    }
    if attraction.handover_level() == 0.0 {
        output.gap.get_or_insert(format!("`{name}` has no region"));
    }
    output.figures.confirm(&["lyapunov", name, "level"], level)?;
    output.figures.confirm(&["lyapunov", name, "handover_level"], attraction.handover_level)?;
    output.figures.confirm(&["lyapunov", name, "equilibrium"], &attraction.lyapunov.centre)?;
    output.figures.confirm(&["lyapunov", name, "hidden"], attraction.lyapunov.hidden())?;
    output.figures.confirm(&["lyapunov", name, "gains"], attraction.law.as_ref().map(|law| &law.gains))?;

    let (exported, file) = (ExportedRegion::new(&spec.plant.system, &setting, attraction), format!("{name}.onnx"));
    let model = match output.certificate.version {
        format_1::VERSION => {
            format_1::region_onnx(&exported, &spec.plant.system, setting.precision).map_err(faulty(&file))?
        }
        _ => exported.program(&spec.plant.system).onnx_model("region"),
    };
    output.compare_onnx(&file, &model).map(|()| exported)
}
