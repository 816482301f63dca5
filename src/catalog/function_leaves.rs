//! Leaves that are written as one function, with their ports known by name.

use std::ops::Deref;
use std::sync::Arc;

use super::built::Built;
use super::kind::Kind;
use super::port::{Direction, Port};
use super::registry::Registry;
use super::spec::Spec;
use crate::blackboard::{FromValue, Text, Value};
use crate::source::Fault;
use crate::tree::{Failure, Input, Leaf, LeafContext, Output, State, Status};
use crate::worker::{Action, Job, Outcome, Work, runtime};

impl Registry {
    /// Adds a leaf that finishes within its tick: true is SUCCESS. It must not block.
    pub fn instant<F>(&mut self, id: &str, ports: impl IntoIterator<Item = Port>, body: F) -> &mut Self
    where
        F: Fn(&mut Ports) -> Result<bool, Failure> + Send + Sync + 'static,
    {
        let (ports, body) = (Vec::from_iter(ports), Arc::new(body));
        self.add(Kind::action(id, ports.clone(), move |spec| {
            Ok(Built::leaf(InstantLeaf(bind(&ports, spec)?, body.clone())))
        }))
    }

    /// Adds a leaf that runs on a pooled thread, and may block. When it is halted it should return soon:
    /// see [`Job::wait_for_halt`] and [`Job::is_halted`].
    pub fn threaded<F>(&mut self, id: &str, ports: impl IntoIterator<Item = Port>, body: F) -> &mut Self
    where
        F: Fn(&Call) -> Outcome + Send + Sync + 'static,
    {
        self.worker(id, ports, body, |body, bound, inputs| {
            Work::threaded(move |job| body(&Call { job: job.clone(), bound, inputs }))
        })
    }

    /// Adds a leaf that runs as a tokio task. When it is halted it should return soon: see [`Job::halted`].
    pub fn task<F, T>(&mut self, id: &str, ports: impl IntoIterator<Item = Port>, body: F) -> &mut Self
    where
        F: Fn(Call) -> T + Send + Sync + 'static,
        T: Future<Output = Outcome> + Send + 'static,
    {
        self.worker(id, ports, body, |body, bound, inputs| {
            Work::task(runtime(), move |job| body(Call { job, bound, inputs }))
        })
    }

    fn worker<F>(
        &mut self,
        id: &str,
        ports: impl IntoIterator<Item = Port>,
        body: F,
        make_work: MakeWork<F>,
    ) -> &mut Self
    where
        F: Send + Sync + 'static,
    {
        let (ports, body) = (Vec::from_iter(ports), Arc::new(body));
        let kind = Kind::action(id, ports.clone(), move |spec| {
            let bound = bind(&ports, spec)?;
            spec.worker(FunctionAction { bound, body: body.clone(), make_work })
        });
        self.add(kind.with_worker_ports())
    }
}

/// One port of one instance.
struct BoundPort {
    name: Text,
    input: Option<Input<Value>>,
    output: Output,
}

type BoundPorts = Arc<[BoundPort]>;

fn bind(ports: &[Port], spec: &mut Spec) -> Result<BoundPorts, Fault> {
    let bind = |port: &Port| {
        let input = if port.direction == Direction::Output { None } else { spec.optional(&port.name)? };
        let output =
            if port.direction == Direction::Input { Output::default() } else { spec.output(&port.name) };
        Ok(BoundPort { name: port.name.clone(), input, output })
    };
    ports.iter().map(bind).collect()
}

fn find(bound: &[BoundPort], port: &str) -> Result<usize, Failure> {
    bound
        .iter()
        .position(|bound| bound.name == port)
        .ok_or_else(|| format_args!("the leaf has no port `{port}`").into())
}

fn convert<T: FromValue>(port: &str, value: Option<&Value>) -> Result<T, Failure> {
    let value = value.ok_or_else(|| format!("the port `{port}` has no value"))?;
    T::from_value(value).map_err(|cause| format_args!("the port `{port}`: {cause}").into())
}

/// The ports of an instant leaf, during its tick.
pub struct Ports<'a, 'b> {
    bound: &'a [BoundPort],
    cx: &'a mut LeafContext<'b>,
}

impl Ports<'_, '_> {
    /// Reads an input.
    pub fn get<T: FromValue>(&mut self, port: &str) -> Result<T, Failure> {
        convert(
            port,
            self.bound[find(self.bound, port)?]
                .input
                .as_ref()
                .and_then(|input| input.peek(self.cx.blackboard())),
        )
    }

    /// Writes an output.
    pub fn set(&mut self, port: &str, value: impl Into<Value>) -> Result<(), Failure> {
        Ok(self.cx.set(self.bound[find(self.bound, port)?].output, value)?)
    }
}

struct InstantLeaf<F>(BoundPorts, Arc<F>);

impl<F: Fn(&mut Ports) -> Result<bool, Failure> + Send + Sync + 'static> Leaf for InstantLeaf<F> {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        (self.1)(&mut Ports { bound: &self.0, cx }).map(Status::from)
    }

    fn state(&mut self, _: &mut State) {}
}

/// One run of a threaded or async leaf: its ports, and through `Deref` its [`Job`].
pub struct Call {
    job: Job,
    bound: BoundPorts,
    inputs: Vec<Option<Value>>,
}

impl Call {
    /// Reads an input, as it was at the tick that started the leaf.
    pub fn get<T: FromValue>(&self, port: &str) -> Result<T, Failure> {
        convert(port, self.inputs[find(&self.bound, port)?].as_ref())
    }

    /// Sets an output. It is written when the leaf finishes, and not at all if it is halted.
    pub fn set(&self, port: &str, value: impl Into<Value>) -> Result<(), Failure> {
        find(&self.bound, port).map(|index| self.job.output(self.bound[index].output, value))
    }

    /// Sets an output that is written at the next tick, while the leaf goes on.
    pub fn progress(&self, port: &str, value: impl Into<Value>) -> Result<(), Failure> {
        find(&self.bound, port).map(|index| self.job.feedback(self.bound[index].output, value))
    }
}

impl Deref for Call {
    type Target = Job;

    fn deref(&self) -> &Job {
        &self.job
    }
}

type MakeWork<F> = fn(Arc<F>, BoundPorts, Vec<Option<Value>>) -> Work;

struct FunctionAction<F> {
    bound: BoundPorts,
    body: Arc<F>,
    make_work: MakeWork<F>,
}

impl<F: Send + Sync + 'static> Action for FunctionAction<F> {
    fn prepare(&mut self, cx: &mut LeafContext) -> Result<Work, Failure> {
        let read = |port: &BoundPort| port.input.as_ref()?.peek(cx.blackboard()).cloned();
        let inputs: Vec<_> = self.bound.iter().map(read).collect();
        let (make_work, body, bound) = (self.make_work, self.body.clone(), self.bound.clone());
        Ok(Work::repeatable(move || make_work(body, bound, inputs)))
    }
}
