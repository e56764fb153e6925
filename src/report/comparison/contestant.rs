//! Compiling, reading back and verifying.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Cell, Column, Comparison, Figures, Judged, Llc, Maker, Row, Selector};
use crate::ir::{Function, Linkage, Module};
use crate::target::{CostModel, Prices, Target};
use crate::{Assembly, CompiledFunction, Compiler, Source, Verdict, Verifier};

/// One way of compiling.
pub enum Contestant {
    /// wavesat.
    Ours {
        /// See [`Column::label`].
        label: String,
        /// The name of the compiler's cost model, which must be among those of the [`Contest`].
        model: String,
        /// The compiler.
        compiler: Compiler,
    },
    /// `llc -O3`.
    Llc(Llc, Selector, Target),
}

/// How to compare.
pub struct Contest {
    models: Vec<(String, Arc<dyn CostModel>)>,
    latency: Prices,
    /// How many waves of inputs each function is verified on. With 0 none is.
    pub waves: u32,
    /// Whether to find the rules behind each function, which takes another compilation.
    pub traces: bool,
}

/// A file of assembly, with what its maker tells of each function.
pub(super) struct Made {
    pub text: String,
    pub time: Duration,
    /// Why the functions are missing that are.
    pub errors: HashMap<String, String>,
}

impl Default for Contest {
    fn default() -> Self {
        let built_in = |name| Prices::named(name).expect("it is built in");
        let models = Prices::names().map(|name| (name.to_owned(), Arc::new(built_in(name)) as Arc<dyn CostModel>));
        Self { models: models.into(), latency: built_in("latency"), waves: 2, traces: false }
    }
}

impl Contest {
    /// Prices all code under one more model, unless there is one of that name.
    pub fn add_model(&mut self, name: &str, model: impl CostModel + 'static) {
        if self.models.iter().all(|(known, _)| known != name) {
            self.models.push((name.to_owned(), Arc::new(model)));
        }
    }

    /// Has each contestant compile each module. `progress` hears the label, the cells done and their total.
    pub fn run(
        &self,
        modules: &[Module],
        contestants: &[Contestant],
        progress: impl Fn(&str, usize, usize) + Sync,
    ) -> Comparison {
        let mut functions = Vec::new();
        for (module, file) in modules.iter().zip(short_names(modules)) {
            let row = |it: &Function| Row { module: file.clone(), name: it.name().to_owned(), cells: Vec::new() };
            functions.extend(compiled_in(module).map(row));
        }
        let (mut columns, total, done) = (Vec::new(), functions.len() * contestants.len(), AtomicUsize::new(0));
        for contestant in contestants {
            let (mut column, mut rows) = (contestant.column(), functions.iter_mut());
            let advance = |count| progress(&column.label, done.fetch_add(count, Ordering::Relaxed) + count, total);
            let mut time = Duration::ZERO;
            for module in modules {
                advance(0);
                let (cells, taken) = self.cells(module, contestant, &|| advance(1));
                cells.into_iter().zip(&mut rows).for_each(|(cell, row)| row.cells.push(cell));
                time += taken;
            }
            column.micros = time.as_micros() as u64;
            columns.push(column);
        }
        let models = self.models.iter().map(|(name, _)| name.clone()).collect();
        let mut comparison = Comparison { models, columns, contrasts: Vec::new(), functions, gone: Vec::new() };
        comparison.summarize();
        comparison
    }

    fn cells(&self, module: &Module, contestant: &Contestant, advance: &(dyn Fn() + Sync)) -> (Vec<Cell>, Duration) {
        let functions: Vec<&Function> = compiled_in(module).collect();
        let (files, summaries) = match contestant {
            Contestant::Ours { compiler, .. } => {
                let (made, summaries) = compile(compiler, module, &functions, self.waves > 0);
                (vec![made], summaries)
            }
            Contestant::Llc(llc, selector, target) => (llc.compile(module, &functions, *selector, *target), Vec::new()),
        };
        let summaries: HashMap<&str, &CompiledFunction> = summaries.iter().map(|it| (it.name.as_str(), it)).collect();
        let time = files.iter().map(|file| file.time).sum();
        let errors: HashMap<&String, &String> = files.iter().flat_map(|file| &file.errors).collect();
        let assembly = Assembly::link(files.iter().map(|file| Source::new("<compiled>", file.text.as_str())));
        let cell = |function: &&Function| {
            let figures = match (errors.get(&function.name().to_owned()), &assembly) {
                (Some(&error), _) => Err(error.clone()),
                (_, Err(error)) => Err(error.to_string()),
                (_, Ok(assembly)) => self.figures(module, function, contestant, assembly, &summaries),
            };
            advance();
            figures.map_or_else(Cell::Error, Cell::Code)
        };
        (functions.par_iter().map(cell).collect(), time)
    }

