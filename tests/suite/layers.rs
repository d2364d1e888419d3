//! The real imports of `src/`: each folder keeps to its layer, and no files import each other in a circle.
//!
//! A path counts for the file that defines its item, through any re-exports.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Lowest first. A module may use those before it.
const LAYERS: &str = "parallel digest span file kernel diagnostic error spec lower format import syntax semantics \
                      search passes analyses emit output verify driver snapshot ide watch lsp cli";
/// The checker uses nothing that proposes or writes what it checks.
const NOT_FOR_VERIFY: [&str; 5] = ["search", "passes", "analyses", "emit", "output"];

type Name = Vec<String>;

#[derive(Default)]
struct File {
    /// The names of the items at its top level.
    defines: BTreeSet<String>,
    /// What each imported name stands for.
    aliases: BTreeMap<String, Name>,
    globs: Vec<Name>,
    /// Every path in its code. Re-exports are not among them.
    paths: BTreeSet<Name>,
    /// Those that hold more than a comment.
    lines: usize,
}

fn is_mark(token: Option<&TokenTree>, mark: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == mark)
}

impl File {
    fn import(&mut self, prefix: &Name, tree: &[TokenTree], is_reexport: bool) {
        for branch in tree.split(|token| is_mark(Some(token), ',')) {
            let words = branch.iter().filter(|token| matches!(token, TokenTree::Ident(_))).map(ToString::to_string);
            let words: Name = prefix.iter().cloned().chain(words).filter(|word| word != "self").collect();
            let path: Name = words.iter().take_while(|word| *word != "as").cloned().collect();
            match branch.last() {
                Some(TokenTree::Group(group)) => self.import(&path, &Vec::from_iter(group.stream()), is_reexport),
                Some(TokenTree::Punct(_)) => self.globs.push(path),
                Some(_) => {
                    self.paths.extend((!is_reexport).then(|| path.clone()));
                    self.aliases.insert(words.last().unwrap().clone(), path);
                }
                None => {}
            }
        }
    }

    fn scan(&mut self, code: TokenStream, is_top: bool) {
        let tokens = Vec::from_iter(code);
        let mut rest = &tokens[..];
        while let [token, after @ ..] = rest {
            let before = &tokens[..tokens.len() - rest.len()];
            rest = after;
            match token {
                TokenTree::Group(group) => self.scan(group.stream(), false),
                TokenTree::Ident(word) if word == "use" && !is_mark(after.first(), '<') => {
                    let end = after.iter().position(|token| is_mark(Some(token), ';')).unwrap();
                    let is_reexport = match before.last() {
                        Some(TokenTree::Group(group)) => group.delimiter() == Delimiter::Parenthesis,
                        other => other.is_some_and(|word| word.to_string() == "pub"),
                    };
                    self.import(&Name::new(), &after[..end], is_reexport);
                    rest = &after[end..];
                }
                TokenTree::Ident(word) => {
                    let keyword = before
                        .last()
                        .map(|last| if let TokenTree::Ident(last) = last { last.to_string() } else { String::new() });
                    let items = ["struct", "enum", "trait", "type", "fn", "const", "static"];
                    if keyword.is_some_and(|keyword| items.contains(&&*keyword)) {
                        self.defines.extend(is_top.then(|| word.to_string()));
                        continue;
                    }
                    let mut path = vec![word.to_string()];
                    while let [first, second, TokenTree::Ident(next), after @ ..] = rest
                        && is_mark(Some(first), ':')
                        && is_mark(Some(second), ':')
                    {
                        path.push(next.to_string());
                        rest = after;
                    }
                    // A single word in lower case is a variable or a method, unless it is called as a function.
                    let is_call = matches!(rest.first(), Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis);
                    if path.len() > 1
                        || path[0].starts_with(char::is_uppercase)
                        || (is_call && !is_mark(before.last(), '.'))
                    {
                        self.paths.insert(path);
                    }
                }
                _ => {}
            }
        }
    }
}

/// The files of the library and of the program, by module.
struct Sources(BTreeMap<Name, File>);

impl Sources {
    fn read() -> Self {
        let root = Path::new("src");
        let paths = walkdir::WalkDir::new(root).into_iter().map(|entry| entry.unwrap().into_path());
        let paths = paths.filter(|path| path.extension() == Some("rs".as_ref()) && *path != root.join("main.rs"));
        Self::of(paths.map(|path| {
            let name = path.strip_prefix(root).unwrap().with_extension("");
            (name.to_str().unwrap().replace('\\', "/"), std::fs::read_to_string(path).unwrap())
        }))
    }

    fn of(texts: impl IntoIterator<Item = (String, String)>) -> Self {
        let read = |(name, text): (String, String)| {
            let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//")).count();
            let mut file = File { lines, ..File::default() };
            file.scan(text.parse().unwrap(), true);
            (name.split('/').filter(|part| !["mod", "lib"].contains(part)).map(str::to_owned).collect(), file)
        };
        Self(texts.into_iter().map(read).collect())
    }

