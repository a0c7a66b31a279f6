//! Where the parts of a CREATE TABLE are in its text.

use std::ops::Range;

use bumpalo::Bump;

use crate::ast::{ColumnDefinition, CreateTable, DdlPart, DesignClause, Statement};
use crate::error::{Result, Span};
use crate::parse::{self, Parser};

/// A parsed CREATE TABLE, with the span of each part.
pub(super) struct TableLayout<'a> {
    pub create: &'a CreateTable<'a>,
    parts: Vec<(DdlPart<'a>, Span)>,
}

impl<'a> TableLayout<'a> {
    pub fn of(arena: &'a Bump, text: &'a str) -> Result<Self> {
        let (statement, parts) = parse::with_parts(arena, text, Parser::definition)?;
        match statement {
            Statement::CreateTable(create) => Ok(Self { create, parts }),
            _ => Err(Span::default().syntax("expected CREATE TABLE")),
        }
    }

    /// The first part of some kind.
    pub fn find(&self, is_wanted: fn(&DdlPart) -> bool) -> Option<Range<usize>> {
        self.parts.iter().find(|(part, _)| is_wanted(part)).map(|(_, span)| span.range())
    }

    /// The constraints, indexes and partitioning, in the order of the text.
    pub fn clauses(&self) -> impl Iterator<Item = (DesignClause<'a>, Range<usize>)> {
        clauses(&self.parts)
    }

    /// The first clause of some kind.
    pub fn clause(&self, is_wanted: fn(&DesignClause) -> bool) -> Option<(DesignClause<'a>, Range<usize>)> {
        self.clauses().find(|(clause, _)| is_wanted(clause))
    }

    /// The clause that gives the table its primary index, or says that it has none.
    pub fn primary_index_clause(&self) -> Option<(DesignClause<'a>, Range<usize>)> {
        self.clause(|clause| matches!(clause, DesignClause::PrimaryIndex(_) | DesignClause::NoPrimaryIndex))
    }

    /// Where the first index would go.
    pub fn end_of_head(&self) -> usize {
        self.find(|part| matches!(part, DdlPart::Head)).expect("the parser marks the head of every table").end
    }

    /// Where a further index would go.
    pub fn end_of_indexes(&self) -> usize {
        self.clauses().map(|(_, range)| range.end).fold(self.end_of_head(), usize::max)
    }

    /// The bytes of a column's definition.
    pub fn column(&self, name: &str) -> Option<Range<usize>> {
        self.create.columns.iter().find(|column| column.name.is(name)).map(range_of)
    }
}

pub(super) fn clauses<'a>(parts: &[(DdlPart<'a>, Span)]) -> impl Iterator<Item = (DesignClause<'a>, Range<usize>)> {
    parts.iter().filter_map(|(part, span)| match part {
        DdlPart::Clause(clause) => Some((*clause, span.range())),
        _ => None,
    })
}

/// The bytes of a column's definition, from its name on.
pub(super) fn range_of(column: &ColumnDefinition) -> Range<usize> {
    let start = column.name.span.range().start;
    start..start + column.text.len()
}
