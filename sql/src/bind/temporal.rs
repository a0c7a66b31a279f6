//! Temporal tables: their periods, and the rows that a qualifier reads.

use spoolcast_algebra::{Comparison, DataType, Id, Purity, ScalarId};
use spoolcast_catalog::{Table, TableColumn};

use super::Binder;
use crate::ast::{TemporalQualifier, TemporalQualifiers};
use crate::error::{Result, Span};
use crate::language::functions;
use crate::text::lexer;
use crate::text::words::is_any;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dimension {
    /// When a row is true of the world.
    Valid,
    /// When the database held it.
    Transaction,
}

/// A temporal column, or a period derived from two columns.
pub(super) struct TablePeriod {
    pub name: String,
    /// The one column, or the two bounds.
    pub positions: Vec<usize>,
    pub dimension: Option<Dimension>,
}

/// The tokens of a text, with names unquoted.
fn words(text: &str) -> Vec<String> {
    let word = |(kind, range): (_, std::ops::Range<usize>)| match kind {
        lexer::TokenKind::QuotedName => lexer::unquote(&text[range]).into_owned(),
        _ => text[range].to_owned(),
    };
    lexer::tokens(text).map(word).collect()
}

fn dimension(words: &[String]) -> Option<Dimension> {
    for word in words {
        if is_any(word, &["VALIDTIME"]) {
            return Some(Dimension::Valid);
        }
        if is_any(word, &["TRANSACTIONTIME", "SYSTEM_TIME"]) {
            return Some(Dimension::Transaction);
        }
    }
    None
}

/// A table keeps these as it was given them: among its columns' attributes, and its constraints.
pub(super) fn periods(table: &Table) -> impl Iterator<Item = TablePeriod> {
    let stored = table.columns.iter().enumerate().filter_map(|(position, column)| temporal_column(position, column));
    stored.chain(table.constraints.iter().filter_map(|constraint| derived_period(table, constraint)))
}

fn temporal_column(position: usize, column: &TableColumn) -> Option<TablePeriod> {
    if !matches!(column.ty, DataType::Period(_)) {
        return None;
    }
    let dimension = dimension(&words(&column.attributes))?;
    Some(TablePeriod { name: column.name.to_string(), positions: vec![position], dimension: Some(dimension) })
}

/// `PERIOD FOR name (begin, end)`.
fn derived_period(table: &Table, constraint: &str) -> Option<TablePeriod> {
    // Every scan comes here, so a CHECK is told apart before it is cut into words.
    if !constraint.starts_with(['P', 'p']) {
        return None;
    }
    let words = words(constraint);
    let [_period, _for, name, _open, begin, _comma, end, ..] = &words[..] else { return None };
    let positions = vec![table.position(begin)?, table.position(end)?];
    Some(TablePeriod { name: name.clone(), positions, dimension: dimension(&words) })
}

impl<'a> Binder<'a> {
    /// Binds something under further qualifiers.
    pub(super) fn with_temporal_qualifiers<T>(
        &mut self,
        times: TemporalQualifiers<'a>,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.times;
        self.times = TemporalQualifiers {
            valid: times.valid.or(outer.valid),
            transaction: times.transaction.or(outer.transaction),
        };
        let bound = bind(self);
        self.times = outer;
        bound
    }

    pub(super) fn approximate_temporal_table(&mut self) {
        self.approximate("a temporal table", "as a plain one with conditions on its periods, keeping no history");
    }

    /// BEGIN and END of a period.
    pub(super) fn period_bounds(&mut self, period: ScalarId) -> [ScalarId; 2] {
        let ty = functions::bound_of(self.ty(period));
        ["BEGIN({})", "END({})"].map(|template| self.opaque(template, &[period], ty, Purity::Pure))
    }

    /// The rows of the block's last table that the qualifiers in force read. By default, those are the current ones.
    pub(super) fn rows_in_time(&mut self, mut rows: Id, table: &Table, span: Span) -> Result<Id> {
        for period in periods(table) {
            let Some(dimension) = period.dimension else { continue };
            self.approximate_temporal_table();
            let stored = self.read_at(self.scope().ranges.len() - 1, &period.positions);
            let [begin, end] = match stored[..] {
                [begin, end] => [begin, end],
                _ => self.period_bounds(stored[0]),
            };
            let when = if dimension == Dimension::Valid { self.times.valid } else { self.times.transaction };
            let [first, last]: [ScalarId; 2] = match when.unwrap_or(TemporalQualifier::Current) {
                TemporalQualifier::Ever => continue,
                TemporalQualifier::During([first, last]) => [self.constant(first)?, self.constant(last)?],
                TemporalQualifier::Current if self.ty(end) == DataType::Date => [self.today(); 2],
                TemporalQualifier::Current => [self.opaque("CURRENT_TIMESTAMP", &[], self.ty(end), Purity::Pure); 2],
            };
            let terms =
                [self.compare(begin, Comparison::Le, last, span)?, self.compare(end, Comparison::Gt, first, span)?];
            let condition = self.symbols.and(terms);
            rows = self.filter(rows, condition);
        }
        Ok(rows)
    }
}
