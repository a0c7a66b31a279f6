//! The event loop. Its methods follow a request from its arrival to its end.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::BuildHasher;

use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_pcg::Pcg64;
use rustc_hash::FxBuildHasher;
use slab::Slab;
use strum::VariantArray;

use super::amp::{Amp, Phase, StepId};
use super::caches::{Caches, Optimization};
use super::outcome::{Contender, Outcome, Overtake};
use super::pool::{MOST_SPAWNS, WORK_TYPES, is_new_work};
use super::recorder::{Ending, MOST_IN_FLIGHT, Recorder};
use super::request::StepLoad;
use super::simulator::Simulator;
use super::timers::{OrderedSeconds, Timers};
use super::workload::{Arrival, Workload};

/// A refused step is sent again after this many seconds, and after twice as long each further time (assumed).
const FIRST_RETRY_S: f64 = 0.01;
/// The pause stops growing after eight doublings (assumed).
const LONGEST_RETRY_S: f64 = 2.56;
/// After the last arrival, requests get at least this long to end, however short the period was.
const LEAST_DRAIN_S: f64 = 3600.0;

/// A request that has arrived and not ended.
struct RequestInFlight {
    arrival: Arrival,
    /// Set while the parser works on it.
    optimization: Option<Optimization>,
    next_stage: usize,
    /// Of the current stage.
    steps_left: usize,
    /// The first AMP of its steps that do not use them all.
    home_amp: usize,
    /// Seconds waited in the stages that have ended.
    wait: f64,
    /// The longest wait of any step of the current stage, on any AMP.
    stage_wait: f64,
}

/// A step that has been dispatched and has not ended.
struct StepInFlight<'a> {
    /// Its request's key in [`Engine::requests`].
    request: usize,
    load: &'a StepLoad,
    /// That of the step itself. The work that it spawns has the following ones.
    work_type: usize,
    /// The AMP with the fullest share; the others follow it.
    first_amp: usize,
    amps_left: usize,
    /// As [`Arrival::scale`].
    scale: [f64; 2],
    /// A factor on all of its demand, drawn at random if the request varies.
    variation: f64,
    /// When it was first offered to the AMPs.
    sent: f64,
    /// The pause after its next refusal.
    retry_s: f64,
}

impl StepInFlight<'_> {
    fn last_work_type(&self) -> usize {
        self.work_type + usize::from(self.load.spawns.min(MOST_SPAWNS))
    }

    /// The first of `phases` in which it has work on an AMP, with its seconds.
    fn first_with_work(&self, phases: &[Phase], amp: usize) -> Option<(Phase, f64)> {
        let demand = if amp == self.first_amp { self.load.fullest } else { self.load.others };
        let demand = demand.scaled(self.scale);
        let &phase = phases.iter().find(|phase| phase.seconds_of(demand) > 0.0)?;
        Some((phase, phase.seconds_of(demand) * self.variation))
    }
}

/// What happens outside the AMPs, besides arrivals.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Optimized { request: usize },
    Send { step: StepId },
}

/// Ordered by time, then in the order of scheduling.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ScheduledEvent {
    time: OrderedSeconds,
    sequence: u64,
    event: Event,
}

pub(super) struct Engine<'a> {
    simulator: &'a Simulator,
    workload: &'a Workload,
    now: f64,
    random: Pcg64,
    events: BinaryHeap<Reverse<ScheduledEvent>>,
    events_scheduled: u64,
    amps: Vec<Amp>,
    timers: Timers,
    /// By work type.
    amps_in_flow_control: [usize; WORK_TYPES],
    requests: Slab<RequestInFlight>,
    steps: Slab<StepInFlight<'a>>,
    caches: Caches<'a>,
    recorder: Recorder,
}

