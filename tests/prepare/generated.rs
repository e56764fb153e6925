//! Random functions that keep everything in memory and jump anywhere.

use fastrand::Rng;

use super::*;

/// Each type with its size. All bit patterns of them are values.
const TYPES: [(&str, u32); 12] = [
    ("i8", 1),
    ("i16", 2),
    ("i24", 3),
    ("i32", 4),
    ("float", 4),
    ("i64", 8),
    ("<2 x i16>", 4),
    ("<3 x i8>", 3),
    ("<2 x float>", 8),
    ("<3 x i32>", 12),
    ("<4 x i32>", 16),
    ("<8 x i1>", 1),
];

/// Memory that a function may use: its pointer, the pointer's address space, and its size.
type Region = (&'static str, u32, u32);

const SMALL: [Region; 2] = [("%first", 5, 24), ("%second", 5, 32)];
const GLOBAL: Region = ("%global", 1, 64);
const LARGE: Region = ("%large", 5, 704);

struct Writer {
    random: Rng,
    text: String,
    count: u32,
    regions: Vec<Region>,
    /// The strides of variable indices; none if there are to be no such indices.
    stride: Option<u32>,
}

impl Writer {
    fn line(&mut self, text: String) {
        self.text += &format!("  {text}\n");
    }

    fn value(&mut self, text: String) -> String {
        self.count += 1;
        self.line(format!("%t{} = {text}", self.count));
        format!("%t{}", self.count)
    }

    fn state(&mut self) -> String {
        self.value("load i32, ptr addrspace(5) %state".to_owned())
    }

    /// A number below `limit` that depends on all so far.
    fn below(&mut self, limit: u32) -> String {
        let state = self.state();
        let high = self.value(format!("lshr i32 {state}, 24"));
        let scaled = self.value(format!("mul i32 {high}, {limit}"));
        self.value(format!("lshr i32 {scaled}, 8"))
    }

    fn mix(&mut self, value: &str, ty: &str, size: u32) {
        let bytes = self.value(format!("bitcast {ty} {value} to i{}", 8 * size));
        for start in (0..8 * size).step_by(32) {
            let shifted = self.value(format!("lshr i{} {bytes}, {start}", 8 * size));
            let word = self.resize(&shifted, 8 * size, 32);
            let state = self.state();
            let sum = self.value(format!("add i32 {state}, {word}"));
            let product = self.value(format!("mul i32 {sum}, 2654435761"));
            self.line(format!("store i32 {product}, ptr addrspace(5) %state"));
        }
    }

    fn resize(&mut self, value: &str, from: u32, to: u32) -> String {
        let cast = ["zext", "bitcast", "trunc"][(from.cmp(&to) as i8 + 1) as usize];
        self.value(format!("{cast} i{from} {value} to i{to}"))
    }

    fn region(&mut self) -> Region {
        self.regions[self.random.usize(..self.regions.len())]
    }

    /// A typed pointer to `size` bytes of a region.
    fn pointer(&mut self, (base, space, length): Region, size: u32) -> String {
        let (mut ty, offset) = (format!("ptr addrspace({space})"), self.random.u32(0..=length - size));
        let mut pointer = self.value(format!("getelementptr inbounds i8, {ty} {base}, i32 {offset}"));
        if self.random.u8(..3) == 0 {
            (pointer, ty) = (self.value(format!("addrspacecast {ty} {pointer} to ptr")), "ptr".to_owned());
        }
        if let Some(stride) = self.stride.filter(|_| self.random.bool()) {
            let index = self.below((length - size - offset) / stride + 1);
            pointer = self.value(format!("getelementptr inbounds [{stride} x i8], {ty} {pointer}, i32 {index}"));
        }
        if ty == "ptr" && self.random.bool() {
            self.line(format!("store ptr {pointer}, ptr addrspace(5) %slot"));
            pointer = self.value("load ptr, ptr addrspace(5) %slot".to_owned());
        }
        format!("{ty} {pointer}")
    }

    fn access(&mut self) {
        let ((ty, size), region) = (TYPES[self.random.usize(..TYPES.len())], self.region());
        let pointer = self.pointer(region, size);
        for _ in 0..self.random.u8(1..3) {
            if self.random.bool() {
                let value = self.value(format!("load {ty}, {pointer}, align 1"));
                self.mix(&value, ty, size);
            } else {
                let state = self.state();
                let four = self
                    .value(format!("insertelement <4 x i32> <i32 0, i32 -7, i32 99999, i32 1>, i32 {state}, i32 0"));
                let wide = self.value(format!("bitcast <4 x i32> {four} to i128"));
                let bits = self.resize(&wide, 128, 8 * size);
                let value = self.value(format!("bitcast i{} {bits} to {ty}", 8 * size));
                self.line(format!("store {ty} {value}, {pointer}, align 1"));
            }
        }
    }

    fn transfer(&mut self) {
        let (to, from) = (self.region(), self.region());
        let most = self.random.u32(0..=to.2.min(from.2));
        let length =
            if self.regions.contains(&LARGE) && self.random.bool() { self.below(most + 1) } else { most.to_string() };
        let (target, source) = (self.pointer(to, most), self.pointer(from, most));
        let space = |pointer: &str| pointer.split(['(', ')']).nth(1).unwrap_or("0").to_owned();
        let (name, source) = match self.random.u8(..3) {
            0 => {
                let state = self.state();
                (format!("memset.p{}", space(&target)), format!("i8 {}", self.resize(&state, 32, 8)))
            }
            1 if to != from => (format!("memcpy.p{}.p{}", space(&target), space(&source)), source),
            _ => (format!("memmove.p{}.p{}", space(&target), space(&source)), source),
        };
        self.line(format!("call void @llvm.{name}.i32({target}, {source}, i32 {length}, i1 false)"));
    }

    fn block(&mut self, number: u32, blocks: u32) {
        self.text += &format!("b{number}:\n");
        for _ in 0..self.random.u8(..4) {
            if self.random.u8(..5) == 0 { self.transfer() } else { self.access() }
        }
        let fuel = self.value("load i32, ptr addrspace(5) %fuel".to_owned());
        let rest = self.value(format!("sub i32 {fuel}, 1"));
        self.line(format!("store i32 {rest}, ptr addrspace(5) %fuel"));
        let is_spent = self.value(format!("icmp eq i32 {rest}, 0"));
        self.line(format!("br i1 {is_spent}, label %exit, label %on{number}\non{number}:"));
        self.jump(blocks);
    }

    fn jump(&mut self, blocks: u32) {
        let ways = self.random.u32(1..4);
        let way = if self.random.u8(..6) == 0 { self.random.u32(..ways).to_string() } else { self.below(ways) };
        let cases: String = (0..ways).map(|way| format!(" i32 {way}, label %b{}", self.random.u32(..blocks))).collect();
        self.line(format!("switch i32 {way}, label %never [{cases} ]"));
    }
}

/// With `is_promotable`, every alloca is small enough to leave memory.
fn function(seed: u64, is_promotable: bool) -> String {
    let mut random = Rng::with_seed(seed);
    let (blocks, stride) = (random.u32(1..7), [None, Some(1), Some(4), Some(8), Some(12)][random.usize(..5)]);
    let regions = SMALL.into_iter().chain((!is_promotable).then_some([GLOBAL, LARGE]).into_iter().flatten()).collect();
    let mut writer = Writer { random, text: String::new(), count: 0, regions, stride };
    for (name, ty) in [("%state", "i32"), ("%fuel", "i32"), ("%slot", "ptr")] {
        writer.line(format!("{name} = alloca {ty}, addrspace(5)"));
    }
    for (name, _, size) in writer.regions.clone().into_iter().filter(|&region| region != GLOBAL) {
        writer.line(format!("{name} = alloca [{size} x i8], addrspace(5)"));
        writer.line(format!(
            "call void @llvm.memset.p5.i32(ptr addrspace(5) {name}, i8 {}, i32 {size}, i1 false)",
            size % 100
        ));
    }
    writer.line("store i32 %x, ptr addrspace(5) %state\n  store i32 9, ptr addrspace(5) %fuel".to_owned());
    writer.jump(blocks);
    (0..blocks).for_each(|number| writer.block(number, blocks));
    writer.text += "never:\n  unreachable\nexit:\n";
    for (name, _, size) in SMALL {
        let ty = format!("<{} x i32>", size / 4);
        let contents = writer.value(format!("load {ty}, ptr addrspace(5) {name}, align 1"));
        writer.mix(&contents, &ty, size);
    }
    let result = writer.state();
    format!("define i32 @f{seed}(i32 %x, ptr addrspace(1) %global) {{\n{}  ret i32 {result}\n}}\n", writer.text)
}

fn functions(usual: u64, is_promotable: bool) -> String {
    let count = std::env::var("WAVESAT_PROGRAMS").map_or(usual, |count| count.parse().unwrap());
    (0..count).map(|seed| function(seed, is_promotable)).collect()
}

#[test]
fn small_allocas_all_leave_memory() {
    let module = module(&functions(300, true));
    for function in module.definitions() {
        let draft = prepared(&module, function);
        let is_left = draft.function().instructions.iter().any(|instruction| instruction.op.access().is_some());
        assert!(!is_left, "{}", module.text(function.span));
    }
}

#[test]
fn compiled_code_agrees_with_the_original() {
    [true, false].into_iter().for_each(|is_promotable| check_compiled(&functions(20, is_promotable)));
}
