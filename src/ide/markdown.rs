//! Puts a user's text into Markdown, where it must stay text.

pub fn code(source: &str) -> String {
    let longest = source.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}rav\n{source}\n{fence}")
}

pub fn plain(text: &str) -> String {
    let is_markup = |c: &char| r"\`*_[]<>#&|~!$".contains(*c);
    text.chars().flat_map(|c| is_markup(&c).then_some('\\').into_iter().chain([c])).collect()
}

pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
