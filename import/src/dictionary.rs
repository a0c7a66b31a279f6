//! Definitions from DBC.ColumnsV, IndicesV, PartitioningConstraintsV and TablesV, put together as DDL.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use spoolcast_algebra::{Name, ObjectName};

use crate::fault::Fault;
use crate::names::{TableNames, quoted, quoted_object, required};
use crate::pattern::pattern;
use crate::tabular::{Header, Reader, Row};

#[derive(Clone, Debug, Default)]
pub(super) struct Dictionary {
    tables: BTreeMap<ObjectName, Definition>,
    has_indexes: bool,
}

#[derive(Clone, Debug, Default)]
struct Definition {
    /// By ColumnId.
    columns: BTreeMap<u64, String>,
    /// By IndexNumber.
    indexes: BTreeMap<u64, IndexRows>,
    partitioning: Option<String>,
    set: bool,
    /// The text of a view.
    view: Option<String>,
}

#[derive(Clone, Debug, Default)]
struct IndexRows {
    primary: bool,
    unique: bool,
    name: Option<Name>,
    /// By ColumnPosition.
    columns: BTreeMap<u64, Name>,
    ordered_by: Option<Name>,
}

impl Dictionary {
    /// Reads ColumnsV. Without a TableName column, all rows are of the table `unnamed`.
    pub fn columns<R: BufRead>(
        &mut self,
        reader: &mut Reader<R>,
        header: &Header,
        unnamed: &ObjectName,
    ) -> Result<(), Fault> {
        let (names, column) = (TableNames::of(header).ok(), header.require("ColumnName")?);
        header.require("ColumnLength")?;
        let (id, nullable) = (header.find("ColumnId"), header.find("Nullable"));
        let places = TYPE_TITLES.map(|title| header.find(title));
        while let Some(row) = reader.next_row()? {
            // The columns of a view have no type here.
            let Some(ty) = column_type(row, places)? else { continue };
            let table = names.as_ref().map_or(Ok(unnamed.clone()), |names| names.read(row))?;
            let columns = &mut self.tables.entry(table).or_default().columns;
            let not_null = if flag(row, nullable) == Some('N') { " NOT NULL" } else { "" };
            let id = row.cell(id).count()?.map_or(columns.len() as u64, |id| id as u64);
            columns.insert(id, format!("{} {ty}{not_null}", quoted(&required(row, column)?.into())));
        }
        Ok(())
    }

    pub fn indexes<R: BufRead>(
        &mut self,
        reader: &mut Reader<R>,
        header: &Header,
        warnings: &mut Vec<Fault>,
    ) -> Result<(), Fault> {
        let (names, kind, column) =
            (TableNames::of(header)?, header.require("IndexType")?, header.require("ColumnName")?);
        let (number, unique) = (header.require("IndexNumber")?, header.require("UniqueFlag")?);
        let (position, index_name) = (header.find("ColumnPosition"), header.find("IndexName"));
        self.has_indexes = true;
        while let Some(row) = reader.next_row()? {
            let (number, position) = (row.cell(number).count()?.unwrap_or(0.0) as u64, row.cell(position).count()?);
            let Some(code) = flag(row, Some(kind)).filter(|&code| "PQASKUVHOI".contains(code)) else {
                if position.is_none_or(|position| position == 1.0) {
                    warnings.push(
                        row.cell(kind).unfit("is a kind of index that IndicesV does not define; give its SHOW text"),
                    );
                }
                continue;
            };
            let index = self.tables.entry(names.read(row)?).or_default().indexes.entry(number).or_default();
            let column = Name::new(required(row, column)?);
            if code == 'I' {
                index.ordered_by = Some(column);
                continue;
            }
            index.primary = number == 1 || "PQA".contains(code);
            index.unique = flag(row, Some(unique)) == Some('Y');
            index.name = row.cell(index_name).text().map(Name::new);
            index.ordered_by = index.ordered_by.take().or_else(|| (code == 'V').then(|| column.clone()));
            index.columns.insert(position.map_or(index.columns.len() as u64, |position| position as u64), column);
        }
        Ok(())
    }

