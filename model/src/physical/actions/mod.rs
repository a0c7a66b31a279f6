//! The algorithms that end a statement: by leaving its rows in the result spool, or by acting on a table with them.

pub(crate) mod change;
mod collect;
mod duplicate_checks;
mod fast_delete;
pub(crate) mod fast_paths;
mod maintenance;
mod reach;
pub(crate) mod result;
mod upkeep;

use spoolcast_algebra::Action;

use super::candidate::Candidate;
use super::memo::Memo;

/// Every way to end the statement, whose root has been solved.
pub(crate) fn endings<'a>(memo: &mut impl Memo<'a>) -> Vec<&'a Candidate<'a>> {
    let space = memo.costing().prepared.space();
    let endings = match space.action {
        Action::Select { ref order, .. } => result::endings(memo, space.root, order),
        Action::Insert { table, ref values, .. } => change::insertions(memo, space.root, table, values),
        Action::Delete { target, row } => fast_delete::endings(memo, space.root, target)
            .unwrap_or_else(|| change::changes_of_rows(memo, space.root, target, row)),
        Action::Update { target, row, .. } | Action::Merge { target, row, .. } => {
            change::changes_of_rows(memo, space.root, target, row)
        }
        Action::CollectStatistics { .. } => collect::endings(memo, space.root),
    };
    if space.upkeep.is_empty() {
        return endings;
    }
    endings.into_iter().filter_map(|ending| upkeep::followed_by_upkeep(memo, ending)).collect()
}
