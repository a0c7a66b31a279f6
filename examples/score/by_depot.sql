SELECT depot_id, SUM(grams) FROM post.parcel GROUP BY 1;
