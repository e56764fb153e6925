//! The extraction problem. Its classes are values in places, and its nodes the legal ways to get them there.

use egg::{Id, Language};
use extract::{ClassId, Cost, Infeasible, NodeId, Problem, Selection};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::node::{Head, Node};
use super::operands::{Form, Forms};
use super::skeleton::Use;
use super::{
    Definition, Finish, Leaf, Lifted, Operand, Place, Plan, Point, Saturator, Selected, Served, Value, ValueId,
};
use crate::ops::{Bits, Domain, Op, Operation};
use crate::rules::{Effect, Graph};
use crate::source::Fault;
use crate::target::{Encoded, Encoding, Family, Instruction, Isa, Part, Port, Source};
use crate::term::Builder;

/// One unit of the cost model. What is left over counts bytes, which break ties.
pub(super) const UNIT: Cost = 1 << 10;
/// The expected price of the copy that a fixed VCC or a tied operand sometimes needs.
pub(super) const LIKELY_COPY: Cost = UNIT / 8;
/// The price of needing registers in a row. It outweighs a difference in size, but hardly a cycle.
const IN_A_ROW: Cost = UNIT / 48;
/// Exact extraction gets steps as if its problem had so many more nodes.
const HEAD_START: u64 = 1000;
/// How many users of a lane mask are looked at.
const MAX_USERS: usize = 8;
/// The most that a loop multiplies the weight of work by, and the deepest nesting that counts.
const MAX_TRIPS: u32 = 32;
const MAX_DEPTH: u32 = 6;

/// What a node of the problem stands for.
pub(super) enum Choice {
    Define(Definition),
    /// The refinement that an application offers.
    Refine(usize),
    /// One of the ways to serve a use in the skeleton.
    Use(usize),
}

/// A class of the problem: a value, its place, and whether it is computed with every lane active.
pub(super) type Wanted = (Id, Place, bool);

/// Where an instruction's result goes.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub part: Part,
    pub finish: Finish,
    /// The class that the rest of the register holds.
    pub kept: Option<Id>,
}

impl Target {
    pub const WHOLE: Self = Self { part: Part::Whole, finish: Finish::AsItIs, kept: None };
}

/// A problem with its answer.
pub(super) struct Solved {
    pub problem: Problem,
    pub selection: Selection,
    pub wanted: Vec<Option<Wanted>>,
    pub choices: Vec<Choice>,
    /// When tracing, by node of the problem: the e-node that it comes from, and its class.
    pub nodes: Vec<Option<(Id, Node)>>,
    pub plan: Plan,
    /// By class of the problem: its value in the plan.
    pub values: Vec<Option<ValueId>>,
}

/// For each loose class, the applications that refine it.
pub(super) type Refinements = HashMap<Id, SmallVec<[usize; 2]>>;

