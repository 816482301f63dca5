//! The parameters of every bt_exec node, and those of the executor alone.

use super::{ParameterDeclaration, ParameterKind, Table, per_run, read_only};

const fn megabytes(default: f64) -> ParameterKind {
    ParameterKind::Number { default, min: 0.01, max: 1e6 }
}

const TIMEOUT: ParameterKind = ParameterKind::Number { default: 5.0, min: 0.001, max: 86_400.0 };

pub const EXECUTOR: Table = Table { groups: &[OWN, COMMON], read_at: "start" };

const OWN: &[ParameterDeclaration] = &[
    per_run(
        "tree",
        ParameterKind::Text(""),
        "The tree to run: a path, package://pkg/path, or the XML itself.",
    ),
    per_run(
        "main_tree",
        ParameterKind::Text(""),
        "The ID of the tree to run. Empty for main_tree_to_execute.",
    ),
    read_only(
        "autostart",
        ParameterKind::Flag,
        "Run the tree once at start-up, without waiting for ~/start.",
    ),
    per_run(
        "tick_rate",
        ParameterKind::Number { default: 100.0, min: 0.001, max: 10_000.0 },
        "Ticks per second.",
    ),
    read_only(
        "serve.action",
        ParameterKind::Text(""),
        "The name of an action whose goals run the tree. Empty for none.",
    ),
    read_only("serve.type", ParameterKind::Text(""), "The type of serve.action, such as pkg/action/Name."),
    read_only(
        "serve.preempt",
        ParameterKind::Flag,
        "A new goal ends the one that is on, and is not rejected.",
    ),
    read_only(
        "serve.tree_field",
        ParameterKind::Text(""),
        "The string field of the goal that names its tree. Empty for the main tree.",
    ),
    read_only("serve.trees", ParameterKind::Texts, "The IDs of the trees that serve.tree_field may name."),
    read_only(
        "serve.goal.",
        ParameterKind::Text(""),
        "The blackboard key that receives this field of the goal.",
    ),
    read_only(
        "serve.feedback.",
        ParameterKind::Text(""),
        "The blackboard key that gives this field of the feedback.",
    ),
    read_only(
        "serve.result.",
        ParameterKind::Text(""),
        "The blackboard key that gives this field of the result.",
    ),
];

pub const COMMON: &[ParameterDeclaration] = &[
    per_run(
        "nodes",
        ParameterKind::Texts,
        "Manifest files that name ROS leaves: paths or package://pkg/path.",
    ),
    per_run(
        "trees",
        ParameterKind::Texts,
        "Folders in which missing subtrees are looked up: paths or package://pkg/path.",
    ),
    per_run(
        "server_timeout",
        TIMEOUT,
        "Seconds for a server to appear, and again to accept a goal or answer.",
    ),
    per_run("halt_timeout", TIMEOUT, "Seconds for a halted goal to end before it is reported as stuck."),
    read_only(
        "discovery_time",
        // Fast DDS can miss the answer to a new participant's announcement. It then finds that peer only by the
        // peer's own next announcement, which comes every 3 s.
        ParameterKind::Number { default: 3.3, min: 0.0, max: 600.0 },
        "Seconds that DDS may take to show a new node the processes that are there already.",
    ),
    per_run(
        "use_sim_time",
        ParameterKind::Flag,
        "Timer nodes and stamps follow /clock. Network timeouts do not.",
    ),
    per_run("blackboard.", ParameterKind::Any, "An entry of the root blackboard at the start of each run."),
    read_only("no_overrides", ParameterKind::Flag, "Refuse to force results and to write entries."),
    read_only("record", ParameterKind::Text(""), "A folder to record each run in. Empty for none."),
    read_only("record_run_mb", megabytes(16.0), "The most megabytes that one run's recording takes."),
    read_only("record_total_mb", megabytes(512.0), "The most megabytes that all recordings take."),
    read_only("groot2_port", ParameterKind::Port, "The TCP port for Groot2, usually 1667. 0 for none."),
    read_only(
        "groot2_address",
        ParameterKind::Text("127.0.0.1"),
        "The IP address on which groot2_port listens.",
    ),
];
