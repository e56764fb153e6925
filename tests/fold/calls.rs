//! A seeded module of functions that each return one call of an intrinsic on constants.

use std::fmt::Write;

use fastrand::Rng;

/// Names after `llvm.`, the types that their names spell, and their signature.
///
/// `I` and `J` are integers, `F` is a float and `B` is `i1`, all with the call's lanes. In lower case they are scalars.
/// `V` is a vector of `i`, and `M` its mask. The other words are types or are explained in [`Call::argument`].
const FAMILIES: &[(&str, &str, &str)] = &[
    ("bswap ctpop bitreverse", "I", "I I"),
    ("ctlz cttz abs", "I", "I I flag"),
    ("fshl fshr", "I", "I I I I"),
    ("smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat", "I", "I I I"),
    ("scmp ucmp", "J I", "J I I"),
    ("{sadd,uadd,ssub,usub,smul,umul}.with.overflow", "I", "I,B I I"),
    ("smul.fix smul.fix.sat", "I", "I I I scale"),
    ("vector.reduce.{add,mul,and,or,xor,smin,smax,umin,umax}", "V", "i V"),
    ("minnum maxnum minimum maximum pow copysign", "F", "F F F"),
    ("log log2 log10 exp exp2 exp10 sqrt sin cos fabs canonicalize", "F", "F F"),
    ("ceil floor trunc round roundeven rint nearbyint", "F", "F F"),
    ("powi", "F i32", "F F i32"),
    ("ldexp", "F E", "F F E"),
    ("frexp", "F E", "F,E F"),
    ("fma fmuladd", "F", "F F F F"),
    ("is.fpclass", "F", "B F classes"),
    ("fptosi.sat fptoui.sat", "I F", "I F"),
    ("convert.to.fp16", "w", "i16 w"),
    ("convert.from.fp16", "w", "w i16"),
    ("experimental.constrained.{fadd,fsub,fmul,fdiv,frem}", "F", "F F F rounding exceptions"),
    ("experimental.constrained.{fma,fmuladd}", "F", "F F F F rounding exceptions"),
    ("experimental.constrained.{fcmp,fcmps}", "F", "B F F predicate exceptions"),
    ("experimental.constrained.{ceil,floor,trunc,round,roundeven}", "F", "F F exceptions"),
    ("experimental.constrained.{rint,nearbyint}", "F", "F F rounding exceptions"),
    ("amdgcn.perm", "", "i32 i32 i32 selectors"),
    ("amdgcn.{sin,cos}", "n", "n n"),
    ("amdgcn.fract", "f", "f f"),
    ("amdgcn.{cubeid,cubema,cubesc,cubetc,fma.legacy}", "", "f32 f32 f32 f32"),
    ("amdgcn.fmul.legacy", "", "f32 f32 f32"),
    ("amdgcn.s.{wqm,quadmask}", "r", "r r"),
    ("amdgcn.s.bitreplicate", "", "i64 i32"),
    ("amdgcn.wave.reduce.{umin,umax}", "r", "r r strategy"),
    ("x86.sse.{cvt,cvtt}ss2si", "", "i32 v4f32"),
    ("x86.sse.{cvt,cvtt}ss2si64", "", "i64 v4f32"),
    ("x86.sse2.{cvt,cvtt}sd2si", "", "i32 v2f64"),
    ("x86.sse2.{cvt,cvtt}sd2si64", "", "i64 v2f64"),
    ("x86.avx512.{cvttss2si,cvttss2usi,vcvtss2si32,vcvtss2usi32}", "", "i32 v4f32 direction"),
    ("x86.avx512.{cvttss2si,cvttss2usi,vcvtss2si,vcvtss2usi}64", "", "i64 v4f32 direction"),
    ("x86.avx512.{cvttsd2si,cvttsd2usi,vcvtsd2si32,vcvtsd2usi32}", "", "i32 v2f64 direction"),
    ("x86.avx512.{cvttsd2si,cvttsd2usi,vcvtsd2si,vcvtsd2usi}64", "", "i64 v2f64 direction"),
    ("arm.mve.vctp8", "", "v16i1 i32"),
    ("arm.mve.vctp16", "", "v8i1 i32"),
    ("arm.mve.vctp32", "", "v4i1 i32"),
    ("arm.mve.vctp64", "", "v2i1 i32"),
    ("wasm.trunc.{signed,unsigned}", "r w", "r w"),
    ("aarch64.sve.convert.from.svbool", "nxv4i1", "nxv4i1 nxv16i1"),
    ("is.constant", "I", "i1 I"),
    // `opt` lets the lane number of an i64 wrap, which LLVM's language reference does not.
    ("get.active.lane.mask", "M E1", "M E1 E1"),
    ("masked.load", "V p0", "V table M V"),
    ("{launder,strip}.invariant.group", "p0", "p0 p0"),
];

