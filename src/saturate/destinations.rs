//! What an instruction can do to its result as it writes it: put it in a part of a register, extend it, or clamp it.

use egg::{Id, Language};

use super::Finish;
use super::node::{Head, Node};
use super::problem::{ProblemBuilder, Target};
use crate::ops::{Bits, FloatClasses, Op, Operation};
use crate::target::{Family, Instruction, Isa, Part, Port};
use crate::term::Builder;

impl<'a> ProblemBuilder<'a> {
    /// Offers, for a node that is wanted in VGPRs, the instructions of its operand that can do its work too.
    pub(super) fn fold_into_destination(&mut self, operation: Operation, node: &Node) {
        let graph = self.graph;
        match (operation.op, node.children()) {
            (Op::Concat | Op::Zext | Op::Sext, _) if operation.result_bits() > 32 => {}
            (Op::Concat, &[low, high]) => {
                let Some(part) = Part::at(graph.width(low), graph.width(high)) else { return };
                let target = match graph.as_constant(low).is_some_and(Bits::is_zero) {
                    true => Target { part, finish: Finish::Zeros, kept: None },
                    false => Target { part, finish: Finish::AsItIs, kept: Some(low) },
                };
                self.instruction(Isa::get().required("v_mov_b32"), &[high], target);
                self.each_instruction(high, |this, instruction, operands| {
                    this.instruction(instruction, operands, target)
                });
            }
            (Op::Zext | Op::Sext, &[narrow]) if operation.ty.lanes() == 1 => {
                let Some(part) = Part::at(0, graph.width(narrow)) else { return };
                let finish = if operation.op == Op::Zext { Finish::Zeros } else { Finish::Sign };
                self.each_instruction(narrow, |this, instruction, operands| {
                    let clears = (part, finish, instruction.results[0].ty.bits()) == (Part::Half(0), Finish::Zeros, 16)
                        && instruction.family.has_short_encoding()
                        && !graph.settings.processor.keeps_high_half(instruction);
                    let target = if clears { Target::WHOLE } else { Target { part, finish, kept: None } };
                    this.instruction(instruction, operands, target);
                });
            }
            // The hardware clamps a NaN to zero, as a maximum with zero does.
            (Op::FminIeee, &[a, b]) => {
                let (ty, Some(format)) = (operation.ty, operation.ty.format().filter(|_| !operation.ty.has_bfloat()))
                else {
                    return;
                };
                let beside = |a: Id, b: Id, value: f64| {
                    let constant = Bits::new(ty.width(), format.from_f64(value).into()).splat(ty.lanes());
                    [(a, b), (b, a)].into_iter().find(|&(_, other)| graph.as_constant(other) == Some(&constant))
                };
                let Some((lower, _)) = beside(a, b, 1.0) else { return };
                for (lower, refining) in self.with_refinements(lower) {
                    for inner in
                        graph.timely_nodes(lower).filter(|it| it.head == Head::Op(Operation::new(Op::FmaxIeee, ty)))
                    {
                        let Some((value, _)) = beside(inner.children()[0], inner.children()[1], 0.0) else { continue };
                        if graph.class(value).facts.classes(ty.width()).meets(FloatClasses::SIGNALING_NAN) {
                            continue;
                        }
                        self.refining = refining;
                        self.each_instruction(value, |this, instruction, operands| {
                            if instruction.results[0] == (Port { ty, float: true }) && instruction.takes_clamp() {
                                this.instruction(
                                    instruction,
                                    operands,
                                    Target { finish: Finish::Clamp, ..Target::WHOLE },
                                );
                            }
                        });
                    }
                }
                self.refining = None;
            }
            _ => {}
        }
    }

    /// A class, then each of its refinements with the application that offers it.
    fn with_refinements(&self, class: Id) -> impl Iterator<Item = (Id, Option<usize>)> + use<'a> {
        [(class, None)].into_iter().chain(self.refinements_of(class).map(|(at, result)| (result, Some(at))))
    }

    /// Visits the vector instructions that give a class in their low bits.
    fn each_instruction(&mut self, class: Id, mut visit: impl FnMut(&mut Self, &Instruction, &[Id])) {
        let (graph, own, outer) = (self.graph, self.node, self.refining);
        let wider = graph.timely_nodes(class).filter_map(|node| match (node.head, node.children()) {
            (Head::Op(Operation { op: Op::Slice, parameter: 0, .. }), &[whole]) if graph.width(whole) <= 32 => {
                Some(whole)
            }
            _ => None,
        });
        // A node of the problem can stand for only one refinement.
        let ways = self.with_refinements(class).filter(|(_, refining)| outer.and(*refining).is_none());
        for (class, refining) in ways.chain(wider.map(|class| (class, None))) {
            self.refining = refining.or(outer);
            for node in graph.timely_nodes(class) {
                let Head::Instruction { id, .. } = node.head else { continue };
                let instruction = &Isa::get()[id];
                if instruction.family.is_vector_alu()
                    && instruction.family != Family::Vopc
                    && instruction.results.len() == 1
                {
                    self.node = Some((graph.graph.find(class), *node));
                    visit(self, instruction, node.children());
                }
            }
        }
        (self.node, self.refining) = (own, outer);
    }
}
