//! The functions of a module: their parameters, their first instructions, and the calls between them.

use fastrand::Rng;

use super::MOST_ITEMS;
use super::graph::Graph;
use super::memory::{FLAT, PRIVATE, Region, SMALL};
use super::writer::{Value, Writer, data_type};
use crate::fuzz::types::{I32, I64, Type, one_of};

/// What every function takes that is not a kernel. Each lane may write 8 KB at `%own`.
const COMMON: &str = "i32 %x, i32 %y, i64 %z, ptr addrspace(1) %own, i32 inreg %s, i32 inreg %t, i64 inreg %u, \
                      i96 inreg %w, ptr addrspace(1) inreg %shared, ptr addrspace(4) inreg %table";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Function,
    /// A function whose only memory is small allocas.
    Promotable,
    /// With so many work-items in a work-group.
    Kernel {
        items: u32,
    },
    /// Only below a kernel does LDS have a layout.
    Callee {
        has_kernel: bool,
    },
}

#[derive(Clone, Default)]
struct Signature {
    result: Option<Type>,
    /// Those after the common ones, with their attributes.
    parameters: Vec<(Type, &'static str)>,
}

/// Functions of one type.
pub struct Callee {
    names: Vec<String>,
    signature: Signature,
}

impl Signature {
    fn random(role: Role, rng: &mut Rng) -> Self {
        let parameter = |rng: &mut Rng| match (rng.u32(..12), role) {
            (0, _) => (I32.times(one_of(&[16, 27, 33], rng)), ""),
            (1, Role::Function | Role::Callee { .. }) => (PRIVATE, "byval([8 x i32]) align 16"),
            (2 | 6, Role::Function | Role::Callee { .. }) => (Type::Pointer(one_of(&[3, 5], rng)), ""),
            (3 | 4, Role::Function | Role::Callee { .. }) => (FLAT, ""),
            (5, _) => (Type::Int(one_of(&[1, 8, 16], rng)), one_of(&["signext", "zeroext"], rng)),
            _ => (data_type(rng), ""),
        };
        let parameters = (0..rng.u32(..4)).map(|_| parameter(rng)).collect();
        let result = match (rng.u32(..12), role) {
            (_, Role::Promotable) => Some(I32),
            (0, _) | (_, Role::Kernel { .. }) => None,
            (1, _) => Some(Type::Struct(vec![I32.times(one_of(&[28, 32], rng)), data_type(rng)])),
            (2..7, _) => Some(data_type(rng)),
            _ => Some(I32),
        };
        Self { result, parameters }
    }

