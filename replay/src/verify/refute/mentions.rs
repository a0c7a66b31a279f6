//! The columns and literals that two statements name.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use spoolcast_algebra::{Action, Collation, DataType, Matched, Op, Query, TableId, Value};

use crate::verify::pair::Pair;

pub struct Mentions {
    columns: FxHashSet<(TableId, usize)>,
    /// The columns of text that are converted to another type, and so must spell a value of it.
    converted: FxHashMap<(TableId, usize), DataType>,
    pub literals: Vec<Value>,
    /// Those that only one statement has, where a slip is likeliest.
    pub lone_literals: BTreeSet<Value>,
}

impl Mentions {
    pub fn of(pair: Pair) -> Self {
        let mut columns = FxHashSet::default();
        let mut converted = FxHashMap::default();
        let mut literals = Vec::<BTreeSet<Value>>::new();
        for query @ Query { symbols, action, .. } in pair.queries() {
            if let Action::Update { assignments, .. } | Action::Merge { matched: Matched::Update(assignments), .. } =
                action
            {
                columns
                    .extend(assignments.iter().filter_map(|assignment| Some((query.target()?, assignment.position))));
            }
            for source in symbols.sources() {
                columns.extend(source.columns.iter().filter_map(|own| Some((source.table, symbols.position(own)?.1))));
            }
            for cast in symbols.scalars().filter(|own| matches!(own.op, Op::Cast { .. }) && own.ty.text().is_none()) {
                let texts = cast.columns.iter().filter(|&column| symbols[column].ty.text().is_some());
                let read =
                    texts.filter(|_| symbols[cast.args[0]].ty.text().is_some()).filter_map(|own| symbols.position(own));
                converted.extend(read.map(|(source, position)| ((symbols[source].table, position), cast.ty)));
            }
            literals.push(
                symbols
                    .scalars()
                    .filter_map(|scalar| match &scalar.op {
                        Op::Literal(Value::Null | Value::Boolean(_)) => None,
                        Op::Literal(value) => Some(value.clone()),
                        _ => None,
                    })
                    .collect(),
            );
        }
        let lone_literals = &literals[0] ^ &literals[1];
        Self { columns, converted, literals: literals.into_iter().flatten().unique().collect(), lone_literals }
    }

    pub fn reads(&self, table: TableId, position: usize) -> bool {
        self.columns.contains(&(table, position))
    }

    /// The type that a column of text is converted to, if it is.
    pub fn read_as(&self, table: TableId, position: usize) -> Option<DataType> {
        self.converted.get(&(table, position)).copied()
    }

    /// The literal that a collated text comes from, or else the value itself.
    pub fn as_written(&self, value: Value) -> Value {
        let is_source =
            |literal: &&Value| literal.as_str().is_some() && literal.compare(&value, Collation::CaseBlind).is_eq();
        if self.literals.contains(&value) {
            value
        } else {
            self.literals.iter().find(is_source).cloned().unwrap_or(value)
        }
    }
}
