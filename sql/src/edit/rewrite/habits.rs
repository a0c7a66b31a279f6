//! How the user writes SQL, as far as new SQL follows that.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use spoolcast_algebra::Name;

use super::outline::Outline;

pub struct Habits<'a> {
    letter_case: LetterCase,
    /// Each name as it is first written.
    names: FxHashMap<Name, &'a str>,
    /// Whether tables have aliases, and none has AS before its own.
    pub omits_as_before_table_aliases: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum LetterCase {
    Lower,
    Capitalized,
    Upper,
}

impl<'a> Habits<'a> {
    pub fn of(written: &Outline<'a>) -> Self {
        let text = &written.text;
        let names = text.all().rev().filter(|at| written.names.contains(at)).map(|at| text.token(at));
        let aliased = written.entries.iter().filter(|entry| entry.has_alias());
        let has_as = aliased.map(|entry| text.is_any(entry.tokens.end.saturating_sub(2), &["AS"])).collect_vec();
        Self {
            letter_case: LetterCase::of(written),
            names: names.map(|name| (Name::new(name), name)).collect(),
            omits_as_before_table_aliases: !has_as.is_empty() && !has_as.contains(&true),
        }
    }

    pub fn keyword(&self, words: &str) -> String {
        words.split(' ').map(|word| self.letter_case.applied(word)).join(" ")
    }

    /// A name in the letter case that the user has given it, if any.
    pub fn name(&self, name: &str) -> String {
        self.names.get(&Name::new(name)).copied().unwrap_or(name).to_owned()
    }
}

impl LetterCase {
    /// The case that most of the commonest keywords have.
    fn of(written: &Outline) -> Self {
        let text = &written.text;
        let keywords =
            text.all().filter(|&at| text.is_any(at, &["SELECT", "SEL", "FROM", "WHERE", "AND", "JOIN", "ON"]));
        let case_of = |word: &str| {
            [Self::Upper, Self::Lower, Self::Capitalized].into_iter().find(|case| case.applied(word) == word)
        };
        let counts = keywords.filter_map(|at| case_of(text.token(at))).counts();
        counts.into_iter().max_by_key(|&(case, count)| (count, case)).map_or(Self::Upper, |(case, _)| case)
    }

    fn applied(self, word: &str) -> String {
        match self {
            Self::Upper => word.to_ascii_uppercase(),
            Self::Lower => word.to_ascii_lowercase(),
            Self::Capitalized => word[..1].to_ascii_uppercase() + &word[1..].to_ascii_lowercase(),
        }
    }
}
