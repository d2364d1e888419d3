//! Warns of angles that look like degrees where radians are meant.

use super::Checker;
use crate::diagnostic::Diagnostic;
use crate::kernel::arithmetic::Exact;
use crate::kernel::{Id, Node, State, Var};
use crate::span::Span;
use crate::syntax::ast::{Domain, Item};

/// Whether a range, or a single angle, has the round numbers that people give in degrees.
fn looks_like_degrees(lo: &Exact, hi: &Exact) -> bool {
    let Some((lo, hi)) = lo.to_integer().zip(hi.to_integer()) else { return false };
    let most = lo.unsigned_abs().max(hi.unsigned_abs());
    (15..=360).contains(&most) && lo % 5 == 0 && hi % 5 == 0 && (most <= 45 || most % 15 == 0)
}

/// A literal, times `deg`.
fn in_degrees(literal: &str) -> Option<String> {
    literal.parse::<f64>().ok().map(|value| if value == 0.0 { literal.to_owned() } else { format!("{literal} * deg") })
}

impl Checker<'_> {
    /// Offers to write the literal, or the range of literals, that `error` points at in degrees.
    pub(super) fn offering_degrees(&self, error: Diagnostic) -> Diagnostic {
        let span = error.span;
        let range =
            || self.written_ends(span).and_then(|[lo, hi]| Some(format!("[{}, {}]", in_degrees(lo)?, in_degrees(hi)?)));
        match in_degrees(self.written(span)).or_else(range) {
            Some(text) => error.with_replacement(span, &text),
            None => error,
        }
    }

    fn warn_of_degrees(&mut self, span: Span, message: String, used_at: Option<Span>) {
        let warning = Diagnostic::warning(span, message, "angles are in radians; write degrees as `30 * deg`");
        if !self.loader.diagnostics.iter().any(|earlier| earlier.span == span) {
            let warning = used_at.into_iter().fold(warning, |warning, at| warning.with(at, "used as an angle here"));
            self.report::<()>(self.offering_degrees(warning));
        }
    }

    /// For the argument of `sin`, `cos` or `tan`.
    pub(super) fn check_angle(&mut self, angle: Id, span: Span) -> Option<()> {
        if let Some(value) = self.graph.exact(angle) {
            let message =
                looks_like_degrees(value, value).then(|| format!("an angle of {value} looks like degrees"))?;
            self.warn_of_degrees(span, message, None);
            return None;
        }
        let (name, lo, hi) = match *self.graph.node(angle) {
            Node::Var(Var::State(i)) => self.states.get(i)?.state.as_ref().map(|own| (&own.name, &own.lo, &own.hi))?,
            Node::Var(Var::Input(i)) => self.inputs.get(i)?.1.as_ref().map(|own| (&own.name, &own.lo, &own.hi))?,
            _ => return None,
        };
        looks_like_degrees(lo, hi).then_some(())?;
        let range = self.items.iter().find_map(|item| match item {
            Item::State { name: own, range, .. } | Item::Input { name: own, domain: Domain::Range(range) } => {
                (own.text == *name).then_some(range.span)
            }
            _ => None,
        })?;
        self.warn_of_degrees(range, format!("the range of the angle `{name}` looks like degrees"), Some(span));
        Some(())
    }

    /// For `state in [lo, hi]`, where the state is periodic.
    pub(super) fn check_arc(&mut self, state: &State, ends: [Id; 2], span: Span) {
        let (period, [lo, hi]) = (&state.hi - &state.lo, ends.map(|end| self.graph.exact(end)));
        if lo
            .zip(hi)
            .is_some_and(|(lo, hi)| lo.is_rational() && hi.is_rational() && !period.is_rational() && hi - lo > period)
        {
            self.warn_of_degrees(span, format!("this arc holds every value of `{}`", state.name), None);
        }
    }
}
