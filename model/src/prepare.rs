//! All that extraction needs and that does not depend on the system: estimates, widths, access paths and join keys.

mod joins;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spoolcast_algebra::{ColumnId, ColumnSet, Id, Op, PlanSpace, Purity, Reader, Rel, ScalarId, Scalars};
use spoolcast_catalog::Catalog;

use crate::access::{Base, Finder, Path, width};
use crate::estimate::{Estimates, QueryContext};
use crate::estimate::{Estimator, Relations};
use crate::steps::Confidence;
use joins::Conditions;

/// A spool row's bytes besides its columns (fitted to the widths in published plans).
pub(crate) const SPOOL_OVERHEAD: f64 = 13.0;

/// A plan space with its estimates, ready to be costed on any number of systems.
///
/// Of the catalog's system it reads only `default_rows` and `recursion_depth`.
#[derive(Clone)]
pub struct Prepared {
    space: Arc<PlanSpace>,
    catalog: Catalog,
    pub(crate) estimator: Option<Arc<dyn Estimator>>,
    pub(crate) estimates: Estimates,
    pub(crate) shapes: Vec<Shape>,
    /// Indexed like [`spoolcast_algebra::Classes::members`].
    pub(crate) members: Vec<Member>,
    pub(crate) keys: Vec<[ScalarId; 2]>,
    pub(crate) bases: Vec<Base>,
    pub(crate) paths: Vec<Path>,
    /// For a subquery that may hold duplicates, its rows without them.
    pub(crate) distinct: FxHashMap<Id, f64>,
    /// For an aggregation by its place among all members, the groups that it forms on the way to its own.
    pub(crate) finer_groups: FxHashMap<usize, SmallVec<[f64; 2]>>,
    /// How many readers each definition has.
    pub(crate) readers: Vec<u32>,
    /// Whether the statistics of some table name a frequent value, as a partial redistribution needs.
    pub(crate) names_frequent_values: bool,
}

/// The rows of a class.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub rows: f64,
    /// The square root of `rows`.
    pub root: f64,
    /// Of a spool row.
    pub width: f64,
    /// If the class is a table under conditions.
    pub base: Option<u32>,
}

/// What is known of one operator.
#[derive(Clone, Debug, Default)]
pub(crate) struct Member {
    /// A join's keys, each as its inputs' leaders.
    pub keys: Range<u32>,
    /// The base whose paths begin here.
    pub base: Option<u32>,
    /// The values converted to another character set, for each row of each input.
    pub translations: [u8; 2],
    pub null_keys: NullKeys,
}

/// Whether a NULL key matches every row, as in NOT IN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum NullKeys {
    #[default]
    No,
    /// On the join's only term, so that a check for NULLs lets the inputs be hashed on it.
    Checked,
    /// Every AMP needs every row of the subquery.
    Everywhere,
}

impl Prepared {
    /// Estimates a space from a catalog's statistics.
    pub fn new(space: Arc<PlanSpace>, catalog: &Catalog) -> Prepared {
        Prepared::build(space, catalog, None)
    }

    /// The same, with an estimator that may overrule the built-in one.
    pub fn with_estimator(space: Arc<PlanSpace>, catalog: &Catalog, estimator: Arc<dyn Estimator>) -> Prepared {
        Prepared::build(space, catalog, Some(estimator))
    }

    /// The space that was prepared.
    pub fn space(&self) -> &Arc<PlanSpace> {
        &self.space
    }

    /// The catalog that it was prepared with.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The estimated rows of a class.
    pub fn rows(&self, class: Id) -> f64 {
        self.shape(class).rows
    }

    #[inline]
    pub(crate) fn shape(&self, class: Id) -> &Shape {
        &self.shapes[usize::from(class)]
    }

    #[inline]
    pub(crate) fn base(&self, class: Id) -> Option<&Base> {
        self.shape(class).base.map(|base| &self.bases[base as usize])
    }

    #[inline]
    pub(crate) fn keys(&self, member: &Member) -> &[[ScalarId; 2]] {
        &self.keys[member.keys.start as usize..member.keys.end as usize]
    }

