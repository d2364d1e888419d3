//! The operators that mix entries: dense and convolutional layers, normalisation and softmax.

use super::call::Call;
use super::floats::ELEMENTARY;
use super::tensor::{Entry, Tensor, broadcast, position, volume};
use crate::import::refusal::{Outcome, wrong_shape};
use crate::import::{MAX_WEIGHTS, Refusal, Terms};
use crate::kernel::arithmetic::{Exact, Unary};
use crate::kernel::{Coordinates, for_each_in_box};

/// Below this, a variance may be flushed to zero.
const MIN_VARIANCE: f64 = 1e-30;

impl Call<'_, '_> {
    fn dot(&mut self, pairs: impl IntoIterator<Item = (Entry, Entry)>) -> Outcome<Entry> {
        let mut terms = Vec::new();
        let mut sizes = Vec::new();
        let mut summands = Vec::new();
        for pair in pairs {
            let (x, factor, size) = match pair {
                (x, known @ Entry::Real(weight)) | (known @ Entry::Real(weight), x) => (self.read(x), known, weight),
                (a, b) => {
                    let [a, b] = [a, b].map(|factor| self.read(factor));
                    sizes.extend([(a, 0.0), (b, 0.0)]);
                    (self.graph.mul(a, b), Entry::Real(1.0), 1.0)
                }
            };
            terms.extend(factor.exact().map(|factor| (x, factor)));
            sizes.extend((size != 0.0).then_some((x, size)));
            summands.extend((size != 0.0).then_some(x));
        }
        let value = self.graph.sum(Exact::ZERO, terms);
        // One more rounding, for a factor that a runtime moves here from an operand.
        self.rounded(value, sizes.len() + 1, |call| {
            let terms = sizes.into_iter().fold(Terms::default(), |terms, (x, size)| terms.with(call.graph, x, size));
            terms.joining(call.graph, &summands, call.element.precision().unwrap_or_default())
        })
    }

    pub(super) fn layer(&mut self, op: &str) -> Option<Outcome<Tensor>> {
        Some(match op {
            "MatMul" => self.input(0).and_then(|a| self.product(a, self.input(1)?)),
            "Gemm" => self.gemm(),
            "Conv" => self.convolution(),
            "BatchNormalization" => self.normalisation(),
            "Softmax" => self.softmax(),
            _ => return None,
        })
    }

    fn product(&mut self, a: &Tensor, b: &Tensor) -> Outcome<Tensor> {
        let misfit = || wrong_shape(format!("the shapes {:?} and {:?} cannot be multiplied", a.shape, b.shape));
        let (mut left, mut right) = (a.clone(), b.clone());
        if let [length] = a.shape[..] {
            left.shape = vec![1, length];
        }
        if let [length] = b.shape[..] {
            right.shape = vec![length, 1];
        }
        let ((stack, &[rows, inner]), (other, &[depth, columns])) =
            left.shape.split_last_chunk().zip(right.shape.split_last_chunk()).ok_or_else(misfit)?;
        if inner != depth {
            return Err(misfit());
        }
        let stack = broadcast(stack, other)?;
        let shape = [&stack[..], &[rows, columns]].concat();
        self.spend(volume(&shape)?.saturating_mul(inner))?;
        let result = Tensor::from_fn(shape, |at| {
            let (mut row, mut column) = (Coordinates::from(at), Coordinates::from(at));
            let pair = |index: usize| {
                (row[at.len() - 1], column[at.len() - 2]) = (index, index);
                (left.at(&row), right.at(&column))
            };
            self.dot((0..inner).map(pair))
        })?;
        let kept = [(a, rows), (b, columns)].into_iter().filter(|(factor, _)| factor.shape.len() > 1);
        result.reshaped(stack.into_iter().chain(kept.map(|(_, size)| size)).collect())
    }

