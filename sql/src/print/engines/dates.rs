//! Arithmetic on dates, functions of them, and their formats.

use spoolcast_algebra::{Arithmetic, DataType, Function, Op, ScalarId, Value};

use super::{Engine, EngineLowering};

/// A language of date formats.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Picture {
    /// That of a FORMAT phrase.
    Format,
    /// That of TO_CHAR and TO_DATE.
    Oracle,
}

/// One field of a date format, in each language.
struct Field {
    format: &'static str,
    oracle: &'static str,
    duckdb: &'static str,
    postgres: &'static str,
}

/// The fields that are digits, each before any that it starts with.
const FIELDS: [Field; 8] = [
    Field { format: "YYYY", oracle: "YYYY", duckdb: "%Y", postgres: "YYYY" },
    Field { format: "YY", oracle: "YY", duckdb: "%y", postgres: "YY" },
    Field { format: "MM", oracle: "MM", duckdb: "%m", postgres: "MM" },
    Field { format: "DDD", oracle: "DDD", duckdb: "%j", postgres: "DDD" },
    Field { format: "DD", oracle: "DD", duckdb: "%d", postgres: "DD" },
    Field { format: "HH", oracle: "HH24", duckdb: "%H", postgres: "HH24" },
    Field { format: "MI", oracle: "MI", duckdb: "%M", postgres: "MI" },
    Field { format: "SS", oracle: "SS", duckdb: "%S", postgres: "SS" },
];

impl Engine {
    /// A date format in the engine's language, if it has only the known fields, each once.
    fn date_format(self, format: &str, picture: Picture) -> Option<String> {
        let format = format.to_ascii_uppercase();
        let mut rest = format.as_str();
        let mut translated = String::new();
        let name = |field: &Field| if picture == Picture::Format { field.format } else { field.oracle };
        while let Some(next) = rest.chars().next() {
            if let Some(field) = FIELDS.iter().find(|field| rest.starts_with(name(field))) {
                translated += if self == Self::DuckDB { field.duckdb } else { field.postgres };
                rest = &rest[name(field).len()..];
                // MMMM and SSSS are fields of their own.
                if rest.starts_with(next) {
                    return None;
                }
                continue;
            }
            translated.push(match next {
                'B' if picture == Picture::Format => ' ',
                '-' | '/' | '.' | ':' | ',' | ' ' => next,
                _ => return None,
            });
            rest = &rest[1..];
        }
        Some(translated)
    }
}

