//! Temporal tables: their periods, and the rows that a qualifier reads.

use spoolcast_algebra::{Comparison, DataType, Id, Purity, ScalarId, Scalars};
use spoolcast_catalog::Table;

use super::Binder;
use super::scope::Place;
use crate::ast::{Times, When};
use crate::error::{Result, Span};
use crate::language::functions;
use crate::text::lexer;
use crate::text::words::is_any;

pub(super) const TEMPORAL: crate::ast::Approximation =
    ("a temporal table", "as a plain one with conditions on its periods, keeping no history");

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dimension {
    Valid,
    Transaction,
}

/// A temporal column, or a period derived from two columns.
pub(super) struct Period {
    pub name: String,
    /// The one column, or the two bounds.
    pub positions: Vec<usize>,
    pub dimension: Option<Dimension>,
}

fn words(text: &str) -> Vec<String> {
    let word = |(kind, range): (_, std::ops::Range<usize>)| match kind {
        lexer::Kind::QuotedName => lexer::unquote(&text[range]).into_owned(),
        _ => text[range].to_owned(),
    };
    lexer::tokens(text).map(word).collect()
}

fn dimension(words: &[String]) -> Option<Dimension> {
    words.iter().find_map(|word| match () {
        () if is_any(word, &["VALIDTIME"]) => Some(Dimension::Valid),
        () => is_any(word, &["TRANSACTIONTIME", "SYSTEM_TIME"]).then_some(Dimension::Transaction),
    })
}

/// A table keeps these as it was given them: among its columns' attributes, and its constraints.
pub(super) fn periods(table: &Table) -> impl Iterator<Item = Period> {
    let stored = table.columns.iter().enumerate().filter(|(_, column)| matches!(column.ty, DataType::Period(_)));
    let stored = stored.filter_map(|(at, column)| {
        let dimension = Some(dimension(&words(&column.attributes))?);
        Some(Period { name: column.name.to_string(), positions: vec![at], dimension })
    });
    let derived = table.constraints.iter().filter(|text| text.starts_with(['P', 'p'])).filter_map(|text| {
        let words = words(text);
        let [_, _, name, _, begin, _, end, ..] = &words[..] else { return None };
        let positions = vec![table.position(begin)?, table.position(end)?];
        Some(Period { name: name.clone(), positions, dimension: dimension(&words) })
    });
    stored.chain(derived)
}

impl<'a> Binder<'a> {
    /// Binds something under further qualifiers.
    pub(super) fn in_time<T>(&mut self, times: Times<'a>, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.times;
        self.times = Times { valid: times.valid.or(outer.valid), transaction: times.transaction.or(outer.transaction) };
        let bound = bind(self);
        self.times = outer;
        bound
    }

    /// The columns at some positions of a range of the current block.
    pub(super) fn read_at(&mut self, range: usize, positions: &[usize]) -> Scalars {
        let read = |&position: &usize| {
            let column = self.column_at(Place { level: self.level(), range, position });
            self.symbols.read(column)
        };
        positions.iter().map(read).collect()
    }

    /// The rows of the block's last table that the qualifiers in force read. By default, those are the current ones.
    pub(super) fn rows_in_time(&mut self, mut rows: Id, table: &Table, span: Span) -> Result<Id> {
        for period in periods(table) {
            let Some(dimension) = period.dimension else { continue };
            self.approximate(TEMPORAL);
            let stored = self.read_at(self.current().ranges.len() - 1, &period.positions);
            let [begin, end] = match stored[..] {
                [begin, end] => [begin, end],
                _ => ["BEGIN({})", "END({})"]
                    .map(|bound| self.opaque(bound, &stored, functions::bound_of(self.ty(stored[0])), Purity::Pure)),
            };
            let when = if dimension == Dimension::Valid { self.times.valid } else { self.times.transaction };
            let [first, last]: [ScalarId; 2] = match when.unwrap_or(When::Current) {
                When::Ever => continue,
                When::During([first, last]) => [self.constant(first)?, self.constant(last)?],
                When::Current if self.ty(end) == DataType::Date => [self.today(); 2],
                When::Current => [self.opaque("CURRENT_TIMESTAMP", &[], self.ty(end), Purity::Pure); 2],
            };
            let terms =
                [self.compare(begin, Comparison::Le, last, span)?, self.compare(end, Comparison::Gt, first, span)?];
            let condition = self.symbols.and(terms);
            rows = self.filter(rows, condition);
        }
        Ok(rows)
    }
}
