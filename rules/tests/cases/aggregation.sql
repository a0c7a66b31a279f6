-- +drop-grouping-by-key
SELECT id, COUNT(item), SUM(amount) FROM sale GROUP BY id;

-- -drop-grouping-by-key
SELECT COUNT(*) FROM sale WHERE id = 1;

-- +drop-distinct-by-key
SELECT shop, COUNT(DISTINCT id), COUNT(DISTINCT item) FROM sale GROUP BY shop;

-- +group-before-join
SELECT p.city, SUM(s.amount), COUNT(*) FROM sale s JOIN shop p ON p.id = s.shop GROUP BY p.city;

-- -group-before-join
SELECT p.city, COUNT(DISTINCT s.item) FROM sale s JOIN shop p ON p.id = s.shop GROUP BY p.city;

-- +group-only-joined-keys
SELECT id FROM shop p WHERE city = 'Oslo' AND size < (SELECT AVG(amount) FROM sale s WHERE s.shop = p.id);

-- +push-filter-below-grouping
SELECT shop, SUM(RANDOM(1, 9)) FROM sale GROUP BY shop HAVING shop = 5;

-- +group-before-join
SELECT p.id, COUNT(s.item), COUNT(*) FROM shop p LEFT JOIN sale s ON s.shop = p.id GROUP BY p.id;

-- +group-before-join
SELECT s.item, SUM(s.amount), COUNT(u.ref) FROM sale s JOIN upload u ON u.item = s.item GROUP BY s.item;

-- +group-before-join
SELECT DISTINCT p.city, s.item FROM sale s JOIN shop p ON p.id = s.shop;

-- -group-before-join
SELECT p.id, SUM(COALESCE(s.amount, 1)) FROM shop p LEFT JOIN sale s ON s.shop = p.id GROUP BY p.id;

-- +group-before-all-joins
SELECT p.city, SUM(s.amount) FROM sale s JOIN shop p ON p.id = s.shop JOIN shop q ON q.id = s.item GROUP BY p.city;

-- +group-union-branches
SELECT item, COUNT(*) FROM (SELECT item FROM sale UNION ALL SELECT item FROM upload) u GROUP BY item;
