//! A query as a tuner draws it: the tables that it names, and the terms on and between them.

use std::collections::HashMap;

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{ColumnId, ColumnSet, Facts, Id, JoinKind, Op, Query, Rel, ScalarId, SourceId, Symbols};

/// Expressions are looked through up to this size.
const MOST_OPERATORS: u32 = 200;

pub(in crate::advice) struct QueryGraph {
    /// The query as it was bound, with some more scalars.
    pub query: Query,
    pub items: Vec<FromItem>,
    pub terms: Vec<Conjunct>,
    /// For each column, the items that it comes from.
    owners: HashMap<ColumnId, Vec<usize>>,
    /// The columns that only hold an expression, and their expressions over other columns.
    computed_columns: ColumnSet,
    expressions: HashMap<ColumnId, ScalarId>,
    /// For a column of a shared definition's reader, the definition's column.
    copies: HashMap<ColumnId, ColumnId>,
    region_count: usize,
}

/// A table, or the result of a union or shared definition.
pub(in crate::advice) struct FromItem {
    /// `None` unless it is a table.
    pub source: Option<SourceId>,
    pub node: Id,
    pub nesting: Nesting,
}

/// One conjunct of a WHERE, ON or HAVING clause.
pub(in crate::advice) struct Conjunct {
    /// With the computed columns of derived tables and views written out, where they have the value of their expression.
    pub scalar: ScalarId,
    /// As it stands in its clause.
    pub written: ScalarId,
    /// The filter or join that has it.
    pub node: Id,
    /// A filter counts as an inner join.
    pub kind: JoinKind,
    /// The items that it reads, by their indexes.
    pub items: Vec<usize>,
    pub nesting: Nesting,
}

impl Conjunct {
    /// Whether it holds of every row that a region returns.
    pub fn holds_in(&self, region: usize) -> bool {
        self.kind == JoinKind::Inner && self.nesting.region == region
    }

    /// Whether `other` holds of every row that this term lets into the result.
    pub fn is_beside(&self, other: &Self) -> bool {
        self.node == other.node || (self.kind == JoinKind::Inner && other.holds_in(self.nesting.region))
    }
}

/// Where in the query an item or a term stands.
#[derive(Clone, Copy, Default)]
pub(in crate::advice) struct Nesting {
    /// Items of one block are multiplied unless terms connect them.
    pub block: usize,
    /// The filters and inner joins of one region all hold of each row that it returns.
    pub region: usize,
    pub is_in_view: bool,
}

/// One side of a comparison.
#[derive(Clone, Copy)]
pub(in crate::advice) struct Operand {
    /// What is compared.
    pub converted: ScalarId,
    /// The same before the conversions that Teradata adds.
    pub plain: ScalarId,
    /// The table's column that `plain` is, if it is one.
    pub column: Option<(SourceId, usize)>,
}

impl QueryGraph {
    pub fn new(query: Query) -> Self {
        let roots = query.roots().collect_vec();
        let facts = query.rels.facts(&query.symbols);
        let mut graph = Self {
            query,
            items: Vec::new(),
            terms: Vec::new(),
            owners: HashMap::new(),
            computed_columns: ColumnSet::new(),
            expressions: HashMap::new(),
            copies: HashMap::new(),
            region_count: 0,
        };
        for root in roots {
            let is_in_view =
                graph.query.definitions.iter().any(|definition| definition.root == root && definition.is_view);
            let nesting = graph.new_block(Nesting { is_in_view, ..Nesting::default() });
            graph.visit(root, nesting, &facts);
        }
        graph
    }

    pub fn symbols(&self) -> &Symbols {
        &self.query.symbols
    }

