//! ALTER TABLE.

use bumpalo::collections::Vec;

use super::Parser;
use crate::ast::*;
use crate::error::Result;

/// What starts an alteration of a table's rows or state, which leaves its CREATE TABLE as it is.
const KEEP_DEFINITION: &[&str] = &["REVALIDATE", "TO CURRENT", "SET", "RESET", "WITH DELETE", "WITH INSERT"];
const NOT_MODELLED: &[&str] = &["DROP CHECK", "DROP INCONSISTENT", "MODIFY CHECK", "MODIFY CONSTRAINT", "WITH"];

impl<'a> Parser<'a> {
    pub(super) fn alter_table(&mut self) -> Result<Statement<'a>> {
        self.expect_phrase("ALTER TABLE")?;
        let table = self.reference()?;
        let mut changes = self.vec();
        let mut design = self.vec();
        self.table_options(&mut design)?;
        while !matches!(self.word(), "" | ";") {
            self.alteration(&mut changes, &mut design)?;
            self.eat(",");
        }
        changes.extend(design.into_iter().map(Alteration::Add));
        Ok(Statement::Alter { table, changes: changes.into_bump_slice() })
    }

    fn alteration(
        &mut self,
        changes: &mut Vec<'a, Alteration<'a>>,
        design: &mut Vec<'a, DesignClause<'a>>,
    ) -> Result<()> {
        let start = self.here();
        if self.ahead(1).word.starts_with("RANGE") && matches!(self.word(), "ADD" | "DROP") {
            changes.extend(self.range_change()?);
        } else if self.eat("ADD") {
            self.eat("COLUMN");
            let mut columns = self.vec();
            if self.is("(") {
                self.tuple(|parser| parser.table_element(&mut columns, design))?;
            } else {
                self.table_element(&mut columns, design)?;
            }
            changes.extend(columns.into_iter().map(Alteration::Column));
        } else if self.eat_phrase("DROP FOREIGN KEY") {
            changes.push(Alteration::DropForeignKey(self.names()?));
            self.skip_until(&[","])?;
        } else if self.eat_phrase("DROP CONSTRAINT")
            || self.eat_phrase("DROP UNIQUE")
            || self.eat_phrase("DROP PRIMARY KEY")
        {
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
            changes.push(if self.eat("IDENTITY") { Alteration::Other } else { Alteration::DropColumn(column) });
        } else if self.eat("RENAME") {
            self.eat("COLUMN");
            let from = self.any_ident()?;
            self.expect_any(&["TO", "AS"])?;
            changes.push(Alteration::RenameColumn(from, self.any_ident()?));
        } else if self.eat("MODIFY") {
            let unique = if self.eat_phrase("NOT UNIQUE") { Some(false) } else { self.eat("UNIQUE").then_some(true) };
            if self.eat_phrase("PRIMARY INDEX") || self.eat_phrase("PRIMARY AMP") {
                self.eat_phrase("NOT NAMED");
                changes.push(Alteration::PrimaryIndex { unique, index: self.index_reference()? });
            }
            if self.eat_phrase("NOT PARTITIONED") {
                design.push(DesignClause::Partitioning(&[], ""));
            }
            self.design(design)?;
        } else if self.eat_phrase("FROM TIME ZONE") {
            self.skip_until(&[])?;
            self.refuse(start, "ALTER TABLE FROM TIME ZONE");
        } else {
            return Err(self.expected("ADD, DROP, RENAME or MODIFY"));
        }
        Ok(())
    }
}
