//! From a syntax tree to its outline. `sources.rs` has the part for FROM, and `expressions.rs` that for expressions.

use bumpalo::Bump;
use itertools::Itertools;
use spoolcast_algebra::Name;
use spoolcast_catalog::Catalog;

use super::{
    Block, BlockId, Clause, Contents, Entry, Field, Item, Join, Node, Outline, QueryId, QueryOutline, WithEntry, key_of,
};
use crate::ast::{
    Assignment, Candidates, DmlTarget, Expr, ExprKind, Ident, ObjectName, OrderKey, Query, QueryBody, Select,
    SelectItem, Source, Statement,
};
use crate::edit::rewrite::text::tokens::{TokenText, Tokens};
use crate::error::Span;
use crate::parse;

/// In their usual order.
pub const CLAUSE_WORDS: [&str; 8] = ["FROM", "WHERE", "GROUP", "HAVING", "QUALIFY", "SAMPLE", "EXPAND", "ORDER"];

pub struct Outliner<'a, 'c> {
    pub outline: Outline<'a>,
    /// Tells which columns tables have. Without it, only qualified columns are traced to their tables.
    pub catalog: Option<&'c Catalog>,
    /// The span of each entry of FROM, after those inside it.
    pub entry_spans: Vec<Span>,
    /// The WITH queries in sight.
    pub named: Vec<(Name, QueryId, Vec<Field>)>,
}

/// `None` if the statement has no query, or has a part that edits do not know.
pub fn outline<'a>(text: &'a str, catalog: Option<&Catalog>) -> Option<Outline<'a>> {
    let arena = Bump::new();
    let (request, survey) = parse::survey(&arena, text).ok()?;
    let text = TokenText::new(text);
    let body = text.within(request.body);
    let outline = Outline {
        names: survey.names.iter().map(|name| text.within(name.span).start).collect(),
        text,
        queries: Vec::new(),
        blocks: Vec::new(),
        entries: Vec::new(),
        terms: Vec::new(),
        references: Vec::new(),
        body_start: body.start,
    };
    let mut outliner = Outliner { outline, catalog, entry_spans: survey.source_spans, named: Vec::new() };
    outliner.statement(&request.statement, body)?;
    outliner.outline.references.sort_by_key(|reference| reference.tokens.start);
    Some(outliner.outline)
}

impl Outliner<'_, '_> {
    pub fn tokens(&self, span: Span) -> Tokens {
        self.outline.text.within(span)
    }

    fn statement(&mut self, statement: &Statement, tokens: Tokens) -> Option<QueryId> {
        let block = match *statement {
            Statement::Select(query) => return self.query(query, None),
            Statement::Insert(insert) => {
                let Candidates::Query(query) = insert.rows else { return None };
                return self.query(query, None);
            }
            Statement::CreateTable(table) => {
                let Source::Derived { query, .. } = table.copy?.source else { return None };
                return self.query(query, None);
            }
            Statement::Update(update) => self.change(&update.target, update.assignments, tokens.clone())?,
            Statement::Delete(target) => self.change(target, &[], tokens.clone())?,
            Statement::Merge(merge) => {
                let target = DmlTarget { table: merge.table, alias: merge.alias, from: &[merge.source], filter: None };
                let block = self.change(&target, merge.update, tokens.clone())?;
                if let Some(Candidates::List(values)) = merge.insert.map(|insert| insert.rows) {
                    values.iter().try_for_each(|value| self.item(block, value, Name::default()))?;
                }
                let target = *self.outline.blocks[block].entries.last()?;
                self.terms(block, Clause::On(target), Some(&merge.on))?;
                block
            }
            _ => return None,
        };
        self.finish_block(block);
        Some(self.finish_query(QueryOutline { tokens, branches: vec![block], ..QueryOutline::default() }))
    }

    fn change(&mut self, target: &DmlTarget, assignments: &[Assignment], tokens: Tokens) -> Option<BlockId> {
        let block = self.start_block(tokens, None);
        target.from.iter().try_for_each(|source| self.source(block, source, Join::Listed))?;
        let label = target.alias.unwrap_or(target.table.name).name();
        let listed =
            self.outline.blocks[block].entries.iter().find(|&&entry| self.outline.entries[entry].label == label);
        match listed {
            Some(&entry) => self.outline.entries[entry].join = Join::Fixed,
            None => {
                let source = Source::Named { name: target.table, alias: target.alias, columns: &[] };
                self.source(block, &source, Join::Fixed)?;
            }
        }
        assignments.iter().try_for_each(|(column, value)| self.item(block, value, column.name()))?;
        self.terms(block, Clause::Where, target.filter)?;
        Some(block)
    }

