//! The event loop.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_pcg::Pcg64;
use slab::Slab;
use spoolcast_catalog::Priority;

use super::amp::{Amp, EXPEDITED, Timers, WORK_TYPES, ordered};
use super::caches::{Caches, Optimization};
use super::{Arrival, Contender, Outcome, Overtake, Sample, Service, Simulator, Spread, StepLoad, Workload};

const SAMPLES: usize = 360;
/// Assumed: a refused step is tried again after a pause that doubles from the first of these seconds to the second.
const RETRY_S: (f64, f64) = (0.01, 2.56);
/// With this many requests in the system the run stops: more time would only lengthen the backlog.
const MAX_IN_FLIGHT: usize = 20_000;

/// A request that has arrived and not ended.
struct Flight {
    arrival: Arrival,
    optimization: Option<Optimization>,
    /// The stage that is dispatched next.
    stage: usize,
    steps_left: usize,
    /// The first AMP of its steps that do not use them all.
    home: usize,
    wait: f64,
    stage_wait: f64,
}

/// A step that has been dispatched and has not ended.
struct Running<'a> {
    flight: usize,
    load: &'a StepLoad,
    priority: Priority,
    work_type: usize,
    /// The AMP with the fullest share; the others follow it.
    first_amp: usize,
    amps_left: usize,
    scale: [f64; 2],
    luck: f64,
    sent: f64,
    pause: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Optimized { flight: usize },
    Send { step: u32 },
}

#[derive(Default)]
struct Tally {
    arrived: usize,
    in_time: usize,
    latencies: Vec<f64>,
    waits: Vec<f64>,
}

pub(super) struct Engine<'a> {
    setup: &'a Simulator,
    workload: &'a Workload,
    now: f64,
    random: Pcg64,
    /// By time, then in the order of scheduling.
    events: BinaryHeap<Reverse<(u64, u64, Event)>>,
    scheduled: u64,
    amps: Vec<Amp>,
    timers: Timers,
    /// How many AMPs are in flow control, for each work type.
    refusing: [usize; WORK_TYPES],
    /// CPU and disk seconds asked of each AMP.
    asked: Vec<[f64; 2]>,
    flights: Slab<Flight>,
    steps: Slab<Running<'a>>,
    caches: Caches<'a>,
    tallies: [Tally; Priority::ALL.len()],
    outcome: Outcome,
}

impl<'a> Engine<'a> {
    pub fn new(setup: &'a Simulator, workload: &'a Workload) -> Self {
        let amps = setup.amps.max(1) as usize;
        Self {
            setup,
            workload,
            now: 0.0,
            random: Pcg64::seed_from_u64(setup.seed),
            events: BinaryHeap::new(),
            scheduled: 0,
            amps: (0..amps).map(|_| Amp::new()).collect(),
            timers: Timers::new(amps),
            refusing: [0; WORK_TYPES],
            asked: vec![[0.0; 2]; amps],
            flights: Slab::new(),
            steps: Slab::new(),
            caches: Caches::new(&setup.parsers),
            tallies: Default::default(),
            outcome: Outcome { seconds: workload.seconds, ..Outcome::default() },
        }
    }

    pub fn run(mut self, mut progress: impl FnMut(f64)) -> Outcome {
        let mut arrivals = self.workload.arrivals.clone();
        arrivals.sort_by(|a, b| a.time.total_cmp(&b.time));
        let mut arrivals = arrivals.into_iter().peekable();
        let seconds = self.workload.seconds;
        let end = seconds + seconds.max(3600.0);
        while self.flights.len() < MAX_IN_FLIGHT {
            let (amp_time, amp) = self.timers.earliest();
            let event_time = self.events.peek().map_or(f64::INFINITY, |Reverse((time, ..))| f64::from_bits(*time));
            let next = amp_time.min(event_time).min(arrivals.peek().map_or(f64::INFINITY, |arrival| arrival.time));
            while let Some(time) = self.sample_due(next) {
                self.sample(time);
                progress(time / seconds);
            }
            if next > end {
                self.outcome.deadlocked =
                    !self.flights.is_empty() && self.amps.iter().all(|amp| amp.next_time().is_infinite());
                break;
            }
            self.now = next;
            if next == amp_time {
                self.end_phase(amp);
            } else if let Some(arrival) = arrivals.next_if(|_| next < event_time) {
                self.arrive(arrival);
            } else if let Some(Reverse((.., event))) = self.events.pop() {
                match event {
                    Event::Optimized { flight } => self.next_stage(flight),
                    Event::Send { step } => self.send(step),
                }
            }
        }
        self.report()
    }

    fn schedule(&mut self, after: f64, event: Event) {
        self.scheduled += 1;
        self.events.push(Reverse((ordered(self.now + after), self.scheduled, event)));
    }

