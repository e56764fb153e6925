//! The ways in which a class can be an operand: where it may be, and which of its nodes a modifier can do for free.

use egg::{Id, Language};
use smallvec::SmallVec;

use super::node::{Head, Node};
use super::{Place, Saturator, Supply};
use crate::ops::{Bits, Op, Operation};
use crate::target::{Encoding, Family, Inline, Instruction, Modifiers, Origin, Part, Port, Source};
use crate::term::Builder;

/// The most forms of one operand, which bounds the tuples of an instruction.
const MAX_FORMS: usize = 6;

/// One way to supply an operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Form {
    pub supply: Supply,
    /// The class and place of a [`Supply::Input`].
    pub input: Option<(Id, Place)>,
    pub modifiers: Modifiers,
}

pub type Forms = SmallVec<[Form; MAX_FORMS]>;

impl Form {
    pub fn source(&self, port: Port) -> Source {
        let origin = match (self.supply, self.input) {
            (Supply::Inline(_), _) => Origin::Inline,
            (Supply::Literal(bits), _) => Origin::Literal(bits),
            (Supply::Input(first), Some((class, place @ (Place::Sgpr | Place::Mask)))) => {
                let shape = if place == Place::Mask { 0 } else { port.registers() };
                Origin::Sgpr((usize::from(class) as u64) << 32 | u64::from(first) << 16 | u64::from(shape))
            }
            (_, Some((_, Place::Scc))) => Origin::Scc,
            _ => Origin::Vgpr,
        };
        Source { origin, modifiers: self.modifiers }
    }
}

/// Half of a register, or of a pair of them, that holds one lane of a packed operand.
#[derive(Clone, Copy, PartialEq)]
struct Half {
    class: Id,
    register: u16,
    upper: bool,
    neg: bool,
}

impl Saturator<'_> {
    /// The nodes of a class that can be computed as early as the class can.
    pub(super) fn timely_nodes(&self, class: Id) -> impl Iterator<Item = &Node> {
        let (data, flow) = (self.class(class), &self.graph.analysis.flow);
        let nodes = if data.constant.is_some() { &[] } else { &self.graph[class].nodes[..] };
        let in_time = move |&operand: &Id| flow.is_available(self.class(operand).earliest, data.earliest);
        nodes.iter().filter(move |node| self.straight_line || node.children().iter().all(in_time))
    }

    /// The operations of one kind in a class, with their first operands.
    fn unary(&self, class: Id, op: Op) -> impl Iterator<Item = (Operation, Id)> {
        let nodes = (self.class(class).ops & 1 << op as u32 != 0).then(|| self.timely_nodes(class));
        nodes.into_iter().flatten().filter_map(move |node| match node.head {
            Head::Op(operation) if operation.op == op => Some((operation, self.graph.find(node.children()[0]))),
            _ => None,
        })
    }

    pub(super) fn forms(&self, instruction: &Instruction, port: Port, class: Id) -> Forms {
        let class = self.graph.find(class);
        let mut search = Search { graph: self, instruction, port, forms: Forms::new() };
        if port.is_bit() {
            let place = if instruction.family == Family::Salu { Place::Scc } else { Place::Mask };
            search.push(Supply::Input(0), Some((class, place)), Modifiers::default());
        } else if let Some(bits) = self.as_constant(class) {
            search.constant(class, bits);
        } else if port.ty.lanes() > 1 {
            search.packed(class, false);
        } else {
            search.signed(class, Modifiers::default(), 2);
        }
        search.forms
    }
}

struct Search<'a> {
    graph: &'a Saturator<'a>,
    instruction: &'a Instruction,
    port: Port,
    forms: Forms,
}

