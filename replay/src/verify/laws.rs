//! The rules that only proofs use.

/// A rule of the prover. A proof lists them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum Law {
    Setup,
    Blocks,
    OuterJoin,
    Grouping,
    TextKeys,
    Window,
    Ties,
    Computing,
    Calling,
    Keys,
    ForeignKeys,
    SoftForeignKeys,
    Calendar,
    IdleSortKey,
    Empty,
    Disjoint,
    Determined,
    OneRow,
    Extreme,
    Blanks,
    Containment,
    Identical,
}

impl Law {
    /// Its name, and what it says.
    pub fn described(self) -> (&'static str, &'static str) {
        match self {
            Self::Setup => ("inline-table", "A table that the script has filled holds the rows that were put into it."),
            Self::Blocks => ("flatten-blocks", "Joins, filters and subqueries are one condition on rows of tables."),
            Self::OuterJoin => ("expand-outer-join", "An outer join gives a row's matches, or NULLs if it has none."),
            Self::Grouping => ("expand-grouping", "A group is its keys, and an aggregate a subquery over its rows."),
            Self::TextKeys => {
                ("group-equal-texts", "Texts that compare equal are one key, which is spelled as one of them.")
            }
            Self::Window => ("expand-window", "A window function is a subquery over the row's partition."),
            Self::Ties => ("order-same-rows", "The same rows in the same order get the same places."),
            Self::Computing => ("compute-alike", "The same operations on the same values give the same value."),
            Self::Calling => ("call-alike", "The same call of a function that we do not know gives the same value."),
            Self::Keys => ("merge-rows-by-key", "Two rows of a table that agree on a key are one row."),
            Self::ForeignKeys => ("find-parent", "A row has the parent that its foreign key names."),
            Self::SoftForeignKeys => ("trust-reference", "So it has under a reference that Teradata does not check."),
            Self::Calendar => ("split-by-month", "A date within some months lies in one of them, and has its number."),
            Self::IdleSortKey => ("drop-sort-key", "A sort key that those before it determine changes no order."),
            Self::Empty => ("drop-empty-block", "A block whose condition contradicts itself has no rows."),
            Self::Disjoint => ("merge-disjoint-blocks", "Blocks that share no row are one block, under an OR."),
            Self::Determined => ("stop-counting", "A row or key that the others determine adds no duplicates."),
            Self::OneRow => ("aggregate-one-row", "The total or extreme of one row is that row's value."),
            Self::Extreme => ("bound-by-extreme", "Some row has the least or greatest value, and none lies beyond it."),
            Self::Blanks => ("trim-texts", "The results' texts differ at most in trailing blanks."),
            Self::Containment => ("contain-both-ways", "Each row of either is a row of the other, as many times."),
            Self::Identical => ("meet", "Both are now one term."),
        }
    }

    /// What it takes on trust, worded to follow "assumes that".
    pub fn assumption(self) -> Option<&'static str> {
        Some(match self {
            Self::TextKeys => "where a group has equal texts such as 'a' and 'A ', both return the same one",
            Self::Ties => "rows that tie in an order are taken in the same way by both",
            Self::Computing => "neither fails, as by an overflow or a subquery with too many rows",
            Self::Calling => "each function that we do not know depends on its arguments alone",
            Self::SoftForeignKeys => "the references declared WITH NO CHECK OPTION hold",
            Self::Blanks => "trailing blanks in the result do not matter",
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::Law;

    #[test]
    fn the_manual_lists_each_law() {
        for (name, summary) in Law::VARIANTS.iter().map(|law| law.described()) {
            assert!(include_str!("../../../docs/verify.md").contains(&format!("| `{name}` | {summary} |")), "{name}");
        }
    }
}
