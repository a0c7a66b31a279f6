//! CREATE TABLE.

use bumpalo::collections::Vec;

use super::Parser;
use crate::ast::{ColumnDefinition, CreateTable, DdlPart, DesignClause, Source, Statement, TableCopy};
use crate::error::Result;

/// The words that start an option between a table's name and its columns.
#[rustfmt::skip]
const OPTIONS: &[&str] = &[
    "AFTER", "BEFORE", "BLOCKCOMPRESSION", "BLOCKCOMPRESSIONALGORITHM", "BLOCKCOMPRESSIONLEVEL", "CHECKSUM",
    "DATABLOCKSIZE", "DEFAULT", "DUAL", "FALLBACK", "FREESPACE", "JOURNAL", "LOCAL", "LOG", "MAP", "MAX", "MAXIMUM",
    "MERGEBLOCKRATIO", "MIN", "MINIMUM", "NO", "NOT", "OFF", "ON", "QUEUE", "STORAGE", "TABLE_SIZE", "WITH",
];

/// What stands between CREATE and TABLE.
#[derive(Default)]
pub(super) struct TableKind {
    multiset: Option<bool>,
    volatile: bool,
    global_temporary: bool,
}

impl<'a> Parser<'a> {
    /// A statement that defines or alters a table.
    pub fn definition(&mut self) -> Result<Statement<'a>> {
        Ok(self.request()?.statement)
    }

    /// Reads up to and with the word TABLE.
    pub(super) fn table_kind(&mut self) -> Result<TableKind> {
        let mut kind = TableKind::default();
        while !self.eat("TABLE") {
            let start = self.here();
            match self.eat_any(&["SET", "MULTISET", "VOLATILE", "GLOBAL", "TEMPORARY", "TRACE"]) {
                Some(word @ ("SET" | "MULTISET")) => {
                    kind.multiset = Some(word == "MULTISET");
                    self.mark(DdlPart::Kind, start);
                }
                Some("VOLATILE") => kind.volatile = true,
                Some(_) => kind.global_temporary = true,
                None => return Err(self.expected("TABLE, VIEW, MACRO or INDEX")),
            }
        }
        Ok(kind)
    }

    /// From the table's name on.
    pub(super) fn create_table(&mut self, kind: TableKind) -> Result<Statement<'a>> {
        let TableKind { multiset, volatile, global_temporary } = kind;
        let name = self.object_name()?;
        let mut columns = self.vec();
        let mut design = self.vec();
        self.table_options(&mut design)?;
        if !self.is("AS") {
            self.expect("(")?;
            let start = self.here();
            self.list(|parser| parser.table_element(&mut columns, &mut design))?;
            self.mark(DdlPart::Elements, start);
            self.expect(")")?;
        }
        let copy = if self.eat("AS") { Some(self.table_copy()?) } else { None };
        self.mark(DdlPart::Head, name.span());
        self.design(&mut design)?;
        let columns = columns.into_bump_slice();
        let design = design.into_bump_slice();
        let table = CreateTable { name, multiset, volatile, global_temporary, columns, design, copy };
        Ok(Statement::CreateTable(self.alloc(table)))
    }

    pub(super) fn table_options(&mut self, design: &mut Vec<'a, DesignClause<'a>>) -> Result<()> {
        while self.eat(",") {
            if !OPTIONS.contains(&self.word()) {
                return Err(self.expected("a table option"));
            }
            let start = self.here();
            let earlier_clauses = design.len();
            if self.is("FALLBACK") || self.is_phrase("NO FALLBACK") {
                design.push(DesignClause::Fallback(self.is("FALLBACK")));
            } else if self.eat_phrase("MAP =") {
                let map = self.any_ident()?;
                let colocation = if self.eat_phrase("COLOCATE USING") { Some(self.any_ident()?) } else { None };
                design.push(DesignClause::Map(map, colocation));
            } else if self.eat_phrase("BLOCKCOMPRESSION = AUTOTEMP") && self.at_group_before_group() {
                self.skip_group()?;
            }
            self.skip_until(&[",", "(", "AS", "ADD", "DROP", "MODIFY", "RENAME"])?;
            if design.len() == earlier_clauses {
                design.push(DesignClause::Option(self.written(self.since(start))));
            }
        }
        Ok(())
    }

    /// Whether the parentheses that come next are an option's, and not those of the columns: they hold one token, or
    /// others follow them.
    fn at_group_before_group(&self) -> bool {
        let rest = self.tokens[self.at..].iter().map(|token| token.word).skip_while(|&word| word != ")");
        self.is("(") && (self.ahead(2).word == ")" || rest.take(2).eq([")", "("]))
    }

    /// A column, a group of columns, a constraint or a derived period.
    pub(super) fn table_element(
        &mut self,
        columns: &mut Vec<'a, ColumnDefinition<'a>>,
        design: &mut Vec<'a, DesignClause<'a>>,
    ) -> Result<()> {
        let start = self.here();
        if self.eat_phrase("PERIOD FOR") {
            self.any_ident()?;
            self.names()?;
            self.skip_until(&[","])?;
            self.add_clause(design, DesignClause::Check(self.written(self.since(start))), start);
        } else if self.is("(") || self.is_phrase("ROW (") || self.is_phrase("COLUMN (") {
            // Columns that share a column partition.
            self.eat_any(&["ROW", "COLUMN"]);
            self.tuple(|parser| parser.nested(|parser| parser.table_element(columns, design)))?;
            self.eat_all(&["NO", "AUTO", "COMPRESS"]);
        } else if !self.constraint(None, design)? {
            let name = self.any_ident()?;
            columns.push(self.column_attributes(name, design)?);
        }
        Ok(())
    }

    /// What follows AS.
    fn table_copy(&mut self) -> Result<TableCopy<'a>> {
        let source = if self.at_wrapped_query() {
            let start = self.here();
            let query = self.boxed_query()?;
            self.mark(DdlPart::Query, start);
            Source::Derived { query, alias: None, columns: &[] }
        } else {
            let wrapped = self.eat("(");
            let name = self.reference()?;
            if wrapped {
                self.expect(")")?;
            }
            Source::Named { name, alias: None, columns: &[] }
        };
        self.expect("WITH")?;
        let data = !self.eat("NO");
        self.expect("DATA")?;
        let mut statistics = false;
        if self.eat("AND") {
            statistics = !self.eat("NO");
            self.expect_any(&["STATISTICS", "STATS", "STAT"])?;
        }
        Ok(TableCopy { source, data, statistics })
    }
}
