//! The .nnet text format. Inputs are held in their ranges and normalised, and outputs are scaled back.

use super::refusal::{DAMAGED, MAX_VALUES, MAX_WEIGHTS, Refusal};
use crate::kernel::arithmetic::{Binary, Exact};
use crate::kernel::{Function, Graph, Id, Var};

struct Rows<I>(I);

impl<'t, I: Iterator<Item = (usize, &'t str)>> Rows<I> {
    /// The next row's numbers, if `counts` holds how many there are.
    fn numbers(&mut self, what: &str, counts: &[usize]) -> Result<Vec<Exact>, Refusal> {
        let (line, text) = self.0.next().ok_or_else(|| Refusal::new(format!("it ends before {what}"), DAMAGED))?;
        let refuse = |reason: String| Refusal::new(reason, DAMAGED).at(&format!("line {line}"));
        let cells = text.trim().trim_end_matches(',').split(',').map(str::trim);
        let number =
            |cell| Exact::from_signed(cell).ok_or_else(|| refuse(format!("`{cell:.40}` is not a finite number")));
        let numbers = cells.map(number).collect::<Result<Vec<_>, _>>()?;
        if !counts.contains(&numbers.len()) {
            return Err(refuse(format!("expected {} numbers for {what}, found {}", counts[0], numbers.len())));
        }
        Ok(numbers)
    }

    fn sizes(&mut self, what: &str, count: usize) -> Result<Vec<usize>, Refusal> {
        let size = |number: &Exact| match number.to_integer().and_then(|whole| usize::try_from(whole).ok()) {
            Some(size @ 1..=MAX_VALUES) => Ok(size),
            Some(1..) => Err(Refusal::too_large()),
            _ => Err(Refusal::new(format!("{what} hold {number}, which is not a size"), DAMAGED)),
        };
        self.numbers(what, &[count])?.iter().map(size).collect()
    }
}

/// The number of inputs, and the function of them.
pub(super) fn read(text: &str) -> Result<(usize, Function), Refusal> {
    let is_data = |(_, line): &(usize, &str)| !line.trim().is_empty() && !line.trim_start().starts_with("//");
    let mut rows = Rows((1..).zip(text.lines()).filter(is_data));
    let header = rows.sizes("the counts of the first row", 4)?;
    let sizes = rows.sizes("the layers' sizes", header[0] + 1)?;
    let (inputs, outputs) = (sizes[0], sizes[header[0]]);
    if [inputs, outputs] != header[1..3] {
        return Err(Refusal::new("its first row and its layers' sizes disagree", DAMAGED));
    }
    let weights: usize = sizes.windows(2).map(|pair| pair[0] * pair[1]).sum();
    if weights > MAX_WEIGHTS || sizes.iter().sum::<usize>() > MAX_VALUES {
        return Err(Refusal::too_large());
    }
    rows.numbers("the unused flag", &[1])?;
    let (least, most) = (rows.numbers("the minima", &[inputs])?, rows.numbers("the maxima", &[inputs])?);
    let counts = [inputs + 1, inputs + outputs];
    let (means, ranges) = (rows.numbers("the means", &counts)?, rows.numbers("the ranges", &counts)?);

    let graph = &mut Graph::default();
    let normalised = |input: usize| {
        let unusable = || Refusal::new(format!("input {input} has a range of zero, or its ends are reversed"), DAMAGED);
        let scale =
            Exact::ONE.checked_div(&ranges[input]).filter(|_| least[input] <= most[input]).ok_or_else(unusable)?;
        let (value, lo, hi) =
            (graph.var(Var::State(input)), graph.number(least[input].clone()), graph.number(most[input].clone()));
        let held = graph.clamp(value, lo, hi);
        let centred = graph.sum(-&means[input], [(held, Exact::ONE)]);
        Ok(graph.scale(centred, scale))
    };
    let mut values: Vec<Id> = (0..inputs).map(normalised).collect::<Result<_, _>>()?;
    let zero = graph.number(0);
    for (layer, &units) in sizes.iter().enumerate().skip(1) {
        let what = format!("the weights of layer {layer}");
        let weights = (0..units).map(|_| rows.numbers(&what, &[values.len()])).collect::<Result<Vec<_>, _>>()?;
        let unit = |row: Vec<Exact>| {
            let bias = rows.numbers(&format!("a bias of layer {layer}"), &[1])?.swap_remove(0);
            let sum = graph.sum(bias, values.iter().copied().zip(row));
            Ok(if layer < header[0] { graph.binary(Binary::Max, sum, zero) } else { sum })
        };
        values = weights.into_iter().map(unit).collect::<Result<_, _>>()?;
    }
    if let Some((line, _)) = rows.0.next() {
        return Err(Refusal::new(format!("line {line} follows the last layer"), DAMAGED));
    }
    let own = |list: &[Exact], output: usize| list[(inputs + output).min(list.len() - 1)].clone();
    let scaled = |(output, value)| graph.sum(own(&means, output), [(value, own(&ranges, output))]);
    let outputs: Vec<_> = values.into_iter().enumerate().map(scaled).collect();
    Ok((inputs, graph.extract(&outputs)))
}
