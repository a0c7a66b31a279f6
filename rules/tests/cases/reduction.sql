-- +join-before-window
SELECT n FROM (SELECT shop, RANK() OVER (PARTITION BY shop ORDER BY sold) AS n FROM sale) s
JOIN shop ON id = s.shop WHERE size = 1

-- -join-before-window
SELECT n FROM (SELECT shop, RANK() OVER (PARTITION BY shop ORDER BY sold) AS n FROM sale) s JOIN shop ON size = s.shop

-- +search-before-window
SELECT n FROM (SELECT shop, COUNT(*) OVER (PARTITION BY shop) AS n FROM sale) s WHERE shop IN (SELECT item FROM upload)

-- +search-before-grouping
SELECT n FROM (SELECT shop, COUNT(*) AS n FROM sale GROUP BY shop) s WHERE shop IN (SELECT item FROM upload)

-- +search-group-extremes
SELECT id FROM sale s WHERE EXISTS (SELECT 1 FROM sale WHERE shop = s.shop AND item <> s.item)

-- +derive-from-or-on-groups
SELECT shop FROM sale GROUP BY shop HAVING shop = 1 OR (shop = 2 AND COUNT(*) > 5)

-- +keep-only-joined-keys
WITH s AS (SELECT shop, COUNT(*) AS n FROM sale GROUP BY shop)
SELECT a.n, b.n FROM s a, s b, shop h, shop g WHERE a.shop = h.id AND h.size = 1 AND b.shop = g.id AND g.size = 2

-- -keep-only-joined-keys
WITH s AS (SELECT shop, COUNT(*) AS n FROM sale GROUP BY shop)
SELECT a.n, b.n FROM s a, s b, shop h WHERE a.shop = h.id AND h.size = 1 AND b.n > a.n

-- +drop-unseen-duplicates
WITH s AS (SELECT shop FROM sale JOIN upload u ON u.item = sale.item)
SELECT id FROM shop WHERE id IN (SELECT shop FROM s) AND size IN (SELECT shop FROM s)

-- +group-before-rollup
SELECT size, AVG(amount) FROM sale JOIN shop ON shop.id = sale.shop GROUP BY ROLLUP(size)

-- +group-before-case
SELECT SUM(CASE WHEN size > 1 THEN item ELSE 0 END) FROM sale JOIN shop ON shop.id = sale.shop

-- +group-union-before-join
SELECT size, COUNT(*) FROM (SELECT item FROM sale UNION ALL SELECT item FROM upload) u JOIN shop ON id = item GROUP BY size

-- +turn-union-into-union-all
SELECT 1, id FROM sale UNION SELECT 2, id FROM shop

-- -turn-union-into-union-all
SELECT 'a', id FROM sale UNION SELECT 'A', id FROM shop

-- +drop-duplicates-in-branches
SELECT item FROM sale UNION SELECT item FROM upload

-- +group-by-distinct-arguments
SELECT COUNT(DISTINCT shop), COUNT(DISTINCT item), COUNT(*) FROM sale

-- +split-or-join
SELECT size FROM sale s LEFT JOIN shop h ON h.id = s.shop OR h.id = s.item

-- +split-or-search
SELECT id FROM shop h WHERE EXISTS (SELECT 1 FROM sale WHERE shop = h.id OR item = h.id)

-- +search-union-of-keys
SELECT id FROM shop h WHERE NOT EXISTS (SELECT 1 FROM sale WHERE shop = h.id OR item = h.id)

-- +split-or-count
SELECT id FROM shop h WHERE size = 1 OR EXISTS (SELECT 1 FROM sale WHERE shop = h.id OR item = h.size)

-- -split-or-count
SELECT id FROM shop h WHERE 2 < (SELECT COUNT(*) FROM sale WHERE shop = h.id OR item = h.size)

-- +group-before-range-join
SELECT size, MAX(amount) FROM sale JOIN shop ON size BETWEEN shop AND item GROUP BY size

-- +count-starts-and-ends
SELECT size, COUNT(*), SUM(amount) FROM sale JOIN shop ON size BETWEEN shop AND item GROUP BY size

-- -keep-only-joined-keys
WITH s AS (SELECT shop, COUNT(*) AS n FROM sale GROUP BY shop) SELECT a.n, b.n FROM s a, s b, shop h, shop g
WHERE a.shop = h.id AND h.size = 1 AND b.shop = g.id AND g.size = (SELECT MAX(item) FROM upload)
