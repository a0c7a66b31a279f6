//! A canonical form for queries, in which names, the order of joins and terms, and the pairs by which equal values are
//! equated leave no trace. Two queries with one form are equivalent, however many tables they join.

mod blocks;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{
    Action, Binding, ColumnId, DataType, Decimal, Id, JoinKind, Op, Origin, Purity, Query, Rel, ScalarId, SortKey, Top,
};

use blocks::is_part_of_block;

/// Stands for a [`Part`], and for no other.
type Form = usize;

/// A relation, column or scalar, whose own parts are forms.
#[derive(PartialEq, Eq, Hash)]
enum Part {
    Composite(&'static str, Vec<Form>),
    Number(usize),
    Scalar(Op, DataType, Vec<Form>),
    /// An exact number that is compared with another, whatever its type.
    Comparand(Decimal),
    Join(JoinKind, Vec<Form>),
    Top(Top, Vec<Form>),
}

/// The form of each column in sight.
type Columns = FxHashMap<ColumnId, Form>;

#[derive(Clone)]
struct Relation {
    form: Form,
    /// Each tells the column from all others of this relation that have other values.
    columns: Columns,
}

/// Whether two queries are shown to give the same rows, in the same order or to the same columns of one table.
pub(super) fn have_one_form(queries: [&Query; 2]) -> bool {
    let mut forms = FxHashMap::default();
    let [old, new] = queries.map(|query| Canonizer { query, forms: &mut forms, definitions: Vec::new() }.statement());
    old.is_some() && old == new
}

/// Its methods give `None` for what has no form, as it may differ from one run to the next.
struct Canonizer<'a> {
    query: &'a Query,
    forms: &'a mut FxHashMap<Part, Form>,
    definitions: Vec<Relation>,
}

/// The columns of the enclosing queries, and how many of those there are.
#[derive(Clone, Default)]
struct Outer {
    columns: Columns,
    depth: usize,
}

