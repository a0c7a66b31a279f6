//! UNION, INTERSECT and EXCEPT.

use std::sync::Arc;

use smallvec::SmallVec;
use spoolcast_algebra::{
    ColumnId, DataType, Decimal, Id, JoinKind, Op, Rel, ScalarId, Union, Value, Window, WindowFunction,
};

use super::{Binder, BoundQuery};
use crate::ast::{Query, SetOperator};
use crate::error::{Result, Span};

/// One SELECT of a set operation.
pub(super) struct SetOperand {
    pub rows: BoundQuery,
    pub span: Span,
}

impl<'a> Binder<'a> {
    pub(super) fn set_operation(
        &mut self,
        operator: SetOperator,
        all: bool,
        operands: &'a [Query<'a>],
    ) -> Result<BoundQuery> {
        let operands = operands.iter().map(|operand| self.set_operand(operand)).collect::<Result<Vec<_>>>()?;
        let rows = match operator {
            SetOperator::Union => self.union_all(operands, None)?,
            SetOperator::Intersect => self.matching_rows(JoinKind::Semi, all, operands)?,
            SetOperator::Except => self.matching_rows(JoinKind::Anti, all, operands)?,
        };
        Ok(if all { rows } else { self.distinct(rows) })
    }

    pub(super) fn set_operand(&mut self, query: &'a Query<'a>) -> Result<SetOperand> {
        Ok(SetOperand { rows: self.query(query)?, span: query.span })
    }

    /// The rows of the first operand that each other has (a semijoin), or that none has (an antijoin).
    fn matching_rows(&mut self, kind: JoinKind, counts_copies: bool, operands: Vec<SetOperand>) -> Result<BoundQuery> {
        let (mut left, rest) = self.conform(operands, None)?;
        for mut right in rest {
            let mut terms = Vec::with_capacity(left.fields.len());
            for (own, other) in left.fields.iter().zip(&right.fields) {
                terms.push(
                    self.symbols.test(Op::Same, &[self.symbols.read(own.column), self.symbols.read(other.column)]),
                );
            }
            // With ALL, the n-th copy of a row matches only the n-th copy.
            if counts_copies {
                let left_copy = self.number_copies(&mut left);
                let right_copy = self.number_copies(&mut right);
                terms.push(self.symbols.equal(left_copy, right_copy));
            }
            let on = self.symbols.and(terms);
            left.id = self.join(kind, left.id, right.id, on);
        }
        Ok(left)
    }

    fn number_copies(&mut self, rows: &mut BoundQuery) -> ScalarId {
        let row_number = Op::Window { function: WindowFunction::RowNumber, frame: None };
        let call = self.unnamed_call(row_number, &[], DataType::Integer);
        let partition = rows.fields.iter().map(|field| field.column).collect();
        let window = Window { partition, order: Vec::new(), calls: vec![call] };
        rows.id = self.tree.add(Rel::Window { window: Arc::new(window), input: rows.id });
        self.symbols.read(call.column)
    }

    /// All rows of one or more operands, in the given types or else in those of the first.
    pub(super) fn union_all(&mut self, operands: Vec<SetOperand>, types: Option<&[DataType]>) -> Result<BoundQuery> {
        let (mut first, rest) = self.conform(operands, types)?;
        if rest.is_empty() {
            return Ok(first);
        }
        let columns_of = |rows: &BoundQuery| rows.fields.iter().map(|field| field.column).collect();
        let operands = || [&first].into_iter().chain(&rest);
        let inputs: Box<[Id]> = operands().map(|operand| operand.id).collect();
        let branches = operands().map(columns_of).collect();
        for field in &mut first.fields {
            field.column = self.copy_of(field);
        }
        let union = Arc::new(Union { outputs: columns_of(&first), branches });
        Ok(BoundQuery { id: self.tree.add(Rel::UnionAll { union, inputs }), ..first })
    }

    /// Gives all operands the same types, and returns the first apart from the rest.
    fn conform(
        &mut self,
        operands: Vec<SetOperand>,
        types: Option<&[DataType]>,
    ) -> Result<(BoundQuery, Vec<BoundQuery>)> {
        let width = types.map_or(operands[0].rows.fields.len(), <[_]>::len);
        if let Some(other) = operands.iter().find(|operand| operand.rows.fields.len() != width) {
            let columns = other.rows.fields.len();
            return Err(other.span.mismatch(format!("this SELECT has {columns} columns, but the first has {width}")));
        }
        let mut own_types = Vec::with_capacity(width);
        for position in 0..width {
            let columns = operands.iter().map(|operand| (operand.rows.fields[position].column, operand.span));
            let columns: SmallVec<[(ColumnId, Span); 4]> = columns.collect();
            self.check_set_column(position + 1, &columns);
            own_types.push(self.set_column_type(&columns));
        }
        let types = types.unwrap_or(&own_types);
        let mut conformed = Vec::with_capacity(operands.len());
        for operand in operands {
            conformed.push(self.convert_operand(operand, types)?);
        }
        let first = conformed.remove(0);
        Ok((first, conformed))
    }

    fn convert_operand(&mut self, SetOperand { mut rows, span }: SetOperand, types: &[DataType]) -> Result<BoundQuery> {
        let mut bindings = Vec::new();
        for (number, (field, &to)) in (1..).zip(rows.fields.iter_mut().zip(types)) {
            let from = self.symbols[field.column].ty;
            if from == to {
                continue;
            }
            if can_cut(from, to) {
                self.note(format!(
                    "column {number} of a set operation has the first SELECT's type, {to:#}, which can cut {from:#}"
                ));
            }
            let is_null = self.is_bare_null(field.column);
            let value = if is_null { self.literal(Value::Null) } else { self.symbols.read(field.column) };
            let scalar = self.assign(value, field.format.as_deref(), to, span)?;
            field.column = self.column_for(scalar, &field.name, &mut bindings);
        }
        Ok(BoundQuery::unordered(self.project(rows.id, bindings), rows.fields))
    }

    /// A bare NULL in the first SELECT is an INTEGER, and so cuts the fractions of the others. Against anything but
    /// numbers it is planned as having their type.
    fn set_column_type(&self, columns: &[(ColumnId, Span)]) -> DataType {
        let columns = columns.iter().map(|&(column, _)| column);
        let are_numbers =
            columns.clone().all(|column| self.symbols[column].ty.is_numeric() || self.is_bare_null(column));
        let starts_with_null = columns.clone().next().is_some_and(|first| self.is_bare_null(first));
        let initial = if are_numbers && starts_with_null { DataType::Integer } else { DataType::Unknown };
        columns.map(|column| self.symbols[column].ty).fold(initial, result_type)
    }
}

/// On Teradata the first SELECT gives the types. Whole digits are widened here, which can only hide an overflow.
fn result_type(first: DataType, later: DataType) -> DataType {
    match (first, first.digits(), later.digits()) {
        (DataType::Unknown, ..) => later,
        _ if first.is_integer() && later.is_integer() => first.max(later),
        (_, Some((precision, scale)), Some((digits, fraction))) if digits - fraction > precision - scale => {
            DataType::Decimal { precision: (digits - fraction + scale).min(Decimal::MAX_DIGITS), scale }
        }
        _ => first,
    }
}

/// Whether converting can drop characters or the digits of a fraction.
fn can_cut(from: DataType, to: DataType) -> bool {
    match (from, to) {
        (DataType::Text(from), DataType::Text(to)) => from.length > to.length,
        _ => {
            from.is_numeric()
                && to.digits().is_some_and(|(_, kept)| from.digits().is_none_or(|(_, scale)| scale > kept))
        }
    }
}
