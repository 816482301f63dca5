use proptest::prelude::*;

use super::{outline, state, with_reason};
use crate::view::encode::RunEncoder;
use crate::view::state::TickState;

/// Written by release 0.1. Never regenerate it: every later release must still read it.
const VERSION_1: &str = include_str!("version-1.bt.jsonl");

/// The report with single spaces, or the error from the file's name on.
pub fn report(content: impl AsRef<[u8]>) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");
    std::fs::write(&path, content).unwrap();
    match crate::view::report(&path) {
        Ok(text) => Ok(text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")),
        Err(error) => Err(error.to_string().replace(path.to_str().unwrap(), "run")),
    }
}

fn report_of(leaves: &[&str], states: impl IntoIterator<Item = TickState>) -> String {
    let (mut encoder, outline) = RunEncoder::new(outline(leaves));
    states.into_iter().for_each(|state| encoder.push(state, Default::default()));
    report(format!("{outline}\n{}\n", encoder.batch().json)).unwrap()
}

#[test]
fn counts_ticks_results_and_time() {
    let letters = |tick| match tick {
        1..=10 | 12..=31 => "RSR",
        11 => "RSF",
        32 => "RFc",
        _ => "Ffh",
    };
    let states = (1..=33).map(|tick| with_reason(state(tick, letters(tick)), 2, "blocked"));
    let report = report_of(&["guard", "drive"], states);
    assert!(report.contains("Sequence 33 0 1 0 0.320 s 0.320 s"), "{report}");
    assert!(report.contains("guard 32 31 1 0 0.000 s 0.000 s"), "{report}");
    assert!(report.contains("drive 31 0 1 1 0.310 s 0.210 s"), "{report}");
    assert!(report.contains("0.110 s tick 11 1x /Main/Sequence/drive: blocked\n"), "{report}");
}

#[test]
fn does_not_guess_at_lost_ticks() {
    let report = report_of(&["guard"], (1..=5).chain(16..=20).map(|tick| state(tick, "RF")));
    assert!(report.contains("10 ticks are missing") && report.contains("guard 10 0 10 0"), "{report}");
}

#[test]
fn does_not_count_what_a_kept_tree_shows_of_its_last_run() {
    let report = report_of(&["plan", "drive"], [state(1, "RRs"), state(2, "FSF")]);
    assert!(report.contains("drive 1 0 1 0"), "{report}");
}

#[test]
fn spells_out_control_characters() {
    let report = report_of(&["a\x1b[2J"], [with_reason(state(1, "FF"), 1, "one\ntwo")]);
    assert!(report.contains(r"/Main/Sequence/a\u{1b}[2J: one\ntwo") && !report.contains('\x1b'), "{report}");
}

#[test]
fn reads_version_1() {
    let report = report(VERSION_1).unwrap();
    assert!(report.starts_with("Fetch, run 1: FAILURE at tick"), "{report}");
    assert!(
        report.contains("2x /Fetch/ReactiveSequence/RetryUntilSuccessful/pick/Sequence/grasp: no object")
    );
    assert!(report.contains("settle 25 0 0 2 0.241 s 0.120 s"), "{report}");
}

#[test]
fn gives_an_entrys_history_from_version_1() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/view/tests/version-1.bt.jsonl");
    assert_eq!(
        crate::view::report_entry(path.as_ref(), "{battery}").unwrap(),
        "tick,seconds,time,value,state,skipped\n1,0.000026,2027-01-02T10:07:08.167236Z,87.5,whole,0\n"
    );
}

#[test]
fn reads_a_file_that_an_editor_saved() {
    assert_eq!(report(format!("\u{feff}{}\r\n", VERSION_1.replace('\n', "\r\n"))), report(VERSION_1));
    assert_eq!(report(VERSION_1.trim_end()), report(VERSION_1));
}

#[test]
fn reads_a_file_cut_anywhere_after_its_first_batch() {
    let start: usize = VERSION_1.split_inclusive('\n').take(2).map(str::len).sum();
    for end in (start..VERSION_1.len() - 1).step_by(7) {
        // A power cut can leave zeros in place of what was written last.
        let report = report([&VERSION_1.as_bytes()[..end], &[0; 9]].concat()).unwrap();
        assert!(report.contains("ends before the run did") && report.contains("incomplete"), "{report}");
    }
}

#[test]
fn names_the_line_and_the_fault() {
    let header = VERSION_1.lines().next().unwrap();
    let cases = [
        (String::new(), "run:1: the file ends before the first tick of a run"),
        (format!("{header}\n"), "run:1: the file ends before the first tick of a run"),
        (
            "{\"bt_exec\":2,\"run\":[]}\n".into(),
            "run:1: format version 2 needs a newer bt_exec; this one reads 1",
        ),
        (
            VERSION_1.replacen("\"tick\":1,", "\"tick\":,", 1),
            "run:2: not a bt_exec message: expected value at column",
        ),
        (VERSION_1.replacen("[[0,\"", "[[90,\"", 1), "run:2: the tree has no node"),
        (
            VERSION_1.replacen("\"tick\":1,", r#""tick":1,"repeats":[{"node":9,"count":1}],"#, 1),
            "run:2: the tree has no node 9",
        ),
        (VERSION_1.replacen("[[0,\"R", "[[0,\"X", 1), "run:2: 'X' is no status"),
        (VERSION_1.replacen("\"parent\":0", "\"parent\":3", 1), "run:1: node 1 is not in pre-order"),
    ];
    for (content, expected) in cases {
        let error = report(content).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

proptest! {
    #[test]
    fn no_number_makes_the_reader_panic(
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![0..9_u64, any::<u64>(), Just(u64::MAX)]), 1..4),
    ) {
        let mut parts: Vec<Vec<u8>> =
            VERSION_1.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(Vec::from).collect();
        for (at, number) in changes {
            let at = 2 * at.index(parts.len() / 2) + 1;
            parts[at] = number.to_string().into();
        }
        let outcome = report(parts.concat());
        prop_assert!(outcome.is_ok() || outcome.unwrap_err().starts_with("run:"));
    }
}
