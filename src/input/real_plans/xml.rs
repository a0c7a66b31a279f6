//! The plans of EXPLAIN IN XML and of DBQL's XML log. Each step carries its prose, so that is what is read of it.

use itertools::Itertools;
use serde::Deserialize;
use spoolcast_algebra::{Name, ObjectName};
use spoolcast_sql::{hide_passwords, name, object_name};

use super::{Request, StatedTable};

const ROOT_START: &str = "<QryPlanXML";
const ROOT_END: &str = "</QryPlanXML>";
const IN_PARALLEL: &str = "execute the following steps in parallel.";

pub(super) fn is_xml_plan(text: &str) -> bool {
    text.contains(ROOT_START)
}

/// Each document of a text that may have several, and messages between them, with the line that it starts on.
pub(super) fn documents(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut line = 1;
    text.split_inclusive(ROOT_END).filter_map(move |part| {
        let first_line = line;
        line += part.matches('\n').count();
        let start = part.find(ROOT_START)?;
        Some((first_line + part[..start].matches('\n').count(), &part[start..]))
    })
}

/// What a document says of one request.
pub(super) struct XmlQuery {
    pub id: Option<String>,
    /// The steps, as EXPLAIN prints them.
    pub prose: String,
    pub request: Request,
}

/// The error is the cause, in words.
pub(super) fn read(document: &str) -> Result<Vec<XmlQuery>, String> {
    if !document.ends_with(ROOT_END) {
        return Err(format!("the XML plan is cut off before {ROOT_END}"));
    }
    let document: Document =
        quick_xml::de::from_str(document).map_err(|error| format!("the XML plan cannot be read: {error}"))?;
    document.queries.into_iter().map(Query::read).collect()
}

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "Query")]
    queries: Vec<Query>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Query {
    #[serde(rename = "@QueryID")]
    id: Option<String>,
    request: RequestElement,
    plan: PlanElement,
    #[serde(default)]
    object_defs: ObjectDefs,
    #[serde(default)]
    configuration: Configuration,
}

#[derive(Deserialize)]
struct RequestElement {
    #[serde(rename = "@QueryText", default)]
    text: String,
    #[serde(rename = "@DefaultDatabase")]
    database: Option<String>,
    /// Release 13 refers to the database by the id of its element.
    #[serde(rename = "@DefaultDatabaseId")]
    database_id: Option<String>,
}

#[derive(Deserialize)]
struct PlanElement {
    #[serde(rename = "PlanStep", default)]
    steps: Vec<PlanStep>,
}

#[derive(Deserialize)]
struct PlanStep {
    #[serde(rename = "@StepLev1Num")]
    number: u32,
    /// The place among parallel steps, from 1.
    #[serde(rename = "@StepLev2Num", default)]
    place: u32,
    #[serde(rename = "@StepText")]
    text: Option<String>,
}

#[derive(Default, Deserialize)]
struct Configuration {
    #[serde(rename = "@NumAMPs")]
    amps: Option<u32>,
    #[serde(rename = "@ReleaseInfo")]
    release: Option<String>,
}

#[derive(Default, Deserialize)]
struct ObjectDefs {
    #[serde(rename = "Database", default)]
    databases: Vec<Database>,
}

#[derive(Deserialize)]
struct Database {
    #[serde(rename = "@Id")]
    id: Option<String>,
    #[serde(rename = "@DatabaseName")]
    name: String,
    #[serde(rename = "Relation", default)]
    relations: Vec<Relation>,
}

#[derive(Deserialize)]
struct Relation {
    #[serde(rename = "@TableName")]
    name: String,
    #[serde(rename = "@RelationDDL")]
    ddl: Option<String>,
    #[serde(rename = "@Cardinality")]
    rows: Option<f64>,
    #[serde(rename = "Field", default)]
    fields: Vec<Field>,
    #[serde(rename = "Index", default)]
    indexes: Vec<Index>,
}

#[derive(Deserialize)]
struct Field {
    #[serde(rename = "@Id")]
    id: String,
    #[serde(rename = "@FieldName", default)]
    name: String,
    #[serde(rename = "@FieldType", default)]
    type_code: String,
    #[serde(rename = "@DataLength", default)]
    bytes: u32,
}

#[derive(Deserialize)]
struct Index {
    #[serde(rename = "@IndexNum")]
    number: u32,
    #[serde(rename = "@UniqueFlag", default)]
    is_unique: bool,
    #[serde(rename = "FieldRef", default)]
    fields: Vec<FieldRef>,
}

#[derive(Deserialize)]
struct FieldRef {
    #[serde(rename = "@Ref")]
    id: String,
}

