//! Row estimates: one for each class of the plan space, with what is known of its values.
//!
//! A class is estimated from its first member. The join formulas give the same figure in any join order, so it does
//! not matter which member that is.

mod conditions;
mod draft;
mod groups;
mod histogram;
mod implied;
mod inject;
mod joins;
mod preimage;
mod skew;
mod values;

use std::ops::{Index, Range};

use recursive::recursive;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{
    Classes, ColumnId, ColumnSet, Definition, Facts, Id, Reader, Rel, ScalarId, Size, SourceId, Symbols, Tree, Union,
};
use spoolcast_catalog::{Catalog, Statistics, Table};

use crate::steps::Confidence;
pub(crate) use conditions::ROWS_PER_PRIMARY_VALUE;
use draft::Draft;
pub use inject::{Cardinalities, Estimator, Relation, Relations};
pub(crate) use inject::{alias_set, key_name};
pub(crate) use joins::{Equality, Nulls, split_equalities};
pub(crate) use skew::{HiddenSkew, KeySpread};
pub(crate) use values::Values;

/// Costs are computed for at most this many rows, so that products of them stay finite.
const MOST_ROWS: f64 = 1e60;

/// What estimates are made from.
#[derive(Clone, Copy)]
pub(crate) struct QueryContext<'a> {
    pub symbols: &'a Symbols,
    pub classes: &'a Classes,
    pub definitions: &'a [Definition],
    pub catalog: &'a Catalog,
}

impl<'a> QueryContext<'a> {
    pub fn table(self, source: SourceId) -> &'a Table {
        self.catalog.table(self.symbols[source].table)
    }

    pub fn statistics(self, source: SourceId) -> &'a Statistics {
        self.catalog.statistics(self.symbols[source].table)
    }

    pub fn table_rows(self, source: SourceId) -> f64 {
        self.statistics(source).row_count().unwrap_or(self.catalog.system.default_rows).max(1.0)
    }

    /// The member that a class is estimated from.
    fn first(self, class: Id) -> &'a Rel {
        &self.classes.members(class)[0]
    }

    /// Whether a class returns all the columns that `term` reads.
    #[inline]
    pub fn returns(self, class: Id, term: ScalarId) -> bool {
        self.symbols[term].columns.is_subset(&self.classes[class].facts.columns)
    }
}

/// The estimate of one class.
#[derive(Clone, Debug)]
pub(crate) struct Estimate {
    /// Not rounded, so that a fraction of a row carries into the joins above.
    pub exact: f64,
    pub confidence: Confidence,
    /// For an outer join, the share of its rows in which each input's columns are padded with NULLs.
    padded: [f64; 2],
    links: Range<u32>,
}

impl Estimate {
    /// As shown and costed: at least one row.
    #[inline]
    pub fn rows(&self) -> f64 {
        self.exact.clamp(1.0, MOST_ROWS)
    }
}

/// Ties a scalar to the set of those that equal it in every row of a class.
#[derive(Clone, Copy, Debug)]
struct Link {
    term: ScalarId,
    /// Stands for the whole set: its constant, or else a scalar whose columns the class's readers need.
    leader: ScalarId,
    values: u32,
}

/// The estimates of all classes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Estimates {
    classes: Vec<Estimate>,
    /// Only for scalars of which a class knows more than `columns` does.
    links: Vec<Link>,
    sets: Vec<Values>,
    /// Each column as the operator that binds it returns it.
    columns: FxHashMap<ColumnId, Values>,
    twins: implied::Twins,
}

impl Index<Id> for Estimates {
    type Output = Estimate;

    #[inline]
    fn index(&self, class: Id) -> &Estimate {
        &self.classes[usize::from(class)]
    }
}

/// What an operator's formula gives.
struct Derived {
    rows: f64,
    confidence: Confidence,
    padded: [f64; 2],
}

impl Derived {
    fn new(rows: f64, confidence: Confidence) -> Derived {
        Derived { rows, confidence, padded: [0.0; 2] }
    }
}

