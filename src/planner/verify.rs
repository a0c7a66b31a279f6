//! What `verify` says of two statements.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use spoolcast_algebra::{Query, TableId};
use spoolcast_catalog::Catalog;
use spoolcast_model::{Cost, Plan};
use spoolcast_replay::verify::{Pair, Verification};
use spoolcast_report::words;
use spoolcast_sql::{Flow, Verb};

use crate::input::{Error, ErrorKind, Inputs, Result, Source};
use crate::planner::planning::Planner;
use crate::planner::script::{Script, Statement, is_costed};

/// The first words of statements that change no result.
const HARMLESS: [&str; 6] = ["BT", "ET", "BEGIN", "END", "COMMIT", "DATABASE"];

/// How to read two statements, and how hard to work on them.
#[derive(Clone, Debug)]
pub struct VerifyOptions {
    /// The values of `${NAME}` in both.
    pub variables: Vec<(String, String)>,
    /// How many times the usual work to do before giving up.
    pub effort: u16,
}

impl Default for VerifyOptions {
    fn default() -> Self {
        Self { variables: Vec::new(), effort: 1 }
    }
}

/// A verdict on two statements, with both plans. It serializes as `verify`'s JSON, and prints as its text.
#[derive(Serialize)]
pub struct Verified {
    /// The verdict and its grounds.
    #[serde(flatten)]
    pub verification: Verification,
    /// Teradata's plan of the old statement.
    pub before: Plan,
    /// That of the new one.
    pub after: Plan,
    /// The cost of the statements that come before the new one in its script.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup_cost: Option<Cost>,
    /// How else the two differ, which has no bearing on the verdict.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// One of the two texts.
struct Side {
    /// As the last query meets it.
    catalog: Catalog,
    setup: Vec<Query>,
    setup_cost: Option<Cost>,
    query: Query,
    plan: Plan,
}

impl Planner {
    /// Says whether two texts of one SELECT or DML statement each are equivalent. The new one may first fill tables of
    /// its own. A proof may use this planner's rules, and the plans are made with those of them that Teradata has.
    ///
    /// ```
    /// use spoolcast::replay::verify::Verdict;
    /// use spoolcast::{Planner, Source, VerifyOptions};
    ///
    /// let catalog = spoolcast::sql::catalog("CREATE TABLE sale (id INTEGER NOT NULL, shop INTEGER) UNIQUE PRIMARY INDEX (id)")?;
    /// let old = Source::new("old", "SELECT DISTINCT id, shop FROM sale");
    /// let new = Source::new("new", "SELECT s.id, s.shop FROM sale s");
    /// let verified = Planner::default().verify(&catalog, old, new, &VerifyOptions::default())?;
    /// assert_eq!(verified.verification.verdict, Verdict::Equivalent);
    /// # Ok::<(), spoolcast::Error>(())
    /// ```
    pub fn verify(&self, catalog: &Catalog, old: Source, new: Source, options: &VerifyOptions) -> Result<Verified> {
        let old_name = old.name.clone();
        let old = self.read_side(catalog, old, options)?;
        let new = self.read_side(catalog, new, options)?;
        if !old.setup.is_empty() {
            let message = format!("it has {} queries, and only the new text may have several", old.setup.len() + 1);
            return Err(Error::in_file(old_name, message));
        }
        check_comparable(catalog, &old, &new)?;
        let pair = Pair { catalog: &new.catalog, old: &old.query, new: &new.query, setup: &new.setup };
        let verification = self.search(&new.catalog, |search| pair.verify(search, options.effort));
        let notes = other_headings(&old, &new);
        Ok(Verified { verification, before: old.plan, after: new.plan, setup_cost: new.setup_cost, notes })
    }

