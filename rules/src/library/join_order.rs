//! The join enumerator's place among the rules.

use crate::context::kinds::On;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[Rule::new(
    "reorder-joins",
    "Adds every order of a block's inner, left, inclusion and exclusion joins that needs no new product.",
    On::INNER,
    Rewrite::JoinOrders,
)
.teradata()
.example(
    "SELECT size FROM upload u JOIN sale s ON s.item = u.item JOIN shop h ON h.id = s.shop",
    "SELECT size FROM shop h JOIN sale s ON h.id = s.shop JOIN upload u ON s.item = u.item",
)
.shapes(&[
    "SELECT $out(a b c) FROM $pair(a b) $join $rel c ON $link({a|b} c) $where(a b c)",
    "SELECT a.k, b.k, c.k, y.k FROM $table a {JOIN|LEFT JOIN} $table b ON $link(a b) {JOIN|LEFT JOIN} \
             $table c ON $on({a|b} c) {JOIN|LEFT JOIN} $table y ON $link({a|b|c} y){| AND $link(a y)}",
    "SELECT a.k, b.k FROM $table a {JOIN|LEFT JOIN} $table b ON $link(a b) WHERE $subquery(a b)",
    "SELECT a.k, c.k FROM $table a, $table b, $table c WHERE $word(a) = {x: $word(b)} AND $x = $word(c)",
])];
