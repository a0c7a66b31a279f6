//! Figures and parts of steps in the few words that every report uses for them.

use itertools::Itertools;
use spoolcast_catalog::Objective;
use spoolcast_model::steps::{
    Access, Confidence, Geography, Input, Join, JoinKind, JoinMethod, Op, Order, Output, SkewCause, Sort, Step,
};

use crate::join_methods;

/// Running text is wrapped at this many characters.
pub const PAGE_WIDTH: usize = 110;
/// A phrase of unbounded length, such as a condition or a change, is cut at this many characters.
pub const PHRASE_WIDTH: usize = 160;
/// A sentence of unbounded length, such as one that lists tables, is cut at this many characters.
pub const SENTENCE_WIDTH: usize = 400;
/// A spool's skew is mentioned from this ratio of its fullest AMP to the mean.
pub(crate) const NOTABLE_SKEW: f64 = 1.5;

/// A whole number with thousands separators: `12,380,063`.
pub fn count(n: f64) -> String {
    let digits = format!("{:.0}", n.max(0.0));
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

/// A count to three figures once it passes a million: `12.4M`.
pub fn short(n: f64) -> String {
    if n < 999_999.5 { count(n) } else { scaled(n, &["", "K", "M", "bn", "tn"]) }
}

/// `1 row`, `12.4M rows`.
pub fn rows(n: f64) -> String {
    format!("{} {}", short(n), if n.round() == 1.0 { "row" } else { "rows" })
}

/// `1 table`, `2 tables`.
pub fn plural(n: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(n as f64), if n == 1 { "" } else { "s" })
}

/// A size in decimal units: `5.43 GB`.
pub fn bytes(n: f64) -> String {
    if n < 999.5 { format!("{n:.0} B") } else { scaled(n, &[" B", " KB", " MB", " GB", " TB", " PB"]) }
}

/// A time in the unit that suits it: `12.0 ms`, `21.9 s`, `3.50 h`.
pub fn seconds(s: f64) -> String {
    // A unit lasts until the next has a figure that reads well: 10 minutes, 2 hours, and 100 hours in days.
    match s {
        0.0 => "0 s".to_owned(),
        ..0.9995 => format!("{} ms", three_figures(s * 1e3)),
        ..600.0 => format!("{} s", three_figures(s)),
        ..7200.0 => format!("{} min", three_figures(s / 60.0)),
        ..360_000.0 => format!("{} h", three_figures(s / 3600.0)),
        _ => format!("{} days", short(s / 86_400.0)),
    }
}

/// A share as a percentage that reaches 100 only when it is whole.
pub fn percent(share: f64) -> String {
    if (0.995..1.0).contains(&share) {
        format!("{:.1}%", (share * 1e3).floor() / 10.0)
    } else {
        format!("{:.0}%", share * 100.0)
    }
}

/// What an objective measures: `elapsed time`.
pub fn quantity(objective: Objective) -> &'static str {
    match objective {
        Objective::Elapsed => "elapsed time",
        Objective::Cpu => "CPU time",
        Objective::Io => "I/O",
        Objective::Spool => "spool",
    }
}

/// A cost in the unit of an objective, with its sign if it is negative.
pub fn amount(objective: Objective, cost: f64) -> String {
    let size = match objective {
        Objective::Elapsed | Objective::Cpu => seconds(cost.abs()),
        Objective::Io => short(cost.abs()),
        Objective::Spool => bytes(cost.abs()),
    };
    if cost < 0.0 { format!("-{size}") } else { size }
}

/// A number rounded to this many significant figures.
pub fn to_figures(number: f64, figures: usize) -> f64 {
    let decimals = figures.saturating_sub(1);
    format!("{number:.decimals$e}").parse().unwrap_or(number)
}

/// A number in the first unit in which it rounds to under 1000. Each unit is 1000 times the one before.
fn scaled(n: f64, units: &[&str]) -> String {
    for (unit, power) in units.iter().zip(0..) {
        let size = 1e3_f64.powi(power);
        if n < 999.5 * size {
            return format!("{}{unit}", three_figures(n / size));
        }
    }
    format!("{n:.1e}{}", units[0])
}

/// A number under 1000, with trailing zeros: `5.40`.
fn three_figures(n: f64) -> String {
    match n {
        ..9.995 => format!("{n:.2}"),
        ..99.95 => format!("{n:.1}"),
        _ => format!("{n:.0}"),
    }
}

/// At most `width` characters of the text, on one line.
pub fn clip(text: &str, width: usize) -> String {
    let one_line = text.chars().map(|character| if character.is_control() { ' ' } else { character });
    let is_too_long = text.chars().nth(width).is_some();
    if is_too_long { one_line.take(width - 1).chain(['…']).collect() } else { one_line.collect() }
}

/// Each line of a text, wrapped to the page.
pub fn wrapped(text: &str) -> String {
    let options =
        textwrap::Options::new(PAGE_WIDTH).subsequent_indent("  ").word_splitter(textwrap::WordSplitter::NoHyphenation);
    text.lines().map(|line| textwrap::fill(line, &options)).collect::<Vec<_>>().join("\n")
}

/// A name without its qualifiers and quotation marks.
pub fn bare(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name).trim_matches('"')
}

/// SQL with its columns no longer qualified by database and view.
pub fn brief(sql: &str) -> String {
    let qualified = regex!(r"('[^']*')|(?:[\w$#.]+ in view (?:[\w$#]+\.)+|(?:[\w$#]+\.){2,})([\w$#]+)");
    qualified.replace_all(sql, "$1$2").into_owned()
}

/// `3`, or `3.1` for a parallel step.
pub fn number(step: &Step) -> String {
    step.parallel.map_or_else(|| step.number.to_string(), |place| format!("{}.{place}", step.number))
}

