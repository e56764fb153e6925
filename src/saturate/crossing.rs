//! The part of the extraction problem for operations that look across lanes, and for folding DPP into its user.

use egg::{Id, Language};
use smallvec::{SmallVec, smallvec};

use super::node::{Head, Node};
use super::operands::Form;
use super::problem::{Choice, LIKELY_COPY, ProblemBuilder, result_place};
use super::{Definition, Finish, Operand, Place, Selected, Supply};
use crate::ops::{Combiner, FloatClasses, Op, Operation};
use crate::target::{Dpp, Encoded, Encoding, Instruction, Isa, Modifiers, Origin, Part, RowPermute, Source};
use crate::term::{Builder, Kind};

/// The instructions that a round of a loop over the lanes takes: so many, and so many more for each word.
const ROUND: (u32, u32) = (5, 3);

impl ProblemBuilder<'_> {
    pub(super) fn crossing(&mut self, operation: Operation, node: &Node, place: Place) {
        let (graph, operands) = (self.graph, node.children());
        let named = |name: &str| Isa::get().required(name);
        let is_second = operation.parameter == 1;
        match (operation.op, place) {
            (Op::Active | Op::WholeWave, _) if self.graph.can_be_in(operands[0], place) => {
                // What outlives the whole-wave code leaves its registers, which have to be kept apart.
                let leaves = operation.op == Op::WholeWave && place == Place::Vgpr;
                let cycles = if leaves {
                    operation.ty.bits().div_ceil(32) * graph.settings.price(named("v_mov_b32"))
                } else {
                    0
                };
                let definition = if leaves { Definition::Copy } else { Definition::View(0) };
                self.in_mode(operation.mode_of_operand(), |this| {
                    this.offer(Choice::Define(definition), cycles, 0, &[(operands[0], place)])
                });
            }
            (Op::LaneBit, Place::Mask)
                if graph.class(operands[0]).uniform && operation.ty.bits() == graph.settings.processor.lanes =>
            {
                self.offer(Choice::Define(Definition::LaneBits), 0, 0, &[(operands[0], Place::Sgpr)]);
            }
            (Op::LoopReduce, Place::Sgpr) | (Op::LoopPrefix, Place::Vgpr) => {
                let round = (ROUND.0 + ROUND.1 * operation.ty.bits() / 32) * graph.settings.price(named("v_mov_b32"));
                self.offer(
                    Choice::Define(Definition::Region),
                    graph.settings.processor.lanes * round,
                    0,
                    &[(operands[0], Place::Vgpr)],
                );
            }
            _ if operation.ty.bits() != 32 => {}
            (Op::Permute, _) if !graph.settings.processor.has(named("ds_permute_b32")) => {}
            (Op::CountBelow, Place::Vgpr) => {
                let instruction = named(if is_second { "v_mbcnt_hi_u32_b32" } else { "v_mbcnt_lo_u32_b32" });
                for mask in self.plain_forms(operands[0], &[Place::Sgpr, Place::Vgpr]) {
                    for sum in self.plain_forms(operands[1], &[Place::Vgpr]) {
                        self.single(instruction, Encoding::Plain, &[mask, sum]);
                    }
                }
            }
            (Op::ReadLane, Place::Sgpr) => {
                for lane in self.plain_forms(operands[1], &[Place::Sgpr]) {
                    let forms = [in_vgprs(operands[0]), lane];
                    self.in_mode(operation.mode_of_operand(), |this| {
                        this.single(named("v_readlane_b32"), Encoding::Plain, &forms)
                    });
                }
            }
            (Op::Swizzle, Place::Vgpr) => {
                let pattern =
                    Form { supply: Supply::Literal(operation.parameter), input: None, modifiers: Modifiers::default() };
                self.single(named("ds_swizzle_b32"), Encoding::Plain, &[in_vgprs(operands[0]), pattern]);
            }
            (Op::Permute, Place::Vgpr) => {
                let instruction = named(if is_second { "ds_bpermute_b32" } else { "ds_permute_b32" });
                self.single(instruction, Encoding::Plain, &[in_vgprs(operands[0]), in_vgprs(operands[1])]);
            }
            (Op::RowPermute, Place::Vgpr) => {
                let RowPermute { crosses, reads_inactive } = RowPermute::from_parameter(operation.parameter);
                let instruction = named(if crosses { "v_permlanex16_b32" } else { "v_permlane16_b32" });
                let picks =
                    |first| match graph.as_constant(operands[2]).map(|bits| bits.slice(32 * u32::from(first), 32)) {
                        Some(word)
                            if let Some(inline) = graph.settings.processor.inline(&word, instruction.operands[1]) =>
                        {
                            Form { supply: Supply::Inline(inline), input: None, modifiers: Modifiers::default() }
                        }
                        _ => Form {
                            supply: Supply::Input(first),
                            input: Some((operands[2], Place::Sgpr)),
                            modifiers: Modifiers::default(),
                        },
                    };
                let forms = [in_vgprs(operands[1]), picks(0), picks(1), in_vgprs(operands[0])];
                self.single(instruction, Encoding::Plain, &forms[..if reads_inactive { 3 } else { 4 }]);
            }
            (Op::OtherHalf, Place::Vgpr) => {
                self.single(named("v_permlane64_b32"), Encoding::Plain, &[in_vgprs(operands[0])])
            }
            (Op::Dpp, Place::Vgpr) => {
                let Some(dpp) = Dpp::from_parameter(operation.parameter) else { return };
                match self.writing_every_lane(dpp, operands[0]) {
                    Some(dpp) => self.single(named("v_mov_b32"), Encoding::Dpp(dpp), &[in_vgprs(operands[1])]),
                    None => self.single(
                        named("v_mov_b32"),
                        Encoding::Dpp(dpp),
                        &[in_vgprs(operands[1]), in_vgprs(operands[0])],
                    ),
                }
            }
            _ => {}
        }
    }

    /// The forms of a word as an inline constant, or as it is in some places.
    fn plain_forms(&self, class: Id, places: &[Place]) -> SmallVec<[Form; 2]> {
        let mover = Isa::get().required("v_mov_b32");
        let is_plain = |form: &Form| {
            form.modifiers == Modifiers::default()
                && form.input.map_or(matches!(form.supply, Supply::Inline(_)), |(_, place)| places.contains(&place))
        };
        self.graph.forms(mover, mover.operands[0], class).into_iter().filter(is_plain).collect()
    }

    /// The same control with no lane that keeps `old`, if there is one.
    fn writing_every_lane(&self, dpp: Dpp, old: Id) -> Option<Dpp> {
        let reads_zero = dpp.bound_ctrl || self.graph.as_constant(old).is_some_and(|old| old.is_zero());
        (reads_zero && dpp.row_mask == 15 && dpp.bank_mask == 15).then_some(Dpp { bound_ctrl: true, ..dpp })
    }

    /// The steps of a scan on the whole wave have little to put between them, so most of their wait states are paid.
    fn likely_wait(&self, encoding: Encoding) -> u64 {
        let (settings, is_step) = (self.graph.settings, self.whole_wave && matches!(encoding, Encoding::Dpp(_)));
        let states = if is_step { settings.processor.dpp_wait_states() } else { 0 };
        u64::from(states * settings.price(Isa::get().required("s_nop"))) * 5 * LIKELY_COPY
    }

    /// Offers an instruction with these operands. One more than it has is what its destination held.
    fn single(&mut self, instruction: &Instruction, encoding: Encoding, forms: &[Form]) {
        let count = if encoding == Encoding::Plain { forms.len() } else { instruction.operands.len() };
        let inputs: SmallVec<[(Id, Place); 4]> = forms.iter().filter_map(|form| form.input).collect();
        let operands =
            forms[..count].iter().map(|&Form { supply, modifiers, .. }| Operand { supply, modifiers }).collect();
        let encoded = Encoded { instruction: instruction.id, encoding, swapped: false, bytes: 8 };
        let risks =
            u64::from(count < forms.len()) + u64::from(self.graph.settings.processor.needs_vcc(instruction, encoding));
        let definition =
            Definition::Instruction(Selected { encoded, operands, destination: Part::Whole, finish: Finish::AsItIs });
        let extra = 8 + risks * LIKELY_COPY + self.likely_wait(encoding);
        self.offer(Choice::Define(definition), self.graph.settings.price(instruction), extra, &inputs);
    }

    /// Offers an instruction of a class with its first operand, or its twin's, taken from another lane.
    pub(super) fn fold_dpp(&mut self, class: Id, instruction: &'static Instruction, operands: &[Id]) {
        let graph = self.graph;
        let twin = instruction.swapped.map(|twin| (&Isa::get()[twin], 1));
        for (instruction, first) in [(instruction, 0)].into_iter().chain(twin) {
            if graph.class(operands[first]).ops & 1 << Op::Dpp as u32 == 0
                || result_place(instruction, 0) != Place::Vgpr
            {
                continue;
            }
            for node in graph.timely_nodes(operands[first]) {
                let (Head::Op(Operation { op: Op::Dpp, parameter, .. }), &[old, source, exec]) =
                    (node.head, node.children())
                else {
                    continue;
                };
                let is_here = graph.class(exec).earliest.block == graph.class(class).earliest.block;
                let Some(dpp) = Dpp::from_parameter(parameter).filter(|_| is_here) else { continue };
                let mut forms: SmallVec<[Form; 4]> = smallvec![in_vgprs(source)];
                forms.extend((0..operands.len()).filter(|&at| at != first).map(|at| {
                    match instruction.operands[at].is_bit() {
                        true => Form { input: Some((operands[at], Place::Mask)), ..in_vgprs(operands[at]) },
                        false => in_vgprs(operands[at]),
                    }
                }));
                let sources: SmallVec<[Source; 4]> =
                    smallvec![Source { origin: Origin::Vgpr, modifiers: Modifiers::default() }; forms.len()];
                if !graph.settings.processor.accepts_dpp(instruction, &sources) {
                    continue;
                }
                match self.writing_every_lane(dpp, old) {
                    Some(dpp) => self.single(instruction, Encoding::Dpp(dpp), &forms),
                    None if operands.len() == 2 && self.is_identity(instruction, old, operands[1 - first]) => {
                        forms.push(forms[1]);
                        self.single(instruction, Encoding::Dpp(dpp), &forms);
                    }
                    None => {}
                }
            }
        }
    }

    /// Whether an instruction gives `other` for `value` and `other`, so that a lane may keep `other` instead.
    fn is_identity(&self, instruction: &Instruction, value: Id, other: Id) -> bool {
        let root = &instruction.terms[instruction.result_terms[0]];
        let (Kind::Op { op, .. }, [result]) = (&root.kind, &instruction.results[..]) else { return false };
        let combiner = match op {
            Op::FminIeee => Some(Combiner::Fmin),
            Op::FmaxIeee => Some(Combiner::Fmax),
            op => Combiner::of(*op),
        };
        let is_direct = root.operands[..] == instruction.operand_terms[..] && !instruction.clamp;
        let flushes = result.ty.format().is_some_and(|format| self.graph.graph.analysis.mode.flushes(format));
        let changed =
            if flushes { FloatClasses::SIGNALING_NAN | FloatClasses::SUBNORMAL } else { FloatClasses::SIGNALING_NAN };
        is_direct
            && result.ty.bits() == 32
            && combiner
                .and_then(|it| it.identity(32))
                .is_some_and(|identity| self.graph.as_constant(value) == Some(&identity))
            && !(result.float && self.graph.class(other).facts.classes(32).meets(changed))
    }
}

fn in_vgprs(class: Id) -> Form {
    Form { supply: Supply::Input(0), input: Some((class, Place::Vgpr)), modifiers: Modifiers::default() }
}
