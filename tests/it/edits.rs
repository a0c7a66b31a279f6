//! A rewrite changes what it must of the user's text, and no more.

use itertools::Itertools;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use spoolcast::advice::{Advisor, Code};
use spoolcast::replay::verify::Pair;
use spoolcast::rules::Selection;
use spoolcast::{Catalog, Optimized, Planner, sql};

use crate::warehouse::inputs;

const YEAR: &str = "EXTRACT(YEAR FROM sold) = 2025";
const RANGE: &str = "sold >= DATE '2025-01-01' AND sold < DATE '2026-01-01'";

pub fn catalog() -> Catalog {
    inputs("").catalog().unwrap()
}

pub fn optimized(catalog: &Catalog, text: &str) -> Optimized {
    let mut reading = sql::read(catalog, text).unwrap();
    let catalog = reading.catalog.as_ref().unwrap_or(catalog);
    Planner::new(Selection::All).optimize(catalog, &reading.queries.remove(0), text).unwrap()
}

/// The first edit that makes `written` like `rewrite`, which is checked on rows.
pub fn edit(written: &str, rewrite: &str) -> String {
    let catalog = catalog();
    let bound = |text: &str| sql::query(&catalog, text).unwrap_or_else(|error| panic!("{error}: {text}"));
    let printed = |text: &str| sql::rewritten(written, &bound(text), &catalog).unwrap();
    let edit = sql::find_edit(&catalog, written, Some(&printed(written)), &printed(rewrite), Some).unwrap();
    assert!(Pair::new(&catalog, &bound(rewrite), &bound(&edit)).refute_quickly().0.is_none(), "{edit}");
    edit
}

#[test]
fn one_term_changes_and_all_else_stays_in_each_kind_of_statement() {
    let catalog = catalog();
    for template in [
        "SEL id /* key */ FROM sale WHERE $T AND shop BETWEEN 1 AND 2 + 7 ORDER BY 1;",
        "INSERT INTO arrival (sold, id) WITH s AS (SELECT id, sold FROM sale) SELECT sold, id FROM s WHERE $T AND id > 0;",
        "UPDATE s FROM sale s, shop h SET amount = amount * 2 WHERE $T AND h.shop = s.shop AND NOT town = 'x';",
        "SELECT id FROM sale WHERE shop = ? AND ($T AND item = ?);",
        "DEL sale WHERE $T /* old */ AND note IS NULL;",
        "MERGE INTO shop h USING (SELECT shop, MAX(note) n FROM sale WHERE $T GROUP BY 1) u ON h.shop = u.shop\n\
         WHEN MATCHED THEN UPDATE SET town = u.n;",
        "CREATE VOLATILE TABLE v AS (SELECT shop, SUM(amount) a FROM sale WHERE $T GROUP BY 1) WITH DATA;",
        "SELECT town FROM shop h WHERE EXISTS (SELECT * FROM sale s WHERE $T AND s.shop = h.shop);",
        "SELECT town, (SELECT MAX(amount) FROM sale s WHERE $T AND s.shop = h.shop) AS most FROM shop h;",
        "SELECT town, SUM(amount) FROM sale s RIGHT JOIN shop h ON $T AND s.shop = h.shop GROUP BY town;",
    ] {
        assert_eq!(optimized(&catalog, &template.replace("$T", YEAR)).sql, template.replace("$T", RANGE));
    }
}

#[test]
fn new_terms_have_the_case_layout_and_line_ends_of_the_old() {
    let written = "select s.shop\r\n\t, count(*)\r\nfrom sale s\r\nwhere\textract(year from s.sold) = 2025 -- this year\r\n\
                   \tand s.item > 0\r\ngroup by 1;";
    let expected = written
        .replace("extract(year from s.sold) = 2025", "s.sold >= date '2025-01-01'")
        .replace("year\r\n", "year\r\n\tand s.sold < date '2026-01-01'\r\n");
    assert_eq!(optimized(&catalog(), written).sql, expected);
}

#[test]
fn a_new_derived_table_is_made_of_the_users_own_text() {
    let written = "SELECT town, SUM(amount) AS total  -- net\nFROM sale s, shop h\nWHERE s.shop = h.shop\n  \
                   AND item BETWEEN 1 AND 9  -- food\nGROUP BY 1;";
    let rewrite = "SELECT town, SUM(d.field) AS total FROM shop h, (SELECT shop, SUM(amount) FROM sale s \
                   WHERE item >= 1 AND item <= 9 GROUP BY 1) AS d (shop, field) WHERE d.shop = h.shop GROUP BY 1";
    let edit = edit(written, rewrite);
    assert!(edit.contains("FROM sale s\n  WHERE item BETWEEN 1 AND 9  -- food\n"), "{edit}");
    assert!(
        edit.contains("AS total  -- net\n") && edit.ends_with("\nGROUP BY 1;") && !edit.contains("field"),
        "{edit}"
    );
}

