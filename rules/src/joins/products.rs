//! The product joins that the enumerator allows: those that reach an index, those that Teradata's own search
//! tries, and those that a block cannot do without.

use itertools::Itertools;
use smallvec::SmallVec;
use spoolcast_algebra::{ScalarId, SourceId};
use spoolcast_catalog::Index;

use crate::context::Context;
use crate::joins::input_set::{InputSet, is_single, lowest, members, only};
use crate::joins::join_graph::JoinGraph;
use crate::joins::pairs::neighbourhood;

/// Up to this many unconnected parts may meet in any order. More meet in a row, since their orders would be too many.
const MOST_PARTS_IN_ANY_ORDER: usize = 4;

/// The least that a large relation has for each row of a small one, in a star join (manual, p. 319).
const LARGE_OVER_SMALL: f64 = 100.0;

impl JoinGraph {
    /// Allows the product of any two small inputs that one large input is joined to, with or without an index, while
    /// that has fewer rows than the large one (manual, pp. 233 and 320).
    pub(super) fn link_small_neighbours(&mut self, cx: &mut Context) {
        let is_inner = |&at: &usize| self.inputs[at].join.is_none();
        let rows = self.inputs.iter().map(|input| cx.rows(input.id)).collect_vec();
        let mut products = Vec::new();
        for large in (0..self.inputs.len()).filter(is_inner) {
            let small = members(self.neighbours[large])
                .filter(is_inner)
                .filter(|&at| rows[at] * LARGE_OVER_SMALL <= rows[large]);
            let pairs = small.collect_vec().into_iter().array_combinations();
            products.extend(pairs.filter(|&[a, b]| rows[a] * rows[b] < rows[large]).map(|[a, b]| only(a) | only(b)));
        }
        for product in products {
            self.link(product);
        }
    }

    /// Allows the product of small tables whose keys together cover an index of a larger one: a star join.
    pub(super) fn link_star_dimensions(&mut self, cx: &mut Context) {
        for fact in 0..self.inputs.len() {
            if self.inputs[fact].join.is_some() {
                continue;
            }
            let Some(source) = cx.scanned(self.inputs[fact].id) else { continue };
            for index in cx.table(source).indexes().filter(|index| index.columns.len() > 1) {
                let Some(dimensions) = self.dimensions(cx, fact, source, index) else { continue };
                let product: f64 = members(dimensions).map(|at| cx.rows(self.inputs[at].id)).product();
                if product < cx.rows(self.inputs[fact].id) {
                    self.link(dimensions);
                }
            }
        }
    }

    /// For each column of an index of the input `fact`, the smallest input that supplies it. `None` if a column has
    /// no values from anywhere, or if one input supplies all and so needs no product.
    fn dimensions(&self, cx: &mut Context, fact: usize, source: SourceId, index: &Index) -> Option<InputSet> {
        let is_filtered = cx.as_filter(self.inputs[fact].id).is_some();
        let mut suppliers = SmallVec::<[InputSet; 4]>::new();
        for &position in &index.columns {
            let key = cx.symbols.read(cx.symbols.table_column(source, position)?);
            match self.inputs_equated_with(cx, key) & !only(fact) {
                // A column that no table supplies may be given by a constant.
                0 if is_filtered => {}
                0 => return None,
                inputs => suppliers.push(inputs),
            }
        }
        let supplying_all = suppliers.iter().fold(InputSet::MAX, |common, inputs| common & inputs);
        if supplying_all != 0 {
            return None;
        }
        Some(suppliers.into_iter().fold(0, |all, inputs| all | only(self.smallest(cx, inputs))))
    }

    /// The inputs of all equalities that have `key` as one side.
    fn inputs_equated_with(&self, cx: &Context, key: ScalarId) -> InputSet {
        let mut inputs = 0;
        for term in &self.terms {
            if cx.symbols.equality(term.condition).is_some_and(|(a, b)| a == key || b == key) {
                inputs |= term.inputs;
            }
        }
        for class in &self.equal_keys {
            if class.keys.contains(&key) {
                inputs |= class.inputs;
            }
        }
        inputs
    }

    /// The input of a set with the fewest rows, dependent ones coming last.
    fn smallest(&self, cx: &mut Context, set: InputSet) -> usize {
        // Asking for an estimate would make the plan space depend on statistics.
        if is_single(set) {
            return lowest(set);
        }
        let mut rows = |at: usize| match self.inputs[at].join {
            None => cx.rows(self.inputs[at].id),
            Some(_) => f64::INFINITY,
        };
        let sized = members(set).map(|at| (rows(at), at));
        sized.min_by(|(a, _), (b, _)| a.total_cmp(b)).map_or(0, |(_, at)| at)
    }

    /// Allows the products without which `wanted` cannot be joined using only the inputs of `scope`.
    pub(super) fn connect(&mut self, cx: &mut Context, mut wanted: InputSet, scope: InputSet) {
        let mut parts = SmallVec::<[InputSet; 4]>::new();
        while wanted != 0 {
            let part = self.reachable_from(lowest(wanted), scope);
            wanted &= !part;
            parts.push(part);
        }
        if parts.len() < 2 {
            return;
        }
        let ends = parts.iter().map(|&part| only(self.smallest(cx, part))).collect_vec();
        let linked_at_once = if ends.len() <= MOST_PARTS_IN_ANY_ORDER { ends.len() } else { 2 };
        for linked in ends.windows(linked_at_once) {
            self.link(linked.iter().fold(0, |all, end| all | end));
        }
    }

    fn reachable_from(&self, start: usize, scope: InputSet) -> InputSet {
        let mut reached = 0;
        let mut frontier = only(start);
        while frontier != 0 {
            reached |= frontier;
            frontier = neighbourhood(&self.neighbours, frontier) & scope & !reached;
        }
        reached
    }
}
