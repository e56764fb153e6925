//! Prints the module of constant calls that the tests hold against `opt`, for timing both on it.
//!
//! `cargo run --release --example constant_calls [CALLS [SEED]] > calls.ll`

#[path = "../tests/fold/calls.rs"]
mod calls;

use std::error::Error;
use std::io::Write;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let count = arguments.next().map_or(Ok(100_000), |text| text.parse())?;
    let seed = arguments.next().map_or(Ok(0), |text| text.parse())?;
    Ok(std::io::stdout().write_all(calls::module(count, seed).as_bytes())?)
}
