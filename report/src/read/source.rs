//! Reads what a step says of one input.

use spoolcast_model::steps::{Access, Input};

use super::figures::count;
use super::masked::Masked;

/// The input that `text`, a part of `step`, starts with.
pub(super) fn read(step: &Masked, text: &str) -> Option<Input> {
    let end = regex!(r"(?i),? which is (?:joined|built|redis|dupl)|, and from |, keeping | into spool|\. ").find(text);
    let text = &text[..end.map_or(text.len(), |end| end.start())];
    let found = regex!(
        r"(?ix) ^
        (?: (?P<all>all\ )? (?: (?P<partitions>a\ single|\d[\d,]*)\ )? (?:row\ |combined\ )? partitions?\ (?P<detail>\([^)]*\)\ )? (?:of|from)\ )?
        (?: (?P<columns>\d+)\ column\ partitions?\ (?:\([^)]*\)\ )? of\ )?
        (?: (?:join|hash)\ index\ (?:table\ )? | (?:\w+\ )?metadata\ of\ | table\ (?:function|operator)\ )?
        (?: spool[\ _]?(?P<spool>\d+)\b | (?P<table>[\w$\#⟦⟧]+(?:\.[\w$\#⟦⟧]+)*) )
        (?: \ \(alias\ (?P<alias>[^)]+)\) )?
        (?: \ in\ view\ (?P<view>[\w$\#⟦⟧]+(?:\.[\w$\#⟦⟧]+)*) )?"
    )
    .captures(text)?;
    let rest = &text[found.get_match().end()..];
    let name = |group| found.name(group).map(|name| step.reveal(name.as_str()));
    // "A single" has no digits.
    let partitions = found.name("partitions").map(|n| count(n.as_str()).unwrap_or(1.0) as u64);
    let conditions =
        regex!(r"(?i)(?:condition|constraint) of ?(⟦\d+⟧)").captures_iter(rest).map(|found| step.reveal(&found[1]));
    let mut input = Input {
        spool: found.name("spool").and_then(|n| n.as_str().parse().ok()),
        last_use: regex!(r"(?i)^ ?\( ?last use").is_match(rest),
        table: name("table"),
        alias: name("alias"),
        view: name("view"),
        partitions,
        defined_partitions: if found.name("all").is_some() { partitions } else { None },
        column_partitions: found.name("columns").and_then(|n| n.as_str().parse().ok()),
        contexts: name("detail").and_then(|detail| regex!(r"(?i)(\d+) context").captures(&detail)?[1].parse().ok()),
        // A residual condition repeats the one that eliminates partitions.
        condition: conditions
            .reduce(|first, then| if then.contains(&first) { then } else { format!("({first}) AND ({then})") }),
        ..Input::default()
    };
    if input.table.is_some() {
        read_access(step, rest, &mut input);
    }
    Some(input)
}

fn read_access(step: &Masked, text: &str, input: &mut Input) {
    let index = regex!(
        r"(?i)by way of (?:an? |the )?(?:traversal of |bit map .*?)?(?P<unique>unique )?(?P<primary>primary (?:AMP )?)?index ?(?P<number># ?\d+)? ?(?P<key>⟦\d+⟧)?"
    );
    input.access = if let Some(found) = index.captures(text) {
        input.unique = found.name("unique").is_some();
        input.index = found.name("key").or(found.name("number")).map(|index| step.reveal(index.as_str()));
        input.covering = regex!(r"(?i)without accessing the base table").is_match(text);
        Some(match (found.name("primary"), input.unique) {
            (Some(_), _) => Access::PrimaryIndex,
            (None, true) => Access::UniqueIndex,
            (None, false) => Access::SecondaryIndex,
        })
    } else if regex!(r"(?i)by way of (?:the |a )?row ?ids?\b").is_match(text) {
        Some(Access::RowId)
    } else if input.partitions.is_some() && input.defined_partitions.is_none() {
        Some(Access::Partitions)
    } else {
        regex!(r"(?i)all-? ?rows scan|row ?(?:hash|key) match").is_match(text).then_some(Access::AllRows)
    };
}
