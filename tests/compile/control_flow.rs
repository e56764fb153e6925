//! Random programs with any reducible control flow, compiled and verified.
//!
//! `WAVESAT_PROGRAMS=5000 cargo test --test compile control_flow` tries more of them.

use std::ops::Range;
use std::panic::catch_unwind;

use fastrand::Rng;
use rayon::prelude::*;
use wavesat::OptLevel;

use super::*;

#[test]
fn random_programs_agree() {
    let count = std::env::var("WAVESAT_PROGRAMS").map_or(150, |count| count.parse().expect("a number of programs"));
    let failure = |seed: u64| {
        let text = program(seed);
        let outcome = catch_unwind(|| {
            let (module, level) = (module(&text), [OptLevel::O1, OptLevel::O2, OptLevel::O3][seed as usize % 3]);
            let compiled =
                compiler().level(level).with_refinements().compile(&module).map_err(|error| error.to_string())?;
            agreement(verifier().waves(2).seed(seed), &module, &compiled, &compiled.assembly)
        });
        let cause = outcome.unwrap_or_else(|_| Err("a panic".to_owned())).err()?;
        Some((text, cause))
    };
    let failures: Vec<_> = (0..count).into_par_iter().filter_map(failure).collect();
    if let Some((text, cause)) = failures.iter().min_by_key(|(text, _)| text.len()) {
        panic!("{} of {count} programs fail; the shortest is\n{text}\n{cause}", failures.len());
    }
}

/// Graphs that the generator never makes.
#[test]
fn odd_graphs_agree() {
    for body in [
        // Some lanes would never return.
        "br i1 %c, label %spin, label %out\nspin: br label %spin\nout: ret i32 %x",
        // A block that nothing reaches may use its own result.
        "br label %out\nout: ret i32 %x\ndead: %d = add i32 %d, 1\nbr label %dead",
        "switch i32 %x, label %out []\nout: ret i32 %x",
        // Lanes that go round again must not join those that skipped the branch.
        "entry: br label %loop
         loop:  %n = phi i32 [ %x, %entry ], [ %half, %arm ], [ %half, %join ]
                %sum = phi i32 [ 0, %entry ], [ %sum, %arm ], [ %more, %join ]
                %half = lshr i32 %n, 1
                br i1 %c, label %arm, label %join
         arm:   %odd = trunc i32 %n to i1
                br i1 %odd, label %loop, label %join
         join:  %more = add i32 %sum, 1
                %again = icmp ne i32 %half, 0
                br i1 %again, label %loop, label %out
         out:   ret i32 %more",
        // The phis of a header change at once.
        "entry: br label %loop
         loop: %a = phi i32 [ 1, %entry ], [ %b, %loop ]
               %b = phi i32 [ 2, %entry ], [ %a, %loop ]
               %n = phi i32 [ %x, %entry ], [ %half, %loop ]
               %half = lshr i32 %n, 1
               %again = icmp ne i32 %half, 0
               br i1 %again, label %loop, label %out
         out:  ret i32 %a",
    ] {
        verified(&module(&format!("define i32 @f(i32 %x, i1 %c) {{\n{body}\n}}")));
    }
}

/// No input can verify these, but they must not stop the compiler.
#[test]
fn functions_that_never_return_compile() {
    for (body, words) in [("unreachable", "s_setpc_b64"), ("br label %spin\nspin: br label %spin", "s_branch")] {
        let compiled = compiler().compile(&module(&format!("define i32 @f() {{\n{body}\n}}"))).unwrap();
        assert!(compiled.assembly.contains(words), "{}", compiled.assembly);
    }
}

