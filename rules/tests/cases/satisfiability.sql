-- +drop-literals-outside-type
SELECT id FROM shop WHERE size = 50000;

-- +drop-literals-outside-type
SELECT id FROM shop WHERE size IN (-40000, 4, 5, 70000);

-- +drop-literals-outside-type
SELECT id FROM shop WHERE size < 50000;

-- -drop-literals-outside-type
SELECT id FROM shop WHERE size BETWEEN -32768 AND 32767;

-- +merge-ranges
SELECT id FROM sale WHERE item BETWEEN 10 AND 19 OR item BETWEEN 20 AND 29;

-- +merge-ranges
SELECT id FROM sale WHERE item >= 7 OR item <= 6;

-- -merge-ranges
SELECT id FROM sale WHERE amount >= 7 OR amount <= 6;

-- +prune-or
SELECT id FROM sale WHERE item > 20 OR (item > 30 AND shop = 1);

-- +prune-or
SELECT id FROM sale WHERE item < 20 AND (item < 30 OR shop = 1);

-- +prune-or
SELECT s.id FROM sale s JOIN shop p ON p.id = s.shop WHERE s.item > 20 AND p.size < 4 AND (s.item < 9 OR p.size > 8);

-- -prune-or
SELECT id FROM sale WHERE item < 30 AND (item < 20 OR shop = 1);

-- +substitute-constants
SELECT s.id FROM sale s, shop p WHERE s.item = 4 AND p.size = 9 AND s.item + 3 = p.size - 1;

-- +substitute-constants
SELECT id FROM sale WHERE sold = DATE '2026-07-04' AND EXTRACT(MONTH FROM sold) >= 6;

-- -substitute-constants
SELECT id FROM sale WHERE (item = 4 OR item IS NULL) AND item + 1 > shop;

-- +compare-to-own-offset
SELECT id FROM sale WHERE item + 2 < item;

-- +compare-to-own-offset
SELECT id FROM sale WHERE sold > sold - 7;

-- +factor-some-sides
SELECT id FROM sale WHERE (item = 1 AND amount = 2) OR (item = 1 AND amount > 9) OR item = 7;

-- -factor-some-sides
SELECT s.id FROM sale s, shop p WHERE (s.item = 1 AND p.size = 2) OR (s.item = 1 AND p.size = 9) OR s.item = 7;
