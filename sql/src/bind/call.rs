//! Calls of scalar and aggregate functions.

use std::ops::RangeInclusive;

use spoolcast_algebra::{
    Aggregate, Arithmetic, Binding, DataType, Function, Op, Purity, ScalarId, Scalars, TextType, Value,
};

use super::Binder;
use super::convert::{Alignment, UNKNOWN_TEXT_LENGTH};
use crate::ast::Call;
use crate::error::{Result, Span};
use crate::language::functions::{self, Returns};
use crate::language::types;
use crate::limits;

/// Checks the number of a call's arguments.
pub(super) fn check_count(call: &Call, counts: RangeInclusive<usize>, span: Span) -> Result<()> {
    if counts.contains(&call.arguments.len()) {
        return Ok(());
    }
    let wanted = match counts.into_inner() {
        (least, usize::MAX) => format!("at least {least}"),
        (least, most) if least == most => least.to_string(),
        (least, most) => format!("{least} to {most}"),
    };
    Err(span.mismatch(format!("the arguments of {} number {wanted}, not {}", call.name, call.arguments.len())))
}

impl<'a> Binder<'a> {
    pub(super) fn call(&mut self, call: &Call<'a>, span: Span) -> Result<ScalarId> {
        let name = functions::usual_name(call.name);
        if let Some(window) = call.window {
            return self.window_call(call, window, span);
        }
        if let Some(function) = Aggregate::named(name) {
            return self.aggregate_call(function, call, span);
        }
        if call.distinct {
            return Err(span.unsupported(format_args!("DISTINCT in a call of {name}")));
        }
        if let Some(scalar) = self.shorthand(name, call, span)? {
            return Ok(scalar);
        }
        let mut args = self.values(call.arguments)?;
        let varying = |&arg: &ScalarId| self.ty(arg).text().is_some_and(|text| text.varying);
        let function = match name {
            "POSITION" => {
                args.reverse();
                Some(Function::Index)
            }
            "LENGTH" if args.iter().all(varying) => Some(Function::CharLength),
            _ => Function::named(name),
        };
        if let Some(function) = function
            && let Some(ty) = self.convert_arguments(function, &mut args, call, span)?
        {
            return Ok(self.symbols.add(Op::Function(function), &args, ty));
        }
        self.opaque_call(function.map_or(name, |function| function.name()), args, call, span)
    }

    /// The functions that stand for an operator or a CASE.
    fn shorthand(&mut self, name: &str, call: &Call<'a>, span: Span) -> Result<Option<ScalarId>> {
        let counts = match name {
            "ZEROIFNULL" | "NULLIFZERO" | "YEAR" | "MONTH" | "DAY" | "HOUR" | "MINUTE" | "SECOND" => 1..=1,
            "NULLIF" | "MOD" | "POWER" => 2..=2,
            "NVL2" => 3..=3,
            "COALESCE" | "CONCAT" => 2..=usize::MAX,
            "DECODE" => 3..=usize::MAX,
            "TRANSLATE" | "TRANSLATE_CHK" => return self.translate(name, call.arguments, span).map(Some),
            _ => return Ok(None),
        };
        check_count(call, counts, span)?;
        if types::unit(name).is_some() {
            return self.extract(name, &call.arguments[0]).map(Some);
        }
        if name == "CONCAT" {
            return self.concatenation(call.arguments, span).map(Some);
        }
        let mut args = self.values(call.arguments)?;
        if matches!(call.name, "NVL" | "NVL2" | "DECODE") {
            for arg in &mut args {
                *arg = self.as_varying(*arg);
            }
        }
        // ZEROIFNULL and NULLIFZERO get their zero as a second argument.
        if let [number] = args[..] {
            self.pass_on_format(call, number);
            args = Scalars::from_slice(&[self.as_number(number, span)?, self.literal(Value::Integer(0))]);
        }
        Ok(Some(match name {
            "COALESCE" | "ZEROIFNULL" => {
                let ty = self.unify(&mut args, span)?;
                self.symbols.add(Op::Coalesce, &args, ty)
            }
            "NULLIF" | "NULLIFZERO" => self.null_if(args[0], args[1], span)?,
            "MOD" => self.arithmetic(Arithmetic::Mod, [args[0], args[1]], span)?,
            "POWER" => self.arithmetic(Arithmetic::Power, [args[0], args[1]], span)?,
            "NVL2" => {
                let known = self.symbols.is_not_null(args[0]);
                self.searched_case(&[known], args[1..].into(), span)?
            }
            _ => self.decode(&args, span)?,
        }))
    }

    /// The result is the value as it was, so one that is converted for the comparison needs a CASE.
    fn null_if(&mut self, value: ScalarId, other: ScalarId, span: Span) -> Result<ScalarId> {
        let [compared, other] = self.align([value, other], Alignment::Comparable, span)?;
        if compared == value {
            return Ok(self.symbols.add(Op::NullIf, &[value, other], self.ty(value)));
        }
        let is_equal = self.symbols.equal(compared, other);
        let null = self.literal(Value::Null);
        self.searched_case(&[is_equal], Scalars::from_slice(&[null, value]), span)
    }

