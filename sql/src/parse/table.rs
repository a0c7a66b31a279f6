//! CREATE TABLE, and the statements that create and drop indexes.

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::{Parser, Survey};
use crate::ast::*;
use crate::error::{Result, Span};
use crate::text::lexer::TokenKind;

/// The words that start an option between a table's name and its columns.
const OPTIONS: &[&str] = &[
    "NO",
    "NOT",
    "FALLBACK",
    "MAP",
    "BEFORE",
    "AFTER",
    "DUAL",
    "LOCAL",
    "JOURNAL",
    "LOG",
    "WITH",
    "CHECKSUM",
    "DEFAULT",
    "MERGEBLOCKRATIO",
    "FREESPACE",
    "DATABLOCKSIZE",
    "MINIMUM",
    "MAXIMUM",
    "MIN",
    "MAX",
    "BLOCKCOMPRESSION",
    "QUEUE",
    "BLOCKCOMPRESSIONALGORITHM",
    "BLOCKCOMPRESSIONLEVEL",
    "STORAGE",
    "TABLE_SIZE",
    "ON",
    "OFF",
];

impl<'a> Parser<'a> {
    /// Parses all of `text` with one rule of the grammar, and also tells where its parts are.
    pub fn parts<T>(
        arena: &'a Bump,
        text: &'a str,
        rule: fn(&mut Self) -> Result<T>,
    ) -> Result<(T, std::vec::Vec<(DdlPart<'a>, Span)>)> {
        let mut parser = Self::new(arena, text)?;
        parser.survey = Some(Survey::default());
        let parsed = parser.all(rule)?;
        Ok((parsed, parser.survey.unwrap_or_default().parts))
    }

    /// Records what was read since `start`.
    pub(super) fn mark(&mut self, part: DdlPart<'a>, start: Span) {
        let span = self.since(start);
        self.record(|survey| survey.parts.push((part, span)));
    }

    /// Adds the clause that was read since `start` to a design.
    pub(super) fn add_clause(&mut self, design: &mut Vec<'a, DesignClause<'a>>, clause: DesignClause<'a>, start: Span) {
        design.push(clause);
        self.mark(DdlPart::Clause(clause), start);
    }

    /// A statement that defines or alters a table.
    pub fn definition(&mut self) -> Result<Statement<'a>> {
        Ok(self.request()?.statement)
    }

