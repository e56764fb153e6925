//! What lanes do together: atomics on one address, barriers, and reading each other's values.

use super::calls::Role;
use super::writer::{Value, Writer};
use crate::fuzz::types::{I32, I64, Type};

impl Writer<'_> {
    /// An atomic whose lanes may have one address. Each operation has its own, so that any order leaves the same there.
    pub fn shared_atomic(&mut self) {
        const NAMES: [&str; 9] = ["add", "sub", "and", "or", "xor", "max", "min", "umax", "umin"];
        let (at, ty) = (self.rng.usize(..NAMES.len()), self.choose(&[I32, I32, I64]));
        let (row, column) = (500 + 2 * at as u32 + ty.bits() / 64, self.index(4));
        let cell = format!("getelementptr [4 x i64], ptr addrspace(1) %shared, i32 {row}, {column}");
        let (cell, value, ordering) = (self.step(&Type::Pointer(1), cell), self.operand(&ty), self.ordering());
        let text = format!("atomicrmw {} {cell}, {value} {ordering}, !amdgpu.no.fine.grained.memory !{{}}", NAMES[at]);
        let old = self.step(&ty, text);
        // The verifier cannot follow the order of lanes that come to one atomic by different calls, or in a tangle.
        if !matches!(self.role, Role::Callee { .. }) && !self.graph.needs_fuel() && self.rng.bool() {
            let slot =
                self.step(&Type::Pointer(1), format!("getelementptr i64, ptr addrspace(1) %own, i32 {}", 100 + at));
            self.emit(format!("store {old}, {slot}"));
        }
    }

    /// Only where all lanes take the same way is it certain which of them are active.
    pub fn between_lanes(&mut self) {
        let (value, condition) = (self.operand(&I32), self.operand(&Type::Int(1)));
        let result = match (self.rng.u32(..8), self.role) {
            (0..5, Role::Kernel { items }) => self.exchange(&value, items),
            (0 | 5, _) => self.step(&I32, format!("call i32 @llvm.amdgcn.readfirstlane.i32({value})")),
            (1 | 6, _) => self.step(&I64, format!("call i64 @llvm.amdgcn.ballot.i64({condition})")),
            _ => {
                let (name, ty) = (self.word("add and or xor min umax"), self.choose(&[I32, I32, I64]));
                let value = self.operand(&ty);
                self.step(&ty, format!("call {ty} @llvm.amdgcn.wave.reduce.{name}.{ty}({value}, i32 0)"))
            }
        };
        let result = self.offer(result);
        self.observe(&result);
    }

    /// Passes a value to another work-item through LDS.
    fn exchange(&mut self, value: &Value, items: u32) -> Value {
        let (id, distance) = (Value::new(&I32, "%id"), self.rng.u32(..items));
        let ahead = self.binary("add", &id, distance);
        let [own, other] = [id, self.binary("urem", &ahead, items)].map(|index| {
            self.step(&Type::Pointer(3), format!("getelementptr i32, ptr addrspace(3) @ring{}, {index}", self.seed))
        });
        self.emit(format!("store {value}, {own}"));
        self.barrier();
        let received = self.step(&I32, format!("load i32, {other}"));
        self.barrier();
        received
    }

    fn barrier(&mut self) {
        self.emit(r#"fence syncscope("workgroup") release"#.to_owned());
        self.emit("call void @llvm.amdgcn.s.barrier()".to_owned());
        self.emit(r#"fence syncscope("workgroup") acquire"#.to_owned());
    }
}
