//! Text to tokens.

use std::borrow::Cow;
use std::ops::Range;

use logos::{Lexer, Logos};

/// The class of a token. Keywords are words: most of them are also good names.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
// Besides white space, what editors and exports leave behind: Ctrl-Z, typographic spaces and byte order marks.
#[logos(skip r"[ \t\r\n\x0B\x0C\x1A\u{A0}\u{2000}-\u{200B}\u{2028}\u{2029}\u{202F}\u{3000}\u{FEFF}]+")]
#[logos(skip(r"--[^\r\n]*", allow_greedy = true))]
pub(crate) enum TokenKind {
    /// A keyword or plain name. A script variable without a value stays part of the name.
    #[regex(r"([A-Za-z_$#\u{C0}-\u{1FFF}\u{3040}-\u{D7FF}]|\$\{[A-Za-z0-9_.]+\})([A-Za-z0-9_$#\u{C0}-\u{1FFF}\u{3040}-\u{D7FF}]|\$\{[A-Za-z0-9_.]+\})*")]
    Word,
    #[token("\"", |lexer| close(lexer, '"'))]
    #[token("\u{201C}", |lexer| close_curly(lexer, ['\u{201D}', '\u{201C}', '"']))]
    #[token("\u{201D}", |lexer| close_curly(lexer, ['\u{201D}', '\u{201C}', '"']))]
    QuotedName,
    #[token("'", |lexer| close(lexer, '\''))]
    #[token("\u{2018}", |lexer| close_curly(lexer, ['\u{2019}', '\u{2018}', '\'']))]
    #[token("\u{2019}", |lexer| close_curly(lexer, ['\u{2019}', '\u{2018}', '\'']))]
    Text,
    #[regex(r"([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")]
    Number,
    #[regex(r"[-+*/%(),.;:?@=<>\[\]{}&]|\*\*|\|\||!!|¦¦|<>|<=|>=|!=|\^=|¬=|\.\.")]
    Symbol,
    #[token("/*", comment)]
    Comment,
    /// A character that starts no token, or a quote or comment that is never closed.
    Stray,
    /// Stands after the last token.
    End,
}

/// The tokens of `text` with their ranges, without comments.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = (TokenKind, Range<usize>)> {
    let all = TokenKind::lexer(text).spanned().map(|(kind, range)| (kind.unwrap_or(TokenKind::Stray), range));
    all.filter(|(kind, _)| *kind != TokenKind::Comment)
}

/// The tokens of `text` as they are written.
pub(crate) fn spellings(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).map(|(_, range)| &text[range])
}

/// Takes a comment to its end. One that is never closed takes the rest of the text, and is no token.
fn comment(lexer: &mut Lexer<TokenKind>) -> bool {
    let end = lexer.remainder().find("*/");
    lexer.bump(end.map_or(lexer.remainder().len(), |end| end + "*/".len()));
    end.is_some()
}

/// Finds the closing quote. A doubled quote stands for itself.
fn close(lexer: &mut Lexer<TokenKind>, quote: char) -> bool {
    let rest = lexer.remainder();
    let mut end = 0;
    loop {
        let Some(found) = rest[end..].find(quote) else { return false };
        end += found + 1;
        if !rest[end..].starts_with(quote) {
            break;
        }
        end += 1;
    }
    // A quote left open would turn the rest of a script inside out. It shows as text that runs over the end of a
    // statement and stops at what is really an opening quote.
    let opens_another = rest[end..].starts_with(|next: char| !next.is_whitespace() && !"(),;|=<>+".contains(next));
    if opens_another && (rest[..end].contains(";\n") || rest[..end].contains(";\r")) {
        return false;
    }
    lexer.bump(end);
    true
}

/// Word processors curl quotes either way, and sometimes only one of a pair.
fn close_curly(lexer: &mut Lexer<TokenKind>, quotes: [char; 3]) -> bool {
    let mut characters = lexer.remainder().char_indices().peekable();
    while let Some((at, character)) = characters.next_if(|(_, next)| !matches!(next, '\n' | '\r')) {
        if quotes.contains(&character) && characters.next_if(|(_, next)| quotes.contains(next)).is_none() {
            lexer.bump(at + character.len_utf8());
            return true;
        }
    }
    // Taking the rest of the line keeps a line of open quotes linear; its semicolon still ends the statement.
    let line = lexer.remainder().split(['\n', '\r']).next().unwrap_or_default();
    lexer.bump(line.trim_end().trim_end_matches(';').len());
    false
}

/// What stands between the quotes of a text or quoted-name token.
pub(crate) fn unquote(token: &str) -> Cow<'_, str> {
    let mut characters = token.chars();
    let open = characters.next();
    characters.next_back();
    let inner = characters.as_str();
    match open {
        Some('\'') if inner.contains('\'') => inner.replace("''", "'").into(),
        Some('"') if inner.contains('"') => inner.replace("\"\"", "\"").into(),
        Some('\u{2018}' | '\u{2019}') => inner.replace(['\u{2018}', '\u{2019}'], "'").replace("''", "'").into(),
        _ => inner.into(),
    }
}
