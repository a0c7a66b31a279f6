//! What a physical plan has in it, in words, so that a test can see which plans the harness reaches.

use std::fmt::Debug;

use recursive::recursive;
use spoolcast_algebra::{Op, ScalarId, SourceId, Symbols};
use spoolcast_model::Physical;
use spoolcast_model::physical::{Join, Operator, Route, Rows, Step};

/// The kinds of step, access and spool in a plan.
pub fn features(plan: &Physical, symbols: &Symbols) -> Vec<String> {
    let mut found = Vec::new();
    if !plan.loops.is_empty() {
        found.push("loop".into());
    }
    for step in &plan.steps {
        found.push(match &step.operator {
            Operator::Join(join) => format!("join {} {:?}", join.method, join.kind),
            Operator::Sum { global, .. } => format!("step Sum global={global}"),
            Operator::Window { global, .. } => format!("step Window global={global}"),
            operator => format!("step {}", variant_name(operator)),
        });
        if let Operator::Join(join) = &step.operator {
            found.extend(tables_in_place(plan, symbols, step, join));
            found.extend(join.on_amps_of.map(|_| "join on a group of AMPs".into()));
            found.extend(step.more_joins.first().map(|_| "join n-way".into()));
        }
        for read in step.table_reads() {
            found.push(format!("access {}", read.access));
            if symbols[read.source].name.name.as_str().ends_with("_copy") {
                found.push("access join_index".into());
            }
            if read.covering {
                found.push("access covering".into());
            }
        }
    }
    for spool in &plan.spools {
        found.push(format!("spool {}", variant_name(&spool.route)));
        if spool.split.is_some() {
            found.push("spool split".into());
        }
        if let Some(distinct) = spool.distinct {
            found.push(format!("spool distinct {distinct:?}"));
        }
    }
    found
}

/// How a join reads tables where they lie. Teradata's policy allows few of these ways.
fn tables_in_place(plan: &Physical, symbols: &Symbols, step: &Step, join: &Join) -> Vec<String> {
    let has_duplicate = step.inputs.iter().any(|input| match input.rows {
        Rows::Spool(spool) => matches!(plan[spool].route, Route::Duplicated),
        _ => false,
    });
    let geography = if has_duplicate { "beside a duplicate" } else { "in place" };
    let mut found = Vec::new();
    for read in step.table_reads() {
        found.push(format!("table {geography} {}", join.method));
        if translates_column_of(symbols, join.on, read.source) {
            found.push(format!("table {geography} translated"));
        }
    }
    found
}

#[recursive]
fn translates_column_of(symbols: &Symbols, scalar: ScalarId, source: SourceId) -> bool {
    let scalar = &symbols[scalar];
    if matches!(scalar.op, Op::Translate { .. }) {
        return scalar.columns.is_subset(&symbols[source].columns);
    }
    scalar.args.iter().any(|&argument| translates_column_of(symbols, argument, source))
}

fn variant_name(value: &dyn Debug) -> String {
    format!("{value:?}").chars().take_while(|letter| letter.is_alphabetic()).collect()
}
