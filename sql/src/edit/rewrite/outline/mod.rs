//! A statement as the parts that an edit keeps or changes. Each has its tokens, and a key for what it means.
//!
//! A column's key is that of the table's column, or of the expression, that it comes from. So a term has one key above
//! and below a derived table, however it is qualified. Equal keys are good evidence and no proof.

mod constants;
mod contents;
mod expressions;
mod outlining;
mod sources;

use std::hash::{BuildHasher, Hash};

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};
use spoolcast_algebra::Name;

use crate::edit::rewrite::text::tokens::{TokenText, Tokens};
pub use contents::{Contents, likest, shared_percent};
pub use expressions::key_of_both;
pub use outlining::{CLAUSE_WORDS, outline};

pub type Key = u64;

pub fn key_of(parts: impl Hash) -> Key {
    // The hash alone is nearly linear, so keys of keys would collide.
    let hash = FxBuildHasher.hash_one(parts);
    FxBuildHasher.hash_one((hash ^ (hash >> 29)).swap_bytes())
}

/// Places in the lists of an [`Outline`].
pub type QueryId = usize;
pub type BlockId = usize;
pub type EntryId = usize;
pub type TermId = usize;

pub struct Outline<'a> {
    pub text: TokenText<'a>,
    /// The statement's own is the last. An UPDATE, DELETE or MERGE is a query of one block.
    pub queries: Vec<QueryOutline>,
    pub blocks: Vec<Block>,
    pub entries: Vec<Entry>,
    pub terms: Vec<Term>,
    /// In the order of the text.
    pub references: Vec<Reference>,
    /// The tokens that are names, and so no keywords.
    pub names: FxHashSet<usize>,
    /// Where the statement starts, after EXPLAIN, USING and LOCKING.
    pub body_start: usize,
}

/// One SELECT, or several with set operators between them.
#[derive(Default)]
pub struct QueryOutline {
    pub tokens: Tokens,
    pub with: Vec<WithEntry>,
    pub branches: Vec<BlockId>,
    /// UNION or its like, with any ALL, after each branch but the last.
    pub operators: Vec<Tokens>,
    pub key: Key,
    pub contents: Contents,
}

pub struct WithEntry {
    pub name: Name,
    pub tokens: Tokens,
    pub query: QueryId,
}

#[derive(Default)]
pub struct Block {
    pub tokens: Tokens,
    pub is_select: bool,
    /// The block in whose expressions it stands, or else that of the derived table that it is.
    pub outer: Option<BlockId>,
    pub distinct: Option<usize>,
    pub top: Option<Tokens>,
    /// The key of its TOP and SAMPLE.
    pub limit: Key,
    /// The select list with each `*` spelled out, or the values that DML assigns.
    pub items: Vec<Item>,
    pub entries: Vec<EntryId>,
    pub terms: Vec<TermId>,
    pub group: Vec<Node>,
    pub order: Vec<Node>,
    /// The clauses from FROM on, each with its first word.
    pub clauses: Vec<Tokens>,
    /// Those in its own expressions.
    pub subqueries: Vec<QueryId>,
    pub key: Key,
    pub contents: Contents,
}

pub struct Item {
    /// With its alias.
    pub tokens: Tokens,
    pub value: Node,
    pub field: Field,
    pub is_starred: bool,
}

/// A column that an entry of FROM gives.
#[derive(Clone)]
pub struct Field {
    pub name: Name,
    pub key: Key,
    /// The keys of the tables' columns that it is computed from.
    pub origins: Vec<Key>,
}

