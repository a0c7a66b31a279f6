//! Faults and their remedies, and the findings that they become once priced.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use spoolcast_model::Plan;
use spoolcast_report::{Note, words};

use crate::whatif::{Change, Risk};

/// Declares the codes together with their spelling.
macro_rules! codes {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// A kind of fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub enum Code { $($(#[$doc])* #[serde(rename = $name)] $variant,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant),*];

            /// As in JSON and on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

codes! {
    AliasMisuse "alias-misuse",
    CartesianProduct "cartesian-product",
    LargeProductJoin "large-product-join",
    CharsetMismatch "charset-mismatch",
    TypeMismatch "type-mismatch",
    JoinExpression "join-expression",
    SkewedRedistribution "skewed-redistribution",
    SpoolLimit "spool-limit",
    /// A step whose measured rows are far from its estimate.
    WrongEstimate "wrong-estimate",
    VolatileSplit "volatile-split",
    PartitionProbing "partition-probing",
    LostPartitionElimination "lost-partition-elimination",
    PartlyUsedIndex "partly-used-index",
    LargeTableMoved "large-table-moved",
    NotInNullable "not-in-nullable",
    MissingTransitiveTerm "missing-transitive-term",
    RedundantTable "redundant-table",
    RepeatedJoin "repeated-join",
    /// A rewrite that pays and cures none of the other faults.
    CheaperSql "cheaper-sql",
    MissingStatistics "missing-statistics",
    StaleStatistics "stale-statistics",
    SkewedTable "skewed-table",
    DuplicateRowChecks "duplicate-row-checks",
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One thing wrong with a statement. A fault with several cures gives a finding for each.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub code: Code,
    /// The tables or columns at fault. Findings with the same code and cause have one cure.
    pub cause: String,
    pub message: String,
    /// What the plan shows, and the fixes that were tried and refused.
    pub evidence: Vec<String>,
    /// The share of the statement's elapsed time that the fix is predicted to save.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saving: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saving_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<Fix>,
}

/// A cure that is ready to run.
#[derive(Clone, Debug, Serialize)]
pub struct Fix {
    pub kind: FixKind,
    /// What it does, in a few words.
    pub summary: String,
    /// What replaces the statement, or DDL as `whatif --with` takes it.
    pub sql: String,
    /// Whether it changes a table that outlives the session.
    pub permanent: bool,
    /// The same as `sql`, for a fix to a table or its statistics.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// The steps that make the change to a table with rows in it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub migration: Vec<String>,
    /// How it could change results, lose data or fail a load, with the query to run first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub risks: Vec<Risk>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<WorkloadEffect>,
    /// The statement's plan with the fix.
    #[serde(skip)]
    pub plan: Option<Plan>,
    /// Whether it is meant to return the same rows, and so is priced on the same estimates of them.
    #[serde(skip)]
    pub keeps_rows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FixKind {
    Query,
    Ddl,
    Statistics,
}

/// What a change to a table does to all the statements that use the table.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct WorkloadEffect {
    pub statements: usize,
    /// How many of them it slows down.
    pub slower: usize,
    /// Over one run of each.
    pub saving_s: f64,
}

/// The findings of a workload that share a code and a cause.
#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    pub code: Code,
    pub cause: String,
    /// Where each statement starts.
    pub statements: Vec<String>,
    /// With the best fix for each statement.
    pub saving_s: f64,
}

/// Groups the findings of statements, each given with its place, by cause: most seconds saved first.
pub fn causes<'a>(statements: impl IntoIterator<Item = (String, &'a [Finding])>) -> Vec<Cause> {
    let mut all = std::collections::BTreeMap::new();
    for (place, findings) in statements {
        for ((code, cause), cures) in findings.iter().into_group_map_by(|finding| (finding.code, &finding.cause)) {
            let empty = || Cause { code, cause: cause.clone(), statements: Vec::new(), saving_s: 0.0 };
            let group = all.entry((code, cause.to_lowercase())).or_insert_with(empty);
            group.statements.push(place.clone());
            group.saving_s += cures.iter().filter_map(|finding| finding.saving_s).fold(0.0, f64::max);
        }
    }
    all.into_values()
        .sorted_by(|a, b| b.saving_s.total_cmp(&a.saving_s).then(b.statements.len().cmp(&a.statements.len())))
        .collect()
}

