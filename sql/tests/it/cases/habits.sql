-- What old scripts and reporting tools write.
SELECT (units + 1 (NAMED more)) * 2, more FROM sale WHERE (amount * 2 (NAMED twice)) > 3 AND twice < 9;
SELECT sale_id FROM sale WHERE units IN (1 TO 5) AND amount IN ('$20', '1,000') AND sold_on = {d '2024-01-31'} AND {fn UCASE(code)} = 'A';
SELECT TRUNC(booked_at) - sold_on, X'1F' FROM sale ALL;
UPDATE sale FROM sale s, shop h SET units = 0 WHERE s.shop_id = h.shop_id;
WITH big AS (SELECT MAX(units) AS most FROM sale) SELECT big.most;
CREATE TABLE wide, BLOCKCOMPRESSION = AUTOTEMP (a INTEGER) (a INTEGER, ROW (b INTEGER, c INTEGER) NO AUTO COMPRESS) NO PRIMARY INDEX PARTITION BY COLUMN;
