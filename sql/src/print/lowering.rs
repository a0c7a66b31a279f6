//! Reshapes a scalar so that Teradata reads its text back with the same values and types: conversions that Teradata
//! adds by itself are left out, and literals get the casts that they need.

use smol_str::SmolStr;
use spoolcast_algebra::{
    Aggregate, Charset, DataType, Function, Large, Op, Purity, ScalarId, Scalars, Symbols, TextType, Tree, Value,
};
use spoolcast_catalog::{Catalog, System};

use super::block::ValueUsage;
use crate::language::formats::Formats;
use crate::language::functions::opaque_op;
use crate::language::{literals, types};

/// What an implicit conversion converts, if the scalar is one.
pub(super) fn converted(symbols: &Symbols, scalar: ScalarId) -> Option<ScalarId> {
    match symbols[scalar].op {
        Op::Cast { implicit: true, .. } | Op::Translate { implicit: true, .. } => Some(symbols[scalar].args[0]),
        _ => None,
    }
}

/// A scalar whose SQL is the template with `{}` for each argument.
pub(super) fn template(symbols: &mut Symbols, template: &str, args: &[ScalarId], ty: DataType) -> ScalarId {
    symbols.add(opaque_op(template, args.len(), Purity::Pure), args, ty)
}

/// Lowers scalars for Teradata, adding those that it makes to `symbols`.
pub(super) struct Lowering<'s> {
    pub symbols: &'s mut Symbols,
    pub system: &'s System,
    /// Where columns get their FORMATs. Without it, every FORMAT that counts is written out.
    pub origins: Option<(&'s Catalog, &'s Tree)>,
    /// What could not be said so that it reads back the same.
    pub fault: Option<&'static str>,
}

