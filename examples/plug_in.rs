//! Compiles a module with a rule and a cost model of one's own.

use wavesat::target::Instruction;
use wavesat::{Compiler, CostModel, Module, Processor, RuleSet, Source, Verdict, Verifier};

const IR: &str = "define i32 @parity(i32 %n, i32 %sum) {
  %next = add i32 %n, 1
  %product = mul i32 %n, %next
  %bit = and i32 %product, 1
  %total = add i32 %sum, %bit
  ret i32 %total
}";

/// Every instruction that takes time costs 10.
struct Flat;

impl CostModel for Flat {
    fn price(&self, processor: &Processor, instruction: &Instruction) -> u32 {
        10 * processor.cycles(instruction).min(1)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let module = Module::parse(Source::new("parity.ll", IR))?;
    let mut rules = RuleSet::built_in().clone();
    rules.add(Source::new("mine.rules", "(rule even-product (and (mul ?a (add ?a 1)) 1) 0)"))?;

    let compiler = Compiler::new("gfx942")?.rules(rules).cost_model(Flat).with_refinements();
    let compiled = compiler.compile(&module)?;
    assert_eq!(compiled.functions[0].cost, 10, "one move is left");

    for (function, verdict) in compiled.verify(&module, &Verifier::new(compiler.processor()))? {
        assert!(matches!(verdict, Verdict::Agree { .. }));
        println!("@{}: {verdict}", function.name());
    }
    Ok(())
}
