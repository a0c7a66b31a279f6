//! One attempt to build rows from a statement, by repairing a sketch until the statement's formula holds.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};
use rand_pcg::Pcg64Mcg;
use recursive::recursive;
use spoolcast_algebra::{Collation, TableId, Value};
use spoolcast_catalog::Catalog;

use crate::values;
use crate::verify::logic::block::Block;
use crate::verify::logic::term::{Domain, Head, Term, Terms};
use crate::verify::refute::evaluate::{Binding, Solutions};
use crate::verify::refute::memo::{Memo, Reads};
use crate::verify::refute::mentions::Mentions;
use crate::verify::refute::sketch::{RowId, Sketch};
use crate::verify::refute::style::Style;

/// How often a block's conditions are gone over, since mending one may break another.
const MOST_ROUNDS: usize = 4;
/// Past this many rows, only those that a condition needs are added.
const ENOUGH_ROWS: usize = 80;
/// Enough for a HAVING or a TOP of a thousand.
pub const MOST_ROWS: usize = 1_200;

pub struct Builder<'a> {
    pub terms: &'a mut Terms,
    pub catalog: &'a Catalog,
    pub mentions: &'a Mentions,
    pub style: Style,
    pub random: Pcg64Mcg,
    pub sketch: Sketch<'a>,
    /// The variables of the blocks that are being looked at, the innermost last.
    pub scope: Vec<(Term, Binding)>,
    pub reads: &'a mut Reads,
    pub known_values: Memo<Value>,
    pub known_solutions: Memo<Solutions>,
    /// How many values have been given out that are unlike all others.
    pub fresh_values: u64,
}

