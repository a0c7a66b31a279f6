//! What one statement does.

use bumpalo::Bump;
use spoolcast_algebra::Query;
use spoolcast_catalog::{Catalog, LookupError, Object, Stored, TransactionMode};

use crate::ast::{self, ColumnDefinition, Expr, ExprKind, Ident, ObjectName, Request};
use crate::bind::{Argument, Binder};
use crate::error::{Error, Result, Span};
use crate::passwords::has_lost_password;
use crate::script::{SHELL_COMMANDS, hides_query, is_any, is_command, is_cut_definition};
use crate::{Flow, ddl, lexer, limits, parse, statements};

/// The effect of one statement.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// The catalog after the statement, if it is DDL or statistics. The queries refer to this one.
    pub catalog: Option<Catalog>,
    /// What there is to plan: several for a macro, and an INSERT for CREATE TABLE AS.
    pub queries: Vec<Query>,
    /// What was assumed, or is not planned.
    pub notes: Vec<String>,
    /// What Teradata is documented to refuse, though it can be planned. Each is among the notes too.
    pub refusals: Vec<Error>,
    /// Those of the notes that tell of code which runs on Teradata and is not among the queries.
    pub unplanned: Vec<String>,
    /// Whether it stands under EXPLAIN, and so has a plan but no effect.
    pub is_explained: bool,
    /// Whether it creates a table under a name that had one already.
    pub replaces_table: bool,
    pub flow: Flow,
}

impl Reading {
    fn leave_unplanned(&mut self, why: &str) {
        self.notes.push(why.to_owned());
        self.unplanned.push(why.to_owned());
    }

    /// Whether the statement has no plan and no effect on one.
    pub fn is_skipped(&self) -> bool {
        self.catalog.is_none() && self.queries.is_empty()
    }
}

/// Reads one statement or BTEQ command. An error's span counts from the start of `text`.
pub fn read(catalog: &Catalog, text: &str) -> Result<Reading> {
    if is_command(text) {
        return Ok(command(catalog, text));
    }
    if is_cut_definition(text) {
        return Err(Span::default().syntax(
            "the definition has no semicolon and ends near 31,744 characters, where SHOW TABLE stops; complete it, or \
             replace it by the dictionary views that `export-script` asks for",
        ));
    }
    let arena = Bump::with_capacity(text.len().min(1 << 20) * 16);
    let request = parse::request(&arena, text)?;
    let mut reading = Reading { is_explained: request.modifiers > request.span.start, ..Reading::default() };
    let may_be_rewritten = match request.statement {
        ast::Statement::Inert | ast::Statement::NotPlanned(_) | ast::Statement::Statistics(_) => false,
        ast::Statement::CreateTable(table) => table.copy.is_some(),
        _ => true,
    };
    // Any SQL that was made from the statement would lack one of its values.
    if may_be_rewritten && has_lost_password(text) {
        reading.leave_unplanned("a password was removed from this statement, so it is not planned");
        return Ok(reading);
    }
    Reader { catalog, arena: &arena, calls: Vec::new(), statements: 0 }.request(&request, text, &mut reading)?;
    Ok(reading)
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
    run(&mut catalog, script).map(|()| catalog)
}

/// A command to BTEQ. A note never quotes one, since it could hold a password.
fn command(catalog: &Catalog, text: &str) -> Reading {
    let words = lexer::spellings(text).map(str::to_ascii_uppercase);
    let words: Vec<String> = words.filter(|word| word.starts_with(char::is_alphanumeric)).collect();
    let words: Vec<&str> = words.iter().map(String::as_str).skip_while(|&word| word == "SET").collect();
    let mut reading = Reading { flow: Flow::of_command(&words), ..Reading::default() };
    let guarded = words.split(|&word| word == "THEN").nth(1).filter(|_| words[0] == "IF");
    match (guarded.unwrap_or(&words), &words[..]) {
        (["RUN" | "COMPILE" | "INCLUDE", ..], _) => {
            reading.leave_unplanned("the file that this command reads is not planned; pass it as an input of its own");
        }
        ([verb, ..], _) if is_any(verb, SHELL_COMMANDS) => {
            reading.leave_unplanned("what this operating system command does is not planned");
        }
        (_, ["SESSION", "TRANSACTION" | "TRANS", mode @ ("ANSI" | "BTET"), ..]) => {
            let mode = if *mode == "ANSI" { TransactionMode::Ansi } else { TransactionMode::Teradata };
            reading.catalog.insert(catalog.clone()).system_mut().mode = mode;
        }
        (_, ["IF" | "ELSEIF" | "ELSE" | "GOTO", ..]) => {
            reading.notes.push("this branch is not planned: every statement is taken to run, in order".into());
        }
        (_, ["REPEAT", ..]) => {
            reading.notes.push("the repetition is not planned: the next statement is planned once".into());
        }
        _ if text.starts_with('=') => {
            reading.notes.push("the repetition is not planned: the last statement is planned once".into());
        }
        _ => {}
    }
    reading
}

pub(crate) struct Reader<'a> {
    pub catalog: &'a Catalog,
    pub arena: &'a Bump,
    /// The macros being run, the outermost first, each with the value of each of its parameters.
    calls: Vec<(&'a Stored, Vec<Argument<'a>>)>,
    statements: usize,
}

