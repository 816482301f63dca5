//! Leaves that are written as one closure, with their ports known by name.

use std::ops::Deref;
use std::sync::Arc;

use super::{Built, Direction, Fault, Kind, Port, Registry, Spec};
use crate::blackboard::{FromValue, Text, Value};
use crate::tree::{Failure, Input, Leaf, LeafContext, Output, Status};
use crate::worker::{Action, Job, Outcome, Work, runtime};

impl Registry {
    /// Adds a leaf that finishes within its tick: true is SUCCESS. It must not block.
    pub fn instant<F>(&mut self, id: &str, ports: impl IntoIterator<Item = Port>, body: F) -> &mut Self
    where
        F: Fn(&mut Ports) -> Result<bool, Failure> + Send + Sync + 'static,
    {
        let (ports, body) = (Vec::from_iter(ports), Arc::new(body));
        self.add(Kind::action(id, ports.clone(), move |spec| {
            Ok(Built::leaf(Instant(wire(&ports, spec)?, body.clone())))
        }))
    }

    /// Adds a leaf that runs on a pooled thread, and may block. When it is halted it should return soon:
    /// see [`Job::wait_for_halt`] and [`Job::is_halted`].
    pub fn threaded<F>(&mut self, id: &str, ports: impl IntoIterator<Item = Port>, body: F) -> &mut Self
    where
        F: Fn(&Call) -> Outcome + Send + Sync + 'static,
    {
        self.worker(id, ports, body, |body, wires, inputs| {
            Work::threaded(move |job| body(&Call { job: job.clone(), wires, inputs }))
        })
    }

    /// Adds a leaf that runs as a tokio task. When it is halted it should return soon: see [`Job::halted`].
    pub fn task<F, T>(&mut self, id: &str, ports: impl IntoIterator<Item = Port>, body: F) -> &mut Self
    where
        F: Fn(Call) -> T + Send + Sync + 'static,
        T: Future<Output = Outcome> + Send + 'static,
    {
        self.worker(id, ports, body, |body, wires, inputs| {
            Work::task(runtime(), move |job| body(Call { job, wires, inputs }))
        })
    }

    fn worker<F>(
        &mut self,
        id: &str,
        ports: impl IntoIterator<Item = Port>,
        body: F,
        plan: Plan<F>,
    ) -> &mut Self
    where
        F: Send + Sync + 'static,
    {
        let (ports, body) = (Vec::from_iter(ports), Arc::new(body));
        let kind = Kind::action(id, ports.clone(), move |spec| {
            let wires = wire(&ports, spec)?;
            spec.worker(Worker { wires, body: body.clone(), plan })
        });
        self.add(kind.with_worker_ports())
    }
}

/// One port of one instance.
struct Wire {
    name: Text,
    input: Option<Input<Value>>,
    output: Output,
}

type Wires = Arc<[Wire]>;

fn wire(ports: &[Port], spec: &mut Spec) -> Result<Wires, Fault> {
    let wire = |port: &Port| {
        let input = if port.direction == Direction::Output { None } else { spec.optional(&port.name)? };
        let output =
            if port.direction == Direction::Input { Output::default() } else { spec.output(&port.name) };
        Ok(Wire { name: port.name.clone(), input, output })
    };
    ports.iter().map(wire).collect()
}

fn find(wires: &[Wire], port: &str) -> Result<usize, Failure> {
    wires
        .iter()
        .position(|wire| wire.name == port)
        .ok_or_else(|| format_args!("the leaf has no port `{port}`").into())
}

fn convert<T: FromValue>(port: &str, value: Option<&Value>) -> Result<T, Failure> {
    let value = value.ok_or_else(|| format!("the port `{port}` has no value"))?;
    T::from_value(value).map_err(|cause| format_args!("the port `{port}`: {cause}").into())
}

/// The ports of an instant leaf, during its tick.
pub struct Ports<'a, 'b> {
    wires: &'a [Wire],
    cx: &'a mut LeafContext<'b>,
}

impl Ports<'_, '_> {
    /// Reads an input.
    pub fn get<T: FromValue>(&mut self, port: &str) -> Result<T, Failure> {
        convert(
            port,
            self.wires[find(self.wires, port)?]
                .input
                .as_ref()
                .and_then(|input| input.peek(self.cx.blackboard())),
        )
    }

    /// Writes an output.
    pub fn set(&mut self, port: &str, value: impl Into<Value>) -> Result<(), Failure> {
        Ok(self.cx.set(self.wires[find(self.wires, port)?].output, value)?)
    }
}

struct Instant<F>(Wires, Arc<F>);

impl<F: Fn(&mut Ports) -> Result<bool, Failure> + Send + Sync + 'static> Leaf for Instant<F> {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        (self.1)(&mut Ports { wires: &self.0, cx }).map(Status::from)
    }
}

/// One run of a threaded or async leaf: its ports, and through `Deref` its [`Job`].
pub struct Call {
    job: Job,
    wires: Wires,
    inputs: Vec<Option<Value>>,
}

impl Call {
    /// Reads an input, as it was at the tick that started the leaf.
    pub fn get<T: FromValue>(&self, port: &str) -> Result<T, Failure> {
        convert(port, self.inputs[find(&self.wires, port)?].as_ref())
    }

    /// Sets an output. It is written when the leaf finishes, and not at all if it is halted.
    pub fn set(&self, port: &str, value: impl Into<Value>) -> Result<(), Failure> {
        find(&self.wires, port).map(|index| self.job.output(self.wires[index].output, value))
    }

    /// Sets an output that is written at the next tick, while the leaf goes on.
    pub fn progress(&self, port: &str, value: impl Into<Value>) -> Result<(), Failure> {
        find(&self.wires, port).map(|index| self.job.feedback(self.wires[index].output, value))
    }
}

impl Deref for Call {
    type Target = Job;

    fn deref(&self) -> &Job {
        &self.job
    }
}

type Plan<F> = fn(Arc<F>, Wires, Vec<Option<Value>>) -> Work;

struct Worker<F> {
    wires: Wires,
    body: Arc<F>,
    plan: Plan<F>,
}

impl<F: Send + Sync + 'static> Action for Worker<F> {
    fn prepare(&mut self, cx: &mut LeafContext) -> Result<Work, Failure> {
        let read = |wire: &Wire| wire.input.as_ref()?.peek(cx.blackboard()).cloned();
        Ok((self.plan)(self.body.clone(), self.wires.clone(), self.wires.iter().map(read).collect()))
    }
}
