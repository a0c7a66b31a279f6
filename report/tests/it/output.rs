use itertools::iproduct;
use spoolcast_model::steps::{Geography, Join, JoinKind, JoinMethod, Op};
use spoolcast_report::{Note, differences, prose, side_by_side, words};
use strum::VariantArray;

use crate::{EXPLAINS, steps_of};

#[test]
fn prose_reads_back_to_the_same_steps() {
    for (name, text) in EXPLAINS {
        let plan = steps_of(text);
        assert_eq!(steps_of(&prose(&plan)).steps, plan.steps, "{name}");
    }
    insta::assert_snapshot!(prose(&steps_of(EXPLAINS[0].1)));
}

#[test]
fn two_plans_side_by_side() {
    let before = steps_of(EXPLAINS[0].1);
    let mut after = before.clone();
    let scan = after.steps.remove(1);
    let join = after.steps.iter_mut().find(|step| step.op == Op::Join).unwrap();
    join.inputs[0] = scan.inputs[0].clone();
    join.join.as_mut().unwrap().method = JoinMethod::DynamicHash;
    insta::assert_snapshot!(side_by_side(&before, &after, ["before", "after"]));
}

#[test]
fn aliases_estimates_and_unstated_keys_are_no_difference() {
    let real = steps_of(EXPLAINS[1].1);
    let mut predicted = real.clone();
    let step = &mut predicted.steps[1];
    (step.inputs[0].table, step.inputs[0].alias) = (Some("trip".into()), Some("T".into()));
    let spool = step.output.as_mut().unwrap();
    (spool.rows, spool.hash_by) = (Some(5.0), Vec::new());
    assert_eq!(differences(&real, &predicted), [""; 0]);

    for keys in [["t.route", "2000"], ["t.route", "'x'"], ["Spool_2.Field_1025", "t.van"]] {
        let mut real = real.clone();
        real.steps[1].output.as_mut().unwrap().hash_by = keys.map(String::from).to_vec();
        predicted.steps[1].output.as_mut().unwrap().hash_by = vec!["t.other".into()];
        assert_eq!(differences(&real, &predicted), [""; 0]);
    }

    predicted.steps[1].output.as_mut().unwrap().geography = Some(Geography::Duplicated);
    assert!(
        matches!(&differences(&real, &predicted)[..], [only] if only.starts_with("t: ") && only.ends_with("duplicated"))
    );
}

#[test]
fn figures_round_into_the_next_unit() {
    assert_eq!([999.0, 999.6, 999_600.0, 5.434e9].map(words::bytes), ["999 B", "1.00 KB", "1.00 MB", "5.43 GB"]);
    assert_eq!([0.0, 0.0123, 0.9999, 7200.0].map(words::seconds), ["0 s", "12.3 ms", "1.00 s", "2.00 h"]);
    assert_eq!([1.0, 123_456.0, 2.93e9].map(words::rows), ["1 row", "123,456 rows", "2.93bn rows"]);
    assert_eq!([0.5, 0.99999, 1.0].map(words::percent), ["50%", "99.9%", "100%"]);
}

#[test]
fn every_join_method_and_kind_reads_back() {
    let mut plan = steps_of(EXPLAINS[0].1);
    let at = plan.steps.iter().position(|step| step.op == Op::Join).unwrap();
    for (&method, &kind) in iproduct!(JoinMethod::VARIANTS, JoinKind::VARIANTS) {
        plan.steps[at].join = Some(Join::new(method, kind));
        assert_eq!(steps_of(&prose(&plan)).steps[at].join, plan.steps[at].join, "{}", prose(&plan));
    }
}

#[test]
fn indenting_a_listing_changes_no_literal() {
    let sql = "SELECT \"it's\" -- who's\nFROM t /* it's\n*/ WHERE a = 'one\ntwo''s\n' OR b =\n'c';";
    let note = Note { heading: "1.".into(), listings: vec![("Fix".into(), sql.into())], ..Note::default() };
    let indented =
        "      SELECT \"it's\" -- who's\n      FROM t /* it's\n      */ WHERE a = 'one\ntwo''s\n' OR b =\n      'c';";
    assert_eq!(note.text(), format!("1.\n   Fix:\n{indented}\n"));
}
