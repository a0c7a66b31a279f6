//! The outline of FROM: its entries, how they are joined, and the columns that they give.

use spoolcast_algebra::{Action, Name};
use spoolcast_catalog::Object;

use super::outlining::Outliner;
use super::{BlockId, Clause, Contents, Entry, EntryId, Field, Join, Key, QueryId, key_of};
use crate::ast::{Expr, Ident, JoinKind, ObjectName, Source};
use crate::read;
use crate::text::names::object_name;

const JOIN_WORDS: [&str; 8] = [",", "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "OUTER", "CROSS"];

/// The printer numbers a label that is taken, as `sale_2`.
fn label_key(label: &Name) -> Key {
    let numbered = label.as_str().rsplit_once('_').filter(|(_, number)| number.parse::<u8>().is_ok());
    key_of(Name::new(numbered.map_or(label.as_str(), |(stem, _)| stem)))
}

pub fn stored_field(label: &Name, name: Name) -> Field {
    let key = key_of((label_key(label), &name));
    Field { name, key, origins: vec![key] }
}

impl Outliner<'_, '_> {
    pub fn fields_of(&self, query: QueryId, renamed: &[Ident]) -> Vec<Field> {
        let first = self.outline.first_branch(query);
        renaming(first.items.iter().map(|item| item.field.clone()).collect(), renamed)
    }

    pub fn source(&mut self, block: BlockId, source: &Source, join: Join) -> Option<()> {
        let (inside, label, table, query, fields) = match *source {
            Source::Join { kind, sides, on } => return self.join(block, kind, sides, on, join),
            Source::Timed(source, _) => return self.source(block, source, join),
            Source::Derived { query, alias, columns } => {
                let id = self.query(query, self.outline.blocks[block].outer)?;
                (query.span, alias?.name(), None, Some(id), self.fields_of(id, columns))
            }
            Source::Named { name, alias, columns } => {
                let label = alias.unwrap_or(name.name).name();
                let named =
                    self.named.iter().rev().find(|(own, ..)| name.database.is_none() && name.name.is(own.as_str()));
                let (query, fields) = match named {
                    Some((_, query, fields)) => (Some(*query), fields.clone()),
                    None => (None, self.columns(&name).into_iter().map(|name| stored_field(&label, name)).collect()),
                };
                (name.span(), label, Some(name.name.name()), query, renaming(fields, columns))
            }
            Source::Function(_) | Source::Pivot(_) | Source::Unpivot(_) => return None,
        };
        let span = self.entry_spans.iter().find(|span| span.start <= inside.start && inside.end <= span.end);
        let tokens = self.tokens(span.copied().unwrap_or(inside));
        let lead_length = (0..tokens.start).rev().take_while(|&at| self.outline.text.is_any(at, &JOIN_WORDS)).count();
        let contents = match query {
            Some(query) => self.outline.queries[query].contents.clone(),
            None => Contents { tables: vec![key_of((&table, label_key(&label)))], terms: Vec::new() },
        };
        let lead = tokens.start - lead_length..tokens.start;
        self.outline.blocks[block].entries.push(self.outline.entries.len());
        let entry = Entry { end: tokens.end, tokens, lead, join, block, label, table, query, fields, contents };
        self.outline.entries.push(entry);
        Some(())
    }

    fn join(
        &mut self,
        block: BlockId,
        kind: JoinKind,
        sides: &[Source; 2],
        on: Option<&Expr>,
        outer: Join,
    ) -> Option<()> {
        let is_plain = outer != Join::Fixed && !matches!(sides[1], Source::Join { .. });
        let (left, right) = match kind {
            JoinKind::Inner if is_plain => (outer, Join::Inner),
            JoinKind::Left if is_plain => (outer, Join::Left),
            JoinKind::Inner | JoinKind::Left => (outer, Join::Fixed),
            JoinKind::Right | JoinKind::Full => (Join::Fixed, Join::Fixed),
        };
        self.source(block, &sides[0], left)?;
        self.source(block, &sides[1], right)?;
        let last: EntryId = *self.outline.blocks[block].entries.last()?;
        if let Some(on) = on {
            self.outline.entries[last].end = self.tokens(on.span).end;
        }
        self.terms(block, Clause::On(last), on)
    }

    /// Those of a table or view.
    fn columns(&self, name: &ObjectName) -> Vec<Name> {
        let Some(catalog) = self.catalog else { return Vec::new() };
        if let Some((_, &Object::Table(table))) = catalog.find_in(&name.owned(), catalog.database.as_ref()) {
            return catalog.table(table).columns.iter().map(|column| column.name.clone()).collect();
        }
        match read::query(catalog, &format!("SELECT * FROM {}", object_name(&name.owned()))).map(|query| query.action) {
            Ok(Action::Select { outputs, .. }) => outputs.into_iter().map(|output| output.name).collect(),
            _ => Vec::new(),
        }
    }
}

fn renaming(mut fields: Vec<Field>, names: &[Ident]) -> Vec<Field> {
    for (field, name) in fields.iter_mut().zip(names) {
        field.name = name.name();
    }
    fields
}