    fn arrive(&mut self, arrival: Arrival) {
        let request = &self.workload.requests[arrival.request];
        let engine = self.random.random_range(0..self.setup.parsers.engines);
        let optimization = if request.background { None } else { self.caches.begin(engine, request, arrival) };
        self.tallies[arrival.priority as usize].arrived += usize::from(!request.background);
        let home = self.random.random_range(0..self.amps.len());
        for (stage, loads) in request.stages.iter().enumerate() {
            for load in loads {
                let first = self.first_amp(arrival.request, stage, load, home);
                for (place, amp) in self.amps_of(load, first).enumerate() {
                    let [cpu, disk, _] = if place == 0 { load.fullest } else { load.others }.phases(arrival.scale);
                    self.asked[amp] = [self.asked[amp][0] + cpu, self.asked[amp][1] + disk];
                }
            }
        }
        let flight = self.flights.insert(Flight {
            arrival,
            optimization,
            stage: 0,
            steps_left: 0,
            home,
            wait: 0.0,
            stage_wait: 0.0,
        });
        self.schedule(optimization.map_or(0.0, |optimization| optimization.seconds), Event::Optimized { flight });
    }

    /// A skewed step of a request always loads the same AMP, as its frequent value always hashes alike.
    fn first_amp(&self, request: usize, stage: usize, load: &StepLoad, home: usize) -> usize {
        use std::hash::BuildHasher;
        let hash = rustc_hash::FxBuildHasher.hash_one((request as u32, stage as u32)) as u32;
        if (load.amps as usize) < self.amps.len() { home } else { hash as usize % self.amps.len() }
    }

    fn amps_of(&self, load: &StepLoad, first: usize) -> impl Iterator<Item = usize> + use<> {
        (first..self.amps.len()).chain(0..first).take(load.amps.max(1) as usize)
    }

    fn next_stage(&mut self, id: usize) {
        let flight = &mut self.flights[id];
        let Flight { arrival, stage, home, .. } = *flight;
        let request = &self.workload.requests[arrival.request];
        if let Some(optimization) = flight.optimization.take() {
            self.caches.end(optimization, request);
        }
        flight.wait += std::mem::take(&mut flight.stage_wait);
        let Some(loads) = request.stages.get(stage) else { return self.leave(id) };
        (flight.stage, flight.steps_left) = (stage + 1, loads.len());
        if loads.is_empty() {
            return self.next_stage(id);
        }
        for load in loads {
            let running = Running {
                flight: id,
                load,
                priority: arrival.priority,
                work_type: self.setup.pool.new_work_type(arrival.priority),
                first_amp: self.first_amp(arrival.request, stage, load, home),
                amps_left: (load.amps as usize).clamp(1, self.amps.len()),
                scale: arrival.scale,
                luck: if request.varies { self.random.sample(Exp1) } else { 1.0 },
                sent: self.now + load.latency,
                pause: RETRY_S.0,
            };
            let step = self.steps.insert(running) as u32;
            self.schedule(load.latency, Event::Send { step });
        }
    }

    fn leave(&mut self, flight: usize) {
        let Flight { arrival, wait, .. } = self.flights.remove(flight);
        let request = &self.workload.requests[arrival.request];
        self.caches.spoil(request);
        if !request.background {
            let tally = &mut self.tallies[arrival.priority as usize];
            tally.in_time += usize::from(self.now <= self.workload.seconds);
            tally.latencies.push(self.now - arrival.time);
            tally.waits.push(wait);
        }
    }

    /// Offers a step to its AMPs. If one is in flow control, none takes it.
    fn send(&mut self, step: u32) {
        let Running { load, first_amp, work_type, pause, .. } = self.steps[step as usize];
        let threshold = self.setup.pool.flow_control_threshold;
        if self.refusing[work_type] > 0
            && (load.amps as usize >= self.amps.len()
                || self.amps_of(load, first_amp).any(|amp| self.amps[amp].queued[work_type] >= threshold))
        {
            self.outcome.refusals += 1;
            self.steps[step as usize].pause = RETRY_S.1.min(2.0 * pause);
            return self.schedule(pause, Event::Send { step });
        }
        for amp in self.amps_of(load, first_amp) {
            self.deliver(amp, work_type, step);
            self.timers.set(amp, self.amps[amp].next_time());
        }
    }

    fn deliver(&mut self, amp: usize, work_type: usize, step: u32) {
        if self.amps[amp].acquire(work_type, &self.setup.pool) {
            return self.start(amp, work_type, step);
        }
        self.amps[amp].enqueue(work_type, self.steps[step as usize].priority, step);
        self.refusing[work_type] +=
            usize::from(self.amps[amp].queued[work_type] == self.setup.pool.flow_control_threshold);
    }

    /// The step has a task of this work type: it spawns the next generation, or begins to run.
    fn start(&mut self, amp: usize, work_type: usize, step: u32) {
        let running = &self.steps[step as usize];
        self.outcome.peak_awts = self.outcome.peak_awts.max(self.amps[amp].tasks_in_use());
        if work_type < running.last_work_type() {
            return self.deliver(amp, work_type + 1, step);
        }
        let flight = &mut self.flights[running.flight];
        flight.stage_wait = flight.stage_wait.max(self.now - running.sent);
        // A step with nothing to do still passes through a device, so that it ends in an event of its own.
        let (phase, seconds) = running.phase_from(0, amp).unwrap_or((2, 0.0));
        self.amps[amp].run(phase, step, seconds, self.now);
    }

