//! The properties of the whole way from a statement to its plans and its printed SQL.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{Action, Id, PlanSpace, Query, Value};
use spoolcast_catalog::{Catalog, Policy, Statistic, Subject};
use spoolcast_model::{Physical, PlanError, Prepared};
use spoolcast_rules::{Printing, Rule, RuleSet, Search, SearchError, Selection, library, tidy};
use spoolcast_sql::ErrorKind;
use strum::{IntoStaticStr, VariantArray};

use crate::harness::case::{Case, Source};
use crate::harness::compare::Variant;
use crate::harness::features::features;
use crate::harness::{Harness, Verdict, any_size};
use crate::oracle::scramble::scramble;

/// What must give the rows of a statement as it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Property {
    /// Random members of its plan space.
    #[strum(serialize = "random-members")]
    Members,
    /// The SQL printed for them, when it is read again.
    PrintedSql,
    /// Its cheapest plan under random statistics, and plans drawn at random, replayed on AMPs. Half the cases are
    /// planned without Teradata's fixed choices.
    LosingPlans,
    /// Its text on plain SQLite, where SQLite reads it and it has only integers. That needs none of our binder.
    PlainSqlite,
}

impl Property {
    /// Every property.
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// A name in kebab case, as a rule has.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The plans tried of each plan space.
const PLANS_A_CASE: u64 = 3;

/// The bit of a case's choice that opens views. The lowest bits pick the rules.
const OPENS_VIEWS: u64 = 1 << 4;
/// The bit that lifts Teradata's fixed choices. Shrinking clears it from a counterexample that does not need it.
const LIFTS_POLICY: u64 = 1 << 5;

impl Harness {
    /// Tests a property on any statement, and on those in the shapes of the library's rules.
    pub fn check_property(&self, property: Property) -> Verdict {
        let rule_sets = [Selection::All, Selection::All, Selection::Teradata, Selection::None].map(RuleSet::new);
        let mut sources = library().flat_map(Source::of).collect_vec();
        // Two cases in three are in no rule's shape.
        sources.extend(
            ["$statement", "$statement", "$lookup", "$gathered"].map(Source::Template).repeat(sources.len() / 2),
        );
        if property == Property::LosingPlans {
            // Random statements seldom have tables that are hashed alike, or form a star, so some are made for that.
            sources.extend(["$aligned", "$star"].map(Source::Template).repeat(sources.len() / 5));
        }
        let exercised = RefCell::new(BTreeSet::new());
        let verdict = self.falsify(property.name(), &sources, 1, |case, choice| {
            let printing = match property {
                Property::PlainSqlite => return Ok(Vec::from_iter(case.is_portable().then_some(Variant::PlainSqlite))),
                Property::PrintedSql if choice & OPENS_VIEWS == 0 => Printing::KeepingViews,
                Property::PrintedSql => Printing::OpeningViews,
                Property::Members | Property::LosingPlans => Printing::No,
            };
            let search = Search::new(&case.catalog, &rule_sets[choice as usize % rule_sets.len()], &any_size);
            let space = match (Search { printing, ..search }).run(case.query.clone()) {
                Ok(outcome) => outcome.space,
                Err(SearchError::Correlated) => return Ok(Vec::new()),
                Err(error) => return Err(error.to_string()),
            };
            let seeds = (0..PLANS_A_CASE).map(|turn| scramble(choice ^ turn));
            match property {
                Property::LosingPlans => {
                    let mut catalog = with_statistics(&case.catalog, choice);
                    if choice & LIFTS_POLICY != 0 {
                        catalog.system_mut().policy = Policy::None;
                    }
                    physical_plans(space, &catalog, seeds, &mut exercised.borrow_mut())
                }
                Property::PrintedSql => {
                    let members = seeds.map(|seed| tidy(random_member(&space, seed)));
                    members.chain([case.query.clone()]).filter_map(|query| printed(case, &query)).collect()
                }
                _ => Ok(seeds.map(|seed| Variant::Rewritten(random_member(&space, seed))).collect()),
            }
        });
        Verdict { exercised: exercised.into_inner().into_iter().collect(), ..verdict }
    }

