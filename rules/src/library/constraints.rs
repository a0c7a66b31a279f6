//! Conditions that a table's CHECK constraints rule out.

use spoolcast_algebra::{Id, Rel, ScalarId, Symbols};

use crate::context::Context;
use crate::context::kinds::On;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[Rule::new(
    "contradict-checks",
    "Finds that no row passes a condition which its table's CHECK constraints rule out.",
    On::FILTER,
    Rewrite::Normalize(contradict_checks),
)
.teradata()
.assumes("the data obeys its CHECK constraints")
.example("SELECT id FROM shop WHERE size < 0", "SELECT id FROM shop WHERE 1 = 0")
.shapes(&[
    "SELECT a.k FROM $table a WHERE a.{j|i} {= 3|> 2|< 1|IN (0, 3)}{| AND $test(a)} UNION ALL SELECT b.k FROM $table b",
    "SELECT COUNT(*) FROM $table a, $table b WHERE a.j > 2 AND a.i > 2 AND b.j = 3 AND b.i = 3",
    "SELECT k FROM t1 WHERE j > 2 UNION ALL SELECT k FROM t2 WHERE j = 3 UNION ALL SELECT k FROM t3 WHERE i > 2",
    "SELECT a.k FROM $table a WHERE a.{x: j|i} IS NULL{| OR a.$x = 3}",
    "SELECT a.k FROM $table a WHERE a.s = {('A' (CASESPECIFIC))|('A' (CASESPECIFIC))|'I'}",
    "SELECT COUNT(*) FROM $table a WHERE {a.d {<|=|>} DATE '{2023-12-31|2024-01-01|2025-01-01}'|EXTRACT(YEAR FROM \
     a.d) $is 2024}",
    "SELECT u.k FROM (SELECT k, j FROM t1 UNION ALL SELECT k, j FROM t2 UNION ALL SELECT k, j FROM t3) u WHERE u.j \
     {= 3|> 2|$is $number}",
    "SELECT a.k FROM $rel a LEFT JOIN $table b ON $link(a b) AND b.{j|i} > 2{| WHERE b.j IS NULL}",
])];

/// As Teradata does (manual, pp. 47-50). A branch of a UNION ALL that is so left without rows then goes (p. 57).
fn contradict_checks(cx: &mut Context, id: Id) -> Option<Id> {
    let (condition, input) = cx.as_filter(id)?;
    let Rel::Scan(source) = cx[input] else { return None };
    let checks = &cx.catalog.table(cx.symbols[source].table).checks;
    checks.condition.as_ref()?;
    let mut terms = cx.symbols.conjuncts(condition);
    terms.retain(|term| cx.knows_ranges(&cx.symbols, *term));
    let usable = |symbols: &Symbols, part| cx.knows_ranges(symbols, part);
    let bounded: Vec<_> = checks.wanted_and_allowed(&cx.symbols, source, &terms, usable).collect();
    for (wanted, allowed) in bounded {
        // A CHECK that is UNKNOWN lets the row in. And `CHECK (c = 'a')` may let in the 'A' that a query tells from it.
        if wanted.intersection([&allowed]).spans.is_empty()
            && cx.passes_guard("the condition rejects NULL", !wanted.has_null())
            && cx.passes_guard("both compare texts alike", wanted.collation == allowed.collation)
        {
            return Some(cx.with_condition(id, ScalarId::FALSE));
        }
    }
    None
}
