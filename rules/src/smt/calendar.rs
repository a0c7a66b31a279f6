//! Years. Z3 is slow on the rules for leap years, so a proof knows only that a later year starts later. That is true of
//! the calendar, so what is proved holds of it, but an example counts only once its years have their real days.

use spoolcast_algebra::DataType;

use crate::smt::arithmetic::converted;
use crate::smt::formula::{Formula, TRUE, and, integer, or};
use crate::smt::path::Path;
use crate::smt::symbolic::Scalar;

/// That there is such a year.
pub fn is_year(year: &str) -> Formula {
    format!("(<= 1 {year} 9999)")
}

/// The first day of a year.
pub fn new_year(path: &mut Path, year: &str) -> Formula {
    for other in path.years.clone() {
        path.assert(&format!("(are-in-order {year} {other})"));
    }
    path.years.push(year.into());
    format!("(new-year {year})")
}

/// EXTRACT(YEAR FROM moment). Each day is in some year, so to assert which rules out no day.
pub fn year(path: &mut Path, moment: &Scalar) -> Scalar {
    let day = converted(path, moment, DataType::Date).value;
    let name = path.new_name("year");
    let year = path.declare(name, "Int");
    let first = new_year(path, &year);
    let next = new_year(path, &format!("(+ {year} 1)"));
    let is_within = format!("(and (<= {first} {day}) (< {day} {next}))");
    path.assert(&and([is_year(&year), or([&moment.fails, &moment.null, &is_within])]));
    Scalar::strict(DataType::Integer, &[moment], TRUE, year)
}

/// That `year` is `number`, and starts when that does in the Gregorian calendar.
pub fn is_real(year: &str, number: i128) -> Formula {
    let past = number - 1;
    let first_day = 365 * past + past / 4 - past / 100 + past / 400;
    format!("(and (= {year} {number}) (= (new-year {year}) {}))", integer(first_day))
}
