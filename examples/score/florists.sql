SELECT p.label, s.company
FROM post.parcel p JOIN post.sender s ON s.sender_id = p.sender_id
WHERE s.trade = 'florist';
