//! The editors' grammar against the compiler's. `.ci/editors` builds that grammar and runs these.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use crate::common::{corpus, root};
use rav::Span;
use rav::syntax::ast::{Block, Domain, EntryKind, Expr, ExprKind, FieldValue, Item};

type Nodes = BTreeSet<(usize, usize, String)>;

/// The items, the entries and the binary operations in tree-sitter's tree. Absent if it has errors.
fn theirs(path: &Path, text: &str) -> Option<Nodes> {
    let mut command = Command::new("tree-sitter");
    command.current_dir(root().join("editors/tree-sitter-rav")).args([
        "parse",
        "--lib-path",
        "rav.so",
        "--lang-name",
        "rav",
    ]);
    let output = command.arg(path).output().expect("tree-sitter is installed");
    let starts: Vec<_> = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let tree = String::from_utf8(output.stdout).unwrap();
    assert!(!tree.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    // A line reads `name: (kind [row, column] - [row, column]`.
    let nodes = tree.lines().filter_map(|line| {
        let (kind, place) = line.split_once('(')?.1.split_once(' ')?;
        let numbers: Vec<usize> = place.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect();
        let is_compared =
            kind.ends_with("_item") || ["binding", "assignment", "field", "binary", "block"].contains(&kind);
        is_compared.then(|| (starts[numbers[0]] + numbers[1], starts[numbers[2]] + numbers[3], kind.to_owned()))
    });
    output.status.success().then(|| nodes.collect())
}

#[derive(Default)]
struct Ours(Nodes);

impl Ours {
    fn add(&mut self, span: Span, kind: &str) {
        self.0.insert((span.start, span.end, kind.to_owned()));
    }

    fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Chain(first, rest) => {
                self.expr(first);
                for (_, operand) in rest {
                    self.add(first.span.to(operand.span), "binary");
                    self.expr(operand);
                }
            }
            ExprKind::Call(_, parts) | ExprKind::Tuple(parts) => self.exprs(parts),
            ExprKind::If(parts) => self.exprs(&parts[..]),
            ExprKind::Index(inner, _) | ExprKind::Negate(inner) | ExprKind::Not(inner) => self.expr(inner),
            ExprKind::Number(_) | ExprKind::Text(_) | ExprKind::Name(_) | ExprKind::Broken => {}
        }
    }

    fn block(&mut self, block: &Block) {
        self.add(block.span, "block");
        for entry in &block.entries {
            let (kind, parts) = match &entry.kind {
                EntryKind::Binding { value, .. } => (Some("binding"), vec![value]),
                EntryKind::Assignment { value, .. } => (Some("assignment"), vec![value]),
                EntryKind::Field { value: FieldValue::Expr(value) | FieldValue::Cuts(value), .. } => {
                    (Some("field"), vec![value])
                }
                EntryKind::Field { value: FieldValue::Around { centres, radius }, .. } => {
                    (Some("field"), vec![centres, radius])
                }
                EntryKind::Expr(expr) => (None, vec![expr]),
                EntryKind::Broken { .. } => unreachable!(),
            };
            kind.into_iter().for_each(|kind| self.add(entry.span, kind));
            self.exprs(parts);
        }
    }

    fn item(&mut self, item: &Item, extent: Span) {
        let (kind, parts, block) = match item {
            Item::Const { value, .. } => ("const", vec![value], None),
            Item::Fn { body, .. } => ("fn", vec![body], None),
            Item::UseFile { .. } | Item::UseLibrary { .. } => ("use", vec![], None),
            Item::State { range, .. } => ("state", vec![range], None),
            Item::Sensor { error, .. } => ("sensor", vec![error], None),
            Item::Input { domain: Domain::Range(range), .. } => ("input", vec![range], None),
            Item::Input { domain: Domain::Values(block), .. } => ("input", vec![], Some(block)),
            Item::Disturbance { range, .. } => ("disturbance", vec![range], None),
            Item::Dynamics { period, method, block, .. } => {
                ("dynamics", period.iter().chain(method).collect(), Some(block))
            }
            Item::Partition { block, .. } => ("partition", vec![], Some(block)),
            Item::Obstacle { rows, block, .. } => ("obstacle", rows.iter().map(|rows| &rows.1).collect(), Some(block)),
            Item::Goal { within, block, .. } => ("goal", within.iter().collect(), Some(block)),
            Item::Network { .. } => ("network", vec![], None),
            Item::Claim { block, .. } => ("claim", vec![], Some(block)),
            Item::Block { block, .. } => ("block", vec![], Some(block)),
            Item::Broken { .. } => unreachable!(),
        };
        self.add(extent, &format!("{kind}_item"));
        self.exprs(parts);
        block.into_iter().for_each(|block| self.block(block));
    }
}

fn ours(text: &str) -> Option<Nodes> {
    let (tree, mut ours) = (rav::syntax::Tree::new(text, 0), Ours::default());
    tree.errors().next().is_none().then(|| {
        tree.pieces.iter().for_each(|piece| ours.item(&piece.item, piece.extent));
        ours.0
    })
}

#[test]
#[ignore = "needs tree-sitter"]
fn the_grammars_give_the_same_trees() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("copy.rav");
    for (path, text) in corpus() {
        for text in [text.replace('\n', "\r\n"), text.replace('(', " ("), text] {
            std::fs::write(&copy, &text).unwrap();
            let (ours, theirs) = (ours(&text).unwrap(), theirs(&copy, &text).unwrap_or_else(|| panic!("{path:?}")));
            let differing = ours.symmetric_difference(&theirs).map(|(start, end, kind)| (kind, &text[*start..*end]));
            assert_eq!(differing.collect::<Vec<_>>(), [], "{}", path.display());
        }
    }
}

#[test]
#[ignore = "needs tree-sitter"]
fn the_grammars_refuse_the_same_mistakes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("wrong.rav");
    for text in ["const a = (1", "state x [0, 1]", "goal { x > 1 }", "const a = if 1 then 2", "# note", "start { x > }"]
    {
        std::fs::write(&path, text).unwrap();
        assert_eq!((ours(text), theirs(&path, text)), (None, None), "{text}");
    }
}
