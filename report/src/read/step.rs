//! Reads one step.

use spoolcast_model::steps::{
    Access, Aggregation, Amps, Input, Join, JoinKind, JoinMethod, Lock, LockLevel, Op, Severity, Step,
};
use strum::VariantArray;

use super::figures::{count, duration};
use super::masked::Masked;
use super::outline::Paragraph;
use super::{source, spools};
use crate::join_methods::described_method;

/// The verbs of steps, each before any that it contains, with the detail that it implies.
const VERBS: [(&str, Op, Option<&str>); 15] = [
    ("RETRIEVE", Op::Retrieve, None),
    ("JOIN", Op::Join, None),
    ("SUM", Op::Sum, None),
    ("STAT FUNCTION", Op::Stat, None),
    ("SAMPLING", Op::Sample, None),
    ("MERGE DELETE", Op::Delete, Some("MERGE DELETE")),
    ("MERGE UPDATE", Op::Update, Some("MERGE UPDATE")),
    ("MERGE", Op::Merge, None),
    ("INSERT", Op::Merge, Some("INSERT")),
    ("UPDATE", Op::Update, None),
    ("DELETE", Op::Delete, None),
    ("SORT", Op::Other, Some("SORT")),
    ("ABORT", Op::Other, Some("ABORT test")),
    ("COLLECT STATISTICS", Op::Other, Some("COLLECT STATISTICS")),
    ("HOUSEKEEPING", Op::Other, None),
];

/// Steps that touch no rows, by a phrase of theirs.
const CHORES: [(&str, &str); 5] = [
    ("end transaction", "END TRANSACTION"),
    ("we spoil the", "SPOIL"),
    ("we flush the", "flush caches"),
    ("create the table header", "create table header"),
    ("we drop the table header", "drop table header"),
];

/// Words in a join's description, with the kind that the first one found names.
const JOIN_KINDS: [(&str, JoinKind); 9] = [
    ("exclusion", JoinKind::Exclusion),
    ("minus", JoinKind::Exclusion),
    ("inclusion", JoinKind::Inclusion),
    ("intersect", JoinKind::Inclusion),
    ("exists", JoinKind::Inclusion),
    ("left", JoinKind::Left),
    ("right", JoinKind::Right),
    ("full", JoinKind::Full),
    ("outer", JoinKind::Left),
];

pub(super) fn read(paragraph: &Paragraph) -> Step {
    let masked = Masked::new(paragraph.text);
    let text = &masked.text;
    let mut step = Step {
        number: paragraph.number,
        parallel: paragraph.branch,
        text: Some(paragraph.text.to_owned()),
        ..Step::default()
    };
    if regex!(r"(?i)^(?:\w+,? )?we lock\b").is_match(text) {
        step.op = Op::Lock;
        step.locks =
            regex!(r"(?i)\bwe lock ").split(text).skip(1).filter_map(|clause| read_lock(&masked, clause)).collect();
    } else if !read_action(&masked, &mut step) {
        step.detail = first_meaning(text, &CHORES).map(str::to_owned);
        step.not_understood = step.detail.is_none();
        step.target = regex!(r"(?i)cache for the table (\S+)\.").captures(text).map(|found| masked.reveal(&found[1]));
    }
    read_join(&masked, &mut step);
    spools::read(&masked, &mut step);
    if let Some(found) = regex!(r"(?i)results are computed (locally|globally)").captures(text) {
        step.aggregation =
            Some(if found[1].eq_ignore_ascii_case("locally") { Aggregation::Local } else { Aggregation::Global });
    }
    let captured =
        |phrase: &regex::Regex| phrase.captures(text).and_then(|found| found.get(1)).map(|part| part.as_str());
    step.group_by = captured(regex!(r"(?i)(?:grouping|partitioning) by field ?1 ?(⟦\d+⟧)"))
        .map(|keys| masked.list(keys))
        .unwrap_or_default();
    step.condition = captured(regex!(r"(?i)keeping the results with a condition of (⟦\d+⟧)"))
        .map(|condition| masked.reveal(condition));
    step.repeats = captured(regex!(r"(?i)step runs about ([\d,]+) times")).and_then(count);
    step.cost.elapsed_s = captured(regex!(r"(?i)estimated time for this step is (.*)")).and_then(duration);
    step
}

/// The meaning of the first of some phrases that the text has.
fn first_meaning<T: Copy>(text: &str, table: &[(&str, T)]) -> Option<T> {
    let text = text.to_lowercase();
    table.iter().find(|(phrase, _)| text.contains(phrase)).map(|&(_, meaning)| meaning)
}

