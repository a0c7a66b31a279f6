//! Within each crate, imports run one way between its folders, and name the module that they come from.
//!
//! The source is read as tokens, so paths in expressions and macro calls count, and those in comments do not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use walkdir::WalkDir;

/// The folders of the crates that are checked.
const CRATES: &[&str] = &[
    ".",
    "algebra",
    "catalog",
    "experiments",
    "import",
    "model",
    "python",
    "replay",
    "report",
    "rules",
    "sql",
    "tpch",
];

/// A file's path under `src/`, with `/` between its parts, and its text.
type SourceFile = (String, String);

fn source_files(crate_folder: &str) -> Vec<SourceFile> {
    let root = Path::new(crate_folder).join("src");
    let mut files = Vec::new();
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(&root).unwrap().iter().map(|part| part.display()).join("/");
            files.push((name, std::fs::read_to_string(&path).unwrap()));
        }
    }
    files
}

/// The path of a file's module, which is empty for a crate's root.
fn module_of(file: &str) -> ItemPath {
    match file.trim_end_matches(".rs").trim_end_matches("/mod") {
        "" | "lib" | "main" => Vec::new(),
        module => module.split('/').map(String::from).collect(),
    }
}

/// A path from a crate's root.
type ItemPath = Vec<String>;

/// Adds the paths that some code in `module` starts with `crate` or `super`.
fn find_paths(code: TokenStream, module: &[String], paths: &mut BTreeSet<ItemPath>) {
    let tokens = code.into_iter().collect_vec();
    for (at, token) in tokens.iter().enumerate() {
        match (&tokens[..at], token) {
            ([.., TokenTree::Ident(keyword), name], TokenTree::Group(group)) if keyword == "mod" => {
                find_paths(group.stream(), &[module, &[name.to_string()]].concat(), paths);
            }
            // `$crate` is for other crates, which can reach only what the root exports.
            ([.., TokenTree::Punct(mark)], _) if mark.as_char() == '$' => {}
            // The rest of a path that has been followed.
            ([.., TokenTree::Ident(word), _, _], _) if is_path_start(word) && is_separator(&tokens[at - 2..]) => {}
            (_, TokenTree::Group(group)) => find_paths(group.stream(), module, paths),
            (_, TokenTree::Ident(word)) if is_path_start(word) && is_separator(&tokens[at + 1..]) => {
                follow_path(&tokens[at..], module.to_vec(), paths);
            }
            _ => {}
        }
    }
}

fn is_path_start(word: &Ident) -> bool {
    word == "crate" || word == "super"
}

/// Whether some tokens start with `::`.
fn is_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [TokenTree::Punct(a), TokenTree::Punct(b), ..] if a.as_char() == ':' && b.as_char() == ':')
}

/// Follows a path or a tree of `use` onwards from `path`, and adds where it ends.
fn follow_path(tokens: &[TokenTree], mut path: ItemPath, paths: &mut BTreeSet<ItemPath>) {
    let Some((first, rest)) = tokens.split_first() else { return };
    match first {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            let inner = group.stream().into_iter().collect_vec();
            for branch in inner.split(|token| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ',')) {
                follow_path(branch, path.clone(), paths);
            }
            return;
        }
        TokenTree::Ident(word) if word == "crate" => path.clear(),
        TokenTree::Ident(word) if word == "super" => _ = path.pop(),
        name => path.push(name.to_string()),
    }
    if is_separator(rest) {
        follow_path(&rest[2..], path, paths);
    } else {
        paths.insert(path);
    }
}