    pub fn partitioning<R: BufRead>(&mut self, reader: &mut Reader<R>, header: &Header) -> Result<(), Fault> {
        let (names, text) = (TableNames::of(header)?, header.require("ConstraintText")?);
        while let Some(row) = reader.next_row()? {
            let levels = levels(required(row, text)?)
                .ok_or_else(|| row.cell(text).unfit("is not a whole partitioning constraint"))?;
            self.tables.entry(names.read(row)?).or_default().partitioning = Some(levels);
        }
        Ok(())
    }

    pub fn tables<R: BufRead>(
        &mut self,
        reader: &mut Reader<R>,
        header: &Header,
        warnings: &mut Vec<Fault>,
    ) -> Result<(), Fault> {
        /// RequestText holds 12,500 characters, of which a client may trim the last blanks.
        const NEARLY_FULL: std::ops::RangeInclusive<usize> = 12_400..=12_500;
        let (names, kind) = (TableNames::of(header)?, Some(header.require("TableKind")?));
        let [duplicates, text, overflow] = ["CheckOpt", "RequestText", "RequestTxtOverFlow"].map(|it| header.find(it));
        while let Some(row) = reader.next_row()? {
            let name = names.read(row)?;
            let mut view = row.cell(text).text().filter(|_| flag(row, kind) == Some('V'));
            let is_cut = |view: &mut &str| {
                !view.ends_with(';') && (flag(row, overflow).is_some() || NEARLY_FULL.contains(&view.chars().count()))
            };
            if view.take_if(is_cut).is_some() {
                warnings.push(row.cell(text).fault(format!("the text of {name} is cut off; export it with SHOW")));
            }
            let view = view.map(|view| renamed(view, &name));
            let definition = self.tables.entry(name).or_default();
            definition.set = flag(row, kind) == Some('T') && flag(row, duplicates) == Some('N');
            definition.view = view;
        }
        Ok(())
    }

    /// A statement for each table and view, and what had to be assumed or left out.
    pub fn into_ddl(self) -> (String, Vec<String>) {
        let (mut tables, mut views, mut warnings) = (String::new(), String::new(), Vec::new());
        for (name, definition) in self.tables {
            if let Some(view) = definition.view {
                views.extend([view.trim_end_matches(';'), "\n;\n"]);
            } else if !definition.columns.is_empty() {
                if !self.has_indexes {
                    warnings.push(format!(
                        "the primary index of {name} is assumed to be its first column: IndicesV is missing"
                    ));
                }
                tables += &definition.create_table(&name, self.has_indexes);
            } else if !definition.indexes.is_empty() || definition.partitioning.is_some() {
                warnings
                    .push(format!("the indexes and partitioning of {name} are not used: ColumnsV has no rows for it"));
            }
        }
        (tables + &views, warnings)
    }
}

impl Definition {
    fn create_table(&self, name: &ObjectName, has_indexes: bool) -> String {
        let (primary, secondary): (Vec<_>, Vec<_>) = self.indexes.values().partition(|index| index.primary);
        let no_primary = (has_indexes && primary.is_empty()).then(|| "NO PRIMARY INDEX".to_owned());
        let partitioning = self.partitioning.iter().map(|levels| format!("PARTITION BY ({levels})"));
        let clauses = primary
            .into_iter()
            .map(IndexRows::clause)
            .chain(no_primary)
            .chain(partitioning)
            .chain(secondary.into_iter().map(IndexRows::clause));
        let (kind, columns) = (if self.set { "SET" } else { "MULTISET" }, self.columns.values().format(",\n  "));
        format!("CREATE {kind} TABLE {} (\n  {columns})\n{};\n", quoted_object(name), clauses.format("\n"))
    }
}

