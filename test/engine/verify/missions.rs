//! The rules that are shipped, and the benchmark families.

use std::process::Command;

use crate::support::{Folder, Ran, shared};

fn own(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// Without ROS, since the missions' interfaces need not be installed.
fn verify(folder: &Folder, tree: &str, rules: &str, more: &[&str]) -> Ran {
    let output = Command::new(env!("CARGO_BIN_EXE_bt_exec"))
        .args(["verify", tree, "--rules", &own(rules), "--runs", "runs", "--max-time", "900"])
        .args(more)
        .current_dir(folder.path())
        .env_remove("AMENT_PREFIX_PATH")
        .output()
        .unwrap();
    Ran::from(output)
}

#[test]
fn the_patrol_keeps_its_rules() {
    let ran = verify(
        &Folder::new(),
        &own("trees/patrol.xml"),
        "trees/patrol.rules.yaml",
        &["--nodes", &own("config/nav2.yaml")],
    );
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn the_picking_mission_keeps_its_rules_but_not_without_its_stow() {
    let folder = Folder::new();
    let nodes = std::fs::read_to_string(own("demo/picking/nodes.yaml")).unwrap();
    let run = |nodes: &str| {
        let more = [
            "--nodes",
            &folder.write("nodes.yaml", nodes),
            "--trees",
            &own("demo/picking/trees"),
            "--set",
            "items=[bolt]",
        ];
        verify(&folder, &own("demo/picking/trees/order.xml"), "demo/picking/rules.yaml", &more)
    };
    let ran = run(&nodes);
    assert!(ran.code == 0 && !ran.out.contains("more to find"), "{ran:?}");
    let ran = run(&nodes.replace("<Stow/>", ""));
    assert!(ran.code == 1 && ran.out.contains("violated   arm_is_in"), "{ran:?}");
}

#[test]
fn nav2s_default_tree_keeps_its_rules() {
    let Some(tree) = shared("nav2/trees/navigate_to_pose_w_replanning_and_recovery.xml") else { return };
    let ran = verify(
        &Folder::new(),
        tree.to_str().unwrap(),
        "config/nav2.rules.yaml",
        &["--nodes", "nav2", "--set", "goal={}"],
    );
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn the_benchmark_families_have_the_known_verdicts_which_spin_gives_too() {
    let arguments = ["-B", &own("benches/verify.py"), env!("CARGO_BIN_EXE_bt_exec"), "--small"];
    let output = Command::new("python3").args(arguments).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    if text.contains("spin is not run") {
        // Written directly, since the harness hides what a passing test prints.
        std::io::Write::write_all(
            &mut std::io::stderr(),
            b"skipped: the comparison with spin, which is not installed\n",
        )
        .unwrap();
    }
    assert!(output.status.success(), "{text}{}", String::from_utf8_lossy(&output.stderr));
}