    /// The module that defines what `path` names in `module`. None if it is outside the package.
    fn resolve(&self, module: &Name, path: &[String], globs_left: usize) -> Option<Name> {
        let [first, rest @ ..] = path else { return Some(module.clone()) };
        let child = [module, &path[..1]].concat();
        let file = &self.0[module];
        match first.as_str() {
            "crate" | "rav" => self.resolve(&Name::new(), rest, globs_left),
            "super" => self.resolve(&module.split_last()?.1.to_vec(), rest, globs_left),
            _ if self.0.contains_key(&child) && !(rest.is_empty() && file.aliases.contains_key(first)) => {
                self.resolve(&child, rest, globs_left)
            }
            _ if file.defines.contains(first) => Some(module.clone()),
            _ => match file.aliases.get(first).filter(|target| target.len() > 1) {
                Some(target) => self.resolve(module, &[target, rest].concat(), globs_left),
                None => file
                    .globs
                    .iter()
                    .filter(|_| globs_left > 0)
                    .find_map(|glob| self.resolve(&self.resolve(module, glob, 0)?, path, globs_left - 1)),
            },
        }
    }

    fn used_by(&self, module: &Name) -> BTreeSet<Name> {
        let used = self.0[module].paths.iter().filter_map(|path| self.resolve(module, path, 3));
        used.filter(|used| used != module && !used.is_empty()).collect()
    }

    fn circles(&self) -> Vec<Vec<String>> {
        let mut graph = DiGraph::<_, ()>::new();
        let nodes: BTreeMap<_, _> = self.0.keys().map(|module| (module, graph.add_node(module.join("/")))).collect();
        for module in self.0.keys() {
            graph.extend_with_edges(self.used_by(module).iter().map(|used| (nodes[module], nodes[used])));
        }
        let circles = tarjan_scc(&graph).into_iter().filter(|files| files.len() > 1);
        circles.map(|files| files.into_iter().map(|file| graph[file].clone()).collect()).collect()
    }

    fn breaches(&self) -> Vec<String> {
        let layer = |module: &Name| {
            let found = LAYERS.split_whitespace().position(|layer| layer == module[0]);
            found.unwrap_or_else(|| panic!("`{}` has no layer", module[0]))
        };
        let mut breaches = Vec::new();
        for module in self.0.keys().filter(|module| !module.is_empty()) {
            for used in self.used_by(module) {
                if layer(&used) > layer(module) || (module[0] == "verify" && NOT_FOR_VERIFY.contains(&&*used[0])) {
                    breaches.push(format!("{} uses {}", module.join("/"), used.join("/")));
                }
            }
        }
        breaches
    }
}

#[test]
fn each_folder_keeps_to_its_layer() {
    assert_eq!(Sources::read().breaches(), Vec::<String>::new());
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(Sources::read().circles(), Vec::<Vec<String>>::new());
}

#[test]
fn imports_are_seen_through_reexports_globs_and_macros() {
    let files = [
        ("lib", "pub use passes::Pass as Stage;"),
        ("kernel/mod", "pub use sets::*;"),
        ("kernel/sets", "pub struct Set; fn show() { format!(\"{}\", crate::Stage::NAME); }"),
        ("passes/mod", "pub use pass::Pass;"),
        ("passes/pass", "use crate::kernel::{self}; pub struct Pass(kernel::Set);"),
        ("verify", "use super::{kernel::Set, passes::Pass};"),
    ];
    let sources = Sources::of(files.map(|(name, text)| (name.to_owned(), text.to_owned())));
    assert_eq!(sources.breaches(), ["kernel/sets uses passes/pass", "verify uses passes/pass"]);
    assert_eq!(sources.circles().len(), 1);
}

#[test]
fn the_docs_state_the_lines_that_verify_trusts() {
    let sources = Sources::read();
    let guarantees = std::fs::read_to_string("docs/guarantees.md").unwrap();
    let trusted = ["kernel", "verify", "format", "spec", "lower", "import", "syntax", "semantics"];
    for folder in trusted {
        let lines: usize = sources
            .0
            .iter()
            .filter(|(module, _)| module.first().is_some_and(|top| top == folder))
            .map(|(_, file)| file.lines)
            .sum();
        let row = guarantees.lines().find(|line| line.starts_with(&format!("| `{folder}` |"))).unwrap();
        let stated: usize = row.rsplit('|').nth(1).unwrap().trim().replace(',', "").parse().unwrap();
        assert!(stated.abs_diff(lines) <= lines / 20 + 50, "`{folder}` has {lines} lines, and the docs say {stated}");
    }
}