impl IndexRows {
    fn clause(&self) -> String {
        let words = [(self.unique, "UNIQUE "), (self.primary, "PRIMARY ")]
            .map(|(holds, word)| if holds { word } else { "" })
            .concat();
        let name = self.name.as_ref().map_or(String::new(), |name| quoted(name) + " ");
        let order =
            self.ordered_by.as_ref().map_or(String::new(), |column| format!(" ORDER BY VALUES ({})", quoted(column)));
        format!("{words}INDEX {name}({}){order}", self.columns.values().map(quoted).format(", "))
    }
}

/// The text of a view is as it was typed: perhaps without its database, or with a name that it has no longer.
fn renamed(view: &str, name: &ObjectName) -> String {
    static HEAD: LazyLock<Regex> = LazyLock::new(|| {
        let (gap, part) = (r"(?:\s|--[^\r\n]*|/\*(?s:.)*?\*/)", r#"(?:(?:"[^"]*")+|[^\s.("]+)"#);
        let verb = format!(r"(?:cv|(?:create|replace){gap}+(?:recursive{gap}+)?view)");
        pattern(&format!(r"(?i)^{gap}*{verb}{gap}+({part}(?:\s*\.\s*{part})?)"))
    });
    match HEAD.captures(view).and_then(|head| head.get(1)).filter(|_| name.database.is_some()) {
        Some(typed) => [&view[..typed.start()], &quoted_object(name), &view[typed.end()..]].concat(),
        None => view.to_owned(),
    }
}

fn flag(row: Row, column: Option<usize>) -> Option<char> {
    row.cell(column).text()?.chars().next().map(|letter| letter.to_ascii_uppercase())
}

const TYPE_TITLES: [&str; 7] = [
    "ColumnType",
    "ColumnLength",
    "DecimalTotalDigits",
    "DecimalFractionalDigits",
    "CharType",
    "UpperCaseFlag",
    "ColumnFormat",
];

fn column_type(
    row: Row,
    [code, length, digits, fraction, charset, case, format]: [Option<usize>; 7],
) -> Result<Option<String>, Fault> {
    let Some(letters) = row.cell(code).text().map(str::to_uppercase) else { return Ok(None) };
    // NUMBER shows -128 for a precision or scale that was not declared.
    let figure = |column| {
        Ok::<_, Fault>(row.cell(column).whole_numeral()?.and_then(|n| n.parse::<f64>().ok()).filter(|&n| n >= 0.0))
    };
    let (bytes, digits, fraction) = (figure(length)?.unwrap_or(1.0), figure(digits)?, figure(fraction)?);
    let seconds = fraction.unwrap_or(6.0);
    let interval = |leading: &str, trailing: &str| format!("INTERVAL {leading}({}){trailing}", digits.unwrap_or(2.0));
    Ok(Some(match letters.as_str() {
        "CF" | "CV" => {
            let shown = row
                .cell(format)
                .text()
                .and_then(|text| text.to_uppercase().strip_prefix("X(")?.strip_suffix(')')?.parse().ok());
            let wide = figure(charset)?.map_or(shown == Some(bytes / 2.0), |charset| charset == 2.0 || charset == 4.0);
            let (length, charset) = if wide { ((bytes / 2.0).ceil(), "UNICODE") } else { (bytes, "LATIN") };
            let case = if flag(row, case) == Some('C') { "" } else { "NOT " };
            format!(
                "{}CHAR({length}) CHARACTER SET {charset} {case}CASESPECIFIC",
                if letters == "CV" { "VAR" } else { "" }
            )
        }
        "D" => match digits.zip(fraction) {
            Some((digits, fraction)) => format!("DECIMAL({digits},{fraction})"),
            // The widest precision that the length holds, and the scale that the format shows.
            None => {
                let digits = [(1.0, 2), (2.0, 4), (4.0, 9), (8.0, 18)]
                    .iter()
                    .find(|(most, _)| bytes <= *most)
                    .map_or(38, |(_, digits)| *digits);
                let shown =
                    row.cell(format).text().and_then(|text| text.rsplit_once('.')).map_or("", |(_, fraction)| fraction);
                let repeated = shown.strip_prefix("9(").and_then(|count| count.trim_end_matches(')').parse().ok());
                format!("DECIMAL({digits},{})", repeated.unwrap_or(shown.len()))
            }
        },
        "N" => fraction.map_or("NUMBER".into(), |fraction| format!("NUMBER({},{fraction})", digits.unwrap_or(38.0))),
        "BF" => format!("BYTE({bytes})"),
        "BV" => format!("VARBYTE({bytes})"),
        "AT" => format!("TIME({seconds})"),
        "TZ" => format!("TIME({seconds}) WITH TIME ZONE"),
        "TS" => format!("TIMESTAMP({seconds})"),
        "SZ" => format!("TIMESTAMP({seconds}) WITH TIME ZONE"),
        "YR" => interval("YEAR", ""),
        "YM" => interval("YEAR", " TO MONTH"),
        "MO" => interval("MONTH", ""),
        "DY" => interval("DAY", ""),
        "DH" => interval("DAY", " TO HOUR"),
        "DM" => interval("DAY", " TO MINUTE"),
        "DS" => interval("DAY", " TO SECOND"),
        "HR" => interval("HOUR", ""),
        "HM" => interval("HOUR", " TO MINUTE"),
        "HS" => interval("HOUR", " TO SECOND"),
        "MI" => interval("MINUTE", ""),
        "MS" => interval("MINUTE", " TO SECOND"),
        "SC" => interval("SECOND", ""),
        "I1" => "BYTEINT".into(),
        "I2" => "SMALLINT".into(),
        "I" => "INTEGER".into(),
        "I8" => "BIGINT".into(),
        "F" => "FLOAT".into(),
        "DA" => "DATE".into(),
        "PD" => "PERIOD(DATE)".into(),
        "PT" | "PZ" => "PERIOD(TIME)".into(),
        "PS" | "PM" => "PERIOD(TIMESTAMP)".into(),
        "CO" => "CLOB".into(),
        "JN" => "JSON".into(),
        "XM" => "XML".into(),
        // Arrays, datasets and user-defined types are carried along like any large object.
        "BO" | "A1" | "AN" | "DT" | "UT" => "BLOB".into(),
        _ => return Err(row.cell(code).unfit("is not a type code of ColumnsV")),
    }))
}

/// The levels of PARTITION BY, from the CHECK constraint that Teradata derives from them.
fn levels(constraint: &str) -> Option<String> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"/\*[0-9+xX ]*\*/"));
    static SINGLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?is)^\((.*)\)\s*BETWEEN\s+1\s+AND\s+\d+$"));
    static LEVEL_END: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)(?:IS\s+NOT\s+NULL|PARTITION#L\d+\s*=\s*1)(?:\s+AND\b|$)"));
    let text = COMMENT.replace_all(constraint, " ");
    let (check, body) = text.trim().strip_suffix(')')?.split_once('(')?;
    if !check.trim().eq_ignore_ascii_case("check") {
        return None;
    }
    let body = body.trim();
    if let Some(single) = SINGLE.captures(body) {
        return Some(single[1].trim().to_owned());
    }
    let (mut levels, mut start, mut depth, mut scanned) = (Vec::new(), 0, 0, 0);
    for end in LEVEL_END.find_iter(body) {
        let part = &body[scanned..end.start()];
        depth += part.matches('(').count() as i64 - part.matches(')').count() as i64;
        scanned = end.start();
        if depth == 0 {
            levels.push(Some(body[start..end.start()].trim()).filter(|level| !level.is_empty()).unwrap_or("COLUMN"));
            start = end.end();
        }
    }
    (start == body.len() && !levels.is_empty()).then(|| levels.join(", "))
}
