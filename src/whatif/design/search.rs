//! The search among designs: all of them where they are few, and else one or two decisions at a time.

use std::collections::{BTreeSet, HashMap};

use itertools::{Itertools, iproduct};
use spoolcast_sql::Decline;

use super::candidates::{Choice, Decision};
use super::upkeep::Upkeep;
use super::usage::{Key, Members, Usage};
use super::{Aspect, DesignOptions};
use crate::input::Result;
use crate::whatif::change::{Change, TableChange};
use crate::whatif::progress::{Progress, tell};
use crate::whatif::scenario::{Scenario, each};

/// The option taken at each decision.
pub(super) type State = Vec<usize>;
/// Some decisions, each with an option.
type Move = Vec<(usize, usize)>;

/// Statements that are unlikely to gain by a move are costed this many at a time, until the move has lost.
const BATCH: usize = 8;

pub(super) struct Search<'a> {
    scenario: &'a Scenario,
    usage: &'a Usage,
    pub decisions: Vec<Decision>,
    options: &'a DesignOptions,
    /// For each table, its decisions.
    deciding: Vec<Vec<usize>>,
    /// By table and the options taken for it; `None` where those are illegal.
    upkeeps: HashMap<(usize, Move), Option<Upkeep>>,
    /// By member and the options taken for its tables, so that only what a move touches is planned.
    costs: HashMap<(usize, Move), f64>,
    /// Each table as it is.
    original: Vec<Upkeep>,
    /// By decision and option, what it must save to be worth taking.
    hurdles: Vec<Vec<f64>>,
    /// By table and the options taken for it, whether its rows can be brought there.
    safe: HashMap<(usize, Move), bool>,
    /// Why designs that would have paid were passed over.
    pub declined: BTreeSet<String>,
    /// Whether a design was passed over for the space that it takes.
    pub is_short_of_space: bool,
    pub plans: usize,
}

/// A design with its price.
#[derive(Clone)]
pub(super) struct Priced {
    pub state: State,
    /// Each member's weighted cost.
    pub costs: Vec<f64>,
    pub load: f64,
    pub bytes: f64,
}

impl Priced {
    pub fn total(&self) -> f64 {
        self.costs.iter().sum::<f64>() + self.load
    }
}

impl<'a> Search<'a> {
    pub fn new(scenario: &'a Scenario, usage: &'a Usage, options: &'a DesignOptions) -> Result<Self> {
        let (decisions, mut deciding) =
            (super::candidates::decisions(usage, options), vec![Vec::new(); usage.tables.len()]);
        for (at, decision) in decisions.iter().enumerate() {
            decision.tables.iter().for_each(|&table| deciding[table].push(at));
        }
        let original = usage.tables.iter().map(|used| Upkeep::of(used, [].iter(), options.churn)).try_collect()?;
        let costs = scenario
            .iter()
            .enumerate()
            .map(|(at, (member, it))| ((at, Move::new()), member.weight * it.cost()))
            .collect();
        let hurdle =
            |choice: &Choice| options.least_gain * choice.changes.len() as f64 * usage.typical_cost(&choice.members);
        let hurdles = decisions.iter().map(|decision| decision.options.iter().map(hurdle).collect()).collect();
        Ok(Self {
            scenario,
            usage,
            decisions,
            options,
            deciding,
            upkeeps: HashMap::new(),
            costs,
            original,
            hurdles,
            safe: HashMap::new(),
            declined: BTreeSet::new(),
            is_short_of_space: false,
            plans: 0,
        })
    }

    /// How many designs there are.
    pub fn size(&self) -> f64 {
        self.decisions.iter().map(|decision| decision.options.len() as f64).product()
    }

    pub fn changes(&self, state: &[usize]) -> impl Iterator<Item = &Change> {
        self.decisions.iter().zip(state).flat_map(|(decision, &option)| &decision.options[option].changes)
    }

    /// The design that changes nothing.
    pub fn unchanged(&self) -> Priced {
        let costs = (0..self.usage.tables_of.len()).map(|at| self.costs[&(at, Move::new())]).collect();
        let (load, bytes) =
            self.original.iter().fold((0.0, 0.0), |(load, bytes), it| (load + it.load, bytes + it.bytes));
        Priced { state: vec![0; self.decisions.len()], costs, load, bytes }
    }

    /// `None` for a design that is illegal or too skewed.
    pub fn price(&mut self, state: State) -> Option<Priced> {
        let members = (0..self.usage.tables_of.len()).collect_vec();
        let mut priced = self.without_queries(state, &vec![0.0; members.len()])?;
        self.cost(&mut priced, &members);
        Some(priced).filter(|priced| priced.total().is_finite())
    }

