//! Reads how a step joins its inputs.

use itertools::Itertools;
use spoolcast_model::steps::{Access, Input, Join, JoinKind, JoinMethod, MoreJoin, Op, Step};

use super::masked::Masked;
use super::source;
use crate::join_methods::described_method;

/// Words in a join's description, with the kind that the first one found names.
const JOIN_KINDS: [(&str, JoinKind); 10] = [
    ("exclusion", JoinKind::Exclusion),
    ("minus", JoinKind::Exclusion),
    ("not exists", JoinKind::Exclusion),
    ("inclusion", JoinKind::Inclusion),
    ("intersect", JoinKind::Inclusion),
    ("exists", JoinKind::Inclusion),
    ("left", JoinKind::Left),
    ("right", JoinKind::Right),
    ("full", JoinKind::Full),
    ("outer", JoinKind::Left),
];

/// Adds the join, and the inputs after the first.
pub(super) fn read(masked: &Masked, step: &mut Step) {
    let text = &masked.text;
    if let Some(lead) = masked.take(regex!(r"(?i)which is joined (?:to )?"), text) {
        step.inputs.extend(source::read(masked, &text[lead.get_match().end()..]));
    }
    let description = regex!(
        r"(?ix) (?: (?:spool\ \d+|\S+)\ and\ (?:spool\ \d+|\S+)\ are\ )?
        (?P<how> (?:(?:left|right|full)\ outer\ )? (?:joined\ )? using\ an?\ [^.,]*?join\b )
        (?:\ of\ (?P<partitions>\d+)\ partitions)? (?:\ \(contexts[^)]*\))?"
    );
    let Some(found) = masked.take(description, text) else { return };
    let how = found["how"].to_lowercase();
    let Some(method) = described_method(&how) else {
        step.not_understood = true;
        return;
    };
    let single = how.contains("single partition").then_some(1);
    let join = Join {
        hash_partitions: found.name("partitions").and_then(|n| n.as_str().parse().ok()).or(single),
        dynamic_elimination: masked
            .take(regex!(r"(?i)(?:enhanced by )?dynamic (?:row )?partition elimination"), text)
            .is_some(),
        in_memory: regex!(r"in[- ]{1,2}memory").is_match(&how),
        ..Join::new(method, kind(&how).unwrap_or(JoinKind::Inner))
    };
    step.op = Op::Join;
    if regex!(r"(?i)\d+ (?:left|right) sources").is_match(text) {
        read_n_way(masked, &join, step);
    } else {
        step.join = Some(Join { condition: condition(masked, text), ..join });
    }
    if let (JoinMethod::RowId, [_, right]) = (method, &mut step.inputs[..])
        && right.table.is_some()
    {
        right.access = Some(Access::RowId);
    }
    read_hash_table(masked, step);
}

fn kind(description: &str) -> Option<JoinKind> {
    JOIN_KINDS.iter().find(|(word, _)| description.contains(word)).map(|&(_, kind)| kind)
}

fn condition(masked: &Masked, text: &str) -> Option<String> {
    masked.take(regex!(r"(?i)with a join condition of ?(⟦\d+⟧)"), text).map(|found| masked.reveal(&found[1]))
}

/// Reads "The left sources are: a) ..." (manual, p. 389). The step has its large input already.
fn read_n_way(masked: &Masked, join: &Join, step: &mut Step) {
    let text = &masked.text;
    let stated = masked.take(regex!(r"(?i)(\d+) (?:left|right) sources"), text).and_then(|found| found[1].parse().ok());
    let Some(lead) = masked.take(regex!(r"(?i)the (left|right) sources are:"), text) else { return };
    let small_join = |item: &str| {
        let own_kind = masked.take(regex!(r"(?i)(?:left|right) outer joined"), item);
        let kind = own_kind.and_then(|found| kind(&found[0].to_lowercase())).unwrap_or(join.kind);
        let join = Join { kind, condition: condition(masked, item), ..join.clone() };
        Some(MoreJoin { input: source::read(masked, item)?, join })
    };
    let mut joins = source::items(masked, &text[lead.get_match().end()..]).into_iter().filter_map(small_join);
    let Some(first) = joins.next() else { return };
    let place = if lead[1].eq_ignore_ascii_case("left") { 0 } else { step.inputs.len() };
    step.inputs.insert(place, first.input);
    step.join = Some(first.join);
    step.more_joins = joins.collect_vec();
    step.not_understood |= stated != Some(step.joins().count());
}

/// Reads the sentence that marks an AllRowsOneAMP join (manual, p. 370).
fn read_hash_table(masked: &Masked, step: &mut Step) {
    let phrase = regex!(r"(?i)hash table is built from spool (\d+) and is duplicated (?:to|on) all AMPs(?: in \w+)?");
    for found in masked.take_all(phrase, &masked.text) {
        let more = step.more_joins.iter_mut().map(|more| &mut more.input);
        let is_named = |input: &&mut Input| input.spool == found[1].parse().ok();
        for input in step.inputs.iter_mut().chain(more).filter(is_named) {
            input.hash_table_duplicated = true;
        }
    }
}
