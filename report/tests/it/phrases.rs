//! The phrases of the manual's glossary, each in a step of our own.

use itertools::Itertools;
use serde_json::{Value, json};
use spoolcast_report::{differences, flaw, join_count, prose, table, words};

use crate::steps_of;

/// The one step of a text, all of whose words must have been read.
fn step(text: &str) -> Value {
    let step = steps_of(&format!("4) {text}")).steps.into_iter().exactly_one().unwrap();
    assert!(!step.not_understood && step.notes.is_empty(), "{text}: {:?}", step.notes);
    json!(step)
}

fn assert_reads(text: &str, expected: &[(&str, Value)]) {
    let step = step(text);
    for (pointer, value) in expected {
        assert_eq!(step.pointer(pointer).unwrap_or(&Value::Null), value, "{pointer} of {text}");
    }
}

const N_WAY: &str = r#"We do an all-AMPs JOIN step in TD_Map2 from 2 left sources, which is joined to post.parcel by way
    of an all-rows scan using a dynamic hash join. The left sources are:
    a) Spool 2 (Last Use) by way of an all-rows scan, with a join condition of ("post.parcel.depot = id").
    b) Spool 3 (Last Use) by way of an all-rows scan, with a join condition of ("post.parcel.tariff = code").
    The result goes into Spool 1 (group_amps), which is built locally on the AMPs."#;

#[test]
fn several_sources() {
    assert_reads(
        r#"We do an all-AMPs RETRIEVE step from 2 sources: a) post.old by way of an all-rows scan with a condition of
        ("post.old.id > 5"). b) Spool 7 (Last Use) by way of an all-rows scan. The result goes into Spool 2 (all_amps),
        which is duplicated on all AMPs in TD_Map1."#,
        &[
            ("/inputs/0", json!({"table": "post.old", "access": "all_rows", "condition": "post.old.id > 5"})),
            ("/inputs/1", json!({"spool": 7, "last_use": true})),
            ("/output", json!({"spool": 2, "geography": "duplicated", "map": "TD_Map1"})),
        ],
    );
    assert_reads(
        N_WAY,
        &[
            ("/map", json!("TD_Map2")),
            ("/inputs/0/spool", json!(2)),
            ("/inputs/1", json!({"table": "post.parcel", "access": "all_rows"})),
            ("/join", json!({"method": "dynamic_hash", "kind": "inner", "condition": "post.parcel.depot = id"})),
            ("/more_joins/0/input/spool", json!(3)),
            ("/more_joins/0/join/condition", json!("post.parcel.tariff = code")),
        ],
    );
}

#[test]
fn an_n_way_join_is_shown_compared_and_printed_with_all_its_inputs() {
    let duplicate = |number, table| {
        format!("{number}) We do a RETRIEVE step from {table} into Spool {number}, which is duplicated on all AMPs. ")
    };
    let plan = steps_of(&format!("{}{}4) {N_WAY}", duplicate(2, "depot"), duplicate(3, "tariff")));
    assert_eq!((join_count(&plan), words::operation(&plan.steps[2])), (2, "3-way dynamic hash join".to_owned()));
    assert!(table(&plan).contains("Spool 3 (Last Use)"));
    assert_eq!(steps_of(&prose(&plan)).steps, plan.steps);

    let mut two_way = plan.clone();
    two_way.steps[2].more_joins.clear();
    assert!(differences(&plan, &two_way).iter().any(|line| line.starts_with("join of depot, parcel, tariff: 3-way")));
}

#[test]
fn ways_to_read_a_table() {
    let from =
        |input: &str| step(&format!("We do an all-AMPs RETRIEVE step from {input} into Spool 2."))["inputs"][0].clone();
    assert_eq!(
        from("a single column partition of t"),
        json!({"table": "t", "access": "all_rows", "column_partitions": 1})
    );
    assert_eq!(
        from(
            "24 combined partitions (6 column partitions and 4 contexts) of t using CP merge Spool 9 (2 subrow partitions and Last Use)"
        ),
        json!({"table": "t", "access": "partitions", "partitions": 4, "column_partitions": 6, "contexts": 4, "merge_spool": 9})
    );
    assert_eq!(
        from("t by way of a cylinder index scan"),
        json!({"table": "t", "access": "all_rows", "cylinder_index": true})
    );
    assert_eq!(
        from(
            r#"t by way of index # 8 "t.a = 1" and the bit map in Spool 3 (Last Use) with a residual condition of ("t.b = 2")"#
        ),
        json!({"table": "t", "access": "secondary_index", "index_number": 8, "index_condition": "t.a = 1", "row_id_spool": 3,
            "condition": "t.b = 2"})
    );
    assert_eq!(from("join index table db.by_day"), json!({"table": "db.by_day", "is_join_index": true}));
}

