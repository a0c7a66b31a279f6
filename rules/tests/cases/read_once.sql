-- +fuse-aggregates
SELECT * FROM (SELECT COUNT(*) AS n FROM sale WHERE item = 1) a, (SELECT SUM(amount) AS total FROM sale WHERE item = 2) b

-- +fuse-aggregates
SELECT h.id, a.n, b.total FROM shop h
LEFT JOIN (SELECT shop, COUNT(*) AS n FROM sale WHERE item = 1 GROUP BY shop) a ON a.shop = h.id
LEFT JOIN (SELECT shop, SUM(amount) AS total FROM sale WHERE item > 5 GROUP BY shop) b ON b.shop = h.id

-- +fuse-aggregates
SELECT part / whole FROM (SELECT SUM(amount) AS part FROM sale JOIN shop ON shop.id = sale.item WHERE size > 2) a,
(SELECT SUM(amount) AS whole FROM sale) b

-- -fuse-aggregates
SELECT a.n, b.n FROM shop h
JOIN (SELECT shop, COUNT(*) AS n FROM sale WHERE item = 1 GROUP BY shop) a ON a.shop = h.id
JOIN (SELECT shop, COUNT(*) AS n FROM sale WHERE item = 2 GROUP BY shop) b ON b.shop = h.size

-- -fuse-aggregates
SELECT * FROM (SELECT COUNT(*) AS n FROM sale WHERE item <> 0 AND shop / item > 2) a,
(SELECT COUNT(*) AS m FROM sale WHERE item = 0) b

-- +fuse-full-join
SELECT a.n, b.n FROM (SELECT seen, COUNT(*) AS n FROM visit WHERE shop < 2 GROUP BY seen) a
FULL JOIN (SELECT seen, MAX(shop) AS n FROM visit WHERE shop > 1 GROUP BY seen) b ON a.seen = b.seen

-- -fuse-full-join
SELECT a.n, b.n FROM (SELECT shop, COUNT(*) AS n FROM sale WHERE item < 2 GROUP BY shop) a
FULL JOIN (SELECT shop, COUNT(*) AS n FROM sale WHERE item > 1 GROUP BY shop) b ON a.shop = b.shop

-- +fuse-lookups
SELECT a.amount, b.sold FROM upload u
LEFT JOIN sale a ON a.id = u.item AND a.shop = 1 LEFT JOIN sale b ON b.id = u.item AND b.shop = 2

-- +fuse-lookups
SELECT id FROM shop h WHERE EXISTS (SELECT 1 FROM sale WHERE shop = h.id AND item = 1)
AND NOT EXISTS (SELECT 1 FROM sale WHERE shop = h.id AND item = 2)

-- -fuse-lookups
SELECT a.amount, b.sold FROM shop h
LEFT JOIN sale a ON a.shop = h.id AND a.item = 1 LEFT JOIN sale b ON b.shop = h.id AND b.item = 2

-- +fuse-union-branches
SELECT id, 1 FROM sale WHERE item < 5 UNION ALL SELECT id, 2 FROM sale WHERE item > 9

-- +fuse-union-branches
SELECT 1, COUNT(*) FROM sale WHERE item < 5 UNION ALL SELECT 2, COUNT(*) FROM sale WHERE shop = 9

-- +share-repeated-query
SELECT a.shop FROM (SELECT shop, COUNT(*) AS n FROM sale GROUP BY shop) a
JOIN (SELECT shop, COUNT(*) AS n FROM sale GROUP BY shop) b ON a.n < b.n

-- -share-repeated-query
SELECT a.shop FROM (SELECT shop, COUNT(*) AS n FROM sale WHERE RANDOM(1, 9) = 1 GROUP BY shop) a
JOIN (SELECT shop, COUNT(*) AS n FROM sale WHERE RANDOM(1, 9) = 1 GROUP BY shop) b ON a.n < b.n

-- +fuse-aggregates
SELECT h.id, b.total FROM shop h
LEFT JOIN (SELECT shop, COUNT(*) AS n FROM sale WHERE item = 1 GROUP BY shop) a ON a.shop = h.id
LEFT JOIN (SELECT shop, SUM(amount) AS total FROM sale WHERE item = 2 GROUP BY shop) b ON b.shop = h.id AND b.total > a.n

-- +fuse-aggregates
SELECT a.shop FROM (SELECT shop, COUNT(sold) AS n FROM sale WHERE item = 1 GROUP BY shop) a
JOIN (SELECT shop, COUNT(sold) AS n FROM sale WHERE item = 2 GROUP BY shop) b ON b.shop = a.shop WHERE a.n / b.n > 2

-- +fuse-union-branches
SELECT 1, shop FROM sale WHERE item = 1 GROUP BY shop HAVING 100 / COUNT(sold) > 1
UNION ALL SELECT 2, shop FROM sale WHERE item = 2 GROUP BY shop

-- +share-totals-of-branches
SELECT 1, shop, COUNT(*) FROM sale WHERE item < 5 GROUP BY shop
UNION ALL SELECT 2, shop, COUNT(*) FROM sale WHERE item > 9 GROUP BY shop
