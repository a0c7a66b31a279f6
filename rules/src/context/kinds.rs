//! The kinds of operator that a rule is tried on.

use spoolcast_algebra::{JoinKind, Op, Rel};

bitflags::bitflags! {
    /// A set of kinds of operator.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct On: u32 {
        /// [`Rel::Scan`].
        const SCAN = 1 << 0;
        /// [`Rel::Shared`].
        const SHARED = 1 << 1;
        /// [`Rel::Unit`].
        const UNIT = 1 << 2;
        /// [`Rel::Filter`].
        const FILTER = 1 << 3;
        /// [`Rel::Project`].
        const PROJECT = 1 << 4;
        /// [`Rel::Keep`].
        const KEEP = 1 << 5;
        /// [`Rel::View`].
        const VIEW = 1 << 6;
        /// An inner join.
        const INNER = 1 << 7;
        /// A left join.
        const LEFT = 1 << 8;
        /// A full join.
        const FULL = 1 << 9;
        /// An inclusion join.
        const SEMI = 1 << 10;
        /// An exclusion join.
        const ANTI = 1 << 11;
        /// The join of a scalar subquery.
        const SINGLE = 1 << 12;
        /// [`Rel::Aggregate`].
        const AGGREGATE = 1 << 13;
        /// [`Rel::Rollup`].
        const ROLLUP = 1 << 14;
        /// [`Rel::Window`].
        const WINDOW = 1 << 15;
        /// [`Rel::Top`].
        const TOP = 1 << 16;
        /// [`Rel::Sample`].
        const SAMPLE = 1 << 17;
        /// [`Rel::UnionAll`].
        const UNION = 1 << 18;
        /// [`Op::And`].
        const AND = 1 << 19;
        /// [`Op::Or`].
        const OR = 1 << 20;
        /// [`Op::Not`].
        const NOT = 1 << 21;
        /// [`Op::Compare`].
        const COMPARE = 1 << 22;
        /// [`Op::In`].
        const IN = 1 << 23;
        /// [`Op::Case`].
        const CASE = 1 << 24;
        /// [`Op::Coalesce`].
        const COALESCE = 1 << 25;
        /// Any other scalar but a column or literal.
        const OTHER_SCALAR = 1 << 26;
    }
}

impl On {
    /// Joins of every kind.
    pub const JOIN: Self = Self::any(&[Self::INNER, Self::LEFT, Self::FULL, Self::SEMI, Self::ANTI, Self::SINGLE]);
    /// Filters and joins.
    pub const CONDITION: Self = Self::any(&[Self::FILTER, Self::JOIN]);
    /// Every relational operator.
    pub const ALL: Self = Self::SCALAR.complement();
    /// Every scalar but a column or literal.
    pub const SCALAR: Self = Self::any(&[
        Self::AND,
        Self::OR,
        Self::NOT,
        Self::COMPARE,
        Self::IN,
        Self::CASE,
        Self::COALESCE,
        Self::OTHER_SCALAR,
    ]);

    /// The union, for use in constants.
    pub const fn any(kinds: &[Self]) -> Self {
        match kinds {
            [] => Self::empty(),
            [first, rest @ ..] => first.union(Self::any(rest)),
        }
    }

    /// The one kind of a join.
    #[inline]
    pub fn of_join(kind: JoinKind) -> Self {
        match kind {
            JoinKind::Inner => Self::INNER,
            JoinKind::Left => Self::LEFT,
            JoinKind::Full => Self::FULL,
            JoinKind::Semi => Self::SEMI,
            JoinKind::Anti => Self::ANTI,
            JoinKind::Single => Self::SINGLE,
        }
    }

    #[inline]
    pub(crate) fn of_rel(rel: &Rel) -> Self {
        match rel {
            Rel::Scan(_) => Self::SCAN,
            Rel::Shared(_) => Self::SHARED,
            Rel::Unit => Self::UNIT,
            Rel::Filter { .. } => Self::FILTER,
            Rel::Project { .. } => Self::PROJECT,
            Rel::Keep { .. } => Self::KEEP,
            Rel::View { .. } => Self::VIEW,
            Rel::Join { kind, .. } => Self::of_join(*kind),
            Rel::Aggregate { .. } => Self::AGGREGATE,
            Rel::Rollup { .. } => Self::ROLLUP,
            Rel::Window { .. } => Self::WINDOW,
            Rel::Top { .. } => Self::TOP,
            Rel::Sample { .. } => Self::SAMPLE,
            Rel::UnionAll { .. } => Self::UNION,
        }
    }

    pub(crate) fn of_scalar(op: &Op) -> Self {
        match op {
            Op::And => Self::AND,
            Op::Or => Self::OR,
            Op::Not => Self::NOT,
            Op::Compare(_) => Self::COMPARE,
            Op::In => Self::IN,
            Op::Case => Self::CASE,
            Op::Coalesce => Self::COALESCE,
            _ => Self::OTHER_SCALAR,
        }
    }
}
