//! Texts, replaced so that they keep their length, punctuation, case, order and common prefixes.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

const ROOT: usize = 0;

/// A trie of the texts in capitals.
#[derive(Clone, Debug, Default)]
pub(super) struct TextTrie {
    /// The node that a character leads to from another.
    nodes: FxHashMap<(usize, char), usize>,
    /// The characters that follow each node.
    children: FxHashMap<usize, BTreeSet<char>>,
}

impl TextTrie {
    pub fn learn(&mut self, text: &str) {
        let mut node = ROOT;
        for character in text.chars().map(folded) {
            self.children.entry(node).or_default().insert(character);
            let new_node = self.nodes.len() + 1;
            node = *self.nodes.entry((node, character)).or_insert(new_node);
        }
    }

    /// Each letter or digit becomes its rank among those that follow the same prefix.
    pub fn replace(&self, text: &str) -> String {
        let mut replaced = String::with_capacity(text.len());
        // `None` past the end of what has been learned.
        let mut node = Some(ROOT);
        for character in text.chars() {
            replaced.push(by_rank(character, node.and_then(|node| self.children.get(&node))));
            node = node.and_then(|node| self.nodes.get(&(node, folded(character))).copied());
        }
        replaced
    }
}

/// A character's rank among the siblings of its class, as a character of that class and of its case.
fn by_rank(character: char, siblings: Option<&BTreeSet<char>>) -> char {
    let capital = folded(character);
    let (first_of_class, first_replacement) = match capital {
        '0'..='9' => ('0', '0'),
        'A'..='Z' => ('A', 'A'),
        '\u{C0}'..='\u{FF}' => ('\u{C0}', '\u{C0}'),
        // What LATIN lacks becomes ideographs, of which there are enough in a row, and none has a case.
        '\u{100}'.. => ('\u{100}', '\u{4E00}'),
        _ => return character,
    };
    let rank = siblings.map_or(0, |siblings| siblings.range(first_of_class..capital).count());
    let replaced = char::from_u32(u32::from(first_replacement) + rank as u32).unwrap_or(first_replacement);
    if character.is_lowercase() { replaced.to_lowercase().next().unwrap_or(replaced) } else { replaced }
}

fn folded(character: char) -> char {
    spoolcast_algebra::Collation::CaseBlind.fold(character)
}
