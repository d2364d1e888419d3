//! Exact arithmetic, for the images that floats cannot tell from those that end on a face.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::ranks::{Map, Part};
use crate::kernel::arithmetic::{Binary, End, Exact, ExactInterval, Interval};
use crate::kernel::{Graph, System, Tape, Var, motions};

/// For each state, then for each state's sweep in a true flow: its change, and where it ends up.
pub struct Motions {
    forms: Vec<Vec<Tape>>,
}

impl Motions {
    pub fn new(system: &System) -> Self {
        let (graph, states) = (&mut Graph::default(), system.states.len());
        let (present, mut changes) =
            (graph.states(states), graph.call(&system.unclamped().0.plus_states(-1), |_, _| None));
        if let Some(terms) = system.flow_terms().map(|terms| graph.call(&terms, |_, _| None)) {
            changes.iter_mut().zip(&terms).for_each(|(change, &slack)| *change = graph.add(*change, slack));
            for (change, &rough) in changes.iter_mut().zip(&terms[2 * states..]) {
                *change = graph.binary(Binary::Meet, rough, *change);
            }
            changes.extend(&terms[states..2 * states]);
        }
        let tapes =
            |(&change, &present)| [change, graph.add(present, change)].map(|root| Tape::new(graph, &[root])).into();
        Self { forms: changes.iter().zip(present.iter().cycle()).map(tapes).collect() }
    }

    /// With the mean-value form as a third one. The tape has each motion's change and landing in that form.
    pub fn thorough(system: &System) -> (Self, Tape) {
        let mut thorough = Self::new(system);
        let graph = &mut Graph::default();
        let inputs: Vec<_> = (0..system.inputs.len()).map(|input| graph.var(Var::Input(input))).collect();
        let motions = motions(graph, system, &inputs);
        for (index, (forms, motion)) in thorough.forms.iter_mut().zip(&motions).enumerate() {
            let centre = graph.var(Var::Centre(index % system.states.len()));
            let next = graph.add(centre, motion.landing);
            forms.push(Tape::new(graph, &[next]));
            forms[0] = Tape::new(graph, &[motion.step]);
        }
        let roots: Vec<_> = motions.iter().flat_map(|motion| [motion.step, motion.landing]).collect();
        (thorough, Tape::new(graph, &roots))
    }
}

/// One thread's results so far. Many parts differ only in what a motion does not read.
#[derive(Default)]
pub struct Memo(FxHashMap<smallvec::SmallVec<[u64; 8]>, Option<Rc<ExactInterval>>>);

pub struct Exactly<'e> {
    pub system: &'e System,
    pub map: &'e Map,
    pub motions: &'e Motions,
    pub part: &'e Part,
    /// For each input, its floats, and its value if it is discrete.
    pub inputs: &'e [(Interval, Option<&'e Exact>)],
}

impl Exactly<'_> {
    fn side(&self, state: usize) -> ExactInterval {
        let (code, cell) = (self.part.piece.0[state], self.map.grid.axes[state].exact_cell(self.part.at[state]));
        let (parts, width) = (1 << code.ilog2(), &cell.hi.value - &cell.lo.value);
        let face = |index: u32| &cell.lo.value + &width.scaled(index.into(), parts.into());
        let hi =
            if code - parts + 1 == parts { cell.hi.clone() } else { End { value: face(code - parts + 1), open: true } };
        ExactInterval { lo: End::closed(face(code - parts)), hi }
    }

    fn value(&self, var: Var) -> Option<ExactInterval> {
        let between = |lo: &Exact, hi: &Exact| ExactInterval::closed(lo.clone(), hi.clone());
        let centre = |state: usize| {
            let side = self.side(state);
            (&side.lo.value + &side.hi.value).scaled(1, 2)
        };
        match var {
            Var::State(state) => Some(self.side(state)),
            Var::Centre(state) => Some(ExactInterval::point(centre(state))),
            Var::Local(state) => Some(self.side(state).add(&ExactInterval::point(-&centre(state)))),
            Var::Disturbance(disturbance) => {
                Some(between(&self.system.disturbances[disturbance].lo, &self.system.disturbances[disturbance].hi))
            }
            Var::Input(input) => match self.inputs[input] {
                (_, Some(choice)) => Some(ExactInterval::point(choice.clone())),
                (floats, None) => {
                    let range = between(&self.system.inputs[input].lo, &self.system.inputs[input].hi);
                    ExactInterval::binary(Binary::Meet, ExactInterval::from_floats(floats).as_ref(), Some(&range))
                }
            },
            _ => None,
        }
    }

    fn enclose(&self, motion: usize, form: usize, memo: &mut Memo) -> Option<Rc<ExactInterval>> {
        let tape = &self.motions.forms[motion][form];
        let names = tape.vars().iter().flat_map(|var| match *var {
            Var::State(state) | Var::Centre(state) | Var::Local(state) => {
                [self.part.at[state] as u64, self.part.piece.0[state].into()]
            }
            Var::Input(input) => [self.inputs[input].0.lo.to_bits(), self.inputs[input].0.hi.to_bits()],
            _ => [0; 2],
        });
        let compute = || {
            let values: FxHashMap<_, _> =
                tape.vars().iter().map(|&var| Some((var, self.value(var)?))).collect::<Option<_>>()?;
            tape.enclose_exactly(|var| values[&var].clone()).pop()?.map(Rc::new)
        };
        memo.0.entry(names.chain([(3 * motion + form) as u64]).collect()).or_insert_with(compute).clone()
    }

    /// Drops the ends of `cover`, on the fine grid, that a motion's image does not meet.
    pub fn trim(&self, motion: usize, cover: &mut [i64; 2], memo: &mut Memo) {
        let state = motion % self.system.states.len();
        let (axis, forms) = (&self.map.fine.axes[state], &self.motions.forms[motion]);
        let by_change = self.enclose(motion, 0, memo).map(|change| Rc::new(change.add(&self.side(state))));
        // The other forms are no tighter unless the change depends on the state itself.
        let others = (1..forms.len()).filter(|_| forms[0].vars().contains(&Var::State(state)));
        for image in by_change.into_iter().chain(others.filter_map(|form| self.enclose(motion, form, memo))) {
            let is_past_end = |index: i64| !axis.is_periodic() && index == axis.cells() as i64;
            if !is_past_end(cover[0] + 1) && axis.exact_face(cover[0] + 1).is_some_and(|face| image.lo.value >= face) {
                cover[0] = (cover[0] + 1).min(cover[1]);
            }
            let stops_short = |face: Exact| {
                image.hi.value < face || (image.hi.value == face && (image.hi.open || is_past_end(cover[1])))
            };
            if axis.exact_face(cover[1]).is_some_and(stops_short) {
                *cover = [cover[0].min(cover[1] - 1), cover[1] - 1];
            }
        }
    }
}
