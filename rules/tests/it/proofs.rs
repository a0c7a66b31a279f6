//! Proofs must be able to fail. The tests that need Z3 run with `--ignored`.

use spoolcast_rules::parse_rules;
use spoolcast_rules::smt::{SolverError, Verdict, Z3, prove, script};

/// The one case of a rule, whose lines are parted by `;`.
fn case(lines: &str) -> &'static spoolcast_rules::pattern::Case {
    let rules = parse_rules(&format!("rule mine\n{}", lines.replace("; ", "\n"))).unwrap();
    &rules[0].pattern().unwrap().cases[0]
}

fn verdict(lines: &str) -> Verdict {
    prove(&Z3::default(), case(lines), None).unwrap()
}

/// The values of the variables, what the match gives, and what the replacement gives.
#[track_caller]
fn refuted(lines: &str) -> (Vec<String>, String, String) {
    match verdict(lines) {
        Verdict::Refuted { values, before, after } => (values.into_iter().map(|it| it.value).collect(), before, after),
        other => panic!("{lines}: {other:?}"),
    }
}

#[track_caller]
fn assert_proved(lines: &str) {
    let verdict = verdict(lines);
    assert!(matches!(verdict, Verdict::Proved { .. }), "{lines}: {verdict:?}");
}

#[test]
#[ignore = "needs Z3"]
fn rules_that_forget_negative_numbers_are_refuted() {
    for wrong in ["match (<> ?x 0); replace (> ?x 0)", "match (<> (mod ?x 2) 0); replace (= (mod ?x 2) 1)"] {
        let (values, before, after) = refuted(wrong);
        assert!(values[0].starts_with('-') && before == "TRUE" && after == "FALSE", "{wrong}: {values:?}");
    }
    assert_proved("match (<> (mod ?x 2) 0); if (whole-number ?x); replace (= (abs (mod ?x 2)) 1)");
}

#[test]
#[ignore = "needs Z3"]
fn rules_that_forget_remainders_are_refuted() {
    let (values, before, after) = refuted("match (mod ?x 10); replace ?x");
    let x: i64 = values[0].parse().unwrap();
    assert!(x.abs() >= 10 && before == (x % 10).to_string() && after == values[0], "{x}: {before}, {after}");

    for guards in ["", "if (holds (> ?n 0)); "] {
        let (values, ..) = refuted(&format!("match (>= (/ ?x ?n) ?c); {guards}replace (>= ?x (* ?n ?c))"));
        let [x, n, c] = [0, 1, 2].map(|at| values[at].parse::<i64>().unwrap());
        assert_ne!(x / n >= c, x >= n * c, "{values:?}");
    }
}

#[test]
#[ignore = "needs Z3"]
fn rules_of_two_valued_logic_are_refuted() {
    assert_eq!(
        refuted("match (or ?c (not ?c)); replace true"),
        (vec!["UNKNOWN".into()], "UNKNOWN".into(), "TRUE".into())
    );
    assert_eq!(refuted("match (= ?x ?x); replace true").0, ["NULL"]);
    assert_proved("match (= ?x ?x); if (not-null ?x); replace true");
    // A guard that does not hold shows nothing.
    refuted("match (is-null ?x); if (not (not-null ?x)); replace true");
    refuted("match (= ?x ?x); worth (not-null ?x); replace true");
}

#[test]
#[ignore = "needs Z3"]
fn the_ranges_of_types_count() {
    assert_proved("match (< ?x 128); if (same-type ?x byteint) (not-null ?x); replace true");
    assert_eq!(refuted("match (< ?x 127); if (same-type ?x byteint) (not-null ?x); replace true").0, ["127"]);
    let (_, _, after) = refuted("match (> ?x ?y); where (whole-number ?x) (whole-number ?y); replace (> (- ?x ?y) 0)");
    assert_eq!(after, "an error");
}