    /// The items that are tables.
    pub fn tables(&self) -> impl Iterator<Item = (usize, SourceId)> + '_ {
        self.items.iter().enumerate().filter_map(|(at, item)| Some((at, item.source?)))
    }

    /// The items that a scalar reads.
    pub fn items_of(&self, scalar: ScalarId) -> Vec<usize> {
        let owners = self.symbols()[scalar].columns.iter().filter_map(|column| self.owners.get(&column));
        owners.flatten().copied().sorted().dedup().collect()
    }

    /// A column's value, with any computed columns written out.
    pub fn expression_of(&self, column: ColumnId) -> ScalarId {
        self.expressions.get(&column).copied().unwrap_or(self.symbols().read(column))
    }

    /// The terms on one item alone.
    pub fn filters(&self, item: usize) -> impl Iterator<Item = &Conjunct> {
        self.terms.iter().filter(move |term| term.items == [item])
    }

    /// The two sides of a term that is an equality, as in a join, IN, NOT IN or INTERSECT.
    pub fn sides(&self, term: &Conjunct) -> Option<[Operand; 2]> {
        let symbols = self.symbols();
        let test = symbols.operand(term.scalar, &Op::NotFalse).unwrap_or(term.scalar);
        let (a, b) = match symbols[test].args[..] {
            [a, b] if symbols[test].op == Op::Same => (a, b),
            _ => symbols.equality(test)?,
        };
        Some([self.operand(a), self.operand(b)])
    }

    /// The equalities between different items: the keys that joins can hash.
    pub fn join_keys(&self) -> impl Iterator<Item = (&Conjunct, [Operand; 2])> {
        self.terms.iter().filter(|term| term.items.len() > 1).filter_map(|term| {
            let sides = self.sides(term)?;
            self.are_apart(sides[0].plain, sides[1].plain).then_some((term, sides))
        })
    }

    /// Whether two scalars each read some items, and none that the other does.
    pub fn are_apart(&self, a: ScalarId, b: ScalarId) -> bool {
        let [a, b] = [a, b].map(|scalar| self.items_of(scalar));
        !a.is_empty() && !b.is_empty() && a.iter().all(|item| !b.contains(item))
    }

    /// One side of a comparison, with its implicit conversions taken off.
    pub fn operand(&self, converted: ScalarId) -> Operand {
        let symbols = self.symbols();
        let mut plain = converted;
        while let Op::Cast { implicit: true, .. } | Op::Translate { implicit: true, .. } = symbols[plain].op {
            plain = symbols[plain].args[0];
        }
        let original = std::iter::successors(symbols.column(plain), |column| self.copies.get(column).copied()).last();
        Operand { converted, plain, column: original.and_then(|column| symbols.position(column)) }
    }

    /// The tables' columns whose values a scalar has: its own, or those of the branches of a union.
    #[recursive]
    pub fn stored_columns(&self, scalar: ScalarId) -> Vec<(SourceId, usize)> {
        let operand = self.operand(scalar);
        let (None, Some(output)) = (operand.column, self.symbols().column(operand.plain)) else {
            return operand.column.into_iter().collect();
        };
        let of_branches = self.query.rels.0.iter().find_map(|rel| {
            let Rel::UnionAll { union, .. } = rel else { return None };
            let at = union.outputs.iter().position(|&column| column == output)?;
            Some(union.branches.iter().flat_map(|branch| self.stored_columns(self.expression_of(branch[at]))).collect())
        });
        of_branches.unwrap_or_default()
    }

    fn new_region(&mut self, nesting: Nesting) -> Nesting {
        self.region_count += 1;
        Nesting { region: self.region_count, ..nesting }
    }

    fn new_block(&mut self, nesting: Nesting) -> Nesting {
        let inner = self.new_region(nesting);
        Nesting { block: inner.region, ..inner }
    }

    /// Adds all at and below an operator, its inputs first.
    #[recursive]
    fn visit(&mut self, node: Id, nesting: Nesting, facts: &[Facts]) {
        let rel = self.query.rels[node].clone();
        for (nth, &input) in rel.inputs().iter().enumerate() {
            let inner = self.nesting_of_input(&rel, nth, nesting);
            self.visit(input, inner, facts);
        }
        self.add_outputs(&rel, node, nesting);
        self.add_bindings(&rel);
        let Some(condition) = rel.condition() else { return };
        let kind = if let Rel::Join { kind, .. } = rel { kind } else { JoinKind::Inner };
        for written in self.symbols().conjuncts(condition) {
            let scalar = self.written_out(written);
            self.terms.push(Conjunct { scalar, written, node, kind, items: self.items_of(scalar), nesting });
        }
        for (&input, is_padded) in rel.inputs().iter().zip([kind == JoinKind::Full, kind.pads_right()]) {
            if is_padded {
                self.forget_padded_expressions(&facts[usize::from(input)]);
            }
        }
    }

    /// An outer join pads a column with NULL even where its expression, such as `1` or a COALESCE, would have a value.
    fn forget_padded_expressions(&mut self, padded: &Facts) {
        for column in padded.columns.iter() {
            let Some(&expression) = self.expressions.get(&column) else { continue };
            let own = self.symbols()[expression].columns.iter().filter(|&read| !padded.outer.contains(read)).collect();
            if !self.symbols().is_null_when(expression, &own) {
                self.computed_columns.remove(column);
                self.expressions.remove(&column);
            }
        }
    }

    fn nesting_of_input(&mut self, rel: &Rel, nth: usize, own: Nesting) -> Nesting {
        match rel {
            Rel::View { .. } => Nesting { is_in_view: true, ..own },
            Rel::Filter { .. } | Rel::Project { .. } | Rel::Keep { .. } | Rel::Join { kind: JoinKind::Inner, .. } => {
                own
            }
            Rel::Join { kind, .. } if nth == 0 && *kind != JoinKind::Full => own,
            Rel::Join { kind: JoinKind::Left | JoinKind::Full, .. } => self.new_region(own),
            Rel::Aggregate { grouping, .. } if !grouping.keys.is_empty() => self.new_region(own),
            Rel::Window { .. } | Rel::Rollup { .. } | Rel::Sample { .. } => self.new_region(own),
            _ => self.new_block(own),
        }
    }

    /// Notes who owns the columns that an operator makes other than by a binding, and adds it if it is an item.
    fn add_outputs(&mut self, rel: &Rel, node: Id, nesting: Nesting) {
        let (source, columns): (_, Vec<ColumnId>) = match rel {
            &Rel::Scan(source) => (Some(source), self.symbols()[source].columns.iter().collect()),
            Rel::UnionAll { union, .. } => (None, union.outputs.clone()),
            Rel::Shared(reader) => {
                self.copies.extend(reader.columns.iter().copied());
                (None, reader.columns.iter().map(|&(own, _)| own).collect())
            }
            Rel::Rollup { rollup, .. } => {
                for &(key, input) in &rollup.keys {
                    self.owners.insert(key, self.items_of(self.symbols().read(input)));
                }
                return;
            }
            _ => return,
        };
        self.owners.extend(columns.into_iter().map(|column| (column, vec![self.items.len()])));
        self.items.push(FromItem { source, node, nesting });
    }

    fn add_bindings(&mut self, rel: &Rel) {
        // Any other binding is the call of an aggregate or a window function.
        let is_projection = matches!(rel, Rel::Project { .. });
        for binding in rel.bindings() {
            let scalar = self.written_out(binding.scalar);
            let mut owners = self.items_of(scalar);
            // COUNT(*) reads no column, yet belongs to what it counts.
            if !is_projection && owners.is_empty() {
                owners.extend(self.items.len().checked_sub(1));
            }
            self.owners.insert(binding.column, owners);
            if is_projection && self.symbols()[scalar].size <= MOST_OPERATORS {
                self.computed_columns.insert(binding.column);
                self.expressions.insert(binding.column, scalar);
            }
        }
    }

    fn written_out(&mut self, scalar: ScalarId) -> ScalarId {
        let expressions = &self.expressions;
        self.query.symbols.substitute(scalar, &self.computed_columns, &|_, column| expressions[&column])
    }
}
