//! The memory model: the waits and cache controls that order an access, and which atomics the hardware has.

use super::{Processor, space};
use crate::ir::{AtomicOrdering, Function, Instruction, Metadata, MetadataId, Module, Op, RmwOp, Type, TypeId};

/// What is to be ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A load.
    Load,
    /// A store.
    Store,
    /// An `atomicrmw` or a `cmpxchg`.
    Atomic,
    /// A fence.
    Fence,
}

/// The counters that must reach zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waits {
    /// `vmcnt`
    pub vm: bool,
    /// `lgkmcnt`
    pub lgkm: bool,
}

/// What goes with an access, in the order of the code. A fence has no instruction of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ordering {
    /// The waits before it.
    pub before: Waits,
    /// Whether it has `glc`. An atomic also needs that bit to return a value, which is not told here.
    pub glc: bool,
    /// Whether it has `slc`.
    pub slc: bool,
    /// The waits after it.
    pub after: Waits,
    /// Whether `buffer_wbinvl1_vol` comes last.
    pub invalidate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Wave,
    Group,
    Agent,
    System,
}

impl Scope {
    /// The scope, and whether it orders address spaces against each other.
    fn parse(name: &str) -> Option<(Self, bool)> {
        let narrow = if name == "one-as" { Some("") } else { name.strip_suffix("-one-as").filter(|it| !it.is_empty()) };
        let scope = match narrow.unwrap_or(name) {
            "" => Self::System,
            "agent" | "cluster" => Self::Agent,
            "workgroup" => Self::Group,
            "wavefront" | "singlethread" => Self::Wave,
            _ => return None,
        };
        Some((scope, narrow.is_none()))
    }
}

/// The kinds of memory that others can see.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Memories {
    global: bool,
    local: bool,
}

impl Memories {
    const ALL: Self = Self { global: true, local: true };

    fn of(address_space: u32) -> Result<Self, String> {
        match address_space {
            space::FLAT => Ok(Self::ALL),
            space::GLOBAL | space::CONSTANT | space::CONSTANT_32 => Ok(Self { global: true, local: false }),
            space::LOCAL => Ok(Self { global: false, local: true }),
            space::PRIVATE => Ok(Self { global: false, local: false }),
            space::REGION => Err("the global data share (address space 2)".to_owned()),
            7..=9 => Err(format!("a buffer resource (address space {address_space})")),
            _ => Err(format!("address space {address_space}")),
        }
    }
}

impl Processor {
    /// What a load, store, atomic operation or fence needs. The error names what is not supported.
    pub fn ordering_of(
        &self,
        module: &Module,
        function: &Function,
        instruction: &Instruction,
    ) -> Result<Ordering, String> {
        let (kind, access, ordering) = match &instruction.op {
            Op::Fence(ordering, scope) => {
                return self.ordering(Kind::Fence, Some(*ordering), scope, fenced(module, instruction), false, false);
            }
            Op::Load(access) => (Kind::Load, access, access.ordering),
            Op::Store(access) => (Kind::Store, access, access.ordering),
            Op::AtomicRmw(_, access) => (Kind::Atomic, access, access.ordering),
            Op::CmpXchg { access, failure, .. } => {
                (Kind::Atomic, access, access.ordering.map(|success| strongest(success, *failure)))
            }
            other => return Err(format!("`{}` as an access of memory", other.name())),
        };
        let pointer = module.type_of(function, instruction.operands[usize::from(kind == Kind::Store)]);
        let address_space = module.types().address_space(pointer).unwrap_or(space::FLAT);
        let nontemporal = instruction.attachments.get("nontemporal").is_some();
        self.ordering(kind, ordering, &access.scope, address_space, access.volatile, nontemporal)
    }

    /// The same from its parts. A fence's address space is the only one that it orders, or else the flat one.
    pub fn ordering(
        &self,
        kind: Kind,
        ordering: Option<AtomicOrdering>,
        scope: &str,
        address_space: u32,
        volatile: bool,
        nontemporal: bool,
    ) -> Result<Ordering, String> {
        let touched = Memories::of(address_space)?;
        let Some(ordering) = ordering else { return Ok(unordered(kind, address_space, volatile, nontemporal)) };
        let (scope, crosses) = Scope::parse(scope).ok_or_else(|| format!("the synchronization scope {scope:?}"))?;
        let scope = match touched {
            _ if kind == Kind::Fence || touched.global => scope,
            Memories { local: true, .. } => scope.min(Scope::Group),
            _ => Scope::Wave,
        };
        let ordered = if crosses && kind != Kind::Fence { Memories::ALL } else { touched };
        // A group's waves share one cache, and LDS serves them in order: only global accesses can overtake it.
        let is_far = scope >= Scope::Agent;
        let waits = |memories: Memories, needed: bool| Waits {
            vm: needed && memories.global && is_far,
            lgkm: needed && memories.local && crosses && scope >= Scope::Group,
        };
        let is_sequential = ordering == AtomicOrdering::SeqCst;
        let acquires = kind != Kind::Store && (is_sequential || acquires(ordering));
        let releases = is_sequential || matches!(ordering, AtomicOrdering::Release | AtomicOrdering::AcqRel);
        Ok(Ordering {
            before: waits(ordered, releases || kind == Kind::Fence),
            glc: kind == Kind::Load && ordering != AtomicOrdering::Unordered && touched.global && is_far,
            slc: false,
            after: waits(touched, acquires && kind != Kind::Fence),
            invalidate: acquires && ordered.global && is_far,
        })
    }

