//! Names that say what a new derived table and its columns hold, in place of the printer's `dt1` and `field_2`.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use spoolcast_algebra::Name;

use super::descriptions::{AGGREGATES, column_name, condition_of, table_names};
use super::outline::{Entry, EntryId, Field, Item, Key, Outline, QueryId};
use super::text::draft::Draft;
use crate::text::lexer::unquote;
use crate::text::names::{is_reserved, name};

struct Renaming<'o> {
    new: &'o Outline<'o>,
    /// The words of the user's text.
    users: FxHashSet<Name>,
    /// Those, the rewrite's, and the names given so far.
    taken: FxHashSet<Name>,
    /// A column keeps its name through the derived tables that pass it on.
    columns: FxHashMap<(Key, Name), Name>,
    labels: FxHashMap<EntryId, Name>,
    draft: Draft<'o>,
}

/// Whether a name is a stem with at most a number after it.
fn is_numbered(name: &Name, stem: &str) -> bool {
    let number = name.as_str().strip_prefix(stem);
    number.is_some_and(|number| number.bytes().all(|byte| byte == b'_' || byte.is_ascii_digit()))
}

/// The `amount` of `amount_2`.
fn stem_of(name: &Name) -> Option<Name> {
    let (stem, number) = name.as_str().rsplit_once('_')?;
    number.parse::<u32>().ok().map(|_| Name::new(stem))
}

fn words(outline: &Outline) -> FxHashSet<Name> {
    let word = |token: &str| if token.starts_with('"') { Name::new(unquote(token)) } else { Name::new(token) };
    outline.text.all().map(|at| word(outline.text.token(at))).collect()
}

/// The text of a printed rewrite with better names for those that the printer has made up.
pub fn renamed(new: &Outline, written: &Outline) -> String {
    let users = words(written);
    let mut renaming = Renaming {
        new,
        taken: &users | &words(new),
        users,
        columns: FxHashMap::default(),
        labels: FxHashMap::default(),
        draft: Draft::new(&new.text),
    };
    // Each query comes after those that it reads.
    for query in 0..new.root() {
        if let Some(reader) = new.entries.iter().find(|entry| entry.query == Some(query)) {
            renaming.name_columns(query, reader);
        }
    }
    renaming.name_tables();
    renaming.label_merged_readings(written);
    renaming.rename_references();
    renaming.draft.text_of(&new.text.all())
}

