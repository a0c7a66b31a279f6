//! What estimates are made from: a statement's symbols and classes, and the catalog.

use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{
    Classes, ColumnId, Comparison, DataType, Definition, Id, Op, Purity, Rel, Scalar, ScalarId, SourceId, Symbols,
};
use spoolcast_catalog::{Catalog, PartitionSummary, Statistic, Statistics, Table, TableEntry};

use super::join_indexes::entry_with_inherited;

/// One statement, with the catalog that it is planned against.
#[derive(Clone, Copy)]
pub(crate) struct QueryContext<'a> {
    pub symbols: &'a Symbols,
    pub classes: &'a Classes,
    /// The statement's shared definitions, such as those of WITH.
    pub definitions: &'a [Definition],
    pub catalog: &'a Catalog,
    /// What [`source_entries`] gives.
    pub sources: &'a [TableEntry],
}

/// The catalog's entry for each table reference, indexed by [`SourceId`]. Estimates ask for these all the time.
pub(crate) fn source_entries(symbols: &Symbols, catalog: &Catalog) -> Arc<[TableEntry]> {
    symbols.sources().iter().map(|source| entry_with_inherited(catalog, source.table)).collect()
}

/// A table's row count, or else the setting `default_rows`. At least 1.
pub(super) fn rows_or_default(catalog: &Catalog, statistics: &Statistics) -> f64 {
    statistics.row_count().unwrap_or(catalog.system.default_rows).max(1.0)
}

impl<'a> QueryContext<'a> {
    /// The definition of the table that a reference names.
    pub fn table(self, source: SourceId) -> &'a Table {
        &self.sources[source.0 as usize].table
    }

    /// All that was collected on that table.
    pub fn statistics(self, source: SourceId) -> &'a Statistics {
        &self.sources[source.0 as usize].statistics
    }

    /// Its partitions before any condition, if it has some.
    pub fn partitions(self, source: SourceId) -> Option<&'a PartitionSummary> {
        self.sources[source.0 as usize].partitions.as_deref()
    }

    /// The table's row count, or else the setting `default_rows`. At least 1.
    pub fn table_rows(self, source: SourceId) -> f64 {
        rows_or_default(self.catalog, self.statistics(source))
    }

    /// The statistic on a table's column, or on an expression of its columns.
    pub fn statistic(self, subject: ScalarId) -> Option<&'a Statistic> {
        match self.symbols.column(subject) {
            Some(column) => {
                let (source, position) = self.symbols.position(column)?;
                self.statistics(source).on(&[position])
            }
            None => self.statistics(self.source_of(subject)?).on_expression(self.symbols, subject),
        }
    }

    /// The member that a class is estimated from. The join formulas give the same figure in any join order, so it
    /// does not matter which order that member has.
    pub(super) fn first_member(self, class: Id) -> &'a Rel {
        &self.classes.members(class)[0]
    }

    /// The expression that a column holds, if the class is a projection that computes it; or else `term` itself.
    pub(super) fn projected_from(self, class: Id, term: ScalarId) -> ScalarId {
        let Rel::Project { bindings, .. } = self.first_member(class) else { return term };
        let binding = bindings.iter().find(|binding| self.symbols.read(binding.column) == term);
        binding.map_or(term, |binding| binding.scalar)
    }

    /// Whether a class returns all the columns that `term` reads.
    #[inline(always)]
    pub fn returns(self, class: Id, term: ScalarId) -> bool {
        self.symbols[term].columns.is_subset(&self.classes[class].facts.columns)
    }

    /// Whether the readers of a class need all the columns that `term` reads, and so can refer to it.
    #[inline(always)]
    pub(super) fn is_needed(self, class: Id, term: ScalarId) -> bool {
        self.symbols[term].columns.is_subset(&self.classes[class].needed)
    }

    /// The one table whose columns a scalar reads.
    pub fn source_of(self, scalar: ScalarId) -> Option<SourceId> {
        let source_of_column = |column| self.symbols.position(column).map(|(source, _)| source);
        self.symbols[scalar].columns.iter().map(source_of_column).dedup().exactly_one().ok()?
    }

    /// The table and the position in it, if the scalar is a table's column.
    pub(super) fn table_position(self, scalar: ScalarId) -> Option<(SourceId, usize)> {
        self.symbols.position(self.symbols.column(scalar)?)
    }

    /// The scalar under any conversions.
    pub fn unconverted(self, mut scalar: ScalarId) -> ScalarId {
        while matches!(self.symbols[scalar].op, Op::Cast { .. } | Op::Translate { .. }) {
            scalar = self.symbols[scalar].args[0];
        }
        scalar
    }

    /// Whether a scalar has one value throughout the statement.
    #[inline]
    pub fn is_constant(self, scalar: ScalarId) -> bool {
        self.symbols[scalar].columns.is_empty() && self.symbols[scalar].purity != Purity::Volatile
    }

    /// Whether the statement equates a column with another anywhere. This reads all of its scalars, so ask it last.
    pub(super) fn is_joined(self, column: ColumnId) -> bool {
        self.symbols.scalars().any(|Scalar { op, args, columns, .. }| {
            let is_equality = matches!(op, Op::Compare(Comparison::Eq) | Op::Same);
            is_equality && columns.contains(column) && !self.is_constant(args[1])
        })
    }

    /// Whether two scalars have the same row hash wherever they are equal.
    pub(super) fn hash_alike(self, first: ScalarId, second: ScalarId) -> bool {
        let first = &self.symbols[first];
        let second = &self.symbols[second];
        if first.purity == Purity::Volatile || second.purity == Purity::Volatile {
            return false;
        }
        let is_untyped = first.ty == DataType::Unknown || second.ty == DataType::Unknown;
        first.ty == second.ty || is_untyped || first.ty.hash_family() == second.ty.hash_family()
    }
}

/// The arms of a CASE with these arguments: each WHEN's condition and result, then the ELSE's result.
pub(super) fn case_arms(args: &[ScalarId]) -> impl Iterator<Item = (Option<ScalarId>, ScalarId)> {
    args.chunks(2).map(|arm| match *arm {
        [condition, result] => (Some(condition), result),
        _ => (None, arm[0]),
    })
}
