//! The keywords and the built-in names. A line of `glossary.txt` gives where one stands, its usage and its meaning.

#[derive(Clone, Copy)]
pub struct Term {
    pub place: &'static str,
    pub word: &'static str,
    pub usage: &'static str,
    /// In Markdown.
    pub meaning: &'static str,
}

impl Term {
    /// Absent if it is not called.
    pub fn parameters(&self) -> Option<Vec<String>> {
        let list = self.usage.strip_prefix(self.word)?.strip_prefix('(')?.strip_suffix(')')?;
        Some(list.split(", ").map(str::to_owned).collect())
    }
}

pub fn terms() -> impl Iterator<Item = Term> {
    include_str!("glossary.txt").lines().filter_map(|line| {
        let (place, rest) = line.split_once(" | ")?;
        let (usage, meaning) = rest.split_once(" | ")?;
        Some(Term { place, word: usage.split([' ', '(', ':']).next()?, usage, meaning })
    })
}

pub fn at(place: &str) -> impl Iterator<Item = Term> {
    terms().filter(move |term| term.place == place)
}