    /// A column's definition on its own.
    pub fn column(&mut self) -> Result<ColumnDefinition<'a>> {
        let name = self.any_ident()?;
        self.column_attributes(name, &mut self.vec())
    }

    pub(super) fn create_table(&mut self, keyword: bool) -> Result<Statement<'a>> {
        let mut multiset = None;
        let mut volatile = false;
        let mut global_temporary = false;
        while keyword && !self.eat("TABLE") {
            let start = self.here();
            match self.eat_any(&["SET", "MULTISET", "VOLATILE", "GLOBAL", "TEMPORARY", "TRACE"]) {
                Some(kind @ ("SET" | "MULTISET")) => {
                    multiset = Some(kind == "MULTISET");
                    self.mark(DdlPart::Kind, start);
                }
                Some("VOLATILE") => volatile = true,
                Some(_) => global_temporary = true,
                None => return Err(self.expected("TABLE, VIEW, MACRO or INDEX")),
            }
        }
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
            let count = design.len();
            if self.is("FALLBACK") || self.is_phrase("NO FALLBACK") {
                design.push(DesignClause::Fallback(self.is("FALLBACK")));
            } else if self.eat_phrase("MAP =") {
                design.push(DesignClause::Map(self.any_ident()?));
            } else if self.eat_phrase("BLOCKCOMPRESSION = AUTOTEMP") && self.at_group_before_group() {
                self.skip_group()?;
            }
            self.skip_until(&[",", "(", "AS", "ADD", "DROP", "MODIFY", "RENAME"])?;
            if design.len() == count {
                design.push(DesignClause::Option(self.written(self.since(start))));
            }
        }
        Ok(())
    }

    /// Whether parentheses come next, and others right after them.
    fn at_group_before_group(&self) -> bool {
        let rest = self.tokens[self.at..].iter().map(|token| token.word).skip_while(|&word| word != ")");
        self.is("(") && (self.ahead(2).word == ")" || rest.take(2).eq([")", "("]))
    }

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
            while self.eat_any(&["NO", "AUTO", "COMPRESS"]).is_some() {}
        } else if !self.constraint(None, design)? {
            let name = self.any_ident()?;
            columns.push(self.column_attributes(name, design)?);
        }
        Ok(())
    }

    /// All that follows the name of a column. Its constraints go to `design`.
    pub(super) fn column_attributes(
        &mut self,
        name: Ident<'a>,
        design: &mut Vec<'a, DesignClause<'a>>,
    ) -> Result<ColumnDefinition<'a>> {
        let attributes = Attributes::default();
        let mut column = ColumnDefinition {
            name,
            attributes,
            not_null: None,
            default: None,
            identity: false,
            system_default: false,
            others: "",
            text: "",
        };
        let first = self.at;
        let mut others = String::new();
        loop {
            let start = self.here();
            if self.incidental_attribute(&mut column)? {
                others.extend([" ", self.written(self.since(start))]);
            } else if self.attribute(&mut column.attributes)? || self.constraint(Some(name), design)? {
                // Each has been put in its place.
            } else if self.is("NULL") || self.is_phrase("NOT NULL") {
                column.not_null = Some(self.eat("NOT"));
                self.advance();
            } else if self.eat("DEFAULT") {
                let value = self.value()?;
                column.default = Some((self.alloc(value), self.written(value.span)));
            } else if self.eat_phrase("WITH DEFAULT") {
                column.system_default = true;
            } else if self.eat_any(&["ARRAY", "VARRAY"]).is_some() {
                self.skip_until(&[","])?;
                self.refuse(start, "an ARRAY column");
            } else if self.at == first && self.at_name() && !matches!(self.word(), "ADD" | "DROP") {
                column.attributes.data_type = Some(self.user_type()?);
            } else {
                let others = self.keep(others.into()).trim_start();
                return Ok(ColumnDefinition { others, text: self.written(self.since(name.span)), ..column });
            }
            self.mark(DdlPart::Attribute, start);
        }
    }

    /// Reads an attribute that has no bearing on plans, if one comes next.
    fn incidental_attribute(&mut self, column: &mut ColumnDefinition<'a>) -> Result<bool> {
        const PHRASES: &[&str] =
            &["AS VALIDTIME", "AS TRANSACTIONTIME", "NO COMPRESS", "NO DEFAULT", "AUTO COLUMN", "NOT AUTO COLUMN"];
        if matches!(self.word(), "FORMAT" | "TITLE" | "NAMED" | "UPPERCASE" | "UC") {
            self.attribute(&mut column.attributes)?;
        } else if self.eat_phrase("COMPRESS USING")
            || self.eat_phrase("DECOMPRESS USING")
            || self.eat_phrase("WITH SCHEMA")
        {
            self.object_name()?;
        } else if self.eat("COMPRESS") {
            let start = self.here();
            self.compressed_values()?;
            let list = (column.name, self.since(start));
            self.record(|survey| survey.compressed.push(list));
        } else if self.eat("GENERATED") {
            self.skip_until(&["IDENTITY", ","])?;
            column.identity = self.eat("IDENTITY");
            self.skip_group()?;
        } else if self.eat_phrase("INLINE LENGTH") || self.eat_phrase("STORAGE FORMAT") {
            self.advance();
        } else if self.is("CONSTRAINT") && matches!(self.ahead(1).word, "," | ")" | ";" | "") {
            // A row-level security column.
            self.advance();
        } else {
            return Ok(PHRASES.iter().any(|phrase| self.eat_phrase(phrase)));
        }
        Ok(true)
    }

    fn compressed_values(&mut self) -> Result<()> {
        let literal_follows = matches!(self.peek().kind, TokenKind::Number | TokenKind::Text)
            || matches!(self.word(), "-" | "+" | "NULL")
            || (self.ahead(1).kind == TokenKind::Text && !matches!(self.word(), "FORMAT" | "TITLE" | "DEFAULT"));
        if literal_follows { self.value().map(drop) } else { self.skip_group() }
    }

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

    pub(super) fn create_join_index(&mut self) -> Result<Statement<'a>> {
        let name = self.object_name()?;
        let mut design = self.vec();
        self.table_options(&mut design)?;
        self.expect("AS")?;
        // The query ends where the design begins, at words that would otherwise be taken for an alias.
        let starts_design = |at: usize| {
            let next = self.tokens[at + 1].word;
            matches!((self.tokens[at].word, next), ("NO", "PRIMARY") | ("INDEX", _) | ("ORDER", "BY"))
        };
        let end = (self.at..self.tokens.len() - 1).find(|&at| starts_design(at)).unwrap_or(self.tokens.len() - 1);
        let all = self.tokens;
        let mut query_tokens = Vec::from_iter_in(all[..end].iter().copied(), self.arena);
        query_tokens.push(super::Token { kind: TokenKind::End, word: "", span: all[end].span });
        self.tokens = query_tokens.into_bump_slice();
        let query = self.boxed_query();
        self.tokens = all;
        let query = query?;
        if self.eat_phrase("ORDER BY") {
            self.skip_until(&["PRIMARY", "UNIQUE", "NO", "INDEX", "PARTITION"])?;
        }
        self.design(&mut design)?;
        Ok(Statement::CreateJoinIndex { name, query, design: design.into_bump_slice(), row_ids: false })
    }

    /// A hash index is a single-table join index by another syntax.
    pub(super) fn create_hash_index(&mut self) -> Result<Statement<'a>> {
        let name = self.object_name()?;
        let mut design = self.vec();
        self.table_options(&mut design)?;
        let column =
            |name: &Ident<'a>| SelectItem::Value(Expr { kind: ExprKind::Column(None, *name), span: name.span }, None);
        let items = self.arena.alloc_slice_fill_iter(self.names()?.iter().map(column));
        let table = self.on_table()?;
        if self.eat("BY") {
            design.push(DesignClause::PrimaryIndex(Index {
                name: None,
                unique: false,
                columns: self.names()?,
                ordered_by: None,
            }));
        }
        self.index_order(&[])?;
        let from = std::slice::from_ref(self.alloc(Source::Named { name: table, alias: None, columns: &[] }));
        let span = table.span();
        let body = QueryBody::Select(self.alloc(Select { items, from, span, ..Select::default() }));
        let query = self.alloc(Query { with: &[], body, order: &[], span });
        Ok(Statement::CreateJoinIndex { name, query, design: design.into_bump_slice(), row_ids: true })
    }

    pub(super) fn create_index(&mut self) -> Result<Statement<'a>> {
        let changes = self.list(|parser| {
            let start = parser.here();
            let unique = parser.eat("UNIQUE");
            parser.expect("INDEX")?;
            let index = DesignClause::Index(parser.index(unique)?);
            parser.mark(DdlPart::Clause(index), start);
            Ok(Alteration::Add(index))
        })?;
        Ok(Statement::Alter { table: self.on_table()?, changes })
    }

    pub(super) fn on_table(&mut self) -> Result<ObjectName<'a>> {
        self.expect("ON")?;
        self.eat_any(&["TEMPORARY", "TABLE"]);
        self.reference()
    }

    pub(super) fn drop_index(&mut self) -> Result<Statement<'a>> {
        self.expect_phrase("DROP INDEX")?;
        let index = self.index_reference()?;
        let changes = std::slice::from_ref(self.alloc(Alteration::DropIndex(index)));
        Ok(Statement::Alter { table: self.on_table()?, changes })
    }

    /// An index by its name, its columns or both.
    pub(super) fn index_reference(&mut self) -> Result<Index<'a>> {
        let named = self.at_name() && !matches!(self.word(), "PARTITION" | "DROP" | "ADD");
        let name = if named { Some(self.object_name()?.name) } else { None };
        self.eat("ALL");
        let columns = self.optional_names()?;
        Ok(Index { name, unique: false, columns, ordered_by: self.index_order(columns)? })
    }
}
