//! A row hash with the equalities that Teradata documents, and no others. Teradata's own is proprietary, so this one
//! says which rows share an AMP, never which AMP that is.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use spoolcast_algebra::{Collation, DataType, HashFamily, Value};

/// The hash of one or more values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RowHash(u32);

impl RowHash {
    /// NULL, zero and blank text all hash to zero, as no values do.
    pub fn of(value: &Value, ty: DataType) -> Self {
        let family = ty.hash_family();
        let stored = match family {
            HashFamily::Exact { scale } => {
                value.exact().and_then(|exact| exact.rescale(scale)).map(|exact| exact.units)
            }
            _ => None,
        };
        let bits = match (stored, value.canonical(Collation::CaseBlind)) {
            (Some(0), _) | (_, Value::Null) => return Self(0),
            (Some(units), _) => FxBuildHasher.hash_one(units),
            (_, blank) if blank.as_str() == Some("") || blank == Value::float(0.0) => return Self(0),
            // LATIN and UNICODE primary indexes are joined in place, so equal texts must hash alike.
            (_, value @ Value::Text(_)) => FxBuildHasher.hash_one(value),
            (_, value) => FxBuildHasher.hash_one((family, value)),
        };
        Self((scramble(bits) >> 32) as u32)
    }

    /// The hash of both, in either order.
    pub fn and(self, other: Self) -> Self {
        Self(self.0.wrapping_mul(other.0).wrapping_add(self.0).wrapping_add(other.0))
    }

    /// The top 20 bits are the bucket.
    pub fn amp(self, amps: usize) -> usize {
        (self.0 >> 12) as usize % amps
    }
}

impl FromIterator<Self> for RowHash {
    fn from_iter<I: IntoIterator<Item = Self>>(hashes: I) -> Self {
        hashes.into_iter().fold(Self(0), Self::and)
    }
}

/// Spreads neighbouring numbers far apart (SplitMix64).
pub fn scramble(number: u64) -> u64 {
    let mixed = number.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    mixed ^ mixed >> 31
}

#[cfg(test)]
mod tests {
    use spoolcast_algebra::{Charset, TextType};

    use super::*;

    fn hash(text: &str, ty: DataType) -> RowHash {
        RowHash::of(&Value::text(text).cast(ty).unwrap(), ty)
    }

    fn text(varying: bool, charset: Charset) -> DataType {
        DataType::Text(TextType { length: 5, varying, charset, case_specific: false })
    }

    #[test]
    fn only_the_documented_equalities_hold() {
        let decimal = |scale| DataType::Decimal { precision: 9, scale };
        let (latin, three) = (text(true, Charset::Latin), hash("3", DataType::Integer));
        assert_eq!([hash("3", DataType::BigInt), hash("3", decimal(0))], [three; 2]);
        assert_eq!(hash("1985-12-31", DataType::Date), hash("851231", DataType::Integer));
        assert_eq!(hash("Ab", text(false, Charset::Latin)), hash("aB ", latin));
        for unlike in [decimal(2), DataType::Float, latin] {
            assert_ne!(hash("3", unlike), three);
        }
        assert_eq!(hash("ab", latin), hash("ab", text(true, Charset::Unicode)));
        assert_eq!(three.and(hash("a", latin)), hash("a", latin).and(three));
        assert_eq!([hash("0", decimal(2)), hash(" ", latin), RowHash::of(&Value::Null, latin)], [RowHash(0); 3]);
    }
}
