//! A row hash with the equalities that Teradata documents, and no others. Teradata's own is proprietary, so this one
//! says which rows share an AMP, never which AMP that is.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;
use spoolcast_algebra::{Collation, DataType, HashFamily, Value};
use spoolcast_catalog::Table;

use crate::oracle::scramble::scramble;

/// The top bits of a row hash that are its hash bucket, as on Teradata.
const BUCKET_BITS: u32 = 20;

/// The hash of one or more values. The default is that of no values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RowHash(u32);

impl RowHash {
    /// NULL, zero and blank text all hash as no values do.
    pub fn of(value: &Value, ty: DataType) -> Self {
        let family = ty.hash_family();
        if let HashFamily::Exact { scale } = family
            && let Some(stored) = value.exact().and_then(|exact| exact.rescale(scale))
        {
            return if stored.units == 0 { Self::default() } else { Self::of_stored(stored.units) };
        }
        let value = value.canonical(Collation::CaseBlind);
        if value.is_null() || value.as_str() == Some("") || value == Value::float(0.0) {
            return Self::default();
        }
        match value {
            // LATIN and UNICODE primary indexes are joined in place, so equal texts must hash alike.
            Value::Text(_) => Self::of_stored(value),
            _ => Self::of_stored((family, value)),
        }
    }

    /// The hash of the columns at these positions in one of a table's rows.
    pub fn of_columns(table: &Table, positions: &[usize], row: &[Value]) -> Self {
        positions.iter().map(|&position| Self::of(&row[position], table.columns[position].ty)).collect()
    }

    fn of_stored(stored: impl Hash) -> Self {
        let high_half = scramble(FxBuildHasher.hash_one(stored)) >> u32::BITS;
        Self(high_half as u32)
    }

    /// The hash of both, in either order.
    pub fn and(self, other: Self) -> Self {
        Self(self.0.wrapping_mul(other.0).wrapping_add(self.0).wrapping_add(other.0))
    }

    /// The AMP that owns its hash bucket.
    pub fn amp(self, amps: usize) -> usize {
        let bucket = self.0 >> (u32::BITS - BUCKET_BITS);
        bucket as usize % amps
    }
}

impl FromIterator<Self> for RowHash {
    fn from_iter<I: IntoIterator<Item = Self>>(hashes: I) -> Self {
        hashes.into_iter().fold(Self::default(), Self::and)
    }
}

#[cfg(test)]
mod tests {
    use spoolcast_algebra::{Charset, TextType};

    use super::*;

    fn hash(text: &str, ty: DataType) -> RowHash {
        RowHash::of(&Value::text(text).cast(ty).unwrap(), ty)
    }

    const VARCHAR: TextType = TextType { length: 5, varying: true, charset: Charset::Latin, case_specific: false };

    #[test]
    fn only_the_documented_equalities_hold() {
        let decimal = |scale| DataType::Decimal { precision: 9, scale };
        let latin = DataType::Text(VARCHAR);
        let three = hash("3", DataType::Integer);
        assert_eq!([hash("3", DataType::BigInt), hash("3", decimal(0))], [three; 2]);
        assert_eq!(hash("1985-12-31", DataType::Date), hash("851231", DataType::Integer));
        assert_eq!(hash("Ab", DataType::Text(TextType { varying: false, ..VARCHAR })), hash("aB ", latin));
        for unlike in [decimal(2), DataType::Float, latin] {
            assert_ne!(hash("3", unlike), three);
        }
        assert_eq!(hash("ab", latin), hash("ab", DataType::Text(TextType { charset: Charset::Unicode, ..VARCHAR })));
        assert_eq!(three.and(hash("a", latin)), hash("a", latin).and(three));
        assert_eq!([hash("0", decimal(2)), hash(" ", latin), RowHash::of(&Value::Null, latin)], [RowHash(0); 3]);
    }
}