    /// The best of all designs.
    pub fn exhaustive(&mut self, progress: Progress) -> Result<Priced> {
        let (mut best, size) = (self.unchanged(), self.size());
        let states = self.decisions.iter().map(|decision| 0..decision.options.len()).collect_vec();
        for (done, state) in states.into_iter().multi_cartesian_product().enumerate() {
            tell(progress, done as f64 / size)?;
            let Some(priced) = self.price(state) else { continue };
            if self.fits(&priced) && self.is_better(&priced, &best) && self.is_safe(&priced.state) {
                best = priced;
            }
        }
        Ok(best)
    }

    /// Tries each option of each decision in turn, then the options that work together, until no move gains.
    pub fn local(&mut self, progress: Progress) -> Result<Priced> {
        let moves = (0..self.decisions.len())
            .flat_map(|at| self.options(at))
            .map(|step| vec![step])
            .chain(self.pairs())
            .collect_vec();
        let (mut best, mut untried, mut left) = (self.unchanged(), moves.len(), 2.5);
        for (at, step) in moves.iter().enumerate().cycle() {
            // Nobody knows how many rounds there will be, so each is shown as 60% of what is left.
            left *= if at == 0 { 0.4 } else { 1.0 };
            tell(progress, 1.0 - left * (1.0 - 0.6 * at as f64 / moves.len() as f64))?;
            (best, untried) = self.attempt(&best, step).map_or((best, untried - 1), |better| (better, moves.len()));
            if untried == 0 {
                break;
            }
        }
        Ok(best)
    }

    fn options(&self, decision: usize) -> impl Iterator<Item = (usize, usize)> + Clone + use<> {
        (0..self.decisions[decision].options.len()).map(move |option| (decision, option))
    }

    /// Moves that put two joined tables on the same AMPs: alone, without partitions, and with their character sets
    /// made one. Then, for a table of few statements, each primary index with each partitioning.
    fn pairs(&self) -> Vec<Move> {
        let of = |table: usize, aspect: Aspect| {
            let decisions = self.deciding[table].iter().filter(|&&at| self.decisions[at].aspect == aspect);
            decisions.flat_map(|&at| self.options(at)).collect_vec()
        };
        let choice = |&(at, option): &(usize, usize)| &self.decisions[at].options[option];
        let hashing =
            |key: &Key| of(key.table, Aspect::PrimaryIndex).into_iter().find(|it| choice(it).hashed == key.columns);
        let unpartitioned = |key: &Key| {
            let all = of(key.table, Aspect::Partitioning);
            let is_none = |it: &&_| {
                matches!(choice(it).changes[..], [Change::Table { change: TableChange::Partitioning(None), .. }])
            };
            all.iter().find(is_none).or(all.first()).copied()
        };
        let mut moves = Vec::new();
        for keys in self.usage.joins.keys().filter(|[a, b]| a.table != b.table) {
            let together = keys.iter().filter_map(hashing).collect_vec();
            let charsets = of(keys[0].table, Aspect::CharacterSet).into_iter().map(|step| vec![step]);
            let extras = [Move::new(), keys.iter().filter_map(unpartitioned).collect()].into_iter().chain(charsets);
            moves.extend(extras.map(|extra| [&together[..], &extra].concat()).filter(|step| step.len() > 1));
        }
        for table in (0..self.deciding.len()).filter(|&table| self.usage.tables[table].members.len() <= BATCH) {
            moves.extend(
                iproduct!(of(table, Aspect::PrimaryIndex), of(table, Aspect::Partitioning)).map(|(a, b)| vec![a, b]),
            );
        }
        moves.into_iter().unique().collect()
    }

    /// The design after a move, if that is better. A move to another join may pay only once the table that it
    /// leaves behind has its own primary index again.
    fn attempt(&mut self, from: &Priced, step: &Move) -> Option<Priced> {
        let deciding = |key: &Key| {
            let mut decisions = self.deciding[key.table].iter().copied();
            decisions.find(|&at| {
                self.decisions[at].aspect == Aspect::PrimaryIndex
                    && self.decisions[at].options[from.state[at]].hashed == key.columns
            })
        };
        let is_moved = |at: usize| step.iter().any(|&(moved, option)| moved == at && option != from.state[at]);
        let is_near = |keys: &&[Key; 2]| {
            step.len() > 1 && step.iter().any(|it| keys.iter().any(|key| self.decisions[it.0].tables == [key.table]))
        };
        let together = self.usage.joins.keys().filter(is_near).filter_map(|[a, b]| deciding(a).zip(deciding(b)));
        let left = together.flat_map(|(a, b)| [(a, b), (b, a)]).filter(|&(a, b)| is_moved(a) && from.state[b] > 0);
        let undone =
            left.filter(|&(_, b)| step.iter().all(|it| it.0 != b)).map(|(_, b)| [&step[..], &[(b, 0)]].concat());
        let variants = [step.clone()].into_iter().chain(undone).collect_vec();
        variants.iter().find_map(|step| self.moved(from, step))
    }

