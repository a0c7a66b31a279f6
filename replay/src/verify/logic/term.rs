//! Values and formulas. They are hash-consed, so two that are built alike are one.
//!
//! A formula is true or false, never UNKNOWN: a condition of SQL becomes the formula that says when it is TRUE.

use std::ops::Index;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spoolcast_algebra::{Collation, Column, ColumnId, DataType, Name, Op, Origin, ScalarId, Symbols, TableId, Value};

/// A value or a formula, by its place in [`Terms`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

impl Term {
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);
    pub const NULL: Self = Self(2);
    pub const ZERO: Self = Self(3);
    pub const ONE: Self = Self(4);
}

pub type Args = SmallVec<[Term; 4]>;

/// What a variable ranges over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Domain {
    /// The rows that a table could have. [`Head::Stored`] says that it has one.
    Row(TableId),
    /// The numbers of so many branches, from 0.
    Branch(usize),
}

/// A bound variable is named by its place, so that blocks which differ only in their aliases are one term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum VariableName {
    Free(usize),
    Bound {
        height: u32,
        index: usize,
    },
    /// One that is only told from the others.
    Anonymous {
        is_subject: bool,
    },
}

/// How an aggregate makes one value of the outputs of its blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reducer {
    /// The sum, which is 0 of no rows.
    Total,
    Least,
    Greatest,
    /// How many of the rows that tie with one come before it.
    PlaceAmongTies,
    /// Whichever of the values.
    Any,
    /// The value of a scalar subquery.
    Only,
    /// Any other aggregate or window function, by its template. Only its arguments are reasoned about.
    Other(ScalarId),
}

/// The operator of a term. Each comment gives the arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Head {
    Variable(Domain, VariableName),
    /// Numbers that are equal have one spelling.
    Literal(Value),
    Parameter(Name),
    /// A row.
    Field {
        table: TableId,
        position: usize,
        nullable: bool,
    },
    /// Those of a function that is not reasoned about, given as a scalar of [`Terms::templates`].
    Call(ScalarId),
    /// Exact numbers, sorted.
    Add,
    /// Exact numbers, sorted.
    Multiply,
    /// A date, and a whole number of days to add.
    DaysLater,
    /// A text, which gets the blanks of a CHAR of this length.
    Padded(u32),
    /// A value. It gives the one that stands for all which compare equal to that.
    Collated {
        folds_case: bool,
    },
    /// A collated value, and the [`Reducer::Any`] of a group's values that are equal to it. It gives the one of those
    /// that GROUP BY returns, and shows that this is collated as the first.
    Representative {
        folds_case: bool,
    },
    /// A formula, the value if it holds, and the value if not.
    If,
    /// Blocks.
    Aggregate(Reducer),
    /// Its variables, its condition, its counted terms and its outputs; see [`Block`](super::block::Block).
    Block {
        variables: usize,
        counted: usize,
    },
    /// Formulas, sorted.
    And,
    /// Formulas, sorted.
    Or,
    /// A formula that is no AND, OR or NOT.
    Not,
    /// Two values. NULL is the same as NULL.
    Same,
    /// Two values, neither of them NULL. They are `whole` if their types have no fractions.
    Less {
        whole: bool,
    },
    /// A row.
    Stored,
    /// A block.
    Exists,
}

impl Head {
    pub fn collation(folds_case: bool) -> Collation {
        if folds_case { Collation::CaseBlind } else { Collation::CaseSpecific }
    }
}

pub struct Node {
    pub head: Head,
    pub args: Args,
    /// The variables in it that no block in it binds, sorted.
    pub free: Args,
    /// How deeply blocks are nested in it.
    pub height: u32,
    pub has_aggregate: bool,
    /// Whether it says, outside any block, that a row is stored.
    pub has_rows: bool,
}

/// All the terms of one comparison.
pub struct Terms {
    nodes: Vec<Node>,
    interned: FxHashMap<(Head, Args), Term>,
    pub(super) negations: FxHashMap<Term, Term>,
    /// Each value as it is collated, with case folded or not.
    pub(super) foldings: FxHashMap<(Term, bool), Term>,
    /// An operator of SQL over columns that stand for its arguments, for each kind of call.
    pub templates: Symbols,
    placeholders: FxHashMap<(usize, DataType), ColumnId>,
    /// The work that may still be done. Once it is spent, terms are built in haste and mean nothing.
    pub fuel: usize,
}

impl Terms {
    pub fn new(fuel: usize) -> Self {
        let mut terms = Self {
            nodes: Vec::new(),
            interned: FxHashMap::default(),
            negations: FxHashMap::default(),
            foldings: FxHashMap::default(),
            templates: Symbols::default(),
            placeholders: FxHashMap::default(),
            fuel,
        };
        for value in [Value::Boolean(true), Value::Boolean(false), Value::Null, Value::Integer(0), Value::Integer(1)] {
            terms.intern(Head::Literal(value), &[]);
        }
        terms
    }

