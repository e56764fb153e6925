//! The layout of local memory (LDS). Every address is a constant, so a callee needs no table to find a variable.
//!
//! Variables that some callee names are *shared*: they have one address in every kernel. Those that no kernel can
//! reach together may overlap. Above the shared variables that it reaches, a kernel has those that only kernels name,
//! and then the dynamic ones, which all start at the end of its fixed size.

use std::cmp::Reverse;

use hashbrown::HashMap;

use super::kernel::first_number;
use super::{Processor, space};
use crate::ir::{Function, Global, GlobalId, Module, Variable, greatest_reached};
use crate::source::Fault;

/// Where a module's variables lie in local memory.
#[derive(Clone, Debug, Default)]
pub struct LocalMemory {
    shared: HashMap<GlobalId, u64>,
    /// By kernel and variable.
    own: HashMap<(GlobalId, GlobalId), u64>,
    kernels: HashMap<GlobalId, Frame>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Frame {
    size: u64,
    is_dynamic: bool,
}

impl LocalMemory {
    /// Lays out the variables of a module.
    pub fn of(module: &Module) -> Self {
        let slot = |variable: &Variable| Some((variable.symbol.id, Slot::of(module, variable)?));
        let slots: HashMap<GlobalId, Slot> = module.variables().iter().filter_map(slot).collect();
        let mut memory = Self::default();
        if !slots.is_empty() {
            let graph = Graph::new(module, &slots);
            let ends = memory.place_shared(&graph);
            memory.place_own(module, &slots, &graph.greatest_reached(ends));
            memory.place_shared_dynamic(module, &graph);
        }
        memory
    }

    /// The address of a variable that a function names. One with an initializer has none: nothing could fill it.
    pub fn address(&self, function: &Function, variable: GlobalId) -> Option<u32> {
        let address = self.shared.get(&variable).or_else(|| self.own.get(&(function.symbol.id, variable)))?;
        u32::try_from(*address).ok()
    }

    /// The bytes that a kernel needs, without the dynamic ones. The fault says that they are too many.
    pub fn size(&self, kernel: &Function, processor: &Processor) -> Result<u32, Fault> {
        let capacity = processor.platform().local_bytes;
        match self.kernels.get(&kernel.symbol.id).map_or(reserved(kernel), |frame| frame.size) {
            size if size <= capacity.into() => Ok(size as u32),
            size => Err(kernel
                .symbol
                .span
                .fault(format!("it needs {size} bytes of local memory, and a group has {capacity}"))),
        }
    }

    /// Whether a kernel can reach a variable whose size is given at launch.
    pub fn is_dynamic(&self, kernel: &Function) -> bool {
        self.kernels.get(&kernel.symbol.id).is_some_and(|frame| frame.is_dynamic)
    }

    /// Gives the end of each variable that it places.
    fn place_shared(&mut self, graph: &Graph) -> Vec<(u64, GlobalId)> {
        let pinned = graph.shared.iter().filter_map(|(_, slot)| Some(slot.pinned?.saturating_add(slot.size)));
        let floor = pinned.max().unwrap_or(0);
        let (mut tops, mut ends) = (HashMap::new(), Vec::new());
        for &(id, slot) in graph.shared.iter().filter(|(_, slot)| !slot.is_dynamic()) {
            let address = slot.pinned.unwrap_or_else(|| slot.place(tops.entry(graph.group(id)).or_insert(floor)));
            self.shared.insert(id, address);
            ends.push((address.saturating_add(slot.size), id));
        }
        ends
    }

    fn place_own(&mut self, module: &Module, slots: &HashMap<GlobalId, Slot>, floors: &[u64]) {
        for kernel in module.definitions().filter(|function| function.is_kernel()) {
            let id = kernel.symbol.id;
            let named =
                module.references().from(id).addresses.iter().filter(|variable| !self.shared.contains_key(*variable));
            let mut own: Vec<_> = named.filter_map(|&variable| Some((variable, *slots.get(&variable)?))).collect();
            sort_for_packing(&mut own);
            let mut frame = Frame { size: floors[id.index()].max(reserved(kernel)), is_dynamic: false };
            for (variable, slot) in own {
                self.own.insert((id, variable), slot.place(&mut frame.size));
                frame.is_dynamic |= slot.is_dynamic();
            }
            self.kernels.insert(id, frame);
        }
    }