impl Estimates {
    /// Estimates every class. `adjust` may replace a class's rows and raise its confidence, and those above then start
    /// from its figure.
    pub fn new(query: QueryContext, mut adjust: impl FnMut(Id, f64) -> Option<(f64, Confidence)>) -> Estimates {
        let count = query.classes.classes.len();
        let mut all = Estimates {
            classes: Vec::with_capacity(count),
            links: Vec::with_capacity(4 * count),
            sets: Vec::with_capacity(2 * count),
            columns: FxHashMap::with_capacity_and_hasher(count.min(64) * 2, Default::default()),
            twins: implied::Twins::default(),
        };
        let mut draft = Draft::new(query.symbols);
        for class in query.classes.ids() {
            let Derived { mut rows, mut confidence, padded } = all.derive(query, class, &mut draft);
            if let Some((given, trust)) = adjust(class, rows).filter(|&(rows, _)| rows >= 0.0) {
                rows = given;
                confidence = confidence.max(trust);
            }
            let links = draft.finish(&mut all, query, class);
            all.classes.push(Estimate { exact: rows.min(1e150), confidence, padded, links });
        }
        all
    }

    #[inline]
    fn links(&self, class: Id) -> &[Link] {
        let Range { start, end } = self[class].links;
        &self.links[start as usize..end as usize]
    }

    #[inline]
    fn link(&self, class: Id, term: ScalarId) -> Option<&Link> {
        self.links(class).iter().find(|link| link.term == term)
    }

    /// The scalar that stands for all those equal to `term` in a class, or `None` if no reader can refer to any.
    #[inline]
    pub fn representative(&self, query: QueryContext, class: Id, term: ScalarId) -> Option<ScalarId> {
        let is_live = || query.symbols[term].columns.is_subset(&query.classes[class].needed);
        self.link(class, term).map(|link| link.leader).or_else(|| is_live().then_some(term))
    }

    /// The same for a scalar that a reader does refer to.
    #[inline]
    pub fn canonical(&self, class: Id, term: ScalarId) -> ScalarId {
        self.link(class, term).map_or(term, |link| link.leader)
    }

    /// What is known of a scalar in the rows of a class.
    pub fn values(&self, query: QueryContext, class: Id, term: ScalarId) -> Values {
        self.values_by(query, term, &|term| self.link(class, term).map(|link| self.sets[link.values as usize]))
    }

    fn derive(&mut self, query: QueryContext, class: Id, draft: &mut Draft) -> Derived {
        let (rel, needed) = (query.first(class), &query.classes[class].needed);
        let same = |input: &Estimate| Derived::new(input.exact, input.confidence);
        if let (&[input], false) = (rel.inputs(), matches!(rel, Rel::Rollup { .. } | Rel::UnionAll { .. })) {
            draft.load(self, input);
        }
        let derived = match rel {
            &Rel::Scan(source) => self.scan(query, source, needed),
            Rel::Shared(reader) => self.shared(query, draft, reader, needed),
            Rel::Unit => Derived::new(1.0, Confidence::High),
            &Rel::Filter { condition, input } => {
                self.twins.note(query, condition);
                let passing = self.apply(query, draft, condition, &[input]);
                let rows = self[input].exact * passing.share;
                draft.cap(self, query, needed, rows);
                // A unique key gives one row however many the table has.
                let is_sure = rows <= 1.000_001 && passing.confidence == Confidence::High;
                Derived::new(
                    rows,
                    if is_sure { Confidence::High } else { self[input].confidence.min(passing.confidence) },
                )
            }
            &Rel::Join { kind, on, inputs } => self.join(query, draft, kind, on, inputs),
            Rel::Project { input, .. } | Rel::Keep { input, .. } | Rel::View { input, .. } => same(&self[*input]),
            Rel::Window { input, .. } => same(&self[*input]),
            Rel::Aggregate { grouping, input } => {
                let (rows, confidence) = self.grouped(query, *input, &grouping.keys);
                draft.flatten(self, query, &grouping.keys, rows);
                Derived::new(rows, confidence)
            }
            Rel::Rollup { rollup, input } => {
                for &(key, from) in &rollup.keys {
                    let values = self.values(query, *input, query.symbols.read(from));
                    self.define(query, draft, key, Values { constant: None, ..values });
                }
                let sets = rollup.sets.iter().map(|set| self.grouped(query, *input, set));
                sets.fold(Derived::new(0.0, Confidence::Low), |all, (rows, confidence)| {
                    Derived::new(all.rows + rows, all.confidence.min(confidence))
                })
            }
            Rel::Top { top, input } => {
                let input = &self[*input];
                Derived::new(drawn(top.size, input.exact).min(input.exact), input.confidence)
            }
            Rel::Sample { sample, input } => {
                let input = &self[*input];
                let rows: f64 = sample.sizes.iter().map(|&size| drawn(size, input.exact)).sum();
                Derived::new(if sample.with_replacement { rows } else { rows.min(input.exact) }, input.confidence)
            }
            Rel::UnionAll { union, inputs } => self.union(query, draft, union, inputs, needed),
        };
        for binding in rel.bindings().iter().filter(|binding| needed.contains(binding.column)) {
            self.bind(query, draft, rel, *binding, derived.rows);
        }
        derived
    }