    /// What follows `global_atomic_` in the instruction for an `atomicrmw`, or `None` if it takes a loop.
    ///
    /// LDS has the same operations under other names, and `fadd`, `fmin` and `fmax` besides.
    pub fn native_atomic(
        &self,
        module: &Module,
        function: &Function,
        instruction: &Instruction,
    ) -> Option<&'static str> {
        let Op::AtomicRmw(op, _) = &instruction.op else { return None };
        let address_space = module.types().address_space(module.type_of(function, instruction.operands[0]))?;
        let is_local = match address_space {
            space::LOCAL => true,
            space::FLAT | space::GLOBAL => false,
            _ => return None,
        };
        let (word, pair) = match op {
            RmwOp::Xchg => ("swap", "swap_x2"),
            RmwOp::Add => ("add", "add_x2"),
            RmwOp::Sub => ("sub", "sub_x2"),
            RmwOp::And => ("and", "and_x2"),
            RmwOp::Or => ("or", "or_x2"),
            RmwOp::Xor => ("xor", "xor_x2"),
            RmwOp::Max => ("smax", "smax_x2"),
            RmwOp::Min => ("smin", "smin_x2"),
            RmwOp::UMax => ("umax", "umax_x2"),
            RmwOp::UMin => ("umin", "umin_x2"),
            RmwOp::UIncWrap => ("inc", "inc_x2"),
            RmwOp::UDecWrap => ("dec", "dec_x2"),
            RmwOp::FAdd => return (is_local && instruction.ty == TypeId::FLOAT).then_some("fadd"),
            RmwOp::FMin if is_local => ("fmin", "fmin_x2"),
            RmwOp::FMax if is_local => ("fmax", "fmax_x2"),
            _ => return None,
        };
        // Only these two are atomic across PCIe, where fine-grained memory of another device may be.
        let crosses_bus = matches!(op, RmwOp::Xchg | RmwOp::Add);
        let promised = |kind| instruction.attachments.get(kind).is_some();
        let stays_near = promised("amdgpu.no.fine.grained.memory") || promised("amdgpu.no.remote.memory");
        if !(is_local || crosses_bus || stays_near) || matches!(module[instruction.ty], Type::Vector { .. }) {
            return None;
        }
        match module.bit_width(instruction.ty)? {
            32 => Some(word),
            64 => Some(pair),
            _ => None,
        }
    }
}

fn unordered(kind: Kind, address_space: u32, volatile: bool, nontemporal: bool) -> Ordering {
    let is_cached = address_space != space::LOCAL;
    let can_change = is_cached && !matches!(address_space, space::CONSTANT | space::CONSTANT_32);
    let streams = is_cached && nontemporal && !volatile;
    Ordering {
        glc: streams || is_cached && volatile && kind == Kind::Load,
        slc: streams,
        after: Waits { vm: volatile && can_change, lgkm: false },
        ..Ordering::default()
    }
}

fn acquires(ordering: AtomicOrdering) -> bool {
    matches!(ordering, AtomicOrdering::Acquire | AtomicOrdering::AcqRel)
}

/// The one ordering that serves a `cmpxchg` whether it succeeds or fails.
fn strongest(success: AtomicOrdering, failure: AtomicOrdering) -> AtomicOrdering {
    match (success, failure) {
        (_, AtomicOrdering::SeqCst) | (AtomicOrdering::Monotonic, _) => failure,
        (AtomicOrdering::Release, AtomicOrdering::Acquire) => AtomicOrdering::AcqRel,
        _ => success,
    }
}

/// The address space to which `!mmra` limits a fence.
fn fenced(module: &Module, fence: &Instruction) -> u32 {
    let Some(node) = fence.attachments.get("mmra") else { return space::FLAT };
    let is = |id: MetadataId, text: &str| matches!(&module[id], Metadata::String(found) if **found == *text);
    let names = |memory| {
        let mut tags = module.tuple(node).iter().chain([&node]).map(|&tag| module.tuple(tag));
        tags.any(|tag| matches!(*tag, [key, value] if is(key, "amdgpu-synchronize-as") && is(value, memory)))
    };
    match (names("global"), names("local")) {
        (true, false) => space::GLOBAL,
        (false, true) => space::LOCAL,
        _ => space::FLAT,
    }
}
