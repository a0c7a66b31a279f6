//! Plans that a real system printed, as inputs beside the SQL.

mod logged;
mod session;
mod xml;

use spoolcast_algebra::ObjectName;
use spoolcast_catalog::Release;
use spoolcast_import::{AmpCount, AmpEvidence};
use spoolcast_model::Plan;
use spoolcast_report::{differences, is_explain, likeness, read_explain};
use spoolcast_sql::hide_passwords;

use super::error::{Error, Result};
use super::inputs::Inputs;
use super::source::Source;
use logged::LoggedRequests;

/// Two plans are taken to be of one statement if their tables are more alike than not.
pub(crate) const LEAST_LIKENESS: f64 = 0.5;

/// One EXPLAIN of a real system.
#[derive(Clone, Debug)]
pub struct RealPlan {
    /// The file that holds it.
    pub file: String,
    /// The line of its statement in a session's log, or of its start in XML. Otherwise 1.
    pub line: usize,
    /// Its QueryID, in an export of DBQL.
    pub query_id: Option<String>,
    /// Its steps, as far as they were understood.
    pub plan: Plan,
    /// What it is the plan of, where its file or a log says so.
    pub request: Option<Request>,
}

/// The SQL of a real plan, and what came with it.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The statement, without passwords.
    pub sql: String,
    /// The log may have kept only its start.
    pub is_cut_off: bool,
    /// The default database that it ran in.
    pub database: Option<String>,
    /// The AMPs of the system that planned it.
    pub amps: Option<u32>,
    /// The release that planned it.
    pub release: Option<Release>,
    /// The tables that an XML plan describes.
    pub tables: Vec<StatedTable>,
}

/// A table as an XML plan describes it.
#[derive(Clone, Debug)]
pub struct StatedTable {
    /// With its database.
    pub name: ObjectName,
    /// Its CREATE TABLE.
    pub ddl: String,
    /// The plan has no DDL, so that was made up from the columns and indexes that it lists.
    pub is_made_up: bool,
    /// The rows that the optimizer took it to have.
    pub rows: Option<f64>,
}

/// How a predicted plan compares with the real one.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Reproduction {
    /// The file of the real plan.
    pub file: String,
    /// The real plan.
    #[serde(skip)]
    pub real: Plan,
    /// From the real plan to the predicted one. None means that the model reproduces the real plan.
    pub differences: Vec<String>,
}

/// All that some files hold of real plans.
#[derive(Default)]
pub(crate) struct RealPlans {
    pub plans: Vec<RealPlan>,
    /// One for each plan, or else each file, that could not be read.
    pub faults: Vec<Error>,
    /// What is left of sessions' logs without their plans and the statements of those, on its own lines.
    pub sessions: Vec<Source>,
}

impl RealPlans {
    /// Reads files of plans, and exports of DBQL with their SQL.
    pub fn read(sources: &[Source]) -> Self {
        let mut all = Self::default();
        let mut logged = LoggedRequests::default();
        for source in sources {
            match logged.read(source) {
                Ok(true) => {}
                Ok(false) => all.add_file(source),
                Err(fault) => all.faults.push(Error::of_fault(&source.name, fault)),
            }
        }
        for request in logged.with_plans() {
            all.add_text(
                &request.plan,
                Origin { file: &request.file, line: 1, query_id: request.id, request: request.sql },
            );
        }
        all
    }

    fn add_file(&mut self, source: &Source) {
        let origin = |line, request| Origin { file: &source.name, line, query_id: None, request };
        let text = source.text.replace("\r\n", "\n").replace('\r', "\n");
        let session = if xml::is_xml_plan(&text) { None } else { session::split(&text) };
        let Some(session) = session else { return self.add_text(&text, origin(1, None)) };
        for explained in session.explained {
            let request =
                explained.sql.map(|sql| Request { sql: hide_passwords(sql).into_owned(), ..Request::default() });
            self.add_text(explained.plan, origin(explained.line, request));
        }
        self.sessions.push(Source::new(&source.name, session.rest));
    }

    /// Adds the plans in a text, which is prose or XML.
    fn add_text(&mut self, text: &str, origin: Origin) {
        if !xml::is_xml_plan(text) {
            return self.add_prose(text, origin);
        }
        for (line, document) in xml::documents(text) {
            let origin = Origin { line, ..origin.clone() };
            match xml::read(document) {
                Ok(queries) => {
                    for query in queries {
                        let query_id = origin.query_id.clone().or(query.id);
                        // DBQLSqlTbl has the whole of a long statement.
                        let whole = origin.request.clone().filter(|logged| !logged.is_cut_off);
                        let sql = whole.map_or(query.request.sql, |logged| logged.sql);
                        let request = Some(Request { sql, ..query.request });
                        self.add_prose(&query.prose, Origin { query_id, request, ..origin.clone() });
                    }
                }
                Err(cause) => self.faults.push(origin.fault(&cause)),
            }
        }
    }

