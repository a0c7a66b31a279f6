//! Constraints, indexes and partitioning.

use bumpalo::collections::Vec;
use spoolcast_catalog::Rest;

use super::Parser;
use crate::ast::{Alteration, Checking, DdlPart, DesignClause, Expr, Ident, Index, Level, PartitionRange, RangeChange};
use crate::error::{Result, Span};
use crate::text::lexer::TokenKind;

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
        if self.eat_phrase("PRIMARY KEY") {
            let key = self.key(name, column)?;
            self.add_clause(design, DesignClause::PrimaryKey(key), start);
        } else if self.eat("UNIQUE") {
            let key = self.key(name, column)?;
            self.add_clause(design, DesignClause::Unique(key), start);
        } else if self.is_phrase("CHECK (") {
            self.advance();
            self.skip_group()?;
            self.add_clause(design, DesignClause::Check(self.written(self.since(start))), start);
        } else if let Some(column) = column
            && self.is("BETWEEN")
        {
            // The old form of a CHECK on one column.
            let between = self.here();
            self.advance();
            self.value()?;
            self.expect("AND")?;
            self.value()?;
            let check = format!("CHECK ({} {})", self.written(column.span), self.written(self.since(between)));
            design.push(DesignClause::Check(self.keep(check)));
        } else if self.eat_phrase("FOREIGN KEY") || (column.is_some() && self.is("REFERENCES")) {
            let key = self.foreign_key(column)?;
            self.add_clause(design, key, start);
        } else if name.is_some() {
            return Err(self.expected("PRIMARY KEY, UNIQUE, CHECK or FOREIGN KEY"));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// The condition of a CHECK constraint, as a table keeps it.
    pub(crate) fn check(&mut self) -> Result<Expr<'a>> {
        if self.eat("CONSTRAINT") {
            self.ident()?;
        }
        self.expect("CHECK")?;
        self.parenthesized(Self::expr)
    }

    /// The columns of a constraint. That of a column need not name any.
    fn constrained_columns(&mut self, column: Option<Ident<'a>>) -> Result<&'a [Ident<'a>]> {
        match column {
            Some(column) if !self.is("(") => Ok(self.list_of_one(column)),
            _ => self.names(),
        }
    }

    fn key(&mut self, name: Option<Ident<'a>>, column: Option<Ident<'a>>) -> Result<Index<'a>> {
        Ok(Index { name, unique: true, columns: self.constrained_columns(column)?, ordered_by: None })
    }

    fn foreign_key(&mut self, column: Option<Ident<'a>>) -> Result<DesignClause<'a>> {
        let columns = self.constrained_columns(column)?;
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
        Ok(DesignClause::ForeignKey { columns, parent, keys, checking })
    }

    /// Adds the clause that was read since `start` to a design.
    pub(super) fn add_clause(&mut self, design: &mut Vec<'a, DesignClause<'a>>, clause: DesignClause<'a>, start: Span) {
        design.push(clause);
        self.mark(DdlPart::Clause(clause), start);
    }

    /// What follows the columns of a table, with or without commas.
    pub(super) fn design(&mut self, design: &mut Vec<'a, DesignClause<'a>>) -> Result<()> {
        loop {
            let at = self.at;
            self.eat(",");
            let start = self.here();
            let unique = self.eat("UNIQUE");
            if self.eat_any_phrase(&["PRIMARY INDEX", "PRIMARY AMP INDEX", "PRIMARY AMP"]) {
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
                if self.expect_any(&["PRESERVE", "DELETE"])? == "PRESERVE" {
                    design.push(DesignClause::PreserveRows);
                }
                self.expect("ROWS")?;
            } else if self.is_phrase("PRIMARY TIME INDEX") {
                self.skip_until(&[])?;
                self.unsupported(start, "PRIMARY TIME INDEX");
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
        self.eat_any_phrase(&["WITH LOAD IDENTITY", "WITH NO LOAD IDENTITY"]);
        Ok(Index { name, unique, columns, ordered_by })
    }

    /// The column by whose values an index is ordered.
    pub(super) fn index_order(&mut self, columns: &'a [Ident<'a>]) -> Result<Option<Ident<'a>>> {
        if !self.eat_phrase("ORDER BY") {
            return Ok(None);
        }
        let by_value = self.eat_any(&["VALUES", "HASH"]) != Some("HASH");
        let named = self.optional_names()?;
        Ok(if by_value { named.first().or(columns.first()).copied() } else { None })
    }

    /// What follows PARTITION BY.
    pub fn levels(&mut self) -> Result<&'a [Level<'a>]> {
        if self.is("(") && matches!(self.ahead(1).word, "RANGE_N" | "CASE_N" | "COLUMN") {
            return self.parenthesized(|parser| parser.list(Self::level));
        }
        let level = self.level()?;
        Ok(self.list_of_one(level))
    }

    pub(super) fn level(&mut self) -> Result<Level<'a>> {
        let start = self.here();
        let level = if self.eat_phrase("RANGE_N (") {
            let value = self.value()?;
            self.expect("BETWEEN")?;
            let (ranges, rest) = self.with_spare_partitions(Self::range)?;
            self.expect(")")?;
            Level::Ranges { value, ranges, rest }
        } else if self.eat_phrase("CASE_N (") {
            let (conditions, rest) = self.with_spare_partitions(Self::expr)?;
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
        // `ADD n` reserves partitions for later.
        if self.is("ADD") && self.ahead(1).kind == TokenKind::Number {
            self.at += 2;
        }
        self.record(|survey| survey.levels.push(level));
        self.mark(DdlPart::Level(level), start);
        Ok(level)
    }

    /// Ranges or cases, then the partitions for the rows that fit none.
    fn with_spare_partitions<T>(&mut self, rule: fn(&mut Self) -> Result<T>) -> Result<(&'a [T], Rest)> {
        let mut items = self.vec();
        let mut rest = Rest::default();
        loop {
            if self.eat_any_phrase(&["NO RANGE", "NO CASE"]) {
                rest.no_match = true;
                rest.merged = self.eat_phrase("OR UNKNOWN");
                rest.unknown = rest.merged;
            } else if self.eat("UNKNOWN") {
                rest.unknown = true;
            } else {
                items.push(rule(self)?);
            }
            // In ALTER TABLE, a comma may also lead to the next alteration.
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
        let adds = self.advance().word == "ADD";
        let level = self.advance().word.strip_prefix("RANGE#L").and_then(|level| level.parse().ok());
        let level = level.unwrap_or(1_usize).saturating_sub(1);
        if self.clause("WHERE")?.is_some() {
            self.unsupported(start, "DROP RANGE WHERE");
            return Ok(None);
        }
        self.eat("BETWEEN");
        let (ranges, rest) = self.with_spare_partitions(Self::range)?;
        Ok(Some(Alteration::Ranges(RangeChange { adds, level, ranges, rest })))
    }
}
