//! The nodes of the e-graph.

use std::fmt;
use std::hash::{Hash, Hasher};

use egg::{FromOp, FromOpError, Language};
use spoolcast_algebra::{Id, Rel, ScalarId};

use crate::language::atom::Atom;
use crate::language::operator::{Operator, Signature};

/// The e-graph's [`Language`].
///
/// A planner's own search packs each operator into one node, so that no statement pays for nodes that nothing
/// matches. [`Search::open`](crate::Search::open) spells operators out instead, down to the columns of their
/// conditions, so that egg's patterns can bind any part.
///
/// ```
/// use egg::Pattern;
/// use spoolcast_rules::Node;
///
/// let pattern: Pattern<Node> = "(filter (compare > ?x 0) (join inner ?on ?left ?right))".parse()?;
/// assert_eq!(pattern.vars().len(), 4);
/// assert!("(join ?on ?left ?right)".parse::<Pattern<Node>>().is_err(), "a join has a kind");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    /// An operator whose only children are its inputs. A scan is always one.
    Packed(Rel),
    /// An operator or scalar with all its arguments as children.
    Apply(Operator, Box<[Id]>),
    /// A constant.
    Atom(Atom),
    /// A scalar that is taken as a whole, such as a column.
    Scalar(ScalarId),
    /// All but the inputs of the operator with this id in the analysis's [`Context`](crate::Context).
    Clause(usize),
}

// egg clones a node four times to add it and hashes it three times, and nearly every node of a large e-graph is a
// packed join. So `Clone` and `Hash` take that case first.
impl Clone for Node {
    #[inline]
    fn clone(&self) -> Self {
        match *self {
            Self::Packed(Rel::Join { kind, on, inputs }) => Self::Packed(Rel::Join { kind, on, inputs }),
            _ => self.clone_any(),
        }
    }
}

impl Hash for Node {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Packed(Rel::Join { on, inputs: [left, right], .. }) => (on, left, right).hash(state),
            Self::Packed(rel) => rel.hash(state),
            Self::Apply(operator, children) => (operator, children).hash(state),
            Self::Atom(atom) => atom.hash(state),
            Self::Scalar(scalar) => scalar.hash(state),
            Self::Clause(operator) => operator.hash(state),
        }
    }
}

impl Node {
    fn clone_any(&self) -> Self {
        match self {
            Self::Packed(rel) => Self::Packed(rel.clone()),
            Self::Apply(operator, children) => Self::Apply(*operator, children.clone()),
            Self::Atom(atom) => Self::Atom(atom.clone()),
            &Self::Scalar(scalar) => Self::Scalar(scalar),
            &Self::Clause(operator) => Self::Clause(operator),
        }
    }
}

impl Language for Node {
    type Discriminant = Option<Operator>;

    #[inline]
    fn discriminant(&self) -> Option<Operator> {
        if let Self::Apply(operator, _) = *self { Some(operator) } else { None }
    }

    #[inline]
    fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            // No pattern can name a packed join. Taking them all for one operator spares egg indexing each.
            (Self::Packed(Rel::Join { .. }), Self::Packed(Rel::Join { .. })) => true,
            (Self::Packed(a), Self::Packed(b)) => a.kind() == b.kind() && a.without_inputs() == b.without_inputs(),
            (Self::Apply(a, these), Self::Apply(b, those)) => a == b && these.len() == those.len(),
            _ => self == other,
        }
    }

    #[inline]
    fn children(&self) -> &[Id] {
        match self {
            Self::Packed(rel) => rel.inputs(),
            Self::Apply(_, children) => children,
            Self::Atom(_) | Self::Scalar(_) | Self::Clause(_) => &[],
        }
    }

    #[inline]
    fn children_mut(&mut self) -> &mut [Id] {
        match self {
            Self::Packed(rel) => rel.inputs_mut(),
            Self::Apply(_, children) => children,
            Self::Atom(_) | Self::Scalar(_) | Self::Clause(_) => &mut [],
        }
    }
}

impl FromOp for Node {
    type Error = FromOpError;

    fn from_op(name: &str, children: Vec<Id>) -> Result<Self, FromOpError> {
        match (Signature::named(name), name.parse()) {
            (Some(signature), _) if signature.arguments.allow(children.len()) => {
                Ok(Self::Apply(signature.operator, children.into()))
            }
            (_, Ok(atom)) if children.is_empty() => Ok(Self::Atom(atom)),
            _ => Err(FromOpError::new(name, children)),
        }
    }
}

/// The name in a pattern. What has none is shown by its id.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Packed(Rel::Scan(source)) => write!(f, "scan#{}", source.0),
            Self::Packed(rel) => f.write_str(rel.kind()),
            Self::Apply(operator, _) => f.write_str(operator.name()),
            Self::Atom(atom) => atom.fmt(f),
            Self::Scalar(scalar) => write!(f, "scalar#{}", scalar.0),
            Self::Clause(operator) => write!(f, "clause#{operator}"),
        }
    }
}
