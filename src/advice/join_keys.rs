//! Keys that cannot be hashed as they are stored: other character sets, other types, expressions.

use itertools::Itertools;
use spoolcast_algebra::{DataType, Decimal, Op, ScalarId, SourceId, Value};
use spoolcast_catalog::Lifetime;
use spoolcast_sql as sql;

use super::case::{Case, MANY_ROWS};
use super::edit;
use super::finding::{Code, Fault};
use super::shape::{Operand, Term};
use crate::whatif::{Change, TableChange};

/// Join columns that do not hash alike. All those of one pair of tables are one fault, as only all together cure it.
pub(super) fn mismatches(case: &Case) -> Vec<Fault> {
    let ty = |side: &Operand| case.symbols()[side.plain].ty;
    let unlike = case.shape.keys().filter(|(_, [a, b])| {
        (a.plain != a.converted || b.plain != b.converted)
            && ty(a).hash_family() != ty(b).hash_family()
            && (a.column.is_some() || b.column.is_some())
    });
    let groups = unlike.map(|(_, mut sides)| {
        sides.sort_by_key(|side| side.column.map(|(source, _)| source));
        let code =
            if sides.iter().all(|side| ty(side).text().is_some()) { Code::CharsetMismatch } else { Code::TypeMismatch };
        ((code, sides.map(|side| side.column.map(|(source, _)| source))), sides)
    });
    let fault = |code: Code, sources: [Option<SourceId>; 2], pairs: Vec<[Operand; 2]>| {
        let is_charset = code == Code::CharsetMismatch;
        let kind = |side: &Operand| match ty(side).text() {
            Some(text) if is_charset => text.charset.to_string(),
            _ => format!("{:#}", ty(side)),
        };
        let unlike = pairs
            .iter()
            .map(|pair| pair.iter().map(|side| format!("{} ({})", case.show(side.plain), kind(side))).join(" with "));
        let message = format!(
            "The join compares {}. {} on every row, and then hashes differently: no index or statistics on the \
             column apply.",
            unlike.format(", "),
            if is_charset { "The LATIN side is translated" } else { "A value is converted" }
        );
        let sides = (0..2).filter_map(|side| Some((side, sources[side]?))).collect_vec();
        let positions =
            |side: usize| pairs.iter().filter_map(|pair| Some(pair[side].column?.1)).sorted().dedup().collect_vec();
        let cause = sides.iter().map(|&(side, source)| case.columns(source, &positions(side))).sorted().join(" with ");
        let retype = |&(side, source): &(usize, SourceId)| {
            let columns = pairs.iter().filter_map(|pair| {
                let other = &pair[1 - side];
                let to = if is_charset { format!("CHARACTER SET {}", kind(other)) } else { ty(other).to_string() };
                Some((case.table(source).columns[pair[side].column?.1].name.to_string(), to))
            });
            Change::table(
                &case.table(source).name,
                TableChange::Columns(columns.unique_by(|(name, _)| name.clone()).collect()),
            )
        };
        // A number that becomes text would no longer match the other spellings of it, such as '007'.
        let keeps_matches = |&&(side, _): &&(usize, SourceId)| {
            pairs.iter().all(|pair| ty(&pair[side]).text().is_some() || ty(&pair[1 - side]).text().is_none())
        };
        let easiest = sides.iter().filter(keeps_matches).sorted_by_key(|&&(_, source)| {
            (case.table(source).lifetime != Lifetime::Volatile, case.rows(source) as u64)
        });
        Fault::new(code, cause, message)
            .evidence(spooled(case, sources.into_iter().flatten()))
            .cure(easiest.map(retype))
    };
    groups
        .into_group_map()
        .into_iter()
        .sorted_by_key(|(key, _)| *key)
        .map(|((code, sources), pairs)| fault(code, sources, pairs))
        .collect()
}