impl Lifted<'_> {
    /// Chooses the cheapest legal instructions. The fault names an instruction that no rule could select.
    pub fn extract(&self) -> Result<Plan, Fault> {
        Ok(self.solve()?.plan)
    }

    pub(super) fn offered_refinements(&self) -> Refinements {
        let mut refinements = Refinements::new();
        for (at, application) in self.graph.applications.iter().enumerate() {
            let (Effect::Refine, Some(class)) = (application.rule.effect, application.class) else { continue };
            let known = refinements.entry(self.graph.canonical(class)).or_default();
            let result = |at: usize| self.graph.canonical(self.graph.applications[at].result);
            if known.iter().all(|&other| result(other) != result(at)) {
                known.push(at);
            }
        }
        refinements
    }

    pub(super) fn solve(&self) -> Result<Solved, Fault> {
        self.solve_with(self.offered_refinements())
    }

    pub(super) fn solve_with(&self, mut refinements: Refinements) -> Result<Solved, Fault> {
        loop {
            let mut builder = ProblemBuilder::new(&self.graph, &self.skeleton.leaves, &refinements);
            let roots: Vec<ClassId> = self.skeleton.uses.iter().map(|used| builder.root(used)).collect();
            builder.expand();
            let work = u64::from(self.graph.settings.exact_steps) * (HEAD_START + builder.problem.node_count() as u64);
            let selection = match work {
                0 => extract::heuristic(&builder.problem),
                _ => extract::exact(&builder.problem, work).map(|bounded| bounded.selection),
            };
            let selection = selection.map_err(|stuck| self.blame(builder.first_stuck(&stuck)))?;
            let (plan, values) = builder.plan(&selection, &roots);

            // All uses of a loose operation must see one refinement, whichever places they want it in.
            let mut first_choices = HashMap::new();
            let class_of = |at: usize| self.graph.applications[at].class.map(|class| self.graph.canonical(class));
            let clashes = plan.refinements.iter().filter(|&&at| *first_choices.entry(class_of(at)).or_insert(at) != at);
            let clashes: Vec<usize> = clashes.copied().collect();
            if clashes.is_empty() {
                let ProblemBuilder { problem, wanted, choices, nodes, .. } = builder;
                let mut solved = Solved { problem, selection, wanted, choices, nodes, plan, values };
                solved.plan.combinings = self.combinings(&solved);
                return Ok(solved);
            }
            for at in clashes {
                refinements
                    .extend(class_of(at).map(|class| (class, [first_choices[&Some(class)]].into_iter().collect())));
            }
        }
    }
}

pub(super) struct ProblemBuilder<'a> {
    pub graph: &'a Saturator<'a>,
    leaves: &'a [Leaf],
    refinements: &'a Refinements,
    problem: Problem,
    /// By class of the problem: the value and the place. The classes of the skeleton's uses have none.
    wanted: Vec<Option<Wanted>>,
    /// By node of the problem.
    choices: Vec<Choice>,
    nodes: Vec<Option<(Id, Node)>>,
    /// The e-node whose options are being offered, and its class.
    pub node: Option<(Id, Node)>,
    /// The refinement that the options being offered take for granted, and that of each such node of the problem.
    pub refining: Option<usize>,
    implied_refinements: HashMap<NodeId, usize>,
    /// The prices of moving a register: to an SGPR from another, and otherwise.
    move_prices: [u32; 2],
    by_class: Vec<[Option<ClassId>; 6]>,
    /// Constants that fill their registers alike are one value.
    constants: HashMap<(Bits, usize), ClassId>,
    /// The class being expanded, and what a cycle costs there.
    current: Option<(ClassId, Cost)>,
    /// Whether the inputs being offered are computed with every lane active.
    pub whole_wave: bool,
}

impl<'a> ProblemBuilder<'a> {
    fn new(graph: &'a Saturator<'a>, leaves: &'a [Leaf], refinements: &'a Refinements) -> Self {
        let by_class = vec![[None; 6]; graph.graph.nodes().len()];
        let (wanted, choices, constants) = (Vec::new(), Vec::with_capacity(2 * by_class.len()), HashMap::new());
        let move_prices = ["s_mov_b32", "v_mov_b32"].map(|name| graph.settings.price(Isa::get().required(name)));
        Self {
            graph,
            leaves,
            refinements,
            problem: Problem::new(),
            wanted,
            choices,
            nodes: Vec::new(),
            node: None,
            refining: None,
            implied_refinements: HashMap::new(),
            move_prices,
            by_class,
            constants,
            current: None,
            whole_wave: false,
        }
    }

    fn want(&mut self, class: Id, place: Place) -> ClassId {
        let (class, whole_wave) =
            (self.graph.canonical(class), self.whole_wave && matches!(place, Place::Vgpr | Place::Mask));
        let slot = if whole_wave { 4 + usize::from(place == Place::Mask) } else { place as usize };
        if let Some(known) = self.by_class[usize::from(class)][slot] {
            return known;
        }
        let mut fresh = || {
            self.wanted.push(Some((class, place, whole_wave)));
            self.problem.add_class()
        };
        let id = match self.graph.as_constant(class) {
            Some(bits) => *self.constants.entry((filled(bits), slot)).or_insert_with(fresh),
            None => fresh(),
        };
        *self.by_class[usize::from(class)][slot].insert(id)
    }