#[test]
#[ignore = "needs Z3"]
fn library_rules_are_refuted_once_they_are_spoiled() {
    let library = [include_str!("../../src/library/scalars.rules"), include_str!("../../src/library/sargable.rules")];
    let library = library.concat();
    for (name, right, wrong) in [
        ("drop-widening-cast", "if       (fits ?x ?type)", ""),
        ("prune-coalesce", "where    (literal ?last)", ""),
        ("push-not", "(negated ?op)", "(flipped ?op)"),
        ("move-constant-across", "(undo-add ?value", "(undo-subtract ?value"),
        ("turn-year-into-range", "(+ ?year 1)", "(+ ?year 2)"),
        ("turn-day-into-range", "(+ ?days... 1)", "(+ ?days... 0)"),
        ("unwrap-tested-coalesce", "(and ?test (not (is-null ?x)))", "?test"),
    ] {
        let rules = parse_rules(&library.replace(right, wrong)).unwrap();
        let cases = &rules.iter().find(|rule| rule.name == name).unwrap().pattern().unwrap().cases;
        let is_refuted = |case| matches!(prove(&Z3::default(), case, None).unwrap(), Verdict::Refuted { .. });
        assert!(cases.iter().any(is_refuted), "{name}");
    }
}

#[test]
#[ignore = "needs Z3"]
fn a_counterexample_has_real_dates() {
    let (values, ..) =
        refuted("match (= (year ?day) 2024); replace (compare-to-days >= ?day (new-year 2024) (new-year 2025))");
    assert!(values[0].as_str() >= "DATE '2025-01-01'", "{values:?}");
    // It is right, but only because 2024 has 366 days.
    let by_days =
        "match (= (year ?day) 2024); replace (compare-to-days = ?day (new-year 2024) (fold (+ (new-year 2024) 366)))";
    assert!(matches!(verdict(by_days), Verdict::Unknown { .. }));
}

#[test]
#[ignore = "needs Z3"]
fn a_rule_that_never_applies_is_not_proved() {
    for guards in [
        "(holds (> ?x 1)) (holds (< ?x 1))",
        "(not-null ?x) (always-null ?x)",
        "(literal ?x) (column ?x)",
        "(latin ?x)",
    ] {
        let verdict = verdict(&format!("match (is-null ?x); where {guards}; replace unknown"));
        assert!(
            matches!(&verdict, Verdict::Unknown { reason } if reason.contains("never applies")),
            "{guards}: {verdict:?}"
        );
    }
    assert!(matches!(verdict("match (/ ?x 0); if (not-null ?x); replace 1"), Verdict::Unknown { .. }));
}

#[test]
#[ignore = "needs Z3"]
fn a_rule_that_is_translated_in_part_is_not_proved() {
    for (lines, what) in [
        ("match (upper (upper ?x)); replace (upper ?x)", "`upper`"),
        ("match (is-null (month ?x)); replace (is-null ?x)", "`month` of DATE"),
        ("match (is-null (cast ?x ?type)); replace (is-null ?x)", "a conversion from INTEGER to DATE"),
        ("match (/ ?x ?n); replace (/ ?x (exactly ?n ?n))", "`/` of a literal whose type hangs on its value"),
        ("match (filter true ?rows); replace ?rows", "a pattern of relations"),
    ] {
        assert_eq!(verdict(lines), Verdict::NotTranslated { reason: what.into() });
    }
}

#[test]
fn a_script_has_the_ranges_of_types_and_says_what_it_lacks() {
    let script = script(case("match (is-null (cast ?x ?type)); replace (is-null ?x)"));
    assert!(script.starts_with("; Not translated: a conversion from"), "{script}");
    assert!(script.contains("(assert (<= (- 128) x_1.value 127))"), "{script}");
}

#[test]
fn a_missing_solver_is_an_error() {
    let z3 = Z3 { program: "no-such-solver".into(), ..Z3::default() };
    let proof = prove(&z3, case("match (not (not ?c)); replace ?c"), None);
    assert!(matches!(proof, Err(SolverError::NotInstalled(_))), "{proof:?}");
}
