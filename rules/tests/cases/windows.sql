-- +window-for-own-groups
SELECT id FROM sale s WHERE sold = (SELECT MAX(sold) FROM sale WHERE shop = s.shop)

-- -window-for-own-groups
SELECT id FROM sale s WHERE sold = (SELECT MAX(sold) FROM sale WHERE shop = s.item)

-- -window-for-own-groups
SELECT id FROM sale s WHERE item < (SELECT COUNT(DISTINCT item) FROM sale WHERE shop = s.shop)

-- +window-for-totals
SELECT shop, total / mean FROM (SELECT shop, SUM(amount) AS total FROM sale GROUP BY shop) a,
(SELECT AVG(amount) AS mean FROM sale WHERE item = 1) b

-- +window-for-neighbour
SELECT a.id, b.amount FROM sale a LEFT JOIN sale b ON b.id = a.id - 1 AND b.shop = a.shop

-- -window-for-neighbour
SELECT a.id, b.amount FROM sale a LEFT JOIN sale b ON b.item = a.item - 1

-- +window-for-running-total
SELECT a.id, SUM(b.amount) FROM sale a JOIN sale b ON b.id <= a.id GROUP BY a.id

-- +window-for-running-total
SELECT id, (SELECT MAX(sold) FROM sale b WHERE b.shop = a.shop AND b.sold < a.sold) FROM sale a

-- +window-for-ordered-subquery
SELECT id FROM sale a WHERE 3 > (SELECT COUNT(*) FROM sale b WHERE b.shop = a.shop AND b.amount > a.amount)

-- -window-for-ordered-subquery
-- Some numbers may be missing.
SELECT id, (SELECT SUM(amount) FROM sale b WHERE b.id BETWEEN a.id - 6 AND a.id) FROM sale a

-- +window-for-ordered-subquery +window-for-found-neighbour
SELECT a.id, b.amount FROM sale a JOIN sale b ON b.id = (SELECT MIN(id) FROM sale c WHERE c.id > a.id)

-- +drop-rank-of-one-row
SELECT RANK() OVER (PARTITION BY id ORDER BY sold) FROM sale
