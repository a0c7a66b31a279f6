//! A syntax tree to typed algebra: names are resolved, conversions made explicit and subqueries made joins.
//!
//! One [`Binder`] binds one statement, and each file adds the methods for one part of the language. Start at
//! `select.rs`, which goes through the clauses of a query block; `scope.rs` has what a block knows while it is bound,
//! and `resolve.rs` finds what a name in it stands for. Expressions start at `value.rs` and `condition.rs`.

mod call;
mod cast;
mod condition;
mod convert;
mod dml;
mod environment;
mod from;

mod group;
mod named;
mod normalize;
mod partition;
mod pivot;
mod presentation;
mod recursion;
mod refusals;
mod resolve;
mod sample;
mod scope;
mod select;
mod set;
mod special_names;
mod subquery;
mod table_function;
mod temporal;
mod value;
mod window;

use std::sync::Arc;

use bumpalo::Bump;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use spoolcast_algebra::{
    Action, Binding, Column, ColumnId, DataType, Definition, Id, JoinKind, Lock, LockLevel, Name, Op, Origin, Output,
    Query, Rel, ScalarId, SortKey, Symbols, Tree, Value,
};
use spoolcast_catalog::{Catalog, Object, Table, TransactionMode};

use crate::error::{Error, Result, Span};
use crate::language::{literals, types};
use crate::reading::Reading;
use crate::text::names;
use crate::{ast, limits};
use named::NamedQueries;
use scope::QueryScope;

pub(crate) use environment::{Argument, Environment, MacroCall};
pub(crate) use scope::Listing;

/// Room for the operators of most statements, so that their tree is allocated once.
const USUAL_OPERATORS: usize = 24;

/// Binds one statement.
pub(crate) struct Binder<'a> {
    catalog: &'a Catalog,
    arena: &'a Bump,
    pub symbols: Symbols,
    /// The table of each source.
    tables: Vec<&'a Table>,
    tree: Tree,
    definitions: Vec<Definition>,
    locks: Vec<Lock>,
    notes: Vec<String>,
    /// The first thing in the statement that Teradata refuses.
    refusal: Option<Error>,
    /// The query blocks being bound, the outermost first.
    scopes: Vec<QueryScope<'a>>,
    /// Scopes below this one are out of sight, as from inside a view.
    first_visible_scope: usize,
    names: NamedQueries<'a>,
    /// The values of named parameters, without their colon.
    parameters: Vec<(&'a str, ScalarId)>,
    /// Whether any FORMAT or TITLE has been met, which spares most statements the search for one.
    has_presentation: bool,
    /// The calls that have the FORMAT of their argument, by their addresses.
    passed_formats: FxHashMap<*const ast::Call<'a>, SmolStr>,
    /// Whether the FROM of a ROLLUP or its like is being bound. Two keys that hold one value are NULL in different
    /// rows there, so each field needs a column of its own.
    is_under_rollup: bool,
    /// The temporal qualifiers in force.
    times: ast::TemporalQualifiers<'a>,
    /// The PARTITION columns whose comparisons can be made comparisons of the partitioning column.
    numberings: Vec<partition::Numbering<'a>>,
    /// The query blocks bound so far.
    blocks: usize,
    /// How many of `blocks` are the bodies of views and WITH queries, or lie in them.
    named_blocks: usize,
    /// How deep in subqueries, set operations and views the binder is.
    levels: usize,
}

/// A bound query.
pub(crate) struct BoundQuery {
    pub id: Id,
    pub fields: Vec<Output>,
    pub order: Vec<SortKey>,
}

impl BoundQuery {
    fn unordered(id: Id, fields: Vec<Output>) -> Self {
        Self { id, fields, order: Vec::new() }
    }

    fn named_columns(&self) -> Vec<(Name, ColumnId)> {
        self.fields.iter().map(|field| (field.name.clone(), field.column)).collect()
    }
}

impl<'a> Binder<'a> {
    pub fn new(catalog: &'a Catalog, arena: &'a Bump) -> Self {
        let mut symbols = Symbols::default();
        symbols.ansi_mode = catalog.system.mode == TransactionMode::Ansi;
        Self {
            catalog,
            arena,
            symbols,
            tables: Vec::new(),
            tree: Tree(Vec::with_capacity(USUAL_OPERATORS)),
            definitions: Vec::new(),
            locks: Vec::new(),
            notes: Vec::new(),
            refusal: None,
            scopes: vec![QueryScope::default()],
            first_visible_scope: 0,
            names: NamedQueries::new(catalog.database.as_ref()),
            parameters: Vec::new(),
            has_presentation: false,
            passed_formats: FxHashMap::default(),
            is_under_rollup: false,
            times: ast::TemporalQualifiers::default(),
            numberings: Vec::new(),
            blocks: 0,
            named_blocks: 0,
            levels: 0,
        }
    }

    /// Takes in a request's USING and LOCKING, and the views that it names.
    pub fn begin(&mut self, request: &ast::Request<'a>) -> Result<()> {
        self.declare(request.parameters.iter().map(|parameter| Argument { parameter, value: None }))?;
        for lock in request.locks {
            self.locks.push(self.lock(lock));
        }
        self.times = request.times;
        self.approximate_all(request.approximations);
        self.count_references(request.references);
        Ok(())
    }

