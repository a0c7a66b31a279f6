//! The log of a session, in which each plan follows its statement.

use std::ops::Range;

use spoolcast_report::is_explain;

/// What a statement with a plan may start with, after any EXPLAIN.
const QUERY_WORDS: [&str; 15] = [
    "SELECT", "SEL", "WITH", "INSERT", "INS", "UPDATE", "UPD", "DELETE", "DEL", "MERGE", "LOCK", "LOCKING", "USING",
    "EXEC", "EXECUTE",
];
/// What other statements start with.
const OTHER_WORDS: [&str; 11] =
    ["EXPLAIN", "CREATE", "CT", "REPLACE", "ALTER", "DROP", "RENAME", "COLLECT", "DATABASE", "SHOW", "HELP"];

pub(super) struct Session<'a> {
    pub explained: Vec<Explained<'a>>,
    /// The log with only line ends in place of those, so that its definitions and exports can be read.
    pub rest: String,
}

/// A plan, and the statement above it if there is one.
pub(super) struct Explained<'a> {
    /// That of the statement, or else of the plan.
    pub line: usize,
    pub sql: Option<&'a str>,
    pub plan: &'a str,
}

/// `None` unless some plan follows a statement.
pub(super) fn split(text: &str) -> Option<Session<'_>> {
    let mut session = Session { explained: Vec::new(), rest: String::new() };
    let mut done = 0;
    let mut line = 1;
    for plan in plan_ranges(text) {
        let above = &text[done..plan.start];
        let statement = last_statement(above);
        let kept = &above[..statement.as_ref().map_or(above.len(), |statement| statement.start)];
        line += kept.matches('\n').count();
        let sql = statement.map(|statement| &above[statement]);
        session.explained.push(Explained { line, sql, plan: &text[plan.clone()] });
        let line_ends = text[done + kept.len()..plan.end].matches('\n').count();
        session.rest += kept;
        session.rest += &"\n".repeat(line_ends);
        line += line_ends;
        done = plan.end;
    }
    let has_statement = session.explained.iter().any(|explained| explained.sql.is_some());
    // A plan that was pasted in another shape would be lost here.
    session.rest += &text[done..];
    if has_statement && !is_explain(&session.rest) { Some(session) } else { None }
}

/// Each line without its margins, and where it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    text.split_inclusive('\n').map(move |line| {
        next += line.len();
        (next - line.len(), line.trim_matches(|c: char| c.is_whitespace() || c == '|'))
    })
}

fn starts_with_any(line: &str, words: &[&str]) -> bool {
    let mut own = line.trim_start_matches('(').split(|c: char| !c.is_alphanumeric() && c != '_');
    own.next().is_some_and(|first| words.iter().any(|word| word.eq_ignore_ascii_case(first)))
}

fn starts_explain(line: &str) -> bool {
    let after_kind = starts_with_any(line, &["DYNAMIC", "STATIC"]).then(|| line.split_whitespace().nth(1)).flatten();
    starts_with_any(after_kind.unwrap_or(line), &["EXPLAIN"])
}

/// Each plan runs from its first step to the next thing after its closing words.
fn plan_ranges(text: &str) -> Vec<Range<usize>> {
    let mut plans: Vec<Range<usize>> = Vec::new();
    let mut is_open = false;
    let mut has_closed = false;
    for (start, line) in lines(text) {
        let is_first_step = line.trim_start_matches(['1', ')', '.', ' ']).starts_with("First, ");
        let is_something_else = line.starts_with(['.', '+', '*', '/'])
            || line.starts_with("--")
            || starts_with_any(line, &["BTEQ"])
            || starts_with_any(line, &QUERY_WORDS)
            || starts_with_any(line, &OTHER_WORDS);
        if is_open && (is_first_step || starts_explain(line) || (has_closed && is_something_else)) {
            is_open = false;
            plans.last_mut().expect("a plan is open").end = start;
        }
        if is_first_step {
            plans.push(start..text.len());
            (is_open, has_closed) = (true, false);
        }
        has_closed |= line.starts_with("->") || line.contains("processing the request");
    }
    plans
}

/// The last statement with a plan in the text above one, without BTEQ's messages after it.
fn last_statement(above: &str) -> Option<Range<usize>> {
    let explained = lines(above).filter(|(_, line)| starts_explain(line)).last().map(|(start, _)| start);
    let start = explained.or_else(|| {
        // A query tool explains the statement in its editor, which need not say EXPLAIN.
        let queries =
            spoolcast_sql::statements(above).filter(|statement| starts_with_any(statement.text, &QUERY_WORDS));
        queries.last().map(|statement| statement.offset)
    })?;
    let is_output = |line: &str| line.starts_with("***") || starts_with_any(line, &["Explanation", "This"]);
    let rest = &above[start..];
    let output = lines(rest).find(|(_, line)| is_output(line)).map_or(rest.len(), |(start, _)| start);
    let statements = &rest[..output];
    // BTEQ sends as one request the statements that go on after a semicolon on the same line.
    let end = lines(statements).skip_while(|(_, line)| !line.ends_with(';')).nth(1).map_or(output, |(start, _)| start);
    Some(start..start + end)
}
