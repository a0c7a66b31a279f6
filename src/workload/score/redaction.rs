//! A bundle of the plans that were missed, with none of the user's names or literals.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use itertools::Itertools;
use spoolcast_algebra::Name;
use spoolcast_catalog::{Statistics, System};
use spoolcast_model::steps::{Input, Join, Lock, MoreJoin, Output, Plan, Sort, Step};
use spoolcast_report::{is_column, prose, words};
use spoolcast_sql::Redaction;

use super::Score;
use super::case::Scored;
use super::definitions::words_of;
use super::tally::MissKind;
use crate::input::{Bundle, Source};
use crate::planner::Planner;
use crate::workload::bundle::{TODAY_SHOWS, needs_today};

/// What stands for a condition of a real plan. The statement has it.
const LEFT_OUT: &str = "...";

/// The misses of a score, fit to be sent.
#[derive(Clone, Debug)]
pub struct RedactedMisses {
    /// A numbered folder for each plan that was not wholly right. Scoring it gives the misses again. It has no
    /// sources if nothing was missed.
    pub bundle: Bundle,
    /// One for each plan that has other misses in the bundle, and for each whose folder gives its dates away.
    pub warnings: Vec<String>,
}

impl Score {
    /// Each wrong plan with its statement, its settings, and the definitions and statistics of its own tables. Each
    /// plan is redacted with a new secret, and then scored again by the default planner.
    pub fn redacted_misses(&self) -> RedactedMisses {
        let mut sources = Vec::new();
        let mut warnings = Vec::new();
        for (plan, number) in self.scored.iter().filter(|plan| !plan.is_right).zip(1_usize..) {
            let files = files_of(plan).map(|(name, text)| Source::new(format!("{number}/{name}"), text));
            let again = Planner::default().score(Bundle::new(BTreeMap::new(), files.to_vec()).inputs());
            if !again.is_ok_and(|again| again.scored.iter().map(kinds_of_miss).eq([kinds_of_miss(plan)])) {
                warnings.push(format!("{}: redaction changes the misses of this plan (folder {number})", plan.origin));
            }
            if needs_today(&plan.case.statement) {
                warnings.push(format!("{}: {TODAY_SHOWS} (folder {number})", plan.origin));
            }
            sources.extend(files);
        }
        RedactedMisses { bundle: Bundle::new(BTreeMap::new(), sources), warnings }
    }
}

/// The misses of a plan, without any name.
fn kinds_of_miss(plan: &Scored) -> Vec<String> {
    let kinds = MissKind::of(std::slice::from_ref(plan));
    kinds
        .iter()
        .map(|kind| format!("{} {} {} {}", kind.aspect, kind.real, kind.predicted, kind.misses.len()))
        .sorted()
        .collect()
}

fn files_of(plan: &Scored) -> [(&'static str, String); 5] {
    let statement = &plan.case.statement;
    let catalog = &statement.catalog;
    let (definitions, words) = plan.needs();
    let schema = definitions.iter().map(|definition| definition.text.trim_end_matches(';')).join("\n;\n");
    let database = catalog.database.iter().map(|name| format!("DATABASE {};\n", spoolcast_sql::name(name)));
    let query = database.chain([statement.text().to_owned()]).join("");
    let tables =
        catalog.tables_and_join_indexes().filter(|(_, table)| words_of(table.name.name.as_str()).is_subset(&words));
    let statistics =
        tables.map(|(id, table)| (table.name.clone(), Statistics::clone(catalog.statistics(id)))).collect_vec();

    let redaction = Redaction::new(&[&schema, &query], &statistics, RandomState::new().hash_one(()));
    [
        ("system.toml", settings(&redaction.system(&catalog.system), needs_today(statement))),
        ("statistics.sql", statistics.iter().map(|(table, known)| redaction.statistics(table, known)).join("\n")),
        ("schema.sql", redaction.script(&schema)),
        ("case.sql", redaction.script(&query)),
        ("case.txt", prose(&PlanRedaction(&redaction).plan(&plan.real))),
    ]
}

/// Those that differ from the defaults, the AMPs in any case, and the date only if it is needed.
fn settings(system: &System, needs_today: bool) -> String {
    let mut text = String::new();
    for ((key, value), (_, default)) in system.settings().into_iter().zip(System::default().settings()) {
        let is_kept = if key == "today" { needs_today } else { key == "amps" || value != default };
        if is_kept && let Some(value) = value {
            text += &format!("{key} = {value}\n");
        }
    }
    text
}

/// Rebuilds a real plan from the fields that are known to be safe, so that nothing else can get through: no text,
/// condition, note or map.
struct PlanRedaction<'a>(&'a Redaction);

