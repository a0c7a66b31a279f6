//! Scalars. The algebra can write any of them; here they are first reshaped so that reading the text back gives the
//! same values and types: conversions that Teradata adds by itself are left out, and literals get the casts they need.

use std::fmt;

use itertools::Itertools;
use smol_str::SmolStr;
use spoolcast_algebra::{
    Aggregate, Charset, ColumnId, DataType, Function, Name, Op, Origin, Precedence, Purity, ScalarId, Scalars, Symbols,
    TextType, Tree, Value,
};
use spoolcast_catalog::{Catalog, System};

use super::block::Place;
use super::{Printer, portable};
use crate::error::Result;
use crate::language::formats::Formats;
use crate::language::types;
use crate::text::names::name;

/// A scalar as Teradata SQL, with each table's column `qualified` by its alias or not. A computed column stands for
/// what it computes.
pub fn scalar(symbols: &Symbols, scalar: ScalarId, system: &System, qualified: bool) -> String {
    let mut symbols = symbols.clone();
    let definition = |symbols: &Symbols, column: ColumnId| match symbols[column].origin {
        Origin::Computed(scalar) if symbols[scalar].size <= 200 => Some(scalar),
        _ => None,
    };
    let mut scalar = scalar;
    // A few levels suffice for a message, and bound the text.
    for _ in 0..4 {
        let computed =
            symbols[scalar].columns.iter().filter(|&column| definition(&symbols, column).is_some()).collect();
        scalar =
            symbols.substitute(scalar, &computed, &|symbols, it| definition(symbols, it).unwrap_or(symbols.read(it)));
    }
    let scalar = Lowering { symbols: &mut symbols, system, origins: None, fault: None }.lower(scalar, Place::Operand);
    write(&symbols, scalar, Precedence::Or, &|column| match symbols[column].origin {
        Origin::Table { source, .. } if qualified => {
            format!("{}.{}", name(symbols[source].label()), name(&symbols[column].name))
        }
        _ if symbols[column].name.as_str().is_empty() => symbols.show_column(column).to_string(),
        _ => name(&symbols[column].name),
    })
}

fn write(symbols: &Symbols, scalar: ScalarId, least: Precedence, column: &dyn Fn(ColumnId) -> String) -> String {
    let own = |f: &mut fmt::Formatter, scalar: ScalarId, _| match &symbols[scalar].op {
        Op::Column(id) => Some(f.write_str(&column(*id))),
        // A `?` keeps its number until the statement is laid out.
        Op::Parameter(parameter) => Some(match parameter.as_str().strip_prefix(':') {
            Some(bare) => write!(f, ":{}", name(&Name::new(bare))),
            None => f.write_str(parameter.as_str()),
        }),
        // An editor, a mail or BTEQ would change a tab, a line end or a no-break space.
        Op::Literal(Value::Text(text))
            if text.contains(|it: char| it != ' ' && (it.is_control() || it.is_whitespace())) =>
        {
            Some(write!(f, "_UNICODE '{:04X}'XC", text.encode_utf16().format("")))
        }
        _ => None,
    };
    fmt::from_fn(|f| symbols.write(f, scalar, least, &own)).to_string()
}

/// A scalar whose SQL is the template with `{}` for each argument.
pub(super) fn template(symbols: &mut Symbols, template: &str, args: &[ScalarId], ty: DataType) -> ScalarId {
    let pieces = template.splitn(args.len() + 1, "{}").map(Into::into).collect();
    symbols.add(Op::Opaque { pieces, purity: Purity::Pure }, args, ty)
}