    /// The design after a move, if that is better. The statements that could gain are costed first; once the move has
    /// lost, the others are not.
    fn moved(&mut self, from: &Priced, step: &Move) -> Option<Priced> {
        let step = step.iter().filter(|&&(at, option)| from.state[at] != option).collect_vec();
        step.first()?;
        let mut state = from.state.clone();
        step.iter().for_each(|&&(at, option)| state[at] = option);
        let likely: Members =
            step.iter().flat_map(|&&(at, option)| &self.decisions[at].options[option].members).copied().collect();
        let tables = step.iter().flat_map(|&&(at, _)| &self.decisions[at].tables);
        let touched: Members = tables.flat_map(|&table| &self.usage.tables[table].members).copied().collect();
        let others = touched
            .difference(&likely)
            .copied()
            .sorted_by(|&a, &b| from.costs[b].total_cmp(&from.costs[a]))
            .collect_vec();
        let mut priced = self.without_queries(state, &from.costs).filter(|priced| self.fits(priced))?;
        let first = likely.into_iter().chain(others.iter().copied().filter(|_| touched.len() <= BATCH)).collect_vec();
        for members in [&first[..]].into_iter().chain(others.chunks(BATCH)) {
            self.cost(&mut priced, members);
            self.is_better(&priced, from).then_some(())?;
        }
        if self.is_safe(&priced.state) { Some(priced) } else { None }
    }

    /// Each change must clear its hurdle.
    fn is_better(&self, a: &Priced, b: &Priced) -> bool {
        let score = |priced: &Priced| {
            let hurdles = self.hurdles.iter().zip(&priced.state).map(|(hurdles, &option)| hurdles[option]);
            priced.total() + hurdles.sum::<f64>()
        };
        score(a) < score(b)
    }

    /// Whether no table would lose anything on its way to a design. One that only lacks its text may still change.
    fn is_safe(&mut self, state: &[usize]) -> bool {
        (0..self.usage.tables.len()).all(|table| {
            let taken = self.taken(state, &[table]);
            taken.is_empty()
                || *self.safe.entry((table, taken)).or_insert_with_key(|(_, taken)| {
                    let changes = taken.iter().flat_map(|&(at, option)| &self.decisions[at].options[option].changes);
                    match self.usage.tables[table].migration(changes) {
                        Ok(Ok(_) | Err(Decline::LacksText(_))) => true,
                        Ok(Err(Decline::Unsafe(why))) => {
                            self.declined.insert(why);
                            false
                        }
                        Err(_) => false,
                    }
                })
        })
    }

    fn fits(&mut self, priced: &Priced) -> bool {
        let before: f64 = self.original.iter().map(|it| it.bytes).sum();
        let fits = priced.bytes <= before || priced.bytes <= (1.0 + self.options.storage) * before;
        self.is_short_of_space |= !fits;
        fits
    }

    /// The options that change some tables.
    fn taken(&self, state: &[usize], tables: &[usize]) -> Move {
        let decisions = tables.iter().flat_map(|&table| &self.deciding[table]);
        decisions.map(|&at| (at, state[at])).filter(|&(_, option)| option > 0).collect()
    }

    /// A design with its own upkeep, and these costs until they are worked out.
    fn without_queries(&mut self, state: State, costs: &[f64]) -> Option<Priced> {
        let mut priced = Priced { state, costs: costs.to_vec(), load: 0.0, bytes: 0.0 };
        for (table, used) in self.usage.tables.iter().enumerate() {
            let key = (table, self.taken(&priced.state, &[table]));
            let upkeep = (*self.upkeeps.entry(key).or_insert_with_key(|(_, taken)| {
                let changes = taken.iter().flat_map(|&(at, option)| &self.decisions[at].options[option].changes);
                let most = self.options.skew.max(self.original[table].skew);
                Upkeep::of(used, changes, self.options.churn).ok().filter(|upkeep| upkeep.skew <= most)
            }))?;
            (priced.load, priced.bytes) = (priced.load + upkeep.load, priced.bytes + upkeep.bytes);
        }
        Some(priced)
    }

    /// Works out some members' costs. One that cannot be planned costs without end.
    fn cost(&mut self, priced: &mut Priced, members: &[usize]) {
        let keys = members.iter().map(|&at| (at, self.taken(&priced.state, &self.usage.tables_of[at]))).collect_vec();
        let new = keys.iter().filter(|key| !self.costs.contains_key(key)).cloned().collect_vec();
        if !new.is_empty() {
            let (scenario, taken) = (self.scenario, new.iter().flat_map(|(_, taken)| taken).sorted().dedup());
            let rerun =
                scenario.rerun.with(taken.flat_map(|&(at, option)| self.decisions[at].options[option].changes.clone()));
            let cost = |at: usize| {
                Some(scenario.members()[at].weight * scenario.replan(rerun.as_ref().ok()?, at).ok()?.cost())
            };
            let costs = each(&new, |_, &(at, _)| cost(at).unwrap_or(f64::INFINITY));
            self.plans += new.len();
            self.costs.extend(new.into_iter().zip(costs));
        }
        keys.iter().for_each(|key| priced.costs[key.0] = self.costs[key]);
    }
}
