//! The memory model: the waits and cache controls that order an access, by `isa/memory-model.isa`.

use std::fmt;
use std::sync::LazyLock;

use hashbrown::HashMap;

use super::platform::read_table;
use super::{Processor, embed, space};
use crate::ir::{AtomicOrdering, Function, Instruction, Metadata, MetadataId, Module, Op};
use crate::source::Fault;
use crate::term::{Options, Sexp};

pub(super) static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let [(path, text)] = embed!("isa": "memory-model.isa");
    read_table(path, text, Table::add)
});

#[derive(Default)]
pub(super) struct Table {
    models: HashMap<String, MemoryModel>,
    /// Each row after its `atomic`.
    pub atomics: Vec<Vec<String>>,
}

impl Table {
    fn add(&mut self, form: &Sexp) -> Result<(), Fault> {
        match form.call() {
            Some(("memory-model", [name, rest @ ..])) => {
                self.models.insert(name.expect_atom("a name")?.to_owned(), MemoryModel::read(form, rest)?);
            }
            Some(("atomic", words @ [_, _, _, _, ..])) => {
                self.atomics.push(words.iter().filter_map(Sexp::atom).map(str::to_owned).collect());
            }
            _ => return Err(form.span.fault("expected `memory-model` or `atomic`")),
        }
        Ok(())
    }
}

/// What one family of processors does, with an entry of each array for each [`Scope`].
#[derive(Debug)]
pub(super) struct MemoryModel {
    far: Scope,
    /// For a load, a store and an atomic.
    bits: [[CacheBits; 4]; 3],
    returns: CacheBits,
    /// For a load and a store.
    volatile: [CacheBits; 2],
    streaming: [CacheBits; 2],
    release: [Vec<Flush>; 4],
    acquire: [Vec<Flush>; 4],
    pub fine_grained_atomics: bool,
}

impl MemoryModel {
    pub fn named(name: &Sexp) -> Result<&'static Self, Fault> {
        let (models, text) = (&TABLE.models, name.expect_atom("a memory model")?);
        models.get(text).ok_or_else(|| name.unknown("memory model", text, models.keys().map(String::as_str)))
    }

    fn read(form: &Sexp, arguments: &[Sexp]) -> Result<Self, Fault> {
        let keys = ":far :load :store :atomic :returns :volatile :streaming :release :acquire \
                    :fine-grained-atomics";
        let options = Options::new(arguments, &keys.split_whitespace().collect::<Vec<_>>())?;
        let bits = |key| by_scope(options.values(key), CacheBits::read);
        let flushes = |key| by_scope(options.values(key), |items| items.iter().map(Flush::read).collect());
        let pair = |key| match options.values(key) {
            [load, store] => Ok([CacheBits::read(load.items())?, CacheBits::read(store.items())?]),
            _ => Err(form.span.fault(format!("`{key}` takes the bits of a load and of a store"))),
        };
        Ok(Self {
            far: options.required(":far", form)?.expect_one_of("scope", &Scope::NAMES)?,
            bits: [bits(":load")?, bits(":store")?, bits(":atomic")?],
            returns: CacheBits::read(options.values(":returns"))?,
            volatile: pair(":volatile")?,
            streaming: pair(":streaming")?,
            release: flushes(":release")?,
            acquire: flushes(":acquire")?,
            fine_grained_atomics: options.flag(":fine-grained-atomics")?,
        })
    }
}

impl Processor {
    /// The waits for vector memory instructions that give a value, and for those that give none.
    fn vector_waits(&self, loads: bool, stores: bool) -> Waits {
        let is_apart = self.has_feature("store-counter");
        Waits { vm: loads || stores && !is_apart, stores: stores && is_apart, lgkm: false }
    }

    fn unordered(&self, kind: Kind, address_space: u32, volatile: bool, nontemporal: bool) -> Ordering {
        let (is_cached, is_store) = (address_space != space::LOCAL, kind == Kind::Store);
        let is_awaited = volatile && is_cached && !matches!(address_space, space::CONSTANT | space::CONSTANT_32);
        let bits = match (is_cached, volatile, nontemporal) {
            (true, true, _) => self.memory_model().volatile[usize::from(is_store)],
            (true, _, true) => self.memory_model().streaming[usize::from(is_store)],
            _ => CacheBits::default(),
        };
        Ordering {
            bits,
            after: self.vector_waits(is_awaited && !is_store, is_awaited && is_store),
            ..Ordering::default()
        }
    }
}

fn by_scope<T: Default>(rows: &[Sexp], read: impl Fn(&[Sexp]) -> Result<T, Fault>) -> Result<[T; 4], Fault> {
    let mut values: [T; 4] = Default::default();
    for row in rows {
        let [scope, rest @ ..] = row.items() else { return Err(row.span.fault("expected `(SCOPE …)`")) };
        values[scope.expect_one_of("scope", &Scope::NAMES)? as usize] = read(rest)?;
    }
    Ok(values)
}

