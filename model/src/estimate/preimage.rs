//! A test of an expression as a test of the value inside it, so that both ways to write it get one estimate.

use jiff::civil::Date;
use spoolcast_algebra::{Arithmetic, Cut, DataType, Op, Ranges, ScalarId, Span, Symbols, Unit, Value};

/// The scalar inside `subject` and those of its values for which `subject` lies in `ranges`: for the year of a date,
/// the day of a timestamp, a whole number plus or minus a literal, and COALESCE with a literal.
pub(super) fn preimage(symbols: &Symbols, subject: ScalarId, ranges: &Ranges) -> Option<(ScalarId, Ranges)> {
    let &inner = symbols[subject].args.first()?;
    let inner_type = symbols[inner].ty;
    let is_moment = matches!(inner_type, DataType::Date | DataType::Timestamp { zoned: false, .. });
    let inner_ranges = match (&symbols[subject].op, &symbols[subject].args[1..]) {
        (Op::Extract(Unit::Year), _) if is_moment => by_days(ranges, inner_type, first_days_of_year)?,
        (Op::Cast { .. }, _) if is_moment && symbols[subject].ty == DataType::Date => {
            by_days(ranges, inner_type, first_days_of_day)?
        }
        (Op::Arithmetic(Arithmetic::Add), &[step]) if inner_type.is_integer() => {
            moved(ranges, inner_type, whole(symbols.value(step)?)?.checked_neg()?)?
        }
        (Op::Arithmetic(Arithmetic::Subtract), &[step]) if inner_type.is_integer() => {
            moved(ranges, inner_type, whole(symbols.value(step)?)?)?
        }
        (Op::Coalesce, &[default]) if inner_type.fits(symbols[subject].ty) => {
            let mut same = ranges.clone();
            same.when_null = Some(ranges.contains(symbols.value(default)?));
            same
        }
        _ => return None,
    };
    Some((inner, inner_ranges))
}

/// `first_days` gives, for a value of the expression, its own first day and that of the next.
fn by_days(ranges: &Ranges, ty: DataType, first_days: fn(&Value) -> Option<[Date; 2]>) -> Option<Ranges> {
    with_cuts(ranges, ty, |cut| match cut {
        Cut::Below(value) => Value::Date(first_days(value)?[0]).cast(ty).ok().map(Cut::Below),
        Cut::Above(value) => Value::Date(first_days(value)?[1]).cast(ty).ok().map(Cut::Below),
        Cut::Bottom | Cut::Top => Some(cut.clone()),
    })
}

fn moved(ranges: &Ranges, ty: DataType, step: i64) -> Option<Ranges> {
    let moved = |value: &Value| whole(value)?.checked_add(step).map(Value::Integer);
    with_cuts(ranges, ty, |cut| match cut {
        Cut::Below(value) => moved(value).map(Cut::Below),
        Cut::Above(value) => moved(value).map(Cut::Above),
        Cut::Bottom | Cut::Top => Some(cut.clone()),
    })
}

fn whole(value: &Value) -> Option<i64> {
    if let Value::Integer(number) = *value { Some(number) } else { None }
}

fn with_cuts(ranges: &Ranges, ty: DataType, cut: impl Fn(&Cut) -> Option<Cut>) -> Option<Ranges> {
    let span = |Span { low, high }: &Span| Some(Ranges::between(cut(low)?, cut(high)?, ty, ranges.collation));
    let spans: Vec<Ranges> = ranges.spans.iter().map(span).collect::<Option<_>>()?;
    let mut all = Ranges::between(Cut::Top, Cut::Top, ty, ranges.collation).union(&spans);
    all.when_null = ranges.when_null;
    Some(all)
}

fn first_days_of_year(year: &Value) -> Option<[Date; 2]> {
    let Value::Integer(year @ 1..=9998) = *year else { return None };
    Some([Date::new(year as i16, 1, 1).ok()?, Date::new(year as i16 + 1, 1, 1).ok()?])
}

fn first_days_of_day(day: &Value) -> Option<[Date; 2]> {
    let Value::Date(day) = *day else { return None };
    Some([day, day.tomorrow().ok()?])
}
