SELECT worth FROM voucher WHERE UPPER(code) = 'SPRING-00417';
