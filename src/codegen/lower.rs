//! From a plan's values to instructions on virtual registers, block by block.

use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

use super::code::{Action, Argument, Bank, Code, Duties, Op, Virtual, integer};
use crate::ops::{Bits, Type};
use crate::saturate::{
    Access, Addressing, Definition, Effect, Given, LeafId, Origin, Place, Plan, ScalarAddress, Selected, Skeleton,
    Supply, UseId, Value, ValueId, Work,
};
use crate::target::{Encoding, Family, File, Isa, Modifiers, Port};

/// A constant that was made more blocks ago than this is made again, so that few are live in a long function.
const FAR: usize = 128;

/// The order that values are first put in, which the scheduler then improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// That of the source.
    SourceOrder,
    /// Each result from start to finish.
    DepthFirst,
}

/// The ops of one block of the skeleton.
#[derive(Default)]
pub struct Body {
    /// Takes the arguments and reads the phis.
    pub head: Vec<Op<Virtual>>,
    /// What may be reordered. Each unit is written once.
    pub ops: Vec<Op<Virtual>>,
    /// Writes the phis of other blocks, or returns.
    pub tail: Vec<Op<Virtual>>,
    /// What its branch tests.
    pub condition: Option<Virtual>,
    /// The variables of its phis.
    pub variables: Vec<Virtual>,
}

/// The units that hold a value, which need not be of one tuple. A lane mask is one entry.
type Units = SmallVec<[Virtual; 2]>;

struct Lowering<'a> {
    skeleton: &'a Skeleton,
    plan: &'a Plan,
    code: &'a mut Code,
    exec: Virtual,
    /// The ops of the block being lowered.
    ops: Vec<Op<Virtual>>,
    units: Vec<Option<Units>>,
    /// By value: the block that computes it.
    placement: &'a [usize],
    /// The block being lowered, and its own copies of constants from far away.
    block: usize,
    remade: HashMap<ValueId, Units>,
    second_results: Vec<Option<Virtual>>,
    leaves: Vec<Virtual>,
    /// The tuples that units were gathered into in this block.
    gathered: HashMap<Units, Virtual>,
    /// The copy of EXEC that this block made. Its own instructions read EXEC itself.
    exec_copy: Option<Virtual>,
    /// Whether the value being lowered is computed with every lane active.
    whole_wave: bool,
}

