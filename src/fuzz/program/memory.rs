//! Loads, stores, copies and atomics that stay within their regions.

use super::calls::Role;
use super::writer::{Value, Writer};
use crate::fuzz::types::{BOOL, FLOAT, HALF, I16, I32, I64, Type};

const BYTE: Type = Type::Int(8);
pub const FLAT: Type = Type::Pointer(0);
pub const PRIVATE: Type = Type::Pointer(5);

/// The bytes behind every pointer that is passed around, and what they are aligned to.
pub const SMALL: u32 = 32;
const ALIGNMENT: u32 = 16;

/// Memory whose every byte has a value.
#[derive(Clone)]
pub struct Region {
    pub start: Value,
    pub bytes: u32,
    pub is_writable: bool,
}

impl Region {
    pub fn small(start: Value) -> Self {
        Self { start, bytes: SMALL, is_writable: true }
    }
}

/// Whether a type fits a small region, and fills all of its bytes.
pub fn is_storable(ty: &Type) -> bool {
    !matches!(ty, Type::Pointer(_)) && ty.bits().is_multiple_of(8) && (1..=SMALL).contains(&(ty.bits() / 8))
}

/// The size of a type that has no padding.
fn size(ty: &Type) -> u32 {
    ty.bits() / 8 + ty.members().iter().map(size).sum::<u32>()
}

fn alignment(offset: u32) -> u32 {
    1 << (offset | ALIGNMENT).trailing_zeros()
}

