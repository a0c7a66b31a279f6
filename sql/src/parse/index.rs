//! The statements that create and drop secondary, join and hash indexes.

use bumpalo::collections::Vec;

use super::{Parser, Token};
use crate::ast::{
    Alteration, DdlPart, DesignClause, Expr, Ident, Index, ObjectName, Query, Select, SelectItem, Source, Statement,
};
use crate::error::Result;
use crate::text::lexer::TokenKind;

impl<'a> Parser<'a> {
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

    pub(super) fn drop_index(&mut self) -> Result<Statement<'a>> {
        self.expect_phrase("DROP INDEX")?;
        let index = self.index_reference()?;
        let changes = self.list_of_one(Alteration::DropIndex(index));
        Ok(Statement::Alter { table: self.on_table()?, changes })
    }

    pub(super) fn create_join_index(&mut self) -> Result<Statement<'a>> {
        let name = self.object_name()?;
        let mut design = self.vec();
        self.table_options(&mut design)?;
        self.expect("AS")?;
        let query = self.join_index_query()?;
        if self.eat_phrase("ORDER BY") {
            self.skip_until(&["PRIMARY", "UNIQUE", "NO", "INDEX", "PARTITION"])?;
        }
        self.design(&mut design)?;
        Ok(Statement::CreateJoinIndex { name, query, design: design.into_bump_slice(), row_ids: false })
    }

    /// The query ends where the design begins, at words that would otherwise be taken for an alias. So it is parsed
    /// from a copy of the tokens that ends there.
    fn join_index_query(&mut self) -> Result<&'a Query<'a>> {
        let all = self.tokens;
        let last = all.len() - 1;
        let starts_design =
            |at: usize| matches!((all[at].word, all[at + 1].word), ("NO", "PRIMARY") | ("INDEX", _) | ("ORDER", "BY"));
        let end = (self.at..last).find(|&at| starts_design(at)).unwrap_or(last);
        let mut query_tokens = Vec::from_iter_in(all[..end].iter().copied(), self.arena);
        query_tokens.push(Token { kind: TokenKind::End, word: "", span: all[end].span });
        self.tokens = query_tokens.into_bump_slice();
        let query = self.boxed_query();
        self.tokens = all;
        query
    }

    /// A hash index is a single-table join index by another syntax.
    pub(super) fn create_hash_index(&mut self) -> Result<Statement<'a>> {
        let name = self.object_name()?;
        let mut design = self.vec();
        self.table_options(&mut design)?;
        let column = |name: &Ident<'a>| SelectItem::Value(Expr::column(*name), None);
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
        let from = self.list_of_one(Source::Named { name: table, alias: None, columns: &[] });
        let span = table.span();
        let query = self.alloc(Query::of(self.alloc(Select { items, from, span, ..Select::default() })));
        Ok(Statement::CreateJoinIndex { name, query, design: design.into_bump_slice(), row_ids: true })
    }

    pub(super) fn on_table(&mut self) -> Result<ObjectName<'a>> {
        self.expect("ON")?;
        self.eat_any(&["TEMPORARY", "TABLE"]);
        self.reference()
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
