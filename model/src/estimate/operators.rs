//! The pass over the classes, and the rows of each operator. Joins and groups have files of their own.

use std::cmp::Reverse;

use recursive::recursive;
use spoolcast_algebra::{
    Aggregate, Binding, Classes, ColumnSet, Facts, Id, Op, Purity, Reader, Rel, Rollup, Sample, Scalar, ScalarId, Size,
    SourceId, Symbols, Tree, Union,
};
use spoolcast_catalog::Catalog;

use super::context::{QueryContext, source_entries};
use super::derivation::{Derivation, DerivedRows};
use super::equalities::split_equalities;
use super::estimates::Estimates;
use super::values::Values;
use crate::steps::Confidence;

/// From this many rows on, a filter's rows are not recorded as a bound on distinct values (assumed): so many values
/// hash evenly anyway, and recording the bound for each column takes time.
const LEAST_ROWS_WITHOUT_BOUND: f64 = 100_000.0;

/// GROUPING(column) is 0 or 1.
const GROUPING_FLAG_VALUES: f64 = 2.0;

impl Estimates {
    /// Estimates every class. `adjust` is given each class with its rows, and may replace them and raise their
    /// confidence. The classes above then start from its figure.
    pub fn new(query: QueryContext, mut adjust: impl FnMut(Id, f64) -> Option<(f64, Confidence)>) -> Estimates {
        let mut derivation = Derivation::new(query);
        for class in query.classes.ids() {
            let member = derivation.surest_member(class);
            let mut derived = derivation.derive(class, member);
            derived.is_guess |= member.inputs().iter().any(|&input| derivation.estimates[input].is_guess);
            derivation.count_by_join_index(class, &mut derived);
            if let Some((rows, confidence)) = adjust(class, derived.rows)
                && rows >= 0.0
            {
                derived.rows = rows;
                derived.confidence = derived.confidence.max(confidence);
                derived.is_guess = false;
            }
            derivation.finish_class(class, derived);
        }
        derivation.estimates
    }
}

