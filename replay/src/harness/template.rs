//! Templates of SQL, expanded by choices. Smaller choices give simpler text, so that shrinking them
//! shrinks the statement. The syntax is described on [`Harness`](super::Harness).

use std::sync::LazyLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::oracle::scramble::scramble;

/// Past this many productions within one another, each takes its first alternative, which ends the recursion.
const DEEPEST: usize = 7;

/// Each production's alternatives, repeated by weight.
static GRAMMAR: LazyLock<FxHashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let (mut grammar, mut name) = (FxHashMap::<_, Vec<_>>::default(), "");
    for line in include_str!("grammar.txt").lines().filter(|line| !line.is_empty() && !line.starts_with("--")) {
        match line.trim_start().split_once(' ').and_then(|(weight, text)| Some((weight.parse().ok()?, text))) {
            Some((weight, text)) => grammar.entry(name).or_default().extend(std::iter::repeat_n(text, weight)),
            None => name = line,
        }
    }
    grammar
});

/// One byte picks evenly enough among this many items. More take a second.
const MOST_ITEMS_FOR_ONE_BYTE: usize = 64;

/// A pool of choices. Each decision takes the one that its place in the statement hashes to, so that making one part
/// simpler leaves the others as they are.
pub struct Choices<'a> {
    pub pool: &'a [u8],
    pub place: u64,
}

impl Choices<'_> {
    fn next(&mut self) -> usize {
        self.place = scramble(self.place);
        self.pool[self.place as usize % self.pool.len()].into()
    }

    /// One of some items; the first, for the smallest choice.
    pub fn pick<'i, T>(&mut self, items: &'i [T]) -> &'i T {
        let low_byte = if items.len() > MOST_ITEMS_FOR_ONE_BYTE { self.next() } else { 0 };
        let fraction = self.next() << u8::BITS | low_byte;
        &items[(fraction * items.len()) >> u16::BITS]
    }

    /// True about `percent` times in a hundred, and never for the smallest choice.
    pub fn chance(&mut self, percent: usize) -> bool {
        (255 - self.next()) * 100 < percent * 256
    }
}

/// What one template can refer to.
#[derive(Default)]
struct TemplateScope {
    aliases: Vec<String>,
    named: FxHashMap<String, String>,
    depth: usize,
}

pub struct Expander<'a> {
    pub choices: Choices<'a>,
    /// How many new names have been given out.
    pub names: usize,
}

