//! Connects the terminal view to a running node.

use std::io::Write;
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use r2r::std_msgs::msg::String as Json;

use super::endpoints::Endpoints;
use super::viewers::{OUTLINE_QOS, TICKS_QOS};
use super::{StartUpError, or_complain, ros_context};
use crate::view::{self, OUTLINE_TOPIC, TICKS_TOPIC, WatchInput};

/// The pause before each look at the graph.
const SEARCH_PERIOD: Duration = Duration::from_millis(700);

/// Shows the live tree of `node` in the terminal. Without a name, it is the only executor that is found at
/// first, and any that is found later is pointed out.
pub fn watch(node: Option<String>) -> ExitCode {
    or_complain(show(node))
}

fn show(node: Option<String>) -> Result<ExitCode, StartUpError> {
    ros_context()?;
    let name = format!("_bt_exec_watch_{}", std::process::id());
    let (sender, messages) = mpsc::channel();
    if let Some(node) = node {
        return follow(&name, node.trim_end_matches('/'), sender, messages);
    }
    let graph = Endpoints::new(&format!("{name}_search"))?;
    let found = wait_for_executors(&graph)?;
    let [node] = found.as_slice() else {
        let _ = writeln!(std::io::stderr(), "Name one of these executors: {}", found.join(", "));
        return Ok(ExitCode::FAILURE);
    };
    sender.send(WatchInput::Notice(format!("Watching {node}")))?;
    thread::scope(|scope| {
        let ((_watching, ended), notices) = (mpsc::channel(), sender.clone());
        scope.spawn(move || report_others(&graph, node, &notices, &ended));
        follow(&name, node, sender, messages)
    })
}

/// Shows `node` through a node of our own, called `name`.
fn follow(
    name: &str,
    node: &str,
    sender: Sender<WatchInput>,
    messages: Receiver<WatchInput>,
) -> Result<ExitCode, StartUpError> {
    let mut endpoints = Endpoints::new(name)?;
    for (topic, qos) in [(OUTLINE_TOPIC, OUTLINE_QOS), (TICKS_TOPIC, TICKS_QOS)] {
        let sender = sender.clone();
        let subscribed = endpoints.subscribe(&format!("{node}/{topic}"), qos, move |Json { data }| {
            // This fails only once the view has ended.
            let _ = sender.send(WatchInput::Json(data));
        });
        subscribed.map_err(|_| format!("`{node}` is not a valid node name"))?;
    }
    thread::scope(|scope| {
        let view = scope.spawn(|| view::watch(node, messages));
        endpoints.spin_until(|| view.is_finished())?;
        view.join().map_err(|_| "the view panicked")?.map_err(StartUpError::from)
    })?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn executors(graph: &Endpoints) -> r2r::Result<Vec<String>> {
    let (topics, suffix) = (graph.published_topics()?, format!("/{TICKS_TOPIC}"));
    let mut nodes: Vec<_> =
        topics.iter().filter_map(|topic| Some(topic.strip_suffix(&suffix)?.into())).collect();
    nodes.sort();
    Ok(nodes)
}

fn wait_for_executors(graph: &Endpoints) -> r2r::Result<Vec<String>> {
    let mut notice = Some("Looking for a running bt_exec...");
    loop {
        thread::sleep(SEARCH_PERIOD);
        let nodes = executors(graph)?;
        if !nodes.is_empty() {
            return Ok(nodes);
        }
        if let Some(notice) = notice.take() {
            let _ = writeln!(std::io::stderr(), "{notice}");
        }
    }
}

/// Discovery is never known to be complete, so the search goes on until the view has `ended`.
fn report_others(graph: &Endpoints, node: &str, notices: &Sender<WatchInput>, ended: &Receiver<()>) {
    let mut known = Vec::new();
    while ended.recv_timeout(SEARCH_PERIOD) == Err(RecvTimeoutError::Timeout) {
        let Ok(mut others) = executors(graph) else { continue };
        others.retain(|other| other != node);
        if others != known {
            known = others;
            let also = if known.is_empty() { "" } else { "; also running: " };
            let _ = notices.send(WatchInput::Notice(format!("Watching {node}{also}{}", known.join(", "))));
        }
    }
}
