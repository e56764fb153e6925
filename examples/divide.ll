; The hardware has no integer division. This becomes a float reciprocal, refined with carries in register pairs.

define i64 @divide(i64 %dividend, i64 %divisor) {
  %quotient = udiv i64 %dividend, %divisor
  ret i64 %quotient
}