impl Fix {
    /// Other SQL in place of the statement.
    pub(super) fn rewrite(summary: impl Into<String>, sql: String) -> Self {
        let (changes, migration, risks, workload, plan) = Default::default();
        Self {
            kind: FixKind::Query,
            summary: summary.into(),
            sql,
            permanent: false,
            changes,
            migration,
            risks,
            workload,
            plan,
            keeps_rows: true,
        }
    }

    pub(super) fn changing_rows(self) -> Self {
        Self { keeps_rows: false, ..self }
    }

    pub(super) fn risking(mut self, message: impl Into<String>, check: String) -> Self {
        self.risks.push(Risk { message: message.into(), check });
        self
    }
}

impl Finding {
    /// The finding in words, as the `number`th of its statement.
    pub fn note(&self, number: usize) -> Note {
        let saves = self
            .saving
            .zip(self.saving_s)
            .map(|(share, s)| format!(": saves {} ({})", words::seconds(s), words::percent(share)));
        let mut note = Note {
            heading: format!("{number}. {}{}", self.code, saves.unwrap_or_default()),
            paragraphs: [&self.message].into_iter().chain(&self.evidence).cloned().collect(),
            listings: Vec::new(),
        };
        let Some(fix) = &self.fix else { return note };
        note.paragraphs.extend(fix.workload.filter(|effect| effect.statements > 1).map(|effect| {
            let (statements, saving) = (effect.statements, words::seconds(effect.saving_s));
            format!(
                "Over the {statements} statements that it affects the fix saves {saving}, and slows {} of them.",
                effect.slower
            )
        }));
        note.paragraphs.extend(fix.risks.iter().map(|risk| format!("Risk: {}", risk.message)));
        note.listings.push((format!("Fix ({})", fix.summary), fix.sql.clone()));
        let checks = fix.risks.iter().map(|risk| &risk.check).unique().join("\n");
        note.listings.extend((!checks.is_empty()).then(|| ("Check first".into(), checks)));
        let steps = fix.migration.join("\n");
        // A volatile table is migrated by creating it as the fix says.
        if let Some(comment) = steps.strip_suffix(&fix.sql).and_then(|before| before.strip_prefix("-- ")) {
            note.paragraphs.push(comment.trim_end().into());
            return note;
        }
        note.listings.extend((!steps.is_empty() && steps != fix.sql).then(|| ("Migration".into(), steps)));
        note
    }
}

/// What a family reports.
pub(super) struct Fault {
    /// Without a fix.
    pub finding: Finding,
    /// The ways to cure it. Each lists variants, of which the first that does nearly as well as any is offered.
    pub cures: Vec<Vec<Remedy>>,
    /// Whether it is worth reporting even if no cure pays.
    pub stands_alone: bool,
}

/// A fix that has yet to be priced.
pub(super) enum Remedy {
    Rewrite(Box<Fix>),
    Change(Change),
}

impl From<Fix> for Remedy {
    fn from(fix: Fix) -> Self {
        Self::Rewrite(Box::new(fix))
    }
}

impl From<Change> for Remedy {
    fn from(change: Change) -> Self {
        Self::Change(change)
    }
}

impl Fault {
    pub fn new(code: Code, cause: impl ToString, message: String) -> Self {
        let finding = Finding {
            code,
            cause: cause.to_string(),
            message,
            evidence: Vec::new(),
            saving: None,
            saving_s: None,
            fix: None,
        };
        Self { finding, cures: Vec::new(), stands_alone: true }
    }

    pub fn evidence(mut self, sentences: impl IntoIterator<Item = String>) -> Self {
        self.finding.evidence.extend(sentences);
        self
    }

    pub fn cure(mut self, variants: impl IntoIterator<Item = impl Into<Remedy>>) -> Self {
        self.cures.push(variants.into_iter().map(Into::into).collect());
        self
    }

    pub fn only_if_cured(self) -> Self {
        Self { stands_alone: false, ..self }
    }
}
