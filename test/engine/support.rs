//! What the tests share.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use bt_exec::blackboard::Scope;
use bt_exec::sim::{Outcomes, Sim};
use bt_exec::source::Diagnostics;
use bt_exec::{Loader, Registry, Run, Value};
use tempfile::TempDir;

/// Long enough that only a fault reaches it.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A document whose main tree is `body`, on line 1. `others` are further children of the root.
pub fn document_with(body: &str, others: &str) -> String {
    format!(
        r#"<root BTCPP_format="4" main_tree_to_execute="Main"><BehaviorTree ID="Main">{body}</BehaviorTree>{others}</root>"#
    )
}

/// `xml` if it is a document, and otherwise a document around it.
pub fn document(xml: &str) -> String {
    if xml.trim_start().starts_with("<root") { xml.to_owned() } else { document_with(xml, "") }
}

pub fn try_sim(tree: &str, outcomes: &str) -> Result<Sim, Diagnostics> {
    let outcomes = Outcomes::parse(outcomes).unwrap();
    Sim::load(&Loader::new(&Registry::new()), tree, &outcomes, Duration::from_millis(10), true)
}

pub fn sim(xml: &str, outcomes: &str) -> Sim {
    try_sim(&document(xml), outcomes).unwrap_or_else(|faults| panic!("{faults:#}"))
}

/// Ticks once, and gives the status's initial and the events: `R A:S B:R`.
pub fn step(sim: &mut Sim) -> String {
    let status = sim.tick().unwrap();
    let initial = if status == bt_exec::Status::Skipped { "K" } else { &status.as_str()[..1] };
    sim.take_events().iter().fold(initial.to_owned(), |line, event| format!("{line} {event}"))
}

/// Asserts what each tick gives, in the form of [`step`].
#[track_caller]
pub fn assert_trace(xml: &str, outcomes: &str, expected: &[&str]) {
    let mut sim = sim(xml, outcomes);
    assert_eq!(expected.iter().map(|_| step(&mut sim)).collect::<Vec<_>>(), expected);
}

/// An entry of the main tree.
pub fn entry(run: &Run, key: &str) -> Option<Value> {
    let mut entries = run.tree().blackboard().entries();
    entries.find(|(scope, name, _)| *scope == Scope::ROOT && *name == key).map(|(.., value)| value.clone())
}

/// What `check` says of a tree, a line each.
pub fn check(xml: &str) -> Vec<String> {
    lines(&Loader::new(&Registry::new()).check(&document(xml), false))
}

pub fn lines(diagnostics: &Diagnostics) -> Vec<String> {
    diagnostics.0.iter().map(ToString::to_string).collect()
}

/// Asserts that there is one line for each of `expected`, which holds its parts, separated by `…`.
#[track_caller]
pub fn assert_says(lines: &[String], expected: &[&str]) {
    let says = |(line, parts): (&String, &&str)| parts.split('…').all(|part| line.contains(part));
    assert!(
        lines.len() == expected.len() && lines.iter().zip(expected).all(says),
        "{lines:#?}\nis not\n{expected:#?}"
    );
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never held");
        std::thread::yield_now();
    }
}

/// A temporary folder of files.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// Runs `bt_exec` here, with this folder ahead of the other ROS prefixes.
    pub fn run(&self, arguments: &[&str]) -> Ran {
        let prefixes =
            format!("{}:{}", self.path().display(), std::env::var("AMENT_PREFIX_PATH").unwrap_or_default());
        Ran::from(self.command(arguments).env("AMENT_PREFIX_PATH", prefixes).output().unwrap())
    }

    /// Runs it where no ROS type is installed, so that none is checked.
    pub fn run_without_ros(&self, arguments: &[&str]) -> Ran {
        Ran::from(self.command(arguments).env_remove("AMENT_PREFIX_PATH").output().unwrap())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bt_exec"));
        command.args(arguments).current_dir(self.path());
        command
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().expect("it was not killed"), out, err }
    }
}

/// A folder of other people's files, which lies beside the checkout where it is available.
pub fn shared(name: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(name);
    if !path.exists() {
        // Written directly, since the harness hides what a passing test prints.
        std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipped: ../shared/{name} is not there\n").as_bytes(),
        )
        .unwrap();
    }
    path.exists().then_some(path)
}
