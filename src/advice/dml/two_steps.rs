//! Two statements that one MERGE can replace: DELETE then INSERT, or UPDATE then INSERT of the missing rows.

use itertools::Itertools;
use spoolcast_algebra::{
    Action, Assignment, ColumnId, Comparison, DataType, Function, Id, JoinKind, Op, Query, Rel, ScalarId, SourceId,
    Symbols, TextType, Value,
};
use spoolcast_catalog::{Catalog, Table};
use spoolcast_sql as sql;

use super::merge::{Merge, NewValue, is_plain_statement};
use super::staged::{Import, StagedKeys, has_only_joins};
use crate::advice::finding::Fix;
use crate::advice::query::{QueryGraph, could_be_key, edit, holds_a_key};
use crate::whatif::Risk;

/// The MERGE for two statements while it is put together, from the operators of the INSERT.
pub(in crate::advice) struct TwoSteps<'a> {
    catalog: &'a Catalog,
    table: &'a Table,
    insert_text: &'a str,
    query: Query,
    risks: Vec<Risk>,
}

impl<'a> TwoSteps<'a> {
    /// One MERGE for a DELETE or UPDATE and the INSERT after it, with any conditions under which it does the same.
    pub fn merged(catalog: &'a Catalog, first_text: &str, insert_text: &'a str) -> Option<Fix> {
        let [first, insert] = [first_text, insert_text].map(|text| {
            let query = sql::query(catalog, text).ok()?;
            is_plain_statement(catalog, text, &query).then(|| QueryGraph::new(query))
        });
        let (first, insert) = first.zip(insert)?;
        let Action::Insert { table, name, values, creates: false } = &insert.query.action else { return None };
        // Through a view, the rows might have to pass its CHECK OPTION.
        if catalog.find_table(name) != Ok(*table) || first.query.target() != Some(*table) {
            return None;
        }
        let staged = StagedKeys::of(&first)?;
        let mut steps =
            Self { catalog, table: catalog.table(*table), insert_text, query: insert.query.clone(), risks: Vec::new() };
        let merge = match first.query.action {
            Action::Delete { .. } => steps.replacing_rows(&first, &staged, &insert, values)?,
            _ => steps.upserting(&first, &staged, &insert, values)?,
        };
        let text = sql::with_comments(first_text, &sql::with_comments(insert_text, &merge.sql(catalog)?));
        Some(Fix { risks: steps.risks, ..Fix::rewrite("one MERGE in place of both", text) })
    }

