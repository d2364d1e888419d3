//! Recognises the units in a table's heading. None is ever converted.

const PREFIXES: [&str; 14] = ["", "k", "c", "d", "m", "u", "µ", "μ", "n", "g", "h", "kilo", "centi", "milli"];
/// In lower case, and without a plural's `s`.
const UNITS: &str = "m meter metre in inch inches ft feet foot yd mi mile nmi px pixel s sec second min minute h hr hour \
                     rad radian deg degree ° rev rpm hz g gram lb t n newton nm lbf pa bar psi j w wh v volt a amp ah \
                     ω ohm k kelvin c f °c °f degc l mol mph kph kmh kt kn knot % pu";

/// The text before a closing `[...]` or `(...)`, and the text inside.
pub(super) fn split_unit(cell: &str) -> Option<(&str, &str)> {
    let split = |(open, close)| cell.strip_suffix(close)?.split_once(open);
    [('[', ']'), ('(', ')')].into_iter().find_map(split).map(|(name, unit)| (name.trim(), unit.trim()))
}

fn is_known(unit: &str) -> bool {
    let is_listed = |word: &str| UNITS.split(' ').any(|own| own == word || word.strip_suffix('s') == Some(own));
    let unit = unit.to_lowercase();
    let factors = unit.strip_prefix("1/").unwrap_or(&unit).split(['/', '*', '·', '.', ' ']);
    let mut words = factors.map(|factor| factor.trim_end_matches(|c: char| c.is_numeric() || "^-⁻".contains(c)));
    !matches!(&*unit, "n/a" | "na" | "n.a")
        && words.all(|word| PREFIXES.iter().filter_map(|prefix| word.strip_prefix(prefix)).any(is_listed))
}

/// Whether these cells are units, and not values that are mistyped or missing, such as `2m` or `TBD`.
pub(super) fn are_units<'c>(cells: impl Iterator<Item = &'c str>) -> bool {
    let mut has_known = false;
    for cell in cells {
        let bracketed = split_unit(cell).filter(|(name, _)| name.is_empty()).map(|(_, unit)| unit);
        let is_unit = is_known(bracketed.unwrap_or(cell));
        if !(is_unit || bracketed.is_some() || matches!(cell, "" | "-")) {
            return false;
        }
        has_known |= is_unit || bracketed == Some("-");
    }
    has_known
}
