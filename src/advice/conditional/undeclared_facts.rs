//! Facts that no table declares: keys and NOT NULLs that statistics show, and what a join of a table to itself suggests.

use itertools::Itertools;
use spoolcast_algebra::{
    Action, Aggregate, Arithmetic, ColumnSet, Comparison, DataType, Id, Op, Query, Rel, ScalarId, SourceId, TableId,
};
use spoolcast_catalog::{Catalog, Index, Sequence, Statistic, Table};

use crate::advice::case::TuningCase;
use crate::advice::query::{Conjunct, column_list, could_be_key, edit};
use crate::whatif::Risk;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum UndeclaredFact {
    Key(TableId, Vec<usize>),
    NotNull(TableId, usize),
    Gapless(TableId, Sequence),
}

impl UndeclaredFact {
    /// Those on columns that the statement reads, the keys first. The table that it changes has none, as a constraint
    /// there would also say which changes fail.
    pub fn all(case: &TuningCase) -> Vec<Self> {
        let sources = (0..).map(SourceId).zip(case.symbols().sources());
        let read = sources.filter(|(_, source)| Some(source.table) != case.graph.query.target());
        let shown = read.flat_map(|(id, source)| Self::of_source(case, id, source.table));
        let self_joins = case.graph.terms.iter().filter_map(|term| Self::of_ordered_self_join(case, term)).flatten();
        let suggested = self_joins.filter(|fact| Some(fact.table()) != case.graph.query.target());
        shown.chain(suggested).sorted().dedup().collect()
    }

    /// Whoever compares a column with itself in other rows of one entity takes it to number that entity's rows.
    fn of_ordered_self_join(case: &TuningCase, term: &Conjunct) -> Option<Vec<Self>> {
        let symbols = case.symbols();
        let (source, position) = compared_with_itself(case, term)?;
        let (a, comparison, b) = symbols.comparison(term.scalar)?;
        let has_offset = [a, b].iter().any(|&side| symbols.column(side).is_none());
        if comparison == Comparison::Ne || (comparison == Comparison::Eq && !has_offset) {
            return None;
        }
        let beside = case.graph.terms.iter().filter(|other| other.items == term.items);
        let equated = beside.filter(|other| case.graph.sides(other).is_some());
        let equated = equated.filter_map(|other| compared_with_itself(case, other)).map(|(_, at)| at);
        let partition = equated.filter(|&at| at != position).sorted().dedup().collect_vec();
        let key = partition.iter().copied().chain([position]).sorted().collect_vec();

        let (id, table) = (symbols[source].table, case.table(source));
        let mut facts = Vec::new();
        let has_primary_index =
            table.primary_index.as_ref().is_some_and(|index| index.columns.iter().all(|at| key.contains(at)));
        let is_declared = table.is_unique_on(|at| key.contains(&at));
        if has_primary_index && !is_declared && could_be_key(case.statistics(source), &key) {
            facts.push(Self::Key(id, key));
        }
        if has_offset && comparison != Comparison::Eq {
            facts.push(Self::Gapless(id, Sequence { partition, position }));
        }
        Some(facts)
    }

    fn of_source(case: &TuningCase, source: SourceId, id: TableId) -> Vec<Self> {
        let (table, statistics) = (case.catalog.table(id), case.catalog.statistics(id));
        // What is known of a table that the script has filled was never counted.
        if statistics.rows_estimated {
            return Vec::new();
        }
        let is_read = |at: &usize| case.symbols().table_column(source, *at).is_some();
        let mut facts = Vec::new();
        for Statistic { positions, rows, distinct, nulls, .. } in &statistics.collected {
            let Some(rows) = rows.or(statistics.row_count()).filter(|&rows| rows > 1.0) else { continue };
            let is_unique = *distinct >= Some(rows);
            let is_declared = table.is_unique_on(|at| positions.contains(&at));
            if is_unique && !is_declared && !positions.is_empty() && positions.iter().all(is_read) {
                facts.push(Self::Key(id, positions.clone()));
            }
            // NULL is not among the distinct values.
            if nulls.map_or(is_unique, |nulls| nulls == 0.0) {
                let nullable = positions.iter().copied().filter(|at| is_read(at) && table.columns[*at].nullable);
                facts.extend(nullable.map(|at| Self::NotNull(id, at)));
            }
        }
        facts
    }

    fn table(&self) -> TableId {
        let (Self::Key(table, _) | Self::NotNull(table, _) | Self::Gapless(table, _)) = self;
        *table
    }