impl PlanRedaction<'_> {
    fn plan(&self, real: &Plan) -> Plan {
        let steps = real.steps.iter().map(|step| self.step(step)).collect();
        Plan { steps, cost: real.cost, result_spool: real.result_spool, ..Plan::default() }
    }

    /// A table or a column, without its qualifiers.
    fn name(&self, name: &str) -> String {
        self.0.name(&Name::from(words::bare(name)))
    }

    /// An expression among them leaves all unsaid.
    fn columns(&self, keys: &[String]) -> Vec<String> {
        if keys.iter().all(|key| is_column(key)) { keys.iter().map(|key| self.name(key)).collect() } else { Vec::new() }
    }

    fn step(&self, real: &Step) -> Step {
        let more_join = |more: &MoreJoin| MoreJoin { input: self.input(&more.input), join: join(&more.join) };
        let lock =
            |lock: &Lock| Lock { table: self.name(&lock.table), severity: lock.severity, level: lock.level, map: None };
        Step {
            number: real.number,
            parallel: real.parallel,
            op: real.op,
            // The reader takes this from a list of its own, or it is the size of a TOP.
            detail: real.detail.clone(),
            amps: real.amps,
            inputs: real.inputs.iter().map(|input| self.input(input)).collect(),
            join: real.join.as_ref().map(join),
            more_joins: real.more_joins.iter().map(more_join).collect(),
            aggregation: real.aggregation,
            skipped_aggregation: real.skipped_aggregation,
            partial: real.partial,
            group_by: self.columns(&real.group_by),
            output: real.output.as_ref().map(|output| self.output(output)),
            more_outputs: real.more_outputs.iter().map(|output| self.output(output)).collect(),
            target: real.target.as_deref().map(|table| self.name(table)),
            fast_path: real.fast_path,
            rows: real.rows,
            confidence: real.confidence,
            locks: real.locks.iter().map(lock).collect(),
            cost: real.cost,
            goes_back_to: real.goes_back_to,
            ..Step::default()
        }
    }

    fn input(&self, real: &Input) -> Input {
        Input {
            spool: real.spool,
            last_use: real.last_use,
            table: real.table.as_deref().map(|table| self.name(table)),
            is_join_index: real.is_join_index,
            access: real.access,
            cylinder_index: real.cylinder_index,
            index_number: real.index_number,
            row_id_spool: real.row_id_spool,
            unique: real.unique,
            covering: real.covering,
            partitions: real.partitions,
            column_partitions: real.column_partitions,
            condition: real.condition.as_ref().map(|_| LEFT_OUT.to_owned()),
            hash_table_duplicated: real.hash_table_duplicated,
            ..Input::default()
        }
    }

    fn output(&self, real: &Output) -> Output {
        let sort = |sort: &Sort| Sort {
            order: sort.order,
            keys: self.columns(&sort.keys),
            distinct: sort.distinct,
            groups: sort.groups,
        };
        Output {
            spool: real.spool,
            geography: real.geography,
            hash_by: self.columns(&real.hash_by),
            randomly: real.randomly,
            to_few_amps: real.to_few_amps,
            rows: real.rows,
            bytes: real.bytes,
            hash_partitions: real.hash_partitions,
            confidence: real.confidence,
            sort: real.sort.as_ref().map(sort),
            ..Output::default()
        }
    }
}

fn join(real: &Join) -> Join {
    Join {
        hash_partitions: real.hash_partitions,
        dynamic_elimination: real.dynamic_elimination,
        in_memory: real.in_memory,
        ..Join::new(real.method, real.kind)
    }
}
