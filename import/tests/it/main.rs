mod collect;
mod exports;

use spoolcast_algebra::{Charset, DataType, TextType};
use spoolcast_catalog::{Catalog, Index, Statistics, Table, TableColumn};

/// `shop.sale (id, store, sold_on, price, note)`, with a unique index on store and id.
fn sale() -> Table {
    let note = DataType::Text(TextType { length: 20, varying: true, charset: Charset::Latin, case_specific: false });
    let price = DataType::Decimal { precision: 9, scale: 2 };
    let types = [
        ("id", DataType::Integer),
        ("store", DataType::SmallInt),
        ("sold_on", DataType::Date),
        ("price", price),
        ("note", note),
    ];
    let mut columns = types.map(|(name, ty)| TableColumn::new(name.into(), ty)).to_vec();
    columns[0].nullable = false;
    let primary_index = Some(Index { columns: vec![1, 0], unique: true, ..Index::default() });
    Table { name: "shop.sale".into(), columns, primary_index, ..Table::default() }
}

/// The statistics of `sale` after `read`, which must be the same whether the table is defined before or after.
#[track_caller]
fn statistics_after(read: impl Fn(&mut Catalog)) -> Statistics {
    let mut before = Catalog::default();
    let mut after = Catalog::default();
    let id = before.put_table(sale());
    read(&mut before);
    read(&mut after);
    after.put_table(sale());
    assert_eq!(before.statistics(id), after.statistics(id));
    Statistics::clone(before.statistics(id))
}
