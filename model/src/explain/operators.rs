//! What a step does, in EXPLAIN's terms.

use itertools::Itertools;
use spoolcast_algebra::{ColumnSet, JoinKind, Size};

use super::describer::Describer;
use crate::physical::{self, Operator};
use crate::steps::{self, Aggregation, JoinMethod, MoreJoin, Op, Step};

impl Describer<'_> {
    /// Fills in what a step's operator decides. Its inputs must be there already.
    pub(super) fn describe_operator(&self, operator: &Operator, step: &mut Step) {
        match operator {
            Operator::Retrieve | Operator::FastDelete(_) => step.op = Op::Retrieve,
            // Constants need no input, so looking them up in a table is a retrieve.
            Operator::Join(_) if step.inputs.len() < 2 => step.op = Op::Retrieve,
            Operator::Join(join) => self.describe_join(join, step),
            Operator::RowIdJoin => {
                step.op = Op::Join;
                step.join = Some(steps::Join::new(JoinMethod::RowId, steps::JoinKind::Inner));
            }
            Operator::Sum { keys, global, partial, .. } => {
                self.describe_sum(if *global { Aggregation::Global } else { Aggregation::Local }, keys, step);
                step.partial = *partial;
            }
            Operator::Rollup { rollup, .. } => {
                self.describe_sum(Aggregation::Global, &rollup.keys.iter().map(|&(_, key)| key).collect(), step);
                step.detail = Some(format!("{} GROUPING SETS", rollup.sets.len()));
            }
            Operator::NullCheck { .. } => {
                self.describe_sum(Aggregation::Global, &ColumnSet::new(), step);
                step.detail = Some("NULL CHECK".into());
            }
            Operator::Window { window, .. } => {
                step.op = Op::Stat;
                step.group_by = self.column_names(&window.partition);
            }
            Operator::Top(top) => {
                step.op = Op::Stat;
                step.detail = Some(format!("TOP {}", size_text(&top.size)));
            }
            Operator::Sample(sample) => {
                step.op = Op::Sample;
                step.detail = Some(format!("SAMPLE {}", sample.sizes.iter().map(size_text).join(", ")));
            }
            Operator::Dispatch { values } => {
                step.op = Op::Other;
                step.detail = Some("DISPATCHER RETRIEVE".into());
                step.parameters = values.iter().map(|&(parameter, _)| self.text(parameter)).collect();
            }
            Operator::Lock => step.op = Op::Lock,
            Operator::End => {
                step.op = Op::Other;
                step.detail = Some("END TRANSACTION".into());
            }
        }
    }

    fn describe_sum(&self, aggregation: Aggregation, keys: &ColumnSet, step: &mut Step) {
        step.op = Op::Sum;
        step.aggregation = Some(aggregation);
        step.group_by = self.column_names(keys);
    }

    fn describe_join(&self, join: &physical::Join, step: &mut Step) {
        for (input, contexts) in step.inputs.iter_mut().zip(join.contexts) {
            input.contexts = contexts;
        }
        step.op = Op::Join;
        step.join = Some(self.join(join));
    }

    /// Gives the inputs of an n-way join, after its first two, their own joins.
    pub(super) fn describe_more_joins(&self, joins: &[physical::Join], step: &mut Step) {
        let inputs = step.inputs.drain(step.inputs.len() - joins.len()..);
        step.more_joins = inputs.zip(joins).map(|(input, join)| MoreJoin { input, join: self.join(join) }).collect();
    }

    fn join(&self, join: &physical::Join) -> steps::Join {
        steps::Join {
            method: join.method,
            kind: match join.kind {
                JoinKind::Inner => steps::JoinKind::Inner,
                JoinKind::Left | JoinKind::Single => steps::JoinKind::Left,
                JoinKind::Full => steps::JoinKind::Full,
                JoinKind::Semi => steps::JoinKind::Inclusion,
                JoinKind::Anti => steps::JoinKind::Exclusion,
            },
            condition: Some(self.spelled(join.on)),
            hash_partitions: join.hash_partitions,
            dynamic_elimination: join.dynamic_elimination,
            in_memory: join.in_memory,
        }
    }
}

fn size_text(size: &Size) -> String {
    /// A percentage is rounded to six places, which hides the error of its conversion to a float.
    const PLACES: f64 = 1e6;
    match size {
        Size::Rows(rows) => rows.to_string(),
        Size::Fraction(share) => format!("{} PERCENT", (100.0 * PLACES * share.to_f64()).round() / PLACES),
    }
}
