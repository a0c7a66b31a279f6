//! Queries that measure a suspect spool on the real system.

use itertools::Itertools;
use spoolcast_algebra::{
    Aggregate, Binding, Charset, ColumnSet, DataType, Id, Op, Purity, Query, Rel, ScalarId, TextType, Value,
};
use spoolcast_model::physical::{Route, Spool, SpoolId};
use spoolcast_model::steps::Confidence;

use super::actuals::probe_place;
use super::case::TuningCase;
use super::checks::is_skewed;
use super::finding::Probe;
use super::printable::Subtree;
use super::query::edit;
use super::thresholds::{MANY_ROWS, NOTABLE_SECONDS};

/// Nobody would run more for one statement.
const MOST_PROBES: usize = 4;

/// Probes for the spools that are skewed, or that are moved on a guess in a statement that takes some time.
pub(super) fn of(case: &TuningCase) -> Vec<Probe> {
    let probe = |(id, spool)| {
        let reason = suspicion(case, id, spool)?;
        Some(Probe { reason, spool: case.planned.physical.spool_number(id), sql: probe_sql(case, id)? })
    };
    case.spools().filter_map(probe).take(MOST_PROBES).collect()
}

fn suspicion(case: &TuningCase, id: SpoolId, spool: &Spool) -> Option<&'static str> {
    if is_skewed(case, spool) {
        return Some("it is predicted to be skewed");
    }
    let is_guess = spool.confidence == Confidence::No || case.planned.prepared.is_guess(spool.class);
    let is_moved_on_a_guess = is_guess && spool.route != Route::Local && case.writer(id).is_some();
    let is_large = case.sources_in(id).iter().any(|&source| case.rows(source) >= MANY_ROWS);
    if is_moved_on_a_guess && is_large && case.seconds() >= NOTABLE_SECONDS {
        return Some("it is moved on an estimate that rests on a guess");
    }
    None
}

fn probe_sql(case: &TuningCase, id: SpoolId) -> Option<String> {
    let subtree = case.subtree(id)?;
    let keys: Vec<ScalarId> = match &case.planned.physical[id].route {
        Route::Hashed(keys) => keys.iter().map(|&key| subtree.counterpart(case, key)).collect::<Option<_>>()?,
        _ => Vec::new(),
    };
    let Subtree { mut query, node: spooled, .. } = subtree;
    let (measured, figures) = if keys.is_empty() {
        let count = edit::aggregate_call(&mut query, Aggregate::Count, &[]);
        (spooled, vec![edit::bind(&mut query, "total_rows", count)])
    } else {
        count_by_amp(&mut query, spooled, &keys)
    };
    let totals = edit::aggregate(&mut query, measured, ColumnSet::new(), figures.clone());

    let labels = labels(&mut query, &probe_place(&case.origin.statement), case.planned.physical.spool_number(id));
    let root = query.rels.add(Rel::Project { bindings: labels.into(), input: totals });
    let outputs =
        labels.iter().chain(&figures).map(|binding| (query.symbols[binding.column].name.clone(), binding.column));
    case.inquiry(&spoolcast_rules::tidy(edit::select(&query, root, outputs)))
}

/// A row for each AMP that `keys` hash some rows of `input` to, and the aggregates to take over those rows.
fn count_by_amp(query: &mut Query, input: Id, keys: &[ScalarId]) -> (Id, Vec<Binding>) {
    let count = edit::aggregate_call(query, Aggregate::Count, &[]);
    let commas = std::iter::repeat_n(", ", keys.len() - 1);
    let pieces = ["HASHAMP(HASHBUCKET(HASHROW("].into_iter().chain(commas).chain([")))"]).map(Into::into).collect();
    let amp = query.symbols.add(Op::Opaque { pieces, purity: Purity::Pure }, keys, DataType::Integer);
    let amp = edit::bind(query, "amp_no", amp);
    let amp_rows = edit::bind(query, "amp_rows", count);
    let hashed = query.rels.add(Rel::Project { bindings: [amp].into(), input });
    let by_amp = edit::aggregate(query, hashed, ColumnSet::of(amp.column), vec![amp_rows]);

    let rows = query.symbols.read(amp_rows.column);
    // A sum of INTEGER counts would overflow.
    let wide = DataType::Decimal { precision: 18, scale: 0 };
    let wide_rows = query.symbols.add(Op::Cast { format: None, implicit: false }, &[rows], wide);
    let figures = [
        ("total_rows", edit::aggregate_call(query, Aggregate::Sum, &[wide_rows])),
        ("total_amps", count),
        ("max_rows_per_amp", edit::aggregate_call(query, Aggregate::Max, &[rows])),
        ("min_rows_per_amp", edit::aggregate_call(query, Aggregate::Min, &[rows])),
    ];
    (by_amp, figures.into_iter().map(|(name, call)| edit::bind(query, name, call)).collect_vec())
}

/// The columns that say which statement and spool an answer is about.
fn labels(query: &mut Query, place: &str, spool: u32) -> [Binding; 2] {
    let text = TextType { length: place.len() as u32, varying: true, charset: Charset::Unicode, case_specific: false };
    let place = query.symbols.literal(Value::Text(place.into()), DataType::Text(text));
    // A small literal of a wider type would be printed with a CAST.
    let number_type = if i8::try_from(spool).is_ok() { DataType::ByteInt } else { DataType::Integer };
    let spool = query.symbols.literal(Value::Integer(spool.into()), number_type);
    [edit::bind(query, "statement_at", place), edit::bind(query, "spool_no", spool)]
}
