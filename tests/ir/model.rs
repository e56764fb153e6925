//! What a module says once it is read.

use wavesat::ir::{
    AtomicOrdering, Attribute, CallingConvention, ComdatKind, ConstantKind, Flags, Function, Global, Instruction,
    Linkage, Module, Op, Value, Visibility,
};
use wavesat::ops::Bits;

use crate::{DEBUG, INSTRUCTIONS, MODULE, read};

/// The first instruction whose text starts so, and its function.
fn find<'m>(module: &'m Module, start: &str) -> (&'m Function, &'m Instruction) {
    let mut all =
        module.definitions().flat_map(|function| function.instructions.iter().map(move |each| (function, each)));
    all.find(|(_, instruction)| module.text(instruction.span).starts_with(start)).unwrap()
}

#[test]
fn a_module_can_be_shared_between_threads() {
    let module = read(INSTRUCTIONS);
    let triple = std::thread::scope(|scope| scope.spawn(|| module.triple()).join().unwrap());
    assert_eq!(triple, Some("amdgcn-amd-amdhsa"));
}

#[test]
fn literals_have_their_exact_bits() {
    let cases = [
        ("i8 -1", 0xff),
        ("i8 300", 44),
        ("i16 u0xFF", 0xff),
        ("i16 s0x00FF", 0xffff),
        ("i16 s0x0", 0),
        ("i128 -170141183460469231731687303715884105728", 1 << 127),
        ("half -2.0", 0xc000),
        ("half 0x3E70000000000000", 1),
        ("bfloat 0xR3F80", 0x3f80),
        ("float -0.0", 0x8000_0000),
        ("float 0x36A0000000000000", 1),
        ("float 0xFFF0000020000000", 0xff80_0001),
        ("float 0x7FF8000000000000", 0x7fc0_0000),
        ("float 0x7FF0000000000000", 0x7f80_0000),
        ("double 1.000000e-01", 0x3fb9_9999_9999_999a),
        ("x86_fp80 0xK3FFF8000000000000000", 0x3fff_8000 << 48),
        ("fp128 0xL00000000000000013FFF000000000000", 0x3fff << 112 | 1),
        ("<2 x i8> <i8 1, i8 2>", 0x0201),
        ("<3 x i4> splat (i4 5)", 0x555),
        ("<2 x float> zeroinitializer", 0),
    ];
    for (text, expected) in cases {
        let module = read(&format!("@g = global {text}"));
        let bits = module.constant_bits(module.variables()[0].initializer.unwrap());
        assert_eq!(bits.and_then(|bits| bits.to_u128()), Some(expected), "{text}");
    }
}

#[test]
fn types_print_as_written_and_lie_as_on_amdgpu() {
    let cases: [(&str, u64, u64, &[u64]); 9] = [
        ("i1", 1, 1, &[]),
        ("i24", 4, 4, &[]),
        ("i128", 16, 8, &[]),
        ("ptr addrspace(3)", 4, 4, &[]),
        ("<3 x float>", 16, 16, &[]),
        ("<5 x i16>", 16, 16, &[]),
        ("[3 x <3 x i8>]", 12, 4, &[]),
        ("{ i8, double, half }", 24, 8, &[0, 8, 16]),
        ("<{ i8, ptr, {} }>", 9, 1, &[0, 1, 9]),
    ];
    for (text, size, align, offsets) in cases {
        let module = read(&format!("@g = global {text} undef"));
        let ty = module.variables()[0].ty;
        let layout = module.layout(ty).unwrap();
        assert_eq!(module.display_type(ty).to_string(), text);
        assert_eq!((layout.size, layout.align, &*layout.field_offsets), (size, align, offsets), "{text}");
    }
}

#[test]
fn a_stated_layout_replaces_the_default() {
    let module = read("target datalayout = \"E-p:32:32-p1:64:64:64:32\"\n@g = global { i8, i64 } undef");
    let layout = module.data_layout();
    assert!(layout.big_endian);
    assert_eq!([layout.pointer_width(3), layout.pointer_width(1), layout.index_width(1)], [32, 64, 32]);
    assert_eq!(*module.layout(module.variables()[0].ty).unwrap().field_offsets, [0, 4]);
}

#[test]
fn symbols_keep_how_they_link() {
    let module = read(MODULE);
    let resolver = &module.function("resolver").unwrap().symbol;
    assert_eq!((resolver.linkage, resolver.align, resolver.dso_local), (Linkage::Internal, Some(16), true));
    assert_eq!((resolver.section.as_deref(), resolver.comdat.as_deref()), (Some(".text.r"), Some("shared")));
    assert_eq!(module.comdat("big one"), Some(ComdatKind::Largest));

    let text = &module.variables()[0];
    assert!(text.symbol.numbered && text.constant);
    assert_eq!(module[text.initializer.unwrap()].kind, ConstantKind::Bytes((*b"a\n\\b\0").into()));

    let ConstantKind::Global(aliased) = module[module.aliases()[0].target].kind else { panic!("not a global") };
    let Global::Variable(shared) = module.global(aliased) else { panic!("not a variable") };
    assert_eq!((&*shared.symbol.name, shared.symbol.visibility), ("shared", Visibility::Hidden));
}

