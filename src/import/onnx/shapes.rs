//! The operators that only move entries.

use super::call::Call;
use super::tensor::{Entry, Tensor, broadcast, position};
use crate::import::refusal::{DAMAGED, Outcome, Refusal, wrong_shape};
use crate::kernel::Coordinates;

impl Tensor {
    pub(super) fn transposed(&self, order: &[usize]) -> Outcome<Self> {
        if order.len() != self.shape.len() || (0..order.len()).any(|axis| !order.contains(&axis)) {
            return Err(wrong_shape(format!("{order:?} is no order of the axes of {:?}", self.shape)));
        }
        Self::from_fn(order.iter().map(|&axis| self.shape[axis]).collect(), |at| {
            let mut source = Coordinates::from(at);
            order.iter().zip(at).for_each(|(&axis, &index)| source[axis] = index);
            Ok(self.at(&source))
        })
    }

    /// The slices at `picks` along `axis`.
    fn picked(&self, axis: usize, picks: &[usize]) -> Outcome<Self> {
        let mut shape = self.shape.clone();
        shape[axis] = picks.len();
        Self::from_fn(shape, |at| {
            let mut source = Coordinates::from(at);
            source[axis] = picks[at[axis]];
            Ok(self.at(&source))
        })
    }
}

fn sizes(listed: &[i64]) -> Outcome<Vec<usize>> {
    let sizes = listed.iter().map(|&size| usize::try_from(size).ok()).collect::<Option<_>>();
    sizes.ok_or_else(|| wrong_shape(format!("{listed:?} are not sizes")))
}

impl Call<'_, '_> {
    pub(super) fn reshaping(&self, op: &str) -> Option<Outcome<Tensor>> {
        let operator: fn(&Self, &Tensor) -> Outcome<Tensor> = match op {
            "Constant" => return Some(self.constant()),
            "Identity" => |_, x| Ok(x.clone()),
            "Dropout" => |call, x| call.refuse_training(call.optional(2).is_some()).map(|()| x.clone()),
            "Shape" => Self::shape,
            "Flatten" => Self::flatten,
            "Reshape" => Self::reshape,
            "Squeeze" => Self::squeeze,
            "Unsqueeze" => Self::unsqueeze,
            "Transpose" => |call, x| {
                let order = call.attribute("perm").map(|order| sizes(&order.ints));
                x.transposed(&order.unwrap_or_else(|| Ok((0..x.shape.len()).rev().collect()))?)
            },
            "Expand" => {
                |call, x| Tensor::from_fn(broadcast(&x.shape, &sizes(&call.input(1)?.integers()?)?)?, |at| Ok(x.at(at)))
            }
            "Concat" => Self::concatenate,
            "Gather" => Self::gather,
            "Slice" => Self::slice,
            _ => return None,
        };
        Some(self.input(0).and_then(|x| operator(self, x)))
    }

    fn required(&self, name: &str, index: usize) -> Outcome<Vec<i64>> {
        self.integers(name, index)?.ok_or_else(|| Refusal::new(format!("it lacks `{name}`"), DAMAGED))
    }

    fn constant(&self) -> Outcome<Tensor> {
        let unsupported = || Refusal::new("this kind of constant is not supported", "store it as a dense tensor");
        let value = self.node.attribute.first().ok_or_else(unsupported)?;
        let scalar = |entry| Tensor { shape: Vec::new(), entries: vec![entry] };
        match value.name.as_str() {
            "value" => Tensor::stored(value.t.as_ref().ok_or_else(unsupported)?),
            "value_float" => self.real("value_float", 0.0).map(scalar),
            "value_int" => Ok(scalar(Entry::Integer(self.integer("value_int", 0)))),
            "value_floats" => {
                value.floats.iter().map(|&x| Entry::finite(x.into())).collect::<Outcome<_>>().map(Tensor::list)
            }
            "value_ints" => Ok(Tensor::list(value.ints.iter().copied().map(Entry::Integer).collect())),
            _ => Err(unsupported()),
        }
    }

    fn shape(&self, x: &Tensor) -> Outcome<Tensor> {
        let axes = stepped(x.shape.len(), self.integer("start", 0), self.integer("end", i64::MAX), 1);
        Ok(Tensor::list(axes.into_iter().map(|axis| Entry::Integer(x.shape[axis] as i64)).collect()))
    }

    fn flatten(&self, x: &Tensor) -> Outcome<Tensor> {
        let axis = self.integer("axis", 1);
        let (before, after) = x.shape.split_at(position(axis, x.shape.len() + usize::from(axis >= 0))?);
        x.clone().reshaped(vec![before.iter().product(), after.iter().product()])
    }

    fn reshape(&self, x: &Tensor) -> Outcome<Tensor> {
        let mut wanted = self.required("shape", 1)?;
        let copies_zeros = self.integer("allowzero", 0) == 0;
        for (size, &own) in wanted.iter_mut().zip(&x.shape).filter(|(size, _)| **size == 0 && copies_zeros) {
            *size = own as i64;
        }
        let known = wanted.iter().filter(|&&size| size > 0).fold(1, |product: i64, &size| product.saturating_mul(size));
        if let Some(open) = wanted.iter_mut().find(|size| **size == -1) {
            *open = x.entries.len() as i64 / known;
        }
        x.clone().reshaped(sizes(&wanted)?)
    }

