//! The state of a function that is being written, and the values in scope.

use std::fmt;

use fastrand::Rng;

use super::calls::{Callee, Role};
use super::graph::Graph;
use super::memory::Region;
use crate::fuzz::types::{BOOL, I16, I32, I64, Type, one_of};

/// An operand. It displays with its type.
#[derive(Clone, Debug)]
pub struct Value {
    pub name: String,
    pub ty: Type,
}

impl Value {
    pub fn new(ty: &Type, name: impl ToString) -> Self {
        Self { name: name.to_string(), ty: ty.clone() }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

#[derive(Clone, Default)]
pub struct Block {
    /// What later instructions may use. A pointer among them leads to a [`Region::small`] that is the lane's own.
    pub values: Vec<Value>,
    /// What stays live until the function returns.
    pub kept: Vec<Value>,
    pub phis: Vec<Value>,
    pub lines: Vec<String>,
    /// The latest digest of what was observed, and the fuel that is left.
    pub hash: String,
    pub fuel: String,
}

pub struct Writer<'a> {
    pub rng: Rng,
    pub seed: u64,
    pub role: Role,
    pub graph: &'a Graph,
    pub callees: &'a [Callee],
    pub blocks: Vec<Block>,
    /// The block being written.
    pub at: usize,
    /// The percentage of branches that depend only on what all lanes share.
    pub uniformity: u32,
    /// The memory that is there throughout.
    pub regions: Vec<Region>,
    /// A few types, so that values are used again.
    palette: Vec<Type>,
    dominators: Vec<u32>,
    names: usize,
}

impl<'a> Writer<'a> {
    pub fn new(seed: u64, role: Role, graph: &'a Graph, callees: &'a [Callee], mut rng: Rng) -> Self {
        let palette = [BOOL, I16, I32, I32, I64].into_iter().chain((0..3).map(|_| data_type(&mut rng))).collect();
        let (uniformity, blocks) = (one_of(&[0, 0, 30, 60, 100], &mut rng), vec![Block::default(); graph.exits.len()]);
        let (dominators, regions) = (graph.dominators(), Vec::new());
        Self { rng, seed, role, graph, callees, blocks, at: 0, uniformity, regions, palette, dominators, names: 0 }
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    pub fn choose<T: Clone>(&mut self, options: &[T]) -> T {
        one_of(options, &mut self.rng)
    }

    /// One of the words of a list, in which `_` is none.
    pub fn word(&mut self, words: &'static str) -> &'static str {
        self.choose(&words.split(' ').collect::<Vec<_>>()).trim_start_matches('_')
    }

    pub fn any_type(&mut self) -> Type {
        one_of(&self.palette, &mut self.rng)
    }

    pub fn block(&mut self) -> &mut Block {
        &mut self.blocks[self.at]
    }

    /// The blocks that dominate this one, and itself.
    pub fn above(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().zip(0..).filter(|(_, at)| self.dominators[self.at] >> at & 1 == 1).map(|(block, _)| block)
    }

    pub fn fresh(&mut self, ty: &Type) -> Value {
        self.names += 1;
        Value::new(ty, format!("%v{}", self.names))
    }

    pub fn emit(&mut self, line: String) {
        self.block().lines.push(line);
    }

    /// An instruction whose result only the caller uses.
    pub fn step(&mut self, ty: &Type, instruction: String) -> Value {
        let value = self.fresh(ty);
        self.emit(format!("{} = {instruction}", value.name));
        value
    }

    pub fn binary(&mut self, name: &str, left: &Value, right: impl fmt::Display) -> Value {
        self.step(
            &if name.starts_with("icmp") { left.ty.of(BOOL) } else { left.ty.clone() },
            format!("{name} {left}, {right}"),
        )
    }

    pub fn cast(&mut self, name: &str, value: &Value, to: &Type) -> Value {
        if value.ty == *to { value.clone() } else { self.step(to, format!("{name} {value} to {to}")) }
    }

    /// Lets later instructions use a value.
    pub fn offer(&mut self, value: Value) -> Value {
        self.block().values.push(value.clone());
        value
    }

    /// A value in scope, likelier a late one.
    pub fn in_scope(&mut self, fits: impl Fn(&Type) -> bool) -> Option<Value> {
        let mut rng = self.rng.fork();
        let fitting: Vec<_> = self.above().flat_map(|block| &block.values).filter(|value| fits(&value.ty)).collect();
        let count = Some(fitting.len()).filter(|&count| count > 0)?;
        Some(fitting[rng.usize(..count).max(rng.usize(..count))].clone())
    }

    /// A value in scope, or now and then a constant. It adds no instruction.
    pub fn operand(&mut self, ty: &Type) -> Value {
        let found = self.in_scope(|own| own == ty).filter(|_| matches!(ty, Type::Pointer(_)) || !self.one_in(8));
        found.unwrap_or_else(|| self.constant(ty))
    }

    pub fn constant(&mut self, ty: &Type) -> Value {
        let text = ty.constant(&mut self.rng);
        if text.contains("undef") || text.contains("poison") { self.constant(ty) } else { Value::new(ty, text) }
    }
}

/// A type of a few registers that holds no pointer.
pub fn data_type(rng: &mut Rng) -> Type {
    let ty = Type::random(rng);
    if ty.registers() <= 6 && !ty.to_string().contains("ptr") { ty } else { data_type(rng) }
}
