//! Arithmetic that is never poison, and making values count.

use super::calls::Role;
use super::memory::is_storable;
use super::writer::{Value, Writer};
use crate::fuzz::types::{BOOL, FLOAT, I16, I32, I64, Type};

impl Writer<'_> {
    pub fn compute(&mut self, ty: &Type) -> Value {
        let (a, b) = (self.operand(ty), self.operand(ty));
        let value = match (ty.scalar(), self.rng.u32(..10)) {
            (Type::Pointer(_), _) | (_, 0) => {
                let condition = self.condition();
                self.step(ty, format!("select {condition}, {a}, {b}"))
            }
            _ if ty.width() == 0 => {
                let at = self.rng.usize(..ty.members().len());
                let member = self.compute(&ty.members()[at]);
                self.step(ty, format!("insertvalue {a}, {member}, {at}"))
            }
            (lane, 1..4) if let Some(lanes) = ty.lanes() => {
                let (lane, index) = (self.compute(lane), self.index(lanes));
                self.step(ty, format!("insertelement {a}, {lane}, {index}"))
            }
            (Type::Int(1), 1..7) if ty.lanes().is_none() => self.condition(),
            (Type::Float(_), 7..) if *ty == FLOAT => {
                self.step(ty, format!("call float @llvm.fmuladd.f32({a}, float 0.5, {b})"))
            }
            (Type::Float(_), _) | (_, 1..5) => self.converted(ty),
            (_, 5) if *ty == I32 => {
                let divisor = self.binary("or", &b, 1);
                let name = self.word("urem udiv");
                self.binary(name, &a, divisor.name)
            }
            (_, 5) if *ty == I64 => {
                let amount = self.choose(&[1, 32, 40]);
                self.binary("lshr", &a, amount)
            }
            _ => {
                let name = self.word(if ty.bits() > 64 { "add sub xor" } else { "add add sub sub xor xor mul or and" });
                self.binary(name, &a, b.name)
            }
        };
        self.offer(value)
    }

    /// A scalar or a vector from the bits of other values.
    pub fn converted(&mut self, ty: &Type) -> Value {
        if ty.width() == 0 {
            return self.compute(ty);
        }
        let source = self.in_scope(|ty| !matches!(ty, Type::Pointer(_))).expect("there are arguments");
        let source = if matches!(source.ty, Type::Int(_)) { source } else { self.digest(&source) };
        if *ty == FLOAT && self.rng.bool() {
            let word = self.resize(&source, 32);
            return self.cast("sitofp", &word, ty);
        }
        if let Some(lanes) = ty.lanes().filter(|_| ty.bits() > 256) {
            let (others, lane, at) = (self.constant(ty), self.converted(ty.scalar()), self.rng.u32(..lanes));
            return self.step(ty, format!("insertelement {others}, {lane}, i32 {at}"));
        }
        let mut bits = self.resize(&source, ty.bits());
        if ty.bits() > 64 {
            let pattern = self.constant(&bits.ty.clone());
            bits = self.binary("xor", &bits, pattern.name);
        }
        self.cast("bitcast", &bits, ty)
    }

    pub fn resize(&mut self, value: &Value, width: u32) -> Value {
        let name = if width < value.ty.width() { "trunc" } else { self.word("zext sext") };
        self.cast(name, value, &Type::Int(width))
    }

    pub fn condition(&mut self) -> Value {
        let ty = self.choose(&[I16, I32, I32, I64]);
        let (a, b) = (self.in_scope(|own| *own == ty).unwrap_or_else(|| self.operand(&I32)), self.operand(&ty));
        let condition = match self.rng.u32(..6) {
            0 => return self.operand(&BOOL),
            1 => self.cast("trunc", &a, &BOOL),
            2 if self.rng.bool() => {
                let number = self.cast("sitofp", &a, &FLOAT);
                self.step(&BOOL, format!("fcmp olt {number}, 2.0"))
            }
            _ if a.ty != b.ty || a.name == b.name => self.binary("icmp slt", &a, 0),
            _ => {
                let name = format!("icmp {}", self.word("ult uge slt sgt ne"));
                self.binary(&name, &a, b.name)
            }
        };
        self.offer(condition)
    }

    /// A number below a limit.
    pub fn index(&mut self, limit: u32) -> Value {
        if limit == 1 || self.one_in(3) {
            return Value::new(&I32, self.rng.u32(..limit));
        }
        let number = if self.one_in(3) { Value::new(&I32, "%t") } else { self.operand(&I32) };
        self.binary("and", &number, (1 << limit.ilog2()) - 1)
    }

    /// A word that depends on every bit of a value, but for the payload of a `float`.
    pub fn digest(&mut self, value: &Value) -> Value {
        let ty = &value.ty;
        if ty.width() == 0 {
            return ty.members().iter().zip(0..).fold(Value::new(&I32, 1), |all, (member, at)| {
                let member = self.step(member, format!("extractvalue {value}, {at}"));
                self.mixed(&all, &member)
            });
        }
        if *ty.scalar() == FLOAT {
            let whole = ty.of(I32);
            let name = format!("llvm.fptosi.sat.{}.{}", whole.suffix(), ty.suffix());
            let whole = self.step(&whole, format!("call {whole} @{name}({value})"));
            return self.digest(&whole);
        }
        let (mut padded, count) = (value.clone(), ty.bits().div_ceil(32));
        if ty.bits() < 32 * count {
            let bits = self.cast("bitcast", value, &Type::Int(ty.bits()));
            padded = self.resize(&bits, 32 * count);
        }
        if count == 1 {
            return self.cast("bitcast", &padded, &I32);
        }
        let words = self.cast("bitcast", &padded, &I32.times(count));
        // The first word counts twice, so that a swap shows.
        let first = self.step(&I32, format!("extractelement {words}, i32 0"));
        let sum = self.step(&I32, format!("call i32 @llvm.vector.reduce.add.v{count}i32({words})"));
        self.mixed(&first, &sum)
    }

    fn mixed(&mut self, hash: &Value, value: &Value) -> Value {
        let (word, rotated) = (self.digest(value), format!("call i32 @llvm.fshl.i32({hash}, {hash}, i32 5)"));
        let rotated = self.step(&I32, rotated);
        self.binary("add", &rotated, word.name)
    }

    /// Makes a value count, which most would not otherwise.
    pub fn observe(&mut self, value: &Value) {
        if self.role != Role::Promotable && is_storable(&value.ty) && self.one_in(3) {
            let offset = 1024 + 32 * self.rng.u32(..200);
            let pointer =
                self.step(&Type::Pointer(1), format!("getelementptr i8, ptr addrspace(1) %own, i32 {offset}"));
            self.emit(format!("store {value}, {pointer}, align 4"));
        } else if !matches!(value.ty, Type::Pointer(_)) {
            let hash = Value::new(&I32, &self.block().hash);
            self.block().hash = self.mixed(&hash, value).name;
        }
    }

    /// Uniform conditions and carries, each needed again after another has taken the one SCC.
    pub fn contest(&mut self) {
        let (mut value, other) = (Value::new(&I32, self.word("%s %t")), self.operand(&I32));
        let conditions = [(); 2].map(|()| {
            let test = self.choose(&["ult i32 %s, %t", "sgt i32 %t, 3", "ult i64 %u, 4294967299", "ult i96 %w, 77"]);
            self.step(&BOOL, format!("icmp {test}"))
        });
        for (condition, addend) in conditions.iter().cycle().zip(70..74) {
            let sum = self.binary("add", &value, addend);
            value = self.step(&I32, format!("select {condition}, {sum}, {other}"));
        }
        self.observe(&value);
    }
}
