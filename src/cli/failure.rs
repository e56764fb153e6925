//! Why a command stopped.

use std::error::Error;

use clap::builder::styling::AnsiColor;
use wavesat::hip::Header;
use wavesat::rules::RuleSetError;
use wavesat::{CompileError, Diagnostic, ReadError, TargetError};

use super::files;

pub struct Failure(Box<dyn Error>);

impl<E: Into<Box<dyn Error>>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl Failure {
    /// Prints it to standard error, with the lines of source that it points at.
    pub fn report(&self) {
        let style = AnsiColor::BrightRed.on_default().bold();
        match self.diagnostics() {
            [] => files::remark(format!("{style}error{style:#}: {}", self.0)),
            all => all.iter().for_each(|diagnostic| files::remark(diagnostic.render_in_colour())),
        }
    }

    fn diagnostics(&self) -> &[Diagnostic] {
        let error = &*self.0;
        match (error.downcast_ref(), error.downcast_ref(), error.downcast_ref(), error.downcast_ref()) {
            (Some(only), ..)
            | (_, Some(ReadError::Invalid(only)), ..)
            | (.., Some(RuleSetError::Rule(only)), _)
            | (.., Some(TargetError::Module(only))) => std::slice::from_ref(only),
            _ => match (error.downcast_ref::<CompileError>(), error.downcast_ref::<CompileError<Header>>()) {
                (Some(CompileError { diagnostics, .. }), _) | (_, Some(CompileError { diagnostics, .. })) => {
                    diagnostics
                }
                _ => &[],
            },
        }
    }
}