impl<'a> Engine<'a> {
    pub fn new(simulator: &'a Simulator, workload: &'a Workload) -> Self {
        let amps = simulator.amps.max(1) as usize;
        Self {
            simulator,
            workload,
            now: 0.0,
            random: Pcg64::seed_from_u64(simulator.seed),
            events: BinaryHeap::new(),
            events_scheduled: 0,
            amps: (0..amps).map(|_| Amp::new()).collect(),
            timers: Timers::new(amps),
            amps_in_flow_control: [0; WORK_TYPES],
            requests: Slab::new(),
            steps: Slab::new(),
            caches: Caches::new(&simulator.parsers),
            recorder: Recorder::new(amps, workload.seconds),
        }
    }

    pub fn run(mut self, progress: impl FnMut(f64)) -> Outcome {
        let ending = self.handle_events(progress);
        self.recorder.outcome.caches = self.caches.counts;
        self.recorder.finish(ending, &self.simulator.pool)
    }

    fn handle_events(&mut self, mut progress: impl FnMut(f64)) -> Ending {
        let mut arrivals = self.workload.arrivals.clone();
        arrivals.sort_by(|first, second| first.time.total_cmp(&second.time));
        let mut arrivals = arrivals.into_iter().peekable();
        let deadline = self.workload.seconds + self.workload.seconds.max(LEAST_DRAIN_S);
        while self.requests.len() < MOST_IN_FLIGHT {
            let (amp_time, amp) = self.timers.earliest();
            let event_time = self.events.peek().map_or(f64::INFINITY, |Reverse(event)| event.time.get());
            let arrival_time = arrivals.peek().map_or(f64::INFINITY, |arrival| arrival.time);
            let next = amp_time.min(event_time).min(arrival_time);
            while self.recorder.next_sample_time() < next {
                progress(self.recorder.sample(&self.amps, self.requests.len()));
            }
            if next > deadline {
                self.recorder.outcome.deadlocked = !self.requests.is_empty() && amp_time.is_infinite();
                return Ending::Finished;
            }
            // At the same moment, AMPs come first, then events, then arrivals.
            self.now = next;
            if next == amp_time {
                self.end_phase(amp);
            } else if next == event_time {
                let Reverse(scheduled) = self.events.pop().expect("the event was just seen");
                match scheduled.event {
                    Event::Optimized { request } => self.dispatch_next_stage(request),
                    Event::Send { step } => self.send(step),
                }
            } else {
                self.arrive(arrivals.next().expect("the arrival was just seen"));
            }
        }
        Ending::Overflowed(self.now)
    }

    fn schedule(&mut self, delay: f64, event: Event) {
        self.events_scheduled += 1;
        let time = OrderedSeconds::new(self.now + delay);
        self.events.push(Reverse(ScheduledEvent { time, sequence: self.events_scheduled, event }));
    }

    /// Hands a request to a parsing engine.
    fn arrive(&mut self, arrival: Arrival) {
        let request = &self.workload.requests[arrival.request];
        let parsing_engine = self.random.random_range(0..self.simulator.parsers.engines);
        let home_amp = self.random.random_range(0..self.amps.len());
        let mut optimization = None;
        if !request.background {
            optimization = self.caches.begin_optimization(parsing_engine, request, arrival);
            self.recorder.note_arrival(arrival);
        }
        self.note_demand(arrival, home_amp);
        let request = self.requests.insert(RequestInFlight {
            arrival,
            optimization,
            next_stage: 0,
            steps_left: 0,
            home_amp,
            wait: 0.0,
            stage_wait: 0.0,
        });
        self.schedule(optimization.map_or(0.0, |optimization| optimization.seconds), Event::Optimized { request });
    }

    /// Records all that a request will ask of each AMP, whether or not it gets to run.
    fn note_demand(&mut self, arrival: Arrival, home_amp: usize) {
        for (stage, loads) in self.workload.requests[arrival.request].stages.iter().enumerate() {
            for load in loads {
                let first_amp = self.first_amp(arrival.request, stage, load, home_amp);
                for amp in self.amps_of(load, first_amp) {
                    let demand = if amp == first_amp { load.fullest } else { load.others };
                    self.recorder.note_demand(amp, demand.scaled(arrival.scale));
                }
            }
        }
    }

