//! Finding a solver and talking to it.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::{env, fmt, thread};

use super::{Precision, Query};
use crate::ops::Bits;

/// The solvers that need no arguments from the user, the preferred one first. Their limits count work, not time, and
/// come to about a second for each query.
const KNOWN: [(&str, &str); 2] =
    [("z3", "-in rlimit=3000000"), ("cvc5", "--lang=smt2 --incremental --fp-exp --rlimit-per=200000")];

/// Echoed after each batch of commands, to show where their output ends.
const END: &str = "end-of-answer";

/// A command that reads SMT-LIB on its standard input and answers each command as it comes.
#[derive(Clone, Debug)]
pub struct Solver {
    program: PathBuf,
    arguments: Vec<String>,
}

/// A solver that could not be run, or did not speak SMT-LIB.
#[derive(Debug, thiserror::Error)]
#[error("the solver `{solver}` does not work: {cause}")]
pub struct SolverError {
    solver: Solver,
    cause: io::Error,
}

impl Solver {
    /// A program and its arguments, separated by spaces. `z3` and `cvc5` alone get suitable arguments.
    pub fn new(command: &str) -> Result<Self, SolverError> {
        let mut words = command.split_whitespace().map(str::to_owned);
        Self::started(words.next().unwrap_or_default().into(), words.collect())
    }

    /// The solver that `scripts/install-solver` put in the build folder, or else `z3` or `cvc5` from `PATH`.
    pub fn installed() -> Option<Self> {
        let executable = env::current_exe().unwrap_or_default();
        let profile = executable.ancestors().take(3).filter(|folder| folder.join(".cargo-lock").exists());
        let mut folders: Vec<PathBuf> = profile.map(|folder| folder.with_file_name("solver")).collect();
        folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|path| path.is_absolute()));
        let file = |name| Path::new(name).with_extension(env::consts::EXE_EXTENSION);
        let programs = KNOWN.iter().flat_map(|(name, _)| folders.iter().map(move |folder| folder.join(file(name))));
        programs.filter(|program| program.is_file()).find_map(|program| Self::started(program, Vec::new()).ok())
    }

    /// The solver, once it has answered an easy query.
    fn started(program: PathBuf, mut arguments: Vec<String>) -> Result<Self, SolverError> {
        let known = KNOWN.iter().find(|(name, _)| program.file_stem().is_some_and(|stem| stem == *name));
        if let (Some((_, defaults)), true) = (known, arguments.is_empty()) {
            arguments = defaults.split(' ').map(str::to_owned).collect();
        }
        let solver = Self { program, arguments };
        let mut query = Query::new(Precision::Exact);
        query.refute("true".to_owned());
        let cause = match Session::new(&solver).ask(&query, false) {
            Ok(Answer::Satisfiable(_)) => return Ok(solver),
            Ok(_) => io::Error::other("it failed on a trivial query"),
            Err(cause) => cause,
        };
        Err(SolverError { solver, cause })
    }
}

impl fmt::Display for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.program.display())?;
        self.arguments.iter().try_for_each(|argument| write!(f, " {argument}"))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    Unsatisfiable,
    /// With the value of each step, if that was asked for.
    Satisfiable(Vec<Bits>),
    Unknown,
}

/// Queries to one process, which starts with the first. Each rule has its own, so no verdict depends on another rule.
pub struct Session<'s> {
    solver: &'s Solver,
    process: Option<Process>,
}

impl<'s> Session<'s> {
    pub fn new(solver: &'s Solver) -> Self {
        Self { solver, process: None }
    }

    pub fn ask(&mut self, query: &Query, wants_values: bool) -> io::Result<Answer> {
        let (mut process, reset) = match self.process.take() {
            Some(process) => (process, "(reset)\n"),
            None => (Process::start(self.solver)?, ""),
        };
        let options = "(set-option :print-success false)\n(set-option :produce-models true)\n";
        let script = query.script();
        log::trace!("{script}");
        let output = process.exchange(&format!("{reset}{options}{script}"))?;
        // After an error the solver has skipped a command, and its answer is to another question.
        let answer = match output.trim_start_matches("success").trim() {
            "unsat" => Answer::Unsatisfiable,
            "sat" if wants_values => Answer::Satisfiable(process.values(query)?),
            "sat" => Answer::Satisfiable(Vec::new()),
            other if other.starts_with("unknown") || other.contains("resource limit") => Answer::Unknown,
            other => return Err(io::Error::other(format!("it said `{}`", other.lines().next().unwrap_or_default()))),
        };
        self.process = Some(process);
        Ok(answer)
    }
}

struct Process {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Process {
    fn start(solver: &Solver) -> io::Result<Self> {
        let mut command = Command::new(&solver.program);
        command.args(&solver.arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both streams are piped");
        Ok(Self { child, input, output: BufReader::new(output) })
    }

    /// Sends commands and returns their output. Both pipes may fill, so another thread writes.
    fn exchange(&mut self, commands: &str) -> io::Result<String> {
        thread::scope(|scope| {
            scope.spawn(|| self.input.write_all(format!("{commands}(echo \"{END}\")\n").as_bytes()));
            let mut output = String::new();
            for line in (&mut self.output).lines() {
                match line? {
                    line if line.contains(END) => return Ok(output),
                    line => output += &(line + "\n"),
                }
            }
            Err(io::Error::other("it stopped before it answered"))
        })
    }

    fn values(&mut self, query: &Query) -> io::Result<Vec<Bits>> {
        let requests: String = query.steps().iter().map(|step| format!("(get-value ({step}))\n")).collect();
        let output = self.exchange(&requests)?;
        // Each answer is `((TERM VALUE))`, and the value ends in `#b…`, `#x…` or `bv… WIDTH`.
        let value = |(answer, step): (&str, &super::Vector)| {
            let mut words = answer.rsplit([' ', '\n', '(', ')']);
            let (digits, radix) = words.find_map(|word| {
                [("#b", 2), ("#x", 16), ("bv", 10)]
                    .into_iter()
                    .find_map(|(mark, radix)| Some((word.strip_prefix(mark)?, radix)))
            })?;
            Bits::parse(step.width, digits, radix)
        };
        let values: Option<Vec<Bits>> = output.split("((").skip(1).zip(query.steps()).map(value).collect();
        values.filter(|values| values.len() == query.steps().len()).ok_or_else(|| io::Error::other("it gave no model"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