impl Query {
    fn read(self) -> Result<XmlQuery, String> {
        let databases = &self.object_defs.databases;
        let by_id = databases.iter().find(|database| database.id.is_some() && database.id == self.request.database_id);
        let tables = databases.iter().flat_map(|database| database.relations.iter().map(|table| table.read(database)));
        let request = Request {
            sql: hide_passwords(&self.request.text).into_owned(),
            is_cut_off: false,
            database: self.request.database.or(by_id.map(|database| database.name.clone())),
            amps: self.configuration.amps,
            release: self.configuration.release.and_then(|release| release.trim().parse().ok()),
            tables: tables.try_collect()?,
        };
        Ok(XmlQuery { id: self.id, prose: prose(&self.plan.steps)?, request })
    }
}

/// The steps' texts under the numbers that their attributes give them.
fn prose(steps: &[PlanStep]) -> Result<String, String> {
    let mut lines = Vec::new();
    let mut last_group = None;
    for step in steps {
        let text =
            step.text.as_deref().ok_or_else(|| format!("step {} of the XML plan has no StepText", step.number))?;
        let own_words = text.split_once(IN_PARALLEL).map_or(text, |(_, after)| after);
        let words = own_words.trim_start_matches(|c: char| c.is_ascii_digit() || c.is_whitespace() || ").".contains(c));
        if words.is_empty() {
            continue;
        }
        if step.place == 0 {
            lines.push(format!("{}) {words}", step.number));
            continue;
        }
        if last_group.replace(step.number) != Some(step.number) {
            lines.push(format!("{}) We {IN_PARALLEL}", step.number));
        }
        lines.push(format!("{}.{}) {words}", step.number, step.place));
    }
    Ok(lines.join("\n"))
}

impl Relation {
    fn read(&self, database: &Database) -> Result<StatedTable, String> {
        /// Far beyond any real table, and low enough to keep costs finite.
        const MOST_ROWS: f64 = 1e18;
        let name = ObjectName { database: Some(database.name.trim().into()), name: self.name.trim().into() };
        if let Some(rows) = self.rows.filter(|rows| !(0.0..=MOST_ROWS).contains(rows)) {
            return Err(format!(
                "the Cardinality of {name} in the XML plan must be from 0 to {MOST_ROWS:e}, not {rows:?}"
            ));
        }
        let ddl = self.ddl.clone().unwrap_or_else(|| self.made_up_ddl(&name));
        Ok(StatedTable { name, ddl, is_made_up: self.ddl.is_none(), rows: self.rows })
    }

    /// A table of the columns that the plan mentions, with their indexes.
    fn made_up_ddl(&self, table: &ObjectName) -> String {
        /// The number of the primary index.
        const PRIMARY: u32 = 1;
        let column_name = |field: &Field| name(&Name::from(field.name.trim()));
        let columns =
            self.fields.iter().map(|field| format!("{} {}", column_name(field), field.data_type())).join(", ");
        let clause = |index: &Index| {
            let named = |wanted: &FieldRef| self.fields.iter().find(|field| field.id == wanted.id).map(column_name);
            let columns: Vec<String> = index.fields.iter().map(named).collect::<Option<_>>()?;
            let unique = if index.is_unique { "UNIQUE " } else { "" };
            let primary = if index.number == PRIMARY { "PRIMARY " } else { "" };
            Some(format!("{unique}{primary}INDEX ({})", columns.join(", ")))
        };
        let indexes = self.indexes.iter().filter(|index| !index.fields.is_empty()).sorted_by_key(|index| index.number);
        let has_primary = self.indexes.iter().any(|index| index.number == PRIMARY && !index.fields.is_empty());
        let lead = if has_primary { "" } else { "NO PRIMARY INDEX " };
        format!(
            "CREATE MULTISET TABLE {} ({columns}) {lead}{};",
            object_name(table),
            indexes.filter_map(clause).join(" ")
        )
    }
}

impl Field {
    /// By the dictionary's code. Release 13 gives only a length, which is taken for an integer's if one has it.
    fn data_type(&self) -> String {
        let length = self.bytes.max(1);
        match (self.type_code.trim(), self.bytes) {
            ("DA", _) => "DATE".to_owned(),
            ("TS" | "SZ", _) => "TIMESTAMP".to_owned(),
            ("F", _) => "FLOAT".to_owned(),
            ("D" | "N", _) => "DECIMAL(18,4)".to_owned(),
            ("CV", _) => format!("VARCHAR({length})"),
            ("CF", _) => format!("CHAR({length})"),
            (_, 1) => "BYTEINT".to_owned(),
            (_, 2) => "SMALLINT".to_owned(),
            (_, 4) => "INTEGER".to_owned(),
            (_, 8) => "BIGINT".to_owned(),
            _ => format!("CHAR({length})"),
        }
    }
}
