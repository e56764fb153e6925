; Each lane looks for its own key, and so leaves the loop in its own round.
; The counter is the same for all lanes in the loop, and differs between them after it.

define i32 @search(ptr addrspace(1) %items, i32 %key) {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %address = getelementptr i32, ptr addrspace(1) %items, i32 %index
  %item = load i32, ptr addrspace(1) %address
  %next = add i32 %index, 1
  %found = icmp eq i32 %item, %key
  br i1 %found, label %done, label %loop
done:
  ret i32 %index
}
