//! Asks the queries in the order of the passes, and gathers their results.

use std::sync::Arc;

use super::database::Db;
use super::keyed::Keyed;
use super::queries::{self, Problem};
use super::training;
use crate::output::{Outcome, Synthesis};
use crate::passes::Pass;

fn value<T>(result: &Outcome<Keyed<T>>) -> Outcome<Arc<T>> {
    Ok(result.as_ref()?.value.clone())
}

pub(super) fn run(db: &dyn Db, problem: Problem, last: Pass) -> Outcome<Synthesis> {
    macro_rules! pass {
        ($pass:ident, $work:expr) => {
            (Pass::$pass <= last).then(|| db.session().run(Pass::$pass, || -> Outcome<_> { $work })).transpose()?
        };
    }
    Ok(Synthesis {
        plant: problem.plant(db).value.clone(),
        reach: db.session().run(Pass::Reach, || queries::successors(db, problem)).as_ref()?.reach.clone(),
        safe: pass!(SafeFixpoint, value(queries::safe(db, problem))),
        labelling: value(queries::labelling(db, problem))?,
        start: pass!(SafeFixpoint, value(queries::start(db, problem))),
        assignment: pass!(Assign, value(queries::assignment(db, problem))),
        training: pass!(Train, {
            let dataset = value(training::dataset(db, problem))?;
            training::trained(db, problem).as_ref()?;
            Ok((dataset, value(training::learner(db, problem))?))
        }),
        networks: pass!(Project, value(training::projected(db, problem))),
        composition: pass!(Compose, value(training::composed(db, problem))),
        proof: pass!(Prove, training::proof(db, problem).clone()),
    })
}
