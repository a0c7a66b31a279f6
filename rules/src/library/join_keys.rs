//! Join keys that let a large table stay where it is, or spread evenly. Teradata hashes a key as it is written.

use itertools::Itertools;
use spoolcast_algebra::{
    Arithmetic, Charset, Collation, ColumnSet, Comparison, DataType, Function, Id, JoinKind, Op, ScalarId, Scalars,
    TextType, Value,
};

use crate::library::unions::{Overlap, split_on};
use crate::rule::context::Context;
use crate::rule::kinds::On;
use crate::rule::{Rewrite, Rule};

const fn on_join(name: &'static str, summary: &'static str, rewrite: fn(&mut Context, Id) -> Option<Id>) -> Rule {
    Rule::new(name, summary, On::JOIN, Rewrite::Explore(rewrite))
}

pub const RULES: &[Rule] = &[
    on_join("unwrap-case-key", "Turns a CASE join key into a plain key and a condition.", unwrap_case_key).shapes(&[
        "SELECT a.k, b.k FROM $rel a $join $rel b ON b.i = CASE WHEN $test(a) THEN {a.i|NULL|a.h}{| | ELSE \
             a.j| WHEN $test(a) THEN a.m} END",
        "SELECT a.k, b.k FROM $table a JOIN $table b \
             ON b.s = CASE WHEN $test(a) THEN a.s ELSE CAST(NULL AS VARCHAR(3) CHARACTER SET LATIN CASESPECIFIC) END",
        "SELECT a.k, b.k FROM $table a $join $table b ON $word(b) = CASE WHEN $test(a) THEN $word(a) END",
    ]),
    on_join("unwrap-nullif-key", "Turns a NULLIF join key into a plain key and a condition.", unwrap_nullif_key)
        .shapes(&["SELECT a.k, b.k FROM $rel a $join $rel b ON {NULLIF(a.i, {$number|a.j}) = b.i|NULLIF($word(a), \
             $letter) = $word(b)}"]),
    on_join(
        "unwrap-coalesce-key",
        "Joins on a plain key, and apart on the default that COALESCE gives its NULLs.",
        unwrap_coalesce_key,
    )
    .shapes(&[
        "SELECT a.k, b.k FROM $rel a $join $rel b ON COALESCE(a.i, {$number|a.j|b.j}) = {b.i|COALESCE(b.i, \
             $number)}",
        "SELECT a.k, b.k FROM $table a $join $table b ON COALESCE($word(a), $letter) = $word(b)",
    ]),
    on_join(
        "move-translate",
        "Translates the UNICODE side of a join to LATIN, where it can be, instead of the LATIN side to UNICODE.",
        move_translate,
    )
    .assumes("a Greek mu does not equal the micro sign, even where case does not count")
    .shapes(&["SELECT a.k, b.k FROM $table a $join $table b ON a.{s|s|p|x} = b.w"]),
    on_join(
        "move-cast",
        "Converts the other side of a join to an integer key's type, where it fits, instead of the key.",
        move_cast,
    )
    .shapes(&["SELECT a.k, b.k FROM $table a $join $table b ON a.{i|h|g} = b.{m|r|e}"]),
    Rule::new(
        "keep-null-keys-apart",
        "Leaves the rows of a left join whose key is NULL where they are, instead of hashing them all to one AMP.",
        On::LEFT,
        Rewrite::Explore(keep_null_keys_apart),
    )
    .shapes(&["SELECT $out(a b) FROM $rel a LEFT JOIN $rel b ON a.i = b.{j|k}{| AND $test(a b)}"]),
];

/// The join with each equality replaced that `replace` gives terms for, shown one side and then the other.
/// A term need only be TRUE for the same rows, since it is part of a join's condition.
fn replace_keys(
    cx: &mut Context,
    id: Id,
    replace: impl Fn(&mut Context, ScalarId, ScalarId) -> Option<Scalars>,
) -> Option<Id> {
    let mut terms = Scalars::new();
    let mut changed = false;
    for term in cx.symbols.conjuncts(cx[id].condition()?) {
        if cx.is_pure(term)
            && let Some((a, b)) = cx.symbols.equality(term)
            && let Some(new) = replace(cx, a, b).or_else(|| replace(cx, b, a))
        {
            terms.extend(new);
            changed = true;
        } else {
            terms.push(term);
        }
    }
    changed.then(|| cx.with_terms(id, terms))
}

/// `value = other`, where `value` stands for `key` and must compare as that did.
fn equal_as(cx: &mut Context, value: ScalarId, key: ScalarId, other: ScalarId) -> ScalarId {
    let ty = cx.symbols[key].ty;
    let is_alike = cx.symbols[value].ty.fits(ty) && cx.is_exact_equality(value, key);
    // A case-specific arm makes the whole key so.
    let value =
        if cx.passes_guard("the value compares as the key does", is_alike) { value } else { cx.retyped(value, ty) };
    cx.symbols.equal(value, other)
}

