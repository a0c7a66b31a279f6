//! Texts, replaced so that they keep their length, punctuation, case, order and common prefixes.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

/// A trie of the texts in capitals. The root is node 0.
#[derive(Clone, Debug, Default)]
pub(super) struct Texts {
    /// The node that a character leads to from another.
    nodes: FxHashMap<(usize, char), usize>,
    /// The characters that follow each node.
    children: FxHashMap<usize, BTreeSet<char>>,
}

impl Texts {
    pub fn learn(&mut self, text: &str) {
        text.chars().map(folded).fold(0, |node, character| {
            self.children.entry(node).or_default().insert(character);
            let next = self.nodes.len() + 1;
            *self.nodes.entry((node, character)).or_insert(next)
        });
    }

    /// Each letter or digit becomes its rank among those that follow the same prefix.
    pub fn replace(&self, text: &str) -> String {
        let mut node = Some(0);
        let replace = |character: char| {
            let key = folded(character);
            let siblings = node.and_then(|node| self.children.get(&node));
            node = node.and_then(|node| self.nodes.get(&(node, key)).copied());
            let first = match key {
                '0'..='9' => '0',
                'A'..='Z' => 'A',
                '\u{C0}'..='\u{FF}' => '\u{C0}',
                '\u{100}'.. => '\u{4E00}',
                _ => return character,
            };
            let from = if first == '\u{4E00}' { '\u{100}' } else { first };
            let rank = siblings.map_or(0, |siblings| siblings.range(from..key).count());
            let replaced = char::from_u32(u32::from(first) + rank as u32).unwrap_or(first);
            if character.is_lowercase() { replaced.to_lowercase().next().unwrap_or(replaced) } else { replaced }
        };
        text.chars().map(replace).collect()
    }
}

fn folded(character: char) -> char {
    spoolcast_algebra::Collation::CaseBlind.fold(character)
}
