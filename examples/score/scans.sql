SELECT p.label, l.scanned_on
FROM post.parcel p JOIN post.scan_log l ON l.parcel_id = p.parcel_id;