    /// Records the values of a column where it is bound. Rules may bind a column's id a second time, with other values.
    fn define(&mut self, query: QueryContext, draft: &mut Draft, column: ColumnId, values: Values) {
        if query.symbols.position(column).is_some() || self.columns.contains_key(&column) {
            draft.rebind(query.symbols.read(column), values);
        } else {
            self.columns.insert(column, values);
        }
    }

    fn scan(&mut self, query: QueryContext, source: SourceId, needed: &ColumnSet) -> Derived {
        for column in needed.iter() {
            self.columns.insert(column, Values::of_column(query, column));
        }
        let (table, statistics) = (query.table(source), query.statistics(source));
        let counted = |index: &spoolcast_catalog::Index| {
            let about =
                |known: &[usize]| known.len() == index.columns.len() && index.columns.iter().all(|c| known.contains(c));
            statistics.collected.iter().any(|statistic| about(&statistic.positions))
        };
        let confidence = match statistics.row_count() {
            None => Confidence::No,
            Some(_) if !statistics.rows_estimated && table.primary_index.as_ref().is_none_or(counted) => {
                Confidence::High
            }
            Some(_) => Confidence::Low,
        };
        Derived::new(query.table_rows(source), confidence)
    }

    fn shared(&mut self, query: QueryContext, draft: &mut Draft, reader: &Reader, needed: &ColumnSet) -> Derived {
        let Some(definition) = query.definitions.get(reader.definition.0 as usize) else {
            return Derived::new(query.catalog.system.default_rows, Confidence::No);
        };
        let mut derived = Derived::new(self[definition.root].exact, self[definition.root].confidence);
        if let Some(step) = &definition.recursion {
            derived.confidence = Confidence::No;
            // A reader within the step comes before it, and sees one round.
            if let Some(round) = self.classes.get(usize::from(step.root)) {
                derived.rows += round.exact * f64::from(query.catalog.system.recursion_depth);
            }
        }
        for &(own, read) in reader.columns.iter().filter(|(own, _)| needed.contains(*own)) {
            let values = match definition.recursion {
                Some(_) => Values::guessed(derived.rows),
                None => self.values(query, definition.root, query.symbols.read(read)).within(derived.rows),
            };
            self.define(query, draft, own, values);
        }
        derived
    }

    fn union(
        &mut self,
        query: QueryContext,
        draft: &mut Draft,
        union: &Union,
        inputs: &[Id],
        needed: &ColumnSet,
    ) -> Derived {
        for (at, &output) in union.outputs.iter().enumerate().filter(|(_, output)| needed.contains(**output)) {
            let branches = inputs.iter().zip(&union.branches).map(|(&input, columns)| {
                (self.values(query, input, query.symbols.read(columns[at])), self[input].rows())
            });
            if let Some((values, _)) = branches.reduce(Values::appended) {
                self.define(query, draft, output, Values { constant: None, ..values });
            }
        }
        let confidence = inputs.iter().map(|&input| self[input].confidence).fold(Confidence::Low, Confidence::min);
        Derived::new(inputs.iter().map(|&input| self[input].exact).sum(), confidence)
    }
}

/// The rows that TOP or SAMPLE asks for.
pub(crate) fn drawn(size: Size, rows: f64) -> f64 {
    match size {
        Size::Rows(count) => count as f64,
        Size::Fraction(share) => rows * share.to_f64(),
    }
}

/// The estimated rows of the operator at `root` of a tree, not rounded. A shared definition counts as a table
/// without statistics.
pub fn rows_of(catalog: &Catalog, symbols: &Symbols, tree: &Tree, root: Id) -> f64 {
    #[recursive]
    fn add(classes: &mut Classes, symbols: &Symbols, tree: &Tree, id: Id) -> Id {
        let rel = tree[id].map_inputs(|input| add(classes, symbols, tree, input));
        let facts = Facts::of(&rel, symbols, |input| &classes[input].facts);
        let class = classes.add([rel], facts);
        let added = &mut classes.classes[usize::from(class)];
        added.needed = added.facts.columns.clone();
        class
    }
    let mut classes = Classes::default();
    let root = add(&mut classes, symbols, tree, root);
    let query = QueryContext { symbols, classes: &classes, definitions: &[], catalog };
    Estimates::new(query, |_, _| None)[root].exact
}
