//! What the steps of a real EXPLAIN give away, with no DDL or statistics.

use itertools::Itertools;
use spoolcast_model::steps::{Access, Confidence, Geography, Input, JoinKind, JoinMethod, Output, Plan, Step};

use crate::flow::Flow;
use crate::words;

/// Rows from which a product or a skewed spool is worth a look.
const MANY_ROWS: f64 = 1e5;
/// The ratio of rows that makes a join one of a large table to a small one.
const LARGE_TO_SMALL: f64 = 100.0;
/// Rows from which moving the large side of such a join matters.
const MANY_ROWS_TO_MOVE: f64 = 1e6;
/// A product join is large from this many pairs of rows, or this many seconds.
const MANY_PAIRS: f64 = 1e10;
const SLOW_PRODUCT_SECONDS: f64 = 60.0;
/// Probing up to this many partitions is cheap (documented).
const FEW_PARTITIONS: u64 = 100;
/// The characters of a key or condition in a message.
const SQL_WIDTH: usize = 200;

/// Gives the message if a step shows a symptom.
type SymptomTest = fn(&StepInPlan) -> Option<String>;

/// Each code, with its test.
const SYMPTOMS: [(&str, SymptomTest); 10] = [
    ("charset-mismatch", translated_key),
    ("type-mismatch", converted_key),
    ("join-expression", computed_key),
    ("skewed-redistribution", null_keys),
    ("cartesian-product", cartesian_product),
    ("large-product-join", large_product_join),
    ("large-table-moved", large_side_moved),
    ("partition-probing", partition_probing),
    ("not-in-nullable", test_for_nulls),
    ("missing-statistics", start_of_no_confidence),
];

/// A likely fault, seen in the steps alone and so not priced.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Symptom {
    /// The same codes as `advise` uses.
    pub code: &'static str,
    /// The step that shows it, such as `3.1`.
    pub step: String,
    /// The evidence, and what usually helps.
    pub message: String,
}

/// The faults that a plan's own words support, those of the slowest steps first.
pub fn symptoms(plan: &Plan) -> Vec<Symptom> {
    let flow = Flow::new(plan);
    let mut found = Vec::new();
    for (at, step) in plan.steps.iter().enumerate() {
        let seen = StepInPlan { plan, flow: &flow, at, step };
        for (code, test) in SYMPTOMS {
            if let Some(message) = test(&seen) {
                found.push((seen.seconds_with_inputs(), Symptom { code, step: words::number(step), message }));
            }
        }
    }
    found.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    found.into_iter().map(|(_, symptom)| symptom).collect()
}

struct StepInPlan<'a> {
    plan: &'a Plan,
    flow: &'a Flow<'a>,
    at: usize,
    step: &'a Step,
}

impl<'a> StepInPlan<'a> {
    /// A join answers for the steps that prepare its inputs.
    fn seconds_with_inputs(&self) -> f64 {
        let writers = self.step.all_inputs().flat_map(|input| self.flow.writers(self.at, input));
        self.step.cost.elapsed() + writers.map(|&(writer, _)| self.plan.steps[writer].cost.elapsed()).sum::<f64>()
    }

    fn spools_read(&self) -> impl Iterator<Item = &'a Output> {
        self.step.all_inputs().filter_map(|input| self.flow.spool(self.at, input))
    }

    /// For a join, its condition and the keys that its inputs were redistributed on, without their literals.
    fn join_keys(&self) -> Option<String> {
        self.step.join.as_ref()?;
        let conditions = self.step.joins().flat_map(|join| &join.condition);
        let keys = self.spools_read().flat_map(|spool| &spool.hash_by).chain(conditions).join(" AND ");
        Some(without_literals(&keys))
    }

    /// The rows of an input, counting a duplicated spool once. `None` for a table, whose rows no step states.
    fn rows(&self, input: &Input) -> Option<f64> {
        let spool = self.flow.spool(self.at, input)?;
        let copies = if spool.geography == Some(Geography::Duplicated) { self.plan.amp_count? } else { 1 };
        Some(spool.rows? / f64::from(copies))
    }

    /// A sentence on the largest spool that is read, if that is large.
    fn largest_spool(&self) -> String {
        let sizes = self.spools_read().filter_map(|spool| Some((spool.spool, spool.rows?)));
        match sizes.max_by_key(|&(_, rows)| rows as u64) {
            Some((spool, rows @ MANY_ROWS..)) => {
                format!(" Spool {spool} is written for this join: {}.", words::rows(rows))
            }
            _ => String::new(),
        }
    }

    /// The tables whose columns an outer join fills with NULLs, each by its alias or name.
    fn padded_tables(&self) -> Vec<&'a str> {
        let mut sides = match (self.step.join.as_ref().map(|join| join.kind), &self.step.inputs[..]) {
            (Some(JoinKind::Left), [_, side]) | (Some(JoinKind::Right), [side, _]) => vec![side],
            _ => Vec::new(),
        };
        sides.extend(
            self.step.more_joins.iter().filter(|more| more.join.kind == JoinKind::Left).map(|more| &more.input),
        );
        sides
            .into_iter()
            .flat_map(|side| self.flow.tables(self.at, side))
            .filter_map(|(_, input)| input.alias.as_deref().or(input.table.as_deref()))
            .map(words::bare)
            .collect()
    }
}