    #[inline]
    pub(crate) fn query(&self) -> QueryContext<'_> {
        query(&self.space, &self.catalog)
    }

    fn build(space: Arc<PlanSpace>, catalog: &Catalog, estimator: Option<Arc<dyn Estimator>>) -> Prepared {
        let query = query(&space, catalog);
        let estimates = match &estimator {
            Some(estimator) => {
                let relations = Relations::new(&space);
                Estimates::new(query, |class, estimate| {
                    let relation = relations.of(class);
                    let trust = if estimator.is_sure(&relation) { Confidence::High } else { Confidence::No };
                    estimator.rows(&relation, estimate).map(|rows| (rows, trust))
                })
            }
            None => Estimates::new(query, |_, _| None),
        };
        let symbols = query.symbols;
        let widths: Vec<f64> = (0..symbols.column_count() as u32).map(|id| width(symbols[ColumnId(id)].ty)).collect();
        let mut all_statistics =
            symbols.sources().iter().flat_map(|source| &catalog.statistics(source.table).collected);
        let mut all = Prepared {
            space: Arc::clone(&space),
            catalog: catalog.clone(),
            estimator,
            estimates,
            shapes: Vec::with_capacity(query.classes.classes.len()),
            members: Vec::with_capacity(query.classes.members.len()),
            keys: Vec::with_capacity(query.classes.members.len()),
            bases: Vec::with_capacity(2 * symbols.sources().len()),
            paths: Vec::with_capacity(2 * symbols.sources().len()),
            distinct: FxHashMap::default(),
            finer_groups: FxHashMap::default(),
            readers: vec![0; space.definitions.len()],
            names_frequent_values: all_statistics
                .any(|statistic| statistic.mode.is_some() || !statistic.frequent.is_empty()),
        };
        let mut conditions = Conditions::new(query);
        for class in query.classes.ids() {
            let rows = all.estimates[class].rows();
            let columns: f64 = query.classes[class].needed.iter().map(|column| widths[column.0 as usize]).sum();
            let mut shape = Shape { rows, root: rows.sqrt(), width: SPOOL_OVERHEAD + columns, base: None };
            for rel in query.classes.members(class) {
                let member = all.member(query, &mut conditions, class, rel);
                shape.base = shape.base.or(member.base).or_else(|| all.base_below(query, rel));
                all.members.push(member);
            }
            all.shapes.push(shape);
        }
        all
    }

    /// The base that an operator leaves as it is.
    fn base_below(&self, query: QueryContext, rel: &Rel) -> Option<u32> {
        let rebinds = || rel.bindings().iter().any(|binding| query.symbols.position(binding.column).is_some());
        match *rel {
            Rel::Filter { condition: ScalarId::FALSE, .. } => None,
            Rel::Project { .. } if rebinds() => None,
            Rel::Filter { input, .. }
            | Rel::Project { input, .. }
            | Rel::Keep { input, .. }
            | Rel::View { input, .. } => self.shape(input).base,
            _ => None,
        }
    }

    fn member(&mut self, query: QueryContext, conditions: &mut Conditions, class: Id, rel: &Rel) -> Member {
        let mut member = Member::default();
        let mut find = |estimates, source, scan, conditions| {
            self.bases.push(Finder { query, estimates, source, scan, conditions }.find(&mut self.paths));
            Some(self.bases.len() as u32 - 1)
        };
        match *rel {
            Rel::Scan(source) => member.base = find(&self.estimates, source, class, Scalars::new()),
            Rel::Join { kind, on, inputs } => return self.join(query, conditions, kind, on, inputs),
            Rel::Filter { condition, input } => {
                member.translations[0] = conditions.translations(condition);
                member.base = self.filtered(query, condition, input);
            }
            Rel::Project { ref bindings, .. } => {
                let needed = bindings.iter().filter(|binding| query.classes[class].needed.contains(binding.column));
                member.translations[0] = needed.map(|b| conditions.translations(b.scalar)).fold(0, u8::saturating_add);
            }
            Rel::Shared(ref reader) => {
                self.readers[reader.definition.0 as usize] += 1;
                member.base = self.renamed(query, reader);
            }
            Rel::Aggregate { ref grouping, input } => self.find_finer_groups(query, rel, input, &grouping.keys),
            Rel::Rollup { ref rollup, input } => {
                self.find_finer_groups(query, rel, input, &rollup.keys.iter().map(|&(_, key)| key).collect());
            }
            _ => {}
        }
        member
    }

    /// The base of a table under one more condition.
    fn filtered(&mut self, query: QueryContext, condition: ScalarId, input: Id) -> Option<u32> {
        let Base { source, scan, ref conditions, .. } = *self.base(input).filter(|_| condition != ScalarId::FALSE)?;
        let own = |term: &ScalarId| query.returns(scan, *term) && query.returns(input, *term);
        let terms: Scalars = query.symbols.conjuncts(condition).into_iter().filter(own).collect();
        if terms.is_empty() {
            return None;
        }
        let conditions = conditions.iter().copied().chain(terms).collect();
        let base = Finder { query, estimates: &self.estimates, source, scan, conditions }.find(&mut self.paths);
        self.bases.push(base);
        Some(self.bases.len() as u32 - 1)
    }

    /// The base of a definition that is a table under conditions, as one of its readers sees it.
    fn renamed(&mut self, query: QueryContext, reader: &Reader) -> Option<u32> {
        let definition = &query.definitions[reader.definition.0 as usize];
        if definition.recursion.is_some() || !is_repeatable(query, definition.root) {
            return None;
        }
        let mut base = self.base(definition.root)?.clone();
        let rename = |terms: &Scalars| -> Option<Scalars> {
            terms.iter().map(|&term| read_as(query, &self.estimates, reader, term)).collect()
        };
        let start = self.paths.len();
        self.paths.extend_from_within(base.paths.clone());
        self.paths[start..].iter_mut().for_each(|path| path.key = path.key.as_ref().and_then(rename));
        base.paths = start..self.paths.len();
        base.partitioned_on = base.partitioned_on.as_ref().and_then(rename);
        base.lookups.retain_mut(|lookup| rename(&lookup.terms).map(|terms| lookup.terms = terms).is_some());
        self.bases.push(base);
        Some(self.bases.len() as u32 - 1)
    }

    /// A DISTINCT aggregate first groups by its argument too, and a rollup by all its keys.
    fn find_finer_groups(&mut self, query: QueryContext, rel: &Rel, input: Id, keys: &ColumnSet) {
        let calls = rel.bindings().iter().map(|call| &query.symbols[call.scalar]);
        let distinct = calls.filter(|call| matches!(call.op, Op::Aggregate { distinct: true, .. }));
        let mut sets: Vec<ColumnSet> = distinct.map(|call| &call.columns | keys).collect();
        sets.sort();
        sets.dedup();
        if sets.is_empty() && matches!(rel, Rel::Rollup { .. }) {
            sets.push(keys.clone());
        }
        if !sets.is_empty() {
            let groups = sets.iter().map(|set| self.estimates.grouped(query, input, set).0).collect();
            self.finer_groups.insert(self.members.len(), groups);
        }
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Prepared").field("classes", &self.shapes.len()).field("members", &self.members.len()).finish()
    }
}