#[test]
fn tables_clauses_and_operators_change_in_place() {
    for (written, rewrite, expected) in [
        (
            "select shop from sale\nunion  -- both\nselect shop from arrival;",
            "SELECT shop FROM sale UNION ALL SELECT shop FROM arrival",
            "select shop from sale\nunion all  -- both\nselect shop from arrival;",
        ),
        (
            "SELECT id\nFROM sale s\nJOIN shop h ON h.shop = s.shop -- unused\nWHERE id > 5;",
            "SELECT id FROM sale s WHERE id > 5",
            "SELECT id\nFROM sale s\n-- unused\nWHERE id > 5;",
        ),
        (
            "SELECT id\nFROM sale\nWHERE shop = 1 OR item = 2\nORDER BY 1;",
            "SELECT id FROM sale WHERE (shop = 1 OR item = 2) AND amount > 0.50 ORDER BY 1",
            "SELECT id\nFROM sale\nWHERE (shop = 1 OR item = 2)\n  AND amount > 0.50\nORDER BY 1;",
        ),
        (
            "WITH unread AS (SELECT shop FROM shop) SELECT id FROM sale, unread WHERE id > 5;",
            "SELECT id FROM sale WHERE id > 5",
            "SELECT id FROM sale WHERE id > 5;",
        ),
    ] {
        assert_eq!(edit(written, rewrite), expected);
    }
}

#[test]
fn a_full_print_gets_each_comment_at_the_line_that_is_most_like_its_own() {
    let written = "SEL id, -- key\n note /* a\nb */ FROM sale\n-- only here\nWHERE shop = 7 -- here\n;";
    let printed = "SELECT sale.id,\n  sale.note\nFROM sale\nWHERE sale.shop = 7;";
    let commented = sql::with_comments(written, printed);
    assert!(commented.ends_with("-- only here\n-- here\nWHERE sale.shop = 7;"), "{commented}");
    assert!(commented.contains("-- key\n") && commented.contains("/* a\nb */"), "{commented}");
    assert_eq!(sql::shape(&commented, 99), sql::shape(printed, 99));
}

#[test]
fn a_fix_of_advise_is_an_edit_too() {
    let written = "select id  -- key\nfrom sale s, shop h\nwhere amount between 1 and 9;";
    let statements = inputs(written).script().unwrap().collect_vec();
    let advice = Advisor::default().advise(&statements).pop().unwrap().remove(0).unwrap();
    let finding = advice.findings.iter().find(|finding| finding.has_code(Code::CartesianProduct)).unwrap();
    assert_eq!(finding.fix.as_ref().unwrap().sql, written.replace(';', "\n  and h.shop = s.shop;"));
}

/// A statement that is worth rewriting, in a random shape and style, with a numbered comment on some lines.
fn random_statement(random: &mut Pcg64) -> String {
    const CAUSES: [&str; 3] = [
        "EXTRACT(YEAR FROM s.sold) = 2025",
        "NOT (EXTRACT(YEAR FROM s.sold) <> 2024 OR s.item = 3)",
        "EXTRACT(YEAR FROM s.sold) = 2025 AND s.id NOT IN (SELECT a.item FROM arrival a)",
    ];
    const OTHERS: [&str; 5] = [
        "s.amount BETWEEN 1 AND 2 + 3",
        "(s.note = 'a--b' OR s.item > 4)",
        "s.shop IN (1, 2, 3)",
        "EXISTS (SELECT * FROM item i WHERE i.item = s.item AND i.kind > 0)",
        "s.item + 1 > 2",
    ];
    let sale =
        *["sale s", "(SELECT * FROM sale WHERE id > 0) s", "(SELECT * FROM sale UNION ALL SELECT * FROM arrival) s"]
            .choose(random)
            .unwrap();
    let mut terms = OTHERS.sample(random, 2).chain(CAUSES.choose(random)).copied().collect_vec();
    let join = match random.random_range(0..3) {
        0 => "JOIN shop h ON h.shop = s.shop",
        1 => "LEFT JOIN shop h ON s.shop = h.shop",
        _ => {
            terms.push("h.shop = s.shop");
            ", shop h"
        }
    };
    terms.shuffle(random);
    let condition = terms.join([" AND ", "\n  AND ", " AND\n\t"].choose(random).unwrap());
    let (items, grouping) =
        *[("s.id\n  , town", ""), ("town,\n SUM(amount) total", "\nGROUP BY 1")].choose(random).unwrap();
    let text = format!("SELECT {items}\nFROM {sale}\n{join}\nWHERE {condition}{grouping}\n;");
    let text = if random.random() { text.to_lowercase() } else { text };
    let line_end = ["\n", "\r\n"].choose(random).unwrap();
    let commented = text.lines().enumerate().map(|(number, line)| match random.random_range(0..3) {
        0 if line != ";" => format!("{line} -- note {number}."),
        1 if line != ";" => format!("{line} /* note {number}. */"),
        _ => line.to_owned(),
    });
    commented.collect_vec().join(line_end)
}

#[test]
fn random_edits_keep_the_rows_and_every_comment() {
    let catalog = catalog();
    let mut random = Pcg64::seed_from_u64(1);
    let mut edited = 0;
    for _ in 0..30 {
        let written = random_statement(&mut random);
        let found = optimized(&catalog, &written);
        let [old, new] = [&written, &found.sql].map(|text| sql::query(&catalog, text).unwrap());
        let full = sql::query(&catalog, &sql::rewritten(&written, &new, &catalog).unwrap()).unwrap();
        for other in [&old, &full] {
            assert!(Pair::new(&catalog, other, &new).refute_quickly().0.is_none(), "{written}\n{}", found.sql);
        }
        for note in (0..written.lines().count()).map(|number| format!("note {number}.")) {
            assert_eq!(written.contains(&note), found.sql.contains(&note), "{written}\n{}", found.sql);
        }
        let line_ends = if written.contains('\r') { found.sql.matches('\n').count() } else { 0 };
        assert_eq!(found.sql.matches('\r').count(), line_ends, "{:?}", found.sql);
        edited += usize::from(found.is_rewritten() && found.sql.to_lowercase().contains("shop h"));
    }
    assert!(edited >= 20, "only {edited} were edited");
}
