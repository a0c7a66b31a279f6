//! Breaks long lines of SQL where their expressions are loosest.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;

use super::lexer;
use super::splice::replaced;
use super::words::is_any;

/// The usual limit of a line.
pub(crate) const LINE_WIDTH: usize = 100;
/// The further indent of the rest of a line, and again for each break within a part that is itself broken off.
pub(crate) const CONTINUATION_INDENT: &str = "    ";
/// Keeps the length of the text linear in its depth.
const MOST_CONTINUATION_INDENTS: usize = 6;
/// What reaches from the start of `SELECT` to its first item.
pub(crate) const ITEM_INDENT: &str = "       ";
/// A break that leaves less than this on a line gains too little.
const SHORTEST_LINE: usize = 30;

/// The words before which a line may be broken, from the loosest on. A comma, after which it may, goes with the first.
/// No line starts with `*` or `=`, which BTEQ may take for a comment and a command.
const JOINTS: [&[&str]; 5] = [
    &["OR", "WHEN", "ELSE", "ON", "ORDER", "ROWS"],
    &["AND"],
    &["THEN"],
    &["<", ">", "<=", ">=", "<>"],
    &["+", "-", "/", "||"],
];

/// In how many parentheses and CASEs a joint is, and then its place in [`JOINTS`].
type Tightness = (isize, usize);

/// The blanks between two tokens, where a line may be broken.
struct Joint {
    bytes: Range<usize>,
    tightness: Tightness,
}

/// `text` with each line broken that is longer than `width`, unless it `is_fixed`.
pub(crate) fn wrapped(text: &str, width: usize, line_end: &str, is_fixed: impl Fn(&str) -> bool) -> String {
    let tokens = lexer::tokens(text).map(|(_, bytes)| bytes).collect_vec();
    let mut breaks = Vec::new();
    for line in tokens.chunk_by(|earlier, later| !text[earlier.end..later.start].contains('\n')) {
        let mut start = text[..line[0].start].rfind('\n').map_or(0, |at| at + 1);
        let end = line[line.len() - 1].end;
        let whole = text[start..].lines().next().unwrap_or_default();
        if end - start <= width || is_fixed(whole) {
            continue;
        }
        let margin = &whole[..whole.len() - whole.trim_start().len()];
        let to_item = if is_any(&text[line[0].clone()], &["SELECT"]) { ITEM_INDENT } else { "" };
        let mut open_breaks = Vec::new();
        let all_joints = joints(text, line);
        let mut joints = &all_joints[..];
        let mut room = width;
        while end - start > room {
            joints = &joints[joints.partition_point(|joint| joint.bytes.start < start)..];
            let Some(joint) = next_break(joints, start..start + room, open_breaks.last()) else { break };
            open_breaks.retain(|&looser| looser < joint.tightness);
            open_breaks.push(joint.tightness);
            let further = CONTINUATION_INDENT.repeat(open_breaks.len().min(MOST_CONTINUATION_INDENTS));
            let indent = [margin, to_item, &further].concat();
            breaks.push((joint.bytes.clone(), [line_end, &indent].concat()));
            start = joint.bytes.end;
            room = width.saturating_sub(indent.len());
        }
    }
    replaced(text, breaks)
}

/// Where to end a line that may take `bytes`. `last` is the tightness of the break before it.
fn next_break<'j>(joints: &'j [Joint], bytes: Range<usize>, last: Option<&Tightness>) -> Option<&'j Joint> {
    let fitting = || joints.iter().take_while(|joint| joint.bytes.start <= bytes.end);
    // What follows a part that is broken does not share its last line.
    let end_of_part = fitting().find(|joint| last.is_some_and(|last| joint.tightness.0 < last.0));
    let is_far = |joint: &&Joint| joint.bytes.start >= bytes.start + SHORTEST_LINE;
    let loosest = || fitting().filter(is_far).max_by_key(|joint| Reverse(joint.tightness));
    end_of_part.or_else(loosest).or_else(|| joints.iter().find(is_far))
}

fn joints(text: &str, line: &[Range<usize>]) -> Vec<Joint> {
    let mut joints = Vec::new();
    let mut depth = 0;
    let mut is_in_between = false;
    for (previous, token) in line.iter().tuple_windows() {
        let bytes = previous.end..token.start;
        let [previous, token] = [previous, token].map(|bytes| &text[bytes.clone()]);
        depth += isize::from(is_any(previous, &["(", "CASE"])) - isize::from(is_any(previous, &[")", "END"]));
        is_in_between |= is_any(previous, &["BETWEEN"]);
        if is_in_between && is_any(token, &["AND"]) {
            is_in_between = false;
            continue;
        }
        let rank = if previous == "," { Some(0) } else { JOINTS.iter().position(|words| is_any(token, words)) };
        let is_blank = !bytes.is_empty() && text[bytes.clone()].trim().is_empty();
        if let Some(rank) = rank.filter(|_| is_blank && !is_any(previous, &["CASE", "SELECT"])) {
            joints.push(Joint { bytes, tightness: (depth, rank) });
        }
    }
    joints
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_broken_at_its_loosest_joints_and_never_inside_between_or_a_literal() {
        let line = "  WHERE (first_column = 1 AND second_column BETWEEN 2 AND 3) OR note = 'a OR b, c' OR x = 1 -- why";
        let expected =
            "  WHERE (first_column = 1 AND second_column BETWEEN 2 AND 3)\n      OR note = 'a OR b, c' OR x = 1 -- why";
        assert_eq!(wrapped(line, 75, "\n", |_| false), expected);
        assert_eq!(wrapped(line, 75, "\n", |_| true), line);
    }
}
