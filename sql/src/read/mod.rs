//! The way in: from the text of a statement to what it does.

mod commands;
mod macros;
pub mod mentions;
pub mod prepare;
pub mod subject;

use bumpalo::Bump;
use spoolcast_algebra::Query;
use spoolcast_catalog::Catalog;

use crate::ast::{Request, Statement};
use crate::bind::Environment;
use crate::error::{Error, Result, Span};
use crate::passwords::has_lost_password;
use crate::reading::Reading;
use crate::script::flow::Flow;
use crate::script::{hides_query, is_command, is_cut_definition, statements};
use crate::{ddl, parse};

/// A syntax tree takes about this many bytes for each of its text, so that most statements allocate once.
const TREE_BYTES_PER_BYTE: usize = 16;
/// A longer statement is mostly literals, so its arena is left to grow.
const LONGEST_PRESIZED: usize = 1 << 20;

/// Reads one statement or BTEQ command. An error's span counts from the start of `text`.
pub fn read(catalog: &Catalog, text: &str) -> Result<Reading> {
    if is_command(text) {
        return Ok(commands::read_command(catalog, text));
    }
    if is_cut_definition(text) {
        return Err(Span::default().syntax(
            "the definition has no semicolon and ends near 31,744 characters, where SHOW TABLE stops; complete it, or \
             replace it by the dictionary views that `export-script` asks for",
        ));
    }
    let arena = Bump::with_capacity(text.len().min(LONGEST_PRESIZED) * TREE_BYTES_PER_BYTE);
    let request = parse::request(&arena, text)?;
    let mut reading = Reading { is_explained: request.is_explained(), ..Reading::default() };
    // Any SQL that was made from the statement would lack one of its values.
    if may_be_rewritten(&request.statement) && has_lost_password(text) {
        reading.leave_unplanned("a password was removed from this statement, so it is not planned");
        return Ok(reading);
    }
    let environment = Environment { catalog, arena: &arena, macro_calls: Vec::new() };
    let mut reader = RequestReader { environment, reading, macro_statements: 0 };
    reader.read(&request, text)?;
    Ok(reader.reading)
}

fn may_be_rewritten(statement: &Statement) -> bool {
    match statement {
        Statement::Inert | Statement::NotPlanned(_) | Statement::Statistics(_) => false,
        Statement::CreateTable(table) => table.copy.is_some(),
        _ => true,
    }
}

/// Reads one statement as Teradata would: what that refuses is an error. SQL is offered to users only if it passes.
pub fn read_strictly(catalog: &Catalog, text: &str) -> Result<Reading> {
    let reading = read(catalog, text)?;
    match reading.refusals.first() {
        Some(refusal) => Err(refusal.clone()),
        None => Ok(reading),
    }
}

/// Binds a statement that is one query or DML statement.
pub fn query(catalog: &Catalog, text: &str) -> Result<Query> {
    let Reading { queries, unplanned, .. } = read(catalog, text)?;
    let why = unplanned.first().map_or("expected one query or DML statement", String::as_str);
    let [query] = queries.try_into().map_err(|_| Span::default().syntax(why))?;
    Ok(query)
}

/// Applies the DDL and statistics of a script, up to its first error, whose span counts from the script's start.
pub fn run(catalog: &mut Catalog, script: &str) -> Result<()> {
    for statement in statements(script) {
        let in_script = |error: Error| Error {
            span: statement.offset + error.span.start..statement.offset + error.span.end,
            ..error
        };
        if let Some(changed) = read(catalog, statement.text).map_err(in_script)?.catalog {
            *catalog = changed;
        }
    }
    Ok(())
}

/// The catalog that a script makes, on the default system.
pub fn catalog(script: &str) -> Result<Catalog> {
    let mut catalog = Catalog::default();
    run(&mut catalog, script)?;
    Ok(catalog)
}

/// Gathers what a request does, with all the statements of the macros that it runs.
struct RequestReader<'a> {
    environment: Environment<'a>,
    reading: Reading,
    /// How many statements macros have run so far.
    macro_statements: usize,
}

impl<'a> RequestReader<'a> {
    /// `text` is what the request's spans count from.
    fn read(&mut self, request: &Request<'a>, text: &'a str) -> Result<()> {
        match request.statement {
            Statement::Select(_)
            | Statement::Insert(_)
            | Statement::Update(_)
            | Statement::Delete(_)
            | Statement::Merge(_) => self.bind(request)?,
            Statement::Execute { ref name, arguments } => self.execute(request, name, arguments)?,
            Statement::NotPlanned(why) => self.reading.leave_unplanned(why),
            Statement::Collation(name) => {
                let mut catalog = self.environment.catalog.clone();
                catalog.collation = Some(name.name()).filter(|name| !name.is("ASCII"));
                self.reading.catalog = Some(catalog);
            }
            Statement::Calendar(name) => {
                let mut catalog = self.environment.catalog.clone();
                catalog.session_calendar = Some(name.name()).filter(|name| !name.is("TERADATA"));
                self.reading.catalog = Some(catalog);
            }
            Statement::Inert => self.pass_over(&text[request.body.range()]),
            _ if self.reading.catalog.is_some() => {
                return Err(request.span.unsupported("a macro with several DDL statements"));
            }
            _ => ddl::apply(&self.environment, request, text, &mut self.reading)?,
        }
        Ok(())
    }

    fn bind(&mut self, request: &Request<'a>) -> Result<()> {
        let mut binder = self.environment.binder(request)?;
        let (root, action) = match request.statement {
            Statement::Select(query) => binder.select_statement(query)?,
            Statement::Insert(insert) => binder.insert(insert)?,
            Statement::Update(update) => binder.update(update)?,
            Statement::Delete(delete) => binder.delete(delete)?,
            Statement::Merge(merge) => binder.merge(merge)?,
            _ => unreachable!("only queries and DML are bound here"),
        };
        let query = binder.finish(root, action, &mut self.reading);
        self.reading.queries.push(query);
        Ok(())
    }

    /// A statement without a plan may still hide one, or bear on the course of its script.
    fn pass_over(&mut self, statement: &str) {
        if hides_query(statement) {
            self.reading.leave_unplanned("a query is skipped as part of this statement; is a semicolon missing?");
        }
        if self.environment.macro_calls.is_empty() {
            self.reading.flow = Flow::of_statement(statement);
        }
    }
}
