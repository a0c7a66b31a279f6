//! A join of the plan space, as every join method sees it.

use std::ops::Index;

use spoolcast_algebra::{Id, JoinKind, ScalarId, Scalars};

/// One input of a join. It indexes any pair that is in the order of the inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Left,
    Right,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Left, Side::Right];

    pub fn other(self) -> Side {
        match self {
            Side::Left => Side::Right,
            Side::Right => Side::Left,
        }
    }

    /// A pair in the order of the inputs, with `own` on this side.
    pub fn pair<T>(self, own: T, other: T) -> [T; 2] {
        match self {
            Side::Left => [own, other],
            Side::Right => [other, own],
        }
    }

    /// This side's and the other's, from the left and the right.
    pub fn own_and_other<T>(self, [left, right]: [T; 2]) -> [T; 2] {
        self.pair(left, right)
    }
}

impl<T> Index<Side> for [T; 2] {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self.as_slice()[side as usize]
    }
}

/// What a join does with a NULL key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum NullKeys {
    /// It is a value like any other, or matches nothing.
    #[default]
    Ordinary,
    /// It matches every row, as in NOT IN. The join has no other term, so a check of the subquery for NULLs lets the
    /// inputs be hashed on the key.
    MatchAfterCheck,
    /// It matches every row, and every AMP needs every row of the subquery.
    MatchEverywhere,
}

/// A join of two classes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LogicalJoin<'a> {
    /// The class that it is a member of.
    pub class: Id,
    pub kind: JoinKind,
    pub on: ScalarId,
    pub inputs: [Id; 2],
    /// The scalars that it equates, each named by its representative in its input.
    pub keys: &'a [[ScalarId; 2]],
    /// The values converted to another character set, for each row of each input.
    pub translations: [u8; 2],
    pub null_keys: NullKeys,
}

impl LogicalJoin<'_> {
    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    /// The keys of one input.
    pub fn keys_of(&self, side: Side) -> Scalars {
        self.keys.iter().map(|key| key[side]).collect()
    }

    /// The other input's scalar that the join equates with `term` of `side`.
    pub fn partner(&self, side: Side, term: ScalarId) -> Option<ScalarId> {
        self.keys.iter().find(|key| key[side] == term).map(|key| key[side.other()])
    }

    /// Whether it returns the rows of one input that have no match.
    pub fn preserves(&self, side: Side) -> bool {
        match self.kind {
            JoinKind::Inner | JoinKind::Semi => false,
            JoinKind::Left | JoinKind::Single | JoinKind::Anti => side == Side::Left,
            JoinKind::Full => true,
        }
    }

    /// Whether one input is the subquery of an inclusion or exclusion join, whose rows are only tested.
    pub fn is_subquery(&self, side: Side) -> bool {
        side == Side::Right && !self.kind.returns_right()
    }
}
