//! Lays out the lines that an edit has changed. A block that has grown to several lines gets one for each clause, and a
//! line that has grown too long is wrapped. The user's own lines stay as they are.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::outline::{Block, Join, Outline, outline};
use super::text::draft::Draft;
use super::text::tokens::{TokenText, Tokens};
use crate::text::splice::replaced;
use crate::text::wrapping::{ITEM_INDENT, LINE_WIDTH, wrapped};

/// Each round lays out one level of nesting, and reads the statement again.
const MOST_ROUNDS: usize = 12;
/// Lines are aligned with what stands no further right than this. Otherwise they are only indented.
const DEEPEST_ALIGNMENT: usize = 40;
/// A new line may be a little longer than a printed one, as its place and its names are the user's.
const WIDTH: usize = LINE_WIDTH + 20;
/// By how much a long line of the user's may grow and stay one line.
const MOST_GROWTH: usize = 60;
/// A changed line that starts with as many of the same bytes as one of the user's is taken to be that line.
const TELLING_START: usize = 16;

/// Bytes of a text, each with their replacement.
type Splices = Vec<(Range<usize>, String)>;

/// How the user has laid out the statement.
struct WrittenLayout<'a> {
    lines: FxHashSet<&'a str>,
    /// The same without their indents, as a copied block has them.
    trimmed_lines: FxHashSet<&'a str>,
    /// The two tokens around each line end.
    breaks: FxHashSet<[&'a str; 2]>,
    /// Whether each item that starts a line stands under the first of its list.
    aligns_items: bool,
    /// The length of the longest line that has each start.
    lengths: FxHashMap<&'a str, usize>,
    line_end: &'static str,
}

/// A block or a set operation, and its parts that each get a line if it has several.
struct Foldable<'o> {
    tokens: &'o Tokens,
    part_starts: Vec<usize>,
    block: Option<&'o Block>,
}

pub fn laid_out(written: &Outline, sql: String) -> Option<String> {
    let layout = WrittenLayout::of(written);
    let mut sql = without_needless_parentheses(written, &outline(&sql, None)?);
    for _ in 0..MOST_ROUNDS {
        let splices = layout.unfold_outermost(&outline(&sql, None)?);
        if splices.is_empty() {
            break;
        }
        sql = replaced(&sql, splices);
    }
    Some(wrapped(&sql, WIDTH, layout.line_end, |line| !layout.is_too_long(line)))
}

/// A new OR comes in parentheses, which it does not need if it is all of its clause.
fn without_needless_parentheses(written: &Outline, edited: &Outline) -> String {
    let mut draft = Draft::new(&edited.text);
    for term in edited.terms.iter().filter(|term| term.node.is_or() && !term.node.is_bare_or()) {
        let tokens = &term.node.tokens;
        let is_users = written.text.text.contains(edited.text.slice(tokens));
        let inner = edited.text.unparenthesized(tokens.clone());
        if edited.terms_in(term.block, term.clause).len() == 1 && !is_users && inner != *tokens {
            draft.remove(&(tokens.start..inner.start));
            draft.remove(&(inner.end..tokens.end));
        }
    }
    [edited.text.gap_before(0), &draft.text_of(&edited.text.all())].concat()
}

fn foldables<'o>(edited: &'o Outline) -> Vec<Foldable<'o>> {
    let set_operations = edited.queries.iter().filter(|query| !query.operators.is_empty()).map(|query| Foldable {
        tokens: &query.tokens,
        part_starts: query.operators.iter().flat_map(|operator| [operator.start, operator.end]).collect(),
        block: None,
    });
    let blocks = edited.blocks.iter().map(|block| {
        let clauses = block.clauses.iter().map(|clause| clause.start);
        let clauses = clauses.filter(|&start| block.is_select || edited.text.is_any(start, &["WHERE"]));
        let entries = block.entries.iter().map(|&entry| &edited.entries[entry]);
        let joins = entries.filter(|entry| matches!(entry.join, Join::Inner | Join::Left) && !entry.lead.is_empty());
        let part_starts = clauses.chain(joins.map(|entry| entry.lead.start)).sorted().collect();
        Foldable { tokens: &block.tokens, part_starts, block: Some(block) }
    });
    set_operations.chain(blocks).sorted_by_key(|own| (own.tokens.start, Reverse(own.tokens.end))).collect()
}

