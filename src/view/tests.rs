//! Tests of the encoding, and what the other tests of the viewers share.

mod calls;
mod record;
mod report;

use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;

use super::decode::RunDecoder;
use super::encode::RunEncoder;
use super::format::{Frame, FrameEvent, OutlineNode, Payload, RunOutline, Summary};
use super::state::TickState;
use super::task::{Viewer, ViewerTask};

/// A Sequence over leaves of these names.
pub fn outline(leaves: &[&str]) -> RunOutline {
    let node = |name: &str, kind: &str, parent| OutlineNode {
        name: name.into(),
        id: name.into(),
        kind: kind.into(),
        parent,
        ..OutlineNode::default()
    };
    let leaves = leaves.iter().map(|name| node(name, "Action", Some(0)));
    let nodes = std::iter::once(node("Sequence", "Control", None)).chain(leaves).collect();
    RunOutline { tree: "Main".into(), number: 1, executor: "/robot/bt_exec".into(), rehearsal: false, nodes }
}

/// A tick of a run at 100 Hz.
pub fn state(tick: u64, letters: &str) -> TickState {
    let frame = Frame {
        key: true,
        tick,
        time: tick * 10_000,
        wall: 1_800_000_000_000_000 + tick * 10_000,
        summary: Some(Summary { state: "RUNNING".into(), ..Summary::default() }),
        statuses: vec![(0, letters.into())],
        ..Frame::default()
    };
    TickState::default().after(frame, &outline(&vec!["leaf"; letters.len() - 1])).unwrap()
}

pub fn with_reason(mut state: TickState, node: usize, reason: &str) -> TickState {
    state.notes.insert(node, reason.into());
    state
}

/// An event of the first leaf.
pub fn event(kind: &str, call: u64, text: &str, value: i64) -> FrameEvent {
    let payload = Payload { value: Some(value.into()), cut: false };
    FrameEvent { kind: kind.into(), node: Some(1), call, text: text.into(), payload, ..FrameEvent::default() }
}

/// Each step's state and lost ticks.
fn decode<'a>(messages: impl IntoIterator<Item = &'a String>) -> Vec<(TickState, u64)> {
    let (mut decoder, mut steps) = (RunDecoder::default(), Vec::new());
    for message in messages {
        decoder.read(message.as_bytes(), &mut |step| steps.push((step.after.clone(), step.lost))).unwrap();
    }
    steps
}

/// An outline, then a batch for each of six ticks. The first and the fifth are key frames.
fn six_ticks() -> Vec<String> {
    let (mut encoder, outline) = RunEncoder::new(outline(&["a"]));
    let batches = ["RR", "RF", "RR", "RS", "RR", "SS"].into_iter().zip(1..).map(|(letters, tick)| {
        if tick == 5 {
            encoder.request_key();
        }
        encoder.push(state(tick, letters), Default::default());
        encoder.batch().json
    });
    std::iter::once(outline).chain(batches).collect()
}

fn ticks_decoded(order: &[usize]) -> Vec<(u64, u64)> {
    let messages = six_ticks();
    decode(order.iter().map(|&at| &messages[at])).iter().map(|(state, lost)| (state.tick, *lost)).collect()
}

#[test]
fn a_late_reader_starts_at_the_next_key_frame() {
    assert_eq!(ticks_decoded(&[0, 3, 4, 5, 6]), [(5, 4), (6, 0)]);
}

#[test]
fn a_reader_that_misses_a_batch_waits_for_a_key_frame_and_knows_the_gap() {
    assert_eq!(ticks_decoded(&[0, 1, 2, 4, 5, 6]), [(1, 0), (2, 0), (5, 2), (6, 0)]);
}

#[test]
fn batches_that_overtake_their_outline_are_kept() {
    assert_eq!(ticks_decoded(&[1, 2, 0, 3]), [(1, 0), (2, 0), (3, 0)]);
}

#[test]
fn ticks_that_change_nothing_take_no_room_and_differ_from_lost_ones() {
    let (mut encoder, outline) = RunEncoder::new(outline(&["a"]));
    (1..=500).chain(511..=1000).for_each(|tick| encoder.push(state(tick, "RR"), Default::default()));
    let steps = decode([&outline, &encoder.batch().json]);
    let steps: Vec<_> = steps.iter().map(|(state, lost)| (state.tick, *lost)).collect();
    assert_eq!(steps, [(1, 0), (511, 10), (1000, 0)]);
}

/// Its work lasts until the test sends something.
struct HungDisk(std::sync::mpsc::Receiver<()>);

impl Viewer for HungDisk {
    fn period(&self) -> Duration {
        Duration::ZERO
    }

    fn has_work(&self) -> bool {
        true
    }

    fn work(&mut self, _: bool) {
        let _ = self.0.recv();
    }
}

#[tokio::test]
async fn a_viewer_that_hangs_holds_up_neither_the_runtime_nor_the_exit() {
    let (disk, hung) = std::sync::mpsc::channel();
    ViewerTask::spawn(HungDisk(hung)).close().await;
    assert!(disk.send(()).is_ok(), "close returned while the viewer still hung");
}

proptest! {
    #[test]
    fn every_tick_is_decoded_as_it_was(
        ticks in prop::collection::vec(("[rrrrrrrrrrRiIcsSfFkKh]{30}", prop::option::of(".{0,3}"), 0..6), 1..30),
    ) {
        let (mut encoder, outline) = RunEncoder::new(outline(&["a"; 29]));
        let (mut messages, mut states) = (vec![outline], Vec::new());
        for ((letters, text, action), tick) in ticks.into_iter().zip(1..) {
            let mut state = state(tick, &letters);
            if let Some(text) = text {
                state = with_reason(state, text.len(), &text);
                state.blackboard = Arc::new([("x".into(), text.into())].into());
            }
            states.push((state.clone(), 0));
            encoder.push(state, Default::default());
            match action {
                0 => encoder.request_key(),
                1 => messages.push(encoder.batch().json),
                _ => {}
            }
        }
        messages.push(encoder.batch().json);
        let mut decoded = decode(&messages);
        decoded.dedup();
        prop_assert_eq!(decoded, states);
    }
}