    fn replacing_rows(
        &mut self,
        delete: &QueryGraph,
        deleted: &StagedKeys,
        insert: &QueryGraph,
        values: &[Assignment],
    ) -> Option<Merge> {
        let [target_table, staging_table] = [deleted.target, deleted.staging].map(|it| delete.symbols()[it].table);
        let reads = |table| insert.symbols().sources().iter().any(|source| source.table == table);
        if reads(target_table) || !reads(staging_table) {
            return None;
        }
        let value_of = |position| values.iter().find(|value| value.position == position).map(|value| value.value);
        let key_values: Vec<ColumnId> = deleted.keys.iter().map(|&(key, _)| value_of(key)).collect::<Option<_>>()?;
        let positions = deleted.keys.iter().map(|&(position, _)| position).collect_vec();
        let keys =
            positions.iter().zip(&key_values).map(|(&at, &value)| (at, self.query.symbols.read(value))).collect_vec();
        let source = self.query.root;
        let target = edit::add_source(&mut self.query.symbols, &delete.symbols()[deleted.target]);
        let on = self.matching(target, &keys);
        let stored = self.query.rels.add(Rel::Scan(target));

        if !self.inserts_the_deleted_keys(delete, deleted, insert, &key_values) {
            // The rows that a filter of the INSERT leaves out are meant to go, even if today's load has none.
            if insert.terms.iter().filter(|term| term.items.len() == 1).count() > deleted.filters.len() {
                return None;
            }
            let staging = edit::add_source(&mut self.query.symbols, &delete.symbols()[deleted.staging]);
            let import =
                Import { catalog: self.catalog, from: delete.symbols(), sources: vec![(staging_table, staging)] };
            let (sought, condition) = import.keys(&mut self.query.symbols, deleted)?;
            let sought = (self.filtered(staging, condition), self.matching(target, &sought));
            let fact = "the INSERT brings back each key that the DELETE takes";
            self.assume_none_but(fact, stored, sought, (source, on))?;
            self.assume_none_but("the DELETE takes each key that the INSERT brings", stored, (source, on), sought)?;
        }
        let is_keyed = self.table.is_unique_on(|position| positions.contains(&position));
        if !is_keyed {
            if !could_be_key(self.catalog.statistics(target_table), &positions) {
                return None;
            }
            let matched = self.query.rels.add(Rel::Join { kind: JoinKind::Semi, on, inputs: [stored, source] });
            let columns = positions.iter().filter_map(|&at| self.query.symbols.table_column(target, at)).collect_vec();
            self.assume_distinct("no two of the replaced rows have the same key", matched, &columns)?;
        }
        // A key of the table refuses two such rows as MERGE does, unless it is a SET table and drops one.
        let refuses_repeats = is_keyed && self.table.multiset;
        if !refuses_repeats && !holds_a_key(self.catalog, &self.query, source, &key_values) {
            self.assume_distinct("no two of the new rows have the same key", source, &key_values)?;
        }
        self.assume_same_spelling(target, [stored, source], on, &keys)?;

        let mut updated = Vec::new();
        for (position, column) in self.table.columns.iter().enumerate().filter(|(at, _)| !positions.contains(at)) {
            let symbols = &mut self.query.symbols;
            updated.push(match value_of(position) {
                Some(value) => (position, symbols.read(value)),
                None if column.default.is_none() && column.nullable => {
                    (position, symbols.literal(Value::Null, column.ty))
                }
                None => return None,
            });
        }
        let inserted = values.iter().map(|value| (value.position, self.query.symbols.read(value.value))).collect();
        Some(Merge { query: self.query.clone(), source, target, on, updated, inserted })
    }

    /// Whether the INSERT takes the very rows and keys of the staging table that the DELETE does.
    fn inserts_the_deleted_keys(
        &self,
        delete: &QueryGraph,
        deleted: &StagedKeys,
        insert: &QueryGraph,
        key_values: &[ColumnId],
    ) -> bool {
        let Ok((_, staging)) = insert.tables().exactly_one() else { return false };
        let mut symbols = insert.symbols().clone();
        let import =
            Import { catalog: self.catalog, from: delete.symbols(), sources: vec![(symbols[staging].table, staging)] };
        let Some((keys, filter)) = import.keys(&mut symbols, deleted) else { return false };
        let is_same = |(&(_, sought), &value): (&NewValue, &ColumnId)| {
            let stored = insert.operand(insert.expression_of(value));
            [stored.plain, stored.converted].contains(&sought) && symbols[stored.plain].ty.fits(symbols[value].ty)
        };
        has_only_joins(insert)
            && keys.iter().zip(key_values).all(is_same)
            && filter == symbols.and(insert.terms.iter().map(|term| term.scalar))
    }

    fn upserting(
        &mut self,
        update: &QueryGraph,
        updated: &StagedKeys,
        insert: &QueryGraph,
        values: &[Assignment],
    ) -> Option<Merge> {
        let Action::Update { assignments, .. } = &update.query.action else { return None };
        let StagedKeys { target, staging, keys, filters } = StagedKeys::of(insert)?;
        let symbols = &mut self.query.symbols;
        let sources = [target, staging].map(|source| (symbols[source].table, source)).to_vec();
        let import = Import { catalog: self.catalog, from: update.symbols(), sources };
        let condition = symbols.and(filters);
        let is_key = |position| keys.iter().any(|&(key, _)| key == position);
        // With `IN` the UPDATE allows a key to be staged twice, which MERGE does not.
        let is_joined = update.terms.iter().all(|term| term.holds_in(update.items[0].nesting.region));
        if import.keys(symbols, updated)? != (keys.clone(), condition)
            || assignments.iter().any(|it| is_key(it.position))
        {
            return None;
        }
        let carried = |it: &Assignment| Some((it.position, import.scalar(symbols, update.expression_of(it.value))?));
        let updated = assignments.iter().map(carried).collect::<Option<_>>()?;
        let inserted = values.iter().map(|value| (value.position, insert.expression_of(value.value))).collect_vec();
        if !inserted.iter().all(|&(_, value)| symbols[value].columns.is_subset(&symbols[staging].columns)) {
            return None;
        }

        let on = self.matching(target, &keys);
        let source = self.filtered(staging, condition);
        let key_columns = keys.iter().map(|&(_, value)| self.query.symbols.column(value)).collect::<Option<Vec<_>>>();
        let is_distinct = key_columns.as_ref().is_some_and(|it| holds_a_key(self.catalog, &self.query, source, it));
        if !(is_distinct || self.table.multiset && is_joined) {
            self.assume_distinct("no two of the staged rows have the same key", source, &key_columns?)?;
        }
        Some(Merge { query: self.query.clone(), source, target, on, updated, inserted })
    }

