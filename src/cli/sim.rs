//! `bt_exec sim`

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::Args;
use serde_json::json;

use super::tick_log::TickLog;
use super::tree_arguments::{TreeArguments, TreeRequest};
use crate::blackboard::{FromValue, Scope, Value};
use crate::catalog::Registry;
use crate::executor::{RunEvent, RunState, Snapshot};
use crate::sim::{Ending, LeafEvent, LeafEventKind, Length, MAX_TICKS, Move, Outcomes, Replay, Sim};
use crate::source::Severity;
use crate::text::printable;
use crate::tree::Status;
use crate::tree::decorator::Period;
use crate::view::RunFile;

#[derive(Args)]
pub(super) struct SimArguments {
    #[command(flatten)]
    tree: TreeArguments,
    /// YAML or JSON: what each leaf or subtree answers, by its name or ID, or `*`
    #[arg(long, value_name = "FILE")]
    outcomes: Option<PathBuf>,
    /// Tick exactly N times, going on after the root finishes [default: until it finishes]
    #[arg(long, value_name = "N")]
    ticks: Option<u64>,
    /// Play a run that `verify` has written
    #[arg(long, value_name = "FILE", conflicts_with_all = ["outcomes", "ticks"])]
    replay: Option<PathBuf>,
    /// Write the run to a file that `report` and rqt open
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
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
    let (mut sim, replay, file) = match load(registry, arguments) {
        Ok(loaded) => loaded,
        Err(cause) => {
            eprintln!("{cause}");
            if arguments.json || arguments.quiet {
                writeln!(out, "{}", json!({"error": "load"}))?;
            }
            return out.flush().map(|()| false);
        }
    };
    let length = replay.as_ref().map(Length::Replay).or(arguments.ticks.map(Length::Ticks));
    let player = Player { sim: &mut sim, length: length.unwrap_or(Length::Until(MAX_TICKS, None)), file };
    let ending = match (arguments.json, arguments.quiet) {
        (true, _) => as_json(player, &mut out),
        (_, true) => as_summary(player, &mut out),
        _ => as_tick_log(player, &mut out),
    }?;
    out.flush()?;
    match (ending.last, arguments.expect, replay.and_then(|replay| replay.departure())) {
        (.., Some(departure)) => eprintln!(
            "error: the replay does not fit this tree: {}; give `sim` the tree and the arguments that `verify` had",
            printable(&departure)
        ),
        (Err(error), ..) => {
            eprintln!("error: {}: {}", sim.run().outline().locate(error.node), printable(&error.cause))
        }
        (Ok(last), Some(expected), _) if last != Some(expected) => {
            eprintln!("error: expected {expected}, got {}", name(last))
        }
        _ => return Ok(true),
    }
    Ok(false)
}

fn load(
    registry: &Registry,
    arguments: &SimArguments,
) -> Result<(Sim, Option<Replay>, Option<RunFile>), String> {
    let error = |cause: String| format!("error: {}", printable(&cause));
    let outcomes = arguments.outcomes.as_deref().map(Outcomes::read).transpose().map_err(error)?;
    let replay = arguments.replay.as_deref().map(Replay::read).transpose().map_err(error)?;
    let TreeRequest { loader, tree, tick_rate } = arguments.tree.request(registry)?;
    let period = (arguments.tick_rate.as_ref())
        .map_or(Duration::from_secs(1).div_f64(tick_rate.unwrap_or(100.0)), |period| period.0);
    let sim = match &replay {
        Some(replay) => Sim::with_world(
            &loader.supplied_keys(replay.keys()),
            &tree,
            replay.clone(),
            period,
            !arguments.quiet,
        ),
        None => Sim::load(&loader, &tree, &outcomes.unwrap_or_default(), period, !arguments.quiet),
    };
    let sim = sim.map_err(|faults| format!("{faults:#}"))?;
    let unmatched = sim.unmatched();
    if unmatched.of(Severity::Error).next().is_some() {
        return Err(unmatched.to_string());
    }
    sim.warnings().0.iter().chain(&unmatched.0).for_each(|warning| eprintln!("{warning}"));
    let create = |path| {
        RunFile::create(path).map_err(|cause| error(format!("cannot write {}: {cause}", path.display())))
    };
    Ok((sim, replay, arguments.record.as_deref().map(create).transpose()?))
}

fn name(status: Option<Status>) -> &'static str {
    status.map_or("IDLE", Status::as_str)
}

/// A rehearsal, with its length and its recording.
struct Player<'a> {
    sim: &'a mut Sim,
    length: Length<'a>,
    file: Option<RunFile>,
}

