//! What the rules can see of a state, so that they can be judged without the tree.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::blackboard::{Slot, Value};
use crate::numbering::Numbering;
use crate::rules::{Activity, Facts, Monitor};
use crate::tree::{Event, NodeId, Tree};

struct RuleView {
    /// Each with whether it is untyped text.
    values: Box<[(Option<Value>, bool)]>,
    activities: Box<[bool]>,
}

#[derive(Clone, Default)]
pub(super) struct Views {
    keys: IndexSet<Slot, FxBuildHasher>,
    activities: IndexSet<(Activity, NodeId), FxBuildHasher>,
    /// By bytes that only an equal view has.
    all: Numbering<Vec<u8>, Arc<RuleView>>,
    bytes: Vec<u8>,
}

impl Views {
    pub fn new(monitors: &[Monitor]) -> Self {
        let keys = monitors.iter().flat_map(Monitor::keys).collect();
        Self { keys, activities: monitors.iter().flat_map(Monitor::activities).collect(), ..Self::default() }
    }

    /// The index of the tree's present view.
    pub fn look(&mut self, tree: &Tree) -> u32 {
        let Self { keys, activities, all, bytes } = self;
        let board = tree.blackboard();
        bytes.clear();
        bytes.extend(activities.iter().map(|&(activity, node)| u8::from(tree.is(activity, node))));
        for &slot in &*keys {
            bytes.push(board.get(slot).map_or(2, |_| board.is_untyped(slot).into()));
            board.get(slot).inspect(|value| value.identify(bytes));
        }
        all.number(&bytes[..], || {
            let activities = bytes[..activities.len()].iter().map(|&byte| byte == 1).collect();
            Arc::new(RuleView { values: keys.iter().map(|&slot| tree.key(slot)).collect(), activities })
        })
    }

    /// `events` has a bit for each of the rule's [events](Monitor::events).
    pub fn facts(&self, view: u32, events: u64) -> impl Facts {
        ViewFacts { views: self, view: self.all.all()[view as usize].clone(), events }
    }
}

struct ViewFacts<'a> {
    views: &'a Views,
    view: Arc<RuleView>,
    events: u64,
}

impl Facts for ViewFacts<'_> {
    fn key(&self, slot: Slot) -> (Option<Value>, bool) {
        self.views.keys.get_index_of(&slot).map_or((None, false), |index| self.view.values[index].clone())
    }

    fn is(&self, activity: Activity, node: NodeId) -> bool {
        self.views.activities.get_index_of(&(activity, node)).is_some_and(|index| self.view.activities[index])
    }

    fn has_happened(&self, index: usize, _: Event, _: &[NodeId]) -> bool {
        self.events >> index & 1 == 1
    }
}
