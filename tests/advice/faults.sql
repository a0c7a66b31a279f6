-- charset-mismatch
SELECT parcel_id, label FROM parcel WHERE route IN (SELECT route FROM closed_route);
-- type-mismatch
SELECT s.name, c.amount FROM sender s JOIN claim c ON c.sender_no = s.sender_id;
-- type-mismatch
SELECT amount FROM claim WHERE sender_no = 4711;
-- join-expression
SELECT p.label, s.name FROM sender s LEFT JOIN parcel p ON p.parcel_id = CASE WHEN s.country = 'DE' THEN s.sender_id END;
-- skewed-redistribution
SELECT p.parcel_id, c.name FROM parcel p LEFT JOIN courier c ON c.courier_id = p.courier_id WHERE p.sent_on > DATE '2024-06-30';
-- partition-probing
SELECT label FROM parcel WHERE parcel_id = 7;
-- lost-partition-elimination
SELECT SUM(grams) FROM parcel WHERE EXTRACT(YEAR FROM sent_on) = 2024;
-- cartesian-product
SELECT s.name, c.amount FROM sender s, claim c WHERE s.country = 'IS';
-- large-product-join
SELECT s.name, c.amount FROM sender s JOIN claim c ON c.sender_id = s.sender_id OR c.parcel_id = s.sender_id;
-- alias-misuse
SELECT s.name FROM sender s WHERE sender.country = 'IS';
-- redundant-table
SELECT DISTINCT s.country FROM sender s LEFT JOIN claim c ON c.sender_id = s.sender_id;
-- missing-statistics
SELECT s.name FROM sender s JOIN courier c ON c.courier_id = s.agent_id;
-- stale-statistics
SELECT parcel_id FROM claim WHERE amount > 800;
-- skewed-table
SELECT AVG(seconds_held) FROM call_log;
-- partly-used-index
SELECT remark FROM scan WHERE parcel_id = 7;
-- large-table-moved
SELECT c.name, p.label FROM courier c FULL JOIN parcel p ON p.sender_id = c.courier_id;
-- not-in-nullable
SELECT name FROM sender WHERE (sender_id, agent_id) NOT IN (SELECT sender_id, sender_id FROM claim);
-- missing-transitive-term
SELECT s.name, p.label FROM sender s LEFT JOIN parcel p ON p.sender_id = s.sender_id WHERE s.sender_id MOD 4 = 3;
