//! The commands that call a running node's services.

use std::io::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use futures::{FutureExt, StreamExt};
use r2r::diagnostic_msgs::msg::DiagnosticArray;
use r2r::rcl_interfaces::msg::{Parameter, ParameterValue};
use r2r::rcl_interfaces::srv::{GetParameters, SetParameters};
use r2r::std_srvs::srv::Trigger;
use r2r::{QosProfile, WrappedServiceTypeSupport};

use super::endpoints::Endpoints;
use super::interventions::{BREAK, FORCE, GET, SET};
use super::watch::executors;
use super::{StartUpError, or_complain, ros_context};
use crate::executor::Acknowledgement;
use crate::operate::Operate;
use crate::text::printable;

/// How long the node may be out of sight. It covers Fast DDS, which announces each process every 3 s.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL_PERIOD: Duration = Duration::from_millis(5);

/// Prints what the executor `node` answers. The exit code is 1 if it refuses, and 2 if it cannot be asked.
pub fn operate(node: &str, command: Operate) -> ExitCode {
    or_complain(ExecutorClient::new(node).and_then(|mut client| {
        let mut code = ExitCode::SUCCESS;
        for answer in client.ask(command)? {
            let (Ok(text) | Err(text)) = &answer;
            let text = text.lines().map(printable).collect::<Vec<_>>().join("\n");
            // The exit code still tells if the output has been closed.
            let _ = if answer.is_ok() {
                writeln!(std::io::stdout(), "{text}")
            } else {
                writeln!(std::io::stderr(), "error: {text}")
            };
            code = if answer.is_ok() { code } else { ExitCode::FAILURE };
        }
        Ok(code)
    }))
}

struct ExecutorClient {
    own: Endpoints,
    node: String,
}

impl ExecutorClient {
    fn new(node: &str) -> Result<Self, StartUpError> {
        ros_context()?;
        let own = Endpoints::new(&format!("_bt_exec_operate_{}", std::process::id()))?;
        Ok(Self { own, node: node.trim_end_matches('/').into() })
    }

    fn ask(&mut self, command: Operate) -> Result<Vec<Acknowledgement>, StartUpError> {
        let flag = |bool_value| ParameterValue { bool_value, ..Default::default() };
        let text = |string_value| ParameterValue { string_value, ..Default::default() };
        Ok(match command {
            Operate::Start => vec![self.trigger("start")?],
            Operate::Stop => vec![self.trigger("stop")?],
            Operate::Pause => vec![self.trigger("pause")?],
            Operate::Resume => vec![self.trigger("resume")?],
            Operate::Step => vec![match self.trigger("step")? {
                Ok(_) => Ok(self.status(|state| !state.starts_with("RUNNING"))?),
                refusal => refusal,
            }],
            Operate::Status => vec![Ok(self.status(|_| true)?)],
            Operate::Break { clear, mut nodes } => {
                nodes.extend(nodes.is_empty().then(|| if clear { "*" } else { "" }.into()));
                let mut answers = self.change(BREAK, nodes.into_iter().map(|node| (node, flag(!clear))))?;
                // Each success lists all breakpoints.
                let listed = answers.iter().rfind(|answer| answer.is_ok()).cloned();
                answers.retain(Result::is_err);
                answers.into_iter().chain(listed).collect()
            }
            Operate::Force { leaf, result } => self.change(FORCE, [(leaf, text(result))])?,
            Operate::Set { key, value } => self.change(SET, [(key, text(value))])?,
            Operate::Get { key } => {
                let request = GetParameters::Request { names: vec![key.unwrap_or_default()] };
                let values = self.call::<GetParameters::Service>(GET, &request)?.values;
                values.into_iter().map(|value| answer(value.type_ != 0, value.string_value)).collect()
            }
        })
    }

    fn trigger(&mut self, service: &str) -> Result<Acknowledgement, StartUpError> {
        let reply = self.call::<Trigger::Service>(service, &Trigger::Request::default())?;
        Ok(answer(reply.success, reply.message))
    }

