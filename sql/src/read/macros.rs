//! EXEC, which runs the statements of a macro.

use bumpalo::Bump;
use spoolcast_catalog::{LookupError, Object, Stored};

use super::RequestReader;
use crate::ast::{ColumnDefinition, Expr, ExprKind, Ident, ObjectName, Request, Statement};
use crate::bind::{Argument, MacroCall};
use crate::error::{Error, Result, Span};
use crate::{limits, parse};

impl<'a> RequestReader<'a> {
    #[recursive::recursive]
    pub(super) fn execute(
        &mut self,
        request: &Request<'a>,
        name: &ObjectName<'a>,
        arguments: &'a [(Option<Ident<'a>>, Expr<'a>)],
    ) -> Result<()> {
        let stored = self.callable_macro(name)?;
        let arena = self.environment.arena;
        let in_macro = |error: Error| name.blame("macro", error);
        let Statement::CreateMacro(definition) = parse::request(arena, &stored.text).map_err(in_macro)?.statement
        else {
            return Err(name.span().syntax(format!("the text of `{name}` is not CREATE MACRO")));
        };
        let arguments = match_arguments(definition.parameters, arguments, arena)?;
        self.environment.macro_calls.push(MacroCall { stored, arguments });
        // Binding the arguments here shows their faults where they stand, and not inside the macro.
        self.environment.binder(request)?;
        for statement in definition.body {
            self.macro_statements += 1;
            if self.macro_statements > limits::MACRO_STATEMENTS {
                return Err(name.span().limit(limits::MACRO_STATEMENTS, "statements run by macros"));
            }
            self.read(statement, &stored.text).map_err(in_macro)?;
        }
        self.environment.macro_calls.pop();
        Ok(())
    }

    fn callable_macro(&self, name: &ObjectName) -> Result<&'a Stored> {
        let catalog = self.environment.catalog;
        let callers = &self.environment.macro_calls;
        let database = callers.last().map_or(&catalog.database, |caller| &caller.stored.database);
        let Some((_, Object::Macro(stored))) = catalog.find_in(&name.owned(), database.as_ref()) else {
            let nearest = match catalog.not_found(&name.owned()) {
                LookupError::Unknown { nearest, .. } => nearest,
                _ => None,
            };
            return Err(name.span().unknown("macro", &name.to_string(), nearest.as_deref()));
        };
        if callers.iter().any(|caller| std::ptr::eq(caller.stored, &**stored)) {
            return Err(name.span().name(format!("the macro `{name}` runs itself")));
        }
        if callers.len() == limits::QUERY_LEVELS {
            return Err(name.span().limit(limits::QUERY_LEVELS, "levels of macros"));
        }
        Ok(stored)
    }
}

/// Each parameter of a macro with its argument, its default or else NULL.
fn match_arguments<'a>(
    parameters: &'a [ColumnDefinition<'a>],
    arguments: &'a [(Option<Ident<'a>>, Expr<'a>)],
    arena: &'a Bump,
) -> Result<Vec<Argument<'a>>> {
    let null: &Expr = arena.alloc(Expr { kind: ExprKind::Null, span: Span::default() });
    let mut matched = Vec::new();
    for parameter in parameters {
        let default = parameter.default.map_or(null, |(value, _)| value);
        matched.push(Argument { parameter, value: Some(default) });
    }
    for (written_at, (name, value)) in arguments.iter().enumerate() {
        let position = match name {
            Some(name) => position_of(name, parameters)?,
            None => written_at,
        };
        let Some(argument) = matched.get_mut(position) else {
            return Err(value.span.mismatch(format!("the macro takes {} arguments", parameters.len())));
        };
        if !matches!(value.kind, ExprKind::Default) {
            argument.value = Some(value);
        }
    }
    Ok(matched)
}

fn position_of(name: &Ident, parameters: &[ColumnDefinition]) -> Result<usize> {
    let known = || parameters.iter().map(|parameter| parameter.name.text);
    let position = known().position(|known| known.eq_ignore_ascii_case(name.text));
    position.ok_or_else(|| name.span.unknown("parameter", name.text, known()))
}
