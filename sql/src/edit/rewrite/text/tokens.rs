//! A text as numbered tokens, and the white space and comments between them.

use std::ops::Range;

use crate::error::Span;
use crate::text::lexer;

/// Consecutive tokens of one text, by their numbers.
pub type Tokens = Range<usize>;

pub struct TokenText<'a> {
    pub text: &'a str,
    bytes: Vec<Range<usize>>,
}

impl<'a> TokenText<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, bytes: lexer::tokens(text).map(|(_, bytes)| bytes).collect() }
    }

    pub fn all(&self) -> Tokens {
        0..self.bytes.len()
    }

    pub fn within(&self, span: Span) -> Tokens {
        let first_from = |offset: u32| self.bytes.partition_point(|token| token.start < offset as usize);
        first_from(span.start)..first_from(span.end)
    }

    /// Empty past the last token.
    pub fn token(&self, at: usize) -> &'a str {
        self.bytes.get(at).map_or("", |bytes| &self.text[bytes.clone()])
    }

    pub fn is_any(&self, at: usize, words: &[&str]) -> bool {
        words.iter().any(|word| self.token(at).eq_ignore_ascii_case(word))
    }

    /// The offset of a token, or of the end of the text.
    pub fn start(&self, at: usize) -> usize {
        self.bytes.get(at).map_or(self.text.len(), |bytes| bytes.start)
    }

    pub fn slice(&self, tokens: &Tokens) -> &'a str {
        if tokens.is_empty() { "" } else { &self.text[self.start(tokens.start)..self.bytes[tokens.end - 1].end] }
    }

    pub fn gap_before(&self, at: usize) -> &'a str {
        let start = at.checked_sub(1).and_then(|previous| self.bytes.get(previous)).map_or(0, |bytes| bytes.end);
        &self.text[start..self.start(at)]
    }

    pub fn starts_line(&self, at: usize) -> bool {
        at == 0 || self.gap_before(at).contains('\n')
    }

    pub fn is_one_line(&self, tokens: &Tokens) -> bool {
        !self.slice(tokens).contains('\n')
    }

    fn line_before(&self, at: usize) -> &'a str {
        self.text[..self.start(at)].rsplit('\n').next().unwrap_or_default()
    }

    /// The whole line that a token starts on, without its end.
    pub fn line(&self, at: usize) -> &'a str {
        let start = self.start(at) - self.line_before(at).len();
        self.text[start..].lines().next().unwrap_or_default()
    }

    /// The white space that starts a token's line.
    pub fn indent(&self, at: usize) -> &'a str {
        leading_space(self.line_before(at))
    }

    /// The white space that reaches as far as a token.
    pub fn column(&self, at: usize) -> String {
        self.line_before(at).chars().map(|letter| if letter == '\t' { '\t' } else { ' ' }).collect()
    }

    /// The tokens that are in no parentheses of their own.
    pub fn outermost(&self, tokens: Tokens) -> impl Iterator<Item = usize> {
        let mut depth = 0;
        tokens.filter(move |&at| {
            depth += i32::from(self.token(at) == "(") - i32::from(self.token(at) == ")");
            depth <= 0
        })
    }

    /// Some tokens without the parentheses that enclose them all.
    pub fn unparenthesized(&self, mut tokens: Tokens) -> Tokens {
        while self.token(tokens.start) == "(" && self.outermost(tokens.clone()).next() == Some(tokens.end - 1) {
            tokens = tokens.start + 1..tokens.end - 1;
        }
        tokens
    }

    /// The offsets of the comments.
    pub fn comments(&self) -> Vec<Range<usize>> {
        let mut comments = Vec::new();
        for at in 0..=self.bytes.len() {
            let gap = self.gap_before(at);
            let start = self.start(at) - gap.len();
            comments.extend(comments_in(gap).into_iter().map(|comment| start + comment.start..start + comment.end));
        }
        comments
    }

    /// The offsets of the line ends that are in no literal and no comment.
    pub fn line_ends(&self) -> Vec<usize> {
        let mut ends = Vec::new();
        for at in 0..=self.bytes.len() {
            let gap = self.gap_before(at);
            ends.extend(line_ends_in(gap).into_iter().map(|end| self.start(at) - gap.len() + end));
        }
        ends
    }

    /// Its lines without their ends. A literal or comment of several lines is part of one.
    pub fn lines(&self) -> Vec<Range<usize>> {
        let mut lines = Vec::new();
        let mut start = 0;
        for end in self.line_ends() {
            lines.push(start..end);
            start = end + if self.text[end..].starts_with('\r') { "\r\n".len() } else { "\n".len() };
        }
        lines.push(start..self.text.len());
        lines
    }

    pub fn line_end(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }
}

fn comments_in(gap: &str) -> Vec<Range<usize>> {
    let mut comments = Vec::new();
    let mut from = 0;
    while let Some(found) = gap[from..].find(['-', '/']) {
        let rest = &gap[from + found..];
        let length = match rest.strip_prefix("/*") {
            Some(inside) => inside.find("*/").map(|end| end + "/**/".len()),
            None => rest.find(['\r', '\n']),
        };
        let start = from + found;
        from = start + length.unwrap_or(rest.len());
        comments.push(start..from);
    }
    comments
}

/// Where lines end between two tokens: at the LF, or at the CR before it.
pub fn line_ends_in(gap: &str) -> Vec<usize> {
    let comments = comments_in(gap);
    let feeds = gap.match_indices('\n').map(|(at, _)| at);
    let outside = feeds.filter(|at| comments.iter().all(|comment| !comment.contains(at)));
    outside.map(|at| at - usize::from(gap[..at].ends_with('\r'))).collect()
}

pub fn leading_space(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// SQL whose lines after the first start further right, and end with `line_end`.
pub fn indented(sql: &str, indent: &str, line_end: &str) -> String {
    let mut text = String::new();
    for (number, line) in TokenText::new(sql).lines().into_iter().enumerate() {
        if number > 0 {
            text.extend([line_end, if line.is_empty() { "" } else { indent }]);
        }
        text += &sql[line];
    }
    text
}

/// SQL whose lines after the first start further left: by `most`, or as far as all of them can.
pub fn outdented(sql: &str, most: usize) -> String {
    let mut lines: Vec<&str> = TokenText::new(sql).lines().into_iter().map(|line| &sql[line]).collect();
    let indents = lines[1..].iter().filter(|line| !line.trim().is_empty()).map(|line| leading_space(line).len());
    let width = indents.fold(most, usize::min);
    for line in &mut lines[1..] {
        *line = &line[width.min(leading_space(line).len())..];
    }
    lines.join("\n")
}
