//! A statement with other operators in it.

use bumpalo::Bump;
use itertools::Itertools;
use spoolcast_algebra::{Action, DataType, Name, Query};
use spoolcast_catalog::Catalog;

use crate::ast::{Candidates, ExprKind, Insert, Request, Source, Statement};
use crate::error::{Result, Span};
use crate::print::{self, cannot};
use crate::text::search::has_parameters;
use crate::text::splice::inserted;
use crate::text::{lexer, names};
use crate::{parse, read};

/// The statement `text` as `query` would do it. All that stands around its query or DML is kept as written: EXPLAIN,
/// USING, LOCKING, load isolation, LOGGING ERRORS, and the rest of a CREATE TABLE AS.
///
/// ```
/// use spoolcast_sql::{catalog, query, rewritten};
///
/// let catalog = catalog("CREATE TABLE sale (id INTEGER);")?;
/// let simpler = query(&catalog, "DELETE FROM sale WHERE id = 2")?;
/// let sql = rewritten("explain DEL sale WHERE id + 1 = 3;", &simpler, &catalog)?;
/// assert_eq!(sql, "explain DELETE FROM sale\nWHERE sale.id = 2;");
/// # Ok::<(), spoolcast_sql::Error>(())
/// ```
pub fn rewritten(text: &str, query: &Query, catalog: &Catalog) -> Result<String> {
    let arena = Bump::new();
    let request = parse::request(&arena, text)?;
    if assigns_default(&request.statement) {
        return Err(cannot("a statement that assigns DEFAULT"));
    }
    let (body, view_locks) = match request.statement {
        Statement::Execute { .. } => return Err(cannot("a macro's statement in place of its EXEC")),
        Statement::CreateTable(table) => {
            let Some(Source::Derived { query: written, .. }) = table.copy.map(|copy| copy.source) else {
                return Err(cannot("a copy of a table"));
            };
            let Action::Select { outputs, .. } = read::query(catalog, &text[written.span.range()])?.action else {
                unreachable!("the text is a query");
            };
            let printed = print::body(query, catalog, &outputs)?;
            (with_query(text, request.body, written.span, &printed.text), printed.view_locks)
        }
        _ => {
            let printed = print::body(query, catalog, &[])?;
            (with_load_options(&request, &printed.text), printed.view_locks)
        }
    };
    Ok(format!("{}{view_locks}{body};", &text[..request.body.start as usize]))
}

/// A SELECT that asks about the rows of the statement `text`, as SQL that takes the same parameters and only an access
/// lock.
pub fn inquiry(text: &str, select: &Query, catalog: &Catalog) -> Result<String> {
    as_inquiry(text, &print::body(select, catalog, &[])?.text, catalog)
}

/// The same for a SELECT that is text already.
pub(super) fn as_inquiry(text: &str, select: &str, catalog: &Catalog) -> Result<String> {
    let arena = Bump::new();
    let using =
        parse::request(&arena, text)?.using.map_or(String::new(), |using| format!("{}\n", &text[using.range()]));
    let sql = format!("{using}LOCKING ROW FOR ACCESS\n{select};");
    read::read_strictly(catalog, &sql)?;
    Ok(sql)
}

/// The statement `text` with more named parameters in its USING clause, which it gets if it has no parameters yet.
/// Host variables need no declaration.
pub fn declaring(text: &str, parameters: &[(Name, DataType)]) -> Result<String> {
    let tokens: Vec<&str> = lexer::spellings(text).collect();
    let is_taken = |name: &Name| tokens.windows(2).any(|pair| pair[0] == ":" && name.is(pair[1]));
    if tokens.contains(&"?") || parameters.iter().any(|(name, _)| is_taken(name)) {
        return Err(cannot("a new parameter beside a `?`, or beside one of its name"));
    }
    let declared = parameters.iter().map(|(name, ty)| format!("{} {ty:#}", names::name(name))).join(", ");
    let arena = Bump::new();
    let request = parse::request(&arena, text)?;
    let (at, added) = match request.using {
        Some(using) if text[using.range()]["USING".len()..].trim_start().starts_with('(') => {
            let closing_parenthesis = using.end - 1;
            (closing_parenthesis, format!(", {declared}"))
        }
        Some(_) => return Err(cannot("a new parameter in a USING without parentheses")),
        None if has_parameters(text) => return Ok(text.to_owned()),
        None => (request.modifiers, format!("USING ({declared})\n")),
    };
    Ok(inserted(text, at as usize, &added))
}

/// The table's default may not be what the catalog has for it, as when that came from the dictionary.
fn assigns_default(statement: &Statement) -> bool {
    let (updated, inserted) = match *statement {
        Statement::Insert(insert) => (&[][..], Some(insert)),
        Statement::Update(update) => (update.assignments, update.otherwise),
        Statement::Merge(merge) => (merge.update, merge.insert),
        _ => return false,
    };
    let inserted = match inserted {
        Some(&Insert { rows: Candidates::List(values), .. }) => values,
        _ => &[],
    };
    updated.iter().map(|(_, value)| value).chain(inserted).any(|value| matches!(value.kind, ExprKind::Default))
}

/// The part `whole` of a text, with another query at `old`.
fn with_query(text: &str, whole: Span, old: Span, new: &str) -> String {
    let before = &text[whole.start as usize..old.start as usize];
    let after = &text[old.end as usize..whole.end as usize];
    if before.trim_end().ends_with('(') { format!("{before}{new}{after}") } else { format!("{before}({new}){after}") }
}

/// Load isolation follows the statement's first word, and LOGGING ERRORS its last.
fn with_load_options(request: &Request, printed: &str) -> String {
    let mut text = printed.to_owned();
    if let Some(isolation) = request.load_options.isolation {
        text = text.replacen(' ', &format!(" {isolation} "), 1);
    }
    if let Some(logging) = request.load_options.error_logging {
        text = format!("{text}\n{logging}");
    }
    text
}
