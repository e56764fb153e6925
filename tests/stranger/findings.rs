//! Inputs that once ended in a panic or a hang. Each is in the folder of `findings/` that has its reader's name.

use super::*;

#[test]
fn each_finding_gets_an_answer() {
    let mut count = 0;
    for (name, reader) in readers::ALL {
        for entry in in_project("tests/stranger/findings").join(name).read_dir().into_iter().flatten() {
            let path = entry.unwrap().path();
            let text = std::fs::read_to_string(&path).unwrap();
            // The first line is a comment with some words of the error, or with `accepted`.
            let expected = text.lines().next().unwrap().trim_start_matches([';', '#', ' ']);
            let answer = reader(&text).err().unwrap_or("accepted".to_owned());
            assert!(answer.contains(expected), "{path:?}: {answer}");
            count += 1;
        }
    }
    assert!(count > 0);
}
