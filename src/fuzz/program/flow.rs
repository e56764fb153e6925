//! Filling the blocks of a graph, and joining them by phis and branches.

use super::calls::Role;
use super::graph::Exit;
use super::writer::{Value, Writer};
use crate::fuzz::types::{BOOL, I32, Type};

impl Writer<'_> {
    /// The text of all blocks. The entry has its first instructions already.
    pub fn body(mut self, result: Option<&Type>) -> String {
        let count = self.graph.exits.len();
        for at in 0..count {
            self.at = at;
            self.start_block();
            (0..self.rng.u32(..if count < 4 { 8 } else { 4 })).for_each(|_| self.statement());
            self.terminator(result);
        }
        (0..count).map(|at| self.text(at)).collect::<String>() + "never:\n  unreachable\n"
    }

    /// Whether the lanes of a work-group all take the same way, through loops with one entry.
    pub fn is_in_step(&self) -> bool {
        self.uniformity == 100 && !self.graph.needs_fuel() && !matches!(self.role, Role::Callee { .. })
    }

    fn start_block(&mut self) {
        let (at, predecessors) = (self.at, self.graph.predecessors(self.at));
        (self.block().hash, self.block().fuel) = match predecessors[..] {
            [] => ("0".to_owned(), "4".to_owned()),
            _ => (format!("%hash{at}"), format!("%fuel{at}")),
        };
        for _ in 0..if predecessors.is_empty() { 0 } else { self.rng.u32(..4) } {
            let ty = self.pointer_type().filter(|_| self.one_in(6)).unwrap_or_else(|| self.any_type());
            let phi = self.fresh(&ty);
            self.block().phis.push(phi);
        }
        let phis = self.block().phis.clone();
        phis.into_iter().for_each(|phi| _ = self.offer(phi));
        if self.graph.loops.iter().any(|range| range.start == at) {
            self.counter();
        }
    }

    /// Counts the rounds of the loop that starts here, from a number that may differ between lanes.
    fn counter(&mut self) {
        let (at, start) = (self.at, if !self.is_uniform() && self.rng.bool() { "%first" } else { "0" });
        let next = format!("%next{at}");
        let incoming = |from| format!("[ {}, %b{from} ]", if from < at { start } else { &next });
        let incoming: Vec<_> = self.graph.predecessors(at).into_iter().map(incoming).collect();
        self.emit(format!("%round{at} = phi i32 {}", incoming.join(", ")));
        self.emit(format!("{next} = add i32 %round{at}, 1"));
        self.block().values.extend(["round", "next"].map(|name| Value::new(&I32, format!("%{name}{at}"))));
    }

    fn statement(&mut self) {
        match (self.rng.u32(..40), self.role == Role::Promotable) {
            (0, _) => self.contest(),
            (1..10, _) => self.accesses(),
            (10 | 11, _) => self.transfer(),
            (12 | 13, false) => self.own_atomic(),
            (14 | 15, false) => self.shared_atomic(),
            (16, false) => self.crowd(),
            (17, false) => self.derive_pointer(),
            (18..24, false) if !self.callees.is_empty() => self.call(),
            (24..30, false) if self.is_in_step() => self.between_lanes(),
            _ => {
                let ty = self.any_type();
                let value = if self.one_in(3) { self.operand(&ty) } else { self.compute(&ty) };
                if !self.one_in(3) {
                    self.observe(&value);
                }
            }
        }
    }

    fn is_uniform(&mut self) -> bool {
        self.rng.u32(..100) < self.uniformity
    }

    /// A number from 0 to 3 to branch on.
    fn way(&mut self) -> Value {
        let names = if self.is_uniform() { "%s %t" } else { "%x %y _ _" };
        let (argument, amount) = (Value::new(&I32, self.word(names)), self.rng.u32(..4));
        if argument.name.is_empty() {
            return self.index(4);
        }
        let mut number = self.binary("lshr", &argument, amount);
        if let Some(header) = self.graph.loops.iter().rfind(|range| range.contains(&self.at)) {
            number = self.binary("add", &number, format!("%round{}", header.start));
        }
        self.binary("and", &number, 3)
    }

    fn branch_condition(&mut self) -> Value {
        if !self.is_uniform() && self.rng.bool() {
            return self.condition();
        }
        let way = self.way();
        self.binary("icmp ult", &way, 2)
    }

    fn terminator(&mut self, result: Option<&Type>) {
        let branch = |condition: Value, [yes, no]: [usize; 2]| format!("br {condition}, label %b{yes}, label %b{no}");
        let line = match self.graph.exits[self.at].clone() {
            Exit::Return => self.finish(result),
            Exit::Jump([to]) => format!("br label %b{to}"),
            Exit::Branch(targets) => branch(self.branch_condition(), targets),
            Exit::Counted(header, targets) => {
                let limit = if self.rng.bool() { self.way().name } else { "2".to_owned() };
                branch(self.binary("icmp ult", &Value::new(&I32, format!("%round{header}")), limit), targets)
            }
            Exit::Fueled(targets) => {
                let (fuel, wanted) = (Value::new(&I32, &self.block().fuel), self.branch_condition());
                self.block().fuel = self.binary("sub", &fuel, 1).name;
                let is_left = self.binary("icmp sgt", &fuel, 0);
                branch(self.binary("and", &wanted, is_left.name), targets)
            }
            Exit::Switch(targets) => {
                let cases: String =
                    (0..).zip(&targets[1..]).map(|(case, to)| format!("i32 {case}, label %b{to} ")).collect();
                format!("switch {}, label %b{} [ {cases}]", self.way(), targets[0])
            }
            Exit::Guard([to]) => {
                let rare = self.step(&BOOL, "icmp eq i32 %y, 1234567".to_owned());
                format!("br {rare}, label %never, label %b{to}")
            }
        };
        self.emit(line);
    }

    /// Observes what is left, and gives the `ret`.
    fn finish(&mut self, result: Option<&Type>) -> String {
        let kept: Vec<Value> = self.above().flat_map(|block| block.kept.clone()).collect();
        kept.iter().for_each(|value| self.observe(value));
        self.observe_allocas();
        let hash = Value::new(&I32, &self.block().hash);
        if result == Some(&I32) {
            return format!("ret {hash}");
        }
        self.emit(format!("store {hash}, ptr addrspace(1) %own"));
        result.map_or("ret void".to_owned(), |ty| format!("ret {}", self.compute(ty)))
    }

    /// A block's text, once the values of all blocks are known to its phis.
    fn text(&mut self, at: usize) -> String {
        let (predecessors, mut lines) = (self.graph.predecessors(at), Vec::new());
        let mut phi = |this: &mut Self, Value { name, ty }: &Value, operand: &dyn Fn(&mut Self) -> String| {
            let mut incoming = Vec::new();
            for edges in predecessors.chunk_by(usize::eq) {
                this.at = edges[0];
                incoming.extend(vec![format!("[ {}, %b{} ]", operand(this), edges[0]); edges.len()]);
            }
            lines.extend(predecessors.first().map(|_| format!("{name} = phi {ty} {}", incoming.join(", "))));
        };
        phi(self, &Value::new(&I32, format!("%hash{at}")), &|this| this.block().hash.clone());
        if self.graph.needs_fuel() {
            phi(self, &Value::new(&I32, format!("%fuel{at}")), &|this| this.block().fuel.clone());
        }
        for value in self.blocks[at].phis.clone() {
            phi(self, &value, &|this| {
                if this.one_in(100) { "poison".to_owned() } else { this.operand(&value.ty).name }
            });
        }
        lines.append(&mut self.blocks[at].lines);
        format!("b{at}:\n  {}\n", lines.join("\n  "))
    }
}
