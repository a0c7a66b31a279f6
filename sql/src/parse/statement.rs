//! Requests, and the statements that neither change rows nor define a table.

use spoolcast_catalog::nearest;

use super::Parser;
use super::dml::assignment;
use super::table::TableKind;
use crate::ast::{Candidates, CreateMacro, CreateView, Lock, NamedQuery, Query, Request, Statement};
use crate::error::{Error, Result};
use crate::script::first_words::{StatementKind, kind_of};
use crate::text::lexer::TokenKind;

/// Objects that no plan depends on.
#[rustfmt::skip]
const INERT_OBJECTS: &[&str] = &[
    "AUTHORIZATION", "CAST", "CONSTRAINT", "CONSTRUCTOR", "DATABASE", "ERROR", "FUNCTION", "GLOP", "INSTANCE", "MAP",
    "METHOD", "ORDERING", "PROFILE", "QUERY", "REPLICATION", "ROLE", "SPECIFIC", "TRANSFORM", "TYPE", "USER", "ZONE",
];

const SEVERITIES: &[&str] = &["ACCESS", "READ", "SHARE", "WRITE", "EXCLUSIVE", "EXCL", "CHECKSUM"];

impl<'a> Parser<'a> {
    pub(super) fn request(&mut self) -> Result<Request<'a>> {
        let start = self.here();
        let earlier_references = self.references.len();
        let earlier_approximations = self.approximations.len();
        self.explain();
        let modifiers = self.here().start;
        let mut parameters = &[][..];
        let mut locks = self.locks()?;
        let before_using = self.here();
        let mut using = None;
        if self.eat("USING") {
            parameters = if self.is("(") { self.parameters()? } else { self.list(Self::parameter)? };
            using = Some(self.since(before_using));
            if locks.is_empty() {
                locks = self.locks()?;
            }
        }
        let body = self.here();
        let times = self.temporal_qualifier()?;
        let only_locks = self.at_end() && !locks.is_empty();
        let statement = if only_locks { Statement::Inert } else { self.nested(Self::statement)? };
        let references = self.arena.alloc_slice_copy(&self.references[earlier_references..]);
        let approximations = self.arena.alloc_slice_fill_iter(self.approximations.drain(earlier_approximations..));
        Ok(Request {
            approximations,
            times,
            parameters,
            using,
            locks,
            statement,
            references,
            load_options: std::mem::take(&mut self.load_options),
            modifiers,
            body: self.since(body),
            span: self.since(start),
        })
    }

    /// Passes over EXPLAIN and its options, if that comes next.
    fn explain(&mut self) {
        if self.eat_any_phrase(&["EXPLAIN", "DYNAMIC EXPLAIN", "STATIC EXPLAIN"]) && self.eat_phrase("IN XML") {
            self.eat("NODDLTEXT");
        }
    }

    pub(super) fn locks(&mut self) -> Result<&'a [Lock<'a>]> {
        let mut locks = self.vec();
        while self.eat_any(&["LOCK", "LOCKING"]).is_some() {
            locks.push(self.lock()?);
        }
        Ok(locks.into_bump_slice())
    }

    /// What follows LOCKING.
    fn lock(&mut self) -> Result<Lock<'a>> {
        let starts_with_database = self.ahead(1).word == ".";
        let level = if starts_with_database { None } else { self.eat_any(&["ROW", "TABLE", "VIEW", "DATABASE"]) };
        let has_object = level != Some("ROW") && !matches!(self.word(), "FOR" | "IN");
        let object = if has_object { Some(self.object_name()?) } else { None };
        self.eat_any(&["FOR", "IN"]);
        let severity = if self.eat_phrase("LOAD COMMITTED") { "LOAD COMMITTED" } else { self.expect_any(SEVERITIES)? };
        self.eat_all(&["OVERRIDE", "MODE"]);
        let no_wait = self.eat_any_phrase(&["NOWAIT", "NO WAIT"]);
        Ok(Lock { level: level.unwrap_or("TABLE"), object, severity, no_wait })
    }

    fn statement(&mut self) -> Result<Statement<'a>> {
        Ok(match self.word() {
            "WITH" if self.with_leads_to_insert() => self.insert_after_with()?,
            "SELECT" | "SEL" | "WITH" | "(" => Statement::Select(self.boxed_query()?),
            "INSERT" | "INS" if self.ahead(1).word == "EXPLAIN" => self.pass_over(Statement::Inert)?,
            "INSERT" | "INS" => Statement::Insert(self.insert()?),
            "UPDATE" | "UPD" => self.update()?,
            "DELETE" | "DEL" if matches!(self.ahead(1).word, "DATABASE" | "USER") && self.ahead(2).word != "." => {
                self.pass_over(Statement::NotPlanned("DELETE DATABASE is not applied: its tables stay known"))?
            }
            "DELETE" | "DEL" => self.delete()?,
            "MERGE" => self.merge()?,
            "CREATE" | "REPLACE" | "CT" | "CV" | "CM" => self.create()?,
            "ALTER" if self.ahead(1).word == "TABLE" => self.alter_table()?,
            "ALTER" => self.pass_over(Statement::Inert)?,
            "DROP" => self.drop()?,
            "RENAME" => self.rename()?,
            "COLLECT" if self.ahead(1).word == "DEMOGRAPHICS" => self.pass_over(Statement::Inert)?,
            "COLLECT" => self.statistics()?,
            "EXEC" | "EXECUTE" => self.execute()?,
            "CALL" => {
                self.pass_over(Statement::NotPlanned("CALL is not planned: what the procedure runs is not seen"))?
            }
            _ if self.eat_any_phrase(&["DATABASE", "SET SESSION DATABASE", "SS DATABASE"]) => {
                Statement::Database(self.any_ident()?)
            }
            _ if self.eat_any_phrase(&["SET SESSION COLLATION", "SS COLLATION"]) => {
                Statement::Collation(self.any_ident()?)
            }
            _ if self.eat_any_phrase(&["SET SESSION CALENDAR =", "SS CALENDAR ="]) => {
                Statement::Calendar(self.any_ident()?)
            }
            "ABORT" | "ROLLBACK" if !matches!(self.ahead(1).word, "" | ";" | "WORK") => {
                self.pass_over(Statement::NotPlanned("a conditional ABORT or ROLLBACK is not planned"))?
            }
            word if kind_of(word) == Some(StatementKind::Control) => self.pass_over(Statement::Inert)?,
            _ => return Err(self.unknown_statement()),
        })
    }

    fn unknown_statement(&self) -> Error {
        const COMMON: [&str; 9] =
            ["SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "REPLACE", "COLLECT", "ALTER"];
        let mut error = self.expected("a statement");
        if let Some(meant) = nearest(self.word(), COMMON) {
            error.message += &format!("; did you mean {meant}?");
        }
        error
    }

    /// The WITH clause is moved to the query of the INSERT.
    fn insert_after_with(&mut self) -> Result<Statement<'a>> {
        let with = self.with()?;
        let mut insert = *self.insert()?;
        if let Candidates::Query(query) = insert.rows {
            insert.rows = Candidates::Query(self.alloc(Query { with, ..Query::around(query) }));
        }
        Ok(Statement::Insert(self.alloc(insert)))
    }

    /// Looks ahead, since the WITH clause of an INSERT is parsed before the statement shows its verb.
    fn with_leads_to_insert(&self) -> bool {
        self.tokens[self.at..].iter().take_while(|token| token.word != ";").any(|token| token.word == "INSERT")
    }

    /// Takes the rest of a statement unread. A query in it shows that its semicolon is missing.
    fn pass_over(&mut self, statement: Statement<'a>) -> Result<Statement<'a>> {
        let holds_queries = !matches!(self.word(), "BT" | "ET" | "COMMIT" | "COMMENT" | "SET" | "CALL" | "END")
            && !self.is_phrase("BEGIN TRANSACTION");
        self.advance();
        self.skip_until(if holds_queries { &[] } else { &["SELECT", "SEL", "INSERT", "DELETE", "MERGE", "CREATE"] })?;
        Ok(statement)
    }

    fn create(&mut self) -> Result<Statement<'a>> {
        let verb = self.advance();
        self.eat_phrase("OR REPLACE");
        Ok(match (verb.word, self.word()) {
            ("CT", _) => self.create_table(TableKind::default())?,
            ("CV", _) => Statement::CreateView(self.boxed_view()?),
            ("CM", _) => self.create_macro()?,
            _ if self.eat("VIEW") => Statement::CreateView(self.boxed_view()?),
            _ if self.eat_phrase("RECURSIVE VIEW") => {
                let mut view = *self.boxed_view()?;
                view.definition.recursive = true;
                Statement::CreateView(self.alloc(view))
            }
            _ if self.eat("MACRO") => self.create_macro()?,
            _ if self.eat("MAP") => self.create_map()?,
            _ if self.eat_phrase("JOIN INDEX") => self.create_join_index()?,
            _ if self.eat_phrase("HASH INDEX") => self.create_hash_index()?,
            (_, "INDEX" | "UNIQUE") => self.create_index()?,
            (_, "PROCEDURE" | "TRIGGER" | "FUNCTION") => {
                let statement = match self.word() {
                    "PROCEDURE" => Statement::NotPlanned("the statements of a stored procedure are not planned"),
                    "TRIGGER" => Statement::NotPlanned("triggers are not planned: later DML leaves out their work"),
                    _ => Statement::Inert,
                };
                // Its body is in another language, with semicolons of its own.
                self.at = self.tokens.len() - 1;
                statement
            }
            (_, "FOREIGN") => {
                self.skip_until(&[])?;
                self.unsupported(verb.span, "a foreign table or server");
                Statement::Inert
            }
            (_, word) if INERT_OBJECTS.contains(&word) => self.pass_over(Statement::Inert)?,
            _ => {
                let kind = self.table_kind()?;
                self.create_table(kind)?
            }
        })
    }

    /// From the map's name on. The contiguous map that it is taken from has no bearing on plans.
    fn create_map(&mut self) -> Result<Statement<'a>> {
        let name = self.any_ident()?;
        self.expect("FROM")?;
        self.any_ident()?;
        self.expect_phrase("SPARSE AMPCOUNT =")?;
        let amps: std::num::NonZeroU16 = self.number()?;
        Ok(Statement::CreateMap { name, amps: amps.get().into() })
    }

    /// From the view's name on.
    fn boxed_view(&mut self) -> Result<&'a CreateView<'a>> {
        let name = self.object_name()?;
        let columns = self.optional_names()?;
        self.expect("AS")?;
        // Other parentheses are the query's own.
        let wrapped = self.is("(") && matches!(self.ahead(1).word, "LOCK" | "LOCKING") && self.eat("(");
        let locks = self.locks()?;
        let query = self.boxed_query()?;
        self.eat_phrase("WITH CHECK OPTION");
        if wrapped {
            self.expect(")")?;
        }
        let definition = NamedQuery { name: name.name, columns, query, recursive: false };
        Ok(self.alloc(CreateView { definition, name, locks }))
    }

    fn create_macro(&mut self) -> Result<Statement<'a>> {
        let name = self.object_name()?;
        let parameters = if self.is("(") { self.parameters()? } else { &[] };
        self.expect_phrase("AS (")?;
        let mut body = self.vec();
        while !self.eat(")") {
            if !self.eat(";") {
                body.push(self.request()?);
                if !self.is(")") {
                    self.expect(";")?;
                }
            }
        }
        Ok(Statement::CreateMacro(self.alloc(CreateMacro { name, parameters, body: body.into_bump_slice() })))
    }

    fn execute(&mut self) -> Result<Statement<'a>> {
        self.advance();
        let name = self.reference()?;
        let argument = |parser: &mut Self| {
            let value = parser.value_or_default()?;
            Ok(assignment(value).map_or((None, value), |(name, value)| (Some(name), value)))
        };
        let arguments = if self.is("(") { self.tuple(argument)? } else { &[] };
        Ok(Statement::Execute { name, arguments })
    }

    fn drop(&mut self) -> Result<Statement<'a>> {
        match self.ahead(1).word {
            "STATISTICS" | "STATS" | "STAT" => return self.statistics(),
            "INDEX" => return self.drop_index(),
            "TEMPORARY" | "FOREIGN" => self.at += 2,
            "TABLE" | "VIEW" | "MACRO" | "JOIN" | "HASH" => self.at += 1,
            _ => return self.pass_over(Statement::Inert),
        }
        let kind = self.expect_any(&["TABLE", "VIEW", "MACRO", "JOIN", "HASH"])?;
        let kind = if matches!(kind, "JOIN" | "HASH") {
            self.expect("INDEX")?;
            "INDEX"
        } else {
            kind
        };
        self.eat_phrase("IF EXISTS");
        let name = self.object_name()?;
        self.eat("ALL");
        Ok(Statement::Drop { kind, name })
    }

    fn rename(&mut self) -> Result<Statement<'a>> {
        if !matches!(self.ahead(1).word, "TABLE" | "VIEW" | "MACRO") && self.ahead(2).kind != TokenKind::End {
            return self.pass_over(Statement::Inert);
        }
        self.advance();
        self.advance();
        let from = self.object_name()?;
        self.expect_any(&["TO", "AS"])?;
        Ok(Statement::Rename { from, to: self.object_name()? })
    }
}
