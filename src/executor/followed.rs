//! Hands a few entries to another thread as they change.

use tokio::sync::watch;

use super::run::Run;
use crate::blackboard::{Scope, Slot, Text, Value};

pub(super) struct Followed {
    keys: Vec<Text>,
    /// They are resolved at the first update.
    slots: Vec<Slot>,
    /// How often the entries had been written at the last update.
    writes: u64,
    values: watch::Sender<Vec<Option<Value>>>,
}

impl Followed {
    pub fn new(keys: Vec<Text>) -> (Self, watch::Receiver<Vec<Option<Value>>>) {
        let (values, receiver) = watch::channel(vec![None; keys.len()]);
        (Self { keys, slots: Vec::new(), writes: 0, values }, receiver)
    }

    pub fn update(&mut self, run: &mut Run) {
        let blackboard = run.tree_mut().blackboard_mut();
        self.slots.extend(self.keys.drain(..).map(|key| blackboard.resolve(Scope::ROOT, &key)));
        let writes = self.slots.iter().map(|&slot| blackboard.writes(slot)).sum();
        if std::mem::replace(&mut self.writes, writes) != writes {
            self.values.send_replace(self.slots.iter().map(|&slot| blackboard.get(slot).cloned()).collect());
        }
    }
}
