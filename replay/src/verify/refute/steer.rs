//! Making one test of values come out as wanted, by changing a cell or the rows of a count.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::SliceRandom;
use recursive::recursive;
use spoolcast_algebra::{DataType, Value};

use crate::values;
use crate::verify::logic::term::{Domain, Head, Term};
use crate::verify::refute::builder::{Builder, MOST_ROWS};
use crate::verify::refute::evaluate::Binding;
use crate::verify::refute::sketch::CellId;

/// How many of the cells behind a test are tried.
const MOST_CELLS: usize = 4;
/// The steps of the secant method, and the length of its first, in the least steps of a type.
const SECANT_STEPS: usize = 8;
const FIRST_STEP: i64 = 400;
/// The values tried blindly, for functions such as MOD that no secant follows.
const BLIND_TRIES: usize = 16;
/// How many new rows in a row may fail to raise a count.
const MOST_STALLS: usize = 4;

/// What two values are computed from.
#[derive(Default)]
struct Inputs {
    cells: Vec<CellId>,
    counts: Vec<Term>,
    /// The conditions of the choices on the way.
    conditions: Vec<Term>,
}

impl Builder<'_> {
    /// Makes a test of two values hold, or fail.
    pub fn make_test(&mut self, test: Term, wanted: bool, is_first_pass: bool) {
        let &[a, b] = &self.terms[test].args[..] else { return };
        let is_equality = self.terms[test].head == Head::Same;
        if let (Some(Domain::Branch(_)), Some(&Value::Integer(number))) = (self.terms.domain(a), self.terms.value(b)) {
            return if wanted {
                self.bind(a, Binding::Branch(number as usize))
            };
        }
        if is_equality
            && wanted
            && let Some((a, b)) = self.as_cell(a).zip(self.as_cell(b))
        {
            return self.sketch.link(a, b);
        }
        if is_first_pass && self.terms[test].height > 0 {
            [a, b].into_iter().for_each(|side| self.enrich(side));
        }
        if b != Term::NULL {
            [a, b].into_iter().for_each(|side| self.make_known(side));
        }
        let goal = if wanted { test } else { self.terms.not(test) };
        let is_tight = self.chance(self.style.boundaries) && is_first_pass;
        if is_tight && !is_equality && !wanted {
            let on_boundary = self.terms.same(a, b);
            if self.steer(on_boundary, [a, b], true) {
                return;
            }
        }
        // A value that is only right by chance is claimed too, so that a join does not overwrite it.
        if let Some(cell) = self.as_cell(a).filter(|_| is_equality && wanted) {
            self.sketch.choose(cell);
        }
        if is_tight && !is_equality && wanted || !self.holds(goal) {
            self.steer(goal, [a, b], is_tight);
        }
    }

    /// The cell that a value is, but for its spelling.
    fn as_cell(&mut self, mut value: Term) -> Option<CellId> {
        loop {
            value = match self.terms[value].head {
                Head::Collated { .. } | Head::Representative { .. } | Head::Padded(_) => self.terms[value].args[0],
                Head::If => self.taken_arm(value),
                _ => return self.field(value),
            };
        }
    }

    fn make_known(&mut self, value: Term) {
        if self.terms.value(value).is_some() || !self.value(value).is_null() {
            return;
        }
        let known = self.terms.known(&[value]);
        self.make(known, false);
    }

    /// Changes what two values come from until `goal` holds, and tells whether it does.
    fn steer(&mut self, goal: Term, sides: [Term; 2], is_tight: bool) -> bool {
        let mut inputs = Inputs::default();
        sides.iter().for_each(|&side| self.gather(side, &mut inputs, true));
        let mut cells = inputs.cells.into_iter().unique().collect_vec();
        cells.shuffle(&mut self.random);
        if self.chance(0.9) {
            cells.sort_by_key(|&cell| (self.sketch.is_chosen(cell), !self.sketch.is_free(cell)));
        }
        if cells.into_iter().take(MOST_CELLS).any(|cell| self.steer_by_cell(goal, sides, cell, is_tight)) {
            return true;
        }
        if let Some(count) = self.pick(&inputs.counts) {
            self.steer_by_count(goal, sides, count);
        } else if let Some(condition) = self.pick(&inputs.conditions) {
            let other_way = if self.holds(condition) { self.terms.not(condition) } else { condition };
            self.make(other_way, false);
        }
        self.holds(goal)
    }

    /// Counts and choices are gathered only where they are `in_scope`, since they are changed from here.
    #[recursive]
    fn gather(&mut self, value: Term, inputs: &mut Inputs, in_scope: bool) {
        self.terms.spend(1);
        let args = self.terms[value].args.clone();
        match self.terms[value].head {
            _ if self.terms.is_spent() => {}
            Head::Field { .. } => inputs.cells.extend(self.field(value)),
            Head::If => {
                inputs.conditions.extend(in_scope.then_some(args[0]));
                let arm = self.taken_arm(value);
                self.gather(arm, inputs, in_scope);
            }
            Head::Aggregate(_) => {
                let before = inputs.cells.len();
                for block in args {
                    let (solutions, block) = (self.all_solutions(block), self.terms.block(block));
                    for (solution, &output) in
                        solutions.iter().take(MOST_CELLS).cartesian_product(block.outputs.first())
                    {
                        self.within(&block, solution, |this| this.gather(output, inputs, false));
                    }
                }
                inputs.counts.extend((in_scope && inputs.cells.len() == before).then_some(value));
            }
            Head::Representative { .. } => self.gather(args[0], inputs, in_scope),
            _ => args.iter().for_each(|&arg| self.gather(arg, inputs, in_scope)),
        }
    }

    /// The first value less the second.
    fn gap(&mut self, [a, b]: [Term; 2]) -> Option<f64> {
        Some(self.value(a).position()? - self.value(b).position()?)
    }

    fn steer_by_cell(&mut self, goal: Term, sides: [Term; 2], cell: CellId, is_tight: bool) -> bool {
        let old = self.sketch.value(cell).clone();
        let candidates = if sides[1] == Term::NULL {
            [Value::Null].into_iter().chain(values::plain(self.sketch.ty(cell), 1)).collect()
        } else {
            self.candidates(sides, cell, is_tight)
        };
        let is_met = candidates.iter().any(|value| {
            self.sketch.write(cell, value);
            self.holds(goal)
        });
        if is_met {
            self.sketch.choose(cell)
        } else {
            self.sketch.write(cell, &old)
        }
        is_met
    }

    /// Values for a cell that may bring two sides together or just apart, the likeliest first.
    fn candidates(&mut self, sides: [Term; 2], cell: CellId, is_tight: bool) -> Vec<Value> {
        let ty = self.sketch.ty(cell);
        let own = self.sketch.value(cell).clone();
        let mut targets = Vec::new();
        let own_side = sides.iter().position(|&side| self.as_cell(side) == Some(cell));
        if let Some(at) = own_side {
            targets.push(self.value(sides[1 - at]));
        } else {
            targets.extend(self.root(sides, cell, &own));
            let parts = sides.into_iter().filter(|&side| self.terms[side].height == 0);
            targets.extend(self.terms.beneath(parts).into_iter().filter_map(|part| self.terms.value(part).cloned()));
            targets.extend(sides.map(|side| self.value(side)));
        }
        // The formula has its texts in capitals, and other engines need them as they were written.
        targets = targets.into_iter().map(|target| self.mentions.as_written(target)).collect();
        let mut candidates = Vec::new();
        if !is_tight && let Some(target) = targets.first() {
            let steps =
                self.random.random_range(1..=9) * 10_i64.pow(ty.digits().map_or(0, |(_, scale)| scale.min(4).into()));
            candidates.extend([steps, -steps].into_iter().filter_map(|steps| values::shifted(target, ty, steps)));
        }
        if self.style.is_unusual && self.chance(0.5) {
            candidates.extend(targets.iter().filter_map(Value::as_str).flat_map(values::respellings));
            candidates.shuffle(&mut self.random);
        }
        // A text that is compared with a number or a date spells one.
        let type_for = |target: &Value| match target {
            Value::Integer(_) | Value::Decimal(_) | Value::Float(_) if ty.text().is_some() => DataType::BigInt,
            Value::Date(_) if ty.text().is_some() => DataType::Date,
            _ => ty,
        };
        candidates.extend(targets.iter().flat_map(|target| values::around(target, ty)));
        candidates.extend(
            targets.iter().filter(|own| type_for(own) != ty).flat_map(|own| values::around(own, type_for(own))),
        );
        // Several values may meet a test of a function, as 7 and -7 do for ABS.
        if own_side.is_none() && !is_tight {
            candidates.shuffle(&mut self.random);
        }
        for tries in 0..BLIND_TRIES {
            let number = self.random.random_range(0..FIRST_STEP);
            let further = targets.iter().find_map(Value::as_str).map(|text| Value::text("X".repeat(tries) + text));
            candidates
                .extend(values::shifted(&own, ty, number).or(further).or_else(|| values::plain(ty, number as u64)));
        }
        candidates
    }

    /// The value of a cell at which two sides meet, by the secant method.
    fn root(&mut self, sides: [Term; 2], cell: CellId, start: &Value) -> Option<Value> {
        let ty = self.sketch.ty(cell);
        let (mut last, mut last_gap) = (0, self.gap(sides)?);
        let mut steps = if values::shifted(start, ty, FIRST_STEP).is_some() { FIRST_STEP } else { 1 };
        for _ in 0..SECANT_STEPS {
            self.sketch.write(cell, &values::shifted(start, ty, steps)?);
            let gap = self.gap(sides)?;
            if gap == 0.0 || gap == last_gap {
                break;
            }
            let next = steps as f64 - gap * (steps - last) as f64 / (gap - last_gap);
            (last, last_gap, steps) = (steps, gap, next.round().clamp(-1e15, 1e15) as i64);
        }
        values::shifted(start, ty, steps)
    }

    /// Adds rows to a count for as long as that brings two sides closer, or else takes one out.
    fn steer_by_count(&mut self, goal: Term, sides: [Term; 2], count: Term) {
        let blocks = self.terms[count].args.clone();
        // Each new row has values of its own, or a COUNT(DISTINCT) would not grow.
        let variety = std::mem::replace(&mut self.style.variety, u64::MAX);
        let mut stalls = 0;
        let mut batch = 1;
        while stalls < MOST_STALLS && !self.holds(goal) && !self.terms.is_spent() {
            let before = self.gap(sides).map_or(0.0, f64::abs);
            let Some(block) = self.pick(&blocks).filter(|_| before < MOST_ROWS as f64) else { break };
            (0..batch).for_each(|_| self.add_member(block, None));
            let after = self.gap(sides).map_or(0.0, f64::abs);
            if after > before && before > 0.0 {
                (0..=batch).for_each(|_| _ = self.remove_member(block));
                break;
            }
            stalls = if after < before { 0 } else { stalls + 1 };
            batch = if before - after == batch as f64 { (after as usize).max(1) } else { 1 };
        }
        self.style.variety = variety;
    }
}