    fn gemm(&mut self) -> Outcome<Tensor> {
        let matrix = |index: usize, flag: &str| {
            // Old exporters pass more axes, which stand for the columns.
            let x = self.input(index)?;
            let rows = x.shape.first().copied().filter(|_| x.shape.len() > 1).unwrap_or(1);
            let x = x.clone().reshaped(vec![rows, x.entries.len() / rows.max(1)])?;
            if self.integer(flag, 0) == 0 { Ok(x) } else { x.transposed(&[1, 0]) }
        };
        let (a, b) = (matrix(0, "transA")?, matrix(1, "transB")?);
        let (product, alpha, beta) = (self.product(&a, &b)?, self.real("alpha", 1.0)?, self.real("beta", 1.0)?);
        let bias = self.optional(2);
        Tensor::from_fn(broadcast(&product.shape, bias.map_or(&[], |bias| &bias.shape))?, |at| {
            let mut scaled = |x: Entry, by: Entry| if by == Entry::Real(1.0) { Ok(x) } else { self.times(x, by) };
            let product = scaled(product.at(at), alpha)?;
            let bias = bias.map(|bias| scaled(bias.at(at), beta)).transpose()?;
            self.sum(product, bias.unwrap_or(Entry::Real(0.0)), 1)
        })
    }

    /// One setting for each of `count` axes, each at least `least`, which is also the default.
    fn per_axis(&self, name: &str, count: usize, least: usize) -> Outcome<Vec<usize>> {
        let Some(listed) = self.attribute(name).map(|attribute| &attribute.ints) else { return Ok(vec![least; count]) };
        let sizes =
            listed.iter().map(|&size| usize::try_from(size).ok().filter(|size| (least..MAX_WEIGHTS).contains(size)));
        let sizes = sizes.collect::<Option<Vec<_>>>().filter(|sizes| sizes.len() == count);
        sizes.ok_or_else(|| wrong_shape(format!("`{name}` cannot be {listed:?}")))
    }

    fn convolution(&mut self) -> Outcome<Tensor> {
        let (x, kernel, bias) = (self.input(0)?, self.input(1)?, self.optional(2));
        let misfit = || wrong_shape(format!("the kernel {:?} does not fit the input {:?}", kernel.shape, x.shape));
        let ((&[batch, channels], space), (&[filters, depth], window)) =
            x.shape.split_first_chunk().zip(kernel.shape.split_first_chunk()).ok_or_else(misfit)?;
        let groups = usize::try_from(self.integer("group", 1)).unwrap_or(0);
        let fits = depth.checked_mul(groups) == Some(channels) && groups > 0 && filters.is_multiple_of(groups);
        if !fits
            || space.len() != window.len()
            || kernel.entries.is_empty()
            || bias.is_some_and(|bias| bias.shape != [filters])
        {
            return Err(misfit());
        }
        let axes = space.len();
        let (strides, gaps) = (self.per_axis("strides", axes, 1)?, self.per_axis("dilations", axes, 1)?);
        let (mut pads, mut shape) = (self.per_axis("pads", 2 * axes, 0)?, vec![batch, filters]);
        let padding = self.attribute("auto_pad").map_or(&[][..], |attribute| &attribute.s);
        for axis in 0..axes {
            let extent = (window[axis] - 1) * gaps[axis] + 1;
            if padding.starts_with(b"SAME") {
                let covered = space[axis].saturating_sub(1) / strides[axis] * strides[axis] + extent;
                if covered + 1 < space[axis] {
                    let reason = "runtimes disagree on `auto_pad` where the strides skip the end of the input";
                    return Err(Refusal::new(reason, "give `pads` instead"));
                }
                let total = covered.saturating_sub(space[axis]);
                pads[axis] = if padding == b"SAME_LOWER" { total.div_ceil(2) } else { total / 2 };
                pads[axes + axis] = total - pads[axis];
            }
            let room = (space[axis] + pads[axis] + pads[axes + axis]).checked_sub(extent).ok_or_else(misfit)?;
            shape.push(room / strides[axis] + 1);
        }
        self.spend(volume(&shape)?.saturating_mul(kernel.entries.len() / filters))?;
        Tensor::from_fn(shape, |at| {
            let mut pairs: Vec<_> = bias.iter().map(|bias| (bias.entries[at[1]], Entry::Real(1.0))).collect();
            for_each_in_box(&kernel.shape[1..], |tap| {
                let place = |axis: usize| {
                    let padded = at[2 + axis] * strides[axis] + tap[1 + axis] * gaps[axis];
                    padded.checked_sub(pads[axis]).filter(|&place| place < space[axis])
                };
                let channel = at[1] / (filters / groups) * depth + tap[0];
                let source: Option<Coordinates> =
                    [at[0], channel].map(Some).into_iter().chain((0..axes).map(place)).collect();
                let weight: Coordinates = [at[1]].into_iter().chain(tap.iter().copied()).collect();
                pairs.extend(source.map(|source| (kernel.at(&weight), x.at(&source))));
            });
            self.dot(pairs)
        })
    }

