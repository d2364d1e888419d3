//! Which definition each name means. It needs only the syntax, so it works on a spec with errors.

use rustc_hash::FxHashMap;

use crate::diagnostic::Source;
use crate::span::Span;
use crate::syntax::ast::{Block, Domain, EntryKind, Expr, ExprKind, FieldValue, Item, Name};
use crate::syntax::tokens::{TokenKind, bare_name, tokens};
use crate::syntax::{Tree, library};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Constant,
    Function,
    Network,
    State,
    Input,
    Disturbance,
    /// A parameter, a `let`, or a name for the rows of a list.
    Local,
    /// A name that is matched with a CSV file's header.
    Column,
    Obstacle,
    Goal,
    Lyapunov,
    Stability,
    /// An item without a name of its own, such as `dynamics`.
    Block,
    Keyword,
    Module,
}

impl Kind {
    /// Absent for the names that expressions use. The others clash only with their own kind.
    pub fn namespace(self) -> Option<Self> {
        matches!(self, Self::Obstacle | Self::Goal | Self::Stability | Self::Block).then_some(self)
    }
}

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub kind: Kind,
    pub span: Span,
    /// The item or the entry that defines it.
    pub extent: Span,
    /// Where a local name is seen.
    pub scope: Option<Span>,
    pub parameters: Vec<String>,
}

#[derive(Default)]
pub struct Index {
    pub definitions: Vec<Definition>,
    /// Every name, in definitions too, with the number of its definition if the spec has one.
    pub mentions: Vec<(Span, Option<usize>)>,
    /// Each `use` of a file: the place of its path.
    pub imports: Vec<Name>,
    pub has_syntax_errors: bool,
    globals: FxHashMap<String, usize>,
}

impl Index {
    pub fn new(sources: &[Source]) -> Self {
        let mut index = Self::default();
        let mut items = Vec::new();
        for (file, source) in sources.iter().enumerate() {
            let tree = Tree::new(&source.text, file);
            index.has_syntax_errors |= tree.errors().next().is_some();
            items.extend(tree.pieces.into_iter().map(|piece| (piece.item, piece.extent)));
        }
        let mut resolver = Resolver { index, sources, locals: Vec::new() };
        items.iter().for_each(|(item, extent)| resolver.declare(item, *extent));
        items.iter().for_each(|(item, _)| resolver.import(item));
        items.iter().for_each(|(item, extent)| resolver.item(item, *extent));
        resolver.index
    }

    /// The name at the cursor, and the number of its definition.
    pub fn mention_at(&self, cursor: Span) -> Option<(Span, usize)> {
        let (span, definition) = self.mentions.iter().find(|(span, _)| span.touches(cursor))?;
        Some((*span, (*definition)?))
    }

    pub fn mentions_of(&self, definition: usize) -> impl Iterator<Item = Span> {
        self.mentions.iter().filter(move |mention| mention.1 == Some(definition)).map(|mention| mention.0)
    }

    /// The definitions that an expression at the cursor can name. One comes before those that it hides.
    pub fn visible(&self, cursor: Span) -> impl Iterator<Item = &Definition> {
        let locals =
            self.definitions.iter().rev().filter(move |local| local.scope.is_some_and(|own| own.touches(cursor)));
        let numbered = self.definitions.iter().enumerate();
        locals.chain(numbered.filter(|(number, own)| self.globals.get(&own.name) == Some(number)).map(|(_, own)| own))
    }

    /// The items of a file.
    pub fn outline(&self, file: usize) -> impl Iterator<Item = &Definition> {
        self.definitions.iter().filter(move |definition| definition.span.file == file && definition.scope.is_none())
    }
}

struct Resolver<'s> {
    index: Index,
    sources: &'s [Source],
    /// The definitions in scope, the latest last.
    locals: Vec<usize>,
}

