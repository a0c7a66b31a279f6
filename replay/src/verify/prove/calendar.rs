//! The month and year of a date that is known to lie within a few months.

use jiff::ToSpan;
use jiff::civil::{Date, date};
use spoolcast_algebra::{DataType, Op, Unit, Value};

use crate::verify::laws::Law;
use crate::verify::logic::term::{Args, Head, Term};
use crate::verify::prove::Context;
use crate::verify::prove::facts::{Facts, Task};

/// A longer span is not split.
const MOST_MONTHS: usize = 36;
/// Any day will do to count the others from.
const ORIGIN: Date = date(2000, 1, 1);

impl Facts {
    /// Adds, for each EXTRACT of a bounded date, that the date lies in one of its months and the field is that month's.
    pub(super) fn split_by_month(&mut self, cx: &mut Context) {
        for field in self.derived.clone() {
            let Head::Call(template) = cx.terms[field].head else { continue };
            let templates = &cx.terms.templates;
            let Op::Extract(unit @ (Unit::Year | Unit::Month)) = templates[template].op else { continue };
            if templates[templates[template].args[0]].ty != DataType::Date || self.split_fields.contains(&field) {
                continue;
            }
            let day = cx.terms[field].args[0];
            let Some(starts) = self.months_of(cx, day) else { continue };
            let in_month = |bounds: &[Date]| {
                let number = if unit == Unit::Year { bounds[0].year().into() } else { bounds[0].month().into() };
                let number = cx.terms.literal(Value::Integer(number));
                let [start, end] = [bounds[0], bounds[1]].map(|bound| cx.terms.literal(Value::Date(bound)));
                let is_earlier = cx.terms.less(day, start, true);
                let parts = [cx.terms.not(is_earlier), cx.terms.less(day, end, true), cx.terms.same(field, number)];
                cx.terms.and(parts)
            };
            let months: Args = starts.windows(2).map(in_month).collect();
            self.agenda.push(Task::Clause(months));
            self.split_fields.push(field);
            self.classes.version += 1;
            cx.used.insert(Law::Calendar);
        }
    }

    /// The first days of the months that a date may lie in, and of the month after.
    fn months_of(&mut self, cx: &mut Context, day: Term) -> Option<Vec<Date>> {
        let origin = cx.terms.literal(Value::Date(ORIGIN));
        let [origin, day] = [origin, day].map(|term| self.class(cx.terms, term));
        let after_origin =
            |days: i128| ORIGIN.checked_add(jiff::Span::new().try_days(i64::try_from(days).ok()?).ok()?).ok();
        let first = after_origin(self.whole_difference(origin, day)?)?.first_of_month();
        let end = after_origin(-self.whole_difference(day, origin)?)?.last_of_month().tomorrow().ok()?;
        let starts: Vec<Date> =
            first.series(1.month()).take_while(|&start| start <= end).take(MOST_MONTHS + 2).collect();
        (starts.len() <= MOST_MONTHS + 1).then_some(starts)
    }
}
