//! Testing our own code, with the refinements that the compiler chose.

use std::error::Error;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::{Compiled, Compiler, contain, is_ours};
use crate::ir::{Function, Module};
use crate::source::{Diagnostic, Source};
use crate::verify::{Assembly, Verdict, Verifier};

impl Compiler {
    /// Compiles each function that a module defines, and gives the verifier's verdict on the code.
    pub fn verify<'m>(&self, module: &'m Module, verifier: &Verifier) -> Vec<(&'m Function, Verdict)> {
        // Compiled together, a callee is compiled once. Compiled apart, each function has its own error for a verdict.
        let together = self.clone().with_refinements().compile(module).ok();
        together.and_then(|compiled| compiled.verify(module, verifier).ok()).unwrap_or_else(|| {
            self.verify_each(module, module.definitions().filter(|function| is_ours(function)).collect(), verifier)
        })
    }

    /// The same for some of its functions, each compiled apart with all that it needs.
    pub fn verify_each<'m>(
        &self,
        module: &Module,
        functions: Vec<&'m Function>,
        verifier: &Verifier,
    ) -> Vec<(&'m Function, Verdict)> {
        let judge = |function| self.verify_one(module, function, verifier);
        in_parallel(functions, |it| judge(it).unwrap_or_else(|error| Verdict::CouldNotJudge(error.to_string())))
    }

    /// The verdict on one function with all that it needs. The error says why there is no code to judge.
    pub fn verify_one(
        &self,
        module: &Module,
        function: &Function,
        verifier: &Verifier,
    ) -> Result<Verdict, Box<dyn Error>> {
        let compiled = self.clone().with_refinements().compile_one(module, function)?;
        Ok(compiled.judge(module, verifier)?(function))
    }
}

impl Compiled {
    /// The verdict on each function of this very text. Compile [with refinements](Compiler::with_refinements) for it.
    pub fn verify<'m>(
        &self,
        module: &'m Module,
        verifier: &Verifier,
    ) -> Result<Vec<(&'m Function, Verdict)>, Diagnostic> {
        let by_name: HashMap<_, _> = module.definitions().map(|function| (function.name(), function)).collect();
        let functions = self.functions.iter().filter_map(|ours| by_name.get(&*ours.name).copied());
        Ok(in_parallel(functions.collect(), self.judge(module, verifier)?))
    }

    fn judge(&self, module: &Module, verifier: &Verifier) -> Result<impl Fn(&Function) -> Verdict, Diagnostic> {
        let assembly = Assembly::parse(Source::new("<compiled>", &self.assembly))?;
        let stated: HashMap<_, _> = self.functions.iter().map(|ours| (&*ours.name, &ours.refinements[..])).collect();
        Ok(move |function: &Function| {
            verifier.verify_with(module, function, &assembly, |it| stated.get(it.name()).copied())
        })
    }
}

fn in_parallel<'m>(
    functions: Vec<&'m Function>,
    judge: impl Fn(&'m Function) -> Verdict + Sync,
) -> Vec<(&'m Function, Verdict)> {
    let verdict = |function| (function, contain(|| judge(function)).unwrap_or_else(Verdict::CouldNotJudge));
    functions.into_par_iter().map(verdict).collect()
}
