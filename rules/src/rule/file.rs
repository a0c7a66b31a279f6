//! Rule files: for each rule a `rule` line, and then lines that each start with a keyword.

use egg::Symbol;
use strum::{EnumString, VariantNames};

use crate::pattern::compile::{UnfinishedCase, unknown};
use crate::pattern::term::Purpose;
use crate::pattern::{Case, Pattern};
use crate::rule::rewrite::Stage;
use crate::rule::{Example, Rule, Status};

/// A mistake in a rule file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct RuleFileError {
    /// From 1.
    pub line: usize,
    /// Where the text of that line starts, in characters from 1.
    pub column: usize,
    /// What is wrong there.
    pub cause: String,
}

/// The rules in the text of a rule file, in its order. Like egg's symbols, they are kept until the program ends.
///
/// ```
/// let text = "
///     rule drop-plus-zero
///       match    (+ ?x 0)
///       replace  ?y
/// ";
/// let error = spoolcast_rules::parse_rules(text).unwrap_err();
/// assert_eq!(error.to_string(), "line 4: the pattern has no `?y`, only ?x");
///
/// let rules = spoolcast_rules::parse_rules(&text.replace("?y", "?x"))?;
/// assert_eq!(rules[0].name, "drop-plus-zero");
/// # Ok::<(), spoolcast_rules::RuleFileError>(())
/// ```
pub fn parse_rules(text: &str) -> Result<Vec<Rule>, RuleFileError> {
    let lines = lines(text)?;
    let mut rules: Vec<Rule> = Vec::new();
    for lines in lines.chunk_by(|_, next| next.keyword != Keyword::Rule) {
        let rule = rule(&lines[0], &lines[1..])?;
        if rules.iter().any(|earlier| earlier.name == rule.name) {
            return Err(lines[0].error(format!("the file already has a rule `{}`", rule.name)));
        }
        rules.push(rule);
    }
    if rules.is_empty() {
        return Err(RuleFileError {
            line: 1,
            column: 1,
            cause: "the file has no rules; each starts with `rule NAME`".into(),
        });
    }
    Ok(rules)
}

#[derive(Clone, Copy, PartialEq, Eq, EnumString, VariantNames, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Keyword {
    Rule,
    Summary,
    Stage,
    Tags,
    Assumes,
    Before,
    After,
    Match,
    Where,
    If,
    Worth,
    Let,
    Replace,
}

const STAGES: [(&str, Stage); 5] = [
    ("explore", Stage::Explore),
    ("saturate", Stage::Saturate),
    ("normalize", Stage::Normalize),
    ("last-resort", Stage::LastResort),
    ("derive", Stage::Derive),
];
const TAGS: [&str; 2] = ["teradata", "optional"];

/// A keyword and its text, with the lines that continue it.
struct Line {
    number: usize,
    indent: usize,
    keyword: Keyword,
    text: String,
}

impl Line {
    fn error(&self, cause: impl Into<String>) -> RuleFileError {
        RuleFileError { line: self.number, column: self.indent + 1, cause: cause.into() }
    }

    /// A guard under a misspelt keyword must not vanish into the prose above it.
    fn may_go_on_with(&self, more: &str) -> bool {
        match self.keyword {
            Keyword::Rule | Keyword::Stage | Keyword::Tags => false,
            Keyword::Summary | Keyword::Assumes | Keyword::Before | Keyword::After => {
                !more.split_once(' ').is_some_and(|(_, rest)| rest.trim_start().starts_with('(') && rest.contains(" ?"))
            }
            _ => true,
        }
    }

    fn lasting_text(&self) -> &'static str {
        Symbol::from(self.text.as_str()).as_str()
    }
}

/// A line without a keyword continues the one above, if it is indented further.
fn lines(text: &str) -> Result<Vec<Line>, RuleFileError> {
    let mut lines: Vec<Line> = Vec::new();
    for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
        let content = without_comment(line).trim();
        if content.is_empty() {
            continue;
        }
        let indent = line.chars().take_while(|letter| letter.is_whitespace()).count();
        let (word, rest) = content.split_once(char::is_whitespace).unwrap_or((content, ""));
        match (word.parse(), lines.last_mut()) {
            (Ok(keyword), _) => lines.push(Line { number, indent, keyword, text: rest.trim_start().into() }),
            (Err(_), Some(above)) if indent > above.indent && above.may_go_on_with(content) => {
                above.text.push(' ');
                above.text.push_str(content);
            }
            (Err(_), _) => {
                let advice = format!("a line starts with {}, or with `--` for a comment", Keyword::VARIANTS.join(", "));
                return Err(RuleFileError {
                    line: number,
                    column: indent + 1,
                    cause: unknown("keyword", word, Keyword::VARIANTS.to_vec(), &advice),
                });
            }
        }
    }
    Ok(lines)
}

