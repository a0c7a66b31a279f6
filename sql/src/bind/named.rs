//! Views and WITH queries: inlined where they are read once or are simple, and shared otherwise.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use spoolcast_algebra::{
    self as algebra, Column, Definition, DefinitionId, Id, Name, Origin, Output, Reader, Recursion, Rel, ScalarId,
    SourceId, TableId, View,
};
use spoolcast_catalog::{Object, Stored};

use super::from::{label, rename};
use super::scope::{Columns, Range, Scope};
use super::{Binder, Relation};
use crate::ast::{self, Body, Ident, NamedQuery, ObjectName, SetOperator};
use crate::error::Result;
use crate::parse;

/// The views and WITH queries that a statement has come across.
pub(super) struct Namespace<'a> {
    context: Context<'a>,
    /// Each view's statement and how often the statement and its other views name it.
    views: FxHashMap<*const Stored, (Result<ast::Request<'a>>, usize)>,
    states: FxHashMap<*const NamedQuery<'a>, State>,
    recursive_reads: usize,
}

/// What gives meaning to the name of a table at some place in some text.
#[derive(Clone, Copy)]
struct Context<'a> {
    with: Option<&'a With<'a>>,
    database: Option<&'a Name>,
    references: &'a [ObjectName<'a>],
    in_view: bool,
    /// The locks of the views around this place, the outermost first.
    view_locks: &'a [ast::Lock<'a>],
}

struct With<'a> {
    queries: &'a [NamedQuery<'a>],
    outer: Context<'a>,
}

enum State {
    /// Being bound: a name that leads here again means something else, or is a cycle.
    Open,
    /// Its steps are being bound; the readers are finished once it has an id.
    Recursing {
        seed: Vec<Output>,
        readers: Vec<Id>,
    },
    Shared(DefinitionId, Vec<Output>),
}

impl<'a> Namespace<'a> {
    pub fn new(database: Option<&'a Name>) -> Self {
        let context = Context { with: None, database, references: &[], in_view: false, view_locks: &[] };
        Self { context, views: FxHashMap::default(), states: FxHashMap::default(), recursive_reads: 0 }
    }

    /// A namespace with the same default database.
    pub fn fresh(&self) -> Self {
        Self::new(self.context.database)
    }
}

/// The step of a recursive definition, with the step's readers of that definition.
type Step = (Recursion, Vec<Id>);

