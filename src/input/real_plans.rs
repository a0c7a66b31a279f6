//! Plans that a real system printed, as inputs beside the SQL.

use std::collections::HashMap;

use spoolcast_import::tabular::Reader;
use spoolcast_import::{AmpCount, AmpEvidence, Fault};
use spoolcast_model::Plan;
use spoolcast_report::{differences, is_explain, likeness, read_explain};

use super::error::{Error, Result};
use super::inputs::Inputs;
use super::source::Source;

/// Two plans are taken to be of one statement if their tables are more alike than not.
const LEAST_LIKENESS: f64 = 0.5;

/// One EXPLAIN of a real system.
#[derive(Clone, Debug)]
pub struct RealPlan {
    /// The file that holds it.
    pub file: String,
    /// Its QueryID, in an export of DBQL.
    pub query_id: Option<String>,
    /// Its steps, as far as they were understood.
    pub plan: Plan,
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

impl RealPlan {
    /// The plans in a pasted text, or in an export of `DBC.QryLogExplainV`.
    pub fn read(source: &Source) -> Result<Vec<Self>> {
        let mut texts = logged_texts(&source.text).map_err(|fault| Error::of_fault(&source.name, fault))?;
        if texts.is_empty() {
            texts.push((None, source.text.clone()));
        }
        let mut plans = Vec::new();
        for (query_id, text) in texts {
            let place = query_id.as_ref().map(|id| format!("QueryID {id}: ")).unwrap_or_default();
            let read = read_explain(&spoolcast_sql::hide_passwords(&text))
                .map_err(|error| Error::in_file(&source.name, format!("{place}{error}")))?;
            for plan in read {
                plans.push(Self { file: source.name.clone(), query_id: query_id.clone(), plan });
            }
        }
        Ok(plans)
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

impl Inputs {
    /// Takes out the files that hold real EXPLAIN text; a SQL script that quotes some stays. The AMP count that
    /// their plans reveal becomes the default.
    pub fn take_real_plans(&mut self) -> Result<Vec<RealPlan>> {
        let is_script = |source: &Source| source.is_script() || source.has_extension("toml");
        let mut plans = Vec::new();
        for source in self.sources.extract_if(.., |source| !is_script(source) && is_explain(&source.text)) {
            plans.extend(RealPlan::read(&source)?);
        }
        self.amp_counts.extend(plans.iter().find_map(|real| {
            Some(AmpCount { amps: real.plan.amp_count?, evidence: AmpEvidence::RealPlan, file: real.file.clone() })
        }));
        Ok(plans)
    }
}

/// The text of each query in a DBQL export, which cuts a long one into numbered rows.
fn logged_texts(export: &str) -> std::result::Result<Vec<(Option<String>, String)>, Fault> {
    let mut reader = Reader::new(export.as_bytes(), |header| {
        header.has("ExplainText") && header.has("QueryID") && !header.is_report()
    });
    let mut queries = Vec::new();
    let mut index_by_id = HashMap::new();
    while let Some(header) = reader.seek()? {
        let id_column = header.find("QueryID");
        let number_column = header.find("ExpRowNo");
        let text_column = header.find("ExplainText");
        while let Some(row) = reader.next_row()? {
            let id = row.cell(id_column).text().map(str::to_owned);
            let index = *index_by_id.entry(id.clone()).or_insert(queries.len());
            if index == queries.len() {
                queries.push((id, Vec::new()));
            }
            let number = row.cell(number_column).count()?.unwrap_or(0.0);
            let text = row.cell(text_column).verbatim().unwrap_or_default().to_owned();
            queries[index].1.push((number, text));
        }
    }
    let whole = |(id, mut parts): (_, Vec<(f64, String)>)| {
        parts.sort_by(|a, b| a.0.total_cmp(&b.0));
        (id, parts.into_iter().map(|(_, text)| text).collect())
    };
    Ok(queries.into_iter().map(whole).collect())
}
