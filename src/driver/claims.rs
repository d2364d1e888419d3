//! The queries for `lyapunov` and `stability` blocks, and for a given `policy`.
//!
//! One query takes from the spec what a claim depends on, and a second decides it. An edit of anything else stops between them.

use std::convert::Infallible;
use std::sync::Arc;

use super::database::Db;
use super::keyed::Keyed;
use crate::analyses::explain;
use crate::analyses::lyapunov::{self, Attracted, Misfit};
use crate::analyses::policy::{self, Question, Verification};
use crate::analyses::stability::{self, Stable};
use crate::diagnostic::Diagnostic;
use crate::kernel::lyapunov::{ExportedRegion, Setting};
use crate::kernel::{Stability, State, System};
use crate::output::{Attractor, Claims};
use crate::passes::Pass;
use crate::spec::Spec;

/// The spec of the build at hand.
#[salsa::input]
pub(super) struct Subject {
    pub spec: Spec,
}

#[salsa::tracked]
fn system(db: &dyn Db, subject: Subject) -> Arc<System> {
    subject.spec(db).plant.system.clone()
}

#[salsa::tracked]
fn setting(db: &dyn Db, subject: Subject, index: usize) -> Keyed<Setting> {
    Keyed::by_content(subject.spec(db).attraction_setting(index))
}

#[salsa::tracked(no_eq)]
fn attraction(db: &dyn Db, subject: Subject, index: usize) -> Result<(Arc<Attracted>, Arc<ExportedRegion>), Misfit> {
    let setting = setting(db, subject, index);
    let result = db.store().stored(setting, |setting, session| {
        session.count_claim();
        lyapunov::attract(setting, session)
    })?;
    let export = ExportedRegion::new(system(db, subject), setting, &result.attraction);
    Ok((result.value, Arc::new(export)))
}

/// The states without their names, and the block.
#[salsa::tracked]
fn labelling_task(db: &dyn Db, subject: Subject, index: usize) -> Keyed<(Vec<State>, Arc<Stability>)> {
    let spec = subject.spec(db);
    let states = spec.plant.system.states.iter().map(|state| State { name: String::new(), ..state.clone() });
    Keyed::by_content((states.collect(), spec.stabilities[index].problem.clone()))
}

#[salsa::tracked]
fn stable_labels(db: &dyn Db, subject: Subject, index: usize) -> Keyed<Stable> {
    let Ok(result) = db.store().stored(labelling_task(db, subject, index), |task, session| {
        session.count_claim();
        Ok::<_, Infallible>(stability::stability(&task.0, &task.1, session))
    });
    result
}

/// Before `prove`, only the regions that the controller depends on are worked out. The error is a false equilibrium.
pub(super) fn run(db: &dyn Db, subject: Subject, last: Pass) -> Result<Claims, Diagnostic> {
    let spec = subject.spec(db);
    let mut claims = Claims::default();
    for (index, claim) in spec.attractions.iter().enumerate().filter(|_| last == Pass::Prove || spec.names_attraction())
    {
        let (outcome, report) = db.session().run_claim(&claim.name, || attraction(db, subject, index).clone());
        let (result, export) = outcome.map_err(|misfit| explain::misfit(&spec.plant.system, claim, &misfit))?;
        let given = setting(db, subject, index).given();
        claims.diagnostics.extend(explain::attraction(&spec.plant.system, claim, &given, &result));
        claims.reports.push(report);
        claims.attractors.push(Attractor { name: claim.name.clone(), result, export });
    }
    for (index, claim) in spec.stabilities.iter().enumerate().filter(|_| last == Pass::Prove) {
        let (result, report) = db.session().run_claim(&claim.name, || stable_labels(db, subject, index));
        claims.diagnostics.extend(explain::stability(claim, result));
        claims.reports.push(report);
        claims.stabilities.push((claim.name.clone(), result.value.clone()));
    }
    Ok(claims)
}

/// A spec with a `policy`, once its regions of attraction are in place.
#[salsa::input]
pub(super) struct Given {
    pub question: Keyed<Question>,
}

#[salsa::tracked]
pub(super) fn verification(db: &dyn Db, given: Given) -> Keyed<Verification> {
    let Ok(result) = db.store().stored(given.question(db), |question, session| {
        session.count_all(Pass::Prove);
        Ok::<_, Infallible>(policy::verify(question, session))
    });
    result
}
