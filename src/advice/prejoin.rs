//! A join that so many statements repeat that it pays to make it once.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rayon::prelude::*;
use spoolcast_algebra::{Action, ColumnId, Id, JoinKind, Lock, Name, Query, Rel, ScalarId, SourceId, TableId};
use spoolcast_catalog::Catalog;
use spoolcast_model::Plan;
use spoolcast_report::words;
use spoolcast_sql as sql;

use super::case::{Case, MANY_ROWS};
use super::edit::{self, Block, Stored};
use super::finding::{Code, Fault, Finding, Fix, WorkloadEffect};
use super::pricing::{Diagnosis, LEAST_SAVING};
use crate::planner::{Planner, admit};
use crate::whatif::spreads_result;

const FEWEST_USES: usize = 3;
/// The joins that are tried, those with the most time in their statements first.
const MOST_JOINS: usize = 5;
const SAMPLE: usize = 20;

/// Two tables, each with its join columns.
type Signature = [(TableId, Vec<usize>); 2];

/// A statement's inner join of two tables on plain columns.
pub(super) struct Use {
    signature: Signature,
    sources: [SourceId; 2],
    scans: [Id; 2],
    terms: Vec<ScalarId>,
}

/// The joins of a SELECT in which one of two tables is large.
pub(super) fn uses(case: &Case) -> Vec<Use> {
    if !matches!(case.shape.query.action, Action::Select { .. }) || !case.subject.position.allows_ddl {
        return Vec::new();
    }
    let plain = case.shape.keys().filter(|(term, sides)| {
        let is_own = term.kind == JoinKind::Inner && !term.scope.in_view && term.scalar == term.written;
        is_own && sides.iter().all(|side| side.plain == side.converted && side.column.is_some())
    });
    let pairs = plain.filter_map(|(term, sides)| {
        let mut columns = [sides[0].column?, sides[1].column?];
        columns.sort_by_key(|&(source, _)| case.symbols()[source].table);
        Some((columns.map(|(source, _)| source), (columns.map(|(_, at)| at), term.written)))
    });
    let of = |(sources, terms): ([SourceId; 2], Vec<([usize; 2], ScalarId)>)| {
        let scan = |source| {
            case.shape
                .items
                .iter()
                .find(|item| item.source == Some(source) && !item.scope.in_view)
                .map(|item| item.node)
        };
        let signature = [0, 1].map(|side| {
            (case.symbols()[sources[side]].table, terms.iter().sorted().map(|(columns, _)| columns[side]).collect())
        });
        let found = Use {
            signature,
            sources,
            scans: [scan(sources[0])?, scan(sources[1])?],
            terms: terms.iter().map(|(_, term)| *term).collect(),
        };
        (found.signature[0].0 != found.signature[1].0 && sources.iter().any(|&source| case.rows(source) >= MANY_ROWS))
            .then_some(found)
    };
    pairs.into_group_map().into_iter().sorted().filter_map(of).unique_by(|found| found.signature.clone()).collect()
}

pub(super) fn add_findings(planner: &Planner, workload: &mut [&mut Diagnosis]) {
    let mut repeated: BTreeMap<(&str, &Signature), Vec<(usize, &Use)>> = BTreeMap::new();
    for (at, found) in workload.iter().enumerate() {
        for join in &found.joins {
            repeated.entry((found.subject.statement.file(), &join.signature)).or_default().push((at, join));
        }
    }
    let seconds = |uses: &[(usize, &Use)]| uses.iter().map(|&(at, _)| workload[at].seconds()).sum::<f64>();
    // The table outlives whatever lies between two uses. After a CALL or its like, nobody can say whether it is stale.
    let are_in_one_stretch = |uses: &[(usize, &Use)]| {
        let positions = uses.iter().map(|&(at, _)| workload[at].subject.position);
        positions.map(|position| (position.stretch, position.definitions)).all_equal()
    };
    let likely = repeated
        .into_values()
        .filter(|uses| uses.len() >= FEWEST_USES && are_in_one_stretch(uses))
        .sorted_by(|a, b| seconds(b).total_cmp(&seconds(a)));
    let findings = likely.take(MOST_JOINS).filter_map(|uses| price(planner, workload, &uses)).flatten().collect_vec();
    for (at, finding) in findings {
        workload[at].advice.findings.push(finding);
    }
}

