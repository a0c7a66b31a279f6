//! One AMP: its pool of worker tasks, its message queue, and the CPU and disk that running steps share.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use spoolcast_catalog::{Load, Priority};

/// Work00, 01 and 02, then the expedited Work08, 09 and 10. A higher type is served first.
pub(super) const WORK_TYPES: usize = 6;
pub(super) const EXPEDITED: usize = 3;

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
    /// The documented pool. New work may hold 50 of 80 tasks; with other totals it is assumed to stay 12 below the
    /// ceiling of ordinary work.
    pub fn of(load: &Load) -> Self {
        let reserve = load.expedited_reserve;
        Self {
            unreserved: load.ordinary_awts() - 6,
            reserves: [3, 3, 3, reserve, reserve, if reserve > 0 { 2 } else { 0 }],
            new_work_limit: load.ordinary_awts().saturating_sub(12).max(3),
            flow_control_threshold: 20,
        }
    }

    /// A pool that any work may fill, with no reserves and no flow control: the servers of a textbook queue.
    pub fn plain(tasks: u32) -> Self {
        Self { unreserved: tasks, reserves: [0; WORK_TYPES], new_work_limit: tasks, flow_control_threshold: usize::MAX }
    }

    /// The work type of a step that the dispatcher sends. Tactical work is expedited where it has reserves.
    pub(super) fn new_work_type(&self, priority: Priority) -> usize {
        if priority == Priority::Tactical && self.reserves[EXPEDITED] > 0 { EXPEDITED } else { 0 }
    }
}

/// A time that orders as a number does: the bits of a float that is not negative.
pub(super) fn ordered(time: f64) -> u64 {
    time.to_bits()
}

/// A device whose running steps each advance by the same amount of service.
#[derive(Default)]
struct Device {
    /// The service that a step running since the start would have had by `updated`.
    service: f64,
    updated: f64,
    /// Each step, by the `service` at which it is done.
    running: BinaryHeap<Reverse<(u64, u32)>>,
}

pub(super) struct Amp {
    in_use: [u32; WORK_TYPES],
    unreserved_in_use: u32,
    /// One queue, held as a first-in, first-out run for each work type and priority.
    queue: [[VecDeque<u32>; Priority::ALL.len()]; WORK_TYPES],
    pub queued: [usize; WORK_TYPES],
    /// CPU, disk, and unshared time.
    devices: [Device; 3],
    done_at: [f64; 3],
}

impl Amp {
    pub fn new() -> Self {
        Self {
            in_use: [0; WORK_TYPES],
            unreserved_in_use: 0,
            queue: Default::default(),
            queued: [0; WORK_TYPES],
            devices: Default::default(),
            done_at: [f64::INFINITY; 3],
        }
    }

    pub fn tasks_in_use(&self) -> u32 {
        self.in_use.iter().sum()
    }

    /// Takes a worker task, if the pool has one for this work type.
    pub fn acquire(&mut self, work_type: usize, pool: &Pool) -> bool {
        let reserved = self.in_use[work_type] < pool.reserves[work_type];
        let capped = work_type.is_multiple_of(EXPEDITED) && self.in_use[work_type] >= pool.new_work_limit;
        if capped || !reserved && self.unreserved_in_use >= pool.unreserved {
            return false;
        }
        self.unreserved_in_use += u32::from(!reserved);
        self.in_use[work_type] += 1;
        true
    }

    pub fn release(&mut self, work_type: usize, pool: &Pool) {
        self.in_use[work_type] -= 1;
        self.unreserved_in_use -= u32::from(self.in_use[work_type] >= pool.reserves[work_type]);
    }

    pub fn enqueue(&mut self, work_type: usize, priority: Priority, step: u32) {
        self.queue[work_type][priority as usize].push_back(step);
        self.queued[work_type] += 1;
    }

    /// Gives a worker task to the first message in the queue that may have one.
    pub fn dequeue(&mut self, pool: &Pool) -> Option<(usize, u32)> {
        let work_type = (0..WORK_TYPES).rev().find(|&each| self.queued[each] > 0 && self.acquire(each, pool))?;
        self.queued[work_type] -= 1;
        Some((work_type, self.queue[work_type].iter_mut().rev().find_map(VecDeque::pop_front)?))
    }

    /// The first ordinary new-work message of each priority below this one.
    pub fn waiting_below(&self, priority: Priority) -> impl Iterator<Item = u32> {
        self.queue[0][..priority as usize].iter().filter_map(|run| run.front().copied())
    }

    /// When the next phase of any running step ends.
    pub fn next_time(&self) -> f64 {
        self.done_at[0].min(self.done_at[1]).min(self.done_at[2])
    }

    pub fn run(&mut self, phase: usize, step: u32, seconds: f64, now: f64) {
        self.change(phase, now, |device| device.running.push(Reverse((ordered(device.service + seconds), step))));
    }

    /// Ends the phase that [`next_time`](Self::next_time) stands for, and returns it with its step.
    pub fn finish(&mut self, now: f64) -> Option<(usize, u32)> {
        let phase = self.done_at.iter().position(|&time| time <= now)?;
        self.change(phase, now, |device| device.running.pop()).map(|Reverse((_, step))| (phase, step))
    }

    fn change<T>(&mut self, phase: usize, now: f64, change: impl FnOnce(&mut Device) -> T) -> T {
        let device = &mut self.devices[phase];
        let slowdown = |device: &Device| if phase == 2 { 1.0 } else { device.running.len().max(1) as f64 };
        device.service += (now - device.updated) / slowdown(device);
        device.updated = now;
        let changed = change(device);
        self.done_at[phase] = device.running.peek().map_or(f64::INFINITY, |&Reverse((done, _))| {
            now + (f64::from_bits(done) - device.service).max(0.0) * slowdown(device)
        });
        changed
    }
}

/// The earliest of one time for each AMP, as a tournament tree.
pub(super) struct Timers(Vec<(u64, u32)>);

impl Timers {
    pub fn new(amps: usize) -> Self {
        Self(vec![(ordered(f64::INFINITY), 0); 2 * amps])
    }

    pub fn set(&mut self, amp: usize, time: f64) {
        let mut node = self.0.len() / 2 + amp;
        let mut best = (ordered(time), amp as u32);
        while self.0[node] != best {
            self.0[node] = best;
            if node == 1 {
                break;
            }
            let rival = self.0[node ^ 1];
            best = if rival.0 < best.0 { rival } else { best };
            node /= 2;
        }
    }

    pub fn earliest(&self) -> (f64, usize) {
        (f64::from_bits(self.0[1].0), self.0[1].1 as usize)
    }
}
