//! The outline of expressions: their keys, and what their names stand for.

use itertools::Itertools;
use spoolcast_algebra::Comparison;

use super::constants::{constant_key, number_key};
use super::outlining::Outliner;
use super::sources::stored_field;
use super::{BlockId, Clause, EntryId, Field, Key, Node, Reference, Term, key_of};
use crate::ast::{Call, Candidates, Case, Expr, ExprKind, Grouping, Ident, ObjectName, Query, TestOperator};
use crate::edit::rewrite::text::tokens::Tokens;
use crate::language::functions::usual_name;

/// The operator of AND and of OR, whose operands have no order.
fn connective(word: &str) -> Key {
    key_of(word)
}

/// `a > b` has the keys of `b < a`.
fn comparison(tokens: Tokens, comparison: Comparison, sides: [Node; 2]) -> Node {
    let either_way = |key: fn(&Node) -> Key| {
        let [left, right] = sides.each_ref().map(key);
        key_of((comparison, left, right)).min(key_of((comparison.flipped(), right, left)))
    };
    Node {
        tokens,
        operator: key_of(comparison),
        key: either_way(|side| side.key),
        frame: either_way(|side| side.frame),
        pattern: either_way(|side| side.pattern),
        operands: sides.into(),
        subquery: None,
    }
}

fn operation(tokens: Tokens, operator: Key, operands: Vec<Node>) -> Node {
    let has_order = ![connective("AND"), connective("OR"), connective("IN")].contains(&operator);
    let combined = |key: fn(&Node) -> Key| {
        let mut keys = operands.iter().map(key).collect_vec();
        if !has_order {
            keys.sort_unstable();
        }
        key_of((operator, keys))
    };
    let key = combined(|operand| operand.key);
    let frame = combined(|operand| operand.frame);
    let pattern = combined(|operand| operand.pattern);
    Node { tokens, operator, key, frame, pattern, operands, subquery: None }
}

/// The key of two conditions with AND between them. It is that of BETWEEN, if they are its halves.
pub fn key_of_both(first: &Node, second: &Node) -> Key {
    key_of((connective("AND"), vec![first.key.min(second.key), first.key.max(second.key)]))
}

/// The two comparisons that BETWEEN stands for, or else the node itself.
fn halves(node: &Node) -> Vec<Node> {
    match &node.operands[..] {
        [value, low, high] if node.is_between() => [(Comparison::Ge, low), (Comparison::Le, high)]
            .map(|(test, bound)| comparison(node.tokens.clone(), test, [value.clone(), bound.clone()]))
            .into(),
        _ => vec![node.clone()],
    }
}

fn test_key(test: TestOperator) -> Key {
    match test {
        TestOperator::Compare(comparison) => key_of(comparison),
        TestOperator::Like { negated, escape } => key_of(("LIKE", negated, escape.is_some())),
    }
}

impl Node {
    pub fn is_not_null_test(&self) -> bool {
        self.operator == key_of("NOT") && self.operands[0].operator == key_of("IS NULL")
    }

    pub fn is_and(&self) -> bool {
        self.operator == connective("AND")
    }

    pub fn is_between(&self) -> bool {
        self.operator == key_of("BETWEEN")
    }

    pub fn is_or(&self) -> bool {
        self.operator == connective("OR")
    }

    /// Whether it needs parentheses to stand beside AND, which binds more tightly.
    pub fn is_bare_or(&self) -> bool {
        self.is_or() && self.operands[0].tokens.start == self.tokens.start
    }

    pub fn sides_of_equality(&self) -> Option<[&Self; 2]> {
        let [left, right] = &self.operands[..] else { return None };
        (self.operator == key_of(Comparison::Eq)).then_some([left, right])
    }

    pub fn is_column(&self) -> bool {
        self.operator == key_of("column")
    }
}

impl Outliner<'_, '_> {
    pub fn terms(&mut self, block: BlockId, clause: Clause, condition: Option<&Expr>) -> Option<()> {
        let Some(condition) = condition else { return Some(()) };
        if let ExprKind::And(terms) = condition.kind {
            return terms.iter().try_for_each(|term| self.terms(block, clause, Some(term)));
        }
        let node = self.node(block, condition)?;
        let keys = halves(&node).iter().map(|half| half.key).collect();
        self.outline.blocks[block].terms.push(self.outline.terms.len());
        self.outline.terms.push(Term { node, keys, block, clause });
        Some(())
    }

