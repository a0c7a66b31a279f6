//! The lines between a file's tables.

use std::sync::LazyLock;

use regex::Regex;
use spoolcast_algebra::ObjectName;

use crate::fault::Fault;
use crate::names;
use crate::pattern::pattern;
use crate::tabular::is_decoration;

pub(super) fn starts_statement(line: &str) -> bool {
    static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i-u)^\s*((create|replace|alter|drop)\s+(set|multiset|volatile|global|table|view|recursive|macro|join|hash|unique|index)\b|collect\s+(summary\s+)?stat|database\s+[\w\x22$#]+\s*;|rename\s+(table|view)|set\s+session|(help|show|ct|exec|execute|using|lock|\(*sel|\(*select|with|locking|insert|ins|update|upd|delete|del|merge|explain)(\s|$))",
        )
    });
    STATEMENT.is_match(line)
}

/// SQL to keep, and titles and echoed commands to drop.
#[derive(Default)]
pub(super) struct Prose {
    pub sql: String,
    sql_lines: usize,
    /// The length of `sql`, in bytes and lines, before the statement that has not ended.
    open: Option<(usize, usize)>,
    in_comment: bool,
    after_blank: bool,
    /// The table that was last named, which a following HELP STATISTICS report is about.
    pub table: Option<ObjectName>,
    /// The first and last line below a table that nothing explains.
    pub strays: Option<(usize, usize)>,
    pub strays_follow_rows: bool,
    after_row: bool,
    pub passed_over: Vec<(usize, String)>,
}

impl Prose {
    pub fn is_mid_statement(&self) -> bool {
        self.in_comment || self.open.is_some() && !self.after_blank
    }

    pub fn take(&mut self, number: usize, line: &str, below_table: bool) {
        static NAMED: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?i)(?:help\s+(?:current\s+)?stat[a-z]*\s+(?:on\s+)?|create\s[a-z\s]*?table\s+|count\(\*\)[^;]*\sfrom\s+)((?:"[^"]*"|[^\s,;("])+)"#,
            )
        });
        self.after_blank = line.trim().is_empty();
        if let Some(mark) = line.rfind("/*").max(line.rfind("*/")) {
            self.in_comment = line[mark..].starts_with("/*");
        }
        if let Some(named) = NAMED.captures(line) {
            self.table = Some(names::object(&named[1]));
        }
        // The text of a view may lack its semicolon.
        if !self.in_comment && ["*** ", "BTEQ -- "].iter().any(|banner| line.trim_start().starts_with(banner)) {
            self.open = None;
        }
        if self.open.is_none() && starts_statement(line) {
            self.open = Some((self.sql.len(), self.sql_lines));
        }
        let Some((start, lines)) = self.open else {
            let explained = self.after_blank || is_decoration(line) || line.trim_start().starts_with(['.', '-', '/']);
            if !(self.after_blank || self.in_comment || is_decoration(line) || line.trim_start().starts_with("--")) {
                self.passed_over.push((number, line.to_owned()));
            }
            if below_table && !explained {
                self.strays_follow_rows |= self.after_row && self.strays.is_none();
                self.strays = Some((self.strays.map_or(number, |(first, _)| first), number));
            }
            // Titles with dashes under them start a report of another kind.
            self.strays_follow_rows &= !line.trim_start().starts_with("--");
            self.after_row &= self.after_blank;
            return;
        };
        self.after_row = false;
        self.sql.extend(std::iter::repeat_n("\n", number - 1 - self.sql_lines).chain([line, "\n"]));
        self.sql_lines = number;
        if line.trim_end().ends_with(';') {
            self.open = None;
            let statement = self.sql[start..].trim_start().to_lowercase();
            if statement.starts_with("help")
                || statement.starts_with("show")
                || !statement.contains(" view ") && statement.contains("from dbc.")
            {
                self.sql.truncate(start);
                self.sql_lines = lines;
            }
        }
    }

    pub fn end_at_table(&mut self) -> Option<Fault> {
        (self.open, self.after_row, self.strays_follow_rows) = (None, true, false);
        self.strays_warning()
    }

    pub fn strays_warning(&mut self) -> Option<Fault> {
        let (first, last) = self.strays.take()?;
        let lines = if first == last { "this line is".into() } else { format!("lines {first} to {last} are") };
        Some(Fault::on_line(first, format!("{lines} not part of a known export, and not read")))
    }
}