    #[recursive::recursive]
    pub fn query(&mut self, query: &Query, outer: Option<BlockId>) -> Option<QueryId> {
        let named_outside = self.named.len();
        let mut outline = QueryOutline { tokens: self.tokens(query.span), ..QueryOutline::default() };
        // Teradata also takes WITH queries that read later ones.
        let reads_later = query.with.iter().array_combinations().any(|[earlier, later]| {
            self.tokens(earlier.query.span).any(|at| later.name.is(self.outline.text.token(at)))
                && !self.tokens(later.query.span).any(|at| earlier.name.is(self.outline.text.token(at)))
        });
        let mut with = query.with.iter().collect_vec();
        if reads_later {
            with.reverse();
        }
        for named in with {
            let id = self.query(named.query, None)?;
            self.named.push((named.name.name(), id, self.fields_of(id, named.columns)));
            let tokens = self.tokens(named.name.span).start..self.tokens(named.query.span).end + 1;
            outline.with.push(WithEntry { name: named.name.name(), tokens, query: id });
        }
        outline.with.sort_by_key(|entry| entry.tokens.start);
        self.branches(query, outer, &mut outline.branches)?;
        self.named.truncate(named_outside);
        for &branch in &outline.branches[..outline.branches.len() - 1] {
            let text = &self.outline.text;
            let start = (self.outline.blocks[branch].tokens.end..).find(|&at| text.token(at) != ")")?;
            outline.operators.push(start..start + 1 + usize::from(text.is_any(start + 1, &["ALL", "DISTINCT"])));
        }
        Some(self.finish_query(outline))
    }

    fn branches(&mut self, query: &Query, outer: Option<BlockId>, branches: &mut Vec<BlockId>) -> Option<()> {
        let operands = match query.body {
            QueryBody::Select(select) => {
                branches.push(self.select(select, query.order, outer)?);
                return Some(());
            }
            QueryBody::Set { operands, .. } => operands,
            QueryBody::Nested(inner) => std::slice::from_ref(inner),
        };
        if operands.iter().any(|operand| !operand.with.is_empty()) {
            return None;
        }
        operands.iter().try_for_each(|operand| self.branches(operand, outer, branches))
    }

    fn finish_query(&mut self, mut query: QueryOutline) -> QueryId {
        let branches = || query.branches.iter().map(|&branch| &self.outline.blocks[branch]);
        let operators = query.operators.iter().map(Tokens::len).collect_vec();
        query.key = key_of((branches().map(|block| block.key).collect_vec(), operators));
        query.contents = Contents::of(branches().map(|block| &block.contents));
        self.outline.queries.push(query);
        self.outline.queries.len() - 1
    }

    fn start_block(&mut self, tokens: Tokens, outer: Option<BlockId>) -> BlockId {
        let text = &self.outline.text;
        let starts = text.outermost(tokens.clone()).filter(|&at| text.is_any(at, &CLAUSE_WORDS));
        let clauses = starts.chain([tokens.end]).tuple_windows().map(|(start, end)| start..end).collect();
        self.outline.blocks.push(Block { tokens, outer, clauses, ..Block::default() });
        self.outline.blocks.len() - 1
    }

