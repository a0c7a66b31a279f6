//! Edits of a query's tree, from which rewritten SQL is printed.

use itertools::Itertools;
use spoolcast_algebra::{
    Action, Aggregate, Binding, Column, ColumnId, ColumnSet, DataType, Grouping, Id, JoinKind, Lock, LockLevel, Name,
    Op, Origin, Output, Query, Rel, ScalarId, Source, SourceId, Symbols, TableId, Tree,
};
use spoolcast_catalog::Catalog;
use spoolcast_sql::{self as sql, Dialect};

use crate::input::Inputs;
use crate::planner::Script;

/// The query with one operator replaced. `by` gets that operator and the new place of each that came before it.
pub(super) fn replace(query: &Query, node: Id, by: impl FnOnce(Rel, &[Id], &mut Tree, &mut Symbols) -> Id) -> Query {
    let (mut query, mut tree, mut places, mut by) = (query.clone(), Tree::default(), Vec::new(), Some(by));
    for (at, rel) in query.rels.0.iter().enumerate() {
        let rel = rel.map_inputs(|input| places[usize::from(input)]);
        places.push(match by.take_if(|_| at == usize::from(node)) {
            Some(by) => by(rel, &places, &mut tree, &mut query.symbols),
            None => tree.add(rel),
        });
    }
    query.with_rels(tree, |root| places[usize::from(root)])
}

/// The query with other terms in one of its conditions.
pub(super) fn change_terms(query: &Query, node: Id, change: impl Fn(&mut Symbols, &mut Vec<ScalarId>)) -> Query {
    replace(query, node, |rel, _, tree, symbols| {
        tree.add(rel.map_scalars(|condition| {
            let mut terms = symbols.conjuncts(condition).to_vec();
            change(symbols, &mut terms);
            symbols.and(terms)
        }))
    })
}

/// The query with a filter over one of its operators.
pub(super) fn filter(query: &Query, node: Id, condition: ScalarId) -> Query {
    replace(query, node, |rel, _, tree, _| {
        let input = tree.add(rel);
        tree.add(Rel::Filter { condition, input })
    })
}

/// The scalar that reads a table's column, which the query need not have named so far.
pub(super) fn read_column(symbols: &mut Symbols, catalog: &Catalog, source: SourceId, position: usize) -> ScalarId {
    let id = symbols.table_column(source, position).unwrap_or_else(|| {
        let column = &catalog.table(symbols[source].table).columns[position];
        let origin = Origin::Table { source, position, nullable: column.nullable };
        symbols.add_column(Column { name: column.name.clone(), ty: column.ty, origin })
    });
    symbols.read(id)
}

/// Inner joins and filters, taken apart.
pub(super) struct Block {
    pub top: Id,
    pub leaves: Vec<Id>,
    pub terms: Vec<ScalarId>,
}

impl Block {
    /// The largest block that has `leaf` as an input.
    pub fn around(query: &Query, leaf: Id) -> Self {
        let is_inner = |rel: &Rel| matches!(rel, Rel::Filter { .. } | Rel::Join { kind: JoinKind::Inner, .. });
        let mut top = leaf;
        for (at, rel) in query.rels.0.iter().enumerate() {
            if is_inner(rel) && rel.inputs().contains(&top) {
                top = Id::from(at);
            }
        }
        let (mut block, mut pending) = (Self { top, leaves: Vec::new(), terms: Vec::new() }, vec![top]);
        while let Some(node) = pending.pop() {
            let rel = &query.rels[node];
            match rel.condition().filter(|_| is_inner(rel)) {
                Some(condition) => {
                    block.terms.extend(query.symbols.conjuncts(condition));
                    pending.extend(rel.inputs().iter().rev());
                }
                None => block.leaves.push(node),
            }
        }
        block
    }
}

/// A SELECT of some columns of one operator, under these names.
pub(super) fn select(query: &Query, root: Id, columns: impl IntoIterator<Item = (Name, ColumnId)>) -> Query {
    let outputs =
        columns.into_iter().map(|(name, column)| Output { name, column, format: None, title: None }).collect();
    let roots = query.definitions.iter().map(|definition| definition.root).chain([root]);
    let scanned =
        |node| if let Rel::Scan(source) = query.rels[node] { Some(query.symbols[source].table) } else { None };
    let tables = roots.flat_map(|root| top_down(&query.rels, root)).filter_map(scanned).collect_vec();
    // A read must not take the write locks of the statement that it comes from.
    let is_needed =
        |lock: &&Lock| lock.level <= LockLevel::Read && lock.table.is_none_or(|table| tables.contains(&table));
    let locks = query.locks.iter().filter(is_needed).cloned().collect();
    Query { root, action: Action::Select { outputs, order: Vec::new() }, locks, ..query.clone() }
}

/// An operator and all below it, each before its inputs.
pub(super) fn top_down(tree: &Tree, root: Id) -> impl Iterator<Item = Id> {
    let mut pending = vec![root];
    std::iter::from_fn(move || pending.pop().inspect(|&node| pending.extend(tree[node].inputs().iter().rev())))
}

