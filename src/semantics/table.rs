//! Numeric columns of a CSV file, matched by name, as spreadsheets save them.

use csv::{ReaderBuilder, StringRecord};

use super::units::{are_units, split_unit};
use super::{Checker, MAX_FILE_BYTES};
use crate::diagnostic::closest;
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::characters::{disguise_in, is_line_break};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How many rows of titles and notes may stand above the header.
const MAX_PREAMBLE: usize = 50;

/// A message and a hint.
type Problem = (String, String);
/// Each row's number, as a spreadsheet shows it, and its values.
type Rows<T> = Vec<(usize, Vec<T>)>;

impl Checker<'_> {
    /// Reads the file that `path` names. `parse` gets a plain decimal, such as `-1.5e3`.
    pub(super) fn table<T>(
        &mut self,
        path: &Expr,
        columns: &[&str],
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<Rows<T>> {
        let ExprKind::Text(name) = &path.kind else {
            return self.fail(path.span, "expected a file name", "write it in double quotes, as in `\"log.csv\"`");
        };
        let (text, _) = self.loader.read(&self.loader.resolve(name, path.span), MAX_FILE_BYTES, path.span)?;
        read(&text, columns, parse)
            .map_or_else(|(message, hint)| self.fail(path.span, format!("{name}: {message}"), hint), Some)
    }
}

struct Row<'t> {
    /// Where it starts.
    line: usize,
    /// As it is written, without its line ending.
    text: &'t str,
    cells: StringRecord,
}

/// The rows that are not blank.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row<'_>> {
    let reader =
        ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let mut records = reader.into_records();
    let mut line = 1;
    let mut counted = 0;
    let all = std::iter::from_fn(move || {
        let cells = records.next()?.ok()?;
        let end = records.reader().position().byte() as usize;
        // The record's position lies before any empty lines that the reader skipped.
        let written = text[cells.position()?.byte() as usize..end].trim_start_matches(['\r', '\n']);
        let start = end - written.len();
        let passed = &text[counted..start];
        line += passed.matches(['\r', '\n']).count() - passed.matches("\r\n").count();
        counted = start;
        Some(Row { line, text: written.trim_end_matches(['\r', '\n']), cells })
    });
    all.filter(|row| row.cells.iter().any(|cell| !cell.trim().is_empty()))
}

/// A cell without the quotes and the signs that spreadsheets add.
fn bare(cell: &str) -> String {
    cell.trim().trim_matches('"').trim_start_matches('+').replace('−', "-")
}

fn is_number(cell: &str) -> bool {
    bare(cell).replace(',', ".").parse::<f64>().is_ok()
}

/// Whether a spreadsheet writes this in the place of a value, as it does `#REF!`.
fn is_formula_error(cell: &str) -> bool {
    matches!(cell, "#N/A" | "#NV" | "#N/D") || (cell.ends_with(['!', '?']) && !cell.contains(' '))
}

impl Row<'_> {
    fn cell(&self, position: usize) -> &str {
        self.cells.get(position).unwrap_or("").trim()
    }

    fn starts_with_hash(&self) -> bool {
        self.cell(0).starts_with('#')
    }

    /// Fails if a cell has swallowed other rows. A note of several lines is fine.
    fn check_line_breaks(&self, separator: u8, columns: usize) -> Result<(), Problem> {
        for cell in self.cells.iter().filter(|cell| cell.contains(is_line_break)) {
            let parts = cell.split(|c| c == char::from(separator) || is_line_break(c));
            let holds_a_row = parts.filter(|part| is_number(part)).count() >= columns;
            let is_closed = || self.text.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
            if cell.contains(['\r', '\n']) && (holds_a_row || !is_closed()) {
                let hint = "close it on the same line, or remove it; write a ditto mark out, or as `\"\"\"\"`";
                return Err((
                    format!("row {} opens a quote that runs on into the next line", self.line),
                    hint.to_owned(),
                ));
            }
            if holds_a_row {
                self.check_disguise(cell)?;
            }
        }
        Ok(())
    }

    /// Fails if `part`, which is not read, may look as if it held a row of its own.
    fn check_disguise(&self, part: &str) -> Result<(), Problem> {
        let Some((_, c)) = part.split(['\r', '\n']).find_map(disguise_in) else { return Ok(()) };
        let message = format!("row {} holds U+{:04X}, which can make it look like two rows", self.line, u32::from(c));
        Err((message, "write an ordinary line break or a space in its place".to_owned()))
    }
}