    /// Oracle's functions take and return VARCHAR, so they pad no CHAR to the length of another (documented).
    fn as_varying(&mut self, arg: ScalarId) -> ScalarId {
        match self.ty(arg).text() {
            Some(text) if !text.varying => {
                self.explicit_cast(arg, None, DataType::Text(TextType { varying: true, ..text }))
            }
            _ => arg,
        }
    }

    /// DECODE, for which NULL equals NULL and case counts (documented).
    fn decode(&mut self, args: &[ScalarId], span: Span) -> Result<ScalarId> {
        let operand = args[0];
        let branches = args[1..].chunks_exact(2);
        let otherwise = branches.remainder();
        let mut conditions = Scalars::new();
        let mut results = Scalars::new();
        for branch in branches {
            let [compared, mut sought] = self.align([operand, branch[0]], Alignment::Comparable, span)?;
            if let Some(text) = self.ty(sought).text().filter(|text| !text.case_specific) {
                sought = self.convert(sought, None, DataType::Text(TextType { case_specific: true, ..text }));
            }
            conditions.push(match self.symbols.value(sought) {
                Some(Value::Null) => self.symbols.is_null(operand),
                Some(_) => self.symbols.equal(compared, sought),
                None => self.symbols.test(Op::Same, &[compared, sought]),
            });
            results.push(branch[1]);
        }
        results.extend_from_slice(otherwise);
        self.searched_case(&conditions, results, span)
    }

    /// Converts the arguments and gives the result's type; `None` for a use of the function that is not evaluated.
    fn convert_arguments(
        &mut self,
        function: Function,
        args: &mut Scalars,
        call: &Call<'a>,
        span: Span,
    ) -> Result<Option<DataType>> {
        use Function::*;
        // How many arguments it takes, and how many of the first are text.
        let (counts, text_arguments) = match function {
            CurrentDate => (0..=0, 0),
            Abs | Ceiling | Exp | Floor | LastDay | Ln | Log | Sign | Sqrt => (1..=1, 0),
            CharLength | Lower | Upper | TranslateCheck => (1..=1, 1),
            LeftTrim | RightTrim | Trim => (1..=2, 2),
            Index => (2..=2, 2),
            Substring => (2..=3, 1),
            Round => (1..=2, 0),
            AddMonths => (2..=2, 0),
            Greatest | Least => {
                check_count(call, 1..=usize::MAX, span)?;
                return self.unify(args, span).map(Some);
            }
            Left => {
                let &[text, length] = &args[..] else { return Ok(None) };
                let is_usual =
                    self.ty(text).text().is_some() && matches!(self.symbols.value(length), Some(Value::Integer(1..)));
                return Ok(is_usual.then(|| self.symbols.function_type(function, args)));
            }
            ToChar => return Ok(self.spelled_date(args)),
            NextDay | OaddMonths | ToDate | Trunc | TdDayOfMonth | TdDayOfWeek | TdMonthOfCalendar | TdMonthOfYear
            | TdQuarterOfYear | TdYearOfCalendar | TdMonthBegin | TdMonthEnd | TdQuarterBegin | TdQuarterEnd
            | TdWeekBegin | TdYearBegin | TdYearEnd => {
                return Ok(self.date_function(function, args));
            }
        };
        check_count(call, counts, span)?;
        let first = self.first_type(args);
        let has_day = matches!(first, DataType::Date | DataType::Timestamp { .. });
        if matches!(first, DataType::Bytes { .. }) || (function == Round && has_day) {
            return Ok(None);
        }
        for (at, arg) in args.iter_mut().enumerate() {
            // POSITION has its two arguments the other way round.
            let written = &call.arguments[if call.name == "POSITION" { 1 - at } else { at }];
            *arg = match function {
                _ if at < text_arguments => self.operand_as_text(*arg, written)?,
                AddMonths | LastDay if at == 0 && has_day => *arg,
                AddMonths | LastDay if at == 0 => self.assign(*arg, None, DataType::Date, written.span)?,
                _ => self.as_number(*arg, written.span)?,
            };
        }
        self.unify_charsets(args);
        Ok(Some(self.symbols.function_type(function, args)))
    }

    /// The type of a [function of dates](Function::is_of_dates), if it is one of the uses that are evaluated.
    fn date_function(&self, function: Function, args: &[ScalarId]) -> Option<DataType> {
        use DataType::{Date, Text, Timestamp};
        use Function::{NextDay, OaddMonths, ToDate, Trunc};
        let is_of_clock = self.symbols[*args.first()?].op.is_current_timestamp();
        let types: Vec<DataType> = args.iter().map(|&arg| self.ty(arg)).collect();
        let is_evaluated = match function {
            Trunc => {
                (is_of_clock || matches!(types[0], Date | Timestamp { zoned: false, .. }))
                    && matches!(types[1..], [] | [Text(_)])
            }
            ToDate => matches!(types[..], [Text(_)] | [Text(_), Text(_)]),
            NextDay => matches!(types[..], [Date, Text(_)]),
            OaddMonths => matches!(types[..], [Date, months] if months.is_integer()),
            _ => types == [Date] && self.catalog.session_calendar.is_none(),
        };
        is_evaluated.then(|| self.symbols.function_type(function, args))
    }

