//! From a plan's values to instructions on virtual registers, block by block.

use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

use super::code::{Action, Argument, Bank, Code, Op, Virtual};
use super::control::Control;
use super::schedule::schedule;
use crate::ops::{Bits, Type};
use crate::saturate::{Definition, Effect, LeafId, Place, Plan, Selected, Skeleton, Supply, UseId, Value, ValueId};
use crate::target::{Encoding, Family, File, Inline, Isa, Modifiers, Port, Processor, Register};

/// The order that values are first put in, which the scheduler then improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// That of the source.
    SourceOrder,
    /// Each result from start to finish, with constants made again for each use.
    FewestRegisters,
}

/// The units that hold a value, which need not be of one tuple. A lane mask is one entry.
type Units = SmallVec<[Virtual; 2]>;

struct Lowering<'a> {
    skeleton: &'a Skeleton,
    plan: &'a Plan,
    placement: &'a [usize],
    strategy: Strategy,
    code: Code,
    exec: Virtual,
    /// The ops of the block being lowered.
    ops: Vec<Op<Virtual>>,
    units: Vec<Option<Units>>,
    second_results: Vec<Option<Virtual>>,
    leaves: Vec<Virtual>,
    /// The tuples that units were gathered into in this block.
    gathered: HashMap<Units, Virtual>,
}

pub fn lower(skeleton: &Skeleton, plan: &Plan, placement: &[usize], processor: &Processor, strategy: Strategy) -> Code {
    let mut code = Code::default();
    let exec = code.new_fixed(Register::EXEC);
    let leaves = skeleton.leaves.iter().map(|leaf| new_registers(&mut code, leaf.place, leaf.width)).collect();
    // A phi is written into a variable of its own, since a lane that leaves a loop may still need the phi's old value.
    let phis = skeleton.blocks.iter().flat_map(|block| &block.phis);
    let mut variables: HashMap<LeafId, Virtual> = HashMap::new();
    let mut outgoing: Vec<Vec<(Virtual, UseId)>> = vec![Vec::new(); skeleton.blocks.len()];
    for phi in phis {
        let leaf = &skeleton.leaves[phi.leaf as usize];
        let variable = new_registers(&mut code, leaf.place, leaf.width);
        variables.insert(phi.leaf, variable);
        phi.incoming.iter().for_each(|&(from, used)| outgoing[from].push((variable, used)));
    }
    let mut values: Vec<Vec<ValueId>> = vec![Vec::new(); skeleton.blocks.len()];
    placement.iter().enumerate().for_each(|(value, &block)| values[block].push(value));

    let mut control = Control::new(skeleton, &mut code, exec);
    let (units, second_results) = (vec![None; plan.values.len()], vec![None; plan.values.len()]);
    let (ops, gathered) = (Vec::new(), HashMap::new());
    let mut lowering =
        Lowering { skeleton, plan, placement, strategy, code, exec, ops, units, second_results, leaves, gathered };
    for (at, block) in skeleton.blocks.iter().enumerate() {
        let mut ops = control.enter(at, &mut lowering.code);
        if at == 0 {
            lowering.take_arguments(&mut ops);
        }
        for phi in &block.phis {
            ops.extend(copies(lowering.leaves[phi.leaf as usize], variables[&phi.leaf].singles()));
        }

        lowering.gathered.clear();
        lowering.lower_body(at, &mut values[at]);
        let mut ending = Vec::new();
        for &(variable, used) in &outgoing[at] {
            ending.extend(copies(variable, lowering.used(used)));
        }
        let conditions: Vec<_> =
            block.edges.iter().map(|edge| edge.condition.map(|(mask, set)| (lowering.used(mask)[0], set))).collect();
        if at + 1 == skeleton.blocks.len() {
            lowering.give_results(&mut ending);
        }
        ops.extend(schedule(std::mem::take(&mut lowering.ops), &ending, &lowering.code, processor));
        ops.extend(ending);
        control.leave(at, ops, &conditions, &mut lowering.code);
    }
    control.link(&mut lowering.code);
    lowering.code
}

