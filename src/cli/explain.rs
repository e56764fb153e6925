//! `wavesat explain`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use wavesat::report::{self, Explanation};

use super::{Failure, Input, files};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// The function, without @; it may be left out if the module has only one
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Also say why this rule did or did not fire
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    /// Write the e-graph for Graphviz; with no file, in place of the explanation
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    dot: Option<PathBuf>,
    /// Write the e-graph as egraph-serialize does; with no file, in place of the explanation
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    egraph_json: Option<PathBuf>,
}

impl Options {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (compiler, module) = self.input.open()?;
        let function = match (&self.function, &module.definitions().collect::<Vec<_>>()[..]) {
            (Some(name), _) => module.definition(name)?,
            (None, &[only]) => only,
            (None, all) => {
                return Err(format!("the module defines {} functions; choose one with --function", all.len()).into());
            }
        };
        let compiler = compiler.narrowed(&module, function);
        let watched = self.rule.as_deref().map(|name| compiler.rule_set().named(name)).transpose()?;
        let exports = [(&self.dot, report::dot as fn(&_) -> _), (&self.egraph_json, report::egraph_json)];
        let printed =
            exports.iter().filter_map(|(path, _)| path.as_deref()).filter(|path| files::is_standard(path)).count();
        if printed > 1 {
            return Err("only one of --dot and --egraph-json can go to standard output; give the other a file".into());
        }
        let prepared = compiler.prepare(&module, function)?;
        for (path, export) in exports {
            if let Some(path) = path {
                files::write(path, &export(&compiler.saturate(&prepared)?.lifted))?;
            }
        }
        if printed == 0 {
            files::print(&Explanation::new(&compiler, &prepared, watched)?.to_string())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