    fn squeeze(&self, x: &Tensor) -> Outcome<Tensor> {
        let positions = |axes: Vec<i64>| axes.into_iter().map(|axis| position(axis, x.shape.len())).collect();
        let axes: Option<Vec<usize>> = self.integers("axes", 1)?.map(positions).transpose()?;
        if axes.as_ref().is_some_and(Vec::is_empty) {
            return Err(Refusal::new("runtimes disagree on an empty list of axes", "name the axes, or give no list"));
        }
        let stays = |axis: &usize| axes.as_ref().map_or(x.shape[*axis] != 1, |axes| !axes.contains(axis));
        x.clone().reshaped((0..x.shape.len()).filter(stays).map(|axis| x.shape[axis]).collect())
    }

    fn unsqueeze(&self, x: &Tensor) -> Outcome<Tensor> {
        let axes = self.required("axes", 1)?;
        let (rank, mut own) = (x.shape.len() + axes.len(), x.shape.iter().copied());
        let mut is_new = vec![false; rank];
        for axis in axes {
            is_new[position(axis, rank)?] = true;
        }
        x.clone().reshaped(is_new.into_iter().map(|is_new| if is_new { 1 } else { own.next().unwrap_or(1) }).collect())
    }

    fn concatenate(&self, first: &Tensor) -> Outcome<Tensor> {
        let axis = position(self.integer("axis", 0), first.shape.len())?;
        let (mut shape, mut slices) = (first.shape.clone(), Vec::new());
        for part in self.inputs.iter().flatten() {
            let fits = |own: usize| own == axis || part.shape[own] == shape[own];
            if part.shape.len() != shape.len() || !(0..shape.len()).all(fits) {
                return Err(wrong_shape(format!("the shapes {:?} and {:?} cannot be joined", first.shape, part.shape)));
            }
            slices.extend((0..part.shape[axis]).map(|index| (part, index)));
            crate::import::onnx::tensor::volume(&[slices.len()])?;
        }
        shape[axis] = slices.len();
        Tensor::from_fn(shape, |at| {
            let (mut source, (part, index)) = (Coordinates::from(at), slices[at[axis]]);
            source[axis] = index;
            Ok(part.at(&source))
        })
    }

    fn gather(&self, x: &Tensor) -> Outcome<Tensor> {
        let (axis, indices) = (position(self.integer("axis", 0), x.shape.len())?, self.input(1)?);
        let picks = indices.integers()?.into_iter().map(|index| position(index, x.shape[axis]));
        let picked = x.picked(axis, &picks.collect::<Outcome<Vec<_>>>()?)?;
        picked.reshaped([&x.shape[..axis], &indices.shape, &x.shape[axis + 1..]].concat())
    }

    fn slice(&self, x: &Tensor) -> Outcome<Tensor> {
        let (starts, ends) = (self.required("starts", 1)?, self.required("ends", 2)?);
        let axes = self.integers("axes", 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect());
        let steps = self.integers("steps", 4)?.unwrap_or_else(|| vec![1; starts.len()]);
        if [ends.len(), axes.len(), steps.len()] != [starts.len(); 3]
            || starts.len() > x.shape.len()
            || steps.contains(&0)
        {
            return Err(wrong_shape("its starts, ends, axes and steps do not fit together"));
        }
        let mut is_sliced = vec![false; x.shape.len()];
        (0..starts.len()).try_fold(x.clone(), |x, index| {
            let axis = position(axes[index], x.shape.len())?;
            let is_endless = steps[index] < 0 && [i32::MAX.into(), i64::MAX].contains(&ends[index]);
            if std::mem::replace(&mut is_sliced[axis], true) || is_endless {
                let hint = "name each axis once, and end a backward slice at a negative position";
                return Err(Refusal::new("runtimes disagree on this slice", hint));
            }
            x.picked(axis, &stepped(x.shape[axis], starts[index], ends[index], steps[index]))
        })
    }

    pub(super) fn split(&self) -> Outcome<Vec<Tensor>> {
        let (x, parts) = (self.input(0)?, self.node.output.len().max(1));
        let axis = position(self.integer("axis", 0), x.shape.len())?;
        let even = vec![x.shape[axis].div_ceil(parts); parts];
        let lengths = self.integers("split", 1)?.map_or(Ok(even), |lengths| sizes(&lengths))?;
        let mut rest = 0..x.shape[axis];
        lengths.into_iter().map(|length| x.picked(axis, &rest.by_ref().take(length).collect::<Vec<_>>())).collect()
    }
}

/// The positions among `count` that `start:end:step` picks. `step` is not zero.
///
/// Unlike in Python, a backward slice that starts before the first position holds that one.
fn stepped(count: usize, start: i64, end: i64, step: i64) -> Vec<usize> {
    let count = count as i64;
    let back = i64::from(step < 0);
    let [start, end] = [start, end].map(|at| (if at < 0 { at + count } else { at }).clamp(-back, count - back));
    let start = start.max(0).min(count - back);
    let positions = std::iter::successors(Some(start), |at| at.checked_add(step));
    positions.take_while(|&at| if step < 0 { at > end } else { at < end }).map(|at| at as usize).collect()
}
