//! libFuzzer's entry to the reader that `WAVESAT_READER` names.

#![no_main]

#[path = "../tests/stranger/readers.rs"]
mod readers;

use std::sync::LazyLock;

static READER: LazyLock<readers::Reader> = LazyLock::new(|| {
    let name = std::env::var("WAVESAT_READER").expect("WAVESAT_READER is set");
    readers::ALL.iter().find(|(known, _)| *known == name).expect("a reader's name").1
});

libfuzzer_sys::fuzz_target!(|text: &str| drop(READER(text)));