const WIDTHS: [u32; 14] = [1, 7, 8, 8, 16, 16, 24, 32, 32, 32, 64, 64, 128, 200];
const TABLE_BYTES: usize = 512;
const DENORMALS: [&str; 4] = ["ieee", "preserve-sign", "positive-zero", "dynamic"];

/// Every name, with its row of [`FAMILIES`].
fn intrinsics() -> Vec<(String, &'static str, &'static str)> {
    let spelled = |pattern: &str| match pattern.split(['{', '}']).collect::<Vec<_>>()[..] {
        [start, choices, end] => choices.split(',').map(|choice| format!("{start}{choice}{end}")).collect(),
        _ => vec![pattern.to_owned()],
    };
    let rows = FAMILIES.iter().flat_map(|&(patterns, suffixes, signature)| {
        patterns.split(' ').flat_map(spelled).map(move |name| (name, suffixes, signature))
    });
    rows.collect()
}

/// `count` functions that take the intrinsics in turn.
pub fn module(count: usize, seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let bytes: String = (0..TABLE_BYTES).map(|_| format!("\\{:02X}", rng.u8(..))).collect();
    let mut text = format!("@table = constant [{TABLE_BYTES} x i8] c\"{bytes}\"\n");
    let mut declarations = std::collections::BTreeSet::new();
    for (at, (name, suffixes, signature)) in intrinsics().iter().cycle().take(count).enumerate() {
        let mut call = Call::new(name, rng);
        let suffixes: String = suffixes.split_whitespace().map(|it| format!(".{}", call.ty(it).suffix())).collect();
        let (result, parameters) = signature.split_once(' ').unwrap();
        let result = match result.split_once(',') {
            Some((first, second)) => format!("{{ {}, {} }}", call.ty(first).name(), call.ty(second).name()),
            None => call.ty(result).name(),
        };
        let (types, values): (Vec<_>, Vec<_>) = parameters.split(' ').map(|word| call.argument(word)).unzip();
        let arguments: Vec<String> = types.iter().zip(values).map(|(ty, value)| format!("{ty} {value}")).collect();
        let strict = if name.contains("constrained") { " strictfp" } else { "" };
        let attributes = match name.as_str() {
            "canonicalize" => format!(" \"denormal-fp-math\"=\"{},{}\"", pick(rng, &DENORMALS), pick(rng, &DENORMALS)),
            _ => strict.to_owned(),
        };
        let call = format!("call {result} @llvm.{name}{suffixes}({}){strict}", arguments.join(", "));
        writeln!(text, "define {result} @f{at}(){attributes} {{\n  %r = {call}\n  ret {result} %r\n}}").unwrap();
        declarations.insert(format!("declare {result} @llvm.{name}{suffixes}({})\n", types.join(", ")));
    }
    text + &String::from_iter(declarations)
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

#[derive(Clone, Copy)]
enum Scalar {
    Int(u32),
    /// The bits of the exponent and of the fraction.
    Float(u32, u32),
    Pointer,
}

const HALF: Scalar = Scalar::Float(5, 10);
const BFLOAT: Scalar = Scalar::Float(8, 7);
const FLOAT: Scalar = Scalar::Float(8, 23);
const DOUBLE: Scalar = Scalar::Float(11, 52);

#[derive(Clone, Copy)]
struct Type {
    scalar: Scalar,
    lanes: Option<u32>,
    scalable: bool,
}

impl Type {
    fn spellings(self) -> (String, String) {
        let (name, suffix) = match self.scalar {
            Scalar::Int(width) => return (format!("i{width}"), format!("i{width}")),
            Scalar::Float(_, 10) => ("half", "f16"),
            Scalar::Float(_, 7) => ("bfloat", "bf16"),
            Scalar::Float(_, 23) => ("float", "f32"),
            Scalar::Float(..) => ("double", "f64"),
            Scalar::Pointer => ("ptr", "p0"),
        };
        (name.to_owned(), suffix.to_owned())
    }

    fn name(self) -> String {
        let (scalar, scale) = (self.spellings().0, if self.scalable { "vscale x " } else { "" });
        self.lanes.map_or(scalar.clone(), |lanes| format!("<{scale}{lanes} x {scalar}>"))
    }

    fn suffix(self) -> String {
        let (scalar, scale) = (self.spellings().1, if self.scalable { "nx" } else { "" });
        self.lanes.map_or(scalar.clone(), |lanes| format!("{scale}v{lanes}{scalar}"))
    }
}

/// The types that were drawn for one call.
struct Call<'r> {
    rng: &'r mut Rng,
    lanes: Option<u32>,
    width: u32,
    float: Scalar,
    /// Chooses among the few types of a target's intrinsic.
    variant: usize,
    /// The last number drawn, which the next may equal or nearly equal.
    previous: u128,
}