/// The cells that name `column`: exactly, or else in any letter case that no other column claims, or else with a unit.
fn matches(header: &StringRecord, column: &str, columns: &[&str]) -> Vec<usize> {
    let fold = |name: &str| name.to_lowercase().replace([' ', '-'], "_");
    let is_exact = |name: &str| name == column;
    let is_loose = |name: &str| fold(name) == fold(column) && !columns.contains(&name);
    let has_unit = |cell: &str| split_unit(cell).is_some_and(|(name, _)| is_exact(name) || is_loose(name));
    let find = |names_it: &dyn Fn(&str) -> bool| -> Vec<_> {
        let cells = header.iter().map(|cell| cell.trim().trim_start_matches('#').trim().trim_matches('"'));
        cells.enumerate().filter(|(_, cell)| names_it(cell)).map(|(index, _)| index).collect()
    };
    let ways: [&dyn Fn(&str) -> bool; 3] = [&is_exact, &is_loose, &has_unit];
    ways.into_iter().map(find).find(|found| !found.is_empty()).unwrap_or_default()
}

struct Header {
    separator: u8,
    line: usize,
    width: usize,
    positions: Vec<usize>,
}

impl Header {
    /// The row near the top, under any separator, that names the most columns. A comment comes last among equals.
    fn find(text: &str, columns: &[&str]) -> Result<Self, Problem> {
        let wanted = format!("a header row must name the columns `{}`", columns.join("`, `"));
        let candidates = SEPARATORS
            .iter()
            .flat_map(|&separator| rows(text, separator).take(MAX_PREAMBLE).map(move |row| (separator, row)));
        let missing =
            |row: &Row| columns.iter().filter(|column| matches(&row.cells, column, columns).is_empty()).count();
        let Some((separator, row)) = candidates.min_by_key(|(_, row)| (missing(row), row.starts_with_hash())) else {
            return Err(("the file is empty".to_owned(), wanted));
        };
        let Row { line, cells, .. } = &row;
        let preamble = || rows(text, separator).take_while(|above| above.line < *line);
        preamble().try_for_each(|above| above.check_line_breaks(separator, columns.len()))?;
        row.check_line_breaks(separator, columns.len())?;
        let position = |column: &&str| match matches(cells, column, columns)[..] {
            [only] => Ok(only),
            [] => {
                let others = || cells.iter().map(str::trim).filter(|cell| !columns.contains(cell));
                let similar =
                    closest(column, others()).or_else(|| others().find(|cell| cell.starts_with(&format!("{column} "))));
                let hint = similar
                    .map_or_else(|| wanted.clone(), |cell| format!("if `{cell}` is meant, rename it to `{column}`"));
                Err((format!("row {line} has no column `{column}`"), hint))
            }
            _ => Err((
                format!("row {line} names the column `{column}` twice"),
                "rename or remove one of them".to_owned(),
            )),
        };
        let positions = columns.iter().map(position).collect::<Result<_, _>>()?;
        let header = Self { separator, line: *line, width: cells.len(), positions };
        let is_data = |above: &Row| {
            above.cells.len() <= header.width && !above.starts_with_hash() && header.cells(above).all(is_number)
        };
        match preamble().find(is_data) {
            Some(above) => Err((
                format!("row {} holds values, but stands above the header in row {line}", above.line),
                "move it below the header, or put `#` before it".to_owned(),
            )),
            None => Ok(header),
        }
    }

