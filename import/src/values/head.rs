//! What stands before VALUES: the table, and what its statistics are on.

use itertools::Itertools;
use spoolcast_algebra::ObjectName;
use spoolcast_catalog::Subject;

use super::tokens::Token;
use crate::names;

pub(super) struct Head {
    /// The name after ON.
    pub table: ObjectName,
    /// What follows each COLUMN or INDEX.
    pub subjects: Vec<Subject>,
}

impl Head {
    /// `None` if there is no table, or a clause is not complete.
    pub fn read<'a>(statement: &'a str, tokens: impl Iterator<Item = Token<'a>>) -> Option<Self> {
        let tokens = tokens.filter(|token| !token.is_comment()).collect_vec();
        let mut parser = Parser { statement, rest: &tokens };
        let mut table = None;
        let mut subjects = Vec::new();
        while let Some(token) = parser.take() {
            if token.is("on") {
                table = Some(parser.table()?);
            } else if token.is("column") {
                subjects.push(parser.subject()?);
            } else if token.is("index") {
                parser.skip_index_name();
                subjects.push(parser.subject()?);
            }
        }
        Some(Self { table: table?, subjects })
    }
}

struct Parser<'a> {
    statement: &'a str,
    rest: &'a [Token<'a>],
}

impl<'a> Parser<'a> {
    fn take(&mut self) -> Option<Token<'a>> {
        self.rest.split_off_first().copied()
    }

    fn is_next(&self, word: &str) -> bool {
        self.rest.first().is_some_and(|token| token.is(word))
    }

    /// `[TEMPORARY] [database.]table`.
    fn table(&mut self) -> Option<ObjectName> {
        if self.is_next("temporary") {
            self.take();
        }
        let mut name = self.take()?.text.to_owned();
        if self.is_next(".") {
            name += self.take()?.text;
            name += self.take()?.text;
        }
        Some(names::object(&name))
    }

    fn skip_index_name(&mut self) {
        if let [name, open, ..] = self.rest
            && !name.is("(")
            && open.is("(")
        {
            self.take();
        }
    }

    /// A list in parentheses, or else everything up to the next ON, AS or comma that is outside any.
    fn subject(&mut self) -> Option<Subject> {
        let first = *self.rest.first()?;
        let mut depth = 0;
        loop {
            let token = self.take()?;
            match token.text {
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            if depth != 0 {
                continue;
            }
            if first.is("(") {
                return Some(names::subject(&self.statement[first.end()..token.start]));
            }
            if self.rest.is_empty() || ["on", "as", ","].iter().any(|word| self.is_next(word)) {
                return Some(names::subject(&self.statement[first.start..token.end()]));
            }
        }
    }
}
