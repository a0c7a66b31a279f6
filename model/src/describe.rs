//! A physical plan in words: names, conditions, locks and notes.

mod notes;

use itertools::Itertools;
use spoolcast_algebra::{Action, Binding, ColumnSet, JoinKind, Rel, ScalarId, Size, SourceId, TableId};
use spoolcast_catalog::{Index, System, Table};

use crate::estimate::Relations;
use crate::estimate::{QueryContext, key_name};
use crate::physical::{self, Destination, Operator, Physical, Route, Rows, SpoolId, Stage, TableRead};
use crate::prepare::Prepared;
use crate::steps::{self, Access, Aggregation, Counted, Geography, Input, JoinMethod, Op, Output, Plan, Sort, Step};

/// The detail of the step that spoils a table's entries in the dictionary cache.
pub(crate) const SPOIL: &str = "SPOIL";

/// A change to this share of a table's rows spoils them (documented).
const SPOILING_SHARE: f64 = 0.1;

/// An index by its name, or else by its columns.
pub(crate) fn index_name(table: &Table, index: &Index) -> String {
    index
        .name
        .as_ref()
        .map_or_else(|| index.columns.iter().map(|&at| &table.columns[at].name).join(", "), ToString::to_string)
}

struct Describer<'a> {
    prepared: &'a Prepared,
    query: QueryContext<'a>,
    system: &'a System,
    physical: &'a Physical,
    relations: Relations<'a>,
    last_uses: Vec<Option<usize>>,
    /// For each source, the innermost view that it is read through.
    views: Vec<Option<String>>,
}

impl Prepared {
    /// A plan that was extracted or priced with this on `system`, as people and programs read it.
    pub fn describe(&self, physical: &Physical, system: &System) -> Plan {
        let (query, relations) = (self.query(), Relations::new(self.space()));
        let describer = Describer {
            prepared: self,
            query,
            system,
            physical,
            relations,
            last_uses: physical.last_uses(),
            views: views(self, physical),
        };
        let mut steps: Vec<Step> = (0..physical.steps.len()).map(|at| describer.step(at)).collect();
        for group in steps.chunk_by_mut(|a, b| a.number == b.number).filter(|group| group.len() > 1) {
            group.iter_mut().zip(1..).for_each(|(step, place)| step.parallel = Some(place));
        }
        describer.spoil(&mut steps);
        Plan {
            rows: Some(physical.rows),
            cost: physical.cost,
            steps,
            amp_count: Some(system.amps),
            result_spool: physical.result.map(|spool| physical.spool_number(spool)),
            notes: describer.notes(),
        }
    }
}

fn views(prepared: &Prepared, physical: &Physical) -> Vec<Option<String>> {
    let (space, offers) = (prepared.space(), &physical.choices.offers);
    let mut views = vec![None; space.symbols.sources().len()];
    let mut inside: Vec<Option<&spoolcast_algebra::View>> = vec![None; offers.len()];
    // An offer comes after its inputs.
    for (at, offer) in offers.iter().enumerate().rev() {
        match &space.rels.members(offer.class)[offer.member as usize] {
            Rel::Scan(source) => views[source.0 as usize] = inside[at].map(|view| view.name.to_string()),
            Rel::View { view, .. } => inside[at] = Some(view),
            _ => {}
        }
        physical.choices.inputs(offer).iter().for_each(|input| inside[input.offer as usize] = inside[at]);
    }
    views
}