impl Search<'_> {
    fn push(&mut self, supply: Supply, input: Option<(Id, Place)>, modifiers: Modifiers) {
        let form = Form { supply, input, modifiers };
        if self.forms.len() < MAX_FORMS && !self.forms.contains(&form) {
            self.forms.push(form);
        }
    }

    fn registers(&mut self, class: Id, first: u32, modifiers: Modifiers) {
        if self.instruction.family.is_vector_alu() {
            self.push(Supply::Input(first as u16), Some((class, Place::Vgpr)), modifiers);
        }
        if self.graph.class(class).uniform {
            self.push(Supply::Input(first as u16), Some((class, Place::Sgpr)), modifiers);
        }
    }

    fn constant(&mut self, class: Id, bits: &Bits) {
        let (port, plain) = (self.port, Modifiers::default());
        let lane = bits.zext(bits.width().min(port.ty.width()));
        let packed = port.ty.lanes() > 1;
        if let Some(inline) =
            self.graph.settings.processor.inline(&lane, port).filter(|_| !packed || lane.splat(2) == *bits)
        {
            return self.push(Supply::Inline(inline), None, Modifiers { upper_from_low: packed, ..plain });
        }
        // Where no literal can stand, a modifier still makes -0 or -1/2π.
        if port.float && !packed && lane.width() == port.ty.width() && self.instruction.takes_sign_modifiers(port) {
            let negated = self.graph.settings.processor.inline(&lane.xor(&Bits::sign_bit(lane.width())), port);
            let negated = negated.filter(|&inline| matches!(inline, Inline::Integer(0) | Inline::Float(_)));
            negated.inspect(|&inline| self.push(Supply::Inline(inline), None, Modifiers { neg: true, ..plain }));
        }
        if let Some(literal) = Origin::literal(bits, port) {
            self.push(Supply::Literal(literal), None, plain);
        }
        self.registers(class, 0, plain);
    }

    /// The forms of a class, and of what it is the negation or magnitude of, under modifiers found further out.
    fn signed(&mut self, class: Id, outer: Modifiers, depth: u32) {
        self.parts(class, outer);
        if depth == 0 || !self.instruction.takes_sign_modifiers(self.port) {
            return;
        }
        let negated = Modifiers { neg: outer.neg ^ !outer.abs, ..outer };
        for (op, modifiers) in [(Op::Fneg, negated), (Op::Fabs, Modifiers { abs: true, ..outer })] {
            for (operation, inner) in self.graph.unary(class, op) {
                if operation.ty.lanes() == 1 && operation.ty.width() == self.port.ty.width() {
                    self.signed(inner, modifiers, depth - 1);
                }
            }
        }
    }

    /// The forms of a class, and of what it is a byte or a half of.
    fn parts(&mut self, class: Id, outer: Modifiers) {
        self.registers(class, 0, outer);
        let (processor, instruction) = (self.graph.settings.processor, self.instruction);
        if !processor.encodings(instruction).contains(&Encoding::Sdwa) && !processor.has_op_sel(instruction)
            || self.port.registers() > 1
        {
            return;
        }
        self.slices(class, outer);
        for (op, sext) in [(Op::Zext, false), (Op::Sext, true)] {
            for (operation, narrow) in self.graph.unary(class, op) {
                if let Some(part) = Part::at(0, self.graph.width(narrow)).filter(|_| operation.ty.lanes() == 1) {
                    self.registers(narrow, 0, Modifiers { part, sext, ..outer });
                    self.slices(narrow, Modifiers { sext, ..outer });
                }
            }
        }
    }

    fn slices(&mut self, class: Id, outer: Modifiers) {
        let width = self.graph.width(class);
        if width > 16 {
            return;
        }
        for (Operation { parameter: at, .. }, whole) in self.graph.unary(class, Op::Slice) {
            if let Some(part) = Part::at(at % 32, width.next_multiple_of(8)).filter(|_| !at.is_multiple_of(32)) {
                self.registers(whole, at / 32, Modifiers { part, ..outer });
            }
        }
    }

    /// The forms of a pair: itself, its negation, or any two halves of one register.
    fn packed(&mut self, class: Id, neg: bool) {
        let graph = self.graph;
        self.registers(class, 0, Modifiers { neg, neg_upper: neg, ..Modifiers::default() });
        for node in graph.timely_nodes(class) {
            match (node.head, node.children()) {
                (Head::Op(found), &[inner]) if found == Operation::new(Op::Fneg, self.port.ty) && !neg => {
                    self.packed(graph.graph.find(inner), true);
                }
                (Head::Op(Operation { op: Op::Concat, .. }), &[low, high])
                    if graph.width(low) == self.port.ty.width() =>
                {
                    let highs = self.halves(high, neg, true);
                    for low in self.halves(low, neg, true) {
                        for high in highs.iter().filter(|high| (high.class, high.register) == (low.class, low.register))
                        {
                            let part = if low.upper { Part::Half(1) } else { Part::Whole };
                            let lanes = Modifiers { part, upper_from_low: !high.upper, ..Modifiers::default() };
                            self.registers(
                                low.class,
                                low.register.into(),
                                Modifiers { neg: low.neg, neg_upper: high.neg, ..lanes },
                            );
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn halves(&self, class: Id, neg: bool, may_negate: bool) -> SmallVec<[Half; 4]> {
        let (graph, class) = (self.graph, self.graph.graph.find(class));
        let width = self.port.ty.width();
        let slices = graph.unary(class, Op::Slice).filter(|(slice, _)| slice.parameter.is_multiple_of(width));
        let of_slice = |(Operation { parameter: at, .. }, class)| Half {
            class,
            register: (at / (2 * width)) as u16 * self.port.registers(),
            upper: at / width % 2 == 1,
            neg,
        };
        let mut halves: SmallVec<_> =
            slices.map(of_slice).chain([Half { class, register: 0, upper: false, neg }]).collect();
        for (_, inner) in graph.unary(class, Op::Fneg).filter(|_| may_negate) {
            halves.extend(self.halves(inner, !neg, false));
        }
        halves
    }
}