#[test]
fn attributes_include_their_groups() {
    let module = read(MODULE);
    let resolver = &module.function("resolver").unwrap().attributes;
    assert_eq!((resolver.string("frame-pointer"), resolver.string("bare")), (Some("all"), Some("")));
    assert!(resolver.has("noinline") && !resolver.has("nounwind"));
    assert!(resolver.iter().any(|each| *each == Attribute::Other("memory", "read, argmem: readwrite".into())));

    let annotated = module.function("annotated").unwrap();
    let range = annotated.return_attributes.range().unwrap();
    assert!(range.contains(&Bits::new(32, 9)) && !range.contains(&Bits::new(32, 10)));
    let by_value = &annotated.parameters[0].attributes;
    assert_eq!(module.display_type(by_value.ty("byval").unwrap()).to_string(), "%outer");
    assert_eq!(by_value.number("align"), Some(8));
    assert_eq!(annotated.parameters[2].attributes.nofpclass(), 0x203);
}

#[test]
fn instructions_keep_their_details() {
    let module = read(INSTRUCTIONS);
    let get = |start| find(&module, start).1;
    assert_eq!(get("%add = add").flags, Flags::NUW | Flags::NSW);
    assert!(get("%add = fadd").flags.contains(Flags::NNAN | Flags::CONTRACT));
    assert!(get("%field").flags.contains(Flags::NUSW) && !get("%spread").flags.contains(Flags::INBOUNDS));
    assert_eq!(module.display_type(get("%spread").ty).to_string(), "<2 x ptr addrspace(1)>");
    assert_eq!([get("%div"), get("%rem")].map(|each| module.fpmath(each)), [Some(2.5), None]);
    assert_eq!(module.ranges(get("%bounded")).map(|range| range.end.low_u64()).collect::<Vec<_>>(), [10, 30]);
    assert_eq!(module.shuffle_mask(get("%mixed")).collect::<Vec<_>>(), [Some(7), None, Some(0)]);

    let aligns = ["%plain", "%bounded", "store double", "%old"].map(|start| get(start).op.access().unwrap().align);
    assert_eq!(aligns, [16, 2, 8, 8]);
    assert!(matches!(get("%slots").op, Op::Alloca { align: 2, .. }));
    let seen = get("%seen").op.access().unwrap();
    assert_eq!((seen.ordering, &*seen.scope), (Some(AtomicOrdering::Acquire), "agent"));

    let indirect = get("%a = notail");
    let call = indirect.call().unwrap();
    assert_eq!((call.convention, indirect.arguments().len()), (CallingConvention::Fast, 1));
    assert_eq!(indirect.operands[call.bundles[0].1.clone()].last(), Some(&Value::Argument(0)));
    assert_eq!(module.metadata_string(get("%c = call").arguments()[2]), Some("round.upward"));
}

#[test]
fn names_used_before_their_definition_are_resolved() {
    let module = read(INSTRUCTIONS);
    let (function, phi) = find(&module, "%i = phi");
    let (Value::Instruction(next), from) = phi.incoming().last().unwrap() else { panic!("not an instruction") };
    assert_eq!((module.text(function[next].span), &*function[from].name), ("%next = add i32 %i, 1", "loop"));
    let targets: Vec<_> = find(&module, "switch").1.labels.iter().map(|&block| &*function[block].name).collect();
    assert_eq!(targets, ["loop", "the end", "the end", "computed"]);
}

#[test]
fn spans_cover_operands_and_debug_uses() {
    let module = read(INSTRUCTIONS);
    let (function, compare) = find(&module, "%lanes");
    assert_eq!([0, 1].map(|at| module.text(function.operand_span(compare, at))), ["%v", "splat (half 0xH3800)"]);

    let module = read(DEBUG);
    let (function, sum) = find(&module, "%sum");
    assert_eq!(module.text(sum.span), "%sum = add i32 %x, %x, !dbg !7");
    let &(value, span) = function.metadata_uses.last().unwrap();
    assert!(matches!(value, Value::Instruction(id) if function[id].span == sum.span));
    assert_eq!(module.text(span), "%sum");
}

#[test]
fn handwritten_code_may_leave_out_names_and_declarations() {
    let module = read(
        "define i8 @f(i32, i8* /* outdated */) {
           call i32 @llvm.ctpop(i32 %0)
           br label %4
           %7 = trunc i32 %3 to i8
           call i8 @llvm.ctpop(i8 %7)
           ret i8 %8
         }",
    );
    let function = &module.functions()[0];
    assert_eq!(function.blocks.iter().map(|block| &*block.name).collect::<Vec<_>>(), ["2", "4"]);
    let callees = function.instructions.iter().filter_map(|call| module.callee(call));
    let types: Vec<_> = callees.map(|callee| module.display_type(callee.ty).to_string()).collect();
    assert_eq!(types, ["i32 (i32)", "i8 (i8)"]);
}

#[test]
fn intrinsics_are_named_without_their_type_suffixes() {
    let cases = [
        ("llvm.amdgcn.frexp.exp.i32.f32", Some("amdgcn.frexp.exp")),
        ("llvm.fma.v2bf16", Some("fma")),
        ("llvm.memcpy.p1.p3i8.i64", Some("memcpy")),
        ("llvm.masked.load.nxv4i32.p0", Some("masked.load")),
        ("llvm.amdgcn.mul.i24.i32", Some("amdgcn.mul.i24")),
        ("llvm.amdgcn.cvt.pk.u8.f32", Some("amdgcn.cvt.pk.u8.f32")),
        ("llvm.amdgcn.fdot2.f32.bf16", Some("amdgcn.fdot2.f32.bf16")),
        ("llvm.convert.to.fp16.f32", Some("convert.to.fp16")),
        ("llvm_fma.f32", None),
    ];
    for (name, base) in cases {
        assert_eq!(read(&format!("declare void @{name}()")).functions()[0].intrinsic(), base);
    }
}