fn new_registers(code: &mut Code, place: Place, width: u32) -> Virtual {
    match place {
        Place::Vgpr => code.new_tuple(Bank::Any(File::Vector), width.div_ceil(32) as u16),
        Place::Sgpr => code.new_tuple(Bank::Any(File::Scalar), width.div_ceil(32) as u16),
        Place::Mask => code.new_mask(),
        Place::Scc => code.new_scc(),
    }
}

fn copies(to: Virtual, from: impl IntoIterator<Item = Virtual>) -> impl Iterator<Item = Op<Virtual>> {
    to.singles().zip(from).map(|(to, from)| Op::copy(to, from))
}

fn integer(value: i8) -> Argument<Virtual> {
    Argument::Inline(Inline::Integer(value))
}

impl Lowering<'_> {
    fn take_arguments(&mut self, ops: &mut Vec<Op<Virtual>>) {
        let arguments =
            self.skeleton.leaves.iter().zip(&self.leaves).filter_map(|(leaf, &own)| Some((leaf.argument?, own)));
        let (fixed, own): (Vec<_>, Vec<_>) =
            arguments.map(|(register, own)| (self.code.new_fixed(register), own)).unzip();
        ops.push(Op::new(Action::Enter, &fixed, &[]));
        ops.extend(own.into_iter().zip(fixed).map(|(own, fixed)| Op::copy(own, fixed)));
    }

    fn give_results(&mut self, ops: &mut Vec<Op<Virtual>>) {
        let mut results = Vec::new();
        for &(register, used) in &self.skeleton.results {
            let fixed = self.code.new_fixed(register);
            ops.push(Op::copy(fixed, self.used(used)[0]));
            results.push(Argument::Register(fixed));
        }
        ops.push(Op::new(Action::Return, &[], &results));
    }

    fn lower_body(&mut self, block: usize, values: &mut [ValueId]) {
        // Values that only need loads of other blocks are at step 0 of this one.
        let step_of = |value: &Value| if value.earliest.block as usize == block { value.earliest.step } else { 0 };
        let (plan, in_source_order) = (self.plan, self.strategy == Strategy::SourceOrder);
        values.sort_by_key(|&id| {
            (step_of(&plan.values[id]), if in_source_order { plan.values[id].source_order } else { 0 })
        });
        let mut values = values.iter().copied().peekable();
        for step in 0..=self.skeleton.blocks[block].effects.len() {
            while let Some(value) = values.next_if(|&id| step_of(&plan.values[id]) as usize == step) {
                self.lower_with_inputs(value);
            }
            if let Some(&effect) = self.skeleton.blocks[block].effects.get(step) {
                self.lower_effect(effect);
            }
        }
    }

    fn lower_effect(&mut self, effect: Effect) {
        let (Effect::Load { instruction, address, .. } | Effect::Store { instruction, address, .. }) = effect;
        let action = Action::Memory { instruction: &Isa::get()[instruction], offset: self.plan.uses[address].1 };
        let mut operand = |used| {
            let units = self.used(used);
            Argument::Register(self.gather(&units))
        };
        let op = match effect {
            Effect::Load { leaf, .. } => {
                let address = operand(address);
                Op::new(action, &[self.leaves[leaf as usize]], &[address])
            }
            Effect::Store { data, .. } => Op::new(action, &[], &[operand(address), operand(data)]),
        };
        self.ops.push(op);
    }

    fn is_remade(&self, value: ValueId) -> bool {
        self.strategy == Strategy::FewestRegisters
            && matches!(self.plan.values[value].definition, Definition::Constant(_))
    }

    fn lower_with_inputs(&mut self, root: ValueId) {
        let mut pending: SmallVec<[ValueId; 8]> = smallvec![root];
        while let Some(&id) = pending.last() {
            // The last input comes first, which keeps a flag for `v_div_fmas` far enough from its use.
            let inputs = &self.plan.values[id].inputs;
            match inputs.iter().rfind(|&&input| self.units[input].is_none() && !self.is_remade(input)) {
                Some(&input) => {
                    debug_assert_eq!(self.placement[input], self.placement[root]);
                    pending.push(input);
                }
                None => {
                    pending.pop();
                    if self.units[id].is_none() && !self.is_remade(id) {
                        self.units[id] = Some(self.lower_value(id));
                    }
                }
            }
        }
    }

    fn units_of(&mut self, value: ValueId) -> Units {
        match self.is_remade(value) {
            true => self.lower_value(value),
            false => self.units[value].clone().expect("a value is lowered before its uses"),
        }
    }

    fn used(&mut self, used: UseId) -> Units {
        self.units_of(self.plan.uses[used].0)
    }

    /// The units as consecutive registers, copied together if they are not yet.
    fn gather(&mut self, units: &[Virtual]) -> Virtual {
        let count = units.iter().map(|unit| unit.count).sum();
        let tuple = self.code.tuples[units[0].tuple as usize];
        let aligned =
            |file| ((units[0].first - tuple.units.first) as u16).is_multiple_of(Register::alignment(file, count));
        let in_a_row = units.is_sorted_by(|a, b| a.tuple == b.tuple && a.first + 1 == b.first);
        if in_a_row && tuple.bank.file().is_none_or(aligned) {
            return Virtual { count, ..units[0] };
        }
        *self.gathered.entry(units.into()).or_insert_with(|| {
            let gathered = self.code.new_tuple(tuple.bank, count);
            self.ops.extend(copies(gathered, units.iter().copied()));
            gathered
        })
    }

    fn lower_value(&mut self, id: ValueId) -> Units {
        let value = &self.plan.values[id];
        // One value that is read twice must be in the same registers, or the constant bus would carry it twice.
        let mut inputs = SmallVec::<[Units; 4]>::new();
        for (at, input) in value.inputs.iter().enumerate() {
            let earlier = value.inputs[..at].iter().position(|other| other == input);
            inputs.push(earlier.map_or_else(|| self.units_of(*input), |earlier| inputs[earlier].clone()));
        }
        let first_op = self.ops.len();
        let registers = match &value.definition {
            Definition::View(first) => {
                return inputs[0][usize::from(*first)..][..value.width.div_ceil(32) as usize].into();
            }
            Definition::Sequence => return inputs.into_iter().flatten().collect(),
            Definition::Leaf(leaf) => self.leaves[*leaf as usize],
            Definition::SecondResult => self.second_results[value.inputs[0]].expect("its input has two results"),
            Definition::Constant(bits) => self.constant(bits, value.place),
            Definition::Instruction(selected) => self.instruction(id, selected, &inputs),
            Definition::Copy => self.copy(value, self.plan.values[value.inputs[0]].place, &inputs[0]),
        };
        let is_own =
            |op: &&mut Op<Virtual>| matches!(op.action, Action::Compute { .. }) || value.definition == Definition::Copy;
        self.ops[first_op..].iter_mut().filter(is_own).for_each(|op| op.value = Some(id as u32));
        match value.place {
            Place::Mask => smallvec![registers],
            _ => registers.singles().take(value.width.div_ceil(32) as usize).collect(),
        }
    }

    fn emit(&mut self, name: &str, encoding: Encoding, results: &[Virtual], operands: &[Argument<Virtual>]) {
        self.ops.push(Op::compute(name, encoding, results, operands));
    }

    fn constant(&mut self, bits: &Bits, place: Place) -> Virtual {
        let registers = new_registers(&mut self.code, place, bits.width());
        let argument = |bits: &Bits| {
            let port = Port { ty: Type::scalar(bits.width()), float: false };
            Inline::find(bits, port).map_or(Argument::Literal(bits.low_u64() as u32), Argument::Inline)
        };
        match place {
            Place::Mask => self.emit("s_mov_b64", Encoding::Plain, &[registers], &[integer(-i8::from(bits.bit(0)))]),
            Place::Scc => self.emit("s_cmp_eq_u32", Encoding::Plain, &[registers], &[integer(1), argument(bits)]),
            Place::Sgpr if Definition::moves_as_pair(bits) => {
                self.emit("s_mov_b64", Encoding::Plain, &[registers], &[argument(bits)])
            }
            Place::Sgpr | Place::Vgpr => {
                let (name, encoding) =
                    if place == Place::Sgpr { ("s_mov_b32", Encoding::Plain) } else { ("v_mov_b32", Encoding::Short) };
                for (unit, word) in registers.singles().zip(bits.split(registers.count.into())) {
                    self.emit(name, encoding, &[unit], &[argument(&word)]);
                }
            }
        }
        registers
    }

    fn copy(&mut self, value: &Value, from: Place, source: &[Virtual]) -> Virtual {
        let to = new_registers(&mut self.code, value.place, value.width);
        let bit = Argument::Register(source[0]);
        match (from, value.place) {
            (Place::Mask, Place::Scc) => {
                let unused = self.code.new_mask();
                self.emit("s_and_b64", Encoding::Plain, &[unused, to], &[bit, Argument::Register(self.exec)]);
            }
            (Place::Mask, _) => self.emit("v_cndmask_b32", Encoding::Long, &[to], &[integer(0), integer(1), bit]),
            (Place::Scc, Place::Mask) => {
                self.emit("s_cselect_b64", Encoding::Plain, &[to], &[integer(-1), integer(0), bit])
            }
            (Place::Scc, _) => self.emit("s_cselect_b32", Encoding::Plain, &[to], &[integer(1), integer(0), bit]),
            (Place::Sgpr, _) => self.ops.extend(copies(to, source.iter().copied())),
            (Place::Vgpr, Place::Mask) => {
                let alone = new_registers(&mut self.code, Place::Vgpr, 32);
                self.emit("v_and_b32", Encoding::Short, &[alone], &[integer(1), bit]);
                self.emit("v_cmp_ne_u32", Encoding::Long, &[to], &[integer(0), Argument::Register(alone)]);
            }
            (Place::Vgpr, _) => {
                for (to, &from) in to.singles().zip(source) {
                    self.emit("v_readfirstlane_b32", Encoding::Plain, &[to], &[Argument::Register(from)]);
                }
            }
        }
        to
    }

    fn instruction(&mut self, id: ValueId, selected: &Selected, inputs: &[Units]) -> Virtual {
        let instruction = &Isa::get()[selected.encoded.instruction];
        let mut inputs = inputs.iter();
        let mut operands = SmallVec::new();
        for (operand, port) in selected.operands.iter().zip(&instruction.operands) {
            let argument = match operand.supply {
                Supply::Inline(inline) => Argument::Inline(inline),
                Supply::Literal(bits) => Argument::Literal(bits),
                Supply::Input(first) => {
                    let units = inputs.next().expect("each operand in registers has an input");
                    Argument::Register(self.gather(&units[usize::from(first)..][..usize::from(port.registers())]))
                }
            };
            operands.push((argument, operand.modifiers));
        }
        operands.extend(inputs.next().map(|kept| (Argument::Register(kept[0]), Modifiers::default())));

        let first = new_registers(&mut self.code, self.plan.values[id].place, instruction.results[0].ty.bits());
        let flag_place =
            if matches!(instruction.family, Family::Salu | Family::MaskLogic) { Place::Scc } else { Place::Mask };
        self.second_results[id] = instruction.results.get(1).map(|_| new_registers(&mut self.code, flag_place, 1));
        let action =
            Action::Compute { instruction, encoding: selected.encoded.encoding, destination: selected.destination };
        self.ops.push(Op {
            action,
            results: [first].into_iter().chain(self.second_results[id]).collect(),
            operands,
            value: None,
        });
        first
    }
}