/// What is wrong with the imports of one crate.
fn faults(files: &[SourceFile]) -> Vec<String> {
    let paths = files.iter().flat_map(|(file, _)| Path::new(file).ancestors());
    let modules: BTreeSet<ItemPath> = paths.map(|path| module_of(path.to_str().unwrap())).collect();
    let is_folder = |module: &str| files.iter().any(|(file, _)| file.starts_with(&format!("{module}/")));
    let mut faults = Vec::new();
    // An import joins the two modules side by side in which its ends lie. Each has the first file that makes it.
    let mut imports = BTreeMap::<(String, String), &str>::new();
    for (file, text) in files {
        let module = module_of(file);
        let mut paths = BTreeSet::new();
        find_paths(text.parse().unwrap(), &module, &mut paths);
        let mut through_root = BTreeSet::new();
        for path in paths {
            let Some(fork) = module.iter().zip(&path).position(|(own, other)| own != other) else { continue };
            if modules.contains(&path[..=fork]) {
                imports.entry((module[..=fork].join("/"), path[..=fork].join("/"))).or_insert(file);
            } else if fork == 0 {
                through_root.insert(path[0].clone());
            }
        }
        if !through_root.is_empty() {
            faults.push(format!("{file} imports through the crate's root: {}", through_root.iter().join(", ")));
        }
    }
    let graph: DiGraphMap<&str, &str> = imports.iter().map(|((from, to), &file)| (&from[..], &to[..], file)).collect();
    for circle in tarjan_scc(&graph) {
        if circle.len() > 1 && circle.iter().any(|module| is_folder(module)) {
            let edges = graph.all_edges().filter(|(from, to, _)| circle.contains(from) && circle.contains(to));
            let edges = edges.map(|(_, to, file)| format!("{file} -> {to}")).sorted().join(", ");
            faults.push(format!("a circle crosses a folder: {edges}"));
        }
    }
    faults
}

fn faults_of(files: &[(&str, &str)]) -> Vec<String> {
    faults(&files.iter().map(|&(file, text)| (file.into(), text.into())).collect_vec())
}

#[test]
fn imports_run_one_way_in_each_crate() {
    let mut found = Vec::new();
    for folder in CRATES {
        found.extend(faults(&source_files(folder)).iter().map(|fault| format!("{folder}/src: {fault}")));
    }
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

#[test]
fn a_circle_through_a_folder_is_found_however_it_is_written() {
    for import in [
        "use crate::print::Page;",
        "use crate::{parse::{Token, Word}, print::{self, Page}};",
        "use super::super::print::Page;",
        "use super::{Token, super::print};",
        "mod tests { use super::super::super::print::*; }",
        "fn page() { println!(\"{}\", crate::print::page()); }",
    ] {
        let files =
            [("parse/words.rs", import), ("print.rs", "use super::bind;"), ("bind/mod.rs", "use crate::parse;")];
        let circle = "a circle crosses a folder: bind/mod.rs -> parse, parse/words.rs -> print, print.rs -> bind";
        assert_eq!(faults_of(&files), [circle], "{import}");
    }
}

#[test]
fn a_circle_within_a_folder_is_found_if_it_crosses_another() {
    let files = [("sql/parse/words.rs", "use crate::sql::print::Page;"), ("sql/print.rs", "use super::parse::Word;")];
    let circle = "a circle crosses a folder: sql/parse/words.rs -> sql/print, sql/print.rs -> sql/parse";
    assert_eq!(faults_of(&files), [circle]);
}

#[test]
fn an_import_through_the_root_is_found() {
    for (import, name) in [("use crate::{Page, print};", "Page"), ("use super::Page;", "Page"), ("use crate::*;", "*")]
    {
        let files = [("lib.rs", "pub use crate::print::Page;"), ("parse/mod.rs", import), ("print.rs", "")];
        assert_eq!(faults_of(&files), [format!("parse/mod.rs imports through the crate's root: {name}")]);
    }
}

#[test]
fn files_side_by_side_may_import_each_other() {
    let files = [
        ("page.rs", "use crate::line::Line; mod tests { use super::*; }"),
        ("line.rs", "use crate::{page::Page, parse::Word};"),
        ("parse/mod.rs", "/// See [`crate::page`].\npub(crate) use words::Word; pub(super) struct Token;"),
        ("parse/words.rs", "use super::Token;"),
    ];
    assert_eq!(faults_of(&files), [""; 0]);
}