/// A SELECT that counts the rows which a statement returns or changes.
pub(super) fn counting(mut query: Query) -> Query {
    let count = call(&mut query, Aggregate::Count, &[]);
    let (count, root) = (bind(&mut query, ("row_count", count)), query.root);
    let root = aggregate(&mut query, root, ColumnSet::new(), vec![count]);
    select(&query, root, [(Name::new("row_count"), count.column)])
}

/// A whole-number aggregate.
pub(super) fn call(query: &mut Query, function: Aggregate, args: &[ScalarId]) -> ScalarId {
    query.symbols.add(Op::Aggregate { function, distinct: false }, args, DataType::BigInt)
}

/// A new column for a scalar.
pub(super) fn bind(query: &mut Query, (name, scalar): (&str, ScalarId)) -> Binding {
    Binding { column: query.symbols.add_computed(Name::new(name), scalar), scalar }
}

pub(super) fn aggregate(query: &mut Query, input: Id, keys: ColumnSet, calls: Vec<Binding>) -> Id {
    query.rels.add(Rel::Aggregate { grouping: Grouping { keys, calls }.into(), input })
}

/// A table that holds an intermediate result.
pub(super) struct Stored {
    /// The statements that create it and collect its statistics.
    pub script: String,
    /// The SELECT that fills it.
    pub select: String,
    pub name: Name,
}

impl Stored {
    /// Stores the rows of a SELECT in a volatile table, hashed on `keys` if there are any, with statistics on them.
    pub fn volatile(catalog: &Catalog, select: &Query, stem: &str, keys: &[Name]) -> Option<Self> {
        let names = (1..).map(|n| if n == 1 { Name::new(stem) } else { Name::new(format!("{stem}_{n}")) });
        let name = names.take(100).find(|name| catalog.find(&name.as_str().into()).is_err())?;
        // The table's columns must turn into text as those do that they stand for.
        let mut select = select.clone();
        let columns = sql::result_columns(&select, catalog);
        if let Action::Select { outputs, .. } = &mut select.action {
            outputs.iter_mut().zip(columns).for_each(|(output, column)| output.format = column.format);
        }
        let select = sql::print(&select, catalog, Dialect::Teradata).ok()?;
        // DDL takes no parameters.
        if sql::has_parameters(&select) {
            return None;
        }
        let (locks, body): (Vec<_>, Vec<_>) =
            select.trim_end_matches(';').lines().partition(|line| line.starts_with("LOCKING "));
        let (table, keys) = (sql::name(&name), keys.iter().map(sql::name).join(", "));
        let index = if keys.is_empty() { "NO PRIMARY INDEX".to_owned() } else { format!("PRIMARY INDEX ({keys})") };
        let mut script = format!(
            "{}CREATE MULTISET VOLATILE TABLE {table} AS (\n  {}\n) WITH DATA {index} ON COMMIT PRESERVE ROWS;",
            locks.iter().map(|lock| format!("{lock}\n")).join(""),
            body.join("\n  ")
        );
        if !keys.is_empty() {
            script += &format!("\nCOLLECT STATISTICS COLUMN ({keys}) ON {table};");
        }
        Some(Self { script, select, name })
    }

    /// The catalog once the script has run, and the table in it.
    pub fn create(&self, catalog: &Catalog) -> Option<(Catalog, TableId)> {
        let catalog =
            Script::new(catalog.clone(), Inputs::default().with_text("fix", &self.script)).ok()?.finish().ok()?;
        let table = catalog.find_table(&self.name.as_str().into()).ok()?;
        Some((catalog, table))
    }

    /// Adds a scan of the table that returns each of `columns` from the table's column of that name.
    pub fn scan(
        &self,
        (catalog, table): &(Catalog, TableId),
        columns: &[(Name, ColumnId)],
        tree: &mut Tree,
        symbols: &mut Symbols,
    ) -> Id {
        let source = Source {
            table: *table,
            name: self.name.as_str().into(),
            alias: None,
            columns: ColumnSet::new(),
            implicit: false,
            is_copy: false,
            view_lock: None,
        };
        let source = symbols.add_source(source);
        let binding = |(name, column): &(Name, ColumnId)| {
            Some(Binding {
                column: *column,
                scalar: read_column(symbols, catalog, source, catalog.table(*table).position(name.as_str())?),
            })
        };
        let bindings = columns.iter().filter_map(binding).collect();
        let input = tree.add(Rel::Scan(source));
        tree.add(Rel::Project { bindings, input })
    }
}

/// The columns, each with a name that none of the others has.
pub(super) fn named(symbols: &Symbols, columns: impl IntoIterator<Item = ColumnId>) -> Vec<(Name, ColumnId)> {
    let mut taken = std::collections::HashSet::new();
    let name = |column: ColumnId| {
        let stem = Some(symbols[column].name.as_str()).filter(|name| !name.is_empty()).unwrap_or("computed");
        let mut names = [Name::new(stem)].into_iter().chain((2..).map(|n| Name::new(format!("{stem}_{n}"))));
        names.find(|name| taken.insert(name.clone())).map(|name| (name, column))
    };
    columns.into_iter().filter_map(name).collect()
}