impl Writer<'_> {
    /// Adds the allocas and the lane's part of LDS, and fills them.
    pub fn make_regions(&mut self) {
        let is_promotable = self.role == Role::Promotable;
        for _ in 0..if is_promotable { 2 } else { self.choose(&[0, 0, 1, 1, 2]) } {
            let bytes = if is_promotable { SMALL } else { self.choose(&[SMALL, SMALL, SMALL, 400, 4064, 5008]) };
            let align = self.choose(&[ALIGNMENT, ALIGNMENT, ALIGNMENT, 128]);
            let whole = self.step(&PRIVATE, format!("alloca [{bytes} x i8], align {align}, addrspace(5)"));
            let start = self.moved(&whole, i64::from(bytes - SMALL));
            self.fill(start);
        }
        if matches!(self.role, Role::Callee { has_kernel: true } | Role::Kernel { .. }) && self.rng.bool() {
            let row = format!("getelementptr [{SMALL} x i8], ptr addrspace(3) @tile{}, i32 %id", self.seed);
            let start = self.step(&Type::Pointer(3), row);
            self.fill(start);
        }
        if self.one_in(4) {
            self.emit("%slot = alloca ptr, addrspace(5)".to_owned());
        }
    }

    fn fill(&mut self, start: Value) {
        let (byte, name) = (self.converted(&BYTE), format!("llvm.memset.{}.i32", start.ty.suffix()));
        self.emit(format!("call void @{name}({start}, {byte}, i32 {SMALL}, i1 false)"));
        self.regions.push(Region::small(start.clone()));
        if self.role != Role::Promotable {
            self.offer(start);
        }
    }

    /// Makes the bytes count that nobody else will see.
    pub fn observe_allocas(&mut self) {
        let whole = I32.times(SMALL / 4);
        for Region { start, .. } in self.regions.clone() {
            if start.ty.width() == 32 && self.rng.bool() {
                let contents = self.step(&whole, format!("load {whole}, {start}, align 4"));
                self.observe(&contents);
            }
        }
    }

    pub fn pointer_type(&mut self) -> Option<Type> {
        self.in_scope(|ty| matches!(ty, Type::Pointer(_))).map(|pointer| pointer.ty)
    }

    pub fn derive_pointer(&mut self) {
        let pointer = self.in_scope(|ty| matches!(ty, Type::Pointer(_))).expect("there is `%own`");
        let derived =
            if self.rng.bool() { self.compute(&pointer.ty) } else { self.cast("addrspacecast", &pointer, &FLAT) };
        self.offer(derived);
    }

    fn region(&mut self, to_write: bool) -> Region {
        let fitting: Vec<_> = self.regions.iter().filter(|it| it.is_writable || !to_write).cloned().collect();
        let passed = self.in_scope(|ty| matches!(ty, Type::Pointer(_))).filter(|_| self.rng.bool());
        passed.map_or_else(|| self.choose(&fitting), Region::small)
    }

    fn moved(&mut self, pointer: &Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer.clone();
        }
        let flag = if bytes > 0 { self.word("_ inbounds") } else { "" };
        self.step(&pointer.ty, format!("getelementptr {flag} i8, {pointer}, i32 {bytes}"))
    }

    /// A pointer to so many bytes of a region, and its alignment.
    fn pointer(&mut self, region: &Region, bytes: u32) -> (Value, u32) {
        let (mut pointer, mut room) = (region.start.clone(), region.bytes - bytes);
        let offset = self.rng.u32(..=room) & self.choose(&[0, !0, !3, !3, !15]);
        let mut align = alignment(offset);
        room -= offset;
        if self.one_in(5) {
            pointer = self.cast("addrspacecast", &pointer, &FLAT);
        }
        pointer = self.moved(&pointer, offset.into());
        for _ in 0..self.choose(&[0, 0, 0, 1, 1, 2]) {
            let stride = self.choose(&[1, 2, 4, 4, 8, 12, 16]);
            let count = (room / stride + 1).min(64);
            pointer = self.indexed(&pointer, stride, count);
            (room, align) = (room - (count - 1) * stride, align.min(alignment(stride)));
        }
        if pointer.ty == FLAT && self.blocks[0].lines.iter().any(|line| line.starts_with("%slot")) {
            self.emit(format!("store {pointer}, ptr addrspace(5) %slot"));
            pointer = self.step(&FLAT, "load ptr, ptr addrspace(5) %slot".to_owned());
        }
        (pointer, align)
    }

    /// A pointer to one of `count` elements, in one of the spellings that address modes take apart.
    fn indexed(&mut self, pointer: &Value, stride: u32, count: u32) -> Value {
        let (mut index, mut flag, mut bias) = (self.index(count), self.word("_ inbounds"), 0);
        if self.one_in(3) && self.role != Role::Promotable {
            let (name, addend) = self.choose(&[("add nsw", -3), ("add", -70), ("add nuw nsw", 5), ("or disjoint", 64)]);
            (index, flag, bias) = (self.binary(name, &index, addend), "", addend);
        }
        let (width, extension) =
            (self.choose(&[8, 16, 32, 32, 64, 64]), if bias < 0 { "sext" } else { self.word("sext zext") });
        let index = self.cast(if width < 32 { "trunc" } else { extension }, &index, &Type::Int(width));
        let element = self.step(&pointer.ty, format!("getelementptr {flag} [{stride} x i8], {pointer}, {index}"));
        match bias {
            0 => element,
            _ => self.step(&pointer.ty, format!("getelementptr [{stride} x i8], {element}, i32 {}", -bias)),
        }
    }

    fn accessed_type(&mut self) -> Type {
        let (own, pair) = (self.any_type(), Type::Struct(vec![I32, FLOAT]));
        let odd =
            [Type::Int(24), HALF, BYTE.times(3), BOOL.times(8), I16.times(3), pair, Type::Array(3, Box::new(I16))];
        match self.rng.u32(..6) {
            0 => self.choose(&odd),
            1 if is_storable(&own) => own,
            _ => self.choose(&[BYTE, I16, I32, I32, I32, I64, I16.times(2), I32.times(3), I32.times(4)]),
        }
    }

    /// A few loads and stores that overlap or lie side by side, from one or two bases.
    pub fn accesses(&mut self) {
        let bases: Vec<_> = (0..self.rng.u32(1..3))
            .map(|_| {
                let region = self.region(false);
                let span = self.choose(&[8, 16, 24, SMALL, 100]).min(region.bytes);
                (self.pointer(&region, span), span, region.is_writable, 0)
            })
            .collect();
        let (mut bases, mut stores) = (bases, self.rng.bool());
        for _ in 0..self.rng.u32(1..6) {
            let (which, ty) = (self.rng.usize(..bases.len()), self.accessed_type());
            let ((base, align), span, is_writable, next) = &mut bases[which];
            let Some(room) = span.checked_sub(size(&ty)) else { continue };
            let offset =
                if *next <= room && !self.one_in(3) { *next } else { self.rng.u32(..=room) & self.choose(&[!0, !3]) };
            (*next, stores) = (offset + size(&ty), stores != self.one_in(3));
            let pointer = self.moved(base, offset.into());
            let align = alignment(offset).min(*align).min(self.choose(&[1, 4, ALIGNMENT, ALIGNMENT]));
            let volatile = if self.role != Role::Promotable && self.one_in(16) { "volatile " } else { "" };
            if stores && *is_writable {
                let value = self.in_scope(|own| *own == ty).filter(|_| self.rng.bool());
                let value = value.unwrap_or_else(|| self.converted(&ty));
                self.emit(format!("store {volatile}{value}, {pointer}, align {align}"));
            } else {
                let value = self.step(&ty, format!("load {volatile}{ty}, {pointer}, align {align}"));
                let value = self.offer(value);
                if !self.one_in(4) {
                    self.observe(&value);
                }
            }
        }
    }

    pub fn transfer(&mut self) {
        let (to, from) = (self.region(true), self.region(false));
        let most = if self.one_in(6) { 300 } else { 40 };
        let most = self.rng.u32(..=to.bytes.min(from.bytes).min(most));
        let is_fixed = self.role == Role::Promotable || self.rng.bool();
        let length = if is_fixed { Value::new(&I32, most) } else { self.index(most + 1) };
        let aligned = |(Value { name, ty }, align): (Value, u32)| (ty.suffix(), format!("{ty} align {align} {name}"));
        let ((space, target), (other, source)) = (aligned(self.pointer(&to, most)), aligned(self.pointer(&from, most)));
        let spaces = [&to, &from].map(|region| region.start.ty.clone());
        let are_apart = !from.is_writable || spaces[0] != spaces[1] && !spaces.contains(&FLAT);
        let (name, source) = match self.rng.u32(..3) {
            0 => (format!("memset.{space}"), self.converted(&BYTE).to_string()),
            1 if are_apart => (format!("memcpy.{space}.{other}"), source),
            _ => (format!("memmove.{space}.{other}"), source),
        };
        self.emit(format!("call void @llvm.{name}.i32({target}, {source}, {length}, i1 false)"));
    }

    /// A scope and an ordering that any atomic may have.
    pub fn ordering(&mut self) -> String {
        let scope =
            self.word(r#"_ syncscope("agent") syncscope("agent") syncscope("workgroup") syncscope("wavefront")"#);
        format!("{scope} {}", self.word("monotonic monotonic seq_cst"))
    }

    /// An atomic that no other lane takes part in.
    pub fn own_atomic(&mut self) {
        let ty = self.choose(&[BYTE, I16, I32, I32, I32, I64, I64]);
        let (region, bytes) = (self.region(true), size(&ty));
        let pointer = self.indexed(&region.start, bytes, SMALL / bytes);
        let (value, ordering) = (self.converted(&ty), self.ordering());
        let old = match self.rng.u32(..8) {
            0 => return self.emit(format!("store atomic {value}, {pointer} {ordering}, align {bytes}")),
            1 => self.step(&ty, format!("load atomic {ty}, {pointer} {ordering}, align {bytes}")),
            2 | 3 => {
                let expected = match self.rng.bool() {
                    true => self.step(&ty, format!("load {ty}, {pointer}")),
                    false => self.operand(&ty),
                };
                let exchange = format!("cmpxchg {pointer}, {expected}, {value} {ordering} monotonic");
                self.step(&Type::Struct(vec![ty, BOOL]), exchange)
            }
            _ => {
                let name = self.word("xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_sat");
                let metadata = self.choose(&["", ", !amdgpu.no.fine.grained.memory !{}"]);
                self.step(&ty, format!("atomicrmw {name} {pointer}, {value} {ordering}{metadata}"))
            }
        };
        if !self.one_in(4) {
            let old = self.offer(old);
            self.observe(&old);
        }
    }

    /// Loads enough to crowd the VGPRs or the SGPRs until the function returns.
    pub fn crowd(&mut self) {
        let is_scalar = self.rng.bool();
        let start =
            if is_scalar { Value::new(&Type::Pointer(4), "%table") } else { Value::new(&Type::Pointer(1), "%own") };
        let (words, mut offset) = (self.rng.u32(16..if is_scalar { 120 } else { 70 }), 0);
        while offset < 4 * words {
            let (ty, pointer) = (I32.times(self.choose(&[2, 3, 4, 8, 8, 16])), self.moved(&start, offset.into()));
            let value = self.step(&ty, format!("load {ty}, {pointer}, align 4"));
            self.block().kept.push(value);
            offset += size(&ty);
        }
        self.accesses();
    }
}
