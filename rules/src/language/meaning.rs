//! What the terms of the language stand for, and how that is taken apart and put together.

use smallvec::{SmallVec, smallvec};
use spoolcast_algebra::{Comparison, DataType, Id, JoinKind, Op, Rel, ScalarId};

use crate::context::Context;
use crate::language::operator::Operator;
use crate::language::typing::typed_call;

/// The part of a statement that a term, a pattern variable or an e-class stands for. The ids are a [`Context`]'s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The rows of an operator.
    Relation(Id),
    /// All of an operator but its inputs.
    Clause(Id),
    /// A condition or a value.
    Scalar(ScalarId),
    /// A kind of join.
    JoinKind(JoinKind),
    /// A comparison, without its operands.
    Comparison(Comparison),
    /// A data type.
    Type(DataType),
}

/// The arguments of an operator.
pub(crate) type Parts = SmallVec<[Meaning; 4]>;

impl Meaning {
    /// The operator, if it is a relation.
    pub fn relation(self) -> Option<Id> {
        if let Self::Relation(id) = self { Some(id) } else { None }
    }

    /// The scalar, if it is one.
    pub fn scalar(self) -> Option<ScalarId> {
        if let Self::Scalar(scalar) = self { Some(scalar) } else { None }
    }

    /// The type that it is, or has.
    pub(crate) fn ty(self, cx: &Context) -> Option<DataType> {
        match self {
            Self::Type(ty) => Some(ty),
            _ => Some(cx.symbols[self.scalar()?].ty),
        }
    }

    /// The operator at its top; `None` if the language takes it as a whole.
    #[inline]
    pub(crate) fn operator(self, cx: &Context) -> Option<Operator> {
        match self {
            Self::Relation(id) if !cx.is_kept_view(id) => relational_operator(&cx[id]),
            Self::Scalar(scalar) => scalar_operator(cx, scalar),
            _ => None,
        }
    }

    /// The arguments of its [operator](Self::operator).
    pub(crate) fn parts(self, cx: &Context) -> Parts {
        match self {
            Self::Relation(id) => {
                let mut parts = match cx[id] {
                    Rel::Unit => Parts::new(),
                    Rel::Filter { condition, .. } => smallvec![Self::Scalar(condition)],
                    Rel::Join { kind, on, .. } => smallvec![Self::JoinKind(kind), Self::Scalar(on)],
                    _ => smallvec![Self::Clause(id)],
                };
                parts.extend(cx[id].inputs().iter().map(|&input| Self::Relation(input)));
                parts
            }
            Self::Scalar(scalar) => {
                let node = &cx.symbols[scalar];
                let mut parts = Parts::new();
                if let Op::Compare(comparison) = node.op {
                    parts.push(Self::Comparison(comparison));
                }
                parts.extend(node.args.iter().map(|&arg| Self::Scalar(arg)));
                if let Op::Cast { .. } | Op::Translate { .. } = node.op {
                    parts.push(Self::Type(node.ty));
                }
                parts
            }
            _ => Parts::new(),
        }
    }

    /// An operator on these arguments; `None` if it does not take them.
    pub(crate) fn of(cx: &mut Context, operator: Operator, parts: &[Self]) -> Option<Self> {
        let rel = match (operator, parts) {
            (Operator::Unit, []) => Rel::Unit,
            (Operator::Filter, &[condition, Self::Relation(input)]) => {
                Rel::Filter { condition: as_condition(cx, condition)?, input }
            }
            (Operator::Join, &[Self::JoinKind(kind), on, Self::Relation(left), Self::Relation(right)]) => {
                Rel::Join { kind, on: as_condition(cx, on)?, inputs: [left, right] }
            }
            (_, &[Self::Clause(model), ref inputs @ ..]) => {
                let inputs: SmallVec<[Id; 2]> = inputs.iter().map(|input| input.relation()).collect::<Option<_>>()?;
                if relational_operator(&cx[model]) != Some(operator) || cx[model].inputs().len() != inputs.len() {
                    return None;
                }
                // A union takes each branch's columns by its position.
                if let Rel::UnionAll { union, .. } = &cx[model] {
                    let has_own = |(own, &input): (&Vec<_>, &Id)| own.iter().all(|&it| cx.columns(input).contains(it));
                    if !union.branches.iter().zip(&inputs).all(has_own) {
                        return None;
                    }
                }
                cx[model].with_inputs(&inputs)
            }
            _ => return typed_call(cx, operator, parts).map(Self::Scalar),
        };
        Some(Self::Relation(cx.add(rel)))
    }
}

fn as_condition(cx: &Context, meaning: Meaning) -> Option<ScalarId> {
    meaning.scalar().filter(|&scalar| cx.symbols[scalar].ty == DataType::Boolean)
}

#[inline]
fn relational_operator(rel: &Rel) -> Option<Operator> {
    Some(match rel {
        Rel::Unit => Operator::Unit,
        Rel::Filter { .. } => Operator::Filter,
        Rel::Join { .. } => Operator::Join,
        Rel::Project { .. } => Operator::Project,
        Rel::View { .. } => Operator::View,
        Rel::Aggregate { .. } => Operator::Aggregate,
        Rel::Rollup { .. } => Operator::Rollup,
        Rel::Window { .. } => Operator::Window,
        Rel::Top { .. } => Operator::Top,
        Rel::UnionAll { .. } => Operator::UnionAll,
        // No test could show that a rule on SAMPLE is wrong, since any rows are a right answer.
        Rel::Scan(_) | Rel::Shared(_) | Rel::Keep { .. } | Rel::Sample { .. } => return None,
    })
}

#[inline]
fn scalar_operator(cx: &Context, scalar: ScalarId) -> Option<Operator> {
    let node = &cx.symbols[scalar];
    let is_text = |scalar: ScalarId| cx.symbols[scalar].ty.text().is_some();
    Some(match node.op {
        Op::And => Operator::And,
        Op::Or => Operator::Or,
        Op::Not => Operator::Not,
        Op::NotFalse => Operator::NotFalse,
        Op::IsNull => Operator::IsNull,
        Op::Compare(_) => Operator::Compare,
        Op::Same => Operator::Same,
        Op::In => Operator::In,
        Op::Like => Operator::Like,
        Op::Arithmetic(arithmetic) => Operator::Arithmetic(arithmetic),
        Op::Negate => Operator::Negate,
        Op::Concat => Operator::Concat,
        Op::Case => Operator::Case,
        Op::Coalesce => Operator::Coalesce,
        Op::NullIf => Operator::NullIf,
        // The language has no FORMAT, which matters only where a text is read or written.
        Op::Cast { format: Some(_), .. } if is_text(scalar) || is_text(node.args[0]) => return None,
        Op::Cast { .. } => Operator::Cast,
        Op::Translate { with_error: false, .. } => Operator::Translate,
        Op::Extract(unit) => Operator::Extract(unit),
        Op::Function(function) => Operator::Function(function),
        _ => return None,
    })
}
