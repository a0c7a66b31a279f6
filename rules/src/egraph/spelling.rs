//! The two ways to write an operator as nodes.

use recursive::recursive;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{Id, Rel};

use crate::egraph::analysis::{PlanAnalysis, PlanGraph};
use crate::language::atom::Atom;
use crate::language::meaning::Meaning;
use crate::language::node::Node;

pub(crate) enum Spelling {
    /// One node for each operator. Our own rules see into it through its meaning.
    Packed,
    /// A node for each part, as egg's patterns need. The map has the first operator with each clause.
    SpelledOut(FxHashMap<Rel, Id>),
}

/// The node for an operator whose inputs are classes. Any other children that it needs are added.
#[inline]
pub(crate) fn node_for(egraph: &mut PlanGraph, rel: Rel) -> Node {
    match egraph.analysis.spelling {
        Spelling::Packed => Node::Packed(rel),
        Spelling::SpelledOut(_) => spell_operator(egraph, rel),
    }
}

fn spell_operator(egraph: &mut PlanGraph, rel: Rel) -> Node {
    let operator = rel.map_inputs(|input| egraph[input].data.and_then(Meaning::relation).expect("a relation"));
    let whole = Meaning::Relation(egraph.analysis.rewriter.cx.add(operator));
    let Some(operator) = whole.operator(egraph.analysis.context()) else { return Node::Packed(rel) };
    let parts = whole.parts(egraph.analysis.context());
    let own_parts = parts.into_iter().filter(|part| part.relation().is_none());
    let children = own_parts.map(|part| add_part(egraph, part)).chain(rel.inputs().iter().copied()).collect();
    Node::Apply(operator, children)
}

#[recursive]
fn add_part(egraph: &mut PlanGraph, part: Meaning) -> Id {
    let PlanAnalysis { rewriter, spelling, .. } = &mut egraph.analysis;
    let cx = &mut rewriter.cx;
    let node = match (part, Atom::of(cx, part), spelling) {
        (Meaning::Clause(operator), _, Spelling::SpelledOut(clauses)) => {
            let first = *clauses.entry(cx[operator].without_inputs()).or_insert(operator);
            Node::Clause(first.into())
        }
        (_, Some(atom), _) if atom.meaning(cx) == part => Node::Atom(atom),
        (Meaning::Scalar(scalar), ..) => match part.operator(cx) {
            Some(operator) if Meaning::of(cx, operator, &part.parts(cx)) == Some(part) => {
                Node::Apply(operator, part.parts(cx).into_iter().map(|part| add_part(egraph, part)).collect())
            }
            // Its spelling would lose something, such as a FORMAT or that a cast is implicit.
            _ => Node::Scalar(scalar),
        },
        _ => unreachable!("only a scalar or a clause is no atom"),
    };
    egraph.add(node)
}
