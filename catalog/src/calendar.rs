//! The system calendar, which every Teradata system has: a table of dates and a view that takes them apart.

use std::sync::{Arc, LazyLock};

use jiff::ToSpan;
use jiff::civil::{Date, date};
use spoolcast_algebra::{DataType, Name, ObjectName, TableId, Value};

use crate::catalog::TableEntry;
use crate::object::{Object, Stored};
use crate::statistics::{Statistic, Statistics, Subject};
use crate::table::{Index, Table, TableColumn};

/// `Sys_Calendar.CALDATES`. It is not among a catalog's own tables.
pub const DATES: TableId = TableId(u32::MAX - 1);

const FIRST: Date = date(1900, 1, 1);
const LAST: Date = date(2100, 12, 31);
const DATABASE: &str = "Sys_Calendar";

/// The view's columns. Weeks start on Sunday, and a partial first week is week 0.
const COLUMNS: [(&str, &str); 15] = [
    ("calendar_date", "cdate"),
    ("day_of_week", "day_of_calendar MOD 7 + 1"),
    ("day_of_month", "EXTRACT(DAY FROM cdate)"),
    ("day_of_year", "cdate - ADD_MONTHS(cdate - day_of_month + 1, 1 - month_of_year) + 1"),
    ("day_of_calendar", "cdate - DATE '1899-12-31'"),
    ("weekday_of_month", "(day_of_month - 1) / 7 + 1"),
    ("week_of_month", "(day_of_month - day_of_week + 7) / 7"),
    ("week_of_year", "(day_of_year - day_of_week + 7) / 7"),
    ("week_of_calendar", "(day_of_calendar - day_of_week + 7) / 7"),
    ("month_of_quarter", "(month_of_year - 1) MOD 3 + 1"),
    ("month_of_year", "EXTRACT(MONTH FROM cdate)"),
    ("month_of_calendar", "month_of_year + 12 * (year_of_calendar - 1900)"),
    ("quarter_of_year", "(month_of_year + 2) / 3"),
    ("quarter_of_calendar", "quarter_of_year + 4 * (year_of_calendar - 1900)"),
    ("year_of_calendar", "EXTRACT(YEAR FROM cdate)"),
];

/// The rows of the table.
pub fn dates() -> impl Iterator<Item = Date> {
    FIRST.series(1.day()).take_while(|&day| day <= LAST)
}

/// How many rows the table has.
pub fn day_count() -> i32 {
    (LAST - FIRST).get_days() + 1
}

/// The day so many after the first.
pub fn day(number: i32) -> Date {
    FIRST.saturating_add(number.days())
}

/// Whether the calendar's database, table, view or one of their columns has this name.
pub fn has_name(name: &Name) -> bool {
    let view_columns = COLUMNS.map(|(column, _)| column);
    [DATABASE, "CALENDAR", "CALDATES", "cdate"].into_iter().chain(view_columns).any(|own| name.is(own))
}

fn named(name: &str) -> ObjectName {
    ObjectName { database: Some(DATABASE.into()), name: name.into() }
}

pub(crate) static TABLE: LazyLock<TableEntry> = LazyLock::new(|| {
    let table = Table {
        name: named("CALDATES"),
        columns: vec![TableColumn::new("cdate".into(), DataType::Date)],
        primary_index: Some(Index { columns: vec![0], unique: true, ..Index::default() }),
        ..Table::default()
    };
    let rows = Some(f64::from(day_count()));
    let of_dates = Statistic {
        positions: vec![0],
        rows,
        distinct: rows,
        nulls: Some(0.0),
        mode_frequency: Some(1.0),
        min: Some(Value::Date(FIRST)),
        max: Some(Value::Date(LAST)),
        ..Statistic::new(Subject::Columns(vec!["cdate".into()]))
    };
    let statistics = Statistics { rows, collected: vec![of_dates], ..Statistics::default() };
    TableEntry { table: Arc::new(table), statistics: Arc::new(statistics), partitions: None }
});

/// The calendar's object of this name, with its database.
pub(crate) fn find(database: &Name, name: &Name) -> Option<(&'static Option<Name>, &'static Object)> {
    static OBJECTS: LazyLock<[(ObjectName, Object); 2]> = LazyLock::new(|| {
        let items = COLUMNS.map(|(name, value)| format!("{value} AS {name}")).join(", ");
        let text = format!("CREATE VIEW CALENDAR AS SELECT {items} FROM {DATABASE}.CALDATES");
        let view = Stored { name: named("CALENDAR"), text, database: Some(DATABASE.into()) };
        [(named("CALDATES"), Object::Table(DATES)), (view.name.clone(), Object::View(Arc::new(view)))]
    });
    if !database.is(DATABASE) {
        return None;
    }
    let (own, object) = OBJECTS.iter().find(|(own, _)| own.name == *name)?;
    Some((&own.database, object))
}
