//! INSERT, UPDATE, DELETE and MERGE.

use bumpalo::Bump;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{
    Assignment, ColumnId, ColumnSet, JoinKind, Matched, Name, ObjectName, Output, Rel, SourceId, TableId,
};
use spoolcast_catalog::Object;

use super::block::{Block, Entry, Place, Stage};
use super::layout::{conjunction, list, nested};
use super::{Printer, cannot, table};
use crate::bind::Binder;
use crate::error::Result;
use crate::parse::{self, Parser};
use crate::text::names::{name, object_name};

impl<'q> Printer<'q> {
    pub(super) fn insert(
        &mut self,
        table: TableId,
        target: &ObjectName,
        values: &[Assignment],
        creates: bool,
    ) -> Result<String> {
        let id = table;
        let table = self.catalog.table(table);
        let root = self.query.root;
        let name_of = |value: &Assignment| table.columns[value.position].name.clone();
        if creates {
            let query = self.filling_query(id, values, &[])?;
            return Ok(if self.is_portable() {
                format!("CREATE TABLE {} AS\n{query}", object_name(target))
            } else {
                table::create(table, target, Some(&nested(&query)))
            });
        }
        let head = format!("INSERT INTO {}", object_name(target));
        if values.is_empty() {
            return Ok(format!("{head} DEFAULT VALUES"));
        }
        let in_view = self.view_columns(target)?;
        let column = |it: &Assignment| name(in_view.get(&it.position).unwrap_or(&name_of(it)));
        let columns = list(&values.iter().map(column).collect_vec());
        let entries = values.iter().map(|it| self.entry(it.value, Name::default(), Place::Converted)).collect_vec();
        // A SET table refuses a duplicate from VALUES, but drops one from a SELECT.
        let is_one_row = matches!(self.rel(root), Rel::Project { input, .. } if *self.rel(*input) == Rel::Unit);
        if is_one_row {
            self.block(root, &self.reads(&entries))?;
            return Ok(format!("{head} ({columns})\nVALUES ({})", self.values(values)?));
        }
        let select = self.select(root, &entries, &[])?;
        Ok(format!("{head} ({columns})\n{}{select}", self.with_clause()))
    }

    /// The query of a CREATE TABLE AS, which gives the new columns their names and types.
    pub(super) fn filling_query(
        &mut self,
        table: TableId,
        values: &[Assignment],
        written: &'q [Output],
    ) -> Result<String> {
        let columns = &self.catalog.table(table).columns;
        let entry = |value: &Assignment| Entry {
            output: written.get(value.position),
            ..self.entry(value.value, columns[value.position].name.clone(), Place::Result)
        };
        let entries = values.iter().map(entry).collect_vec();
        let select = self.select(self.query.root, &entries, &[])?;
        Ok(self.with_clause() + &select)
    }

    /// What a view calls the columns of its table, by position; nothing if the name is not a view's.
    fn view_columns(&self, target: &ObjectName) -> Result<FxHashMap<usize, Name>> {
        if !matches!(self.catalog.find_in(target, self.catalog.database.as_ref()), Some((_, Object::View(_)))) {
            return Ok(FxHashMap::default());
        }
        let text = format!("SELECT * FROM {}", object_name(target));
        let arena = Bump::new();
        let mut binder = Binder::new(self.catalog, &arena);
        let rows = binder.query(parse::whole(&arena, &text, Parser::boxed_query)?)?;
        let stored = rows.fields.into_iter().filter_map(|field| {
            let (_, position) = binder.symbols.position(field.column)?;
            Some((position, field.name))
        });
        Ok(stored.collect())
    }

    fn values(&mut self, values: &[Assignment]) -> Result<String> {
        let texts: Vec<_> =
            values.iter().map(|it| self.text(self.symbols.read(it.value), Place::Converted)).try_collect()?;
        Ok(list(&texts))
    }

    /// The name of the statement's target, and what that calls the column at each position: it may be a view.
    fn target(&self, target: SourceId, row: ColumnId) -> (&'q ObjectName, impl Fn(usize) -> String + use<'q>) {
        let symbols = &self.query.symbols;
        let table = self.catalog.table(self.query.symbols[target].table);
        let mut id = Some(self.query.root);
        let mut view = None;
        while let Some(rel) = id.map(|id| self.rel(id)).filter(|_| view.is_none()) {
            view = if let Rel::View { view, .. } = rel { Some(view) } else { None };
            id = rel.inputs().iter().copied().find(|&input| self.facts(input).columns.contains(row));
        }
        let column = move |position| {
            let stored =
                view.and_then(|view| view.columns.iter().find(|it| symbols.position(it.1) == Some((target, position))));
            name(stored.map_or(&table.columns[position].name, |(name, _)| name))
        };
        (view.map_or(&symbols[target].name, |view| &view.name), column)
    }

    fn set_clause(&mut self, target: SourceId, row: ColumnId, assignments: &[Assignment]) -> Result<String> {
        let (_, column) = self.target(target, row);
        let assignment = |it: &Assignment| {
            Ok(format!("{} = {}", column(it.position), self.text(self.symbols.read(it.value), Place::Converted)?))
        };
        Ok(format!("SET {}", list(&assignments.iter().map(assignment).collect::<Result<Vec<_>>>()?)))
    }