impl Builder<'_> {
    pub fn chance(&mut self, share: f64) -> bool {
        self.random.random_bool(share)
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        items.choose(&mut self.random).cloned()
    }

    /// A row whose keys are new, and whose other values are as the style has them.
    pub fn new_row(&mut self, table: TableId) -> RowId {
        let width = self.catalog.table(table).columns.len();
        let row = (0..width).map(|position| self.any_value(table, position)).collect();
        self.sketch.add(table, row)
    }

    pub fn any_value(&mut self, id: TableId, position: usize) -> Value {
        let table = self.catalog.table(id);
        let column = &table.columns[position];
        let ty = self.mentions.read_as(id, position).unwrap_or(column.ty);
        let is_read = self.mentions.reads(id, position);
        let value = if table.keys().any(|key| key.contains(&position)) || self.style.variety == u64::MAX && is_read {
            self.fresh_values += 1;
            values::plain(ty, self.fresh_values)
        } else if column.nullable && (!is_read && table.multiset || self.chance(self.style.nulls)) {
            None
        } else if !is_read {
            values::plain(ty, if table.multiset { 1 } else { self.random.random_range(1..10) })
        } else if self.style.is_unusual && self.chance(0.3) {
            self.pick(&values::extremes(ty))
        } else {
            let literal = self.chance(self.style.literals).then(|| self.any_literal()).flatten();
            let near = literal.and_then(|literal| self.pick(&values::around(&literal, ty)));
            near.or_else(|| values::plain(ty, self.random.random_range(1..=self.style.variety.min(99))))
        };
        value.and_then(|value| value.cast(column.ty).ok()).unwrap_or(Value::Null)
    }

    fn any_literal(&mut self) -> Option<Value> {
        let lone = self.mentions.lone_literals.iter().choose(&mut self.random).cloned();
        lone.filter(|_| self.chance(0.5)).or_else(|| self.pick(&self.mentions.literals))
    }

    /// Builds a row of a statement's result, but for the conjunct that `broken` picks.
    pub fn add_result(&mut self, block: &Block, broken: Option<usize>) {
        self.add_row(block, broken, |this| block.outputs.iter().for_each(|&output| this.enrich(output)));
    }

    /// Gives an aggregate or an EXISTS one more row.
    pub fn add_member(&mut self, block: Term, broken: Option<usize>) {
        let block = self.terms.block(block);
        // The values of an aggregate may be aggregates too.
        self.add_row(&block, broken, |this| block.outputs.iter().take(1).for_each(|&output| this.enrich(output)));
    }

    #[recursive]
    fn add_row(&mut self, block: &Block, broken: Option<usize>, enrich: impl FnOnce(&mut Self)) {
        if self.terms.is_spent() || self.sketch.size() >= MOST_ROWS {
            return;
        }
        let (stored, mut tests): (Vec<_>, Vec<_>) =
            self.terms.conjuncts(block.condition).into_iter().partition(|&own| self.terms[own].head == Head::Stored);
        if let Some(at) = broken.and_then(|number| number.checked_rem(tests.len())) {
            tests[at] = self.terms.not(tests[at]);
        }
        let goal = self.terms.and(stored.into_iter().chain(tests));
        let start = self.part_of_a_solution(block);
        self.within(block, &start, |this| {
            this.make(goal, true);
            for &variable in &block.variables {
                if this.binding(variable) == Binding::Open {
                    this.bind(variable, Binding::Nothing);
                }
            }
            enrich(this);
            for _ in 0..MOST_ROUNDS {
                this.sketch.merge_by_keys();
                if this.holds(goal) {
                    break;
                }
                this.make(goal, false);
            }
        });
    }

    /// Bindings to start from: none, or some of those of a row that the block has, so that two rows share a parent.
    fn part_of_a_solution(&mut self, block: &Block) -> Vec<Binding> {
        let may_share = block.variables.len() > 1 && self.sketch.size() < ENOUGH_ROWS && self.chance(0.5);
        let Some(mut bindings) = may_share.then(|| self.solutions(block, 1).pop()).flatten() else { return Vec::new() };
        let renewed = self.random.random_range(0..bindings.len());
        for (at, binding) in bindings.iter_mut().enumerate() {
            if at == renewed || !matches!(binding, Binding::Row(_)) || self.chance(0.5) {
                *binding = Binding::Open;
            }
        }
        bindings
    }

    /// Makes a value tell more: its groups get more rows, and its choices go either way.
    #[recursive]
    pub fn enrich(&mut self, value: Term) {
        self.terms.spend(1);
        let args = self.terms[value].args.clone();
        match self.terms[value].head.clone() {
            _ if self.sketch.size() >= ENOUGH_ROWS || self.terms.is_spent() => {}
            Head::If => {
                if self.chance(0.5) && self.terms[args[0]].height == 0 {
                    let wanted = if self.chance(0.7) { args[0] } else { self.terms.not(args[0]) };
                    self.make(wanted, true);
                } else if args[2] == Term::NULL && self.chance(0.5) && !self.holds(args[0]) {
                    self.make(args[0], true);
                }
                let arm = self.taken_arm(value);
                self.enrich(arm);
            }
            Head::Aggregate(_) => {
                for block in args {
                    let is_empty = self.solutions(&self.terms.block(block), 1).is_empty();
                    if is_empty && self.chance(0.7) {
                        self.add_member(block, None);
                    }
                    while self.sketch.size() < ENOUGH_ROWS && self.chance(self.style.members) {
                        let broken = self.chance(self.style.near_misses).then(|| self.random.random::<u16>().into());
                        self.add_member(block, broken);
                    }
                }
            }
            Head::Representative { .. } => self.enrich(args[0]),
            _ => args.iter().for_each(|&arg| self.enrich(arg)),
        }
    }

    /// Changes the sketch so that a formula holds, as far as one pass can. The first pass also takes the formulas that
    /// hold by chance, to bring them to their boundaries.
    #[recursive]
    pub fn make(&mut self, formula: Term, is_first_pass: bool) {
        self.terms.spend(1 + self.terms[formula].args.len());
        let is_closed = self.open_variables(formula).next().is_none();
        if self.terms.is_spent() || is_closed && !is_first_pass && self.holds(formula) {
            return;
        }
        let mut args = self.terms[formula].args.clone();
        match self.terms[formula].head.clone() {
            Head::And => {
                args.shuffle(&mut self.random);
                args.sort_by_cached_key(|&conjunct| self.urgency(conjunct));
                for run in
                    args.chunk_by(|&a, &b| self.terms[a].height == self.terms[b].height).map(Vec::from).collect_vec()
                {
                    run.iter().for_each(|&conjunct| self.make(conjunct, is_first_pass));
                    self.sketch.merge_by_keys();
                }
            }
            Head::Or => self.make_one_of(&args, is_first_pass),
            Head::Stored if !self.holds(formula) => self.store(args[0]),
            Head::Exists
                if !self.holds(formula) || self.sketch.size() < ENOUGH_ROWS && self.chance(self.style.members) =>
            {
                self.add_member(args[0], None);
            }
            Head::Not if self.terms[args[0]].head == Head::Exists => {
                self.empty(self.terms[args[0]].args[0], is_first_pass)
            }
            Head::Not => self.make_test(args[0], false, is_first_pass),
            Head::Same | Head::Less { .. } => self.make_test(formula, true, is_first_pass),
            _ => {}
        }
    }

    /// Rows come first, then what brings in more rows, then their values, and last what is made of many rows.
    fn urgency(&self, conjunct: Term) -> (bool, bool, u32, bool) {
        let node = &self.terms[conjunct];
        (node.head != Head::Stored, !self.brings_rows(conjunct), node.height, node.head != Head::Same)
    }

    fn make_one_of(&mut self, alternatives: &[Term], is_first_pass: bool) {
        // Once its branch is chosen, a union stays in it.
        let is_other_branch = |this: &mut Self, part: Term| {
            let tested = this.terms[part].args.first().filter(|_| this.terms[part].head == Head::Same);
            tested.is_some_and(|&own| matches!(this.binding(own), Binding::Branch(_))) && !this.holds(part)
        };
        let mut possible = alternatives.to_vec();
        possible.retain(|&own| !self.terms.conjuncts(own).iter().any(|&part| is_other_branch(self, part)));
        // Of a long list, the item that the other statement lacks.
        let lone = self.mentions.lone_literals.iter().choose(&mut self.random).cloned();
        let has_it = |&own: &Term| {
            let mut literals = self
                .terms
                .conjuncts(own)
                .into_iter()
                .flat_map(|part| &self.terms[part].args)
                .filter_map(|&arg| self.terms.value(arg));
            literals
                .any(|literal| lone.as_ref().is_some_and(|lone| lone.compare(literal, Collation::CaseBlind).is_eq()))
        };
        let suspect = possible.iter().copied().find(has_it);
        if let Some(alternative) = suspect.filter(|_| self.chance(0.5)).or_else(|| self.pick(&possible)) {
            self.make(alternative, is_first_pass);
        }
    }

    fn store(&mut self, variable: Term) {
        let Some(Domain::Row(table)) = self.terms.domain(variable) else { return };
        let old = self.chance(self.style.reuse).then(|| self.sketch.rows(table).choose(&mut self.random).copied());
        let row = old.flatten().unwrap_or_else(|| self.new_row(table));
        self.bind(variable, Binding::Row(row));
    }

    /// Leaves a block without rows, though perhaps with one that it nearly has.
    fn empty(&mut self, term: Term, is_first_pass: bool) {
        if is_first_pass && self.sketch.size() < ENOUGH_ROWS && self.chance(self.style.near_misses) {
            let broken = self.random.random::<u16>();
            self.add_member(term, Some(broken.into()));
        }
        for _ in 0..MOST_ROUNDS {
            if !self.remove_member(term) {
                break;
            }
        }
    }

    /// Takes a row out of a block, and tells whether it had one. The rows that are in scope stay if others can go.
    pub fn remove_member(&mut self, block: Term) -> bool {
        let block = self.terms.block(block);
        let Some(solution) = self.solutions(&block, 1).pop() else { return false };
        let row =
            |binding: Binding| if let Binding::Row(row) = binding { Some(self.sketch.resolved(row)) } else { None };
        let in_scope = self.scope.iter().filter_map(|&(_, binding)| row(binding)).collect_vec();
        match solution.iter().copied().filter_map(row).filter(|own| !in_scope.contains(own)).max() {
            Some(newest) => self.sketch.remove(newest),
            None => {
                let tests = self.terms.conjuncts(block.condition);
                let Some(test) = self.pick(&tests) else { return false };
                let denial = self.terms.not(test);
                self.within(&block, &solution, |this| this.make(denial, false));
            }
        }
        true
    }
}