    fn figures(
        &self,
        module: &Module,
        function: &Function,
        contestant: &Contestant,
        assembly: &Assembly,
        summaries: &HashMap<&str, &CompiledFunction>,
    ) -> Result<Figures, String> {
        let processor = contestant.target().processor;
        let measured = assembly.measure(module, function, processor, &self.latency);
        let measured = measured.map_err(|cause| format!("its code cannot be read: {cause}"))?;
        let judge = || {
            let stated = |it: &Function| Some(&summaries.get(it.name())?.refinements[..]);
            let verdict = Verifier::new(processor).waves(self.waves).verify_with(module, function, assembly, stated);
            match verdict {
                Verdict::Agree { .. } => Judged::Agree(verdict.to_string()),
                Verdict::Differ(_) => Judged::Differ(verdict.to_string()),
                Verdict::CouldNotJudge(_) => Judged::Unjudged(verdict.to_string()),
            }
        };
        let rules = match contestant {
            Contestant::Ours { compiler, .. } if self.traces => rules_behind(compiler, module, function),
            _ => None,
        };
        Ok(Figures {
            prices: self.models.iter().map(|(name, model)| (name.clone(), measured.price(&**model))).collect(),
            critical_path: measured.critical_path,
            vgprs: measured.vgprs + measured.agprs,
            sgprs: measured.sgprs,
            occupancy: measured.occupancy,
            micros: summaries.get(function.name()).map(|summary| summary.time.as_micros() as u64),
            verdict: (self.waves > 0).then(judge),
            assembly: measured.text,
            rules: rules.unwrap_or_default(),
        })
    }
}

impl Contestant {
    fn target(&self) -> Target {
        match self {
            Self::Ours { compiler, .. } => compiler.target(),
            Self::Llc(.., target) => *target,
        }
    }

    fn column(&self) -> Column {
        let target = self.target().id();
        let (label, maker, model) = match self {
            Self::Ours { label, model, .. } => (label.clone(), Maker::Wavesat, model.clone()),
            Self::Llc(_, selector, _) => (format!("{target} llc {selector}"), Maker::Llc, "cycles".to_owned()),
        };
        Column { label, maker, target, model, micros: 0, totals: BTreeMap::new() }
    }
}

/// The name of each module's file, with as many of its folders as tell it from the others.
fn short_names(modules: &[Module]) -> Vec<String> {
    let parts = |module: &Module| {
        let named = Path::new(module.source().name()).components().filter(|it| matches!(it, Component::Normal(_)));
        named.map(|part| part.as_os_str().to_string_lossy().into_owned()).collect()
    };
    let paths: Vec<Vec<String>> = modules.iter().map(parts).collect();
    let shorten = |path: &Vec<String>| {
        let is_own = |&start: &usize| paths.iter().all(|other| other == path || !other.ends_with(&path[start..]));
        path[(0..path.len()).rfind(is_own).unwrap_or(0)..].join("/")
    };
    paths.iter().map(shorten).collect()
}

fn compiled_in(module: &Module) -> impl Iterator<Item = &Function> {
    module.definitions().filter(|function| function.symbol.linkage != Linkage::AvailableExternally)
}

fn compile(
    compiler: &Compiler,
    module: &Module,
    functions: &[&Function],
    verifies: bool,
) -> (Made, Vec<CompiledFunction>) {
    let compiler = if verifies { compiler.clone().with_refinements() } else { compiler.clone() };
    let (compiled, diagnostics) = match compiler.compile(module) {
        Ok(compiled) => (compiled, Vec::new()),
        Err(error) => (error.rest, error.diagnostics.iter().map(ToString::to_string).collect()),
    };
    // A diagnostic that names no function is about the whole module.
    let named = diagnostics
        .iter()
        .filter_map(|text| Some((text.split_once("cannot compile `@")?.1.split_once("`: ")?.0, text)));
    let (named, present): (HashMap<_, _>, HashSet<_>) =
        (named.collect(), compiled.functions.iter().map(|it| it.name.as_str()).collect());
    let error = |name: &str| named.get(&*name.escape_debug().to_string()).copied().or(diagnostics.first()).cloned();
    let missing = functions.iter().map(|function| function.name()).filter(|name| !present.contains(name));
    let errors = missing.filter_map(|name| Some((name.to_owned(), error(name)?))).collect();
    drop(present);
    let time = compiled.functions.iter().map(|function| function.time).sum();
    (Made { text: compiled.assembly, time, errors }, compiled.functions)
}

/// The written rules behind a function's code, most often used first.
fn rules_behind(compiler: &Compiler, module: &Module, function: &Function) -> Option<Vec<String>> {
    let compiler = compiler.narrowed(module, function);
    let prepared = compiler.prepare(module, function).ok()?;
    let saturated = compiler.saturate_traced(&prepared, None).ok()?;
    let account = saturated.account(false).ok()?;
    let written = |name| compiler.rule_set().named(name).ok().filter(|rule| !rule.answers_to("isa"));
    let used = account.work.iter().filter(|(_, (_, chosen))| *chosen > 0);
    let mut used: Vec<_> = used.filter_map(|(&name, &(_, chosen))| Some((chosen, written(name)?))).collect();
    used.sort_by_key(|&(chosen, rule)| (std::cmp::Reverse(chosen), &rule.name));
    Some(used.into_iter().map(|(chosen, rule)| format!("{} ({}) ×{chosen}", rule.name, rule.group())).collect())
}