impl Printer<'_> {
    pub(super) fn template(&mut self, text: &str, args: &[ScalarId], ty: DataType) -> ScalarId {
        template(&mut self.symbols, text, args, ty)
    }

    /// A scalar with the computed columns that it reads written out.
    pub(super) fn inline(&mut self, scalar: ScalarId) -> ScalarId {
        self.symbols.substitute(scalar, &self.computed, &|_, column| self.expressions[&column])
    }

    pub(super) fn text(&mut self, scalar: ScalarId, place: Place) -> Result<String> {
        self.text_at(scalar, place, Precedence::Or)
    }

    /// A condition that may stand beside AND.
    pub(super) fn conjunct(&mut self, condition: ScalarId) -> Result<String> {
        self.text_at(condition, Place::Operand, Precedence::And)
    }

    /// A value that may stand beside a comparison.
    pub(super) fn compared(&mut self, scalar: ScalarId) -> Result<String> {
        self.text_at(scalar, Place::Operand, Precedence::Concat)
    }

    pub(super) fn without_conversions(&mut self, sides: [ScalarId; 2]) -> [ScalarId; 2] {
        self.lowering().without_conversions(sides)
    }

    fn lowering(&mut self) -> Lowering<'_> {
        let origins = Some((self.catalog, &self.query.rels));
        Lowering { symbols: &mut self.symbols, system: &self.catalog.system, origins, fault: None }
    }

    fn text_at(&mut self, scalar: ScalarId, place: Place, least: Precedence) -> Result<String> {
        let scalar = self.inline(scalar);
        if let Some(lost) = self.symbols[scalar].columns.iter().find(|column| !self.texts.contains_key(column)) {
            return Err(super::cannot(format_args!("`{}`, which no operator gives,", self.symbols.show_column(lost))));
        }
        let scalar = if self.is_portable() {
            portable::lower(&mut self.symbols, scalar, &self.catalog.system)?
        } else {
            let mut lowering = self.lowering();
            let lowered = lowering.lower(scalar, place);
            lowering.fault.map_or(Ok(lowered), |what| Err(super::cannot(what)))?
        };
        Ok(write(&self.symbols, scalar, least, &|column| self.texts[&column].clone()))
    }
}

struct Lowering<'s> {
    symbols: &'s mut Symbols,
    system: &'s System,
    /// Where columns get their FORMATs. Without it, every FORMAT that counts is written out.
    origins: Option<(&'s Catalog, &'s Tree)>,
    /// What could not be said so that it reads back the same.
    fault: Option<&'static str>,
}