    pub fn grouping(&mut self, block: BlockId, elements: &[Grouping]) -> Option<Vec<Node>> {
        let mut keys = Vec::new();
        for element in elements {
            match *element {
                Grouping::Keys(ref key) => keys.push(self.key_or_ordinal(block, key)?),
                Grouping::Rollup(rolled) | Grouping::Cube(rolled) => keys.extend(self.nodes(block, rolled)?),
                Grouping::Sets(sets) => keys.extend(self.grouping(block, sets)?),
            }
        }
        Some(keys)
    }

    /// A key of GROUP BY or ORDER BY. A number has the key of the item that it stands for.
    pub fn key_or_ordinal(&mut self, block: BlockId, key: &Expr) -> Option<Node> {
        let mut node = self.node(block, key)?;
        if let ExprKind::Number(number) = key.kind {
            node.key = self.outline.blocks[block].items.get(number.parse::<usize>().ok()?.checked_sub(1)?)?.value.key;
        }
        Some(node)
    }

    fn nodes<'e>(&mut self, block: BlockId, all: impl IntoIterator<Item = &'e Expr<'e>>) -> Option<Vec<Node>> {
        all.into_iter().map(|expr| self.node(block, expr)).collect()
    }

    #[recursive::recursive]
    pub fn node(&mut self, block: BlockId, expr: &Expr) -> Option<Node> {
        let tokens = self.tokens(expr.span);
        // The printer gives a literal the type of what it is compared with.
        if let Some(constant) = constant_key(expr) {
            return Some(operation(tokens, constant, Vec::new()));
        }
        let (operator, operands) = match expr.kind {
            ExprKind::Column(table, name) => return Some(self.column(block, table, name, tokens)),
            ExprKind::Subquery(query) => return self.subquery(block, query, tokens),
            ExprKind::Compare(TestOperator::Compare(test), [left, right]) => {
                return Some(comparison(tokens, test, [self.node(block, left)?, self.node(block, right)?]));
            }
            ExprKind::Number(number) => (key_of(number), Vec::new()),
            ExprKind::Text(text) | ExprKind::Temporal(_, text) => (key_of(("text", text.trim_end())), Vec::new()),
            ExprKind::Interval(text, fields) => (key_of((text, fields.first, fields.last)), Vec::new()),
            ExprKind::Bytes(bytes) => (key_of(bytes), Vec::new()),
            ExprKind::Parameter(name) => (key_of(name), Vec::new()),
            ExprKind::Null | ExprKind::Default => (key_of("NULL"), Vec::new()),
            ExprKind::Row(values) => (key_of("row"), self.nodes(block, values)?),
            ExprKind::Negate(operand) => (key_of("-"), self.nodes(block, [operand])?),
            ExprKind::Not(operand) => (key_of("NOT"), self.nodes(block, [operand])?),
            ExprKind::IsNull(operand) => (key_of("IS NULL"), self.nodes(block, [operand])?),
            ExprKind::Extract(field, operand) => (key_of(field), self.nodes(block, [operand])?),
            ExprKind::Binary(operator, sides) => (key_of(format!("{operator:?}")), self.nodes(block, sides)?),
            ExprKind::Compare(test, sides) => (test_key(test), self.nodes(block, sides)?),
            ExprKind::Between(parts) => {
                let between = operation(tokens.clone(), key_of("BETWEEN"), self.nodes(block, parts)?);
                return Some(Node { key: operation(tokens, connective("AND"), halves(&between)).key, ..between });
            }
            ExprKind::And(terms) => {
                let all = operation(tokens.clone(), connective("AND"), self.nodes(block, terms)?);
                let halves = all.operands.iter().flat_map(halves).collect();
                return Some(Node { key: operation(tokens, connective("AND"), halves).key, ..all });
            }
            ExprKind::Or(sides) => (connective("OR"), self.nodes(block, sides)?),
            ExprKind::Exists(query) => (key_of("EXISTS"), vec![self.subquery(block, query, self.tokens(query.span))?]),
            ExprKind::Quantified(quantified) => {
                let mut operands = self.nodes(block, [&quantified.left])?;
                match quantified.candidates {
                    Candidates::List(values) => operands.extend(self.nodes(block, values)?),
                    Candidates::Query(query) => operands.push(self.subquery(block, query, self.tokens(query.span))?),
                }
                let is_in = matches!(quantified.test, TestOperator::Compare(Comparison::Eq)) && !quantified.all;
                (if is_in { connective("IN") } else { key_of((test_key(quantified.test), quantified.all)) }, operands)
            }
            ExprKind::Case(case) => (key_of("CASE"), self.parts_of_case(block, case)?),
            ExprKind::Cast(operand, attributes) => {
                let to = attributes.data_type.map(|to| (to.name, to.size, to.scale));
                (key_of((to, attributes.format, attributes.title)), self.nodes(block, [operand])?)
            }
            ExprKind::Call(call) => self.call(block, call)?,
            ExprKind::Opaque(opaque) => (key_of(opaque.template), self.nodes(block, opaque.operands)?),
        };
        Some(operation(tokens, operator, operands))
    }

    /// Those of its searched form, which is how it is printed.
    fn parts_of_case(&mut self, block: BlockId, case: &Case) -> Option<Vec<Node>> {
        let subject = self.nodes(block, &case.operand)?.pop();
        let mut parts = Vec::new();
        for [when, then] in case.branches {
            let when = self.node(block, when)?;
            parts.push(match &subject {
                Some(subject) => comparison(Tokens::default(), Comparison::Eq, [subject.clone(), when]),
                None => when,
            });
            parts.push(self.node(block, then)?);
        }
        parts.extend(self.nodes(block, case.otherwise.iter().filter(|value| !matches!(value.kind, ExprKind::Null)))?);
        Some(parts)
    }

    /// The operator and operands of a call. A shorthand has those of what is printed for it.
    fn call(&mut self, block: BlockId, call: &Call) -> Option<(Key, Vec<Node>)> {
        let window = call.window.copied().unwrap_or_default();
        let sorted = window.order.iter().map(|key| &key.value);
        let written = call.arguments.iter().chain(window.partition).chain(sorted).chain(window.reset);
        let mut operands = self.nodes(block, written)?;
        let function = match usual_name(call.name) {
            field @ ("YEAR" | "MONTH" | "DAY" | "HOUR" | "MINUTE" | "SECOND") => {
                return Some((key_of(field), operands));
            }
            shorthand @ ("ZEROIFNULL" | "NULLIFZERO") => {
                operands.push(operation(Tokens::default(), number_key(0.0), Vec::new()));
                if shorthand == "ZEROIFNULL" { "COALESCE" } else { "NULLIF" }
            }
            other => other,
        };
        let descending = window.order.iter().map(|key| key.descending).collect_vec();
        let over = call.window.map(|_| (window.partition.len(), descending, window.rows));
        Some((key_of((function, call.distinct, over)), operands))
    }

    fn subquery(&mut self, block: BlockId, query: &Query, tokens: Tokens) -> Option<Node> {
        let id = self.query(query, Some(block))?;
        self.outline.blocks[block].subqueries.push(id);
        let key = self.outline.queries[id].key;
        Some(Node { key, pattern: key, subquery: Some(id), ..operation(tokens, key_of("subquery"), Vec::new()) })
    }

    fn column(&mut self, block: BlockId, table: Option<&ObjectName>, name: Ident, tokens: Tokens) -> Node {
        let (entry, field) = self.resolve(block, table, name).unwrap_or_else(|| {
            let as_printed = if name.is("DATE") { "CURRENT_DATE".into() } else { name.name() };
            (None, stored_field(&table.map(|table| table.name.name()).unwrap_or_default(), as_printed))
        });
        let key = field.key;
        let own_tokens = self.tokens(table.map_or(name.span, ObjectName::span).to(name.span));
        self.outline.references.push(Reference { tokens: own_tokens, block, entry, field });
        Node { key, frame: key, ..operation(tokens, key_of("column"), Vec::new()) }
    }

    fn resolve(&self, block: BlockId, table: Option<&ObjectName>, name: Ident) -> Option<(Option<EntryId>, Field)> {
        let is_named = |field: &&Field| name.is(field.name.as_str());
        for scope in self.outline.scopes(block).map(|scope| &self.outline.blocks[scope]) {
            for &id in &scope.entries {
                let entry = &self.outline.entries[id];
                match (table, entry.fields.iter().find(is_named)) {
                    (Some(table), _) if !table.name.is(entry.label.as_str()) => {}
                    (_, Some(field)) => return Some((Some(id), field.clone())),
                    (Some(_), None) => return Some((Some(id), stored_field(&entry.label, name.name()))),
                    (None, None) => {}
                }
            }
            if let Some(aliased) = scope.items.iter().map(|item| &item.field).find(is_named)
                && table.is_none()
            {
                return Some((None, aliased.clone()));
            }
        }
        None
    }
}
