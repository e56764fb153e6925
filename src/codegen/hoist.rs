//! Issuing loads early and together, as far as there are registers for what they bring, and other work while they last.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::code::{Action, Bank, Code, Op, Virtual};
use super::liveness::{Liveness, Sweep};
use crate::target::{File, Instruction};

/// How many ops a load may pass, how many may move with it, and how many loads are tried at one point.
const REACH: usize = 400;
const MAX_COMPANIONS: usize = 24;
const MAX_TRIED: usize = 24;

/// How far ahead work is sought to fill a wait.
const MAX_FILLED: usize = 64;

/// How many ops a load takes, for comparing orders.
const LATENCY: u64 = 100;

/// Loads are also tried every so many ops, since registers come free.
const INTERVAL: usize = 16;

/// Moves loads up within their blocks while at most `limits` VGPRs and SGPRs are live.
/// Returns about how long the blocks with loads then take.
pub fn hoist_loads(code: &mut Code, live: &Liveness, pressures: Vec<Vec<[i32; 2]>>, limits: [u16; 2]) -> u64 {
    let (files, mut sweep, mut time) = (code.unit_files(), live.sweep(), 0);
    for (at, pressures) in pressures.into_iter().enumerate() {
        if !code.blocks[at].ops.iter().any(|op| op.action.is_load()) {
            continue;
        }
        sweep.leave(at, |_, _| {});
        let (order, cycles) = Hoister::new(code, &code.blocks[at].ops, &sweep, &files, pressures, limits).run();
        time += cycles * 8u64.pow(code.blocks[at].loop_depth.min(6));
        let mut ops: Vec<Option<Op<Virtual>>> =
            std::mem::take(&mut code.blocks[at].ops).into_iter().map(Some).collect();
        code.blocks[at].ops = order.into_iter().filter_map(|next| ops[next].take()).collect();
    }
    time
}

#[derive(Default)]
struct Node {
    /// The ops whose results it reads, and the effects that it stays behind.
    sources: SmallVec<[u32; 4]>,
    follows: SmallVec<[u32; 2]>,
    issued: bool,
    /// It is a load that nothing has waited for yet.
    in_flight: bool,
    /// When its results are there.
    done: u64,
}

struct Hoister<'a> {
    code: &'a Code,
    ops: &'a [Op<Virtual>],
    files: &'a [Option<File>],
    nodes: Vec<Node>,
    /// For each unit, how many reads are still to come. One that is live out has one more.
    reads_left: HashMap<usize, u32>,
    pressures: Vec<[i32; 2]>,
    limits: [u16; 2],
    order: Vec<usize>,
    flying: Vec<usize>,
    clock: u64,
    /// The SCC that was last written.
    scc: Option<Virtual>,
}

impl<'a> Hoister<'a> {
    fn new(
        code: &'a Code,
        ops: &'a [Op<Virtual>],
        live_out: &Sweep,
        files: &'a [Option<File>],
        pressures: Vec<[i32; 2]>,
        limits: [u16; 2],
    ) -> Self {
        let touched = ops.iter().flat_map(|op| op.reads().chain(op.results.iter().copied())).flat_map(Virtual::units);
        let mut reads_left: HashMap<usize, u32> =
            touched.filter(|&unit| live_out.has(unit)).map(|unit| (unit, 1)).collect();
        let (mut writers, mut effects) = (HashMap::<usize, u32>::with_capacity(ops.len()), HashMap::<u32, u32>::new());
        let node = |(op, at): (&Op<Virtual>, u32)| {
            let mut node = Node::default();
            for unit in op.reads().flat_map(Virtual::units) {
                *reads_left.entry(unit).or_default() += 1;
                node.sources.extend(writers.get(&unit).copied());
            }
            writers.extend(op.results.iter().flat_map(|result| result.units()).map(|unit| (unit, at)));
            if let Some(effect) = op.effect {
                node.follows.extend(
                    code.effects[effect as usize].follows.iter().filter_map(|earlier| effects.get(earlier).copied()),
                );
                effects.insert(effect, at);
            }
            node
        };
        let nodes = ops.iter().zip(0..).map(node).collect();
        Self {
            code,
            ops,
            files,
            nodes,
            reads_left,
            pressures,
            limits,
            order: Vec::new(),
            flying: Vec::new(),
            clock: 0,
            scc: None,
        }
    }

