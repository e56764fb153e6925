//! Reading and writing files, where `-` is a standard stream.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use wavesat::{Assembly, Module, Prices, Source};

use super::Failure;

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn module(path: &Path) -> Result<Module, Failure> {
    Ok(Module::parse(read(path)?)?)
}

/// The files linked together, if there are any.
pub fn assembly(paths: &[PathBuf]) -> Result<Option<Assembly>, Failure> {
    let sources = paths.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>()?;
    Ok((!sources.is_empty()).then(|| Assembly::link(sources)).transpose()?)
}

/// `what` the file should be, for the error.
pub fn json<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T, Failure> {
    let parsed = serde_json::from_str(read(path)?.text());
    Ok(parsed.map_err(|error| format!("{} is not {what}: {error}", path.display()))?)
}

/// A built-in cost model, or one from a file.
pub fn prices(name: &str) -> Result<Prices, Failure> {
    match Prices::named(name) {
        Some(prices) => Ok(prices),
        None if Path::new(name).exists() => Ok(Prices::parse(read(Path::new(name))?)?),
        None => {
            Err(format!("`{name}` is neither a file nor a cost model; there are: {}", Prices::names().join(", "))
                .into())
        }
    }
}

pub fn read(path: &Path) -> Result<Source, Failure> {
    let (name, text) = match is_standard(path) {
        true => ("<stdin>".to_owned(), io::read_to_string(io::stdin())),
        false => (path.display().to_string(), std::fs::read_to_string(path)),
    };
    let text = text.map_err(|error| format!("cannot read {name}: {error}"))?;
    Ok(Source::new(name, text))
}

pub fn write(path: &Path, text: &(impl AsRef<[u8]> + ?Sized)) -> Result<(), Failure> {
    match is_standard(path) {
        true => print(text),
        false => Ok(std::fs::write(path, text).map_err(|error| format!("cannot write {}: {error}", path.display()))?),
    }
}

pub fn print(text: &(impl AsRef<[u8]> + ?Sized)) -> Result<(), Failure> {
    Ok(io::stdout().write_all(text.as_ref()).map_err(|error| format!("cannot write the output: {error}"))?)
}
