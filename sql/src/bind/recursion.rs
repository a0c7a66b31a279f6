//! Recursive views and WITH queries: a seed, and a step that reads the rows made so far.

use spoolcast_algebra::{Id, Recursion};

use super::from::rename;
use super::named::DefinitionState;
use super::{Binder, BoundQuery};
use crate::ast::{NamedQuery, QueryBody, SetOperator};
use crate::error::Result;

/// The query of a view or WITH query.
pub(super) struct BoundDefinition {
    /// All its rows or, if it is recursive, its seed.
    pub rows: BoundQuery,
    pub recursion: Option<Recursion>,
    /// Where the recursive step reads the definition itself.
    pub recursive_readers: Vec<Id>,
}

impl BoundDefinition {
    fn plain(rows: BoundQuery) -> Self {
        Self { rows, recursion: None, recursive_readers: Vec::new() }
    }
}

impl<'a> Binder<'a> {
    pub(super) fn definition(&mut self, definition: &'a NamedQuery<'a>) -> Result<BoundDefinition> {
        let NamedQuery { name, columns, query, recursive } = *definition;
        if recursive && matches!(query.body, QueryBody::Set { operator: SetOperator::Union, .. }) {
            return self.with(query.with, |binder| binder.recursive_union(definition));
        }
        let mut rows = self.query(query)?;
        rename(&mut rows.fields, columns, name.span)?;
        Ok(BoundDefinition::plain(rows))
    }

    /// The operands that read the definition make its step, and the others its seed. The first gives the types.
    fn recursive_union(&mut self, definition: &'a NamedQuery<'a>) -> Result<BoundDefinition> {
        let QueryBody::Set { all, operands: [first, rest @ ..], .. } = definition.query.body else {
            unreachable!("the definition is a union");
        };
        let span = definition.name.span;
        let mut first = self.set_operand(first)?;
        rename(&mut first.rows.fields, definition.columns, span)?;
        let types: Vec<_> = first.rows.fields.iter().map(|field| self.symbols[field.column].ty).collect();
        let recursing = DefinitionState::Recursing { seed: first.rows.fields.clone(), readers: Vec::new() };
        self.names.states.insert(definition, recursing);

        let mut seeds = vec![first];
        let mut steps = Vec::new();
        for query in rest {
            let earlier_reads = self.names.recursive_reads;
            let earlier_blocks = self.written_blocks();
            let operand = self.set_operand(query)?;
            if self.names.recursive_reads == earlier_reads {
                seeds.push(operand);
                continue;
            }
            let blocks = self.written_blocks() - earlier_blocks;
            self.check_recursive_statement(operand.rows.id, blocks, &self.readers_of(definition), operand.span);
            steps.push(operand);
        }
        let recursive_readers = self.readers_of(definition);
        self.names.states.insert(definition, DefinitionState::Open);

        if steps.is_empty() {
            let rows = self.union_all(seeds, None)?;
            return Ok(BoundDefinition::plain(if all { rows } else { self.distinct(rows) }));
        }
        if !all {
            return Err(span.unsupported("recursion by UNION without ALL, which Teradata lacks too,"));
        }
        let seed = self.union_all(seeds, Some(&types))?;
        let step = self.union_all(steps, Some(&types))?;
        let columns = step.fields.iter().map(|field| field.column).collect();
        Ok(BoundDefinition { rows: seed, recursion: Some(Recursion { root: step.id, columns }), recursive_readers })
    }

    /// Where a recursive definition that is being bound has read itself so far.
    fn readers_of(&self, definition: *const NamedQuery<'a>) -> Vec<Id> {
        match self.names.states.get(&definition) {
            Some(DefinitionState::Recursing { readers, .. }) => readers.clone(),
            _ => Vec::new(),
        }
    }
}