    /// The type of TO_CHAR, if it writes a date or timestamp by a format that is evaluated.
    fn spelled_date(&self, args: &[ScalarId]) -> Option<DataType> {
        let &[moment, format] = args else { return None };
        let format = self.symbols.value(format)?.as_str()?.to_ascii_uppercase();
        let is_moment = matches!(self.ty(moment), DataType::Date | DataType::Timestamp { zoned: false, .. });
        let returns = functions::built_in(Function::ToChar.name())?;
        (is_moment && Function::ToChar.knows_word(&format)).then(|| self.result_type(returns, args))
    }

    fn opaque_call(&mut self, name: &str, mut args: Scalars, call: &Call<'a>, span: Span) -> Result<ScalarId> {
        let (ty, purity) = match functions::built_in(name) {
            Some(returns) => (self.result_type(returns, &args), Purity::Pure),
            None if name == "RANDOM" => (DataType::Integer, Purity::Volatile),
            None if functions::window_function(name).is_some() => {
                return Err(span.mismatch(format!("{name} needs OVER")));
            }
            None => {
                self.note(format!("the function {name} is not known: it is planned as opaque, at no cost of its own"));
                (DataType::Unknown, Purity::Unknown)
            }
        };
        // The function may turn an argument into text, so each keeps its FORMAT.
        for (arg, expr) in args.iter_mut().zip(call.arguments) {
            if let Some(format) = self.format_of(expr) {
                let template = format!("({{}} (FORMAT {}))", Value::text(format));
                *arg = self.opaque(&template, &[*arg], self.ty(*arg), Purity::Pure);
            }
        }
        Ok(self.opaque(&functions::call_template(name, args.len()), &args, ty, purity))
    }

    pub(super) fn result_type(&self, returns: Returns, args: &[ScalarId]) -> DataType {
        let first = self.first_type(args);
        let text = first.text().unwrap_or(types::default_text(&self.catalog.system, UNKNOWN_TEXT_LENGTH));
        match returns {
            Returns::Fixed(ty) => ty,
            Returns::Text(length) => DataType::Text(TextType { length, varying: true, ..text }),
            Returns::TextLikeFirst => DataType::Text(TextType { varying: true, ..text }),
            Returns::Rounded if matches!(first, DataType::Timestamp { .. }) => DataType::Date,
            Returns::First | Returns::Rounded => first,
            Returns::Period => functions::period_of(first),
            Returns::Bound => functions::bound_of(first),
        }
    }

    /// The arguments of an aggregate, and the type of its result.
    pub(super) fn aggregate_arguments(
        &mut self,
        function: Aggregate,
        call: &Call<'a>,
        span: Span,
    ) -> Result<(Scalars, DataType)> {
        use Aggregate::*;
        let counts = match function {
            Count => 0..=1,
            Corr | CovarPop | CovarSamp => 2..=2,
            _ if function.name().starts_with("REGR") => 2..=2,
            _ => 1..=1,
        };
        check_count(call, counts, span)?;
        let mut args = self.values(call.arguments)?;
        let takes_any_type = matches!(function, Count | Grouping | Min | Max | Opaque);
        for arg in &mut args {
            let averages_dates = function == Avg && self.ty(*arg) == DataType::Date;
            if !takes_any_type && !averages_dates {
                *arg = self.as_number(*arg, span)?;
            }
        }
        let ty = match function {
            Count => types::count(&self.catalog.system),
            _ => function.result(self.first_type(&args)),
        };
        Ok((args, ty))
    }

    fn aggregate_call(&mut self, function: Aggregate, call: &Call<'a>, span: Span) -> Result<ScalarId> {
        let (args, ty) = self.aggregate_arguments(function, call, span)?;
        let distinct = call.distinct && !matches!(function, Aggregate::Min | Aggregate::Max);
        let scalar = self.symbols.add(Op::Aggregate { function, distinct }, &args, ty);
        let reads = &self.symbols[scalar].columns;
        self.forbid_aggregates(reads, "an aggregate", span)?;
        if !reads.is_empty() && reads.iter().all(|column| self.is_outer(column)) {
            return Err(span.unsupported("an aggregate in a subquery over columns of the outer query alone"));
        }
        let aggregates = &self.scope().aggregates;
        if let Some(earlier) = aggregates.iter().find(|earlier| earlier.scalar == scalar) {
            return Ok(self.symbols.read(earlier.column));
        }
        if aggregates.len() == limits::COLUMNS {
            return Err(span.limit(limits::COLUMNS, "aggregates in one query block"));
        }
        let column = self.symbols.add_computed(self.alias_at(span), scalar);
        self.scope_mut().aggregates.push(Binding { column, scalar });
        self.scope_mut().aggregated.insert(column);
        Ok(self.symbols.read(column))
    }
}
