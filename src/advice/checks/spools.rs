//! Spools that are skewed, too large, or misjudged.

use itertools::Itertools;
use spoolcast_algebra::{ColumnId, Name, Origin, Rel};
use spoolcast_model::Plan;
use spoolcast_model::physical::{Route, Spool, SpoolId};
use spoolcast_model::steps::SkewCause;
use spoolcast_report::words;

use crate::advice::case::TuningCase;
use crate::advice::code::Code;
use crate::advice::fault::Fault;
use crate::advice::finding::{Cure, Fix};
use crate::advice::printable::Subtree;
use crate::advice::query::{VolatileTable, edit};
use crate::advice::ranking::PricedFault;
use crate::advice::thresholds::SKEWED;
use crate::planner::WrittenStatement;
use crate::whatif::spreads_result;

/// Skew matters from this many rows on the fullest AMP.
const ROWS_ON_FULLEST_AMP: f64 = 1e4;
/// A step that takes less of its statement's time is beside the point, however skewed (assumed).
const LEAST_SHARE_IF_SKEWED: f64 = 0.001;
/// The spools of one statement at which a split is tried. Each takes several trials.
const MOST_SPLITS: usize = 2;
/// The columns of a primary index that is chosen only to spread the rows.
const MOST_HASHED_COLUMNS: usize = 16;

/// Whether a redistribution piles enough rows on one AMP to matter.
pub(in crate::advice) fn is_skewed(case: &TuningCase, spool: &Spool) -> bool {
    let is_redistributed = matches!(&spool.route, Route::Hashed(keys) if !keys.is_empty());
    let fullest = spool.skew * spool.rows / f64::from(case.catalog.system.amps);
    is_redistributed && spool.skew >= SKEWED && fullest >= ROWS_ON_FULLEST_AMP
}

/// The optimizer's rules supply the cure.
pub(super) fn skewed(case: &TuningCase) -> Vec<Fault> {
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
        Fault::new(Code::SkewedRedistribution, tables, message).evidence(case.describe_spool(id))
    };
    let takes_time =
        |id| case.writer(id).is_none_or(|step| step.cost.elapsed() >= LEAST_SHARE_IF_SKEWED * case.seconds());
    case.spools().filter(|&(id, spool)| is_skewed(case, spool) && takes_time(id)).map(fault).collect()
}

/// The spool limit that a plan needs. It is divided evenly among the AMPs, so the fullest one runs out first.
fn limit_needed(plan: &Plan) -> f64 {
    let spools = plan.steps.iter().flat_map(|step| step.outputs());
    spools.filter_map(|spool| Some(spool.bytes? * spool.skew?)).fold(plan.cost.spool(), f64::max)
}

/// Tells the finding about the spool limit which fixes of other faults keep within it.
pub(in crate::advice) fn name_fixes_within_spool_limit(case: &TuningCase, faults: &mut [PricedFault]) {
    let Some(limit) = case.context.spool_limit else { return };
    let fits = |cure: &Cure| cure.fix.plan.as_ref().is_some_and(|plan| limit_needed(plan) <= limit);
    let others = faults.iter().filter(|fault| fault.finding.code != Code::SpoolLimit && fault.cures.iter().any(fits));
    let codes = others.map(|fault| fault.finding.code).unique().join(", ");
    if codes.is_empty() {
        return;
    }
    for fault in faults.iter_mut().filter(|fault| fault.finding.code == Code::SpoolLimit) {
        fault.finding.evidence.push(format!("The fix for {codes} keeps within the limit."));
    }
}

/// A statement that would run out of the user's spool space.
pub(super) fn over_limit(case: &TuningCase) -> Vec<Fault> {
    let Some(limit) = case.context.spool_limit else { return Vec::new() };
    let need = |spool: &Spool| spool.bytes * spool.skew;
    let Some((largest, _)) = case.spools().max_by(|(_, a), (_, b)| need(a).total_cmp(&need(b))) else {
        return Vec::new();
    };
    let needed = limit_needed(&case.plan);
    if needed <= limit {
        return Vec::new();
    }
    let amps = f64::from(case.catalog.system.amps);
    let message = format!(
        "The statement would run out of spool: its fullest AMP needs {}, and a limit of {} gives each AMP {}.",
        words::bytes(needed / amps),
        words::bytes(limit),
        words::bytes(limit / amps)
    );
    vec![Fault::new(Code::SpoolLimit, "the spool limit", message).evidence(case.describe_spool(largest))]
}

