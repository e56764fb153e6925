//! The instructions and intrinsics that can give a value of each type.
//!
//! A production gives `None` where it does not apply, and another is drawn.

use super::case::NodeId;
use super::generator::Generator;
use super::types::{BOOL, FLOAT, HALF, I16, I32, I64, Type, one_of};
use crate::ops::Format;

const FAST_MATH: &str = "nnan ninf nsz arcp contract afn reassoc";
/// How the names start of the `amdgcn` intrinsics that are not overloaded.
const UNSUFFIXED: &str = "alignbyte cube cvt fdiv fmul lerp mqsad msad mulhi perm qsad s.bitreplicate sad";

impl Generator {
    pub fn instruction_of(&mut self, ty: &Type) -> Option<NodeId> {
        match ty.scalar() {
            _ if self.one_in(5) => self.movement(ty),
            Type::Int(1) if !self.one_in(4) => self.predicate(ty),
            Type::Int(_) | Type::Float(_) if self.one_in(16) => self.amdgcn(ty),
            Type::Int(_) => self.integer(ty),
            Type::Float(_) => self.float(ty),
            &Type::Pointer(space) => self.pointer(ty, space),
            _ => self.aggregate(ty),
        }
    }

    /// An instruction that has the type before each operand.
    fn typed(&mut self, name: &str, ty: &Type, operands: Vec<NodeId>, rest: &str) -> NodeId {
        self.add(name, ty, self.listed(&operands) + rest, operands)
    }

    fn listed(&self, operands: &[NodeId]) -> String {
        operands.iter().map(|&operand| format!("{} $", self.type_of(operand))).collect::<Vec<_>>().join(", ")
    }

    fn operands(&mut self, types: &[&Type]) -> Option<Vec<NodeId>> {
        types.iter().all(|ty| ty.fits()).then(|| types.iter().map(|ty| self.operand(ty)).collect())
    }

    fn binary(&mut self, name: &str, ty: &Type, operands: Vec<NodeId>) -> NodeId {
        self.add(name, ty, format!("{ty} $, $"), operands)
    }

    fn cast(&mut self, name: &str, from: &Type, to: &Type) -> Option<NodeId> {
        let operands = self.operands(&[from])?;
        Some(self.typed(name, to, operands, &format!(" to {to}")))
    }

    fn call(&mut self, name: &str, ty: &Type, parameters: &[&Type]) -> Option<NodeId> {
        let operands = self.operands(parameters)?;
        Some(self.call_with(name, ty, operands))
    }

    /// The suffixes only keep the overloads apart. LLVM corrects them as it reads.
    fn call_with(&mut self, name: &str, ty: &Type, operands: Vec<NodeId>) -> NodeId {
        let result = ty.members().into_iter().chain([ty.clone()]).filter(|ty| ty.width() > 0);
        let mut types: Vec<Type> = result.chain(operands.iter().map(|&it| self.type_of(it).clone())).collect();
        types.dedup();
        let overloaded =
            name.strip_prefix("amdgcn.").is_none_or(|rest| !UNSUFFIXED.split(' ').any(|it| rest.starts_with(it)));
        let suffixes: String = types.iter().filter(|_| overloaded).map(|ty| format!(".{}", ty.suffix())).collect();
        self.add(name, ty, format!("{ty} @llvm.{name}{suffixes}({})", self.listed(&operands)), operands)
    }

    /// A call whose last argument is a constant.
    fn call_with_number(
        &mut self,
        name: &str,
        ty: &Type,
        parameters: &[&Type],
        last: &Type,
        value: u32,
    ) -> Option<NodeId> {
        let mut operands = self.operands(parameters)?;
        operands.push(self.number(last, value));
        Some(self.call_with(name, ty, operands))
    }

    /// A value that is mostly below `limit`, as shift amounts and lane indices must be.
    fn below(&mut self, ty: &Type, limit: u32) -> NodeId {
        match self.rng.u32(..5) {
            0..3 => {
                let value = self.rng.u32(..limit);
                self.number(ty, value)
            }
            3 => {
                let operands = vec![self.operand(ty), self.number(ty, (1 << limit.ilog2()) - 1)];
                self.binary("and", ty, operands)
            }
            _ => self.operand(ty),
        }
    }

    fn any_int(&mut self, shape: &Type) -> Type {
        shape.of(Type::random_int(&mut self.rng))
    }

