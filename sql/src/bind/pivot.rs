//! PIVOT as a grouping with conditional aggregates, and UNPIVOT as a join to the list of its labels.

use std::sync::Arc;

use spoolcast_algebra::{ColumnSet, Grouping, Id, JoinKind, Name, Output, Rel, ScalarId, Scalars, Value};

use super::set::SetOperand;
use super::{Binder, BoundQuery, field};
use crate::ast::{Expr, Pivot, Pivoted, Unpivot};
use crate::error::{Result, Span};
use crate::limits;

impl<'a> Binder<'a> {
    pub(super) fn pivoted<How: Copy>(
        &mut self,
        pivoted: &Pivoted<'a, How>,
        bind: fn(&mut Self, Id, How, Span) -> Result<BoundQuery>,
    ) -> Result<Id> {
        let relation = self.in_isolated_block(|binder| {
            let rows = binder.source(&pivoted.source)?;
            binder.scope_mut().local = ColumnSet::new();
            bind(binder, rows, pivoted.how, pivoted.span)
        })?;
        self.check_column_count(pivoted.span)?;
        self.derived(relation, pivoted.alias, pivoted.columns, pivoted.span)
    }

    /// The columns of the source that nothing has read so far.
    fn unread_fields(&mut self) -> Vec<Output> {
        let read = self.scope().local.clone();
        self.all_fields().into_iter().filter(|field| !read.contains(field.column)).collect()
    }

    pub(super) fn pivot(&mut self, rows: Id, columns: Pivot<'a>, span: Span) -> Result<BoundQuery> {
        let mut aggregated = Vec::with_capacity(columns.len());
        for (name, aggregate) in columns {
            let scalar = self.value(aggregate)?;
            let column = self.symbols.column(scalar).filter(|&column| self.scope().aggregated.contains(column));
            let column = column.ok_or_else(|| aggregate.span.mismatch("expected an aggregate"))?;
            aggregated.push(field(Name::new(name), column));
        }
        if !self.scope().subqueries.is_empty() || !self.scope().implicit.is_empty() {
            return Err(span.unsupported("another table or a subquery in PIVOT"));
        }
        let mut fields = self.unread_fields();
        let keys = fields.iter().map(|field| field.column).collect();
        let grouping = Arc::new(Grouping::new(keys, std::mem::take(&mut self.scope_mut().aggregates)));
        fields.extend(aggregated);
        Ok(BoundQuery::unordered(self.tree.add(Rel::Aggregate { grouping, input: rows }), fields))
    }

    pub(super) fn unpivot(&mut self, rows: Id, unpivot: Unpivot<'a>, span: Span) -> Result<BoundQuery> {
        if unpivot.rows.len() > limits::COLUMNS {
            return Err(span.limit(limits::COLUMNS, "columns in an UNPIVOT"));
        }
        if let Some((columns, _)) = unpivot.rows.iter().find(|(columns, _)| columns.len() != unpivot.values.len()) {
            return Err(columns[0].span.mismatch(format!("expected {} columns", unpivot.values.len())));
        }
        self.note(
            "UNPIVOT is planned as a join to the list of its labels, which may cost more than Teradata's step".into(),
        );
        let (label_rows, tests) = self.numbered_rows(unpivot.rows.len(), span)?;
        let labels = unpivot.rows.iter().map(|(_, label)| self.literal(Value::text(label))).collect();
        let mut new_columns = vec![(unpivot.label, self.searched_case(&tests, labels, span)?)];
        for (at, &name) in unpivot.values.iter().enumerate() {
            let mut results = Scalars::new();
            for (columns, _) in unpivot.rows {
                results.push(self.value(&Expr::column(columns[at]))?);
            }
            new_columns.push((name, self.searched_case(&tests, results, span)?));
        }
        let has_value: Scalars = new_columns[1..].iter().map(|&(_, value)| self.symbols.is_not_null(value)).collect();
        let kept = if unpivot.include_nulls { ScalarId::TRUE } else { self.symbols.or(has_value) };
        let mut fields = self.unread_fields();
        let mut bindings = Vec::new();
        for (name, scalar) in new_columns {
            fields.push(field(name.name(), self.column_for(scalar, &name.name(), &mut bindings)));
        }
        let joined = self.join(JoinKind::Inner, rows, label_rows, kept);
        Ok(BoundQuery::unordered(self.project(joined, bindings), fields))
    }

    /// Rows numbered from 1 to `count`, and the conditions by which a CASE tells them apart. The last is its ELSE.
    fn numbered_rows(&mut self, count: usize, span: Span) -> Result<(Id, Scalars)> {
        let numbers: Scalars = (1..=count as i64).map(|number| self.literal(Value::Integer(number))).collect();
        let name = Name::new("turn");
        let mut operands = Vec::with_capacity(count);
        for &number in &numbers {
            let one_row = self.tree.add(Rel::Unit);
            let mut bindings = Vec::new();
            let fields = vec![field(name.clone(), self.column_for(number, &name, &mut bindings))];
            let rows = BoundQuery::unordered(self.project(one_row, bindings), fields);
            operands.push(SetOperand { rows, span });
        }
        let rows = self.union_all(operands, None)?;
        let row_number = self.symbols.read(rows.fields[0].column);
        let tested = &numbers[..(count - 1).max(1)];
        Ok((rows.id, tested.iter().map(|&number| self.symbols.equal(row_number, number)).collect()))
    }
}
