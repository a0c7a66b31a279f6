//! How many partitions a plan reads.

use spoolcast_catalog::{Catalog, System};

use crate::{catalog, partitions_in, plan};

fn partitioned(by: &str) -> Catalog {
    let columns = "id INTEGER, a INTEGER, b INTEGER, c VARCHAR(9)";
    catalog(&format!("CREATE TABLE t ({columns}) PRIMARY INDEX (id) PARTITION BY {by};"), "t,,1000000")
}

/// Manual, p. 208.
#[test]
fn parameters_eliminate_only_if_they_fix_one_partition() {
    let catalog = partitioned("(RANGE_N(a BETWEEN 1 AND 10 EACH 1), RANGE_N(b BETWEEN 1 AND 5 EACH 1))");
    let conditions = ["a = ? AND b = ?", "a = ? AND b = 2", "a = ?", "a >= ? AND b = 2", "a IN (?, ?) AND b = ?"];
    assert_eq!(conditions.map(|condition| partitions_in(&catalog, condition)), [1, 1, 50, 10, 50]);

    let says_generic = |condition| {
        let notes = plan(&catalog, &format!("SELECT * FROM t WHERE {condition}"), "").notes;
        notes.iter().any(|note| note.contains("generic plan"))
    };
    assert_eq!(["a >= ?", "a = ? AND b = ?", "a >= 3 AND id > ?"].map(says_generic), [true, false, false]);
}

/// Manual, pp. 68-71.
#[test]
fn a_subquerys_value_eliminates_as_a_literal_would_only_with_incremental_planning() {
    let mut catalog = partitioned("(RANGE_N(a BETWEEN 1 AND 30 EACH 1), RANGE_N(b BETWEEN 1 AND 5 EACH 1))");
    catalog.system_mut().incremental_planning_rows = 0.0;
    let partitions = |catalog: &Catalog, comparison: &str| {
        let plan = plan(catalog, &format!("SELECT * FROM t WHERE a {comparison} (SELECT MAX(id) FROM t)"), "");
        plan.steps
            .iter()
            .flat_map(|step| &step.inputs)
            .filter_map(|input| input.partitions_after_feedback.or(input.partitions))
            .min()
            .unwrap()
    };
    assert_eq!(["=", ">="].map(|comparison| partitions(&catalog, comparison)), [5, 51]);
    catalog.system_mut().incremental_planning = false;
    assert_eq!(["=", ">="].map(|comparison| partitions(&catalog, comparison)), [150, 150]);
}

/// Manual, p. 196.
#[test]
fn eight_byte_partitioning_stops_eliminating_at_8000() {
    let catalog = partitioned("RANGE_N(a BETWEEN 1 AND 100000 EACH 1)");
    assert_eq!(["a <= 8000", "a <= 8001"].map(|condition| partitions_in(&catalog, condition)), [8000, 100_000]);
    assert_eq!(partitions_in(&partitioned("RANGE_N(a BETWEEN 1 AND 60000 EACH 1)"), "a <= 8001"), 8001);
}

/// Manual, pp. 198-201.
#[test]
fn a_comparison_with_another_case_rule_does_not_eliminate() {
    let mut catalog = partitioned("RANGE_N(c BETWEEN 'A', 'H', 'P' AND 'ZZ')");
    let conditions = ["c = 'k'", "c BETWEEN 'i' AND 'k'", "c LIKE 'K%'"];
    assert_eq!(conditions.map(|condition| partitions_in(&catalog, condition)), [1; 3]);
    *catalog.system_mut() = System::from_toml("mode = 'ansi'").unwrap();
    assert_eq!(conditions.map(|condition| partitions_in(&catalog, condition)), [3; 3]);
}
