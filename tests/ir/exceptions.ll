; Both models of exception handling.
declare i32 @may_throw()
declare i32 @personality(...)
declare i32 @__CxxFrameHandler3(...)

define i32 @landing() personality ptr @personality {
entry:
  %value = invoke i32 @may_throw() to label %done unwind label %pad
done:
  %merged = phi i32 [ %value, %entry ]
  %sum = add i32 %merged, %value
  ret i32 %sum
pad:
  %caught = landingpad { ptr, i32 } cleanup catch ptr null filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught
}

define void @funclets() personality ptr @__CxxFrameHandler3 {
entry:
  invoke i32 @may_throw() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %catch = catchpad within %switch [ptr null, i32 64, ptr null]
  catchret from %catch to label %done
cleanup:
  %clean = cleanuppad within none []
  call i32 @may_throw() [ "funclet"(token %clean) ]
  cleanupret from %clean unwind to caller
done:
  ret void
}