impl Describer<'_> {
    fn text(&self, scalar: ScalarId) -> String {
        self.query.symbols.show(scalar).to_string()
    }

    fn names(&self, keys: &[ScalarId]) -> Vec<String> {
        keys.iter().map(|&key| key_name(self.query.symbols, key)).collect()
    }

    fn column_names(&self, columns: &ColumnSet) -> Vec<String> {
        columns.iter().map(|column| key_name(self.query.symbols, self.query.symbols.read(column))).collect()
    }

    fn condition(&self, stages: &[Stage]) -> Option<String> {
        let conditions = stages
            .iter()
            .filter_map(|stage| if let Stage::Filter(condition) = stage { Some(self.text(*condition)) } else { None });
        match &conditions.collect_vec()[..] {
            [] => None,
            [one] => Some(one.clone()),
            several => Some(several.iter().map(|condition| format!("({condition})")).join(" AND ")),
        }
    }

    /// The table that the statement changes.
    fn target(&self) -> Option<TableId> {
        match self.prepared.space().action {
            Action::Select { .. } => None,
            Action::Insert { table, .. } => Some(table),
            Action::Update { target, .. }
            | Action::Delete { target, .. }
            | Action::Merge { target, .. }
            | Action::CollectStatistics { target, .. } => Some(self.query.symbols[target].table),
        }
    }

    fn step(&self, at: usize) -> Step {
        let built = &self.physical.steps[at];
        let counts = built.total.iter().zip(built.fullest.iter()).filter(|((_, total), _)| *total > 0.0);
        let mut outputs = self.physical.writes(built).map(|spool| self.output(spool));
        let mut step = Step {
            number: built.number,
            amps: Some(built.amps),
            inputs: built.inputs.iter().filter_map(|input| self.input(at, input)).collect(),
            condition: self.condition(&built.stages),
            output: outputs.next(),
            more_outputs: outputs.collect(),
            cost: built.cost,
            repeats: (built.repeats != 1.0).then_some(built.repeats),
            wait_s: Some(built.wait),
            tasks: Some(built.tasks),
            work: counts.map(|((kind, total), (_, fullest))| Counted { kind, total, fullest }).collect(),
            locks: self.locks(built),
            ..Step::default()
        };
        self.operator(built, &mut step);
        if built.destination == Destination::Action {
            self.action(built, &mut step);
        }
        step.notes = self.step_notes(at);
        step
    }

    fn operator(&self, built: &physical::Step, step: &mut Step) {
        let size = |size: &Size| match size {
            Size::Rows(rows) => rows.to_string(),
            Size::Fraction(share) => format!("{} PERCENT", (1e8 * share.to_f64()).round() / 1e6),
        };
        let summed = |step: &mut Step, global: bool, keys: &ColumnSet| {
            step.aggregation = Some(if global { Aggregation::Global } else { Aggregation::Local });
            step.group_by = self.column_names(keys);
            Op::Sum
        };
        (step.op, step.detail) = match &built.operator {
            Operator::Retrieve => (Op::Retrieve, None),
            // Constants need no input, so looking them up in a table is a retrieve.
            Operator::Join(_) if step.inputs.len() < 2 => (Op::Retrieve, None),
            Operator::Join(join) => {
                step.join = Some(self.join(join, step));
                (Op::Join, None)
            }
            Operator::RowIdJoin => {
                step.join = Some(steps::Join::new(JoinMethod::RowId, steps::JoinKind::Inner));
                (Op::Join, None)
            }
            Operator::Sum { keys, calls, global } => {
                (summed(step, *global, keys), self.is_partial(calls).then(|| "PARTIAL".into()))
            }
            Operator::Rollup { rollup, .. } => {
                let keys = rollup.keys.iter().map(|&(_, key)| key).collect();
                (summed(step, true, &keys), Some(format!("{} GROUPING SETS", rollup.sets.len())))
            }
            Operator::NullCheck { .. } => (summed(step, true, &ColumnSet::new()), Some("NULL CHECK".into())),
            Operator::Window { window, .. } => {
                step.group_by = self.column_names(&window.partition);
                (Op::Stat, None)
            }
            Operator::Top(top) => (Op::Stat, Some(format!("TOP {}", size(&top.size)))),
            Operator::Sample(sample) => {
                (Op::Sample, Some(format!("SAMPLE {}", sample.sizes.iter().map(size).join(", "))))
            }
            Operator::Lock => (Op::Lock, None),
            Operator::End => (Op::Other, Some("END TRANSACTION".into())),
        };
    }

    /// Whether these are partial results, which a rule has put below a join for a later step to finish.
    fn is_partial(&self, calls: &[Binding]) -> bool {
        let symbols = self.query.symbols;
        let sums = self
            .physical
            .steps
            .iter()
            .filter_map(|step| if let Operator::Sum { calls, .. } = &step.operator { Some(calls) } else { None });
        let is_finished = |partial: &Binding| {
            sums.clone().flatten().any(|call| symbols[call.scalar].columns.contains(partial.column))
        };
        !calls.is_empty() && calls.iter().all(|call| symbols[call.column].name.as_str().is_empty() && is_finished(call))
    }

    fn join(&self, join: &physical::Join, step: &mut Step) -> steps::Join {
        step.inputs.iter_mut().zip(join.contexts).for_each(|(input, contexts)| input.contexts = contexts);
        let kind = match join.kind {
            JoinKind::Inner => steps::JoinKind::Inner,
            JoinKind::Left | JoinKind::Single => steps::JoinKind::Left,
            JoinKind::Full => steps::JoinKind::Full,
            JoinKind::Semi => steps::JoinKind::Inclusion,
            JoinKind::Anti => steps::JoinKind::Exclusion,
        };
        let physical::Join { method, hash_partitions, dynamic_elimination, .. } = *join;
        steps::Join { method, kind, condition: Some(self.text(join.on)), hash_partitions, dynamic_elimination }
    }

    /// Makes a step the one that changes the target.
    fn action(&self, built: &physical::Step, step: &mut Step) {
        let from_spool = built.reads().next().is_some();
        let (op, detail) = match self.prepared.space().action {
            Action::Insert { .. } => (Op::Merge, (!from_spool).then_some("INSERT")),
            Action::Update { .. } => (Op::Update, from_spool.then_some("MERGE UPDATE")),
            Action::Delete { .. } => (Op::Delete, from_spool.then_some("MERGE DELETE")),
            Action::Merge { upsert: true, .. } => (Op::Update, Some("UPSERT")),
            Action::Merge { .. } => (Op::Merge, Some("MERGE INTO")),
            Action::Select { .. } | Action::CollectStatistics { .. } => (Op::Other, Some("COLLECT STATISTICS")),
        };
        (step.op, step.detail) = (op, detail.map(String::from));
        step.condition = step.join.take().and_then(|join| join.condition).or(step.condition.take());
        step.target = self.target().map(|table| self.query.catalog.table(table).name.to_string());
        step.rows = Some(self.physical.rows);
        step.confidence = Some(self.prepared.estimates[self.prepared.space().root].confidence);
    }

    /// Adds the step that spoils the dictionary cache, after new statistics or a large change.
    fn spoil(&self, steps: &mut Vec<Step>) {
        let (Some(table), Some(end)) =
            (self.target(), steps.last_mut().filter(|step| step.op == Op::Other && step.target.is_none()))
        else {
            return;
        };
        let collects = matches!(self.prepared.space().action, Action::CollectStatistics { .. });
        if collects
            || self.physical.rows >= SPOILING_SHARE * self.query.catalog.statistics(table).row_count().unwrap_or(0.0)
        {
            let (detail, target) = (Some(SPOIL.into()), Some(self.query.catalog.table(table).name.to_string()));
            let cost = steps::Cost { elapsed_s: Some(0.0), cpu_s: Some(0.0), io: Some(0.0), spool_bytes: Some(0.0) };
            let spoil = Step { number: end.number, detail, target, cost, ..Step::default() };
            end.number += 1;
            steps.insert(steps.len() - 1, spoil);
        }
    }

    fn input(&self, step: usize, input: &physical::Input) -> Option<Input> {
        let read = match &input.rows {
            Rows::Spool(spool) => {
                let last_use = self.last_uses[spool.0 as usize] == Some(step);
                Input { spool: Some(self.physical.spool_number(*spool)), last_use, ..Input::default() }
            }
            Rows::Table(read) => self.table(read),
            Rows::Unit | Rows::Empty(_) => return None,
        };
        Some(Input { condition: self.condition(&input.stages), ..read })
    }

    fn table(&self, read: &TableRead) -> Input {
        let (source, table) = (&self.query.symbols[read.source], self.query.table(read.source));
        let index = match read.access {
            Access::PrimaryIndex if read.join_index.is_none() => table.primary_index.as_ref(),
            _ => read.index.map(|at| &table.secondary_indexes[at]),
        };
        let copy = read.join_index.map(|at| format!("join index {}", table.join_indexes[at].name));
        Input {
            table: Some(table.name.to_string()),
            alias: Some(source.label().to_string()),
            view: self.views[read.source.0 as usize].clone(),
            access: Some(read.access),
            index: copy.or_else(|| index.map(|index| index_name(table, index))),
            unique: index.is_some_and(|index| index.unique),
            covering: read.covering || read.join_index.is_some(),
            partitions: read.partitions,
            defined_partitions: read.partitions.and(table.partitioning.as_ref()).map(|by| by.count()),
            column_partitions: table.column_partitioned.then(|| self.columns_read(read.source)),
            ..Input::default()
        }
    }

    fn columns_read(&self, source: SourceId) -> u64 {
        let scan = self.prepared.bases.iter().find(|base| base.source == source).map(|base| base.scan);
        scan.map_or(1, |scan| self.query.classes[scan].needed.len().max(1) as u64)
    }

    fn output(&self, id: SpoolId) -> Output {
        let spool = &self.physical[id];
        let (geography, hash_by) = match &spool.route {
            Route::Local => (Geography::Local, Vec::new()),
            Route::Hashed(keys) => (Geography::Redistributed, self.names(keys)),
            Route::Duplicated => (Geography::Duplicated, Vec::new()),
            Route::Scattered => (Geography::Redistributed, Vec::new()),
            Route::Owner { source, .. } => {
                (Geography::Redistributed, vec![format!("{}.ROWID", self.query.symbols[*source].label())])
            }
        };
        Output {
            spool: self.physical.spool_number(id),
            geography: Some(geography),
            hash_by,
            rows: Some(spool.rows.round()),
            bytes: Some(spool.bytes.round()),
            hash_partitions: spool.hash_partitions,
            skew: Some(spool.skew),
            skew_cause: spool.skew_cause,
            skew_range: self.skew_range(spool),
            confidence: Some(spool.confidence),
            sort: spool.sort.as_ref().map(|(order, keys)| Sort {
                order: *order,
                keys: self.names(keys),
                distinct: spool.distinct.is_some(),
            }),
            aliases: self.relations.of(spool.class).aliases.iter().map(ToString::to_string).collect(),
        }
    }
}
