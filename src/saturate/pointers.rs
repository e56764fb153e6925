//! Pointers as a base and a constant offset, which is how neighbouring accesses are found and told apart.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Flow;
use super::divergence::Spread;
use crate::ir::{
    BinaryOp, CastOp, ConstantKind, Flags, Function, InstId, Instruction, Module, Op, Type, TypeId, Value,
};
use crate::target::abi::Implicit;
use crate::target::{Register, space};

/// With more objects written than this, any write is taken to reach any load.
const MAX_WRITTEN: usize = 64;

/// What a constant offset is added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    /// A pointer of which nothing more is known.
    Value(Value),
    /// Nothing.
    Zero,
    /// The start of the function's frame.
    Frame,
    /// The first multiple of `align` from `start` on in the frame.
    Realigned { start: u32, align: u32 },
    /// A private pointer that the caller passes besides the arguments.
    Register(Register),
    /// The start of the frame of what it calls.
    Outgoing,
    /// The start of a kernel's arguments.
    Kernarg,
    /// A sum, by its position in [`Pointers::sums`].
    Sum(u32),
}

/// A base with a multiple of an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sum {
    pub base: Base,
    pub index: Value,
    /// How a narrow index is extended.
    pub signed: bool,
    pub scale: i64,
}

/// A pointer taken apart.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub base: Base,
    pub offset: i64,
    /// The base without its sums.
    pub root: Base,
    /// The pointer that it is derived from; none for what only the compiler addresses.
    pub object: Option<Value>,
    /// Whether the base lies in the same object, which a flat instruction needs to add the offset itself.
    pub in_bounds: bool,
}

impl Pointer {
    pub fn at(base: Base, offset: i64) -> Self {
        Self { base, offset, root: base, object: None, in_bounds: true }
    }

    pub fn moved(self, bytes: i64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

/// The bytes that an access reaches.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub space: u32,
    pub pointer: Pointer,
    pub bytes: u64,
}

/// A `getelementptr` as a constant, and indices with their strides.
pub type Strides = (i64, SmallVec<[(Value, i64); 2]>);

/// The pointers of a function.
pub struct Pointers<'a> {
    module: &'a Module,
    function: &'a Function,
    pub sums: Vec<Sum>,
    known: HashMap<Value, Pointer>,
    /// The loads that the scalar unit may do if their address is uniform.
    scalar: hashbrown::HashSet<InstId>,
}

impl<'a> Pointers<'a> {
    /// `placed` has the arguments, allocas, globals and intrinsics whose place is known.
    pub fn new(
        module: &'a Module,
        function: &'a Function,
        flow: &Flow,
        is_kernel: bool,
        placed: impl IntoIterator<Item = (Value, Pointer)>,
    ) -> Self {
        let known = placed.into_iter().map(|(value, at)| (value, Pointer { object: Some(value), ..at })).collect();
        let mut this = Self { module, function, sums: Vec::new(), known, scalar: Default::default() };
        let (mut numbers, mut accesses) = (HashMap::new(), Vec::new());
        for (at, body) in (0..flow.blocks.len()).filter_map(|at| Some((at, flow.body(at)?))) {
            for id in function[body].instructions() {
                let instruction = &function[id];
                match instruction.op {
                    Op::GetElementPtr(ty) if module.types().shape(instruction.ty).is_none() => {
                        let pointer = this.step(instruction, ty, &mut numbers);
                        this.known.extend(pointer.map(|pointer| (Value::Instruction(id), pointer)));
                    }
                    Op::Call(_) | Op::Fence(..) => accesses.push((at, id)),
                    _ => accesses.extend(instruction.op.access().map(|_| (at, id))),
                }
            }
        }
        this.find_scalar_loads(flow, is_kernel, &accesses);
        this
    }

    /// A pointer taken apart, as far as it can be.
    pub fn of(&self, value: Value) -> Pointer {
        self.known(value).unwrap_or(Pointer { object: Some(value), ..Pointer::at(Base::Value(value), 0) })
    }

    /// The parts of a pointer that is more than its own base.
    pub fn known(&self, value: Value) -> Option<Pointer> {
        self.known.get(&value).copied()
    }

    /// What a load, store or atomic reaches.
    pub fn footprint(&self, instruction: &Instruction) -> Footprint {
        let type_of = |value| self.module.type_of(self.function, value);
        let (pointer, ty) = match (&instruction.op, &instruction.operands[..]) {
            (Op::Store(_), &[value, pointer]) | (_, &[pointer, value, ..]) => (pointer, type_of(value)),
            (_, operands) => (operands[0], instruction.ty),
        };
        let space = self.module.types().address_space(type_of(pointer)).unwrap_or(space::FLAT);
        let bytes = self.module.layout(ty).map_or(0, |layout| layout.store_size);
        Footprint { space, pointer: self.of(pointer), bytes }
    }

