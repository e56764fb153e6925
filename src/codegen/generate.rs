//! The passes in order, and the further attempts when registers are short.

use hashbrown::HashMap;

use super::allocate::{Priority, allocate};
use super::budget::Budget;
use super::code::{Action, Argument, Bank, Code, Op, Virtual};
use super::frame::Frame;
use super::liveness::{Liveness, peak, pressures};
use super::lower::{Body, Strategy};
use super::spill::Room;
use super::{
    Listing, constraints, control, delays, finish, hazards, hoist, jumps, lower, moves, pairs, place, prune, schedule,
    shuffles, spill, traps, waits, whole_wave,
};
use crate::ir::Module;
use crate::saturate::{Effort, Plan, Settings, Skeleton};
use crate::target::kernel::{Input, Inputs};
use crate::target::symbol::Name;
use crate::target::{CostModel, File, Processor, Register, Space, abi};

const FILES: [File; 2] = [File::Vector, File::Scalar];

/// The numbered SGPRs with which a kernel still has the most waves.
const FREE_SGPRS: u16 = 74;

/// With more VGPRs or SGPRs live than this, a second order is tried.
const COMFORTABLE: [u16; 2] = [40, 56];

/// What a function needs and code generation cannot give. It displays as the name of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Shortage {
    /// More registers of a file at once than it may use.
    #[error("code that needs more {} at once than its attributes allow", if *.0 == File::Vector { "VGPRs" } else { "SGPRs" })]
    Registers(File),
    /// More of the stack than a lane has.
    #[error("a frame of more than {} bytes", abi::MAX_STACK_BYTES)]
    Stack,
    /// Too many jumps that are all further than a branch reaches.
    #[error("a function in which thousands of far jumps cross one place")]
    Reach,
}

struct Generator<'a> {
    module: &'a Module,
    skeleton: &'a Skeleton,
    plan: &'a Plan,
    placement: Vec<usize>,
    processor: &'static Processor,
    cost_model: &'a dyn CostModel,
    polishes: bool,
}

/// Code in blocks, with how many registers are live after each op.
struct Order {
    code: Code,
    live: Liveness,
    pressures: Vec<Vec<[i32; 2]>>,
}

/// The instructions of a function, with physical registers.
pub fn generate(module: &Module, skeleton: &Skeleton, plan: &Plan, settings: Settings) -> Result<Listing, Shortage> {
    let Settings { processor, cost_model, effort: Effort { polishes, .. }, .. } = settings;
    let placement = place::blocks_of_values(skeleton, plan);
    let generator = Generator { module, skeleton, plan, placement, processor, cost_model, polishes };
    let first = generator.ordered(Strategy::SourceOrder);
    let comfortable = match skeleton.is_kernel {
        true => processor.vgprs_for(skeleton.limits.max_waves).min(skeleton.limits.vgprs).min(COMFORTABLE[0]),
        false => COMFORTABLE[0],
    };
    let strain = |order: &Order| {
        let [vgprs, sgprs] = peak(&order.pressures);
        vgprs.saturating_sub(comfortable - 2).saturating_add(sgprs.saturating_sub(COMFORTABLE[1]))
    };
    if strain(&first) == 0 {
        return generator.attempt(first);
    }
    let mut orders = [first, generator.ordered(Strategy::DepthFirst)];
    orders.sort_by_cached_key(strain);
    let [easier, harder] = orders;
    generator.attempt(easier).or_else(|_| generator.attempt(harder))
}

