//! What a script needs from the catalog.

use std::collections::BTreeSet;

use bumpalo::Bump;
use rustc_hash::FxHashSet;
use spoolcast_algebra::{Name, ObjectName, TableId};
use spoolcast_catalog::{Catalog, Object, Stored};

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
    let mut search =
        MentionSearch { catalog, mentions: Mentions::default(), created: FxHashSet::default(), unread: Vec::new() };
    let mut database = catalog.database.clone();
    for statement in statements(script) {
        let arena = Bump::new();
        let Ok((request, survey)) = parse::survey(&arena, statement.text) else { continue };
        if let Some(name) = creates(&request.statement) {
            search.created.insert(qualified(name, database.as_ref()));
        }
        search.look_up(&request, &survey, database.as_ref());
        search.follow_stored_texts();
        if let Statement::Database(name) = request.statement {
            database = Some(name.name());
        }
    }
    search.mentions
}

struct MentionSearch<'c> {
    catalog: &'c Catalog,
    mentions: Mentions,
    /// What the script has created so far.
    created: FxHashSet<ObjectName>,
    /// The views and macros whose own texts are yet to be searched.
    unread: Vec<&'c Stored>,
}

impl MentionSearch<'_> {
    fn look_up(&mut self, request: &ast::Request, survey: &parse::Survey, database: Option<&Name>) {
        for name in catalog_names(request, survey) {
            let name = qualified(&name, database);
            if self.created.contains(&name) {
                continue;
            }
            match self.catalog.find_in(&name, None) {
                None => {
                    self.mentions.missing.insert(name);
                }
                Some((_, Object::Table(id))) => {
                    self.mentions.tables.insert(*id);
                }
                Some((_, Object::View(stored) | Object::Macro(stored))) => {
                    if self.mentions.stored.insert(stored.name.clone()) {
                        self.unread.push(stored);
                    }
                }
            }
        }
    }

    fn follow_stored_texts(&mut self) {
        while let Some(stored) = self.unread.pop() {
            let arena = Bump::new();
            if let Ok((request, survey)) = parse::survey(&arena, &stored.text) {
                self.look_up(&request, &survey, stored.database.as_ref());
            }
        }
    }
}

fn qualified(name: &ast::ObjectName, default: Option<&Name>) -> ObjectName {
    let name = name.owned();
    ObjectName { database: name.database.or(default.cloned()), ..name }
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
fn catalog_names<'a>(request: &ast::Request<'a>, survey: &parse::Survey<'a>) -> Vec<ast::ObjectName<'a>> {
    let with_queries: FxHashSet<Name> = survey.defined.iter().map(ast::Ident::name).collect();
    let aliases: FxHashSet<Name> = survey.aliases.iter().map(ast::Ident::name).collect();
    let listed: FxHashSet<Name> = request.references.iter().map(|reference| reference.name.name()).collect();
    let is_among =
        |name: &ast::ObjectName, local: &FxHashSet<Name>| name.database.is_none() && local.contains(&name.name.name());
    // `UPDATE a FROM t a` names its target before the alias is given.
    let target_by_alias = match request.statement {
        Statement::Update(ast::Update { target, .. }) | Statement::Delete(target)
            if target.alias.is_none() && is_among(&target.table, &aliases) =>
        {
            Some(target.table.span())
        }
        _ => None,
    };
    let is_stored =
        |reference: &&ast::ObjectName| Some(reference.span()) != target_by_alias && !is_among(reference, &with_queries);
    let joins_implicitly = |qualifier: &&ast::ObjectName| {
        let first = qualifier.database.unwrap_or(qualifier.name).name();
        !aliases.contains(&first) && !listed.contains(&qualifier.name.name())
    };
    let references = request.references.iter().filter(is_stored);
    references.chain(survey.qualifiers.iter().filter(joins_implicitly)).copied().collect()
}
