//! Reads what a step says of the spools that it writes.

use regex::Captures;
use spoolcast_model::steps::{Confidence, Geography, Order, Output, Sort, Step};
use strum::VariantArray;

use super::figures::count;
use super::masked::Masked;
use crate::words;

/// Fills in the step's outputs, or its own rows. A phrase that names no spool is about the last one named.
pub(super) fn read(masked: &Masked, step: &mut Step) {
    let phrases = regex!(
        r"(?ix)
          (?P<elsewhere>inserted\ into\ spool\ \d+,\ then | spool\ \d+\ statistics\ go\ into\ spool\ \d+)
        | (?: (?P<result>the\ result\ rows\ are\ put\ )? (?:into|(?:placed|insert(?:ed)?)\ in)\ spool\ ?(?P<into>\d+)
            | and\ spool\ (?P<also>\d+)\ \(\w+[-_]amps?\) )
          (?:\ in\ (?P<held_in>\w+))?
        | \((?:\w+[-_]amps?|(?P<compressible>compressed\ columns\ allowed))\)
        | fanned\ out\ into\ (?P<fan>\d+)\ hash(?:\ join\ partitions)?
        | (?:which|spool\ (?P<placed>\d+))\ is\ (?:hash\ )?
            (?P<place>(?:built|spooled)[-\ ]*locally|locally\ built|redistributed|duplicated) (?P<randomly>\ randomly)?
            (?:\ by\ (?:the\ )?(?:hash\ code|rowkey)(?:\ of\ ?(?P<keys>⟦\d+⟧))?)?
            (?:\ (?:on|to)\ (?:(?P<few>few)|few\ or\ all|all|the|that|a\ single)\ AMPs?)? (?:\ in\ (?P<map>\w+))?
            (?:\ with\ hash\ fields\ ?(?P<fields>⟦\d+⟧)(?:\ and\ field1\ ?⟦\d+⟧)?)?
        | (?:then\ we\ do\ a\ )? sort(?P<groups>/group)?\ to\ \w+\ (?:spool\ (?P<sorted>\d+)\ )?by\ (?P<order>[^.]*)
        | (?P<uncached>the\ (?:result|aggregate)\ spool\ \w+\ (?:will\ not\ be|is\ not)\ cached\ in\ memory)
        | (?:the\ )? (?:size|number\ of\ rows\ merged)\ (?:of\ spool\ (?P<sized>\d+)\ )?is\ estimated\ 
            (?:with\ (?P<confidence>[a-z\ ]+?)\ ?confidence\ ?)?to\ be\ \$?
            (?P<rows>\d[\d,.']*|\*+)\$?(?:\ to\ [\d,]+)?\ rows?(?:\ ?\(?\ ?(?P<bytes>\d[\d,.']*)\ bytes?)?"
    );
    let mut outputs: Vec<Output> = Vec::new();
    // Indexes into those: the spool that was named last, and the main one.
    let mut current = 0;
    let mut result = 0;
    for found in masked.take_all(phrases, &masked.text) {
        let text = |group| found.name(group).map(|part| part.as_str());
        if text("elsewhere").is_some() {
            continue;
        }
        let named =
            ["into", "also", "placed", "sorted", "sized"].into_iter().find_map(text).and_then(|n| n.parse().ok());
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

/// Gives a spool of an earlier step the rows that a dynamic plan has seen in it.
pub(super) fn read_actual_size(masked: &Masked, earlier: &mut [Step]) {
    let phrase = regex!(r"(?i)the actual size of spool (\d+) is ([\d,]+) rows?(?: \([^)]*\))?");
    for found in masked.take_all(phrase, &masked.text) {
        let mut latest_first = earlier.iter_mut().rev().filter_map(|step| step.output.as_mut());
        if let Some(output) = latest_first.find(|output| found[1].parse() == Ok(output.spool)) {
            output.actual_rows = count(&found[2]);
        }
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
    output.compressible |= text("compressible").is_some();
    output.uncached |= text("uncached").is_some();
    if let Some(map) = text("map").or(text("held_in")) {
        output.map = Some(map.to_owned());
    }
    if let Some(partitions) = text("fan") {
        output.hash_partitions = partitions.parse().ok();
    } else if let Some(place) = text("place") {
        let moves = [Geography::Redistributed, Geography::Duplicated];
        let moved = moves.into_iter().find(|geography| place.eq_ignore_ascii_case(geography.into()));
        output.geography = Some(moved.unwrap_or(Geography::Local));
        let keys = text("keys").or(text("fields")).map(|keys| masked.list(keys)).unwrap_or_default();
        // Each of the hash fields is in quotation marks.
        output.hash_by =
            if text("fields").is_some() { keys.iter().map(|key| key.replace('"', "")).collect() } else { keys };
        output.randomly = text("randomly").is_some();
        output.to_few_amps = text("few").is_some();
    } else if let Some(order) = text("order") {
        output.sort = Some(Sort { groups: text("groups").is_some(), ..sort(masked, order) });
    } else if let Some(rows) = text("rows") {
        output.rows = count(rows);
        output.bytes = text("bytes").and_then(count);
        output.confidence = confidence(found);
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
