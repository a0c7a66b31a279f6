//! Sets of the inputs of a block of joins.

/// A set of inputs, with a bit for each. Teradata too joins at most 128 tables in one block.
pub type InputSet = u128;

/// The set of one input.
#[inline]
pub fn only(input: usize) -> InputSet {
    1 << input
}

/// The inputs from the first to `last`.
#[inline]
pub fn up_to(last: usize) -> InputSet {
    InputSet::MAX >> (InputSet::BITS as usize - 1 - last)
}

/// The first member of a set that is not empty.
#[inline]
pub fn lowest(set: InputSet) -> usize {
    set.trailing_zeros() as usize
}

/// Whether a set has exactly one member.
#[inline]
pub fn is_single(set: InputSet) -> bool {
    set.is_power_of_two()
}

/// Whether `whole` has every member of `part`.
#[inline]
pub fn is_subset(part: InputSet, whole: InputSet) -> bool {
    part & !whole == 0
}

/// The members of a set, ascending.
#[inline]
pub fn members(set: InputSet) -> impl Iterator<Item = usize> + Clone {
    let without_lowest = |set: &InputSet| Some(set & set.wrapping_sub(1));
    std::iter::successors(Some(set), without_lowest).take_while(|&rest| rest != 0).map(lowest)
}

/// The subsets of a set but the empty one, each after its own subsets.
#[inline]
pub fn subsets(set: InputSet) -> impl Iterator<Item = InputSet> {
    // Subtracting the set counts upwards in its bits alone, and comes round to zero after the whole set.
    let next = move |subset: &InputSet| Some(subset.wrapping_sub(set) & set);
    std::iter::successors(Some(0), next).skip(1).take_while(|&subset| subset != 0)
}
