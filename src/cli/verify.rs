//! `bt_exec verify`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use serde_json::{Value as Json, json};

use super::tree_arguments::TreeArguments;
use crate::catalog::Registry;
use crate::text::printable;
use crate::verify::{Example, Limits, Problem, Report, RulesFile, Verdict};

/// Of a longer run, the middle is not printed.
const SHOWN_STEPS: usize = 40;

#[derive(Args)]
pub(super) struct VerifyArguments {
    #[command(flatten)]
    tree: TreeArguments,
    /// YAML: what each leaf may do, and the rules to prove
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Start the root again whenever it finishes, for ever
    #[arg(long)]
    repeat: bool,
    /// Exit with 1 for a finding that is an error, as is done where there are no rules
    #[arg(long)]
    strict: bool,
    /// Print the verdicts, findings and runs as JSON
    #[arg(long)]
    json: bool,
    /// Where to write each run for `sim --replay` [default: a new temporary folder]
    #[arg(long, value_name = "FOLDER")]
    runs: Option<PathBuf>,
    /// Give up after finding N states
    #[arg(long, value_name = "N", default_value_t = Limits::default().states)]
    max_states: usize,
    /// Give up after this long
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = super::sim::parse::<Duration>)]
    max_time: Duration,
    /// Give up at this much memory
    #[arg(long, value_name = "MIB", default_value_t = (Limits::default().memory >> 20) as u32)]
    max_memory: u32,
}

pub(super) fn main(registry: &Registry, arguments: &VerifyArguments) -> io::Result<ExitCode> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    let report = match verify(registry, arguments) {
        Ok(report) => report,
        Err(cause) => {
            eprintln!("{cause}");
            if arguments.json {
                writeln!(out, "{}", json!({"error": "load"}))?;
            }
            return out.flush().map(|()| ExitCode::FAILURE);
        }
    };
    report.warnings.iter().for_each(|warning| eprintln!("{warning}"));
    let mut runs = Runs { folder: arguments.runs.clone(), count: 0 };
    if arguments.json {
        as_json(&report, &mut runs, &mut out)
    } else {
        as_text(&report, arguments, &mut runs, &mut out)
    }?;
    let has = |word| report.rules.iter().any(|(_, verdict)| verdict.word() == word);
    let is_strict = arguments.strict || report.rules.is_empty();
    let is_violated =
        has("violated") || (is_strict && report.findings.iter().any(|finding| finding.is_error));
    let is_undecided = has("undecided") || (is_strict && report.incomplete.is_some());
    out.flush().map(|()| ExitCode::from(if is_violated { 1 } else { 3 * u8::from(is_undecided) }))
}

fn verify(registry: &Registry, arguments: &VerifyArguments) -> Result<Report, String> {
    let rules = arguments.rules.as_deref().map(RulesFile::read).transpose();
    let rules = rules.map_err(|cause| format!("error: {}", printable(&cause)))?.unwrap_or_default();
    let request = arguments.tree.request(registry)?;
    let limits = Limits {
        states: arguments.max_states,
        time: arguments.max_time,
        memory: u64::from(arguments.max_memory) << 20,
        ..Limits::default()
    };
    let problem = Problem {
        loader: &request.loader,
        tree: &request.tree,
        rules: &rules,
        repeat: arguments.repeat,
        limits,
    };
    problem.verify(&|states, time| eprintln!("{states} states after {} s", time.as_secs()))
}

/// Writes the files that `sim` replays.
struct Runs {
    folder: Option<PathBuf>,
    count: usize,
}

impl Runs {
    fn write(&mut self, name: &str, example: &Example) -> io::Result<PathBuf> {
        let fresh = || std::env::temp_dir().join(format!("bt_exec_verify_{:08x}", fastrand::u32(..)));
        let folder: &Path = self.folder.get_or_insert_with(fresh);
        self.count += 1;
        let name: String = name.chars().take(40).map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
        let path = folder.join(format!("{}_{name}.json", self.count));
        let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, &example.replay));
        written.map_err(|cause| io::Error::other(format!("{}: {cause}", path.display()))).map(|()| path)
    }
}

