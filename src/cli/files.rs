//! Reading and writing files, where `-` is a standard stream.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use wavesat::{Assembly, Module, Prices, ReadError, Source};

use super::Failure;

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn module(path: &Path) -> Result<Module, Failure> {
    let (name, bytes) = contents(path)?;
    Ok(Module::from_bytes(&name, bytes)?)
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
    let (name, bytes) = contents(path)?;
    Ok(Source::from_bytes(name, bytes)?)
}

/// The name that errors show, and the bytes.
fn contents(path: &Path) -> Result<(String, Vec<u8>), ReadError> {
    let mut given = Vec::new();
    let (name, bytes) = match is_standard(path) {
        true => ("<stdin>".to_owned(), io::stdin().read_to_end(&mut given).map(|_| given)),
        false => (path.display().to_string(), std::fs::read(path)),
    };
    bytes.map(|bytes| (name.clone(), bytes)).map_err(|error| ReadError::Io(name, error))
}

pub fn write(path: &Path, text: &(impl AsRef<[u8]> + ?Sized)) -> Result<(), Failure> {
    match is_standard(path) {
        true => print(text),
        false => Ok(replace(path, text.as_ref()).map_err(|error| format!("cannot write {}: {error}", path.display()))?),
    }
}

/// The file appears whole or not at all. A link is followed, and a device or a pipe is written to as it is.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.exists() && !path.is_file() {
        return std::fs::write(path, bytes);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut draft = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |name| File::create_new(name))?;
    draft.as_file_mut().write_all(bytes)?;
    Ok(draft.persist(path).map(drop)?)
}

pub fn print(text: &(impl AsRef<[u8]> + ?Sized)) -> Result<(), Failure> {
    let written = io::stdout().write_all(text.as_ref()).and_then(|()| io::stdout().flush());
    Ok(written.map_err(|error| format!("cannot write the output: {error}"))?)
}

/// Prints a line to standard error, without its colours unless that is a terminal.
pub fn remark(line: impl std::fmt::Display) {
    // There is nowhere left to report a failure of this.
    let _ = writeln!(anstream::stderr(), "{line}");
}
