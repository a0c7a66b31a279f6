//! How scalars are shared, printed and evaluated.

use jiff::civil::date;
use spoolcast_algebra::{Arithmetic, Comparison, DataType, EvalError, Function, Op, ScalarId, Symbols, Value};

use crate::{column, varchar};

fn apply(op: Op, args: &[Value], ty: DataType) -> Result<Value, EvalError> {
    let mut symbols = Symbols::default();
    let literal =
        |value: &Value| symbols.literal(value.clone(), if value.as_str().is_some() { varchar(false) } else { ty });
    let args: Vec<ScalarId> = args.iter().map(literal).collect();
    let scalar = symbols.add(op, &args, ty);
    symbols.eval_constant(scalar, None)
}

#[test]
fn equal_expressions_are_one_scalar() {
    let mut symbols = Symbols::default();
    let [a, b, c] = ["a", "b", "c"].map(|name| column(&mut symbols, name, DataType::Integer));
    let less = symbols.compare(a, Comparison::Lt, b);
    let equal = symbols.equal(c, b);
    assert_eq!(less, symbols.compare(b, Comparison::Gt, a));
    let both = symbols.and([equal, less]);
    assert_eq!(both, symbols.and([less, ScalarId::TRUE, both]));
    let either = symbols.or([both, ScalarId::UNKNOWN]);
    let negated = symbols.not(either);
    assert_eq!(symbols.show(negated).to_string(), "NOT (1 = CAST(NULL AS INTEGER) OR (a < b AND b = c))");
}

#[test]
fn arithmetic_is_parenthesised_as_it_is_nested() {
    let mut symbols = Symbols::default();
    let a = column(&mut symbols, "a", DataType::Integer);
    let negative = symbols.literal(Value::Integer(-1), DataType::Integer);
    let mut minus = |x, y| symbols.add(Op::Arithmetic(Arithmetic::Subtract), &[x, y], DataType::Integer);
    let inner = minus(a, negative);
    let outer = minus(inner, inner);
    assert_eq!(symbols.show(outer).to_string(), "a - (-1) - (a - (-1))");
}

#[test]
fn a_null_in_a_list_makes_a_miss_unknown() {
    let within = |tested| apply(Op::In, &[Value::Integer(tested), Value::Null, Value::Integer(1)], DataType::Boolean);
    assert_eq!([within(1), within(2)], [Ok(Value::Boolean(true)), Ok(Value::Null)]);
}

#[test]
fn like_sees_pads_and_escapes() {
    for (text, pattern, matches) in [
        ("abc", "A%", true),
        ("abc ", "abc", false),
        ("abab", "%ab", true),
        ("ab", "ab%b", false),
        ("aXbXc", "a%X_", true),
        ("", "%", true),
        ("5%", "5!%", true),
        ("55", "5!%", false),
    ] {
        let result = apply(Op::Like, &[text, pattern, "!"].map(Value::text), DataType::Boolean);
        assert_eq!(result, Ok(Value::Boolean(matches)), "{text} LIKE {pattern}");
    }
}

#[test]
fn add_months_stops_at_the_end_of_a_month_where_an_interval_fails() {
    let january = Value::Date(date(2024, 1, 31));
    let add = Op::Arithmetic(Arithmetic::Add);
    let clamped = apply(Op::Function(Function::AddMonths), &[january.clone(), Value::Integer(1)], DataType::Date);
    assert_eq!(clamped, Ok(Value::Date(date(2024, 2, 29))));
    assert!(apply(add, &[january, Value::Months(1)], DataType::Date).is_err());
}

#[test]
fn integer_division_truncates_towards_zero() {
    let divide = |a, b| apply(Op::Arithmetic(Arithmetic::Divide), &[a, b].map(Value::Integer), DataType::Integer);
    assert_eq!([divide(-7, 2), divide(1, 0)], [Ok(Value::Integer(-3)), Err(EvalError::DivisionByZero)]);
}

#[test]
fn arithmetic_on_two_timestamps_is_an_error() {
    let noon = Value::Timestamp(date(2024, 1, 31).at(12, 0, 0, 0));
    let difference = apply(Op::Arithmetic(Arithmetic::Subtract), &[noon.clone(), noon], DataType::Unknown);
    assert!(matches!(difference, Err(EvalError::OutOfRange(_))), "{difference:?}");
}

#[test]
fn functions_go_by_their_names_in_sql() {
    assert_eq!(Function::named("add_months"), Some(Function::AddMonths));
    assert_eq!(Function::named("Substr").map(Function::name), Some("SUBSTR"));
    assert_eq!(Function::named("char_length_of"), None);
}