/// What a step does: `left outer merge join`, `global sum`.
pub fn operation(step: &Step) -> String {
    let action = if let Some(how) = &step.join {
        // An n-way join is named by the inputs that it joins.
        let ways =
            if step.more_joins.is_empty() { String::new() } else { format!("{}-way ", step.all_inputs().count()) };
        ways + &join(how)
    } else if step.not_understood {
        "NOT UNDERSTOOD".to_owned()
    } else if let Some(aggregation) = step.aggregation {
        format!("{aggregation} {}sum", if step.partial { "partial " } else { "" })
    } else if let Some(detail) = &step.detail {
        detail.to_lowercase()
    } else if step.op == Op::Stat {
        "stat function".to_owned()
    } else {
        step.op.to_string()
    };
    match &step.target {
        Some(target) => format!("{action} {target}"),
        None => action,
    }
}

/// `inclusion hash join`.
pub fn join(join: &Join) -> String {
    let kind = match join.kind {
        JoinKind::Inner => String::new(),
        JoinKind::Left | JoinKind::Right | JoinKind::Full => format!("{} outer ", join.kind),
        JoinKind::Inclusion | JoinKind::Exclusion => format!("{} ", join.kind),
    };
    format!("{kind}{}{} join", if join.in_memory { "in-memory " } else { "" }, method(join.method))
}

/// A join method as EXPLAIN names it.
pub fn method(method: JoinMethod) -> &'static str {
    join_methods::wording(method).name
}

/// A confidence as EXPLAIN names it: `index join`.
pub(crate) fn confidence(confidence: Confidence) -> String {
    confidence.to_string().replace('_', " ")
}

/// `Spool 2`, or a table with its alias.
pub fn source(input: &Input) -> String {
    match (input.spool, &input.table) {
        (Some(spool), _) => format!("Spool {spool}"),
        (None, Some(table)) => std::iter::once(table).chain(own_alias(input)).join(" "),
        (None, None) => "?".to_owned(),
    }
}

/// The same, with `(Last Use)` after a spool that no later step reads.
pub(crate) fn source_and_last_use(input: &Input) -> String {
    source(input) + if input.last_use { " (Last Use)" } else { "" }
}

/// The alias, unless it only repeats the table's name.
pub(crate) fn own_alias(input: &Input) -> Option<&String> {
    let alias = input.alias.as_ref()?;
    let repeats_name = input.table.as_ref().is_some_and(|table| bare(table).eq_ignore_ascii_case(alias));
    if repeats_name { None } else { Some(alias) }
}

/// How a table is read, unless by a plain scan: `primary index, 3 of 84 partitions`.
pub fn access(input: &Input) -> Option<String> {
    let path = match input.access {
        _ if input.cylinder_index => Some("cylinder index"),
        None | Some(Access::AllRows | Access::Partitions) => None,
        Some(Access::PrimaryIndex) => Some("primary index"),
        Some(Access::UniqueIndex) => Some("USI"),
        Some(Access::SecondaryIndex) => Some(if input.covering { "covering NUSI" } else { "NUSI" }),
        Some(Access::RowId) => Some("row id"),
    };
    let partitions = match (input.partitions, input.defined_partitions) {
        (None, _) => None,
        (_, Some(defined)) if let Some(read) = input.partitions_after_feedback => {
            Some(format!("about {} of {}", count(read as f64), plural(defined as usize, "partition")))
        }
        // That a plain scan reads them all goes without saying.
        (Some(read), Some(defined)) if read == defined => {
            path.map(|_| format!("all {}", plural(read as usize, "partition")))
        }
        (Some(read), Some(defined)) => {
            Some(format!("{} of {}", count(read as f64), plural(defined as usize, "partition")))
        }
        (Some(read), None) => Some(plural(read as usize, "partition")),
    };
    match (path, partitions) {
        (Some(path), Some(partitions)) => Some(format!("{path}, {partitions}")),
        (Some(path), None) => Some(path.to_owned()),
        (None, partitions) => partitions,
    }
}

/// `built locally`, `redistributed by o.cust_id` or `duplicated`.
pub fn geography(output: &Output) -> Option<String> {
    Some(match output.geography? {
        Geography::Local => "built locally".to_owned(),
        Geography::Redistributed if output.randomly => "redistributed randomly".to_owned(),
        Geography::Redistributed if !output.hash_by.is_empty() => {
            format!("redistributed by {}", brief(&output.hash_by.join(", ")))
        }
        other => other.to_string(),
    })
}

/// A spool's sort and hash partitions.
pub fn arrangement(output: &Output) -> impl Iterator<Item = String> {
    let partitions = output.hash_partitions.filter(|&n| n > 1).map(|n| format!("{n} hash partitions"));
    output.sort.as_ref().map(sort).into_iter().chain(partitions)
}

fn sort(sort: &Sort) -> String {
    let by = match sort.order {
        Order::Key if sort.keys.is_empty() => "key".to_owned(),
        Order::Key => brief(&sort.keys.join(", ")),
        order => order.to_string().replace('_', " "),
    };
    let effect = match sort {
        Sort { groups: true, .. } => ", grouped",
        Sort { distinct: true, .. } => ", distinct",
        _ => "",
    };
    format!("sorted by {by}{effect}")
}

/// Why rows pile up on one AMP.
pub fn skew_cause(cause: SkewCause) -> &'static str {
    match cause {
        SkewCause::NullKeys => "NULL keys",
        SkewCause::FrequentValue => "a frequent value",
        SkewCause::FewValues => "too few distinct values",
        SkewCause::OuterJoinPadding => "the NULLs of an outer join",
        SkewCause::Inherited => "an uneven input",
    }
}
