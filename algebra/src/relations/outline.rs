//! Operators as text: one line each, and a query as an indented outline.

use std::fmt::{self, Display, Formatter};

use egg::Id;
use itertools::Itertools;
use recursive::recursive;

use crate::column_set::ColumnSet;
use crate::ids::ScalarId;
use crate::relations::query::Query;
use crate::relations::rel::{Rel, Size, SortKey};
use crate::scalars::symbols::Symbols;

impl Symbols {
    /// An operator without its inputs.
    pub fn show_rel(&self, rel: &Rel) -> String {
        let set = |columns: &ColumnSet| columns.iter().map(|column| self.show_column(column)).join(", ");
        let sorted = |order: &[SortKey]| order.iter().map(|key| self.show_sort_key(key)).join(", ");
        let mut bindings = rel.bindings().iter().map(|binding| match self[binding.column].name.as_str() {
            "" => self.show(binding.scalar).to_string(),
            name => format!("{} AS {name}", self.show(binding.scalar)),
        });
        let bindings = bindings.join(", ");
        let line = match rel {
            Rel::Scan(source) => match &self[*source].alias {
                Some(alias) => format!("scan {} AS {alias}", self[*source].name),
                None => format!("scan {}", self[*source].name),
            },
            Rel::Shared(reader) => format!("read definition {} AS {}", reader.definition.0 + 1, reader.alias),
            Rel::Unit => "one row".into(),
            Rel::Filter { condition, .. } => format!("filter {}", self.show(*condition)),
            Rel::Project { .. } => format!("project {bindings}"),
            Rel::Keep { columns, .. } => format!("keep {}", set(columns)),
            Rel::View { view, .. } => format!("view {}", view.name),
            Rel::Join { kind, on: ScalarId::TRUE, .. } => format!("{kind:?} join").to_lowercase(),
            Rel::Join { kind, on, .. } => format!("{} join on {}", format!("{kind:?}").to_lowercase(), self.show(*on)),
            Rel::Aggregate { grouping, .. } => format!("group by ({}) {bindings}", set(&grouping.keys)),
            Rel::Rollup { rollup, .. } => {
                format!("grouping sets ({}) {bindings}", rollup.sets.iter().map(set).join("), ("))
            }
            Rel::Window { window, .. } => {
                format!("window by ({}) ordered by ({}) {bindings}", set(&window.partition), sorted(&window.order))
            }
            Rel::Top { top, .. } => format!("top {} ordered by ({})", top.size, sorted(&top.order)),
            Rel::Sample { sample, .. } => format!("sample {}", sample.sizes.iter().format(", ")),
            Rel::UnionAll { .. } => "union all".into(),
        };
        line.trim_end().into()
    }

    fn show_sort_key(&self, key: &SortKey) -> String {
        let direction = if key.descending { " DESC" } else { "" };
        format!("{}{direction}", self.show_column(key.column))
    }
}

impl Display for Size {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Rows(rows) => rows.fmt(f),
            Self::Fraction(fraction) => fraction.fmt(f),
        }
    }
}

impl Query {
    #[recursive]
    fn outline(&self, f: &mut Formatter, id: Id, depth: usize) -> fmt::Result {
        writeln!(f, "{}{}", "  ".repeat(depth), self.symbols.show_rel(&self.rels[id]))?;
        self.rels[id].inputs().iter().try_for_each(|&input| self.outline(f, input, depth + 1))
    }
}

/// The operators, one to a line, each above its inputs.
impl Display for Query {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (index, definition) in self.definitions.iter().enumerate() {
            writeln!(f, "definition {} {}", index + 1, definition.name)?;
            self.outline(f, definition.root, 1)?;
            if let Some(step) = &definition.recursion {
                self.outline(f, step.root, 1)?;
            }
        }
        self.outline(f, self.root, 0)
    }
}
