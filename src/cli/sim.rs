//! `bt_exec sim`

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use serde_json::json;

use super::tick_log::TickLog;
use super::tree_arguments::{Request, TreeArguments};
use crate::blackboard::{FromValue, Scope, Value};
use crate::catalog::Registry;
use crate::sim::{Outcomes, Sim};
use crate::text::printable;
use crate::tree::decorator::Period;
use crate::tree::{Status, TickError};

/// Where a run without `--ticks` is cut off, since a tree may never finish.
const MAX_TICKS: u64 = 100_000;

#[derive(Args)]
pub(super) struct SimArguments {
    #[command(flatten)]
    tree: TreeArguments,
    /// YAML or JSON: for each leaf's name or ID, or `*`, the letters S, F and R that it plays
    #[arg(long, value_name = "FILE")]
    outcomes: Option<PathBuf>,
    /// Tick exactly N times, going on after the root finishes [default: until it finishes]
    #[arg(long, value_name = "N")]
    ticks: Option<u64>,
    /// Regular ticks in a second of virtual time [default: that of --params-file, or 100]
    #[arg(long, value_name = "HZ", value_parser = parse::<Period>)]
    tick_rate: Option<Period>,
    /// Exit with 1 unless the last tick gives this status
    #[arg(long, value_name = "STATUS", value_parser = parse::<Status>)]
    expect: Option<Status>,
    /// Print every tick's status and events, and the final blackboard, as JSON
    #[arg(long)]
    json: bool,
    /// Print only the last status and the number of leaf ticks
    #[arg(long, conflicts_with = "json")]
    quiet: bool,
}

pub(super) fn parse<T: FromValue>(text: &str) -> Result<T, String> {
    T::from_value(&text.into()).map_err(|cause| cause.to_string())
}

/// Returns whether the tree ran without an error, and ended as expected.
pub(super) fn main(registry: &Registry, arguments: &SimArguments) -> io::Result<bool> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    let mut sim = match load(registry, arguments) {
        Ok(sim) => sim,
        Err(cause) => {
            eprintln!("{cause}");
            if arguments.json || arguments.quiet {
                writeln!(out, "{}", json!({"error": "load"}))?;
            }
            return out.flush().map(|()| false);
        }
    };
    let result = match (arguments.json, arguments.quiet) {
        (true, _) => as_json(&mut sim, arguments.ticks, &mut out),
        (_, true) => as_summary(&mut sim, arguments.ticks, &mut out),
        _ => as_tick_log(&mut sim, arguments.ticks, &mut out),
    }?;
    out.flush()?;
    match (result, arguments.expect) {
        (Err(error), _) => {
            eprintln!("error: {}: {}", sim.run().outline().locate(error.node), printable(&error.cause))
        }
        (Ok(last), Some(expected)) if last != Some(expected) => {
            eprintln!("error: expected {expected}, got {}", name(last))
        }
        (Ok(_), _) => return Ok(true),
    }
    Ok(false)
}

fn load(registry: &Registry, arguments: &SimArguments) -> Result<Sim, String> {
    let outcomes = arguments.outcomes.as_deref().map(Outcomes::read).transpose();
    let outcomes = outcomes.map_err(|cause| format!("error: {}", printable(&cause)))?.unwrap_or_default();
    let Request { loader, tree, tick_rate } = arguments.tree.request(registry)?;
    let period = (arguments.tick_rate.as_ref())
        .map_or(Duration::from_secs(1).div_f64(tick_rate.unwrap_or(100.0)), |period| period.0);
    let sim = Sim::load(&loader, &tree, &outcomes, period, !arguments.quiet);
    let sim = sim.map_err(|faults| format!("{faults:#}"))?;
    sim.warnings().0.iter().for_each(|warning| eprintln!("{warning}"));
    Ok(sim)
}

/// The last tick's status, if there was a tick.
type LastStatus = Result<Option<Status>, TickError>;

