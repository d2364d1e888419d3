//! `network` items, and calls of them.

use super::values::Value;
use super::{Checker, all};
use crate::diagnostic::Diagnostic;
use crate::import::{Network, Refusal};
use crate::span::Span;
use crate::syntax::ast::Name;

impl Checker<'_> {
    pub(super) fn import_network(&mut self, path: &Name) -> Option<Network> {
        let file = self.loader.resolve(&path.text, path.span);
        let bytes = self.loader.read_bytes(&file, path.span)?;
        Network::read(&file, &bytes).map(Some).unwrap_or_else(|Refusal { reason, hint }| {
            self.fail(path.span, format!("cannot use {}: {reason}", file.display()), hint)
        })
    }

    /// A tuple among the arguments stands for its numbers.
    pub(super) fn call_network(
        &mut self,
        (network, defined): (&Network, Span),
        arguments: &[(Value, Span)],
        span: Span,
    ) -> Option<Value> {
        let numbers = all(arguments.iter().map(|(value, at)| self.numbers(value, *at)))?.concat();
        if numbers.len() != network.inputs {
            let message = format!("this network takes {} numbers, not {}", network.inputs, numbers.len());
            let error = Diagnostic::error(span, message, "give one for each of its inputs, in the file's order");
            return self.report(error.with(defined, "imported here"));
        }
        let outputs = match &mut self.roundings {
            Some(roundings) => network.run(&mut self.graph, &numbers, roundings, false),
            None => Ok(network.call(&mut self.graph, &numbers)),
        };
        let outputs = outputs.map(Some).unwrap_or_else(|Refusal { reason, hint }| {
            self.fail(span, format!("cannot follow this network as it runs: {reason}"), hint)
        })?;
        self.spend(1, span)?;
        Some(match outputs[..] {
            [only] => Value::Number(only),
            _ => Value::tuple(outputs.into_iter().map(Value::Number).collect()),
        })
    }
}