    /// UPDATE or, without assignments, DELETE.
    pub(super) fn change(
        &mut self,
        target: SourceId,
        row: ColumnId,
        assignments: Option<&[Assignment]>,
    ) -> Result<String> {
        if self.is_portable() {
            return self.change_by_row_id(target, row, assignments);
        }
        let block = self.block(self.query.root, &self.query.action.reads())?;
        let is_flat = block.group.is_none()
            && block.top.is_none()
            && block.sample.is_empty()
            && block.stage != Stage::Windowed
            && block.qualify.is_empty()
            && block.tables.iter().all(|table| table.outer.is_none());
        let own = block
            .tables
            .iter()
            .find(|table| table.columns.contains(row) && table.labels.len() == 1)
            .filter(|_| is_flat);
        let own = own.ok_or_else(|| cannot("an UPDATE or DELETE with an outer join or grouping"))?;
        let set = assignments.map(|assignments| self.set_clause(target, row, assignments)).transpose()?;
        // Without its database, the name could be that of another table in the default one.
        let table = object_name(self.target(target, row).0);
        let label = if own.text == table { table } else { name(&own.labels[0]) };
        let from = block.tables.iter().map(|table| &table.text).join(",\n  ");
        let head = match (set, block.tables.len()) {
            (Some(set), 1) => format!("UPDATE {from}\n{set}"),
            (Some(set), _) => format!("UPDATE {label}\nFROM {from}\n{set}"),
            (None, 1) => format!("DELETE FROM {from}"),
            (None, _) => format!("DELETE {label}\nFROM {from}"),
        };
        let terms = block.terms.into_iter().map(|term| term.text).collect_vec();
        Ok(if terms.is_empty() { head } else { format!("{head}\nWHERE {}", conjunction(&terms, "  ")) })
    }

    fn change_by_row_id(
        &mut self,
        target: SourceId,
        row: ColumnId,
        assignments: Option<&[Assignment]>,
    ) -> Result<String> {
        let (table, column) = self.target(target, row);
        let table = object_name(table);
        let values = assignments.unwrap_or_default().iter().map(|it| (it.value, format!("value_{}", it.position)));
        let entries = [(row, "row_id".to_owned())].into_iter().chain(values);
        let entries: Vec<Entry> =
            entries.map(|(column, name)| self.entry(column, Name::new(name), Place::Result)).collect();
        let rows = nested(&self.select(self.query.root, &entries, &[])?);
        Ok(match assignments {
            None => format!("DELETE FROM {table}\nWHERE ROWID IN {rows}"),
            Some(assignments) => {
                let set =
                    assignments.iter().map(|it| format!("{} = changes.value_{}", column(it.position), it.position));
                format!(
                    "UPDATE {table}\nSET {}\nFROM {rows} AS changes\nWHERE {table}.ROWID = changes.row_id",
                    list(&set.collect_vec())
                )
            }
        })
    }

    pub(super) fn merge(
        &mut self,
        target: SourceId,
        row: ColumnId,
        matched: &Matched,
        unmatched: &[Assignment],
        upsert: bool,
    ) -> Result<String> {
        if self.is_portable() {
            return Err(cannot("MERGE in portable SQL"));
        }
        let (source, stored, on) = self.merge_sides(row, upsert)?;
        let (table, column) = self.target(target, row);
        let update = if let Matched::Update(it) = matched { self.set_clause(target, row, it)? } else { String::new() };
        let columns = list(&unmatched.iter().map(|it| column(it.position)).collect_vec());
        let values = self.values(unmatched)?;
        if upsert {
            let table = object_name(table);
            return Ok(format!(
                "UPDATE {stored}\n{update}\nWHERE {on}\nELSE INSERT INTO {table} ({columns})\nVALUES ({values})"
            ));
        }
        let mut text = format!("MERGE INTO {stored}\nUSING {source}\nON {on}");
        match matched {
            Matched::Update(_) => text += &format!("\nWHEN MATCHED THEN UPDATE\n{update}"),
            Matched::Delete => text += "\nWHEN MATCHED THEN DELETE",
            Matched::Nothing => {}
        }
        if !unmatched.is_empty() {
            text += &format!("\nWHEN NOT MATCHED THEN INSERT ({columns})\nVALUES ({values})");
        }
        Ok(text)
    }

    /// The source, the target and the condition of a MERGE. Afterwards its values can be printed.
    fn merge_sides(&mut self, row: ColumnId, upsert: bool) -> Result<(String, String, String)> {
        let other_shape = || cannot("a MERGE whose source and target no longer meet in one outer join");
        let mut id = self.query.root;
        let mut needed = self.query.action.reads();
        let mut projections = Vec::new();
        let (on, [left, right]) = loop {
            let rel = self.rel(id);
            needed |= &rel.reads(&self.symbols, None);
            match *rel {
                Rel::Project { input, .. } | Rel::Keep { input, .. } => id = input,
                Rel::Join { kind: JoinKind::Left, on, inputs } => break (on, inputs),
                _ => return Err(other_shape()),
            }
            projections.push(rel.bindings());
        };
        let stored = self.block(right, &needed)?;
        let mut source = self.block(left, &needed)?;
        let is_constant = source.tables.is_empty() && source.terms.is_empty() && source.stage == Stage::From;
        if !upsert && !self.is_bare(&source, &needed) {
            source = self.wrap(source, &needed)?;
        }
        let ([table], true) = (&stored.tables[..], stored.stage == Stage::From && (is_constant || !upsert)) else {
            return Err(other_shape());
        };
        if !table.columns.contains(row) || stored.terms.iter().any(|term| term.reads.is_none()) {
            return Err(other_shape());
        }
        let terms = self.symbols.conjuncts(on).into_iter().map(|term| self.conjunct(term));
        let terms: Vec<String> = terms.chain(stored.terms.iter().map(|term| Ok(term.text.clone()))).try_collect()?;
        for bindings in projections.into_iter().rev() {
            if !self.project(Block::default(), bindings, &ColumnSet::new())?.tables.is_empty() {
                return Err(other_shape());
            }
        }
        Ok((source.tables.iter().map(|it| &it.text).join(""), table.text.clone(), conjunction(&terms, "  ")))
    }
}
