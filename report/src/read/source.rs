//! Reads what a step says of one input.

use regex::Captures;
use spoolcast_model::steps::{Access, Input};

use super::figures::count;
use super::masked::Masked;

/// The input that `text`, a part of `step`, starts with.
pub(super) fn read(step: &Masked, text: &str) -> Option<Input> {
    let end = regex!(r"(?i),? which is (?:joined|built|redis|dupl)| into spool|, with a join condition|\. ").find(text);
    let text = &text[..end.map_or(text.len(), |end| end.start())];
    let found = regex!(
        r"(?ix) ^
        (?: (?:all\ )? (?: (?P<count>a\ single|\d[\d,]*)\ )? (?: (?P<level>row|combined|column)\ )? partitions?\ 
            (?P<detail>\([^)]*\)\ )? (?:of|from)\ )?
        (?: (?P<join_index>(?:join|hash)\ index\ (?:table\ )?) | (?:\w+\ )?metadata\ of\ | table\ (?:function|operator)\ )?
        (?: spool[\ _]?(?P<spool>\d+)\b | (?P<table>[\w$\#⟦⟧]+(?:\.[\w$\#⟦⟧]+)*) )
        (?: \ in\ view\ (?P<view>[\w$\#⟦⟧]+(?:\.[\w$\#⟦⟧]+)*) )?"
    )
    .captures(text)?;
    let rest = &text[found.get_match().end()..];
    if found.name("table").is_some_and(|table| !is_name(table.as_str(), rest)) {
        return None;
    }
    step.mark(found.get_match().as_str());
    let name = |group| found.name(group).map(|name| step.reveal(name.as_str()));
    let mut input = Input {
        spool: found.name("spool").and_then(|n| n.as_str().parse().ok()),
        last_use: step.take(regex!(r"(?i)^ ?\( ?last use ?\)?"), rest).is_some(),
        table: name("table"),
        is_join_index: found.name("join_index").is_some(),
        view: name("view"),
        condition: read_condition(step, rest),
        ..Input::default()
    };
    read_partitions(&found, &mut input);
    read_helper_spools(step, rest, &mut input);
    read_access(step, rest, &mut input);
    Some(input)
}

/// Whether a word is a table's name, and not the first of a phrase that is unknown. Only a qualified name may be
/// followed by just any word.
fn is_name(word: &str, after: &str) -> bool {
    let sequel =
        regex!(r"(?i)^(?:$|[^ ]| (?:$|\W|(?:by|with|in|into|from|using|via|and|locking|followed|extracting)\b))");
    let is_keyword = word.eq_ignore_ascii_case("spool") || word.starts_with(|c: char| c.is_ascii_digit());
    word.contains('.') || (!is_keyword && sequel.is_match(after))
}

fn read_condition(step: &Masked, text: &str) -> Option<String> {
    let phrase = regex!(
        r"(?i)with an? (?:residual |range |additional )?(?:condition|constraint) of ?(⟦\d+⟧|[\w.]+ = (?:\w+|<[^>]*>))"
    );
    let conditions = step.take_all(phrase, text).into_iter().map(|found| step.reveal(&found[1]));
    // A residual condition repeats the one that eliminates partitions.
    conditions.reduce(|first, then| if then.contains(&first) { then } else { format!("({first}) AND ({then})") })
}

/// Reads "12 combined partitions (3 column partitions and 2 contexts) of", and its shorter forms.
fn read_partitions(found: &Captures, input: &mut Input) {
    // "A single" and "one" have no digits.
    let number = |text: &str| count(text).unwrap_or(1.0) as u64;
    let Some(stated) = found.name("count").map(|count| number(count.as_str())) else { return };
    let detail = found.name("detail").map_or("", |detail| detail.as_str());
    let in_detail = |phrase: &regex::Regex| phrase.captures(detail).map(|found| number(&found[1]));
    input.contexts = in_detail(regex!(r"(?i)(\d+) context"));
    match found.name("level").map(|level| level.as_str().to_lowercase()).as_deref() {
        Some("column") => input.column_partitions = Some(stated),
        // Each is one column partition of one row partition (manual, p. 364).
        Some("combined") => {
            let columns = in_detail(regex!(r"(?i)(\d+|one) column")).unwrap_or(1);
            input.column_partitions = Some(columns);
            input.partitions = Some(stated.div_ceil(columns.max(1)));
        }
        _ => input.partitions = Some(stated),
    }
}

/// The spools that help to read a table.
fn read_helper_spools(step: &Masked, text: &str, input: &mut Input) {
    let spool = |phrase| step.take(phrase, text).and_then(|found| found[1].parse().ok());
    input.merge_spool = spool(regex!(r"(?i)using (?:covering )?CP merge spool (\d+)(?: \([^)]*\))?"));
    input.row_id_spool = spool(regex!(
        r"(?ix) (?: (?:using|and)\ row\ ?id | and\ the\ bit\ map\ in | by\ (?:way\ of|using)\ external\ metadata\ in )
        \ spool\ (\d+) (?:\ \(last\ use\))? (?:\ built\ from\ \d+\ \w+\ partitions? (?:\ \([^)]*\))? )?"
    ));
}

fn read_access(step: &Masked, text: &str, input: &mut Input) {
    let index = regex!(
        r"(?ix) by\ way\ of\ (?:an?\ |the\ )? (?:traversal\ of\ |bit\ map\ .*?)? (?P<unique>unique\ )?
        (?P<primary>primary\ (?:AMP\ )?)? index\b (?:\ ?\#\ ?(?P<number>\d+))? (?:\ ?(?P<key>⟦\d+⟧|[\w.]+\ ?=\ ?\w+))?"
    );
    let scan =
        regex!(r"(?i)by way (?:of )?an? (?:all-? ?rows|row ?(?:hash|key) match|(?P<cylinders>cylinder index)) scan");
    let index = step.take(index, text);
    let scan = step.take(scan, text);
    if input.table.is_none() {
        return;
    }
    input.cylinder_index = scan.as_ref().is_some_and(|scan| scan.name("cylinders").is_some());
    input.access = if let Some(found) = index {
        input.unique = found.name("unique").is_some();
        input.index_number = found.name("number").and_then(|number| number.as_str().parse().ok());
        input.index_condition = found.name("key").map(|key| step.reveal(key.as_str()));
        input.covering = step.take(regex!(r"(?i)without accessing the base table"), text).is_some();
        Some(match (found.name("primary"), input.unique) {
            (Some(_), _) => Access::PrimaryIndex,
            (None, true) => Access::UniqueIndex,
            (None, false) => Access::SecondaryIndex,
        })
    } else if step.take(regex!(r"(?i)by way of (?:the |a )?row ?ids?\b"), text).is_some() {
        Some(Access::RowId)
    } else if input.partitions.is_some() {
        Some(Access::Partitions)
    } else {
        (scan.is_some() || input.column_partitions.is_some()).then_some(Access::AllRows)
    };
}

/// The members of a list such as "a) ... b) ..." that follows a phrase, each as the text from its start to the next.
pub(super) fn items<'t>(step: &Masked, list: &'t str) -> Vec<&'t str> {
    let labels = step.take_all(regex!(r"(?i)(?:^|\.) (?:[a-z]{1,2}\)|\d+\) the bit map buil[dt] for) "), list);
    let bounds: Vec<_> = labels.iter().map(|label| label.get_match().range()).collect();
    let ends = bounds.iter().skip(1).map(|next| next.start).chain([list.len()]);
    bounds.iter().zip(ends).map(|(label, end)| &list[label.end..end]).collect()
}
