//! The commands that the manual and `--help` show.

use super::*;

/// A shell with the examples, in which `cargo run` is the binary under test.
fn with_examples() -> Shell {
    let shell = Shell::new();
    shell.run("cp -r $PROJECT/examples .");
    shell
}

/// In a `console` block, each line after `$ ` must succeed and print what follows it. `...` stands for anything.
fn check_page(path: &Path) -> usize {
    let (shell, text) = (with_examples(), std::fs::read_to_string(path).unwrap());
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let blocks = text.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    let check = |run: &str| {
        let (line, shown) = run.split_once('\n').unwrap_or((run, ""));
        let printed = words(&shell.run(&line.replace("cargo run -q --", "wavesat")));
        assert!(shown.split("...").all(|part| printed.contains(&words(part))), "{path:?}: {line}\n{printed}");
    };
    let unchecked = text.split("```sh").skip(1).flat_map(|rest| rest.split("```").next().unwrap().lines());
    unchecked.for_each(|line| assert!(!line.starts_with("wavesat "), "{path:?}: put `{line}` in a console block"));
    blocks.flat_map(|block| block.split("\n$ ").skip(1)).map(check).count()
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let docs = in_project("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|end| end == "md")).chain([in_project("README.md")])
}

#[test]
fn the_commands_of_the_readme_need_no_llvm() {
    assert!(check_page(&in_project("README.md")) >= 2);
}

#[test]
#[ignore = "needs LLVM 22, make and a solver"]
fn the_commands_of_each_page_print_what_is_shown() {
    assert!(pages().map(|page| check_page(&page)).sum::<usize>() > 20);
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|it| !it.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let contents = std::fs::read(&target).unwrap_or_else(|error| panic!("{page:?}: {link}: {error}"));
            let slug = |title: &str| title.trim().to_lowercase().replace([',', '`', ':'], "").replace(' ', "-");
            let has = |line: &str| line.starts_with('#') && slug(line.trim_start_matches('#')) == anchor;
            assert!(anchor.is_empty() || String::from_utf8_lossy(&contents).lines().any(has), "{page:?}: {link}");
        }
    }
}

const COMMANDS: [&str; 13] = [
    "compile",
    "verify",
    "run",
    "fold",
    "explain",
    "compare",
    "extract",
    "rules",
    "rules check",
    "rules list",
    "rules stats",
    "rules ablate",
    "completions",
];

#[test]
fn every_option_is_in_the_manual() {
    let (shell, manual) = (Shell::new(), String::from_iter(pages().map(|page| std::fs::read_to_string(page).unwrap())));
    for command in COMMANDS {
        let help = shell.run(&format!("wavesat {command} --help"));
        let options = help.lines().filter_map(|line| line.split_whitespace().take(2).find(|it| it.starts_with("--")));
        options.for_each(|option| assert!(manual.contains(option), "{command} {option}"));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_examples_of_help_run() {
    let shell = with_examples();
    shell.run("cp examples/divide.ll k.ll; cp sum.ll hot.ll; cp examples/rules/even.rules mine.rules; llvm-as-22 k.ll");
    for command in [""].into_iter().chain(COMMANDS).filter(|command| !command.contains(' ')) {
        let help = shell.run(&format!("wavesat {command} --help"));
        let examples = help.split_once("Examples:\n").expect(command).1.split("\n\n").next().unwrap();
        shell.run(examples);
    }
}
