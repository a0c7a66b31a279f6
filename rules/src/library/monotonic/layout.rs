//! Dates as text of a fixed width, whose digits sort as the dates do if the fields come largest first.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{DataType, Function, Op, Scalar, ScalarId, Value};

use super::trend::{Period, Premise, Study, Trend};

/// The largest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Field {
    Year,
    Quarter,
    Month,
    DayOfYear,
    Day,
    Hour,
    Minute,
    Second,
}

/// The elements of FORMAT and of TO_CHAR, each before any that it starts with. TO_CHAR's own HH, which is of twelve
/// hours, is not evaluated and so never comes here.
const ELEMENTS: [(&str, Field); 10] = [
    ("YYYY", Field::Year),
    ("Y4", Field::Year),
    ("Q", Field::Quarter),
    ("MM", Field::Month),
    ("DDD", Field::DayOfYear),
    ("DD", Field::Day),
    ("HH24", Field::Hour),
    ("HH", Field::Hour),
    ("MI", Field::Minute),
    ("SS", Field::Second),
];

/// The orders of fields that sort. Any run of one does so too, until the field before the run changes.
const SORTING_ORDERS: [&[Field]; 3] = [
    &[Field::Year, Field::Month, Field::Day, Field::Hour, Field::Minute, Field::Second],
    &[Field::Year, Field::Quarter],
    &[Field::Year, Field::DayOfYear],
];

/// No date has more places, and a longer text would be costly to lay out.
const MOST_PLACES: usize = 64;

impl Field {
    /// Its places. A year before 1000 has leading zeros.
    fn digits(self) -> impl Iterator<Item = Place> {
        let width = match self {
            Self::Year => 4,
            Self::DayOfYear => 3,
            Self::Quarter => 1,
            _ => 2,
        };
        (0..width).map(move |position| Place::Digit(self, position))
    }

    /// The period that it and the fields before it name.
    fn period(self) -> Option<Period> {
        match self {
            Self::Year => Some(Period::Year),
            Self::Quarter => Some(Period::Quarter),
            Self::Month => Some(Period::Month),
            Self::Day | Self::DayOfYear => Some(Period::Day),
            Self::Hour | Self::Minute | Self::Second => None,
        }
    }
}

/// One character of a text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// A field's digit at this position, from its first.
    Digit(Field, u8),
    Fixed(char),
}

/// What each character of a text is.
#[derive(Default)]
pub(super) struct Layout {
    /// The date or timestamp that it spells.
    moment: Option<ScalarId>,
    places: Vec<Place>,
}

impl Layout {
    fn of_format(moment: ScalarId, format: &str) -> Option<Self> {
        let format = format.to_ascii_uppercase();
        let mut rest = format.as_str();
        let mut places = Vec::new();
        while let Some(next) = rest.chars().next() {
            if let Some((element, field)) = ELEMENTS.iter().find(|(element, _)| rest.starts_with(element)) {
                places.extend(field.digits());
                rest = &rest[element.len()..];
                // MMMM is the name of the month.
                if rest.starts_with(next) {
                    return None;
                }
                continue;
            }
            places.push(Place::Fixed(match next {
                'B' => ' ',
                '-' | '/' | '.' | ':' | ' ' => next,
                _ => return None,
            }));
            rest = &rest[1..];
        }
        Some(Self { moment: Some(moment), places })
    }

    /// Whether a text has digits and the fixed characters just where this has, as far as it goes. Then every collation
    /// orders the two alike.
    pub fn is_followed_by(&self, text: &str) -> bool {
        let fits = |(letter, place): (char, &Place)| match *place {
            Place::Digit(..) => letter.is_ascii_digit(),
            Place::Fixed(fixed) => letter == fixed,
        };
        text.chars().count() <= self.places.len() && text.chars().zip(&self.places).all(fits)
    }

    /// Whether it is digits alone, and few enough for a FLOAT to hold.
    pub fn is_short_number(&self) -> bool {
        let is_digit = |place: &Place| matches!(place, Place::Digit(..) | Place::Fixed('0'..='9' | ' '));
        let mut from_first_blank = self.places.iter().skip_while(|&&place| place != Place::Fixed(' '));
        self.places.len() <= f64::DIGITS as usize
            && self.places.iter().all(is_digit)
            && from_first_blank.all(|&place| place == Place::Fixed(' '))
    }

    pub fn cut(mut self, length: usize) -> Self {
        self.places.truncate(length);
        self
    }

    pub fn width(&self) -> usize {
        self.places.len()
    }

    /// Its positions, with the digits of larger fields first.
    pub fn sorting_order(&self) -> Vec<usize> {
        (0..self.width()).sorted_by_key(|&at| self.places[at]).collect()
    }

