//! What Teradata is documented to refuse, though it can be planned. A user's own statement gets a note for it; SQL
//! that spoolcast offers must have none.

use spoolcast_algebra::{ColumnId, DataType, Id, Op, Origin, Rel, ScalarId, SourceId, Value};
use spoolcast_catalog::Table;

use super::Binder;
use super::dml::NewValue;
use crate::ast::{Expr, ExprKind};
use crate::error::Span;

impl Binder<'_> {
    /// Records a refusal. Only the first is kept as an error, since one is enough to withhold a statement.
    pub(super) fn refuse(&mut self, span: Span, what: &str) {
        let message = format!("Teradata refuses {what}");
        self.refusal.get_or_insert_with(|| span.mismatch(message.clone()));
        self.note(message);
    }

    pub(super) fn check_comparands(&mut self, sides: &[Expr]) {
        if let Some(null) = sides.iter().find(|side| matches!(side.kind, ExprKind::Null)) {
            self.refuse(null.span, "a comparison with the keyword NULL (error 3731); IS NULL tests for it");
        }
    }

    /// Whether a column holds the keyword NULL, to which Teradata gives the type INTEGER.
    pub(super) fn is_bare_null(&self, column: ColumnId) -> bool {
        let Origin::Computed(scalar) = self.symbols[column].origin else { return false };
        self.ty(scalar) == DataType::Unknown && self.symbols.value(scalar) == Some(&Value::Null)
    }

    /// `columns` are those at one position, from 1, in each SELECT of a set operation.
    pub(super) fn check_set_column(&mut self, number: usize, columns: &[(ColumnId, Span)]) {
        if !columns.iter().any(|&(column, _)| self.symbols[column].ty.text().is_some()) {
            return;
        }
        for &(column, span) in columns {
            let what = if self.is_bare_null(column) {
                "a bare NULL, which is an INTEGER,"
            } else if self.symbols[column].ty.is_numeric() {
                "a number"
            } else {
                continue;
            };
            self.refuse(span, &format!("{what} against text in column {number} of a set operation (error 3654)"));
        }
    }

    /// `rows` are those of one recursive statement, whose own text has `blocks` query blocks.
    pub(super) fn check_recursive_statement(&mut self, rows: Id, blocks: usize, readers: &[Id], span: Span) {
        let mut top = &self.tree[rows];
        while let Rel::Filter { input, .. } | Rel::Project { input, .. } = top {
            top = &self.tree[*input];
        }
        let what = match top {
            _ if blocks > 1 => "a subquery or derived table",
            Rel::Aggregate { .. } | Rel::Rollup { .. } => "an aggregate, GROUP BY or DISTINCT",
            Rel::Window { .. } => "a window function",
            Rel::Top { .. } => "TOP",
            _ if self.pads_any(rows, readers) => "an outer join that pads the recursive query",
            _ => return,
        };
        self.refuse(span, &format!("{what} in a recursive statement"));
    }

    #[recursive::recursive]
    fn pads_any(&self, id: Id, readers: &[Id]) -> bool {
        self.tree[id].padded_inputs().iter().any(|&input| self.reads_any(input, readers))
            || self.tree[id].inputs().iter().any(|&input| self.pads_any(input, readers))
    }

    #[recursive::recursive]
    fn reads_any(&self, id: Id, readers: &[Id]) -> bool {
        readers.contains(&id) || self.tree[id].inputs().iter().any(|&input| self.reads_any(input, readers))
    }

    /// A MERGE or upsert finds its row and inserts it on one AMP, so both must go by the same primary index value.
    pub(super) fn check_merge_keys(&mut self, target: SourceId, on: ScalarId, inserted: &[NewValue], span: Span) {
        let table: &Table = self.catalog.table(self.symbols[target].table);
        for &position in table.primary_index.iter().flat_map(|index| &index.columns) {
            let name = &table.columns[position].name;
            let sought = self.equated_with(target, position, on);
            let inserted_key = inserted.iter().find(|value| value.position == position);
            let inserts_sought =
                inserted_key.is_some_and(|key| sought.iter().any(|&value| self.is_same(value, key.scalar)));
            if sought.is_empty() {
                let what = format!("a MERGE or upsert without an equality on the primary index column `{name}`");
                self.refuse(span, &what);
            } else if !inserted.is_empty() && !inserts_sought {
                let what = format!("a MERGE or upsert that inserts another `{name}` than it looks for (error 5977)");
                self.refuse(span, &what);
            }
        }
    }

    /// What the terms of `on` equate with the target's column at `position`.
    fn equated_with(&self, target: SourceId, position: usize, on: ScalarId) -> Vec<ScalarId> {
        let Some(key) = self.symbols.table_column(target, position) else { return Vec::new() };
        let equalities = self.symbols.conjuncts(on).into_iter().filter_map(|term| self.symbols.equality(term));
        let sides = equalities.flat_map(|(a, b)| [(a, b), (b, a)]);
        sides.filter(|&(own, _)| self.as_written(own) == self.symbols.read(key)).map(|(_, other)| other).collect()
    }

    /// Whether two values were written alike. A literal or parameter takes the type that its place asks for.
    fn is_same(&self, a: ScalarId, b: ScalarId) -> bool {
        let a = self.as_written(a);
        let b = self.as_written(b);
        match (&self.symbols[a].op, &self.symbols[b].op) {
            (Op::Literal(x), Op::Literal(y)) => x.compare(y, self.symbols.collation(a, b)).is_eq(),
            // Each `?` is a parameter of its own, so only its value can tell.
            (Op::Parameter(x), Op::Parameter(y)) => x == y || [x, y].iter().all(|name| name.as_str().starts_with('?')),
            _ => a == b,
        }
    }

    /// A scalar without the conversions that Teradata adds by itself.
    fn as_written(&self, mut scalar: ScalarId) -> ScalarId {
        while let Op::Cast { implicit: true, .. } | Op::Translate { implicit: true, .. } = self.symbols[scalar].op {
            scalar = self.symbols[scalar].args[0];
        }
        scalar
    }
}
