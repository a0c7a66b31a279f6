//! The search for rows that tell two statements apart.
//!
//! Random rows never get through ten joins and their filters, so each attempt builds rows from one of the statements:
//! it satisfies the conditions, breaks one of them, sits on their boundaries and fills their groups. The oracle then
//! runs both statements as they are written.

mod builder;
pub mod compare;
pub mod constraints;
pub mod counterexample;
mod evaluate;
mod finish;
mod memo;
mod mentions;
pub mod occasion;
mod shrink;
mod sketch;
mod steer;
mod style;
mod ties;

use std::cell::Cell;
use std::collections::BTreeSet;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use spoolcast_algebra::{Rel, Size, TableId};

use crate::oracle::allowance::Allowance;
use crate::oracle::database::Database;
use crate::oracle::error::Error;
use crate::oracle::scramble::scramble;
use crate::verify::logic::block::Block;
use crate::verify::logic::statement::{Statement, last_top};
use crate::verify::logic::term::Terms;
use crate::verify::pair::Pair;
use crate::verify::refute::builder::{Builder, MOST_ROWS};
use crate::verify::refute::compare::{Comparer, Difference, Outcome};
use crate::verify::refute::constraints::{Constraints, Tables};
use crate::verify::refute::counterexample::{Counterexample, TableRows};
use crate::verify::refute::memo::{Memo, Reads};
use crate::verify::refute::mentions::Mentions;
use crate::verify::refute::occasion::Occasion;
use crate::verify::refute::sketch::Sketch;
use crate::verify::refute::style::Style;

/// The work of translating both statements.
const FUEL_TO_TRANSLATE: usize = 2_000_000;
/// The work of building one set of rows. Most that get anywhere need little, so only every second turn gets twice this,
/// every fourth four times, and so on up to a limit.
const FUEL_TO_BUILD: usize = 40_000;
const MOST_DOUBLINGS: u32 = 6;
/// The work of running both statements on one set, and that of checking one of its rows against the constraints.
const FUEL_TO_RUN: usize = 4_000_000;
const FUEL_FOR_A_ROW: usize = 150;
/// Of so many attempts on a statement, one breaks a condition of its own, each in turn.
const BREAKING_ONE_IN: usize = 3;
/// Of so many attempts, one builds more rows than a TOP takes, if the two do not take as many.
const PASSING_TOP_ONE_IN: usize = 16;

/// Rows on which two statements differ.
struct Found {
    difference: Difference,
    /// Whether its values may be extreme, or texts that differ only in case or trailing blanks.
    is_unusual: bool,
    tables: Tables,
    outcomes: [Outcome; 2],
}

/// How two outcomes differ, if they do, and the outcomes.
type Run = (Option<Difference>, [Outcome; 2]);

/// What a search has tried.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Tried {
    /// The sets of rows that both statements were run on.
    pub databases: usize,
    /// Those of them on which either returned or changed rows.
    pub with_rows: usize,
    /// Why some rows could not be made, or the statements not be run on them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
}

pub struct Refuter<'a> {
    occasion: &'a Occasion,
    /// The differences that count.
    sought: &'a [Difference],
    pair: Pair<'a>,
    terms: Terms,
    reads: Reads,
    /// The blocks of each statement.
    statements: [Vec<Block>; 2],
    /// The tables that get rows.
    tables: Vec<TableId>,
    mentions: Mentions,
    constraints: Constraints<'a>,
    attempts: usize,
    /// The work done so far.
    spent: Cell<usize>,
    pub tried: Tried,
    /// The most telling difference so far.
    found: Option<Found>,
}

impl<'a> Refuter<'a> {
    pub fn new(occasion: &'a Occasion, sought: &'a [Difference]) -> Self {
        let pair @ Pair { catalog, old, new, setup } = occasion.pair();
        let mut terms = Terms::new(FUEL_TO_TRANSLATE);
        let statements = [(&[][..], old), (setup, new)]
            .map(|(setup, query)| Statement::of(&mut terms, catalog, setup, query, last_top(query)).blocks);
        let constraints = Constraints::new(catalog, pair.tables());
        let obstacle =
            constraints.unread().map(|id| format!("a constraint of `{}` cannot be tested", catalog.table(id).name));
        Self {
            occasion,
            sought,
            pair,
            terms,
            reads: Reads::default(),
            statements,
            tables: pair.tables(),
            mentions: Mentions::of(pair),
            constraints,
            attempts: 0,
            spent: Cell::new(0),
            tried: Tried { obstacle, ..Tried::default() },
            found: None,
        }
    }

    /// Goes on until plain rows differ, or until it has made so many attempts or done so much work in all.
    pub fn search(&mut self, attempts: usize, fuel: usize) {
        let is_done = |found: &Found| found.difference == Difference::Rows && !found.is_unusual;
        while self.attempts < attempts && !self.found.as_ref().is_some_and(is_done) && self.spent.get() < fuel {
            let (tables, is_unusual) = self.build();
            self.attempts += 1;
            if let Err(error) = self.compare_on(tables, is_unusual) {
                self.tried.obstacle = Some(error.to_string());
            }
        }
    }

