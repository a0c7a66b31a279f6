//! The ways in which a password is written.

use std::ops::Range;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};

use super::REMOVED;
use super::TextClass::{self, InertCode, PlannedCode, PlannedText, Prose, UnplannedCode};
use crate::script::logon_length;
use crate::text::words::{is_any, is_name_character};

/// Every pattern needs one of these, so that most texts are spared the patterns.
#[rustfmt::skip]
const HINTS: &[&str] = &[
    "pass", "pw", "pswd", "secret", "token", "credential", "access_key", "accesskey", "api_key", "apikey", "logon",
    "login", "logdata", "identified", "sqlplus", "sqlldr", "@", ".os", " os ", ".tso", ".cms", ".system", " -p", " -u",
    " -w", "--user", "sig=", "connect", "kennwort", "contrase", "senha", "wachtwoord",
];

pub(super) fn may_have_password(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    HINTS.iter().any(|hint| text.contains(hint)) || bare_accounts(&text).next().is_some()
}

/// What the patterns abbreviate. Each may use those after it.
const PARTS: &[(&str, &str)] = &[
    ("<value>", r"(?: <quoted> | (?:\(\s*)? <bare> )"),
    ("<bare>", r#"([^\s;'"(] [^\s;'"]*)"#),
    // Quotes are doubled within a literal or a cell, and escaped in a shell. The last form is a text that was cut off.
    (
        "<quoted>",
        r#"(?: ''([^'\s][^']*)(?:''|$) | ""([^"\s][^"]*)"" | \\["']([^"'\\]+)\\
             | '((?:[^'\r\n]|'')+)' | "((?:[^"\r\n]|"")+)" | \{([^{}\r\n]+)\} | [‘“]([^’”\r\n]+)
             | (?: '([^'\s;,)|] [^'\r\n]*) | "([^"'\s;,)|] [^"\r\n]*) ) (?:$|[\r\n]) )"#,
    ),
    // The end of a name in any language, such as `TD_PASSWORD_2` or `"password"`.
    ("<key>", r#"(?: <word> (?:[0-9]+|_[a-z0-9_]+)? \\?["']* )"#),
    (
        "<word>",
        r"(?: pass_?w(?:or)?d | pass_?phrase | pwd | pswd | secret | (?:secret|access|api)_?key | session_?token
            | credentials? | logonmechdata | passwort | kennwort | contrase[ñn]a | senha | wachtwoord | mot\x20de\x20passe )",
    ),
    ("<blanks>", r"[\x20\t]*"),
    ("<edge>", r"(?-u:\b)"),
];

/// A pattern whose groups capture a password.
struct Pattern {
    /// The first class in which it applies.
    from: TextClass,
    /// What the text must have somewhere, for the pattern to apply.
    context: Option<LazyRegex>,
    password: LazyRegex,
}

const SETS_PASSWORD: &str =
    r"<edge> (?: (?:create|modify|replace|alter) \s+ (?:user|profile|authorization) \s | as \s+ password \s*= )";

