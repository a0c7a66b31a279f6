-- The customers who have bought nothing.
SELECT c.id
FROM customer c
LEFT JOIN sale s ON s.customer_id = c.id
WHERE s.id IS NULL;