fn without_literals(sql: &str) -> String {
    regex!(r"'[^']*'").replace_all(sql, "''").into_owned()
}

fn translated_key(seen: &StepInPlan) -> Option<String> {
    let keys = seen.join_keys()?;
    let translation = regex!(r"(?i)TRANSLATE ?\([( ]*([\w$#.]+)[ )]*USING (\w+?)_TO_([a-z0-9]+)");
    let translations: Vec<[&str; 3]> = translation.captures_iter(&keys).map(|found| found.extract().1).collect();
    let [_, from, to] = translations.first()?;
    let columns = translations.iter().map(|[column, ..]| words::bare(column)).unique().join(", ");
    Some(format!(
        "The join translates {columns} from {from} to {to} on every row, because its two sides differ in character \
         set.{} Declare the join columns of the smaller table as CHARACTER SET {from}, or both sides alike.",
        seen.largest_spool()
    ))
}

fn converted_key(seen: &StepInPlan) -> Option<String> {
    let keys = seen.join_keys()?;
    let cast = regex!(r"(?i)([\w$#.]+) ?\((FLOAT|DECIMAL|NUMBER|DATE|(?:VAR)?CHAR) ?[(),]|CAST ?\(([\w$#.]+) AS (\w+)");
    let keyword = regex!(r"(?i)^(?:END|AND|OR|THEN|ELSE)\b");
    let (_, [column, to]) = cast.captures_iter(&keys).find(|found| !keyword.is_match(&found[0]))?.extract();
    Some(format!(
        "The join converts {} to {to}, because its two sides differ in type. Converted values hash differently, so an \
         index or statistics on the column cannot be used.{} Give both columns the same type.",
        words::bare(column),
        seen.largest_spool()
    ))
}

fn computed_key(seen: &StepInPlan) -> Option<String> {
    seen.step.join.as_ref()?;
    let computation = regex!(
        r"(?i)\bCASE\b|\b(?:COALESCE|SUBSTR\w*|TRIM|UPPER|LOWER|EXTRACT|NVL|ZEROIFNULL|OREPLACE|ADD_MONTHS|MOD) ?\(|\|\||[\w)] ?[-+*/] ?[\w(]"
    );
    let (spool, key) = seen.spools_read().find_map(|spool| {
        let mut keys = spool.hash_by.iter().chain(spool.sort.iter().flat_map(|sort| &sort.keys));
        Some((spool.spool, keys.find(|key| computation.is_match(&without_literals(key)))?))
    })?;
    let cure = if regex!(r"(?i)\bCASE\b").is_match(key) {
        "Join on the plain column, and move the CASE's test into the ON clause as a condition of its own."
    } else {
        "Join on plain columns, or store the expression's value in a column."
    };
    Some(format!(
        "The join key is an expression, {}, so Spool {spool} must be hashed on it even where both tables share a \
         primary index, and statistics on its columns do not apply. {cure}",
        words::clip(&words::brief(key), SQL_WIDTH)
    ))
}

fn null_keys(seen: &StepInPlan) -> Option<String> {
    let may_be_large = |output: &Output| output.rows.is_none_or(|rows| rows >= MANY_ROWS);
    let output = seen.step.outputs().find(|output| !output.hash_by.is_empty() && may_be_large(output))?;
    let padded_tables = seen.padded_tables();
    let is_padded = |key: &String| {
        let Some((owner, _)) = key.rsplit_once('.') else { return false };
        padded_tables.iter().any(|table| table.eq_ignore_ascii_case(words::bare(owner)))
    };
    let cause = if output.hash_by.iter().all(|key| regex!(r"(?i)\b(?:ELSE|THEN)[ (]*NULL\b").is_match(key)) {
        "a CASE that yields NULL for some rows"
    } else if output.hash_by.iter().all(is_padded) {
        "columns that this outer join fills with NULL for every unmatched row"
    } else {
        return None;
    };
    Some(format!(
        "Spool {} is redistributed on {cause}. All NULLs hash to one AMP, which the estimates do not show. Count them \
         with GROUP BY HASHAMP(HASHBUCKET(HASHROW({}))).",
        output.spool,
        words::brief(&output.hash_by.join(", "))
    ))
}

/// A product join of which neither side is known to be a single row.
struct ProductJoin<'a> {
    /// `None` for `(1=1)` too.
    condition: Option<&'a str>,
    /// The rows of those sides whose rows are known.
    side_rows: Vec<f64>,
    side_names: String,
    is_slow: bool,
}