fn start_of(line: &str) -> &str {
    &line[..line.floor_char_boundary(TELLING_START)]
}

/// The tokens of each item after the first.
fn later_items(block: &Block) -> impl Iterator<Item = &Tokens> {
    block.items.iter().filter(|_| block.is_select).map(|item| &item.tokens).dedup().skip(1)
}

impl<'a> WrittenLayout<'a> {
    fn of(written: &Outline<'a>) -> Self {
        let text = &written.text;
        let lines: FxHashSet<&str> = text.text.lines().map(|line| line.trim_end_matches(';')).collect();
        let is_aligned = |block: &Block| {
            let column = text.column(block.tokens.start).len() + ITEM_INDENT.len();
            later_items(block).all(|item| {
                !text.starts_line(item.start - 1)
                    && (!text.starts_line(item.start) || text.column(item.start).len() == column)
            })
        };
        let line_starts = text.all().skip(1).filter(|&at| text.starts_line(at));
        let by_length = lines.iter().sorted_by_key(|line| line.len());
        let lengths = by_length.map(|line| (start_of(line), line.len())).collect();
        Self {
            trimmed_lines: lines.iter().map(|line| line.trim()).collect(),
            lines,
            breaks: line_starts.map(|at| [text.token(at - 1), text.token(at)]).collect(),
            aligns_items: written.blocks.iter().all(is_aligned),
            lengths,
            line_end: text.line_end(),
        }
    }

    fn has_line(&self, line: &str) -> bool {
        self.trimmed_lines.contains(line.trim_end_matches(';').trim())
    }

    /// Whether a token starts a line, and the edit has made it so.
    fn is_new_break(&self, text: &TokenText, at: usize) -> bool {
        text.starts_line(at)
            && !self.breaks.contains(&[text.token(at - 1), text.token(at)])
            && !self.has_line(text.line(at - 1))
            && !self.has_line(text.line(at))
    }

    fn is_too_long(&self, line: &str) -> bool {
        let grown = self.lengths.get(start_of(line)).map_or(0, |length| length + MOST_GROWTH);
        line.len() > WIDTH.max(grown) && !self.has_line(line)
    }

    /// What is inside a block, or after it on its last line, must wait until it is known where that stands.
    fn unfold_outermost(&self, edited: &Outline) -> Splices {
        let text = &edited.text;
        let mut splices = Splices::new();
        let mut settled_from = 0;
        for foldable in foldables(edited) {
            if foldable.tokens.start >= settled_from {
                let own = self.next_step(edited, &foldable);
                if !own.is_empty() {
                    settled_from =
                        (foldable.tokens.end..text.all().end).find(|&at| text.starts_line(at)).unwrap_or(usize::MAX);
                }
                splices.extend(own);
            }
        }
        splices
    }

    /// Each step starts from the lines that the one before has left.
    fn next_step(&self, edited: &Outline, foldable: &Foldable) -> Splices {
        let mut splices = self.unfold(&edited.text, foldable);
        for step in [Self::unfold_entries, Self::unfold_terms] {
            if let Some(block) = foldable.block.filter(|_| splices.is_empty()) {
                splices = step(self, edited, block);
            }
        }
        splices
    }

    /// An entry that follows a new join of several lines would get lost at the end of its ON clause.
    fn unfold_entries(&self, edited: &Outline, block: &Block) -> Splices {
        let text = &edited.text;
        let entries = block.entries.iter().map(|&entry| &edited.entries[entry]).collect_vec();
        let mut splices = Splices::new();
        for (joined, next) in entries.iter().tuple_windows() {
            let has_new_lines = (joined.tokens.end..joined.end).any(|at| self.is_new_break(text, at));
            if has_new_lines && next.join == Join::Listed && text.is_one_line(&(joined.end - 1..next.tokens.start + 1))
            {
                splices.extend(self.moved_to_line(text, &next.tokens, &text.column(entries[0].tokens.start)));
            }
        }
        splices
    }