    /// Gives named parameters their types and, if they are a macro's, their values.
    pub fn declare(&mut self, parameters: impl Iterator<Item = Argument<'a>>) -> Result<()> {
        let mut declared = Vec::new();
        for Argument { parameter, value } in parameters {
            let ty = types::column_type(parameter, &self.catalog.system)?;
            let scalar = match value {
                Some(value) => {
                    let scalar = self.constant(value)?;
                    self.assign(scalar, parameter.attributes.format, ty, value.span)?
                }
                None => self.symbols.add(Op::Parameter(Name::new(format!(":{}", parameter.name.text))), &[], ty),
            };
            declared.push((parameter.name.text, scalar));
        }
        self.parameters.extend(declared);
        Ok(())
    }

    /// The finished statement. What there is to say about it goes to `reading`.
    pub fn finish(self, root: Id, action: Action, reading: &mut Reading) -> Query {
        let Self { symbols, tree, definitions, locks, notes, refusal, .. } = self;
        reading.notes.extend(notes);
        reading.refusals.extend(refusal);
        Query { symbols, rels: tree, root, definitions, dispatched: Vec::new(), action, upkeep: Vec::new(), locks }
    }

    /// A lock as the statement's own.
    fn lock(&self, lock: &ast::Lock) -> Lock {
        let object = match lock.object {
            Some(name) if lock.level != "DATABASE" => self.find(&name),
            _ => None,
        };
        let (kind, table) = match object {
            Some(Object::View(_)) => ("VIEW", None),
            Some(&Object::Table(table)) => (lock.level, Some(table)),
            _ => (lock.level, None),
        };
        let target = match lock.object {
            Some(name) => format!("{kind} {}", names::object_name(&name.owned())).into(),
            None => kind.into(),
        };
        let level = match lock.severity {
            "ACCESS" | "CHECKSUM" | "LOAD COMMITTED" => LockLevel::Access,
            "WRITE" => LockLevel::Write,
            "EXCLUSIVE" | "EXCL" => LockLevel::Exclusive,
            _ => LockLevel::Read,
        };
        Lock { target, table, level, severity: lock.severity.into(), no_wait: lock.no_wait, in_view: false }
    }

    fn note(&mut self, note: String) {
        /// A generated statement could otherwise repeat one kind of note without end.
        const MOST: usize = 50;
        if self.notes.len() < MOST && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Marks the statement as one whose operators give a construct's cost, but not its rows.
    fn approximate(&mut self, construct: &'static str, how: &str) {
        self.symbols.approximated.get_or_insert(construct);
        self.note(format!("{construct} is planned {how}; the statement is neither replayed nor rewritten"));
    }

    /// Takes over the stand-ins that the parser has made.
    fn approximate_all(&mut self, approximations: &[ast::Approximation]) {
        for approximation in approximations {
            self.approximate(approximation.construct, approximation.how);
        }
    }

    /// The type of the first of some arguments, if there is one.
    fn first_type(&self, args: &[ScalarId]) -> DataType {
        args.first().map_or(DataType::Unknown, |&first| self.ty(first))
    }

    fn ty(&self, scalar: ScalarId) -> DataType {
        self.symbols[scalar].ty
    }

    fn literal(&mut self, value: Value) -> ScalarId {
        let ty = literals::natural(&value, &self.catalog.system);
        self.symbols.literal(value, ty)
    }

    fn filter(&mut self, input: Id, condition: ScalarId) -> Id {
        if condition == ScalarId::TRUE { input } else { self.tree.add(Rel::Filter { condition, input }) }
    }

    fn join(&mut self, kind: JoinKind, left: Id, right: Id, on: ScalarId) -> Id {
        self.tree.add(Rel::Join { kind, on, inputs: [left, right] })
    }

    /// The column that holds a scalar: the column that it is, or one of `bindings`.
    fn column_for(&mut self, scalar: ScalarId, name: &Name, bindings: &mut Vec<Binding>) -> ColumnId {
        if let Some(column) = self.symbols.column(scalar)
            && !self.is_outer(column)
        {
            return column;
        }
        if let Some(earlier) = bindings.iter().find(|binding| binding.scalar == scalar) {
            return earlier.column;
        }
        let column = self.symbols.add_computed(name.clone(), scalar);
        bindings.push(Binding { column, scalar });
        column
    }

    /// A new column with a field's name and type, for an operator that passes on its values under another id.
    fn copy_of(&mut self, field: &Output) -> ColumnId {
        let ty = self.symbols[field.column].ty;
        self.symbols.add_column(Column { name: field.name.clone(), ty, origin: Origin::Derived })
    }

    /// A call that the statement does not spell out, with a column for its result.
    fn unnamed_call(&mut self, op: Op, args: &[ScalarId], ty: DataType) -> Binding {
        let scalar = self.symbols.add(op, args, ty);
        Binding { column: self.symbols.add_computed(Name::default(), scalar), scalar }
    }

    fn project(&mut self, input: Id, bindings: Vec<Binding>) -> Id {
        if bindings.is_empty() { input } else { self.tree.add(Rel::Project { bindings: Arc::from(bindings), input }) }
    }

    fn check_column_count(&self, span: Span) -> Result<()> {
        if self.symbols.column_count() > limits::COLUMN_REFERENCES {
            Err(span.limit(limits::COLUMN_REFERENCES, "columns in all"))
        } else {
            Ok(())
        }
    }
}

fn field(name: Name, column: ColumnId) -> Output {
    Output { name, column, format: None, title: None }
}
