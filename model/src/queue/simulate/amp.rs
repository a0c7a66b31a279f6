//! One AMP: its worker tasks, its message queue, and the CPU and disk that running steps share.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use spoolcast_catalog::Priority;
use strum::{EnumCount, VariantArray};

use super::pool::{ORDINARY_NEW_WORK, Pool, WORK_TYPES, is_new_work};
use super::request::Demand;
use super::timers::OrderedSeconds;

/// Names a step that has been dispatched and has not ended.
pub(super) type StepId = u32;

/// What a running step passes through on an AMP, in this order.
#[derive(Clone, Copy, PartialEq, Eq, EnumCount, VariantArray)]
pub(super) enum Phase {
    Cpu,
    Disk,
    Unshared,
}

impl Phase {
    /// The phases after this one.
    pub fn later(self) -> &'static [Phase] {
        &Phase::VARIANTS[self as usize + 1..]
    }

    /// This phase's part of a demand.
    pub fn seconds_of(self, demand: Demand) -> f64 {
        match self {
            Phase::Cpu => demand.cpu,
            Phase::Disk => demand.disk,
            Phase::Unshared => demand.unshared,
        }
    }
}

/// What serves one phase, by processor sharing: all of its running steps advance at the same rate.
struct Device {
    phase: Phase,
    /// The seconds of service that a step running since the start would have had by `updated`.
    service: f64,
    updated: f64,
    /// Each step, by the `service` at which it is done.
    running: BinaryHeap<Reverse<(OrderedSeconds, StepId)>>,
    /// When the first of them is done, unless another starts before.
    next_end: f64,
}

impl Device {
    fn new(phase: Phase) -> Self {
        Self { phase, service: 0.0, updated: 0.0, running: BinaryHeap::new(), next_end: f64::INFINITY }
    }

    fn start(&mut self, step: StepId, seconds: f64, now: f64) {
        self.advance_to(now);
        self.running.push(Reverse((OrderedSeconds::new(self.service + seconds), step)));
        self.update_next_end();
    }

    fn end_first(&mut self, now: f64) -> Option<StepId> {
        self.advance_to(now);
        let Reverse((_, step)) = self.running.pop()?;
        self.update_next_end();
        Some(step)
    }

    /// The seconds that one second of service takes.
    fn slowdown(&self) -> f64 {
        if self.phase == Phase::Unshared { 1.0 } else { self.running.len().max(1) as f64 }
    }

    fn advance_to(&mut self, now: f64) {
        self.service += (now - self.updated) / self.slowdown();
        self.updated = now;
    }

    fn update_next_end(&mut self) {
        self.next_end = match self.running.peek() {
            Some(Reverse((done_at, _))) => self.updated + (done_at.get() - self.service).max(0.0) * self.slowdown(),
            None => f64::INFINITY,
        };
    }
}

pub(super) struct Amp {
    /// Worker tasks, by work type.
    in_use: [u32; WORK_TYPES],
    unreserved_in_use: u32,
    /// One queue, held as a first-in, first-out run for each work type and priority.
    queue: [[VecDeque<StepId>; Priority::COUNT]; WORK_TYPES],
    /// The messages in it, by work type.
    pub queued: [usize; WORK_TYPES],
    devices: [Device; Phase::COUNT],
}

impl Amp {
    pub fn new() -> Self {
        Self {
            in_use: [0; WORK_TYPES],
            unreserved_in_use: 0,
            queue: Default::default(),
            queued: [0; WORK_TYPES],
            devices: std::array::from_fn(|phase| Device::new(Phase::VARIANTS[phase])),
        }
    }

    pub fn tasks_in_use(&self) -> u32 {
        self.in_use.iter().sum()
    }

    /// Takes a worker task, if the pool has one for this work type. A type uses its reserve first.
    pub fn try_acquire(&mut self, work_type: usize, pool: &Pool) -> bool {
        if is_new_work(work_type) && self.in_use[work_type] >= pool.new_work_limit {
            return false;
        }
        if self.in_use[work_type] >= pool.reserves[work_type] {
            if self.unreserved_in_use >= pool.unreserved {
                return false;
            }
            self.unreserved_in_use += 1;
        }
        self.in_use[work_type] += 1;
        true
    }

    pub fn release(&mut self, work_type: usize, pool: &Pool) {
        if self.in_use[work_type] > pool.reserves[work_type] {
            self.unreserved_in_use -= 1;
        }
        self.in_use[work_type] -= 1;
    }

    pub fn enqueue(&mut self, work_type: usize, priority: Priority, step: StepId) {
        self.queue[work_type][priority as usize].push_back(step);
        self.queued[work_type] += 1;
    }

    /// Gives a worker task to the first message in the queue that may have one, and returns its work type and step.
    pub fn dequeue(&mut self, pool: &Pool) -> Option<(usize, StepId)> {
        for work_type in (0..WORK_TYPES).rev() {
            if self.queued[work_type] > 0 && self.try_acquire(work_type, pool) {
                self.queued[work_type] -= 1;
                let step = self.queue[work_type].iter_mut().rev().find_map(VecDeque::pop_front);
                return Some((work_type, step.expect("a message that is counted is queued")));
            }
        }
        None
    }

    /// The first ordinary new-work message of each priority below this one.
    pub fn waiting_below(&self, priority: Priority) -> impl Iterator<Item = StepId> {
        self.queue[ORDINARY_NEW_WORK][..priority as usize].iter().filter_map(|run| run.front().copied())
    }

    /// When the next phase of any running step ends; infinite if none runs.
    pub fn next_time(&self) -> f64 {
        self.devices.iter().map(|device| device.next_end).fold(f64::INFINITY, f64::min)
    }

    pub fn start_phase(&mut self, phase: Phase, step: StepId, seconds: f64, now: f64) {
        self.devices[phase as usize].start(step, seconds, now);
    }

    /// Ends the phase that [`next_time`](Self::next_time) stands for, and returns it with its step.
    pub fn end_phase(&mut self, now: f64) -> Option<(Phase, StepId)> {
        let device = self.devices.iter_mut().find(|device| device.next_end <= now)?;
        Some((device.phase, device.end_first(now)?))
    }
}
