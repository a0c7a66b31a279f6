//! INSERT, UPDATE, DELETE and MERGE.

use spoolcast_algebra::Comparison;

use super::Parser;
use crate::ast::{
    Assignment, Candidates, DmlTarget, Expr, ExprKind, Ident, Insert, Merge, ObjectName, Query, Select, SelectItem,
    Source, Statement, TestOperator, Update,
};
use crate::error::{Result, Span};

/// Reads `name = value` as an assignment.
pub(super) fn assignment(expr: Expr<'_>) -> Option<Assignment<'_>> {
    let ExprKind::Compare(TestOperator::Compare(Comparison::Eq), [left, value]) = expr.kind else { return None };
    let ExprKind::Column(None, name) = left.kind else { return None };
    Some((name, *value))
}

impl<'a> Parser<'a> {
    pub(super) fn insert(&mut self) -> Result<&'a Insert<'a>> {
        self.expect_any(&["INSERT", "INS"])?;
        self.load_isolation();
        self.eat("INTO");
        let table = self.reference()?;
        self.insert_into(table)
    }

    fn load_isolation(&mut self) {
        if ["WITH ISOLATED", "WITH NO", "WITH CONCURRENT"].iter().any(|phrase| self.is_phrase(phrase)) {
            let start = self.here();
            self.eat_all(&["WITH", "NO", "CONCURRENT", "ISOLATED", "LOADING"]);
            self.load_options.isolation = Some(self.written(self.since(start)));
        }
    }

    /// What follows the name of the table.
    fn insert_into(&mut self, table: ObjectName<'a>) -> Result<&'a Insert<'a>> {
        let columns = self.inserted_columns();
        let start = self.here();
        if !self.locks()?.is_empty() {
            self.unsupported(start, "LOCKING inside INSERT (it belongs in front)");
        }
        let mut insert = Insert { table, columns, rows: Candidates::List(&[]) };
        if self.at_wrapped_query() {
            insert.rows = Candidates::Query(self.boxed_query()?);
        } else if self.eat("JSON") {
            self.expr()?;
            self.approximate("INSERT JSON", "as an insert of one row");
        } else if !self.eat_phrase("DEFAULT VALUES") {
            self.inserted_row(&mut insert, start)?;
        }
        if self.at_hash_or_order_by() {
            self.skip_until(&[])?;
            self.approximate("HASH BY or LOCAL ORDER BY", "without its redistribution or sort");
        }
        self.error_logging()?;
        Ok(self.alloc(insert))
    }

    /// VALUES may be left out, so a first list is the columns only if the rows follow it.
    fn inserted_columns(&mut self) -> &'a [Ident<'a>] {
        let before = self.at;
        match self.attempt(|parser| parser.tuple(Self::assigned_column)) {
            Some(columns) if self.is("VALUES") || self.at_wrapped_query() || self.is("LOCKING") => columns,
            _ => {
                self.at = before;
                &[]
            }
        }
    }

    /// `[VALUES] (1, 2)` or `(a = 1, b = 2)`.
    fn inserted_row(&mut self, insert: &mut Insert<'a>, start: Span) -> Result<()> {
        self.eat_any(&["VALUES", "VALUE"]);
        let mut values = self.parenthesized(|parser| parser.list(Self::value_or_default))?;
        let assignments: Option<Vec<_>> = values.iter().map(|value| assignment(*value)).collect();
        if let Some(assignments) = assignments {
            insert.columns = self.arena.alloc_slice_fill_iter(assignments.iter().map(|&(column, _)| column));
            values = self.arena.alloc_slice_fill_iter(assignments.iter().map(|&(_, value)| value));
        }
        insert.rows = Candidates::List(values);
        if self.is(",") {
            self.skip_until(&[])?;
            self.unsupported(start, "VALUES with several rows, which Teradata lacks too,");
        }
        Ok(())
    }

    /// Whether the clauses come next that say how rows reach a table without a primary index, or a table function.
    pub(super) fn at_hash_or_order_by(&self) -> bool {
        self.is_phrase("HASH BY") || self.is_phrase("LOCAL ORDER")
    }

    fn error_logging(&mut self) -> Result<()> {
        if self.is("LOGGING") {
            let start = self.here();
            self.skip_until(&[])?;
            self.load_options.error_logging = Some(self.written(self.since(start)));
        }
        Ok(())
    }

    /// An item of a list, in which one that is left out stands for DEFAULT.
    pub(super) fn value_or_default(&mut self) -> Result<Expr<'a>> {
        if matches!(self.word(), "," | ")") {
            Ok(Expr { kind: ExprKind::Default, span: self.here() })
        } else {
            self.expr()
        }
    }

    /// A column of the target, with or without its table.
    fn assigned_column(&mut self) -> Result<Ident<'a>> {
        let mut column = self.ident()?;
        while self.eat(".") {
            column = self.any_ident()?;
        }
        Ok(column)
    }

    fn assignments(&mut self) -> Result<&'a [Assignment<'a>]> {
        self.expect("SET")?;
        self.list(|parser| {
            let column = parser.assigned_column()?;
            parser.expect("=")?;
            Ok((column, parser.expr()?))
        })
    }

    /// WHERE, or ALL.
    fn row_condition(&mut self) -> Result<Option<&'a Expr<'a>>> {
        let start = self.here();
        if self.eat_phrase("WHERE CURRENT OF") {
            self.ident()?;
            self.unsupported(start, "WHERE CURRENT OF");
        }
        if self.eat("ALL") { Ok(None) } else { self.clause("WHERE") }
    }

    pub(super) fn update(&mut self) -> Result<Statement<'a>> {
        self.advance();
        self.load_isolation();
        let table = self.reference()?;
        let alias = self.alias()?;
        let from = self.from()?;
        let assignments = self.assignments()?;
        // FROM may also follow SET.
        let from = if from.is_empty() { self.from()? } else { from };
        let target = DmlTarget { table, alias, from, filter: self.row_condition()? };
        let otherwise = if self.eat("ELSE") { Some(self.insert()?) } else { None };
        Ok(Statement::Update(self.alloc(Update { target, assignments, otherwise })))
    }

    /// `DELETE [FROM] t [alias] [, others]` or `DELETE t FROM tables`.
    pub(super) fn delete(&mut self) -> Result<Statement<'a>> {
        self.advance();
        self.load_isolation();
        self.eat("FROM");
        let table = self.reference()?;
        let alias = self.alias()?;
        let from = if self.eat(",") { self.list(Self::source)? } else { self.from()? };
        let filter = self.row_condition()?;
        Ok(Statement::Delete(self.alloc(DmlTarget { table, alias, from, filter })))
    }

    pub(super) fn merge(&mut self) -> Result<Statement<'a>> {
        self.advance();
        self.load_isolation();
        self.eat("INTO");
        let table = self.reference()?;
        let alias = self.alias()?;
        self.expect("USING")?;
        let source = if self.is("VALUES") { self.values_source()? } else { self.single_source()? };
        self.expect("ON")?;
        let mut merge = Merge { table, alias, source, on: self.expr()?, update: &[], delete: false, insert: None };
        if !self.is("WHEN") {
            return Err(self.expected("WHEN"));
        }
        while self.eat("WHEN") {
            if merge.insert.is_none() && self.eat("NOT") {
                self.expect_phrase("MATCHED THEN")?;
                self.expect_any(&["INSERT", "INS"])?;
                merge.insert = Some(self.insert_into(table)?);
                continue;
            }
            if merge.delete || !merge.update.is_empty() {
                return Err(self.expected("one WHEN MATCHED and one WHEN NOT MATCHED at most"));
            }
            self.expect_phrase("MATCHED THEN")?;
            merge.delete = self.expect_any(&["UPDATE", "UPD", "DELETE", "DEL"])?.starts_with('D');
            if !merge.delete {
                merge.update = self.assignments()?;
            }
        }
        self.error_logging()?;
        Ok(Statement::Merge(self.alloc(merge)))
    }

    /// `VALUES (a, b) AS s (x, y)`, as a SELECT without tables.
    fn values_source(&mut self) -> Result<Source<'a>> {
        let start = self.advance().span;
        let items = self.parenthesized(|parser| parser.list(|parser| Ok(SelectItem::Value(parser.expr()?, None))))?;
        let span = self.since(start);
        let query = self.alloc(Query::of(self.alloc(Select { items, span, ..Select::default() })));
        Ok(Source::Derived { query, alias: self.alias()?, columns: self.optional_names()? })
    }
}
