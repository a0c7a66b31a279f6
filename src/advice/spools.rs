//! Spools that are skewed, too large, or misjudged.

use itertools::Itertools;
use spoolcast_algebra::{Name, Origin, Rel};
use spoolcast_model::Plan;
use spoolcast_model::physical::{Route, Spool, SpoolId};
use spoolcast_model::steps::SkewCause;
use spoolcast_report::words;
use spoolcast_sql as sql;

use super::case::{Case, MANY_ROWS};
use super::edit::{self, Stored};
use super::finding::{Code, Fault, Finding, Fix};
use super::printable::Subtree;
use crate::planner::admit;
use crate::whatif::spreads_result;

/// A spool is skewed from this ratio of its fullest AMP to the mean.
const SKEWED: f64 = 2.0;

/// Whether a redistribution piles enough rows on one AMP to matter.
pub(super) fn is_skewed(case: &Case, spool: &Spool) -> bool {
    let fullest = spool.skew * spool.rows / f64::from(case.catalog.system.amps);
    matches!(&spool.route, Route::Hashed(keys) if !keys.is_empty())
        && spool.skew >= SKEWED
        && fullest >= MANY_ROWS / 10.0
}

/// The optimizer's rules supply the cure.
pub(super) fn skewed(case: &Case) -> Vec<Fault> {
    let fault = |(id, spool): (SpoolId, &Spool)| {
        let tables = case.tables(case.sources_in(id).iter().copied());
        let hint = match spool.skew_cause {
            Some(SkewCause::NullKeys | SkewCause::OuterJoinPadding) => {
                " NULL keys match nothing, so those rows need not move."
            }
            Some(SkewCause::FewValues) => " A key with more values would spread them.",
            _ => "",
        };
        let because =
            spool.skew_cause.map(|cause| format!(", because of {}", words::skew_cause(cause))).unwrap_or_default();
        let message = format!(
            "Redistributing the rows of {tables} gives one AMP {:.1} times its share{because}. All others wait for \
             it.{hint}",
            spool.skew
        );
        Fault::new(Code::SkewedRedistribution, tables, message).evidence(case.describe(id))
    };
    case.spools().filter(|(_, spool)| is_skewed(case, spool)).map(fault).collect()
}

/// The spool limit that a plan needs. It is divided evenly among the AMPs, so the fullest one runs out first.
fn limit_needed(plan: &Plan) -> f64 {
    let spools = plan.steps.iter().flat_map(|step| step.outputs());
    spools.filter_map(|spool| Some(spool.bytes? * spool.skew?)).fold(plan.cost.spool(), f64::max)
}

/// Says which fixes keep within the spool limit.
pub(super) fn name_fixes_that_fit(case: &Case, findings: &mut [Finding]) {
    let fits = |finding: &&Finding| {
        finding.fix.iter().flat_map(|fix| &fix.plan).any(|plan| Some(limit_needed(plan)) <= case.advisor.spool_limit)
    };
    let cures = findings
        .iter()
        .filter(fits)
        .map(|finding| finding.code)
        .filter(|&code| code != Code::SpoolLimit)
        .unique()
        .join(", ");
    for finding in findings.iter_mut().filter(|finding| finding.code == Code::SpoolLimit && !cures.is_empty()) {
        finding.evidence.push(format!("The fix for {cures} keeps within the limit."));
    }
}

pub(super) fn over_limit(case: &Case) -> Vec<Fault> {
    let need = |spool: &Spool| spool.bytes * spool.skew;
    let fault = |limit: f64| {
        let (id, _) = case.spools().max_by(|a, b| need(a.1).total_cmp(&need(b.1)))?;
        let needed = Some(limit_needed(&case.plan)).filter(|&needed| needed > limit)?;
        let amps = f64::from(case.catalog.system.amps);
        let message = format!(
            "The statement would run out of spool: its fullest AMP needs {}, and a limit of {} gives each AMP {}.",
            words::bytes(needed / amps),
            words::bytes(limit),
            words::bytes(limit / amps)
        );
        Some(Fault::new(Code::SpoolLimit, "the spool limit", message).evidence(case.describe(id)))
    };
    case.advisor.spool_limit.and_then(fault).into_iter().collect()
}