    /// The AMP that gets a step's fullest share. For an all-AMP step it is the same in every run of the request, as
    /// its frequent value always hashes alike.
    fn first_amp(&self, request: usize, stage: usize, load: &StepLoad, home_amp: usize) -> usize {
        if (load.amps as usize) < self.amps.len() {
            return home_amp;
        }
        let hash = FxBuildHasher.hash_one((request as u32, stage as u32)) as u32;
        hash as usize % self.amps.len()
    }

    /// The AMPs of a step: its first and those that follow, round the end.
    fn amps_of(&self, load: &StepLoad, first_amp: usize) -> impl Iterator<Item = usize> + use<> {
        (first_amp..self.amps.len()).chain(0..first_amp).take(load.amps.max(1) as usize)
    }

    /// Dispatches the steps of a request's next stage, or ends the request after its last.
    fn dispatch_next_stage(&mut self, key: usize) {
        let in_flight = &mut self.requests[key];
        let RequestInFlight { arrival, next_stage: stage, home_amp, .. } = *in_flight;
        let request = &self.workload.requests[arrival.request];
        if let Some(optimization) = in_flight.optimization.take() {
            self.caches.end_optimization(optimization, request);
        }
        in_flight.wait += std::mem::take(&mut in_flight.stage_wait);
        let Some(loads) = request.stages.get(stage) else { return self.end_request(key) };
        in_flight.next_stage += 1;
        in_flight.steps_left = loads.len();
        if loads.is_empty() {
            return self.dispatch_next_stage(key);
        }
        for load in loads {
            let step = StepInFlight {
                request: key,
                load,
                work_type: self.simulator.pool.new_work_type(arrival.priority),
                first_amp: self.first_amp(arrival.request, stage, load, home_amp),
                amps_left: (load.amps as usize).clamp(1, self.amps.len()),
                scale: arrival.scale,
                variation: if request.varies { self.random.sample(Exp1) } else { 1.0 },
                sent: self.now + load.latency,
                retry_s: FIRST_RETRY_S,
            };
            let step = self.steps.insert(step) as StepId;
            self.schedule(load.latency, Event::Send { step });
        }
    }

    /// Offers a step to its AMPs. If one is in flow control, none takes it (documented).
    fn send(&mut self, step: StepId) {
        let StepInFlight { load, first_amp, work_type, retry_s, .. } = self.steps[step as usize];
        if self.is_refused(load, first_amp, work_type) {
            self.recorder.outcome.refusals += 1;
            self.steps[step as usize].retry_s = (2.0 * retry_s).min(LONGEST_RETRY_S);
            return self.schedule(retry_s, Event::Send { step });
        }
        for amp in self.amps_of(load, first_amp) {
            self.deliver(amp, work_type, step);
            self.timers.set(amp, self.amps[amp].next_time());
        }
    }

    /// An overload brings millions of refusals, so the AMPs are asked one by one only where the count cannot tell.
    fn is_refused(&self, load: &StepLoad, first_amp: usize, work_type: usize) -> bool {
        if self.amps_in_flow_control[work_type] == 0 {
            return false;
        }
        let uses_all_amps = load.amps as usize >= self.amps.len();
        let threshold = self.simulator.pool.flow_control_threshold;
        uses_all_amps || self.amps_of(load, first_amp).any(|amp| self.amps[amp].queued[work_type] >= threshold)
    }

    /// A message reaches an AMP, and gets a worker task or joins the queue.
    fn deliver(&mut self, amp: usize, work_type: usize, step: StepId) {
        let pool = &self.simulator.pool;
        if self.amps[amp].try_acquire(work_type, pool) {
            return self.start_task(amp, work_type, step);
        }
        let priority = self.arrival_of(step).priority;
        self.amps[amp].enqueue(work_type, priority, step);
        if self.amps[amp].queued[work_type] == pool.flow_control_threshold {
            self.amps_in_flow_control[work_type] += 1;
        }
    }

