-- +turn-function-into-range
SELECT id FROM sale WHERE TO_CHAR(sold, 'YYYY-MM') IN ('2026-01', '2026-02', '2026-11') AND item / 100 = 0;

-- +turn-function-into-range +turn-year-into-range +merge-ranges
SELECT id FROM sale WHERE EXTRACT(YEAR FROM sold) = 2024 AND EXTRACT(MONTH FROM sold) = 2;

-- +turn-function-into-range
-- 31 January is the last day that gives 28 February.
SELECT id FROM sale WHERE ADD_MONTHS(sold, 1) = DATE '2026-02-28';

-- +turn-function-into-range
-- The ends of the calendar need no bound, and a date before 1900 is a negative integer.
SELECT id FROM sale WHERE TO_CHAR(sold, 'YYYY') IN ('0001', '9999') OR sold / 10000 = 0;

-- -turn-function-into-range
-- These turn back.
SELECT id FROM sale WHERE EXTRACT(MONTH FROM sold) = 2 AND TO_CHAR(sold, 'DDMMYYYY') > '01022026'
  AND EXTRACT(YEAR FROM sold) * 10 + EXTRACT(MONTH FROM sold) = 20271;

-- -turn-function-into-range
-- Where '-' sorts among digits is the collation's choice, and how a quotient is rounded is not confirmed.
SELECT id FROM sale WHERE TO_CHAR(sold, 'YYYYMM') > '2026-1' AND item / 3.0 = 1;

-- +turn-timestamp-function-into-range
SELECT id FROM sale WHERE TO_CHAR(logged, 'YYYY-MM-DD HH24') = '2026-03-01 23';

-- -turn-timestamp-function-into-range
-- Adding months can swap two times.
SELECT id FROM sale WHERE ADD_MONTHS(logged, 1) > TIMESTAMP '2026-02-28 12:00:00';

-- +turn-date-text-into-range -turn-function-into-range
SELECT id FROM sale WHERE LEFT(CAST(sold AS CHAR(10)), 7) = '2026-11';

-- +turn-period-into-range
SELECT id FROM sale WHERE EXTRACT(YEAR FROM sold) = EXTRACT(YEAR FROM CAST(:due AS DATE))
  AND EXTRACT(MONTH FROM sold) = EXTRACT(MONTH FROM CAST(:due AS DATE));

-- +turn-period-into-range
SELECT id FROM sale WHERE TRUNC(sold, 'Q') >= CAST(:due AS DATE) AND CAST(logged AS DATE) = CAST(:due AS DATE) - 1;

-- +turn-period-into-range
SELECT id FROM sale WHERE ADD_MONTHS(sold, 3) >= CAST(:due AS DATE);

-- +turn-current-period-into-range -turn-period-into-range
-- A plan folds CURRENT_DATE, so a date that is not folded stands for it.
SELECT id FROM sale WHERE CAST(ROUND(1260301) AS DATE) - sold <= 30;

-- +turn-period-into-range -turn-current-period-into-range
SELECT id FROM sale WHERE TRUNC(sold, 'MM') = TRUNC(CAST(ROUND(80991231) AS DATE), 'MM');

-- +turn-period-into-range -turn-current-period-into-range
SELECT id FROM sale WHERE CAST(logged AS DATE) = CAST(ROUND(1260301) AS DATE);

-- -turn-period-into-range
SELECT id FROM sale WHERE EXTRACT(MONTH FROM sold) = EXTRACT(MONTH FROM CAST(:due AS DATE));

-- +drop-case-change
SELECT a.id FROM shop a JOIN shop b ON UPPER(a.city) = LOWER(b.city) WHERE UPPER(a.city) LIKE 'O%';

-- -drop-case-change
SELECT id FROM shop, upload WHERE UPPER(code) = 'A' AND LOWER(upload.city) = 'k';

-- +turn-substring-into-like
SELECT id FROM shop WHERE SUBSTR(city, 1, 2) = 'Os';

-- -turn-substring-into-like
SELECT id FROM shop WHERE SUBSTR(city, 1, 3) = 'Os' OR SUBSTR(city, 1, 2) = 'O ' OR SUBSTR(city, 1, 2) = 'O_';

-- +compare-date-key
SELECT id FROM sale WHERE CAST(item - 19000000 AS DATE) >= CAST(ROUND(1260101) AS DATE)
