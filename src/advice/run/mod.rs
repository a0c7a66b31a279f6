//! What only the whole run can show: fixes that harm other statements, and work that several repeat.

mod multiset;
mod prejoin;
mod table_changes;

use super::diagnosis::Diagnosis;
use crate::planner::{Planner, UnreadCode};

/// Withdraws and adds findings. `workload` has every query that was planned, in order.
pub(super) fn review(teradata: &Planner, workload: &mut [&mut Diagnosis], unread: &UnreadCode) {
    multiset::withdraw_unless_distinct(workload, unread);
    table_changes::weigh(teradata, workload, unread);
    prejoin::add_findings(teradata, workload);
}