impl Renaming<'_> {
    fn fresh(&mut self, stem: &str) -> Name {
        let numbered = (2..).map(|number| Name::new(format!("{stem}_{number}")));
        let mut candidates = [Name::new(stem)].into_iter().chain(numbered).filter(|name| !is_reserved(name.as_str()));
        candidates.find(|name| self.taken.insert(name.clone())).unwrap_or_default()
    }

    fn rename(&mut self, at: usize, to: &Name) {
        self.draft.replace(&(at..at + 1), &name(to));
    }

    fn new_name_of(&self, field: &Field) -> Option<&Name> {
        self.columns.get(&(field.key, field.name.clone()))
    }

    /// Whether the printer or a rule has had to make a name up, or to number it.
    fn is_made_up(&self, column: &Name) -> bool {
        let says_nothing = is_numbered(column, "field") || stem_of(column).is_some() || is_reserved(column.as_str());
        says_nothing && !self.users.contains(column)
    }

    fn telling_name_of(&self, field: &Field) -> Option<Name> {
        let own = Some(&field.name).filter(|own| !own.as_str().is_empty() && !self.is_made_up(own));
        self.new_name_of(field).or(own).cloned()
    }

    fn has_made_up_label(&self, entry: &Entry) -> bool {
        match &entry.table {
            Some(table) => entry.query.is_some() && !self.users.contains(table),
            None => is_numbered(&entry.label, "dt") && !self.users.contains(&entry.label),
        }
    }

    fn name_columns(&mut self, query: QueryId, reader: &Entry) {
        let new = self.new;
        let items = &new.first_branch(query).items;
        let is_shared = reader.table.is_some();
        let is_new_table = self.has_made_up_label(reader);
        let numbered = items.iter().map(|item| &item.field.name).filter(|own| self.is_made_up(own));
        let shared_stems = numbered.filter_map(stem_of).collect_vec();
        let mut in_use = items.iter().map(|item| item.field.name.clone()).collect_vec();
        for item in items.iter().filter(|item| item.has_alias()) {
            let own = &item.field.name;
            let is_computed = !item.value.is_column();
            let alias = self.alias_in_reader(reader, item).filter(|alias| alias == own || !in_use.contains(alias));
            let alias = alias.filter(|_| !is_shared);
            // Of several totals that each take some of the rows, none is `amount`.
            let is_vague = shared_stems.contains(own) || (is_shared && is_new_table) || !self.users.contains(own);
            let needs_name = self.is_made_up(own) || (is_vague && condition_of(new, item).is_some());
            // A column that is named after what it is computed from is better named as its reader has it.
            let is_borrowed = is_computed && (is_new_table || !self.users.contains(own));
            let better = match (self.new_name_of(&item.field), alias) {
                (Some(given), _) => given.clone(),
                (None, Some(alias)) if needs_name || is_borrowed => alias,
                _ if needs_name => self.fresh(&column_name(new, item, &|field| self.telling_name_of(field))),
                _ => continue,
            };
            self.rename(item.tokens.end - 1, &better);
            in_use.push(better.clone());
            self.columns.insert((item.field.key, own.clone()), better);
        }
    }

    /// The name of the item that the reader of a derived table makes of one of its columns, and of nothing else.
    fn alias_in_reader(&self, reader: &Entry, column: &Item) -> Option<Name> {
        let new = self.new;
        let reads_only_column = |item: &&Item| {
            let read = new.references_in(&item.tokens).iter().map(|own| (own.field.key, &own.field.name));
            read.dedup().eq([(column.field.key, &column.field.name)])
        };
        // The zero for a missing row leaves a total what it is. Arithmetic does not.
        let keeps_meaning = |item: &&Item| {
            let mut tokens = item.value.tokens.clone();
            item.value.is_column()
                || (new.text.is_any(tokens.start, &["COALESCE"]) && !tokens.any(|at| new.text.is_any(at, &AGGREGATES)))
        };
        let passing = new.blocks[reader.block].items.iter().filter(reads_only_column).filter(keeps_meaning);
        let mut names = passing.map(|item| &item.field.name);
        names.find(|own| !own.as_str().is_empty() && !self.is_made_up(own) && name(own) == own.as_str()).cloned()
    }

    fn name_tables(&mut self) {
        let new = self.new;
        let readers = new.entries.iter().enumerate().filter(|(_, entry)| self.has_made_up_label(entry)).collect_vec();
        let queries = readers.iter().filter_map(|(_, entry)| entry.query).unique().collect_vec();
        let wishes = queries.iter().map(|&query| table_names(new, query, &|field| self.telling_name_of(field)));
        let wishes = wishes.collect_vec();
        let demand = wishes.iter().map(|[usual, _]| usual).counts();
        for (&query, [usual, detailed]) in queries.iter().zip(&wishes) {
            let table = self.fresh(if demand[usual] == 1 { usual } else { detailed });
            if let Some(definition) = new.queries[new.root()].with.iter().find(|named| named.query == query) {
                self.rename(definition.tokens.start, &table);
            }
            for &(id, entry) in readers.iter().filter(|(_, entry)| entry.query == Some(query)) {
                let is_later_reader = entry.table.is_some() && entry.has_alias();
                let label = if is_later_reader { self.fresh(table.as_str()) } else { table.clone() };
                if is_later_reader {
                    self.rename(entry.tokens.start, &table);
                }
                self.rename(entry.tokens.end - 1, &label);
                self.labels.insert(id, label);
            }
        }
    }

    /// Where two readings of a table have become one, that gets the alias of the one that the select list reads most.
    fn label_merged_readings(&mut self, written: &Outline) {
        let new = self.new;
        let aliased = new.entries.iter().enumerate().filter(|(_, entry)| entry.query.is_none() && entry.has_alias());
        for (id, entry) in aliased {
            let is_it = |own: &&Entry| own.label == entry.label && own.table == entry.table;
            let Ok(own) = written.entries.iter().filter(is_it).exactly_one() else { continue };
            let block = &written.blocks[own.block];
            let read = block.items.iter().flat_map(|item| written.entries_read(&item.tokens)).counts();
            let is_merged =
                |other: &Entry| other.table == own.table && new.entries.iter().all(|kept| kept.label != other.label);
            let readings = block.entries.iter().map(|&other| (&written.entries[other], read.get(&other)));
            let readings = readings.filter(|(other, _)| is_it(other) || is_merged(other));
            if let Some((most_read, _)) = readings.max_by_key(|&(other, reads)| (reads, is_it(&other)))
                && most_read.label != entry.label
                && !self.labels.values().contains(&most_read.label)
            {
                self.rename(entry.tokens.end - 1, &most_read.label);
                self.labels.insert(id, most_read.label.clone());
            }
        }
    }

    fn rename_references(&mut self) {
        let new = self.new;
        for reference in &new.references {
            if let Some(label) = reference.entry.and_then(|entry| self.labels.get(&entry)).cloned() {
                self.rename(reference.tokens.start, &label);
            }
            if let Some(column) = self.new_name_of(&reference.field).cloned() {
                self.rename(reference.tokens.end - 1, &column);
            }
        }
        for (id, block) in new.blocks.iter().enumerate().filter(|(_, block)| block.is_select) {
            let is_result = new.queries[new.root()].branches[0] == id;
            for item in block.items.iter().filter(|item| item.value.is_column()) {
                let last_word = |end: usize| self.draft.text_of(&(end - 1..end));
                let column = last_word(item.value.tokens.end);
                if item.has_alias() && last_word(item.tokens.end) == column {
                    self.draft.remove(&(item.value.tokens.end..item.tokens.end));
                } else if !item.has_alias() && is_result && self.users.contains(&item.field.name) {
                    let own_name = name(&item.field.name);
                    if !column.eq_ignore_ascii_case(&own_name) {
                        self.draft.append(item.tokens.end, &format!(" AS {own_name}"));
                    }
                }
            }
        }
    }
}
