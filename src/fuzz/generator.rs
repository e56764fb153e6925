//! Growing a function from its result down.

use fastrand::Rng;

use super::case::{Case, Kind, Node, NodeId};
use super::types::{I32, Type, one_of};
use crate::OptLevel;
use crate::ops::Bits;

/// The registers that arguments may take. Those of `inreg` arguments count too, since they may be passed in VGPRs.
const ARGUMENT_REGISTERS: u32 = 30;

const FLUSH_F32: &str = r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#;
const FLUSH_ALL: &str = r#""denormal-fp-math"="preserve-sign,preserve-sign""#;

impl Case {
    /// The case of a seed.
    pub fn generate(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed).fork();
        let level =
            one_of(&[None, Some(OptLevel::O1), Some(OptLevel::O2), Some(OptLevel::O2), Some(OptLevel::O3)], &mut rng);
        let attributes = one_of(&[&[][..], &[], &[], &[FLUSH_F32], &[FLUSH_ALL]], &mut rng).to_vec();
        let size = one_of(&[1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 12, 20], &mut rng);
        let uniformity = one_of(&[0, 0, 0, 0, 0, 50, 50, 100], &mut rng);
        let ty = Type::random(&mut rng);
        let mut generator = Generator { rng, nodes: Vec::new(), size, free_registers: ARGUMENT_REGISTERS, uniformity };
        let result = generator.value(&ty);
        Self { seed, level, attributes, nodes: generator.nodes, result }
    }
}

pub(super) struct Generator {
    pub rng: Rng,
    nodes: Vec<Node>,
    /// About how many instructions the value being made may have.
    size: u32,
    free_registers: u32,
    /// The percentage of arguments that are `inreg`.
    uniformity: u32,
}

impl Generator {
    /// True once in so many times.
    pub fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    /// One of the words of a list.
    pub fn word(&mut self, words: &'static str) -> &'static str {
        one_of(&words.split(' ').collect::<Vec<_>>(), &mut self.rng)
    }

    /// An operand, which gets a random share of the size that is left.
    pub fn operand(&mut self, ty: &Type) -> NodeId {
        let kept = self.rng.u32(..=self.size) * self.rng.u32(..3) / 2;
        self.size -= kept;
        let operand = self.value(ty);
        self.size += kept;
        operand
    }

    fn value(&mut self, ty: &Type) -> NodeId {
        if self.size == 0 {
            return self.leaf(ty);
        }
        self.size -= 1;
        loop {
            if let Some(node) = self.instruction_of(ty) {
                return node;
            }
        }
    }

    fn leaf(&mut self, ty: &Type) -> NodeId {
        let is_reusable = |node: &Node| node.ty == *ty && !matches!(node.kind, Kind::Constant(_));
        let earlier: Vec<NodeId> = (0..self.nodes.len()).filter(|&id| is_reusable(&self.nodes[id])).collect();
        let fits = ty.registers() <= self.free_registers;
        if !earlier.is_empty() && (!fits || self.one_in(3)) && !self.one_in(8) {
            one_of(&earlier, &mut self.rng)
        } else if fits && !self.one_in(4) {
            self.parameter(ty)
        } else if !fits && self.free_registers > 0 && matches!(ty, Type::Int(33..)) {
            // Too wide to pass: a word, spread over all the limbs.
            let word = self.parameter(&I32);
            let factors = vec![self.add("sext", ty, format!("i32 $ to {ty}"), vec![word]), self.constant(ty)];
            self.add("mul", ty, format!("{ty} $, $"), factors)
        } else {
            self.constant(ty)
        }
    }

    fn parameter(&mut self, ty: &Type) -> NodeId {
        self.free_registers -= ty.registers();
        let mut extras = Vec::new();
        if self.rng.u32(..100) < self.uniformity {
            extras.push("inreg".to_owned());
        }
        match (ty, ty.scalar()) {
            (Type::Int(..32), _) if self.one_in(5) => extras.push(self.word("zeroext signext").to_owned()),
            (_, lane @ &Type::Int(width @ 3..)) if self.one_in(6) => {
                let end = Bits::new(width, 1).shl(self.rng.u32(1..width - 1));
                let start = if self.one_in(3) { end.neg() } else { Bits::zero(width) };
                extras.push(format!("range({lane} {}, {})", lane.integer(&start), lane.integer(&end)));
            }
            (_, Type::Float(_)) if self.one_in(10) => {
                extras.push(format!("nofpclass({})", self.word("nan snan inf sub nzero")))
            }
            _ => {}
        }
        self.push(Node { ty: ty.clone(), kind: Kind::Parameter, extras })
    }

    pub fn constant(&mut self, ty: &Type) -> NodeId {
        let text = ty.constant(&mut self.rng);
        self.push(Node { ty: ty.clone(), kind: Kind::Constant(text), extras: Vec::new() })
    }

    /// An integer in every lane.
    pub fn number(&mut self, ty: &Type, value: u32) -> NodeId {
        let text = ty.integer(&Bits::new(ty.width(), value.into()));
        self.push(Node { ty: ty.clone(), kind: Kind::Constant(text), extras: Vec::new() })
    }

    /// An instruction whose text has a `$` for each operand.
    pub fn add(&mut self, name: &str, ty: &Type, text: String, operands: Vec<NodeId>) -> NodeId {
        let kind = Kind::Instruction { name: name.to_owned(), text, operands };
        self.push(Node { ty: ty.clone(), kind, extras: Vec::new() })
    }

    /// Gives an instruction each of these flags now and then.
    pub fn flagged(&mut self, node: NodeId, flags: &str) -> NodeId {
        if self.one_in(4) {
            let chosen: Vec<String> = flags.split_whitespace().filter(|_| self.rng.bool()).map(str::to_owned).collect();
            self.nodes[node].extras.extend(chosen);
        }
        node
    }

    /// Gives a division or square root a bound now and then.
    pub fn with_fpmath(&mut self, node: NodeId) -> NodeId {
        if self.one_in(3) {
            let ulps = self.word("1.0 2.0 2.5 3.0");
            self.nodes[node].extras.push(format!("!fpmath !{{float {ulps}}}"));
        }
        node
    }

    pub fn type_of(&self, node: NodeId) -> &Type {
        &self.nodes[node].ty
    }

    fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }
}