    fn end_phase(&mut self, amp: usize) {
        if let Some((phase, step)) = self.amps[amp].finish(self.now) {
            match self.steps[step as usize].phase_from(phase + 1, amp) {
                Some((phase, seconds)) => self.amps[amp].run(phase, step, seconds, self.now),
                None => self.end_share(amp, step as usize),
            }
        }
        self.timers.set(amp, self.amps[amp].next_time());
    }

    /// The step is done on this AMP: its tasks go to the queue, and the last AMP to finish ends it.
    fn end_share(&mut self, amp: usize, step: usize) {
        let pool = &self.setup.pool;
        let running = &mut self.steps[step];
        for work_type in running.work_type..=running.last_work_type() {
            self.amps[amp].release(work_type, pool);
        }
        running.amps_left -= 1;
        if running.amps_left == 0 {
            let flight = self.steps.remove(step).flight;
            self.flights[flight].steps_left -= 1;
            if self.flights[flight].steps_left == 0 {
                self.next_stage(flight);
            }
        }
        while let Some((work_type, next)) = self.amps[amp].dequeue(pool) {
            self.refusing[work_type] -=
                usize::from(self.amps[amp].queued[work_type] + 1 == pool.flow_control_threshold);
            if work_type.is_multiple_of(EXPEDITED) {
                self.note_overtake(amp, next);
            }
            self.start(amp, work_type, next);
        }
    }

    fn note_overtake(&mut self, amp: usize, step: u32) {
        let arrival = |step: u32| self.flights[self.steps[step as usize].flight].arrival;
        let newer = arrival(step);
        let Some(older) =
            self.amps[amp].waiting_below(newer.priority).map(arrival).find(|older| older.time < newer.time)
        else {
            return;
        };
        let contender = |Arrival { time, request, priority, .. }| Contender {
            name: self.workload.requests[request].name.clone(),
            priority,
            arrived_s: time,
        };
        self.outcome.overtakes += 1;
        (self.outcome.first_overtake).get_or_insert_with(|| Overtake {
            time_s: self.now,
            amp,
            newer: contender(newer),
            older: contender(older),
        });
    }

    fn sample_due(&self, by: f64) -> Option<f64> {
        let taken = self.outcome.timeline.len();
        Some((taken + 1) as f64 / SAMPLES as f64 * self.workload.seconds).filter(|&time| time < by && taken < SAMPLES)
    }

    fn sample(&mut self, time_s: f64) {
        let in_use = || self.amps.iter().map(Amp::tasks_in_use);
        self.outcome.timeline.push(Sample {
            time_s,
            mean_awts: in_use().map(f64::from).sum::<f64>() / self.amps.len() as f64,
            max_awts: in_use().max().unwrap_or(0),
            max_queued: self.amps.iter().map(|amp| amp.queued.iter().sum()).max().unwrap_or(0),
            in_flight: self.flights.len(),
        });
    }

    fn report(self) -> Outcome {
        let stopped = self.flights.len() >= MAX_IN_FLIGHT;
        let seconds = if stopped { self.now } else { self.workload.seconds }.max(f64::EPSILON);
        let load = |device: usize| self.asked.iter().map(|asked| asked[device] / seconds).fold(0.0, f64::max);
        let served = Priority::ALL.iter().zip(self.tallies).rev().filter(|(_, tally)| tally.arrived > 0);
        let priorities = served.map(|(&priority, tally)| Service {
            priority,
            arrived: tally.arrived,
            completed: tally.latencies.len(),
            throughput: tally.in_time as f64 / seconds,
            latency_s: Spread::of(tally.latencies),
            wait_s: Spread::of(tally.waits),
        });
        let (cpu_load, disk_load, caches) = (load(0), load(1), self.caches.counts);
        let outcome =
            Outcome { seconds, priorities: priorities.collect(), cpu_load, disk_load, caches, ..self.outcome };
        let cut_short =
            format!("the run stopped after {seconds:.0} s, at the limit of {MAX_IN_FLIGHT} requests in the system");
        let reasons =
            outcome.instability(self.setup.pool.new_work_limit).into_iter().chain(stopped.then_some(cut_short));
        Outcome { no_steady_state: reasons.reduce(|first, second| format!("{first}; {second}")), ..outcome }
    }
}

impl Running<'_> {
    fn last_work_type(&self) -> usize {
        self.work_type + usize::from(self.load.spawns.min(2))
    }

    /// The first phase from this one on that has work on the AMP, with its seconds.
    fn phase_from(&self, phase: usize, amp: usize) -> Option<(usize, f64)> {
        let phases = if amp == self.first_amp { self.load.fullest } else { self.load.others }.phases(self.scale);
        (phase..phases.len()).find(|&phase| phases[phase] > 0.0).map(|phase| (phase, phases[phase] * self.luck))
    }
}