    fn select(&mut self, select: &Select, order: &[OrderKey], outer: Option<BlockId>) -> Option<BlockId> {
        let tokens = self.tokens(select.span);
        let block = self.start_block(tokens.clone(), outer);
        select.from.iter().try_for_each(|source| self.source(block, source, Join::Listed))?;
        for item in select.items {
            match *item {
                SelectItem::Star(table, span) => self.starred_items(block, table, span),
                SelectItem::Value(ref value, alias) => self.select_item(block, value, alias)?,
            }
        }
        self.terms(block, Clause::Where, select.filter)?;
        self.terms(block, Clause::Having, select.having)?;
        self.terms(block, Clause::Qualify, select.qualify)?;
        let group = self.grouping(block, select.group.unwrap_or_default())?;
        let order = order.iter().map(|key| self.key_or_ordinal(block, &key.value)).collect::<Option<_>>()?;

        let text = &self.outline.text;
        let top = select.top.map(|top| (text.slice(&text.within(top.count.span)), top.percent, top.ties));
        let distinct = tokens.clone().find(|&at| text.is_any(at, &["DISTINCT", "UNIQUE"]) && select.distinct);
        let own = &mut self.outline.blocks[block];
        let limit = key_of((top, select.sample.len()));
        let top = select.top.and_then(|top| {
            let keyword = text.within(top.count.span).start - 1;
            Some(keyword..own.items.first()?.tokens.start)
        });
        *own = Block { is_select: true, distinct, top, limit, group, order, ..std::mem::take(own) };
        self.finish_block(block);
        Some(block)
    }

    fn finish_block(&mut self, id: BlockId) {
        let Outline { blocks, entries, queries, terms, .. } = &mut self.outline;
        let block = &blocks[id];
        let own_entries = || block.entries.iter().map(|&entry| &entries[entry]);
        let entry_key = |entry: &Entry| {
            key_of((entry.join == Join::Left, &entry.contents.tables, entry.query.map(|query| queries[query].key)))
        };
        let own_terms = block.terms.iter().flat_map(|&term| terms[term].keys.clone()).sorted_unstable().collect_vec();
        let key = key_of((
            (block.distinct.is_some(), block.limit, &own_terms),
            block.items.iter().map(|item| item.value.key).collect_vec(),
            own_entries().map(entry_key).sorted_unstable().collect_vec(),
            block.group.iter().map(|node| node.key).sorted_unstable().collect_vec(),
        ));
        let own = Contents { tables: Vec::new(), terms: own_terms };
        let of_subqueries = block.subqueries.iter().map(|&query| &queries[query].contents);
        let contents = Contents::of(own_entries().map(|entry| &entry.contents).chain(of_subqueries).chain([&own]));
        blocks[id].key = key;
        blocks[id].contents = contents;
    }

    fn select_item(&mut self, block: BlockId, value: &Expr, alias: Option<Ident>) -> Option<()> {
        let mut inner = value;
        let mut name = alias;
        while let ExprKind::Cast(operand, attributes) = inner.kind {
            name = name.or(attributes.named);
            inner = operand;
        }
        if let ExprKind::Column(_, column) = inner.kind {
            name = name.or(Some(column));
        }
        self.item(block, value, name.map(|name| name.name()).unwrap_or_default())?;
        let Outline { blocks, text, .. } = &mut self.outline;
        let own = &mut blocks[block];
        let list_end = own.clauses.first().map_or(own.tokens.end, |clause| clause.start);
        let item = own.items.last_mut()?;
        item.tokens.end =
            text.outermost(item.tokens.end..list_end).find(|&at| text.token(at) == ",").unwrap_or(list_end);
        Some(())
    }

    fn item(&mut self, block: BlockId, value: &Expr, name: Name) -> Option<()> {
        let earlier = self.outline.references.len();
        let value = self.node(block, value)?;
        let origins = self.outline.references[earlier..].iter().flat_map(|reference| &reference.field.origins);
        let field = Field { name, key: value.key, origins: origins.copied().sorted_unstable().dedup().collect() };
        self.outline.blocks[block].items.push(Item { tokens: value.tokens.clone(), value, field, is_starred: false });
        Some(())
    }

    fn starred_items(&mut self, block: BlockId, table: Option<&ObjectName>, span: Span) {
        let tokens = self.tokens(span);
        let Outline { blocks, entries, .. } = &mut self.outline;
        let Block { items, entries: own, .. } = &mut blocks[block];
        let starred = own.iter().map(|&entry| &entries[entry]);
        let starred = starred.filter(|entry| table.is_none_or(|table| table.name.is(entry.label.as_str())));
        for field in starred.flat_map(|entry| &entry.fields) {
            let value = Node { tokens: tokens.clone(), key: field.key, ..Node::default() };
            items.push(Item { tokens: tokens.clone(), value, field: field.clone(), is_starred: true });
        }
    }
}