impl<'a> Derivation<'a> {
    /// The member to estimate a class by. That is the first, unless a rule has restated a filter's condition in a form
    /// that statistics say more of, as they do of `x = 5` than of `f(x) = 5`.
    fn surest_member(&mut self, class: Id) -> &'a Rel {
        let members = self.query.classes.members(class);
        let first = &members[0];
        if members.len() == 1 || !matches!(first, Rel::Filter { .. }) {
            return first;
        }
        let restated = members.iter().filter(|rel| matches!(rel, Rel::Filter { .. }) && rel.inputs() == first.inputs());
        let surest = restated.min_by_key(|rel| {
            let derived = self.derive(class, rel);
            self.equivalences.clear();
            (derived.is_guess, Reverse(derived.confidence))
        });
        surest.unwrap_or(first)
    }

    /// The rows of a class, by one of its members. What holds of their values is left in `self.equivalences`.
    fn derive(&mut self, class: Id, rel: &Rel) -> DerivedRows {
        let needed = &self.query.classes[class].needed;
        // A rollup and a union return new columns, and a join decides for itself what still holds of its inputs.
        if let &[input] = rel.inputs()
            && !matches!(rel, Rel::Rollup { .. } | Rel::UnionAll { .. })
        {
            self.equivalences.inherit(&self.estimates, input);
        }
        let derived = match rel {
            Rel::Scan(source) => self.scan(*source, needed),
            Rel::Shared(reader) => self.shared(reader, needed),
            Rel::Unit => DerivedRows::new(1.0, Confidence::High),
            Rel::Filter { condition, input } => self.filter(*condition, *input, needed),
            Rel::Join { kind, on, inputs } => self.join(*kind, *on, *inputs),
            Rel::Project { input, .. }
            | Rel::Keep { input, .. }
            | Rel::View { input, .. }
            | Rel::Window { input, .. } => {
                let input = &self.estimates[*input];
                DerivedRows::new(input.exact, input.confidence)
            }
            Rel::Aggregate { grouping, input } => self.aggregate(&grouping.keys, *input),
            Rel::Rollup { rollup, input } => self.rollup(rollup, *input),
            Rel::Top { top, input } => self.top(top.size, *input),
            Rel::Sample { sample, input } => self.sample(sample, *input),
            Rel::UnionAll { union, inputs } => self.union_all(union, inputs, needed),
        };
        for &binding in rel.bindings() {
            if !needed.contains(binding.column) {
                continue;
            }
            self.define_computed_column(binding, derived.rows);
            if matches!(rel, Rel::Project { .. }) {
                self.equate_with_definition(binding);
            }
        }
        derived
    }

    /// rows = the table's row count.
    fn scan(&mut self, source: SourceId, needed: &ColumnSet) -> DerivedRows {
        for column in needed.iter() {
            self.estimates.columns[column.0 as usize] = Some(Values::of_column(self.query, column));
        }
        DerivedRows::new(self.query.table_rows(source), self.scan_confidence(source))
    }

    /// rows = the definition's. If it is recursive, rows = the seed's + `recursion_depth` × one round's (assumed).
    fn shared(&mut self, reader: &Reader, needed: &ColumnSet) -> DerivedRows {
        let query = self.query;
        let Some(definition) = query.definitions.get(reader.definition.0 as usize) else {
            return DerivedRows::new(query.catalog.system.default_rows, Confidence::No);
        };
        let seed = &self.estimates[definition.root];
        let mut derived = DerivedRows::new(seed.exact, seed.confidence);
        if let Some(step) = &definition.recursion {
            derived.confidence = Confidence::No;
            // A reader within the recursive step is estimated before that step is, and sees one round.
            if let Some(round) = self.estimates.classes.get(usize::from(step.root)) {
                derived.rows += round.exact * f64::from(query.catalog.system.recursion_depth);
            }
        }
        for &(own_column, defined_column) in &reader.columns {
            if !needed.contains(own_column) {
                continue;
            }
            let values = if definition.recursion.is_some() {
                Values::uncounted(derived.rows)
            } else {
                let defined = query.symbols.read(defined_column);
                self.estimates.values(query, definition.root, defined).copied_into(derived.rows)
            };
            self.define_column(own_column, values);
        }
        derived
    }

    /// rows = the input's × the condition's selectivity.
    fn filter(&mut self, condition: ScalarId, input: Id, needed: &ColumnSet) -> DerivedRows {
        self.repeated_terms.note(self.query, condition);
        let (equalities, other_terms) = split_equalities(self.query, condition);
        let of_other_terms = self.apply_terms(&other_terms, &[input]);
        let of_equalities = self.apply_equalities(&equalities, &[input]);
        let selectivity = of_other_terms.and(of_equalities);
        let rows = self.estimates[input].exact * selectivity.fraction;
        if rows < LEAST_ROWS_WITHOUT_BOUND {
            self.bound_distinct_values(needed, rows.max(1.0));
        }
        let confidence = self.filter_confidence(condition, input, selectivity, rows);
        DerivedRows { is_guess: selectivity.is_guess(), ..DerivedRows::new(rows, confidence) }
    }

    /// Records that none of `columns` has more distinct values than there are rows.
    fn bound_distinct_values(&mut self, columns: &ColumnSet, rows: f64) {
        for column in columns.iter() {
            let term = self.query.symbols.read(column);
            let values = self.values(term);
            if values.present > rows {
                let id = self.equivalences.find(term).unwrap_or_else(|| self.equivalences.insert(term, values));
                self.equivalences[id].present = rows;
            }
        }
    }

    /// rows = the groups of the keys.
    fn aggregate(&mut self, keys: &ColumnSet, input: Id) -> DerivedRows {
        let (groups, confidence) = self.estimates.grouped(self.query, input, keys);
        for key in keys.iter() {
            self.values_mut(self.query.symbols.read(key)).group_into(groups.max(1.0));
        }
        DerivedRows::new(groups, confidence)
    }

    /// rows = the sum of the groups of each grouping set.
    fn rollup(&mut self, rollup: &Rollup, input: Id) -> DerivedRows {
        let query = self.query;
        for &(key, input_column) in &rollup.keys {
            let values = self.estimates.values(query, input, query.symbols.read(input_column));
            // The key is NULL in the rows of a set that leaves it out.
            self.define_column(key, Values { constant: None, ..values });
        }
        let mut derived = DerivedRows::new(0.0, Confidence::Low);
        for set in &rollup.sets {
            let (groups, confidence) = self.estimates.grouped(query, input, set);
            derived.rows += groups;
            derived.confidence = derived.confidence.min(confidence);
        }
        derived
    }

    /// rows = those asked for, up to the input's.
    fn top(&self, size: Size, input: Id) -> DerivedRows {
        let input = &self.estimates[input];
        DerivedRows::new(rows_asked_for(size, input.exact).min(input.exact), input.confidence)
    }

    /// rows = the sum of the samples' sizes; without replacement, up to the input's.
    fn sample(&self, sample: &Sample, input: Id) -> DerivedRows {
        let input = &self.estimates[input];
        let asked_for: f64 = sample.sizes.iter().map(|&size| rows_asked_for(size, input.exact)).sum();
        let rows = if sample.with_replacement { asked_for } else { asked_for.min(input.exact) };
        DerivedRows::new(rows, input.confidence)
    }

    /// rows = the sum of the branches'.
    fn union_all(&mut self, union: &Union, inputs: &[Id], needed: &ColumnSet) -> DerivedRows {
        let query = self.query;
        for (position, &output) in union.outputs.iter().enumerate() {
            if !needed.contains(output) {
                continue;
            }
            let branches = inputs.iter().zip(&union.branches).map(|(&input, columns)| {
                let values = self.estimates.values(query, input, query.symbols.read(columns[position]));
                (values, self.estimates[input].rows())
            });
            if let Some((values, _)) = branches.reduce(Values::of_union) {
                self.define_column(output, Values { constant: None, ..values });
            }
        }
        let rows = inputs.iter().map(|&input| self.estimates[input].exact).sum();
        DerivedRows::new(rows, self.combined_confidence(inputs))
    }

    /// Records the values of a column that is computed in each of so many rows.
    fn define_computed_column(&mut self, binding: Binding, rows: f64) {
        let Scalar { op, args, .. } = &self.query.symbols[binding.scalar];
        let values = match op {
            Op::Aggregate { function: Aggregate::Min | Aggregate::Max, .. } => {
                Values { mode: 0.0, is_key: false, ..self.values(args[0]) }
            }
            Op::Aggregate { function: Aggregate::Grouping, .. } => {
                Values::counted(GROUPING_FLAG_VALUES, rows, Confidence::Low)
            }
            Op::Aggregate { .. } | Op::Window { .. } => Values::uncounted(rows),
            _ => self.values(binding.scalar),
        };
        self.define_column(binding.column, values.copied_into(rows));
    }

    /// Records that a projected column equals the scalar that it holds, if the two hash alike.
    fn equate_with_definition(&mut self, binding: Binding) {
        let symbols = self.query.symbols;
        let column = symbols.read(binding.column);
        let definition = &symbols[binding.scalar];
        if definition.purity != Purity::Pure || symbols[column].ty.hash_family() != definition.ty.hash_family() {
            return;
        }
        if self.query.is_constant(binding.scalar) {
            self.values_mut(column).constant = Some(binding.scalar);
        } else {
            let id = self.equivalence_of(binding.scalar);
            self.equivalences.put(column, id);
        }
    }
}