pub fn lower(skeleton: &Skeleton, plan: &Plan, placement: &[usize], strategy: Strategy, code: &mut Code) -> Vec<Body> {
    let exec = code.new_reserved(code.processor.exec());
    let leaves = skeleton.leaves.iter().map(|leaf| new_registers(code, leaf.place, leaf.width)).collect::<Vec<_>>();
    let mut bodies: Vec<Body> = skeleton.blocks.iter().map(|_| Body::default()).collect();
    // A phi is written into a variable of its own, since a lane that leaves a loop may still need the phi's old value.
    let mut outgoing: Vec<Vec<(Virtual, Option<UseId>)>> = vec![Vec::new(); bodies.len()];
    for (block, body) in skeleton.blocks.iter().zip(&mut bodies) {
        for phi in &block.phis {
            let leaf = &skeleton.leaves[phi.leaf as usize];
            let variable = new_registers(code, leaf.place, leaf.width);
            body.head.extend(copies(leaves[phi.leaf as usize], variable.singles()));
            body.variables.push(variable);
            phi.incoming.iter().for_each(|&(from, used)| outgoing[from].push((variable, used)));
        }
    }
    let mut values: Vec<Vec<ValueId>> = vec![Vec::new(); bodies.len()];
    placement.iter().enumerate().for_each(|(value, &block)| values[block].push(value));

    let (units, second_results) = (vec![None; plan.values.len()], vec![None; plan.values.len()]);
    let (ops, gathered) = (Vec::new(), HashMap::new());
    let mut lowering = Lowering {
        skeleton,
        plan,
        code,
        exec,
        ops,
        units,
        placement,
        block: 0,
        remade: HashMap::new(),
        second_results,
        leaves,
        gathered,
        exec_copy: None,
        whole_wave: false,
    };
    lowering.take_arguments(&mut bodies[0].head);
    for (at, body) in bodies.iter_mut().enumerate() {
        lowering.gathered.clear();
        lowering.remade.clear();
        (lowering.block, lowering.exec_copy) = (at, None);
        lowering.lower_body(at, &mut values[at], strategy);
        for &(variable, used) in &outgoing[at] {
            match used {
                Some(used) => body.tail.extend(copies(variable, lowering.used(used))),
                None => body.tail.push(Op::new(Action::Define, &[variable], &[])),
            }
        }
        body.condition = skeleton.blocks[at].condition.map(|condition| lowering.used(condition)[0]);
        if at + 1 == skeleton.blocks.len() {
            lowering.give_results(&mut body.tail);
        }
        body.ops = std::mem::take(&mut lowering.ops);
    }
    bodies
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

impl Lowering<'_> {
    fn take_arguments(&mut self, ops: &mut Vec<Op<Virtual>>) {
        let mut copies_in = Vec::new();
        for (leaf, &own) in self.skeleton.leaves.iter().zip(&self.leaves) {
            let fixed = match leaf.origin {
                Origin::Argument(register) => self.code.new_fixed(register),
                Origin::Input(input) => {
                    let fixed = self.code.new_tuple(self.code.bank(own), own.count);
                    self.code.inputs.push((input, fixed));
                    fixed
                }
                _ => continue,
            };
            ops.push(Op::new(Action::Define, &[fixed], &[]));
            copies_in.extend(copies(own, fixed.singles()));
        }
        ops.extend(copies_in);
    }

    fn give_results(&mut self, ops: &mut Vec<Op<Virtual>>) {
        let mut results = Vec::new();
        for &(register, used) in &self.skeleton.results {
            let fixed = self.code.new_fixed(register);
            ops.push(Op::copy(fixed, self.used(used)[0]));
            results.push(Argument::Register(fixed));
        }
        ops.push(Op::new(if self.skeleton.is_kernel { Action::End } else { Action::Return }, &[], &results));
    }

    fn lower_body(&mut self, block: usize, values: &mut [ValueId], strategy: Strategy) {
        let (plan, effects) = (self.plan, &self.skeleton.blocks[block].effects);
        // How many effects come before a value, and its rank among those of that many.
        let key = |&id: &ValueId| {
            let Value { earliest, source_order, .. } = plan.values[id];
            let needed = if earliest.block as usize == block { earliest.step as usize } else { 0 };
            match strategy {
                Strategy::SourceOrder => {
                    (needed.max(effects.partition_point(|effect| effect.source_order <= source_order)), source_order)
                }
                Strategy::DepthFirst => (effects.len(), 0),
            }
        };
        values.sort_by_cached_key(key);
        let (mut values, first_effect) = (values.iter().copied().peekable(), self.code.effects.len() as u32);
        for step in 0..=effects.len() {
            while let Some(value) = values.next_if(|value| key(value).0 == step) {
                self.lower_with_inputs(value);
            }
            effects.get(step).inspect(|effect| self.lower_effect(effect, first_effect));
        }
    }

    fn lower_effect(&mut self, effect: &Effect, first_effect: u32) {
        let follows = effect.follows.iter().map(|earlier| first_effect + earlier).collect();
        let mut duties = Duties { follows, essential: effect.essential, ..Duties::default() };
        let mut operands = SmallVec::<[Argument<Virtual>; 4]>::new();
        let mut action = Action::Define;
        for &given in &effect.operands {
            if let Given::Pinned(_, register) = given {
                duties.pinned_operands.push((operands.len(), register));
            }
            match given {
                Given::Use(used) | Given::Pinned(used, _) => {
                    for &value in &self.plan.uses[used].values {
                        self.lower_with_inputs(value);
                        let units = self.units_of(value);
                        operands.push(Argument::Register(self.gather(&units)));
                    }
                    if let (Work::Memory(access, modes), Action::Define) = (&effect.work, action) {
                        let addressing = modes[self.plan.uses[used].way];
                        if let ScalarAddress::Fixed(register) = addressing.scalar {
                            operands.push(Argument::Register(self.code.new_reserved(register)));
                        }
                        action = Action::Memory(*access, addressing);
                    }
                }
                Given::Inline(inline) => operands.push(Argument::Inline(inline)),
                Given::Literal(bits) => operands.push(Argument::Literal(bits)),
                Given::Exec => operands.push(Argument::Register(self.exec)),
            }
        }
        let mut results: SmallVec<[Virtual; 2]> =
            effect.results.iter().map(|&leaf| self.leaves[leaf as usize]).collect();
        match effect.work {
            Work::Memory(access, ref modes) if modes.is_empty() => {
                action =
                    Action::Memory(access, Addressing { vector: false, scalar: ScalarAddress::None, offsets: [0; 2] });
            }
            Work::Memory(..) => {}
            Work::Wait(waits) => action = Action::Drain(waits),
            Work::Single(instruction) => {
                results.extend(instruction.results.get(1).map(|_| self.code.new_scc()));
                action = Action::Compute { instruction, encoding: Encoding::Plain, destination: Default::default() };
            }
            Work::Call(callee, ref registers) => {
                results.push(self.code.new_scc());
                (action, duties.pinned_results) = (Action::Call(callee), registers.clone());
            }
        }
        self.ops.push(Op { effect: Some(self.code.effects.len() as u32), ..Op::new(action, &results, &operands) });
        self.code.effects.push(duties);
    }

    fn lower_with_inputs(&mut self, root: ValueId) {
        let mut pending: SmallVec<[ValueId; 8]> = smallvec![root];
        while let Some(&id) = pending.last() {
            // The last input comes first, which keeps a flag for `v_div_fmas` far enough from its use.
            match self.plan.values[id].inputs.iter().rfind(|&&input| self.units[input].is_none()) {
                Some(&input) => pending.push(input),
                None => {
                    pending.pop();
                    if self.units[id].is_none() {
                        let first_op = self.ops.len();
                        self.whole_wave = self.plan.values[id].whole_wave;
                        self.units[id] = Some(self.lower_value(id));
                        let whole_wave = std::mem::take(&mut self.whole_wave);
                        self.ops[first_op..].iter_mut().for_each(|op| op.whole_wave = whole_wave);
                    }
                }
            }
        }
    }

    fn units_of(&mut self, id: ValueId) -> Units {
        let value = &self.plan.values[id];
        let is_far = self.block > self.placement[id] + FAR && !value.whole_wave && !self.whole_wave;
        if !is_far || !matches!(value.definition, Definition::Constant(_)) {
            return self.units[id].clone().expect("a value is lowered before its uses");
        }
        let units = self.remade.get(&id).cloned().unwrap_or_else(|| self.lower_value(id));
        self.remade.insert(id, units.clone());
        units
    }

    fn used(&mut self, used: UseId) -> Units {
        self.units_of(self.plan.uses[used].values[0])
    }

    /// The units as consecutive registers, copied together if they are not yet.
    fn gather(&mut self, units: &[Virtual]) -> Virtual {
        let earlier = || self.gathered.get(units).copied().filter(|_| !self.whole_wave);
        match (self.code.in_a_row(units).or_else(earlier), self.exec_copy) {
            (Some(row), Some(copy)) if row.tuple == copy.tuple => {
                return Virtual { first: self.exec.first + row.first - copy.first, count: row.count, ..self.exec };
            }
            (Some(row), _) => return row,
            (None, _) => {}
        }
        let place = if self.code.bank(units[0]).file() == Some(File::Vector) { Place::Vgpr } else { Place::Sgpr };
        let gathered = self.new_registers(place, 32 * units.len() as u32);
        self.ops.extend(copies(gathered, units.iter().copied()));
        self.gathered.extend((!self.whole_wave).then(|| (units.into(), gathered)));
        gathered
    }

    fn new_registers(&mut self, place: Place, width: u32) -> Virtual {
        match self.whole_wave && place == Place::Vgpr {
            true => self.code.new_tuple(Bank::WholeWave, width.div_ceil(32) as u16),
            false => new_registers(self.code, place, width),
        }
    }

    /// The registers of a leaf, which are filled here if nothing else does it.
    fn leaf(&mut self, leaf: LeafId) -> Virtual {
        let own = self.leaves[leaf as usize];
        match self.skeleton.leaves[leaf as usize].origin {
            Origin::Fixed(register) if register.count == 1 => return self.code.new_reserved(register),
            Origin::Fixed(register) => {
                let whole = Argument::Register(self.code.new_reserved(register));
                self.emit("s_mov_b64", Encoding::Plain, &[own], &[whole]);
            }
            Origin::Exec => {
                self.emit_on_masks("s_mov_b64", &[own], &[Argument::Register(self.exec)]);
                self.exec_copy = Some(own);
            }
            Origin::Symbol(global, table) => {
                let located = if table { self.new_registers(Place::Sgpr, 64) } else { own };
                self.ops.push(Op::new(Action::Locate(global, table), &[located, self.code.new_scc()], &[]));
                if table {
                    let access = Access {
                        instruction: Isa::get().required("s_load_dwordx2"),
                        bits: Default::default(),
                        invariant: true,
                    };
                    let addressing = Addressing { vector: false, scalar: ScalarAddress::Base, offsets: [0; 2] };
                    self.ops.push(Op::new(Action::Memory(access, addressing), &[own], &[Argument::Register(located)]));
                }
            }
            Origin::Skeleton | Origin::Argument(_) | Origin::Input(_) => {}
        }
        own
    }

    fn lower_value(&mut self, id: ValueId) -> Units {
        let value = &self.plan.values[id];
        let inputs: SmallVec<[Units; 4]> = value.inputs.iter().map(|&input| self.units_of(input)).collect();
        let first_op = self.ops.len();
        let registers = match &value.definition {
            Definition::View(first) => {
                return inputs[0][usize::from(*first)..][..value.width.div_ceil(32) as usize].into();
            }
            Definition::Sequence => return inputs.into_iter().flatten().collect(),
            Definition::LaneBits => match self.code.in_a_row(&inputs[0]) {
                Some(row) => row,
                None => self.gather(&inputs[0]),
            },
            Definition::Region => unreachable!("it is a loop of the IR by now"),
            Definition::Leaf(leaf) => self.leaf(*leaf),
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

    fn emit_on_masks(&mut self, name: &str, results: &[Virtual], operands: &[Argument<Virtual>]) {
        self.ops.push(Op::on_masks(self.code.processor, name, results, operands));
    }

    fn constant(&mut self, bits: &Bits, place: Place) -> Virtual {
        let (registers, processor) = (self.new_registers(place, bits.width()), self.code.processor);
        let argument = |bits: &Bits| {
            let port = Port { ty: Type::scalar(bits.width()), float: false };
            processor.inline(bits, port).map_or(Argument::Literal(bits.low_u64() as u32), Argument::Inline)
        };
        match place {
            Place::Mask => self.emit_on_masks("s_mov_b64", &[registers], &[integer(-i32::from(bits.bit(0)))]),
            Place::Scc => self.emit("s_cmp_eq_u32", Encoding::Plain, &[registers], &[integer(1), argument(bits)]),
            Place::Sgpr if Definition::moves_as_pair(bits, place, processor) => {
                self.emit("s_mov_b64", Encoding::Plain, &[registers], &[argument(bits)])
            }
            Place::Vgpr if Definition::moves_as_pair(bits, place, processor) => {
                self.emit("v_mov_b64", Encoding::Short, &[registers], &[argument(bits)])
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
        let to = self.new_registers(value.place, value.width);
        let bit = Argument::Register(source[0]);
        match (from, value.place) {
            (Place::Mask, Place::Scc) => {
                let unused = self.code.new_mask();
                self.emit_on_masks("s_and_b64", &[unused, to], &[bit, Argument::Register(self.exec)]);
            }
            (Place::Mask, _) => self.emit("v_cndmask_b32", Encoding::Long, &[to], &[integer(0), integer(1), bit]),
            (Place::Scc, Place::Mask) => self.emit_on_masks("s_cselect_b64", &[to], &[integer(-1), integer(0), bit]),
            (Place::Scc, _) => self.emit("s_cselect_b32", Encoding::Plain, &[to], &[integer(1), integer(0), bit]),
            (Place::Sgpr, _) | (Place::Vgpr, Place::Vgpr) => self.ops.extend(copies(to, source.iter().copied())),
            (Place::Vgpr, Place::Mask) => {
                let alone = self.new_registers(Place::Vgpr, 32);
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
        for (at, operand) in selected.operands.iter().enumerate() {
            let argument =
                match operand.supply {
                    Supply::Inline(inline) => Argument::Inline(inline),
                    Supply::Literal(bits) => Argument::Literal(bits),
                    Supply::Input(first) => {
                        let units = inputs.next().expect("each operand in registers has an input");
                        let count = usize::from(instruction.operands[at].registers());
                        let mut units: Units = units[usize::from(first)..].iter().copied().take(count).collect();
                        // Both lanes of a pair may read one word, and the upper word of a sum may be of no interest.
                        if units.len() < count {
                            units.push(self.code.new_tuple(
                                self.code.bank(units[0]).file().map_or(Bank::Any(File::Scalar), Bank::Any),
                                1,
                            ));
                            self.ops.push(Op::new(Action::Define, &units[1..], &[]));
                        }
                        Argument::Register(self.gather(&units))
                    }
                };
            operands.push((argument, operand.modifiers));
        }
        operands.extend(inputs.next().map(|kept| (Argument::Register(kept[0]), Modifiers::default())));

        let first = self.new_registers(self.plan.values[id].place, instruction.results[0].ty.bits());
        let flag_place =
            if matches!(instruction.family, Family::Salu | Family::MaskLogic) { Place::Scc } else { Place::Mask };
        self.second_results[id] = instruction.results.get(1).map(|_| self.new_registers(flag_place, 1));
        let action =
            Action::Compute { instruction, encoding: selected.encoded.encoding, destination: selected.destination };
        let results = [first].into_iter().chain(self.second_results[id]).collect();
        self.ops.push(Op { results, operands, finish: selected.finish, ..Op::new(action, &[], &[]) });
        first
    }
}
