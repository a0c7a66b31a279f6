//! egg on spoolcast's language: a `rewrite!`, an analysis and an extractor of your own, and a walk of the e-graph.

use std::collections::BTreeSet;

use spoolcast::algebra::{Id, Rel};
use spoolcast::rules::egg::{Analysis, DidMerge, EGraph, Language, RecExpr, Subst, Var, rewrite};
use spoolcast::rules::language::operator::Operator;
use spoolcast::rules::{Meaning, Node, PlanGraph};
use spoolcast::{Inputs, Planner, Result};

const SQL: &str = "SELECT c_name FROM customer, orders, lineitem
    WHERE c_custkey = o_custkey AND o_orderkey = l_orderkey AND o_orderkey * 1 = 7";

/// A condition for a rewrite, which asks spoolcast's own analysis for a type.
fn is_integer(variable: &str) -> impl Fn(&mut PlanGraph, Id, &Subst) -> bool + use<> {
    let variable: Var = variable.parse().expect("a variable");
    move |egraph, _, subst| {
        let scalar = egraph[subst[variable]].data.and_then(Meaning::scalar);
        scalar.is_some_and(|scalar| egraph.analysis.context().symbols[scalar].ty.is_integer())
    }
}

/// An analysis: the tables that a class reads.
struct Tables;

impl Analysis<Node> for Tables {
    type Data = BTreeSet<u32>;

    fn make(egraph: &mut EGraph<Node, Self>, node: &Node, _: Id) -> Self::Data {
        match node {
            Node::Packed(Rel::Scan(source)) => BTreeSet::from([source.0]),
            _ => node.children().iter().flat_map(|&child| egraph[child].data.clone()).collect(),
        }
    }

    fn merge(&mut self, to: &mut Self::Data, from: Self::Data) -> DidMerge {
        let sizes = [to.len(), from.len()];
        to.extend(from);
        DidMerge(to.len() > sizes[0], to.len() > sizes[1])
    }
}

/// An extractor: in each class, the join with the fewest tables on its right, or else the node with the fewest children.
fn left_deep(egraph: &EGraph<Node, Tables>, root: Id) -> RecExpr<Node> {
    let rank = |node: &&Node| match node {
        Node::Apply(Operator::Join, children) => egraph[children[3]].data.len(),
        _ => node.len(),
    };
    let best = |class: Id| egraph[class].iter().min_by_key(rank).expect("a member").clone();
    best(root).build_recexpr(best)
}

fn main() -> Result<()> {
    let inputs = Inputs::default().with_text("schema.sql", spoolcast_tpch::SCHEMA);
    let catalog = inputs.with_text("stats.csv", spoolcast_tpch::STATISTICS).catalog()?;
    let query = spoolcast::sql::query(&catalog, SQL)?;
    let planner = Planner::default();
    let without = planner.plan(&catalog, query.clone())?;

    let with = planner.plan_with(&catalog, |search| {
        let rewrites = [
            rewrite!("times-one"; "(* ?x 1)" => "?x" if is_integer("?x")),
            rewrite!("swap-inputs"; "(join inner ?on ?left ?right)" => "(join inner ?on ?right ?left)"),
        ];
        let exploration = search.open(query)?.saturate(&rewrites);

        let egraph = exploration.egraph();
        for class in egraph.classes().filter(|class| class.len() > 1) {
            if let Some(facts) = egraph.analysis.facts(class.data) {
                println!("class {}: {} ways to {} columns", class.id, class.len(), facts.columns.len());
            }
        }

        let (by_tables, roots) = exploration.with_analysis(Tables);
        println!("{}", left_deep(&by_tables, roots[0]).pretty(100));

        Ok(exploration.finish()?)
    })?;
    println!("spoolcast's extractor: {:.3} s with the rewrites, {:.3} s without", with.cost(), without.cost());
    assert!(with.cost() < without.cost());
    Ok(())
}
