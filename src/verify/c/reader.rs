//! Matches C's tokens against templates, and holds what has been read.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::tokens::{self, Tokens};
use crate::digest::Digest;
use crate::format::c as frame;
use crate::kernel::arithmetic::Precision;
use crate::kernel::program::{Program, Value};

/// A variable of one of these names would change what a statement means.
const RESERVED: [&str; 7] = ["state", "control", "x", "y", "i", "real", "uint32_t"];

pub enum Array {
    Floats(Precision, Vec<f64>),
    /// With the bits of their type.
    Wholes(u32, Vec<u32>),
}

/// What stood in the holes of a template.
#[derive(Default)]
pub struct Holes<'t> {
    pub values: SmallVec<[Value; 5]>,
    pub floats: SmallVec<[f64; 5]>,
    pub wholes: SmallVec<[u32; 4]>,
    pub names: SmallVec<[&'t str; 4]>,
}

/// A method that fails returns `None`, and the file is then not the program.
pub struct Reader<'t> {
    text: &'t str,
    pub(super) tokens: Tokens<'t>,
    /// How much of the text was left where the last item began.
    item: usize,
    pub(super) precision: Precision,
    pub(super) arrays: FxHashMap<&'t str, Array>,
    /// The function that is being read, and its variables.
    pub(super) program: Program,
    pub(super) meanings: Vec<Digest>,
    pub(super) variables: FxHashMap<&'t str, Value>,
    pub(super) lists: FxHashMap<&'t str, Vec<Value>>,
    /// The meanings of the values that it should have.
    pub(super) wanted: FxHashSet<Digest>,
}

impl<'t> Reader<'t> {
    /// The error says where the text is not what `read` reads.
    pub fn read(text: &'t str, precision: Precision, read: impl FnOnce(&mut Self) -> Option<()>) -> Result<(), String> {
        let mut reader = Self {
            text,
            tokens: Tokens(text),
            item: text.len(),
            precision,
            arrays: FxHashMap::default(),
            program: Program::new(precision, Vec::new()),
            meanings: Vec::new(),
            variables: FxHashMap::default(),
            lists: FxHashMap::default(),
            wanted: FxHashSet::default(),
        };
        // These can join two lines, even in a comment.
        let splice = text.find('\\').or_else(|| text.find("??"));
        if splice.is_none() && read(&mut reader).is_some() && !reader.has_item() {
            return Ok(());
        }
        let place = splice.unwrap_or(reader.text.len() - reader.item);
        Err(format!("it differs at line {}", 1 + text[..place].matches('\n').count()))
    }

    /// Notes the place for a message, and tells whether any token is left.
    pub(super) fn has_item(&mut self) -> bool {
        self.tokens.skip_space();
        self.item = self.tokens.0.len();
        self.item > 0
    }

    /// Reads the tokens of `template`, or else nothing. Its holes are `VALUE` for an operand, `REAL` for a float,
    /// `WHOLE` for a number with a `u`, `COUNT` for one without, and `NAME`. `math_NAME` is a function of `math.h`.
    pub fn form(&mut self, template: &str) -> Option<Holes<'t>> {
        let (start, mut holes) = (self.tokens, Holes::default());
        let is_read = Tokens(template).try_for_each(|token| {
            match token {
                "VALUE" => holes.values.push(self.operand()?),
                "REAL" => holes.floats.push(self.tokens.float(self.precision)?),
                "WHOLE" => holes.wholes.push(tokens::whole(self.tokens.next()?.strip_suffix('u')?)?),
                "COUNT" => holes.wholes.push(tokens::whole(self.tokens.next()?)?),
                "NAME" => holes.names.push(self.tokens.next()?),
                _ if let Some(function) = token.strip_prefix("math_") => {
                    (self.tokens.next()?.strip_prefix(function)? == frame::suffix(self.precision)).then_some(())?;
                }
                _ => (self.tokens.next()? == token).then_some(())?,
            }
            Some(())
        });
        if is_read.is_none() {
            self.tokens = start;
        }
        is_read.map(|()| holes)
    }

    pub fn expect(&mut self, text: &str) -> Option<()> {
        self.form(text).map(drop)
    }

    /// Reads `text` line by line, so that a message names the line.
    pub fn expect_lines(&mut self, text: &str) -> Option<()> {
        let mut wanted = Tokens(text);
        wanted.try_for_each(|token| (self.has_item() && self.tokens.next()? == token).then_some(()))
    }

    /// Reads `template` with these floats in its holes.
    pub fn expect_floats(&mut self, template: &str, floats: &[f64]) -> Option<()> {
        self.has_item();
        (self.form(template)?.floats[..] == *floats).then_some(())
    }

    pub(super) fn new_name(&mut self) -> Option<&'t str> {
        let name = self.tokens.next().filter(|name| name.starts_with(|first: char| first.is_ascii_lowercase()))?;
        let is_taken =
            self.arrays.contains_key(name) || self.variables.contains_key(name) || self.lists.contains_key(name);
        (!is_taken && !RESERVED.contains(&name)).then_some(name)
    }
}
