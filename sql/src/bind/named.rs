//! Views and WITH queries: inlined where they are read once or are simple, and shared otherwise.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use spoolcast_algebra::{
    self as algebra, Definition, DefinitionId, Id, Name, Output, Reader, Rel, ScalarId, SourceId, TableId, View,
};
use spoolcast_catalog::{Object, Stored, Table};

use super::from::{label, rename};
use super::recursion::BoundDefinition;
use super::scope::{Listing, QueryScope, RangeColumns, RangeVariable};
use super::{Binder, BoundQuery};
use crate::ast::{self, Ident, NamedQuery, ObjectName};
use crate::error::{Result, Span};
use crate::{limits, parse};

/// The views and WITH queries that a statement has come across.
pub(super) struct NamedQueries<'a> {
    context: NameContext<'a>,
    views: FxHashMap<*const Stored, ParsedView<'a>>,
    pub states: FxHashMap<*const NamedQuery<'a>, DefinitionState>,
    /// How many readers of recursive definitions are waiting for those to be finished.
    pub recursive_reads: usize,
}

#[derive(Clone)]
struct ParsedView<'a> {
    request: Result<ast::Request<'a>>,
    /// How often the statement and its other views name it.
    references: usize,
}

/// What gives meaning to the name of a table at some place in some text.
#[derive(Clone, Copy)]
struct NameContext<'a> {
    with: Option<&'a WithClause<'a>>,
    database: Option<&'a Name>,
    /// All names of tables in that text, by which the readers of a WITH query are counted.
    references: &'a [ObjectName<'a>],
    /// Whether the text is that of a view or macro.
    in_view: bool,
    /// The locks of the views around this place, the outermost first.
    view_locks: &'a [ast::Lock<'a>],
}

struct WithClause<'a> {
    queries: &'a [NamedQuery<'a>],
    outer: NameContext<'a>,
}

pub(super) enum DefinitionState {
    /// Being bound: a name that leads here again means something else, or is a cycle.
    Open,
    /// Its steps are being bound; the readers are finished once it has an id.
    Recursing {
        seed: Vec<Output>,
        readers: Vec<Id>,
    },
    Shared(DefinitionId, Vec<Output>),
}

impl<'a> NamedQueries<'a> {
    pub fn new(database: Option<&'a Name>) -> Self {
        let context = NameContext { with: None, database, references: &[], in_view: false, view_locks: &[] };
        Self { context, views: FxHashMap::default(), states: FxHashMap::default(), recursive_reads: 0 }
    }

    /// An empty one with the same default database.
    pub fn fresh(&self) -> Self {
        Self::new(self.context.database)
    }
}

/// A view or WITH query, ready to be read.
struct NamedSource<'a> {
    definition: &'a NamedQuery<'a>,
    context: NameContext<'a>,
    name: algebra::ObjectName,
    is_view: bool,
    references: usize,
}

impl<'a> Binder<'a> {
    /// Makes names mean what they did when a macro was created.
    pub fn use_database(&mut self, database: Option<&'a Name>) {
        self.names.context.database = database;
        self.names.context.in_view = true;
    }