/// A function named for its seed. It ends for all arguments and makes no poison.
pub fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let graph = Graph::random(&mut rng);
    let blocks = vec![Block::default(); graph.exits.len()];
    let mut writer = Writer { graph: &graph, rng, blocks, at: 0, names: 0 };
    let result = writer.any_type();
    (0..graph.exits.len()).for_each(|at| writer.block(at, result));
    let body: String = (0..graph.exits.len()).map(|at| writer.text(at)).collect();
    format!("define {result} @seed{seed}({PARAMETERS}) {{\n{body}never:\n  unreachable\n}}\n")
}

/// How a block ends, with the blocks that it leads to.
enum Exit {
    Return,
    Jump([usize; 1]),
    Branch([usize; 2]),
    /// Takes its first edge only in the first few rounds of the loop with this header.
    Counted(usize, [usize; 2]),
    /// The default comes first.
    Switch(Vec<usize>),
    /// Goes on, but for one value of an argument comes to an `unreachable`.
    Guard([usize; 1]),
}

impl Exit {
    fn targets(&self) -> &[usize] {
        match self {
            Self::Return => &[],
            Self::Jump(targets) | Self::Guard(targets) => targets,
            Self::Branch(targets) | Self::Counted(_, targets) => targets,
            Self::Switch(targets) => targets,
        }
    }
}

/// Blocks in a row, of which loops are nested ranges that are entered only at their starts.
struct Graph {
    loops: Vec<Range<usize>>,
    exits: Vec<Exit>,
}

impl Graph {
    fn random(rng: &mut Rng) -> Self {
        let count = rng.usize(2..13);
        let mut graph = Self { loops: Vec::new(), exits: Vec::new() };
        for at in 1..count - 1 {
            let limit = graph.loops_around(at).last().map_or(count - 1, |outer| outer.end);
            if graph.loops_around(at).count() < 3 && rng.u32(..3) == 0 {
                graph.loops.push(at..rng.usize(at + 1..=limit));
            }
        }
        for at in 0..count - 1 {
            let exit = graph.random_exit(at, count, rng);
            graph.exits.push(exit);
        }
        graph.exits.push(Exit::Return);
        graph
    }

    fn loops_around(&self, block: usize) -> impl Iterator<Item = &Range<usize>> {
        self.loops.iter().filter(move |range| range.contains(&block))
    }

    fn random_exit(&self, at: usize, count: usize, rng: &mut Rng) -> Exit {
        let can_enter = |&to: &usize| self.loops_around(to).all(|range| range.start == to || range.contains(&at));
        // Any edge may lead back to a header that counts the rounds.
        let counts =
            |&header: &usize| matches!(self.exits.get(header), Some(&Exit::Counted(_, [to, _])) if to > header);
        let headers: Vec<usize> = self.loops_around(at).map(|range| range.start).collect();
        let forward: Vec<usize> = (at + 1..count).filter(can_enter).collect();
        let free: Vec<usize> = forward.iter().copied().chain(headers.iter().copied().filter(counts)).collect();
        let (next, any) = (at + 1, |rng: &mut Rng| *rng.choice(&free).unwrap());

        match self.loops_around(at).last() {
            Some(inner) if inner.end == next && counts(&inner.start) => return Exit::Jump([inner.start]),
            Some(inner) if inner.end == next => return Exit::Counted(inner.start, [inner.start, next]),
            Some(inner) if inner.start == at && rng.bool() => return Exit::Counted(at, [next, inner.end]),
            _ => {}
        }
        match rng.u32(..16) {
            0 if at > 0 => Exit::Return,
            1 => Exit::Guard([next]),
            2 | 3 => Exit::Jump([next]),
            4 | 5 if at > 0 => Exit::Jump([any(rng)]),
            6 | 7 => Exit::Switch([any(rng), next].into_iter().chain((0..rng.u32(..4)).map(|_| any(rng))).collect()),
            8..11 if let Some(&header) = rng.choice(&headers) => Exit::Counted(header, [header, next]),
            11 | 12 => Exit::Branch([any(rng), next]),
            _ => Exit::Branch([next, any(rng)]),
        }
    }

