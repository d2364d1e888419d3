//! The syntax tree.

use crate::span::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Const {
        name: Name,
        value: Expr,
    },
    Fn {
        name: Name,
        parameters: Vec<Name>,
        body: Expr,
    },
    /// `path` is a file's, without its quotes.
    UseFile {
        path: Name,
    },
    UseLibrary {
        path: Vec<Name>,
    },
    State {
        name: Name,
        range: Expr,
        wrapping: Option<Name>,
    },
    Sensor {
        state: Name,
        error: Expr,
    },
    Input {
        name: Name,
        domain: Domain,
    },
    Disturbance {
        name: Name,
        range: Expr,
    },
    Dynamics {
        keyword: Span,
        period: Option<Expr>,
        method: Option<Expr>,
        block: Block,
    },
    Partition {
        keyword: Span,
        kind: Name,
        block: Block,
    },
    Obstacle {
        name: Name,
        rows: Option<(Pattern, Expr)>,
        block: Block,
    },
    Goal {
        name: Name,
        within: Option<Expr>,
        block: Block,
    },
    /// `path` is a file's, without its quotes.
    Network {
        name: Name,
        path: Name,
    },
    /// `lyapunov NAME { ... }` or `stability NAME { ... }`.
    Claim {
        keyword: Name,
        name: Name,
        block: Block,
    },
    /// `start`, `fallback` and the other items that are a keyword and a block.
    Block {
        keyword: Name,
        block: Block,
    },
    /// Text that did not parse, with its first words, so that one mistake gives one error.
    Broken {
        words: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Domain {
    Range(Expr),
    Values(Block),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub entries: Vec<Entry>,
    /// Some entry did not parse, so what seems to be missing may not be.
    pub damaged: bool,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub kind: EntryKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EntryKind {
    /// `let a = ...`, `next x = ...` or `der x = ...`.
    Binding {
        binder: Name,
        pattern: Pattern,
        value: Expr,
    },
    Assignment {
        pattern: Pattern,
        value: Expr,
    },
    /// `hidden: ...` or `gain u.x: ...`; the key has one to three names.
    Field {
        key: Vec<Name>,
        value: FieldValue,
    },
    Expr(Expr),
    /// Text that did not parse, with the names before its `=`.
    Broken {
        words: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum FieldValue {
    Expr(Expr),
    Cuts(Expr),
    Around { centres: Expr, radius: Expr },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub names: Vec<Name>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

impl Expr {
    /// Calls `visit` for each name that it reads or calls.
    pub fn for_each_name<'e>(&'e self, visit: &mut impl FnMut(&'e str, Span)) {
        match &self.kind {
            ExprKind::Number(_) | ExprKind::Text(_) | ExprKind::Broken => {}
            ExprKind::Name(name) => visit(name, self.span),
            ExprKind::Call(name, arguments) => {
                visit(&name.text, name.span);
                arguments.iter().for_each(|argument| argument.for_each_name(visit));
            }
            ExprKind::Tuple(parts) => parts.iter().for_each(|part| part.for_each_name(visit)),
            ExprKind::If(parts) => parts.iter().for_each(|part| part.for_each_name(visit)),
            ExprKind::Index(inner, _) | ExprKind::Negate(inner) | ExprKind::Not(inner) => inner.for_each_name(visit),
            ExprKind::Chain(first, rest) => {
                first.for_each_name(visit);
                rest.iter().for_each(|(_, operand)| operand.for_each_name(visit));
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Number(String),
    Text(String),
    Name(String),
    Call(Name, Vec<Expr>),
    /// In round or square brackets.
    Tuple(Vec<Expr>),
    Index(Box<Expr>, usize),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    /// Operators of one precedence, applied from the left. A long sum is therefore not a deep tree.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    If(Box<[Expr; 3]>),
    /// Already reported.
    Broken,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
}
