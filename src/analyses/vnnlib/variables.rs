//! The declarations of a property, in either version of the format.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::terms::{Kind, Term};
use crate::diagnostic::Diagnostic;
use crate::import::MAX_VALUES;
use crate::kernel::arithmetic::Precision;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Variable {
    Input(usize),
    Output(usize),
    /// The error of one of the property's own operations.
    Rounding(usize),
}

/// A tensor of VNN-LIB 2.0.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    /// Its name, type and shape.
    pub heading: String,
    pub is_output: bool,
    /// Among the inputs, or among the outputs.
    pub positions: Range<usize>,
}

#[derive(Default)]
pub struct Variables {
    by_name: FxHashMap<String, Variable>,
    /// The names of the inputs and of the outputs, in the network's order. Empty where one is not declared.
    pub names: [Vec<String>; 2],
    /// Empty in VNN-LIB 1.0.
    pub tensors: Vec<Declaration>,
    /// The type of all variables, unless they are real.
    pub precision: Option<Precision>,
    has_network: bool,
}

pub fn refuse<T>(term: &Term<'_>, message: impl Into<String>, hint: impl Into<String>) -> Result<T, Diagnostic> {
    Err(Diagnostic::error(term.span, message, hint))
}

fn numbers(index: &str) -> Option<Vec<usize>> {
    index.split(',').filter(|_| !index.trim().is_empty()).map(|number| number.trim().parse().ok()).collect()
}

fn indexed(name: &str, index: &[usize]) -> String {
    if index.is_empty() { name.to_owned() } else { format!("{name}{index:?}").replace(' ', "") }
}

impl Variables {
    fn declare(&mut self, term: &Term<'_>, name: String, is_output: bool, position: usize) -> Result<(), Diagnostic> {
        let names = &mut self.names[usize::from(is_output)];
        if position >= MAX_VALUES {
            return refuse(term, "too many variables", format!("a network has at most {MAX_VALUES} of each kind"));
        }
        names.resize(names.len().max(position + 1), String::new());
        let variable = if is_output { Variable::Output(position) } else { Variable::Input(position) };
        if !names[position].is_empty() || self.by_name.insert(name.clone(), variable).is_some() {
            return refuse(term, format!("`{name}` is declared twice"), "remove one of them");
        }
        names[position] = name;
        Ok(())
    }

    fn take_type(&mut self, kind: &Term<'_>) -> Result<(), Diagnostic> {
        let precision = match kind.word().map(str::to_lowercase).as_deref() {
            Some("real") => None,
            Some("float32") if self.has_network => Some(Precision::Float32),
            Some("float64") if self.has_network => Some(Precision::Float64),
            _ => {
                return refuse(
                    kind,
                    "this type is not supported",
                    "use `Real`, or in a network `float32` or `float64`",
                );
            }
        };
        if std::mem::replace(&mut self.precision, precision) != precision && !self.by_name.is_empty() {
            return refuse(kind, "this type differs from the earlier ones", "give all variables the same type");
        }
        Ok(())
    }

    /// `(declare-const X_0 Real)`.
    pub fn declare_constant(&mut self, term: &Term<'_>, parts: &[Term<'_>]) -> Result<(), Diagnostic> {
        const USAGE: &str = "write `(declare-const X_0 Real)` for an input, and `Y_0` for an output";
        let [name, kind] = parts else { return refuse(term, "expected a name and a type", USAGE) };
        if self.has_network {
            return refuse(term, "a property with a network declares nothing else", "remove this declaration");
        }
        self.take_type(kind)?;
        let word = name.word().unwrap_or_default();
        match word.split_once('_').and_then(|(letter, position)| Some((letter, position.parse().ok()?))) {
            Some((letter @ ("X" | "Y"), position)) => self.declare(name, word.to_owned(), letter == "Y", position),
            _ => refuse(name, "this is neither an input nor an output", USAGE),
        }
    }

    /// `(declare-network f (declare-input X Real [5]) (declare-output Y Real [5]))`.
    pub fn declare_network(&mut self, term: &Term<'_>, parts: &[Term<'_>]) -> Result<(), Diagnostic> {
        const USAGE: &str = "write `(declare-input X Real [5])` or `(declare-output Y Real [5])`";
        if std::mem::replace(&mut self.has_network, true) {
            return refuse(term, "properties of several networks are not supported", "declare one network");
        }
        if !self.by_name.is_empty() {
            return refuse(term, "a property with a network declares nothing else", "remove each `declare-const`");
        }
        for part in parts.iter().skip(1) {
            let (is_output, name, kind, shape) = match part.call() {
                Some((
                    head @ ("declare-input" | "declare-output"),
                    [name, kind @ Term { kind: Kind::Word(_, shape), .. }],
                )) => (head == "declare-output", name, kind, shape.unwrap_or_default()),
                _ => return refuse(part, "this declaration is not supported", USAGE),
            };
            self.take_type(kind)?;
            let size = |shape: &Vec<usize>| shape.iter().try_fold(1, |size: usize, &own| size.checked_mul(own));
            let shape = numbers(shape).filter(|shape| size(shape).is_some_and(|size| size <= MAX_VALUES));
            let Some((word, shape)) = name.word().zip(shape) else {
                return refuse(part, "this name or shape cannot be used", USAGE);
            };
            let mut names = Vec::new();
            crate::kernel::for_each_in_box(&shape, |index| names.push(indexed(word, index)));
            let sizes = format!("{shape:?}").replace(' ', "");
            let heading = format!("{word} {} {sizes}", kind.word().unwrap_or_default());
            let first = self.names[usize::from(is_output)].len();
            self.tensors.push(Declaration { heading, is_output, positions: first..first + names.len() });
            for own in names {
                self.declare(name, own, is_output, self.names[usize::from(is_output)].len())?;
            }
        }
        Ok(())
    }

    pub fn find(&self, term: &Term<'_>, word: &str, index: Option<&str>) -> Result<Variable, Diagnostic> {
        let name = numbers(index.unwrap_or_default()).map(|index| indexed(word, &index));
        let hint = "declare it first, and keep its index within its shape";
        let found = name.and_then(|name| self.by_name.get(&name).copied());
        found.map_or_else(|| refuse(term, "this is neither a number nor a declared variable", hint), Ok)
    }
}
