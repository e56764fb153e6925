; The product of two neighbouring numbers is even, so this returns %base.
define i32 @triangle_parity(i32 %n, i32 %base) {
  %next = add i32 %n, 1
  %product = mul i32 %n, %next
  %odd = and i32 %product, 1
  %result = add i32 %base, %odd
  ret i32 %result
}
