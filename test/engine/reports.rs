//! `report`, on the recordings that `sim` writes.

use crate::support::{Folder, assert_says, document, document_with};

/// A folder with the recording `run.bt.jsonl`.
fn recorded(tree: &str, outcomes: &str, more: &[&str]) -> Folder {
    let folder = Folder::new();
    folder.write("outcomes.yaml", outcomes);
    let tree = document(tree);
    let ran = folder.run_without_ros(
        &[&["sim", &tree, "--outcomes", "outcomes.yaml", "--record", "run.bt.jsonl"], more].concat(),
    );
    assert_eq!(ran.code, 0, "{ran:?}");
    folder
}

/// The report's lines, with single spaces.
fn report(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    let ran = folder.run(&[&["report", "run.bt.jsonl"], arguments].concat());
    (ran.out + &ran.err).lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

const MOVE: &str = r#"<RosAction name="move" action="/move" type="absent/action/Move" goal.x="{n}"/>"#;

#[test]
fn a_rehearsals_calls_are_recorded() {
    let grip = r#"<RosService name="grip" service="/grip" type="absent/srv/Grip" request.width="2"/>"#;
    let tree = format!(r#"<Sequence><Script code="n := 1"/>{grip}{MOVE}</Sequence>"#);
    for more in [&[][..], &["--quiet"]] {
        let folder = recorded(&tree, "{grip: {response.held: 3}, move: aborted}", more);
        assert_says(
            &report(&folder, &["--calls", "/"]),
            &[
                "0.000 s tick 1 /Main/Sequence/grip request to /grip: {width: 2}",
                "0.010 s tick 2 /Main/Sequence/grip reply, answered: {held: 3}",
                "0.010 s tick 2 /Main/Sequence/move goal to /move: {x: 1}",
                "0.020 s tick 3 /Main/Sequence/move result, aborted: {}",
            ],
        );
        assert_says(&report(&folder, &[])[2..3], &["A rehearsal, on virtual time."]);
    }
}

#[test]
fn a_timeout_lists_the_goal_that_it_halted() {
    let attempt =
        format!(r#"<Timeout msec="50"><Sequence><Script code="n += 1"/>{MOVE}</Sequence></Timeout>"#);
    // The last attempt fails in the tick in which the next goal is sent.
    for (attempts, ticks, failed) in [(2, "11", 2), (3, "12", 2)] {
        let tree = format!(
            r#"<Sequence><Script code="n := 0"/><RetryUntilSuccessful num_attempts="{attempts}">{attempt}
            </RetryUntilSuccessful></Sequence>"#
        );
        let lines = report(&recorded(&tree, "move: running", &["--ticks", ticks]), &[]);
        let at = lines.iter().position(|line| line.contains(&format!("{failed}x"))).expect("a failure");
        assert_says(
            &lines[at..at + 3],
            &["Timeout: timed out after 50 ms", "move: goal to /move: {x: 2}", "move: result, cancelled"],
        );
    }
}

#[test]
fn an_entry_is_named_as_for_get() {
    let trees = r#"<BehaviorTree ID="Pick"><Script code="grasp := {width: 2}"/></BehaviorTree>
        <BehaviorTree ID="Place"><Script code="spot := 4"/></BehaviorTree>"#;
    let main = r#"<Sequence><SubTree ID="Pick"/><SubTree ID="Place" name="a"/><SubTree ID="Place" name="b"/></Sequence>"#;
    let folder = recorded(&document_with(main, trees), "{}", &[]);
    for key in ["grasp", "Pick/grasp", "Pick::2/grasp"] {
        assert_says(&report(&folder, &["--entry", key]), &["value", ",{width: 2},whole"]);
    }
    for (key, error) in [
        ("spot", "`spot` is ambiguous; choose one of a/spot, b/spot"),
        ("grsap", "no entry `grsap` is in the recording; did you mean `grasp`?"),
        ("grasp.width", "ask for `Pick::2/grasp`"),
    ] {
        assert_says(&report(&folder, &["--entry", key]), &[error]);
    }
}

#[test]
fn csv_keeps_text_inert_and_whole() {
    for (text, cell) in [
        (r"a;=1+1", r#""a;'=1+1""#),
        (r#"a; \"@x;'b"#, r#""a;' ""@x;''b""#),
        (r"1;-2.5;3", r#""1;-2.5;3""#),
        (r"a\n=1", "\"a\n'=1\""),
        (r"\e[2J\t=1\r\x9b", r"\u{1b}[2J\u{9}=1\u{d}\u{9b}"),
        (r"C:\\u{1b}\\x", r"C:\u{5c}u{1b}\x"),
    ] {
        let outcomes = format!(r#"Say: {{set: {{text: "{text}"}}}}"#);
        let folder = recorded(r#"<Say text="{text}"/>"#, &outcomes, &[]);
        let csv = folder.run(&["report", "run.bt.jsonl", "--entry", "text"]).out;
        assert!(csv.ends_with(&format!("Z,{cell},whole,0\n")), "{csv}");
    }
}

#[test]
fn a_folder_gives_its_newest_recording() {
    let folder = recorded("<AlwaysSuccess/>", "{}", &[]);
    let recording = std::fs::read_to_string(folder.path().join("run.bt.jsonl")).unwrap();
    folder.write("runs/notes.txt", "");
    assert_says(&[folder.run(&["report", "runs"]).err], &["runs: the folder has no recording"]);
    for (day, tree) in [(2, "Later"), (1, "Earlier")] {
        let name = format!("runs/2027010{day}T000000.000Z_{tree}@a_0123456789abcdef.bt.jsonl");
        folder.write(&name, recording.replace("Main", tree));
    }
    let ran = folder.run(&["report", "runs"]);
    assert_says(&[ran.out, ran.err], &["Later, run 1: SUCCESS", "Reading runs/20270102T"]);
}
