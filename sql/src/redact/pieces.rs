//! What stands at each token of a statement.

use std::ops::Range;

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};
use spoolcast_algebra::Name;

use super::links::{Layouts, Links};
use super::numbers::{self, Key};
use super::vocabulary::{is_built_in_call, is_keyword, is_written_as_moment};
use crate::ast::{Ident, Statement, StatisticsAction};
use crate::error::Span;
use crate::parse;
use crate::passwords::has_lost_password;
use crate::script::is_command;
use crate::text::lexer::{self, TokenKind};
use crate::text::names;
use crate::text::words::is_any;

pub(super) enum Piece {
    Kept,
    /// A minus that belongs to the number after it, or a stray character.
    Dropped,
    Name(Name),
    /// A keyword that was passed over unread, and so is a name if it is one elsewhere.
    Unread(Name),
    Format(String),
    Text(String, Use),
    /// A text that its place shows to be a date or time.
    Moment(String),
    Number(i128, Use),
    Hexadecimal,
}

/// What a literal is a value of, and whether it is a bound.
pub(super) type Use = (Key, bool);

/// A statement that is to be kept.
#[derive(Default)]
pub(super) struct Pieces {
    pub all: Vec<(Range<usize>, Piece)>,
    pub links: Links,
    /// Whether it is COLLECT STATISTICS with VALUES, whose comments are labels.
    pub has_values: bool,
}

const MOMENTS: &[&str] = &["DATE", "TIME", "TIMESTAMP", "PERIOD"];

pub(super) fn pieces(text: &str, layouts: &Layouts) -> Option<Pieces> {
    let tokens: Vec<_> = lexer::tokens(text).collect();
    if is_command(text) {
        let changes_mode = crate::read::read(&Default::default(), text).is_ok_and(|reading| !reading.is_skipped());
        // The mode is the last word that counts.
        let is_mode = |(_, range): &(TokenKind, Range<usize>)| is_any(&text[range.clone()], &["ANSI", "BTET"]);
        let count = tokens.iter().position(is_mode).map_or(0, |at| at + 1);
        let all = tokens.into_iter().take(count).map(|(_, range)| (range, Piece::Kept)).collect();
        return changes_mode.then(|| Pieces { all, ..Pieces::default() });
    }
    let arena = Bump::new();
    let (request, survey) = parse::survey(&arena, text).ok()?;
    let has_values = match request.statement {
        Statement::Inert | Statement::NotPlanned(_) => return None,
        Statement::Statistics(statistics) => matches!(statistics.action, StatisticsAction::Values),
        _ if has_lost_password(text) => return None,
        _ => false,
    };
    let links = Links::of(&request, &survey, layouts);
    let within = |span: Span| {
        let from = |offset: u32| tokens.partition_point(|(_, range)| range.start < offset as usize);
        from(span.start)..from(span.end)
    };
    let covered = |spans: &[Span]| spans.iter().flat_map(|&span| within(span)).collect::<FxHashSet<usize>>();
    let unread = covered(&survey.skipped);
    let values = covered(&survey.numbers);
    let steps = covered(&links.steps);
    let is_method = |name: &Ident| text[..name.span.start as usize].ends_with('.') && parse::is_method(name.text);
    let of_user = survey.maybe_built_in.iter().filter(|name| !is_built_in_call(name.text) && !is_method(name));
    let names = survey.names.iter().chain(of_user);
    let names: FxHashMap<usize, &str> = names.map(|name| (name.span.start as usize, name.text)).collect();
    let word = |at: usize| tokens.get(at).map_or("", |(_, range)| &text[range.clone()]);
    let (mut uses, mut signs) = (FxHashMap::<usize, Use>::default(), FxHashSet::default());
    for (keys, literals) in &links.meetings {
        for (at, literal) in literals.iter().flat_map(|literal| within(literal.span).map(move |at| (at, literal))) {
            uses.entry(at).or_insert_with(|| (keys[0].clone(), false)).1 |= literal.is_bound;
            signs.extend(
                (word(at) == "-" && tokens.get(at + 1).is_some_and(|it| it.0 == TokenKind::Number)).then_some(at),
            );
        }
    }
    let piece = |at: usize, kind: TokenKind, start: usize| {
        let before = |back: usize| at.checked_sub(back).map_or("", word);
        let used = || uses.get(&at).cloned().unwrap_or((Key::Nothing, false));
        match kind {
            TokenKind::Text => {
                let typed_by = if matches!(before(1), "-" | "+") { before(2) } else { before(1) };
                let is_cast = is_any(word(at + 1), &["AS", "("]) && is_any(word(at + 2), MOMENTS);
                let converted = is_any(before(2), &["TO_DATE", "TO_TIMESTAMP"]) && before(1) == "(";
                let has_suffix = word(at + 1).starts_with(['X', 'x']) && tokens[at + 1].1.start == tokens[at].1.end;
                let value = lexer::unquote(word(at)).into_owned();
                let is_datetime = is_any(typed_by, MOMENTS) || is_cast || converted;
                if is_any(typed_by, &["FORMAT"]) {
                    Piece::Format(value)
                } else if is_any(typed_by, &["INTERVAL", "ZONE"]) && is_written_as_moment(&value)
                    || is_any(typed_by, &["ESCAPE"]) && value.chars().count() == 1
                {
                    Piece::Kept
                } else if is_datetime && is_written_as_moment(&value) {
                    Piece::Moment(value)
                } else if (has_suffix || is_any(before(1), &["X"])) && value.chars().all(|it| it.is_ascii_hexdigit()) {
                    Piece::Hexadecimal
                } else {
                    Piece::Text(value, used())
                }
            }
            TokenKind::Number if steps.contains(&at) || (has_values && unread.contains(&at)) => Piece::Kept,
            TokenKind::Number if uses.contains_key(&at) || values.contains(&at) || unread.contains(&at) => {
                let sign = if signs.contains(&at.wrapping_sub(1)) { -1 } else { 1 };
                Piece::Number(sign * numbers::parse(word(at)).unwrap_or(0), used())
            }
            _ if signs.contains(&at) => Piece::Dropped,
            _ if let Some(&name) = names.get(&start) => Piece::Name(name.into()),
            TokenKind::QuotedName if unread.contains(&at) => Piece::Name(Name::new(lexer::unquote(word(at)))),
            TokenKind::Word if unread.contains(&at) && names::is_reserved(word(at)) => Piece::Kept,
            TokenKind::Word if unread.contains(&at) && is_keyword(word(at)) => Piece::Unread(word(at).into()),
            TokenKind::Word if unread.contains(&at) => Piece::Name(word(at).into()),
            // The parser takes these without a look: a constructor's type, and a query tool's prompt.
            TokenKind::Word if is_any(before(1), &["NEW"]) && !is_built_in_call(word(at)) => {
                Piece::Name(word(at).into())
            }
            TokenKind::Word if before(1) == "?" && tokens[at - 1].1.end == start => Piece::Name(word(at).into()),
            TokenKind::Stray => Piece::Dropped,
            _ => Piece::Kept,
        }
    };
    let all = tokens.iter().enumerate().map(|(at, (kind, range))| (range.clone(), piece(at, *kind, range.start)));
    Some(Pieces { all: all.collect(), links, has_values })
}