impl<'r> Call<'r> {
    fn new(name: &str, rng: &'r mut Rng) -> Self {
        let width = match name {
            "bswap" => pick(rng, &[16, 32, 48, 64, 128, 256]),
            "masked.load" => pick(rng, &[8, 16, 32, 64, 128]),
            _ => pick(rng, &WIDTHS),
        };
        let lanes = (rng.u32(..4) == 0).then(|| pick(rng, &[1, 2, 3, 4, 8]));
        let float = pick(rng, &[HALF, HALF, BFLOAT, FLOAT, FLOAT, FLOAT, DOUBLE, DOUBLE]);
        Self { lanes, width, float, variant: rng.usize(..6), previous: 0, rng }
    }

    fn ty(&self, word: &str) -> Type {
        let (int, exponent) = (Scalar::Int(self.width), Scalar::Int([8, 16, 32][self.variant % 3]));
        let (scalar, lanes) = match word {
            "I" => (int, self.lanes),
            "J" => (Scalar::Int([2, 8, 32][self.variant % 3]), self.lanes),
            "E" => (Scalar::Int([16, 32][self.variant % 2]), self.lanes),
            "F" => (self.float, self.lanes),
            "B" => (Scalar::Int(1), self.lanes),
            "V" => (int, self.lanes.or(Some(4))),
            "M" => (Scalar::Int(1), self.lanes.or(Some(4))),
            "E1" => (exponent, None),
            "i" => (int, None),
            "f" => (self.float, None),
            "r" => (Scalar::Int([32, 64][self.variant % 2]), None),
            "n" => ([HALF, FLOAT][self.variant / 3], None),
            "w" => ([FLOAT, DOUBLE][self.variant / 3], None),
            "f32" => (FLOAT, None),
            "p0" => (Scalar::Pointer, None),
            "v4f32" => (FLOAT, Some(4)),
            "v2f64" => (DOUBLE, Some(2)),
            _ => {
                let (lanes, width) = word.trim_start_matches(['n', 'x', 'v']).split_once('i').unwrap();
                (Scalar::Int(width.parse().unwrap()), lanes.parse().ok())
            }
        };
        Type { scalar, lanes, scalable: word.starts_with("nx") }
    }