    pub fn spend(&mut self, work: usize) {
        self.fuel = self.fuel.saturating_sub(work);
    }

    pub fn is_spent(&self) -> bool {
        self.fuel == 0
    }

    /// The term just as it is given. [`Terms::apply`] simplifies it first.
    pub(super) fn intern(&mut self, head: Head, args: &[Term]) -> Term {
        self.spend(1 + args.len());
        let key = (head, Args::from_slice(args));
        if let Some(&known) = self.interned.get(&key) {
            return known;
        }
        let term = Term(self.nodes.len() as u32);
        let mut free: Args = args.iter().flat_map(|&arg| self[arg].free.iter().copied()).collect();
        free.sort_unstable();
        free.dedup();
        let mut height = args.iter().map(|&arg| self[arg].height).max().unwrap_or(0);
        match key.0 {
            Head::Variable(..) => free.push(term),
            Head::Block { variables, .. } => {
                free.retain(|variable| !args[..variables].contains(variable));
                let own = args[..variables].iter().map(|&variable| match self[variable].head {
                    Head::Variable(_, VariableName::Bound { height, .. }) => height,
                    _ => 0,
                });
                height = own.fold(height, u32::max) + 1;
            }
            _ => {}
        }
        let has_aggregate = matches!(key.0, Head::Aggregate(_)) || args.iter().any(|&arg| self[arg].has_aggregate);
        let is_connective = matches!(key.0, Head::And | Head::Or);
        let has_rows = key.0 == Head::Stored || is_connective && args.iter().any(|&arg| self[arg].has_rows);
        self.nodes.push(Node { head: key.0.clone(), args: key.1.clone(), free, height, has_aggregate, has_rows });
        self.interned.insert(key, term);
        term
    }

    /// A variable that nothing mentions yet.
    pub fn variable(&mut self, domain: Domain) -> Term {
        self.intern(Head::Variable(domain, VariableName::Free(self.nodes.len())), &[])
    }

    /// What a term ranges over, if it is a variable.
    pub fn domain(&self, term: Term) -> Option<Domain> {
        if let Head::Variable(domain, _) = self[term].head { Some(domain) } else { None }
    }

    /// The table of a variable that ranges over rows.
    pub fn table(&self, term: Term) -> Option<TableId> {
        if let Some(Domain::Row(table)) = self.domain(term) { Some(table) } else { None }
    }

    /// The value of a literal.
    pub fn value(&self, term: Term) -> Option<&Value> {
        if let Head::Literal(value) = &self[term].head { Some(value) } else { None }
    }

    /// The template of an operator whose arguments have these types.
    pub fn template(&mut self, op: Op, arguments: impl IntoIterator<Item = DataType>, ty: DataType) -> ScalarId {
        let Self { templates, placeholders, .. } = self;
        let placeholder = |(at, ty)| {
            let column = || Column { name: Name::default(), ty, origin: Origin::Derived };
            let column = *placeholders.entry((at, ty)).or_insert_with(|| templates.add_column(column()));
            templates.read(column)
        };
        let args: Vec<_> = arguments.into_iter().enumerate().map(placeholder).collect();
        self.templates.add(op, &args, ty)
    }

    /// Which argument of its call a template's column stands for.
    pub fn argument(&self, placeholder: ColumnId) -> Option<usize> {
        self.placeholders.iter().find(|&(_, &column)| column == placeholder).map(|(&(at, _), _)| at)
    }

    /// Whether an operator gives NULL exactly when an argument is NULL.
    pub fn is_strict(&self, head: &Head) -> bool {
        match head {
            &Head::Call(template) => self.templates[template].op.is_strict(),
            Head::Add | Head::Multiply | Head::DaysLater | Head::Padded(_) | Head::Collated { .. } => true,
            _ => false,
        }
    }

    /// The terms of a conjunction: none for TRUE, and the formula itself if it is no AND.
    pub fn conjuncts(&self, formula: Term) -> Args {
        match &self[formula] {
            _ if formula == Term::TRUE => Args::new(),
            Node { head: Head::And, args, .. } => args.clone(),
            _ => Args::from_slice(&[formula]),
        }
    }

    /// Some terms and all that they are made of, each once.
    pub fn beneath(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut pending: Vec<Term> = roots.into_iter().collect();
        let mut found = Vec::new();
        while let Some(term) = pending.pop() {
            if seen.insert(term) {
                found.push(term);
                pending.extend(&self[term].args);
            }
        }
        found
    }
}

impl Index<Term> for Terms {
    type Output = Node;

    fn index(&self, term: Term) -> &Node {
        &self.nodes[term.0 as usize]
    }
}
