//! Numeric columns of a CSV file, matched by name, as spreadsheets save them.

use csv::{ReaderBuilder, StringRecord};

use super::Checker;
use crate::diagnostic::closest;
use crate::syntax::ast::{Expr, ExprKind};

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
        let (text, _) = self.loader.read(&self.loader.resolve(name, path.span), path.span)?;
        read(&text, columns, parse)
            .map_or_else(|(message, hint)| self.fail(path.span, format!("{name}: {message}"), hint), Some)
    }
}

/// The rows that are not blank, each with its line number.
fn records(text: &str, separator: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    let reader =
        ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let (mut line, mut counted) = (1, 0);
    let numbered = reader.into_records().map_while(Result::ok).map(move |record| {
        // The reader's position lies before any empty lines that it skipped.
        let rest = &text[record.position().map_or(counted, |position| position.byte() as usize)..];
        let start = text.len() - rest.trim_start_matches(['\r', '\n']).len();
        let passed = &text[counted..start];
        line += passed.matches('\n').count().max(passed.matches('\r').count());
        counted = start;
        (line, record)
    });
    numbered.filter(|(_, record)| record.iter().any(|cell| !cell.trim().is_empty()))
}

/// The cells that name `column`: exactly, or else in any letter case that no other column claims.
fn matches(header: &StringRecord, column: &str, columns: &[&str]) -> Vec<usize> {
    let cells = || header.iter().map(|cell| cell.trim().trim_start_matches('#').trim().trim_matches('"')).enumerate();
    let exact: Vec<_> = cells().filter(|(_, cell)| *cell == column).map(|(index, _)| index).collect();
    let fold = |name: &str| name.to_lowercase().replace([' ', '-'], "_");
    let loose = cells().filter(|(_, cell)| fold(cell) == fold(column) && !columns.contains(cell));
    if exact.is_empty() { loose.map(|(index, _)| index).collect() } else { exact }
}

struct Header {
    separator: u8,
    line: usize,
    width: usize,
    positions: Vec<usize>,
}

/// The row near the top, under any separator, that names the most columns.
fn find_header(text: &str, columns: &[&str]) -> Result<Header, Problem> {
    let wanted = format!("a header row must name the columns `{}`", columns.join("`, `"));
    let candidates = SEPARATORS
        .iter()
        .flat_map(|&separator| records(text, separator).take(MAX_PREAMBLE).map(move |row| (separator, row)));
    let missing =
        |record: &StringRecord| columns.iter().filter(|column| matches(record, column, columns).is_empty()).count();
    let Some((separator, (line, record))) = candidates.min_by_key(|(_, (_, record))| missing(record)) else {
        return Err(("the file is empty".to_owned(), wanted));
    };
    let position = |column: &&str| match matches(&record, column, columns)[..] {
        [only] => Ok(only),
        [] => {
            let others = || record.iter().map(str::trim).filter(|cell| !columns.contains(cell));
            let similar =
                closest(column, others()).or_else(|| others().find(|cell| cell.starts_with(&format!("{column} "))));
            let hint =
                similar.map_or_else(|| wanted.clone(), |cell| format!("if `{cell}` is meant, rename it to `{column}`"));
            Err((format!("row {line} has no column `{column}`"), hint))
        }
        _ => Err((format!("row {line} names the column `{column}` twice"), "rename or remove one of them".to_owned())),
    };
    Ok(Header {
        separator,
        line,
        width: record.len(),
        positions: columns.iter().map(position).collect::<Result<_, _>>()?,
    })
}

/// Whether a number with a comma might be a whole one with a thousands separator.
fn might_be_grouped(cell: &str) -> bool {
    let grouped =
        |(head, tail): (&str, &str)| (1..=3).contains(&head.len()) && !head.starts_with('0') && tail.len() == 3;
    cell.trim_start_matches('-').split_once(',').is_some_and(grouped)
}

fn read<T>(text: &str, columns: &[&str], parse: impl Fn(&str) -> Option<T>) -> Result<Rows<T>, Problem> {
    let header = find_header(text, columns)?;
    let mut rows = Vec::new();
    let (mut first_comma, mut has_point, mut comma_is_decimal) = (None, false, header.separator == b';');
    for (line, record) in records(text, header.separator).filter(|(line, _)| *line > header.line) {
        if record.iter().skip(header.width).any(|cell| !cell.trim().is_empty()) {
            let hint = "a decimal comma needs quotes around it, or semicolons between the cells";
            return Err((format!("row {line} has more cells than the header"), hint.to_owned()));
        }
        let mut value = |(column, &position): (&&str, &usize)| {
            let written = record.get(position).unwrap_or("").trim();
            let cell = written.trim_matches('"').trim_start_matches('+').replace('−', "-");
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
        rows.push((line, columns.iter().zip(&header.positions).map(&mut value).collect::<Result<_, _>>()?));
    }
    match first_comma {
        Some(place) if has_point || !comma_is_decimal => Err((
            format!("{place} may have a decimal comma or a thousands separator"),
            "save the file with one decimal mark and no thousands separators".to_owned(),
        )),
        _ if rows.is_empty() => {
            Err((format!("no row follows the header in row {}", header.line), "add some rows".to_owned()))
        }
        _ => Ok(rows),
    }
}