impl Lowering<'_> {
    fn ty(&self, scalar: ScalarId) -> DataType {
        self.symbols[scalar].ty
    }

    /// What an implicit conversion converts, if the scalar is one.
    fn converted(&self, scalar: ScalarId) -> Option<ScalarId> {
        let is_implicit =
            matches!(self.symbols[scalar].op, Op::Cast { implicit: true, .. } | Op::Translate { implicit: true, .. });
        is_implicit.then(|| self.symbols[scalar].args[0])
    }

    /// The sides of a comparison, without the conversions that comparing them brings back.
    fn without_conversions(&self, sides: [ScalarId; 2]) -> [ScalarId; 2] {
        // A text literal would be read by the FORMAT of the other side, which a rule may have replaced.
        let has_format = sides.iter().any(|&side| self.inherited_format(side).is_some());
        let is_formatted = |side: ScalarId| match &self.symbols[side].op {
            Op::Cast { format, .. } => format.is_some() || has_format && self.symbols[side].columns.is_empty(),
            _ => false,
        };
        let bare = sides.map(|side| self.converted(side).filter(|_| !is_formatted(side)).unwrap_or(side));
        let [a, b] = bare.map(|side| self.ty(side));
        let is_constant = |side: ScalarId| self.symbols[side].columns.is_empty();
        let returns = |at: usize| match (self.ty(bare[at]), self.ty(bare[1 - at]), self.ty(sides[at])) {
            _ if bare[at] == sides[at] => true,
            (DataType::Text(own), DataType::Text(other), _) => {
                matches!(self.symbols[sides[at]].op, Op::Translate { .. })
                    && own.charset != other.charset
                    && (own.charset == Charset::Latin || is_constant(bare[at]))
                    && !(is_constant(bare[1 - at]) && self.symbols.value(bare[1 - at]).is_none_or(types::is_latin))
            }
            (.., DataType::Float) if a.text().is_some() != b.text().is_some() => {
                (a.is_numeric() || b.is_numeric())
                    && self.symbols.value(bare[at]).is_none_or(|it| it.as_str().is_none())
            }
            (DataType::Text(_), other, to) => other == to && !to.is_numeric(),
            (DataType::Timestamp { .. }, DataType::Date, DataType::Date) => true,
            (own, other, to) => own.is_numeric() && other.is_numeric() && own.fits(to),
        };
        if returns(0) && returns(1) { bare } else { sides }
    }

    #[recursive::recursive]
    fn lower(&mut self, scalar: ScalarId, place: Place) -> ScalarId {
        let op = self.symbols[scalar].op.clone();
        let mut args = self.symbols[scalar].args.clone();
        let ty = self.ty(scalar);
        match op {
            Op::Column(_) | Op::Parameter(_) => return scalar,
            Op::Literal(value) => return self.literal(scalar, &value, place),
            Op::Cast { implicit: true, format } if self.converts_at(place, args[0], ty) => {
                return self.as_converted(args[0], format, ty);
            }
            Op::Translate { implicit: true, .. } if self.converts_at(place, args[0], ty) => {
                return self.lower(args[0], place);
            }
            Op::Cast { implicit, format } => return self.cast(args[0], format, implicit, ty),
            // Teradata counts in the type that COUNT is cast to.
            Op::Aggregate { function: Aggregate::Count, .. } if ty != types::count(self.system) => {
                args.iter_mut().for_each(|arg| *arg = self.lower(*arg, Place::Operand));
                let count = self.symbols.with_args(scalar, &args);
                return self.cast_text(count, ty, ty, "");
            }
            Op::Compare(_) | Op::Same | Op::In | Op::Like | Op::NullIf => self.comparands(&op, &mut args),
            Op::Case | Op::Coalesce => return self.choice(scalar, place),
            Op::Concat => return self.concatenation(scalar),
            // LTRIM and RTRIM take a set of characters, but TRIM alone takes a number.
            Op::Function(side @ (Function::LeftTrim | Function::RightTrim)) if self.is_one_character(&args[1..]) => {
                let side = if side == Function::LeftTrim { "LEADING" } else { "TRAILING" };
                let args: Scalars = args.iter().rev().map(|&arg| self.as_text(arg)).collect();
                let character = if args.len() == 2 { " {}" } else { "" };
                return template(self.symbols, &format!("TRIM({side}{character} FROM {{}})"), &args, ty);
            }
            Op::Opaque { pieces, .. } => {
                for (arg, around) in args.iter_mut().zip(pieces.windows(2)) {
                    *arg = self.between(*arg, &around[0], &around[1]);
                }
            }
            _ => {
                let converts_text = matches!(op, Op::Function(_));
                args.iter_mut().for_each(|arg| {
                    *arg = if converts_text { self.as_text(*arg) } else { self.lower(*arg, Place::Operand) }
                });
            }
        }
        self.symbols.with_args(scalar, &args)
    }

    fn is_one_character(&self, trimmed: &[ScalarId]) -> bool {
        trimmed.iter().all(|&it| self.ty(it).text().is_some_and(|text| text.length == 1))
    }

    /// An argument of an opaque construct, in parentheses unless the text around it sets it apart.
    fn between(&mut self, arg: ScalarId, before: &str, after: &str) -> ScalarId {
        let (arg, ty) = (self.lower(arg, Place::Operand), self.ty(arg));
        let is_apart = before.trim_end().ends_with(['(', ',']) && after.starts_with([')', ',']);
        let is_loose = match self.symbols[arg].op {
            Op::Arithmetic(_) | Op::Negate | Op::Concat => true,
            Op::Literal(_) | Op::Parameter(_) => after.starts_with('.'),
            _ => false,
        };
        if is_loose && !is_apart { template(self.symbols, "({})", &[arg], ty) } else { arg }
    }

    /// Whether a place converts `value` to the type `to` by itself.
    fn converts_at(&self, place: Place, value: ScalarId, to: DataType) -> bool {
        let from = self.ty(value);
        match place {
            Place::Converted => true,
            Place::Branch => (from.text().is_some() && to.text().is_some()) || (from.is_numeric() && to.is_numeric()),
            Place::Result | Place::Operand => false,
        }
    }

    /// A value that its place converts to the type `to`, with the FORMAT by which it becomes text.
    fn as_converted(&mut self, value: ScalarId, format: Option<SmolStr>, to: DataType) -> ScalarId {
        let from = self.ty(value);
        if from.text().is_some() || to.text().is_none() {
            let is_chain = matches!(self.symbols[value].op, Op::Translate { .. });
            return self.lower(value, if is_chain { Place::Converted } else { Place::Operand });
        }
        let format = self.format_to_state(value, format);
        // The width of the text goes by the value's exact type.
        let value = self.lower(value, Place::Result);
        format.map_or(value, |format| {
            template(self.symbols, &format!("({{}} (FORMAT {}))", Value::text(format)), &[value], from)
        })
    }

    fn inherited_format(&self, value: ScalarId) -> Option<SmolStr> {
        let (catalog, tree) = self.origins?;
        Formats { catalog, symbols: self.symbols, tree }.inherited(value)
    }

    /// The FORMAT to write on a value that turns into text by `meant`, unless it has that from its table. A rule may
    /// have put an equal value with another FORMAT in its place.
    fn format_to_state(&mut self, value: ScalarId, meant: Option<SmolStr>) -> Option<SmolStr> {
        let inherited = self.inherited_format(value);
        if meant.is_none() && inherited.is_some() {
            self.fault = Some("a value that turns into text by the site's default FORMAT, from a column with its own");
        }
        if meant == inherited { None } else { meant }
    }

    /// An operand of something that turns numbers and dates into text by itself.
    fn as_text(&mut self, arg: ScalarId) -> ScalarId {
        let makes_text =
            self.ty(arg).text().is_some() && self.converted(arg).is_some_and(|it| self.ty(it).text().is_none());
        self.lower(arg, if makes_text { Place::Converted } else { Place::Operand })
    }

    fn concatenation(&mut self, scalar: ScalarId) -> ScalarId {
        let mut parts = Scalars::new();
        let mut rest = vec![scalar];
        while let Some(part) = rest.pop() {
            // Only the left operand is flattened, so that the text reads back as the same tree.
            if self.symbols[part].op == Op::Concat && parts.is_empty() {
                rest.extend(self.symbols[part].args.iter().rev())
            } else {
                parts.push(self.as_text(part))
            }
        }
        self.symbols.with_args(scalar, &parts)
    }

    fn comparands(&mut self, op: &Op, args: &mut Scalars) {
        if let (Op::Compare(_) | Op::Same, &[a, b]) = (op, &args[..]) {
            args.copy_from_slice(&self.without_conversions([a, b]));
        }
        let types: Vec<DataType> = args.iter().take(2).map(|&arg| self.ty(arg)).collect();
        for (at, arg) in args.iter_mut().enumerate() {
            let other = types[usize::from(at == 0).min(types.len() - 1)];
            *arg = match self.symbols.value(*arg).cloned() {
                _ if at == 0 && *op == Op::NullIf => self.lower(*arg, Place::Operand),
                // Against a case-specific text, the case of a literal does not count.
                Some(Value::Text(_)) if other.text().is_some_and(|it| it.case_specific) && at > 0 => *arg,
                Some(value @ Value::Text(_)) => self.with_case(*arg, &value),
                Some(value @ Value::Float(_)) if other == DataType::Float || other.text().is_some() => value
                    .cast_exactly(DataType::Integer)
                    .map_or(*arg, |whole| self.symbols.literal(whole, DataType::Integer)),
                Some(Value::Null) => {
                    self.typed_null(*arg, if other == DataType::Unknown { DataType::Integer } else { other })
                }
                Some(_) => *arg,
                None if *op == Op::Like => self.as_text(*arg),
                None => self.lower(*arg, Place::Operand),
            };
        }
    }

    /// CASE or COALESCE, with a cast if rules took away the results that gave it its type.
    fn choice(&mut self, scalar: ScalarId, place: Place) -> ScalarId {
        let is_case = self.symbols[scalar].op == Op::Case;
        let mut args = self.symbols[scalar].args.clone();
        let ty = self.ty(scalar);
        let last = args.len() - 1;
        let mut common = Some(DataType::Unknown);
        let is_result = |at: usize| !is_case || at % 2 == 1 || at == last;
        let has_text = (0..=last)
            .any(|at| is_result(at) && self.ty(args[at]).text().is_some() && self.converted(args[at]).is_none());
        for (at, arg) in args.iter_mut().enumerate() {
            if is_result(at) && self.symbols.value(*arg) == Some(&Value::Null) {
                continue;
            }
            if is_result(at) {
                common = common.and_then(|common| common.common(self.ty(*arg)));
            }
            let is_number = self.converted(*arg).is_some_and(|it| self.ty(it).is_numeric());
            *arg = if has_text && is_number { self.as_text(*arg) } else { self.lower(*arg, Place::Operand) };
        }
        let choice = self.symbols.with_args(scalar, &args);
        match common.filter(|&common| differs(common, ty, place)) {
            Some(common) => self.cast_text(choice, common, ty, ""),
            None => choice,
        }
    }

    fn literal(&mut self, scalar: ScalarId, value: &Value, place: Place) -> ScalarId {
        let natural = types::natural(value, self.system);
        let ty = self.ty(scalar);
        match (natural, ty) {
            _ if value.is_null() && (place == Place::Branch || place == Place::Result && ty != DataType::Unknown) => {
                self.typed_null(scalar, ty)
            }
            (_, DataType::Boolean | DataType::Interval { .. } | DataType::Large(_) | DataType::RowId { .. }) => scalar,
            _ if matches!(place, Place::Converted | Place::Branch) => scalar,
            (DataType::Text(own), DataType::Text(text)) if (own.length, own.varying) == (text.length, text.varying) => {
                let literal = self.with_case(scalar, value);
                if place == Place::Result && text.charset == Charset::Latin {
                    self.symbols.add(Op::Translate { with_error: false, implicit: false }, &[literal], ty)
                } else {
                    literal
                }
            }
            _ if differs(natural, ty, place) => self.cast_text(scalar, natural, ty, ""),
            _ => scalar,
        }
    }

    /// Teradata takes the bare keyword for an INTEGER, and refuses it in a comparison.
    fn typed_null(&mut self, null: ScalarId, ty: DataType) -> ScalarId {
        if matches!(ty, DataType::Unknown | DataType::Large(spoolcast_algebra::Large::Other)) {
            self.fault = Some("a NULL of a type that is not known");
        }
        self.cast_text(null, DataType::Unknown, ty, "")
    }

    /// A text literal, marked if its case is not the session's.
    fn with_case(&mut self, literal: ScalarId, value: &Value) -> ScalarId {
        let ty = self.ty(literal);
        match ty.text().zip(types::natural(value, self.system).text()) {
            Some((own, natural)) if own.case_specific != natural.case_specific => self.case_phrase(literal, own),
            _ => literal,
        }
    }

    fn case_phrase(&mut self, value: ScalarId, text: TextType) -> ScalarId {
        let phrase = if text.case_specific { "({} (CASESPECIFIC))" } else { "({} (NOT CASESPECIFIC))" };
        template(self.symbols, phrase, &[value], DataType::Text(text))
    }

    fn cast(&mut self, operand: ScalarId, format: Option<SmolStr>, implicit: bool, to: DataType) -> ScalarId {
        let from = self.ty(operand);
        let (format, value) = if from.text().is_none() && to.text().is_some() {
            (self.format_to_state(operand, format), self.lower(operand, Place::Result))
        } else {
            (format, self.lower(operand, Place::Operand))
        };
        let format = format.map_or(String::new(), |format| format!(" FORMAT {}", Value::text(format)));
        match (from, to) {
            (DataType::Text(a), DataType::Text(b))
                if a != b && TextType { case_specific: b.case_specific, ..a } == b =>
            {
                self.case_phrase(value, b)
            }
            (_, DataType::Text(_)) if from.text().is_none() => {
                let value = if format.is_empty() {
                    value
                } else {
                    template(self.symbols, &format!("CAST({{}} AS{format})"), &[value], from)
                };
                if implicit && from.is_numeric() {
                    template(self.symbols, &format!("({{}} ({to}))"), &[value], to)
                } else {
                    self.cast_text(value, from, to, "")
                }
            }
            _ => self.cast_text(value, from, to, &format),
        }
    }

    /// CAST, naming a character set and case only where the result would have others.
    fn cast_text(&mut self, value: ScalarId, from: DataType, to: DataType, format: &str) -> ScalarId {
        if matches!(to, DataType::Unknown | DataType::Large(spoolcast_algebra::Large::Other)) {
            return value;
        }
        let default = from.text().unwrap_or(types::default_text(self.system, 1));
        let is_default =
            to.text().is_none_or(|it| (it.charset, it.case_specific) == (default.charset, default.case_specific));
        let target = if is_default { format!("{to:#}") } else { to.to_string() };
        template(self.symbols, &format!("CAST({{}} AS {target}{format})"), &[value], to)
    }
}

/// Whether a value of type `read` would not do in a place that has one of type `meant`.
fn differs(read: DataType, meant: DataType, place: Place) -> bool {
    let is_wide = meant == DataType::BigInt || meant.digits().is_some_and(|(digits, _)| digits > 18);
    match place {
        _ if read == meant || meant == DataType::Unknown => false,
        Place::Converted | Place::Branch => {
            read.hash_family() != meant.hash_family() && read != DataType::Unknown && meant.text().is_none()
        }
        Place::Result => true,
        Place::Operand => {
            read.hash_family() != meant.hash_family()
                || read.is_integer() != meant.is_integer()
                || is_wide
                || meant.text().is_some()
        }
    }
}
