(set-logic ALL)

; A number is an integer that counts the last digit of its type. A date counts days from 0001-01-01, and a timestamp
; or an interval microseconds. A comparison is 0 to 5, for = <> < <= > >=.

; SQL rounds a quotient of integers towards zero, where div leaves a remainder that is never negative.
(define-fun truncated ((a Int) (b Int)) Int
  (ite (>= a 0) (div a b) (- (div (- a) b))))

(define-fun remainder ((a Int) (b Int)) Int
  (ite (>= a 0) (mod a b) (- (mod (- a) b))))

; The nearest integer to a / b. Halves go to the even one.
(define-fun rounded ((a Int) (b Int)) Int
  (let ((quotient (div a b)) (twice (* 2 (mod a b))))
    (ite (or (> twice (abs b)) (and (= twice (abs b)) (= (mod quotient 2) 1)))
      (+ quotient (ite (> b 0) 1 (- 1)))
      quotient)))

; The first day of a year. All that is known of it is that later years start later, so "sat" may be of a calendar
; that is not ours.
(declare-fun new-year (Int) Int)

(define-fun are-in-order ((a Int) (b Int)) Bool
  (and (= (< a b) (< (new-year a) (new-year b))) (= (> a b) (> (new-year a) (new-year b)))))
