//! Which values may differ between the lanes that run an instruction together, and so which branches need masks.

use smallvec::SmallVec;

use super::pointers::Pointers;
use super::{Flow, Routes};
use crate::ir::{Function, InstId, Instruction, Module, Op, Value};

/// After so many passes every branch in a loop is taken as divergent, which bounds the time.
const PATIENCE: u32 = 8;

type Users = SmallVec<[InstId; 4]>;

/// How far a value is from fitting the scalar unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    /// The same in all lanes, and likely made in SGPRs.
    Scalar,
    /// The same in all lanes, but likely made in VGPRs.
    Broadcast,
    /// It may differ between lanes.
    Divergent,
}

/// The spread of every value.
pub struct Divergence {
    arguments: Vec<Spread>,
    instructions: Vec<Spread>,
}

impl Divergence {
    /// Values and routes depend on each other, so both start from the best case until neither changes.
    pub fn of(
        module: &Module,
        function: &Function,
        flow: &Flow,
        pointers: &Pointers,
        arguments: Vec<Spread>,
    ) -> (Self, Routes) {
        let mut this = Self { arguments, instructions: vec![Spread::Scalar; function.instructions.len()] };
        let mut users: Vec<Users> = vec![Default::default(); function.instructions.len()];
        // The uses of values past the end of their loops: where each is made, and the user.
        let (mut escapes, mut sources) = (Vec::new(), Vec::new());
        for id in function.instruction_ids() {
            let instruction = &function[id];
            let Some(block) = flow.position(instruction.block) else { continue };
            let (mut spread, follows_operands) = own_spread(module, function, id, pointers);
            for &operand in instruction.operands.iter().filter(|_| follows_operands) {
                let Value::Instruction(made) = operand else {
                    spread = spread.max(this.of_value(operand));
                    continue;
                };
                users[made.index()].push(id);
                let made = flow.position(function[made].block).filter(|&made| !flow.stays_in_loop(made, block));
                escapes.extend(made.map(|made| (made, block, id)));
            }
            sources.extend((spread > Spread::Scalar).then_some((id, spread)));
        }
        sources.into_iter().for_each(|(id, spread)| this.raise(id, spread, &users));

        escapes.sort_by_key(|&(_, block, _)| block);

        let mut routes = Routes::new(flow);
        for pass in 0.. {
            let mut ahead = escapes.iter().peekable();
            let grown = routes.trace(flow, |routes, station| {
                let block = routes.stations[station].block;
                if let Some(body) = flow.body(block).filter(|_| mixes_edges(flow, routes, station)) {
                    let phis = function[body].instructions().take_while(|&id| matches!(function[id].op, Op::Phi));
                    phis.for_each(|phi| this.raise(phi, Spread::Divergent, &users));
                }
                while let Some(&(made, used, id)) = ahead.next_if(|&&(_, used, _)| used <= block) {
                    if routes.leaves_divergent_loop(flow, made, used) {
                        this.raise(id, Spread::Divergent, &users);
                    }
                }
                let hurried = pass >= PATIENCE && flow.blocks[block].depth > 0 && flow.blocks[block].test.is_some();
                hurried || this.is_divergent_branch(function, flow, routes, block)
            });
            let is_outdated =
                |block: usize| !routes.divergent[block] && this.is_divergent_branch(function, flow, &routes, block);
            if !grown && !(0..flow.blocks.len()).any(is_outdated) {
                break;
            }
        }
        (this, routes)
    }

    /// The spread of a value within the loop that makes it.
    pub fn of_value(&self, value: Value) -> Spread {
        match value {
            Value::Argument(index) => self.arguments[index as usize],
            Value::Instruction(id) => self.instructions[id.index()],
            Value::Constant(_) => Spread::Scalar,
        }
    }

    fn is_divergent_branch(&self, function: &Function, flow: &Flow, routes: &Routes, block: usize) -> bool {
        flow.blocks[block]
            .test
            .as_ref()
            .is_some_and(|test| self.differs_in(function, flow, routes, test.value(), block))
    }

    /// Whether a value may differ between the lanes of a block.
    pub fn differs_in(&self, function: &Function, flow: &Flow, routes: &Routes, value: Value, block: usize) -> bool {
        let made = if let Value::Instruction(id) = value { flow.position(function[id].block) } else { None };
        self.of_value(value) == Spread::Divergent
            || made.is_some_and(|made| routes.leaves_divergent_loop(flow, made, block))
    }

    fn raise(&mut self, id: InstId, spread: Spread, users: &[Users]) {
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            if self.instructions[id.index()] < spread {
                self.instructions[id.index()] = spread;
                pending.extend(&users[id.index()]);
            }
        }
    }
}

/// Whether the lanes that meet at a station may have come by different edges.
fn mixes_edges(flow: &Flow, routes: &Routes, station: usize) -> bool {
    let station = &routes.stations[station];
    let block = station.block;
    let edges = flow.blocks[block].predecessors.iter().filter(|&&from| (from >= block) == station.repeats);
    station.awaited && edges.count() > 1
}

/// The spread of an instruction whatever its operands, and whether theirs adds to it.
fn own_spread(module: &Module, function: &Function, id: InstId, pointers: &Pointers) -> (Spread, bool) {
    let instruction: &Instruction = &function[id];
    let is_float = |value| module.types().float_kind(module.type_of(function, value)).is_some();
    let spread = match &instruction.op {
        Op::Load(_) => pointers.spread_of_load(id),
        Op::AtomicRmw(..) | Op::CmpXchg { .. } => Spread::Divergent,
        Op::Call(_) => match module.intrinsic(instruction).map(|name| name.strip_prefix("amdgcn.").unwrap_or(name)) {
            Some(name) if is_wave_wide(name) => return (Spread::Scalar, false),
            Some(name) if !differs_by_lane(name) && instruction.arguments().iter().copied().any(is_float) => {
                Spread::Broadcast
            }
            Some(name) if !differs_by_lane(name) => Spread::Scalar,
            _ => Spread::Divergent,
        },
        Op::Phi | Op::Select | Op::Freeze | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector => {
            Spread::Scalar
        }
        Op::FCmp(_) => Spread::Broadcast,
        _ if is_float(Value::Instruction(id)) => Spread::Broadcast,
        _ => Spread::Scalar,
    };
    (spread, true)
}

/// Whether an intrinsic gives the whole wave one result.
fn is_wave_wide(name: &str) -> bool {
    matches!(name, "readfirstlane" | "readlane" | "ballot" | "icmp" | "fcmp" | "wavesat.reduce")
}

/// Whether an intrinsic may give lanes different results for the same operands.
fn differs_by_lane(name: &str) -> bool {
    let families = ["workitem.id", "mbcnt", "ds.", "writelane", "update.dpp", "mov.dpp", "set.inactive", "permlane"];
    families.iter().chain(&["inverse.ballot", "wavesat."]).any(|family| name.starts_with(family))
}
