; A 64-bit sum, on a machine whose additions have 32 bits. Split into words, its low half adds 0 and cannot carry.

define i64 @segment_address(i64 %base, i32 %segment) {
  %wide = zext i32 %segment to i64
  %offset = shl i64 %wide, 32
  %address = add i64 %base, %offset
  ret i64 %address
}
