//! `bt_exec test`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;

use super::tick_log::TickLog;
use super::tree_arguments::{TreeArguments, TreeRequest};
use crate::catalog::Registry;
use crate::scenario::junit::{self, CaseResult, TestCase};
use crate::scenario::{self, Reached, Suite, Trial};
use crate::text::printable;

/// How many lines of a failed run are shown from its start, and again up to its end.
const SHOWN_LINES: usize = 40;

#[derive(Args)]
pub(super) struct TestArguments {
    /// Files of scenarios, in YAML
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Run only the scenarios whose names have this text
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Print the run of each scenario, even if it passes
    #[arg(long)]
    verbose: bool,
}

/// Returns whether a scenario ran, and all passed.
pub(super) fn main(registry: &Registry, arguments: &TestArguments) -> io::Result<bool> {
    let (mut out, mut files) = (io::stdout().lock(), Vec::new());
    for path in &arguments.files {
        let name = path.display().to_string();
        writeln!(out, "{}", printable(&name))?;
        let cases = match run_file(registry, path, arguments, &mut out)? {
            Ok(cases) => cases,
            Err(cause) => {
                writeln!(out, "{}", indent(&cause, 2))?;
                vec![TestCase {
                    name: name.clone(),
                    line: 1,
                    time: Duration::ZERO,
                    verdict: CaseResult::Faulty(cause),
                }]
            }
        };
        files.push((name, cases));
    }
    let [passed, failed, faulty] = junit::counts(files.iter().flat_map(|(_, cases)| cases));
    let errors = if faulty > 0 { format!(", {faulty} could not be run") } else { String::new() };
    if let Some(part) = arguments.only.as_ref().filter(|_| passed + failed + faulty == 0) {
        writeln!(out, "error: no scenario's name has `{}`", printable(part))?;
    }
    writeln!(out, "{passed} passed, {failed} failed{errors}")?;
    if let Some(path) = &arguments.junit {
        let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        let written = made.and_then(|()| std::fs::write(path, junit::write(&files)));
        written.map_err(|cause| io::Error::other(format!("{}: {cause}", path.display())))?;
    }
    Ok(passed > 0 && failed + faulty == 0)
}

fn indent(text: &str, width: usize) -> String {
    text.lines().map(|line| format!("{:width$}{}", "", printable(line))).collect::<Vec<_>>().join("\n")
}

/// The inner error is why the file cannot be used.
fn run_file(
    registry: &Registry,
    path: &Path,
    arguments: &TestArguments,
    out: &mut impl Write,
) -> io::Result<Result<Vec<TestCase>, String>> {
    let loaded = Suite::read(path).map_err(|cause| format!("error: {cause}")).and_then(|suite| {
        let TreeRequest { loader, tree, tick_rate } = TreeArguments::of(&suite.subject).request(registry)?;
        let period =
            suite.subject.period.unwrap_or(Duration::from_secs(1).div_f64(tick_rate.unwrap_or(100.0)));
        Ok((suite.load(&loader, &tree, period)?, suite, loader, tree, period))
    });
    let (whole, suite, loader, tree, period) = match loaded {
        Ok(loaded) => loaded,
        Err(cause) => return Ok(Err(cause)),
    };
    whole.warnings().0.iter().for_each(|warning| eprintln!("{warning}"));
    let (mut cases, mut reached) = (Vec::new(), Reached::default());
    for scenario in
        suite.scenarios.iter().filter(|it| arguments.only.as_ref().is_none_or(|part| it.name.contains(part)))
    {
        let (began, name) = (Instant::now(), printable(&scenario.name));
        let (verdict, account) = match suite.trial(scenario, &loader, &tree, period) {
            Ok(trial) => run(trial, &mut reached)?,
            Err(cause) => (CaseResult::Faulty(cause.clone()), cause),
        };
        let place = format!("{}:{}", printable(&path.display().to_string()), scenario.line);
        match verdict {
            CaseResult::Passed if arguments.verbose => {
                writeln!(out, "  ok     {name}\n{}", indent(&account, 4))
            }
            CaseResult::Passed => writeln!(out, "  ok     {name}"),
            CaseResult::Failed(..) => writeln!(out, "  FAILED {name} ({place})\n{}", indent(&account, 4)),
            CaseResult::Faulty(_) => writeln!(out, "  ERROR  {name} ({place})\n{}", indent(&account, 4)),
        }?;
        cases.push(TestCase {
            name: scenario.name.to_string(),
            line: scenario.line,
            time: began.elapsed(),
            verdict,
        });
    }
    let outline = whole.run().outline();
    let all_ran =
        arguments.only.is_none() && !cases.iter().any(|case| matches!(case.verdict, CaseResult::Faulty(_)));
    for node in scenario::unreached(outline, &reached).into_iter().filter(|_| all_ran) {
        writeln!(out, "  no scenario reached {}", printable(&outline.locate(node)))?;
    }
    Ok(Ok(cases))
}

/// Also gives the mismatches and the run, in words.
fn run(mut trial: Trial, reached: &mut Reached) -> io::Result<(CaseResult, String)> {
    let mut log = TickLog::new(Vec::new(), &trial.sim);
    let mismatches = trial.run(reached, |sim, step, status, events| log.step(sim, step, status, events))?;
    let log = String::from_utf8_lossy(&log.finish(&trial.sim)?).into_owned();
    let mut lines: Vec<_> = log.lines().map(|line| format!("  {line}")).collect();
    if let Some(left_out @ 2..) = lines.len().checked_sub(2 * SHOWN_LINES) {
        lines.splice(SHOWN_LINES..SHOWN_LINES + left_out, [format!("  ({left_out} lines are left out)")]);
    }
    let account: Vec<_> =
        mismatches.iter().map(ToString::to_string).chain(["the run".into()]).chain(lines).collect();
    let account = account.join("\n");
    let verdict = mismatches
        .first()
        .map_or(CaseResult::Passed, |first| CaseResult::Failed(format!("{first:#}"), account.clone()));
    Ok((verdict, account))
}
