//! A restriction of an expression as one of its argument, so that both ways to write it get one estimate.

use jiff::civil::Date;
use spoolcast_algebra::{Arithmetic, Cut, DataType, Op, Ranges, Scalar, ScalarId, Span, Symbols, Unit, Value};

/// The years that SQL's dates can have, without the last, which has no next one to end it.
const YEARS: std::ops::Range<i64> = 1..9999;

/// The argument of `subject`, and those of its values for which `subject` lies in `ranges`. That is known for the year
/// of a date, the day of a timestamp, a whole number plus or minus a literal, and COALESCE with a literal.
pub(super) fn preimage(symbols: &Symbols, subject: ScalarId, ranges: &Ranges) -> Option<(ScalarId, Ranges)> {
    let Scalar { op, args, ty: result_type, .. } = &symbols[subject];
    let (&argument, other_args) = args.split_first()?;
    let ty = symbols[argument].ty;
    let is_moment = matches!(ty, DataType::Date | DataType::Timestamp { zoned: false, .. });
    let argument_ranges = match (op, other_args) {
        (Op::Extract(Unit::Year), _) if is_moment => as_days(ranges, ty, days_of_year)?,
        (Op::Cast { .. }, _) if is_moment && *result_type == DataType::Date => as_days(ranges, ty, days_of_date)?,
        (Op::Arithmetic(Arithmetic::Add), &[addend]) if ty.is_integer() => {
            shifted(ranges, ty, integer(symbols.value(addend)?)?.checked_neg()?)?
        }
        (Op::Arithmetic(Arithmetic::Subtract), &[subtrahend]) if ty.is_integer() => {
            shifted(ranges, ty, integer(symbols.value(subtrahend)?)?)?
        }
        (Op::Coalesce, &[default]) if ty.fits(*result_type) => {
            let default_qualifies = ranges.contains(symbols.value(default)?);
            let mut same_ranges = ranges.clone();
            same_ranges.when_null = Some(default_qualifies);
            same_ranges
        }
        _ => return None,
    };
    Some((argument, argument_ranges))
}

/// The days that one value of an expression stands for.
struct Days {
    first: Date,
    after_last: Date,
}

fn days_of_year(year: &Value) -> Option<Days> {
    let year = integer(year).filter(|year| YEARS.contains(year))? as i16;
    Some(Days { first: Date::new(year, 1, 1).ok()?, after_last: Date::new(year + 1, 1, 1).ok()? })
}

fn days_of_date(date: &Value) -> Option<Days> {
    let Value::Date(date) = *date else { return None };
    Some(Days { first: date, after_last: date.tomorrow().ok()? })
}

/// Ranges of years or dates as ranges of the dates or timestamps, of type `ty`, that fall in them.
fn as_days(ranges: &Ranges, ty: DataType, days_of: fn(&Value) -> Option<Days>) -> Option<Ranges> {
    let before = |day: Date| Value::Date(day).cast(ty).ok().map(Cut::Below);
    map_cuts(ranges, ty, |cut| match cut {
        Cut::Below(value) => before(days_of(value)?.first),
        Cut::Above(value) => before(days_of(value)?.after_last),
        Cut::Bottom | Cut::Top => Some(cut.clone()),
    })
}

/// Ranges of whole numbers with `offset` added to each bound.
fn shifted(ranges: &Ranges, ty: DataType, offset: i64) -> Option<Ranges> {
    let shift = |value: &Value| integer(value)?.checked_add(offset).map(Value::Integer);
    map_cuts(ranges, ty, |cut| match cut {
        Cut::Below(value) => shift(value).map(Cut::Below),
        Cut::Above(value) => shift(value).map(Cut::Above),
        Cut::Bottom | Cut::Top => Some(cut.clone()),
    })
}

fn map_cuts(ranges: &Ranges, ty: DataType, map: impl Fn(&Cut) -> Option<Cut>) -> Option<Ranges> {
    let map_span = |Span { low, high }: &Span| Some(Ranges::between(map(low)?, map(high)?, ty, ranges.collation));
    let spans: Vec<Ranges> = ranges.spans.iter().map(map_span).collect::<Option<_>>()?;
    let empty = Ranges::between(Cut::Top, Cut::Top, ty, ranges.collation);
    let mut mapped = empty.union(&spans);
    mapped.when_null = ranges.when_null;
    Some(mapped)
}

fn integer(value: &Value) -> Option<i64> {
    if let Value::Integer(number) = *value { Some(number) } else { None }
}
