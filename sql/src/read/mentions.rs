//! What a script needs from the catalog.

use std::collections::BTreeSet;

use bumpalo::Bump;
use rustc_hash::FxHashSet;
use spoolcast_algebra::{Name, ObjectName, TableId};
use spoolcast_catalog::{Catalog, Object};

use crate::ast::{self, Statement};
use crate::parse;
use crate::script::statements;

/// The objects that a script names, itself or through views and macros, and does not create.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mentions {
    /// Those that the catalog lacks, with the default database where there is one.
    pub missing: BTreeSet<ObjectName>,
    /// The tables among the others.
    pub tables: BTreeSet<TableId>,
    /// The views and macros among them, by the names under which they are stored.
    pub stored: BTreeSet<ObjectName>,
}

/// Finds what a script names without binding it, so that one missing object does not hide the next. Statements with
/// syntax errors are left out.
pub fn mentions(catalog: &Catalog, script: &str) -> Mentions {
    let mut mentions = Mentions::default();
    let mut created = FxHashSet::default();
    let mut database = catalog.database.clone();
    for statement in statements(script) {
        let mut texts = vec![(statement.text, database.clone(), true)];
        while let Some((text, default, is_own)) = texts.pop() {
            let arena = Bump::new();
            let Ok((request, survey)) = parse::survey(&arena, text) else { continue };
            let qualified = |name: &ast::ObjectName| {
                let name = name.owned();
                ObjectName { database: name.database.or(default.clone()), ..name }
            };
            match request.statement {
                _ if !is_own => {}
                Statement::Database(name) => database = Some(name.name()),
                statement => created.extend(creates(&statement).map(qualified)),
            }
            for name in outside(&request, &survey).map(qualified).filter(|name| !created.contains(name)) {
                match catalog.find_in(&name, None).map(|(_, object)| object) {
                    None => drop(mentions.missing.insert(name)),
                    Some(Object::Table(id)) => drop(mentions.tables.insert(*id)),
                    Some(Object::View(stored) | Object::Macro(stored))
                        if mentions.stored.insert(stored.name.clone()) =>
                    {
                        texts.push((&stored.text, stored.database.clone(), false));
                    }
                    Some(_) => {}
                }
            }
        }
    }
    mentions
}

fn creates<'s, 'a>(statement: &'s Statement<'a>) -> Option<&'s ast::ObjectName<'a>> {
    match statement {
        Statement::CreateTable(ast::CreateTable { name, .. })
        | Statement::CreateView(ast::CreateView { name, .. })
        | Statement::CreateMacro(ast::CreateMacro { name, .. })
        | Statement::CreateJoinIndex { name, .. }
        | Statement::Rename { to: name, .. } => Some(name),
        _ => None,
    }
}

/// The names that are neither WITH queries nor aliases. A table may be named by its columns alone.
fn outside<'s, 'a>(
    request: &'s ast::Request<'a>,
    survey: &'s parse::Survey<'a>,
) -> impl Iterator<Item = &'s ast::ObjectName<'a>> {
    let names = |idents: &[ast::Ident]| idents.iter().map(ast::Ident::name).collect::<FxHashSet<Name>>();
    let defined = names(&survey.defined);
    let aliases = names(&survey.aliases);
    let listed: FxHashSet<Name> = request.references.iter().map(|it| it.name.name()).collect();
    // `UPDATE a FROM t a` names its target before the alias is given.
    let target = match request.statement {
        Statement::Update(ast::Update { target, .. }) | Statement::Delete(target) if target.alias.is_none() => {
            Some(target.table)
                .filter(|it| it.database.is_none() && aliases.contains(&it.name.name()))
                .map(|it| it.span())
        }
        _ => None,
    };
    let references = request
        .references
        .iter()
        .filter(move |it| Some(it.span()) != target && (it.database.is_some() || !defined.contains(&it.name.name())));
    let is_implicit = move |it: &&ast::ObjectName| {
        let first = it.database.unwrap_or(it.name).name();
        !aliases.contains(&first) && !listed.contains(&it.name.name())
    };
    references.chain(survey.qualifiers.iter().filter(is_implicit))
}
