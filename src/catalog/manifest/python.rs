//! A manifest's node that stands for a Python function.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::NodeDeclaration;
use super::ports::check;
use crate::blackboard::{Excerpt, Text, Value};
use crate::catalog::built::Built;
use crate::catalog::kind::Kind;
use crate::catalog::port::{Direction, Port};
use crate::catalog::spec::Spec;
use crate::python::{Function, HALT, ImportError, Signature};
use crate::source::{Fault, Faults, Place};
use crate::tree::{Failure, Input, LeafContext, Output};
use crate::worker::{Action, EventKind, Host, Job, Work};

pub(super) fn kind(mut declaration: NodeDeclaration, faults: &mut Faults) -> Result<Kind, Fault> {
    let mut worker_ports = Port::of_workers();
    for port in &mut worker_ports {
        let name = port.name.clone();
        for entry in declaration.others.extract_if(.., |entry| entry.name == name) {
            check(&entry, &name, &entry.text()?, port)?;
            port.default = Some(entry.text()?);
        }
    }
    let is_reserved = |name: &Text| name == HALT || worker_ports.iter().any(|port| port.name == *name);
    if let Some(entry) =
        declaration.ports.iter().map(|port| &port.entry).find(|entry| is_reserved(&entry.name))
    {
        return Err(entry.fault(format_args!("`{}` cannot be the name of a Python leaf's port", entry.name)));
    }
    let (body, name) = (&declaration.body, declaration.body.text()?);
    if !name.contains('.') || name.split('.').any(|part| part.is_empty() || part.contains(['/', ' '])) {
        return Err(body.fault(format_args!("expected `module.function`, found `{name:.100}`")));
    }
    let file = std::path::absolute(faults.sources[body.place.source].name.as_str())
        .map_err(|cause| body.fault(cause))?;
    let ports = declaration.plain_ports("", faults);
    let outputs =
        ports.iter().filter(|port| port.direction != Direction::Input).map(|port| port.name.clone());
    let function = Function::new(name, file.parent().unwrap_or(Path::new("")).into(), outputs.collect());
    let leaf = PythonKind {
        function: function.into(),
        ports: ports.clone(),
        place: body.place,
        signature: OnceLock::new(),
    };
    Ok(Kind::action(&declaration.id.name, ports.into_iter().chain(worker_ports), move |spec| {
        leaf.build(spec)
    }))
}

struct PythonKind {
    function: Arc<Function>,
    ports: Vec<Port>,
    place: Place,
    /// Known from the first use on. The kind lasts for one load.
    signature: OnceLock<Result<Signature, ImportError>>,
}

impl PythonKind {
    fn build(&self, spec: &mut Spec) -> Result<Built, Fault> {
        if !spec.is_checked() {
            return Ok(Built::placeholder().working());
        }
        let fault = |cause| Fault::at(self.place, format_args!("`{}`: {cause}", self.function.name));
        match self.signature.get_or_init(|| self.function.import(spec.will_run())) {
            Ok(signature) => self.check(signature, spec),
            Err(cause @ ImportError::NoPython(_)) if !spec.is_in_main_tree() => spec.warn(fault(cause)),
            Err(cause) => return Err(fault(cause)),
        }
        if !spec.is_in_main_tree() {
            return Ok(Built::placeholder().working());
        }
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for port in &self.ports {
            let input = match spec.optional(&port.name)?.filter(|_| port.direction != Direction::Output) {
                Some(Input::Literal(Value::Text(text))) => Some(Input::Literal(port.literal(&text))),
                other => other,
            };
            inputs.extend(input.map(|input| (port.clone(), input)));
            outputs.extend(
                (port.direction != Direction::Input).then(|| (port.name.clone(), spec.output(&port.name))),
            );
        }
        let (function, halt_timeout) = (self.function.clone(), spec.constant("halt_timeout")?);
        spec.worker(PythonLeaf { function, inputs, outputs: outputs.into(), halt_timeout })
    }

    /// Compares the function's arguments with the ports, and with those that this use gives.
    fn check(&self, Signature { arguments, required, takes_any }: &Signature, spec: &mut Spec) {
        let function = &self.function.name;
        let inputs =
            || self.ports.iter().filter(|port| port.direction != Direction::Output).map(|port| &port.name);
        let unknown: Vec<_> =
            inputs().filter(|port| !takes_any && !arguments.contains(&port.to_string())).collect();
        for port in &unknown {
            let fault = Fault::at(self.place, format_args!("`{function}` has no argument `{port}`"));
            spec.report(fault.suggest(port, arguments));
        }
        for argument in required.iter().filter(|argument| *argument != HALT && unknown.is_empty()) {
            if !inputs().any(|port| port == argument) {
                let message =
                    format_args!("`{function}` needs the argument `{argument}`, which is no input port");
                spec.report(Fault::at(self.place, message));
            } else if spec.text(argument).is_none() {
                spec.report(spec.fault("", format_args!("`{}` needs the port `{argument}`", spec.id())));
            }
        }
    }
}

struct PythonLeaf {
    function: Arc<Function>,
    inputs: Vec<(Port, Input<Value>)>,
    outputs: Arc<[(Text, Output)]>,
    halt_timeout: Option<Duration>,
}

impl Action for PythonLeaf {
    fn prepare(&mut self, cx: &mut LeafContext) -> Result<Work, Failure> {
        let mut inputs = Vec::with_capacity(self.inputs.len());
        for (port, input) in &self.inputs {
            match cx.get(input) {
                Ok(value) => inputs.push((port.name.clone(), port.value_type.convert(value)?)),
                // The function may be the first to write the entry, and have a default for it until then.
                Err(_) if port.direction == Direction::InOut => {}
                Err(cause) => return Err(cause.into()),
            }
        }
        let (function, outputs) = (self.function.clone(), self.outputs.clone());
        let halt_timeout = self.halt_timeout.unwrap_or(cx.host::<Host>()?.halt_timeout);
        let inputs = Value::mapping(inputs);
        let call = move |job: &Job| {
            job.add_event(EventKind::Request, || (function.name.clone(), Some(Excerpt::of(inputs.clone()))));
            let reply = function.call(&inputs, job, halt_timeout);
            job.add_event(EventKind::Reply, || match &reply {
                Ok(values) => ("answered".into(), Some(Excerpt::of(Value::mapping(values.clone())))),
                Err(failure) => (failure.reason().clone(), None),
            });
            for (name, value) in reply? {
                if let Some((_, output)) = outputs.iter().find(|(port, _)| *port == name) {
                    job.output(*output, value);
                }
            }
            Ok(())
        };
        Ok(Work::repeatable(move || Work::threaded(call)))
    }
}