    /// Kernels that reach a dynamic variable through a callee are padded to one size, which is then its address.
    fn place_shared_dynamic(&mut self, module: &Module, graph: &Graph) {
        let dynamic = || graph.shared.iter().filter(|(_, slot)| slot.size == 0);
        let reaches = graph.greatest_reached(dynamic().map(|&(id, _)| (1, id)).collect());
        let mut starts: HashMap<usize, (u64, u64)> = HashMap::new();
        let mut raise = |id, size: u64, align: u64| {
            let start = starts.entry(graph.group(id)).or_insert((0, 1));
            *start = (start.0.max(size), start.1.max(align));
        };
        dynamic().for_each(|&(id, slot)| raise(id, slot.pinned.unwrap_or(0), slot.align));
        let is_padded = |kernel: &GlobalId| reaches[kernel.index()] > 0;
        let own_dynamic = self.own.keys().filter_map(|&(kernel, id)| match module.global(id) {
            Global::Variable(variable) if is_padded(&kernel) => {
                Slot::of(module, variable).filter(|slot| slot.is_dynamic()).map(|slot| (kernel, id, slot.align))
            }
            _ => None,
        });
        let own_dynamic: Vec<_> = own_dynamic.collect();
        own_dynamic.iter().for_each(|&(kernel, _, align)| raise(kernel, 0, align));
        self.kernels.iter().filter(|(id, _)| is_padded(id)).for_each(|(&id, frame)| raise(id, frame.size, 1));

        let start = |id| {
            let (size, align) = starts[&graph.group(id)];
            size.checked_next_multiple_of(align).unwrap_or(u64::MAX)
        };
        for &(id, _) in dynamic().filter(|(_, slot)| slot.is_dynamic()) {
            self.shared.insert(id, start(id));
        }
        self.own.extend(own_dynamic.into_iter().map(|(kernel, id, _)| ((kernel, id), start(kernel))));
        for (&id, frame) in self.kernels.iter_mut().filter(|(id, _)| is_padded(id)) {
            *frame = Frame { size: start(id), is_dynamic: true };
        }
    }
}

/// What an earlier layout, such as that of LLVM's own pass, has already claimed.
fn reserved(kernel: &Function) -> u64 {
    first_number(&kernel.attributes, "amdgpu-lds-size").map_or(0, u64::from)
}

/// What a variable asks for.
#[derive(Clone, Copy)]
struct Slot {
    size: u64,
    align: u64,
    /// Its `!absolute_symbol`.
    pinned: Option<u64>,
}

impl Slot {
    fn of(module: &Module, variable: &Variable) -> Option<Self> {
        let symbol = &variable.symbol;
        let is_unfilled = |id| module.is_undefined(id);
        if symbol.address_space != space::LOCAL || !variable.initializer.is_none_or(is_unfilled) {
            return None;
        }
        let number = |node| module.metadata_bits(node).map(|bits| bits.low_u64());
        let pinned = symbol.attachments.get("absolute_symbol").and_then(|range| match *module.tuple(range) {
            [start, end] => number(start).filter(|start| number(end) == start.checked_add(1)),
            _ => None,
        });
        let layout = module.layout(variable.ty)?;
        // As in `llc`, a larger variable is aligned for the widest access that fits in it.
        let useful = layout.size.clamp(1, 16).next_power_of_two();
        let useful = if layout.size.is_multiple_of(useful) { useful } else { 1 };
        Some(Self { size: layout.size, align: symbol.align.unwrap_or(layout.align).max(useful), pinned })
    }

    fn is_dynamic(self) -> bool {
        self.size == 0 && self.pinned.is_none()
    }

    fn place(self, top: &mut u64) -> u64 {
        let address = top.checked_next_multiple_of(self.align).unwrap_or(u64::MAX);
        *top = address.saturating_add(self.size);
        address
    }
}

/// Falling alignment leaves the least padding, and gives all the dynamic ones one address.
fn sort_for_packing(slots: &mut [(GlobalId, Slot)]) {
    slots.sort_by_key(|&(id, slot)| (slot.is_dynamic(), Reverse(slot.align), id));
}

/// Who can reach the shared variables. Its nodes are the globals, and one more for any callee that is not known.
struct Graph {
    shared: Vec<(GlobalId, Slot)>,
    users: Vec<Vec<usize>>,
    /// For each node that reaches a shared variable, a number that it has in common with all that it is linked to.
    groups: Vec<usize>,
}

impl Graph {
    fn new(module: &Module, slots: &HashMap<GlobalId, Slot>) -> Self {
        let unknown = module.global_ids().len();
        let mut users = vec![Vec::new(); unknown + 1];
        let mut is_shared = vec![false; unknown];
        for id in module.global_ids() {
            let mentions = module.references().from(id);
            let function = if let Global::Function(function) = module.global(id) { Some(function) } else { None };
            for &named in &mentions.addresses {
                match (module.global(named), function) {
                    (Global::Function(taken), _) if !taken.is_kernel() => users[named.index()].push(unknown),
                    (_, Some(function)) if slots.contains_key(&named) => {
                        users[named.index()].push(id.index());
                        is_shared[named.index()] |= !function.is_kernel();
                    }
                    _ => {}
                }
            }
            mentions.callees.iter().for_each(|callee| users[callee.index()].push(id.index()));
            if mentions.calls_indirectly || function.is_some_and(Function::is_declaration) {
                users[unknown].push(id.index());
            }
        }
        let shared = slots.iter().filter(|(id, slot)| is_shared[id.index()] || slot.pinned.is_some());
        let mut shared: Vec<_> = shared.map(|(&id, &slot)| (id, slot)).collect();
        sort_for_packing(&mut shared);
        let mut graph = Self { shared, users, groups: (0..=unknown).collect() };
        graph.link();
        graph
    }

    fn link(&mut self) {
        let reaches = self.greatest_reached(self.shared.iter().map(|&(id, _)| (1, id)).collect());
        let mut neighbours = vec![Vec::new(); self.users.len()];
        for (node, users) in self.users.iter().enumerate().filter(|&(node, _)| reaches[node] > 0) {
            for &user in users {
                neighbours[node].push(user);
                neighbours[user].push(node);
            }
        }
        let sources = self.shared.iter().map(|(id, _)| (id.index() as u64 + 1, id.index()));
        self.groups = greatest_reached(&neighbours, sources).into_iter().map(|group| group as usize).collect();
    }

    fn group(&self, id: GlobalId) -> usize {
        self.groups[id.index()]
    }

    /// For each node, the greatest of the numbers whose variable it reaches, or 0.
    fn greatest_reached(&self, numbers: Vec<(u64, GlobalId)>) -> Vec<u64> {
        greatest_reached(&self.users, numbers.into_iter().map(|(number, id)| (number, id.index())))
    }
}
