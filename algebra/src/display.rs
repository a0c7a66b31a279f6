//! Scalars as Teradata SQL, for plans, messages and the SQL printer.

use std::fmt::{self, Display, Formatter};

use recursive::recursive;

use crate::{Arithmetic, Charset, ColumnId, Frame, Function, Op, Origin, Scalar, ScalarId, Symbols, Value};

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Or,
    And,
    Not,
    Comparison,
    Concat,
    Sum,
    Product,
    Power,
    Atom,
}

/// Writes a scalar in its own way, parenthesised if it binds less tightly than asked, or returns `None` to leave it.
pub type Override<'a> = &'a dyn Fn(&mut Formatter, ScalarId, Precedence) -> Option<fmt::Result>;

impl Symbols {
    /// A scalar with its columns as [`Symbols::show_column`] names them.
    pub fn show(&self, scalar: ScalarId) -> impl Display {
        fmt::from_fn(move |f| self.write(f, scalar, Precedence::Or, &|_, _, _| None))
    }

    /// A table's column as `alias.name`; another by its name, or by what it computes if it has none.
    pub fn show_column(&self, id: ColumnId) -> impl Display {
        let column = &self[id];
        fmt::from_fn(move |f| match column.origin {
            Origin::Table { source, .. } => write!(f, "{}.{}", self[source].label(), column.name),
            Origin::RowId(source) => write!(f, "{}.ROWID", self[source].label()),
            _ if !column.name.as_str().is_empty() => column.name.fmt(f),
            Origin::Computed(scalar) if self[scalar].size <= 200 => {
                self.write(f, scalar, Precedence::Atom, &|_, _, _| None)
            }
            _ => write!(f, "Field_{}", id.0),
        })
    }

    fn precedence(&self, scalar: ScalarId) -> Precedence {
        match &self[scalar].op {
            Op::Or | Op::NotFalse | Op::Same => Precedence::Or,
            Op::And => Precedence::And,
            Op::Not => Precedence::Not,
            Op::IsNull | Op::Compare(_) | Op::In | Op::Like => Precedence::Comparison,
            Op::Literal(_) if scalar <= ScalarId::UNKNOWN => Precedence::Comparison,
            Op::Concat => Precedence::Concat,
            Op::Arithmetic(Arithmetic::Add | Arithmetic::Subtract) | Op::Negate => Precedence::Sum,
            Op::Literal(value) if value.position().is_some_and(|x| x < 0.0) => Precedence::Sum,
            Op::Arithmetic(Arithmetic::Power) => Precedence::Power,
            Op::Arithmetic(_) => Precedence::Product,
            Op::Opaque { pieces, .. } if pieces[0].is_empty() => Precedence::Or,
            _ => Precedence::Atom,
        }
    }

    /// Writes a scalar where an expression of at least precedence `least` is expected. `own` sees each scalar first.
    /// A window function comes without its OVER clause.
    #[recursive]
    pub fn write(&self, f: &mut Formatter, scalar: ScalarId, least: Precedence, own: Override) -> fmt::Result {
        own(f, scalar, least).unwrap_or_else(|| match self.precedence(scalar) < least {
            true => write!(f, "({})", fmt::from_fn(|f| self.write_operator(f, scalar, own))),
            false => self.write_operator(f, scalar, own),
        })
    }