/// A view or WITH query, ready to be read.
struct Named<'a> {
    definition: &'a NamedQuery<'a>,
    context: Context<'a>,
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
        let name = written.owned();
        let inherited = || stored.database.clone().filter(|_| self.names.context.in_view);
        algebra::ObjectName { database: name.database.or_else(inherited), ..name }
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
                let (request, count) = self.view_entry(view);
                *count += 1;
                if let (Ok(request), 1) = (request, *count) {
                    texts.push((request.references, view.database.as_ref()));
                }
            }
        }
    }

    fn view_entry(&mut self, view: &'a Stored) -> &mut (Result<ast::Request<'a>>, usize) {
        self.names.views.entry(view).or_insert_with(|| (parse::request(self.arena, &view.text), 0))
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
            if index == crate::limits::QUERY_BLOCKS {
                return Err(name.span.limit(index, "query blocks"));
            }
            if queries[..index].iter().any(|earlier| earlier.name.is(name.text)) {
                return Err(name.span.name(format!("WITH defines `{}` twice", name.text)));
            }
        }
        self.names.context.with = Some(self.arena.alloc(With { queries, outer }));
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

    fn with_query(&self, name: &ObjectName) -> Option<Named<'a>> {
        let mut withs = std::iter::successors(self.names.context.with, |with| with.outer.with);
        withs.find_map(|with| {
            let open =
                |query: &NamedQuery<'a>| matches!(self.names.states.get(&(query as *const _)), Some(State::Open));
            let called =
                |query: &&NamedQuery<'a>| name.database.is_none() && query.name.is(name.name.text) && !open(query);
            let definition = with.queries.iter().find(called)?;
            let context = Context { with: Some(with), ..with.outer };
            let references = mentions(context.references, &definition.name);
            Some(Named { definition, context, name: name.owned(), is_view: false, references })
        })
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
        implicit: bool,
    ) -> Result<Id> {
        let mut relation = match self.with_query(name) {
            Some(named) => self.read_named(&named, name, alias)?,
            None => match self.find(name) {
                Some(&Object::Table(id)) => {
                    let table = self.catalog.table(id);
                    let rows = self.scan(id, table, name, alias, implicit)?.0;
                    let rows = self.rows_in_time(rows, table, name.span())?;
                    if !columns.is_empty() {
                        let range = self.current().ranges.len() - 1;
                        let mut fields = self.fields_of(range);
                        rename(&mut fields, columns, name.span())?;
                        self.scope().ranges[range].columns = Columns::Fields(fields);
                    }
                    return Ok(rows);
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
        let range = Range { label: Some(label(name, alias)), columns: Columns::Fields(relation.fields), implicit };
        self.add_range(range, name.span())?;
        Ok(relation.id)
    }

    fn view(&mut self, view: &'a Stored, name: &ObjectName, alias: Option<Ident>) -> Result<Relation> {
        let (request, references) = self.view_entry(view).clone();
        let request = request?;
        let ast::Statement::CreateView(statement) = request.statement else {
            return Err(name.span().syntax("its text is not CREATE VIEW"));
        };
        let key: *const _ = &statement.definition;
        if matches!(self.names.states.get(&key), Some(State::Open)) {
            return Err(name.span().name("it reads itself: the views form a cycle"));
        }
        let context = Context {
            with: None,
            database: view.database.as_ref(),
            references: request.references,
            in_view: true,
            view_locks: self.arena.alloc_slice_copy(&[self.names.context.view_locks, statement.locks].concat()),
        };
        if !self.names.states.contains_key(&key) {
            let outer = std::mem::replace(&mut self.names.context, context);
            self.lock(statement.locks, true);
            request.approximations.iter().for_each(|&it| self.approximate(it));
            self.names.context = outer;
        }
        let spelled = self.spelling(name, &view.name);
        let named = Named { definition: &statement.definition, context, name: spelled, is_view: true, references };
        self.read_named(&named, name, alias)
    }

    fn read_named(&mut self, named: &Named<'a>, name: &ObjectName, alias: Option<Ident>) -> Result<Relation> {
        let key: *const _ = named.definition;
        if let Entry::Vacant(state) = self.names.states.entry(key) {
            state.insert(State::Open);
            let outer = (std::mem::replace(&mut self.names.context, named.context), self.floor);
            self.floor = self.scopes.len();
            self.scopes.push(Scope::default());
            let recursive_reads = self.names.recursive_reads;
            let written_blocks = self.written_blocks();
            let (relation, recursion) = self.define(named.definition)?;
            self.named_blocks = self.blocks - written_blocks;
            self.scopes.pop();
            (self.names.context, self.floor) = outer;
            self.names.states.remove(&key);
            let worth_sharing = named.references > 1
                && self.only_table(relation.id).is_none()
                && self.names.recursive_reads == recursive_reads;
            if recursion.is_none() && !worth_sharing {
                return Ok(self.inline(relation, named, alias));
            }
            self.share(named, relation, recursion);
        }
        let alias = alias.unwrap_or(name.name).name();
        let (definition, shared) = match &self.names.states[&key] {
            State::Shared(definition, fields) => (*definition, fields),
            State::Recursing { seed, .. } => (DefinitionId(u32::MAX), seed),
            State::Open => return Err(name.span().name(format!("`{name}` reads itself"))),
        };
        let mut fields = shared.clone();
        let mut columns = Vec::with_capacity(fields.len());
        for field in &mut fields {
            let own = Column { name: field.name.clone(), ty: self.symbols[field.column].ty, origin: Origin::Derived };
            let own = self.symbols.add_column(own);
            columns.push((own, std::mem::replace(&mut field.column, own)));
        }
        let id = self.tree.add(Rel::Shared(Arc::new(Reader { definition, alias, columns })));
        if let Some(State::Recursing { readers, .. }) = self.names.states.get_mut(&key) {
            readers.push(id);
            self.names.recursive_reads += 1;
        }
        self.check_column_count(name.span())?;
        Ok(Relation { id, fields, order: Vec::new() })
    }

    fn inline(&mut self, relation: Relation, named: &Named, alias: Option<Ident>) -> Relation {
        if !named.is_view {
            return relation;
        }
        let columns = relation.fields.iter().map(|field| (field.name.clone(), field.column)).collect();
        let view = View { name: named.name.clone(), alias: alias.map(|it| it.name()), columns, pushed: ScalarId::TRUE };
        Relation { id: self.tree.add(Rel::View { view: Arc::new(view), input: relation.id }), ..relation }
    }

    fn share(&mut self, named: &Named<'a>, relation: Relation, recursion: Option<Step>) {
        let id = DefinitionId(self.definitions.len() as u32);
        let (recursion, readers) = recursion.unzip();
        for reader in readers.into_iter().flatten() {
            self.names.recursive_reads -= 1;
            if let Rel::Shared(reader) = &mut self.tree.0[usize::from(reader)] {
                let reader = Arc::make_mut(reader);
                reader.definition = id;
                reader.columns.iter_mut().zip(&relation.fields).for_each(|(pair, field)| pair.1 = field.column);
            }
        }
        let columns = relation.fields.iter().map(|field| (field.name.clone(), field.column)).collect();
        let (name, is_view) = (named.name.clone(), named.is_view);
        self.definitions.push(Definition { name, is_view, root: relation.id, columns, recursion });
        self.names.states.insert(named.definition, State::Shared(id, relation.fields));
    }

    /// The rows of a definition or, if it is recursive, its seed and its step.
    fn define(&mut self, definition: &'a NamedQuery<'a>) -> Result<(Relation, Option<Step>)> {
        let NamedQuery { name, columns, query, recursive } = *definition;
        let (Body::Set { operator: SetOperator::Union, all, operands: [first, rest @ ..] }, true) =
            (query.body, recursive)
        else {
            let mut relation = self.query(query)?;
            return rename(&mut relation.fields, columns, name.span).map(|()| (relation, None));
        };
        self.with(query.with, |binder| {
            let mut seed = binder.query(first)?;
            rename(&mut seed.fields, columns, name.span)?;
            let like = seed.fields.clone();
            binder.names.states.insert(definition, State::Recursing { seed: like.clone(), readers: Vec::new() });
            let (mut seeds, mut steps) = (vec![(seed, first.span)], Vec::new());
            for operand in rest {
                let reads = binder.names.recursive_reads;
                let earlier_blocks = binder.written_blocks();
                let relation = binder.query(operand)?;
                if binder.names.recursive_reads == reads {
                    seeds.push((relation, operand.span));
                    continue;
                }
                let blocks = binder.written_blocks() - earlier_blocks;
                binder.check_recursive_statement(relation.id, blocks, &binder.readers_of(definition), operand.span);
                steps.push((relation, operand.span));
            }
            let readers = binder.readers_of(definition);
            binder.names.states.insert(definition, State::Open);
            if steps.is_empty() {
                return Ok((binder.union(seeds, all, None)?, None));
            }
            if !all {
                return Err(name.span.unsupported("recursion by UNION without ALL, which Teradata lacks too,"));
            }
            let types: Vec<_> = like.iter().map(|field| binder.symbols[field.column].ty).collect();
            let (seed, step) = (binder.union(seeds, true, Some(&types))?, binder.union(steps, true, Some(&types))?);
            let columns = step.fields.iter().map(|field| field.column).collect();
            Ok((seed, Some((Recursion { root: step.id, columns }, readers))))
        })
    }

    /// Where a recursive definition that is being bound has read itself so far.
    fn readers_of(&self, definition: *const NamedQuery<'a>) -> Vec<Id> {
        match self.names.states.get(&definition) {
            Some(State::Recursing { readers, .. }) => readers.clone(),
            _ => Vec::new(),
        }
    }

    /// The query blocks bound so far, without those of the views and WITH queries that they read.
    fn written_blocks(&self) -> usize {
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

fn mentions(references: &[ObjectName], name: &Ident) -> usize {
    references.iter().filter(|it| it.database.is_none() && name.is(it.name.text)).take(2).count()
}
