//! COLLECT STATISTICS and DROP STATISTICS.

use spoolcast_algebra::{Action, ColumnSet};
use spoolcast_catalog::{Subject, exports};

use super::Change;
use crate::ast::{self, Expr, ExprKind, Ident, StatisticsAction};
use crate::bind::Listing;
use crate::error::{Result, Span};

impl<'a> Change<'_, 'a> {
    pub(super) fn statistics(&mut self, statement: &ast::Statistics<'a>, text: &str) -> Result<()> {
        let name = &statement.table;
        if matches!(statement.action, StatisticsAction::Values) {
            return exports::read_values(&mut self.catalog, text)
                .map_err(|fault| place(text, &fault).mismatch(fault.message));
        }
        let found = self.table(name);
        if found.is_err() && !self.indexed_by(name).is_empty() {
            self.note(format!("statistics of the join index `{name}` are not used: those of its tables are"));
            return Ok(());
        }
        let (id, table) = found?;
        let mut targets = statement.targets.to_vec();
        for index in statement.indexes {
            let named = || table.indexes().filter_map(|it| Some((it.name.as_ref()?.as_str(), it)));
            let unknown = || index.span.unknown("index", index.text, named().map(|(name, _)| name));
            let (_, found) = named().find(|(name, _)| index.is(name)).ok_or_else(unknown)?;
            let names = found.columns.iter().map(|&at| table.columns[at].name.as_str());
            targets.push(self.columns(names, index.span));
        }
        let existing = self.environment.catalog.statistics(id).collected.iter().map(|statistic| &statistic.subject);
        let all = targets.is_empty() && !matches!(statement.action, StatisticsAction::Collect { summary: true });
        let mut subjects: Vec<Subject> = existing.clone().filter(|_| all).cloned().collect();
        for subject in existing.filter(|_| all) {
            if let Subject::Columns(names) = subject
                && names.iter().all(|name| table.position(name.as_str()).is_some())
            {
                targets.push(self.columns(names.iter().map(|name| name.as_str()), name.span()));
            }
        }

        let mut binder = self.environment.binder(self.request)?;
        let (root, target) = binder.scan(id, table, name, None, Listing::InFrom)?;
        let mut sets = Vec::new();
        for exprs in targets {
            let mut read = ColumnSet::new();
            let mut names = Vec::new();
            for expr in exprs.iter().filter(|expr| !is_partition(expr) || table.position("PARTITION").is_some()) {
                let scalar = binder.row_value(expr)?;
                read |= &binder.symbols[scalar].columns;
                names.push(binder.symbols.column(scalar).map(|column| binder.symbols[column].name.clone()));
            }
            subjects.push(match names.into_iter().collect::<Option<Vec<_>>>() {
                Some(names) if names.is_empty() => Subject::Partition,
                Some(names) => Subject::Columns(names),
                None => Subject::Expression(text[exprs[0].span.to(exprs[exprs.len() - 1].span).range()].into()),
            });
            sets.push(read);
        }
        match statement.action {
            StatisticsAction::CopyFrom(ref source) => {
                let source = self.environment.catalog.statistics(self.table(source)?.0);
                let wanted = source
                    .collected
                    .iter()
                    .filter(|it| all || subjects.iter().any(|subject| subject.is_same(&it.subject)));
                self.catalog.change_statistics(id, |statistics| wanted.for_each(|it| statistics.insert(it.clone())));
            }
            // What was dropped stays latent, so that collecting it again brings it back.
            StatisticsAction::Drop => self.catalog.change_statistics(id, |statistics| {
                statistics.rows = statistics.row_count();
                let dropped = statistics
                    .collected
                    .extract_if(.., |it| subjects.iter().any(|subject| subject.is_same(&it.subject)));
                statistics.latent.extend(dropped);
            }),
            _ => {
                self.catalog.change_statistics(id, |statistics| subjects.iter().for_each(|it| statistics.collect(it)));
                let action = Action::CollectStatistics { target, sets };
                let query = binder.finish(root, action, self.reading);
                self.reading.queries.push(query);
            }
        }
        Ok(())
    }

    fn columns(&self, names: impl ExactSizeIterator<Item = &'a str>, span: Span) -> &'a [Expr<'a>] {
        let column = |text| Expr { kind: ExprKind::Column(None, Ident { text, span }), span };
        self.environment.arena.alloc_slice_fill_iter(names.map(column))
    }
}

fn is_partition(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Column(None, name) if crate::language::functions::partition_level(name.text).is_some())
}

/// The character at a fault's line and column.
fn place(text: &str, fault: &exports::Fault) -> Span {
    let line: usize = text.split_inclusive('\n').take(fault.line.saturating_sub(1)).map(str::len).sum();
    let found = text[line..].char_indices().nth(fault.column.saturating_sub(1));
    let (start, length) = found.map_or((text.len(), 0), |(at, character)| (line + at, character.len_utf8()));
    Span { start: start as u32, end: (start + length) as u32 }
}
