//! The lines between a file's tables.

use std::sync::LazyLock;

use regex::Regex;
use spoolcast_algebra::ObjectName;

use crate::fault::Fault;
use crate::names;
use crate::pattern::pattern;
use crate::tabular::{is_bteq_message, is_decoration};

/// Where a line stands in its file. Above the first export, it may say anything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    AboveExports,
    BelowExport,
}

/// SQL to keep, and titles and echoed commands to drop.
#[derive(Default)]
pub(super) struct Prose {
    /// The statements, each on the lines that it has in the file.
    pub sql: String,
    /// The table that was last named, which a following HELP STATISTICS report is about.
    pub named_table: Option<ObjectName>,
    pub passed_over: Vec<(usize, String)>,
    sql_lines: usize,
    open_statement: Option<StatementStart>,
    in_comment: bool,
    after_blank: bool,
    /// Whether there have been only blank lines since a table.
    after_row: bool,
    strays: Option<Strays>,
}

/// The length of the SQL before a statement.
#[derive(Clone, Copy)]
struct StatementStart {
    bytes: usize,
    lines: usize,
}

/// The lines below a table that nothing explains.
struct Strays {
    first: usize,
    last: usize,
    /// Whether they follow the table directly, so that a damaged row may have cut them off from it.
    may_be_rows: bool,
}

impl Prose {
    /// Whether the next line belongs to a statement or a comment, even if it looks like titles.
    pub fn is_mid_statement(&self) -> bool {
        let statement_goes_on = self.open_statement.is_some() && !self.after_blank;
        self.in_comment || statement_goes_on
    }

    pub fn add_line(&mut self, number: usize, line: &str, place: Place) {
        self.after_blank = line.trim().is_empty();
        if let Some(last_mark) = line.rfind("/*").max(line.rfind("*/")) {
            self.in_comment = line[last_mark..].starts_with("/*");
        }
        if let Some(table) = table_named_in(line) {
            self.named_table = Some(table);
        }
        // The text of a view may lack its semicolon.
        if !self.in_comment && is_bteq_message(line.trim_start()) {
            self.open_statement = None;
        }
        if self.open_statement.is_none() && starts_statement(line) {
            self.open_statement = Some(StatementStart { bytes: self.sql.len(), lines: self.sql_lines });
        }
        match self.open_statement {
            Some(start) => self.add_to_statement(number, line, start),
            None => self.pass_over(number, line, place),
        }
        if !self.after_blank || self.open_statement.is_some() {
            self.after_row = false;
        }
    }

    fn add_to_statement(&mut self, number: usize, line: &str, start: StatementStart) {
        let skipped_lines = number - 1 - self.sql_lines;
        self.sql.extend(std::iter::repeat_n('\n', skipped_lines));
        self.sql.extend([line, "\n"]);
        self.sql_lines = number;
        if !line.trim_end().ends_with(';') {
            return;
        }
        self.open_statement = None;
        if asks_for_export(&self.sql[start.bytes..]) {
            self.sql.truncate(start.bytes);
            self.sql_lines = start.lines;
        }
    }

    fn pass_over(&mut self, number: usize, line: &str, place: Place) {
        let text = line.trim_start();
        let says_nothing = self.after_blank || is_decoration(line);
        let is_comment = self.in_comment || text.starts_with("--");
        if !says_nothing && !is_comment {
            self.passed_over.push((number, line.to_owned()));
        }
        // BTEQ's commands start with a point.
        let is_explained = says_nothing || text.starts_with(['.', '-', '/']);
        if place == Place::BelowExport && !is_explained {
            match &mut self.strays {
                Some(strays) => strays.last = number,
                None => self.strays = Some(Strays { first: number, last: number, may_be_rows: self.after_row }),
            }
        }
        // Titles with dashes under them start a report of another kind.
        if text.starts_with("--")
            && let Some(strays) = &mut self.strays
        {
            strays.may_be_rows = false;
        }
    }

    /// Returns a warning of any stray lines since the table before.
    pub fn end_at_table(&mut self) -> Option<Fault> {
        self.open_statement = None;
        self.after_row = true;
        self.strays.take().map(Strays::warning)
    }

    /// Likewise, but several lines that may be rows of the last table are an error. A single one may be a footer.
    pub fn end_at_end_of_file(&mut self) -> Result<Option<Fault>, Fault> {
        match self.strays.take() {
            Some(Strays { first, last, may_be_rows: true }) if first < last => {
                let message =
                    format!("the line is not a row of the table above, so lines {first} to {last} cannot be read");
                Err(Fault::on_line(first, message))
            }
            strays => Ok(strays.map(Strays::warning)),
        }
    }
}

impl Strays {
    fn warning(self) -> Fault {
        let Self { first, last, .. } = self;
        let lines = if first == last { "this line is".into() } else { format!("lines {first} to {last} are") };
        Fault::on_line(first, format!("{lines} not part of a known export, and not read"))
    }
}

pub(super) fn starts_statement(line: &str) -> bool {
    static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
        let object = "set|multiset|volatile|global|table|view|recursive|macro|join|hash|unique|index";
        let starts = [
            &format!(r"(create|replace|alter|drop)\s+({object})\b"),
            r"collect\s+(summary\s+)?stat",
            r#"database\s+[\w"$#]+\s*;"#,
            r"rename\s+(table|view)",
            r"set\s+session",
            r"(help|show|ct|exec|execute|using|lock|locking|with|explain)(\s|$)",
            r"(\(*sel|\(*select|insert|ins|update|upd|delete|del|merge)(\s|$)",
        ];
        pattern(&format!(r"(?i-u)^\s*({})", starts.join("|")))
    });
    STATEMENT.is_match(line)
}

/// The table of a HELP STATISTICS, a CREATE TABLE or a SELECT COUNT(*).
fn table_named_in(line: &str) -> Option<ObjectName> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let help = r"help\s+(?:current\s+)?stat[a-z]*\s+(?:on\s+)?";
        let create = r"create\s[a-z\s]*?table\s+";
        let count = r"count\(\*\)[^;]*\sfrom\s+";
        let name = r#"(?:"[^"]*"|[^\s,;("])+"#;
        pattern(&format!("(?i)(?:{help}|{create}|{count})(?<table>{name})"))
    });
    NAMED.captures(line).map(|named| names::object(&named["table"]))
}

/// Whether a statement is the echo of a request for an export, which is not to be run.
fn asks_for_export(statement: &str) -> bool {
    let statement = statement.trim_start().to_lowercase();
    let queries_dictionary = statement.contains("from dbc.") && !statement.contains(" view ");
    statement.starts_with("help") || statement.starts_with("show") || queries_dictionary
}