fn as_json(report: &Report, runs: &mut Runs, out: &mut impl Write) -> io::Result<()> {
    let mut with_run = |mut entry: Json, name: &str, example: Option<&Example>| {
        if let Some(example) = example {
            entry["run"] = json!(example.steps);
            entry["repeats_from"] = json!(example.repeats_from);
            entry["replay"] = json!(runs.write(name, example)?.to_string_lossy());
        }
        io::Result::Ok(entry)
    };
    let (mut rules, mut findings) = (serde_json::Map::new(), Vec::new());
    for (rule, verdict) in &report.rules {
        let mut entry = json!({"verdict": verdict.word()});
        if let Verdict::Undecided(cause) = verdict {
            entry["cause"] = json!(cause);
        }
        rules.insert(rule.name.to_string(), with_run(entry, &rule.name, verdict.example())?);
    }
    for finding in &report.findings {
        let entry = json!({"kind": finding.kind, "error": finding.is_error, "message": finding.message});
        findings.push(with_run(entry, finding.kind, finding.example.as_ref())?);
    }
    writeln!(
        out,
        "{}",
        json!({"rules": rules, "states": report.states, "findings": findings, "incomplete": report.incomplete, "assumed_to_halt": report.assumed_to_halt})
    )
}

fn as_text(
    report: &Report,
    arguments: &VerifyArguments,
    runs: &mut Runs,
    out: &mut impl Write,
) -> io::Result<()> {
    for (rule, verdict) in &report.rules {
        writeln!(out, "{:<10} {}", verdict.word(), printable(&format!("{}: {rule}", rule.name)))?;
        match verdict {
            Verdict::Undecided(cause) => writeln!(out, "    {}", printable(cause))?,
            Verdict::Violated(None) => writeln!(out, "    No run makes it true.")?,
            Verdict::Violated(Some(example)) => {
                tell("A shortest run that breaks it", example, &runs.write(&rule.name, example)?, out)?
            }
            Verdict::Proved(Some(example)) => {
                writeln!(out, "    This run shows it: {}", runs.write(&rule.name, example)?.display())?
            }
            Verdict::Proved(None) => {}
        }
    }
    for finding in &report.findings {
        writeln!(
            out,
            "{:<10} {}",
            if finding.is_error { "error" } else { "warning" },
            printable(&finding.message)
        )?;
        if let Some(example) = &finding.example {
            tell("A shortest such run", example, &runs.write(finding.kind, example)?, out)?;
        }
    }
    if let Some(cause) = &report.incomplete {
        writeln!(out, "There may be more to find, since {}.", printable(cause))?;
    }
    let count = |word| report.rules.iter().filter(|(_, verdict)| verdict.word() == word).count();
    if count("proved") > 0 && !report.assumed_to_halt.is_empty() {
        let names = printable(&report.assumed_to_halt.join(", ")).into_owned();
        writeln!(out, "The proofs assume this of {names}:")?;
        writeln!(
            out,
            "  What is halted ends within its halt_timeout, and a server that is lost or leaves a call"
        )?;
        writeln!(
            out,
            "  unanswered has stopped. `may_get_stuck: true` under `leaves` drops that assumption."
        )?;
    }
    if !arguments.strict && !report.rules.is_empty() && report.findings.iter().any(|finding| finding.is_error)
    {
        writeln!(out, "Only the rules decide the exit code. With `--strict`, the errors above count too.")?;
    }
    let counts = ["proved", "violated", "undecided"].map(|word| format!("{} {word}", count(word)));
    let counts = if report.rules.is_empty() { "No rules".into() } else { counts.join(", ") };
    writeln!(out, "{counts}; {} states", report.states)?;
    if runs.count > 0 {
        writeln!(out, "To play a run, and to make a recording of it for rqt's timeline:")?;
        let tree = arguments.tree.spelled();
        writeln!(out, "  bt_exec sim {} --replay FILE --record run.bt.jsonl", printable(&tree))?;
    }
    Ok(())
}

fn tell(title: &str, example: &Example, file: &Path, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "    {title} ({}):", file.display())?;
    let hidden = SHOWN_STEPS / 2..example.steps.len().saturating_sub(SHOWN_STEPS / 2);
    for (index, step) in example.steps.iter().enumerate() {
        if example.repeats_from == Some(index) {
            writeln!(out, "    and then, again and again for ever:")?;
        }
        if !hidden.contains(&index) {
            writeln!(out, "      {}", printable(step))?;
        } else if index == hidden.start {
            writeln!(out, "      ... {} more steps ...", hidden.len())?;
        }
    }
    Ok(())
}
