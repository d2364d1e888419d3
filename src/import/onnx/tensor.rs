//! Tensors whose entries are stored numbers or nodes of the graph.

use crate::format::proto::{self, Element};
use crate::import::refusal::{DAMAGED, MAX_WEIGHTS, Outcome, Refusal, wrong_shape};
use crate::kernel::arithmetic::Exact;
use crate::kernel::{Graph, Id};

const MAX_RANK: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    /// Finite.
    Real(f64),
    Integer(i64),
    Node(Id),
    /// A value without the rounding of its last operations, and the number of their chain.
    Chain(Id, u32),
}

impl Entry {
    pub fn finite(value: f64) -> Outcome<Self> {
        let hint = "training may have diverged; rav proves nothing about such a network";
        value.is_finite().then_some(Self::Real(value)).ok_or_else(|| Refusal::new(format!("it holds {value}"), hint))
    }

    pub fn exact(self) -> Option<Exact> {
        match self {
            Self::Real(value) => Exact::from_float(value),
            Self::Integer(value) => Some(value.into()),
            Self::Node(_) | Self::Chain(..) => None,
        }
    }

    pub fn node(self, graph: &mut Graph) -> Id {
        if let Self::Node(id) | Self::Chain(id, _) = self {
            id
        } else {
            graph.number(self.exact().unwrap_or(Exact::ZERO))
        }
    }
}

#[derive(Clone, Debug)]
pub struct Tensor {
    pub shape: Vec<usize>,
    /// Row by row.
    pub entries: Vec<Entry>,
}

pub fn volume(shape: &[usize]) -> Outcome<usize> {
    let volume = shape.iter().try_fold(1, |volume: usize, &size| volume.checked_mul(size.max(1)));
    match volume.filter(|&volume| volume <= MAX_WEIGHTS && shape.len() <= MAX_RANK) {
        Some(_) => Ok(shape.iter().product()),
        None => Err(Refusal::too_large()),
    }
}

/// The shape to which both stretch, as in numpy.
pub fn broadcast(a: &[usize], b: &[usize]) -> Outcome<Vec<usize>> {
    let size = |shape: &[usize], back: usize| shape.len().checked_sub(back + 1).map_or(1, |axis| shape[axis]);
    let joint = |back: usize| match (size(a, back), size(b, back)) {
        (1, other) | (other, 1) => Ok(other),
        (own, other) if own == other => Ok(own),
        _ => Err(wrong_shape(format!("the shapes {a:?} and {b:?} do not fit together"))),
    };
    (0..a.len().max(b.len())).rev().map(joint).collect()
}

impl Tensor {
    pub fn from_fn(shape: Vec<usize>, mut entry: impl FnMut(&[usize]) -> Outcome<Entry>) -> Outcome<Self> {
        let (mut entries, mut failure) = (Vec::with_capacity(volume(&shape)?), None);
        crate::kernel::for_each_in_box(&shape, |at| {
            if failure.is_none() {
                failure = entry(at).map(|entry| entries.push(entry)).err();
            }
        });
        failure.map_or(Ok(Self { shape, entries }), Err)
    }

    pub fn list(entries: Vec<Entry>) -> Self {
        Self { shape: vec![entries.len()], entries }
    }

    pub fn stored(stored: &proto::Tensor) -> Outcome<Self> {
        fn raw<const N: usize>(stored: &proto::Tensor) -> impl Iterator<Item = [u8; N]> {
            stored.raw_data.as_chunks::<N>().0.iter().copied()
        }
        if stored.data_location != 0 {
            return Err(Refusal::new("it is kept in another file", "export the network as one file"));
        }
        let sizes = stored.dims.iter().map(|&size| usize::try_from(size).ok());
        let shape: Vec<_> = sizes.collect::<Option<_>>().ok_or_else(|| Refusal::new("a size is negative", DAMAGED))?;
        volume(&shape)?;
        let (narrow, wide) = (stored.float_data.iter().copied(), stored.double_data.iter().copied());
        let (short, long) = (stored.int32_data.iter().copied(), stored.int64_data.iter().copied());
        let entries: Outcome<Vec<_>> = match Element::from_number(stored.data_type) {
            Some(Element::Float) => {
                raw(stored).map(f32::from_le_bytes).chain(narrow).map(f64::from).map(Entry::finite).collect()
            }
            Some(Element::Double) => raw(stored).map(f64::from_le_bytes).chain(wide).map(Entry::finite).collect(),
            Some(Element::Int32) => {
                Ok(raw(stored).map(i32::from_le_bytes).chain(short).map(i64::from).map(Entry::Integer).collect())
            }
            Some(Element::Int64) => Ok(raw(stored).map(i64::from_le_bytes).chain(long).map(Entry::Integer).collect()),
            _ => Err(Refusal::new(
                format!("it has the element type {}", stored.data_type),
                "export in float32 or float64",
            )),
        };
        Self::list(entries?).reshaped(shape)
    }

    pub fn reshaped(self, shape: Vec<usize>) -> Outcome<Self> {
        if volume(&shape)? != self.entries.len() {
            return Err(wrong_shape(format!("{} numbers do not fill the shape {shape:?}", self.entries.len())));
        }
        Ok(Self { shape, ..self })
    }

    /// The entry at an index of a shape to which this one broadcasts.
    pub fn at(&self, index: &[usize]) -> Entry {
        let own = self.shape.iter().zip(&index[index.len() - self.shape.len()..]);
        self.entries[own.fold(0, |offset, (&size, &index)| offset * size + if size == 1 { 0 } else { index })]
    }

    pub fn integers(&self) -> Outcome<Vec<i64>> {
        let whole = |entry: &Entry| if let Entry::Integer(value) = entry { Some(*value) } else { None };
        let wholes = self.entries.iter().map(whole).collect::<Option<_>>();
        wholes.ok_or_else(|| wrong_shape("a shape or an index is not a constant integer"))
    }
}

/// A position among `count`, where a negative one counts from the end.
pub fn position(index: i64, count: usize) -> Outcome<usize> {
    let position = usize::try_from(if index < 0 { index.saturating_add(count as i64) } else { index }).ok();
    position
        .filter(|&own| own < count)
        .ok_or_else(|| wrong_shape(format!("there is no position {index} among {count}")))
}