    /// Offers something whose inputs are computed with every lane active or not, if the mode is given.
    pub fn in_mode(&mut self, whole_wave: Option<bool>, offer: impl FnOnce(&mut Self)) {
        let own = self.whole_wave;
        self.whole_wave = whole_wave.unwrap_or(own);
        offer(self);
        self.whole_wave = own;
    }

    pub fn offer(&mut self, choice: Choice, cycles: u32, extra: Cost, inputs: &[(Id, Place)]) {
        let (class, cycle) = self.current.expect("a class is being expanded");
        let inputs: SmallVec<[ClassId; 5]> = inputs.iter().map(|&(class, place)| self.want(class, place)).collect();
        let node =
            self.problem.add_node(class, Cost::from(cycles).saturating_mul(cycle).saturating_add(extra), &inputs);
        self.implied_refinements.extend(self.refining.map(|at| (node, at)));
        if matches!(&choice, Choice::Define(Definition::Instruction(it)) if it.encoded.encoding == Encoding::Packed) {
            self.problem.mark_as_pair(class);
        }
        self.choices.push(choice);
        if self.graph.settings.trace {
            self.nodes.push(self.node);
        }
    }

    fn root(&mut self, used: &Use) -> ClassId {
        let root = self.problem.add_class();
        self.wanted.push(None);
        self.problem.add_root(root);
        self.current = Some((root, UNIT));
        used.iter().enumerate().for_each(|(way, inputs)| self.offer(Choice::Use(way), 0, 0, inputs));
        root
    }

    /// Adds the nodes of every class that is wanted, which may want more.
    fn expand(&mut self) {
        let mut next = 0;
        while let Some(&wanted) = self.wanted.get(next) {
            next += 1;
            let Some((class, place, whole_wave)) = wanted else { continue };
            (self.node, self.whole_wave) = (None, whole_wave);
            if self.graph.class(class).earliest == Point::NEVER {
                continue;
            }
            self.current = Some((self.want(class, place), UNIT * self.graph.weight(class)));
            match self.graph.as_constant(class) {
                Some(bits) => self.constant(bits, place),
                None => self.value(class, place),
            }
        }
    }

    fn constant(&mut self, bits: &Bits, place: Place) {
        let bits = filled(bits);
        let moves =
            if Definition::moves_as_pair(&bits, place, self.graph.settings.processor) { 1 } else { bits.width() / 32 };
        // Other things being equal, an SGPR is the register to spend.
        let bytes = Cost::from(8 * moves) + Cost::from(place == Place::Vgpr);
        let literal = 4 * self.graph.settings.cost_model.per_byte();
        self.offer(
            Choice::Define(Definition::Constant(bits)),
            moves * (self.move_prices[usize::from(place == Place::Vgpr)] + literal),
            bytes,
            &[],
        );
    }