    /// Whether a load reads memory that nothing writes while the function runs.
    pub fn is_invariant(&self, load: &Instruction) -> bool {
        let Footprint { space, pointer, .. } = self.footprint(load);
        matches!(space, space::CONSTANT | space::CONSTANT_32)
            || load.attachments.get("invariant.load").is_some()
            || ["noalias", "readonly"].iter().all(|name| self.has_attribute(pointer.object, name))
    }

    /// Whether the scalar unit may do a load if its address is uniform.
    pub fn may_be_scalar(&self, load: InstId) -> bool {
        self.scalar.contains(&load)
    }

    /// The spread of what a load gives for a uniform address.
    pub fn spread_of_load(&self, load: InstId) -> Spread {
        match self.footprint(&self.function[load]).space {
            space::FLAT | space::PRIVATE => Spread::Divergent,
            _ if self.may_be_scalar(load) => Spread::Scalar,
            _ => Spread::Broadcast,
        }
    }

    /// Whether two accesses of one run of a block may reach the same byte.
    pub fn may_overlap(&self, a: &Footprint, b: &Footprint) -> bool {
        if a.space == b.space && a.pointer.base == b.pointer.base {
            let width = self.module.data_layout().index_width(a.space).min(64);
            let ahead = |a: &Footprint, b: &Footprint| {
                b.pointer.offset.wrapping_sub(a.pointer.offset) as u64 & u64::MAX >> (64 - width) < a.bytes
            };
            return ahead(a, b) || ahead(b, a);
        }
        let memory = |space| if matches!(space, space::LOCAL | space::PRIVATE) { space } else { space::GLOBAL };
        (a.space == space::FLAT || b.space == space::FLAT || memory(a.space) == memory(b.space))
            && self.may_share(a.pointer.object, b.pointer.object)
    }

    fn may_share(&self, a: Option<Value>, b: Option<Value>) -> bool {
        let is_own = |object: Option<Value>| match object {
            Some(Value::Instruction(id)) => matches!(self.function[id].op, Op::Alloca { .. }),
            _ => self.has_attribute(object, "noalias") || self.has_attribute(object, "byval"),
        };
        let is_outer = |object: Option<Value>| matches!(object, Some(Value::Argument(_) | Value::Constant(_)));
        // Every variable of LDS with no size is at the same place.
        let is_variable =
            |object: Option<Value>| match object.and_then(Value::as_constant).map(|id| &self.module[id].kind) {
                Some(&ConstantKind::Global(id)) => {
                    matches!(self.module.global(id), crate::ir::Global::Variable(found) if found.initializer.is_some())
                }
                _ => false,
            };
        let apart = |a, b| is_own(a) && (is_own(b) || is_outer(b)) || is_variable(a) && is_variable(b);
        a == b || !(apart(a, b) || apart(b, a))
    }

    fn has_attribute(&self, object: Option<Value>, name: &str) -> bool {
        matches!(object, Some(Value::Argument(at)) if self.function.parameters[at as usize].attributes.has(name))
    }

    /// The scalar cache does not see stores, so outside constant memory a load must come before all that may reach it.
    /// Only in a kernel are they all known.
    fn find_scalar_loads(&mut self, flow: &Flow, is_kernel: bool, accesses: &[(usize, InstId)]) {
        let (module, function) = (self.module, self.function);
        // For each object, from where on it may have been written. In a loop that is the loop's start.
        let mut written: Vec<(Option<Value>, (usize, usize))> = Vec::new();
        for &(block, id) in accesses.iter().filter(|_| is_kernel) {
            let instruction = &function[id];
            let object = match &instruction.op {
                Op::Call(_) if module.intrinsic(instruction).is_some() => continue,
                Op::Fence(_, scope) if scope.starts_with('w') || scope.starts_with("single") => continue,
                Op::Load(access) if access.ordering.is_none() => continue,
                Op::Call(_) | Op::Fence(..) | Op::Load(_) => None,
                op => match self.footprint(instruction) {
                    _ if op.access().is_some_and(acquires) => None,
                    Footprint { space: space::LOCAL | space::PRIVATE, .. } => continue,
                    Footprint { pointer, .. } => pointer.object.filter(|_| written.len() < MAX_WRITTEN),
                },
            };
            if written.iter().all(|&(other, _)| other != object) {
                written.push((object, flow.loops_around(block).last().map_or((block, id.index()), |start| (start, 0))));
            }
        }
        for &(block, id) in accesses {
            let load = &function[id];
            let Op::Load(access) = &load.op else { continue };
            let Footprint { space, pointer, .. } = self.footprint(load);
            let is_clobbered =
                |&(object, from): &_| from <= (block, id.index()) && self.may_share(object, pointer.object);
            let unwritten = load.attachments.get("amdgpu.noclobber").is_some() || !written.iter().any(is_clobbered);
            let is_constant = matches!(space, space::CONSTANT | space::CONSTANT_32);
            let stable = load.attachments.get("invariant.load").is_some() || is_kernel && unwritten;
            if (is_constant || space == space::GLOBAL && stable)
                && (access.align >= 4 || self.is_word_aligned(pointer.base))
                && !access.volatile
                && access.ordering.is_none()
            {
                self.scalar.insert(id);
            }
        }
    }

