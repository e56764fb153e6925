//! Intrinsics: where the base name ends, and the signatures of those that are known.
//!
//! One that is not listed here is read with any signature, so list each whose operands other code relies on.

use std::ops::Range;
use std::sync::LazyLock;

use hashbrown::HashMap;
use smallvec::SmallVec;

use self::Pattern::{Choice, Exactly, Immediate, Lanes, Pair, Scalar, Vector};
use super::{Signature, Type, TypeId, Types};

/// The types that a result or a parameter may have.
#[derive(Clone, Copy)]
pub(super) enum Pattern {
    Exactly(TypeId),
    /// A scalar of this class, the same wherever the variable occurs in the signature.
    Scalar(Class, Variable),
    /// The inner scalar or a vector of it. All such patterns in a signature have the same lanes.
    Lanes(&'static Pattern),
    /// A vector of this many of the inner scalar.
    Vector(u32, &'static Pattern),
    /// A struct of two fields.
    Pair(&'static Pattern, &'static Pattern),
    /// The inner pattern, and a call must pass a number rather than a computed value.
    Immediate(&'static Pattern),
    /// Metadata, and a call must pass one of these strings, which spaces separate.
    Choice(&'static str),
}

#[derive(Clone, Copy)]
pub(super) enum Class {
    Int,
    Float,
    Pointer,
    Any,
}

type Variable = usize;

const VOID: Pattern = Exactly(TypeId::VOID);
const I1: Pattern = Exactly(TypeId::I1);
const I8: Pattern = Exactly(TypeId::I8);
const I16: Pattern = Exactly(TypeId::I16);
const I32: Pattern = Exactly(TypeId::I32);
const I64: Pattern = Exactly(TypeId::I64);
const F16: Pattern = Exactly(TypeId::HALF);
const F32: Pattern = Exactly(TypeId::FLOAT);
const METADATA: Pattern = Exactly(TypeId::METADATA);
const INT: Pattern = Scalar(Class::Int, 0);
const OTHER_INT: Pattern = Scalar(Class::Int, 1);
const FLOAT: Pattern = Scalar(Class::Float, 2);
const PTR: Pattern = Scalar(Class::Pointer, 3);
const OTHER_PTR: Pattern = Scalar(Class::Pointer, 4);
const ANY: Pattern = Scalar(Class::Any, 5);
const VARIABLES: usize = 6;
const BOOLS: Pattern = Lanes(&I1);
const INTS: Pattern = Lanes(&INT);
const OTHER_INTS: Pattern = Lanes(&OTHER_INT);
const FLOATS: Pattern = Lanes(&FLOAT);
const IMM1: Pattern = Immediate(&I1);
const IMM32: Pattern = Immediate(&I32);
const ROUNDING: Pattern =
    Choice("round.dynamic round.tonearest round.tonearestaway round.downward round.upward round.towardzero");
const EXCEPTIONS: Pattern = Choice("fpexcept.ignore fpexcept.maytrap fpexcept.strict");
const PREDICATE: Pattern = Choice("oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno");

/// A result and its parameters.
type Form = (Pattern, &'static [Pattern]);

/// Each prefix, and the names after it that have each form. A name may have several, older ones among them.
const FORMS: &[(&str, &[(&str, Form)])] = &[
    ("", GENERIC),
    ("vector.reduce.", REDUCTIONS),
    ("experimental.constrained.", CONSTRAINED),
    ("amdgcn.", AMDGCN),
    ("x86.", X86),
    ("", OTHER_TARGETS),
];

const GENERIC: &[(&str, Form)] = &[
    ("bitreverse bswap ctpop", (INTS, &[INTS])),
    ("abs ctlz cttz", (INTS, &[INTS, IMM1])),
    ("smax smin umax umin sadd.sat ssub.sat sshl.sat uadd.sat usub.sat ushl.sat expect", (INTS, &[INTS, INTS])),
    ("fshl fshr", (INTS, &[INTS, INTS, INTS])),
    ("scmp ucmp", (OTHER_INTS, &[INTS, INTS])),
    ("sadd.with.overflow ssub.with.overflow smul.with.overflow", (Pair(&INTS, &BOOLS), &[INTS, INTS])),
    ("uadd.with.overflow usub.with.overflow umul.with.overflow", (Pair(&INTS, &BOOLS), &[INTS, INTS])),
    ("smul.fix smul.fix.sat umul.fix umul.fix.sat", (INTS, &[INTS, INTS, IMM32])),
    ("sdiv.fix sdiv.fix.sat udiv.fix udiv.fix.sat", (INTS, &[INTS, INTS, IMM32])),
    ("fabs canonicalize ceil floor trunc round roundeven rint nearbyint arithmetic.fence", (FLOATS, &[FLOATS])),
    ("sqrt exp exp2 exp10 log log2 log10 sin cos tan asin acos atan sinh cosh tanh", (FLOATS, &[FLOATS])),
    ("copysign minnum maxnum minimum maximum minimumnum maximumnum pow atan2", (FLOATS, &[FLOATS, FLOATS])),
    ("fma fmuladd", (FLOATS, &[FLOATS, FLOATS, FLOATS])),
    ("powi", (FLOATS, &[FLOATS, INT])),
    ("ldexp", (FLOATS, &[FLOATS, INTS])),
    ("frexp", (Pair(&FLOATS, &INTS), &[FLOATS])),
    ("modf sincos", (Pair(&FLOATS, &FLOATS), &[FLOATS])),
    ("is.fpclass", (BOOLS, &[FLOATS, IMM32])),
    ("fptosi.sat fptoui.sat lrint llrint lround llround", (INTS, &[FLOATS])),
    ("convert.to.fp16", (I16, &[FLOAT])),
    ("convert.from.fp16", (FLOAT, &[I16])),
    ("assume", (VOID, &[I1])),
    ("trap debugtrap donothing sideeffect", (VOID, &[])),
    ("is.constant", (I1, &[ANY])),
    ("get.active.lane.mask", (BOOLS, &[INT, INT])),
    ("launder.invariant.group strip.invariant.group", (PTR, &[PTR])),
    ("masked.load", (Lanes(&ANY), &[PTR, BOOLS, Lanes(&ANY)])),
    ("masked.load", (Lanes(&ANY), &[PTR, IMM32, BOOLS, Lanes(&ANY)])),
    ("ptrmask", (Lanes(&PTR), &[Lanes(&PTR), INTS])),
    ("lifetime.start lifetime.end", (VOID, &[PTR])),
    ("lifetime.start lifetime.end", (VOID, &[I64, PTR])),
    ("memcpy memcpy.inline memmove", (VOID, &[PTR, OTHER_PTR, INT, IMM1])),
    ("memset memset.inline", (VOID, &[PTR, I8, INT, IMM1])),
    ("read_register", (INT, &[METADATA])),
    ("readcyclecounter readsteadycounter", (I64, &[])),
];

const REDUCTIONS: &[(&str, Form)] = &[
    ("add mul and or xor smax smin umax umin", (INT, &[INTS])),
    ("fmax fmin fmaximum fminimum", (FLOAT, &[FLOATS])),
    ("fadd fmul", (FLOAT, &[FLOAT, FLOATS])),
];

const CONSTRAINED: &[(&str, Form)] = &[
    ("ceil floor trunc round roundeven", (FLOATS, &[FLOATS, EXCEPTIONS])),
    ("rint nearbyint sqrt", (FLOATS, &[FLOATS, ROUNDING, EXCEPTIONS])),
    ("fadd fsub fmul fdiv frem", (FLOATS, &[FLOATS, FLOATS, ROUNDING, EXCEPTIONS])),
    ("fma fmuladd", (FLOATS, &[FLOATS, FLOATS, FLOATS, ROUNDING, EXCEPTIONS])),
    ("fcmp fcmps", (BOOLS, &[FLOATS, FLOATS, PREDICATE, EXCEPTIONS])),
];

const AMDGCN: &[(&str, Form)] = &[
    ("rcp rsq rsq.clamp sqrt exp2 log log.clamp sin cos fract frexp.mant", (FLOATS, &[FLOATS])),
    ("frexp.exp", (INTS, &[FLOATS])),
    ("class", (I1, &[FLOAT, I32])),
    ("trig.preop", (FLOATS, &[FLOATS, I32])),
    ("fmed3 div.fixup fmad.ftz", (FLOATS, &[FLOATS, FLOATS, FLOATS])),
    ("div.scale", (Pair(&FLOATS, &I1), &[FLOATS, FLOATS, IMM1])),
    ("div.fmas", (FLOATS, &[FLOATS, FLOATS, FLOATS, I1])),
    ("rcp.legacy rsq.legacy", (F32, &[F32])),
    ("fmul.legacy fdiv.fast", (F32, &[F32, F32])),
    ("fma.legacy cubeid cubema cubesc cubetc", (F32, &[F32, F32, F32])),
    ("cvt.pkrtz", (Vector(2, &F16), &[F32, F32])),
    ("cvt.pknorm.i16 cvt.pknorm.u16", (Vector(2, &I16), &[F32, F32])),
    ("cvt.pk.i16 cvt.pk.u16", (Vector(2, &I16), &[I32, I32])),
    ("cvt.pk.u8.f32", (I32, &[F32, I32, I32])),
    ("fdot2", (F32, &[Vector(2, &F16), Vector(2, &F16), F32, IMM1])),
    ("sdot2 udot2", (I32, &[Vector(2, &I16), Vector(2, &I16), I32, IMM1])),
    ("sdot4 udot4 sdot8 udot8", (I32, &[I32, I32, I32, IMM1])),
    ("sudot4 sudot8", (I32, &[IMM1, I32, IMM1, I32, I32, IMM1])),
    ("sffbh s.wqm s.quadmask", (INTS, &[INTS])),
    ("s.bitreplicate", (I64, &[I32])),
    ("sbfe ubfe", (INTS, &[INTS, I32, I32])),
    ("mul.i24 mul.u24", (INT, &[I32, I32])),
    ("mulhi.i24 mulhi.u24 mbcnt.lo mbcnt.hi ds.permute ds.bpermute", (I32, &[I32, I32])),
    ("perm lerp alignbyte sad.u8 sad.hi.u8 sad.u16 msad.u8", (I32, &[I32, I32, I32])),
    ("workitem.id.x workitem.id.y workitem.id.z workgroup.id.x workgroup.id.y workgroup.id.z", (I32, &[])),
    ("wavefrontsize groupstaticsize", (I32, &[])),
    ("dispatch.id s.memtime s.memrealtime s.getpc", (I64, &[])),
    ("dispatch.ptr implicitarg.ptr kernarg.segment.ptr queue.ptr", (PTR, &[])),
    ("is.shared is.private", (I1, &[Exactly(TypeId::PTR)])),
    ("s.barrier wave.barrier endpgm unreachable", (VOID, &[])),
    ("s.sleep s.waitcnt", (VOID, &[IMM32])),
    ("s.sendmsg", (VOID, &[IMM32, I32])),
    ("ballot", (INT, &[I1])),
    ("inverse.ballot", (I1, &[INT])),
    ("icmp", (INT, &[OTHER_INTS, OTHER_INTS, IMM32])),
    ("fcmp", (INT, &[FLOATS, FLOATS, IMM32])),
    ("readfirstlane", (ANY, &[ANY])),
    ("readlane", (ANY, &[ANY, I32])),
    ("writelane", (ANY, &[ANY, I32, ANY])),
    ("ds.swizzle", (I32, &[I32, IMM32])),
    ("mov.dpp", (INTS, &[INTS, IMM32, IMM32, IMM32, IMM1])),
    ("update.dpp", (ANY, &[ANY, ANY, IMM32, IMM32, IMM32, IMM1])),
    ("wave.reduce.umin wave.reduce.umax wave.reduce.min wave.reduce.max", (ANY, &[ANY, IMM32])),
    ("wave.reduce.add wave.reduce.sub wave.reduce.and wave.reduce.or wave.reduce.xor", (ANY, &[ANY, IMM32])),
    ("wave.reduce.fadd wave.reduce.fsub wave.reduce.fmin wave.reduce.fmax", (ANY, &[ANY, IMM32])),
    ("set.inactive", (ANY, &[ANY, ANY])),
    ("strict.wwm wwm", (ANY, &[ANY])),
];

const SINGLES: Pattern = Vector(4, &F32);
const DOUBLES: Pattern = Vector(2, &Exactly(TypeId::DOUBLE));

const X86: &[(&str, Form)] = &[
    ("sse.cvtss2si sse.cvttss2si", (I32, &[SINGLES])),
    ("sse.cvtss2si64 sse.cvttss2si64", (I64, &[SINGLES])),
    ("sse2.cvtsd2si sse2.cvttsd2si", (I32, &[DOUBLES])),
    ("sse2.cvtsd2si64 sse2.cvttsd2si64", (I64, &[DOUBLES])),
    ("avx512.cvttss2si avx512.cvttss2usi avx512.vcvtss2si32 avx512.vcvtss2usi32", (I32, &[SINGLES, IMM32])),
    ("avx512.cvttss2si64 avx512.cvttss2usi64 avx512.vcvtss2si64 avx512.vcvtss2usi64", (I64, &[SINGLES, IMM32])),
    ("avx512.cvttsd2si avx512.cvttsd2usi avx512.vcvtsd2si32 avx512.vcvtsd2usi32", (I32, &[DOUBLES, IMM32])),
    ("avx512.cvttsd2si64 avx512.cvttsd2usi64 avx512.vcvtsd2si64 avx512.vcvtsd2usi64", (I64, &[DOUBLES, IMM32])),
];

const OTHER_TARGETS: &[(&str, Form)] = &[
    ("arm.mve.vctp8 arm.mve.vctp16 arm.mve.vctp32 arm.mve.vctp64", (BOOLS, &[I32])),
    ("wasm.trunc.signed wasm.trunc.unsigned", (INTS, &[FLOATS])),
    ("aarch64.sve.convert.from.svbool", (ANY, &[Scalar(Class::Any, 0)])),
];

/// How the names start of AMDGPU intrinsics that seem to end in a type suffix, but take none.
const UNSUFFIXED_FAMILIES: &[&str] = &[
    "amdgcn.add.m",
    "amdgcn.ashr.pk.",
    "amdgcn.cvt.",
    "amdgcn.fdot2",
    "amdgcn.interp.",
    "amdgcn.mfma.",
    "amdgcn.pk.add.",
    "amdgcn.sat.pk4.",
    "amdgcn.smfmac.",
];

static BY_NAME: LazyLock<HashMap<String, SmallVec<[&Form; 1]>>> = LazyLock::new(|| {
    let mut table = HashMap::<_, SmallVec<_>>::new();
    for (prefix, rows) in FORMS {
        for (names, form) in *rows {
            names.split(' ').for_each(|name| table.entry([prefix, name].concat()).or_default().push(form));
        }
    }
    table
});

/// Where the base name lies in the name of a function, if that is an intrinsic.
pub(super) fn base_name(name: &str) -> Option<Range<usize>> {
    let mut base = name.strip_prefix("llvm.")?;
    let start = name.len() - base.len();
    if !UNSUFFIXED_FAMILIES.iter().any(|family| base.starts_with(family)) {
        // No intrinsic has more suffixes than this, and the bound keeps a name of nothing else cheap.
        for _ in 0..16 {
            match base.rsplit_once('.') {
                Some((shorter, suffix)) if is_type_suffix(suffix) && !BY_NAME.contains_key(base) => base = shorter,
                _ => break,
            }
        }
    }
    Some(start..start + base.len())
}

/// Whether a word is a type as the names of overloaded intrinsics spell it: `i32`, `v4f16`, `p1`, `sl_i32i1s`.
fn is_type_suffix(word: &str) -> bool {
    let after_count = |prefix: &str| {
        let count = word.strip_prefix(prefix)?;
        Some(count.trim_start_matches(|c: char| c.is_ascii_digit())).filter(|rest| rest.len() < count.len())
    };
    matches!(word, "f16" | "bf16" | "f32" | "f64" | "f80" | "f128" | "ppcf128" | "isVoid")
        || word.starts_with("sl_")
        || after_count("i") == Some("")
        || after_count("p").is_some()
        || ["v", "nxv", "a"].into_iter().filter_map(after_count).any(|element| !element.is_empty())
}

/// Whether the reader checks the calls of the intrinsic with this base name.
pub fn has_known_signature(base: &str) -> bool {
    BY_NAME.contains_key(base)
}

/// The signature is none that the intrinsic has.
pub(super) struct WrongSignature;

/// The patterns of the parameters of an intrinsic with this signature; none if the intrinsic is not known.
pub(super) fn parameters(
    base: &str,
    signature: &Signature,
    types: &Types,
) -> Result<&'static [Pattern], WrongSignature> {
    let Some(forms) = BY_NAME.get(base) else { return Ok(&[]) };
    let fits = |(result, parameters): &Form| {
        let mut bindings = Bindings { types, variables: [None; VARIABLES], shape: None };
        parameters.len() == signature.parameters.len()
            && !signature.variadic
            && bindings.admit(result, signature.result)
            && parameters.iter().zip(&signature.parameters).all(|(pattern, &ty)| bindings.admit(pattern, ty))
    };
    forms.iter().find(|form| fits(form)).map(|(_, parameters)| *parameters).ok_or(WrongSignature)
}

/// What the patterns matched so far have fixed.
struct Bindings<'t> {
    types: &'t Types,
    variables: [Option<TypeId>; VARIABLES],
    shape: Option<Option<(u32, bool)>>,
}

impl Bindings<'_> {
    fn admit(&mut self, pattern: &Pattern, ty: TypeId) -> bool {
        let types = self.types;
        match (*pattern, &types[ty]) {
            (Exactly(wanted), _) => ty == wanted,
            (Choice(_), _) => ty == TypeId::METADATA,
            (Scalar(Class::Any, _), Type::Void | Type::Metadata) => false,
            (Scalar(Class::Int, variable), Type::Int(_))
            | (Scalar(Class::Float, variable), Type::Float(_))
            | (Scalar(Class::Pointer, variable), Type::Pointer(_))
            | (Scalar(Class::Any, variable), _) => *self.variables[variable].get_or_insert(ty) == ty,
            (Lanes(lane), _) => {
                *self.shape.get_or_insert(types.shape(ty)) == types.shape(ty) && self.admit(lane, types.scalar(ty))
            }
            (Vector(lanes, lane), _) => types.shape(ty) == Some((lanes, false)) && self.admit(lane, types.scalar(ty)),
            (Pair(first, second), Type::Struct { fields, packed: false, .. }) => {
                fields.len() == 2 && self.admit(first, fields[0]) && self.admit(second, fields[1])
            }
            (Immediate(inner), _) => self.admit(inner, ty),
            (Scalar(..) | Pair(..), _) => false,
        }
    }
}