    /// Statements made from a rule's pattern or shapes, each with its tables and random statistics, for tests of estimates and costs.
    pub fn statements(&self, rule: Rule) -> Vec<(Catalog, String)> {
        let statements = RefCell::new(Vec::new());
        self.falsify(rule.name, &Source::of(rule), 1, |case, choice| {
            statements.borrow_mut().push((with_statistics(&case.catalog, choice), case.sql.clone()));
            Ok(Vec::new())
        });
        statements.into_inner()
    }
}

/// A random plan for each seed, and the cheapest. Their [`features`] are added to `exercised`.
fn physical_plans(
    space: PlanSpace,
    catalog: &Catalog,
    seeds: impl Iterator<Item = u64>,
    exercised: &mut BTreeSet<String>,
) -> Result<Vec<Variant>, String> {
    let prepared = Arc::new(Prepared::new(space.into(), catalog));
    let system = &catalog.system;
    let plans = seeds.map(|seed| prepared.sample(system, seed)).chain([prepared.extract(system)]);
    let plans: Vec<Physical> = plans.try_collect().map_err(|error: PlanError| error.to_string())?;
    for feature in plans.iter().flat_map(|plan| features(plan, &prepared.space().symbols)) {
        exercised.insert(format!("{feature} (policy={})", system.policy));
    }
    let variant = |plan| Variant::Plan { prepared: prepared.clone(), plan, policy: system.policy };
    Ok(plans.into_iter().map(variant).collect())
}

/// The catalog with statistics that have nothing to do with the rows: sizes of any order, and some frequent values.
fn with_statistics(catalog: &Catalog, seed: u64) -> Catalog {
    let mut changed = catalog.clone();
    for (id, table) in catalog.tables() {
        // Each decision about a table has a turn of its own: its size first, then two rounds of its columns.
        let roll = |turn: usize, sides: u64| scramble(seed ^ (u64::from(id.0) << 8 | turn as u64)) % sides;
        let rows = 10f64.powi(1 + roll(0, 8) as i32);
        changed.change_statistics(id, |statistics| {
            statistics.rows = Some(rows);
            for (at, column) in table.columns.iter().enumerate() {
                let is_collected = roll(1 + at, 4) > 0;
                let is_skewed = roll(32 + at, 2) == 0;
                if !is_collected {
                    continue;
                }
                let mut statistic = Statistic::new(Subject::Columns(vec![column.name.clone()]));
                statistic.rows = Some(rows);
                statistic.distinct = Some(rows.sqrt().ceil());
                statistic.nulls = Some(if column.nullable { rows / 10.0 } else { 0.0 });
                let commonest = if column.ty.is_numeric() { "1" } else { "a" };
                if is_skewed && let Ok(value) = Value::text(commonest).cast(column.ty) {
                    statistic.frequent.push((value, rows / 2.0));
                }
                statistics.insert(statistic);
            }
        });
    }
    changed
}

pub(super) fn random_member(space: &PlanSpace, seed: u64) -> Query {
    space.extract(|class: Id| scramble(seed ^ usize::from(class) as u64) as usize % space.rels.members(class).len())
}

/// `None` where no SQL would be offered: the printer has none for a change of a table, or a rule has put into a MERGE
/// or a recursive statement what Teradata does not allow there.
fn printed(case: &Case, query: &Query) -> Option<Result<Variant, String>> {
    let sql = match spoolcast_sql::rewritten(&case.sql, query, &case.catalog) {
        Ok(sql) => sql,
        Err(error) if error.kind == ErrorKind::Unsupported && !matches!(query.action, Action::Select { .. }) => {
            return None;
        }
        Err(error) => return Some(Err(format!("{error}:\n{query}"))),
    };
    let is_restricted = matches!(query.action, Action::Merge { .. })
        || query.definitions.iter().any(|definition| definition.recursion.is_some());
    // A subquery that is still correlated may need a derived table that is. No such SQL is offered, but it must be right.
    let is_correlated = query.rels.facts(&query.symbols).iter().any(|facts| !facts.outer.is_empty());
    let reading = spoolcast_sql::read_strictly(&case.catalog, &sql).or_else(|refusal| {
        let is_tolerated = is_correlated && refusal.to_string().contains("reads a column of an outer query");
        if is_tolerated { spoolcast_sql::read(&case.catalog, &sql) } else { Err(refusal) }
    });
    match reading {
        Ok(mut reading) => Some(Ok(Variant::Printed(sql, reading.queries.remove(0)))),
        Err(_) if is_restricted && spoolcast_sql::read(&case.catalog, &sql).is_ok() => None,
        Err(error) => Some(Err(format!("{error}, in the printed SQL:\n{sql}"))),
    }
}