impl Canonizer<'_> {
    fn form(&mut self, part: Part) -> Form {
        let next = self.forms.len();
        *self.forms.entry(part).or_insert(next)
    }

    fn list(&mut self, kind: &'static str, parts: impl IntoIterator<Item = Form>) -> Form {
        self.form(Part::Composite(kind, parts.into_iter().collect()))
    }

    fn set(&mut self, kind: &'static str, parts: impl IntoIterator<Item = Form>) -> Form {
        self.list(kind, parts.into_iter().sorted_unstable().dedup())
    }

    fn numbered(&mut self, kind: &'static str, number: usize, part: Form) -> Form {
        let number = self.form(Part::Number(number));
        self.list(kind, [number, part])
    }

    fn statement(mut self) -> Option<Form> {
        let query = self.query;
        if query.symbols.approximated.is_some() {
            return None;
        }
        let mut bodies = Vec::new();
        for definition in &query.definitions {
            if definition.recursion.is_some() {
                return None;
            }
            // Two definitions of one text may settle their ties in two ways, and the readers of one cannot.
            let Relation { form, columns } = self.relation(definition.root, &Outer::default())?;
            bodies.push(form);
            let form = self.numbered("definition", bodies.iter().filter(|&&other| other == form).count(), form);
            self.definitions.push(Relation { form, columns });
        }
        let Relation { form, columns } = self.relation(query.root, &Outer::default())?;
        let mut parts = vec![form];
        match &query.action {
            Action::Select { outputs, order } => {
                parts.push(self.order(order, &columns)?);
                parts.extend(read(outputs.iter().map(|output| output.column), &columns)?);
                Some(self.list("select", parts))
            }
            Action::Insert { table, values, .. } => {
                parts.push(self.form(Part::Number(table.0 as usize)));
                for value in values {
                    parts.push(self.numbered("value", value.position, *columns.get(&value.value)?));
                }
                Some(self.list("insert", parts))
            }
            _ => None,
        }
    }

    fn order(&mut self, keys: &[SortKey], columns: &Columns) -> Option<Form> {
        let mut parts = Vec::new();
        for key in keys {
            let direction = if key.descending { "descending" } else { "ascending" };
            parts.push(self.numbered(direction, key.nulls_first.into(), *columns.get(&key.column)?));
        }
        Some(self.list("order", parts))
    }

    #[recursive::recursive]
    fn scalar(&mut self, id: ScalarId, columns: &Columns) -> Option<Form> {
        let symbols = &self.query.symbols;
        let scalar = &symbols[id];
        if let Op::Column(column) = scalar.op {
            return columns.get(&column).copied();
        }
        if scalar.purity != Purity::Pure {
            return None;
        }
        let compares_exactly = matches!(scalar.op, Op::Compare(_) | Op::In)
            && scalar.args.iter().all(|&arg| symbols[arg].ty.digits().is_some());
        let mut args = Vec::new();
        for &arg in &scalar.args {
            args.push(match symbols.value(arg).and_then(|value| value.exact()).filter(|_| compares_exactly) {
                Some(number) => self.form(Part::Comparand(number.trimmed())),
                None => self.scalar(arg, columns)?,
            });
        }
        let mut op = scalar.op.clone();
        match &mut op {
            Op::And | Op::Or => args.sort_unstable(),
            Op::Compare(comparison) if args[0] > args[1] => {
                *comparison = comparison.flipped();
                args.reverse();
            }
            _ => {}
        }
        Some(self.form(Part::Scalar(op, scalar.ty, args)))
    }

    /// Adds the columns that some bindings compute from `input` to `columns`, as calls with the keys or OVER clause
    /// `context`.
    fn add_calls(&mut self, bindings: &[Binding], context: Form, input: &Columns, columns: &mut Columns) -> Option<()> {
        for binding in bindings {
            let value = self.scalar(binding.scalar, input)?;
            columns.insert(binding.column, self.list("call", [context, value]));
        }
        Some(())
    }

    /// The columns of one input of an operator, as the operator knows them.
    fn of_input(&mut self, position: usize, input: &Relation) -> Columns {
        input.columns.iter().sorted().map(|(&column, &form)| (column, self.numbered("input", position, form))).collect()
    }

    #[recursive::recursive]
    fn relation(&mut self, id: Id, outer: &Outer) -> Option<Relation> {
        let query = self.query;
        let rel = &query.rels[id];
        if is_part_of_block(rel) {
            return self.block(id, outer);
        }
        let mut inputs = Vec::new();
        let mut own = Columns::default();
        for (position, &input) in rel.inputs().iter().enumerate() {
            let is_right_side = matches!(rel, Rel::Join { .. }) && position == 1;
            let input = if is_right_side { self.subquery(input, &own, outer)? } else { self.relation(input, outer)? };
            own.extend(self.of_input(position, &input));
            inputs.push(input.form);
        }
        let visible = outer.with(&own);
        let (form, columns) = match rel {
            Rel::Unit => (self.list("unit", []), own),
            Rel::Scan(source) => {
                for column in query.symbols[*source].columns.iter() {
                    let Origin::Table { position, .. } = query.symbols[column].origin else { return None };
                    own.insert(column, self.form(Part::Number(position)));
                }
                let table = self.form(Part::Number(query.symbols[*source].table.0 as usize));
                (self.list("table", [table]), own)
            }
            Rel::Shared(reader) => {
                let definition = self.definitions.get(reader.definition.0 as usize)?;
                let known = reader.columns.iter().filter_map(|(own, of)| Some((*own, *definition.columns.get(of)?)));
                (definition.form, known.collect())
            }
            Rel::Join { kind, on, .. } => {
                inputs.push(self.scalar(*on, &visible)?);
                (self.form(Part::Join(*kind, inputs)), own)
            }
            Rel::Aggregate { grouping, .. } => {
                let keys = self.set("keys", read(grouping.keys.iter(), &visible)?);
                let mut columns = grouping.keys.iter().map(|key| (key, visible[&key])).collect();
                self.add_calls(&grouping.calls, keys, &visible, &mut columns)?;
                (self.list("aggregate", [inputs[0], keys]), columns)
            }
            Rel::Window { window, .. } => {
                let partition = self.set("keys", read(window.partition.iter(), &visible)?);
                let order = self.order(&window.order, &visible)?;
                let over = self.list("over", [partition, order]);
                self.add_calls(&window.calls, over, &visible, &mut own)?;
                (self.list("window", inputs), own)
            }
            Rel::Top { top, .. } => {
                inputs.push(self.order(&top.order, &visible)?);
                (self.form(Part::Top(Top { order: Vec::new(), ..Top::clone(top) }, inputs)), own)
            }
            Rel::UnionAll { union, .. } => {
                let mut columns = Columns::default();
                for (at, &output) in union.outputs.iter().enumerate() {
                    let values = read(union.branches.iter().map(|branch| branch[at]), &own)?;
                    columns.insert(output, self.list("branches", values));
                }
                (self.list("union", inputs), columns)
            }
            Rel::Rollup { .. } | Rel::Sample { .. } => return None,
            Rel::Filter { .. } | Rel::Project { .. } | Rel::Keep { .. } | Rel::View { .. } => {
                unreachable!("it is part of a block")
            }
        };
        Some(Relation { form, columns })
    }

    /// A relation that may read the columns `beside` it.
    fn subquery(&mut self, id: Id, beside: &Columns, outer: &Outer) -> Option<Relation> {
        let mut inner = Outer { columns: outer.columns.clone(), depth: outer.depth + 1 };
        for (&column, &form) in beside.iter().sorted() {
            inner.columns.insert(column, self.numbered("outer", inner.depth, form));
        }
        self.relation(id, &inner)
    }
}

impl Outer {
    fn with(&self, own: &Columns) -> Columns {
        self.columns.iter().chain(own).map(|(&column, &form)| (column, form)).collect()
    }
}

fn read(wanted: impl Iterator<Item = ColumnId>, columns: &Columns) -> Option<Vec<Form>> {
    wanted.map(|column| columns.get(&column).copied()).collect()
}