/// Reads "we do an all-AMPs RETRIEVE step from ...". Returns whether the verb is known.
fn read_action(masked: &Masked, step: &mut Step) -> bool {
    let opening = regex!(
        r"(?i)^(?:\w+,? )?we (?:do|perform) (?:an? )?(?:(all|single|one|two|group|few|\d+)[- ]{0,2}AMPs? )?(?:\([^)]*\) )?(?:partial )?"
    );
    let Some(found) = opening.captures(&masked.text) else { return false };
    step.amps = found.get(1).map(|amps| match &*amps.as_str().to_lowercase() {
        "all" => Amps::All,
        "single" | "one" | "1" => Amps::One,
        "two" | "2" => Amps::Two,
        _ => Amps::Group,
    });
    let rest = &masked.text[found.get_match().end()..];
    let verb =
        VERBS.iter().find(|(verb, ..)| rest.get(..verb.len()).is_some_and(|start| start.eq_ignore_ascii_case(verb)));
    let sentence = rest.split(". ").next().unwrap_or(rest);
    step.inputs = read_inputs(masked, sentence);
    let Some(&(verb, op, detail)) = verb else { return false };
    let stated = regex!(r"(?i)^ step \((.*?)\)(?: from| to| into|,|\.|$)")
        .captures(&rest[verb.len()..])
        .map(|found| masked.reveal(&found[1]));
    let upsert = regex!(r"(?i)cannot be found, then we do an insert").is_match(rest).then_some("UPSERT");
    step.op = op;
    step.detail = stated.or(upsert.or(detail).map(str::to_owned));
    if matches!(op, Op::Merge | Op::Update | Op::Delete) || verb == "COLLECT STATISTICS" {
        step.target = read_target(masked, sentence).or_else(|| step.inputs.first()?.table.clone());
    }
    true
}

/// The inputs that a step's first sentence names, from its verb on. The right one of a join is not among them.
fn read_inputs(masked: &Masked, sentence: &str) -> Vec<Input> {
    let lead = regex!(r"(?i)^[a-z ]*?\bof ((?:a single|\d+) partitions? .*)|^.*?\bfrom (.*)|^sort to \w+ (spool.*)");
    let Some(found) = lead.captures(sentence) else { return Vec::new() };
    let (_, [inputs]) = found.extract();
    inputs.split(", and from ").filter_map(|text| source::read(masked, text)).collect()
}

/// The table in "MERGE step into t from ...".
fn read_target(masked: &Masked, sentence: &str) -> Option<String> {
    let before_inputs = regex!(r"(?i)\bfrom\b").split(sentence).next()?;
    let found = regex!(r"(?i)\b(?:into|to) (.*)").captures(before_inputs)?;
    source::read(masked, &found[1])?.table
}

fn read_join(masked: &Masked, step: &mut Step) {
    let text = &masked.text;
    if let Some(right) = regex!(r"(?i)which is joined to (.*)").captures(text) {
        step.inputs.extend(source::read(masked, &right[1]));
    }
    let described = regex!(r"(?i)(?:(?:left|right|full) outer )?joined using an? [^.,]*?join(?: of (\d+) partitions)?");
    let Some(found) = described.captures(text) else { return };
    let Some(method) = described_method(&found[0]) else {
        step.not_understood = true;
        return;
    };
    let single = regex!(r"(?i)single partition").is_match(&found[0]).then_some(1);
    let conditions = regex!(r"(?i)join condition of ?(⟦\d+⟧)").captures(text);
    step.op = Op::Join;
    step.join = Some(Join {
        condition: conditions.map(|found| masked.reveal(&found[1])),
        hash_partitions: found.get(1).and_then(|n| n.as_str().parse().ok()).or(single),
        dynamic_elimination: regex!(r"(?i)dynamic (?:row )?partition elimination").is_match(text),
        ..Join::new(method, first_meaning(&found[0], &JOIN_KINDS).unwrap_or(JoinKind::Inner))
    });
    if let (JoinMethod::RowId, [_, right]) = (method, &mut step.inputs[..])
        && right.table.is_some()
    {
        right.access = Some(Access::RowId);
    }
}

/// Reads what follows "we lock".
fn read_lock(masked: &Masked, clause: &str) -> Option<Lock> {
    const LEVELS: [(&str, LockLevel); 4] = [
        ("deadlock", LockLevel::Proxy),
        ("to prevent", LockLevel::Proxy),
        ("partition", LockLevel::Partition),
        ("hash", LockLevel::RowHash),
    ];
    let found = regex!(
        r"(?ix) ^ (?:a\ distinct\ )? (?P<locked>\S+) .*?
        \ for\ (?:single\ )? (?P<severity>access|read|write|exclusive) (?P<level>.*?)
        (?: deadlock\ for\ (?P<guarded>\S+) .* )? $"
    )
    .captures(clause)?;
    // A lock on a pseudo table counts as one on the table that it guards.
    let table = found.name("guarded").map_or(&found["locked"], |table| table.as_str());
    Some(Lock {
        table: masked.reveal(table.trim_end_matches(['.', ','])),
        severity: Severity::VARIANTS
            .iter()
            .copied()
            .find(|severity| found["severity"].eq_ignore_ascii_case(severity.into()))?,
        level: first_meaning(&found["level"], &LEVELS).unwrap_or(LockLevel::Table),
        map: None,
    })
}