#[rustfmt::skip]
static PATTERNS: [Pattern; 26] = [
    // The USING clause of a table operator.
    Pattern::beside(PlannedCode, r"<edge> using <edge>", r"<word> \s*\(\s* <quoted>"),

    // Statements that take a password, also as dynamic SQL or after a missing semicolon.
    Pattern::beside(PlannedCode, SETS_PASSWORD, r#"<edge> password [\s="]* '+ \s* \|\| \s* <quoted>"#),
    Pattern::beside(PlannedText, SETS_PASSWORD, r"<edge> (?:password|session_token) (?: [\s=]+ <value> | <quoted> )"),
    Pattern::beside(PlannedText, r"<edge> (?: (?:create|alter) \s | grant \s )", r"<edge> identified \s+ by \s+ <value>"),
    Pattern::new(PlannedText, r#"(?: \.logon \s+ | <edge> logon \s+ [^\s,/'"]+ / ) [^\s,'"]+ \s*,\s* <value>"#),

    // Connection strings: JDBC, ODBC and JSON; a URL; Oracle's.
    Pattern::beside(
        PlannedText,
        r#"jdbc: | odbc | :// | <edge> (?: dsn | driver | uid | user(?:_?name|\x20id)? | server | host | dbcname
            | data\x20source | authcid | access_?id ) "? \s*[=:]"#,
        r"<key> <blanks> [=:] <blanks> <value>",
    ),
    Pattern::new(PlannedText, r#":// [^\s/:'"]* : ( [^\s'"0-9] [^\s'"]* | [^\s'"/]+ ) @"#),
    Pattern::new(PlannedText, r#"jdbc:oracle:[a-z]+: [^\s/@'"]+ / ([^\s'"]+) @"#),
    Pattern::beside(PlannedText, r":// | /az/", r#"[?&] sig= ([^\s&'"]+)"#),

    // TPT's attributes, and commands that a missing semicolon has joined to a statement.
    Pattern::new(UnplannedCode, r"<key> \s* (?: :?=>? | \sto\s ) \s* <quoted>"),
    Pattern::new(UnplannedCode, r"<edge> export \s+ [a-z0-9_]* (?:<key>|pass|pw) = <value>"),
    Pattern::new(UnplannedCode, r"(?m:^) <blanks> \. (?:logdata|tso|cms|system) \s ([^\r\n]+)"),
    Pattern::beside(UnplannedCode, r"^ call \s+ [^\s(]* <word>", r"<quoted>"),

    // Assignments, and the options of programs.
    Pattern::new(InertCode, r"<key> (?: \s* :?=>? \s* | <blanks> [:>] <blanks> ) <value>"),
    Pattern::new(InertCode, r"(?:<edge>|_|td|db|user) (?:pass|pw|token) <blanks> = <blanks> <value>"),
    Pattern::new(InertCode, r"<edge> set \s+ [a-z0-9_]* (?:pass|pw) [0-9]* \s+ to \s+ <value>"),
    Pattern::new(InertCode, r"<edge> identified \s+ by \s+ <value>"),
    Pattern::new(InertCode, r"(?:^|\s) (?: --?<word> [\x20\t]+ | -(?-i:[pPw]) w? <blanks> ) <value>"),
    Pattern::new(InertCode, r#"\s (?:-u|--user) [\s=]+ ["']? [^\s:]+ : <bare>"#),
    Pattern::new(InertCode, r#"[a-z0-9_] / ([^\s'"/]+) @ [a-z0-9_$/]"#),
    Pattern::new(InertCode, r"(?: (?:sqlplus|sqlldr) (?:\s+-[a-z]+)* \s+ | userid= ) [a-z0-9_$]+ / <value>"),
    Pattern::beside(InertCode, r"logon | login", r"[a-z0-9] / [a-z$] [a-z0-9_$@.{}-]+ , <value>"),

    // Sentences. After a mere blank, only a word with a digit in it is taken for a password.
    Pattern::new(Prose, r"<word> (?:\x20(?:for|of)\x20\S+?)? (?: \x20(?:is|was|to|-):?\x20+ | [:=]\x20* ) <value>"),
    Pattern::new(Prose, r"(?m:^) [\x20\t/*\#-]* (?:pass|pw) <blanks> : <blanks> <value>"),
    Pattern::new(Prose, r#"<word> \x20 (?: <quoted> | ([a-z] [^\s;'"]* [0-9] [^\s;'"]*) )"#),
    Pattern::new(Prose, r"(?:^|[^a-z0-9_)\]]) \. (?:os|tso|cms|system) [\x20\t]+ ([^\r\n]+)"),
];

/// LOGON outside a command of its own. All that follows it goes, as it does there.
static LOGON: LazyRegex = LazyRegex::new(
    r"(?:^|[^a-z0-9_]) (?: \. <blanks> (logon|logdata) <edge> | (logon|logdata) [\x20\t]+ [^\s,/=]+ [,/=]\S )",
);

/// The bytes of each password in a text that is all of one class.
pub(super) fn passwords_in(text: &str, class: TextClass) -> Vec<Range<usize>> {
    if !may_have_password(text) {
        return Vec::new();
    }
    let applies = |pattern: &&Pattern| {
        class >= pattern.from && pattern.context.as_ref().is_none_or(|context| context.regex().is_match(text))
    };
    let captured = PATTERNS.iter().filter(applies).flat_map(|pattern| pattern.password.captured(text));
    let mut found: Vec<_> = captured.filter_map(|range| password_within(text, range)).collect();
    if class == Prose {
        found.extend(accounts_after_logon(text).into_iter().chain(bare_accounts(text)));
    }
    found
}

/// The password of each word that is `system/user,password`, as in a logon file or a comment.
fn bare_accounts(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_name = |name: &str| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|character| is_name_character(character) || ".-@".contains(character))
    };
    text.split(|character: char| character.is_whitespace() || character == '\'').filter_map(move |word| {
        let (system, rest) = word.trim_start_matches(['-', '/', '*', '#']).split_once('/')?;
        let (user, password) = rest.split_once(',')?;
        let start = password.as_ptr().addr() - text.as_ptr().addr();
        let is_account = is_name(system) && is_name(user) && !password.is_empty();
        is_account.then(|| start..start + password.trim_end_matches("*/").trim_end_matches(';').len())
    })
}

/// All that follows each LOGON or LOGDATA.
fn accounts_after_logon(text: &str) -> Vec<Range<usize>> {
    let mut accounts = Vec::new();
    let mut taken = 0;
    for word in LOGON.captured(text) {
        if word.end > taken {
            taken = word.end + logon_length(&text[word.end..]);
            let account = text[word.end..taken].trim_start();
            if !account.is_empty() {
                accounts.push(taken - account.len()..taken);
            }
        }
    }
    accounts
}

/// What of a captured value is a password. A bare one runs on into the punctuation that its statement needs.
fn password_within(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    static END_OF_BARE: LazyRegex = LazyRegex::new(r", [a-z_]+ = | \*/ | </");
    let before = &text[..range.start];
    let mut value = &text[range.clone()];
    if !before.ends_with(['\'', '"', '{', '‘', '“']) {
        value = &value[..END_OF_BARE.regex().find(value).map_or(value.len(), |end| end.start())];
        value = value.trim_end_matches([',', '(', ')']);
    }
    let is_placeholder = !value.contains(char::is_alphanumeric) || value == REMOVED || value.starts_with("${");
    let is_keyword = is_any(value, &["NULL", "NOT", "ATTRIBUTES"]);
    if is_placeholder || is_keyword || joins_columns(before, value) {
        return None;
    }
    Some(range.start..range.start + value.len())
}

/// `a.password = b.password`, as an EXPLAIN prints it.
fn joins_columns(before: &str, value: &str) -> bool {
    let column =
        before.strip_suffix(" = ").and_then(|left| left.rsplit(|character| !is_name_character(character)).next());
    column.is_some() && column == value.rsplit('.').next()
}

impl Pattern {
    const fn new(from: TextClass, password: &'static str) -> Self {
        Self { from, context: None, password: LazyRegex::new(password) }
    }

    /// A pattern that applies only in a text that has `context` somewhere.
    const fn beside(from: TextClass, context: &'static str, password: &'static str) -> Self {
        Self { from, context: Some(LazyRegex::new(context)), password: LazyRegex::new(password) }
    }
}

/// A regular expression that is compiled when it is first needed. It ignores case and its own blanks.
struct LazyRegex {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl LazyRegex {
    const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let pattern =
                PARTS.iter().fold(self.source.to_owned(), |pattern, (name, part)| pattern.replace(name, part));
            let mut builder = RegexBuilder::new(&pattern);
            builder.case_insensitive(true).ignore_whitespace(true).build().expect("the patterns are constants")
        })
    }

    /// Of each match, the one group that took part.
    fn captured(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.regex().captures_iter(text).filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.range()))
    }
}