impl Generator<'_> {
    /// The waves that a kernel loses to its registers, then the cost.
    fn rank(&self, listing: &Listing) -> (u32, u32) {
        let most = self.skeleton.limits.max_waves;
        let lost = if listing.usage.vgpr_spills > 0 { most } else { most.saturating_sub(listing.occupancy()) };
        (if self.skeleton.is_kernel { lost } else { 0 }, listing.cost(self.cost_model))
    }

    fn better(&self, first: Result<Listing, Shortage>, second: Result<Listing, Shortage>) -> Result<Listing, Shortage> {
        match (first, second) {
            (Ok(first), Ok(second)) => Ok(if self.rank(&second) < self.rank(&first) { second } else { first }),
            (first, second) => first.or(second),
        }
    }

    /// The code in blocks, ordered for few live registers.
    fn ordered(&self, strategy: Strategy) -> Order {
        let mut code = Code::new(self.processor);
        let mut bodies = lower::lower(self.skeleton, self.plan, &self.placement, strategy, &mut code);
        let conditions: Vec<Virtual> = bodies.iter().filter_map(|body| body.condition).collect();
        let lists = bodies.iter_mut().flat_map(|Body { head, ops, tail, .. }| [head, ops, tail]);
        prune::prune(&mut lists.collect::<Vec<_>>(), conditions.into_iter(), &code);

        // For each unit, how far the code that reads it goes: to the middle of a block, or to its end.
        let mut last_reads = vec![0; code.unit_count()];
        for (at, body) in bodies.iter().enumerate() {
            let ending = body.tail.iter().flat_map(Op::reads).chain(body.condition).map(|read| (read, 2 * at + 1));
            for (read, position) in body.ops.iter().flat_map(Op::reads).map(|read| (read, 2 * at)).chain(ending) {
                last_reads[read.units()].fill(position);
            }
        }
        // A phi's variable, or the register of an argument, with the unit that takes over what it held.
        let home = |register: Virtual| match code.bank(register) {
            Bank::Fixed(fixed) => Ok(fixed),
            _ => Err(register.first),
        };
        let copied =
            |op: &Op<Virtual>| Some((op.results[0], op.reads().next().filter(|_| matches!(op.action, Action::Copy))?));
        let heads = bodies.iter().flat_map(|body| &body.head).filter_map(copied);
        let heirs: HashMap<_, _> = heads.map(|(own, from)| (home(from), own.first as usize)).collect();
        for (at, body) in bodies.iter_mut().enumerate() {
            let written = body.tail.iter().filter(|op| !op.results.is_empty()).filter_map(copied);
            let successions: Vec<_> =
                written.filter_map(|(to, new)| Some([*heirs.get(&home(to))?, new.first as usize])).collect();
            let is_read_later = |unit: usize| last_reads[unit] > 2 * at;
            body.ops =
                schedule::schedule(std::mem::take(&mut body.ops), &successions, is_read_later, &code, self.processor);
        }
        control::link(self.skeleton, bodies, &mut code, self.processor);
        let live = Liveness::of(&code);
        Order { pressures: pressures(&code, &live, |_| true), code, live }
    }

    fn attempt(&self, Order { code, live, pressures: before }: Order) -> Result<Listing, Shortage> {
        let reaches =
            |space| code.ops().any(|op| op.action.instruction().is_some_and(|found| found.space == Some(space)));
        let calls = code.ops().any(|op| matches!(op.action, Action::Call(_)));
        let uses_stack =
            self.skeleton.frame_bytes > 0 || self.skeleton.is_kernel && reaches(self.processor.stack_space());
        let mut budget = Budget::new(self.skeleton, self.processor, calls, uses_stack);
        budget.owns_all_lanes = self.owns_all_lanes();
        if !code.ops().any(|op| op.action.is_load()) {
            return self.complete(code, budget, None);
        }

        // Loads may take the registers that cost no wave and need no saving.
        let needed = peak(&before);
        let [mut aim, sgprs] = self.free_registers(&budget, needed[0]);
        let hoist_within = |vgprs: u16| {
            let mut hoisted = code.clone();
            let time = hoist::hoist_loads(&mut hoisted, &live, before.clone(), [vgprs, sgprs.saturating_sub(8)]);
            (hoisted, time)
        };
        let (mut hoisted, mut time) = hoist_within(needed[0].min(budget.ends[0] - 2).max(aim - 1));
        // A callee's waves are its kernel's affair, so it takes more where that saves much waiting.
        let most = budget.count(File::Vector, |number| !budget.must_save(File::Vector, number));
        let may_be_bolder = self.polishes && !budget.is_kernel && !calls && needed[0] <= aim;
        for more in [most.min(aim + 4), most.min(aim + 8), most].into_iter().filter(|_| may_be_bolder) {
            let Some((bolder, shorter)) = (more > aim).then(|| hoist_within(more - 2)) else { continue };
            if 4 * shorter < 3 * time {
                (hoisted, time, aim) = (bolder, shorter, more);
            }
        }
        let is_within = |listing: &Listing| listing.usage.vgprs <= aim || needed[0] > aim || calls;
        let mut best = self.complete(hoisted, budget.clone(), Some(aim));
        for margin in [4, aim] {
            if !best.as_ref().is_ok_and(|listing| is_within(listing) || !self.polishes && !budget.is_kernel) {
                best =
                    self.better(best, self.complete(hoist_within(aim - margin.min(aim)).0, budget.clone(), Some(aim)));
            }
        }
        best
    }

    /// Whether this is a kernel that has no lanes parked wherever it runs code on the whole wave.
    fn owns_all_lanes(&self) -> bool {
        let (flow, routes) = (&self.skeleton.flow, &self.skeleton.routes);
        let has_all = |block: usize| {
            routes.stations[routes.station(block, false)].next_awaited.is_none()
                && !flow.loops_around(block).any(|header| routes.is_divergent_loop(header))
        };
        self.skeleton.is_kernel
            && self.plan.values.iter().zip(&self.placement).all(|(value, &block)| !value.whole_wave || has_all(block))
    }

    /// How many registers of each file cost nothing more than the `needed` VGPRs do.
    fn free_registers(&self, budget: &Budget, needed: u16) -> [u16; 2] {
        let unsaved = FILES.map(|file| budget.count(file, |number| !budget.must_save(file, number)));
        let waves = self.processor.occupancy(needed.min(budget.ends[0]), 0).min(self.skeleton.limits.max_waves);
        [unsaved[0].min(self.processor.vgprs_for(waves)), unsaved[1].min(FREE_SGPRS)]
    }

    /// Gives registers to code whose order is settled, spilling more and more until they suffice.
    fn complete(&self, mut code: Code, mut budget: Budget, aim: Option<u16>) -> Result<Listing, Shortage> {
        if constraints::recompute_scc(&mut code) {
            prune::prune_blocks(&mut code);
        }
        constraints::copy_to_required_registers(&mut code);
        self.place_inputs(&mut code, &budget);
        let live = Liveness::of(&code);
        let needed = peak(&pressures(&code, &live, |_| true));
        let mut free = self.free_registers(&budget, 0);
        if needed[0] > free[0] && !budget.is_kernel && aim.is_none() {
            free[0] = budget.count(File::Vector, |number| !budget.must_save(File::Vector, number));
        } else if needed[0] > free[0] {
            let constants = spill::constants(&code);
            free =
                self.free_registers(&budget, peak(&pressures(&code, &live, |unit| constants[unit].is_none()))[0] + 1);
        }

        let mut slack = [0u16; 2];
        loop {
            let mut spilled: Option<(Code, Liveness)> = None;
            for (at, file) in FILES.into_iter().enumerate() {
                let hard = budget.count(file, |_| true).saturating_sub(slack[at]);
                let at_calls =
                    budget.count(file, |number| self.processor.preserves(file, number)).saturating_sub(slack[at]);
                // Pairs and the like leave gaps.
                let soft = free[at].saturating_sub([1, 4][at]);
                if needed[at] > free[at].min(hard).saturating_sub([0, 4][at]) || budget.calls {
                    let (before, live) = spilled.as_ref().map_or((&code, &live), |(code, live)| (code, live));
                    let mut next = spill::spill(before, live, file, Room { soft, hard, at_calls });
                    prune::prune_blocks(&mut next);
                    let live = Liveness::of(&next);
                    spilled = Some((next, live));
                }
            }
            if self.plan.values.iter().any(|value| value.whole_wave) {
                let mut switched = spilled.take().map_or_else(|| code.clone(), |(code, _)| code);
                whole_wave::switch_lanes(&mut switched);
                let live = Liveness::of(&switched);
                spilled = Some((switched, live));
            }
            let (current, current_live) = spilled.as_ref().map_or((&code, &live), |(code, live)| (code, live));
            if !budget.has_stack && current.tuples.iter().any(|tuple| tuple.bank == Bank::Slot(File::Vector)) {
                budget.has_stack = true;
                self.place_inputs(&mut code, &budget);
                continue;
            }
            let try_with = |priority| {
                let firsts = allocate(current, current_live, &budget, priority)?;
                let frame =
                    Frame::new(self.skeleton, current, &firsts, &budget, self.inputs(current, &budget), self.processor);
                Ok(frame.map(|frame| self.finish(current, &firsts, &frame)))
            };
            let first = try_with(Priority::Earliest);
            let is_good = |listing: &Listing| {
                listing.usage.vgprs <= aim.unwrap_or(free[0]).max(needed[0]) || budget.calls || !self.polishes
            };
            let outcome = match first {
                Ok(Some(Ok(listing))) if is_good(&listing) => return Ok(listing),
                Ok(Some(first)) => {
                    return self
                        .better(first, try_with(Priority::Widest).ok().flatten().unwrap_or(Err(Shortage::Stack)));
                }
                Ok(None) => Ok(None),
                Err(_) => try_with(Priority::Widest),
            };
            match outcome {
                Ok(Some(listing)) => return listing,
                Ok(None) if budget.withhold() => {}
                Ok(None) => return Err(Shortage::Registers(File::Vector)),
                Err(file) if slack[file as usize] >= budget.ends[file as usize] => {
                    return Err(Shortage::Registers(file));
                }
                Err(file) => slack[file as usize] = (2 * slack[file as usize]).max(2),
            }
        }
    }

    /// What a kernel must be given.
    fn inputs(&self, code: &Code, budget: &Budget) -> Inputs {
        let mut inputs = Inputs::default();
        if !budget.is_kernel {
            return inputs;
        }
        let defined =
            code.blocks[0].ops.iter().filter(|op| matches!(op.action, Action::Define)).flat_map(|op| &op.results);
        defined
            .filter_map(|own| code.inputs.iter().find(|(_, given)| given == own))
            .for_each(|&(input, _)| inputs.insert(input));
        if budget.has_stack {
            [Input::ScratchDescriptor, Input::WaveOffset].into_iter().for_each(|input| inputs.insert(input));
            let is_flat =
                |op: &Op<Virtual>| op.action.instruction().is_some_and(|found| found.space == Some(Space::Flat));
            if budget.calls || self.skeleton.frame_bytes > 0 && code.ops().any(is_flat) {
                inputs.insert(Input::FlatScratchInit);
            }
        }
        inputs.existing_on(self.processor)
    }

    fn place_inputs(&self, code: &mut Code, budget: &Budget) {
        let inputs = self.inputs(code, budget);
        for &(input, given) in code.inputs.iter().filter(|&&(input, _)| inputs.contains(input)) {
            code.tuples[given.tuple as usize].bank = Bank::Fixed(inputs.register(input, self.processor));
        }
    }

    fn finish(&self, code: &Code, firsts: &[u16], frame: &Frame) -> Result<Listing, Shortage> {
        let mut ops = finish::with_registers(code, firsts, frame, self.processor);
        ops = jumps::tidy(traps::complete(ops, self.processor));
        ops = moves::drop_repeated(ops);
        if self.polishes {
            shuffles::shorten(&mut ops, self.processor);
        }
        ops = moves::join_words(ops, self.processor);
        if self.processor.has_dual_issue() {
            ops = pairs::join(ops, self.processor);
        }
        ops = waits::insert(ops, self.processor, self.skeleton.is_kernel);
        ops = hazards::insert(ops, self.processor);
        if self.processor.has_feature("delay-alu") {
            ops = delays::insert(ops);
        }
        ops = jumps::bridge(ops).ok_or(Shortage::Reach)?;
        let named = |op: &Op<Register>| match op.operands.last()?.0 {
            Argument::Distance { global, .. } => Some((global, Name::of(self.module, global).to_string())),
            _ => None,
        };
        let (usage, names) = (frame.usage().with_ops(&ops, self.processor), ops.iter().filter_map(named).collect());
        if usage.stack_bytes > abi::MAX_STACK_BYTES {
            Err(Shortage::Stack)
        } else {
            Ok(Listing { processor: self.processor, ops, usage, names })
        }
    }
}