    fn write_operator(&self, f: &mut Formatter, scalar: ScalarId, own: Override) -> fmt::Result {
        use Precedence as P;
        let Scalar { op, args, ty, .. } = &self[scalar];
        let part = |scalar: ScalarId, least| fmt::from_fn(move |f| self.write(f, scalar, least, own));
        let value = |at: usize| part(args[at], P::Concat);
        let list = |f: &mut Formatter, items: &[ScalarId], separator: &str, least| {
            let mut items = items.iter().enumerate();
            items.try_for_each(|(at, &item)| write!(f, "{}{}", if at > 0 { separator } else { "" }, part(item, least)))
        };
        let all = || fmt::from_fn(|f| list(f, args, ", ", P::Or));
        let predicate = |f: &mut Formatter, test: &Scalar, not: &str| {
            let (tested, rest) = (part(test.args[0], P::Concat), &test.args[1..]);
            match test.op {
                Op::IsNull => write!(f, "{tested} IS {not}NULL"),
                Op::In => write!(f, "{tested} {not}IN ({})", fmt::from_fn(|f| list(f, rest, ", ", P::Concat))),
                _ => write!(f, "{tested} {not}LIKE {}", fmt::from_fn(|f| list(f, rest, " ESCAPE ", P::Concat))),
            }
        };
        match op {
            Op::Column(column) => self.show_column(*column).fmt(f),
            Op::Literal(Value::Null) if scalar == ScalarId::UNKNOWN => f.write_str("1 = CAST(NULL AS INTEGER)"),
            Op::Literal(literal) => write!(f, "{literal}"),
            Op::Parameter(name) => f.write_str(if name.as_str().starts_with('?') { "?" } else { name.as_str() }),
            Op::And => list(f, args, " AND ", P::Not),
            Op::Or => list(f, args, " OR ", P::Not),
            Op::Not if matches!(self[args[0]].op, Op::IsNull | Op::In | Op::Like) => {
                predicate(f, &self[args[0]], "NOT ")
            }
            Op::Not => write!(f, "NOT {}", part(args[0], P::Atom)),
            Op::NotFalse => match self.comparison(args[0]).map(|(a, _, b)| (part(a, P::Concat), part(b, P::Concat))) {
                Some((a, b)) => write!(f, "{} OR {a} IS NULL OR {b} IS NULL", part(args[0], P::Not)),
                None => write!(f, "CASE WHEN NOT {} THEN 0 ELSE 1 END = 1", part(args[0], P::Atom)),
            },
            Op::IsNull | Op::In | Op::Like => predicate(f, &self[scalar], ""),
            Op::Compare(comparison) => write!(f, "{} {} {}", value(0), comparison.symbol(), value(1)),
            Op::Same => write!(f, "{0} = {1} OR ({0} IS NULL AND {1} IS NULL)", value(0), value(1)),
            Op::Arithmetic(operator) => {
                let (left, right) = match self.precedence(scalar) {
                    P::Sum => (P::Sum, P::Product),
                    P::Product => (P::Product, P::Power),
                    _ => (P::Atom, P::Atom),
                };
                write!(f, "{} {} {}", part(args[0], left), operator.symbol(), part(args[1], right))
            }
            Op::Negate => write!(f, "-{}", part(args[0], P::Atom)),
            Op::Concat => list(f, args, " || ", P::Atom),
            Op::Case => {
                f.write_str("CASE")?;
                for arm in args.chunks(2) {
                    match *arm {
                        [when, then] => write!(f, " WHEN {} THEN {}", part(when, P::Or), part(then, P::Or))?,
                        _ if self.value(arm[0]) == Some(&Value::Null) => {}
                        _ => write!(f, " ELSE {}", part(arm[0], P::Or))?,
                    }
                }
                f.write_str(" END")
            }
            Op::Coalesce => write!(f, "COALESCE({})", all()),
            Op::NullIf => write!(f, "NULLIF({})", all()),
            Op::Cast { format: None, .. } => write!(f, "CAST({} AS {ty})", all()),
            Op::Cast { format: Some(format), .. } => {
                write!(f, "CAST({} AS {ty} FORMAT {})", all(), Value::text(format))
            }
            Op::Translate { with_error, .. } => {
                let to_latin = ty.text().is_some_and(|text| text.charset == Charset::Latin);
                let using = if to_latin { "UNICODE_TO_LATIN" } else { "LATIN_TO_UNICODE" };
                write!(f, "TRANSLATE({} USING {using}{})", all(), if *with_error { " WITH ERROR" } else { "" })
            }
            Op::Extract(unit) => write!(f, "EXTRACT({unit} FROM {})", all()),
            Op::Function(Function::CurrentDate) => f.write_str("CURRENT_DATE"),
            Op::Function(Function::TranslateCheck) => write!(f, "TRANSLATE_CHK({} USING UNICODE_TO_LATIN)", all()),
            Op::Function(Function::Trim) if args.len() == 2 => write!(f, "TRIM(BOTH {} FROM {})", value(1), value(0)),
            Op::Function(function) => write!(f, "{}({})", function.name(), all()),
            Op::Opaque { pieces, .. } => pieces.iter().enumerate().try_for_each(|(at, piece)| {
                f.write_str(piece)?;
                args.get(at).map_or(Ok(()), |_| value(at).fmt(f))
            }),
            Op::Aggregate { function, .. } if args.is_empty() => write!(f, "{}(*)", function.name()),
            Op::Aggregate { function, distinct } => {
                write!(f, "{}({}{})", function.name(), if *distinct { "DISTINCT " } else { "" }, all())
            }
            Op::Window { function: function @ crate::WindowFunction::Aggregate(_), .. } if args.is_empty() => {
                write!(f, "{}(*)", function.name())
            }
            Op::Window { function, .. } => write!(f, "{}({})", function.name(), all()),
        }
    }
}

impl Display for Frame {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let bound = |bound: Option<i32>, unbounded: &str| match bound {
            None => format!("UNBOUNDED {unbounded}"),
            Some(0) => "CURRENT ROW".into(),
            Some(rows) => format!("{} {}", rows.unsigned_abs(), if rows < 0 { "PRECEDING" } else { "FOLLOWING" }),
        };
        write!(f, "ROWS BETWEEN {} AND {}", bound(self.start, "PRECEDING"), bound(self.end, "FOLLOWING"))
    }
}