impl Resolver<'_> {
    fn module(&self, span: Span) -> Option<&str> {
        library::module_of(&self.sources[span.file].name)
    }

    fn define(&mut self, name: &Name, kind: Kind, extent: Span, scope: Option<Span>) -> usize {
        let (number, span) = (self.index.definitions.len(), name.span);
        let definition = Definition { name: name.text.clone(), kind, span, extent, scope, parameters: Vec::new() };
        self.index.definitions.push(definition);
        self.index.mentions.extend((kind != Kind::Block).then_some((span, Some(number))));
        self.locals.extend(scope.map(|_| number));
        number
    }

    fn declare(&mut self, item: &Item, extent: Span) {
        let (name, kind) = match item {
            Item::Const { name, .. } => (name, Kind::Constant),
            Item::Fn { name, .. } => (name, Kind::Function),
            Item::Network { name, .. } => (name, Kind::Network),
            Item::State { name, .. } => (name, Kind::State),
            Item::Input { name, .. } => (name, Kind::Input),
            Item::Disturbance { name, .. } => (name, Kind::Disturbance),
            Item::Obstacle { name, .. } => (name, Kind::Obstacle),
            Item::Goal { name, .. } => (name, Kind::Goal),
            Item::Claim { keyword, name, .. } if keyword.text == "lyapunov" => (name, Kind::Lyapunov),
            Item::Claim { name, .. } => (name, Kind::Stability),
            Item::Block { keyword, .. } => (keyword, Kind::Block),
            Item::Dynamics { keyword, .. } => (&Name { text: "dynamics".to_owned(), span: *keyword }, Kind::Block),
            Item::Partition { keyword, kind, .. } => {
                (&Name { text: format!("partition {}", kind.text), span: keyword.to(kind.span) }, Kind::Block)
            }
            Item::UseFile { path } => return self.index.imports.push(path.clone()),
            Item::UseLibrary { .. } | Item::Sensor { .. } | Item::Broken { .. } => return,
        };
        let number = self.define(name, kind, extent, None);
        if let Item::Fn { parameters, .. } = item {
            self.index.definitions[number].parameters = parameters.iter().map(|name| name.text.clone()).collect();
        }
        if kind.namespace().is_none() && self.module(extent).is_none() {
            self.index.globals.entry(name.text.clone()).or_insert(number);
        }
    }

    fn import(&mut self, item: &Item) {
        let Item::UseLibrary { path } = item else { return };
        let [_, module, name] = &path[..] else { return };
        let is_meant = |own: &Definition| own.name == name.text && self.module(own.span) == Some(&module.text);
        if let Some(number) = self.index.definitions.iter().position(is_meant) {
            self.index.globals.entry(name.text.clone()).or_insert(number);
            self.index.mentions.push((name.span, Some(number)));
        }
    }

    /// A name that must be a variable, which no local one hides.
    fn variable(&mut self, name: &Name) {
        self.index.mentions.push((name.span, self.index.globals.get(&name.text).copied()));
    }

    fn mention(&mut self, name: &str, span: Span) {
        let local = self.locals.iter().rfind(|&&local| self.index.definitions[local].name == name);
        let definition =
            local.or_else(|| self.index.globals.get(name).filter(|_| self.module(span).is_none())).copied();
        self.index.mentions.push((bare_name(&self.sources[span.file].text, name, span), definition));
    }

    fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        exprs.into_iter().for_each(|expr| expr.for_each_name(&mut |name, span| self.mention(name, span)));
    }

    fn bind(&mut self, names: &[Name], kind: Kind, extent: Span, scope: Span) {
        names.iter().for_each(|name| _ = self.define(name, kind, extent, Some(scope)));
    }

    fn item(&mut self, item: &Item, extent: Span) {
        self.locals.clear();
        match item {
            Item::Const { value, .. }
            | Item::State { range: value, .. }
            | Item::Disturbance { range: value, .. }
            | Item::Input { domain: Domain::Range(value), .. } => self.exprs([value]),
            Item::Fn { name, parameters, body } => {
                self.bind(parameters, Kind::Local, Span { end: body.span.start, ..extent }, name.span.to(extent));
                self.exprs([body]);
            }
            Item::Sensor { state, error } => {
                self.variable(state);
                self.exprs([error]);
            }
            Item::Dynamics { period, method, block, .. } => {
                self.exprs(period);
                if let Some(Expr { kind: ExprKind::Call(_, substeps), .. }) = method {
                    self.exprs(substeps);
                }
                self.block(block, None);
            }
            Item::Partition { kind, block, .. } => self.block(block, Some(usize::from(kind.text != "state"))),
            Item::Obstacle { rows, block, .. } => {
                if let Some((pattern, source)) = rows {
                    self.exprs([source]);
                    let is_file = matches!(&source.kind, ExprKind::Call(name, _) if name.text == "csv");
                    let kind = if is_file { Kind::Column } else { Kind::Local };
                    self.bind(&pattern.names, kind, extent.to(source.span), block.span);
                }
                self.block(block, None);
            }
            Item::Goal { within, block, .. } => {
                self.exprs(within);
                self.block(block, None);
            }
            Item::Claim { block, .. }
            | Item::Block { block, .. }
            | Item::Input { domain: Domain::Values(block), .. } => {
                self.block(block, None);
            }
            Item::Broken { .. } => self.unfinished_function(extent),
            Item::UseFile { .. } | Item::UseLibrary { .. } | Item::Network { .. } => {}
        }
    }

    /// A function's parameters are wanted most while its body is being typed, and so does not parse.
    fn unfinished_function(&mut self, extent: Span) {
        let written = tokens(&self.sources[extent.file].text[extent.range()]);
        if written.first().is_some_and(|token| token.text == "fn") {
            let head = written.iter().skip(2).take_while(|token| !token.closes());
            for token in head.filter(|token| token.kind == TokenKind::Word) {
                let span = Span { start: extent.start + token.start, end: extent.start + token.end(), ..extent };
                self.define(&Name { text: token.text.to_owned(), span }, Kind::Local, span, Some(extent));
            }
        }
    }

    /// From `first_variable` on, the names of a field's key are variables.
    fn block(&mut self, block: &Block, first_variable: Option<usize>) {
        for entry in &block.entries {
            match &entry.kind {
                EntryKind::Binding { binder, pattern, value } if binder.text == "let" => {
                    self.exprs([value]);
                    self.bind(
                        &pattern.names,
                        Kind::Local,
                        entry.span,
                        Span { start: entry.span.end + 1, ..block.span },
                    );
                }
                EntryKind::Binding { pattern, value, .. } | EntryKind::Assignment { pattern, value } => {
                    pattern.names.iter().for_each(|name| self.variable(name));
                    self.exprs([value]);
                }
                EntryKind::Field { key, value } => {
                    let variables = &key[first_variable.unwrap_or(key.len())..];
                    variables.iter().for_each(|name| self.variable(name));
                    let takes_keyword = crate::ide::glossary::at(&format!("value {}", key[0].text)).any(|term| {
                        matches!(value, FieldValue::Expr(Expr { kind: ExprKind::Name(word), .. }) if word == term.word)
                    });
                    match value {
                        _ if takes_keyword && variables.is_empty() => {}
                        FieldValue::Expr(expr) | FieldValue::Cuts(expr) => self.exprs([expr]),
                        FieldValue::Around { centres, radius } => self.exprs([centres, radius]),
                    }
                }
                EntryKind::Expr(expr) => self.exprs([expr]),
                EntryKind::Broken { .. } => {}
            }
        }
    }
}
