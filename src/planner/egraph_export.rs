//! Plan spaces in the format of `egraph-serialize`, which extraction-gym and the e-graph visualizer read.

use std::collections::HashMap;

use egraph_serialize::{ClassData, ClassId, Cost, EGraph, Node};
use spoolcast_algebra::Id;

use super::planning::{Planned, Planner};
use crate::input::Result;

impl Planner {
    /// One e-graph with the plan spaces of these statements side by side. Ids start with the statement's number.
    ///
    /// Each statement has a root, and so has each WITH query or view that it reads more than once. Costs are those of
    /// [`Prepared::member_costs`](spoolcast_model::Prepared::member_costs).
    pub fn serialized_egraph(&self, statements: &[Planned]) -> Result<EGraph> {
        let mut egraph = EGraph::default();
        for (planned, number) in statements.iter().zip(1..) {
            self.add_space(&mut egraph, planned, number)?;
        }
        Ok(egraph)
    }

    fn add_space(&self, egraph: &mut EGraph, planned: &Planned, number: usize) -> Result<()> {
        let space = &planned.space;
        let costs = planned.prepared.member_costs(&planned.catalog.system, &self.options)?;
        let class_id = |class: Id| ClassId::from(format!("{number}.{class}"));
        let node_id = |class: Id, position: usize| format!("{number}.{class}.{position}");
        for class in space.rels.ids() {
            for (position, member) in space.rels[class].members.clone().enumerate() {
                let rel = &space.rels.members[member];
                let node = Node {
                    op: space.symbols.show_rel(rel),
                    // The format names a class by any of its nodes.
                    children: rel.inputs().iter().map(|&input| node_id(input, 0).into()).collect(),
                    eclass: class_id(class),
                    // JSON has no infinity.
                    cost: Cost::new(costs[member].min(f64::MAX)).expect("a number"),
                    subsumed: costs[member].is_infinite(),
                };
                egraph.add_node(node_id(class, position), node);
            }
            let rows = ("rows".to_string(), planned.prepared.rows(class).to_string());
            egraph.class_data.insert(class_id(class), ClassData { typ: None, extra: HashMap::from([rows]) });
        }
        egraph.root_eclasses.extend(space.roots().map(class_id));
        Ok(())
    }
}
