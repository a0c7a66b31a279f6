//! The day and the parameters with which both statements are run.

use std::collections::BTreeMap;

use jiff::civil::{Date, date};
use spoolcast_algebra::{Name, Op, Query, ScalarId, Scalars, Symbols, Value};
use spoolcast_catalog::{Catalog, Table};

use crate::values;
use crate::verify::pair::Pair;

/// What CURRENT_DATE is, unless the system sets it: no verdict may hang on the clock.
/// The month before it is shorter, and ends on a leap day.
const TODAY: Date = date(2020, 3, 31);
/// The plain value of the first parameter. Each later one has the next.
const FIRST_VALUE: u64 = 5;

/// A pair in which nothing is left to be given at run time.
pub struct Occasion {
    catalog: Catalog,
    /// The old statement, the new one, then the setup.
    queries: Vec<Query>,
    /// The value of each parameter whose type is known.
    pub parameters: BTreeMap<Name, Value>,
    /// The day, if a statement asks for it.
    pub today: Option<Date>,
}

impl Occasion {
    pub fn of(pair: Pair) -> Self {
        let mut catalog = pair.catalog.clone();
        if catalog.system.today.is_none() {
            drop_partitions_of_the_day(&mut catalog, pair);
        }
        let today = *catalog.system_mut().today.get_or_insert(TODAY);
        let scalars = || pair.queries().flat_map(|query| query.symbols.scalars());
        let mut parameters = BTreeMap::new();
        for scalar in scalars() {
            if let (Op::Parameter(name), Some(value)) =
                (&scalar.op, values::plain(scalar.ty, FIRST_VALUE + parameters.len() as u64))
            {
                parameters.entry(name.clone()).or_insert(value);
            }
        }
        let queries = pair.queries().map(|query| with_values(query.clone(), &parameters)).collect();
        let reads_today = pair.queries().any(|query| query.symbols.has_current_date());
        Self { catalog, queries, parameters, today: reads_today.then_some(today) }
    }

    pub fn pair(&self) -> Pair<'_> {
        Pair { catalog: &self.catalog, old: &self.queries[0], new: &self.queries[1], setup: &self.queries[2..] }
    }
}

/// Ranges that were laid out from the clock's date would admit other rows tomorrow, and so could change a verdict.
fn drop_partitions_of_the_day(catalog: &mut Catalog, pair: Pair) {
    for (id, table) in pair.catalog.tables().filter(|(_, table)| table.is_partitioned_by_current_date()) {
        catalog.alter_table(id, Table { partitioning: None, ..Table::clone(table) });
    }
}

fn with_values(mut query: Query, parameters: &BTreeMap<Name, Value>) -> Query {
    if parameters.is_empty() {
        return query;
    }
    // A scalar comes after its arguments.
    let mut replaced: Vec<ScalarId> = Vec::new();
    for scalar in (0..query.symbols.scalar_count() as u32).map(ScalarId) {
        let args: Scalars = query.symbols[scalar].args.iter().map(|arg| replaced[arg.0 as usize]).collect();
        replaced.push(
            as_literal(&mut query.symbols, scalar, parameters)
                .unwrap_or_else(|| query.symbols.with_args(scalar, &args)),
        );
    }
    for rel in &mut query.rels.0 {
        *rel = rel.map_scalars(|scalar| replaced[scalar.0 as usize]);
    }
    query
}

fn as_literal(symbols: &mut Symbols, scalar: ScalarId, parameters: &BTreeMap<Name, Value>) -> Option<ScalarId> {
    let Op::Parameter(name) = &symbols[scalar].op else { return None };
    let ty = symbols[scalar].ty;
    let value = values::plain(ty, 0).and(parameters.get(name)?.cast_exactly(ty))?;
    Some(symbols.literal(value, ty))
}