    fn add_prose(&mut self, text: &str, origin: Origin) {
        let plans = match read_explain(&hide_passwords(text)) {
            Ok(plans) => plans,
            Err(cause) => return self.faults.push(origin.fault(&cause.to_string())),
        };
        let Origin { file, line, query_id, mut request } = origin;
        for plan in plans {
            let amp_count = request.as_ref().and_then(|request| request.amps).or(plan.amp_count);
            let plan = Plan { amp_count, ..plan };
            // A statement has one plan.
            self.plans.push(RealPlan {
                file: file.to_owned(),
                line,
                query_id: query_id.clone(),
                plan,
                request: request.take(),
            });
        }
    }

    fn all_or_first_fault(self) -> Result<Vec<RealPlan>> {
        match self.faults.into_iter().next() {
            Some(fault) => Err(fault),
            None => Ok(self.plans),
        }
    }
}

/// Where the text of a plan comes from.
#[derive(Clone)]
struct Origin<'a> {
    file: &'a str,
    line: usize,
    query_id: Option<String>,
    request: Option<Request>,
}

impl Origin<'_> {
    fn fault(&self, cause: &str) -> Error {
        let place = match &self.query_id {
            Some(id) => format!("QueryID {id}: "),
            None if self.line > 1 => format!("line {}: ", self.line),
            None => String::new(),
        };
        Error::in_file(self.file, format!("{place}{cause}"))
    }
}

impl RealPlan {
    /// The plans in a pasted text, a session's log, XML, or an export of `DBC.QryLogExplainV` or `DBC.QryLogXMLV`.
    pub fn read(source: &Source) -> Result<Vec<Self>> {
        RealPlans::read(std::slice::from_ref(source)).all_or_first_fault()
    }

    /// The number of AMPs that it shows.
    pub(crate) fn amp_count(&self) -> Option<AmpCount> {
        Some(AmpCount { amps: self.plan.amp_count?, evidence: AmpEvidence::RealPlan, file: self.file.clone() })
    }

    /// The prediction beside the real plan of the same tables, if there is one: of several, the nearest.
    pub fn compare(all: &[Self], predicted: &Plan) -> Option<Reproduction> {
        let alike = all.iter().filter(|real| likeness(&real.plan, predicted) > LEAST_LIKENESS);
        let (real, differences) = alike
            .map(|real| (real, differences(&real.plan, predicted)))
            .min_by_key(|(_, differences)| differences.len())?;
        Some(Reproduction { file: real.file.clone(), real: real.plan.clone(), differences })
    }
}

impl Reproduction {
    /// Whether the model makes the real plan, so that a saving over it means something.
    pub fn is_reproduced(&self) -> bool {
        self.differences.is_empty()
    }

    /// What follows from it, in a sentence.
    pub fn verdict(&self) -> String {
        if self.is_reproduced() {
            return format!("The model reproduces the real plan in {}.", self.file);
        }
        format!(
            "No saving is stated, because the model does not reproduce the real plan in {}. Real -> predicted: {}.",
            self.file,
            self.differences.join("; ")
        )
    }
}

impl Source {
    /// Whether it holds real plans. A SQL script that quotes some does not.
    pub(crate) fn holds_plans(&self) -> bool {
        !self.is_script() && !self.has_extension("toml") && (is_explain(&self.text) || xml::is_xml_plan(&self.text))
    }

    /// Whether it is an export of DBQL that has the SQL of requests.
    pub(crate) fn holds_logged_sql(&self) -> bool {
        !self.is_script() && logged::is_export(&self.text)
    }
}

impl Inputs {
    /// Takes out the files that hold real plans; a SQL script that quotes some stays. The AMP count that their plans
    /// reveal becomes the default.
    pub fn take_real_plans(&mut self) -> Result<Vec<RealPlan>> {
        let sources: Vec<Source> = self.sources.extract_if(.., |source| source.holds_plans()).collect();
        let plans = RealPlans::read(&sources).all_or_first_fault()?;
        self.amp_counts.extend(plans.iter().find_map(RealPlan::amp_count));
        Ok(plans)
    }
}
