//! Converts between byte offsets and the protocol's lines and UTF-16 columns.

use gen_lsp_types::{Position, Range};

pub struct Lines<'t> {
    text: &'t str,
    starts: Vec<usize>,
    /// The editor's text has a byte-order mark before this one, which takes a column.
    is_marked: bool,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str, is_marked: bool) -> Self {
        let bytes = text.as_bytes();
        let ends_line = |&at: &usize| bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
        let starts = [0].into_iter().chain((0..bytes.len()).filter(ends_line).map(|at| at + 1)).collect();
        Self { text, starts, is_marked }
    }

    /// Without its line ending.
    fn line(&self, number: usize) -> &'t str {
        let end = self.starts.get(number + 1).copied().unwrap_or(self.text.len());
        self.text[self.starts[number]..end].trim_end_matches(['\r', '\n'])
    }

    pub fn position(&self, offset: usize) -> Position {
        let number = self.starts.partition_point(|&start| start <= offset) - 1;
        let line = self.line(number);
        let columns = line[..line.floor_char_boundary(offset - self.starts[number])].encode_utf16().count();
        Position::new(number as u32, columns as u32 + u32::from(self.is_marked && number == 0))
    }

    pub fn range(&self, range: std::ops::Range<usize>) -> Range {
        Range::new(self.position(range.start), self.position(range.end))
    }

    /// A position past the end of its line, or of the text, means that end.
    pub fn offset(&self, Position { line, character }: Position) -> usize {
        let Some(start) = self.starts.get(line as usize) else { return self.text.len() };
        let mut columns = usize::from(self.is_marked && line == 0);
        let before = self.line(line as usize).chars().take_while(|c| {
            columns += c.len_utf16();
            columns <= character as usize
        });
        start + before.map(char::len_utf8).sum::<usize>()
    }

    pub fn end_of_line(&self, offset: usize) -> Position {
        self.position(self.offset(Position::new(self.position(offset).line, u32::MAX)))
    }
}
