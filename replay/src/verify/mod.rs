//! Whether two statements are equivalent: a proof, rows that tell them apart, or neither.
//!
//! ```
//! use spoolcast_replay::verify::Pair;
//!
//! let catalog = spoolcast_sql::catalog("CREATE MULTISET TABLE visit (town INTEGER, nights INTEGER)")?;
//! let old = spoolcast_sql::query(&catalog, "SELECT COUNT(*) FROM visit")?;
//! let new = spoolcast_sql::query(&catalog, "SELECT COUNT(nights) FROM visit")?;
//!
//! let rows = Pair::new(&catalog, &old, &new).refute_quickly().expect("a NULL tells them apart");
//! assert_eq!(rows.inserts(), ["INSERT INTO visit (town, nights) VALUES (NULL, NULL);"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Imports run one way: `prove` and `refute` use `logic`, and not each other.
mod counterexample;
mod laws;
mod logic;
mod proof;
mod prove;
mod refute;
mod schema;
mod text;

use jiff::civil::{Date, date};
use serde::Serialize;
use spoolcast_algebra::{DataType, Query, TextType};
use spoolcast_catalog::Catalog;
use spoolcast_rules::Search;

pub use counterexample::{Counterexample, TableRows};
pub use proof::{Proof, ProofStep};
use refute::Refuter;
pub use refute::Tried;
pub use refute::compare::Difference;

/// The sets of rows that are tried before a proof is sought, and on SQL that is about to be offered.
const QUICK_ATTEMPTS: usize = 20;
/// Those that are tried on a pair that is proved, in case what the proof assumes does not hold.
const ATTEMPTS_AFTER_PROOF: usize = 40;
/// Those that are tried in all, at the usual effort.
const MOST_ATTEMPTS: usize = 2_000;
/// The work of each part at the usual effort. It is counted and not timed, so a verdict is the same on any machine.
const FUEL_FOR_QUICK_ATTEMPTS: usize = 3_000_000;
const FUEL_TO_PROVE: usize = 3_000_000;
const FUEL_TO_REFUTE: usize = 30_000_000;
const FUEL_TO_SHRINK: usize = 10_000_000;
/// What CURRENT_DATE is on the rows that are tried, unless the system has a date.
const TODAY: Date = date(2020, 6, 15);

/// Two statements that are bound on one catalog.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    /// It has the tables of both.
    pub catalog: &'a Catalog,
    /// The statement that is to be replaced.
    pub old: &'a Query,
    /// A SELECT if that is one, and else a change to the same table.
    pub new: &'a Query,
    /// What runs before `new`, to fill tables of its own. A pair that has any can be refuted, but not proved.
    pub setup: &'a [Query],
}

/// What is known of two statements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// There is a proof.
    Equivalent,
    /// There is a counterexample, or a column has another type.
    Different,
    /// There is neither.
    Unknown,
}

/// A verdict with its grounds. It prints as text.
#[derive(Clone, Debug, Serialize)]
pub struct Verification {
    /// What the rest comes to.
    pub verdict: Verdict,
    /// That the two give the same values. They are still different if their types are.
    pub proof: Option<Proof>,
    /// Rows on which they give other results.
    pub counterexample: Option<Counterexample>,
    /// Each way in which the columns of their results differ in number or type, in words.
    pub type_differences: Vec<String>,
    /// Why there is no proof, if one was sought in vain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_proof: Option<String>,
    /// How far the search for a counterexample went.
    pub tried: Tried,
}

impl<'a> Pair<'a> {
    /// A pair without a setup.
    pub fn new(catalog: &'a Catalog, old: &'a Query, new: &'a Query) -> Self {
        Self { catalog, old, new, setup: &[] }
    }

    /// Seeks a counterexample and a proof, with `effort` times the usual work. A proof may use the rules of `search`.
    pub fn verify(self, search: Search, effort: u16) -> Verification {
        let scaled = |usual: usize| usual.saturating_mul(effort.into());
        let catalog = self.dated_catalog();
        let mut refuter = Refuter::new(Pair { catalog: &catalog, ..self });
        let has_other_rows = |refuter: &Refuter| refuter.difference() == Some(Difference::Rows);
        refuter.search(QUICK_ATTEMPTS, FUEL_FOR_QUICK_ATTEMPTS);
        let sought = (!has_other_rows(&refuter)).then(|| Proof::seek(self, search, scaled(FUEL_TO_PROVE)));
        match sought {
            Some(Ok(_)) => refuter.search(scaled(ATTEMPTS_AFTER_PROOF), scaled(FUEL_FOR_QUICK_ATTEMPTS)),
            _ => refuter.search(scaled(MOST_ATTEMPTS), scaled(FUEL_TO_REFUTE)),
        }
        // A proof names the lesser differences among its assumptions, but other rows overrule it.
        let (proof, no_proof) = match sought {
            Some(Ok(proof)) if !has_other_rows(&refuter) => (Some(proof), None),
            Some(Err(why)) => (None, Some(why.to_string())),
            _ => (None, None),
        };
        let counterexample = if proof.is_some() { None } else { refuter.counterexample(scaled(FUEL_TO_SHRINK)) };
        let type_differences = self.type_differences();
        let verdict = match (&proof, &counterexample) {
            (_, Some(_)) => Verdict::Different,
            _ if !type_differences.is_empty() => Verdict::Different,
            (Some(_), None) => Verdict::Equivalent,
            (None, None) => Verdict::Unknown,
        };
        Verification { verdict, proof, counterexample, type_differences, no_proof, tried: refuter.tried }
    }

    /// Rows on which the two give other rows or another order, if a few attempts find any.
    pub fn refute_quickly(self) -> Option<Counterexample> {
        let catalog = self.dated_catalog();
        let mut refuter = Refuter::new(Pair { catalog: &catalog, ..self });
        refuter.search(QUICK_ATTEMPTS, FUEL_FOR_QUICK_ATTEMPTS);
        // Teradata promises no order of evaluation, so moving a condition may fairly hide a failure or show one.
        refuter.difference().filter(|&difference| difference != Difference::Failure)?;
        refuter.counterexample(FUEL_TO_SHRINK)
    }

    fn dated_catalog(self) -> Catalog {
        let mut catalog = self.catalog.clone();
        catalog.system_mut().today.get_or_insert(TODAY);
        catalog
    }

    fn type_differences(self) -> Vec<String> {
        let [old, new] = [self.old, self.new].map(|query| spoolcast_sql::result_columns(query, self.catalog));
        if old.len() != new.len() {
            return vec![format!("the old statement returns {} columns, and the new one {}", old.len(), new.len())];
        }
        // A caller cannot see how a text would compare.
        let seen =
            |ty: DataType| ty.text().map_or(ty, |text| DataType::Text(TextType { case_specific: false, ..text }));
        let named =
            |ty: DataType| ty.text().map_or(ty.to_string(), |text| format!("{ty:#} CHARACTER SET {}", text.charset));
        let columns = old.iter().zip(&new).zip(1..);
        let differing =
            columns.filter(|((a, b), _)| seen(a.ty) != seen(b.ty) && ![a.ty, b.ty].contains(&DataType::Unknown));
        let described = differing.map(|((a, b), number)| {
            let name = if a.name.as_str().is_empty() { String::new() } else { format!(" (`{}`)", a.name) };
            format!("column {number}{name} is {} in the old statement, and {} in the new one", named(a.ty), named(b.ty))
        });
        described.collect()
    }
}
