//! The numbered prose of EXPLAIN. It keeps to Teradata's phrases, and adds aliases, partition counts and skew.

use itertools::Itertools;
use spoolcast_model::steps::{
    Access, Aggregation, Amps, Confidence, Geography, Input, Join, JoinKind, Lock, LockLevel, Op, Order, Output, Plan,
    Sort, Step,
};

use crate::join_methods;
use crate::words::{self, count};

/// About as wide as Teradata prints it.
const LINE_WIDTH: usize = 78;

/// The details that EXPLAIN uses as the verb of their step.
const VERB_DETAILS: [&str; 5] = ["MERGE DELETE", "MERGE UPDATE", "INSERT", "SORT", "COLLECT STATISTICS"];

/// A plan as EXPLAIN would word it. [`read_explain`](crate::read_explain) reads it back.
pub fn prose(plan: &Plan) -> String {
    let mut text = String::new();
    let groups = plan.steps.chunk_by(|a, b| a.number == b.number && b.parallel.is_some()).collect_vec();
    for (at, group) in groups.iter().enumerate() {
        let first = &group[0];
        let we = match at {
            _ if at + 1 == groups.len() && first.detail.as_deref() == Some("END TRANSACTION") => "Finally, we",
            0 => "First, we",
            1 => "Next, we",
            _ => "We",
        };
        let label = format!("{:3}) ", first.number);
        if first.parallel.is_none() {
            text += &paragraph(&label, &step_sentences(first, we));
            continue;
        }
        text += &paragraph(&label, &format!("{we} execute the following steps in parallel."));
        for step in *group {
            text += &paragraph(&format!("{:8}) ", step.parallel.unwrap_or(1)), &step_sentences(step, "We"));
        }
    }
    text + &paragraph("  -> ", &closing_sentences(plan))
}

fn closing_sentences(plan: &Plan) -> String {
    let result = match plan.result_spool {
        Some(spool) => format!("The contents of Spool {spool} are sent back to the user"),
        None if plan.steps.iter().any(|step| step.target.is_none() && step.rows.is_some()) => {
            "The row is sent directly back to the user".to_owned()
        }
        None => "No rows are returned to the user".to_owned(),
    };
    let mut text = format!("{result} as the result of statement 1.");
    if let Some(seconds) = plan.cost.elapsed_s {
        text += &format!(" The total estimated time is {}.", duration(seconds));
    }
    text
}

fn paragraph(label: &str, text: &str) -> String {
    let indent = " ".repeat(label.len());
    let options = textwrap::Options::new(LINE_WIDTH)
        .initial_indent(label)
        .subsequent_indent(&indent)
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
    textwrap::fill(&text.replace(char::is_control, " "), options) + "\n"
}

/// `we` opens the first of them, as in "Next, we".
fn step_sentences(step: &Step, we: &str) -> String {
    if let Some(text) = &step.text {
        return text.clone();
    }
    if step.detail.as_deref() == Some("END TRANSACTION") {
        return format!("{we} send out an END TRANSACTION step to all AMPs involved in processing the request.");
    }
    if step.detail.as_deref() == Some("SPOIL") {
        let table = step.target.as_ref().map(|table| format!(" {}", quoted_name(table))).unwrap_or_default();
        return format!("{we} spoil the parser's dictionary cache for the table{table}.");
    }
    if !step.locks.is_empty() && step.op == Op::Lock {
        return format!("{we} {}.", step.locks.iter().map(lock_clause).join(", and we "));
    }
    let mut text = format!("{we} do {}", action(step));
    if !step.group_by.is_empty() {
        let verb = if step.op == Op::Sum { "grouping" } else { "partitioning" };
        text += &format!(", {verb} by field1 ({})", step.group_by.join(", "));
    }
    if let (Some(how), [left, right]) = (&step.join, &step.inputs[..]) {
        text += &format!(". {} and {} are {}", input_name(left), input_name(right), join_clause(how));
    }
    if let Some(condition) = &step.condition {
        text += &format!(", keeping the results with a condition of (\"{condition}\")");
    }
    text += &results(step);
    if let Some(rows) = step.rows {
        text += &format!(" The size {}.", estimate(step.confidence, rows, None));
    }
    if let Some(times) = step.repeats {
        text += &format!(" The step runs about {} times.", count(times));
    }
    if let Some(seconds) = step.cost.elapsed_s {
        text += &format!(" The estimated time for this step is {}.", duration(seconds));
    }
    text
}

fn lock_clause(lock: &Lock) -> String {
    let level = match lock.level {
        LockLevel::Table => "",
        LockLevel::Partition => " on a single partition",
        LockLevel::RowHash => " on a RowHash",
        LockLevel::Proxy => " on a reserved RowHash to prevent global deadlock",
    };
    format!("lock {} for {}{level}", quoted_name(&lock.table), lock.severity)
}