impl EngineLowering<'_> {
    /// A date, time or timestamp, plus or minus days or an interval.
    pub(super) fn shift(&mut self, operator: Arithmetic, mut sides: [ScalarId; 2], ty: DataType) -> Option<ScalarId> {
        let by_interval = sides.iter().any(|&side| matches!(self.ty(side), DataType::Interval { .. }));
        for side in &mut sides {
            let days = self.ty(*side);
            if days.is_numeric() && !days.is_discrete() {
                return None;
            }
            // The engines add no BIGINT to a date, and may have made one of an INTEGER that is not stored.
            if days.is_numeric() && !(days.fits(DataType::Integer) && self.is_stored_integer(*side)) {
                *side = self.plain_cast(*side, DataType::Integer)?;
            }
        }
        let sum = self.symbols.add(Op::Arithmetic(operator), &sides, ty);
        // There, an interval makes a timestamp of a date.
        if by_interval && ty == DataType::Date { self.plain_cast(sum, ty) } else { Some(sum) }
    }

    fn is_stored_integer(&self, days: ScalarId) -> bool {
        let is_leaf = self.symbols.value(days).is_some() || self.symbols.column(days).is_some();
        is_leaf && self.ty(days).is_integer() && self.reads_only_tables(days)
    }

    pub(super) fn extract(&mut self, field: &str, moment: ScalarId, ty: DataType) -> ScalarId {
        let text = match self.engine {
            // Its SECOND has no fraction.
            Engine::DuckDB if field == "SECOND" => "(EXTRACT(MICROSECOND FROM {}) * 0.000001)".to_owned(),
            // Its fields are NUMERIC.
            Engine::PostgreSQL if ty.is_integer() => format!("CAST(EXTRACT({field} FROM {{}}) AS INTEGER)"),
            _ => format!("EXTRACT({field} FROM {{}})"),
        };
        self.spell(&text, &[moment], ty)
    }

    /// The integer that Teradata stores for a date.
    pub(super) fn encoded_date(&mut self, date: ScalarId) -> ScalarId {
        let fields = ["YEAR", "MONTH", "DAY"].map(|field| self.extract(field, date, DataType::Integer));
        self.spell("(({} - 1900) * 10000 + {} * 100 + {})", &fields, DataType::Integer)
    }

    pub(super) fn write_date(&mut self, moment: ScalarId, format: &str, picture: Picture) -> Option<ScalarId> {
        let function = if self.engine == Engine::DuckDB { "STRFTIME" } else { "TO_CHAR" };
        let format = self.engine.date_format(format, picture)?;
        Some(self.spell(&format!("{function}({{}}, '{format}')"), &[moment], DataType::Unknown))
    }

    pub(super) fn read_date(&mut self, text: ScalarId, format: &str, picture: Picture) -> Option<ScalarId> {
        // Each engine has its own idea of a missing century, year or month.
        let capitals = format.to_ascii_uppercase();
        if !capitals.contains("YYYY") || !capitals.contains("MM") {
            return None;
        }
        let format = self.engine.date_format(format, picture)?;
        let call = match self.engine {
            Engine::DuckDB => format!("CAST(STRPTIME({{}}, '{format}') AS DATE)"),
            Engine::PostgreSQL => format!("TO_DATE({{}}, '{format}')"),
        };
        Some(self.spell(&call, &[text], DataType::Date))
    }

    pub(super) fn date_function(&mut self, function: Function, args: &[ScalarId], ty: DataType) -> Option<ScalarId> {
        let moment = args[0];
        let word = match args.get(1).and_then(|&word| self.symbols.value(word)) {
            Some(Value::Text(word)) => Some(word.to_ascii_uppercase()),
            _ => None,
        };
        match function {
            Function::AddMonths if self.ty(args[1]).is_integer() => {
                let sides = [moment, self.operand(args[1])];
                let name = self.type_name(ty)?;
                Some(self.spell(&format!("CAST({{}} + {{}} * INTERVAL '1' MONTH AS {name})"), &sides, ty))
            }
            Function::ToChar => self.write_date(moment, &word?, Picture::Oracle),
            Function::ToDate if args.len() == 1 => self.plain_cast(moment, ty),
            Function::ToDate => self.read_date(moment, &word?, Picture::Oracle),
            Function::Trunc if args.len() == 1 => self.plain_cast(moment, ty),
            Function::Trunc => self.truncate(moment, &word?),
            Function::TdDayOfMonth => Some(self.extract("DAY", moment, ty)),
            Function::TdMonthOfYear => Some(self.extract("MONTH", moment, ty)),
            Function::TdQuarterOfYear => Some(self.extract("QUARTER", moment, ty)),
            Function::TdYearOfCalendar => Some(self.extract("YEAR", moment, ty)),
            Function::TdMonthOfCalendar => {
                let parts = ["YEAR", "MONTH"].map(|unit| self.extract(unit, moment, ty));
                Some(self.spell("(({} - 1900) * 12 + {})", &parts, ty))
            }
            Function::TdDayOfWeek => {
                let from_sunday = self.extract("DOW", moment, ty);
                Some(self.spell("{} + 1", &[from_sunday], ty))
            }
            Function::TdMonthBegin => Some(self.first_day("month", moment)),
            Function::TdQuarterBegin => Some(self.first_day("quarter", moment)),
            Function::TdYearBegin => Some(self.first_day("year", moment)),
            Function::LastDay | Function::TdMonthEnd => Some(self.last_day("month", 1, moment)),
            Function::TdQuarterEnd => Some(self.last_day("quarter", 3, moment)),
            Function::TdYearEnd => Some(self.last_day("year", 12, moment)),
            _ => None,
        }
    }

    fn truncate(&mut self, moment: ScalarId, unit: &str) -> Option<ScalarId> {
        let unit = match unit {
            "SYYYY" | "YYYY" | "SYEAR" | "YEAR" | "YYY" | "YY" | "Y" => "year",
            "Q" => "quarter",
            "MONTH" | "MON" | "MM" | "RM" => "month",
            "IW" => "week",
            "DDD" | "DD" | "J" => return self.plain_cast(moment, DataType::Date),
            // The engines' weeks start on Monday, and this one on Sunday.
            "DAY" | "DY" | "D" => {
                let text = "(CAST(DATE_TRUNC('week', CAST({} AS DATE) + 1) AS DATE) - 1)";
                return Some(self.spell(text, &[moment], DataType::Date));
            }
            _ => return None,
        };
        Some(self.first_day(unit, moment))
    }

    fn first_day(&mut self, unit: &str, moment: ScalarId) -> ScalarId {
        self.spell(&format!("CAST(DATE_TRUNC('{unit}', {{}}) AS DATE)"), &[moment], DataType::Date)
    }

    fn last_day(&mut self, unit: &str, months: u8, moment: ScalarId) -> ScalarId {
        let text = format!("(CAST(DATE_TRUNC('{unit}', {{}}) + INTERVAL '{months}' MONTH AS DATE) - 1)");
        self.spell(&text, &[moment], DataType::Date)
    }
}