    fn value(&mut self, class: Id, place: Place) {
        let graph = self.graph;
        let (width, uniform) = (graph.width(class), graph.class(class).uniform);
        let mut two_results = false;
        for node in graph.timely_nodes(class) {
            self.node = Some((class, *node));
            match node.head {
                Head::Leaf(leaf) if place == self.leaves[leaf as usize].place => {
                    return self.offer(Choice::Define(Definition::Leaf(leaf)), 0, 0, &[]);
                }
                Head::Instruction { id, .. } => {
                    let instruction = &Isa::get()[id];
                    two_results = instruction.usable_results == 2;
                    if result_place(instruction, 0) == place {
                        self.instruction(instruction, node.children(), Target::WHOLE);
                        self.fold_dpp(class, instruction, node.children());
                    }
                }
                Head::Result { index, .. } => self.result(node.children()[0], index, place),
                Head::AnyOf => {
                    for &option in node.children().iter().filter(|&&option| graph.can_be_in(option, place)) {
                        self.offer(Choice::Define(Definition::View(0)), 0, 0, &[(option, place)]);
                    }
                }
                Head::Op(operation) if operation.op.domain() == Domain::Wave => self.crossing(operation, node, place),
                Head::Op(operation) if matches!(place, Place::Vgpr | Place::Sgpr) => {
                    self.rearrangement(operation, node, place);
                    if place == Place::Vgpr {
                        self.fold_into_destination(operation, node);
                    }
                }
                _ => {}
            }
        }
        self.node = None;
        for (at, result) in self.refinements_of(class).filter(|&(_, result)| graph.can_be_in(result, place)) {
            self.offer(Choice::Refine(at), 0, 0, &[(result, place)]);
        }
        // A slice may be had only as the low bit of a register, where rules have folded its test back into itself.
        if place == Place::Mask && graph.class(class).ops & 1 << Op::Slice as u32 != 0 {
            self.offer(Choice::Define(Definition::Copy), 2 * self.move_prices[1], 16, &[(class, Place::Vgpr)]);
        }
        let sources: &[Place] = match (place, width) {
            _ if two_results => &[],
            (Place::Vgpr, 1) => &[Place::Mask],
            (Place::Sgpr, 1) | (Place::Mask, _) => &[Place::Scc],
            (Place::Scc, _) => &[Place::Mask],
            (Place::Vgpr, _) => &[Place::Sgpr],
            (Place::Sgpr, _) => &[Place::Vgpr],
        };
        for &source in sources.iter().filter(|_| uniform || (place, width) == (Place::Vgpr, 1)) {
            let moves = width.div_ceil(32);
            self.offer(
                Choice::Define(Definition::Copy),
                moves * self.move_prices[usize::from(place == Place::Vgpr || source == Place::Vgpr)],
                Cost::from(4 * moves),
                &[(class, source)],
            );
        }
    }