/// A finding for each statement that gains, if together they gain more than the table costs to build.
fn price(planner: &Planner, workload: &[&mut Diagnosis], uses: &[(usize, &Use)]) -> Option<Vec<(usize, Finding)>> {
    let first = &workload[uses[0].0].subject.statement;
    let catalog = &first.catalog;
    let signature = &uses[0].1.signature;
    // A statement that follows a change to either table would read old rows.
    let between = &workload[uses[0].0..uses[uses.len() - 1].0];
    let until = between
        .iter()
        .position(|found| signature.iter().any(|(id, _)| found.written == Some(*id)))
        .map_or(usize::MAX, |at| uses[0].0 + at);
    let uses = uses.iter().filter(|&&(at, _)| at < until);
    let queries = uses
        .filter_map(|&(at, join)| Some((at, join, sql::query(catalog, workload[at].subject.statement.text()).ok()?)))
        .collect_vec();

    let wanted: BTreeSet<(usize, usize)> =
        queries.iter().flat_map(|(_, join, query)| columns_read(join, query)).map(|(place, _)| place).collect();
    // The table is filled under the locks that every one of the statements would have read its rows under.
    let locks = queries.iter().map(|(_, join, query)| locks_of(join, query)).all_equal_value().ok()?;
    let (stored, names, build_s) = build(planner, catalog, signature, &wanted, locks, first.line)?;
    let created = stored.create(catalog)?;
    let try_out = |(at, join, query): &(usize, &Use, Query)| {
        let columns = columns_read(join, query).map(|(place, column)| (names[&place].clone(), column)).collect_vec();
        let edited = reading(query, join, &stored, &created, &columns)?;
        let text = sql::rewritten(workload[*at].subject.statement.text(), &edited, &created.0).ok()?;
        let planned = planner.plan(&created.0, admit(&created.0, query, &text).ok()?).ok()?;
        let as_written = planner.plan(catalog, query.clone()).ok()?;
        let plan = planner.price_on_rows_of(&as_written, planned).ok()?.plan();
        let saving = workload[*at].seconds() - plan.cost.elapsed();
        (saving > LEAST_SAVING * workload[*at].seconds()).then_some((*at, saving, text, plan))
    };
    // The gains of every `stride`th statement and their total, if they would pay `share` of what a fix has to.
    let survey = |stride: usize, share: f64| {
        let gains: Vec<(usize, f64, String, Plan)> = queries.par_iter().step_by(stride).filter_map(try_out).collect();
        let gross = gains.iter().map(|gain| gain.1).sum::<f64>() * stride as f64;
        let before = gains.iter().map(|gain| workload[gain.0].seconds()).sum::<f64>() * stride as f64;
        (gross - build_s > share * f64::max(1.0, 4.0 * LEAST_SAVING * before)).then_some((gains, gross))
    };
    // Most joins are not worth storing, and a sample of their statements shows that.
    if queries.len() >= 2 * SAMPLE {
        survey(queries.len() / SAMPLE, 0.75)?;
    }
    let (gains, gross) = survey(1, 1.0).filter(|(gains, _)| gains.len() >= FEWEST_USES)?;

    let effect = WorkloadEffect { statements: gains.len(), slower: 0, saving_s: gross - build_s };
    let cause = signature
        .iter()
        .map(|(id, columns)| {
            format!("{} {}", catalog.table(*id).name, super::query_map::column_list(catalog.table(*id), columns))
        })
        .join(" with ");
    let message = format!(
        "{} statements join {cause}. Joined once into {}, which takes {}, the rows serve them all.",
        gains.len(),
        stored.name,
        words::seconds(build_s)
    );
    let stored_rows = format!("SELECT * FROM {}", sql::name(&stored.name));
    let check = sql::comparison(&created.0, &stored_rows, &stored.select).ok()?;
    let finding = |(at, saving, text, plan): (usize, f64, String, Plan)| {
        // Each statement bears the cost of the table in proportion to its gain.
        let saving_s = saving * (1.0 - build_s / gross);
        let fix = Fix::rewrite(
            "create the table once, before the first of the statements",
            format!("{}\n{text}", stored.script),
        );
        let fix = fix.risking(
            "The table misses later changes to its two sources, and takes spool space for the \
            session. Run after the statements, the check returns no rows if the table is still true.",
            check.clone(),
        );
        let fix = Some(Fix { workload: Some(effect), plan: Some(plan), ..fix });
        let fault = Fault::new(Code::RepeatedJoin, &cause, message.clone());
        (
            at,
            Finding { saving: Some(saving_s / workload[at].seconds()), saving_s: Some(saving_s), fix, ..fault.finding },
        )
    };
    Some(gains.into_iter().map(finding).collect())
}

