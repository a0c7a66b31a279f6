//! The properties of the whole way from a statement to its plans and its printed SQL.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{Action, Id, PlanSpace, Query, Value};
use spoolcast_catalog::{Catalog, Statistic, Subject};
use spoolcast_model::physical::{Operator, Rows};
use spoolcast_model::{Physical, PlanError, Prepared};
use spoolcast_rules::{Printing, Rule, RuleSet, Search, SearchError, Selection, library, tidy};
use spoolcast_sql::ErrorKind;

use super::case::Case;
use super::compare::Way;
use super::{Harness, Verdict, any_size};
use crate::steps::scramble;

/// What must give the rows of a statement as it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// Random members of its plan space.
    Members,
    /// The SQL printed for them, when it is read again.
    PrintedSql,
    /// Its cheapest plan under random statistics, and plans drawn at random, replayed on AMPs.
    LosingPlans,
    /// Its text on plain SQLite, where SQLite reads it and it has only integers. That needs none of our binder.
    PlainSqlite,
}

impl Property {
    pub const ALL: [Self; 4] = [Self::Members, Self::PrintedSql, Self::LosingPlans, Self::PlainSqlite];

    /// A name in kebab case, as a rule has.
    pub fn name(self) -> &'static str {
        ["random-members", "printed-sql", "losing-plans", "plain-sqlite"][self as usize]
    }
}

/// The plans tried of each plan space.
const PLANS: u64 = 3;

impl Harness {
    /// Tests a property on any statement, and on those in the shapes of the library's rules.
    pub fn check_property(&self, property: Property) -> Verdict {
        let rule_sets = [Selection::All, Selection::All, Selection::Teradata, Selection::None].map(RuleSet::new);
        let mut templates = library().flat_map(|rule| rule.shapes).copied().collect_vec();
        templates.extend(["$statement", "$statement", "$lookup", "$gathered"].repeat(templates.len() / 2));
        let exercised = RefCell::new(BTreeSet::new());
        let verdict = self.falsify(property.name(), &templates, |case, choice| {
            let printing = match property {
                Property::PlainSqlite => return Ok(Vec::from_iter(case.is_portable().then_some(Way::PlainSqlite))),
                Property::PrintedSql if choice & 16 == 0 => Printing::KeepingViews,
                Property::PrintedSql => Printing::OpeningViews,
                Property::Members | Property::LosingPlans => Printing::No,
            };
            let search = Search::new(&case.catalog, &rule_sets[choice as usize % rule_sets.len()], &any_size);
            let space = match (Search { printing, ..search }).run(case.query.clone()) {
                Ok(outcome) => outcome.space,
                Err(SearchError::Correlated) => return Ok(Vec::new()),
                Err(error) => return Err(error.to_string()),
            };
            let seeds = (0..PLANS).map(|turn| scramble(choice ^ turn));
            if property == Property::LosingPlans {
                let prepared = Arc::new(Prepared::new(space.into(), &with_statistics(&case.catalog, choice)));
                let system = &case.catalog.system;
                let plans = seeds.map(|seed| prepared.sample(system, seed)).chain([prepared.extract(system)]);
                let plans: Vec<Physical> = plans.try_collect().map_err(|error: PlanError| error.to_string())?;
                exercised.borrow_mut().extend(plans.iter().flat_map(features));
                return Ok(plans.into_iter().map(|plan| Way::Plan(prepared.clone(), plan)).collect());
            }
            let members = seeds.map(|seed| member(&space, seed));
            match property {
                Property::PrintedSql => {
                    members.map(tidy).chain([case.query.clone()]).filter_map(|query| printed(case, &query)).collect()
                }
                _ => Ok(members.map(Way::Rewritten).collect()),
            }
        });
        Verdict { exercised: exercised.into_inner().into_iter().collect(), ..verdict }
    }

    /// Statements in a rule's shapes, each with its tables and random statistics, for tests of estimates and costs.
    pub fn statements(&self, rule: Rule) -> Vec<(Catalog, String)> {
        let statements = RefCell::new(Vec::new());
        self.falsify(rule.name, rule.shapes, |case, choice| {
            statements.borrow_mut().push((with_statistics(&case.catalog, choice), case.sql.clone()));
            Ok(Vec::new())
        });
        statements.into_inner()
    }
}