/// A character column compared with a number, which turns every value of the column into a FLOAT.
pub(super) fn unquoted_numbers(case: &Case) -> Vec<Fault> {
    let symbols = case.symbols();
    let fault = |term: &Term| {
        let test = &symbols[term.scalar];
        let (subject, constants) =
            test.args.split_first().filter(|_| test.op == Op::In || symbols.equality(term.scalar).is_some())?;
        let subject = case.shape.operand(*subject);
        let ((source, position), text) = subject.column.zip(symbols[subject.plain].ty.text())?;
        symbols[subject.converted].ty.is_numeric().then_some(())?;
        let digits = |&constant| as_written(case, case.shape.operand(constant).plain);
        let numbers: Vec<String> = constants.iter().map(digits).collect::<Option<_>>()?;
        let quoted = edit::change_terms(&case.shape.query, term.node, |symbols, terms| {
            let literals =
                numbers.iter().map(|number| symbols.literal(Value::Text(number.as_str().into()), DataType::Text(text)));
            let args = [subject.plain].into_iter().chain(literals).collect_vec();
            terms.retain(|&other| other != term.written);
            terms.push(symbols.test(test.op.clone(), &args));
        });
        let table = case.table(source);
        let (name, column) = (sql::object_name(&table.name), sql::name(&table.columns[position].name));
        let check = format!(
            "SELECT CAST(COUNT(*) AS BIGINT) FROM {name} WHERE {column} IN ({}) AND {column} NOT IN ('{}')",
            numbers.join(", "),
            numbers.join("', '")
        );
        let risk =
            "Other spellings of the number, such as with leading zeros, no longer match. The check must count no rows.";
        let fix = case
            .rewrite("quote the number", &quoted)
            .zip(case.inquiry_of(&check))
            .map(|(fix, check)| fix.risking(risk, check));
        let message = format!(
            "{} is text but is compared with a number, so every value is converted to FLOAT: no index or statistics \
             on it apply, and a value that is no number fails the query.",
            case.show(subject.plain)
        );
        Some(Fault::new(Code::TypeMismatch, case.columns(source, &[position]), message).cure(fix))
    };
    case.shape.terms.iter().filter(|term| term.items.len() == 1).filter_map(fault).collect()
}

/// Joins on an expression of a table's columns. The optimizer's rules supply the cure.
pub(super) fn expressions(case: &Case) -> Vec<Fault> {
    let symbols = case.symbols();
    let fault = |side: Operand| {
        let columns =
            symbols[side.plain].columns.iter().map(|column| symbols.position(column)).collect::<Option<Vec<_>>>()?;
        let (source, positions) = (
            columns.first()?.0,
            columns.iter().filter(|it| it.0 == columns[0].0).map(|it| it.1).sorted().collect_vec(),
        );
        symbols.column(side.plain).is_none().then_some(())?;
        let message = format!(
            "The join key {} is an expression. It is computed for every row, no index on its columns can serve the \
             join, \
             and their statistics do not apply.",
            case.show(side.plain)
        );
        let fault = Fault::new(Code::JoinExpression, case.columns(source, &positions), message)
            .evidence(spooled(case, [source]));
        Some(if case.rows(source) >= MANY_ROWS { fault } else { fault.only_if_cured() })
    };
    case.shape.keys().flat_map(|(_, sides)| sides).filter_map(fault).collect()
}

/// The largest spool that one of the tables is written to, if it is large.
fn spooled(case: &Case, sources: impl IntoIterator<Item = SourceId>) -> Option<String> {
    let spools = sources.into_iter().filter_map(|source| case.spool_of(source));
    case.describe(spools.filter(|(_, spool)| spool.rows >= MANY_ROWS).max_by(|a, b| a.1.bytes.total_cmp(&b.1.bytes))?.0)
}

/// A numeric literal as the statement spells it, with its leading and trailing zeros.
fn as_written(case: &Case, literal: ScalarId) -> Option<String> {
    let number = case.symbols().value(literal)?.cast(DataType::Number).ok()?.exact()?;
    let (sign, size) = if number.units < 0 { ("-", -number) } else { ("", number) };
    let is_it = |spelling: &&str| Decimal::parse(spelling).is_some_and(|other| other.compare(size).is_eq());
    let spelling = sql::numbers(case.text()).filter(is_it).unique().exactly_one().ok()?;
    Some(format!("{sign}{spelling}"))
}
