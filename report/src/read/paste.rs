//! Undoes what terminals, grids, mail and web pages do to an EXPLAIN, leaving one line of plain text.

use itertools::Itertools;

/// Look-alikes and escapes, with what Teradata printed.
const SUBSTITUTES: [(&str, &str); 24] = [
    ("\u{201c}", "\""),
    ("\u{201d}", "\""),
    ("\u{201e}", "\""),
    ("\u{2033}", "\""),
    ("\u{2018}", "'"),
    ("\u{2019}", "'"),
    ("\u{2010}", "-"),
    ("\u{2011}", "-"),
    ("\u{2013}", "-"),
    ("\u{2192}", "->"),
    ("\u{ad}", ""),
    ("\u{200b}", ""),
    ("\u{feff}", ""),
    ("\u{1a}", ""),
    ("\r\n", "\n"),
    ("\r", "\n"),
    ("&quot;", "\""),
    ("&#39;", "'"),
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&nbsp;", " "),
    ("&amp;", "&"),
    ("<br>", "\n"),
    ("<br />", "\n"),
];

/// Phrases that nearly every step has: the better of two readings is the one that keeps more of them whole.
const STOCK_PHRASES: [&str; 8] = [
    " step from ",
    " by way of an all-rows scan",
    " with no residual conditions",
    ", which is built locally on the amps",
    " is estimated with ",
    " confidence to be ",
    "the estimated time for this step is ",
    " to prevent global deadlock",
];

/// The text as one line, with single spaces.
pub(super) fn as_one_line(pasted: &str) -> String {
    let mut text = SUBSTITUTES.iter().fold(pasted.to_owned(), |text, (from, to)| text.replace(from, to));
    let is_json_string = text.matches("\\n").count() > text.matches('\n').count();
    if is_json_string {
        text = text.replace("\\r", "").replace("\\n", "\n").replace("\\\"", "\"");
    }
    let lines = without_margins(text.lines().filter(|line| !line.trim().is_empty()).collect());
    let width = lines.iter().map(|line| line.chars().count()).max().unwrap_or(0);
    let if_wrapped = join_lines(&lines, None);
    let if_folded = join_lines(&lines, Some(width));
    let line = if stock_phrases(&if_folded) > stock_phrases(&if_wrapped) { if_folded } else { if_wrapped };
    if is_csv_field(&line) { line.replace("\"\"", "\"") } else { line }
}

/// Inside a CSV field every quotation mark is doubled. Those around the field are not, so nine in ten are enough.
fn is_csv_field(text: &str) -> bool {
    let pairs = text.matches("\"\"").count();
    pairs > 1 && 10 * (2 * pairs) >= 9 * text.matches('"').count()
}

/// Strips what stands before or around over two thirds of the lines: reply marks, comment marks, a grid's row
/// numbers, CSV quotes.
fn without_margins(mut lines: Vec<&str>) -> Vec<&str> {
    let margins = [
        regex!(r"^\s*(?:>\s?)+(.*)$"),
        regex!(r"^\s*(?:--|//|#|\*)\s(.*)$"),
        regex!(r"^\s*\d+(?:\t|\s{2,}|[,;])(.*)$"),
        regex!(r#"^"(.*)"[,;]*\s*$"#),
    ];
    for margin in margins {
        let matching = lines.iter().filter(|line| margin.is_match(line)).count();
        if 3 * matching > 2 * lines.len() {
            for line in &mut lines {
                *line = margin.captures(line).and_then(|found| found.get(1)).map_or(*line, |rest| rest.as_str());
            }
        }
    }
    lines
}

/// Joins the lines; those of exactly `folded_at` characters are taken to be cut in the middle of a word.
fn join_lines(lines: &[&str], folded_at: Option<usize>) -> String {
    let mut text = String::new();
    for line in lines {
        if Some(line.chars().count()) == folded_at {
            text.push_str(line);
            continue;
        }
        // The bars of a frame.
        let line = regex!(r"^\s*[|│]([^|]|$)|([^|])[|│]\s*$").replace_all(line, "$1$2");
        if regex!(r"[[:alpha:]]-\s*$").is_match(&line) {
            // A word that is broken at its hyphen goes on without a space.
            text.push_str(line.trim());
        } else {
            text.push_str(if text.ends_with('-') { line.trim_start() } else { &line });
            text.push(' ');
        }
    }
    // What is left of a frame or a grid goes too.
    let words: Vec<&str> = text.split_whitespace().collect();
    let in_literal = |at: usize| at > 0 && words[at - 1] == "'";
    let is_rule = |at: usize| (words[at] == "|" && !in_literal(at)) || regex!(r"^[-+=|]{5,}$").is_match(words[at]);
    (0..words.len()).filter(|&at| !is_rule(at)).map(|at| words[at]).join(" ")
}

fn stock_phrases(text: &str) -> usize {
    let text = text.to_lowercase();
    STOCK_PHRASES.iter().map(|phrase| text.matches(phrase).count()).sum()
}