/// Where Teradata misjudges a spool, storing it with statistics lets it plan the rest on what is really there.
pub(super) fn splits(case: &Case) -> Vec<Fault> {
    let is_misjudged = |&(id, spool): &(SpoolId, &Spool)| {
        case.measured.first_wrong == Some(case.planned.physical.spool_number(id)) || is_skewed(case, spool)
    };
    let fault = |(id, _)| {
        let tables = case.tables(case.sources_in(id).iter().copied());
        let message = format!(
            "Teradata plans the rest of the statement on a wrong idea of the rows from {tables}. Stored in a \
             volatile table with statistics, they are known before that is planned."
        );
        let fixes = split_at(case, id);
        Fault::new(Code::VolatileSplit, tables, message).evidence(case.describe(id)).cure(fixes).only_if_cured()
    };
    case.spools().filter(is_misjudged).take(2).map(fault).collect()
}

/// The statement as a script that stores one spool's rows first, hashed on each likely set of columns that is known
/// to spread them, and on none.
fn split_at(case: &Case, id: SpoolId) -> Vec<Fix> {
    if !case.subject.position.allows_ddl || case.shape.items.iter().any(|item| item.scope.in_view) {
        return Vec::new();
    }
    let Some(Subtree { query, node, needed }) = case.subtree(id) else { return Vec::new() };
    let symbols = &query.symbols;
    let has_row_id = needed.iter().any(|&column| matches!(symbols[column].origin, Origin::RowId(_)));
    if node == query.root || !query.definitions.is_empty() || has_row_id {
        return Vec::new();
    }
    let columns = edit::named(symbols, needed);
    let name_of = |column| columns.iter().find(|(_, own)| *own == column).map(|(name, _)| name.clone());
    let joined = query
        .rels
        .0
        .iter()
        .filter(|rel| matches!(rel, Rel::Join { .. }) && rel.inputs().contains(&node))
        .filter_map(Rel::condition);
    let keys = joined.flat_map(|on| symbols[on].columns.iter()).filter_map(name_of).collect_vec();
    // Hashed on all its columns the table may be even though the keys are not.
    let all = columns.iter().take(16).map(|(name, _)| name.clone()).collect_vec();
    // Two fixes of one script must not share a table: the second CREATE would fail, and its SELECT read the first's rows.
    let stem = format!("vt_split_{}", case.subject.statement.line);
    let fix = |index: &Vec<Name>| {
        let mut stored = Stored::volatile(case.catalog, &edit::select(&query, node, columns.clone()), &stem, index)?;
        if *index != keys && !keys.is_empty() {
            stored.script += &format!(
                "\nCOLLECT STATISTICS COLUMN ({}) ON {};",
                keys.iter().map(sql::name).format(", "),
                stored.name
            );
        }
        let created = stored.create(case.catalog)?;
        let rest = edit::replace(&query, node, |_, _, tree, symbols| stored.scan(&created, &columns, tree, symbols));
        let rest = sql::rewritten(case.text(), &spoolcast_rules::tidy(rest), &created.0).ok()?;
        admit(&created.0, &case.shape.query, &rest).ok()?;
        Some(Fix::rewrite("split the statement", format!("{}\n{rest}\nDROP TABLE {};", stored.script, stored.name)))
    };
    let spreads = |index: &&Vec<Name>| {
        let hashed = columns.iter().filter(|(name, _)| index.contains(name)).map(|(_, column)| *column);
        spreads_result(case.catalog, &query, &hashed.collect_vec())
    };
    // Without a primary index, the rows stay on the AMPs that made them.
    let none = Vec::new();
    [&keys, &all].into_iter().dedup().filter(spreads).chain([&none]).filter_map(fix).collect()
}