    fn run(mut self) -> (Vec<usize>, u64) {
        let ops = self.ops;
        let (code, exec) = (self.code, Bank::Reserved(self.code.processor.exec()));
        let is_wall = |at: usize| {
            matches!(ops[at].action, Action::Call(_) | Action::Label(_) | Action::Define)
                || ops[at].results.iter().any(|&result| code.bank(result) == exec)
        };
        let marks: Vec<usize> = (0..ops.len()).filter(|&at| ops[at].action.is_load() || is_wall(at)).collect();
        // The arguments leave their registers first.
        let start = (0..ops.len()).take_while(|&at| is_wall(at) || matches!(ops[at].action, Action::Copy)).count();
        for at in 0..ops.len() {
            if self.nodes[at].issued {
                continue;
            }
            let stalls = self.waits_for_load(at);
            let is_time = stalls || ops[at].action.is_load() || at >= start && (at - start) % INTERVAL == 0;
            let holds_scc = self.scc.is_some_and(|scc| self.reads_left.get(&(scc.first as usize)) > Some(&0));
            if is_time && !holds_scc && !self.order.last().is_some_and(|&last| ops[last].whole_wave) {
                let ahead = marks[marks.partition_point(|&mark| mark < at)..].iter().copied();
                let loads: SmallVec<[usize; MAX_TRIED]> = ahead
                    .take_while(|&load| !is_wall(load) && load < at + REACH)
                    .filter(|&load| !self.nodes[load].issued)
                    .take(MAX_TRIED)
                    .collect();
                // Those that need no other load go first.
                for may_wait in [false, true].into_iter().filter(|&may_wait| stalls || !may_wait) {
                    _ = loads.iter().all(|&load| self.try_early(load, at, may_wait, self.limits));
                }
                let peak = self.pressures[at..]
                    .iter()
                    .take(REACH)
                    .fold([0; 2], |most, both| [0, 1].map(|file| most[file].max(both[file] as u16)));
                for later in (at + 1..ops.len()).take(MAX_FILLED).take_while(|&later| stalls && !is_wall(later)) {
                    if self.start(at) > self.clock && self.can_fill(later) {
                        self.try_early(later, at, false, [peak[0].min(self.limits[0]), self.limits[1]]);
                    }
                }
            }
            self.issue(at);
        }
        (self.order, self.clock)
    }

    fn waits_for_load(&self, at: usize) -> bool {
        self.nodes[at].sources.iter().any(|&source| self.nodes[source as usize].in_flight)
    }

    /// When an op could be issued.
    fn start(&self, at: usize) -> u64 {
        self.nodes[at].sources.iter().fold(self.clock, |clock, &source| clock.max(self.nodes[source as usize].done))
    }

    /// Whether an op is worth issuing during a wait. One that needs VCC should stay beside its partner.
    fn can_fill(&self, at: usize) -> bool {
        let is_free = |instruction: &Instruction, encoding| {
            instruction.family.is_vector_alu() && !self.code.processor.needs_vcc(instruction, encoding)
        };
        matches!(self.ops[at].action, Action::Compute { instruction, encoding, .. } if is_free(instruction, encoding))
            && self.nodes[at]
                .sources
                .iter()
                .all(|&source| self.nodes[source as usize].issued || self.nodes[source as usize].sources.len() <= 1)
    }

