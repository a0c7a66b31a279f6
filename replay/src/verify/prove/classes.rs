//! The e-graph in which the values of both statements meet.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{TableId, Value};
use spoolcast_rules::egg::{Analysis, DidMerge, EGraph, Id, Language};

use crate::verify::logic::term::{Head, Term};

/// The operator of a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    Head(Head),
    /// A term that is not looked into: an aggregate, or a choice that is still open.
    Whole(Term),
    /// The row of a table that has these values in one of its keys. Congruence makes two such rows one.
    RowWithKey(TableId, usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node {
    symbol: Symbol,
    children: Vec<Id>,
}

impl Language for Node {
    type Discriminant = Symbol;

    fn discriminant(&self) -> Symbol {
        self.symbol.clone()
    }

    fn matches(&self, other: &Self) -> bool {
        self.symbol == other.symbol && self.children.len() == other.children.len()
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}

/// What is known of the value of a class.
#[derive(Clone, Debug, PartialEq)]
pub struct Known {
    constant: Option<Value>,
    not_null: bool,
}

#[derive(Clone, Default)]
pub struct Constants {
    /// Whether two classes were merged that cannot be one value.
    clash: bool,
}

impl Analysis<Node> for Constants {
    type Data = Known;

    fn make(_: &mut EGraph<Node, Self>, node: &Node, _: Id) -> Known {
        match &node.symbol {
            Symbol::Head(Head::Literal(value)) => Known { constant: Some(value.clone()), not_null: !value.is_null() },
            Symbol::Head(Head::Variable(..) | Head::Field { nullable: false, .. }) => {
                Known { constant: None, not_null: true }
            }
            _ => Known { constant: None, not_null: false },
        }
    }

    fn merge(&mut self, into: &mut Known, other: Known) -> DidMerge {
        self.clash |= into.differs_from(&other);
        into.constant = into.constant.take().or(other.constant);
        into.not_null |= other.not_null;
        // No node's data comes from its children.
        DidMerge(false, false)
    }
}

impl Known {
    fn differs_from(&self, other: &Self) -> bool {
        match (&self.constant, &other.constant) {
            (Some(a), Some(b)) => a != b,
            (Some(Value::Null), None) => other.not_null,
            (None, Some(Value::Null)) => self.not_null,
            _ => false,
        }
    }
}

/// Values, in classes of those that are known to be the same.
#[derive(Clone, Default)]
pub struct Classes {
    egraph: EGraph<Node, Constants>,
    pub of_term: FxHashMap<Term, Id>,
    /// Grows whenever something is learned.
    pub version: usize,
}

impl Classes {
    pub fn add(&mut self, symbol: Symbol, children: Vec<Id>) -> Id {
        self.egraph.add(Node { symbol, children })
    }

    pub fn find(&self, class: Id) -> Id {
        self.egraph.find(class)
    }

    pub fn merge(&mut self, a: Id, b: Id) {
        self.version += usize::from(self.egraph.union(a, b));
    }

    /// Merges what congruence makes equal, and tells whether that is possible.
    pub fn rebuild(&mut self) -> bool {
        if !self.egraph.clean {
            self.version += self.egraph.rebuild();
        }
        !self.egraph.analysis.clash
    }

    pub fn constant(&self, class: Id) -> Option<&Value> {
        self.egraph[class].data.constant.as_ref()
    }

    pub fn is_null(&self, class: Id) -> bool {
        self.constant(class).is_some_and(Value::is_null)
    }

    pub fn is_not_null(&self, class: Id) -> bool {
        self.egraph[class].data.not_null
    }

    pub fn set_not_null(&mut self, class: Id) {
        self.egraph.analysis.clash |= self.is_null(class);
        self.version += usize::from(!self.is_not_null(class));
        self.egraph[class].data.not_null = true;
    }

    /// Whether constants or NULL tell two classes apart.
    pub fn differ(&self, a: Id, b: Id) -> bool {
        self.egraph[a].data.differs_from(&self.egraph[b].data)
    }

    /// The arguments of each node of a class that has this operator.
    pub fn arguments(&self, class: Id, head: &Head) -> Vec<Vec<Id>> {
        let nodes = self.egraph[class].iter().filter(|node| matches!(&node.symbol, Symbol::Head(own) if own == head));
        nodes.map(|node| node.children.clone()).collect_vec()
    }

    pub fn size(&self) -> usize {
        self.egraph.total_size()
    }
}
