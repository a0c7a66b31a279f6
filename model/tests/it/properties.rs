//! Laws that hold for every statement.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;
use spoolcast_model::steps::{Geography, JoinKind};
use spoolcast_model::{Options, Physical, Prepared};

use crate::cases::{Table, case, config, counted, is_close, settings};
use crate::{catalog, prepare, system};

fn costs(plan: &Physical) -> [f64; 4] {
    [plan.cost.elapsed(), plan.cost.cpu(), plan.cost.ios(), plan.cost.spool()]
}

fn is_no_cheaper(plan: &Physical, than: &Physical) -> bool {
    costs(plan).into_iter().zip(costs(than)).all(|(more, less)| more >= less * (1.0 - 1e-9))
}

proptest! {
    #![proptest_config(config(60))]

    /// Every plan is built and priced step by step, apart from the sums that extraction keeps.
    #[test]
    fn each_plan_is_priced_as_the_search_summed_it(case in case(9.0), settings in settings()) {
        let (prepared, system) = (prepare(&case.catalog(), &case.sql), system(&settings));
        let options = Options { sees_hidden_skew: true, ..Options::default() };
        let best = prepared.extract_with(&system, &options).unwrap();
        let all = prepared.cheapest(&system, &options, usize::MAX).unwrap();
        for plan in &all {
            prop_assert!(is_close(plan.objective, plan.priced), "{} priced as {}:\n{}", plan.objective, plan.priced,
                spoolcast_report::table(&prepared.describe(plan, &system)));
        }
        let least = all.iter().map(|plan| plan.priced).fold(f64::MAX, f64::min);
        prop_assert!(is_close(best.objective, least), "{} extracted, {least} of {} plans", best.objective, all.len());
        let three = prepared.cheapest(&system, &options, 3).unwrap();
        prop_assert!(three.iter().zip(&all).all(|(ours, theirs)| is_close(ours.objective, theirs.objective)));
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn costs_are_finite_and_plans_well_formed(case in case(15.0), amps in select(&[1, 2, 390, 100_000]), seed: u64) {
        let (prepared, system) = (prepare(&case.catalog(), &case.sql), system(&format!("amps={amps}")));
        for physical in [prepared.extract(&system).unwrap(), prepared.sample(&system, seed).unwrap()] {
            let (plan, mut written) = (prepared.describe(&physical, &system), std::collections::HashMap::new());
            for step in &plan.steps {
                let cost = [step.cost.elapsed(), step.cost.cpu(), step.cost.ios(), step.cost.spool()];
                prop_assert!(cost.into_iter().chain(costs(&physical)).all(|cost| cost.is_finite() && cost >= 0.0));
                let copied: Vec<bool> = step.inputs.iter().map(|input| input.spool.is_some_and(|spool| written[&spool])).collect();
                if let Some(join) = &step.join {
                    prop_assert!(!copied[0] || join.kind == JoinKind::Inner);
                    prop_assert!(!copied[1] || (!copied[0] && join.kind != JoinKind::Full));
                }
                written.extend(step.outputs().map(|spool| (spool.spool, spool.geography == Some(Geography::Duplicated))));
            }
            prop_assert!(is_close(plan.steps.iter().map(|step| step.cost.cpu()).sum(), plan.cost.cpu()));
        }
    }

    #[test]
    fn more_rows_never_make_a_plan_cheaper(case in counted(9.0), settings in settings(), factor in 2..50, seed: u64) {
        let (prepared, system) = (prepare(&case.catalog(), &case.sql), system(&settings));
        let grown = Prepared::new(Arc::clone(prepared.space()), &case.grown(f64::from(factor)));
        for plan in [prepared.extract(&system).unwrap(), prepared.sample(&system, seed).unwrap()] {
            let later = prepared.price(&plan, &grown, &system, &Options::default()).unwrap();
            prop_assert!(is_no_cheaper(&later, &plan), "{}\n{}", spoolcast_report::table(&prepared.describe(&plan, &system)),
                spoolcast_report::table(&grown.describe(&later, &system)));
        }
    }

    #[test]
    fn more_load_never_makes_a_plan_cheaper(case in case(9.0), busy in 0.0..0.9, more in 0.0..0.09, seed: u64) {
        let prepared = prepare(&case.catalog(), &case.sql);
        let [before, after] = [busy, busy + more].map(|busy: f64| system(&format!("load.awt_busy={busy}")));
        let plan = prepared.sample(&before, seed).unwrap();
        prop_assert!(is_no_cheaper(&prepared.price(&plan, &prepared, &after, &Options::default()).unwrap(), &plan));
    }

    #[test]
    fn the_greedy_search_finds_a_plan_and_no_cheaper_one(case in case(9.0), settings in settings()) {
        let prepared = prepare(&case.catalog(), &case.sql);
        let [exact, greedy] = ["exact", "greedy"].map(|search| prepared.extract(&system(&format!("{settings} search={search}"))).unwrap());
        prop_assert!(greedy.objective >= exact.objective * (1.0 - 1e-9));
    }

    #[test]
    fn a_stricter_filter_never_raises_an_estimate(case in case(9.0), terms in proptest::collection::vec(term(), 1..5), joined: bool) {
        // A list is taken to name values that exist, so no column may have fewer than a list names.
        prop_assume!(case.tables[0].has_at_least(1000.0));
        // A join takes every key to be equally frequent, unless a condition names it.
        prop_assume!(!joined || !case.tables[..2].iter().any(Table::is_skewed));
        let catalog = case.catalog();
        let from = if joined { "r JOIN s ON r.b = s.a" } else { "r" };
        let rows = |terms: &[String]| {
            let prepared = prepare(&catalog, &format!("SELECT r.note FROM {from} WHERE 1 = 1 {}", terms.concat()));
            prepared.rows(prepared.space().root)
        };
        let (wide, narrow) = (rows(&terms[1..]), rows(&terms));
        prop_assert!(narrow <= wide * (1.0 + 1e-9), "{wide} rose to {narrow}");
    }

    #[test]
    fn more_partitions_to_probe_never_cost_less(rows in 1..10_000_000_000u64, fewer in 1..3000, more in 0..3000) {
        let [fewer, more] = [fewer, fewer + more].map(|count| {
            let ddl = format!("CREATE TABLE t (a INTEGER, c INTEGER) PRIMARY INDEX (a) PARTITION BY RANGE_N(c BETWEEN 1 AND {count} EACH 1);");
            prepare(&catalog(&ddl, &format!("t,,{rows}")), "SELECT * FROM t WHERE a = 5").extract(&system("")).unwrap()
        });
        prop_assert!(is_no_cheaper(&more, &fewer));
    }
}

fn term() -> impl Strategy<Value = String> {
    let test = select(&[
        "= #",
        "< #",
        ">= #",
        "<> #",
        "IN (#, 7, 500)",
        "BETWEEN 5 AND #",
        "IS NULL",
        "IS NOT NULL",
        "+ r.c = #",
    ]);
    (select(&["a", "b", "c"]), test, select(&[6, 7, 40, 900]))
        .prop_map(|(column, test, value)| format!(" AND r.{column} {}", test.replace('#', &value.to_string())))
}
