//! Places in a spec's text.

/// A range of bytes in one of a spec's files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// An index into the list of [`Source`]s; the spec itself is 0.
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// From the start of this span to the end of `other`.
    pub fn to(self, other: Self) -> Self {
        Self { end: other.end, ..self }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start..self.end
    }

    /// Whether the two share a byte or an end, as a cursor just after a name does.
    pub fn touches(self, other: Self) -> bool {
        self.file == other.file && self.start <= other.end && other.start <= self.end
    }
}