    /// Issues an op before the one at `now` if it can. Returns whether there is room to try more.
    fn try_early(&mut self, load: usize, now: usize, may_wait: bool, limits: [u16; 2]) -> bool {
        let Some(group) = self.companions(load, may_wait) else { return true };
        let (mut growth, mut reads) = ([0; 2], SmallVec::<[usize; 32]>::new());
        let mut grow = |unit: usize, by: i32| self.files[unit].into_iter().for_each(|file| growth[file as usize] += by);
        for op in group.iter().map(|&at| &self.ops[at]) {
            reads.extend(op.reads().flat_map(Virtual::units));
            let written = op.results.iter().flat_map(|result| result.units());
            written.filter(|unit| self.reads_left.contains_key(unit)).for_each(|unit| grow(unit, 1));
        }
        reads.sort_unstable();
        reads
            .chunk_by(usize::eq)
            .filter(|all| self.reads_left[&all[0]] == all.len() as u32)
            .for_each(|all| grow(all[0], -1));
        let passed = &mut self.pressures[now..load];
        let fits = |file: usize| {
            growth[file] <= 0 || passed.iter().all(|both| both[file] + growth[file] <= limits[file].into())
        };
        if !fits(0) || !fits(1) {
            return false;
        }
        passed.iter_mut().for_each(|both| *both = [0, 1].map(|file| both[file] + growth[file].max(0)));
        group.into_iter().for_each(|at| self.issue(at));
        true
    }

    /// A load with what it needs that is not issued yet, in order, unless some of that cannot move.
    fn companions(&self, load: usize, may_wait: bool) -> Option<SmallVec<[usize; MAX_COMPANIONS]>> {
        let (mut group, mut next) = (SmallVec::<[usize; MAX_COMPANIONS]>::new(), 0);
        group.extend((!self.nodes[load].issued).then_some(load));
        while let Some(&at) = group.get(next) {
            let (op, node) = (&self.ops[at], &self.nodes[at]);
            let is_essential = op.effect.is_some_and(|effect| self.code.effects[effect as usize].essential);
            let is_movable =
                at == load || matches!(op.action, Action::Compute { .. } | Action::Copy | Action::Locate(..));
            if !is_movable
                || op.whole_wave
                || is_essential
                || group.len() > MAX_COMPANIONS
                || !may_wait && self.waits_for_load(at)
            {
                return None;
            }
            for earlier in node.sources.iter().chain(&node.follows).map(|&earlier| earlier as usize) {
                group.extend((!self.nodes[earlier].issued && !group.contains(&earlier)).then_some(earlier));
            }
            next += 1;
        }
        group.sort_unstable();
        Some(group).filter(|group| !group.is_empty())
    }

    fn issue(&mut self, at: usize) {
        if std::mem::replace(&mut self.nodes[at].issued, true) {
            return;
        }
        let op = &self.ops[at];
        // Loads of one kind arrive in order, and scalar ones all at once.
        let kind = |load: usize| self.ops[load].action.instruction().map(|found| found.counters());
        for source in self.nodes[at].sources.clone().into_iter().map(|source| source as usize) {
            let Some(waited) = self.flying.iter().position(|&load| load == source) else { continue };
            let end =
                if kind(source).is_some_and(|counters| counters.in_order) { waited + 1 } else { self.flying.len() };
            self.flying
                .extract_if(..end, |load| kind(*load) == kind(source))
                .for_each(|load| self.nodes[load].in_flight = false);
        }
        self.clock = 1 + self.start(at);
        if op.action.is_load() {
            (self.nodes[at].in_flight, self.nodes[at].done) = (true, self.clock + LATENCY);
            self.flying.push(at);
            self.flying
                .drain(..self.flying.len().saturating_sub(64))
                .for_each(|load| self.nodes[load].in_flight = false);
        }
        op.reads().flat_map(Virtual::units).for_each(|unit| *self.reads_left.entry(unit).or_default() -= 1);
        self.scc = op.results.iter().copied().find(|&result| self.code.bank(result) == Bank::Scc).or(self.scc);
        self.order.push(at);
    }
}