    /// The condition that some of the target's columns have these values.
    fn matching(&mut self, target: SourceId, keys: &[NewValue]) -> ScalarId {
        let symbols = &mut self.query.symbols;
        let mut terms = Vec::new();
        for &(position, value) in keys {
            let stored = edit::read_column(symbols, self.catalog, target, position);
            terms.push(symbols.equal(stored, value));
        }
        symbols.and(terms)
    }

    fn filtered(&mut self, source: SourceId, condition: ScalarId) -> Id {
        let input = self.query.rels.add(Rel::Scan(source));
        if condition == ScalarId::TRUE { input } else { self.query.rels.add(Rel::Filter { condition, input }) }
    }

    fn assume_none(&mut self, fact: &str, rows: Query) -> Option<()> {
        let check = sql::inquiry(self.insert_text, &edit::counting(rows), self.catalog).ok()?;
        self.risks.push(Risk::unless(fact, check));
        Some(())
    }

    /// Assumes that each stored row with a match in one relation has one in another. Each comes with its condition.
    fn assume_none_but(&mut self, fact: &str, stored: Id, with: (Id, ScalarId), without: (Id, ScalarId)) -> Option<()> {
        let mut rows = self.query.clone();
        let matched = rows.rels.add(Rel::Join { kind: JoinKind::Semi, on: with.1, inputs: [stored, with.0] });
        rows.root = rows.rels.add(Rel::Join { kind: JoinKind::Anti, on: without.1, inputs: [matched, without.0] });
        self.assume_none(fact, rows)
    }

    fn assume_distinct(&mut self, fact: &str, rows: Id, columns: &[ColumnId]) -> Option<()> {
        self.assume_none(fact, edit::repeated(self.query.clone(), rows, columns.iter().copied().collect()))
    }

    /// A replaced row takes the new spelling of its key, such as `'AB'` for `'ab '`. An updated one keeps the old.
    fn assume_same_spelling(
        &mut self,
        target: SourceId,
        inputs: [Id; 2],
        on: ScalarId,
        keys: &[NewValue],
    ) -> Option<()> {
        let mut rows = self.query.clone();
        let mut differences = Vec::new();
        for &(position, value) in keys.iter().filter(|&&(at, _)| self.table.columns[at].ty.has_loose_equality()) {
            let stored = edit::read_column(&mut rows.symbols, self.catalog, target, position);
            differences.extend(spelled_apart(
                &mut rows.symbols,
                [stored, value],
                self.table.columns[position].ty.text()?,
            ));
        }
        if differences.is_empty() {
            return Some(());
        }
        let differs = rows.symbols.or(differences);
        let on = rows.symbols.and([on, differs]);
        rows.root = rows.rels.add(Rel::Join { kind: JoinKind::Inner, on, inputs });
        self.assume_none("the new keys have the case and the trailing blanks of the old", rows)
    }
}

/// The ways in which two equal texts of one type can differ.
fn spelled_apart(symbols: &mut Symbols, texts: [ScalarId; 2], ty: TextType) -> Vec<ScalarId> {
    let mut differ_in = |op: Op, ty: DataType| {
        let [a, b] = texts.map(|text| symbols.add(op.clone(), &[text], ty));
        symbols.compare(a, Comparison::Ne, b)
    };
    let mut differences = Vec::new();
    if !ty.case_specific {
        let exact = DataType::Text(TextType { case_specific: true, ..ty });
        differences.push(differ_in(Op::Cast { format: None, implicit: false }, exact));
    }
    if ty.varying {
        differences.push(differ_in(Op::Function(Function::CharLength), DataType::Integer));
    }
    differences
}
