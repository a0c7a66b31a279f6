//! The operations of steps with one input: aggregation, windows, TOP, SAMPLE and changes to tables.

use spoolcast_algebra::{Action, Assignment, Id, Matched, Rel, SourceId, TableId};

use super::{Costing, Travel, WORK_ONE, WORK_TWO};
use crate::access::row_width;
use crate::formulas::{Amount, Operation, larger, smaller};
use crate::meter::{Meter, Size};
use crate::steps::Amps;

/// How a SUM step brings each group together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Summing {
    /// Each group already lies on one AMP.
    Local,
    /// Each AMP aggregates its rows, and the partial groups are redistributed.
    Global,
    /// The rows are redistributed as they are, which pays when few share a group.
    Raw,
}

impl Costing<'_> {
    /// A SUM step after its input is read, with the spool that it writes. `member` is its place among all members.
    pub fn sum(&self, meter: &mut impl Meter, member: usize, summing: Summing, input: &Size, output: &Size) {
        let mut input = *input;
        if let Some(finer) = self.prepared.finer_groups.get(&member) {
            for &groups in finer {
                let groups = self.spread(groups, input.width, 0.0);
                self.group(meter, if summing == Summing::Local { summing } else { Summing::Global }, &input, &groups);
                self.arrive(meter, Travel::Stay, &groups);
                self.read_spool(meter, &groups);
            }
            let sets = if let Rel::Rollup { rollup, .. } = &self.query.classes.members[member] {
                rollup.sets.len()
            } else {
                1
            };
            input = self.spread(finer.iter().sum::<f64>() * sets as f64, input.width, 0.0);
        }
        self.group(meter, summing, &input, output);
        self.arrive(meter, Travel::Stay, output);
        if summing != Summing::Local {
            meter.hold(WORK_ONE);
            meter.hold(WORK_TWO);
        }
    }

    fn group(&self, meter: &mut impl Meter, summing: Summing, input: &Size, groups: &Size) {
        let mut received = *input;
        if summing != Summing::Local {
            let all = groups.total();
            let partial = |rows| if summing == Summing::Global { smaller(rows, all) } else { rows };
            let sent = Size { per_amp: input.per_amp.map(partial), width: groups.width, amps: input.amps };
            if summing == Summing::Global {
                meter.charge(input.amps, |amp| Operation::Aggregate { rows: input.rows(amp), groups: sent.on(amp) });
            }
            meter.charge(sent.amps, |amp| Operation::Send(sent.on(amp)));
            received = Size { per_amp: groups.per_amp.map(|rows| rows / all * sent.total()), ..*groups };
            meter.charge(received.amps, |amp| Operation::Receive(received.on(amp)));
        }
        meter.charge(received.amps, |amp| Operation::Aggregate { rows: received.rows(amp), groups: groups.on(amp) });
    }

    /// A STAT FUNCTION or SAMPLING step after its input is read. A `global` window needs a pass to find its ranges
    /// of values, and passes each AMP's totals on.
    pub fn analyse(&self, meter: &mut impl Meter, rel: &Rel, class: Id, global: bool, input: &Size) {
        let kept = self.prepared.rows(class);
        match rel {
            Rel::Window { window, .. } => {
                // Its rows go to a spool of its own, to be sorted.
                self.arrive(meter, Travel::Stay, input);
                self.sort(meter, input);
                self.read_spool(meter, input);
                let functions = window.calls.len() as f64;
                meter.charge(input.amps, |amp| Operation::Window { rows: input.rows(amp), functions });
                if global {
                    self.read_spool(meter, input);
                    meter.charge(input.amps, |_| Operation::Receive(Amount::default()));
                }
            }
            Rel::Top { .. } => {
                meter.charge(input.amps, |amp| Operation::Select {
                    rows: input.rows(amp),
                    kept: smaller(input.rows(amp), kept),
                });
                let sent = Amount::new(smaller(input.total(), kept * input.amps), input.width);
                meter.charge(1.0, |_| Operation::Receive(sent));
                meter.charge(1.0, |_| Operation::Select { rows: sent.rows, kept });
                meter.hold(WORK_ONE);
            }
            _ => {
                meter.charge(input.amps, |amp| Operation::Select { rows: input.rows(amp), kept: 0.0 });
                meter.charge(input.amps, |_| Operation::Receive(Amount::default()));
            }
        }
    }

    /// The step that adds a round of a recursive query, taken to be the size of its `seed`, to the result.
    pub fn append_round(&self, meter: &mut impl Meter, seed: Id) {
        let round = self.size(seed, Amps::All, 0.0);
        self.dispatch_to_all(meter);
        self.read_spool(meter, &round);
        self.arrive(meter, Travel::Stay, &round);
    }

    /// What the statement's action does with its rows, unless it returns them.
    pub fn act(&self, meter: &mut impl Meter, action: &Action, rows: &Size) {
        let table = |source: SourceId| self.query.symbols[source].table;
        match action {
            Action::Select { .. } => {}
            Action::Insert { table, .. } => self.change(meter, *table, rows, None, true),
            Action::Update { target, assignments, .. } => {
                self.change(meter, table(*target), rows, Some(assignments), true)
            }
            Action::Delete { target, .. } => self.change(meter, table(*target), rows, None, false),
            Action::Merge { target, matched, unmatched, .. } => {
                let assigned = if let (Matched::Update(assignments), []) = (matched, &unmatched[..]) {
                    Some(&assignments[..])
                } else {
                    None
                };
                self.change(meter, table(*target), rows, assigned, !matches!(matched, Matched::Delete));
            }
            Action::CollectStatistics { sets, .. } => {
                for set in sets {
                    let (groups, _) = self.prepared.estimates.grouped(self.query, self.prepared.space().root, set);
                    let groups = self.spread(groups, rows.width, 0.0);
                    self.group(meter, Summing::Global, rows, &groups);
                    self.sort(meter, &groups);
                }
            }
        }
    }

    /// Changes a table's rows, their fallback copies and their index rows. Without `assigned`, whole rows come or go.
    fn change(&self, meter: &mut impl Meter, id: TableId, rows: &Size, assigned: Option<&[Assignment]>, writes: bool) {
        let (table, statistics) = (self.query.catalog.table(id), self.query.catalog.statistics(id));
        let stored = statistics.row_count().unwrap_or(0.0);
        let touches = |columns: &[usize]| assigned.is_none_or(|all| all.iter().any(|a| columns.contains(&a.position)));
        let primary = table.primary_index.as_ref();
        let placed_by = || {
            primary
                .iter()
                .flat_map(|index| index.columns.clone())
                .chain(table.partitioning.iter().flat_map(|by| by.columns()))
        };
        let moves = assigned.is_some() && touches(&placed_by().collect::<Vec<_>>());
        // A SET table without a unique index compares each new row with the others of its row hash.
        let mut checks = 0.0;
        if let Some(index) = primary.filter(|_| writes && !table.multiset && table.keys().next().is_none()) {
            let mut columns = index.columns.clone();
            columns.sort_unstable();
            let values = statistics.on(&columns).and_then(|statistic| statistic.distinct);
            checks = values.map_or(1.0, |values| (stored + rows.total() / 2.0) / larger(values, 1.0));
        }
        let mut subtable = |width: f64, times: f64, elsewhere: bool, checks: f64| {
            for is_fallback in 0..=u8::from(table.fallback) {
                if elsewhere || is_fallback == 1 {
                    meter.charge(rows.amps, |amp| Operation::Send(Amount::new(rows.rows(amp), width)));
                    meter.charge(rows.amps, |amp| Operation::Receive(Amount::new(rows.rows(amp), width)));
                }
                meter.charge(rows.amps, |amp| {
                    let (rows, added) =
                        (rows.rows(amp), if assigned.is_none() && writes { rows.rows(amp) } else { 0.0 });
                    // An insert rewrites the blocks that it lands in, and fills new ones.
                    Operation::Change { rows: rows * times, stored_bytes: (stored / self.amps + added) * width, checks }
                });
            }
        };
        let twice = if assigned.is_some() { 2.0 } else { 1.0 };
        subtable(row_width(table, 0..table.columns.len()), if moves { 2.0 } else { 1.0 }, moves, checks);
        let mut spawns = table.fallback || moves;
        let indexes = table.secondary_indexes.iter().map(|index| (&index.columns[..], index.unique));
        let all: Vec<usize> = (0..table.columns.len()).collect();
        let copies =
            table.join_indexes.iter().map(|index| (index.copy.as_ref().map_or(&all[..], |copy| &copy.columns), true));
        for (columns, elsewhere) in indexes.chain(copies).filter(|(columns, _)| moves || touches(columns)) {
            subtable(row_width(table, columns.iter().copied()), twice, elsewhere, 0.0);
            spawns |= elsewhere;
        }
        if spawns {
            meter.hold(WORK_ONE);
        }
    }
}