/// Where Teradata misjudges a spool, storing it with statistics lets it plan the rest on what is really there.
pub(super) fn splits(case: &TuningCase) -> Vec<Fault> {
    let is_misjudged = |&(id, spool): &(SpoolId, &Spool)| {
        case.measured.first_wrong_spool == Some(case.planned.physical.spool_number(id)) || is_skewed(case, spool)
    };
    let fault = |(id, _)| {
        let tables = case.tables(case.sources_in(id).iter().copied());
        let message = format!(
            "Teradata plans the rest of the statement on a wrong idea of the rows from {tables}. Stored in a \
             volatile table with statistics, they are known before that is planned."
        );
        let fixes = split_at(case, id);
        Fault::new(Code::VolatileSplit, tables, message).evidence(case.describe_spool(id)).cure(fixes).only_if_cured()
    };
    case.spools().filter(is_misjudged).take(MOST_SPLITS).map(fault).collect()
}

/// The statement as a script that stores one spool's rows first, hashed on each likely set of columns that is known
/// to spread them, and on none.
fn split_at(case: &TuningCase, id: SpoolId) -> Vec<Fix> {
    if !case.origin.position.allows_ddl || case.graph.items.iter().any(|item| item.nesting.is_in_view) {
        return Vec::new();
    }
    let Some(split) = case.subtree(id).and_then(Split::at) else { return Vec::new() };
    // Hashed on all its columns the table may be even though the keys are not.
    let all = split.columns.iter().take(MOST_HASHED_COLUMNS).map(|(name, _)| name.clone()).collect_vec();
    let spreads = |index: &&[Name]| {
        spreads_result(case.catalog, &split.subtree.query, &edit::columns_called(&split.columns, index))
    };
    let mut indexes = [&split.join_keys[..], &all[..]].into_iter().dedup().filter(spreads).collect_vec();
    // Without a primary index, the rows stay on the AMPs that made them.
    indexes.push(&[]);
    indexes.into_iter().filter_map(|index| split.fix(case, index)).collect()
}

/// A part of a statement whose rows can be stored in a table.
struct Split {
    subtree: Subtree,
    /// The table's columns.
    columns: Vec<(Name, ColumnId)>,
    /// Those on which the rest of the statement joins it.
    join_keys: Vec<Name>,
}

impl Split {
    fn at(subtree: Subtree) -> Option<Self> {
        let Subtree { query, node, needed } = &subtree;
        let symbols = &query.symbols;
        let has_row_id = needed.iter().any(|&column| matches!(symbols[column].origin, Origin::RowId(_)));
        if *node == query.root || !query.definitions.is_empty() || has_row_id {
            return None;
        }
        let columns = edit::named(symbols, needed.iter().copied());
        let name_of = |column| columns.iter().find(|(_, own)| *own == column).map(|(name, _)| name.clone());
        let joins = query.rels.0.iter().filter(|rel| matches!(rel, Rel::Join { .. }) && rel.inputs().contains(node));
        let join_keys =
            joins.filter_map(Rel::condition).flat_map(|on| symbols[on].columns.iter()).filter_map(name_of).collect();
        Some(Self { subtree, columns, join_keys })
    }

    /// Its columns in the key of each skewed spool of the statement.
    fn skewed_keys(&self, case: &TuningCase) -> Vec<Vec<Name>> {
        let symbols = &case.planned.space.symbols;
        let names_in = |(_, spool): (SpoolId, &Spool)| {
            let Route::Hashed(keys) = &spool.route else { return None };
            let hashed =
                self.columns.iter().filter(|&&(_, own)| keys.iter().any(|&key| symbols[key].columns.contains(own)));
            Some(hashed.map(|(name, _)| name.clone()).collect_vec()).filter(|names| !names.is_empty())
        };
        case.spools().filter(|(_, spool)| is_skewed(case, spool)).filter_map(names_in).unique().collect()
    }

    fn fix(&self, case: &TuningCase, index: &[Name]) -> Option<Fix> {
        let Subtree { query, node, .. } = &self.subtree;
        // Two fixes of one script must not share a table: the second CREATE would fail, and its SELECT read the
        // first's rows.
        let stem = format!("vt_split_{}", case.origin.statement.line);
        let mut table =
            VolatileTable::new(case.catalog, &edit::select(query, *node, self.columns.clone()), &stem, index)?;
        if index != self.join_keys {
            table.collect_statistics(&self.join_keys);
        }
        // A copy whose statistics do not show the skew of its keys would only hide it, which is no saving.
        let skewed_keys = self.skewed_keys(case);
        for keys in skewed_keys.iter().filter(|&keys| keys != index && *keys != self.join_keys) {
            table.collect_statistics(keys);
        }
        let created = table.create(case.catalog)?;
        if !skewed_keys.iter().all(|keys| created.known_skew(keys) >= Some(SKEWED)) {
            return None;
        }
        let rest = edit::replace(query, *node, |_, _, tree, symbols| created.scan(&self.columns, tree, symbols));
        let written = WrittenStatement { catalog: &created.catalog, ..case.written() };
        let rest = written.changed_into(&spoolcast_rules::tidy(rest)).ok()?;
        Some(Fix::rewrite("split the statement", format!("{}\n{rest}\nDROP TABLE {};", table.script, table.name)))
    }
}
