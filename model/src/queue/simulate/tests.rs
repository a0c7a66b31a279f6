use rand::SeedableRng;
use rand_pcg::Pcg64;
use spoolcast_catalog::Priority::{self, High, Low, Medium, Tactical};
use spoolcast_catalog::System;

use super::*;

fn holding(seconds: f64) -> Demand {
    Demand { unshared: seconds, ..Demand::default() }
}

fn request(name: &str, step: StepLoad) -> Request {
    Request { name: name.into(), stages: vec![vec![step]], ..Request::default() }
}

/// A system whose parser takes no time.
fn simulator(amps: u32, pool: Pool) -> Simulator {
    let parsers = Parsers { engines: 1, optimize_step_s: 0.0, dictionary_read_s: 0.0, ..Parsers::default() };
    Simulator { amps, pool, parsers, seed: 1 }
}

fn documented_pool() -> Pool {
    Pool::of(&System::default().load)
}

/// Each arrival is its time, its index in `requests` and its priority. The period has one sample a second.
fn run(
    simulator: &Simulator,
    requests: &[Request],
    arrivals: impl IntoIterator<Item = (f64, usize, Priority)>,
) -> Outcome {
    let arrivals =
        arrivals.into_iter().map(|(time, request, priority)| Arrival::new(time, request, priority)).collect();
    simulator.run(&Workload { requests: requests.to_vec(), arrivals, seconds: 360.0 }, |_| ())
}

#[track_caller]
fn assert_latency(outcome: &Outcome, priority: Priority, seconds: f64) {
    let found = outcome.service(priority).unwrap().latency_s.max;
    assert!((found - seconds).abs() < 1e-6, "{found} s, not {seconds} s");
}

#[test]
fn a_newer_request_overtakes_a_waiting_one_but_not_running_work() {
    let requests = ["running", "older", "newer"].map(|name| request(name, StepLoad::even(1, 0, holding(10.0))));
    let outcome = run(&simulator(1, Pool::plain(1)), &requests, [(0.0, 0, Medium), (1.0, 1, Low), (2.0, 2, High)]);
    assert_latency(&outcome, High, 18.0);
    assert_latency(&outcome, Low, 29.0);
    let overtake = outcome.first_overtake.unwrap();
    assert_eq!((overtake.time_s, &*overtake.newer.name, &*overtake.older.name), (10.0, "newer", "older"));
}

#[test]
fn spawned_work_goes_before_new_work_of_any_priority() {
    let requests = [0, 1].map(|spawns| request("", StepLoad::even(1, spawns, holding(10.0))));
    let outcome = run(&simulator(1, Pool::plain(2)), &requests, [(0.0, 0, Medium), (1.0, 1, Low), (2.0, 0, High)]);
    assert_latency(&outcome, Low, 19.0);
    assert_latency(&outcome, High, 28.0);
}

#[test]
fn an_exhausted_pool_does_not_deadlock() {
    let requests = [0, 2].map(|spawns| request("", StepLoad::even(4, spawns, holding(1.0))));
    let arrivals = || [(0.0, 0, Medium); 40].into_iter().chain([(0.0, 1, Medium); 260]);
    let outcome = run(&simulator(4, documented_pool()), &requests, arrivals());
    assert_eq!((outcome.deadlocked, outcome.priorities[0].completed, outcome.peak_awts), (false, 300, 65));
    assert!(outcome.refusals > 0);
    let too_small = simulator(4, Pool::plain(2));
    assert!(run(&too_small, &requests, arrivals()).deadlocked, "a deadlock would be noticed");
}

#[test]
fn the_documented_ceilings_hold() {
    for (spawns, ceiling) in [(0, 50), (1, 62)] {
        let requests = [request("", StepLoad::even(1, spawns, holding(1.0)))];
        assert_eq!(run(&simulator(1, documented_pool()), &requests, [(0.0, 0, Medium); 100]).peak_awts, ceiling);
    }
}

#[test]
fn expedited_work_has_tasks_of_its_own() {
    let requests = [100.0, 1.0].map(|seconds| request("", StepLoad::even(1, 1, holding(seconds))));
    let arrivals = || [(0.0, 0, Low); 50].into_iter().chain([(5.0, 1, Tactical)]);
    let mut system = System::default();
    system.set("load.expedited_reserve", "3").unwrap();
    assert_latency(&run(&simulator(1, Pool::of(&system.load)), &requests, arrivals()), Tactical, 1.0);
    assert!(run(&simulator(1, documented_pool()), &requests, arrivals()).service(Tactical).unwrap().wait_s.max >= 95.0);
}