impl Player<'_> {
    fn play(
        &mut self,
        mut observe: impl FnMut(&mut Sim, Move, Option<Status>) -> io::Result<()>,
    ) -> io::Result<Ending> {
        let Some(mut file) = self.file.take() else { return self.sim.play(self.length, observe) };
        let began = SystemTime::now();
        self.sim.keep_calls();
        let snapshot = |sim: &mut Sim, state| Snapshot {
            events: sim.take_calls(),
            run: 1,
            state,
            time: began + sim.now(),
            elapsed: sim.now(),
            ..sim.run().snapshot()
        };
        let mut latest = None;
        let ending = self.sim.play(self.length, |sim, step, status| {
            if std::mem::replace(&mut latest, status) == Some(Status::Running) && step == Move::Stop {
                sim.run().add_event(RunEvent::stop("the rehearsal has a stop here"));
            }
            file.push(&snapshot(sim, RunState::Running))?;
            observe(sim, step, status)
        })?;
        let mut last = snapshot(self.sim, ending.state());
        if let Some((node, cause)) = &ending.cause {
            (last.cause, last.message) = (Some(*node), cause.into());
        }
        file.finish(&last).map(|()| ending)
    }
}

fn as_summary(mut player: Player, out: &mut impl Write) -> io::Result<Ending> {
    let ending = player.play(|_, _, _| Ok(()))?;
    match &ending.last {
        Ok(last) => {
            writeln!(out, r#"{{"status": "{}", "leaf_ticks": {}}}"#, name(*last), player.sim.leaf_ticks())
        }
        Err(_) => writeln!(out, "{}", json!({"error": "tick"})),
    }?;
    Ok(ending)
}

fn as_json(mut player: Player, out: &mut impl Write) -> io::Result<Ending> {
    out.write_all(br#"{"ticks":["#)?;
    let (mut comma, mut halt, mut calls) = ("", Vec::new(), Vec::new());
    let ending = player.play(|sim, _, status| {
        let events = sim.take_events();
        for LeafEvent { leaf, node, event } in &events {
            if let LeafEventKind::Sent(sent) = event {
                let (path, tick) = (sim.run().outline().path(*node), sim.run().tree().ticks());
                calls.push(json!({"tick": tick, "leaf": leaf, "path": path, "sent": sent.message}));
            }
        }
        let mut events: Vec<_> = events.iter().map(ToString::to_string).collect();
        let Some(status) = status else {
            halt.append(&mut events);
            return Ok(());
        };
        write!(
            out,
            "{}{}",
            std::mem::replace(&mut comma, ","),
            json!({"status": status.as_str(), "events": events})
        )
    })?;
    if ending.last.is_err() {
        return writeln!(out, r#"],"error":"tick"}}"#).map(|()| ending);
    }
    let entries = player.sim.run().tree().blackboard().entries().filter(|(scope, ..)| *scope == Scope::ROOT);
    let as_recorded =
        |value: &Value| if let Value::Bool(bit) = value { json!(u8::from(*bit)) } else { json!(value) };
    let blackboard: std::collections::BTreeMap<_, _> =
        entries.map(|(_, key, value)| (key.clone(), as_recorded(value))).collect();
    write!(out, r#"],"halt":{},"blackboard":{}"#, json!(halt), json!(blackboard))?;
    if !calls.is_empty() {
        write!(out, r#","calls":{}"#, json!(calls))?;
    }
    writeln!(out, "}}").map(|()| ending)
}

fn as_tick_log(mut player: Player, out: &mut impl Write) -> io::Result<Ending> {
    let mut tick_log = TickLog::new(out, player.sim);
    let ending = player.play(|sim, step, status| {
        let events = sim.take_events();
        tick_log.step(sim, step, status, &events)
    })?;
    let out = tick_log.finish(player.sim)?;
    if let Ok(last) = ending.last {
        let is_stopped = matches!(player.length, Length::Replay(_)) && ending.state() == RunState::Stopped;
        let (count, seconds) = (player.sim.run().tree().ticks(), player.sim.now().as_secs_f64());
        write!(
            out,
            "{} after {count} tick{} and {seconds:.3} s",
            if is_stopped { ending.state().as_str() } else { name(last) },
            if count == 1 { "" } else { "s" }
        )?;
        match &ending.cause {
            Some((_, cause)) => writeln!(out, ": {}", printable(cause)),
            None if last == Some(Status::Running) && matches!(player.length, Length::Until(..)) => {
                writeln!(out, "; --ticks sets a longer run")
            }
            None if ending.is_cut_off => {
                writeln!(out, "; the replay ends before the run does")
            }
            None => writeln!(out),
        }?;
    }
    Ok(ending)
}
