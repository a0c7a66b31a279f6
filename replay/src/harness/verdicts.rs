//! The prover and the refuter of `verify`, tested against each other on random statements.

use std::cell::Cell;

use itertools::Itertools;
use spoolcast_algebra::Query;
use spoolcast_rules::{Printing, RuleSet, Search, Selection, library};

use crate::harness::case::{Case, Source};
use crate::harness::pipeline::random_member;
use crate::harness::{Harness, any_size};
use crate::oracle::scramble::scramble;
use crate::verify::{Pair, Proof};

/// Small changes to a statement's text. Many leave its meaning as it is, and the prover must know which.
const SLIPS: &[(&str, &str)] = &[
    (" = ", " <> "),
    (" = ", " <= "),
    (" < ", " <= "),
    (" > ", " >= "),
    (" AND ", " OR "),
    (" OR ", " AND "),
    ("NOT ", ""),
    ("LEFT JOIN", "JOIN"),
    ("LEFT JOIN", "FULL JOIN"),
    ("FULL JOIN", "RIGHT JOIN"),
    (" JOIN t", " JOIN (SELECT DISTINCT * FROM t1) o ON 1 = 1 JOIN t"),
    ("SELECT ", "SELECT DISTINCT "),
    ("DISTINCT ", ""),
    ("UNION ALL", "UNION"),
    ("INTERSECT", "EXCEPT"),
    ("SUM(", "MAX("),
    ("MAX(", "MIN("),
    ("COUNT(*)", "COUNT(a.i)"),
    ("ANY", "ALL"),
    ("RANK()", "ROW_NUMBER()"),
    (" DESC", ""),
    (" 1", " 2"),
    (".k", ".n"),
    (".i", ".j"),
    (".s", ".x"),
    (".s", ".p"),
    ("a.", "b."),
    ("b.", "a."),
    ("t1", "t2"),
    ("'a'", "'A '"),
    ("'a'", "'A'"),
];
const SLIPS_A_CASE: u64 = 4;
const FUEL: usize = 300_000;

/// Runs `check` on random statements, each with a number to pick by, and panics at the first that fails it.
fn for_random_statements(name: &'static str, check: impl Fn(&Case, Search, u64) -> Result<(), String>) {
    let mut sources = library().flat_map(Source::of).collect_vec();
    sources.extend([Source::Template("$statement")].repeat(sources.len()));
    let rules = RuleSet::new(Selection::All);
    let harness = Harness { cases: 100, seed: 0, shrink: false };
    let verdict = harness.falsify(name, &sources, 1, |case, choice| {
        let search = Search { printing: Printing::OpeningViews, ..Search::new(&case.catalog, &rules, &any_size) };
        check(case, search, choice).map(|()| Vec::new())
    });
    assert!(verdict.counterexample.is_none(), "{}", verdict.counterexample.iter().format(""));
}

fn slipped(case: &Case, choice: u64) -> Option<(String, Query)> {
    let places = SLIPS.iter().flat_map(|&(old, new)| case.sql.match_indices(old).map(move |(at, _)| (at, old, new)));
    let places = places.collect_vec();
    let (at, old, new) = places[(choice as usize).checked_rem(places.len())?];
    let sql = [&case.sql[..at], new, &case.sql[at + old.len()..]].concat();
    let query = spoolcast_sql::query(&case.catalog, &sql).ok().filter(|query| query.target() == case.query.target())?;
    Some((sql, query))
}

#[test]
fn a_slip_that_is_proved_harmless_is_never_refuted() {
    let proved = Cell::new(0);
    for_random_statements("slips", |case, search, choice| {
        for (sql, new) in (0..SLIPS_A_CASE).filter_map(|turn| slipped(case, scramble(choice ^ turn))) {
            let pair = Pair::new(&case.catalog, &case.query, &new);
            let Ok(proof) = Proof::seek(pair, search, FUEL) else { continue };
            proved.update(|count| count + 1);
            // A proof is of the values. Other types are a difference of their own.
            let verification = pair.verify(search, 1);
            if let Some(found) = verification
                .counterexample
                .filter(|_| verification.proof.is_none() || verification.type_differences.is_empty())
            {
                return Err(format!("{sql}\n{proof}\n{found}"));
            }
        }
        Ok(())
    });
    assert!(proved.get() > 30, "only {} slips were proved", proved.get());
}

#[test]
fn a_sound_rewrite_is_never_refuted_and_mostly_proved() {
    let (tried, proved) = (Cell::new(0), Cell::new(0));
    for_random_statements("rewrites", |case, search, choice| {
        let Ok(outcome) = search.run(case.query.clone()) else { return Ok(()) };
        let new = random_member(&outcome.space, choice);
        let pair = Pair::new(&case.catalog, &case.query, &new);
        // Without the rules that made the rewrite, the proof is the prover's own.
        let no_rules = RuleSet::of([]);
        tried.update(|count| count + 1);
        proved
            .update(|count| count + u32::from(Proof::seek(pair, Search { rules: &no_rules, ..search }, FUEL).is_ok()));
        match pair.refute_quickly().0 {
            Some(found) => Err(format!("{new}\n{found}")),
            None => Ok(()),
        }
    });
    assert!(2 * proved.get() > tried.get(), "only {} of {} were proved", proved.get(), tried.get());
}

/// `verify` asks the prover only about the pairs that its first attempts do not refute.
#[test]
fn no_pair_that_differs_is_proved() {
    let catalog = spoolcast_sql::catalog(include_str!("../../tests/it/verify/tables.sql")).unwrap();
    let rules = RuleSet::new(Selection::All);
    for lines in include_str!("../../tests/it/verify/different.txt").split("\n\n") {
        let (old, new) =
            lines.lines().skip(1).map(|sql| spoolcast_sql::query(&catalog, sql).unwrap()).collect_tuple().unwrap();
        let sought = Proof::seek(Pair::new(&catalog, &old, &new), Search::new(&catalog, &rules, &any_size), FUEL);
        assert!(sought.is_err(), "{lines}");
    }
}