    /// A type and a value.
    fn argument(&mut self, word: &str) -> (String, String) {
        let rng = &mut *self.rng;
        let mut choose = |prefix: &str, words: &str| {
            ("metadata", format!("!\"{prefix}{}\"", pick(rng, &words.split(' ').collect::<Vec<_>>())))
        };
        let (ty, value) = match word {
            "rounding" => choose("round.", "dynamic dynamic tonearest tonearestaway downward upward towardzero"),
            "exceptions" => choose("fpexcept.", "ignore maytrap strict"),
            "predicate" => choose("", "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"),
            "flag" => ("i1", rng.bool().to_string()),
            "scale" => ("i32", rng.u32(..self.width).to_string()),
            "classes" => ("i32", rng.u32(..1024).to_string()),
            "selectors" => ("i32", (rng.u32(..) & 0x0f0f_0f1f).to_string()),
            "strategy" => ("i32", rng.u32(..3).to_string()),
            "direction" => ("i32", pick(rng, &[4, 4, 4, 8]).to_string()),
            "table" => ("ptr", format!("getelementptr (i8, ptr @table, i64 {})", rng.usize(..TABLE_BYTES / 2))),
            _ => return (self.ty(word).name(), self.value(self.ty(word))),
        };
        (ty.to_owned(), value)
    }

    fn value(&mut self, ty: Type) -> String {
        let Some(lanes) = ty.lanes else { return self.scalar(ty.scalar) };
        let lane = |call: &mut Self| format!("{} {}", ty.spellings().0, call.scalar(ty.scalar));
        match self.rng.u32(..if ty.scalable { 2 } else { 16 }) {
            0 => "zeroinitializer".to_owned(),
            1 => format!("splat ({})", lane(self)),
            _ => format!("<{}>", (0..lanes).map(|_| lane(self)).collect::<Vec<_>>().join(", ")),
        }
    }

    fn scalar(&mut self, scalar: Scalar) -> String {
        match scalar {
            Scalar::Pointer => pick(self.rng, &["null", "null", "undef", "poison", "@table"]).to_owned(),
            Scalar::Int(width) => self.integer(width),
            Scalar::Float(exponent, fraction) => self.float(exponent, fraction),
        }
    }

    fn integer(&mut self, width: u32) -> String {
        let (rng, low) = (&mut *self.rng, width.min(128));
        self.previous = match rng.u32(..8) {
            0 | 1 => rng.i128(-2..=2) as u128,
            2 => rng.i128(-20..=160) as u128,
            3 => (1u128 << (low - 1)).wrapping_add_signed(rng.i128(-1..=1)),
            4 => (1u128 << rng.u32(..low)).wrapping_add_signed(rng.i128(-1..=0)),
            5 => self.previous.wrapping_add_signed(rng.i128(-4..=4)),
            _ if width > 128 => return format!("u0x{:X}{:032X}", rng.u128(..) >> (256 - width), rng.u128(..)),
            _ => rng.u128(..),
        };
        ((self.previous << (128 - low)) as i128 >> (128 - low)).to_string()
    }

    fn float(&mut self, exponent_bits: u32, fraction_bits: u32) -> String {
        let rng = &mut *self.rng;
        let (top, full) = ((1u64 << exponent_bits) - 1, (1u64 << fraction_bits) - 1);
        let (random, short) = (rng.u64(..=full), rng.u64(..16) << (fraction_bits - 4));
        let (exponent, fraction) = match rng.u32(..10) {
            0 | 1 => (pick(rng, &[0, 0, 1, top / 2, top - 1, top]), pick(rng, &[0, 0, 1, full, full / 2 + 1, random])),
            2 | 3 => (top / 2 - 3 + rng.u64(..8), short),
            4 => ((top / 2 + pick(rng, &[6, 7, 30, 31, 32, 62, 63, 64])).min(top), pick(rng, &[0, 1, full])),
            5 => ((self.previous as u64 >> fraction_bits) & top, (self.previous as u64 ^ rng.u64(..2)) & full),
            6 | 7 => (top / 2 - 8 + rng.u64(..16), random),
            _ => (rng.u64(..=top), random),
        };
        let sign = u64::from(rng.u32(..3) == 0);
        let bits = (sign << exponent_bits | exponent) << fraction_bits | fraction;
        self.previous = bits.into();
        match fraction_bits {
            10 => format!("0xH{bits:04X}"),
            7 => format!("0xR{bits:04X}"),
            23 if exponent == top => format!("0x{:016X}", (sign << 11 | 0x7ff) << 52 | fraction << 29),
            23 => format!("0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits()),
            _ => format!("0x{bits:016X}"),
        }
    }
}