#[inline]
fn query<'a>(space: &'a PlanSpace, catalog: &'a Catalog) -> QueryContext<'a> {
    QueryContext { symbols: &space.symbols, classes: &space.rels, definitions: &space.definitions, catalog }
}

/// A reader's scalar for one of its definition's: the column that reads it, or the constant that it is.
pub(crate) fn read_as(query: QueryContext, estimates: &Estimates, reader: &Reader, term: ScalarId) -> Option<ScalarId> {
    let root = query.definitions[reader.definition.0 as usize].root;
    let leader = estimates.canonical(root, term);
    let mut columns =
        reader.columns.iter().filter(|&&(_, read)| estimates.canonical(root, query.symbols.read(read)) == leader);
    columns.next().map(|&(own, _)| query.symbols.read(own)).or(query.is_constant(leader).then_some(leader))
}

/// Whether a chain of operators on a table gives the same rows each time.
fn is_repeatable(query: QueryContext, mut class: Id) -> bool {
    loop {
        let [rel] = query.classes.members(class) else { return false };
        let mut scalars = rel.condition().into_iter().chain(rel.bindings().iter().map(|binding| binding.scalar));
        if scalars.any(|scalar| query.symbols[scalar].purity != Purity::Pure) {
            return false;
        }
        match *rel.inputs() {
            [input] => class = input,
            _ => return matches!(rel, Rel::Scan(_)),
        }
    }
}