    fn normalisation(&mut self) -> Outcome<Tensor> {
        let has_statistics = self.node.output.iter().skip(1).any(|name| !name.is_empty());
        self.refuse_training(has_statistics || self.integer("training_mode", 0) != 0)?;
        let x = self.input(0)?;
        let epsilon = self.real("epsilon", 1e-5)?.node(self.graph);
        let settings = [self.input(1)?, self.input(2)?, self.input(3)?, self.input(4)?];
        if settings.iter().any(|setting| Some(&setting.entries.len()) != x.shape.get(1)) {
            return Err(wrong_shape(format!("its statistics do not fit the channels of {:?}", x.shape)));
        }
        Tensor::from_fn(x.shape.clone(), |at| {
            let [scale, bias, mean, variance] = settings.map(|setting| setting.entries[at[1]]);
            let [scale, variance] = [scale, variance].map(|setting| self.read(setting));
            let spread = self.graph.add(variance, epsilon);
            let deviation = self.graph.unary(Unary::Sqrt, spread);
            let factor = self.graph.div(scale, deviation);
            let is_sound = self.graph.constant(spread).is_some_and(|spread| spread.lo > MIN_VARIANCE);
            let sizes = self.graph.constant(scale).zip(self.graph.constant(deviation)).filter(|_| is_sound);
            // A runtime may scale the mean apart, so this is no plain sum of two floats.
            let [value, offset] = [x.at(at), mean].map(|operand| operand.node(self.graph));
            let centred = self.graph.sub(value, offset);
            let centred = self.rounded(centred, 1, |call| call.terms(x.at(at)).plus(call.terms(mean)))?;
            let scaled = match sizes {
                Some((scale, deviation)) => {
                    let value = centred.node(self.graph);
                    let value = self.graph.mul(factor, value);
                    self.rounded(value, 8, |call| {
                        call.terms(centred).times(scale.magnitude()).times(deviation.lo.recip())
                    })?
                }
                None if self.floats.is_none() => self.times(Entry::Node(factor), centred)?,
                None => return Err(Refusal::new("its scale or variance is not usable", "store them as normal floats")),
            };
            self.sum(scaled, bias, 1)
        })
    }

    fn softmax(&mut self) -> Outcome<Tensor> {
        let x = self.input(0)?;
        let axis = position(self.integer("axis", if self.opset < 13 { 1 } else { -1 }), x.shape.len())?;
        // Before opset 13, all axes from `axis` on count as one.
        let end = if self.opset < 13 { x.shape.len() } else { axis + 1 };
        let shape = [&x.shape[..axis], &x.shape[axis..end], &x.shape[end..]].map(|axes| axes.iter().product::<usize>());
        self.spend(x.entries.len().saturating_mul(shape[1]))?;
        let rows = x.clone().reshaped(shape.to_vec())?;
        let shares = Tensor::from_fn(shape.to_vec(), |at| {
            let own = self.read(rows.at(at));
            let ratio = |other: usize| {
                let other = self.read(rows.at(&[at[0], other, at[2]]));
                let lead = self.graph.sub(other, own);
                self.graph.unary(Unary::Exp, lead)
            };
            let ratios: Vec<_> = (0..shape[1]).map(ratio).collect();
            let total = self.graph.total(ratios);
            let share = self.graph.unary(Unary::Recip, total);
            // Less the greatest score, each exponential is at most one, and their sum at least one.
            self.near(share, (2 * ELEMENTARY + 4) * shape[1], &[])
        });
        shares?.reshaped(x.shape.clone())
    }
}
