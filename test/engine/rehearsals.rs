//! `sim` with answers: the halting rules, ports and conditions, saving, replays and recordings.

use std::time::Duration;

use bt_exec::load::Candidate;
use bt_exec::sim::{Answer, Ask, LeafEventKind, Length, Manner, Reply, Sim, World};
use bt_exec::{Loader, Registry, Status, Value};

use crate::support::{Folder, assert_says, document, document_with, entry, sim};

/// `xml`, in which `<@name ...>` is a RosAction on the server of that name.
fn expand(xml: &str) -> String {
    xml.split("<@").enumerate().fold(String::new(), |done, (index, part)| {
        let (name, rest) = part.split_at(part.find([' ', '/']).unwrap_or(0));
        done + &if index == 0 {
            part.into()
        } else {
            format!(r#"<RosAction name="{name}" action="{name}" type="a/B"{rest}"#)
        }
    })
}

/// The workers' events of a whole run, each with its time in milliseconds, and then how it ended.
fn story(xml: &str, outcomes: &str) -> (String, Sim) {
    let (mut sim, mut story) = (sim(&expand(xml), outcomes), String::new());
    let ending = sim.play(Length::Until(10_000, None), |sim, _, _| {
        for one in sim
            .take_events()
            .iter()
            .filter(|one| !matches!(one.event, LeafEventKind::Ticked(_) | LeafEventKind::Halted))
        {
            let values = if let LeafEventKind::Sent(sent) = &one.event {
                sent.to_string().replace("{}", "")
            } else {
                String::new()
            };
            story += &format!("{one}{values}@{} ", sim.now().as_millis());
        }
        Ok::<_, ()>(())
    });
    (story + ending.unwrap().state().as_str(), sim)
}

const REPLACE: &str =
    r#"<Fallback><Timeout msec="100"><@arm halt_timeout="1"/></Timeout><@stow URGENT/></Fallback>"#;

#[test]
fn a_launch_waits_for_the_halt_that_it_replaces() {
    let run = |urgent, halt| {
        story(
            &REPLACE.replace("URGENT", urgent),
            &format!("arm: {{outcome: running, halt_takes: {halt}}}\nstow: succeeded"),
        )
        .0
    };
    assert_eq!(run("", "0"), "arm:send@0 arm:cancel@100 arm:end@100 stow:send@100 SUCCESS");
    assert_eq!(run("", "3 ticks"), "arm:send@0 arm:cancel@100 arm:end@130 stow:send@130 SUCCESS");
    assert_eq!(
        run(r#"urgent="true""#, "0.25"),
        "arm:send@0 arm:cancel@100 stow:send@100 arm:end@350 SUCCESS"
    );
    assert_eq!(run("", "forever"), "arm:send@0 arm:cancel@100 FAILURE");
}

#[test]
fn a_goal_that_is_accepted_late_is_waited_for_but_a_lost_one_is_not() {
    let run = |answer| {
        let xml = r#"<Fallback><@arm server_timeout="2" halt_timeout="1"/><@stow/></Fallback>"#;
        let (story, sim) = story(xml, &format!("arm: {{{answer}}}\nstow: succeeded"));
        (story, sim.live().len())
    };
    assert_eq!(run("outcome: timed_out"), ("arm:send@0 stow:send@2000 SUCCESS".into(), 0));
    assert_eq!(
        run("outcome: timed_out, halt_takes: 0.5"),
        ("arm:send@0 arm:cancel@2000 arm:end@2500 stow:send@2500 SUCCESS".into(), 0)
    );
    assert_eq!(
        run("outcome: timed_out, halt_takes: forever"),
        ("arm:send@0 arm:cancel@2000 FAILURE".into(), 1)
    );
    assert_eq!(
        run("outcome: lost, halt_takes: forever"),
        ("arm:send@0 arm:cancel@10 stow:send@10 SUCCESS".into(), 1)
    );
}

#[test]
fn a_leaf_whose_max_age_is_zero_sees_a_message_only_as_it_arrives() {
    let wait = r#"<RosSubscribe topic="t" type="a/B" max_age="0" wait="1"/>"#;
    let xml = format!(r#"<Sequence><Sleep msec="100"/>{wait}<@first/>{wait}<@second/></Sequence>"#);
    let run = |messages| story(&xml, &format!("t: {messages}\n'*': succeeded")).0;
    assert_eq!(run("[{at: 0.05}, {at: 0.5}]"), "first:send@500 FAILURE");
    assert_eq!(run("[{at: 0.5}, {at: 0.7}]"), "first:send@500 second:send@700 SUCCESS");
}

#[test]
fn another_branch_waits_only_on_the_same_server() {
    let tree = r#"<Parallel><ForceSuccess><Timeout msec="100"><@arm/></Timeout></ForceSuccess>
        <Delay delay_msec="200"><RosAction name="other" action="SERVER" type="a/B"/></Delay></Parallel>"#;
    let run = |server| {
        story(&tree.replace("SERVER", server), "arm: {takes: 9, halt_takes: 0.4}\nother: succeeded").0
    };
    assert_eq!(run("base"), "arm:send@0 arm:cancel@100 other:send@200 arm:end@500 SUCCESS");
    assert_eq!(run("/arm"), "arm:send@0 arm:cancel@100 arm:end@500 other:send@500 SUCCESS");
}

const CLEANUP: &str =
    r#"<Fallback><Timeout msec="50"><Finally><@pick/><@stow/></Finally></Timeout><@drive/></Fallback>"#;
const CLEANUP_OUTCOMES: &str = "pick: {takes: 1, halt_takes: 0.03}\n'*': {takes: 0.02}";

#[test]
fn a_cleanup_runs_between_the_halt_and_what_replaces_it() {
    assert_eq!(
        story(CLEANUP, CLEANUP_OUTCOMES).0,
        "pick:send@0 pick:cancel@50 pick:end@80 stow:send@80 drive:send@100 SUCCESS"
    );
}

#[test]
fn each_call_has_its_own_data_and_is_judged_by_the_condition() {
    let tree = r#"<Sequence><Script code="n := 0; seen := ''"/><RetryUntilSuccessful num_attempts="9">
        <@look goal.after="{n}" result.n="{n}" outcome="{how}" condition="result.n > 2" _post="seen = seen .. how .. ' '"/>
        </RetryUntilSuccessful></Sequence>"#;
    let (calls, sim) = story(
        tree,
        "look: [{result.n: 1}, {outcome: aborted, result: {n: 7}}, rejected, lost, {result.n: 3}]",
    );
    let sent: Vec<_> = calls.split("goal.after: ").skip(1).map(|rest| &rest[..1]).collect();
    assert_eq!(sent, ["0", "1", "7", "0", "0"]);
    assert_eq!(entry(sim.run(), "seen"), Some("failed aborted rejected lost succeeded ".into()));
}

#[test]
fn feedback_updates_a_goal_without_a_cancel() {
    let tree = r#"<Sequence><Script code="x := 1"/><@follow goal.x="{x}" feedback.x="{x}" update="true"/></Sequence>"#;
    assert_eq!(
        story(tree, "follow: {takes: 0.05, feedback.x: 2}").0,
        "follow:send{goal.x: 1}@0 follow:send{goal.x: 2}@20 SUCCESS"
    );
}

#[test]
fn subtrees_can_be_stubbed_and_their_entries_set() {
    let body =
        r#"<Sequence><SubTree ID="Find" name="first" found="{at}"/><SubTree ID="Go" to="{at}"/></Sequence>"#;
    let others = r#"<BehaviorTree ID="Find"><Unknown/></BehaviorTree>
        <BehaviorTree ID="Go"><@drive goal.to="{to}" goal.speed="{speed}"/></BehaviorTree>"#;
    let (calls, _) =
        story(&document_with(body, others), "Find: {found: 4, set: {Go/speed: 2}}\ndrive: succeeded");
    assert_eq!(calls, "first:send@0 drive:send{goal.to: 4, goal.speed: 2}@0 SUCCESS");
}

#[test]
fn a_name_that_a_leaf_and_a_subtree_share_means_the_leaf() {
    let tree = document_with(
        r#"<SubTree ID="Dock"/>"#,
        r#"<BehaviorTree ID="Dock"><Inverter><Dock/></Inverter></BehaviorTree>"#,
    );
    assert_eq!(sim(&tree, "Dock: S").tick().unwrap(), Status::Failure);
}

#[test]
fn a_restored_rehearsal_goes_on_as_the_original_did() {
    let stuck = REPLACE.replace("URGENT", "");
    for (tree, outcomes) in [(CLEANUP, CLEANUP_OUTCOMES), (&stuck, "'*': {takes: 0.2, halt_takes: forever}")]
    {
        let mut sim = sim(&expand(tree), outcomes);
        let step = |sim: &mut Sim, tick: u32| {
            let status = sim.tick_at(Duration::from_millis(10) * tick).unwrap();
            (status, sim.take_events(), sim.live(), sim.save().unwrap())
        };
        let original: Vec<_> = (0..130).map(|tick| step(&mut sim, tick)).collect();
        for (from, (.., saved)) in (0..).zip(&original).step_by(3) {
            sim.restore(saved, Duration::from_millis(10) * (from + 1000)).unwrap();
            assert_eq!(sim.save().unwrap(), *saved);
            for (tick, expected) in (0..).zip(&original).skip(from as usize + 1).take(20) {
                assert_eq!(step(&mut sim, tick + 1000), *expected, "from {from}, at {tick}");
            }
        }
    }
}

/// Ends each worker at every third question.
struct Counting(usize);

impl World for Counting {
    fn plays(&self, candidate: &Candidate) -> Option<Manner> {
        (!candidate.is_built_in).then_some(Manner::Worker)
    }

    fn answer(&mut self, _: Ask) -> Answer {
        self.0 += 1;
        let set = vec![("asked".into(), Value::Int(self.0 as i64))];
        if self.0.is_multiple_of(3) {
            Answer { set, ..Reply::Succeeded.into() }
        } else {
            Reply::Running.into()
        }
    }
}

#[test]
fn a_transcript_is_replayed_and_recorded() {
    let (folder, tree) =
        (Folder::new(), document(r#"<Finally><Timeout msec="700"><Pick/></Timeout><Stow/></Finally>"#));
    let mut sim =
        Sim::with_world(&Loader::new(&Registry::new()), &tree, Counting(0), Duration::from_secs(1), true)
            .unwrap();
    sim.tick().unwrap();
    sim.tick_at(sim.next_timer().unwrap()).unwrap();
    sim.halt().unwrap();
    folder.write("run.json", sim.transcript());
    let ran = folder.run(&["sim", &tree, "--replay", "run.json", "--record", "run.bt.jsonl"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_says(
        &[ran.out],
        &["0.700 s…Pick told to stop, Pick ended, Stow sent…HALTING  Stow SUCCESS, asked = 6"],
    );
    assert_says(&[folder.run(&["report", "run.bt.jsonl"]).out], &["STOPPED…Stow"]);
    let ran = folder.run(&["sim", &document("<Sequence><Stow/><Pick/></Sequence>"), "--replay", "run.json"]);
    assert_says(&[ran.err], &["the replay does not fit this tree"]);
}

#[test]
fn an_outcome_that_matches_no_node_is_an_error() {
    let folder = Folder::new();
    for outcome in ["F", "aborted"] {
        folder.write("outcomes.yaml", format!("'*': S\nDrvie: {outcome}"));
        let ran = folder.run(&["sim", &document("<Drive/>"), "--outcomes", "outcomes.yaml"]);
        assert_eq!(ran.code, 1);
        assert_says(&[ran.err], &["outcomes.yaml:2: `Drvie` matches no node…did you mean `Drive`?"]);
    }
}

/// The log of `sim`, with the installed types.
#[cfg(feature = "ros")]
fn typed_log(xml: &str, outcomes: &str) -> String {
    let folder = Folder::new();
    folder.write("o.yaml", outcomes);
    let ran = folder.run(&["sim", &document(xml), "--outcomes", "o.yaml"]);
    ran.out + &ran.err
}

#[test]
#[cfg(feature = "ros")]
fn success_agrees_with_the_outcome_unless_it_is_given() {
    let call =
        r#"<RosService service="s" type="std_srvs/srv/Trigger" response.success="{ok}" response="{all}"/>"#;
    for (answer, ok, status) in [
        ("succeeded", true, "SUCCESS"),
        ("{response.message: hi}", true, "SUCCESS"),
        ("{response: {message: hi}}", true, "SUCCESS"),
        ("{response.success: false}", false, "FAILURE"),
        ("{response: {success: false}}", false, "FAILURE"),
        ("failed", false, "FAILURE"),
        ("lost", false, "FAILURE"),
    ] {
        let log = typed_log(call, &format!("s: {answer}"));
        for part in [format!("ok = {ok}"), format!("success: {ok}"), format!("{status} after")] {
            assert!(log.contains(&part), "{answer}: {log}");
        }
    }
}

#[test]
#[cfg(feature = "ros")]
fn the_log_shows_a_literal_as_its_fields_type() {
    let fields = r#"msg.bool_value="1" msg.int32_value="3" msg.float32_value="0.1""#;
    let log = typed_log(
        &format!(r#"<RosPublish topic="t" type="test_msgs/msg/BasicTypes" {fields}/>"#),
        "'*': succeeded",
    );
    for part in ["msg.bool_value: true", "msg.int32_value: 3", "msg.float32_value: 0.1"] {
        assert!(log.contains(part), "{log}");
    }
}

#[test]
fn a_replay_that_breaks_off_says_so_and_blames_no_cleanup() {
    let (folder, tree) = (Folder::new(), document("<Finally><Pick/><Stow/></Finally>"));
    let mut sim =
        Sim::with_world(&Loader::new(&Registry::new()), &tree, Counting(0), Duration::from_secs(1), true)
            .unwrap();
    sim.tick().unwrap();
    sim.stop().unwrap();
    folder.write("cut.json", sim.transcript());
    sim.halt().unwrap();
    folder.write("whole.json", sim.transcript());
    let [cut, whole] =
        ["cut.json", "whole.json"].map(|file| folder.run(&["sim", &tree, "--replay", file]).out);
    assert!(cut.contains("the replay ends before the run does") && !cut.contains("left"), "{cut}");
    assert!(whole.contains("Stow SUCCESS") && !whole.contains("the replay ends"), "{whole}");
}
