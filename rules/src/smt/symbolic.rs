//! What a term stands for when its values are unknown.

use spoolcast_algebra::{Comparison, DataType};

use crate::smt::formula::{FALSE, Formula, TRUE, and, equal, if_else, not, or, shifted};
use crate::smt::types::scale;

/// The counterpart of a [`Meaning`](crate::language::meaning::Meaning).
#[derive(Clone)]
pub enum Symbolic {
    Scalar(Scalar),
    /// Its position in [`COMPARISONS`].
    Comparison(Formula),
    Type(DataType),
}

/// A condition or a value, in one row.
#[derive(Clone)]
pub struct Scalar {
    /// What tells it from the others of its run. It is empty until the [`Path`](super::path::Path) has named it.
    pub name: String,
    pub ty: DataType,
    /// Whether it is an error. If so, `null` and `value` mean nothing.
    pub fails: Formula,
    /// Whether it is NULL or UNKNOWN. If so, `value` means nothing.
    pub null: Formula,
    /// A `Bool` for a condition, and else an `Int`.
    pub value: Formula,
    /// Whether it is sure to fold to a literal.
    pub folds: Formula,
    pub form: Form,
}

/// What is known of how a scalar is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Any,
    Literal,
    /// A literal in the narrowest type that holds it. That hangs on its value, so [`Scalar::ty`] gives only its scale.
    NarrowestLiteral,
}

impl Symbolic {
    /// The sorts of arguments were checked when the rule was read, and their types before this is asked.
    pub fn scalar(&self) -> &Scalar {
        let Self::Scalar(scalar) = self else { unreachable!("a scalar") };
        scalar
    }

    pub fn comparison(&self) -> &str {
        let Self::Comparison(comparison) = self else { unreachable!("a comparison") };
        comparison
    }

    /// The type that it is, or has.
    pub fn ty(&self) -> DataType {
        if let Self::Type(ty) = *self { ty } else { self.scalar().ty }
    }
}

impl Scalar {
    pub fn new(ty: DataType, fails: Formula, null: Formula, value: Formula) -> Self {
        Self { name: String::new(), ty, fails, null, value, folds: FALSE.into(), form: Form::Any }
    }

    pub fn literal(ty: DataType, value: Formula) -> Self {
        Self::new(ty, FALSE.into(), FALSE.into(), value).into_literal(Form::Literal)
    }

    pub fn null(ty: DataType) -> Self {
        let ignored = if ty == DataType::Boolean { FALSE } else { "0" };
        Self { null: TRUE.into(), ..Self::literal(ty, ignored.into()) }
    }

    /// The result of an operator that is NULL if an argument is, and otherwise has a `value` if `is_defined`.
    pub fn strict(ty: DataType, args: &[&Self], is_defined: &str, value: Formula) -> Self {
        let null = or(args.iter().map(|arg| &arg.null));
        let fails = or([any_fails(args), and([not(&null), not(is_defined)])]);
        Self::new(ty, fails, null, value)
    }

    /// Its value as a literal, given that it has one.
    pub fn into_literal(self, form: Form) -> Self {
        Self { fails: FALSE.into(), folds: TRUE.into(), form, ..self }
    }

    pub fn is_true(&self) -> Formula {
        and([&not(&self.null), &self.value])
    }

    pub fn is_false(&self) -> Formula {
        and([not(&self.null), not(&self.value)])
    }

    /// That both are NULL, or both have one value.
    pub fn is_same(&self, other: &Self) -> Formula {
        let (a, b, _) = self.aligned(other);
        if_else(&or([&self.null, &other.null]), &and([&self.null, &other.null]), &equal(&a, &b))
    }

    /// The units of both at the greater of their scales, and that scale.
    pub fn aligned(&self, other: &Self) -> (Formula, Formula, u8) {
        let common = scale(self.ty).max(scale(other.ty));
        let units = |scalar: &Self| shifted(&scalar.value, common - scale(scalar.ty));
        (units(self), units(other), common)
    }
}

pub fn any_fails(scalars: &[&Scalar]) -> Formula {
    or(scalars.iter().map(|scalar| &scalar.fails))
}

pub const COMPARISONS: [Comparison; 6] =
    [Comparison::Eq, Comparison::Ne, Comparison::Lt, Comparison::Le, Comparison::Gt, Comparison::Ge];

pub fn position_of(comparison: Comparison) -> Formula {
    COMPARISONS.iter().take_while(|&&other| other != comparison).count().to_string()
}

/// The formula for whichever comparison is at `position`.
pub fn by_comparison(position: &str, formula: impl Fn(Comparison) -> Formula) -> Formula {
    let [earlier @ .., last] = COMPARISONS;
    earlier.into_iter().rfold(formula(last), |otherwise, comparison| {
        if_else(&equal(position, &position_of(comparison)), &formula(comparison), &otherwise)
    })
}
