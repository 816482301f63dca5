//! `bt_exec check` and `bt_exec sim`, as a user's CI calls them.

use crate::support::{Folder, assert_says, document};

const PATROL: &str = r#"<ReactiveSequence>
    <RosSubscribe name="battery" topic="b" type="no/msg/Such" msg.level="{charge}" anything="goes"/>
    <ScriptCondition code="charge > limit"/>
    <RosAction name="drive" action="a" type="no/action/Such"/>
  </ReactiveSequence>"#;

fn rehearse(tree: &str, outcomes: &str, arguments: &[&str]) -> crate::support::Ran {
    let folder = Folder::new();
    folder.write("tree.xml", document(tree));
    folder.write("outcomes.yaml", outcomes);
    folder.run(&[&["sim", "tree.xml", "--outcomes", "outcomes.yaml"], arguments].concat())
}

const OUTCOMES: &str = "battery: {play: S, set: {charge: 0.5}}\n'*': RRRRF\n";

#[test]
fn the_log_tells_each_tick_and_why_the_run_failed() {
    let ran = rehearse(PATROL, OUTCOMES, &["--set", "limit=0.2"]);
    let expected = "\
tick 1        0.000 s  RUNNING  battery SUCCESS, drive RUNNING, charge = 0.5
tick 2        0.010 s  RUNNING  battery SUCCESS, drive RUNNING
     the same up to tick 4
tick 5        0.040 s  FAILURE  battery SUCCESS, drive FAILURE
FAILURE after 5 ticks and 0.040 s: /Main/ReactiveSequence/drive (tree.xml:4): returned FAILURE
";
    assert_eq!((ran.code, ran.out.as_str()), (0, expected));
}

#[test]
fn the_log_has_the_messages_of_log_leaves() {
    let tree = r#"<Sequence><Log message="{n} left"/><A/><Log message="none" level="warn"/></Sequence>"#;
    let expected = "\
tick 1        0.000 s  RUNNING  A RUNNING, [INFO] 2 left
tick 2        0.010 s  SUCCESS  A SUCCESS, [WARN] none
SUCCESS after 2 ticks and 0.010 s
";
    assert_eq!(rehearse(tree, "A: RS", &["--set", "n=2"]).out, expected);
}

#[test]
fn quiet_counts_the_leaf_ticks() {
    let ran = rehearse(PATROL, OUTCOMES, &["--set", "limit=0.2", "--quiet", "--ticks", "3"]);
    assert_eq!(ran.out, "{\"status\": \"RUNNING\", \"leaf_ticks\": 6}\n");
    let ran = rehearse(
        r#"<TryCatch catch_on_halt="true"><A/><B/></TryCatch>"#,
        "'*': R",
        &["--quiet", "--ticks", "1"],
    );
    assert!(ran.out.contains("\"leaf_ticks\": 2"), "the final halt ticks the catch: {ran:?}");
}

#[test]
fn expect_sets_the_exit_code() {
    let code = |status| rehearse("<A/>", "A: RF", &["--expect", status]).code;
    assert_eq!([code("FAILURE"), code("SUCCESS")], [0, 1]);
}

#[test]
fn a_long_wait_takes_no_real_time_and_an_endless_tree_is_cut_off() {
    assert!(
        rehearse(r#"<Sleep msec="86400000"/>"#, "", &[])
            .out
            .ends_with("SUCCESS after 2 ticks and 86400.000 s\n")
    );
    assert!(rehearse("<A/>", "A: R", &[]).out.contains("RUNNING after 100000 ticks"));
}

#[test]
fn a_built_in_leaf_is_scripted_only_by_name() {
    let tree = r#"<Sequence><AlwaysSuccess/><ScriptCondition name="low" code="unset"/></Sequence>"#;
    assert!(rehearse(tree, "{low: S, '*': F}", &["--quiet"]).out.contains("SUCCESS"));
}

#[test]
fn errors_name_file_line_and_cause() {
    for (tree, outcomes, error) in [
        (
            PATROL,
            OUTCOMES,
            "error: /Main/ReactiveSequence/ScriptCondition (tree.xml:3): `limit` has no value",
        ),
        (PATROL, "battery: S", "tree.xml:4:…`drive` has no outcomes"),
        ("<A/>", "B: S\nA: RX", "outcomes.yaml:2:…the letters S, F and R"),
    ] {
        let ran = rehearse(tree, outcomes, &[]);
        assert_eq!(ran.code, 1);
        assert_says(&[ran.err], &[error]);
    }
}

#[test]
fn check_fails_on_an_error_but_not_on_a_warning() {
    let verdict = |body| {
        let ran = Folder::new().run(&["check", &document(body)]);
        (ran.code, ran.out.lines().last().unwrap().to_owned())
    };
    assert_eq!(verdict("<AlwaysSuccess/>"), (0, "ok".into()));
    assert_eq!(verdict(r#"<Sleep msec="{x}"/>"#), (0, "ok, with 1 warning".into()));
    assert_eq!(verdict("<Sequence><A/><B/></Sequence>"), (1, "2 errors".into()));
}

#[test]
fn check_looks_at_ros_types_only_where_ros_is_sourced() {
    let tree = document(r#"<RosService service="s" type="no/srv/Such"/>"#);
    let mut unsourced = std::process::Command::new(env!("CARGO_BIN_EXE_bt_exec"));
    assert!(
        unsourced.args(["check", &tree]).env_remove("AMENT_PREFIX_PATH").output().unwrap().status.success()
    );
    assert_eq!(Folder::new().run(&["check", &tree]).out.contains("unknown type"), cfg!(feature = "ros"));
}