impl Lowering<'_> {
    fn ty(&self, scalar: ScalarId) -> DataType {
        self.symbols[scalar].ty
    }

    fn converted(&self, scalar: ScalarId) -> Option<ScalarId> {
        converted(self.symbols, scalar)
    }

    fn is_text(&self, scalar: ScalarId) -> bool {
        self.ty(scalar).text().is_some()
    }

    fn is_constant(&self, scalar: ScalarId) -> bool {
        self.symbols[scalar].columns.is_empty()
    }

    /// The sides of a comparison, without the conversions that comparing them brings back.
    pub fn without_conversions(&self, sides: [ScalarId; 2]) -> [ScalarId; 2] {
        // A text literal would be read by the FORMAT of the other side, which a rule may have replaced.
        let has_format = sides.iter().any(|&side| self.inherited_format(side).is_some());
        let [left, right] = sides.map(|side| match &self.symbols[side].op {
            Op::Cast { format, .. } if format.is_some() || has_format && self.is_constant(side) => side,
            _ => self.converted(side).unwrap_or(side),
        });
        if self.comparing_converts(left, right, sides[0]) && self.comparing_converts(right, left, sides[1]) {
            [left, right]
        } else {
            sides
        }
    }

    /// Whether Teradata makes `meant` of `own` when it compares that with `other`.
    fn comparing_converts(&self, own: ScalarId, other: ScalarId, meant: ScalarId) -> bool {
        if own == meant {
            return true;
        }
        match (self.ty(own), self.ty(other), self.ty(meant)) {
            (DataType::Text(own_text), DataType::Text(other_text), _) => {
                let other_would_go_to_latin =
                    self.is_constant(other) && self.symbols.value(other).is_none_or(literals::is_latin);
                matches!(self.symbols[meant].op, Op::Translate { .. })
                    && own_text.charset != other_text.charset
                    && (own_text.charset == Charset::Latin || self.is_constant(own))
                    && !other_would_go_to_latin
            }
            // Text and a number are compared as floats, but a text literal is read as an exact number.
            (own_type, other_type, DataType::Float) if self.is_text(own) != self.is_text(other) => {
                let is_text_literal = matches!(self.symbols.value(own), Some(Value::Text(_)));
                (own_type.is_numeric() || other_type.is_numeric()) && !is_text_literal
            }
            (DataType::Text(_), other_type, to) => other_type == to && !to.is_numeric(),
            (DataType::Timestamp { .. }, DataType::Date, DataType::Date) => true,
            (own_type, other_type, to) => own_type.is_numeric() && other_type.is_numeric() && own_type.fits(to),
        }
    }

    #[recursive::recursive]
    pub fn lower(&mut self, scalar: ScalarId, usage: ValueUsage) -> ScalarId {
        let op = self.symbols[scalar].op.clone();
        let mut args = self.symbols[scalar].args.clone();
        let ty = self.ty(scalar);
        match op {
            Op::Column(_) | Op::Parameter(_) => return scalar,
            Op::Literal(value) => return self.literal(scalar, &value, usage),
            Op::Cast { implicit: true, format } if self.converts_at(usage, args[0], ty) => {
                return self.as_converted(args[0], format, ty);
            }
            Op::Translate { implicit: true, .. } if self.converts_at(usage, args[0], ty) => {
                return self.lower(args[0], usage);
            }
            Op::Cast { format, .. } => return self.cast(scalar, format),
            // Teradata counts in the type that COUNT is cast to.
            Op::Aggregate { function: Aggregate::Count, .. } if ty != types::count(self.system) => {
                self.lower_operands(&mut args);
                let count = self.symbols.with_args(scalar, &args);
                return self.plain_cast(count, ty, ty);
            }
            Op::Compare(_) | Op::Same | Op::In | Op::Like | Op::NullIf => self.comparands(&op, &mut args),
            Op::Case | Op::Coalesce => return self.choice(scalar, usage),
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
            Op::Function(_) => {
                for arg in &mut args {
                    *arg = self.as_text(*arg);
                }
            }
            _ => self.lower_operands(&mut args),
        }
        self.symbols.with_args(scalar, &args)
    }

    fn lower_operands(&mut self, args: &mut [ScalarId]) {
        for arg in args {
            *arg = self.lower(*arg, ValueUsage::Operand);
        }
    }

    fn is_one_character(&self, trimmed: &[ScalarId]) -> bool {
        trimmed.iter().all(|&characters| self.ty(characters).text().is_some_and(|text| text.length == 1))
    }

    /// An argument of an opaque construct, in parentheses unless the text around it sets it apart.
    fn between(&mut self, arg: ScalarId, before: &str, after: &str) -> ScalarId {
        let ty = self.ty(arg);
        let arg = self.lower(arg, ValueUsage::Operand);
        let is_apart = before.trim_end().ends_with(['(', ',']) && after.starts_with([')', ',']);
        let is_loose = match self.symbols[arg].op {
            Op::Arithmetic(_) | Op::Negate | Op::Concat => true,
            Op::Literal(_) | Op::Parameter(_) => after.starts_with('.'),
            _ => false,
        };
        if is_loose && !is_apart { template(self.symbols, "({})", &[arg], ty) } else { arg }
    }

    /// Whether a usage converts `value` to the type `to` by itself.
    fn converts_at(&self, usage: ValueUsage, value: ScalarId, to: DataType) -> bool {
        let from = self.ty(value);
        match usage {
            ValueUsage::Converted => true,
            ValueUsage::Branch => {
                (from.text().is_some() && to.text().is_some()) || (from.is_numeric() && to.is_numeric())
            }
            ValueUsage::Result | ValueUsage::Operand => false,
        }
    }

    /// A value that its usage converts to the type `to`, with the FORMAT by which it becomes text.
    fn as_converted(&mut self, value: ScalarId, format: Option<SmolStr>, to: DataType) -> ScalarId {
        let from = self.ty(value);
        if from.text().is_some() || to.text().is_none() {
            let is_chain = matches!(self.symbols[value].op, Op::Translate { .. });
            return self.lower(value, if is_chain { ValueUsage::Converted } else { ValueUsage::Operand });
        }
        let format = self.format_to_state(value, format);
        // The width of the text goes by the value's exact type.
        let value = self.lower(value, ValueUsage::Result);
        format.map_or(value, |format| {
            template(self.symbols, &format!("({{}} (FORMAT {}))", Value::text(format)), &[value], from)
        })
    }

    fn inherited_format(&self, value: ScalarId) -> Option<SmolStr> {
        let (catalog, tree) = self.origins?;
        Formats { table_of: &|source| catalog.table(self.symbols[source].table), symbols: self.symbols, tree }
            .inherited(value)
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
        let makes_text = self.is_text(arg) && self.converted(arg).is_some_and(|value| !self.is_text(value));
        self.lower(arg, if makes_text { ValueUsage::Converted } else { ValueUsage::Operand })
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

    /// A literal takes the type of what it is compared with, so it needs no cast.
    fn comparands(&mut self, op: &Op, args: &mut Scalars) {
        if let (Op::Compare(_) | Op::Same, &[a, b]) = (op, &args[..]) {
            args.copy_from_slice(&self.without_conversions([a, b]));
        }
        let first_type = self.ty(args[0]);
        let second_type = args.get(1).map_or(first_type, |&second| self.ty(second));
        args[0] = match op {
            // It is also the result.
            Op::NullIf => self.lower(args[0], ValueUsage::Operand),
            _ => self.comparand(op, args[0], second_type),
        };
        let is_case_specific = first_type.text().is_some_and(|text| text.case_specific);
        for arg in &mut args[1..] {
            // Against a case-specific text, the case of a literal does not count.
            let stays = is_case_specific && matches!(self.symbols.value(*arg), Some(Value::Text(_)));
            if !stays {
                *arg = self.comparand(op, *arg, first_type);
            }
        }
    }

    /// One value that is compared with one of the type `other`.
    fn comparand(&mut self, op: &Op, arg: ScalarId, other: DataType) -> ScalarId {
        match self.symbols.value(arg).cloned() {
            Some(value @ Value::Text(_)) => self.with_case(arg, &value),
            Some(value @ Value::Float(_)) if other == DataType::Float || other.text().is_some() => {
                match value.cast_exactly(DataType::Integer) {
                    Some(whole) => self.symbols.literal(whole, DataType::Integer),
                    None => arg,
                }
            }
            Some(Value::Null) if other == DataType::Unknown => self.typed_null(arg, DataType::Integer),
            Some(Value::Null) => self.typed_null(arg, other),
            Some(_) => arg,
            None if *op == Op::Like => self.as_text(arg),
            None => self.lower(arg, ValueUsage::Operand),
        }
    }

    /// CASE or COALESCE, with a cast if rules took away the results that gave it its type.
    fn choice(&mut self, scalar: ScalarId, usage: ValueUsage) -> ScalarId {
        let is_case = self.symbols[scalar].op == Op::Case;
        let mut args = self.symbols[scalar].args.clone();
        let ty = self.ty(scalar);
        let last = args.len() - 1;
        let mut common = Some(DataType::Unknown);
        let is_result = |at: usize| !is_case || at % 2 == 1 || at == last;
        let has_text =
            (0..=last).any(|at| is_result(at) && self.is_text(args[at]) && self.converted(args[at]).is_none());
        for (at, arg) in args.iter_mut().enumerate() {
            if is_result(at) && self.symbols.value(*arg) == Some(&Value::Null) {
                continue;
            }
            if is_result(at) {
                common = common.and_then(|common| common.common(self.ty(*arg)));
            }
            let is_number = self.converted(*arg).is_some_and(|value| self.ty(value).is_numeric());
            *arg = if has_text && is_number { self.as_text(*arg) } else { self.lower(*arg, ValueUsage::Operand) };
        }
        let choice = self.symbols.with_args(scalar, &args);
        match common.filter(|&common| differs(common, ty, usage)) {
            Some(common) => self.plain_cast(choice, common, ty),
            None => choice,
        }
    }

    fn literal(&mut self, scalar: ScalarId, value: &Value, usage: ValueUsage) -> ScalarId {
        let natural = literals::natural(value, self.system);
        let ty = self.ty(scalar);
        match (natural, ty) {
            _ if value.is_null()
                && (usage == ValueUsage::Branch || usage == ValueUsage::Result && ty != DataType::Unknown) =>
            {
                self.typed_null(scalar, ty)
            }
            (_, DataType::Boolean | DataType::Interval { .. } | DataType::Large(_) | DataType::RowId { .. }) => scalar,
            _ if matches!(usage, ValueUsage::Converted | ValueUsage::Branch) => scalar,
            (DataType::Text(own), DataType::Text(text)) if (own.length, own.varying) == (text.length, text.varying) => {
                let literal = self.with_case(scalar, value);
                if usage == ValueUsage::Result && text.charset == Charset::Latin {
                    self.symbols.add(Op::Translate { with_error: false, implicit: false }, &[literal], ty)
                } else {
                    literal
                }
            }
            _ if differs(natural, ty, usage) => self.plain_cast(scalar, natural, ty),
            _ => scalar,
        }
    }

    /// Teradata takes the bare keyword for an INTEGER, and refuses it in a comparison.
    fn typed_null(&mut self, null: ScalarId, ty: DataType) -> ScalarId {
        if !has_name(ty) {
            self.fault = Some("a NULL of a type that is not known");
        }
        self.plain_cast(null, DataType::Unknown, ty)
    }

    /// A text literal, marked if its case is not the session's.
    fn with_case(&mut self, literal: ScalarId, value: &Value) -> ScalarId {
        let ty = self.ty(literal);
        match ty.text().zip(literals::natural(value, self.system).text()) {
            Some((own, natural)) if own.case_specific != natural.case_specific => self.case_phrase(literal, own),
            _ => literal,
        }
    }

    fn case_phrase(&mut self, value: ScalarId, text: TextType) -> ScalarId {
        let phrase = if text.case_specific { "({} (CASESPECIFIC))" } else { "({} (NOT CASESPECIFIC))" };
        template(self.symbols, phrase, &[value], DataType::Text(text))
    }

    fn cast(&mut self, cast: ScalarId, format: Option<SmolStr>) -> ScalarId {
        let operand = self.symbols[cast].args[0];
        let from = self.ty(operand);
        let to = self.ty(cast);
        if from.text().is_none() && to.text().is_some() {
            return self.cast_to_text(cast, format);
        }
        let value = self.lower(operand, ValueUsage::Operand);
        match to.text() {
            Some(text) if from != to && types::are_same_but_for_case(from, to) => self.case_phrase(value, text),
            _ => self.cast_with_format(value, from, to, format.as_deref()),
        }
    }

    /// A FORMAT belongs to the value that turns into text, and so gets a cast of its own.
    fn cast_to_text(&mut self, cast: ScalarId, format: Option<SmolStr>) -> ScalarId {
        let operand = self.symbols[cast].args[0];
        let from = self.ty(operand);
        let to = self.ty(cast);
        let format = self.format_to_state(operand, format);
        let mut value = self.lower(operand, ValueUsage::Result);
        if let Some(format) = format {
            value = template(self.symbols, &format!("CAST({{}} AS FORMAT {})", Value::text(format)), &[value], from);
        }
        // Only Teradata's own cast pads a number as an implicit conversion does.
        if self.converted(cast).is_some() && from.is_numeric() {
            return template(self.symbols, &format!("({{}} ({to}))"), &[value], to);
        }
        self.plain_cast(value, from, to)
    }

    fn plain_cast(&mut self, value: ScalarId, from: DataType, to: DataType) -> ScalarId {
        self.cast_with_format(value, from, to, None)
    }

    /// CAST, naming a character set and case only where the result would have others.
    fn cast_with_format(&mut self, value: ScalarId, from: DataType, to: DataType, format: Option<&str>) -> ScalarId {
        if !has_name(to) {
            return value;
        }
        let default = from.text().unwrap_or(types::default_text(self.system, 1));
        let is_default =
            to.text().is_none_or(|text| text.charset == default.charset && text.case_specific == default.case_specific);
        let mut target = if is_default { format!("{to:#}") } else { to.to_string() };
        if let Some(format) = format {
            target += &format!(" FORMAT {}", Value::text(format));
        }
        template(self.symbols, &format!("CAST({{}} AS {target})"), &[value], to)
    }
}

/// Whether a cast can name the type.
fn has_name(ty: DataType) -> bool {
    !matches!(ty, DataType::Unknown | DataType::Large(Large::Other))
}

/// Whether a value of the type `read` would not do where one of the type `meant` is used.
fn differs(read: DataType, meant: DataType, usage: ValueUsage) -> bool {
    /// The most digits of a decimal in eight bytes. Arithmetic on a narrower operand could overflow sooner.
    const NARROW_DIGITS: u8 = 18;
    if read == meant || meant == DataType::Unknown {
        return false;
    }
    let is_other_family = read.hash_family() != meant.hash_family();
    match usage {
        ValueUsage::Result => true,
        ValueUsage::Converted | ValueUsage::Branch => {
            is_other_family && read != DataType::Unknown && meant.text().is_none()
        }
        ValueUsage::Operand => {
            let is_wide = meant == DataType::BigInt || meant.digits().is_some_and(|(digits, _)| digits > NARROW_DIGITS);
            is_other_family || read.is_integer() != meant.is_integer() || is_wide || meant.text().is_some()
        }
    }
}