    /// A key becomes a hidden index, which rules rely on and no plan reads.
    pub fn declare(&self, catalog: &mut Catalog) {
        let mut table = Table::clone(catalog.table(self.table()));
        match self {
            Self::Key(_, columns) => {
                let key = Index { columns: columns.clone(), unique: true, hidden: true, ..Index::default() };
                table.secondary_indexes.push(key);
            }
            Self::NotNull(_, position) => table.columns[*position].nullable = false,
            Self::Gapless(_, sequence) => table.sequences.push(sequence.clone()),
        }
        catalog.alter_table(self.table(), table);
    }

    /// `sale (id) is unique`.
    pub fn describe(&self, catalog: &Catalog) -> String {
        let table = catalog.table(self.table());
        match self {
            Self::Key(_, columns) => format!("{} {} is unique", table.name, column_list(table, columns)),
            Self::NotNull(_, position) => format!("{} {} has no NULL", table.name, column_list(table, &[*position])),
            Self::Gapless(_, Sequence { partition, position }) => {
                let within = if partition.is_empty() {
                    String::new()
                } else {
                    format!(" within a {}", column_list(table, partition))
                };
                format!("{} {} skips no value{within}", table.name, column_list(table, &[*position]))
            }
        }
    }

    /// The fact with its check, which reads the whole table: a rule may rely on it for any row.
    pub fn risk(&self, case: &TuningCase) -> Option<Risk> {
        let mut query = Query { definitions: Vec::new(), locks: Vec::new(), ..case.graph.query.clone() };
        query.action = Action::Select { outputs: Vec::new(), order: Vec::new() };
        let source = edit::add_table(&mut query.symbols, case.catalog, self.table());
        let mut read = |position| edit::read_column(&mut query.symbols, case.catalog, source, position);
        let violations = match self {
            Self::Key(_, positions) => {
                let values = positions.iter().map(|&at| read(at)).collect_vec();
                let columns: ColumnSet = values.iter().filter_map(|&value| query.symbols.column(value)).collect();
                let rows = query.rels.add(Rel::Scan(source));
                edit::repeated(query, rows, columns)
            }
            Self::NotNull(_, position) => {
                let value = read(*position);
                let condition = query.symbols.is_null(value);
                let input = query.rels.add(Rel::Scan(source));
                Query { root: query.rels.add(Rel::Filter { condition, input }), ..query }
            }
            Self::Gapless(_, Sequence { partition, position }) => {
                let value = read(*position);
                let keys = partition.iter().map(|&at| read(at)).collect_vec();
                let keys = keys.iter().filter_map(|&key| query.symbols.column(key)).collect();
                let rows = query.rels.add(Rel::Scan(source));
                groups_with_gaps(query, rows, keys, value)?
            }
        };
        Some(Risk::unless(&self.describe(case.catalog), case.inquiry(&edit::counting(violations))?))
    }
}

/// The table and position of the one column that a term reads in each of two readings of that table.
fn compared_with_itself(case: &TuningCase, term: &Conjunct) -> Option<(SourceId, usize)> {
    let symbols = case.symbols();
    let stored = symbols[term.scalar].columns.iter().map(|column| symbols.position(column));
    let (Some((source, position)), Some((other, other_position))) = stored.collect_tuple()? else { return None };
    let is_same = source != other && symbols[source].table == symbols[other].table && position == other_position;
    is_same.then_some((source, position))
}

/// The groups of `rows` that have fewer values than lie from their least to their greatest.
fn groups_with_gaps(mut query: Query, rows: Id, keys: ColumnSet, value: ScalarId) -> Option<Query> {
    let ty = query.symbols[value].ty;
    let calls = [(Aggregate::Max, false, ty), (Aggregate::Min, false, ty), (Aggregate::Count, true, DataType::Integer)];
    let calls = calls.map(|(function, distinct, ty)| {
        let call = query.symbols.add(Op::Aggregate { function, distinct }, &[value], ty);
        edit::bind(&mut query, "", call)
    });
    let input = edit::aggregate(&mut query, rows, keys, calls.to_vec());
    let symbols = &mut query.symbols;
    let [greatest, least, count] = calls.map(|call| symbols.read(call.column));
    let span =
        symbols.add(Op::Arithmetic(Arithmetic::Subtract), &[greatest, least], Arithmetic::Subtract.result(ty, ty)?);
    let condition = symbols.compare(span, Comparison::Ge, count);
    Some(Query { root: query.rels.add(Rel::Filter { condition, input }), ..query })
}
