//! Runs the files in `filetests`. A file is named for its pass, and holds cases: a comment, the IR,
//! a line `-->`, and the IR expected after the pass, or `unchanged`. Cases are parted by `====`.
//! `verify.txt` has the expected fault in place of the IR. `LLVMR_BLESS=1` rewrites expectations.

use super::{EARLY, LATE, Pass, pause, trial};
use crate::ir::{parse::parse, verify};
use crate::plan::OwnLoop;

fn run_file(name: &str, outcome: impl Fn(&str) -> String) {
    let path = format!("{}/filetests/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(&path).unwrap();
    let run = |case: &str| {
        let input = case.split_once("-->\n").unwrap().0;
        format!("{input}-->\n{}", outcome(input))
    };
    let actual: Vec<_> = text.split("====\n").map(run).collect();
    if std::env::var_os("LLVMR_BLESS").is_some() {
        return std::fs::write(path, actual.join("====\n")).unwrap();
    }
    for (actual, expected) in actual.iter().zip(text.split("====\n")) {
        assert!(actual == expected, "in {name}, expected\n{expected}\nbut got\n{actual}");
    }
}

#[test]
fn each_pass_gives_the_expected_ir() {
    let others = [
        Pass { name: "pause", run: |it| pause::run(it, OwnLoop { site: 0, has_sequence: true }) },
        Pass {
            name: "pause-while",
            run: |it| pause::run(it, OwnLoop { site: 0, has_sequence: false }),
        },
        Pass { name: "trial", run: |it| trial::run(it, false) },
        Pass { name: "trial-fast-math", run: |it| trial::run(it, true) },
    ];
    for pass in EARLY.iter().chain(LATE).chain(&others) {
        run_file(pass.name, |input| {
            let mut program = parse(input);
            assert_eq!(verify::faults(&program), [""; 0], "{input}");
            let before = program.to_string();
            assert_eq!(parse(&before).to_string(), before);
            program.functions.iter_mut().for_each(pass.run);
            assert_eq!(verify::faults(&program), [""; 0], "{program}");
            let after = program.to_string();
            if after == before { "unchanged\n".to_owned() } else { after }
        });
    }
}

#[test]
fn the_verifier_finds_each_kind_of_fault() {
    run_file("verify", |input| {
        let faults = verify::faults(&parse(input));
        faults.iter().map(|fault| format!("{}\n", fault.rsplit(": ").next().unwrap())).collect()
    });
}