    fn change(
        &mut self,
        service: &str,
        changes: impl IntoIterator<Item = (String, ParameterValue)>,
    ) -> Result<Vec<Acknowledgement>, StartUpError> {
        let parameters = changes.into_iter().map(|(name, value)| Parameter { name, value }).collect();
        let reply = self.call::<SetParameters::Service>(service, &SetParameters::Request { parameters })?;
        Ok(reply.results.into_iter().map(|result| answer(result.successful, result.reason)).collect())
    }

    fn call<T: WrappedServiceTypeSupport + 'static>(
        &mut self,
        service: &str,
        request: &T::Request,
    ) -> Result<T::Response, StartUpError> {
        let client = self
            .own
            .node()
            .create_client::<T>(&format!("{}/{service}", self.node), QosProfile::services_default());
        let client = client.map_err(|_| format!("`{}` is not a valid node name", self.node))?;
        let is_there = || r2r::Node::is_available(&client);
        self.wait(service, is_there()?, is_there)??;
        Ok(self.wait(service, client.request(request)?, is_there)??)
    }

    /// The run's state once it is `wanted`, and a line for each leaf that is running.
    fn status(&mut self, wanted: impl Fn(&str) -> bool) -> Result<String, StartUpError> {
        // Only a service shows whether the node is still there.
        let client = self.own.node().create_client::<Trigger::Service>(
            &format!("{}/pause", self.node),
            QosProfile::services_default(),
        );
        let client = client.map_err(|_| format!("`{}` is not a valid node name", self.node))?;
        let messages = self
            .own
            .node()
            .subscribe::<DiagnosticArray>(&format!("{}/status", self.node), QosProfile::default())?;
        let mut found = messages.filter(|message| {
            std::future::ready(message.status.first().is_some_and(|run| wanted(&run.message)))
        });
        let status = self
            .wait("status", found.next(), || r2r::Node::is_available(&client))?
            .unwrap_or_default()
            .status;
        let is_leaf = |at: usize| {
            status.get(at + 1).is_none_or(|next| !next.name.starts_with(&format!("{}/", status[at].name)))
        };
        let is_busy =
            |at: usize| ["RUNNING", "HALTING"].iter().any(|state| status[at].message.starts_with(state));
        let shown = (0..status.len()).filter(|&at| {
            at == 0 || (is_leaf(at) && is_busy(at)) || status[at].message.contains(": will be forced")
        });
        let line = |at: usize| {
            format!("{}{} {}", if at == 0 { "" } else { "  " }, status[at].name, status[at].message)
        };
        Ok(shown.map(line).collect::<Vec<_>>().join("\n"))
    }

    /// Spins until `future` is ready, for as long as the node is there. `is_there` completes if it is.
    fn wait<F: Future, P: Future>(
        &mut self,
        name: &str,
        future: F,
        is_there: impl Fn() -> r2r::Result<P>,
    ) -> Result<F::Output, StartUpError> {
        let (mut future, mut probe, mut seen) = (Box::pin(future), Box::pin(is_there()?), Instant::now());
        while seen.elapsed() < PATIENCE {
            self.own.node().spin_once(POLL_PERIOD);
            if let Some(output) = future.as_mut().now_or_never() {
                return Ok(output);
            }
            if probe.as_mut().now_or_never().is_some() {
                (probe, seen) = (Box::pin(is_there()?), Instant::now());
            }
        }
        let (node, others) = (&self.node, executors(&self.own)?);
        Err(match others.join(", ") {
            _ if others.iter().any(|other| other.trim_start_matches('/') == node.trim_start_matches('/')) => {
                format!("{node} does not offer ~/{name}")
            }
            none if none.is_empty() => format!("{node} is not running, and no other executor was found"),
            others => format!("{node} is not running; name one of these with --node: {others}"),
        }
        .into())
    }
}

fn answer(is_ok: bool, text: String) -> Acknowledgement {
    if is_ok { Ok(text) } else { Err(text) }
}
