; Debug information, which is read and dropped.
define i32 @twice(i32 %x) !dbg !3 {
  %slot = alloca i32, align 4, !DIAssignID !9
    #dbg_declare(ptr %slot, !6, !DIExpression(), !7)
    #dbg_assign(i32 poison, !10, !DIExpression(), !9, ptr %slot, !DIExpression(), !7)
    #dbg_value(!DIArgList(i32 %x, i32 %sum), !6, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !7)
  %sum = add i32 %x, %x, !dbg !7
    #dbg_label(!8, !7)
  ret i32 %sum, !dbg !DILocation(line: 3, column: 1, scope: !3)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, emissionKind: FullDebug)
!1 = !DIFile(filename: "twice.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "twice", file: !1, type: !4, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, templateParams: !{!11})
!4 = !DISubroutineType(types: !{!5, null})
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DILocalVariable(name: "x", arg: 1, scope: !3, type: !5)
!7 = !DILocation(line: 2, column: 10, scope: !3)
!8 = !DILabel(scope: !3, name: "out", file: !1, line: 3)
!9 = distinct !DIAssignID()
!10 = !DILocalVariable(name: "y", scope: !3, type: !5)
!11 = !DITemplateValueParameter(name: "N", type: !5, value: i32 -2)