    fn any_float(&mut self, shape: &Type) -> Type {
        shape.of(Type::random_float(&mut self.rng))
    }

    fn any_pointer(&mut self, shape: &Type) -> Type {
        shape.of(Type::Pointer(one_of(&[0, 1, 3, 5], &mut self.rng)))
    }

    fn any_vector(&mut self, lane: &Type) -> Type {
        lane.scalar().times(Type::random_lanes(&mut self.rng))
    }

    /// What moves bits, for every type.
    fn movement(&mut self, ty: &Type) -> Option<NodeId> {
        let index = one_of(&[I32, I32, I64, I16], &mut self.rng);
        Some(match (self.rng.u32(..12), ty) {
            (0..3, _) => {
                let condition = if self.rng.bool() { BOOL } else { ty.of(BOOL) };
                let operands = self.operands(&[&condition, ty, ty])?;
                self.typed("select", ty, operands, "")
            }
            (3, _) if self.one_in(2) => {
                let operands = self.operands(&[ty])?;
                self.typed("freeze", ty, operands, "")
            }
            (4, _) => {
                let other = Type::random(&mut self.rng);
                let pair = self.pairs_with(ty).filter(|_| !self.one_in(4));
                let whole = pair.unwrap_or_else(|| Type::Struct(vec![other, ty.clone()]));
                let at = whole.members().iter().rposition(|member| member == ty)?;
                let operands = self.operands(&[&whole])?;
                self.typed("extractvalue", ty, operands, &format!(", {at}"))
            }
            (5..8, _) if matches!(ty.scalar(), Type::Int(_) | Type::Float(_)) => {
                let lane = (0..8).map(|_| Type::random_scalar(&mut self.rng)).find(|lane| {
                    !matches!(lane, Type::Pointer(_)) && lane != ty.scalar() && ty.bits().is_multiple_of(lane.width())
                })?;
                let lanes = ty.bits() / lane.width();
                self.cast("bitcast", &if lanes == 1 { lane } else { lane.times(lanes) }, ty)?
            }
            (8..10, Type::Vector(lanes, lane)) => {
                let mut operands = self.operands(&[ty, lane])?;
                operands.push(self.below(&index, *lanes));
                self.typed("insertelement", ty, operands, "")
            }
            (10.., Type::Vector(lanes, _)) => {
                let source = self.any_vector(ty);
                let (operands, choices) = (self.operands(&[&source, &source])?, 2 * source.lanes()?);
                let mut pick = |_| {
                    if self.one_in(8) { "i32 poison".to_owned() } else { format!("i32 {}", self.rng.u32(..choices)) }
                };
                let mask: Vec<String> = (0..*lanes).map(&mut pick).collect();
                self.typed("shufflevector", ty, operands, &format!(", {} <{}>", ty.of(I32), mask.join(", ")))
            }
            (8.., _) if ty.width() > 0 => {
                let source = self.any_vector(ty);
                let mut operands = self.operands(&[&source])?;
                operands.push(self.below(&index, source.lanes()?));
                self.typed("extractelement", ty, operands, "")
            }
            _ => return None,
        })
    }

    /// A struct with this member that some intrinsic returns.
    fn pairs_with(&mut self, ty: &Type) -> Option<Type> {
        Some(Type::Struct(match ty.scalar() {
            Type::Int(1) => vec![self.any_int(ty), ty.clone()],
            Type::Int(16 | 32) if self.one_in(3) => vec![self.any_float(ty), ty.clone()],
            Type::Int(_) => vec![ty.clone(), ty.of(BOOL)],
            Type::Float(_) => vec![ty.clone(), one_of(&[ty.clone(), ty.of(I32), ty.of(BOOL)], &mut self.rng)],
            _ => return None,
        }))
    }

