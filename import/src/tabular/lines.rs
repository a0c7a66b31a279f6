//! Numbered lines of a stream, whichever line end it uses.

use std::collections::VecDeque;
use std::io::BufRead;

use crate::fault::Fault;

/// The longest line or row, in bytes: sixteen times Teradata's largest row.
pub const MAX_ROW_BYTES: usize = 16 << 20;

/// What starts and ends a block of code in a chat.
pub(super) const CODE_FENCE: &str = "```";

const BYTE_ORDER_MARK: char = '\u{feff}';

/// A line, and the one under it, which tells titles from a row.
const LINES_AHEAD: usize = 2;

/// The line that is taken next.
#[derive(Clone, Copy)]
pub(super) struct Upcoming<'a> {
    pub number: usize,
    pub line: &'a str,
    /// The line after it, which is empty at the end of the text.
    pub next: &'a str,
}

pub(super) struct Lines<R> {
    input: R,
    ahead: VecDeque<String>,
    /// How many lines have been taken.
    taken: usize,
    /// Whether the last line ended with CR, so that an LF belongs to that line end.
    after_carriage_return: bool,
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R) -> Self {
        Self { input, ahead: VecDeque::new(), taken: 0, after_carriage_return: false }
    }

    /// The number of the line that `take` returns next.
    pub fn number(&self) -> usize {
        self.taken + 1
    }

    pub fn peek(&mut self) -> Result<Option<Upcoming<'_>>, Fault> {
        self.read_ahead()?;
        let Some(line) = self.ahead.front() else { return Ok(None) };
        let next = self.ahead.get(1).map_or("", String::as_str);
        Ok(Some(Upcoming { number: self.number(), line, next }))
    }

    pub fn take(&mut self) -> Result<Option<String>, Fault> {
        self.read_ahead()?;
        let Some(line) = self.ahead.pop_front() else { return Ok(None) };
        self.taken += 1;
        Ok(Some(line))
    }

    fn read_ahead(&mut self) -> Result<(), Fault> {
        while self.ahead.len() < LINES_AHEAD {
            let number = self.number() + self.ahead.len();
            let Some(bytes) = self.read_bytes(number)? else { break };
            let line = String::from_utf8(bytes)
                .map_err(|_| Fault::on_line(number, "the text is not UTF-8; save it as UTF-8"))?;
            // Where files were joined, any line may start with the mark.
            self.ahead.push_back(line.strip_prefix(BYTE_ORDER_MARK).map(str::to_owned).unwrap_or(line));
        }
        Ok(())
    }

    /// Reads the line with this number, without its line end.
    fn read_bytes(&mut self, number: usize) -> Result<Option<Vec<u8>>, Fault> {
        let mut line = Vec::new();
        loop {
            let buffer = self.input.fill_buf().map_err(|cause| Fault::on_line(number, cause.to_string()))?;
            if buffer.is_empty() {
                return Ok(if line.is_empty() { None } else { Some(line) });
            }
            if std::mem::take(&mut self.after_carriage_return) && buffer[0] == b'\n' {
                self.input.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let length = end.unwrap_or(buffer.len());
            if line.len() + length > MAX_ROW_BYTES {
                return Err(Fault::on_line(number, "the line is longer than the limit of 16 MiB"));
            }
            line.extend_from_slice(&buffer[..length]);
            if let Some(end) = end {
                self.after_carriage_return = buffer[end] == b'\r';
                self.input.consume(end + 1);
                return Ok(Some(line));
            }
            self.input.consume(length);
        }
    }
}

/// Whether a line is the rule under a row of titles.
pub(super) fn is_rule(line: &str) -> bool {
    line.contains("--") && line.chars().all(|c| c.is_whitespace() || "-+|:;,".contains(c))
}

/// Whether a line is what a client or a chat puts around its tables: a status line, a prompt, a rule, a code fence.
pub fn is_decoration(line: &str) -> bool {
    let line = line.trim();
    is_bteq_message(line) || line.starts_with(CODE_FENCE) || is_rule(line) || is_count_of_rows(line)
}

/// Whether a line, without its indentation, is BTEQ's status line or prompt.
pub(crate) fn is_bteq_message(line: &str) -> bool {
    line.starts_with("*** ") || line.starts_with("BTEQ -- ")
}

/// Whether a line is like `(2 rows)`.
fn is_count_of_rows(line: &str) -> bool {
    let count_and_unit = line.trim_start_matches('(');
    let unit = count_and_unit.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_count = unit.len() < count_and_unit.len();
    has_count && [" row)", " rows)", " rows", " rows selected."].contains(&unit)
}
