//! The arguments and inputs that the benchmarks share.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use bt_exec::sim::{Outcomes, Sim};
use bt_exec::{Loader, Registry};
use clap::Parser;

#[derive(Parser)]
pub struct Options {
    /// A built BehaviorTree.CPP driver, to measure beside
    #[arg(long)]
    pub peer: Option<PathBuf>,
    /// Further folders of NAME.xml trees, each with NAME.json outcomes
    #[arg(long)]
    trees: Vec<PathBuf>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    /// The trees, grouped by folder.
    pub fn suites(&self) -> Vec<Vec<Case>> {
        let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/trees");
        let cases = |folder: &PathBuf| {
            let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
            files.sort();
            files
                .into_iter()
                .filter(|file| file.extension().is_some_and(|end| end == "xml"))
                .map(Case::read)
                .collect()
        };
        self.trees.iter().chain([&own]).map(cases).collect()
    }

    /// What the peer's driver prints, a JSON object for each line.
    pub fn ask_peer(&self, arguments: &[String]) -> Option<Vec<serde_json::Value>> {
        let output = Command::new(self.peer.as_ref()?).args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Some(serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect())
    }
}

pub struct Case {
    pub file: PathBuf,
    xml: String,
    outcomes: Outcomes,
}

impl Case {
    fn read(file: PathBuf) -> Self {
        let outcomes = Outcomes::read(&file.with_extension("json")).unwrap();
        Self { xml: std::fs::read_to_string(&file).unwrap(), outcomes, file }
    }

    pub fn name(&self) -> String {
        self.file.file_stem().unwrap().display().to_string()
    }

    pub fn load(&self, registry: &Registry) -> Sim {
        Sim::load(&Loader::new(registry), &self.xml, &self.outcomes, Duration::from_millis(10), false)
            .unwrap()
    }

    /// The arguments that make the peer's driver run this tree five times.
    pub fn peer_arguments(&self, ticks: u64) -> Vec<String> {
        let [xml, outcomes] = ["xml", "json"].map(|end| self.file.with_extension(end).display().to_string());
        vec!["bench".into(), xml, outcomes, ticks.to_string()]
    }
}

/// A figure, followed by the peer's and their ratio if there is one.
pub fn compared(ours: f64, theirs: Option<f64>) -> String {
    let peer = theirs.map(|theirs| format!(" {theirs:>11.1} {:>5.1}x", theirs / ours));
    format!("{ours:>10.1}{}", peer.unwrap_or_default())
}