fn action(step: &Step) -> String {
    let amps = match step.amps {
        Some(Amps::All) => "an all-AMPs",
        Some(Amps::Group) => "a group-AMP",
        Some(Amps::Two) => "a two-AMP",
        Some(Amps::One) => "a single-AMP",
        None => "a",
    };
    let verb = match (step.op, step.detail.as_deref()) {
        (_, Some(detail)) if VERB_DETAILS.contains(&detail) => detail.to_owned(),
        (Op::Stat, _) => "STAT FUNCTION".to_owned(),
        (Op::Sample, _) => "SAMPLING".to_owned(),
        (Op::Other, _) => "HOUSEKEEPING".to_owned(),
        (op, _) => op.to_string().to_uppercase(),
    };
    let mut text = format!("{amps} {verb} step");
    if let Some(detail) = &step.detail
        && *detail != verb
    {
        text += &format!(" ({detail})");
    }
    if step.op == Op::Sum {
        text += " to aggregate";
    }
    if let Some(target) = &step.target {
        let is_read_too = step.inputs.first().is_some_and(|input| input.table.as_ref() == Some(target));
        if step.op == Op::Merge {
            text += &format!(" into {}", quoted_name(target));
        } else if !is_read_too {
            text += &format!(" to {}", quoted_name(target));
        }
    }
    if !step.inputs.is_empty() {
        let link = if step.op == Op::Join { ", which is joined to " } else { ", and from " };
        text += &format!(" from {}", step.inputs.iter().map(|input| input_clause(step, input)).join(link));
    }
    text
}

fn input_name(input: &Input) -> String {
    match input.spool {
        Some(spool) => format!("Spool {spool}"),
        None => quoted_name(input.table.as_deref().unwrap_or("?")),
    }
}

fn input_clause(step: &Step, input: &Input) -> String {
    let mut text = partitions_of(input);
    if let Some(partitions) = input.column_partitions {
        text += &format!("{partitions} column partitions of ");
    }
    text += &input_name(input);
    if let Some(alias) = words::own_alias(input) {
        text += &format!(" (alias {})", quoted_name(alias));
    }
    if let Some(view) = &input.view {
        text += &format!(" in view {}", quoted_name(view));
    }
    if input.last_use {
        text += " (Last Use)";
    }
    if let Some(path) = access_path(step, input) {
        text += &format!(" by way of {path}");
        if input.covering {
            text += " without accessing the base table";
        }
    }
    match &input.condition {
        Some(condition) => text + &format!(" with a condition of (\"{condition}\")"),
        None if input.spool.is_none() => text + " with no residual conditions",
        None => text,
    }
}

/// `3 partitions of `, or nothing for an input that has none.
fn partitions_of(input: &Input) -> String {
    let Some(partitions) = input.partitions else { return String::new() };
    let contexts = input.contexts.map(|contexts| format!(" ({contexts} contexts)")).unwrap_or_default();
    let reads_all = match input.access {
        Some(Access::AllRows) => true,
        Some(Access::Partitions) => false,
        _ => input.defined_partitions == Some(partitions),
    };
    if reads_all {
        format!("all {partitions} partitions{contexts} of ")
    } else if partitions == 1 {
        "a single partition of ".to_owned()
    } else {
        format!("{partitions} partitions{contexts} of ")
    }
}

/// What follows "by way of".
fn access_path(step: &Step, input: &Input) -> Option<String> {
    let index = input.index.as_ref().map(|index| format!(" \"{}\"", index.replace('"', ""))).unwrap_or_default();
    let is_match_scan = step.join.as_ref().is_some_and(|join| join_methods::wording(join.method).reads_by_match_scan);
    Some(match input.access {
        Some(Access::PrimaryIndex) if input.unique => format!("the unique primary index{index}"),
        Some(Access::PrimaryIndex) => format!("the primary index{index}"),
        Some(Access::UniqueIndex) => format!("unique index{index}"),
        Some(Access::SecondaryIndex) => format!("index{index}"),
        Some(Access::RowId) => "row ids".to_owned(),
        None if input.spool.is_none() => return None,
        None | Some(Access::AllRows | Access::Partitions) if is_match_scan => "a RowHash match scan".to_owned(),
        Some(Access::Partitions) => return None,
        None | Some(Access::AllRows) => "an all-rows scan".to_owned(),
    })
}