/// Rows that take no arm have a NULL key, and all hash to one AMP.
fn unwrap_case_key(cx: &mut Context, id: Id) -> Option<Id> {
    replace_keys(cx, id, |cx, key, other| {
        if cx.symbols[key].op != Op::Case {
            return None;
        }
        // `CASE WHEN kind = 'N' THEN CAST(text AS INTEGER) END` must not cast every text.
        if !cx.symbols[key].args[1..].iter().all(|&part| cx.symbols.cannot_fail(part)) {
            return None;
        }
        let arms: Vec<_> = cx.symbols[key].case_arms().collect();
        let mut matching_arms = arms.iter().positions(|&(_, result)| cx.symbols.value(result) != Some(&Value::Null));
        let taken = matching_arms.next()?;
        let is_the_only_one = matching_arms.next().is_none();
        // The rows of a second arm would be lost.
        cx.guard("only one arm is not NULL", is_the_only_one)?;
        let passed_over = arms[..taken].iter().filter_map(|&(condition, _)| condition);
        let mut terms: Scalars = passed_over.map(|condition| cx.not_true(condition)).collect();
        let (condition, value) = arms[taken];
        terms.extend(condition);
        terms.push(equal_as(cx, value, key, other));
        Some(terms)
    })
}

fn unwrap_nullif_key(cx: &mut Context, id: Id) -> Option<Id> {
    replace_keys(cx, id, |cx, key, other| {
        let value = cx.symbols.operand(key, &Op::NullIf)?;
        let excluded = cx.symbols[key].args[1];
        let differs = cx.symbols.compare(value, Comparison::Ne, excluded);
        // NULLIF(x, NULL) is x, though `x <> NULL` is not TRUE.
        let is_known =
            cx.passes_guard("the excluded value is not NULL", cx.symbols.is_never_null(excluded, &ColumnSet::new()));
        let differs = if is_known { differs } else { cx.symbols.test(Op::NotFalse, &[differs]) };
        Some(Scalars::from_slice(&[differs, cx.symbols.equal(value, other)]))
    })
}

/// The rows without a value all hash as the default does, and the others no longer as their table does.
fn unwrap_coalesce_key(cx: &mut Context, id: Id) -> Option<Id> {
    let (kind, on, left, right) = cx.as_join(id)?;
    if kind == JoinKind::Single {
        return None;
    }
    let is_defaulted = |key: ScalarId| {
        cx.symbols[key].op == Op::Coalesce
            && matches!(cx.symbols[key].args[..], [_, default] if cx.symbols.cannot_fail(default))
    };
    let sides = |term| cx.symbols.equality(term).into_iter().flat_map(move |(a, b)| [(term, a, b), (term, b, a)]);
    let defaulted = cx.symbols.conjuncts(on).into_iter().flat_map(sides).filter(|&(_, key, _)| is_defaulted(key));
    // A key of the left side is preferred, since only there can an outer join be split.
    let (term, key, other) = defaulted.min_by_key(|&(_, key, _)| cx.reads(key, right))?;
    let value = cx.symbols[key].args[0];
    let default = cx.symbols[key].args[1];
    let is_null = cx.symbols.is_null(value);
    let plain = equal_as(cx, value, key, other);
    let by_default = equal_as(cx, default, key, other);
    if kind == JoinKind::Inner {
        let sides = [plain, cx.symbols.and([is_null, by_default])];
        return split_on(cx, id, term, &sides, Overlap::Impossible);
    }
    // Each preserved row must go to one branch, which alone decides whether it has a match.
    if cx.reads(value, right) || !cx.is_repeatable(id) {
        return None;
    }
    cx.guard("the right side is not preserved", kind != JoinKind::Full)?;
    let (_, others) = cx.split(on, |_, other| other == term);
    let branches = [(cx.symbols.not(is_null), plain), (is_null, by_default)].map(|(part, equality)| {
        let part = cx.filter(left, [part]);
        cx.join(kind, part, right, others.iter().copied().chain([equality]))
    });
    cx.union_of(&branches, &cx.needed.clone())
}

/// A table whose key must be translated cannot be read in place, and a UNICODE spool is twice the size.
fn move_translate(cx: &mut Context, id: Id) -> Option<Id> {
    replace_keys(cx, id, |cx, key, mut other| {
        let Op::Translate { .. } = cx.symbols[key].op else { return None };
        let latin = cx.symbols[key].args[0];
        let ty = cx.symbols[other].ty;
        let text = ty.text()?;
        if cx.symbols[latin].ty.text()?.charset != Charset::Latin || text.charset != Charset::Unicode {
            return None;
        }
        // The dotless i is not LATIN, but equals 'I' where case does not count. Text that is LATIN stays as it is,
        // since the capital of the micro sign may not be.
        if !cx.passes_guard("case counts", cx.symbols.collation(key, other) == Collation::CaseSpecific) {
            let is_latin = has_only_latin(cx, other);
            let capitals = cx.symbols.add(Op::Function(Function::Upper), &[other], ty);
            other = cx.symbols.add(Op::Case, &[is_latin, other, capitals], ty);
        }
        // WITH ERROR cannot fail, and the check keeps its substitute letters from matching.
        let narrow = DataType::Text(TextType { charset: Charset::Latin, ..text });
        let translated = cx.symbols.add(Op::Translate { with_error: true, implicit: false }, &[other], narrow);
        let mut terms = Scalars::new();
        if !cx.is_guard_dropped("every value can be translated") {
            terms.push(has_only_latin(cx, other));
        }
        terms.push(cx.symbols.equal(latin, translated));
        Some(terms)
    })
}