    pub(super) fn find(&self, name: &ObjectName) -> Option<&'a Object> {
        self.catalog.find_in(&name.owned(), self.names.context.database).map(|(_, object)| object)
    }

    /// The name by which printed SQL can call an object. Stored text may have had another default database.
    pub(super) fn spelling(&self, written: &ObjectName, stored: &algebra::ObjectName) -> algebra::ObjectName {
        let mut name = written.owned();
        if name.database.is_none() && self.names.context.in_view {
            name.database.clone_from(&stored.database);
        }
        name
    }

    /// The lock that the views around this place ask for on a table. One on ROW or on a view covers all its tables.
    pub(super) fn view_lock(&self, table: TableId) -> Option<SmolStr> {
        let covers = |lock: &&ast::Lock| match lock.object.and_then(|name| self.find(&name)) {
            Some(&Object::Table(locked)) => locked == table,
            _ => true,
        };
        self.names.context.view_locks.iter().find(covers).map(|lock| lock.severity.into())
    }

    /// Parses each view that the references lead to, once, and counts its readers.
    pub(super) fn count_references(&mut self, references: &'a [ObjectName<'a>]) {
        self.names.context.references = references;
        let mut texts = smallvec::SmallVec::<[_; 4]>::from_slice(&[(references, self.names.context.database)]);
        while let Some((references, database)) = texts.pop() {
            for name in references {
                let Some((_, Object::View(view))) = self.catalog.find_in(&name.owned(), database) else { continue };
                let parsed = self.parsed_view(view);
                parsed.references += 1;
                if parsed.references == 1
                    && let Ok(request) = &parsed.request
                {
                    texts.push((request.references, view.database.as_ref()));
                }
            }
        }
    }

    fn parsed_view(&mut self, view: &'a Stored) -> &mut ParsedView<'a> {
        let parse = || ParsedView { request: parse::request(self.arena, &view.text), references: 0 };
        self.names.views.entry(view).or_insert_with(parse)
    }

    /// Binds something with a WITH clause in sight.
    pub(super) fn with<T>(
        &mut self,
        queries: &'a [NamedQuery<'a>],
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if queries.is_empty() {
            return bind(self);
        }
        let outer = self.names.context;
        for (index, NamedQuery { name, .. }) in queries.iter().enumerate() {
            if index == limits::QUERY_BLOCKS {
                return Err(name.span.limit(index, "query blocks"));
            }
            if queries[..index].iter().any(|earlier| earlier.name.is(name.text)) {
                return Err(name.span.name(format!("WITH defines `{}` twice", name.text)));
            }
        }
        self.names.context.with = Some(self.arena.alloc(WithClause { queries, outer }));
        let bound = bind(self);
        self.names.context = outer;
        for NamedQuery { name, .. } in queries.iter().filter(|query| mentions(outer.references, &query.name) == 0) {
            // It may have joined by being named in front of a column.
            if self.symbols.blocks.iter().all(|block| !name.is(block.name.as_str())) {
                self.note(format!("the WITH query `{}` is never read, so it is not checked", name.text));
            }
        }
        bound
    }

    /// The innermost WITH query of this name. Inside a query that is not recursive, its own name means an outer one.
    fn with_query(&self, name: &ObjectName) -> Option<NamedSource<'a>> {
        if name.database.is_some() {
            return None;
        }
        let is_open =
            |query: *const NamedQuery<'a>| matches!(self.names.states.get(&query), Some(DefinitionState::Open));
        for with in std::iter::successors(self.names.context.with, |with| with.outer.with) {
            if let Some(definition) =
                with.queries.iter().find(|&query| query.name.is(name.name.text) && !is_open(query))
            {
                let context = NameContext { with: Some(with), ..with.outer };
                let references = mentions(context.references, &definition.name);
                return Some(NamedSource { definition, context, name: name.owned(), is_view: false, references });
            }
        }
        None
    }

    pub(super) fn is_readable(&self, name: &ObjectName) -> bool {
        self.with_query(name).is_some() || matches!(self.find(name), Some(Object::Table(_) | Object::View(_)))
    }

    /// Brings what a name stands for into the current block.
    pub(super) fn named_source(
        &mut self,
        name: &ObjectName<'a>,
        alias: Option<Ident<'a>>,
        columns: &[Ident],
        listing: Listing,
    ) -> Result<Id> {
        let mut relation = match self.with_query(name) {
            Some(named) => self.read_named(&named, name, alias)?,
            None => match self.find(name) {
                Some(&Object::Table(id)) if self.catalog.table(id).defined_as.is_some() => {
                    return Err(name.span().name(format!("`{name}` is a join index, which no query can name")));
                }
                Some(&Object::Table(id)) => {
                    let table = self.catalog.table(id);
                    let (rows, _) = self.scan(id, table, name, alias, listing)?;
                    return self.finish_table(rows, table, columns, name.span());
                }
                Some(Object::View(view)) => self.view(view, name, alias).map_err(|error| name.blame("view", error))?,
                Some(Object::Macro(_)) => return Err(name.span().name(format!("`{name}` is a macro, not a table"))),
                None => return Err(name.not_found(&self.catalog.not_found(&name.owned()))),
            },
        };
        if !columns.is_empty() {
            rename(&mut relation.fields, columns, name.span())?;
        }
        self.name_block(alias.unwrap_or(name.name), &relation);
        let range =
            RangeVariable { label: Some(label(name, alias)), columns: RangeColumns::Fields(relation.fields), listing };
        self.add_range(range, name.span())?;
        Ok(relation.id)
    }

    /// Applies the temporal qualifiers and the column list of the table that was just scanned.
    fn finish_table(&mut self, scan: Id, table: &Table, columns: &[Ident], span: Span) -> Result<Id> {
        let rows = self.rows_in_time(scan, table, span)?;
        if !columns.is_empty() {
            let range = self.scope().ranges.len() - 1;
            let mut fields = self.fields_of(range);
            rename(&mut fields, columns, span)?;
            self.scope_mut().ranges[range].columns = RangeColumns::Fields(fields);
        }
        Ok(rows)
    }

    fn view(&mut self, view: &'a Stored, name: &ObjectName, alias: Option<Ident>) -> Result<BoundQuery> {
        let ParsedView { request, references } = self.parsed_view(view).clone();
        let request = request?;
        let ast::Statement::CreateView(statement) = request.statement else {
            return Err(name.span().syntax("its text is not CREATE VIEW"));
        };
        let key: *const _ = &statement.definition;
        if matches!(self.names.states.get(&key), Some(DefinitionState::Open)) {
            return Err(name.span().name("it reads itself: the views form a cycle"));
        }
        let context = NameContext {
            with: None,
            database: view.database.as_ref(),
            references: request.references,
            in_view: true,
            view_locks: self.arena.alloc_slice_copy(&[self.names.context.view_locks, statement.locks].concat()),
        };
        if !self.names.states.contains_key(&key) {
            let outer = std::mem::replace(&mut self.names.context, context);
            for lock in statement.locks {
                self.locks.push(algebra::Lock { in_view: true, ..self.lock(lock) });
            }
            self.approximate_all(request.approximations);
            self.names.context = outer;
        }
        let spelled = self.spelling(name, &view.name);
        let named =
            NamedSource { definition: &statement.definition, context, name: spelled, is_view: true, references };
        self.read_named(&named, name, alias)
    }

    fn read_named(&mut self, named: &NamedSource<'a>, name: &ObjectName, alias: Option<Ident>) -> Result<BoundQuery> {
        if !self.names.states.contains_key(&std::ptr::from_ref(named.definition)) {
            let earlier_reads = self.names.recursive_reads;
            let bound = self.definition_in_own_context(named)?;
            let reads_outer_recursion = self.names.recursive_reads != earlier_reads;
            let is_worth_sharing =
                named.references > 1 && self.only_table(bound.rows.id).is_none() && !reads_outer_recursion;
            if bound.recursion.is_none() && !is_worth_sharing {
                return Ok(self.inline(bound.rows, named, alias));
            }
            self.share(named, bound);
        }
        self.shared_reader(named.definition, name, alias)
    }

    /// Binds a definition with its names meaning what they do where it is written, and no query block in sight.
    fn definition_in_own_context(&mut self, named: &NamedSource<'a>) -> Result<BoundDefinition> {
        let key: *const _ = named.definition;
        self.names.states.insert(key, DefinitionState::Open);
        let outer_context = std::mem::replace(&mut self.names.context, named.context);
        let outer_first_visible = std::mem::replace(&mut self.first_visible_scope, self.scopes.len());
        self.scopes.push(QueryScope::default());
        let written_blocks = self.written_blocks();

        let bound = self.definition(named.definition)?;

        self.named_blocks = self.blocks - written_blocks;
        self.scopes.pop();
        self.first_visible_scope = outer_first_visible;
        self.names.context = outer_context;
        self.names.states.remove(&key);
        Ok(bound)
    }

    /// One more reader of a shared or recursive definition, with columns of its own.
    fn shared_reader(
        &mut self,
        key: *const NamedQuery<'a>,
        name: &ObjectName,
        alias: Option<Ident>,
    ) -> Result<BoundQuery> {
        /// Stands in until [`Binder::share`] has given the definition its id.
        const UNFINISHED: DefinitionId = DefinitionId(u32::MAX);
        let (definition, mut fields) = match &self.names.states[&key] {
            DefinitionState::Shared(definition, fields) => (*definition, fields.clone()),
            DefinitionState::Recursing { seed, .. } => (UNFINISHED, seed.clone()),
            DefinitionState::Open => return Err(name.span().name(format!("`{name}` reads itself"))),
        };
        let mut columns = Vec::with_capacity(fields.len());
        for field in &mut fields {
            let own = self.copy_of(field);
            columns.push((own, field.column));
            field.column = own;
        }
        let alias = alias.unwrap_or(name.name).name();
        let id = self.tree.add(Rel::Shared(Arc::new(Reader { definition, alias, columns })));
        if let Some(DefinitionState::Recursing { readers, .. }) = self.names.states.get_mut(&key) {
            readers.push(id);
            self.names.recursive_reads += 1;
        }
        self.check_column_count(name.span())?;
        Ok(BoundQuery::unordered(id, fields))
    }

    fn inline(&mut self, relation: BoundQuery, named: &NamedSource, alias: Option<Ident>) -> BoundQuery {
        if !named.is_view {
            return relation;
        }
        let columns = relation.named_columns();
        let view =
            View { name: named.name.clone(), alias: alias.map(|alias| alias.name()), columns, pushed: ScalarId::TRUE };
        BoundQuery { id: self.tree.add(Rel::View { view: Arc::new(view), input: relation.id }), ..relation }
    }

    fn share(&mut self, named: &NamedSource<'a>, bound: BoundDefinition) {
        let BoundDefinition { rows, recursion, recursive_readers } = bound;
        let id = DefinitionId(self.definitions.len() as u32);
        for reader in recursive_readers {
            self.names.recursive_reads -= 1;
            let Rel::Shared(reader) = &mut self.tree.0[usize::from(reader)] else { unreachable!("it is a reader") };
            let reader = Arc::make_mut(reader);
            reader.definition = id;
            for ((_, shared_column), field) in reader.columns.iter_mut().zip(&rows.fields) {
                *shared_column = field.column;
            }
        }
        let columns = rows.named_columns();
        self.definitions.push(Definition {
            name: named.name.clone(),
            is_view: named.is_view,
            root: rows.id,
            columns,
            recursion,
        });
        self.names.states.insert(named.definition, DefinitionState::Shared(id, rows.fields));
    }

    /// The query blocks bound so far, without those of the views and WITH queries that they read.
    pub(super) fn written_blocks(&self) -> usize {
        self.blocks - self.named_blocks
    }

    /// The table, if the relation only filters and projects one.
    pub(super) fn only_table(&self, mut id: Id) -> Option<SourceId> {
        loop {
            match self.tree[id] {
                Rel::Scan(source) => return Some(source),
                Rel::Filter { input, .. } | Rel::Project { input, .. } | Rel::View { input, .. } => id = input,
                _ => return None,
            }
        }
    }
}

/// How often a WITH query is named: never, once, or (as 2) more often.
fn mentions(references: &[ObjectName], name: &Ident) -> usize {
    references.iter().filter(|reference| reference.database.is_none() && name.is(reference.name.text)).take(2).count()
}
