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
    /// By words that only an equal view has.
    all: Numbering<Vec<u64>, Arc<RuleView>>,
    words: Vec<u64>,
}

impl Views {
    pub fn new(monitors: &[Monitor]) -> Self {
        let keys = monitors.iter().flat_map(Monitor::keys).collect();
        Self { keys, activities: monitors.iter().flat_map(Monitor::activities).collect(), ..Self::default() }
    }

    /// The index of the tree's present view.
    pub fn look(&mut self, tree: &mut Tree) -> u32 {
        let Self { keys, activities, all, words } = self;
        words.clear();
        words.extend(activities.iter().map(|&(activity, node)| u64::from(tree.is(activity, node))));
        words.extend(keys.iter().map(|&slot| tree.key_code(slot)));
        all.number(&words[..], || {
            let activities = words[..activities.len()].iter().map(|&word| word == 1).collect();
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
