//! Constraints, indexes and partitioning.

use bumpalo::collections::Vec;
use spoolcast_catalog::Rest;

use super::Parser;
use crate::ast::{Alteration, Checking, DdlPart, DesignClause, Expr, Ident, Index, Level, PartitionRange};
use crate::error::Result;

impl<'a> Parser<'a> {
    /// Reads a constraint of a table, or of the given column, if one comes next.
    pub(super) fn constraint(
        &mut self,
        column: Option<Ident<'a>>,
        design: &mut Vec<'a, DesignClause<'a>>,
    ) -> Result<bool> {
        let start = self.here();
        let name = if self.eat("CONSTRAINT") { Some(self.any_ident()?) } else { None };
        if self.at_temporal_constraint() {
            // It holds at each moment only, so it is no key of the table.
            self.skip_until(&[","])?;
            if column.is_none() {
                self.add_clause(design, DesignClause::Check(self.written(self.since(start))), start);
            }
            return Ok(true);
        }
        let columns = |parser: &mut Self| match column {
            Some(column) if !parser.is("(") => Ok(std::slice::from_ref(parser.alloc(column))),
            _ => parser.names(),
        };
        let primary = self.eat_phrase("PRIMARY KEY");
        if primary || self.eat("UNIQUE") {
            let key = Index { name, unique: true, columns: columns(self)?, ordered_by: None };
            self.add_clause(design, DesignClause::Key(key, primary), start);
        } else if self.is_phrase("CHECK (") {
            self.advance();
            self.skip_group()?;
            self.add_clause(design, DesignClause::Check(self.written(self.since(start))), start);
        } else if column.is_some() && self.eat("BETWEEN") {
            self.value()?;
            self.expect("AND")?;
            self.value()?;
        } else if self.eat_phrase("FOREIGN KEY") || (column.is_some() && self.is("REFERENCES")) {
            let columns = columns(self)?;
            self.expect("REFERENCES")?;
            let checking = if self.eat_phrase("WITH NO CHECK OPTION") {
                Checking::Soft
            } else if self.eat_phrase("WITH CHECK OPTION") {
                Checking::Batch
            } else {
                Checking::Standard
            };
            let parent = self.object_name()?;
            let keys = self.optional_names()?;
            self.add_clause(design, DesignClause::ForeignKey { columns, parent, keys, checking }, start);
        } else if name.is_some() {
            return Err(self.expected("PRIMARY KEY, UNIQUE, CHECK or FOREIGN KEY"));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// What follows the columns of a table, with or without commas.
    pub(super) fn design(&mut self, design: &mut Vec<'a, DesignClause<'a>>) -> Result<()> {
        loop {
            let at = self.at;
            self.eat(",");
            let start = self.here();
            let unique = self.eat("UNIQUE");
            if self.eat_phrase("PRIMARY INDEX")
                || self.eat_phrase("PRIMARY AMP INDEX")
                || self.eat_phrase("PRIMARY AMP")
            {
                let index = self.index(unique)?;
                self.add_clause(design, DesignClause::PrimaryIndex(index), start);
            } else if self.eat("INDEX") {
                let index = self.index(unique)?;
                self.add_clause(design, DesignClause::Index(index), start);
            } else if self.eat_phrase("NO PRIMARY INDEX") {
                self.add_clause(design, DesignClause::NoPrimaryIndex, start);
            } else if self.eat_phrase("PARTITION BY") {
                let first = self.here();
                let levels = self.levels()?;
                self.add_clause(design, DesignClause::Partitioning(levels, self.written(self.since(first))), start);
            } else if self.eat_phrase("ON COMMIT") {
                design.extend(
                    (self.expect_any(&["PRESERVE", "DELETE"])? == "PRESERVE").then_some(DesignClause::PreserveRows),
                );
                self.expect("ROWS")?;
            } else if self.is_phrase("PRIMARY TIME INDEX") {
                self.skip_until(&[])?;
                self.refuse(start, "PRIMARY TIME INDEX");
            } else if self.eat_phrase("WITH SYSTEM VERSIONING") {
                continue;
            } else {
                self.at = at;
                return Ok(());
            }
        }
    }

    /// `[name] [ALL] (columns) [ORDER BY ...]`.
    pub(super) fn index(&mut self, unique: bool) -> Result<Index<'a>> {
        let name = if self.at_name() { Some(self.object_name()?.name) } else { None };
        self.eat("ALL");
        let columns = self.names()?;
        let ordered_by = self.index_order(columns)?;
        if !self.eat_phrase("WITH LOAD IDENTITY") {
            self.eat_phrase("WITH NO LOAD IDENTITY");
        }
        Ok(Index { name, unique, columns, ordered_by })
    }

    /// The column by whose values an index is ordered.
    pub(super) fn index_order(&mut self, columns: &'a [Ident<'a>]) -> Result<Option<Ident<'a>>> {
        if !self.eat_phrase("ORDER BY") {
            return Ok(None);
        }
        let by_value = self.eat_any(&["VALUES", "HASH"]) != Some("HASH");
        let named = self.optional_names()?;
        Ok(named.first().or(columns.first()).copied().filter(|_| by_value))
    }

    /// What follows PARTITION BY.
    pub fn levels(&mut self) -> Result<&'a [Level<'a>]> {
        if self.is("(") && matches!(self.ahead(1).word, "RANGE_N" | "CASE_N" | "COLUMN") {
            return self.parenthesized(|parser| parser.list(Self::level));
        }
        let level = self.level()?;
        Ok(std::slice::from_ref(self.alloc(level)))
    }

    pub(super) fn level(&mut self) -> Result<Level<'a>> {
        let start = self.here();
        let level = if self.eat_phrase("RANGE_N (") {
            let value = self.value()?;
            self.expect("BETWEEN")?;
            let (ranges, rest) = self.with_rest(Self::range)?;
            self.expect(")")?;
            Level::Ranges { value, ranges, rest }
        } else if self.eat_phrase("CASE_N (") {
            let (conditions, rest) = self.with_rest(Self::expr)?;
            self.expect(")")?;
            Level::Cases { conditions, rest }
        } else if self.eat("COLUMN") {
            while self.is("(")
                || self.eat_phrase("NO AUTO")
                || self.eat_any(&["AUTO", "COMPRESS", "ALL", "BUT"]).is_some()
            {
                self.skip_group()?;
            }
            Level::Column
        } else {
            Level::Expression(self.value()?)
        };
        if self.is("ADD") && self.ahead(1).kind == crate::text::lexer::TokenKind::Number {
            self.at += 2;
        }
        self.record(|survey| survey.levels.push(level));
        self.mark(DdlPart::Level(level), start);
        Ok(level)
    }

    /// Ranges or cases, then the partitions for the rows that fit none.
    fn with_rest<T>(&mut self, rule: fn(&mut Self) -> Result<T>) -> Result<(&'a [T], Rest)> {
        let mut items = self.vec();
        let mut rest = Rest::default();
        loop {
            if self.eat_phrase("NO RANGE") || self.eat_phrase("NO CASE") {
                rest.no_match = true;
                rest.merged = self.eat_phrase("OR UNKNOWN");
                rest.unknown = rest.merged;
            } else if self.eat("UNKNOWN") {
                rest.unknown = true;
            } else {
                items.push(rule(self)?);
            }
            if matches!(self.ahead(1).word, "ADD" | "DROP") || !self.eat(",") {
                return Ok((items.into_bump_slice(), rest));
            }
        }
    }

    fn range(&mut self) -> Result<PartitionRange<'a>> {
        let bound = |parser: &mut Self| -> Result<Option<Expr<'a>>> {
            if parser.eat("*") { Ok(None) } else { parser.value().map(Some) }
        };
        let start = bound(self)?;
        let end = if self.eat("AND") { bound(self)? } else { None };
        let each = if self.eat("EACH") { Some(self.value()?) } else { None };
        Ok(PartitionRange { start, end, each })
    }

    /// `ADD RANGE#L2 BETWEEN ...` or `DROP RANGE BETWEEN ...`.
    pub(super) fn range_change(&mut self) -> Result<Option<Alteration<'a>>> {
        let start = self.here();
        let added = self.advance().word == "ADD";
        let level = self.advance().word.strip_prefix("RANGE#L").and_then(|level| level.parse().ok());
        let level = level.unwrap_or(1_usize).saturating_sub(1);
        if self.clause("WHERE")?.is_some() {
            self.refuse(start, "DROP RANGE WHERE");
            return Ok(None);
        }
        self.eat("BETWEEN");
        let (ranges, rest) = self.with_rest(Self::range)?;
        Ok(Some(if added {
            Alteration::AddRanges { level, ranges, rest }
        } else {
            Alteration::DropRanges { level, ranges, rest }
        }))
    }
}
