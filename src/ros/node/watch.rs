//! Connects the terminal view to a running node.

use std::io::Write;
use std::process::ExitCode;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use r2r::std_msgs::msg::String as Json;

use super::endpoints::Endpoints;
use super::viewers::{OUTLINE_QOS, TICKS_QOS};
use super::{Fault, or_complain, ros_context};
use crate::view::{self, OUTLINE_TOPIC, TICKS_TOPIC};

/// How long discovery is given to find all nodes, between looks at the graph.
const DISCOVERY: Duration = Duration::from_millis(700);

/// Shows the live tree of `node` in the terminal. Without a name, it is the only executor that can be found.
pub fn watch(node: Option<String>) -> ExitCode {
    or_complain(show(node))
}

fn show(node: Option<String>) -> Result<ExitCode, Fault> {
    ros_context()?;
    let mut endpoints = Endpoints::new(&format!("_bt_exec_watch_{}", std::process::id()))?;
    let node = match node.map_or_else(|| find(&endpoints), |node| Ok(vec![node]))?.as_slice() {
        [node] => node.trim_end_matches('/').to_owned(),
        several => {
            let _ = writeln!(std::io::stderr(), "Name one of these executors: {}", several.join(", "));
            return Ok(ExitCode::FAILURE);
        }
    };
    let (sender, messages) = mpsc::channel();
    for (topic, qos) in [(OUTLINE_TOPIC, OUTLINE_QOS), (TICKS_TOPIC, TICKS_QOS)] {
        let sender = sender.clone();
        let subscribed = endpoints.subscribe(&format!("{node}/{topic}"), qos, move |Json { data }| {
            // This fails only once the view has ended.
            let _ = sender.send(data);
        });
        subscribed.map_err(|_| format!("`{node}` is not a valid node name"))?;
    }
    let _spinning = endpoints.spin()?;
    view::watch(&node, messages)?;
    Ok(ExitCode::SUCCESS)
}

/// Waits until there is an executor, and lists all that there are.
fn find(endpoints: &Endpoints) -> r2r::Result<Vec<String>> {
    let suffix = format!("/{TICKS_TOPIC}");
    let mut notice = Some("Looking for a running bt_exec...");
    loop {
        thread::sleep(DISCOVERY);
        let topics = endpoints.published_topics()?;
        let mut nodes: Vec<_> =
            topics.iter().filter_map(|topic| Some(topic.strip_suffix(&suffix)?.into())).collect();
        if !nodes.is_empty() {
            nodes.sort();
            return Ok(nodes);
        }
        if let Some(notice) = notice.take() {
            let _ = writeln!(std::io::stderr(), "{notice}");
        }
    }
}
