//! Three-valued logic, in which `None` is UNKNOWN.

/// NOT, which leaves UNKNOWN as it is.
pub fn not(truth: Option<bool>) -> Option<bool> {
    truth.map(|truth| !truth)
}

/// OR: TRUE if either is, else UNKNOWN if either is.
pub fn or(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    match (a, b) {
        (Some(true), _) | (_, Some(true)) => Some(true),
        (Some(false), Some(false)) => Some(false),
        _ => None,
    }
}

/// AND: FALSE if either is, else UNKNOWN if either is.
pub fn and(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    not(or(not(a), not(b)))
}
