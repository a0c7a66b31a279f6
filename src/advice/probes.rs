//! Queries that measure a suspect spool on the real system.

use serde::Serialize;
use spoolcast_algebra::{Aggregate, Binding, Charset, ColumnSet, DataType, Op, Purity, Rel, ScalarId, TextType, Value};
use spoolcast_model::physical::{Route, Spool, SpoolId};
use spoolcast_model::steps::Confidence;

use super::case::{Case, MANY_ROWS};
use super::edit::{self, aggregate, bind, call};
use super::printable::Subtree;
use super::{actuals, spools};

const MOST_PROBES: usize = 4;

/// A read-only query whose one row gives a spool's real size and distribution. [`Actuals`](super::Actuals) reads it.
#[derive(Clone, Debug, Serialize)]
pub struct Probe {
    pub spool: u32,
    /// Why the spool is suspect.
    pub reason: &'static str,
    pub sql: String,
}

/// Probes for the spools that are skewed, or that are moved on a guess in a statement that takes some time.
pub(super) fn of(case: &Case) -> Vec<Probe> {
    let reason = |id, spool: &Spool| {
        let is_guess = spool.confidence == Confidence::No && spool.route != Route::Local && case.seconds() >= 1.0;
        let is_large = case.sources_in(id).iter().any(|&source| case.rows(source) >= MANY_ROWS);
        match spools::is_skewed(case, spool) {
            true => Some("it is predicted to be skewed"),
            false => (is_guess && is_large && case.writer(id).is_some())
                .then_some("it is moved on an estimate with no confidence"),
        }
    };
    let probe = |(id, spool)| {
        Some(Probe { reason: reason(id, spool)?, spool: case.planned.physical.spool_number(id), sql: query(case, id)? })
    };
    case.spools().filter_map(probe).take(MOST_PROBES).collect()
}

fn query(case: &Case, id: SpoolId) -> Option<String> {
    let subtree = case.subtree(id)?;
    let keys: Vec<ScalarId> = match &case.planned.physical[id].route {
        Route::Hashed(keys) => keys.iter().map(|&key| subtree.counterpart(case, key)).collect::<Option<_>>()?,
        _ => Vec::new(),
    };
    let Subtree { mut query, node: mut root, .. } = subtree;
    let count = call(&mut query, Aggregate::Count, &[]);
    let mut figures = vec![("total_rows", count)];
    if !keys.is_empty() {
        let pieces =
            ["HASHAMP(HASHBUCKET(HASHROW("].into_iter().chain(std::iter::repeat_n(", ", keys.len() - 1)).chain([")))"]);
        let amp = query.symbols.add(
            Op::Opaque { pieces: pieces.map(Into::into).collect(), purity: Purity::Pure },
            &keys,
            DataType::Integer,
        );
        let [amp, rows] = [("amp_no", amp), ("amp_rows", count)].map(|figure| bind(&mut query, figure));
        root = query.rels.add(Rel::Project { bindings: [amp].into(), input: root });
        root = aggregate(&mut query, root, ColumnSet::of(amp.column), vec![rows]);
        let rows = query.symbols.read(rows.column);
        let wide = query.symbols.add(
            Op::Cast { format: None, implicit: false },
            &[rows],
            DataType::Decimal { precision: 18, scale: 0 },
        );
        figures = vec![
            ("total_rows", call(&mut query, Aggregate::Sum, &[wide])),
            ("total_amps", count),
            ("max_rows_per_amp", call(&mut query, Aggregate::Max, &[rows])),
            ("min_rows_per_amp", call(&mut query, Aggregate::Min, &[rows])),
        ];
    }
    let figures: Vec<Binding> = figures.into_iter().map(|figure| bind(&mut query, figure)).collect();
    root = aggregate(&mut query, root, ColumnSet::new(), figures.clone());

    let place = actuals::place(&case.subject.statement);
    let text = DataType::Text(TextType {
        length: place.len() as u32,
        varying: true,
        charset: Charset::Unicode,
        case_specific: false,
    });
    let place = query.symbols.literal(Value::Text(place.as_str().into()), text);
    let number = case.planned.physical.spool_number(id);
    let ty = if number < 128 { DataType::ByteInt } else { DataType::Integer };
    let number = query.symbols.literal(Value::Integer(number.into()), ty);
    let labels = [("statement_at", place), ("spool_no", number)].map(|label| bind(&mut query, label));
    root = query.rels.add(Rel::Project { bindings: labels.into(), input: root });
    let outputs =
        labels.iter().chain(&figures).map(|binding| (query.symbols[binding.column].name.clone(), binding.column));
    case.inquiry(&spoolcast_rules::tidy(edit::select(&query, root, outputs)))
}
