//! Tests of cost models, of extraction from files, and of `wavesat compare`.

mod compare;
mod costs;
mod graphs;
mod page;

use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A directory to run the command in.
struct Sandbox(TempDir);

impl Sandbox {
    fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        sandbox
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    /// What the command prints, and then its complaints.
    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavesat"));
        let output = command.args(arguments.split_whitespace()).current_dir(&self.0).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "wavesat {arguments}\n{printed}");
        printed
    }

    #[track_caller]
    fn says(&self, arguments: &str, status: i32, words: &str) {
        let printed = self.run(arguments, status);
        assert!(printed.contains(words), "no {words:?} from wavesat {arguments}\n{printed}");
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(arguments, 0)).unwrap()
    }
}

/// A sandbox with each of the benchmark's idioms, and their names as arguments.
fn idioms() -> (Sandbox, String) {
    let (sandbox, mut names) = (Sandbox::with(&[]), Vec::new());
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/bench/idioms")).unwrap() {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name().into_string().unwrap())).unwrap();
        if name.ends_with(".ll") {
            sandbox.write(&name, &std::fs::read_to_string(path).unwrap());
            names.push(name);
        }
    }
    (sandbox, names.join(" "))
}

/// Each function's name, and its code in each column. All must have code that does not differ from the IR.
fn rows(comparison: &Value) -> Vec<(&str, Vec<&Value>)> {
    fn row(row: &Value) -> (&str, Vec<&Value>) {
        let codes: Vec<_> = row["cells"].as_array().unwrap().iter().map(|cell| &cell["code"]).collect();
        assert!(codes.iter().all(|code| code.is_object() && code["verdict"]["differ"].is_null()), "{row}");
        (row["name"].as_str().unwrap(), codes)
    }
    comparison["functions"].as_array().unwrap().iter().map(row).collect()
}

fn price(code: &Value, model: &str) -> u64 {
    code["prices"][model].as_u64().unwrap()
}

const PRODUCT: &str = "define i32 @product(i32 %a, i32 %b) {\n%r = mul i32 %a, %b\nret i32 %r\n}\n";
const MASKED: &str = "define i32 @masked(i32 %a, i32 %b) {
  %x = and i32 %a, 255
  %y = and i32 %b, 4095
  %r = mul i32 %x, %y
  ret i32 %r
}
";