    /// The applications that refine a class in time, and their results.
    pub fn refinements_of(&self, class: Id) -> impl Iterator<Item = (usize, Id)> + use<'a> {
        let (graph, all) = (self.graph, self.refinements.get(&self.graph.canonical(class)).into_iter().flatten());
        all.map(move |&at| (at, graph.applications[at].result)).filter(move |&(_, result)| {
            graph.graph.analysis.flow.is_available(graph.class(result).earliest, graph.class(class).earliest)
        })
    }

    /// One result of an instruction that has two. Both are read from the value that stands for the first.
    fn result(&mut self, both: Id, index: u8, place: Place) {
        let Some(Head::Instruction { id, .. }) = self.graph.graph[both].nodes.first().map(|node| node.head) else {
            return;
        };
        let instruction = &Isa::get()[id];
        if result_place(instruction, index.into()) == place {
            let definition = if index == 0 { Definition::View(0) } else { Definition::SecondResult };
            self.offer(Choice::Define(definition), 0, 0, &[(both, result_place(instruction, 0))]);
        }
    }

    /// Slices and concatenations that only name registers.
    fn rearrangement(&mut self, operation: Operation, node: &Node, place: Place) {
        let graph = self.graph;
        if !operation.op.is_structural() || !node.children().iter().all(|&operand| graph.can_be_in(operand, place)) {
            return;
        }
        match *node.children() {
            [whole] if operation.parameter.is_multiple_of(32) => {
                self.offer(
                    Choice::Define(Definition::View((operation.parameter / 32) as u16)),
                    0,
                    0,
                    &[(whole, place)],
                );
            }
            [low, high] if graph.width(low).is_multiple_of(32) => {
                self.offer(Choice::Define(Definition::Sequence), 0, IN_A_ROW, &[(low, place), (high, place)]);
            }
            _ => {}
        }
    }

    /// Offers an instruction with each tuple of operand forms that some encoding takes.
    pub fn instruction(&mut self, instruction: &Instruction, operands: &[Id], target: Target) {
        let (processor, Target { part: destination, finish, kept }) = (self.graph.settings.processor, target);
        if destination != Part::Whole && !processor.encodings(instruction).contains(&Encoding::Sdwa) {
            return;
        }
        let ports = operands.iter().zip(&instruction.operands);
        let forms: SmallVec<[Forms; Op::MAX_OPERANDS]> =
            ports.map(|(&class, &port)| self.graph.forms(instruction, port, class)).collect();
        let has_mask = instruction.needs_vcc(Encoding::Short) || instruction.needs_vcc(Encoding::Long);
        let is_short = |(&class, port): (&Id, &Port)| port.registers() == 2 && self.graph.width(class) <= 32;
        let lacks_a_word = operands.iter().zip(&instruction.operands).any(is_short);
        for mut index in 0..forms.iter().map(|forms| forms.len()).product() {
            let mut tuple = SmallVec::<[Form; Op::MAX_OPERANDS]>::new();
            for forms in &forms {
                tuple.push(forms[index % forms.len()]);
                index /= forms.len();
            }
            let sources: SmallVec<[Source; Op::MAX_OPERANDS]> =
                tuple.iter().zip(&instruction.operands).map(|(form, &port)| form.source(port)).collect();
            let free = processor.encode(instruction, &sources, destination, false);
            let with_vcc = || has_mask.then(|| processor.encode(instruction, &sources, destination, true)).flatten();
            let Some(mut encoded) = free.or_else(with_vcc) else {
                continue;
            };
            if finish == Finish::Clamp && encoded.encoding == Encoding::Short {
                encoded = Encoded {
                    instruction: instruction.id,
                    encoding: Encoding::Long,
                    swapped: false,
                    bytes: encoded.bytes + 4,
                };
                if !processor.accepts(instruction, Encoding::Long, &sources, destination) {
                    continue;
                }
            }
            if encoded.swapped {
                tuple.swap(0, 1);
            }
            let kept = kept.map(|class| (class, Place::Vgpr));
            let inputs: SmallVec<[(Id, Place); 5]> = tuple.iter().filter_map(|form| form.input).chain(kept).collect();
            let vcc_risks = if free.is_some() {
                0
            } else if self.is_mask_kept(instruction, operands) {
                5
            } else {
                1
            };
            let risks = vcc_risks + Cost::from(kept.is_some() || instruction.tied) + 3 * Cost::from(lacks_a_word);
            let operands = tuple.iter().map(|&Form { supply, modifiers, .. }| Operand { supply, modifiers }).collect();
            let definition = Definition::Instruction(Selected { encoded, operands, destination, finish });
            self.offer_encoded(definition, instruction, encoded.bytes, risks, &inputs);
        }
    }

    /// Whether the lane mask of an instruction is combined with another, which is then likely to want VCC as well.
    fn is_mask_kept(&self, instruction: &Instruction, operands: &[Id]) -> bool {
        let read = operands.iter().zip(&instruction.operands).find(|(_, port)| port.is_bit()).map(|(&mask, _)| mask);
        let mask = if instruction.family == Family::Vopc { self.node.map(|(class, _)| class) } else { read };
        let Some(mask) = mask.filter(|_| instruction.usable_results == 1) else { return false };
        let graph = &self.graph.graph;
        let combines = |user| matches!(graph.id_to_node(user).head, Head::Op(Operation { op: Op::And | Op::Or, .. }));
        graph[mask].parents().take(MAX_USERS).any(combines)
    }

    /// Ties are broken by size, or where size is the price, by cycles.
    fn offer_encoded(
        &mut self,
        definition: Definition,
        instruction: &Instruction,
        bytes: u32,
        risks: Cost,
        inputs: &[(Id, Place)],
    ) {
        let (model, processor) = (self.graph.settings.cost_model, self.graph.settings.processor);
        let tie = if model.per_byte() > 0 { processor.cycles(instruction) } else { bytes };
        let extra = Cost::from(tie) + risks * LIKELY_COPY * Cost::from(self.move_prices[1]);
        self.offer(Choice::Define(definition), model.price_with_bytes(processor, instruction, bytes), extra, inputs);
    }

    /// The earliest class that a root needs and that cannot be had in any place.
    fn first_stuck(&self, infeasible: &Infeasible) -> Option<Id> {
        let mut nodes: Vec<Vec<_>> = vec![Vec::new(); self.wanted.len()];
        self.problem.nodes().for_each(|node| nodes[self.problem.class(node).index()].push(node));
        let (mut pending, mut stuck) = (vec![infeasible.root], Vec::new());
        while let Some(class) = pending.pop() {
            let inputs =
                std::mem::take(&mut nodes[class.index()]).into_iter().flat_map(|node| self.problem.children(node));
            pending.extend(inputs.filter(|&&input| !infeasible.is_feasible(input)));
            stuck.extend(self.wanted[class.index()].map(|(class, ..)| class));
        }
        let is_nowhere = |&class: &Id| {
            self.by_class[usize::from(class)].iter().flatten().all(|&place| !infeasible.is_feasible(place))
        };
        stuck.into_iter().filter(is_nowhere).min()
    }

    /// Lists the chosen values, inputs first.
    fn plan(&self, selection: &Selection, roots: &[ClassId]) -> (Plan, Vec<Option<ValueId>>) {
        let chosen = |class| selection.node(class).expect("what a chosen node needs is chosen");
        let (mut plan, mut implied) = (Plan::default(), Vec::<usize>::new());
        let mut values = vec![None; self.wanted.len()];
        let mut pending: Vec<ClassId> = roots.iter().rev().copied().collect();
        while let Some(&class) = pending.last() {
            let inputs = self.problem.children(chosen(class));
            if let Some(&missing) = inputs.iter().find(|input| values[input.index()].is_none()) {
                pending.push(missing);
                continue;
            }
            pending.pop();
            let inputs: SmallVec<_> = inputs.iter().filter_map(|input| values[input.index()]).collect();
            implied.extend(self.implied_refinements.get(&chosen(class)));
            values[class.index()] = match (&self.choices[chosen(class).index()], self.wanted[class.index()]) {
                (Choice::Define(definition), Some((class, place, whole_wave))) => {
                    let (width, earliest) = (self.graph.width(class), self.graph.class(class).earliest);
                    let source_order = usize::from(class) as u32;
                    plan.values.push(Value {
                        definition: definition.clone(),
                        inputs,
                        place,
                        width,
                        earliest,
                        source_order,
                        whole_wave,
                    });
                    Some(plan.values.len() - 1)
                }
                (Choice::Refine(application), _) => {
                    plan.refinements.push(*application);
                    Some(inputs[0])
                }
                (&Choice::Use(way), _) => {
                    plan.uses.push(Served { way, values: inputs });
                    None
                }
                (Choice::Define(_), None) => unreachable!("a use is not a value"),
            };
        }
        // In a clash the first one wins, which should be that of the value itself.
        plan.refinements.extend(implied);
        (plan, values)
    }
}

impl Saturator<'_> {
    pub(super) fn can_be_in(&self, class: Id, place: Place) -> bool {
        matches!(place, Place::Vgpr | Place::Mask) || self.class(class).uniform
    }

    /// How often the work for a class is taken to be done.
    pub(super) fn weight(&self, class: Id) -> Cost {
        let trips = Cost::from(self.settings.cost_model.loop_trips().clamp(1, MAX_TRIPS));
        trips.pow(self.graph.analysis.flow.blocks[self.class(class).earliest.block as usize].depth.min(MAX_DEPTH))
    }
}

/// A constant with zeros up to the end of its last register.
fn filled(bits: &Bits) -> Bits {
    bits.zext(bits.width().next_multiple_of(32))
}

pub(super) fn result_place(instruction: &Instruction, index: usize) -> Place {
    match (instruction.family, instruction.results[index].is_bit()) {
        (Family::MaskLogic, _) => Place::Mask,
        (Family::Salu, true) => Place::Scc,
        (Family::Salu, false) => Place::Sgpr,
        (_, true) => Place::Mask,
        (_, false) => Place::Vgpr,
    }
}