/// `TRANSLATE_CHK(text USING UNICODE_TO_LATIN) = 0`.
fn has_only_latin(cx: &mut Context, text: ScalarId) -> ScalarId {
    let first_failure = cx.symbols.add(Op::Function(Function::TranslateCheck), &[text], DataType::Integer);
    let zero = cx.integer(0);
    cx.symbols.equal(first_failure, zero)
}

/// A converted key no longer hashes as its table does.
fn move_cast(cx: &mut Context, id: Id) -> Option<Id> {
    replace_keys(cx, id, |cx, key, other| {
        let Op::Cast { .. } = cx.symbols[key].op else { return None };
        let integer = cx.symbols[key].args[0];
        let narrow = cx.symbols[integer].ty;
        let wide = cx.symbols[key].ty;
        if !narrow.is_integer() || !wide.is_numeric() || !cx.symbols[other].ty.is_numeric() {
            return None;
        }
        // Several BIGINTs are one FLOAT.
        cx.guard("the cast loses nothing", narrow.fits(wide))?;
        cx.worthwhile(|cx| cx.symbols.column(integer).is_some() && narrow.hash_family() != wide.hash_family())?;
        let fits = tests_of_fitting(cx, other, narrow)?;
        // The cast is inside the CASE, so that it never sees a value that would overflow.
        let cast = cx.symbols.add(Op::Cast { format: None, implicit: false }, &[other], narrow);
        let arms = [cx.symbols.and(fits), cast, cx.symbols.literal(Value::Null, narrow)];
        let converted = cx.symbols.add(Op::Case, &arms, narrow);
        Some(Scalars::from_slice(&[cx.symbols.equal(integer, converted)]))
    })
}

/// The terms under which a number is exactly a value of an integer type, but for those that its own type ensures.
fn tests_of_fitting(cx: &mut Context, number: ScalarId, integer_type: DataType) -> Option<Scalars> {
    let ty = cx.symbols[number].ty;
    let (integer_digits, _) = integer_type.digits()?;
    let mut terms = Scalars::new();
    let is_small = ty.digits().is_some_and(|(precision, scale)| precision - scale < integer_digits);
    if !cx.passes_guard("every value is in range", is_small) {
        let greatest = i64::MAX >> (i64::BITS - u8::BITS * integer_type.max_bytes());
        for (comparison, bound) in [(Comparison::Ge, -greatest - 1), (Comparison::Le, greatest)] {
            let bound = cx.integer(bound);
            terms.push(cx.symbols.compare(number, comparison, bound));
        }
    }
    // The cast would make 1.5 match 1.
    if !cx.passes_guard("every value is whole", ty.digits().is_some_and(|(_, scale)| scale == 0)) {
        // Unlike FLOOR, a remainder cannot overflow.
        let one = cx.integer(1);
        let fraction = cx.symbols.add(Op::Arithmetic(Arithmetic::Mod), &[number, one], ty);
        let zero = cx.integer(0);
        terms.push(cx.symbols.equal(fraction, zero));
    }
    Some(terms)
}

/// Below this share of NULL keys, reading the preserved side twice costs more than the skew on any likely system.
const LEAST_NULL_SHARE: f64 = 0.005;

fn keep_null_keys_apart(cx: &mut Context, id: Id) -> Option<Id> {
    let (_, on, left, right) = cx.as_join(id)?;
    let keys = cx.symbols.conjuncts(on).into_iter().filter_map(|term| cx.join_keys(term, left, right));
    let column =
        keys.filter_map(|(key, _)| cx.symbols.column(key)).find(|&key| !cx.facts(left).not_null.contains(key))?;
    let is_null = cx.symbols.is_null(cx.symbols.read(column));
    let nulls = cx.filter(left, [is_null]);
    cx.worthwhile(|cx| cx.rows(nulls) > (LEAST_NULL_SHARE * cx.rows(left)).max(1.0))?;
    if !cx.is_repeatable(left) {
        return None;
    }
    let is_not_null = cx.symbols.not(is_null);
    let keyed = cx.filter(left, [is_not_null]);
    let branches = [cx.with_inputs(id, &[keyed, right]), cx.pad(nulls, &(cx.columns(right) & &cx.needed))];
    cx.union_of(&branches, &cx.needed.clone())
}
