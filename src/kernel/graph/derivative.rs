//! Symbolic slopes, valid in the mean-value theorem on any box where they are defined.

use rustc_hash::FxHashMap;

use crate::kernel::arithmetic::{Binary, Exact, Unary};
use crate::kernel::{Graph, Id, Node, Var};

impl Graph {
    /// The slopes of `roots` along a direction, which `speed` gives for each variable that moves.
    ///
    /// At a kink the slope is a hull of both sides. Across a jump it is undefined.
    pub fn derivatives(&mut self, roots: &[Id], speed: impl Fn(Var) -> Option<Id>) -> Vec<Id> {
        let zero = self.number(0);
        let mut derivatives = FxHashMap::default();
        for id in self.needed_by(roots) {
            let node = self.node(id).clone();
            let of = |operand: Id| derivatives.get(&operand).copied().unwrap_or(zero);
            let slope = match node {
                Node::Var(var) => speed(var),
                // A node that is missing does not move; one whose slope is zero may still jump.
                _ if node.operands().iter().all(|operand| !derivatives.contains_key(operand)) => None,
                Node::Sum(_, terms) => {
                    Some(self.sum(Exact::ZERO, terms.into_iter().map(|(id, factor)| (of(id), factor))))
                }
                // Rounding jumps everywhere.
                Node::Rounded(_) => Some(self.unary(Unary::Steady, id)),
                Node::Unary(op, a) => Some(self.unary_slope(id, op, a, of(a))),
                Node::Binary(op, a, b) => Some(self.binary_slope(id, op, [a, b], [of(a), of(b)])),
                Node::Select(condition, yes, no) => {
                    let inside = self.select(condition, of(yes), of(no));
                    let jump =
                        if derivatives.contains_key(&condition) { self.unary(Unary::Steady, condition) } else { zero };
                    Some(self.add(inside, jump))
                }
            };
            derivatives.extend(slope.map(|slope| (id, slope)));
        }
        roots.iter().map(|root| derivatives.get(root).copied().unwrap_or(zero)).collect()
    }

    /// `1 + sign * x²`.
    fn one_plus_square(&mut self, sign: i64, x: Id) -> Id {
        let square = self.power(x, 2);
        self.sum(Exact::ONE, [(square, sign.into())])
    }

    fn unary_slope(&mut self, value: Id, op: Unary, x: Id, dx: Id) -> Id {
        use Unary::*;
        let (factor, outer) = match op {
            Sign | Negative | NotPositive | IsZero | Not | Steady => return self.unary(Steady, value),
            Fence(_) => return dx,
            Abs => (Exact::ONE, self.unary(Sign, x)),
            Recip => ((-1).into(), self.power(value, 2)),
            Sqrt => (Exact::ONE.scaled(1, 2), self.unary(Recip, value)),
            Power(exponent) => (i64::from(exponent).into(), self.power(x, exponent - 1)),
            Sin => (Exact::ONE, self.unary(Cos, x)),
            Cos => ((-1).into(), self.unary(Sin, x)),
            Tan => (Exact::ONE, self.one_plus_square(1, value)),
            Asin | Acos => {
                let rest = self.one_plus_square(-1, x);
                let root = self.unary(Sqrt, rest);
                (if op == Asin { 1 } else { -1 }.into(), self.unary(Recip, root))
            }
            Atan => {
                let spread = self.one_plus_square(1, x);
                (Exact::ONE, self.unary(Recip, spread))
            }
            Sinh => (Exact::ONE, self.unary(Cosh, x)),
            Cosh => (Exact::ONE, self.unary(Sinh, x)),
            Tanh => (Exact::ONE, self.one_plus_square(-1, value)),
            Exp => (Exact::ONE, value),
            Ln => (Exact::ONE, self.unary(Recip, x)),
            Sigmoid => {
                let centred = self.sum((-1).into(), [(value, 2.into())]);
                (Exact::ONE.scaled(1, 4), self.one_plus_square(-1, centred))
            }
        };
        let chain = self.mul(outer, dx);
        self.scale(chain, factor)
    }

    fn binary_slope(&mut self, value: Id, op: Binary, [a, b]: [Id; 2], [da, db]: [Id; 2]) -> Id {
        use Binary::*;
        match op {
            Mul => {
                let (left, right) = (self.mul(da, b), self.mul(a, db));
                self.add(left, right)
            }
            Min | Max => {
                let a_wins = if op == Min { self.below(a, b) } else { self.below(b, a) };
                self.select(a_wins, da, db)
            }
            Atan2 => {
                let (along, across) = (self.mul(b, da), self.mul(a, db));
                let (turn, squares) = (self.sub(along, across), [self.power(a, 2), self.power(b, 2)]);
                let distance = self.total(squares);
                let smooth = self.div(turn, distance);
                let (below, behind) = (self.unary(Unary::Negative, a), self.unary(Unary::Negative, b));
                let (crossing, zero) = (self.unary(Unary::Steady, below), self.number(0));
                let jump = self.select(behind, crossing, zero);
                self.add(smooth, jump)
            }
            Pow => {
                let (relative, log) = (self.div(da, a), self.unary(Unary::Ln, a));
                let parts = [self.mul(b, relative), self.mul(db, log)];
                let rate = self.total(parts);
                self.mul(value, rate)
            }
            Meet => da,
            Hull => self.binary(Hull, da, db),
            And | Or | Inside => self.unary(Unary::Steady, value),
        }
    }
}