    fn aggregate(&mut self, ty: &Type) -> Option<NodeId> {
        let members = ty.members();
        if let (Type::Struct(_), [first, second]) = (ty, &members[..])
            && first.lanes() == second.lanes()
            && !self.one_in(6)
        {
            let name = match (first.scalar(), second.scalar()) {
                (Type::Int(_), Type::Int(1)) => {
                    let name = format!("{}.with.overflow", self.word("uadd sadd usub ssub umul smul"));
                    return self.call(&name, ty, &[first, first]);
                }
                (Type::Float(Format::F32 | Format::F64), Type::Int(1)) if first.lanes().is_none() => {
                    let numerator = self.rng.u32(..2);
                    return self.call_with_number("amdgcn.div.scale", ty, &[first, first], &BOOL, numerator);
                }
                (Type::Float(_), Type::Int(16 | 32)) => "frexp",
                (Type::Float(Format::F64), _) if first == second => "modf",
                (Type::Float(_), _) if first == second => self.word("modf sincos"),
                _ => return None,
            };
            return self.call(name, ty, &[first]);
        }
        let at = self.rng.u32(..members.len() as u32);
        let operands = self.operands(&[ty, &members[at as usize]])?;
        Some(self.typed("insertvalue", ty, operands, &format!(", {at}")))
    }

    fn predicate(&mut self, ty: &Type) -> Option<NodeId> {
        let (name, compared, predicates, flags) = match self.rng.u32(..16) {
            0..9 => ("icmp", self.any_int(ty), "eq ne ult ule ugt uge slt sle sgt sge", "samesign"),
            9 => ("icmp", self.any_pointer(ty), "eq ne ult uge slt", ""),
            10..14 => (
                "fcmp",
                self.any_float(ty),
                "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true",
                FAST_MATH,
            ),
            14 => {
                let (float, classes) = (self.any_float(ty), self.rng.u32(..1024) & self.rng.u32(..1024));
                return self.call_with_number("is.fpclass", ty, &[&float], &I32, classes);
            }
            _ => {
                let pair = self.pairs_with(ty)?;
                let operands = self.operands(&[&pair])?;
                return Some(self.typed("extractvalue", ty, operands, ", 1"));
            }
        };
        let (operands, predicate) = (self.operands(&[&compared, &compared])?, self.word(predicates));
        let node = self.add(name, ty, format!("{predicate} {compared} $, $"), operands);
        Some(self.flagged(node, flags))
    }

    fn integer(&mut self, ty: &Type) -> Option<NodeId> {
        let width = ty.width();
        let (name, flags) = match self.rng.u32(..50) {
            0..9 => (self.word("add sub mul"), "nuw nsw"),
            9..14 => (self.word("and xor"), ""),
            14..16 => ("or", "disjoint"),
            16..18 => (self.word("udiv sdiv"), "exact"),
            18..20 => (self.word("urem srem"), ""),
            20..27 => {
                let (name, operands) = (self.word("shl lshr ashr"), vec![self.operand(ty), self.below(ty, width)]);
                let node = self.binary(name, ty, operands);
                return Some(self.flagged(node, if name == "shl" { "nuw nsw" } else { "exact" }));
            }
            27..34 => {
                let from = if self.one_in(5) { ty.of(BOOL) } else { self.any_int(ty) };
                let (name, flags) = match from.width() {
                    same if same == width => return None,
                    wider if wider > width => ("trunc", "nuw nsw"),
                    _ => one_of(&[("zext", "nneg"), ("sext", "")], &mut self.rng),
                };
                let node = self.cast(name, &from, ty)?;
                return Some(self.flagged(node, flags));
            }
            34 => {
                let (name, from) = (self.word("fptosi fptoui"), self.any_float(ty));
                return self.cast(name, &from, ty);
            }
            35 if self.one_in(2) => {
                let from = self.any_pointer(ty);
                return self.cast("ptrtoint", &from, ty);
            }
            _ => return self.integer_intrinsic(ty),
        };
        let operands = self.operands(&[ty, ty])?;
        let node = self.binary(name, ty, operands);
        Some(self.flagged(node, flags))
    }

