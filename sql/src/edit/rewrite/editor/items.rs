//! The edit of a select list, or of the values that DML assigns.

use itertools::Itertools;

use super::{Aligned, Editor, Outputs};
use crate::edit::rewrite::outline::{BlockId, Item, Node, Outline, likest};
use crate::edit::rewrite::text::tokens::indented;
use crate::text::lexer;
use crate::text::names::name;
use crate::text::wrapping::LINE_WIDTH;

/// The item of `among` that stands for one at a position of another list.
pub fn counterpart<'b>(item: &Item, position: usize, among: &'b [Item], outputs: Outputs) -> Option<&'b Item> {
    let has_name = |other: &&Item| other.field.name == item.field.name && !item.field.name.as_str().is_empty();
    let has_key = |other: &&Item| other.value.key == item.value.key;
    if outputs == Outputs::ByName {
        return among.iter().find(has_name).or_else(|| among.iter().find(has_key));
    }
    // The printer leaves out the columns of a union that nobody reads, and may sort those that DML assigns.
    let in_place = among.get(position);
    in_place.filter(has_key).or(in_place.filter(has_name)).or_else(|| among.iter().find(has_name)).or(in_place)
}

fn starts(items: &[Item]) -> Vec<usize> {
    items.iter().map(|item| item.tokens.start).dedup().collect()
}

/// The user's item that one of the rewrite comes from. `before` is the base's.
fn origin<'o>(
    own: &'o [Item],
    wanted: &Item,
    position: usize,
    before: Option<&Item>,
    outputs: Outputs,
) -> Option<&'o Item> {
    let named = counterpart(wanted, position, own, outputs);
    let Some(before) = before else { return named };
    let agrees = |item: &&Item| {
        item.value.key == before.value.key
            || (item.field.name == before.field.name && !item.field.name.as_str().is_empty())
    };
    named.filter(agrees).or_else(|| own.iter().find(|item| item.value.key == before.value.key)).or(named)
}

/// Whether two expressions have one operator, and so can be edited operand by operand.
#[recursive::recursive]
fn has_same_shape(own: &Node, wanted: &Node) -> bool {
    // What a shorthand only implies has no text to replace.
    let can_become =
        |(own, wanted): (&Node, &Node)| !own.tokens.is_empty() || own.key == wanted.key || has_same_shape(own, wanted);
    own.operator == wanted.operator
        && own.operands.len() == wanted.operands.len()
        && !own.operands.is_empty()
        && own.operands.iter().zip(&wanted.operands).all(can_become)
}

