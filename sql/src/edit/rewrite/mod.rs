//! A rewrite as an edit of the user's own statement: a three-way merge of parts, by what they mean.
//!
//! The rewrite comes printed in full, and so does the *base*: the statement without the rewrite. Where the two differ,
//! the user's text is changed. Where they agree it stays, however it differs from both.
//!
//! | Part | Job |
//! |---|---|
//! | `text/` | Tokens, changes to them, and the comments that those displace |
//! | `outline/` | Each version as queries, blocks, entries of FROM and terms |
//! | `naming.rs`, `descriptions.rs` | First, names for the derived tables and columns that the rewrite has made |
//! | `editor/`, `habits.rs` | Then the merge, with new SQL in the user's style |
//! | `layout.rs` | Last, the line breaks of what has changed |
//!
//! All of this guesses. The caller must show that an edit means what the full print means before it offers one.

mod descriptions;
mod editor;
mod habits;
mod layout;
mod naming;
mod outline;
mod text;

use itertools::Itertools;
use spoolcast_catalog::Catalog;

use crate::text::lexer;
use editor::{DerivedTerms, EditStyle, Reuse};
use outline::{Outline, outline};
pub use text::comments::with_comments;
use text::draft::Draft;
use text::tokens::indented;

/// From the one that keeps most to the one that guesses least.
const STYLES: [EditStyle; 3] = [
    EditStyle { derived_terms: DerivedTerms::LeftOut, reuse: Reuse::Text },
    EditStyle { derived_terms: DerivedTerms::Written, reuse: Reuse::Text },
    EditStyle { derived_terms: DerivedTerms::Written, reuse: Reuse::Nothing },
];

/// Offers `accept` edits of the statement `written` that may mean what `rewritten` means, the smallest first, until it
/// takes one. Each has all the statement's comments.
///
/// `rewritten` is as [`rewritten`](crate::rewritten) prints it, and `base` is the same print of the statement without
/// the rewrite. An edit is a guess, to be offered only once it is shown to be right.
///
/// ```
/// use spoolcast_sql::{catalog, find_edit, query, rewritten};
///
/// let catalog = catalog("CREATE TABLE sale (id INTEGER, amount INTEGER);")?;
/// let written = "sel amount /* net */ from sale where id + 1 = 3 and amount between 1 and 9;";
/// let base = rewritten(written, &query(&catalog, written)?, &catalog)?;
/// let rewrite = base.replace("sale.id + 1 = 3", "sale.id = 2");
/// let edit = find_edit(&catalog, written, Some(&base), &rewrite, Some);
/// assert_eq!(edit.unwrap(), "sel amount /* net */ from sale where id = 2 and amount between 1 and 9;");
/// # Ok::<(), spoolcast_sql::Error>(())
/// ```
pub fn find_edit<T>(
    catalog: &Catalog,
    written: &str,
    base: Option<&str>,
    rewritten: &str,
    accept: impl FnMut(String) -> Option<T>,
) -> Option<T> {
    let written = outline(written, Some(catalog))?;
    let named = naming::renamed(&outline(rewritten, None)?, &written);
    let new = outline(&named, Some(catalog))?;
    let base = base.and_then(|base| outline(base, Some(catalog)));
    // Without the base, Teradata's own changes are written too.
    let attempts = base.iter().map(Some).chain([None]).cartesian_product(STYLES);
    attempts.filter_map(|(base, style)| edit(&written, &new, base, style)).unique().find_map(accept)
}

/// The full print of a rewrite of `written`, with its new derived tables and columns named for what they hold. Like an
/// edit, this is a guess.
pub fn with_telling_names(written: &str, rewritten: &str) -> Option<String> {
    Some(naming::renamed(&outline(rewritten, None)?, &outline(written, None)?))
}

/// SQL whose lines end with `line_end`, except inside literals and comments.
pub fn with_line_ends(sql: &str, line_end: &str) -> String {
    indented(sql, "", line_end)
}

fn edit(written: &Outline, new: &Outline, base: Option<&Outline>, style: EditStyle) -> Option<String> {
    let body = editor::edited_body(written, new, base, style)?;
    let modifiers = &written.text.text[..written.text.start(written.body_start)];
    let sql = format!("{modifiers}{}{body}", view_locks(written, new, &body));
    let mut sql = without_unread_queries(written, sql)?;
    if !sql.ends_with(';') {
        sql.push(';');
    }
    Some(with_comments(written.text.text, &layout::laid_out(written, sql)?))
}

/// The locks that the print adds for the tables of the views that it opens, as far as an edit names those tables too.
fn view_locks(written: &Outline, new: &Outline, edited: &str) -> String {
    let added = new.text.slice(&(written.body_start..new.body_start));
    let tokens = lexer::spellings(edited).collect_vec();
    let is_needed = |lock: &&str| {
        let table =
            lexer::spellings(lock).skip(["LOCKING", "TABLE"].len()).take_while(|&word| word != "FOR").collect_vec();
        tokens.windows(table.len().max(1)).any(|own| own.iter().zip(&table).all(|(a, b)| a.eq_ignore_ascii_case(b)))
    };
    added.lines().filter(is_needed).map(|lock| [lock, written.text.line_end()].concat()).collect()
}

/// `sql` without the WITH queries whose readers an edit has removed.
fn without_unread_queries(written: &Outline, mut sql: String) -> Option<String> {
    let is_read = |outline: &Outline, name| outline.entries.iter().any(|entry| entry.table.as_ref() == Some(name));
    for own in written.queries[written.root()].with.iter().rev().filter(|own| is_read(written, &own.name)) {
        let edited = outline(&sql, None)?;
        let root = &edited.queries[edited.root()];
        let Some(entry) = root.with.iter().find(|entry| entry.name == own.name) else { continue };
        if edited.entries.iter().all(|reader| reader.table.as_ref() != Some(&own.name)) {
            let mut draft = Draft::new(&edited.text);
            match root.with.len() {
                1 => draft.remove(&(root.tokens.start..entry.tokens.end)),
                _ => draft.remove_from_list(&entry.tokens, ","),
            }
            sql = draft.text_of(&edited.text.all());
        }
    }
    Some(sql)
}