/// A table, view, derived table or reader of a WITH query in FROM.
pub struct Entry {
    /// With its alias.
    pub tokens: Tokens,
    /// The comma or the words of the join before it.
    pub lead: Tokens,
    /// The token after its ON clause, or after itself.
    pub end: usize,
    pub join: Join,
    pub block: BlockId,
    pub label: Name,
    /// The name of what it reads, unless that is a derived table.
    pub table: Option<Name>,
    pub query: Option<QueryId>,
    pub fields: Vec<Field>,
    pub contents: Contents,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Join {
    /// It is the first of FROM, or follows a comma.
    Listed,
    Inner,
    Left,
    /// It is the target of DML, or part of a right, full or nested join, and an edit leaves it where it is.
    Fixed,
}

/// One of the conditions that AND joins in a clause.
pub struct Term {
    pub node: Node,
    /// BETWEEN has two.
    pub keys: Vec<Key>,
    pub block: BlockId,
    pub clause: Clause,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clause {
    On(EntryId),
    Where,
    Having,
    Qualify,
}

/// An expression.
#[derive(Clone, Default)]
pub struct Node {
    /// With any parentheses. They are empty for what a shorthand only implies, as ZEROIFNULL does its zero.
    pub tokens: Tokens,
    /// The key of its operator alone.
    pub operator: Key,
    pub key: Key,
    /// Its key if all subqueries were alike.
    pub frame: Key,
    /// Its key if all columns were alike.
    pub pattern: Key,
    pub operands: Vec<Node>,
    pub subquery: Option<QueryId>,
}

/// A column's name in an expression.
pub struct Reference {
    pub tokens: Tokens,
    pub block: BlockId,
    /// `None` for an alias of the select list, and for what no entry has.
    pub entry: Option<EntryId>,
    pub field: Field,
}

impl Entry {
    pub fn has_alias(&self) -> bool {
        self.table.as_ref() != Some(&self.label)
    }
}

impl Item {
    pub fn has_alias(&self) -> bool {
        self.tokens != self.value.tokens
    }
}

impl Node {
    /// Itself and its operands at any depth, each before its own.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|node| waiting.extend(node.operands.iter().rev())))
    }

    pub fn subqueries(&self) -> Vec<QueryId> {
        self.parts().filter_map(|part| part.subquery).collect()
    }
}

impl Outline<'_> {
    pub fn root(&self) -> QueryId {
        self.queries.len() - 1
    }

    pub fn references_in(&self, tokens: &Tokens) -> &[Reference] {
        let first_from = |at: usize| self.references.partition_point(|reference| reference.tokens.start < at);
        &self.references[first_from(tokens.start)..first_from(tokens.end)]
    }

    /// The entries whose columns some tokens name.
    pub fn entries_read(&self, tokens: &Tokens) -> impl Iterator<Item = EntryId> {
        self.references_in(tokens).iter().filter_map(|reference| reference.entry)
    }

    /// The expressions that are part of no other in their block.
    pub fn expressions(&self) -> impl Iterator<Item = &Node> {
        self.blocks.iter().flat_map(|block| {
            let items = block.items.iter().map(|item| &item.value);
            let terms = block.terms.iter().map(|&term| &self.terms[term].node);
            items.chain(terms).chain(&block.group).chain(&block.order)
        })
    }

    pub fn terms_in(&self, block: BlockId, clause: Clause) -> Vec<TermId> {
        self.blocks[block].terms.iter().copied().filter(|&term| self.terms[term].clause == clause).collect()
    }

    /// The block that names a query's columns.
    pub fn first_branch(&self, query: QueryId) -> &Block {
        &self.blocks[self.queries[query].branches[0]]
    }

    /// The keys of the tables' columns that some tokens read, sorted.
    pub fn origins(&self, tokens: &Tokens) -> Vec<Key> {
        let origins = self.references_in(tokens).iter().flat_map(|reference| &reference.field.origins);
        origins.copied().sorted_unstable().dedup().collect()
    }

    pub fn clause(&self, block: BlockId, keyword: &str) -> Option<&Tokens> {
        self.blocks[block].clauses.iter().find(|clause| self.text.is_any(clause.start, &[keyword]))
    }

    /// A block and those whose entries it can name, the innermost first.
    pub fn scopes(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(block), |&inner| self.blocks[inner].outer)
    }

    /// The blocks that an entry's rows come through, at any depth.
    pub fn blocks_under(&self, entry: EntryId) -> Vec<BlockId> {
        let mut found: Vec<BlockId> = Vec::new();
        let mut waiting = vec![entry];
        while let Some(entry) = waiting.pop() {
            for &block in self.entries[entry].query.iter().flat_map(|&query| &self.queries[query].branches) {
                if !found.contains(&block) {
                    found.push(block);
                    waiting.extend(&self.blocks[block].entries);
                }
            }
        }
        found
    }

    /// Whether a term decides which rows an outer join pads, and not which rows there are.
    pub fn padded_by(&self, term: TermId) -> Option<EntryId> {
        match self.terms[term].clause {
            Clause::On(entry) if self.entries[entry].join != Join::Inner => Some(entry),
            _ => None,
        }
    }
}