#[test]
fn ways_to_write_a_spool() {
    let into =
        |words: &str| step(&format!("We do a single-AMP RETRIEVE step from t into Spool 2{words}."))["output"].clone();
    assert_eq!(into(", which is spooled locally on the AMPs"), json!({"spool": 2, "geography": "local"}));
    assert_eq!(into(", which is redistributed randomly to all AMPs")["randomly"], true);
    assert_eq!(
        into(
            " (group_amps) (compressed columns allowed), which is redistributed by the hash code of (t.a) to few AMPs"
        ),
        json!({"spool": 2, "geography": "redistributed", "hash_by": ["t.a"], "to_few_amps": true, "compressible": true})
    );
    let fields = r#", which is redistributed by hash code to all AMPs with hash fields ("t.a", "t.b")"#;
    assert_eq!(into(fields)["hash_by"], json!(["t.a", "t.b"]));
    let grouping =
        ". Then we do a SORT/GROUP to order Spool 2 by row hash and non-aggregate fields grouping duplicate rows";
    assert_eq!(into(grouping)["sort"], json!({"order": "row_hash", "groups": true}));
}

#[test]
fn sums_joins_and_loops() {
    assert_reads(
        "We do an all-AMPs partial SUM step to aggregate from t, grouping by field1 (t.a). Aggregate Intermediate Results
        are computed globally by skipping local aggregation, then placed in Spool 3.",
        &[("/partial", json!(true)), ("/aggregation", json!("global")), ("/skipped_aggregation", json!("local"))],
    );
    assert_reads(
        r#"We do an all-AMPs JOIN step from Spool 2, which is joined to t. Spool 2 and t are right outer joined using an
        in-memory dynamic hash join, with a join condition of ("a = t.a"), and a post join condition of ("b IS NULL").
        Hash table is built from Spool 2 and is duplicated to all AMPs in TD_MAP1. The result goes into Spool 3. If one or
        more rows are inserted into spool 5, then go to step 2."#,
        &[
            ("/join", json!({"method": "dynamic_hash", "kind": "right", "condition": "a = t.a", "in_memory": true})),
            ("/condition", json!("b IS NULL")),
            ("/inputs/0/hash_table_duplicated", json!(true)),
            ("/goes_back_to", json!(2)),
            ("/more_outputs", Value::Null),
        ],
    );
    let not_exists = "We do a JOIN step from a, which is joined to b. a and b are joined using a not exists join.";
    assert_reads(not_exists, &[("/join/kind", json!("exclusion"))]);
}

#[test]
fn changes_to_a_table() {
    assert_reads(
        r#"We do an all-AMPs DELETE of 7 partitions from db.t with a condition of ("db.t.d < 5")."#,
        &[("/fast_path", json!(true)), ("/target", json!("db.t")), ("/inputs/0/partitions", json!(7))],
    );
    assert_reads("We do an all-AMPs DELETE from 7 partitions of db.t.", &[("/fast_path", Value::Null)]);
    assert_reads(
        "If no update in 3.1, we do a single-AMP MERGE into 4 column partitions of db.t from Spool 2 (Last Use).",
        &[("/unless_updated_in", json!("3.1")), ("/op", json!("merge")), ("/target", json!("db.t"))],
    );
    assert_reads("<BEGIN ROW TRIGGER LOOP> We do an all-AMPs UPDATE step from db.t.", &[("/target", json!("db.t"))]);
    assert_reads(
        "We do an all-AMPs merge with matched updates and unmatched inserts into db.t from Spool 1 (Last Use).",
        &[("/detail", json!("MERGE INTO")), ("/target", json!("db.t"))],
    );
    assert_reads(
        "We lock db.t for write on a RowHash, and then we do a single-AMP UPDATE from db.t.",
        &[("/op", json!("update")), ("/locks/0/level", json!("row_hash"))],
    );
}