    /// The cells of the columns that are read.
    fn cells<'r>(&self, row: &'r Row) -> impl Iterator<Item = &'r str> {
        self.positions.iter().map(|&position| row.cell(position))
    }

    /// A dash is the unit of a pure number, but in a row with a label it may stand for a missing value.
    fn is_units(&self, row: &Row) -> bool {
        are_units(self.cells(row)) || row.cells.iter().all(|cell| matches!(cell.trim(), "" | "-"))
    }

    /// A `#` starts a comment, unless it starts a label such as `#3` or a failed formula in a row of values.
    fn is_comment(&self, row: &Row) -> Result<bool, Problem> {
        let Some(rest) = row.cell(0).strip_prefix('#').filter(|_| !is_formula_error(row.cell(0))) else {
            return Ok(false);
        };
        let is_disabled = self.positions.contains(&0) && is_number(rest);
        let numbers = self.cells(row).filter(|cell| is_number(cell)).count();
        if !is_disabled && numbers > 0 && !rest.starts_with(char::is_whitespace) {
            return Ok(false);
        }
        if numbers == self.positions.len() {
            let message = format!("row {} may be a comment, or a row with the label `{}`", row.line, row.cell(0));
            return Err((message, "remove the row, or its `#`".to_owned()));
        }
        row.check_disguise(row.text).map(|()| true)
    }
}

/// Whether a number with a comma might be a whole one with a thousands separator.
fn might_be_grouped(cell: &str) -> bool {
    let grouped =
        |(head, tail): (&str, &str)| (1..=3).contains(&head.len()) && !head.starts_with('0') && tail.len() == 3;
    cell.trim_start_matches('-').split_once(',').is_some_and(grouped)
}

fn read<T>(text: &str, columns: &[&str], parse: impl Fn(&str) -> Option<T>) -> Result<Rows<T>, Problem> {
    let header = Header::find(text, columns)?;
    let mut values = Vec::new();
    let mut first_comma = None;
    let mut has_point = false;
    let mut comma_is_decimal = header.separator == b';';
    for row in rows(text, header.separator).filter(|row| row.line > header.line) {
        let line = row.line;
        row.check_line_breaks(header.separator, columns.len())?;
        if header.is_comment(&row)? || (values.is_empty() && header.is_units(&row)) {
            continue;
        }
        if row.cells.iter().skip(header.width).any(|cell| !cell.trim().is_empty()) {
            let hint = "a decimal comma needs quotes around it, or semicolons between the cells";
            return Err((format!("row {line} has more cells than the header"), hint.to_owned()));
        }
        let value = |(column, written): (&&str, &str)| {
            let cell = bare(written);
            has_point |= cell.contains('.');
            if cell.contains(',') {
                comma_is_decimal |= !might_be_grouped(&cell);
                first_comma.get_or_insert_with(|| format!("row {line}, column `{column}`: `{written}`"));
            }
            let plain = cell.replace(',', ".");
            plain.parse::<f64>().ok().and_then(|_| parse(&plain)).ok_or_else(|| {
                let found = if written.is_empty() {
                    "an empty cell".to_owned()
                } else {
                    format!("`{}`", written.escape_debug())
                };
                let hint = "write a plain number such as `-1.5`, or remove the row".to_owned();
                (format!("row {line}, column `{column}`: expected a number, found {found}"), hint)
            })
        };
        values.push((line, columns.iter().zip(header.cells(&row)).map(value).collect::<Result<_, _>>()?));
    }
    match first_comma {
        Some(place) if has_point || !comma_is_decimal => Err((
            format!("{place} may have a decimal comma or a thousands separator"),
            "save the file with one decimal mark and no thousands separators".to_owned(),
        )),
        _ if values.is_empty() => {
            Err((format!("no row follows the header in row {}", header.line), "add some rows".to_owned()))
        }
        _ => Ok(values),
    }
}
