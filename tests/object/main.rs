//! Tests of what surrounds the instructions: layouts, limits, the memory model, and the file itself.

mod calls;
mod choice;
mod data;
mod kernels;
mod local_memory;
mod memory_model;

use std::process::Command;

use tempfile::TempDir;
use wavesat::codegen::Usage;
use wavesat::ir::{Function, GlobalId};
use wavesat::object::{self, Code, Object, Written};
use wavesat::target::LocalMemory;
use wavesat::{Module, Processor, Source, Target};

fn processor() -> &'static Processor {
    Processor::named("gfx900").unwrap()
}

/// One for each kind of processor, and each width of its waves.
fn families() -> impl Iterator<Item = Target> {
    let ids = "gfx600 gfx803 gfx900 gfx906:xnack- gfx90a:sramecc+:xnack+ gfx942 gfx1030 gfx1030:wavefrontsize64+ gfx1100 \
               gfx1100:wavefrontsize64+";
    ids.split_whitespace().map(|id| Target::named(id).unwrap())
}

#[track_caller]
fn module(text: &str) -> Module {
    Module::parse(Source::new("test.ll", text)).unwrap_or_else(|error| panic!("{}", error.render()))
}

fn id(module: &Module, name: &str) -> GlobalId {
    module.global_ids().find(|&id| &*module.global(id).symbol().name == name).expect(name)
}

/// The file of a module in which each function is one instruction, with this usage. `None` is a failure to compile.
fn write(module: &Module, usage: impl Fn(&Function) -> Option<Usage>) -> Written {
    write_for(processor().into(), module, usage)
}

fn write_for(target: Target, module: &Module, usage: impl Fn(&Function) -> Option<Usage>) -> Written {
    let code = |function: &Function| {
        Some((function.symbol.id, Code { text: "\ts_endpgm\n".to_owned(), usage: usage(function)? }))
    };
    let object = Object {
        module,
        target,
        version: object::version(module).unwrap(),
        local_memory: &LocalMemory::of(module),
        globals: &object::everything(module),
        code: &module.definitions().filter_map(code).collect(),
    };
    object.write()
}

/// A directory to run LLVM's tools in.
struct Tools(TempDir, Target);

impl Tools {
    fn new() -> Self {
        Self::on(processor().into())
    }

    fn on(target: Target) -> Self {
        Self(TempDir::new().unwrap(), target)
    }

    fn target(&self) -> String {
        format!("-mcpu={} -mattr={}", self.1.processor.name, self.1.features())
    }

    /// What a tool prints. It must not even warn.
    fn run(&self, command: &str) -> String {
        let mut words = command.split(' ');
        let output = Command::new(words.next().unwrap()).args(words).current_dir(&self.0).output().expect(command);
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && complaint.is_empty(), "{command}: {complaint}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn llc(&self, text: &str, options: &str) -> String {
        std::fs::write(self.0.path().join("in.ll"), text).unwrap();
        self.run(&format!("llc-22 -mtriple=amdgcn-amd-amdhsa {} in.ll {options}", self.target()))
    }

    /// Makes `ours.o`, and links it.
    fn assemble(&self, assembly: &str) {
        std::fs::write(self.0.path().join("ours.s"), assembly).unwrap();
        self.run(&format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa {} -filetype=obj ours.s -o ours.o", self.target()));
        self.run("ld.lld-22 -shared ours.o -o ours.so");
    }
}
