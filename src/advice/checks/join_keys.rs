//! Keys that cannot be hashed as they are stored: other character sets, other types, expressions.

use std::collections::BTreeMap;

use itertools::Itertools;
use spoolcast_algebra::{DataType, Decimal, Op, ScalarId, SourceId, Value};
use spoolcast_catalog::Lifetime;
use spoolcast_sql as sql;

use crate::advice::case::TuningCase;
use crate::advice::code::Code;
use crate::advice::conditional::{as_latin, as_whole_number, unspelled, without_wrappers};
use crate::advice::fault::{Fault, Remedy};
use crate::advice::query::{Conjunct, Operand, edit};
use crate::advice::thresholds::{LARGE_SHARE, MANY_ROWS};
use crate::whatif::{Change, TableChange};

/// Join columns that do not hash alike. All those of one pair of tables are one fault, as only all together cure it.
pub(super) fn mismatches(case: &TuningCase) -> Vec<Fault> {
    let source_of = |side: &Operand| side.column.map(|(source, _)| source);
    let mut groups: BTreeMap<_, Vec<[Operand; 2]>> = BTreeMap::new();
    let mut conversions = Vec::new();
    for (term, mut sides) in case.graph.join_keys() {
        let [a, b] = sides.map(|side| type_of(case, &side));
        let is_converted = sides.iter().any(|side| side.plain != side.converted);
        let has_a_column = sides.iter().any(|side| side.column.is_some());
        if !is_converted || !has_a_column || a.hash_family() == b.hash_family() {
            continue;
        }
        let code = if a.text().is_some() && b.text().is_some() { Code::CharsetMismatch } else { Code::TypeMismatch };
        sides.sort_by_key(source_of);
        let group = (code, sides.each_ref().map(source_of));
        groups.entry(group).or_default().push(sides);
        conversions.push((group, term, sides));
    }
    let fault = |((code, sources), pairs)| {
        let own = conversions.iter().filter(|(group, ..)| *group == (code, sources));
        let own = own.map(|&(_, term, sides)| (term, sides)).collect_vec();
        let converted = match code {
            Code::CharsetMismatch => Vec::from_iter(as_latin(case, &own)),
            _ => own.iter().filter_map(|&(term, sides)| as_whole_number(case, term, sides)).collect(),
        };
        Mismatch { case, code, sources, pairs }.fault().cure(converted)
    };
    groups.into_iter().map(fault).collect()
}

/// Before any conversion.
fn type_of(case: &TuningCase, operand: &Operand) -> DataType {
    case.symbols()[operand.plain].ty
}

/// The keys of a join that differ in one way. A side is an index into `sources` and into each pair.
struct Mismatch<'a> {
    case: &'a TuningCase<'a>,
    code: Code,
    /// `None` for a side that is an expression.
    sources: [Option<SourceId>; 2],
    pairs: Vec<[Operand; 2]>,
}

