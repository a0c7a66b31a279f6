//! Value compression, block compression and maps.

use spoolcast::model::Plan;
use spoolcast::model::steps::Geography;

use crate::warehouse::{BY_MONTH, COLUMNS, inputs, plan, plans_of, replayed};

const SCAN: &str = "SELECT SUM(amount) FROM sale;";

fn with_setting(setting: &str, script: &str) -> Plan {
    plans_of(inputs(script).with_text("system.toml", setting)).pop().unwrap()
}

fn geographies(plan: &Plan) -> Vec<Geography> {
    plan.steps.iter().filter_map(|step| step.output.as_ref()?.geography).collect()
}

#[test]
fn compressed_values_take_only_their_bits_in_tables_and_spools() {
    let with = |compression: &str, query: &str| plan(&format!("ALTER TABLE sale ADD note {compression}; {query}"));
    let row_bytes = |compression| {
        let spool = with(compression, "SELECT note FROM sale;").steps.into_iter().find_map(|step| step.output).unwrap();
        spool.bytes.unwrap() / spool.rows.unwrap()
    };
    // Half the notes are NULL, and a quarter are 'none'. The other 1,000 values share the rest.
    let plain = row_bytes("NO COMPRESS");
    assert_eq!(plain - row_bytes("COMPRESS"), 30.0);
    assert_eq!(plain - row_bytes("COMPRESS ('none')"), 45.0 - 0.125);
    assert!((plain - row_bytes("COMPRESS ('none', 'a', 'b')") - (45.0 + 0.03 - 0.25)).abs() < 1e-6);

    // Of a row's 100 bytes, 45 go.
    let io = |compression| with(compression, SCAN).cost.ios();
    assert!((io("COMPRESS ('none')") / io("NO COMPRESS") - 0.55).abs() < 0.02);
}

#[test]
fn compressed_blocks_trade_io_for_cpu() {
    let option = |option: &str, query: &str| format!("ALTER TABLE sale, BLOCKCOMPRESSION = {option}; {query}");
    let plain = plan(SCAN).cost;
    let compressed = plan(&option("ALWAYS", SCAN)).cost;
    assert!((compressed.ios() / plain.ios() - 1.0 / 3.0).abs() < 0.02 && compressed.cpu() > plain.cpu());

    let merged = "SELECT SUM(s.amount) FROM sale s JOIN arrival a ON a.id = s.id;";
    let in_merge = [merged, &option("ALWAYS", merged)].map(|script| plan(script).cost);
    assert!(in_merge[1].ios() < 0.5 * in_merge[0].ios() && in_merge[1].cpu() > in_merge[0].cpu());

    let by_default = "[storage]\ncompress_blocks = true\ncompression_ratio = 3";
    assert_eq!(with_setting(by_default, &option("DEFAULT", SCAN)).cost, compressed);
    assert_eq!(with_setting(by_default, &option("NEVER", SCAN)).cost, plain);

    let update = "UPDATE sale SET amount = 0 WHERE shop = 3;";
    assert!(plan(&option("ALWAYS", update)).cost.cpu() - plan(update).cost.cpu() > compressed.cpu() - plain.cpu());
}

#[test]
fn a_table_in_a_narrow_map_is_read_by_its_amps() {
    let moved = format!("ALTER TABLE sale, MAP = old; {SCAN}");
    let on_ten_amps = with_setting("amps = 10", SCAN).cost;
    assert_eq!(with_setting("storage.maps = 'old:10'", &moved).cost, on_ten_amps);
    assert_eq!(plan(&format!("CREATE MAP old FROM TD_Map1 SPARSE AMPCOUNT = 10; {moved}")).cost, on_ten_amps);
    assert_eq!(plan(&moved).cost, plan(SCAN).cost);

    let joined = "ALTER TABLE sale, MAP = old; SELECT SUM(amount) FROM sale, shop WHERE sale.shop = shop.shop;";
    let wide = plan(joined).cost.elapsed();
    let narrow = with_setting("storage.maps = 'old:10'", joined);
    assert!(narrow.cost.elapsed() > 3.0 * wide);
    assert_eq!(narrow.map.as_deref(), Some("TD_MAP1"));
    assert!(narrow.notes.iter().any(|note| note.contains("another map holds sale.")), "{:?}", narrow.notes);
}

#[test]
fn only_colocated_tables_are_joined_in_place() {
    let is_in_place = |sale: &str, arrival: &str| {
        let plan = plan(&format!(
            "CREATE MAP few FROM TD_Map1 SPARSE AMPCOUNT = 4;
            ALTER TABLE sale, MAP = {sale}; ALTER TABLE arrival, MAP = {arrival};
            SELECT s.note FROM sale s JOIN arrival a ON s.id = a.id;"
        ));
        geographies(&plan).iter().all(|&geography| geography == Geography::Local)
    };
    assert!(is_in_place("TD_Map2", "td_map2"));
    assert!(!is_in_place("TD_Map1", "TD_Map2"));
    assert!(!is_in_place("few", "few"));
    assert!(is_in_place("few COLOCATE USING both_tables", "few COLOCATE USING both_tables"));
    assert!(!is_in_place("TD_Map1", "TD_1AmpSparseMap_1Node"));

    let copy = format!(
        "ALTER TABLE sale, MAP = TD_Map1; CREATE TABLE twin, MAP = TD_Map2 {COLUMNS} PRIMARY INDEX (id) {BY_MONTH};
        INSERT INTO twin SELECT * FROM sale;"
    );
    assert_eq!(geographies(&plan(&copy)), [Geography::Redistributed]);
}

#[test]
fn replay_joins_and_changes_tables_across_maps() {
    let rows: String = (0..30).map(|n| format!("{n},{n}\n")).collect();
    let rows = format!("id,n\n{rows}");
    let script = "CREATE TABLE a, MAP = TD_Map1 (id INTEGER NOT NULL, n INTEGER) UNIQUE PRIMARY INDEX (id);
        CREATE TABLE b, MAP = TD_Map2 (id INTEGER NOT NULL, n INTEGER) UNIQUE PRIMARY INDEX (id);
        UPDATE a FROM b SET n = b.n + 1 WHERE a.id = b.id;
        MERGE INTO b USING a ON b.id = a.id WHEN MATCHED THEN UPDATE SET n = a.n + 1;
        DELETE FROM a WHERE id IN (SELECT id FROM b WHERE id = 0);
        SELECT SUM(b.n - a.n) AS n FROM a JOIN b ON a.id = b.id;";
    assert_eq!(replayed(script, &[("data/a.csv", &rows), ("data/b.csv", &rows)]), "n\n29\n");
}