    fn is_word_aligned(&self, base: Base) -> bool {
        let align = match base {
            Base::Kernarg => Some(16),
            Base::Value(Value::Argument(at)) => self.function.parameters[at as usize].attributes.number("align"),
            Base::Value(Value::Instruction(id)) => {
                self.module.intrinsic(&self.function[id]).and_then(Implicit::read_by).map(|_| 4)
            }
            _ => None,
        };
        align >= Some(4)
    }

    fn step(&mut self, step: &Instruction, ty: TypeId, numbers: &mut HashMap<Sum, u32>) -> Option<Pointer> {
        let (constant, indices) = strides(self.module, step, ty).ok()?;
        let space = self.module.types().address_space(step.ty)?;
        let width = self.module.data_layout().index_width(space);
        if width > 64 || self.module.bit_width(step.ty) != Some(width) {
            return None;
        }
        let mut pointer = self.of(step.operands[0]).moved(constant);
        pointer.in_bounds &= step.flags.contains(Flags::INBOUNDS);
        for (index, scale) in indices {
            let (sum, constant) = self.peel(Sum { base: pointer.base, index, signed: true, scale }, width);
            pointer = pointer.moved(constant);
            pointer.in_bounds &= pointer.offset == 0 || !sum.signed && sum.scale > 0;
            pointer.base = Base::Sum(*numbers.entry(sum).or_insert_with(|| {
                self.sums.push(sum);
                self.sums.len() as u32 - 1
            }));
        }
        Some(Pointer { offset: pointer.offset << (64 - width) >> (64 - width), ..pointer })
    }

    /// Takes the constants out of an index. An overflow that the flags rule out would make the pointer poison.
    fn peel(&self, mut sum: Sum, width: u32) -> (Sum, i64) {
        let (module, mut constant) = (self.module, 0i64);
        for _ in 0..8 {
            let Value::Instruction(id) = sum.index else { break };
            let inner = &self.function[id];
            let narrow = module.bit_width(inner.ty).is_some_and(|own| own < width);
            let exact = !narrow || inner.flags.contains(if sum.signed { Flags::NSW } else { Flags::NUW });
            let number = inner.operands.get(1).and_then(|&operand| module.scalar_bits(operand));
            let number = number.map(|bits| if sum.signed { bits.sext(bits.width().max(64)) } else { bits.clone() });
            match (&inner.op, number.map(|bits| bits.low_u64() as i64)) {
                (Op::Cast(CastOp::SExt), _) if sum.signed || !narrow => sum.signed = true,
                (Op::Cast(CastOp::ZExt), _) => sum.signed = false,
                (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Or)), Some(number))
                    if if *op == BinaryOp::Add { exact } else { inner.flags.contains(Flags::DISJOINT) } =>
                {
                    constant = constant.wrapping_add(number.wrapping_mul(sum.scale));
                }
                (Op::Binary(BinaryOp::Shl), Some(number @ 0..32)) if !narrow => sum.scale <<= number,
                _ => break,
            }
            sum.index = inner.operands[0];
        }
        (sum, constant)
    }
}

fn acquires(access: &crate::ir::Access) -> bool {
    use crate::ir::AtomicOrdering::{AcqRel, Acquire, SeqCst};
    matches!(access.ordering, Some(Acquire | AcqRel | SeqCst))
}

/// What a `getelementptr` over `stepped_over` adds to its pointer. The error names what is not supported.
pub fn strides(module: &Module, step: &Instruction, stepped_over: TypeId) -> Result<Strides, String> {
    let layout = |ty| module.layout(ty).ok_or_else(|| format!("`getelementptr` over `{}`", module.display_type(ty)));
    let (mut constant, mut indices, mut outer) = (0i64, SmallVec::new(), None);
    for &index in &step.operands[1..] {
        let (member, bytes) = match outer.map(|outer| (outer, &module[outer])) {
            Some((outer, Type::Struct { fields, .. })) => {
                let field = index.as_constant().and_then(|field| module.constant_bits(field));
                let field = field.map_or(0, |field| field.low_u64() as u32 as usize);
                (fields[field], layout(outer)?.field_offsets[field] as i64)
            }
            inner => {
                let element = match inner {
                    Some((_, Type::Array { element, .. } | Type::Vector { element, .. })) => *element,
                    _ => stepped_over,
                };
                let (size, count) = (layout(element)?.size as i64, module.scalar_bits(index));
                indices.extend(count.is_none().then_some((index, size)));
                let count = count.map_or(0, |count| count.sext(count.width().max(64)).low_u64() as i64);
                (element, size.wrapping_mul(count))
            }
        };
        (outer, constant) = (Some(member), constant.wrapping_add(bytes));
    }
    Ok((constant, indices))
}
