//! Reads what kind of step it is, what it reads first, and which table it changes.

use spoolcast_model::steps::{Amps, Input, Op, Step};

use super::masked::Masked;
use super::source;

/// The verbs after "we do", each before any that it starts with, and the detail that each implies.
const VERBS: [(&str, Op, Option<&str>); 25] = [
    ("RETRIEVE", Op::Retrieve, None),
    ("SPLIT", Op::Retrieve, None),
    ("BULK RETRIEVE", Op::Retrieve, Some("BULK RETRIEVE")),
    ("DISPATCHER RETRIEVE", Op::Other, Some("DISPATCHER RETRIEVE")),
    ("FEEDBACK RETRIEVE", Op::Other, Some("FEEDBACK RETRIEVE")),
    ("JOIN", Op::Join, None),
    ("SUM", Op::Sum, None),
    ("STAT FUNCTION", Op::Stat, None),
    ("SAMPLING", Op::Sample, None),
    ("MERGE DELETE", Op::Delete, Some("MERGE DELETE")),
    ("MERGE UPDATE", Op::Update, Some("MERGE UPDATE")),
    ("MERGE WITH MATCHED UPDATES AND UNMATCHED INSERTS", Op::Merge, Some("MERGE INTO")),
    ("MERGE WITH MATCHED UPDATES", Op::Merge, Some("MERGE INTO")),
    ("MERGE WITH UNMATCHED INSERTS", Op::Merge, Some("MERGE INTO")),
    ("MERGE", Op::Merge, None),
    ("INSERT", Op::Merge, Some("INSERT")),
    ("UPDATE", Op::Update, None),
    ("DELETE", Op::Delete, None),
    ("SORT", Op::Other, Some("SORT")),
    ("BMSMS", Op::Other, Some("BMSMS")),
    ("SMS", Op::Other, Some("SMS")),
    ("ABORT TEST", Op::Other, Some("ABORT test")),
    ("GEOSPATIAL COLLECT STATISTICS SUMMARY", Op::Sum, None),
    ("COLLECT STATISTICS", Op::Other, Some("COLLECT STATISTICS")),
    ("HOUSEKEEPING", Op::Other, None),
];

/// Steps that do no work for the query itself, by what follows "we".
const CHORES: [(&str, &str); 16] = [
    ("send out an end transaction", "END TRANSACTION"),
    ("send an end plan fragment", "END PLAN FRAGMENT"),
    ("spoil the", "SPOIL"),
    ("flush the", "flush caches"),
    ("create the table header", "create table header"),
    ("drop the table header", "drop table header"),
    ("unconditionally abort", "ABORT"),
    ("save the updated", "save statistics"),
    ("compute the table-level summary statistics", "summary statistics"),
    ("skip collecting", "skip statistics"),
    ("begin isolated load", "begin isolated load"),
    ("end isolated load", "end isolated load"),
    ("insert default rights", "insert default rights"),
    ("begin logging", "begin logging"),
    ("end logging", "end logging"),
    ("materialize", "materialize"),
];

/// Reads the words after "we". Returns whether they are known.
pub(super) fn read(masked: &Masked, words: &str, step: &mut Step) -> bool {
    read_action(masked, words, step) || read_chore(masked, words, step)
}

fn starts_with(text: &str, words: &str) -> bool {
    text.get(..words.len()).is_some_and(|start| start.eq_ignore_ascii_case(words))
}

fn first_sentence(text: &str) -> &str {
    text.split(". ").next().unwrap_or(text)
}

fn read_chore(masked: &Masked, words: &str, step: &mut Step) -> bool {
    let Some((_, detail)) = CHORES.iter().find(|(phrase, _)| starts_with(words, phrase)) else { return false };
    let sentence = first_sentence(words);
    masked.mark(sentence);
    step.detail = Some((*detail).to_owned());
    if let Some(found) = regex!(r"(?i)\bfrom (spool.*)").captures(sentence).and_then(|found| found.get(1)) {
        step.inputs.extend(source::read(masked, found.as_str()));
    }
    true
}