    fn integer_intrinsic(&mut self, ty: &Type) -> Option<NodeId> {
        let width = ty.width();
        let (names, parameters) = match self.rng.u32(..24) {
            0..4 => ("umin umax smin smax", vec![ty.clone(); 2]),
            4..7 => ("uadd.sat sadd.sat usub.sat ssub.sat", vec![ty.clone(); 2]),
            7..9 => ("ctpop bitreverse", vec![ty.clone()]),
            9 if width.is_multiple_of(16) => ("bswap", vec![ty.clone()]),
            10 if width > 1 => ("scmp ucmp", vec![self.any_int(ty); 2]),
            11 => ("fptosi.sat fptoui.sat", vec![self.any_float(ty)]),
            12 if matches!(width, 32 | 64) => ("lrint llrint lround", vec![self.any_float(ty)]),
            13 | 14 if ty.lanes().is_none() => {
                let name = format!("vector.reduce.{}", self.word("add mul and or xor umin umax smin smax"));
                let vector = self.any_vector(ty);
                return self.call(&name, ty, &[&vector]);
            }
            15..18 => {
                let (name, is_poison) = (self.word("abs ctlz cttz"), self.rng.u32(..2));
                return self.call_with_number(name, ty, &[ty], &BOOL, is_poison);
            }
            18..22 => {
                let (name, count) =
                    if self.one_in(3) { (self.word("ushl.sat sshl.sat"), 1) } else { (self.word("fshl fshr"), 2) };
                let mut operands = self.operands(&[ty, ty][..count])?;
                operands.push(self.below(ty, width));
                return Some(self.call_with(name, ty, operands));
            }
            22 if width <= 128 => {
                let name = format!("{}.{}", self.word("umul smul udiv sdiv"), self.word("fix fix.sat"));
                let scale = self.rng.u32(..width);
                return self.call_with_number(&name, ty, &[ty, ty], &I32, scale);
            }
            23 if self.one_in(4) => ("expect", vec![ty.clone(); 2]),
            _ => return None,
        };
        let name = self.word(names);
        self.call(name, ty, &parameters.iter().collect::<Vec<_>>())
    }

    fn float(&mut self, ty: &Type) -> Option<NodeId> {
        let node = match self.rng.u32(..40) {
            0..12 => {
                let (name, operands) =
                    (self.word("fadd fadd fadd fsub fsub fmul fmul fmul fdiv fdiv"), self.operands(&[ty, ty])?);
                let node = self.binary(name, ty, operands);
                if name == "fdiv" { self.with_fpmath(node) } else { node }
            }
            12 if self.one_in(2) => {
                let operands = self.operands(&[ty, ty])?;
                self.binary("frem", ty, operands)
            }
            13..16 => {
                let operands = self.operands(&[ty])?;
                self.typed("fneg", ty, operands, "")
            }
            16..19 => {
                let from = Some(self.any_float(ty)).filter(|from| from.width() != ty.width())?;
                self.cast(if from.width() < ty.width() { "fpext" } else { "fptrunc" }, &from, ty)?
            }
            19..22 => {
                let (name, from) = (self.word("sitofp uitofp"), self.any_int(ty));
                return self.cast(name, &from, ty);
            }
            _ => self.float_intrinsic(ty)?,
        };
        Some(self.flagged(node, FAST_MATH))
    }

    fn float_intrinsic(&mut self, ty: &Type) -> Option<NodeId> {
        // As in `llc`, there are no transcendental functions of doubles.
        let is_double = ty.width() == 64;
        let (names, parameters) = match self.rng.u32(..24) {
            0..3 => ("fabs fabs fabs fabs canonicalize canonicalize arithmetic.fence", vec![ty.clone()]),
            3..6 => ("floor ceil trunc rint nearbyint round round roundeven", vec![ty.clone()]),
            6..10 => ("minnum maxnum minnum maxnum minimum maximum minimumnum maximumnum", vec![ty.clone(); 2]),
            10 => ("copysign", vec![ty.clone(); 2]),
            11..15 => ("fma fmuladd", vec![ty.clone(); 3]),
            15 | 16 if !is_double => ("exp exp2 exp10 log log2 log10 sin cos", vec![ty.clone()]),
            17 if !is_double => ("pow", vec![ty.clone(); 2]),
            18 => ("ldexp", vec![ty.clone(), if self.rng.bool() { ty.of(I32) } else { self.any_int(ty) }]),
            19 if ty.lanes().is_none() && !is_double && self.one_in(3) => ("powi", vec![ty.clone(), I32]),
            19 => {
                let exponent = self.rng.i32(-5..12).cast_unsigned();
                return self.call_with_number("powi", ty, &[ty], &I32, exponent);
            }
            20 if ty.lanes().is_none() => {
                ("vector.reduce.fadd vector.reduce.fmul", vec![ty.clone(), self.any_vector(ty)])
            }
            21 if ty.lanes().is_none() => (
                "vector.reduce.fmin vector.reduce.fmax vector.reduce.fminimum vector.reduce.fmaximum",
                vec![self.any_vector(ty)],
            ),
            22 | 23 => return self.call("sqrt", ty, &[ty]).map(|node| self.with_fpmath(node)),
            _ => return None,
        };
        let name = self.word(names);
        self.call(name, ty, &parameters.iter().collect::<Vec<_>>())
    }

