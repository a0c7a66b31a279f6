//! COLLECT STATISTICS and DROP STATISTICS.

use bumpalo::collections::Vec;

use super::Parser;
use crate::ast::{Expr, Ident, Statement, Statistics, StatisticsAction};
use crate::error::Result;

impl<'a> Parser<'a> {
    /// COLLECT or DROP STATISTICS, with the table before or after the columns.
    pub(super) fn statistics(&mut self) -> Result<Statement<'a>> {
        let dropped = self.advance().word == "DROP";
        let summary = self.eat("SUMMARY");
        self.expect_any(&["STATISTICS", "STATS", "STAT"])?;
        self.eat_phrase("FOR CURRENT");
        if self.eat("USING") {
            self.skip_until(&["ON", "COLUMN", "COLUMNS", "INDEX", "UNIQUE"])?;
        }
        let mut targets = self.vec();
        let mut indexes = self.vec();
        self.statistics_targets(&mut targets, &mut indexes)?;
        let table = if self.is("ON") { self.on_table()? } else { self.reference()? };
        self.statistics_targets(&mut targets, &mut indexes)?;
        let action = if dropped {
            StatisticsAction::Drop
        } else if self.eat("FROM") {
            self.eat("TEMPORARY");
            let source = self.object_name()?;
            self.statistics_targets(&mut self.vec(), &mut self.vec())?;
            StatisticsAction::CopyFrom(source)
        } else if self.eat("VALUES") {
            self.skip_group()?;
            StatisticsAction::Values
        } else {
            StatisticsAction::Collect { summary }
        };
        let targets = targets.into_bump_slice();
        let indexes = indexes.into_bump_slice();
        Ok(Statement::Statistics(self.alloc(Statistics { table, targets, indexes, action })))
    }

    /// Any number of COLUMN and INDEX clauses. An index that is given by its name alone goes to `names`.
    fn statistics_targets(
        &mut self,
        targets: &mut Vec<'a, &'a [Expr<'a>]>,
        names: &mut Vec<'a, Ident<'a>>,
    ) -> Result<()> {
        while let Some(word) = self.eat_any(&["COLUMN", "COLUMNS", "INDEX", "UNIQUE"]) {
            let index = word == "INDEX" || (word == "UNIQUE" && self.eat("INDEX"));
            let name = if index && self.at_name() { Some(self.ident()?) } else { None };
            self.eat("ALL");
            match name {
                _ if self.is("(") => targets.push(self.parenthesized(|parser| parser.list(Self::expr))?),
                Some(name) => names.push(name),
                None => targets.push(std::slice::from_ref(self.boxed_expr()?)),
            }
            self.index_order(&[])?;
            if self.eat("AS") {
                self.any_ident()?;
            }
            self.eat(",");
        }
        Ok(())
    }
}
