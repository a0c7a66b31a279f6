-- +fold-view +push-filter-below-projection +prune-columns
SELECT id FROM big_sale WHERE doubled < 500;

-- +merge-filters
SELECT id FROM (SELECT id, item FROM sale WHERE shop = 1) s WHERE item = 2;

-- +merge-projections
SELECT doubled + 1 FROM big_sale;

-- +pull-projection-above-join
SELECT s.doubled, p.city FROM big_sale s JOIN shop p ON p.id = s.shop;

-- -pull-projection-above-join
SELECT s.doubled, p.city FROM shop p LEFT JOIN big_sale s ON p.id = s.shop;

-- +push-filter-into-join +push-join-condition
SELECT p.id, s.id FROM shop p LEFT JOIN sale s ON s.shop = p.id AND s.item = 1 AND p.size = 2 WHERE p.city = 'Oslo';

-- +push-filter-below-grouping
SELECT shop, COUNT(*) FROM sale GROUP BY shop HAVING shop > 3 AND COUNT(*) > 1;

-- -push-filter-below-grouping
SELECT city, COUNT(*) FROM shop GROUP BY city HAVING CHARACTER_LENGTH(city) = 4;

-- -push-filter-below-grouping
-- RANDOM stays where it is written.
SELECT shop, COUNT(*) FROM sale GROUP BY shop HAVING shop > RANDOM(1, 9);

-- +push-filter-below-rollup
SELECT shop, item, COUNT(*) FROM sale GROUP BY shop, ROLLUP(item) HAVING shop = 1 AND item IS NULL;

-- +push-filter-below-window
SELECT id FROM (SELECT id, shop, item, RANK() OVER (PARTITION BY shop ORDER BY amount) AS r FROM sale) s
WHERE r = 1 AND shop = 3 AND item = 4;

-- +push-filter-into-union +eliminate-branches
SELECT item FROM (SELECT item, 1 AS part FROM sale UNION ALL SELECT item, 2 FROM upload) u WHERE part = 2;

-- +push-filter-into-definition
WITH total AS (SELECT shop, item, SUM(amount) AS amount FROM sale GROUP BY shop, item)
SELECT a.item FROM total a JOIN total b ON a.item = b.item AND a.amount > b.amount WHERE a.shop = 1 AND b.shop = 2;

-- +derive-transitive +derive-not-null
SELECT s.id FROM sale s JOIN upload u ON u.item = s.item AND u.ref = s.amount WHERE s.item IN (1, 2);

-- +derive-transitive-expression -derive-transitive
SELECT s.id FROM sale s JOIN upload u ON u.item = s.item WHERE s.item MOD 100 = 3;

-- -derive-transitive
SELECT a.id FROM shop a JOIN shop b ON a.city = b.code WHERE a.city = 'x';

-- -derive-not-null
SELECT s.id FROM sale s JOIN shop p ON COALESCE(s.item, s.shop, 0) = p.id;

-- +contradict-checks +eliminate-branches
SELECT id FROM shop WHERE size < 0 UNION ALL SELECT id FROM sale;

-- -contradict-checks
SELECT id FROM shop WHERE size < 0 OR size IS NULL;