/// Reads "do an all-AMPs RETRIEVE step from ...".
fn read_action(masked: &Masked, words: &str, step: &mut Step) -> bool {
    let opening = regex!(
        r"(?ix) ^ (?:do|perform)\ (?:an?\ )? (?: (?P<amps>all|single|one|two|group|few|\d+) [-\ ]{0,2} AMPs?\ )?
        (?:\([^)]*\)\ )? (?P<partial>partial\ )?"
    );
    let Some(found) = masked.take(opening, words) else { return false };
    step.amps = found.name("amps").map(|amps| match &*amps.as_str().to_lowercase() {
        "all" => Amps::All,
        "single" | "one" | "1" => Amps::One,
        "two" | "2" => Amps::Two,
        _ => Amps::Group,
    });
    step.partial = found.name("partial").is_some();
    let rest = &words[found.get_match().end()..];
    read_inputs(masked, rest, step);
    let Some(&(verb, op, detail)) = VERBS.iter().find(|(verb, ..)| starts_with(rest, verb)) else { return false };
    let (verb_words, rest) = rest.split_at(verb.len());
    masked.mark(verb_words);
    step.op = op;
    step.detail = detail.map(str::to_owned);
    let sequel = regex!(r"(?i)^(?: step| \([^)]*\))*(?: in (?P<map>\w+)(?: covering \w+(?:, \w+)*)?)?");
    step.map = masked.take(sequel, rest).and_then(|found| Some(found.name("map")?.as_str().to_owned()));
    if matches!(op, Op::Merge | Op::Update | Op::Delete) || verb == "COLLECT STATISTICS" {
        read_target(masked, rest, step);
    }
    true
}

/// The inputs that follow the verb. The right one of a join is not among them.
fn read_inputs(masked: &Masked, text: &str, step: &mut Step) {
    let list_lead = regex!(r"(?i)from (\d+) sources:|that intersects the following row ?id bit maps:");
    if let Some(lead) = masked.take(list_lead, text) {
        let items = source::items(masked, &text[lead.get_match().end()..]);
        step.inputs = items.into_iter().filter_map(|item| source::read(masked, item)).collect();
        step.not_understood |= lead.get(1).is_some_and(|stated| stated.as_str().parse() != Ok(step.inputs.len()));
        return;
    }
    let sentence = first_sentence(text);
    let whole_partitions =
        regex!(r"(?i)^(delete(?: step)?(?: in \w+)? of )(?:a single|[\d,]+) (?:combined )?partitions? ");
    let fast_lead = whole_partitions.captures(sentence).and_then(|found| found.get(1));
    step.fast_path = fast_lead.is_some();
    let lead = fast_lead.or_else(|| regex!(r"(?i)\bfrom (?:\d+% of )?|^sort to \w+ ").find(sentence));
    if let Some(lead) = lead {
        masked.mark(lead.as_str());
        step.inputs.extend(source::read(masked, &sentence[lead.end()..]));
    }
}

/// Finds the table of "MERGE step into t from ...", of "UPDATE from t", or of the INSERT of an upsert.
fn read_target(masked: &Masked, text: &str, step: &mut Step) {
    let after = |lead, text: &str| -> Option<Input> {
        source::read(masked, &text[masked.take(lead, text)?.get_match().end()..])
    };
    let before_inputs = regex!(r"(?i) from\b").split(first_sentence(text)).next().unwrap_or(text);
    let named = after(regex!(r"(?i)\b(?:into|to) "), before_inputs);
    let inserted = after(regex!(r"(?i)if the row cannot be found, ?then we do an insert into "), text);
    if inserted.is_some() {
        step.detail = Some("UPSERT".to_owned());
    }
    match named.or(inserted) {
        // Constants are put into a spool so.
        Some(Input { spool: Some(_), .. }) => (step.op, step.detail) = (Op::Retrieve, None),
        Some(target) => step.target = target.table,
        None => step.target = step.inputs.first().and_then(|input| input.table.clone()),
    }
}
