//! The expressions of a rewrite that the user has written too, somewhere, and that keep the user's spelling.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::edit::rewrite::outline::{Key, Node, Outline, key_of_both};
use crate::edit::rewrite::text::tokens::Tokens;

/// One expression in both texts, without the parentheses around it.
pub struct Phrase {
    pub new: Tokens,
    pub written: Tokens,
}

/// By their first token in the rewrite.
#[derive(Default)]
pub struct Phrases(FxHashMap<usize, Vec<Phrase>>);

/// A column or a literal alone says too little of its type, and a subquery is a block of its own.
fn can_be_phrase(node: &&Node) -> bool {
    !node.operands.is_empty() && !node.tokens.is_empty() && node.subqueries().is_empty()
}

/// The keys of the columns that some tokens name. `None` if two entries have one, which then cannot tell them apart.
fn columns(outline: &Outline, tokens: &Tokens) -> Option<Vec<Key>> {
    let read = outline.references_in(tokens).iter().map(|reference| (reference.field.key, reference.entry));
    let keys = read.sorted_unstable().dedup().map(|(key, _)| key).collect_vec();
    keys.iter().all_unique().then_some(keys)
}

impl Phrases {
    pub fn of(written: &Outline, new: &Outline) -> Self {
        let mut spellings: FxHashMap<Key, &Node> = FxHashMap::default();
        for node in written.expressions().flat_map(Node::parts).filter(can_be_phrase) {
            spellings.entry(node.key).or_insert(node);
        }
        let nodes = || new.expressions().flat_map(Node::parts);
        // BETWEEN is printed as two conditions, among the others of its AND.
        let operands = nodes().filter(|node| node.is_and()).flat_map(|node| node.operands.iter().tuple_windows());
        let terms = new.terms.iter().tuple_windows().map(|(first, second)| (&first.node, &second.node));
        let neighbours = operands.chain(terms).filter(|(first, second): &(&Node, &Node)| {
            can_be_phrase(first) && can_be_phrase(second) && first.tokens.end + 1 == second.tokens.start
        });
        let pairs = neighbours.filter(|(first, _)| new.text.is_any(first.tokens.end, &["AND"]));
        let pairs = pairs.map(|(first, second)| (key_of_both(first, second), first.tokens.start..second.tokens.end));

        let mut phrases = Self::default();
        for (key, tokens) in nodes().filter(can_be_phrase).map(|node| (node.key, node.tokens.clone())).chain(pairs) {
            if let Some(&own) = spellings.get(&key)
                && columns(new, &tokens).is_some_and(|read| Some(read) == columns(written, &own.tokens))
            {
                // BETWEEN needs none of the parentheses that its halves are in.
                let new = if own.is_between() { tokens } else { new.text.unparenthesized(tokens) };
                let written = written.text.unparenthesized(own.tokens.clone());
                phrases.0.entry(new.start).or_default().push(Phrase { new, written });
            }
        }
        phrases
    }

    /// The longest that some tokens of the rewrite start with.
    pub fn starting(&self, tokens: &Tokens) -> Option<&Phrase> {
        let within = self.0.get(&tokens.start)?.iter().filter(|phrase| phrase.new.end <= tokens.end);
        within.max_by_key(|phrase| phrase.new.end)
    }
}