/// The rows that TOP or SAMPLE asks of an input.
fn rows_asked_for(size: Size, input_rows: f64) -> f64 {
    match size {
        Size::Rows(count) => count as f64,
        Size::Fraction(fraction) => input_rows * fraction.to_f64(),
    }
}

/// The estimated rows of the operator at `root` of a tree, not rounded. A shared definition counts as a table
/// without statistics.
pub fn rows_of(catalog: &Catalog, symbols: &Symbols, tree: &Tree, root: Id) -> f64 {
    let mut classes = Classes::default();
    let root = add_subtree(&mut classes, symbols, tree, root);
    let sources = &source_entries(symbols, catalog);
    let query = QueryContext { symbols, classes: &classes, definitions: &[], catalog, sources };
    Estimates::new(query, |_, _| None)[root].exact
}

/// Gives each operator from `id` down a class of its own, with all of its columns needed.
#[recursive]
fn add_subtree(classes: &mut Classes, symbols: &Symbols, tree: &Tree, id: Id) -> Id {
    let rel = tree[id].map_inputs(|input| add_subtree(classes, symbols, tree, input));
    let facts = Facts::of(&rel, symbols, |input| &classes[input].facts);
    let class = classes.add([rel], facts);
    let added = &mut classes.classes[usize::from(class)];
    added.needed = added.facts.columns.clone();
    class
}
