-- +fold-constants +push-not
SELECT id FROM sale WHERE NOT (item < 2 + 3 OR shop = 1);

-- -fold-constants
-- How a quotient is rounded is not confirmed.
SELECT 2.0 / 3.0 FROM sale;

-- +expand-in-list
SELECT id FROM sale WHERE id IN (shop, item);

-- +prune-case +prune-coalesce
SELECT CASE WHEN 1 = 0 THEN id ELSE item END, COALESCE(NULL, item, 0, shop) FROM sale;

-- +factor-or +derive-from-or
SELECT s.id FROM sale s, shop p
WHERE (s.item = p.size AND s.amount > 5 AND p.id = 1) OR (s.item = p.size AND s.amount < 1 AND p.id = 2);

-- +drop-widening-cast
SELECT id FROM shop WHERE CAST(size AS BIGINT) = 3;

-- -drop-widening-cast
SELECT id FROM sale WHERE CAST(amount AS INTEGER) = 3;

-- +move-constant-into-list -move-constant-across
SELECT id FROM sale WHERE item + 1 IN (2, 3);

-- +move-constant-across +turn-year-into-range +turn-day-into-range
SELECT id FROM sale WHERE item + 1 > 5 AND EXTRACT(YEAR FROM sold) = 2024 AND CAST(logged AS DATE) <= DATE '2024-03-01';

-- -turn-year-into-range
SELECT id FROM sale WHERE EXTRACT(MONTH FROM sold) = 12;

-- +unwrap-tested-coalesce
SELECT id FROM sale WHERE COALESCE(item, 0) = 5 AND COALESCE(shop, 0) < 5;

-- +unwrap-tested-case
SELECT id FROM sale WHERE CASE WHEN item = 7 THEN 'Y' ELSE 'N' END = 'Y';

-- +merge-ranges +drop-null-checks
SELECT id FROM sale WHERE item IN (1, 2, 9) AND item > 1 AND id IS NOT NULL;

-- +merge-ranges +propagate-empty
SELECT p.id, s.id FROM shop p LEFT JOIN sale s ON s.shop = p.id AND s.item = 1 AND s.item = 0;

-- -propagate-empty
SELECT COUNT(*) FROM sale WHERE 1 = 0;

-- -move-constant-across
SELECT id FROM sale WHERE logged + INTERVAL '1' DAY > TIMESTAMP '0001-01-01 00:00:00';
