//! What EXPLAIN says of the spools that a step writes.

use itertools::Itertools;
use spoolcast_model::steps::{Amps, Geography, Op, Order, Output, Sort};

use super::figures::estimate;
use super::step::StepProse;

impl StepProse<'_> {
    /// Starts with a spool's name, to end a sentence such as "The result goes into".
    pub(super) fn spools(&self) -> String {
        let outputs = self.step.outputs().collect_vec();
        match outputs[..] {
            [output] if self.step.op == Op::Sum && !is_moved(output) => {
                format!("Spool {}{}.{}", output.spool, self.in_map(&output.map), self.sort_and_size(output))
            }
            [output] => {
                let place = self.place(output).map(|place| format!(", which is {place}")).unwrap_or_default();
                format!("{}{place}.{}", self.heading(output), self.sort_and_size(output))
            }
            _ => {
                let mut text = outputs.iter().map(|output| self.heading(output)).join(" and ") + ".";
                for output in outputs {
                    text.extend(self.place(output).map(|place| format!(" Spool {} is {place}.", output.spool)));
                    text += &self.sort_and_size(output);
                }
                text
            }
        }
    }

    /// `Spool 2 (all_amps)`.
    fn heading(&self, output: &Output) -> String {
        let amps = match self.step.amps {
            Some(Amps::One | Amps::Two) if !is_moved(output) => "one-amp",
            Some(Amps::Group) if !is_moved(output) => "group_amps",
            // Only the AMPs that have rows of the result need to send any.
            _ if output.to_few_amps || self.plan.result_spool == Some(output.spool) => "group_amps",
            _ => "all_amps",
        };
        let mut text = format!("Spool {} ({amps})", output.spool);
        if output.compressible {
            text += " (compressed columns allowed)";
        }
        if let Some(partitions @ 2..) = output.hash_partitions {
            text += &format!(" fanned out into {partitions} hash join partitions");
        }
        text
    }

    /// What follows "which is".
    fn place(&self, output: &Output) -> Option<String> {
        let map = self.in_map(&output.map);
        let amps = if output.to_few_amps { "few" } else { "all" };
        let is_by_rowkey = output.sort.as_ref().is_some_and(|sort| sort.order == Order::RowKey);
        Some(match output.geography? {
            Geography::Local if matches!(self.step.amps, Some(Amps::One | Amps::Two)) => {
                "built locally on that AMP".to_owned()
            }
            Geography::Local => "built locally on the AMPs".to_owned(),
            Geography::Duplicated => format!("duplicated on all AMPs{map}"),
            Geography::Redistributed if output.randomly => format!("redistributed randomly to all AMPs{map}"),
            Geography::Redistributed if output.hash_by.is_empty() => {
                format!("redistributed by hash code to {amps} AMPs{map}")
            }
            Geography::Redistributed => {
                let by = if is_by_rowkey { "rowkey" } else { "hash code" };
                format!("redistributed by the {by} of ({}) to {amps} AMPs{map}", output.hash_by.join(", "))
            }
        })
    }

    fn sort_and_size(&self, output: &Output) -> String {
        let mut text = output.sort.as_ref().map(|sort| sort_sentence(output, sort)).unwrap_or_default();
        if output.uncached {
            let kind = if self.step.op == Op::Sum { "aggregate" } else { "result" };
            text += &format!(" The {kind} spool file will not be cached in memory.");
        }
        if let Some(rows) = output.rows {
            text +=
                &format!(" The size of Spool {} {}.", output.spool, estimate(output.confidence, rows, output.bytes));
        }
        text
    }
}

pub(super) fn is_moved(output: &Output) -> bool {
    matches!(output.geography, Some(Geography::Redistributed | Geography::Duplicated))
}

fn sort_sentence(output: &Output, sort: &Sort) -> String {
    let spool = format!("Spool {}", output.spool);
    let keys = if sort.keys.is_empty() { String::new() } else { format!(" ({})", sort.keys.join(", ")) };
    // A redistribution has just named the keys.
    let names_keys = !keys.is_empty() && output.geography != Some(Geography::Redistributed);
    let how = match sort.order {
        Order::RowHash if names_keys => format!("order {spool} by the hash code of{keys}"),
        Order::RowHash => format!("order {spool} by row hash"),
        Order::RowKey => format!("partition {spool} by rowkey"),
        Order::RowId => format!("order {spool} by row id"),
        Order::Key => format!("order {spool} by the sort key in spool field1{keys}"),
    };
    match sort {
        Sort { groups: true, .. } => {
            format!(" Then we do a SORT/GROUP to {how} and non-aggregate fields grouping duplicate rows.")
        }
        Sort { distinct: true, order: Order::RowHash | Order::RowKey, .. } => {
            format!(" Then we do a SORT to {how} and the sort key in spool field1 eliminating duplicate rows.")
        }
        Sort { distinct: true, .. } => format!(" Then we do a SORT to {how} eliminating duplicate rows."),
        _ => format!(" Then we do a SORT to {how}."),
    }
}