    fn read_side(&self, catalog: &Catalog, source: Source, options: &VerifyOptions) -> Result<Side> {
        let teradata = self.with_teradata_rules_only();
        let name = source.name.clone();
        let inputs = Inputs { sources: vec![source], variables: options.variables.clone(), ..Inputs::default() };
        let mut queries = Vec::new();
        for statement in Script::load(catalog.clone(), inputs)? {
            check_is_compared(catalog, &statement)?;
            for query in statement.queries()?.filter(|query| is_costed(query.query())) {
                let plan = teradata.plan_query(query.clone()).map_err(|error| statement.locate(error))?.plan();
                queries.push((query.catalog.clone(), query.query, plan));
            }
        }
        let (catalog, query, plan) =
            queries.pop().ok_or_else(|| Error::in_file(&name, "it has no SELECT or DML statement"))?;
        let setup_cost = (!queries.is_empty()).then(|| queries.iter().map(|(_, _, plan)| plan.cost).sum());
        Ok(Side { catalog, setup: queries.into_iter().map(|(_, query, _)| query).collect(), setup_cost, query, plan })
    }
}

/// Refuses a statement that does something which a comparison of rows would leave out. `catalog` has the tables that
/// were there before its text.
fn check_is_compared(catalog: &Catalog, statement: &Statement) -> Result<()> {
    let reading = statement.read()?;
    let first_words = statement.text().split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_harmless = match spoolcast_sql::subject(statement.text()) {
        Some((Verb::Statistics, _)) => true,
        Some((Verb::Store | Verb::CreateTable | Verb::Alter | Verb::DropTable, name)) => catalog.find(&name).is_err(),
        None if statement.text().starts_with('.') => reading.flow != Flow::Governs,
        None if reading.queries.is_empty() => {
            first_words.take(1).any(|word| HARMLESS.iter().any(|own| own.eq_ignore_ascii_case(word)))
        }
        None => true,
    };
    if is_harmless && !reading.is_explained && reading.unplanned.is_empty() {
        return Ok(());
    }
    let message = "only the rows of SELECT and DML are compared, and this does something else; take it out";
    Err(statement.locate(Error::new(ErrorKind::Unsupported, message)))
}

/// Refuses two statements that do not work on the same tables to the same end.
fn check_comparable(catalog: &Catalog, old: &Side, new: &Side) -> Result<()> {
    let purpose = |side: &Side| match side.query.target() {
        Some(table) => format!("changes `{}`", side.catalog.table(table).name),
        None => "returns rows".into(),
    };
    let refused = |why: String| Err(Error::new(ErrorKind::Unsupported, format!("the two cannot be compared: {why}")));
    if old.query.target() != new.query.target() || purpose(old) != purpose(new) {
        return refused(format!("the old statement {}, and the new one {}", purpose(old), purpose(new)));
    }
    if new.setup.iter().any(|step| step.target().is_none()) {
        return refused("the new text has a SELECT before its last statement".into());
    }
    let was_there = |id: TableId| catalog.tables().any(|(own, _)| own == id);
    if let Some(id) = new.setup.iter().filter_map(Query::target).find(|&id| was_there(id)) {
        return refused(format!(
            "the new text also changes `{}`, which it does not create",
            new.catalog.table(id).name
        ));
    }
    for (side, name) in [(old, "old"), (new, "new")] {
        let steps = side.setup.iter().chain([&side.query]).enumerate();
        let mut read = steps.flat_map(|(at, step)| step.symbols.sources().iter().map(move |source| (at, source)));
        let is_filled = |at: usize, id| side.setup[..at].iter().any(|step| step.target() == Some(id));
        if let Some((_, source)) = read.find(|&(at, source)| !was_there(source.table) && !is_filled(at, source.table)) {
            return refused(format!(
                "the {name} text creates `{}` and reads it empty; give its definition with the others",
                source.name
            ));
        }
    }
    let named = old.query.symbols.sources().iter().map(|source| source.table).chain(old.query.target());
    for id in named {
        let table = old.catalog.table(id);
        if !new.catalog.tables().any(|(own, theirs)| own == id && theirs == table) {
            return refused(format!("they do not have the same definition of `{}`", table.name));
        }
    }
    Ok(())
}

/// A note on the columns that a client would head or lay out otherwise.
fn other_headings(old: &Side, new: &Side) -> Vec<String> {
    let [old, new] = [old, new].map(|side| spoolcast_sql::result_columns(&side.query, &side.catalog));
    let pairs = old.iter().zip(&new).zip(1..);
    let differing = pairs.filter(|((a, b), _)| (&a.name, &a.format, &a.title) != (&b.name, &b.format, &b.title));
    match differing.map(|(_, number)| number).collect_vec()[..] {
        [] => Vec::new(),
        [number] => vec![format!("column {number} has another name, FORMAT or TITLE")],
        ref numbers => vec![format!("columns {} have other names, FORMATs or TITLEs", numbers.iter().join(", "))],
    }
}

impl fmt::Display for Verified {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let before = words::seconds(self.before.cost.elapsed());
        let after = words::seconds(self.after.cost.elapsed() + self.setup_cost.map_or(0.0, |cost| cost.elapsed()));
        writeln!(f, "{}\n\nPredicted elapsed time: {before} for the old, {after} for the new.", self.verification)?;
        self.notes.iter().try_for_each(|note| writeln!(f, "Note: {note}."))
    }
}