    /// The rows of the next attempt, and whether its style is unusual.
    fn build(&mut self) -> (Tables, bool) {
        let (turn, side) = (self.attempts / self.statements.len(), self.attempts % self.statements.len());
        let mut random = Pcg64Mcg::seed_from_u64(scramble(self.attempts as u64));
        let mut style = Style::draw(self.attempts, &mut random);
        let mut doublings = (turn + 1).trailing_zeros().min(MOST_DOUBLINGS);
        if turn % PASSING_TOP_ONE_IN == 1
            && let Some(rows) = self.rows_past_top()
        {
            style = Style { results: rows, variety: u64::MAX, reuse: 0.0, changes: 0, ..style };
            doublings = MOST_DOUBLINGS;
        }
        self.terms.fuel = FUEL_TO_BUILD << doublings;
        let catalog = self.pair.catalog;
        let mut builder = Builder {
            terms: &mut self.terms,
            catalog,
            mentions: &self.mentions,
            fresh_values: if random.random_bool(0.5) { 0 } else { 10 },
            style,
            random,
            sketch: Sketch::new(catalog),
            scope: Vec::new(),
            reads: &mut self.reads,
            known_values: Memo::new(),
            known_solutions: Memo::new(),
        };
        for result in 0..builder.style.results {
            let from_either = result > 0 && builder.style.results <= 3 && builder.chance(0.5);
            let side = if from_either { self.statements.len() - 1 - side } else { side };
            let is_breaking = result == 0 && turn % BREAKING_ONE_IN == BREAKING_ONE_IN - 1;
            if let Some(block) = builder.pick(&self.statements[side]) {
                builder.add_result(&block, is_breaking.then_some(turn / BREAKING_ONE_IN));
            }
        }
        (0..builder.style.changes).for_each(|_| builder.change_blindly(&self.tables));
        builder.respell();
        let built = (builder.finish(&self.constraints), builder.style.is_unusual);
        self.spent.update(|spent| spent + (FUEL_TO_BUILD << doublings) - self.terms.fuel);
        built
    }

    /// One more row than a TOP or SAMPLE takes that only one of the statements has.
    fn rows_past_top(&self) -> Option<usize> {
        let sizes = |rel: &Rel| match rel {
            Rel::Top { top, .. } => vec![top.size],
            Rel::Sample { sample, .. } => sample.sizes.clone(),
            _ => Vec::new(),
        };
        let [old, new] =
            [self.pair.old, self.pair.new].map(|query| query.rels.0.iter().flat_map(sizes).collect::<BTreeSet<_>>());
        old.symmetric_difference(&new).find_map(|&size| match size {
            Size::Rows(rows) => usize::try_from(rows).ok().filter(|&rows| rows < MOST_ROWS).map(|rows| rows + 1),
            Size::Fraction(_) => None,
        })
    }

    /// Both outcomes on some rows, and how they differ if that is wanted. `None` if the rows break a constraint.
    fn run(&self, tables: &Tables, is_wanted: impl Fn(Difference) -> bool) -> Result<Option<Run>, Error> {
        self.spent.update(|spent| spent + FUEL_FOR_A_ROW * (1 + tables.values().map(Vec::len).sum::<usize>()));
        let Some(mut database) = self.constraints.database(tables) else { return Ok(None) };
        database.allowance = Allowance::of(FUEL_TO_RUN);
        let comparer = Comparer { pair: self.pair, constraints: &self.constraints };
        let run = comparer
            .run(&database)
            .map(|mut outcomes| (comparer.difference(&database, &mut outcomes, is_wanted), outcomes));
        self.spent.update(|spent| spent + FUEL_TO_RUN - database.allowance.left());
        run.map(Some)
    }

    fn compare_on(&mut self, tables: Tables, is_unusual: bool) -> Result<(), Error> {
        let known = self.found.as_ref().map(|found| (found.difference, found.is_unusual));
        // An overflow on extreme values is no news, and what is only as telling as the known need not be looked into.
        let is_news = |difference| {
            self.sought.contains(&difference)
                && known.is_none_or(|known| (difference, is_unusual) < known)
                && (difference, is_unusual) != (Difference::Failure, true)
        };
        let Some((difference, outcomes)) = self.run(&tables, is_news)? else { return Ok(()) };
        let changes_a_table = self.pair.old.target().is_some();
        let has_rows =
            outcomes.iter().flatten().any(|own| if changes_a_table { own.changed > 0 } else { !own.rows.is_empty() });
        self.tried.databases += 1;
        self.tried.with_rows += usize::from(has_rows);
        if let Some(difference) = difference {
            self.found = Some(Found { difference, is_unusual, tables, outcomes });
        }
        Ok(())
    }

    /// The difference that was found, on as few rows as `fuel` more work brings it to.
    pub fn counterexample(&mut self, fuel: usize) -> Option<Counterexample> {
        let Found { difference, tables, mut outcomes, .. } = self.found.take()?;
        let limit = self.spent.get().saturating_add(fuel);
        let tables = shrink::shrink(self.pair.catalog, tables, |smaller| {
            if self.spent.get() >= limit {
                return None;
            }
            let Ok(Some((Some(_), new))) = self.run(smaller, |own| own == difference) else { return Some(false) };
            outcomes = new;
            Some(true)
        });
        Some(self.described(difference, tables, outcomes))
    }

    /// What the two give on empty tables, which is enough to show their types.
    pub fn on_empty_tables(&self) -> Counterexample {
        let mut database = Database::default();
        database.allowance = Allowance::of(FUEL_TO_RUN);
        let outcomes = Comparer { pair: self.pair, constraints: &self.constraints }.run(&database);
        self.described(
            Difference::Types,
            Tables::new(),
            outcomes.unwrap_or_else(|error| [Err(error.clone()), Err(error)]),
        )
    }

    fn described(&self, difference: Difference, tables: Tables, [old, new]: [Outcome; 2]) -> Counterexample {
        let Occasion { today, ref parameters, .. } = *self.occasion;
        let tables = TableRows::of(self.pair.catalog, tables);
        Counterexample { difference, tables, today, parameters: parameters.clone(), old, new }
    }

    /// How the two differ on the most telling rows so far.
    pub fn difference(&self) -> Option<Difference> {
        self.found.as_ref().map(|found| found.difference)
    }
}
