//! The form of a block of inner joins: its inputs in one order, and its terms as a set.

use std::collections::BTreeSet;

use itertools::Itertools;
use spoolcast_algebra::{Comparison, Id, JoinKind, Name, Query, Rel, ScalarId};

use super::{Canonizer, Columns, Form, Outer, Part, Relation};

/// Inner joins with the filters, searches and projections among them.
#[derive(Default)]
struct Block {
    inputs: Vec<Id>,
    /// Each after those below it.
    operators: Vec<Id>,
}

impl Block {
    #[recursive::recursive]
    fn add(&mut self, query: &Query, id: Id) {
        let rel = &query.rels[id];
        if !is_part_of_block(rel) {
            self.inputs.push(id);
            return;
        }
        let is_search = matches!(rel, Rel::Join { kind: JoinKind::Semi | JoinKind::Anti, .. });
        for &input in if is_search { &rel.inputs()[..1] } else { rel.inputs() } {
            self.add(query, input);
        }
        self.operators.push(id);
    }
}

impl Canonizer<'_> {
    pub(super) fn block(&mut self, id: Id, outer: &Outer) -> Option<Relation> {
        let query = self.query;
        let mut block = Block::default();
        block.add(query, id);
        let mut inputs = Vec::new();
        for &input in &block.inputs {
            inputs.push((self.relation(input, outer)?, label(query, input)));
        }
        // Any order is sound. The labels make it likely that two readings of one table have the same in both queries.
        inputs.sort_by(|(a, a_label), (b, b_label)| (a.form, a_label).cmp(&(b.form, b_label)));
        let mut columns = Columns::default();
        for (position, (input, _)) in inputs.iter().enumerate() {
            columns.extend(self.of_input(position, input));
        }

        let mut terms = Vec::new();
        let mut classes: Vec<BTreeSet<Form>> = Vec::new();
        for &operator in &block.operators {
            let rel = &query.rels[operator];
            let mut visible = outer.with(&columns);
            for binding in rel.bindings() {
                columns.insert(binding.column, self.scalar(binding.scalar, &visible)?);
            }
            if let Rel::Join { kind: kind @ (JoinKind::Semi | JoinKind::Anti), on, inputs: [_, right] } = *rel {
                let searched = self.subquery(right, &columns, outer)?;
                for (&column, &form) in searched.columns.iter().sorted() {
                    visible.insert(column, self.list("searched", [form]));
                }
                let on = self.scalar(on, &visible)?;
                terms.push(self.form(Part::Join(kind, vec![searched.form, on])));
                continue;
            }
            for term in rel.condition().into_iter().flat_map(|condition| query.symbols.conjuncts(condition)) {
                let Some([left, right]) = transitive_equality(query, term) else {
                    terms.push(self.scalar(term, &visible)?);
                    continue;
                };
                let pair = BTreeSet::from([self.scalar(left, &visible)?, self.scalar(right, &visible)?]);
                let merged = classes.extract_if(.., |class| !class.is_disjoint(&pair)).flatten().chain(pair.clone());
                let merged = merged.collect();
                classes.push(merged);
            }
        }
        terms.extend(classes.into_iter().map(|class| self.list("equal", class)));
        let terms = self.set("terms", terms);
        let form = self.list("block", inputs.iter().map(|(input, _)| input.form).chain([terms]));
        Some(Relation { form, columns })
    }
}

pub(super) fn is_part_of_block(rel: &Rel) -> bool {
    match rel {
        Rel::Filter { .. } | Rel::Project { .. } | Rel::Keep { .. } | Rel::View { .. } => true,
        Rel::Join { kind, .. } => matches!(kind, JoinKind::Inner | JoinKind::Semi | JoinKind::Anti),
        _ => false,
    }
}

fn label(query: &Query, id: Id) -> Option<&Name> {
    match &query.rels[id] {
        Rel::Scan(source) => Some(query.symbols[*source].label()),
        Rel::Shared(reader) => Some(&reader.alias),
        _ => None,
    }
}

/// The sides of an equality between values of one type, which are then the same. Texts may compare in several ways.
fn transitive_equality(query: &Query, term: ScalarId) -> Option<[ScalarId; 2]> {
    let symbols = &query.symbols;
    let (left, Comparison::Eq, right) = symbols.comparison(term)? else { return None };
    let reads_columns = !symbols[left].columns.is_empty() && !symbols[right].columns.is_empty();
    let ty = symbols[left].ty;
    (reads_columns && ty == symbols[right].ty && !ty.has_loose_equality()).then_some([left, right])
}
