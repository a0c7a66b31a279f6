//! Within each crate, imports run one way between its folders, and name the module that they come from.
//!
//! The source is read as tokens, so paths in expressions and macro calls count, and those in comments do not.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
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
fn module_of(file: &str) -> Vec<&str> {
    match file.trim_end_matches(".rs").trim_end_matches("/mod") {
        "lib" | "main" => Vec::new(),
        module => module.split('/').collect(),
    }
}

/// Adds the names that some code takes from its crate's root. Its module is `depth` levels below that root.
fn find_root_names(code: TokenStream, depth: usize, names: &mut BTreeSet<String>) {
    let tokens = code.into_iter().collect_vec();
    for (at, token) in tokens.iter().enumerate() {
        let (before, rest) = tokens.split_at(at);
        match token {
            TokenTree::Group(group) => {
                let is_module = matches!(before, [.., TokenTree::Ident(keyword), _] if keyword == "mod");
                find_root_names(group.stream(), depth + usize::from(is_module), names);
            }
            // `$crate` is for other crates, which can reach only what the root exports.
            _ if matches!(before, [.., TokenTree::Punct(mark)] if mark.as_char() == '$') => {}
            TokenTree::Ident(word) if word == "crate" || word == "super" => follow_path(rest, depth, names),
            _ => {}
        }
    }
}

/// Follows a path or a tree of `use` from a module at `depth`, and adds the names that it takes from the root.
fn follow_path(path: &[TokenTree], depth: usize, names: &mut BTreeSet<String>) {
    match path {
        [TokenTree::Ident(word), TokenTree::Punct(first), TokenTree::Punct(second), rest @ ..]
            if (word == "crate" || word == "super") && first.as_char() == ':' && second.as_char() == ':' =>
        {
            let depth = if word == "crate" { 0 } else { depth.saturating_sub(1) };
            follow_path(rest, depth, names);
        }
        // As in `pub(crate)`.
        [TokenTree::Ident(word), ..] if word == "crate" || word == "super" => {}
        [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Brace => {
            let tokens = group.stream().into_iter().collect_vec();
            for branch in tokens.split(|token| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ',')) {
                follow_path(branch, depth, names);
            }
        }
        [name, ..] if depth == 0 => {
            names.insert(name.to_string());
        }
        _ => {}
    }
}

/// What is wrong with the imports of one crate.
fn faults(files: &[SourceFile]) -> Vec<String> {
    let modules: BTreeSet<&str> = files.iter().filter_map(|(file, _)| module_of(file).first().copied()).collect();
    let folders: BTreeSet<&str> = files.iter().filter_map(|(file, _)| Some(file.split_once('/')?.0)).collect();
    let mut faults = Vec::new();
    // Each edge has the first file that makes it.
    let mut imports = DiGraphMap::<&str, &str>::new();
    for (file, text) in files {
        let module = module_of(file);
        let Some(&importer) = module.first() else { continue };
        let mut names = BTreeSet::new();
        find_root_names(text.parse().unwrap(), module.len(), &mut names);
        let mut through_root = Vec::new();
        for name in names {
            match modules.get(name.as_str()) {
                None => through_root.push(name),
                Some(&imported) if imported == importer || imports.contains_edge(importer, imported) => {}
                Some(&imported) => _ = imports.add_edge(importer, imported, file),
            }
        }
        if !through_root.is_empty() {
            faults.push(format!("{file} imports through the crate's root: {}", through_root.join(", ")));
        }
    }
    for circle in tarjan_scc(&imports) {
        if circle.len() > 1 && circle.iter().any(|module| folders.contains(module)) {
            let edges = imports.all_edges().filter(|(from, to, _)| circle.contains(from) && circle.contains(to));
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