impl Mismatch<'_> {
    fn fault(&self) -> Fault {
        let case = self.case;
        let describe = |side: &Operand| format!("{} ({})", case.show(side.plain), self.what_differs(side));
        let message = format!(
            "The join compares {}. {} on every row, and then hashes differently: no index or statistics on the \
             column apply.",
            self.pairs.iter().map(|pair| pair.iter().map(describe).join(" with ")).format(", "),
            if self.code == Code::CharsetMismatch { "The LATIN side is translated" } else { "A value is converted" }
        );
        let tables = (0..2).filter_map(|side| Some((side, self.sources[side]?))).collect_vec();
        let cause =
            tables.iter().map(|&(side, source)| case.columns(source, &self.positions(side))).sorted().join(" with ");
        // A volatile table is the easiest to change, and then the smaller.
        let effort = |source| (case.table(source).lifetime != Lifetime::Volatile, case.rows(source) as u64);
        let changeable = tables.iter().filter(|&&(side, _)| self.keeps_its_matches(side));
        let cures =
            changeable.sorted_by_key(|&&(_, source)| effort(source)).map(|&(side, source)| self.retyping(side, source));
        Fault::new(self.code, cause, message)
            .evidence(largest_spool(case, self.sources.into_iter().flatten()))
            .cure(cures)
    }

    /// An operand's character set or type.
    fn what_differs(&self, operand: &Operand) -> String {
        let ty = type_of(self.case, operand);
        match ty.text() {
            Some(text) if self.code == Code::CharsetMismatch => text.charset.to_string(),
            _ => format!("{ty:#}"),
        }
    }

    /// Each pair as the operand on one side, and that on the other.
    fn seen_from(&self, side: usize) -> impl Iterator<Item = (&Operand, &Operand)> {
        self.pairs.iter().map(move |pair| (&pair[side], &pair[1 - side]))
    }

    fn positions(&self, side: usize) -> Vec<usize> {
        self.seen_from(side).filter_map(|(own, _)| own.column).map(|(_, position)| position).sorted().dedup().collect()
    }

    /// A number that becomes text would no longer match the other spellings of it, such as '007'.
    fn keeps_its_matches(&self, side: usize) -> bool {
        let is_text = |operand| type_of(self.case, operand).text().is_some();
        self.seen_from(side).all(|(own, other)| is_text(own) || !is_text(other))
    }

    /// The change that makes the columns of one side like those of the other.
    fn retyping(&self, side: usize, source: SourceId) -> Change {
        let table = self.case.table(source);
        let columns = self.seen_from(side).filter_map(|(own, other)| {
            let (_, position) = own.column?;
            let definition = match self.code {
                Code::CharsetMismatch => format!("CHARACTER SET {}", self.what_differs(other)),
                _ => type_of(self.case, other).to_string(),
            };
            Some((table.columns[position].name.to_string(), definition))
        });
        Change::table(&table.name, TableChange::Columns(columns.unique_by(|(name, _)| name.clone()).collect()))
    }
}

/// A character column compared with a number, which turns every value of the column into a FLOAT.
pub(super) fn unquoted_numbers(case: &TuningCase) -> Vec<Fault> {
    case.graph
        .terms
        .iter()
        .filter(|term| term.items.len() == 1)
        .filter_map(|term| unquoted_number(case, term))
        .collect()
}

fn unquoted_number(case: &TuningCase, term: &Conjunct) -> Option<Fault> {
    let symbols = case.symbols();
    let test = &symbols[term.scalar];
    if test.op != Op::In && symbols.equality(term.scalar).is_none() {
        return None;
    }
    let (&subject, constants) = test.args.split_first()?;
    let subject = case.graph.operand(subject);
    let (source, position) = subject.column?;
    let text_type = type_of(case, &subject).text()?;
    if !symbols[subject.converted].ty.is_numeric() {
        return None;
    }
    let spelling = |&constant| as_written(case, case.graph.operand(constant).plain);
    let numbers: Vec<String> = constants.iter().map(spelling).collect::<Option<_>>()?;

    let quoted = edit::change_terms(&case.graph.query, term.node, |symbols, terms| {
        let mut args = vec![subject.plain];
        for number in &numbers {
            args.push(symbols.literal(Value::Text(number.as_str().into()), DataType::Text(text_type)));
        }
        terms.retain(|&other| other != term.written);
        terms.push(symbols.test(test.op.clone(), &args));
    });
    let table = case.table(source);
    let column = sql::name(&table.columns[position].name);
    let check = format!(
        "SELECT CAST(COUNT(*) AS BIGINT) FROM {} WHERE {column} IN ({}) AND {column} NOT IN ('{}')",
        sql::object_name(&table.name),
        numbers.join(", "),
        numbers.join("', '")
    );
    let risk =
        "Other spellings of the number, such as with leading zeros, no longer match. The check must count no rows.";
    let fix =
        case.rewrite("quote the number", &quoted).and_then(|fix| Some(fix.risking(risk, case.inquiry_of(&check)?)));
    let message = format!(
        "{} is text but is compared with a number, so every value is converted to FLOAT: no index or statistics on it \
         apply, and a value that is no number fails the query.",
        case.show(subject.plain)
    );
    Some(Fault::new(Code::TypeMismatch, case.columns(source, &[position]), message).cure(fix))
}

