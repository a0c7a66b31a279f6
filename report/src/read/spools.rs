//! Reads what a step says of the spools that it writes.

use regex::Captures;
use spoolcast_model::steps::{Confidence, Geography, Order, Output, SkewCause, Sort, Step};
use strum::VariantArray;

use super::figures::count;
use super::masked::Masked;
use crate::words;

/// Fills in the step's outputs, or its own rows. A phrase that names no spool is about the last one named.
pub(super) fn read(masked: &Masked, step: &mut Step) {
    let phrases = regex!(
        r"(?ix)
          (?P<result>rows\ are\ put\ )? (?:into|placed\ in)\ spool\ ?(?P<into>\d+)
        | fanned\ out\ into\ (?P<fan>\d+)\ hash
        | (?:which|spool\ (?P<placed>\d+))\ is\ (?:hash\ )?(?P<place>built\ locally|locally\ built|redistributed|duplicated)
            (?:\ by\ (?:the\ )?(?:hash\ code|rowkey)\ of\ ?(?P<keys>⟦\d+⟧))?
        | sort(?:/group)?\ to\ (?:order|partition)\ (?:spool\ (?P<sorted>\d+)\ )?by\ (?P<order>[^.]*)
        | size\ (?:of\ spool\ (?P<sized>\d+)\ )?is\ estimated\ (?:with\ (?P<confidence>[a-z\ ]+)\ confidence\ )?to\ be\ \$?
            (?P<rows>\d[\d,.']*|\*+)\$?(?:\ to\ [\d,]+)?\ rows?(?:\ ?\(\ ?(?P<bytes>\d[\d,.']*)\ bytes?)?
        | fullest\ AMP\ holds\ (?P<skew>\d+\.\d)\ times(?P<cause>[^.]*)"
    );
    let mut outputs: Vec<Output> = Vec::new();
    // Indexes into those: the spool that was named last, and the main one.
    let mut current = 0;
    let mut result = 0;
    for found in phrases.captures_iter(&masked.text) {
        let text = |group| found.name(group).map(|part| part.as_str());
        let named = ["into", "placed", "sorted", "sized"].into_iter().find_map(text).and_then(|n| n.parse().ok());
        if named.is_none() && outputs.is_empty() && text("rows").is_some() {
            step.rows = text("rows").and_then(count);
            step.confidence = confidence(&found);
            continue;
        }
        current = output_meant(&mut outputs, current, named);
        // One spool may be filled twice, as by the two halves of a partial redistribution.
        let is_placed_again = text("place").is_some() && outputs[current].geography.is_some();
        let is_sized_again = text("rows").is_some() && outputs[current].rows.is_some();
        if is_placed_again || is_sized_again {
            outputs.push(Output { spool: outputs[current].spool, ..Output::default() });
            current = outputs.len() - 1;
        }
        if text("result").is_some() {
            result = current;
        }
        record_phrase(masked, &found, &mut outputs[current]);
    }
    if !outputs.is_empty() {
        step.output = Some(outputs.remove(result));
        step.more_outputs = outputs;
    }
}

/// The index of the output that a phrase is about. Spool 0 stands for one whose name was cut off.
fn output_meant(outputs: &mut Vec<Output>, current: usize, named: Option<u32>) -> usize {
    let known = match named {
        Some(spool) => outputs.iter().rposition(|output| output.spool == spool || output.spool == 0),
        None if outputs.is_empty() => None,
        None => Some(current),
    };
    let at = known.unwrap_or_else(|| {
        outputs.push(Output::default());
        outputs.len() - 1
    });
    outputs[at].spool = named.unwrap_or(outputs[at].spool);
    at
}

fn record_phrase(masked: &Masked, found: &Captures, output: &mut Output) {
    let text = |group| found.name(group).map(|part| part.as_str());
    if let Some(partitions) = text("fan") {
        output.hash_partitions = partitions.parse().ok();
    } else if let Some(place) = text("place") {
        let moves = [Geography::Redistributed, Geography::Duplicated];
        let moved = moves.into_iter().find(|geography| place.eq_ignore_ascii_case(geography.into()));
        output.geography = Some(moved.unwrap_or(Geography::Local));
        output.hash_by = text("keys").map(|keys| masked.list(keys)).unwrap_or_default();
    } else if let Some(order) = text("order") {
        output.sort = Some(sort(masked, order));
    } else if let Some(rows) = text("rows") {
        output.rows = count(rows);
        output.bytes = text("bytes").and_then(count);
        output.confidence = confidence(found);
    } else if let Some(skew) = text("skew") {
        output.skew = skew.parse().ok();
        output.skew_cause =
            SkewCause::VARIANTS.iter().copied().find(|&cause| found["cause"].ends_with(words::skew_cause(cause)));
    }
}

fn confidence(found: &Captures) -> Option<Confidence> {
    let level = found.name("confidence")?.as_str();
    Confidence::VARIANTS.iter().copied().find(|&confidence| words::confidence(confidence).eq_ignore_ascii_case(level))
}

fn sort(masked: &Masked, by: &str) -> Sort {
    let by = by.to_lowercase();
    let orders =
        [("rowkey", Order::RowKey), ("hash", Order::RowHash), ("row id", Order::RowId), ("rowid", Order::RowId)];
    Sort {
        order: orders.into_iter().find(|(word, _)| by.contains(word)).map_or(Order::Key, |(_, order)| order),
        keys: regex!(r"⟦\d+⟧").find(&by).map(|keys| masked.list(keys.as_str())).unwrap_or_default(),
        distinct: by.contains("eliminating duplicate"),
        groups: false,
    }
}
