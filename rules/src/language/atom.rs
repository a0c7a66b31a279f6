//! The constants of the language.

use std::fmt;
use std::str::FromStr;

use spoolcast_algebra::{Comparison, DataType, Decimal, JoinKind, Value};

use crate::context::Context;
use crate::language::meaning::Meaning;
use crate::language::operator::Sort;

/// A word that stands for itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    /// `inner`, `left`, `full`, `semi`, `anti` or `single`.
    JoinKind(JoinKind),
    /// `=`, `<>`, `<`, `<=`, `>` or `>=`.
    Comparison(Comparison),
    /// `byteint`, `smallint`, `integer`, `bigint`, `float` and `date` can be written.
    Type(DataType),
    /// `true`, `false` or `unknown`.
    Truth(Option<bool>),
    /// `null`, a number, or a text such as `'a'`.
    Literal(Value),
}

/// The atoms that are keywords.
pub(crate) static KEYWORDS: [(&str, Atom); 22] = [
    ("inner", Atom::JoinKind(JoinKind::Inner)),
    ("left", Atom::JoinKind(JoinKind::Left)),
    ("full", Atom::JoinKind(JoinKind::Full)),
    ("semi", Atom::JoinKind(JoinKind::Semi)),
    ("anti", Atom::JoinKind(JoinKind::Anti)),
    ("single", Atom::JoinKind(JoinKind::Single)),
    ("=", Atom::Comparison(Comparison::Eq)),
    ("<>", Atom::Comparison(Comparison::Ne)),
    ("<", Atom::Comparison(Comparison::Lt)),
    ("<=", Atom::Comparison(Comparison::Le)),
    (">", Atom::Comparison(Comparison::Gt)),
    (">=", Atom::Comparison(Comparison::Ge)),
    ("byteint", Atom::Type(DataType::ByteInt)),
    ("smallint", Atom::Type(DataType::SmallInt)),
    ("integer", Atom::Type(DataType::Integer)),
    ("bigint", Atom::Type(DataType::BigInt)),
    ("float", Atom::Type(DataType::Float)),
    ("date", Atom::Type(DataType::Date)),
    ("true", Atom::Truth(Some(true))),
    ("false", Atom::Truth(Some(false))),
    ("unknown", Atom::Truth(None)),
    ("null", Atom::Literal(Value::Null)),
];

impl Atom {
    /// The places where it may stand.
    pub fn sort(&self) -> Sort {
        match self {
            Self::JoinKind(_) => Sort::JoinKind,
            Self::Comparison(_) => Sort::Comparison,
            Self::Type(_) => Sort::Type,
            Self::Truth(_) => Sort::Condition,
            Self::Literal(Value::Null) => Sort::Value,
            Self::Literal(Value::Text(_)) => Sort::Text,
            Self::Literal(_) => Sort::Number,
        }
    }

    /// The atom that spells something, if one does.
    pub(crate) fn of(cx: &Context, meaning: Meaning) -> Option<Self> {
        let scalar = match meaning {
            Meaning::JoinKind(kind) => return Some(Self::JoinKind(kind)),
            Meaning::Comparison(comparison) => return Some(Self::Comparison(comparison)),
            Meaning::Type(ty) => return Some(Self::Type(ty)),
            Meaning::Relation(_) | Meaning::Clause(_) => return None,
            Meaning::Scalar(scalar) => scalar,
        };
        match (cx.symbols.value(scalar)?, cx.symbols[scalar].ty) {
            (value, DataType::Boolean) => Some(Self::Truth(value.truth())),
            // `'a' (CASESPECIFIC)` compares otherwise than `'a'`.
            (Value::Text(_), DataType::Text(text)) if text.case_specific != cx.symbols.ansi_mode => None,
            (value @ (Value::Null | Value::Integer(_) | Value::Decimal(_) | Value::Text(_)), _) => {
                Some(Self::Literal(value.clone()))
            }
            _ => None,
        }
    }

    pub(crate) fn meaning(&self, cx: &mut Context) -> Meaning {
        match self {
            &Self::JoinKind(kind) => Meaning::JoinKind(kind),
            &Self::Comparison(comparison) => Meaning::Comparison(comparison),
            &Self::Type(ty) => Meaning::Type(ty),
            &Self::Truth(truth) => Meaning::Scalar(cx.symbols.literal(truth.into(), DataType::Boolean)),
            Self::Literal(value) => {
                Meaning::Scalar(cx.symbols.literal(value.clone(), value.literal_type(cx.symbols.ansi_mode)))
            }
        }
    }
}

impl FromStr for Atom {
    type Err = ();

    fn from_str(word: &str) -> Result<Self, ()> {
        if let Some((_, atom)) = KEYWORDS.iter().find(|(keyword, _)| *keyword == word) {
            return Ok(atom.clone());
        }
        if let Some(text) = word.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
            return Ok(Self::Literal(Value::text(text.replace("''", "'"))));
        }
        if let Ok(integer) = word.parse() {
            return Ok(Self::Literal(Value::Integer(integer)));
        }
        Decimal::parse(word).map(|decimal| Self::Literal(Value::Decimal(decimal))).ok_or(())
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (KEYWORDS.iter().find(|(_, atom)| atom == self), self) {
            (Some((keyword, _)), _) => f.write_str(keyword),
            (None, Self::Type(ty)) => ty.fmt(f),
            (None, Self::Literal(value)) => value.fmt(f),
            (None, _) => unreachable!("every other atom is a keyword"),
        }
    }
}