/// The locks that a query asks for on the two tables.
fn locks_of(join: &Use, query: &Query) -> Vec<Lock> {
    let is_joined = |table| join.signature.iter().any(|&(id, _)| id == table);
    query.locks.iter().filter(|lock| lock.table.is_none_or(is_joined)).cloned().collect()
}

/// The columns of the two tables that a query names, each by its side and position.
fn columns_read<'a>(join: &'a Use, query: &'a Query) -> impl Iterator<Item = ((usize, usize), ColumnId)> + 'a {
    let symbols = &query.symbols;
    (0..2).flat_map(move |side| {
        symbols[join.sources[side]]
            .columns
            .iter()
            .filter_map(move |column| Some(((side, symbols.position(column)?.1), column)))
    })
}

type Names = BTreeMap<(usize, usize), Name>;

/// The joined table, hashed like the larger of the two: with the names of its columns and the seconds that it takes.
fn build(
    planner: &Planner,
    catalog: &Catalog,
    signature: &Signature,
    wanted: &BTreeSet<(usize, usize)>,
    locks: Vec<Lock>,
    line: usize,
) -> Option<(Stored, Names, f64)> {
    let tables = signature.each_ref().map(|(id, _)| catalog.table(*id));
    let larger =
        usize::from(catalog.statistics(signature[1].0).row_count() > catalog.statistics(signature[0].0).row_count());
    let index = tables[larger].primary_index.as_ref().map_or(&signature[larger].1, |index| &index.columns);
    let places = wanted.iter().copied().chain(index.iter().map(|&at| (larger, at))).unique().collect_vec();
    let column = |side: usize, at: usize| format!("{}.{}", ["a", "b"][side], sql::name(&tables[side].columns[at].name));
    let on = signature[0]
        .1
        .iter()
        .zip(&signature[1].1)
        .map(|(&a, &b)| format!("{} = {}", column(0, a), column(1, b)))
        .join(" AND ");
    let [a, b] = tables.map(|table| sql::object_name(&table.name));
    let list = places.iter().map(|&(side, at)| column(side, at)).join(", ");
    let query = sql::query(catalog, &format!("SELECT {list} FROM {a} a JOIN {b} b ON {on}")).ok()?;
    let query = Query { locks, ..query };
    let Action::Select { outputs, .. } = &query.action else { return None };
    let columns = edit::named(&query.symbols, outputs.iter().map(|output| output.column));
    let names: Names = places.into_iter().zip(columns.iter().map(|(name, _)| name.clone())).collect();
    let mut keys = index.iter().map(|&at| names[&(larger, at)].clone()).collect_vec();
    let hashed = columns.iter().filter(|(name, _)| keys.contains(name)).map(|(_, column)| *column).collect_vec();
    if !spreads_result(catalog, &query, &hashed) {
        keys.clear();
    }
    let stem = format!("vt_{:.50}_{:.50}_{line}", tables[0].name.name.as_str(), tables[1].name.name.as_str());
    let stored = Stored::volatile(catalog, &edit::select(&query, query.root, columns), &stem, &keys)?;
    let (before, last) = super::pricing::run_script(planner, catalog, &stored.script, |planned| planned)?;
    Some((stored, names, before + last.physical.cost.elapsed()))
}

/// The query with the joined table in place of the two, if they are in one block of inner joins.
fn reading(
    query: &Query,
    join: &Use,
    stored: &Stored,
    created: &(Catalog, TableId),
    columns: &[(Name, ColumnId)],
) -> Option<Query> {
    let block = Block::around(query, join.scans[0]);
    (block.leaves.contains(&join.scans[1]) && join.terms.iter().all(|term| block.terms.contains(term))).then_some(())?;
    Some(spoolcast_rules::tidy(edit::replace(query, block.top, |_, places, tree, symbols| {
        let others =
            block.leaves.iter().filter(|leaf| !join.scans.contains(leaf)).map(|&leaf| places[usize::from(leaf)]);
        let first = stored.scan(created, columns, tree, symbols);
        let input = others.fold(first, |left, right| {
            tree.add(Rel::Join { kind: JoinKind::Inner, on: ScalarId::TRUE, inputs: [left, right] })
        });
        tree.add(Rel::Filter {
            condition: symbols.and(block.terms.iter().copied().filter(|term| !join.terms.contains(term))),
            input,
        })
    })))
}
