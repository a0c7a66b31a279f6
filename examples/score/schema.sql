CREATE MULTISET TABLE post.parcel (
  parcel_id BIGINT NOT NULL,
  depot_id INTEGER NOT NULL,
  sender_id INTEGER NOT NULL,
  grams INTEGER,
  label CHAR(60)
) PRIMARY INDEX (parcel_id);

CREATE MULTISET TABLE post.scan_log (
  parcel_id BIGINT NOT NULL,
  scanned_on DATE NOT NULL,
  outcome CHAR(8)
) PRIMARY INDEX (parcel_id);

CREATE MULTISET TABLE post.sender (
  sender_id INTEGER NOT NULL,
  trade CHAR(12),
  company CHAR(40)
) UNIQUE PRIMARY INDEX (sender_id);
