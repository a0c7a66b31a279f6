//! UNION, INTERSECT and EXCEPT.

use std::sync::Arc;

use smallvec::SmallVec;
use spoolcast_algebra::{
    Binding, Column, ColumnId, DataType, Id, JoinKind, Name, Op, Origin, Rel, ScalarId, Union, Value, Window,
    WindowFunction,
};

use super::{Binder, Relation};
use crate::ast::{Query, SetOperator};
use crate::error::{Result, Span};

impl<'a> Binder<'a> {
    pub(super) fn set_operation(
        &mut self,
        operator: SetOperator,
        all: bool,
        operands: &'a [Query<'a>],
    ) -> Result<Relation> {
        let operands =
            operands.iter().map(|operand| Ok((self.query(operand)?, operand.span))).collect::<Result<Vec<_>>>()?;
        let kind = match operator {
            SetOperator::Union => return self.union(operands, all, None),
            SetOperator::Intersect => JoinKind::Semi,
            SetOperator::Except => JoinKind::Anti,
        };
        let (mut left, rest) = self.conform(operands, None)?;
        for mut right in rest {
            let pairs = left.fields.iter().zip(&right.fields);
            let same = |(a, b): (&spoolcast_algebra::Output, &spoolcast_algebra::Output)| {
                self.symbols.test(Op::Same, &[self.symbols.read(a.column), self.symbols.read(b.column)])
            };
            let mut terms: Vec<_> = pairs.map(same).collect();
            // With ALL, the n-th copy of a row matches only the n-th copy.
            if all {
                let (a, b) = (self.number_copies(&mut left), self.number_copies(&mut right));
                terms.push(self.symbols.equal(a, b));
            }
            let on = self.symbols.and(terms);
            left.id = self.join(kind, left.id, right.id, on);
        }
        let id = if all { left.id } else { self.distinct(left.id, &left.fields) };
        Ok(Relation { id, ..left })
    }

    fn number_copies(&mut self, relation: &mut Relation) -> ScalarId {
        let scalar =
            self.symbols.add(Op::Window { function: WindowFunction::RowNumber, frame: None }, &[], DataType::Integer);
        let column = self.symbols.add_computed(Name::default(), scalar);
        let partition = relation.fields.iter().map(|field| field.column).collect();
        let window = Window { partition, order: Vec::new(), calls: vec![Binding { column, scalar }] };
        relation.id = self.tree.add(Rel::Window { window: Arc::new(window), input: relation.id });
        self.symbols.read(column)
    }

    /// The union of one or more operands, in the given types or else in those of the first.
    pub(super) fn union(
        &mut self,
        operands: Vec<(Relation, Span)>,
        all: bool,
        types: Option<&[DataType]>,
    ) -> Result<Relation> {
        let (mut first, rest) = self.conform(operands, types)?;
        if !rest.is_empty() {
            let operands = || [&first].into_iter().chain(&rest);
            let inputs: Box<[Id]> = operands().map(|operand| operand.id).collect();
            let branches = operands().map(|operand| operand.fields.iter().map(|it| it.column).collect()).collect();
            for field in &mut first.fields {
                let column =
                    Column { name: field.name.clone(), ty: self.symbols[field.column].ty, origin: Origin::Derived };
                field.column = self.symbols.add_column(column);
            }
            let outputs = first.fields.iter().map(|field| field.column).collect();
            first.id = self.tree.add(Rel::UnionAll { union: Arc::new(Union { outputs, branches }), inputs });
        }
        let id = if all { first.id } else { self.distinct(first.id, &first.fields) };
        Ok(Relation { id, ..first })
    }

    /// Gives all operands the same types, and returns the first apart from the rest.
    fn conform(
        &mut self,
        operands: Vec<(Relation, Span)>,
        types: Option<&[DataType]>,
    ) -> Result<(Relation, Vec<Relation>)> {
        let width = types.map_or(operands[0].0.fields.len(), <[_]>::len);
        if let Some((other, span)) = operands.iter().find(|(operand, _)| operand.fields.len() != width) {
            return Err(
                span.mismatch(format!("this SELECT has {} columns, but the first has {width}", other.fields.len()))
            );
        }
        let mut own_types = Vec::with_capacity(width);
        for at in 0..width {
            let columns = operands.iter().map(|(operand, span)| (operand.fields[at].column, *span));
            let columns: SmallVec<[(ColumnId, Span); 4]> = columns.collect();
            self.check_set_column(at + 1, &columns);
            own_types.push(self.set_column_type(&columns));
        }
        let types = types.map_or(own_types, <[_]>::to_vec);
        let mut conformed = Vec::with_capacity(operands.len());
        for (mut operand, span) in operands {
            let mut bindings = Vec::new();
            for (number, (field, &ty)) in (1..).zip(operand.fields.iter_mut().zip(&types)) {
                let from = self.symbols[field.column].ty;
                if from == ty {
                    continue;
                }
                if loses(from, ty) {
                    self.note(format!(
                        "column {number} of a set operation has the first SELECT's type, {ty:#}, which can cut {from:#}"
                    ));
                }
                let is_null = self.is_bare_null(field.column);
                let value = if is_null { self.literal(Value::Null) } else { self.symbols.read(field.column) };
                let scalar = self.assign(value, field.format.as_deref(), ty, span)?;
                field.column = self.column_for(scalar, &field.name, &mut bindings);
            }
            conformed.push(Relation {
                id: self.project(operand.id, bindings),
                fields: operand.fields,
                order: Vec::new(),
            });
        }
        Ok((conformed.remove(0), conformed))
    }

    /// A bare NULL in the first SELECT is an INTEGER, and so cuts the fractions of the others. Against anything but
    /// numbers it is planned as having their type.
    fn set_column_type(&self, columns: &[(ColumnId, Span)]) -> DataType {
        let types = || columns.iter().map(|&(column, _)| self.symbols[column].ty);
        let are_numbers = columns.iter().all(|&(it, _)| self.symbols[it].ty.is_numeric() || self.is_bare_null(it));
        let first = if are_numbers && self.is_bare_null(columns[0].0) { DataType::Integer } else { DataType::Unknown };
        types().fold(first, result_type)
    }
}

/// On Teradata the first SELECT gives the types. Whole digits are widened here, which can only hide an overflow.
fn result_type(first: DataType, later: DataType) -> DataType {
    match (first, first.digits(), later.digits()) {
        (DataType::Unknown, ..) => later,
        _ if first.is_integer() && later.is_integer() => first.max(later),
        (_, Some((precision, scale)), Some((digits, fraction))) if digits - fraction > precision - scale => {
            DataType::Decimal { precision: (digits - fraction + scale).min(38), scale }
        }
        _ => first,
    }
}

fn loses(from: DataType, to: DataType) -> bool {
    match (from, to) {
        (DataType::Text(from), DataType::Text(to)) => from.length > to.length,
        _ => {
            from.is_numeric()
                && to.digits().is_some_and(|(_, kept)| from.digits().is_none_or(|(_, scale)| scale > kept))
        }
    }
}