impl<'a> ProductJoin<'a> {
    fn of(seen: &StepInPlan<'a>) -> Option<Self> {
        let step = seen.step;
        let join = step.join.as_ref().filter(|join| join.method == JoinMethod::Product)?;
        let side_rows = step.inputs.iter().filter_map(|input| seen.rows(input)).collect_vec();
        if side_rows.iter().any(|&rows| rows <= 1.0) {
            return None;
        }
        Some(Self {
            condition: join
                .condition
                .as_deref()
                .filter(|condition| !regex!(r"^[( ]*1 ?= ?1[ )]*$").is_match(condition)),
            side_rows,
            side_names: step.inputs.iter().map(words::source).join(" and "),
            is_slow: step.cost.elapsed() >= SLOW_PRODUCT_SECONDS,
        })
    }
}

fn cartesian_product(seen: &StepInPlan) -> Option<String> {
    let product = ProductJoin::of(seen)?;
    let rows = seen.step.output.as_ref().and_then(|output| output.rows).unwrap_or(0.0);
    let is_large = product.is_slow || rows >= MANY_ROWS;
    if product.condition.is_some() || !is_large {
        return None;
    }
    Some(format!(
        "{} are joined with no condition, giving {}. Look for a missing join term or a table named without its alias.",
        product.side_names,
        words::rows(rows)
    ))
}

fn large_product_join(seen: &StepInPlan) -> Option<String> {
    let product = ProductJoin::of(seen)?;
    let condition = product.condition?;
    let has_many_pairs = matches!(product.side_rows[..], [left, right] if left * right >= MANY_PAIRS);
    if !product.is_slow && !has_many_pairs {
        return None;
    }
    Some(format!(
        "A product join compares every pair of rows of {} on {}. An equality between them that is not under an OR \
         allows a merge or hash join.",
        product.side_names,
        words::clip(&words::brief(condition), SQL_WIDTH)
    ))
}

fn large_side_moved(seen: &StepInPlan) -> Option<String> {
    let [left, right] = &seen.step.inputs[..] else { return None };
    moved_to_meet(seen, left, right).or_else(|| moved_to_meet(seen, right, left))
}

fn moved_to_meet(seen: &StepInPlan, large: &Input, small: &Input) -> Option<String> {
    let spool = seen.flow.spool(seen.at, large)?;
    let geography = spool.geography?;
    let large_rows = seen.rows(large)?;
    let small_rows = seen.rows(small)?;
    if geography == Geography::Local || large_rows < MANY_ROWS_TO_MOVE.max(LARGE_TO_SMALL * small_rows) {
        return None;
    }
    Some(format!(
        "Spool {} ({}) is {geography} to meet {} ({}). Check the statistics of the small side, or give the large \
         table a primary index on the join columns.",
        spool.spool,
        words::rows(large_rows),
        words::source(small),
        words::rows(small_rows)
    ))
}

fn partition_probing(seen: &StepInPlan) -> Option<String> {
    let input = seen.step.all_inputs().find(|input| input.access == Some(Access::PrimaryIndex))?;
    let probes_all = seen.step.text.as_ref().is_some_and(|text| regex!(r"(?i)all partitions of").is_match(text));
    let partitions = match input.partitions {
        Some(count) if probes_all || count > FEW_PARTITIONS => words::plural(count as usize, "partition"),
        None if probes_all => "every partition".to_owned(),
        _ => return None,
    };
    Some(format!(
        "The primary index access probes {partitions} of {}. With many partitions, add a condition on the \
         partitioning column, a secondary index on the primary index columns, or coarser partitions.",
        words::source(input)
    ))
}

fn test_for_nulls(seen: &StepInPlan) -> Option<String> {
    let is_exclusion = seen.step.join.as_ref()?.kind == JoinKind::Exclusion;
    if !is_exclusion || !regex!(r"(?i)if null exists|null value information").is_match(seen.step.text.as_ref()?) {
        return None;
    }
    let message = "NOT IN works on nullable columns, so the plan first counts NULLs, and one NULL in the subquery \
                   empties the result. Use NOT EXISTS if that is not meant.";
    Some(message.to_owned())
}

/// Later steps inherit a lack of confidence, so only the step where it starts is named.
fn start_of_no_confidence(seen: &StepInPlan) -> Option<String> {
    let has_no_confidence = |spool: &Output| spool.confidence == Some(Confidence::No);
    let output = seen.step.output.as_ref()?;
    if !has_no_confidence(output) || seen.spools_read().any(has_no_confidence) {
        return None;
    }
    let input = seen.step.all_inputs().find(|input| input.table.is_some() && input.condition.is_some())?;
    let condition = regex!(r"(?i)'[^']*'|\S+ in view ").replace_all(input.condition.as_ref()?, "");
    let qualified_column = regex!(r"\.([[:alpha:]_][\w$#]*)(?:[^\w$#.]|$)");
    let columns = qualified_column.captures_iter(&condition).map(|found| found[1].to_owned()).unique().join(", ");
    let colon = if columns.is_empty() { "" } else { ": " };
    Some(format!(
        "The size of Spool {} is estimated with no confidence. Collect statistics on the columns of the condition on \
         {}{colon}{columns}.",
        output.spool,
        words::source(input)
    ))
}
