//! Why a command stopped.

use std::error::Error;
use std::io::Write;

use wavesat::rules::RuleSetError;
use wavesat::{CompileError, Diagnostic, TargetError};

pub struct Failure(Box<dyn Error>);

impl<E: Into<Box<dyn Error>>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl Failure {
    /// Prints it to standard error, with the lines of source that it points at.
    pub fn report(&self) {
        let of_rule = self
            .0
            .downcast_ref()
            .and_then(|error| if let RuleSetError::Rule(found) = error { Some(found) } else { None });
        let of_target = self
            .0
            .downcast_ref()
            .and_then(|error| if let TargetError::Module(found) = error { Some(found) } else { None });
        let text = match (
            of_rule.or(of_target).or(self.0.downcast_ref::<Diagnostic>()),
            self.0.downcast_ref::<CompileError>(),
        ) {
            (Some(diagnostic), _) => diagnostic.render(),
            (_, Some(error)) => error.diagnostics.iter().map(Diagnostic::render).collect::<Vec<_>>().join("\n"),
            _ => format!("error: {}", self.0),
        };
        // There is nowhere left to report a failure of this.
        let _ = writeln!(std::io::stderr(), "{text}");
    }
}