    fn unfold(&self, text: &TokenText, foldable: &Foldable) -> Splices {
        let Foldable { tokens, part_starts, block } = foldable;
        let has_grown = (tokens.start + 1..tokens.end).any(|at| self.is_new_break(text, at));
        let is_changed = !self.trimmed_lines.iter().any(|line| line.contains(text.slice(tokens)));
        let is_too_long = is_changed && self.is_too_long(text.line(tokens.start));
        if !has_grown && !is_too_long {
            return Splices::new();
        }
        let column = text.column(tokens.start);
        let is_deep = column.len() > DEEPEST_ALIGNMENT;
        let margin = if is_deep { format!("{}    ", text.indent(tokens.start)) } else { column };
        let parts = part_starts.iter().copied().chain([tokens.end]).tuple_windows().map(|(start, end)| start..end);
        let unbroken = parts.filter(|part| !text.starts_line(part.start));
        let mut splices = unbroken.flat_map(|part| self.moved_to_line(text, &part, &margin)).collect_vec();

        if let Some(block) = block.filter(|_| self.aligns_items) {
            let list = tokens.start..part_starts.first().copied().unwrap_or(tokens.end);
            let is_long = margin.len() + text.slice(&list).lines().next().map_or(0, str::len) > LINE_WIDTH;
            if is_long || later_items(block).any(|item| self.is_new_break(text, item.start)) {
                let indent = format!("{margin}{ITEM_INDENT}");
                splices.extend(later_items(block).flat_map(|item| self.moved_to_line(text, item, &indent)));
            }
        }
        splices
    }

    /// Gives each term of a line that is too long a line of its own.
    fn unfold_terms(&self, edited: &Outline, block: &Block) -> Splices {
        let text = &edited.text;
        let mut splices = Splices::new();
        for (earlier, term) in block.terms.iter().map(|&term| &edited.terms[term]).tuple_windows() {
            let and = term.node.tokens.start - 1;
            let follows = earlier.node.tokens.end == and && text.is_any(and, &["AND"]) && !text.starts_line(and);
            if follows && !text.starts_line(and + 1) && self.is_too_long(text.line(and)) {
                let is_under_and = text.line(and).trim_start().starts_with(text.token(and));
                let indent = [text.indent(and), if is_under_and { "" } else { "  " }].concat();
                splices.extend(self.moved_to_line(text, &(and..term.node.tokens.end), &indent));
            }
        }
        splices
    }

    /// Starts a line with some tokens, and indents their later lines to match.
    fn moved_to_line(&self, text: &TokenText, tokens: &Tokens, indent: &str) -> Splices {
        let is_users = |at: usize| self.lines.contains(text.line(at).trim_end_matches(';'));
        let indent_of = |at: usize| text.start(at) - text.indent(at).len()..text.start(at);
        let is_first_on_line = |at: usize| text.starts_line(at) && text.column(at).len() == text.indent(at).len();
        let first = tokens.start;
        let gap = text.gap_before(first);
        let mut splices = if is_first_on_line(first) && !is_users(first) && text.indent(first) != indent {
            vec![(indent_of(first), indent.to_owned())]
        } else if !text.starts_line(first) && gap.trim().is_empty() && !self.has_line(text.line(first)) {
            vec![(text.start(first) - gap.len()..text.start(first), [self.line_end, indent].concat())]
        } else {
            return Splices::new();
        };
        for at in tokens.clone().skip(1).filter(|&at| is_first_on_line(at) && !is_users(at)) {
            let further = text.indent(at).get(text.indent(first).len()..).unwrap_or_default();
            splices.push((indent_of(at), [indent, further].concat()));
        }
        splices
    }
}