    fn result(&self) -> String {
        self.result.as_ref().map_or("void".to_owned(), Type::to_string)
    }
}

/// The text of a module, whose first function has this role.
pub fn module(seed: u64, role: Role, mut rng: Rng) -> String {
    let (mut callees, mut text) = (Vec::new(), String::new());
    let callee = Role::Callee { has_kernel: matches!(role, Role::Kernel { .. }) };
    for number in 0..if role == Role::Promotable { 0 } else { one_of(&[0, 0, 0, 0, 1, 1, 2], &mut rng) } {
        let signature = Signature::random(callee, &mut rng);
        let names: Vec<_> =
            (0..one_of(&[1, 1, 2], &mut rng)).map(|at| format!("@callee{seed}.{number}.{at}")).collect();
        for name in &names {
            text.insert_str(0, &function(seed, name, callee, &signature, &callees, rng.fork()));
        }
        callees.push(Callee { names, signature });
    }
    let signature = Signature::random(role, &mut rng);
    text.insert_str(0, &function(seed, &format!("@seed{seed}"), role, &signature, &callees, rng.fork()));
    let words: Vec<_> = (0..SMALL / 4).map(|_| format!("i32 {}", rng.i32(..))).collect();
    let words = format!("[{} x i32] [{}]", words.len(), words.join(", "));
    for (name, kind, contents) in [
        ("tile", "internal addrspace(3) global", &*format!("[{} x i8] poison", MOST_ITEMS * SMALL)),
        ("ring", "internal addrspace(3) global", "[128 x i32] poison"),
        ("data", one_of(&["protected addrspace(1) global", "addrspace(1) global"], &mut rng), &words),
        ("words", "internal addrspace(4) constant", &words),
    ] {
        if text.contains(&format!("@{name}{seed}")) {
            text += &format!("@{name}{seed} = {kind} {contents}, align 16\n");
        }
    }
    text
}

fn function(seed: u64, name: &str, role: Role, signature: &Signature, callees: &[Callee], mut rng: Rng) -> String {
    let count = if matches!(role, Role::Callee { .. }) { rng.usize(1..5) } else { rng.usize(1..12) };
    let graph = if rng.u32(..4) == 0 { Graph::tangled(count, &mut rng) } else { Graph::nested(count, &mut rng) };
    let mut writer = Writer::new(seed, role, &graph, callees, rng);
    let mut parameters = COMMON.to_owned();
    let mut attributes = writer.limits();
    let head = match role {
        Role::Kernel { items } => {
            parameters = "i32 %s, ptr addrspace(1) %all, i32 %t, i64 %u, i96 %w, ptr addrspace(1) %shared, \
                          ptr addrspace(4) %table"
                .to_owned();
            attributes += &format!(r#" "amdgpu-flat-work-group-size"="{items},{items}""#);
            "amdgpu_kernel"
        }
        Role::Callee { .. } => writer.word("_ internal hidden"),
        _ => "",
    };
    writer.enter();
    for (ty, attribute) in &signature.parameters {
        let value = writer.fresh(ty);
        parameters += &format!(", {ty} {attribute} {}", value.name);
        if !matches!(ty, Type::Pointer(_)) {
            writer.block().kept.push(value.clone());
        }
        writer.offer(value);
    }
    writer.make_regions();
    let body = writer.body(signature.result.as_ref());
    format!("define {head} {} {name}({parameters}) {attributes} {{\n{body}}}\n", signature.result())
}

impl Writer<'_> {
    /// Attributes that leave few registers.
    fn limits(&mut self) -> String {
        match self.rng.u32(..12) {
            0 | 1 => format!(r#""amdgpu-num-vgpr"="{}""#, self.word("24 32 41 48")),
            2 => format!(r#""amdgpu-num-sgpr"="{}" "amdgpu-num-vgpr"="24""#, self.word("32 48 64")),
            3 => r#""amdgpu-waves-per-eu"="10,10""#.to_owned(),
            _ => String::new(),
        }
    }

    /// Brings the common parameters into scope. A kernel makes those that differ between lanes.
    fn enter(&mut self) {
        if self.role != Role::Promotable {
            self.emit("%id = call i32 @llvm.amdgcn.workitem.id.x()".to_owned());
        }
        if let Role::Kernel { items } = self.role {
            for line in [
                "%group = call i32 @llvm.amdgcn.workgroup.id.x()",
                "%own = getelementptr [128 x [8192 x i8]], ptr addrspace(1) %all, i32 %group, i32 %id",
                "%x = load i32, ptr addrspace(1) %own",
                "%y = mul i32 %id, -1640531535",
                "%z = mul i64 %u, %u",
            ] {
                // With one work-item all addresses are uniform, so the scalar unit may load what is also stored.
                self.emit(if items == 1 { line.replace("%id", "0") } else { line.to_owned() });
            }
        }
        self.emit("%first = and i32 %x, 1".to_owned());
        // With only the first three, little but the branches makes values differ between lanes.
        let arguments = [("%s", I32), ("%t", I32), ("%u", I64), ("%x", I32), ("%z", I64), ("%y", I32)];
        for (name, ty) in &arguments[..self.choose(&[3, 4, 6])] {
            self.offer(Value::new(ty, name));
        }
        if self.role == Role::Promotable {
            return;
        }
        self.offer(Value::new(&Type::Pointer(1), "%own"));
        let (data, words) = (format!("@data{}", self.seed), format!("@words{}", self.seed));
        let is_alone = self.role == Role::Kernel { items: 1 };
        for (name, space, bytes, is_writable) in [
            ("%own", 1, 768, true),
            ("%shared", 1, self.choose(&[64, 9000]), is_alone),
            ("%table", 4, self.choose(&[64, 2_000_000]), false),
            self.choose(&[(&*data, 1, SMALL, is_alone), (&words, 4, SMALL, false)]),
        ] {
            self.regions.push(Region { start: Value::new(&Type::Pointer(space), name), bytes, is_writable });
        }
    }

    pub fn call(&mut self) {
        let Callee { names, signature } = &self.callees[self.rng.usize(..self.callees.len())];
        let mut arguments = COMMON.replace("%y", &self.operand(&I32).name).replace("%t,", self.word("%t, %s, 7,"));
        for (ty, attribute) in &signature.parameters {
            let value = match ty {
                &FLAT => {
                    let pointer = self.in_scope(|ty| matches!(ty, Type::Pointer(_))).expect("there is `%own`");
                    self.cast("addrspacecast", &pointer, ty)
                }
                Type::Pointer(_) => match self.in_scope(|own| own == ty) {
                    Some(pointer) => pointer,
                    None => return,
                },
                _ => self.compute(ty),
            };
            arguments += &format!(", {ty} {attribute} {}", value.name);
        }
        let target = match &names[..] {
            [one, other] => {
                let condition = self.condition();
                self.step(&FLAT, format!("select {condition}, ptr {one}, ptr {other}")).name
            }
            _ => names[0].clone(),
        };
        let call = format!("call {} {target}({arguments})", signature.result());
        match &signature.result {
            Some(ty) => {
                let result = self.step(ty, call);
                self.observe(&result);
                self.offer(result);
            }
            None => self.emit(call),
        }
    }
}
