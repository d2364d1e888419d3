//! Batches of intervals, and the choice of vector instructions at run time.
//!
//! Lanes hold independent problems and nothing is fused, so every path gives the same bits.

use std::sync::atomic::{AtomicU8, Ordering};

use super::{Binary, Interval, Unary};

pub const LANES: usize = 32;

/// One interval for each of [`LANES`] independent problems.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Lanes {
    pub lo: [f64; LANES],
    pub hi: [f64; LANES],
}

/// Gives each listed operation a loop of its own, which the compiler can then vectorise.
macro_rules! one_loop_each {
    ($op:expr, $kind:ident { $($name:ident $(($value:literal))?),* }, |$known:ident| $body:expr) => {
        match $op {
            $($kind::$name $(($value))? => { let $known = $kind::$name $(($value))?; $body })*
            $known => $body,
        }
    };
}

macro_rules! each_lane {
    ($out:ident, |$lane:ident| $value:expr) => {
        for $lane in 0..LANES {
            $out.set($lane, $value);
        }
    };
}

impl Lanes {
    #[inline(always)]
    pub fn splat(value: Interval) -> Self {
        Self { lo: [value.lo; LANES], hi: [value.hi; LANES] }
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Interval {
        Interval { lo: self.lo[lane], hi: self.hi[lane] }
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: Interval) {
        (self.lo[lane], self.hi[lane]) = (value.lo, value.hi);
    }

    #[inline(always)]
    pub fn unary(&mut self, op: Unary, x: &Self) {
        one_loop_each!(
            op,
            Unary { Abs, Sign, Recip, Sqrt, Power(2), Power(3), Sin, Cos, Tanh, Sigmoid, Negative, NotPositive, IsZero, Not, Steady },
            |op| each_lane!(self, |lane| op.enclose(x.get(lane)))
        );
    }

    #[inline(always)]
    pub fn binary(&mut self, op: Binary, a: &Self, b: &Self) {
        one_loop_each!(op, Binary { Mul, Min, Max, And, Or, Meet, Hull, Inside }, |op| each_lane!(self, |lane| {
            op.enclose(a.get(lane), b.get(lane))
        }));
    }

    #[inline(always)]
    pub fn select(&mut self, condition: &Self, yes: &Self, no: &Self) {
        each_lane!(self, |lane| condition.get(lane).select(yes.get(lane), no.get(lane)));
    }

    /// Adds `factor * x`.
    #[inline(always)]
    pub fn add_scaled(&mut self, factor: Interval, x: &Self) {
        if factor == Interval::ONE {
            each_lane!(self, |lane| self.get(lane) + x.get(lane));
        } else if factor == Interval::ZERO {
            each_lane!(self, |lane| self.get(lane).only_if(x.get(lane).is_defined()));
        } else {
            each_lane!(self, |lane| self.get(lane) + factor * x.get(lane));
        }
    }
}

/// An array from its entries. Unlike `array::from_fn`, it is always inlined into [`vectorized`] work.
#[inline(always)]
pub fn each<T: Copy + Default, const N: usize>(entry: impl Fn(usize) -> T) -> [T; N] {
    let mut array = [T::default(); N];
    for (index, own) in array.iter_mut().enumerate() {
        *own = entry(index);
    }
    array
}

/// The widest vector instructions that may be used, if the processor has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorPath {
    /// Those that every processor of the target has.
    Baseline,
    Avx2,
    Widest,
}

static LIMIT: AtomicU8 = AtomicU8::new(VectorPath::Widest as u8);

impl VectorPath {
    /// Limits the whole process to this path. Results do not depend on it.
    pub fn apply(self) {
        LIMIT.store(self as u8, Ordering::Relaxed);
    }
}

/// The chosen instructions, for kernels that spell out their vectors.
#[inline(always)]
pub fn instructions() -> pulp::Arch {
    let limit = LIMIT.load(Ordering::Relaxed);
    match pulp::Arch::new() {
        widest if limit == VectorPath::Widest as u8 => widest,
        #[cfg(target_arch = "x86_64")]
        _ if limit == VectorPath::Avx2 as u8 => pulp::x86::V3::try_new().map_or(pulp::Arch::Scalar, pulp::Arch::V3),
        _ => pulp::Arch::Scalar,
    }
}

/// Runs `work` compiled for the chosen instructions. Only what is inlined into it gains.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    instructions().dispatch(work)
}