fn join_clause(join: &Join) -> String {
    let mut text = match join.kind {
        JoinKind::Inner => "joined using a".to_owned(),
        JoinKind::Left | JoinKind::Right | JoinKind::Full => format!("{} outer joined using a", join.kind),
        JoinKind::Inclusion | JoinKind::Exclusion => format!("joined using an {}", join.kind),
    };
    let method = words::method(join.method);
    text += &match join.hash_partitions {
        Some(1) => format!(" single partition {method} join"),
        Some(partitions) => format!(" {method} join of {partitions} partitions"),
        None => format!(" {method} join"),
    };
    if let Some(condition) = &join.condition {
        text += &format!(", with a join condition of (\"{condition}\")");
    }
    if join.dynamic_elimination {
        text += " enhanced by dynamic partition elimination";
    }
    text
}

/// The end of the step's first sentence, and all that is said of its spools.
fn results(step: &Step) -> String {
    let aggregation = step.aggregation.map(|aggregation| match aggregation {
        Aggregation::Local => ". Aggregate Intermediate Results are computed locally".to_owned(),
        Aggregation::Global => ". Aggregate Intermediate Results are computed globally".to_owned(),
    });
    let Some(output) = &step.output else { return aggregation.unwrap_or_default() + "." };
    let lead = match (aggregation, step.op) {
        (Some(aggregation), _) => aggregation + ", then placed in",
        (_, Op::Join) => ". The result goes into".to_owned(),
        (_, Op::Stat) => ". The result rows are put into".to_owned(),
        _ => " into".to_owned(),
    };
    let more = step.more_outputs.iter().map(|output| format!(" Other rows go into {}", spool_sentences(output, step)));
    format!("{lead} {}{}", spool_sentences(output, step), more.format(""))
}

/// Starts with the spool's name, to end a sentence such as "The result goes into".
fn spool_sentences(output: &Output, step: &Step) -> String {
    let name = format!("Spool {}", output.spool);
    let mut text = name.clone();
    if let Some(partitions @ 2..) = output.hash_partitions {
        text += &format!(" fanned out into {partitions} hash join partitions");
    }
    text += &match output.geography {
        None => ".".to_owned(),
        Some(Geography::Local) if step.amps == Some(Amps::One) => ", which is built locally on that AMP.".to_owned(),
        Some(Geography::Local) => ", which is built locally on the AMPs.".to_owned(),
        Some(Geography::Duplicated) => ", which is duplicated on all AMPs.".to_owned(),
        Some(Geography::Redistributed) if output.hash_by.is_empty() => {
            ", which is redistributed by hash code to all AMPs.".to_owned()
        }
        Some(Geography::Redistributed) => {
            format!(", which is redistributed by the hash code of ({}) to all AMPs.", output.hash_by.join(", "))
        }
    };
    if let Some(sort) = &output.sort {
        text += &sort_sentence(&name, sort);
    }
    if let Some(rows) = output.rows {
        text += &format!(" The size of {name} {}.", estimate(output.confidence, rows, output.bytes));
    }
    if let Some(skew @ words::NOTABLE_SKEW..) = output.skew {
        let cause =
            output.skew_cause.map(|cause| format!(", because of {}", words::skew_cause(cause))).unwrap_or_default();
        text += &format!(" The fullest AMP holds {skew:.1} times the mean{cause}.");
    }
    text
}

fn sort_sentence(spool: &str, sort: &Sort) -> String {
    let keys = if sort.keys.is_empty() { String::new() } else { format!(" ({})", sort.keys.join(", ")) };
    let how = match sort.order {
        Order::RowHash if keys.is_empty() => format!("order {spool} by row hash"),
        Order::RowHash => format!("order {spool} by the hash code of{keys}"),
        Order::RowKey if keys.is_empty() => format!("partition {spool} by rowkey"),
        Order::RowKey => format!("partition {spool} by the rowkey of{keys}"),
        Order::RowId => format!("order {spool} by row id"),
        Order::Key => format!("order {spool} by the sort key in spool field1{keys}"),
    };
    format!(" Then we do a SORT to {how}{}.", if sort.distinct { " eliminating duplicate rows" } else { "" })
}

fn estimate(confidence: Option<Confidence>, rows: f64, bytes: Option<f64>) -> String {
    let confidence =
        confidence.map(|level| format!(" with {} confidence", words::confidence(level))).unwrap_or_default();
    let bytes = bytes.map(|bytes| format!(" ({} bytes)", count(bytes))).unwrap_or_default();
    let rows = count(rows);
    let noun = if rows == "1" { "row" } else { "rows" };
    format!("is estimated{confidence} to be {rows} {noun}{bytes}")
}

fn duration(seconds: f64) -> String {
    let whole = seconds.round() as usize;
    match seconds {
        ..60.0 => format!("{seconds:.2} seconds"),
        ..3600.0 => format!("{} and {}", words::plural(whole / 60, "minute"), words::plural(whole % 60, "second")),
        _ => format!("{} and {}", words::plural(whole / 3600, "hour"), words::plural(whole % 3600 / 60, "minute")),
    }
}

fn quoted_name(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_$#.".contains(c));
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "")) }
}
