//! What Teradata is documented to refuse is a note on a user's statement, and an error in one of ours.

use spoolcast_sql::{Conversion, catalog, read, read_strictly};

const SCHEMA: &str = "CREATE TABLE part (id INTEGER NOT NULL, parent INTEGER, name VARCHAR(9)) PRIMARY INDEX (id);
    CREATE VIEW counted AS SELECT parent, COUNT(*) AS n FROM part GROUP BY 1;";

fn recursive(step: &str) -> String {
    format!("WITH RECURSIVE r (id) AS (SELECT id FROM part UNION ALL {step}) SELECT id FROM r")
}

fn merge(on: &str, inserted: &str) -> String {
    format!("MERGE INTO part t USING part s ON {on} WHEN NOT MATCHED THEN INSERT (id) VALUES ({inserted})")
}

#[test]
fn refused_statements_are_still_planned() {
    let catalog = catalog(SCHEMA).unwrap();
    for (sql, why) in [
        ("SELECT id FROM part WHERE parent <> NULL".into(), "3731"),
        ("SELECT name FROM part UNION SELECT id FROM part".into(), "3654"),
        ("SELECT name FROM part EXCEPT SELECT NULL FROM part".into(), "bare NULL"),
        ("SELECT x FROM (SELECT NULL AS x) d UNION ALL SELECT name FROM part".into(), "bare NULL"),
        (recursive("SELECT r.id FROM r WHERE r.id NOT IN (SELECT id FROM part)"), "subquery"),
        (recursive("SELECT d.id FROM r, (SELECT id FROM part) d"), "derived table"),
        (recursive("SELECT DISTINCT p.id FROM r JOIN part p ON p.parent = r.id"), "DISTINCT"),
        (recursive("SELECT MAX(r.id) FROM r"), "aggregate"),
        (recursive("SELECT RANK() OVER (ORDER BY r.id) FROM r"), "window"),
        (recursive("SELECT p.id FROM part p LEFT JOIN r ON p.parent = r.id"), "outer join"),
        (merge("t.id = s.parent", "s.parent + 0"), "5977"),
        (merge("t.parent = s.parent", "s.id"), "primary index"),
        ("UPDATE part SET parent = 1 WHERE id = 1 ELSE INSERT INTO part (id) VALUES (2)".into(), "5977"),
        ("UPDATE part p FROM counted c SET parent = c.n WHERE c.parent = p.id".into(), "alias"),
    ] {
        let reading = read(&catalog, &sql).unwrap();
        assert!(reading.queries.len() == 1 && reading.notes.concat().contains(why), "{sql}: {:?}", reading.notes);
        assert!(read_strictly(&catalog, &sql).unwrap_err().message.contains(why), "{sql}");
    }
}

#[test]
fn their_sound_neighbours_pass() {
    let catalog = catalog(SCHEMA).unwrap();
    for sql in [
        "SELECT id FROM part WHERE parent = CAST(NULL AS INTEGER)".into(),
        "SELECT id, name FROM part UNION SELECT NULL, CAST(NULL AS CHAR(1)) FROM part".into(),
        recursive("SELECT c.n FROM r LEFT JOIN counted c ON c.parent = r.id"),
        merge("t.id = s.parent + 1 AND t.name = s.name", "s.parent + 1"),
        "UPDATE part SET parent = 1 WHERE id = 1 ELSE INSERT INTO part (id) VALUES (1)".into(),
        "UPDATE p FROM part p, counted c SET parent = c.n WHERE c.parent = p.id".into(),
    ] {
        read_strictly(&catalog, &sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
    }
}

#[test]
fn an_unbounded_end_of_a_frame_has_one_direction() {
    let sum = |frame: &str| format!("SELECT SUM(units) OVER (ORDER BY sale_id ROWS {frame}) FROM sale");
    assert!(read(&crate::schema(), &sum("BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING")).is_ok());
    for (frame, message) in [
        ("UNBOUNDED FOLLOWING", "expected `PRECEDING`, found `FOLLOWING`"),
        ("BETWEEN CURRENT ROW AND UNBOUNDED PRECEDING", "expected `FOLLOWING`, found `PRECEDING`"),
    ] {
        assert_eq!(read(&crate::schema(), &sum(frame)).unwrap_err().message, message);
    }
}

#[test]
fn a_column_is_not_narrowed_below_its_default() {
    let narrowed = |default: &str| {
        let ddl = format!("CREATE TABLE t (wide INTEGER DEFAULT {default}, narrow BYTEINT DEFAULT {default});");
        let catalog = catalog(&ddl).unwrap();
        let (_, table) = catalog.tables().next().unwrap();
        Conversion::of(table, &table.columns[0], &table.columns[1])
    };
    assert!(narrowed("1e2").is_ok());
    for default in ["1000", "1E3", "1e3"] {
        assert!(narrowed(default).unwrap_err().to_string().contains("cannot hold"), "{default}");
    }
}
