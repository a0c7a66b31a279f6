//! ALTER TABLE.

use bumpalo::collections::Vec;

use super::Parser;
use crate::ast::{Alteration, ColumnDefinition, DesignClause, Statement};
use crate::error::Result;

/// What starts an alteration of a table's rows or state, which leaves its CREATE TABLE as it is.
const KEEP_DEFINITION: &[&str] = &["REVALIDATE", "TO CURRENT", "SET", "RESET", "WITH DELETE", "WITH INSERT"];
/// What starts an alteration of its definition that the catalog does not follow.
const NOT_MODELLED: &[&str] = &["DROP CHECK", "DROP INCONSISTENT", "WITH"];

impl<'a> Parser<'a> {
    pub(super) fn alter_table(&mut self) -> Result<Statement<'a>> {
        self.expect_phrase("ALTER TABLE")?;
        let table = self.reference()?;
        let mut changes = self.vec();
        let mut design = self.vec();
        self.table_options(&mut design)?;
        while !self.at_end() {
            self.alteration(&mut changes, &mut design)?;
            self.eat(",");
        }
        changes.extend(design.into_iter().map(Alteration::Add));
        Ok(Statement::Alter { table, changes: changes.into_bump_slice() })
    }

    /// One alteration. Constraints, indexes and partitioning go to `design`, and all else to `changes`.
    fn alteration(
        &mut self,
        changes: &mut Vec<'a, Alteration<'a>>,
        design: &mut Vec<'a, DesignClause<'a>>,
    ) -> Result<()> {
        let start = self.here();
        if self.ahead(1).word.starts_with("RANGE") && matches!(self.word(), "ADD" | "DROP") {
            changes.extend(self.range_change()?);
        } else if self.eat("ADD") {
            changes.extend(self.added_elements(design)?.into_iter().map(Alteration::Column));
        } else if self.eat_phrase("DROP FOREIGN KEY") {
            changes.push(Alteration::DropForeignKey(self.names()?));
            self.skip_until(&[","])?;
        } else if self.eat_any_phrase(&["DROP CONSTRAINT", "DROP UNIQUE", "DROP PRIMARY KEY"]) {
            changes.push(Alteration::DropIndex(self.index_reference()?));
            self.skip_until(&[","])?;
        } else if KEEP_DEFINITION.iter().any(|phrase| self.is_phrase(phrase)) {
            self.skip_until(&[","])?;
        } else if NOT_MODELLED.iter().any(|phrase| self.is_phrase(phrase)) {
            self.skip_until(&[","])?;
            changes.push(Alteration::Other);
        } else if self.eat("DROP") {
            self.eat("COLUMN");
            let column = self.any_ident()?;
            let keeps_column = self.eat_any(&["IDENTITY", "CHECK"]).is_some();
            changes.push(if keeps_column { Alteration::Other } else { Alteration::DropColumn(column) });
        } else if self.eat("RENAME") {
            self.eat("COLUMN");
            let from = self.any_ident()?;
            self.expect_any(&["TO", "AS"])?;
            changes.push(Alteration::RenameColumn(from, self.any_ident()?));
        } else if self.eat("MODIFY") {
            if self.modified_check(design)? {
                changes.push(Alteration::Other);
                return Ok(());
            }
            changes.extend(self.modified_primary_index()?);
            if self.eat_phrase("NOT PARTITIONED") {
                design.push(DesignClause::Partitioning(&[], ""));
            }
            self.design(design)?;
        } else if self.eat_phrase("FROM TIME ZONE") {
            self.skip_until(&[])?;
            self.unsupported(start, "ALTER TABLE FROM TIME ZONE");
        } else {
            return Err(self.expected("ADD, DROP, RENAME or MODIFY"));
        }
        Ok(())
    }

    /// The columns that follow ADD. Constraints go to `design`.
    fn added_elements(&mut self, design: &mut Vec<'a, DesignClause<'a>>) -> Result<Vec<'a, ColumnDefinition<'a>>> {
        self.eat("COLUMN");
        let mut columns = self.vec();
        if self.is("(") {
            self.tuple(|parser| parser.table_element(&mut columns, design))?;
        } else {
            self.table_element(&mut columns, design)?;
        }
        Ok(columns)
    }

    /// `[CONSTRAINT name | name] CHECK (...)`, if that follows MODIFY. The new condition goes to `design`.
    fn modified_check(&mut self, design: &mut Vec<'a, DesignClause<'a>>) -> Result<bool> {
        if self.ahead(1).word == "CHECK" {
            self.any_ident()?;
        }
        Ok(matches!(self.word(), "CHECK" | "CONSTRAINT") && self.constraint(None, design)?)
    }

    /// `[[NOT] UNIQUE] PRIMARY INDEX ...`, if that follows MODIFY.
    fn modified_primary_index(&mut self) -> Result<Option<Alteration<'a>>> {
        let unique = if self.eat_phrase("NOT UNIQUE") {
            Some(false)
        } else if self.eat("UNIQUE") {
            Some(true)
        } else {
            None
        };
        if !self.eat_any_phrase(&["PRIMARY INDEX", "PRIMARY AMP"]) {
            return Ok(None);
        }
        self.eat_phrase("NOT NAMED");
        Ok(Some(Alteration::PrimaryIndex { unique, index: self.index_reference()? }))
    }
}