/// The catalog with statistics that have nothing to do with the rows: sizes of any order, and some frequent values.
fn with_statistics(catalog: &Catalog, seed: u64) -> Catalog {
    let mut changed = catalog.clone();
    for (id, table) in catalog.tables() {
        let dice = |turn: usize, sides: u64| scramble(seed ^ (u64::from(id.0) << 8 | turn as u64)) % sides;
        let rows = 10f64.powi(1 + dice(0, 8) as i32);
        changed.change_statistics(id, |statistics| {
            statistics.rows = Some(rows);
            for (at, column) in table.columns.iter().enumerate().filter(|(at, _)| dice(1 + at, 4) > 0) {
                let frequent = ["1", "a"].into_iter().find_map(|text| {
                    Value::text(text).cast(column.ty).ok().filter(|_| text == "a" || column.ty.is_numeric())
                });
                statistics.insert(Statistic {
                    rows: Some(rows),
                    distinct: Some(rows.sqrt().ceil()),
                    nulls: Some(if column.nullable { rows / 10.0 } else { 0.0 }),
                    frequent: frequent
                        .filter(|_| dice(32 + at, 2) == 0)
                        .map(|value| (value, rows / 2.0))
                        .into_iter()
                        .collect(),
                    ..Statistic::new(Subject::Columns(vec![column.name.clone()]))
                });
            }
        });
    }
    changed
}

/// The kinds of step, access and spool in a plan.
fn features(plan: &Physical) -> Vec<String> {
    let variant = |value: &dyn Debug| {
        format!("{value:?}").split(|letter: char| !letter.is_alphabetic()).take(1).collect::<String>()
    };
    let mut found = Vec::from_iter(plan.loops.first().map(|_| "loop".to_string()));
    for step in &plan.steps {
        found.push(match &step.operator {
            Operator::Join(join) => format!("join {} {:?}", join.method, join.kind),
            Operator::Sum { global, .. } => format!("step Sum global={global}"),
            Operator::Window { global, .. } => format!("step Window global={global}"),
            operator => format!("step {}", variant(operator)),
        });
        for input in &step.inputs {
            let Rows::Table(read) = &input.rows else { continue };
            found.push(format!("access {}", read.access));
            found.extend(read.join_index.map(|_| "access join_index".into()));
            found.extend(read.covering.then(|| "access covering".into()));
        }
    }
    for spool in &plan.spools {
        found.push(format!("spool {}", variant(&spool.route)));
        found.extend(spool.split.as_ref().map(|_| "spool split".into()));
        found.extend(spool.distinct.map(|distinct| format!("spool distinct {distinct:?}")));
    }
    found
}

fn member(space: &PlanSpace, seed: u64) -> Query {
    space.extract(|class: Id| scramble(seed ^ usize::from(class) as u64) as usize % space.rels.members(class).len())
}

/// `None` where no SQL would be offered: the printer has none for a change of a table, or a rule has put into a MERGE
/// or a recursive statement what Teradata does not allow there.
fn printed(case: &Case, query: &Query) -> Option<Result<Way, String>> {
    let sql = match spoolcast_sql::rewritten(&case.sql, query, &case.catalog) {
        Ok(sql) => sql,
        Err(error) if error.kind == ErrorKind::Unsupported && !matches!(query.action, Action::Select { .. }) => {
            return None;
        }
        Err(error) => return Some(Err(format!("{error}:\n{query}"))),
    };
    let is_restricted = matches!(query.action, Action::Merge { .. })
        || query.definitions.iter().any(|definition| definition.recursion.is_some());
    match spoolcast_sql::read_strictly(&case.catalog, &sql) {
        Ok(mut reading) => Some(Ok(Way::Printed(sql, reading.queries.remove(0)))),
        Err(_) if is_restricted && spoolcast_sql::read(&case.catalog, &sql).is_ok() => None,
        Err(error) => Some(Err(format!("{error}, in the printed SQL:\n{sql}"))),
    }
}