    /// One for each edge.
    fn predecessors(&self, block: usize) -> Vec<usize> {
        let edges =
            self.exits.iter().enumerate().flat_map(|(from, exit)| exit.targets().iter().map(move |&to| (from, to)));
        edges.filter(|&(_, to)| to == block).map(|(from, _)| from).collect()
    }
}

type Type = &'static str;

const PAIR: Type = "{ i32, i1 }";
const NUMBERS: [Type; 9] = ["i16", "i32", "i32", "i32", "i64", "i64", "float", "<2 x i16>", "<3 x i32>"];
const PARAMETERS: &str = "i32 %x, i32 %y, i64 %z, i32 inreg %s, i32 inreg %t, i64 inreg %u, i96 inreg %wide, \
                          ptr addrspace(1) %own, ptr addrspace(1) inreg %shared";

#[derive(Clone)]
struct Value {
    name: String,
    ty: Type,
}

#[derive(Clone, Default)]
struct Block {
    /// The values of its dominators and then its own. A block that nothing reaches has only the arguments and its own.
    scope: Vec<Value>,
    reachable: bool,
    phis: Vec<Value>,
    lines: Vec<String>,
}

struct Writer<'a> {
    graph: &'a Graph,
    rng: Rng,
    blocks: Vec<Block>,
    /// The block being written.
    at: usize,
    names: usize,
}