/// The bits of an instruction that say what the caches do. It prints as the assembler spells them, each after a space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheBits(u8);

impl CacheBits {
    const NAMES: [(&str, u8); 6] = [("glc", 1), ("slc", 2), ("dlc", 4), ("sc0", 8), ("nt", 16), ("sc1", 32)];

    fn read(names: &[Sexp]) -> Result<Self, Fault> {
        names.iter().try_fold(Self(0), |bits, name| Ok(Self(bits.0 | name.expect_one_of("bit", &Self::NAMES)?)))
    }
}

impl fmt::Display for CacheBits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Self::NAMES.iter().filter(|(_, bit)| self.0 & bit != 0).try_for_each(|(name, _)| write!(f, " {name}"))
    }
}

/// An instruction that writes back or invalidates a cache.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flush {
    /// Its name.
    pub instruction: String,
    /// Its bits.
    pub bits: CacheBits,
}

impl Flush {
    fn read(item: &Sexp) -> Result<Self, Fault> {
        let [name, bits @ ..] = item.items() else { return Err(item.span.fault("expected an instruction")) };
        Ok(Self { instruction: name.expect_atom("an instruction")?.to_owned(), bits: CacheBits::read(bits)? })
    }
}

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
    /// `vscnt`, where stores have a counter of their own.
    pub stores: bool,
    /// `lgkmcnt`
    pub lgkm: bool,
}

/// What goes with an access, in the order of the code. A fence has no instruction of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ordering {
    /// The cache instructions that come first.
    pub write_back: &'static [Flush],
    /// The waits before it.
    pub before: Waits,
    /// Its own bits.
    pub bits: CacheBits,
    /// The waits after it.
    pub after: Waits,
    /// The cache instructions that come last.
    pub invalidate: &'static [Flush],
}

impl Ordering {
    /// The same for an atomic outside LDS whose instruction gives the old value, and so counts as a load.
    pub fn returning(self, processor: &Processor) -> Self {
        let after = Waits { vm: self.after.vm || self.after.stores, stores: false, ..self.after };
        Self { bits: CacheBits(self.bits.0 | processor.memory_model().returns.0), after, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scope {
    Wave,
    Group,
    Agent,
    System,
}

impl Scope {
    const NAMES: [(&str, Self); 3] = [("workgroup", Self::Group), ("agent", Self::Agent), ("system", Self::System)];

    /// The scope, and whether it orders address spaces against each other.
    pub fn parse(name: &str) -> Option<(Self, bool)> {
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
    pub(super) fn memory_model(&self) -> &'static MemoryModel {
        self.platform().memory_model.expect("every platform names its memory model")
    }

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
        let (model, touched) = (self.memory_model(), Memories::of(address_space)?);
        let Some(ordering) = ordering else { return Ok(self.unordered(kind, address_space, volatile, nontemporal)) };
        let (scope, crosses) = Scope::parse(scope).ok_or_else(|| format!("the synchronization scope {scope:?}"))?;
        let scope = match touched {
            _ if kind == Kind::Fence || touched.global => scope,
            Memories { local: true, .. } => scope.min(Scope::Group),
            _ => Scope::Wave,
        };
        let ordered = if crosses && kind != Kind::Fence { Memories::ALL } else { touched };
        // Waves that share a cache see each other's accesses in order. So does LDS, but global accesses can overtake it.
        let waits = |memories: Memories, loads: bool, stores: bool| {
            let is_far = memories.global && scope >= model.far;
            let lgkm = (loads || stores) && memories.local && crosses && scope >= Scope::Group;
            Waits { lgkm, ..self.vector_waits(is_far && loads, is_far && stores) }
        };
        let flushes = |all: &'static [Vec<Flush>; 4], needed: bool| match needed && ordered.global {
            true => &all[scope as usize][..],
            false => &[],
        };
        let is_sequential = ordering == AtomicOrdering::SeqCst;
        let acquires = kind != Kind::Store && (is_sequential || acquires(ordering));
        let releases = is_sequential || matches!(ordering, AtomicOrdering::Release | AtomicOrdering::AcqRel);
        let has_bits = kind != Kind::Fence && ordering != AtomicOrdering::Unordered && touched.global;
        let drains = releases || kind == Kind::Fence;
        Ok(Ordering {
            write_back: flushes(&model.release, releases && kind != Kind::Load),
            before: waits(ordered, drains, drains),
            bits: if has_bits { model.bits[kind as usize][scope as usize] } else { CacheBits::default() },
            after: waits(touched, acquires && kind == Kind::Load, acquires && kind == Kind::Atomic),
            invalidate: flushes(&model.acquire, acquires),
        })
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
