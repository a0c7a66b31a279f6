//! The joins of a query that could be made once for several statements.

use itertools::Itertools;
use spoolcast_algebra::{Action, Id, JoinKind, ScalarId, SourceId, TableId};

use super::case::TuningCase;
use super::thresholds::MANY_ROWS;

/// Two tables, each with its join columns. It is the same for the same join in any statement.
pub(super) type JoinSignature = [(TableId, Vec<usize>); 2];

/// A statement's inner join of two tables on plain columns. Each pair is in the order of the signature.
pub(super) struct PlainJoin {
    pub signature: JoinSignature,
    pub sources: [SourceId; 2],
    pub scans: [Id; 2],
    pub terms: Vec<ScalarId>,
}

/// The positions of two columns, and the term that equates them.
type Equality = ([usize; 2], ScalarId);

impl PlainJoin {
    /// The joins of a SELECT in which one of two tables is large.
    pub fn all_of(case: &TuningCase) -> Vec<Self> {
        if !matches!(case.graph.query.action, Action::Select { .. }) || !case.origin.position.allows_ddl {
            return Vec::new();
        }
        let mut equalities = Vec::new();
        for (term, sides) in case.graph.join_keys() {
            let is_own = term.kind == JoinKind::Inner && !term.nesting.is_in_view && term.scalar == term.written;
            let is_unconverted = sides.iter().all(|side| side.plain == side.converted);
            if is_own
                && is_unconverted
                && let [Some(a), Some(b)] = sides.map(|side| side.column)
            {
                let mut columns = [a, b];
                columns.sort_by_key(|&(source, _)| case.symbols()[source].table);
                equalities.push((columns.map(|(source, _)| source), (columns.map(|(_, at)| at), term.written)));
            }
        }
        let by_tables = equalities.into_iter().into_group_map().into_iter().sorted();
        let joins = by_tables.filter_map(|(sources, equalities)| Self::of(case, sources, &equalities));
        joins.unique_by(|join| join.signature.clone()).collect()
    }

    fn of(case: &TuningCase, sources: [SourceId; 2], equalities: &[Equality]) -> Option<Self> {
        let tables = sources.map(|source| case.symbols()[source].table);
        if tables[0] == tables[1] || sources.iter().all(|&source| case.rows(source) < MANY_ROWS) {
            return None;
        }
        let scan = |source| {
            let mut items = case.graph.items.iter();
            items.find(|item| item.source == Some(source) && !item.nesting.is_in_view).map(|item| item.node)
        };
        let columns = |side: usize| equalities.iter().sorted().map(|(positions, _)| positions[side]).collect();
        Some(Self {
            signature: [(tables[0], columns(0)), (tables[1], columns(1))],
            sources,
            scans: [scan(sources[0])?, scan(sources[1])?],
            terms: equalities.iter().map(|&(_, term)| term).collect(),
        })
    }
}