impl Writer<'_> {
    fn choose<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn any_type(&mut self) -> Type {
        self.choose(&[&NUMBERS[..], &["i1", "i1", PAIR]].concat())
    }

    fn new_value(&mut self, ty: Type) -> Value {
        self.names += 1;
        let value = Value { name: format!("%v{}", self.names), ty };
        self.blocks[self.at].scope.push(value.clone());
        value
    }

    fn emit(&mut self, line: String) {
        self.blocks[self.at].lines.push(line);
    }

    fn define(&mut self, ty: Type, instruction: String) -> String {
        let name = self.new_value(ty).name;
        self.emit(format!("{name} = {instruction}"));
        name
    }

    /// A value in scope, likelier a late one, or else a constant.
    fn operand(&mut self, ty: Type) -> String {
        let fitting: Vec<_> = self.blocks[self.at].scope.iter().filter(|value| value.ty == ty).collect();
        if !fitting.is_empty() && self.rng.u32(..8) > 0 {
            return fitting[self.rng.usize(..fitting.len()).max(self.rng.usize(..fitting.len()))].name.clone();
        }
        let number = self.choose(&[0, 1, 3, -1, 100, -4097]);
        match ty {
            "i1" => self.rng.bool().to_string(),
            "float" => format!("{number}.0"),
            "<2 x i16>" => format!("<i16 {number}, i16 7>"),
            "<3 x i32>" => format!("splat (i32 {number})"),
            PAIR => format!("{{ i32 {number}, i1 true }}"),
            _ => number.to_string(),
        }
    }

    fn condition(&mut self) -> String {
        let ty = self.choose(&["i16", "i32", "i32", "i64"]);
        let (a, b) = (self.operand(ty), self.operand(ty));
        let predicate = self.choose(&["ult", "uge", "slt", "sgt", "ne"]);
        match self.rng.u32(..6) {
            0 => self.operand("i1"),
            1 => self.define("i1", format!("trunc {ty} {a} to i1")),
            _ => self.define("i1", format!("icmp {predicate} {ty} {a}, {b}")),
        }
    }

    /// A number from 0 to 3.
    fn small(&mut self) -> String {
        let number = self.operand("i32");
        self.define("i32", format!("and i32 {number}, 3"))
    }

    fn address(&mut self, base: &str) -> String {
        let index = if self.rng.bool() { self.small() } else { self.rng.i32(-2..600).to_string() };
        self.define("ptr", format!("getelementptr i64, ptr addrspace(1) {base}, i32 {index}"))
    }

    fn compute(&mut self, ty: Type) -> String {
        let (a, b) = (self.operand(ty), self.operand(ty));
        let instruction = match (ty, self.rng.u32(..10)) {
            (_, 0) => format!("select i1 {}, {ty} {a}, {ty} {b}", self.condition()),
            (PAIR, 1..6) => format!("insertvalue {PAIR} {a}, i32 {}, 0", self.operand("i32")),
            (PAIR, _) => format!("insertvalue {PAIR} {a}, i1 {}, 1", self.condition()),
            ("i1", 1) => format!("extractvalue {PAIR} {}, 1", self.operand(PAIR)),
            ("i1", _) => format!("{} i1 {a}, {}", self.choose(&["and", "or", "xor"]), self.condition()),
            (_, 1) => {
                let base = self.choose(&["%own", "%shared"]);
                format!("load {ty}, ptr addrspace(1) {}, align 4", self.address(base))
            }
            ("float", 2..6) => format!("sitofp i32 {} to float", self.operand("i32")),
            ("float", _) => format!("call float @llvm.fmuladd.f32(float {a}, float 0.5, float {b})"),
            ("i32", 6) if self.rng.bool() => {
                format!("call i32 @llvm.fptosi.sat.i32.f32(float {})", self.operand("float"))
            }
            ("i32", 6) => format!("urem i32 {a}, {}", self.define(ty, format!("or i32 {b}, 1"))),
            ("i16", 2..6) => format!("trunc i32 {} to i16", self.operand("i32")),
            ("i32", 2) => format!("extractvalue {PAIR} {}, 0", self.operand(PAIR)),
            ("i32", 3) => format!("extractelement <3 x i32> {}, i32 1", self.operand("<3 x i32>")),
            ("i32", 4) => format!("trunc i64 {} to i32", self.operand("i64")),
            ("i32" | "i64", 5) => {
                let from = self.choose(&["i1", "i16"]);
                format!("{} {from} {} to {ty}", self.choose(&["zext", "sext"]), self.operand(from))
            }
            ("i64", 2) => format!("sext i32 {} to i64", self.operand("i32")),
            ("i64", 3) => format!("lshr i64 {a}, {}", self.choose(&[1, 32, 40])),
            ("<2 x i16>", 2..6) => format!("bitcast i32 {} to {ty}", self.operand("i32")),
            ("<3 x i32>", 2..6) => {
                format!("insertelement {ty} {a}, i32 {}, i32 {}", self.operand("i32"), self.rng.u32(..3))
            }
            _ => format!("{} {ty} {a}, {b}", self.choose(&["add", "add", "sub", "sub", "xor", "mul"])),
        };
        self.define(ty, instruction)
    }

    /// Uniform conditions and carries, each needed again after another has taken the one SCC.
    fn contest(&mut self) {
        let (mut value, other) = (self.choose(&["%s", "%t"]).to_owned(), self.operand("i32"));
        let conditions = [(); 2].map(|()| {
            let test = self.choose(&["ult i32 %s, %t", "sgt i32 %t, 3", "ult i64 %u, 4294967299", "ult i96 %wide, 77"]);
            self.define("i1", format!("icmp {test}"))
        });
        for condition in conditions.iter().cycle().take(4) {
            let sum = self.define("i32", format!("add i32 {value}, {}", self.names));
            value = self.define("i32", format!("select i1 {condition}, i32 {sum}, i32 {other}"));
        }
        self.store("i32", &value);
    }

    /// Makes a value count, which most would not otherwise.
    fn store(&mut self, ty: Type, value: &str) {
        let address = self.address("%own");
        self.emit(format!("store {ty} {value}, ptr addrspace(1) {address}, align 4"));
    }

    fn block(&mut self, at: usize, result: Type) {
        self.at = at;
        let predecessors = self.graph.predecessors(at);
        let arguments = [("%s", "i32"), ("%x", "i32"), ("%y", "i32"), ("%t", "i32"), ("%z", "i64"), ("%u", "i64")];
        let earlier = predecessors.iter().map(|&from| &self.blocks[from]).filter(|block| block.reachable);
        let common = earlier.map(|block| block.scope.clone()).reduce(|common, scope| {
            common.into_iter().zip(scope).take_while(|(a, b)| a.name == b.name).map(|(a, _)| a).collect()
        });
        self.blocks[at].reachable = at == 0 || common.is_some();
        self.blocks[at].scope =
            common.unwrap_or(arguments.map(|(name, ty)| Value { name: name.to_owned(), ty }).into());

        for _ in 0..if predecessors.is_empty() { 0 } else { self.rng.u32(..4) } {
            let ty = self.any_type();
            let phi = self.new_value(ty);
            self.blocks[at].phis.push(phi);
        }
        if self.graph.loops.iter().any(|range| range.start == at) {
            self.counter();
        }
        for _ in 0..self.rng.u32(..5) {
            let ty = self.any_type();
            let value = self.compute(ty);
            if NUMBERS.contains(&ty) && self.rng.bool() {
                self.store(ty, &value);
            }
        }
        if self.rng.u32(..12) == 0 {
            self.contest();
        }
        self.terminator(result);
    }

    /// Counts the rounds of the loop that starts here, from a number that may differ between lanes.
    fn counter(&mut self) {
        let (at, start) = (self.at, self.choose(&["0", "0", "%first"]));
        let next = format!("%next{at}");
        let incoming = |from| format!("[ {}, %b{from} ]", if from < at { start } else { &next });
        let incoming: Vec<_> = self.graph.predecessors(at).into_iter().map(incoming).collect();
        self.emit(format!("%round{at} = phi i32 {}", incoming.join(", ")));
        self.emit(format!("{next} = add i32 %round{at}, 1"));
        self.blocks[at].scope.extend(["round", "next"].map(|name| Value { name: format!("%{name}{at}"), ty: "i32" }));
    }

    fn terminator(&mut self, result: Type) {
        let line = match self.graph.exits[self.at] {
            Exit::Return => format!("ret {result} {}", self.compute(result)),
            Exit::Jump([to]) => format!("br label %b{to}"),
            Exit::Branch([yes, no]) => format!("br i1 {}, label %b{yes}, label %b{no}", self.condition()),
            Exit::Counted(header, [yes, no]) => {
                let limit = if self.rng.bool() { self.small() } else { "3".to_owned() };
                let early = self.define("i1", format!("icmp ult i32 %round{header}, {limit}"));
                format!("br i1 {early}, label %b{yes}, label %b{no}")
            }
            Exit::Switch(ref targets) => {
                let cases: String =
                    (0..).zip(&targets[1..]).map(|(case, to)| format!("i32 {case}, label %b{to} ")).collect();
                format!("switch i32 {}, label %b{} [ {cases}]", self.small(), targets[0])
            }
            Exit::Guard([to]) => {
                let rare = self.define("i1", "icmp eq i32 %y, 77".to_owned());
                format!("br i1 {rare}, label %never, label %b{to}")
            }
        };
        self.emit(line);
    }

    /// A block's text, once the values of all blocks are known to its phis.
    fn text(&mut self, at: usize) -> String {
        let mut lines = if at == 0 { vec!["%first = and i32 %x, 1".to_owned()] } else { Vec::new() };
        for Value { name, ty } in self.blocks[at].phis.clone() {
            let mut incoming = Vec::new();
            for edges in self.graph.predecessors(at).chunk_by(usize::eq) {
                self.at = edges[0];
                incoming.extend(vec![format!("[ {}, %b{} ]", self.operand(ty), edges[0]); edges.len()]);
            }
            lines.push(format!("{name} = phi {ty} {}", incoming.join(", ")));
        }
        lines.append(&mut self.blocks[at].lines);
        format!("b{at}:\n  {}\n", lines.join("\n  "))
    }
}
