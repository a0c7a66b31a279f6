//! A plan space with names and estimates, for programs that do not link the algebra.

use std::collections::HashMap;

use serde::Serialize;
use spoolcast_algebra::{Id, Rel};
use spoolcast_model::Relations;

use super::planning::Planned;

/// Every logical plan of a statement: pick one member of the root, then one of each of its inputs, and so on.
#[derive(Clone, Debug, Serialize)]
pub struct SpaceOutline {
    /// The class of the statement's rows.
    pub root: usize,
    /// The classes of each WITH query or view that is read more than once: its rows, and the step of a recursive one.
    pub definitions: Vec<Vec<usize>>,
    /// How many logical plans there are. A join counts in one orientation.
    pub plans: f64,
    /// Each comes after the inputs of all its members.
    pub classes: Vec<SpaceClass>,
}

/// Equivalent ways to one bag of rows.
#[derive(Clone, Debug, Serialize)]
pub struct SpaceClass {
    /// Its index among the classes.
    pub id: usize,
    /// Of the tables under it.
    pub aliases: Vec<String>,
    /// Whether its aliases are the key under which its rows can be injected.
    pub is_join: bool,
    /// The estimate, which all its members share.
    pub rows: f64,
    /// Those that its readers need.
    pub columns: Vec<String>,
    /// The operators that give these rows.
    pub members: Vec<SpaceMember>,
    /// The member in the chosen plan, if the class is in that.
    pub chosen: Option<usize>,
}

/// One operator.
#[derive(Clone, Debug, Serialize)]
pub struct SpaceMember {
    /// Its kind, such as `join` or `union_all`.
    pub op: &'static str,
    /// The operator with its conditions or columns.
    pub text: String,
    /// Classes.
    pub inputs: Vec<usize>,
    /// The rules that added it.
    pub rules: Vec<&'static str>,
}

impl Planned {
    /// The plan space as plain data, which serializes to JSON.
    pub fn outline(&self) -> SpaceOutline {
        let space = &self.space;
        let relations = Relations::new(space);
        let mut chosen = HashMap::new();
        space.extract(|class| *chosen.entry(class).or_insert(self.physical.member(class)));
        let mut plans: Vec<f64> = Vec::new();
        for class in space.rels.ids() {
            let of = |rel: &Rel| rel.inputs().iter().map(|&input| plans[usize::from(input)]).product::<f64>();
            plans.push(space.rels.members(class).iter().map(of).sum::<f64>().min(f64::MAX));
        }
        let member = |at: usize| SpaceMember {
            op: space.rels.members[at].kind(),
            text: space.symbols.show_rel(&space.rels.members[at]),
            inputs: space.rels.members[at].inputs().iter().map(|&input| input.into()).collect(),
            rules: self.record.added_by(at).map(|rule| rule.name).collect(),
        };
        let class = |id: Id| SpaceClass {
            id: id.into(),
            aliases: relations.of(id).aliases.iter().map(ToString::to_string).collect(),
            is_join: relations.of(id).is_join,
            rows: self.prepared.rows(id),
            columns: space.rels[id].needed.iter().map(|column| space.symbols.show_column(column).to_string()).collect(),
            members: space.rels[id].members.clone().map(member).collect(),
            chosen: chosen.get(&id).copied(),
        };
        let roots = space.definitions.iter().map(|it| [Some(it.root), it.recursion.as_ref().map(|step| step.root)]);
        SpaceOutline {
            root: space.root.into(),
            definitions: roots.map(|roots| roots.into_iter().flatten().map(usize::from).collect()).collect(),
            plans: space.roots().map(|root| plans[usize::from(root)]).product::<f64>().min(f64::MAX),
            classes: space.rels.ids().map(class).collect(),
        }
    }
}
