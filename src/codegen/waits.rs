//! Waiting for memory: as late as possible, and for no more than is needed.

use hashbrown::HashMap;

use super::code::{Action, Issue, Op};
use crate::target::{Family, Processor, Register, Space};

/// What may be outstanding on one counter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Counter {
    /// The registers that are still to be written, each with the least number of instructions issued since.
    pending: Vec<(Register, u8)>,
    busy: bool,
    /// Whether something may finish out of turn, so that only a wait for zero says anything.
    disordered: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct State {
    counters: [Counter; 2],
    /// Whether a scalar load may still be reading memory that a store could change.
    scalar_reads: bool,
    /// Whether a store may be outstanding on a counter of its own.
    stores: bool,
}

impl State {
    /// A callee starts and ends by waiting for everything but stores that are counted apart.
    fn across_call(processor: &Processor) -> Self {
        Self { stores: processor.has_feature("store-counter"), ..Self::default() }
    }

    /// Adds what another way here may have left. Returns whether that is more.
    fn merge(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.scalar_reads |= other.scalar_reads;
        self.stores |= other.stores;
        for (own, other) in self.counters.iter_mut().zip(&other.counters) {
            (own.busy, own.disordered) = (own.busy || other.busy, own.disordered || other.disordered);
            for &(register, since) in &other.pending {
                match own.pending.iter_mut().find(|(found, _)| *found == register) {
                    Some((_, least)) => *least = since.min(*least),
                    None => own.pending.push((register, since)),
                }
            }
        }
        *self != before
    }

    /// The counts that an op must wait for.
    fn needs(&self, op: &Op<Register>) -> [Option<u8>; 2] {
        let drains = match op.action {
            Action::Drain(waits) => [waits.vm, waits.lgkm],
            Action::Return => [true; 2],
            Action::Memory(access, _) => [
                false,
                self.scalar_reads && access.instruction.family != Family::Load && access.instruction.counters().vm,
            ],
            _ => [false; 2],
        };
        let touches = |pending: Register| op.reads().chain(op.results.iter().copied()).any(|own| own.overlaps(pending));
        [0, 1].map(|at| {
            let counter = &self.counters[at];
            let count =
                counter.pending.iter().filter(|&&(register, _)| touches(register)).map(|&(_, since)| since).min();
            (drains[at] && counter.busy || count.is_some() && counter.disordered).then_some(0).or(count)
        })
    }

    fn pass(&mut self, counts: [Option<u8>; 2], op: &Op<Register>, processor: &Processor) {
        for (counter, count) in self.counters.iter_mut().zip(counts) {
            match count {
                Some(0) => *counter = Counter::default(),
                Some(count) => counter.pending.retain(|&(_, since)| since < count),
                None => {}
            }
        }
        self.scalar_reads &= counts[1] != Some(0);
        let instruction = match op.action {
            Action::Call(_) => return *self = Self::across_call(processor),
            Action::Drain(waits) => return self.stores &= !waits.stores,
            Action::Memory(access, _) => {
                self.scalar_reads |= access.instruction.space == Some(Space::Scalar) && !access.invariant;
                access.instruction
            }
            Action::Compute { instruction, .. } => instruction,
            _ => return,
        };
        let raised = processor.counters(instruction);
        self.stores |= raised.vs;
        for at in (0..2).filter(|&at| [raised.vm, raised.lgkm][at]) {
            let counter = &mut self.counters[at];
            counter
                .pending
                .iter_mut()
                .for_each(|(_, since)| *since = (processor.greatest_counts[at] - 1).min(*since + 1));
            counter.pending.extend(op.results.first().map(|&register| (register, 0)));
            (counter.busy, counter.disordered) = (true, counter.disordered || !raised.in_order);
        }
    }
}

pub fn insert(ops: Vec<Op<Register>>, processor: &Processor, is_kernel: bool) -> Vec<Op<Register>> {
    // What the jumps to each label may leave outstanding. It only grows, so the passes end.
    let mut at_labels: HashMap<usize, State> = HashMap::new();
    let mut counts = vec![([None; 2], false); ops.len()];
    let (mut passed, mut again) = (hashbrown::HashSet::new(), true);
    while std::mem::take(&mut again) {
        let mut state = if is_kernel { State::default() } else { State::across_call(processor) };
        passed.clear();
        for (at, (op, (counts, stores))) in ops.iter().zip(&mut counts).enumerate() {
            match op.action {
                Action::Label(label) => {
                    passed.insert(label);
                    at_labels.get(&label).map(|other| state.merge(other));
                }
                Action::Jump { label, .. } => {
                    again |= at_labels.entry(label).or_default().merge(&state) && passed.contains(&label)
                }
                _ => {
                    *counts = state.needs(op);
                    if op.issue == Issue::First {
                        let second = state.needs(&ops[at + 1]);
                        *counts = [0, 1].map(|at| counts[at].into_iter().chain(second[at]).min());
                    }
                    *stores = state.stores && matches!(op.action, Action::Drain(waits) if waits.stores);
                    state.pass(*counts, op, processor);
                }
            }
            if !op.action.falls_through() {
                state = State::default();
            }
        }
    }
    let mut waited: Vec<Op<Register>> = Vec::with_capacity(ops.len());
    // Before gfx7 a store holds its data in the VGPRs until `expcnt` says otherwise.
    let holds_data = !processor.has_feature("gfx7");
    for (op, (counts, stores)) in ops.into_iter().zip(counts) {
        waited.extend((counts != [None; 2]).then(|| Op::new(Action::Wait(counts), &[], &[])));
        waited.extend(stores.then(|| Op::new(Action::WaitForStores, &[], &[])));
        let is_held =
            holds_data && matches!(op.action, Action::Memory(access, _) if access.instruction.family == Family::Store);
        waited.extend((!matches!(op.action, Action::Drain(_))).then_some(op));
        waited.extend(is_held.then(|| Op::new(Action::Wait([None; 2]), &[], &[])));
    }
    waited
}