impl Expander<'_> {
    /// The text that a template stands for, but for its lists of columns; an error names what is wrong with it.
    pub fn expand(&mut self, template: &str) -> Result<String, String> {
        self.text(template, &mut TemplateScope::default())
    }

    fn text(&mut self, mut rest: &str, scope: &mut TemplateScope) -> Result<String, String> {
        let mut text = String::new();
        // The choices within this text are apart from those after it, however many it takes.
        let place = self.choices.place;
        self.choices.place = !place;
        while let Some(at) = rest.find(['{', '$', '@']) {
            text += &rest[..at];
            let after_sign = &rest[at + 1..];
            let word_length =
                after_sign.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after_sign.len());
            let (word, after_word) = after_sign.split_at(word_length);
            let (expanded, remainder) = match &rest[at..=at] {
                "{" => self.alternative(after_sign, scope)?,
                "$" if let Some(chosen) = scope.named.get(word) => (chosen.clone(), after_word),
                "$" => self.production(word, after_word, scope)?,
                _ => (self.alias(word, scope)?, after_word),
            };
            text += &expanded;
            rest = remainder;
        }
        self.choices.place = scramble(place);
        Ok(text + rest)
    }

    /// What `@word` stands for: some of the aliases that the production was given, or else a new name.
    fn alias(&mut self, word: &str, scope: &mut TemplateScope) -> Result<String, String> {
        let alias = match word {
            "all" => return Ok(scope.aliases.join(" ")),
            "" if scope.aliases.is_empty() => None,
            "" => Some(self.choices.pick(&scope.aliases)),
            "first" => scope.aliases.first(),
            "last" => scope.aliases.last(),
            _ => {
                self.names += 1;
                Some(&*scope.named.entry(format!("@{word}")).or_insert_with(|| format!("{word}{}", self.names)))
            }
        };
        alias.cloned().ok_or_else(|| format!("no alias for `@{word}`"))
    }

    /// One of the alternatives that `text` starts with, and what follows their closing brace.
    fn alternative<'t>(&mut self, text: &'t str, scope: &mut TemplateScope) -> Result<(String, &'t str), String> {
        let (name, text) = match text.split_once(": ") {
            Some((name, text)) if name.chars().all(|c| c.is_ascii_lowercase()) => (Some(name), text),
            _ => (None, text),
        };
        let mut alternatives = Vec::new();
        let mut start = 0;
        let mut depth = 0;
        for (at, sign) in text.match_indices(['{', '|', '}']) {
            match (sign, depth) {
                ("{", _) => depth += 1,
                // `||` is SQL's concatenation.
                ("|", 0) if !text[at..].starts_with("||") && !text[..at].ends_with('|') => {
                    alternatives.push(&text[start..at]);
                    start = at + 1;
                }
                ("}", 0) => {
                    alternatives.push(&text[start..at]);
                    let chosen = *self.choices.pick(&alternatives);
                    let expanded = self.text(chosen, scope)?;
                    scope.named.extend(name.map(|name| (name.into(), expanded.clone())));
                    return Ok((expanded, &text[at + 1..]));
                }
                ("}", _) => depth -= 1,
                _ => {}
            }
        }
        Err(format!("a brace is not closed before `{text}`"))
    }

    /// A production on the aliases that `text` starts with, and what follows them.
    fn production<'t>(
        &mut self,
        name: &str,
        text: &'t str,
        scope: &mut TemplateScope,
    ) -> Result<(String, &'t str), String> {
        let alternatives = GRAMMAR.get(name).ok_or_else(|| format!("there is no production `${name}`"))?;
        let (aliases, rest) = text.strip_prefix('(').and_then(|text| text.split_once(')')).unwrap_or(("", text));
        let aliases = self.text(aliases, scope)?.split_whitespace().map(String::from).collect();
        let chosen = if scope.depth < DEEPEST { self.choices.pick(alternatives) } else { alternatives[0] };
        Ok((
            self.text(chosen, &mut TemplateScope { aliases, named: FxHashMap::default(), depth: scope.depth + 1 })?,
            rest,
        ))
    }
}

/// `text` with each `[item]` repeated for each of `columns`, which `#` stands for. `[i k; item]` leaves those two
/// out, and puts a comma before each item.
pub fn list_columns(text: &str, columns: &[&str]) -> String {
    let mut pieces = text.split(['[', ']']);
    let mut out = String::from(pieces.next().unwrap_or_default());
    for (list, after) in pieces.tuples() {
        let (except, item) = list.split_once(';').unwrap_or(("", list));
        let listed = columns.iter().filter(|column| !except.split(' ').contains(**column));
        for (at, column) in listed.enumerate() {
            if at > 0 || !except.is_empty() {
                out += ", ";
            }
            out += &item.trim().replace('#', column);
        }
        out += after;
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(template: &str, pool: &[u8]) -> Result<String, String> {
        Expander { choices: Choices { pool, place: 0 }, names: 0 }.expand(template)
    }

    #[test]
    fn choices_pick_alternatives_and_names_repeat_them() {
        let template = "{x: a|{b|c}} || $x{|!} @q @q";
        assert_eq!(expand(template, &[0]).unwrap(), "a || a q1 q1");
        assert_eq!(expand(template, &[255]).unwrap(), "c || c! q1 q1");
        assert_eq!(list_columns("[a.#] / i[i; MAX(#)]", &["i", "k"]), "a.i, a.k / i, MAX(k)");
    }

    #[test]
    fn a_faulty_template_is_named() {
        assert_eq!(expand("$tset(a)", &[0]).unwrap_err(), "there is no production `$tset`");
        assert_eq!(expand("{a|b", &[0]).unwrap_err(), "a brace is not closed before `a|b`");
    }
}
