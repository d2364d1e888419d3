//! What names and expressions stand for while a spec is checked, and what evaluating them costs.

use std::rc::Rc;

use crate::import::Network;
use crate::kernel::{Id, State, Var};
use crate::syntax::ast::{Expr, Name};

#[derive(Clone)]
pub(super) enum Definition<'a> {
    Constant(Value),
    Function {
        parameters: &'a [Name],
        body: &'a Expr,
    },
    Variable(Var),
    Network(Rc<Network>),
    /// A `lyapunov` block, by its position among them.
    Region(usize),
    /// Its error is reported, so its uses report nothing.
    Failed,
}

pub(super) struct DeclaredState<'a> {
    pub name: &'a Name,
    pub saturating: bool,
    pub state: Option<State>,
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Number(Id),
    Condition(Id),
    Tuple(Rc<Tuple>),
}

#[derive(Debug)]
pub(super) struct Tuple {
    pub parts: Vec<Value>,
    /// How many numbers and conditions it holds, and how deeply.
    pub leaves: usize,
    pub depth: usize,
}

impl Value {
    pub fn tuple(parts: Vec<Value>) -> Self {
        let leaves = parts.iter().map(|part| part.size().0).sum::<usize>().max(1);
        let depth = 1 + parts.iter().map(|part| part.size().1).max().unwrap_or(0);
        Self::Tuple(Rc::new(Tuple { parts, leaves, depth }))
    }

    pub fn size(&self) -> (usize, usize) {
        if let Self::Tuple(tuple) = self { (tuple.leaves, tuple.depth) } else { (1, 0) }
    }

    /// A tuple's parts. Anything else is its own only part.
    pub fn parts(&self) -> &[Value] {
        if let Self::Tuple(tuple) = self { &tuple.parts } else { std::slice::from_ref(self) }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Number(_) => "a number".to_owned(),
            Self::Condition(_) => "a condition".to_owned(),
            Self::Tuple(tuple) => format!("a tuple of {}", tuple.parts.len()),
        }
    }
}

/// The variables that an expression may read; each level adds to the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reads {
    Constants,
    States,
    Inputs,
    Disturbances,
}

/// Parameters and `let` names, the latest last. A name without a value has its error reported.
pub(super) type Scope<'a> = Vec<(&'a str, Option<Value>)>;

#[derive(Default)]
pub(super) struct Budget {
    pub depth: usize,
    pub steps: usize,
    pub steps_before_expression: usize,
    /// What the recalled conditions would have added to the graph.
    pub recalled_nodes: usize,
    pub exhausted: bool,
}

/// Work, as the limits count it.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub steps: usize,
    pub nodes: usize,
}

impl std::ops::Sub for Cost {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self { steps: self.steps - earlier.steps, nodes: self.nodes - earlier.nodes }
    }
}