/// A numeric literal as the statement spells it, with its leading and trailing zeros.
fn as_written(case: &TuningCase, literal: ScalarId) -> Option<String> {
    let number = case.symbols().value(literal)?.cast(DataType::Number).ok()?.exact()?;
    let (sign, size) = if number.units < 0 { ("-", -number) } else { ("", number) };
    let is_it = |spelling: &&str| Decimal::parse(spelling).is_some_and(|other| other.compare(size).is_eq());
    let spelling = sql::numbers(case.text()).filter(is_it).unique().exactly_one().ok()?;
    Some(format!("{sign}{spelling}"))
}

/// Joins on an expression of a table's columns.
pub(super) fn expressions(case: &TuningCase) -> Vec<Fault> {
    let keys = case.graph.join_keys().collect_vec();
    let mut faults = Vec::new();
    // An index of several columns serves a join only once all of them are bare.
    for (_, between) in
        keys.iter().into_group_map_by(|(term, _)| &term.items).into_iter().sorted_by_key(|(items, _)| *items)
    {
        let (terms, sides): (Vec<_>, Vec<_>) = between.into_iter().copied().unzip();
        let expressions =
            sides.iter().flatten().map(|side| side.plain).filter(|&key| case.symbols().column(key).is_none());
        if let Some(fault) = expression(case, &expressions.collect_vec()) {
            let as_numbers = terms.iter().filter_map(|term| unspelled(case, term));
            faults.push(fault.cure(without_wrappers(case, &terms)).cure(as_numbers));
        }
    }
    faults
}

/// Columns that are compared with constants inside a function, where an index on them could find the rows.
pub(super) fn wrapped_lookups(case: &TuningCase) -> Vec<Fault> {
    let fault = |(item, source): (usize, SourceId)| {
        let symbols = case.symbols();
        let indexed = case.table(source).indexes().flat_map(|index| &index.columns).copied().collect_vec();
        let is_indexed = |column| symbols.position(column).is_some_and(|(_, position)| indexed.contains(&position));
        let terms =
            case.graph.filters(item).filter(|term| symbols[term.scalar].columns.iter().all(is_indexed)).collect_vec();
        let fixes = without_wrappers(case, &terms);
        if fixes.is_empty() {
            return None;
        }
        let message = format!(
            "{} hides an indexed column inside a function, so the index cannot find the rows.",
            terms.iter().map(|term| case.show(term.scalar)).format(" AND ")
        );
        Some(
            Fault::new(Code::HiddenColumn, &case.table(source).name, message)
                .cure(fixes.into_iter().map(Remedy::informing))
                .only_if_saving(LARGE_SHARE),
        )
    };
    case.graph.tables().filter_map(fault).collect()
}

/// The fault of a join that has these expressions as keys.
fn expression(case: &TuningCase, keys: &[ScalarId]) -> Option<Fault> {
    let symbols = case.symbols();
    let stored =
        |&key: &ScalarId| symbols[key].columns.iter().map(|it| symbols.position(it)).collect::<Option<Vec<_>>>();
    let (keys, columns): (Vec<ScalarId>, Vec<_>) = keys.iter().filter_map(|key| Some((*key, stored(key)?))).unzip();
    let by_table = columns.into_iter().flatten().sorted().dedup().into_group_map();
    let sources = by_table.keys().copied().sorted().collect_vec();
    let cause = sources.iter().map(|source| case.columns(*source, &by_table[source])).sorted().join(" with ");
    let message = format!(
        "The join is on the expression {}. That is computed for every row, no index on its columns can serve the \
         join, and their statistics do not apply.",
        keys.iter().map(|&key| case.show(key)).format(" and on ")
    );
    let rows = sources.iter().map(|&source| case.rows(source)).reduce(f64::max)?;
    let fault = Fault::new(Code::JoinExpression, cause, message).evidence(largest_spool(case, sources));
    Some(if rows >= MANY_ROWS { fault } else { fault.only_if_cured() })
}

/// A sentence on the largest spool that one of the tables is written to, if it is large.
fn largest_spool(case: &TuningCase, sources: impl IntoIterator<Item = SourceId>) -> Option<String> {
    let large =
        sources.into_iter().filter_map(|source| case.spool_of(source)).filter(|(_, spool)| spool.rows >= MANY_ROWS);
    let (largest, _) = large.max_by(|(_, a), (_, b)| a.bytes.total_cmp(&b.bytes))?;
    case.describe_spool(largest)
}
