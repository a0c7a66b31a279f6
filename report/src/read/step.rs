//! Reads one step, and owns up to whatever of it could not be read.

use regex::Regex;
use spoolcast_model::steps::{Aggregation, Op, Step};

use super::figures::duration;
use super::masked::Masked;
use super::outline::Paragraph;
use super::starts::preamble;
use super::{joins, locks, spools, verbs};
use crate::words;

/// Phrases that say nothing which a step holds.
fn asides() -> &'static Regex {
    regex!(
        r"(?ix)
          with\ no\ residual\ conditions? | to\ (?:aggregate|normalize) | normalizing\ rows
        | (?:and\ )?the\ grouping\ identifier\ in\ field\ ?\d+ | by\ using\ cache\ during\ local\ aggregation
        | extracting\ row\ ?ids\ only | via\ the\ row\ ?id | using\ FTS_RowIDMatch | with\ buffered\ [\w\ ]+put
        | \((?:no\ lock\ required | load\ (?:un)?committed | partial-covering | last\ use)\)
        | locking\ (?:(?:row\ of\ )?(?:\S+\ )?for\ \w+(?:\ and\ )?)+ | \(used\ to\ materialize\ view[^)]*\)
        | and\ send\ the\ rows\ back\ to\ the\ dispatcher | of\ spool\ \d+\ ?statistics | to\ collect\ statistics
        | (?:new\ updated\ rows\ are\ built\ and\ )?the\ result\ goes | other\ rows\ go | the\ resulting\ bit\ map\ is
        | the\ result\ is\ split | split\ into | with\ remaining\ rows
        | with\ a\ condition\ of\ ?⟦\d+⟧\ to\ qualify\ [\w\ ]*?rows (?:\ matching\ skewed\ rows\ of\ the\ skewed\ relation)?
        | deleted\ rows\ are | followed\ by\ an | samples\ are\ specified\ as[\w\ ]+
        | spool\ \d+\ is\ built\ as\ in-memory\ optimized\ spool(?:\ with\ \d+\ column\ partitions)?
        | spool\ asgnlist:(?:\ ?⟦\d+⟧[\ ,=]*)+ | /\*.*?\*/ | <end\ row\ trigger\ loop[^>]*>
        | condition\(s\)\ used\ for\ non-matching\ on\ \w+\ table\ ?⟦\d+⟧
        | where\ unknown\ comparison\ will\ be\ ignored | skip\ this\ [\w\ ]+\ if\ null\ exists
        | null\ value\ information\ in\ spool\ \d+ | statistics\ (?:are\ )?collected\ since[^.]+
        | load\ distribution\ optimization\ is\ used | if\ this\ step\ retrieves\ less\ than[\w\ ,]+"
    )
}

/// `earlier` are the steps before it, of whose spools it may report the actual size.
pub(super) fn read(paragraph: &Paragraph, earlier: &mut [Step]) -> Step {
    let masked = Masked::new(paragraph.text);
    let mut step = Step {
        number: paragraph.number,
        parallel: paragraph.branch,
        text: Some(paragraph.text.to_owned()),
        locks: locks::read(&masked),
        ..Step::default()
    };
    let is_known = read_opening(&masked, &mut step);
    joins::read(&masked, &mut step);
    spools::read(&masked, &mut step);
    spools::read_actual_size(&masked, earlier);
    read_grouping(&masked, &mut step);
    read_sentences(&masked, &mut step);
    masked.take_all(asides(), &masked.text);

    let unread = masked.unread();
    let has_unread_move = unread.iter().any(|words| regex!(r"(?i)redistributed|duplicated|joined").is_match(words));
    step.not_understood |= !is_known || has_unread_move || lacks_a_part(&step);
    if !step.not_understood && !unread.is_empty() {
        step.notes
            .push(format!("these words were not read: {}", words::clip(&unread.join(" … "), words::SENTENCE_WIDTH)));
    }
    step
}

/// Returns whether the kind of step is known.
fn read_opening(masked: &Masked, step: &mut Step) -> bool {
    let text = &masked.text;
    let Some(opening) = masked.take(preamble(), text) else { return false };
    step.unless_updated_in = opening.name("update").map(|number| number.as_str().to_owned());
    let mut verb = opening.get_match().end();
    if !step.locks.is_empty() {
        let Some(sequel) = masked.take(regex!(r"(?i)and then we "), text) else {
            step.op = Op::Lock;
            return true;
        };
        verb = sequel.get_match().end();
    }
    verbs::read(masked, &text[verb..], step)
}

/// Whether something is missing that every step of its kind has.
fn lacks_a_part(step: &Step) -> bool {
    match step.op {
        Op::Join => step.join.is_none() || step.inputs.len() != 2,
        Op::Retrieve => step.inputs.is_empty() && step.output.is_none(),
        Op::Sum | Op::Stat | Op::Sample => step.inputs.is_empty(),
        Op::Merge | Op::Update | Op::Delete => step.target.is_none(),
        Op::Lock | Op::Other => false,
    }
}

fn read_grouping(masked: &Masked, step: &mut Step) {
    let text = &masked.text;
    let phase = |phrase| {
        let is_local = masked.take(phrase, text)?[1].eq_ignore_ascii_case("local");
        Some(if is_local { Aggregation::Local } else { Aggregation::Global })
    };
    step.aggregation = phase(regex!(r"(?i)(?:aggregate (?:intermediate )?)?results are computed (local|global)ly"));
    step.skipped_aggregation = phase(regex!(r"(?i)by skipping (local|global) aggregation"));
    let keys = masked.take(regex!(r"(?i)grouping by field ?1 ?(⟦\d+⟧)"), text);
    step.group_by = keys.map(|keys| masked.list(&keys[1])).unwrap_or_default();
}

/// The sentences that each state one thing about the step as a whole.
fn read_sentences(masked: &Masked, step: &mut Step) {
    let text = &masked.text;
    let stated = |phrase| Some(masked.take(phrase, text)?.get(1)?.as_str());
    if let Some(top) = stated(regex!(r"(?i)this step is used to retrieve the (TOP [\d.,]+(?: percent)?) rows?")) {
        step.detail = Some(top.to_owned());
    }
    step.condition = stated(regex!(r"(?i)post[- ](?:join )?condition of ?(⟦\d+⟧)")).map(|piece| masked.reveal(piece));
    step.goes_back_to = stated(regex!(r"(?i)if one or more rows are inserted into spool \d+, then go to step (\d+)"))
        .and_then(|number| number.parse().ok());
    step.cost.elapsed_s = stated(regex!(
        r"(?i)the estimated time for this step is (?:is )?((?:\d[\d,.]* ?(?:day|hour|minute|second)s?(?:,? and |,? )?)+)"
    ))
    .and_then(duration);

    let uncached = regex!(
        r"(?ix) the\ input\ tables?\ (?P<names>(?:\S+\ (?:and\ \S+\ )?)??) (?:will\ not\ be|is\ not)\ cached\ in\ memory
        (?:,\ but\ .*?\ eligible\ for\ synchronized\ scanning)?"
    );
    for found in masked.take_all(uncached, text) {
        let names = masked.reveal(&found["names"]);
        let is_meant = |table: &str| names.is_empty() || names.trim().split(" and ").any(|name| name == table);
        for input in &mut step.inputs {
            input.uncached |= input.table.as_deref().is_some_and(is_meant);
        }
    }
}