#[test]
fn running_steps_share_the_cpu_and_a_skewed_step_holds_its_amp_longer() {
    let cpu = |cpu| Demand { cpu, ..Demand::default() };
    let requests =
        [request("", StepLoad::even(4, 0, cpu(2.0))), request("", StepLoad::skewed(4, 0, cpu(16.0), cpu(10.0)))];
    let outcome = run(&simulator(4, documented_pool()), &requests, [(0.0, 0, High), (0.0, 1, Low)]);
    assert_latency(&outcome, High, 4.0);
    assert_latency(&outcome, Low, 12.0);
    let at_eight_seconds = outcome.timeline[7];
    assert_eq!((at_eight_seconds.max_awts, at_eight_seconds.mean_awts), (1, 0.25));
}

#[test]
fn an_overload_is_said_to_have_no_steady_state() {
    let verdict = |demand, per_second| {
        let mut workload = Workload::lasting(600.0);
        let mut random = Pcg64::seed_from_u64(7);
        workload.add_stream(request("", StepLoad::even(2, 0, demand)), Medium, per_second, &mut random).unwrap();
        let outcome = simulator(2, documented_pool()).run(&workload, |_| ());
        assert_eq!(outcome, simulator(2, documented_pool()).run(&workload, |_| ()), "a seed fixes the outcome");
        outcome.no_steady_state
    };
    let disk = Demand { disk: 0.1, ..Demand::default() };
    assert_eq!(verdict(disk, 8.0), None);
    assert!(verdict(disk, 12.0).unwrap().contains("disk"));
    assert_eq!(verdict(holding(10.0), 4.0), None);
    assert!(verdict(holding(10.0), 6.0).unwrap().contains("backlog"));
}

#[test]
fn spoiling_a_table_flushes_its_plans_but_restarts_no_optimization() {
    let reading =
        |table: &str| Request { tables: vec![table.into()], cacheable: true, ..request("", StepLoad::default()) };
    let collect = Request { spoils: vec!["a".into()], ..Request::default() };
    let requests = [reading("a"), reading("b"), collect];
    let mut simulator = simulator(1, documented_pool());
    simulator.parsers.optimize_step_s = 2.0;
    let counts = |order: &[usize]| {
        let arrivals = order.iter().zip(0..).map(|(&request, turn)| (10.0 * f64::from(turn), request, Medium));
        let counts = run(&simulator, &requests, arrivals).caches;
        (counts.request_hits, counts.dictionary_misses)
    };
    assert_eq!(counts(&[0, 0, 0, 0]), (2, 1), "cached on second sight");
    assert_eq!(counts(&[0, 0, 2, 0, 0]), (1, 2));
    assert_eq!(counts(&[1, 1, 2, 1, 1]), (2, 1), "another table's plans stay");
    let outcome = run(&simulator, &requests, [(0.0, 0, Low), (10.0, 0, High), (11.0, 2, Medium), (20.0, 0, Low)]);
    assert_latency(&outcome, High, 2.0);
    assert_eq!((outcome.caches.outdated_plans, outcome.caches.request_hits), (1, 0));
}

#[test]
fn only_a_plan_that_rests_on_no_statistics_outlasts_a_purge() {
    let requests = [false, true].map(|is_exempt| Request { cacheable: true, is_exempt, ..Request::default() });
    let mut simulator = simulator(1, documented_pool());
    simulator.parsers.purge_s = 100.0;
    let hits =
        |request| run(&simulator, &requests, [1.0, 2.0, 150.0].map(|time| (time, request, Medium))).caches.request_hits;
    assert_eq!((hits(0), hits(1)), (0, 1));
}

#[test]
fn a_full_request_cache_drops_the_plan_used_longest_ago() {
    let requests = [(); 3].map(|()| Request { cacheable: true, ..Request::default() });
    let mut simulator = simulator(1, documented_pool());
    simulator.parsers.plans = 2;
    let hits = |last| {
        let order = [0, 0, 1, 1, 0, 2, 2, last].into_iter().zip(0..);
        run(&simulator, &requests, order.map(|(request, turn)| (f64::from(turn), request, Medium))).caches.request_hits
    };
    assert_eq!((hits(0), hits(1)), (2, 1));
}

#[test]
fn waits_follow_erlang_c_and_cobham() {
    for each in validation::against_theory(4, 0.7, 4e5, 1).unwrap() {
        assert!(each.error().abs() < 0.1, "{each:?}");
    }
}

#[test]
fn extraction_charges_the_simulated_wait() {
    for each in validation::against_extraction(0.8, 3e5, 1).unwrap() {
        assert!(each.error().abs() < 0.2, "{each:?}");
    }
}
