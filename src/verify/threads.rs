//! Does tasks ahead of their turn, on threads that each have a machine of their own.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Builder, JoinHandle};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::graph::StateInfo;
use super::limits::Meter;
use super::machine::Machine;
use super::store::Lists;
use super::task::{Expansion, Task};
use crate::blackboard::{Text, UnknownUses};
use crate::choice::Branches;

/// What a task has found, and what else it would have left in the graph's own machine and thread.
pub(super) struct Finished {
    pub expansion: Expansion,
    pub branches: Branches,
    pub uses: UnknownUses,
    pub causes: FxHashSet<Text>,
}

type Order = (Task, (Lists, Vec<StateInfo>), Sender<Finished>);

pub(super) struct Threads {
    /// `None` ends a thread.
    orders: Sender<Option<Order>>,
    handles: Vec<JoinHandle<()>>,
    pub machines: Vec<Arc<Mutex<Machine>>>,
}

impl Threads {
    pub fn new(machines: impl Iterator<Item = Machine>, meter: &Meter) -> Self {
        let (orders, queue) = channel();
        let queue = Arc::new(Mutex::new(queue));
        let machines = Vec::from_iter(machines.map(Mutex::new).map(Arc::new));
        let spawn = |machine: Arc<_>| {
            let (queue, meter) = (queue.clone(), meter.silent());
            let builder = Builder::new().name("bt_verify".into()).stack_size(8 << 20);
            builder.spawn(move || work(&machine, &queue, meter())).ok()
        };
        Self { orders, handles: machines.iter().cloned().filter_map(spawn).collect(), machines }
    }

    /// The result never comes if only the graph's own machine can do the task.
    pub fn start(&self, task: Task, states: (Lists, Vec<StateInfo>)) -> Receiver<Finished> {
        let (reply, result) = channel();
        let _ = self.orders.send(Some((task, states, reply)));
        result
    }
}

fn work(machine: &Mutex<Machine>, queue: &Mutex<Receiver<Option<Order>>>, mut meter: Meter) {
    while let Some((task, states, reply)) = { queue.lock().recv().ok().flatten() } {
        let mut machine = machine.lock();
        let mut branches = machine.branches();
        let expansion = task.run(&states, &mut machine, &mut branches, &mut meter);
        if !machine.is_replaceable(&branches) {
            return;
        }
        let (uses, causes) = (UnknownUses::take(), std::mem::take(&mut machine.causes));
        let _ = reply.send(Finished { expansion, branches, uses, causes });
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.handles.iter().for_each(|_| _ = self.orders.send(None));
        self.handles.drain(..).for_each(|handle| _ = handle.join());
    }
}
