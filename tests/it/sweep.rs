//! Grids of costs and plans.

use std::ops::ControlFlow;

use spoolcast::{Axis, Change};

use crate::scenario::{change, planned, script, tpch};
use crate::spoolcast;

#[test]
fn each_point_is_the_scenario_with_its_changes() {
    for base in [planned(tpch(&[3])), planned(script())] {
        let (x, y) = (Axis::parse("customer.rows", "0.001x..10x:5").unwrap(), Axis::log("amps", 2.0, 2000.0, 3));
        let sweep = base.sweep(x.clone(), Some(y.clone())).unwrap();
        for ((row, column), &cost) in sweep.cost.indexed_iter() {
            let changes = [Change::parse(&x.key, &x.values[column]).unwrap(), Change::set("amps", &y.values[row])];
            assert_eq!(cost, base.with(changes).unwrap().cost());
        }
        assert_eq!(base.sweep(y, Some(x)).unwrap().cost, sweep.cost.t());
        assert_eq!(sweep.regions.iter().map(|region| region.points).sum::<usize>(), 15);
        assert!(sweep.regions.len() > 1 && sweep.regions.is_sorted_by(|a, b| a.points >= b.points));
        assert!(!sweep.flips.is_empty() && sweep.csv().lines().count() == 16);
    }
}

#[test]
fn a_flip_is_narrowed_to_neighbouring_numbers() {
    let base = planned(tpch(&[3]));
    let sweep = base.sweep(Axis::new("customer.rows", [100, 100_000_000]), None).unwrap();
    let identity =
        |rows: &str| base.with([change(&format!("customer.rows={rows}"))]).unwrap().planned("q3").unwrap().identity();
    assert!(!sweep.flips.is_empty());
    for flip in &sweep.flips {
        let [from, to] = [&flip.from, &flip.to].map(|value| value.parse::<f64>().unwrap());
        assert!(to - from <= (to / 1000.0).max(1.0) && identity(&flip.from) != identity(&flip.to), "{flip:?}");
    }
    assert!(sweep.flips.windows(2).all(|pair| pair[0].plans[1] == pair[1].plans[0]));
}

#[test]
fn selectivity_load_and_partitions_move_the_cost() {
    let base = planned(tpch(&[3]))
        .with([change("lineitem.partitioning=RANGE_N(l_linenumber BETWEEN 1 AND 9000 EACH 1)")])
        .unwrap();
    for (key, values) in
        [("customer.selectivity", "1e-6,1"), ("load.awt_busy", "0,0.95"), ("lineitem.partitions", "10,2000")]
    {
        let cost = base.sweep(Axis::parse(key, values).unwrap(), None).unwrap().cost;
        assert!(cost[[0, 0]] < cost[[0, 1]], "{key}: {cost}");
    }
}

#[test]
fn whole_numbers_stay_apart_and_bad_ranges_are_refused() {
    assert_eq!(Axis::log("amps", 1.0, 16.0, 9).values, ["1", "2", "3", "4", "5", "6", "8", "11", "16"]);
    assert_eq!(Axis::linear("amps", 1.0, 3.0, 50).values, ["1", "2", "3"]);
    for text in ["5..1", "1..", "0..9:log", "1..9:1", "1x..9", "1..9:99999999", "1..inf"] {
        assert!(Axis::parse("amps", text).unwrap_err().message.contains(text));
    }
    let base = planned(tpch(&[6]));
    let stopped = base.sweep_watched(Axis::new("amps", [1, 2]), None, &mut |_| ControlFlow::Break(()));
    assert_eq!(stopped.unwrap_err().message, "interrupted");
}

#[test]
fn the_command_draws_a_diagram_in_which_text_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let [sql, svg] = ["a.sql", "a.svg"].map(|name| folder.path().join(name).display().to_string());
    std::fs::write(&sql, "CREATE TABLE \"<t&>\" (a INTEGER); SELECT * FROM \"<t&>\";").unwrap();
    let run =
        spoolcast(&["sweep", &sql, "--vary", "<t&>.rows=1..1e6:4", "--vary", "load.priority=low,high", "-o", &svg]);
    let svg = std::fs::read_to_string(svg).unwrap_or_else(|_| panic!("{}", run.stderr));
    assert!(svg.starts_with("<svg") && svg.contains("&lt;t&amp;&gt;.rows") && !svg.contains("<t&"));
}

#[test]
fn a_grid_of_one_point_or_of_one_cost_is_drawn() {
    let base = planned(tpch(&[6]));
    let same_cost = || Axis::new("load.priority", ["low", "high"]);
    for (x, y) in [(Axis::new("amps", [4]), None), (same_cost(), None), (Axis::new("amps", [4]), Some(same_cost()))] {
        let svg = base.sweep(x, y).unwrap().svg();
        assert!(svg.contains("P1 (100%)") && !svg.contains("NaN"), "{svg}");
    }
}
