SELECT id
FROM customer
WHERE NOT EXISTS (SELECT 1 FROM sale WHERE sale.customer_id = customer.id);
