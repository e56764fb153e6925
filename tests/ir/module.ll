; Everything that can stand outside a function.
source_filename = "module.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

module asm ".globl marker"

%outer = type { %"inner type", [2 x %0], ptr }
%"inner type" = type <{ i8, i32 }>
%0 = type {}
%hidden = type opaque
%quad = type <4 x float>

$shared = comdat any
$"big one" = comdat largest

@0 = private unnamed_addr constant [5 x i8] c"a\0A\\b\00", align 1
@shared = linkonce_odr hidden global i32 -7, comdat, align 4
@"with space" = weak global i64 u0xFF, section ".data.x", partition "p", comdat($"big one"), !note !1
@tls = dso_local thread_local(initialexec) global i8 s0x80, no_sanitize_address #1
@far = external addrspace(1) externally_initialized global %hidden, code_model "large"
@maybe = extern_weak global i32
@tentative = common global [1000000000000 x i8] zeroinitializer
@nested = global %outer { %"inner type" <{ i8 1, i32 2 }>, [2 x %0] [%0 {}, %0 undef], ptr @later }
@floats = global { half, bfloat, float, double } { half 0xH3C00, bfloat 0xR3F80, float 1.500000e+00, double 0x7FF8000000000000 }
@wide = global { x86_fp80, fp128, ppc_fp128 } { x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000003FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000000 }
@lanes = global %quad splat (float 2.0)
@mixed = global <2 x i1> <i1 true, i1 poison>
@element = global ptr getelementptr inbounds nuw inrange(-8, 8) (%outer, ptr @nested, i64 0, i32 2)
@offset = global i32 trunc (i64 sub nuw (i64 ptrtoint (ptr @shared to i64), i64 ptrtoaddr (ptr @later to i64)) to i32)
@flat = global ptr addrspacecast (ptr addrspace(1) @far to ptr)
@fixed = global ptr inttoptr (i64 xor (i64 4096, i64 1) to ptr)
@lane = global i32 extractelement (<2 x i32> bitcast (i64 1 to <2 x i32>), i32 0)
@moved = global <2 x i8> shufflevector (<2 x i8> insertelement (<2 x i8> undef, i8 1, i32 0), <2 x i8> poison, <2 x i32> zeroinitializer)
@wrapped = global [3 x ptr] [ptr dso_local_equivalent @resolver, ptr no_cfi @resolver, ptr ptrauth (ptr @shared, i32 0)]
@target = global ptr blockaddress(@resolver, %exit)
@later = internal global ptr null
@llvm.used = appending global [1 x ptr] [ptr @later], section "llvm.metadata"

@other_name = weak alias i32, ptr @shared
@into = alias i8, getelementptr (i8, ptr @other_name, i64 1)
@picked = ifunc void (), ptr @resolver

define internal ptr @resolver() unnamed_addr #0 section ".text.r" comdat($shared) align 16 gc "shadow-stack" prefix i32 1 prologue i8 -112 !note !0 {
  br label %exit
exit:
  ret ptr null
}

declare !note !0 x86_vectorcallcc noundef range(i32 0, 10) i32 @annotated(ptr byval(%outer) align 8, ptr captures(address, ret: provenance) dereferenceable(4) initializes((0, 4)), float nofpclass(nan pinf), i8 signext "key"="value") nounwind uwtable(sync) allocsize(3)
declare cc 10 void @numbered()
declare i32 @printf(ptr, ...)
declare void @handle(target("spirv.Image", void, 1, 0), <vscale x 4 x i32>, ptr addrspace("A"))

attributes #0 = { noinline alignstack=16 memory(read, argmem: readwrite) vscale_range(1,16) "frame-pointer"="all" "bare" }
attributes #1 = { "bss-section"=".bss.x" }

!named = !{!0, !1}
!0 = !{}
!1 = distinct !{!1, null, !"text", i32 1, ptr @shared, !{!2}}
!2 = !GenericDINode(tag: DW_TAG_entry_point, header: "h", operands: {!0, null})

^0 = module: (path: "module.o", hash: (0, 0, 0, 0, 0))
^1 = flags: 8