    /// The text of its characters at these positions.
    pub fn picking(&self, positions: &[usize]) -> Self {
        Self { moment: self.moment, places: positions.iter().map(|&at| self.places[at]).collect() }
    }

    /// As its moment rises.
    fn trend(&self) -> Option<Trend> {
        let digits: Vec<Place> =
            self.places.iter().copied().filter(|place| matches!(place, Place::Digit(..))).collect();
        let (&Place::Digit(first, _), &last @ Place::Digit(last_field, _)) = (digits.first()?, digits.last()?) else {
            return None;
        };
        SORTING_ORDERS.iter().find_map(|order| {
            let (before, run) = order.split_at(order.iter().position(|&field| field == first)?);
            if !run.iter().flat_map(|field| field.digits()).take(digits.len()).eq(digits.iter().copied()) {
                return None;
            }
            let restarts = match before.last() {
                Some(field) => Some(field.period()?),
                None => None,
            };
            let names = if last_field.digits().last() == Some(last) { last_field.period() } else { None };
            Some(Trend { restarts, names, ..Trend::RISING })
        })
    }
}

impl Study<'_> {
    pub(super) fn trend_of_layout(&mut self, layout: &Layout) -> Option<Trend> {
        self.through(layout.moment?, layout.trend()?)
    }

    #[recursive]
    pub(super) fn layout(&mut self, text: ScalarId) -> Option<Layout> {
        let Scalar { op, args, ty, .. } = &self.symbols[text];
        let number = |at: usize| usize::try_from(self.symbols.value(*args.get(at)?)?.exact()?.whole()).ok();
        let layout = match (op, &args[..]) {
            (Op::Literal(Value::Text(fixed)), _) => {
                Layout { moment: None, places: fixed.chars().map(Place::Fixed).collect() }
            }
            (Op::Function(Function::ToChar), &[moment, format]) => {
                Layout::of_format(moment, self.symbols.value(format)?.as_str()?)?
            }
            (Op::Cast { format, .. }, &[value]) => {
                let to = ty.text()?;
                let mut layout = self.layout_of_cast(value, format.as_deref(), to.length)?.cut(to.length as usize);
                if !to.varying {
                    layout.places.resize((to.length as usize).min(MOST_PLACES + 1), Place::Fixed(' '));
                }
                layout
            }
            (Op::Translate { with_error: false, .. }, &[value]) => self.layout(value)?,
            (Op::Function(Function::Substring), &[whole, ref bounds @ ..]) => {
                let skipped = number(1)?.checked_sub(1)?;
                let length = if bounds.len() == 1 { MOST_PLACES } else { number(2)? };
                let layout = self.layout(whole)?;
                Layout { places: layout.places.into_iter().skip(skipped).take(length).collect(), ..layout }
            }
            (Op::Function(Function::Left), &[whole, _]) => self.layout(whole)?.cut(number(1)?),
            (Op::Function(Function::Trim), &[padded]) => {
                let layout = self.layout(padded)?;
                let is_filled = |place: &Place| *place != Place::Fixed(' ');
                let filled = layout.places.iter().position(is_filled)?..=layout.places.iter().rposition(is_filled)?;
                Layout { places: layout.places[filled].to_vec(), ..layout }
            }
            (Op::Concat, parts) => self.layout_of_parts(parts)?,
            _ => return None,
        };
        (layout.places.len() <= MOST_PLACES).then_some(layout)
    }

    /// The text that a cast makes, before it is cut to `length`.
    fn layout_of_cast(&mut self, value: ScalarId, format: Option<&str>, length: u32) -> Option<Layout> {
        const ISO_TIMESTAMP: &str = "YYYY-MM-DD HH:MI:SS";
        match (self.symbols[value].ty, format) {
            (DataType::Text(_), None) => self.layout(value),
            (DataType::Date | DataType::Timestamp { zoned: false, .. }, Some(format)) => {
                Layout::of_format(value, format)
            }
            (DataType::Date, None) if self.premise != Premise::TimeZone => {
                self.premise = Premise::IsoDates;
                Layout::of_format(value, "YYYY-MM-DD")
            }
            (DataType::Timestamp { zoned: false, precision }, None)
                if precision == 0 || length as usize <= ISO_TIMESTAMP.len() =>
            {
                Layout::of_format(value, ISO_TIMESTAMP)
            }
            _ => None,
        }
    }

    fn layout_of_parts(&mut self, parts: &[ScalarId]) -> Option<Layout> {
        let mut whole = Layout::default();
        for &part in parts {
            let part = self.layout(part)?;
            if whole.moment.zip(part.moment).is_some_and(|(own, other)| own != other) {
                return None;
            }
            whole.moment = whole.moment.or(part.moment);
            whole.places.extend(part.places);
        }
        Some(whole)
    }
}