/// A comment starts with `--`, as in SQL.
fn without_comment(line: &str) -> &str {
    let is_outside_quotes = |&(start, _): &(usize, &str)| line[..start].matches('\'').count().is_multiple_of(2);
    line.match_indices("--").find(is_outside_quotes).map_or(line, |(start, _)| &line[..start])
}

fn rule(heading: &Line, lines: &[Line]) -> Result<Rule, RuleFileError> {
    if heading.keyword != Keyword::Rule {
        return Err(heading.error(format!("`{}` belongs after a line `rule NAME`", heading.keyword)));
    }
    let is_name_letter = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    if !heading.text.starts_with(|letter: char| letter.is_ascii_alphabetic())
        || !heading.text.chars().all(is_name_letter)
    {
        return Err(heading.error("a rule's name is one word of letters, digits and hyphens, such as `drop-plus-zero`"));
    }
    let only = |keyword: Keyword| {
        let mut found = lines.iter().filter(|line| line.keyword == keyword);
        match (found.next(), found.next()) {
            (_, Some(second)) => Err(second.error(format!("the rule has `{keyword}` already"))),
            (first, None) => Ok(first),
        }
    };
    // A rule that is only costed can neither loop nor make a plan worse.
    let stage = only(Keyword::Stage)?.map_or(Ok(Stage::Explore), stage)?;
    let summary = only(Keyword::Summary)?.map_or("", Line::lasting_text);
    let tags = only(Keyword::Tags)?.map_or(Ok(Vec::new()), tags)?;
    let assumes = only(Keyword::Assumes)?.map(Line::lasting_text);
    let example = match (only(Keyword::Before)?, only(Keyword::After)?) {
        (Some(before), Some(after)) => Some(Example { before: before.lasting_text(), after: after.lasting_text() }),
        (Some(line), None) | (None, Some(line)) => return Err(line.error("`before` and `after` come together")),
        (None, None) => None,
    };
    let pattern = Box::leak(Box::new(Pattern { cases: cases(heading, lines)? }));
    Ok(Rule {
        teradata: tags.contains(&"teradata"),
        status: if tags.contains(&"optional") { Status::Optional } else { Status::Default },
        assumes,
        example,
        ..Rule::of_pattern(heading.lasting_text(), summary, stage, pattern)
    })
}

fn stage(line: &Line) -> Result<Stage, RuleFileError> {
    let names = STAGES.map(|(name, _)| name);
    let found = STAGES.iter().find(|(name, _)| *name == line.text).map(|&(_, stage)| stage);
    found.ok_or_else(|| line.error(format!("there is no stage `{}`, only {}", line.text, names.join(", "))))
}

fn tags(line: &Line) -> Result<Vec<&str>, RuleFileError> {
    let tags: Vec<&str> = line.text.split_whitespace().collect();
    match tags.iter().find(|tag| !TAGS.contains(tag)) {
        Some(tag) => Err(line.error(format!("there is no tag `{tag}`, only {}", TAGS.join(" and ")))),
        None => Ok(tags),
    }
}

/// Each case goes from a `match` to its `replace`.
fn cases(heading: &Line, lines: &[Line]) -> Result<Vec<Case>, RuleFileError> {
    let mut cases: Vec<Case> = Vec::new();
    let mut open: Option<(&Line, UnfinishedCase)> = None;
    let lacks_replacement = |start: &Line| start.error("this `match` has no `replace`");
    for line in lines {
        let at_line = |cause: String| line.error(cause);
        let purpose = match line.keyword {
            Keyword::Where => Some(Purpose::Scope),
            Keyword::If => Some(Purpose::Soundness),
            Keyword::Worth => Some(Purpose::Worth),
            Keyword::Match | Keyword::Let | Keyword::Replace => None,
            _ => continue,
        };
        open = match (line.keyword, open) {
            (Keyword::Match, None) => Some((line, UnfinishedCase::matching(&line.text).map_err(at_line)?)),
            (Keyword::Match, Some((start, _))) => return Err(lacks_replacement(start)),
            (keyword, None) => {
                return Err(line.error(format!("`{keyword}` belongs after a `match`, up to its `replace`")));
            }
            (Keyword::Replace, Some((start, case))) => {
                let case = case.replaced_by(&line.text).map_err(at_line)?;
                if cases.first().is_some_and(|first| first.sort.is_scalar() != case.sort.is_scalar()) {
                    return Err(start.error("one rule cannot match both relations and scalars"));
                }
                cases.push(case);
                None
            }
            (_, Some((start, mut case))) => {
                match purpose {
                    Some(purpose) => case.require(purpose, &line.text).map_err(at_line)?,
                    None => case.define(&line.text).map_err(at_line)?,
                }
                Some((start, case))
            }
        };
    }
    match open {
        Some((start, _)) => Err(lacks_replacement(start)),
        None if cases.is_empty() => Err(heading.error("the rule has no `match`")),
        None => Ok(cases),
    }
}
