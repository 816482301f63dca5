use std::time::Duration;

use unicode_width::UnicodeWidthStr;

use super::*;
use crate::view::encode::RunEncoder;
use crate::view::format::{Details, FrameEvent};
use crate::view::state::TickState;
use crate::view::tests::{event, outline, state, with_reason};

fn model(leaves: &[&str], states: impl IntoIterator<Item = TickState>, now: Instant) -> WatchState {
    let (mut encoder, outline) = RunEncoder::new(outline(leaves));
    states.into_iter().for_each(|state| encoder.push(state, Default::default()));
    let mut model = WatchState::default();
    for message in [outline, encoder.batch().json] {
        model.receive(&message, now, |_| {});
    }
    model
}

fn text(screen: &mut Screen, model: &WatchState, now: Instant) -> String {
    screen.draw("/bt_exec", model, now, 80, 12).iter().map(|line| format!("{}\n", line.text)).collect()
}

#[test]
fn mentions_a_failure_that_lasted_one_tick() {
    let now = Instant::now();
    let model =
        model(&["drive"], [with_reason(state(1, "RF"), 1, "blocked"), state(2, "RR"), state(51, "RR")], now);
    let text = text(&mut Screen::default(), &model, now);
    assert!(text.contains(">RUNNING   drive  (failed 0.5 s ago: blocked)"), "{text}");
}

#[test]
fn shows_the_chosen_leafs_own_call_and_the_latest_intervention() {
    let (now, (mut encoder, outline)) = (Instant::now(), RunEncoder::new(outline(&["drive"])));
    let mut model = WatchState::default();
    model.receive(&outline, now, |_| {});
    let mut after = |tick, events| {
        encoder.push(state(tick, "RR"), Details { events, ..Details::default() });
        model.receive(&encoder.batch().json, now, |_| {});
        text(&mut Screen::default(), &model, now)
    };
    after(1, vec![event("goal", 1, "/drive", 10)]);
    let shown = after(2, vec![event("goal", 2, "/drive", 20), event("result", 1, "cancelled", 11)]);
    assert!(shown.contains("\ngoal to /drive: 20\n"), "{shown}");
    let set = FrameEvent { node: None, ..event("intervention", 0, "set speed to 7", 7) };
    let shown = after(3, vec![event("result", 2, "aborted", 21), set]);
    assert!(shown.contains("\ngoal to /drive: 20  result, aborted: 21\n"), "{shown}");
    assert!(shown.contains("\nAt 0.000 s, tick 0: set speed to 7\n"), "{shown}");
    assert!(!after(9, Vec::new()).contains("goal to"), "the gap may hide a later goal");
}

#[test]
fn says_when_the_data_is_stale() {
    let now = Instant::now();
    let model = model(&["drive"], [state(1, "RR")], now);
    assert!(!text(&mut Screen::default(), &model, now + Duration::from_secs(2)).contains("STALE"));
    assert!(text(&mut Screen::default(), &model, now + Duration::from_secs(3)).starts_with("STALE"));
}

#[test]
fn follows_the_running_leaf_until_the_user_moves() {
    let names: Vec<_> = (1..=50).map(|n| format!("leaf{n}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let (now, mut screen) = (Instant::now(), Screen::default());
    let model = model(&names, [state(1, &format!("R{}R{}", "s".repeat(39), "i".repeat(10)))], now);
    let mut after = |key| {
        screen.press(key);
        text(&mut screen, &model, now)
    };
    assert!(after(KeyCode::Null).contains(">RUNNING   leaf40"));
    assert!(after(KeyCode::End).contains(">·         leaf50"));
    assert!(after(KeyCode::Left).contains(">RUNNING Sequence [+]"));
    assert!(after(KeyCode::Char('f')).contains(">RUNNING   leaf40"));
}

#[test]
fn fits_any_terminal_and_sends_it_no_control_character() {
    let now = Instant::now();
    let model = model(&["移動\x1b[2J\u{9b}移動移動移動"], [with_reason(state(1, "FF"), 1, "a\nb")], now);
    for (width, height) in [(2, 1), (5, 3), (21, 8), (200, 60)] {
        let lines = Screen::default().draw("/bt_exec", &model, now, width, height);
        assert_eq!(lines.len(), height);
        assert!(lines.iter().all(|line| line.text.width() <= width && !line.text.contains(char::is_control)));
    }
}