impl<'a> Reader<'a> {
    /// A binder that knows the request's parameters, locks and views.
    pub fn binder(&self, request: &Request<'a>) -> Result<Binder<'a>> {
        let mut binder = Binder::new(self.catalog, self.arena);
        for (stored, arguments) in &self.calls {
            binder.declare(arguments.iter().copied())?;
            binder.use_database(stored.database.as_ref());
        }
        binder.begin(request)?;
        Ok(binder)
    }

    /// `text` is what the request's spans count from.
    fn request(&mut self, request: &Request<'a>, text: &'a str, reading: &mut Reading) -> Result<()> {
        let mut bind = |bind: &dyn Fn(&mut Binder<'a>) -> Result<_>| {
            let mut binder = self.binder(request)?;
            let (root, action) = bind(&mut binder)?;
            let query = binder.finish(root, action, reading);
            reading.queries.push(query);
            Ok(())
        };
        match request.statement {
            ast::Statement::Select(query) => bind(&|binder| binder.select_statement(query)),
            ast::Statement::Insert(insert) => bind(&|binder| binder.insert(insert)),
            ast::Statement::Update(update) => bind(&|binder| binder.update(update)),
            ast::Statement::Delete(delete) => bind(&|binder| binder.delete(delete)),
            ast::Statement::Merge(merge) => bind(&|binder| binder.merge(merge)),
            ast::Statement::Execute { ref name, arguments } => self.execute(request, name, arguments, reading),
            ast::Statement::NotPlanned(why) => {
                reading.leave_unplanned(why);
                Ok(())
            }
            ast::Statement::Collation(name) => {
                let mut catalog = self.catalog.clone();
                catalog.collation = Some(name.name()).filter(|name| !name.is("ASCII"));
                reading.catalog = Some(catalog);
                Ok(())
            }
            ast::Statement::Inert => {
                if hides_query(&text[request.body.range()]) {
                    reading.leave_unplanned("a query is skipped as part of this statement; is a semicolon missing?");
                }
                if self.calls.is_empty() {
                    reading.flow = Flow::of_statement(&text[request.body.range()]);
                }
                Ok(())
            }
            _ if reading.catalog.is_some() => Err(request.span.unsupported("a macro with several DDL statements")),
            _ => ddl::apply(self, request, text, reading),
        }
    }

    #[recursive::recursive]
    fn execute(
        &mut self,
        request: &Request<'a>,
        name: &ObjectName<'a>,
        arguments: &'a [(Option<Ident<'a>>, Expr<'a>)],
        reading: &mut Reading,
    ) -> Result<()> {
        let database = self.calls.last().map_or(&self.catalog.database, |(caller, _)| &caller.database);
        let Some((_, Object::Macro(stored))) = self.catalog.find_in(&name.owned(), database.as_ref()) else {
            let nearest = match self.catalog.not_found(&name.owned()) {
                LookupError::Unknown { nearest, .. } => nearest,
                _ => None,
            };
            return Err(name.span().unknown("macro", &name.to_string(), nearest.as_deref()));
        };
        if self.calls.iter().any(|(caller, _)| std::ptr::eq(*caller, &**stored)) {
            return Err(name.span().name(format!("the macro `{name}` runs itself")));
        }
        if self.calls.len() == limits::QUERY_LEVELS {
            return Err(name.span().limit(limits::QUERY_LEVELS, "levels of macros"));
        }
        let in_macro = |error: Error| error.within("macro", name);
        let ast::Statement::CreateMacro(definition) =
            parse::request(self.arena, &stored.text).map_err(in_macro)?.statement
        else {
            return Err(name.span().syntax(format!("the text of `{name}` is not CREATE MACRO")));
        };
        self.calls.push((stored, pair_up(definition.parameters, arguments, self.arena)?));
        // Faults of the arguments are shown where they stand.
        self.binder(request)?;
        for statement in definition.body {
            self.statements += 1;
            if self.statements > limits::MACRO_STATEMENTS {
                return Err(name.span().limit(limits::MACRO_STATEMENTS, "statements run by macros"));
            }
            self.request(statement, &stored.text, reading).map_err(in_macro)?;
        }
        self.calls.pop();
        Ok(())
    }
}

/// Each parameter of a macro with its argument, its default or else NULL.
fn pair_up<'a>(
    parameters: &'a [ColumnDefinition<'a>],
    arguments: &'a [(Option<Ident<'a>>, Expr<'a>)],
    arena: &'a Bump,
) -> Result<Vec<Argument<'a>>> {
    let null = arena.alloc(Expr { kind: ExprKind::Null, span: Span::default() });
    let default = |parameter: &ColumnDefinition<'a>| Some(parameter.default.map_or(&*null, |(value, _)| value));
    let mut pairs: Vec<_> = parameters.iter().map(|parameter| (parameter, default(parameter))).collect();
    for (at, (name, value)) in arguments.iter().enumerate() {
        let names = || parameters.iter().map(|parameter| parameter.name.text);
        let at = match name {
            Some(name) => names()
                .position(|it| is_any(it, &[name.text]))
                .ok_or_else(|| name.span.unknown("parameter", name.text, names()))?,
            None => at,
        };
        let pair = pairs
            .get_mut(at)
            .ok_or_else(|| value.span.mismatch(format!("the macro takes {} arguments", parameters.len())))?;
        if !matches!(value.kind, ExprKind::Default) {
            pair.1 = Some(value);
        }
    }
    Ok(pairs)
}
