//! COLLECT STATISTICS and DROP STATISTICS.

use spoolcast_algebra::{Action, ColumnSet};
use spoolcast_catalog::{Statistic, Subject, Table};

use super::CatalogChange;
use crate::ast::{self, Expr, ExprKind, Ident, StatisticsAction};
use crate::bind::{Binder, Listing};
use crate::error::{Result, Span};
use crate::language::functions::partition_level;

impl<'a> CatalogChange<'_, 'a> {
    pub(super) fn statistics(&mut self, statement: &ast::Statistics<'a>, text: &str) -> Result<()> {
        let name = &statement.table;
        if matches!(statement.action, StatisticsAction::Values) {
            return spoolcast_import::read_values(&mut self.catalog, text)
                .map_err(|fault| place(text, &fault).mismatch(fault.message));
        }
        let (id, table) = self.table(name)?;
        let mut targets = statement.targets.to_vec();
        for index in statement.indexes {
            targets.push(self.columns_of_index(table, index)?);
        }
        let means_all = targets.is_empty() && !matches!(statement.action, StatisticsAction::Collect { summary: true });
        let mut subjects = Vec::new();
        // Without a list, the statement is about all that the table has. Those on columns are read again.
        if means_all {
            for statistic in &self.environment.catalog.statistics(id).collected {
                subjects.push(statistic.subject.clone());
                if let Subject::Columns(names) = &statistic.subject
                    && names.iter().all(|name| table.position(name.as_str()).is_some())
                {
                    targets.push(self.columns(names.iter().map(|name| name.as_str()), name.span()));
                }
            }
        }

        let mut binder = self.environment.binder(self.request)?;
        let (root, target) = binder.scan(id, table, name, None, Listing::InFrom)?;
        let mut sets = Vec::new();
        for exprs in targets {
            let (subject, read) = bind_subject(&mut binder, table, exprs, text)?;
            subjects.push(subject);
            sets.push(read);
        }
        let is_meant = |statistic: &Statistic| subjects.iter().any(|subject| subject.is_same(&statistic.subject));
        match statement.action {
            StatisticsAction::CopyFrom(ref source) => {
                let (source, _) = self.table(source)?;
                let known = &self.environment.catalog.statistics(source).collected;
                self.catalog.change_statistics(id, |statistics| {
                    for statistic in known.iter().filter(|statistic| means_all || is_meant(statistic)) {
                        statistics.insert(statistic.clone());
                    }
                });
            }
            // What was dropped stays latent, so that collecting it again brings it back.
            StatisticsAction::Drop => self.catalog.change_statistics(id, |statistics| {
                statistics.rows = statistics.row_count();
                statistics.latent.extend(statistics.collected.extract_if(.., |statistic| is_meant(statistic)));
            }),
            StatisticsAction::Collect { .. } => {
                self.catalog.change_statistics(id, |statistics| {
                    for subject in &subjects {
                        statistics.collect(subject);
                    }
                });
                self.add_query(binder, root, Action::CollectStatistics { target, sets });
            }
            StatisticsAction::Values => unreachable!("values were read above"),
        }
        Ok(())
    }

    fn columns_of_index(&self, table: &'a Table, name: &Ident) -> Result<&'a [Expr<'a>]> {
        let named_indexes = || table.indexes().filter_map(|index| Some((index.name.as_ref()?.as_str(), index)));
        let Some((_, index)) = named_indexes().find(|(own, _)| name.is(own)) else {
            return Err(name.span.unknown("index", name.text, named_indexes().map(|(own, _)| own)));
        };
        Ok(self.columns(index.columns.iter().map(|&at| table.columns[at].name.as_str()), name.span))
    }

    /// Columns as if the statement had named them at `span`.
    fn columns(&self, names: impl ExactSizeIterator<Item = &'a str>, span: Span) -> &'a [Expr<'a>] {
        let column = |text| Expr::column(Ident { text, span });
        self.environment.arena.alloc_slice_fill_iter(names.map(column))
    }
}

/// What a statistic on some expressions is about, and the columns that collecting it reads.
fn bind_subject<'a>(
    binder: &mut Binder<'a>,
    table: &Table,
    exprs: &[Expr<'a>],
    text: &str,
) -> Result<(Subject, ColumnSet)> {
    let has_partition_column = table.position("PARTITION").is_some();
    let mut read = ColumnSet::new();
    let mut names = Vec::new();
    let mut are_all_columns = true;
    for expr in exprs.iter().filter(|expr| has_partition_column || !is_partition(expr)) {
        let scalar = binder.row_value(expr)?;
        read |= &binder.symbols[scalar].columns;
        match binder.symbols.column(scalar) {
            Some(column) => names.push(binder.symbols[column].name.clone()),
            None => are_all_columns = false,
        }
    }
    let subject = if !are_all_columns {
        let span = exprs[0].span.to(exprs[exprs.len() - 1].span);
        Subject::Expression(text[span.range()].into())
    } else if names.is_empty() {
        Subject::Partition
    } else {
        Subject::Columns(names)
    };
    Ok((subject, read))
}

fn is_partition(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Column(None, name) if partition_level(name.text).is_some())
}

/// The character at a fault's line and column.
fn place(text: &str, fault: &spoolcast_import::Fault) -> Span {
    let line: usize = text.split_inclusive('\n').take(fault.line.saturating_sub(1)).map(str::len).sum();
    let found = text[line..].char_indices().nth(fault.column.saturating_sub(1));
    let (start, length) = found.map_or((text.len(), 0), |(at, character)| (line + at, character.len_utf8()));
    Span { start: start as u32, end: (start + length) as u32 }
}