    /// The step has a task of this work type: it spawns the next generation, or begins to run.
    fn start_task(&mut self, amp: usize, work_type: usize, step: StepId) {
        let outcome = &mut self.recorder.outcome;
        outcome.peak_awts = outcome.peak_awts.max(self.amps[amp].tasks_in_use());
        let in_flight = &self.steps[step as usize];
        if work_type < in_flight.last_work_type() {
            return self.deliver(amp, work_type + 1, step);
        }
        let request = &mut self.requests[in_flight.request];
        request.stage_wait = request.stage_wait.max(self.now - in_flight.sent);
        // A step with nothing to do still passes through a phase, so that it ends in an event of its own.
        let (phase, seconds) = in_flight.first_with_work(Phase::VARIANTS, amp).unwrap_or((Phase::Unshared, 0.0));
        self.amps[amp].start_phase(phase, step, seconds, self.now);
    }

    /// A step on this AMP goes on to its next phase, or is done there.
    fn end_phase(&mut self, amp: usize) {
        if let Some((ended, step)) = self.amps[amp].end_phase(self.now) {
            match self.steps[step as usize].first_with_work(ended.later(), amp) {
                Some((phase, seconds)) => self.amps[amp].start_phase(phase, step, seconds, self.now),
                None => {
                    self.end_step_on(amp, step);
                    self.serve_queue(amp);
                }
            }
        }
        self.timers.set(amp, self.amps[amp].next_time());
    }

    /// The step gives back its tasks on this AMP. The last AMP ends the step, and the last step its stage.
    fn end_step_on(&mut self, amp: usize, step: StepId) {
        let in_flight = &mut self.steps[step as usize];
        for work_type in in_flight.work_type..=in_flight.last_work_type() {
            self.amps[amp].release(work_type, &self.simulator.pool);
        }
        in_flight.amps_left -= 1;
        if in_flight.amps_left > 0 {
            return;
        }
        let request = self.steps.remove(step as usize).request;
        self.requests[request].steps_left -= 1;
        if self.requests[request].steps_left == 0 {
            self.dispatch_next_stage(request);
        }
    }

    /// Gives an AMP's free tasks to the messages that wait there.
    fn serve_queue(&mut self, amp: usize) {
        let pool = &self.simulator.pool;
        while let Some((work_type, step)) = self.amps[amp].dequeue(pool) {
            if self.amps[amp].queued[work_type] + 1 == pool.flow_control_threshold {
                self.amps_in_flow_control[work_type] -= 1;
            }
            if is_new_work(work_type) {
                self.note_overtake(amp, step);
            }
            self.start_task(amp, work_type, step);
        }
    }

    fn end_request(&mut self, key: usize) {
        let RequestInFlight { arrival, wait, .. } = self.requests.remove(key);
        let request = &self.workload.requests[arrival.request];
        self.caches.spoil(request);
        if !request.background {
            self.recorder.note_end(arrival, self.now, wait);
        }
    }

    fn arrival_of(&self, step: StepId) -> &Arrival {
        &self.requests[self.steps[step as usize].request].arrival
    }

    /// Records it if a step has left the queue while one of an older request, with a lower priority, still waits.
    fn note_overtake(&mut self, amp: usize, step: StepId) {
        let newer = *self.arrival_of(step);
        let waiting = self.amps[amp].waiting_below(newer.priority);
        let older = waiting.map(|step| *self.arrival_of(step)).find(|other| other.time < newer.time);
        let Some(older) = older else { return };
        let contender = |arrival: Arrival| Contender {
            name: self.workload.requests[arrival.request].name.clone(),
            priority: arrival.priority,
            arrived_s: arrival.time,
        };
        let outcome = &mut self.recorder.outcome;
        outcome.overtakes += 1;
        if outcome.first_overtake.is_none() {
            outcome.first_overtake =
                Some(Overtake { time_s: self.now, amp, newer: contender(newer), older: contender(older) });
        }
    }
}
