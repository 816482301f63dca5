//! Which call the report puts under a failure.

use super::report::report;
use super::{event, outline, state, with_reason};
use crate::view::encode::RunEncoder;
use crate::view::format::{Details, FrameEvent};

fn goal(call: u64) -> FrameEvent {
    event("goal", call, "/drive", call.cast_signed())
}

fn result(call: u64) -> FrameEvent {
    event("result", call, "aborted", call.cast_signed())
}

/// The lines under the leaf's failure. Each frame is a batch with a key frame, and the one at `dropped` is left out.
fn listed(frames: Vec<(u64, &str, Vec<FrameEvent>)>, dropped: Option<usize>) -> Vec<String> {
    let (mut encoder, mut file) = RunEncoder::new(outline(&["drive"]));
    for (at, (tick, letters, events)) in frames.into_iter().enumerate() {
        encoder.request_key();
        encoder
            .push(with_reason(state(tick, letters), 1, "blocked"), Details { events, ..Details::default() });
        let batch = encoder.batch().json;
        if dropped != Some(at) {
            file += &format!("\n{batch}");
        }
    }
    let report = report(file).unwrap();
    let (_, rest) = report.split_once("drive: blocked\n").unwrap();
    rest.lines().take_while(|line| !line.is_empty()).map(|line| line.trim().to_owned()).collect()
}

#[test]
fn a_result_after_a_gap_is_not_paired_with_an_earlier_goal() {
    let frames = vec![(1, "RR", vec![goal(1)]), (9, "FF", vec![result(2)])];
    assert_eq!(listed(frames, None), ["result, aborted: 2"]);
}

#[test]
fn a_result_after_a_gap_is_paired_with_its_own_goal() {
    let frames = vec![(1, "RR", vec![goal(1)]), (9, "FF", vec![result(1)])];
    assert_eq!(listed(frames, None), ["goal to /drive: 1", "result, aborted: 1"]);
}

#[test]
fn a_failure_whose_call_fell_into_a_gap_lists_none() {
    assert_eq!(listed(vec![(1, "RR", vec![goal(1)]), (9, "Rf", vec![])], None), [""; 0]);
    let twice = vec![(1, "RR", vec![goal(1)]), (2, "RF", vec![result(1)]), (9, "FF", vec![])];
    assert_eq!(listed(twice, None), [""; 0]);
}

#[test]
fn a_gap_within_one_tick_counts_too() {
    let frames = vec![(1, "RR", vec![goal(1)]), (1, "RR", vec![goal(2)]), (2, "FF", vec![])];
    assert_eq!(listed(frames.clone(), None), ["goal to /drive: 2"]);
    assert_eq!(listed(frames, Some(1)), [""; 0]);
}

#[test]
fn a_halted_goals_late_result_is_not_that_of_the_next() {
    let frames = vec![
        (1, "RR", vec![goal(1)]),
        (2, "Rc", vec![]),
        (3, "RR", vec![goal(2)]),
        (4, "FF", vec![result(2), result(1)]),
    ];
    assert_eq!(listed(frames, None), ["goal to /drive: 2", "result, aborted: 2"]);
}

#[test]
fn a_failure_keeps_its_call_only_while_the_leaf_does_not_run_again() {
    let after = |letters| {
        let first = [(1, "RR", vec![goal(1)]), (2, "RF", vec![result(1)])];
        listed([first, [(3, letters, vec![]), (4, "FF", vec![])]].concat(), None)
    };
    assert_eq!(after("RF"), ["goal to /drive: 1", "result, aborted: 1"]);
    assert_eq!(after("RR"), [""; 0]);
}
