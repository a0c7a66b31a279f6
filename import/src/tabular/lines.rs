//! Numbered lines of a stream, whichever line end it uses.

use std::collections::VecDeque;
use std::io::BufRead;

use crate::fault::Fault;

/// The longest line or row, in bytes: sixteen times Teradata's largest row.
pub const MAX_ROW_BYTES: usize = 16 << 20;

pub(super) struct Lines<R> {
    input: R,
    ahead: VecDeque<String>,
    /// How many lines have been taken.
    taken: usize,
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

    /// The next line and the one after it.
    pub fn peek(&mut self) -> Result<Option<(&str, &str)>, Fault> {
        while self.ahead.len() < 2
            && let Some(line) = self.read()?
        {
            self.ahead.push_back(line);
        }
        Ok(self.ahead.front().map(|line| (line.as_str(), self.ahead.get(1).map_or("", String::as_str))))
    }

    pub fn take(&mut self) -> Result<Option<String>, Fault> {
        self.peek()?;
        self.taken += usize::from(!self.ahead.is_empty());
        Ok(self.ahead.pop_front())
    }

    fn read(&mut self) -> Result<Option<String>, Fault> {
        let number = self.number() + self.ahead.len();
        let mut line = Vec::new();
        loop {
            let buffer = self.input.fill_buf().map_err(|cause| Fault::on_line(number, cause.to_string()))?;
            if buffer.is_empty() {
                if line.is_empty() {
                    return Ok(None);
                }
                break;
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
            self.after_carriage_return = buffer.get(length) == Some(&b'\r');
            self.input.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                break;
            }
        }
        let line =
            String::from_utf8(line).map_err(|_| Fault::on_line(number, "the text is not UTF-8; save it as UTF-8"))?;
        Ok(Some(line.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(line)))
    }
}

/// Whether a line is the rule under a row of titles.
pub(super) fn is_rule(line: &str) -> bool {
    line.contains("--") && line.chars().all(|c| c.is_whitespace() || "-+|:;,".contains(c))
}

/// Whether a line is what a client or a chat puts around its tables: a status line, a prompt, a rule, a code fence.
pub fn is_decoration(line: &str) -> bool {
    let line = line.trim();
    let counts_rows = || {
        let rest = line.trim_start_matches('(');
        let unit = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        unit.len() < rest.len() && [" row)", " rows)", " rows", " rows selected."].contains(&unit)
    };
    ["*** ", "```", "BTEQ -- "].iter().any(|start| line.starts_with(start)) || is_rule(line) || counts_rows()
}
