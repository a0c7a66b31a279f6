//! How values compare and convert, and the sets and names that they are known by.

use std::collections::BTreeSet;

use jiff::civil::date;
use proptest::prelude::*;
use spoolcast_algebra::{Collation, ColumnId, ColumnSet, DataType, Decimal, Name, Value};

use crate::{seeded, varchar};

fn decimal(text: &str) -> Value {
    Value::Decimal(Decimal::parse(text).unwrap())
}

#[test]
fn texts_compare_padded() {
    assert!(Collation::CaseBlind.compare("a", "A  ").is_eq());
    assert!(Collation::CaseSpecific.compare("a", "A").is_gt());
    assert!(Collation::CaseSpecific.compare("a\t", "a").is_lt());
    assert!(Collation::CaseBlind.compare(" a", "a").is_ne());
    assert_eq!(varchar(false).collation(varchar(true)), Collation::CaseSpecific);
}

#[test]
fn dates_have_the_documented_encoding() {
    for (day, encoded) in [(date(1985, 12, 31), 851_231), (date(1776, 7, 4), -1_239_296)] {
        assert_eq!(Value::Date(day).cast(DataType::Integer), Ok(Value::Integer(encoded)));
        assert_eq!(Value::Integer(encoded).cast(DataType::Date), Ok(Value::Date(day)));
    }
}

#[test]
fn decimals_round_half_to_even_and_refuse_overflow() {
    let cents = DataType::Decimal { precision: 4, scale: 2 };
    for (from, to) in [("0.125", "0.12"), ("0.135", "0.14"), ("-0.126", "-0.13"), ("-0.004", "0.00")] {
        assert_eq!(decimal(from).cast(cents), Ok(decimal(to)));
    }
    assert!(decimal("99.995").cast(cents).is_err());
    assert!(Value::Integer(128).cast(DataType::ByteInt).is_err());
    assert_eq!(decimal("1.5").cast_exactly(DataType::Integer), None);
    let huge = decimal(&"9".repeat(38));
    let tiny = decimal(&format!("0.{}", "9".repeat(37)));
    assert!(huge.compare(&tiny, Collation::CaseSpecific).is_gt());
}

#[test]
fn the_integer_family_hashes_alike() {
    let family = DataType::Integer.hash_family();
    let whole = DataType::Decimal { precision: 10, scale: 0 };
    assert!([DataType::ByteInt, DataType::BigInt, DataType::Date, whole].iter().all(|ty| ty.hash_family() == family));
    let cents = DataType::Decimal { precision: 10, scale: 2 };
    assert!([DataType::Float, varchar(false), cents].iter().all(|ty| ty.hash_family() != family));
}

#[test]
fn names_ignore_case_beyond_ascii() {
    assert_eq!(Name::new("Größe_Ä"), Name::new("gRÖßE_ä"));
    assert_ne!(Name::new("a"), Name::new("ä"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn column_sets_are_sets(a in prop::collection::btree_set(0..600u32, 0..9), b in prop::collection::btree_set(0..600u32, 0..9)) {
        let set = |ids: &BTreeSet<u32>| ids.iter().map(|&id| ColumnId(id)).collect::<ColumnSet>();
        prop_assert_eq!(&set(&a) | &set(&b), set(&(&a | &b)));
        prop_assert_eq!(&set(&a) & &set(&b), set(&(&a & &b)));
        prop_assert_eq!(&set(&a) - &set(&b), set(&(&a - &b)));
        prop_assert_eq!(set(&a).intersects(&set(&b)), !a.is_disjoint(&b));
        prop_assert!(set(&(&a & &b)).is_subset(&set(&a)));
        prop_assert_eq!(set(&a).iter().map(|id| id.0).collect::<BTreeSet<_>>(), a);
    }
}
