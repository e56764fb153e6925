//! What the fuzzer does with a text of each kind. Whatever the text, none may panic or hang.

use std::sync::LazyLock;

use wavesat::rules::Rule;
use wavesat::{Assembly, Compiler, Diagnostic, Module, Prices, Processor, Source, Verdict, Verifier};

/// The error is the refusal as a user sees it.
pub type Reader = fn(&str) -> Result<(), String>;

pub const ALL: [(&str, Reader); 4] = [("ir", ir), ("rules", rules), ("assembly", assembly), ("costs", costs)];

static SUBJECT: LazyLock<Module> = LazyLock::new(|| {
    let text = "define i32 @f(ptr addrspace(1) %p, i32 %a, i32 %b) {
                  %x = load i32, ptr addrspace(1) %p
                  %y = mul i32 %x, %a
                  %z = udiv i32 %y, 7
                  ret i32 %z
                }
                define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %a) {
                  store i32 %a, ptr addrspace(1) %p
                  ret void
                }";
    Module::parse(Source::new("subject.ll", text)).unwrap()
});

fn shown(error: Diagnostic) -> String {
    error.render()
}

/// The processor that the text mentions, so that the fuzzer can choose it.
fn processor(text: &str) -> &'static Processor {
    let mentioned = Processor::all().iter().find(|processor| text.contains(&processor.name));
    mentioned.or(Processor::named("gfx900")).unwrap()
}

fn ir(text: &str) -> Result<(), String> {
    let module = Module::parse(Source::new("in.ll", text)).map_err(shown)?;
    Module::parse(Source::new("folded.ll", wavesat::fold::fold(&module))).expect("folded IR is valid");
    let compiler = Compiler::new(&processor(text).name).unwrap();
    let compiled = compiler.compile(&module).map_err(|error| error.to_string());
    for (_, verdict) in compiler.verify(&module, &Verifier::new(compiler.processor()).waves(1)) {
        assert!(!matches!(verdict, Verdict::Differ(_)), "{verdict}");
    }
    compiled.map(drop)
}

fn rules(text: &str) -> Result<(), String> {
    Rule::read_all(Source::new("in.rules", text)).map(drop).map_err(shown)
}

fn assembly(text: &str) -> Result<(), String> {
    let assembly = Assembly::parse(Source::new("in.s", text)).map_err(shown)?;
    let verifier = Verifier::new(processor(text)).waves(1);
    let verdicts = SUBJECT.definitions().map(|function| verifier.verify(&SUBJECT, function, &assembly, None));
    Err(verdicts.map(|verdict| verdict.to_string()).collect())
}

fn costs(text: &str) -> Result<(), String> {
    let prices = Prices::parse(Source::new("in.toml", text)).map_err(shown)?;
    let compiler = Compiler::new(&processor(text).name).unwrap().cost_model(prices);
    compiler.compile(&SUBJECT).map(drop).map_err(|error| error.to_string())
}