    fn pointer(&mut self, ty: &Type, space: u32) -> Option<NodeId> {
        match self.rng.u32(..6) {
            0 => {
                let from = self.any_int(ty);
                self.cast("inttoptr", &from, ty)
            }
            1 => self.call("ptrmask", ty, &[ty, &ty.of(Type::Int(ty.width()))]),
            2 if ty.width() == 64 => self.cast("addrspacecast", &ty.of(Type::Pointer(u32::from(space == 0))), ty),
            _ => {
                let (element, index) = (Type::random(&mut self.rng), self.any_int(ty));
                let base = if self.one_in(3) { ty.scalar() } else { ty };
                let mut operands = self.operands(&[base, &index])?;
                if let count @ 1.. = element.members().len() as u32 {
                    let member = self.rng.u32(..count);
                    operands.push(self.number(&I32, member));
                }
                let node = self.add("getelementptr", ty, format!("{element}, {}", self.listed(&operands)), operands);
                Some(self.flagged(node, "nusw nuw"))
            }
        }
    }

    fn amdgcn(&mut self, ty: &Type) -> Option<NodeId> {
        const DOUBLE: Type = Type::Float(Format::F64);
        let float = one_of(&[HALF, FLOAT, DOUBLE], &mut self.rng);
        let pair = ty.lanes().filter(|&lanes| lanes == 2).map(|_| ty.scalar());
        let forms: &[(&'static str, &[&Type])] = match (ty, pair) {
            (&BOOL, _) => &[("class", &[&float, &I32])],
            (&I16, _) => &[("frexp.exp", &[&HALF])],
            (&I32, _) => &[
                ("perm lerp alignbyte sad.u8 sad.hi.u8 sad.u16 msad.u8", &[ty, ty, ty]),
                ("ubfe sbfe perm", &[ty, ty, ty]),
                ("mul.u24 mul.i24 mulhi.u24 mulhi.i24", &[ty, ty]),
                ("sffbh s.wqm s.quadmask", &[ty]),
                ("frexp.exp", &[&float]),
                ("cvt.pk.u8.f32", &[&FLOAT, ty, ty]),
            ],
            (&I64, _) => &[
                ("mul.u24 mul.i24", &[&I32, &I32]),
                ("s.bitreplicate", &[&I32]),
                ("qsad.pk.u16.u8 mqsad.pk.u16.u8", &[ty, &I32, ty]),
            ],
            (&HALF, _) => &[
                ("rcp rsq sqrt exp2 log sin cos fract frexp.mant", &[ty]),
                ("fmed3 div.fixup fmad.ftz", &[ty, ty, ty]),
            ],
            (&FLOAT, _) => &[
                ("rcp rsq rsq.clamp sqrt exp2 log sin cos fract frexp.mant", &[ty]),
                ("fmul.legacy fdiv.fast", &[ty, ty]),
                ("fmed3 div.fixup fmad.ftz cubeid cubesc cubetc cubema", &[ty, ty, ty]),
                ("div.fmas", &[ty, ty, ty, &BOOL]),
                ("cvt.off.f32.i4", &[&I32]),
            ],
            (&DOUBLE, _) => &[
                ("rcp rsq rsq.clamp sqrt fract frexp.mant", &[ty]),
                ("div.fixup", &[ty, ty, ty]),
                ("div.fmas", &[ty, ty, ty, &BOOL]),
                ("trig.preop", &[ty, &I32]),
            ],
            (_, Some(&I16)) => {
                &[("cvt.pk.u16 cvt.pk.i16", &[&I32, &I32]), ("cvt.pknorm.u16 cvt.pknorm.i16", &[&FLOAT, &FLOAT])]
            }
            (_, Some(&HALF)) => &[("cvt.pkrtz", &[&FLOAT, &FLOAT])],
            _ => return None,
        };
        let (names, parameters) = one_of(forms, &mut self.rng);
        let name = format!("amdgcn.{}", self.word(names));
        self.call(&name, ty, parameters)
    }
}
