-- +unnest-subquery
SELECT id FROM shop p WHERE NOT EXISTS (SELECT 1 FROM sale s WHERE s.shop = p.id AND p.size > 1);

-- +unnest-aggregate-subquery
SELECT id, (SELECT COUNT(*) FROM sale s WHERE s.shop = p.id) FROM shop p;

-- +unnest-by-domain -unnest-aggregate-subquery
SELECT id, (SELECT COUNT(*) FROM sale s WHERE s.item < p.size) FROM shop p;

-- +join-scalar-subquery
SELECT id, (SELECT city FROM shop p WHERE p.id = s.shop) FROM sale s;

-- +run-subquery-first -join-scalar-subquery
SELECT id, (SELECT item FROM upload) FROM sale;

-- +evaluate-subquery-once -run-subquery-first
WITH RECURSIVE up (n) AS (SELECT id FROM shop UNION ALL SELECT n + 1 FROM up WHERE n < (SELECT item FROM upload))
SELECT n FROM up;

-- +feed-back-single-row
SELECT v.shop, s.amount FROM visit v JOIN sale s ON v.seen >= s.sold WHERE s.id = 2;

-- -feed-back-single-row
SELECT v.shop FROM visit v JOIN sale s ON v.shop = s.shop WHERE s.id = 2;

-- +turn-not-in-into-not-exists
SELECT id FROM sale WHERE item NOT IN (SELECT item FROM upload);

-- +drop-null-checks -turn-not-in-into-not-exists
SELECT id FROM sale WHERE id NOT IN (SELECT item FROM upload WHERE item > 0);

-- +compare-with-extreme
SELECT id FROM sale WHERE amount > ALL (SELECT ref FROM upload);

-- +drop-distinct-in-subquery
SELECT id FROM shop WHERE id IN (SELECT DISTINCT item FROM upload);