#[test]
fn steps_that_serve_the_dispatcher_or_the_dictionary() {
    for (text, detail) in [
        (
            "We do an all-AMPs DISPATCHER RETRIEVE step from Spool 1 and send the rows back to the Dispatcher.",
            "DISPATCHER RETRIEVE",
        ),
        ("We do an all-AMPs FEEDBACK RETRIEVE step from 2% of Spool 4 to collect statistics.", "FEEDBACK RETRIEVE"),
        ("We do an all-AMPs BULK RETRIEVE step from t into Spool 2.", "BULK RETRIEVE"),
        ("We send an END PLAN FRAGMENT step for plan fragment 2.", "END PLAN FRAGMENT"),
        ("We do a SMS (set manipulation) step.", "SMS"),
        ("If no update in 2, we unconditionally ABORT the transaction.", "ABORT"),
        ("We save the UPDATED STATISTICS for ('grams') from Spool 4 (Last Use) into Spool 2.", "save statistics"),
        ("We SKIP collecting STATISTICS for ('grams'), because nothing has changed.", "skip statistics"),
        (
            "We compute the table-level summary statistics from spool 4 and save them into Spool 6.",
            "summary statistics",
        ),
    ] {
        assert_reads(text, &[("/detail", json!(detail))]);
    }
}

#[test]
fn the_bit_maps_of_a_step_are_no_steps() {
    let plan = steps_of(
        r#"1) First, we lock t for read. 2) Next, we do a BMSMS (bit map set manipulation) step that intersects the following
        row id bit maps: 1) The bit map built for t by way of index # 4 "t.a = 1". 2) The bit map built for t by way of
        index # 8 "t.b = 2". The resulting bit map is placed in Spool 3. 3) We do an all-AMPs FEEDBACK RETRIEVE step from
        Spool 3. The actual size of Spool 3 is 41 rows (820 bytes)."#,
    );
    assert_eq!(plan.steps.iter().map(words::number).join(" "), "1 2 3");
    assert_eq!(plan.steps[1].inputs.iter().map(|input| input.index_number).collect_vec(), [Some(4), Some(8)]);
    assert_eq!(plan.steps[1].output.as_ref().unwrap().actual_rows, Some(41.0));
}

#[test]
fn what_cannot_be_read_is_flagged() {
    let first = |text: &str| steps_of(&format!("1) First, we lock t for read. 2) {text}")).steps.remove(1);
    let noted = first("We do a RETRIEVE step from t by way of a crystal ball into Spool 2. The moon is full.");
    assert_eq!(noted.notes, ["these words were not read: by way of a crystal ball … The moon is full"]);
    assert_eq!((noted.not_understood, noted.inputs[0].access), (false, None));

    let cut_list = &N_WAY[..N_WAY.find("b)").unwrap()];
    for text in [
        cut_list,
        "We do an all-AMPs SUM step to aggregate from 3 sources: a) t. b) u.",
        "We do an all-AMPs SUM step to aggregate from several stripes of t.",
        "We do an all-AMPs JOIN step from t, which is joined to u.",
        "We do an all-AMPs RETRIEVE step from t into Spool 2, which gets duplicated.",
    ] {
        let step = first(text);
        assert!(step.not_understood, "{text}");
        assert!(
            step.all_inputs()
                .filter_map(|input| input.table.as_deref())
                .all(|name| ["t", "u", "post.parcel"].contains(&name))
        );
    }
    assert_eq!(
        flaw(&steps_of(&format!("4) {N_WAY}"))).unwrap(),
        "the text is incomplete: no step of it writes Spool 2"
    );
}

#[test]
fn a_view_a_split_and_a_lock_in_passing_leave_no_words_unread() {
    assert_reads(
        "We do an all-AMPs RETRIEVE step from post.parcel by way of an all-rows scan locking post.parcel for access into
        Spool 2 (used to materialize view, derived table, table function or table operator heavy) (all_amps), which is
        built locally on the AMPs.",
        &[("/inputs/0/table", json!("post.parcel")), ("/output", json!({"spool": 2, "geography": "local"}))],
    );
    assert_reads(
        r#"We do an all-AMPs RETRIEVE step from post.depot by way of an all-rows scan with no residual conditions split
        into Spool 3 (all_amps) with a condition of ("id IN (:*)") to qualify rows matching skewed rows of the skewed
        relation and Spool 4 (all_amps) with remaining rows. Spool 3 is duplicated on all AMPs. Spool 4 is built
        locally on the AMPs."#,
        &[("/output/geography", json!("duplicated")), ("/more_outputs", json!([{"spool": 4, "geography": "local"}]))],
    );
}