impl Editor<'_> {
    pub fn replace_items(&mut self, blocks: Aligned) -> Option<()> {
        let own = &self.written.blocks[blocks.written].items;
        let wanted = &self.new.blocks[blocks.new].items;
        let items: Vec<String> =
            wanted.iter().map(|item| self.spelled(&item.tokens, blocks.written)).collect::<Option<_>>()?;
        let list = own.first()?.tokens.start..own.last()?.tokens.end;
        let text = &self.written.text;
        let on_one_line = items.join(", ");
        let fits = !on_one_line.contains('\n') && text.column(list.start).len() + on_one_line.len() <= LINE_WIDTH;
        if fits && text.is_one_line(&list) {
            self.draft.replace_exactly(&list, &on_one_line);
        } else {
            let first = indented(&items[0], text.indent(list.start), "\n");
            self.draft.replace_exactly(&list, &(first + &self.continuation(&starts(own), ",", &items[1..])));
        }
        self.draft.mark_as_final(&list);
        Some(())
    }

    pub fn edit_items(&mut self, blocks: Aligned, outputs: Outputs) -> Option<()> {
        let block = &self.written.blocks[blocks.written];
        let own = &block.items;
        let base = self.versions.base.zip(blocks.base).map(|(base, block)| (base, &base.blocks[block].items));
        let mut added = Vec::new();
        let all_wanted = &self.new.blocks[blocks.new].items;
        for (position, wanted) in all_wanted.iter().enumerate() {
            let before = base.and_then(|(_, items)| counterpart(wanted, position, items, outputs));
            // A key does not tell which rows an aggregate takes, so an item that another has by name is that one's.
            let is_free = |item: &&Item| {
                outputs != Outputs::ByName
                    || item.field.name == wanted.field.name
                    || all_wanted.iter().all(|other| other.field.name != item.field.name)
            };
            let before = before.filter(is_free);
            let is_unchanged = before.is_some_and(|before| before.value.key == wanted.value.key);
            let Some(item) = origin(own, wanted, position, before, outputs).filter(is_free) else {
                if !is_unchanged {
                    added.push(self.spelled(&wanted.tokens, blocks.written)?);
                }
                continue;
            };
            let is_unchanged = is_unchanged || item.value.key == wanted.value.key;
            if item.is_starred || (is_unchanged && !self.reads_removed(&item.value)) {
                continue;
            }
            // Several new columns may have one key, and then the rewrite's item tells which is meant.
            let is_sure = !item.value.is_column() || (item.value.tokens.len() == 1 && !wanted.has_alias());
            let is_repairable = is_unchanged && is_sure && self.can_be_repaired(&item.value.tokens);
            let before = base.zip(before).map(|((base, _), before)| (base, &before.value));
            if !is_repairable && self.edit_subqueries_of_item(&item.value, &wanted.value, before).is_none() {
                self.edit_expression(&item.value, &wanted.value, blocks.written)?;
            }
        }
        // A new column of a derived table takes the place of one that the rewrite no longer reads.
        let has = |items: &[Item], item: &Item| counterpart(item, 0, items, Outputs::ByName).is_some();
        let is_obsolete = |item: &&Item| base.is_some_and(|(_, items)| has(items, item)) && !has(all_wanted, item);
        let obsolete = own.iter().filter(|item| outputs == Outputs::ByName && !item.is_starred).filter(is_obsolete);
        for item in obsolete.take(added.len()).collect_vec() {
            self.draft.replace(&item.tokens, &added.remove(0));
            self.draft.mark_as_final(&item.tokens);
        }
        if !added.is_empty() {
            self.draft.append(
                own.last().filter(|_| block.is_select)?.tokens.end,
                &self.continuation(&starts(own), ",", &added),
            );
        }
        Some(())
    }

    /// Edits the subqueries of an item, if it has changed in nothing else.
    fn edit_subqueries_of_item(&mut self, own: &Node, wanted: &Node, before: Option<(&Outline, &Node)>) -> Option<()> {
        let (base, before) = before.filter(|(_, before)| before.frame == wanted.frame && before.key != wanted.key)?;
        let own_queries = own.subqueries();
        self.attempt(|editor| {
            for (new, before) in wanted.subqueries().into_iter().zip(before.subqueries()) {
                let own = own_queries.iter().map(|&query| (query, &editor.written.queries[query].contents));
                let written = likest(&base.queries[before].contents, own)?;
                editor.edit_query(Aligned { written, new, base: Some(before) }, Outputs::ByPosition)?;
            }
            Some(())
        })
    }

    /// Replaces the smallest parts of an expression that differ.
    #[recursive::recursive]
    fn edit_expression(&mut self, own: &Node, wanted: &Node, block: BlockId) -> Option<()> {
        if own.key == wanted.key && !self.reads_removed(own) {
            return Some(());
        }
        if has_same_shape(own, wanted) {
            let mut pairs = own.operands.iter().zip(&wanted.operands);
            return pairs.try_for_each(|(own, wanted)| self.edit_expression(own, wanted, block));
        }
        let sql = self.spelled(&wanted.tokens, block)?;
        let text = &self.written.text;
        if sql.eq_ignore_ascii_case(text.slice(&own.tokens)) {
            // The same words may now name the column of another entry, and must not be taken for an orphan.
            self.draft.replace_exactly(&own.tokens, text.slice(&own.tokens));
        } else if wanted.subqueries().is_empty() {
            self.draft.replace_exactly(&own.tokens, &indented(&sql, &text.column(own.tokens.start), "\n"));
        } else {
            self.draft.replace(&own.tokens, &sql);
        }
        Some(())
    }

    pub fn reads_removed(&self, node: &Node) -> bool {
        self.written.entries_read(&node.tokens).any(|entry| self.removed.contains(&entry))
    }

    /// Gives an alias to each item that had its name from a column that it no longer is, and takes it from each that is
    /// now a column of that name.
    pub fn keep_item_names(&mut self, block: BlockId) {
        let own = &self.written.blocks[block];
        let names_columns = self.written.queries.iter().any(|query| query.branches[0] == block);
        for item in
            own.items.iter().filter(|item| own.is_select && self.draft.stands_alone(&item.value.tokens)).collect_vec()
        {
            let sql = self.draft.text_of(&item.value.tokens);
            if sql == self.written.text.slice(&item.value.tokens) {
                continue;
            }
            let own_name = name(&item.field.name);
            let is_named = match lexer::spellings(&sql).collect_vec()[..] {
                [column] | [_, ".", column] => column.eq_ignore_ascii_case(&own_name),
                _ => false,
            };
            if item.has_alias() && is_named {
                self.draft.replace_exactly(&item.tokens, &sql);
            } else if !item.has_alias() && item.value.is_column() && !is_named && names_columns {
                self.draft.replace_exactly(&item.tokens, &format!("{sql} {} {own_name}", self.keyword("AS")));
            }
        }
    }
}
