//! Sets of columns, as bits. Planning does little else as often, so the first columns take a fixed few words.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use crate::ids::ColumnId;

/// The words that are held without an allocation. Few queries name more than their 128 columns.
const INLINE_WORDS: usize = 2;
const WORD_BITS: u32 = u64::BITS;

/// The index of a column's word, and its bit in that word.
#[inline]
fn word_and_bit(column: ColumnId) -> (usize, u64) {
    ((column.0 / WORD_BITS) as usize, 1 << (column.0 % WORD_BITS))
}

/// A set of columns.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnSet {
    inline: [u64; INLINE_WORDS],
    /// The further words, if any has a column. The last is never zero, so equal sets are equal words.
    overflow: Option<Box<[u64]>>,
}

impl ColumnSet {
    /// The empty set.
    pub const fn new() -> Self {
        Self { inline: [0; INLINE_WORDS], overflow: None }
    }

    /// The set of one column.
    #[inline]
    pub fn of(column: ColumnId) -> Self {
        Self::from_iter([column])
    }

    /// Adds a column, and tells whether it was new.
    #[inline]
    pub fn insert(&mut self, column: ColumnId) -> bool {
        let (at, bit) = word_and_bit(column);
        let word = match at.checked_sub(INLINE_WORDS) {
            None => &mut self.inline[at],
            Some(beyond) => &mut self.overflow_mut(beyond + 1)[beyond],
        };
        let is_new = *word & bit == 0;
        *word |= bit;
        is_new
    }

    /// Takes a column out.
    pub fn remove(&mut self, column: ColumnId) {
        *self = &*self - &Self::of(column);
    }

    /// Whether the column is in the set.
    #[inline]
    pub fn contains(&self, column: ColumnId) -> bool {
        let (at, bit) = word_and_bit(column);
        self.word(at).is_some_and(|word| word & bit != 0)
    }

    /// Whether the set has no column.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.inline == [0; INLINE_WORDS] && self.overflow.is_none()
    }

    /// How many columns it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.inline.iter().chain(self.overflow()).map(|word| word.count_ones() as usize).sum()
    }

    /// Whether `other` has every column of this set.
    #[inline]
    pub fn is_subset(&self, other: &Self) -> bool {
        if self.combine_inline(other, |ours, theirs| ours & !theirs) != [0; INLINE_WORDS] {
            return false;
        }
        let Some(overflow) = &self.overflow else { return true };
        overflow.len() <= other.overflow().len()
            && overflow.iter().zip(other.overflow()).all(|(ours, theirs)| ours & !theirs == 0)
    }

    /// Whether the two sets share a column.
    #[inline]
    pub fn intersects(&self, other: &Self) -> bool {
        self.combine_inline(other, |a, b| a & b) != [0; INLINE_WORDS]
            || self
                .overflow
                .as_ref()
                .is_some_and(|overflow| overflow.iter().zip(other.overflow()).any(|(a, b)| a & b != 0))
    }

    /// The columns in ascending order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = ColumnId> + Clone + '_ {
        let mut at = 0;
        let mut word = self.inline[0];
        std::iter::from_fn(move || {
            while word == 0 {
                at += 1;
                word = self.word(at)?;
            }
            let bit = word.trailing_zeros();
            word &= word - 1;
            Some(ColumnId(at as u32 * WORD_BITS + bit))
        })
    }

    #[inline]
    fn word(&self, at: usize) -> Option<u64> {
        self.inline.get(at).or_else(|| self.overflow().get(at - INLINE_WORDS)).copied()
    }

    #[inline]
    fn overflow(&self) -> &[u64] {
        self.overflow.as_deref().unwrap_or_default()
    }

    /// At least `count` further words, of which the caller leaves the last with a column.
    #[cold]
    fn overflow_mut(&mut self, count: usize) -> &mut [u64] {
        let mut overflow = Vec::from(self.overflow.take().unwrap_or_default());
        overflow.resize(overflow.len().max(count), 0);
        self.overflow.insert(overflow.into())
    }

    #[inline]
    fn combine_inline(&self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> [u64; INLINE_WORDS] {
        std::array::from_fn(|at| combine(self.inline[at], other.inline[at]))
    }

    /// The set with each word cut down by the other's.
    #[inline]
    fn masked(&self, other: &Self, mask: impl Fn(u64, u64) -> u64) -> Self {
        let overflow = self.overflow.as_ref().and_then(|overflow| {
            let word = |at: usize| mask(overflow[at], other.overflow().get(at).copied().unwrap_or(0));
            let last = (0..overflow.len()).rfind(|&at| word(at) != 0)?;
            Some((0..=last).map(word).collect())
        });
        Self { inline: self.combine_inline(other, mask), overflow }
    }
}

impl BitOrAssign<&Self> for ColumnSet {
    #[inline]
    fn bitor_assign(&mut self, other: &Self) {
        self.inline = self.combine_inline(other, |a, b| a | b);
        if let Some(more) = &other.overflow {
            self.overflow_mut(more.len()).iter_mut().zip(more).for_each(|(word, more)| *word |= more);
        }
    }
}

impl BitOr for &ColumnSet {
    type Output = ColumnSet;

    #[inline]
    fn bitor(self, other: Self) -> ColumnSet {
        let mut set = self.clone();
        set |= other;
        set
    }
}

impl BitAnd for &ColumnSet {
    type Output = ColumnSet;

    #[inline]
    fn bitand(self, other: Self) -> ColumnSet {
        self.masked(other, |a, b| a & b)
    }
}

impl Sub for &ColumnSet {
    type Output = ColumnSet;

    #[inline]
    fn sub(self, other: Self) -> ColumnSet {
        self.masked(other, |a, b| a & !b)
    }
}

impl Extend<ColumnId> for ColumnSet {
    #[inline]
    fn extend<I: IntoIterator<Item = ColumnId>>(&mut self, columns: I) {
        for column in columns {
            self.insert(column);
        }
    }
}

impl FromIterator<ColumnId> for ColumnSet {
    #[inline]
    fn from_iter<I: IntoIterator<Item = ColumnId>>(columns: I) -> Self {
        let mut set = Self::new();
        set.extend(columns);
        set
    }
}

impl fmt::Debug for ColumnSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_set().entries(self.iter().map(|column| column.0)).finish()
    }
}
