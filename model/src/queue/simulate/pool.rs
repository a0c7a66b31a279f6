//! The worker tasks of an AMP, and the work types that compete for them.

use spoolcast_catalog::{Load, Priority};

use crate::queue::waits::FLOW_CONTROL_MESSAGES;

/// Work00, 01 and 02, then the expedited Work08, 09 and 10, numbered from 0. A higher type is served first, and the
/// work that a type spawns has the next one.
pub(super) const WORK_TYPES: usize = 6;
/// Work00.
pub(super) const ORDINARY_NEW_WORK: usize = 0;
/// Work08.
const EXPEDITED_NEW_WORK: usize = 3;
/// There is no work type for a third generation of spawned work.
pub(super) const MOST_SPAWNS: u8 = 2;

/// Of the 62 tasks that ordinary work may hold by default, new work may hold 50 (documented). The difference is
/// assumed to be the same with other totals.
const TASKS_DENIED_TO_NEW_WORK: u32 = 12;

/// Whether a work type is that of a step from the dispatcher, and not of spawned work.
pub(super) fn is_new_work(work_type: usize) -> bool {
    work_type == ORDINARY_NEW_WORK || work_type == EXPEDITED_NEW_WORK
}

/// The worker tasks of each AMP, and the limits on their use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pool {
    /// Tasks that any work type may take.
    pub unreserved: u32,
    /// Tasks kept for each of Work00, 01, 02, 08, 09 and 10.
    pub reserves: [u32; WORK_TYPES],
    /// The most tasks that new work may hold.
    pub new_work_limit: u32,
    /// An AMP with this many new-work messages queued refuses more.
    pub flow_control_threshold: usize,
}

impl Pool {
    /// Teradata's pool, with the sizes that `load` sets.
    pub fn of(load: &Load) -> Self {
        let ordinary = Load::RESERVE_PER_WORK_TYPE;
        let [work_eight, work_nine, work_ten] = load.expedited_reserves();
        Self {
            unreserved: load.unreserved_awts(),
            reserves: [ordinary, ordinary, ordinary, work_eight, work_nine, work_ten],
            new_work_limit: load.ordinary_awts().saturating_sub(TASKS_DENIED_TO_NEW_WORK).max(ordinary),
            flow_control_threshold: FLOW_CONTROL_MESSAGES,
        }
    }

    /// A pool that any work may fill, with no reserves and no flow control: the servers of a textbook queue.
    pub fn plain(tasks: u32) -> Self {
        Self { unreserved: tasks, reserves: [0; WORK_TYPES], new_work_limit: tasks, flow_control_threshold: usize::MAX }
    }

    /// The work type of a step that the dispatcher sends. Tactical work is expedited where it has reserves.
    pub(super) fn new_work_type(&self, priority: Priority) -> usize {
        let is_expedited = priority == Priority::Tactical && self.reserves[EXPEDITED_NEW_WORK] > 0;
        if is_expedited { EXPEDITED_NEW_WORK } else { ORDINARY_NEW_WORK }
    }
}