fn name(status: Option<Status>) -> &'static str {
    status.map_or("IDLE", Status::as_str)
}

/// Ticks the tree, and calls `observe` after each tick.
fn play(
    sim: &mut Sim,
    ticks: Option<u64>,
    mut observe: impl FnMut(&mut Sim, Status) -> io::Result<()>,
) -> io::Result<LastStatus> {
    let activity = |sim: &Sim| (sim.leaf_ticks(), sim.run().tree().blackboard().revision());
    let (mut last, mut before) = (None, activity(sim));
    for _ in 0..ticks.unwrap_or(MAX_TICKS) {
        let status = match sim.tick() {
            Ok(status) => status,
            Err(error) => return Ok(Err(error)),
        };
        observe(sim, status)?;
        last = Some(status);
        if ticks.is_none() {
            if status != Status::Running {
                break;
            }
            let previous = std::mem::replace(&mut before, activity(sim));
            if previous == before {
                sim.skip_to_timer();
            }
        }
    }
    Ok(Ok(last))
}

fn halted(ending: LastStatus, sim: &mut Sim) -> LastStatus {
    ending.and_then(|last| sim.halt().map(|()| last))
}

fn as_summary(sim: &mut Sim, ticks: Option<u64>, out: &mut impl Write) -> io::Result<LastStatus> {
    let ending = halted(play(sim, ticks, |_, _| Ok(()))?, sim);
    match &ending {
        Ok(last) => writeln!(out, r#"{{"status": "{}", "leaf_ticks": {}}}"#, name(*last), sim.leaf_ticks()),
        Err(_) => writeln!(out, "{}", json!({"error": "tick"})),
    }?;
    Ok(ending)
}

fn as_json(sim: &mut Sim, ticks: Option<u64>, out: &mut impl Write) -> io::Result<LastStatus> {
    let events = |sim: &mut Sim| json!(sim.take_events().iter().map(ToString::to_string).collect::<Vec<_>>());
    out.write_all(br#"{"ticks":["#)?;
    let mut comma = "";
    let ending = play(sim, ticks, |sim, status| {
        write!(
            out,
            "{}{}",
            std::mem::replace(&mut comma, ","),
            json!({"status": status.as_str(), "events": events(sim)})
        )
    })?;
    let ending = halted(ending, sim);
    if ending.is_err() {
        return writeln!(out, r#"],"error":"tick"}}"#).map(|()| ending);
    }
    let entries = sim.run().tree().blackboard().entries().filter(|(scope, ..)| *scope == Scope::ROOT);
    let as_recorded =
        |value: &Value| if let Value::Bool(bit) = value { json!(u8::from(*bit)) } else { json!(value) };
    let blackboard: std::collections::BTreeMap<_, _> =
        entries.map(|(_, key, value)| (key.clone(), as_recorded(value))).collect();
    writeln!(out, r#"],"halt":{},"blackboard":{}}}"#, events(sim), json!(blackboard)).map(|()| ending)
}

fn as_tick_log(sim: &mut Sim, ticks: Option<u64>, out: &mut impl Write) -> io::Result<LastStatus> {
    let mut tick_log = TickLog::new(out, sim);
    let ending = play(sim, ticks, |sim, status| tick_log.tick(sim, status))?;
    let cause = matches!(ending, Ok(Some(Status::Failure))).then(|| sim.run().failure().1);
    let ending = halted(ending, sim);
    tick_log.halt(sim)?;
    if let Ok(last) = ending {
        let (count, seconds) = (sim.run().tree().ticks(), sim.now().as_secs_f64());
        write!(
            out,
            "{} after {count} tick{} and {seconds:.3} s",
            name(last),
            if count == 1 { "" } else { "s" }
        )?;
        match cause {
            Some(cause) => writeln!(out, ": {}", printable(&cause)),
            None if last == Some(Status::Running) && ticks.is_none() => {
                writeln!(out, "; --ticks sets a longer run")
            }
            None => writeln!(out),
        }?;
    }
    Ok(ending)
}
