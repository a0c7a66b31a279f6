//! A join that converts a stored key, turned to convert the other side, if all the values of that fit.

use itertools::Itertools;
use spoolcast_algebra::{Charset, Comparison, DataType, Function, Op, ScalarId, Symbols, TextType};

use super::proposal::Proposal;
use super::scalars::{call, cast, integer};
use crate::advice::case::TuningCase;
use crate::advice::fault::Remedy;
use crate::advice::query::{Conjunct, Operand};

/// Below this, a FLOAT tells all whole numbers apart.
const EXACT_IN_FLOAT: i64 = 1_000_000_000_000_000;

/// The query with its UNICODE keys translated to LATIN. A letter that LATIN lacks fails it, and matches nothing wrongly.
pub(in crate::advice) fn as_latin(case: &TuningCase, keys: &[(&Conjunct, [Operand; 2])]) -> Option<Remedy> {
    let mut proposal = Proposal::new(case)?;
    let mut translated = Vec::new();
    for &(term, sides) in keys {
        case.symbols().equality(term.scalar)?;
        let side_in = |charset| {
            let text_of = |side: &Operand| Some((side.plain, case.symbols()[side.plain].ty.text()?));
            sides.iter().filter_map(text_of).find(|(_, text)| text.charset == charset)
        };
        let ((latin, _), (unicode, text)) = (side_in(Charset::Latin)?, side_in(Charset::Unicode)?);
        let symbols = proposal.symbols();
        let narrow = DataType::Text(TextType { charset: Charset::Latin, ..text });
        let as_latin = symbols.add(Op::Translate { with_error: false, implicit: false }, &[unicode], narrow);
        let equality = symbols.equal(latin, as_latin);
        let [first_misfit, none] = [call(symbols, Function::TranslateCheck, &[unicode]), integer(symbols, 0)];
        let fits = symbols.equal(first_misfit, none);
        proposal.change_terms(term.node, &[term.written], &[equality]);
        translated.push((case.show(unicode), fits, term.node));
    }
    for (name, fits, node) in &translated {
        proposal.assume(&format!("{name} has only letters that LATIN has"), &[*fits], *node)?;
    }
    let names = translated.iter().map(|(name, ..)| name).unique().join(" and ");
    Some(proposal.fix(&format!("translate {names} to LATIN"))?.into())
}

/// The query with a text that is joined to an integer converted to one, where Teradata converts both to FLOAT.
pub(in crate::advice) fn as_whole_number(case: &TuningCase, term: &Conjunct, sides: [Operand; 2]) -> Option<Remedy> {
    let type_of = |side: &Operand| case.symbols()[side.plain].ty;
    let text = sides.iter().find(|side| type_of(side).text().is_some())?;
    let number = sides.iter().find(|side| type_of(side).is_integer())?;
    case.symbols().equality(term.scalar)?;
    let mut proposal = Proposal::new(case)?;
    let symbols = proposal.symbols();
    let whole = cast(symbols, text.plain, DataType::BigInt);
    let equality = symbols.equal(number.plain, whole);
    let [as_float, whole_as_float] = [text.plain, whole].map(|value| cast(symbols, value, DataType::Float));
    let size = call(symbols, Function::Abs, &[whole]);
    let limit = integer(symbols, EXACT_IN_FLOAT);
    let conditions = [symbols.equal(as_float, whole_as_float), symbols.compare(size, Comparison::Lt, limit)];
    proposal.change_terms(term.node, &[term.written], &[equality]);
    let text = case.show(text.plain);
    proposal.assume(&format!("each {text} is a whole number of up to 15 digits"), &conditions, term.node)?;
    Some(proposal.fix(&format!("convert {text} to BIGINT"))?.into())
}

/// The query with a text read as a number, where it is joined to the spelling of an integer column.
pub(in crate::advice) fn unspelled(case: &TuningCase, term: &Conjunct) -> Option<Remedy> {
    let (a, b) = case.symbols().equality(term.scalar)?;
    let (spelling, (number, room), other) = [(a, b), (b, a)]
        .into_iter()
        .find_map(|(own, other)| Some((own, spelled_number(case.symbols(), own)?, other)))?;
    let plain = case.graph.operand(other).plain;
    // The cast passes over blanks itself.
    let is_trimmed =
        matches!((&case.symbols()[plain].op, case.symbols()[plain].args.len()), (Op::Function(Function::Trim), 1));
    let text = if is_trimmed { case.symbols()[plain].args[0] } else { plain };
    let mut proposal = Proposal::new(case)?;
    let symbols = proposal.symbols();
    let ty = symbols[number].ty;
    let read = cast(symbols, text, ty);
    let equality = symbols.equal(number, read);
    let respelled = symbols.substitute(spelling, &case.symbols()[number].columns, &|_, _| read);
    let is_spelled_alike = symbols.equal(other, respelled);
    let read_back = cast(symbols, spelling, ty);
    let is_spelled_whole = symbols.equal(number, read_back);
    proposal.change_terms(term.node, &[term.written], &[equality]);

    let text = case.show(text);
    let fact = format!("each {text} is a whole number, spelled as {} would be", case.show(spelling));
    proposal.assume(&fact, &[is_spelled_alike], term.node)?;
    let (digits, _) = ty.digits()?;
    // A sign takes one place more.
    if room <= u32::from(digits) {
        proposal.assume(&format!("{} cuts off no digit", case.show(spelling)), &[is_spelled_whole], term.node)?;
    }
    Some(proposal.fix(&format!("convert {text} to {ty}"))?.into())
}

/// The integer column that a text spells without a FORMAT, and the fewest letters that it is cast to.
fn spelled_number(symbols: &Symbols, text: ScalarId) -> Option<(ScalarId, u32)> {
    let mut room = u32::MAX;
    let mut inner = text;
    while let Some(ty) = symbols[inner].ty.text() {
        match (&symbols[inner].op, &symbols[inner].args[..]) {
            (Op::Cast { format: None, .. }, &[value]) => (inner, room) = (value, room.min(ty.length)),
            (Op::Function(Function::Trim) | Op::Translate { .. }, &[value]) => inner = value,
            _ => return None,
        }
    }
    symbols.column(inner)?;
    (inner != text && symbols[inner].ty.is_integer()).then_some((inner, room))
}
