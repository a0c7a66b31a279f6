use super::have_one_form;

const TABLES: &str =
    "CREATE TABLE t (a INTEGER, b INTEGER, d DECIMAL(5,2), f FLOAT, s CHAR(3), c CHAR(3) CASESPECIFIC);
                      CREATE TABLE u (a INTEGER, b INTEGER);";

fn are_one(old: &str, new: &str) -> bool {
    let catalog = spoolcast_sql::catalog(TABLES).unwrap();
    let queries = [old, new].map(|text| spoolcast_sql::query(&catalog, text).unwrap());
    have_one_form(queries.each_ref())
}

#[test]
fn names_the_order_of_joins_and_the_pairs_of_equalities_leave_no_trace() {
    for [old, new] in [
        [
            "SELECT x.b FROM t x, t y, u WHERE x.a = y.a AND y.a = u.a + 1 AND x.d < 5",
            "SELECT x.b FROM u JOIN t y ON u.a + 1 = y.a JOIN (SELECT * FROM t x WHERE 5.00 > d) x ON x.a = u.a + 1",
        ],
        [
            "WITH w AS (SELECT a, b, SUM(d) n FROM t GROUP BY a, b) SELECT p.n FROM w p, w q WHERE p.a < q.b ORDER BY 1",
            "WITH v AS (SELECT SUM(d) m, b, a FROM t GROUP BY b, a) SELECT p.m FROM v q, v p WHERE q.b > p.a ORDER BY 1",
        ],
        [
            "SELECT t.a FROM t, u WHERE EXISTS (SELECT 1 FROM u z WHERE z.a = t.b)",
            "SELECT k.a FROM u, (SELECT a FROM t WHERE EXISTS (SELECT 1 FROM u z WHERE t.b = z.a)) k",
        ],
    ] {
        assert!(are_one(old, new), "{old}");
    }
}

/// Each statement has `{this|that}` where its two versions differ.
#[test]
fn any_change_of_meaning_changes_the_form() {
    for template in [
        "SELECT {x|y}.a FROM t x, t y WHERE x.b < y.b",
        "SELECT t.a FROM t, u WHERE t.a = u.a AND t.b = u.{b|a}",
        "SELECT t.a FROM t, u WHERE t.a {<|>} u.a",
        "SELECT t.a FROM t{|, u}",
        "SELECT a FROM t WHERE {a = a|1 = 1}",
        "SELECT a FROM t WHERE d < 5.{0|1}",
        "SELECT d * {5|5.0} FROM t",
        "SELECT x.a FROM t x, t y WHERE x.c = x.s AND {x.s|x.c} = y.s",
        "SELECT t.a FROM t {LEFT|FULL} JOIN u ON t.a = u.a",
        "SELECT t.a FROM t LEFT JOIN u ON t.a = u.a {AND|WHERE} u.b = 1",
        "SELECT {k.one|1} FROM t LEFT JOIN (SELECT a, 1 AS one FROM u) k ON t.a = k.a",
        "SELECT a FROM t WHERE {|NOT} EXISTS (SELECT 1 FROM u WHERE u.a = t.a)",
        "SELECT a FROM u x WHERE EXISTS (SELECT 1 FROM u y WHERE EXISTS (SELECT 1 FROM u z WHERE z.a = {x|y}.b))",
        "SELECT a, COUNT(*) FROM t GROUP BY a{|, b}",
        "SELECT COUNT({|DISTINCT} a) FROM t",
        "SELECT SUM(a) OVER (PARTITION BY {a|b}) FROM t",
        "SELECT SUM(a) OVER (ORDER BY b ROWS {1|2} PRECEDING) FROM t",
        "SELECT a FROM t ORDER BY b{| DESC}",
        "SELECT TOP {1|2} a FROM t ORDER BY b",
        "SELECT a, b FROM t UNION ALL SELECT {a, b|b, a} FROM u",
        "SELECT a FROM t UNION{| ALL} SELECT a FROM u",
        "INSERT INTO u ({a, b|b, a}) SELECT a, b FROM t",
        "SELECT a FROM t WHERE RANDOM(1, 9) = 1{|}",
        "SELECT a FROM t SAMPLE 5{|}",
    ] {
        let [start, old, new, end] = template.split(['{', '|', '}']).collect::<Vec<_>>()[..] else {
            panic!("{template}")
        };
        assert!(!are_one(&[start, old, end].concat(), &[start, new, end].concat()), "{template}");
    }
}
