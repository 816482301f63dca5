//! Gives a running tree a new input, without halting the goals that can be updated.
//!
//! That is safe only where it is known what has been made from the old input. So it is done for one shape of tree: a
//! running PipelineSequence with one stage that reads the input, and leaves that update their goals from what that
//! stage writes. In any other case, and if the tree leaves that shape before the stage has succeeded, the run must end.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use tokio::sync::oneshot;

use super::run::Run;
use crate::blackboard::{Scope, Slot, Text, Value};
use crate::tree::{Category, NodeId};

/// See [`Executor::amend`](super::Executor::amend).
pub(super) struct Amend {
    /// The number of the run's permit.
    pub permit: u64,
    pub input: (Text, Value),
    pub others: Vec<(Text, Value)>,
    /// It is dropped if the tree does not take the input up.
    pub reply: oneshot::Sender<()>,
}

impl Amend {
    fn slot(&self, run: &mut Run) -> Slot {
        run.tree_mut().blackboard_mut().resolve(Scope::ROOT, &self.input.0)
    }
}

/// The amendment that a run is taking up, if there is one.
#[derive(Default)]
pub(super) struct Amendments(Option<(Plan, oneshot::Sender<()>)>);

/// What must happen before the tree works for the new input alone.
struct Plan {
    /// The leaves that update their goals. They must run throughout.
    followers: Vec<NodeId>,
    /// `None` if they alone read the input.
    stage: Option<AmendedStage>,
}

/// It must succeed, after one of its `readers` has, and after one of its `outputs` has been written.
struct AmendedStage {
    root: NodeId,
    readers: Vec<NodeId>,
    has_read: bool,
    /// The entries that the followers read, with their counts of writes.
    outputs: Vec<(Slot, u64)>,
}

impl Amendments {
    /// Takes up those of `amends` that need not wait. Returns false if the run must end instead.
    #[inline]
    pub fn begin(&mut self, amends: &mut Vec<Amend>, run: &mut Run) -> bool {
        match amends.as_slice() {
            [] => true,
            [only] if self.0.is_none() && Plan::is_near(only.slot(run), run) => true,
            _ => amends.drain(..).all(|amend| self.begin_one(amend, run)),
        }
    }

    /// Writes the entries and resets the stage.
    fn begin_one(&mut self, amend: Amend, run: &mut Run) -> bool {
        let plan = match run.tree().is_running(NodeId(0)) {
            true => Plan::of(amend.slot(run), run, |node| run.tree().is_running(node)),
            // Before the first tick, nothing has been made from the old input.
            false => Some(Plan { followers: Vec::new(), stage: None }),
        };
        let Some(mut plan) = plan.filter(|_| self.0.is_none()) else { return false };
        plan.stage.iter().for_each(|stage| run.reset(stage.root));
        let blackboard = run.tree_mut().blackboard_mut();
        for (output, writes) in plan.stage.iter_mut().flat_map(|stage| &mut stage.outputs) {
            *writes = blackboard.writes(*output);
        }
        self.0 = Some((plan, amend.reply));
        amend.others.into_iter().chain([amend.input]).all(|(key, value)| {
            let slot = blackboard.resolve(Scope::ROOT, &key);
            blackboard.set(slot, value).is_ok()
        })
    }

    /// Whether the tree has been given an input for which it does not yet work alone.
    pub fn is_under_way(&self) -> bool {
        self.0.is_some()
    }

    /// Looks at the tick that has just ended. Returns false if the run must end.
    #[inline]
    pub fn advance(&mut self, run: &Run) -> bool {
        let (Some((plan, _)), tree) = (&mut self.0, run.tree()) else { return true };
        if !plan.followers.iter().all(|&follower| tree.is_running(follower)) {
            return false;
        }
        if let Some(AmendedStage { root, readers, has_read, outputs }) = &mut plan.stage {
            *has_read |= readers.iter().any(|&reader| tree.has_just_succeeded(reader));
            if !tree.has_just_succeeded(*root) {
                return tree.is_running(*root);
            }
            if !*has_read || outputs.iter().all(|&(slot, writes)| tree.blackboard().writes(slot) == writes) {
                return false;
            }
        }
        // Whoever asked may not wait for the answer.
        self.0.take().into_iter().for_each(|(_, reply)| _ = reply.send(()));
        true
    }
}

impl Plan {
    /// Whether there will be one as soon as the stage, which is at work, has started its followers. To start the tree
    /// again meanwhile would let a stream of inputs keep it from ever getting there.
    fn is_near(input: Slot, run: &Run) -> bool {
        let is_running = |node: &NodeId| run.tree().is_running(*node);
        Self::of(input, run, |_| true).is_some_and(|Self { followers, stage }| {
            !followers.iter().any(is_running)
                && stage.is_some_and(|stage| stage.readers.iter().any(is_running))
        })
    }

    /// Only a leaf that `may_follow` counts as a follower.
    fn of(input: Slot, run: &Run, may_follow: impl Fn(NodeId) -> bool) -> Option<Self> {
        let (keys, outline, tree) = (&run.keys, run.outline(), run.tree());
        let whole = |slot| tree.blackboard().outermost(slot);
        let info = |node: NodeId| &outline.nodes[node.index()];
        let writers: FxHashSet<_> = keys.writers.iter().map(|&(_, node)| node).collect();
        // A node that only tests an entry carries nothing of it onwards.
        let readers_of = |slots: &FxHashSet<Slot>| -> BTreeSet<NodeId> {
            let readers = keys.readers.iter().filter(|(slot, _)| slots.contains(&whole(*slot)));
            let acts = |node: &NodeId| info(*node).category == Category::Action || writers.contains(node);
            readers.map(|&(_, node)| node).filter(acts).collect()
        };
        let is_follower = |node: &NodeId| keys.updating.contains(node) && may_follow(*node);

        let mut derived = FxHashSet::from_iter([whole(input)]);
        let direct: Vec<_> = readers_of(&derived).into_iter().filter(|node| !is_follower(node)).collect();
        let is_stage = |node: &NodeId| {
            info(*node)
                .parent
                .is_some_and(|above| info(above).id == "PipelineSequence" && tree.is_running(above))
        };
        let root = direct
            .first()
            .and_then(|&first| std::iter::successors(Some(first), |&node| info(node).parent).find(is_stage));
        let is_inside = |node: &NodeId| root.is_some_and(|root| outline.is_within(*node, root));
        let readers = loop {
            let (readers, known) = (readers_of(&derived), derived.len());
            let written = keys.writers.iter().filter(|(_, node)| readers.contains(node) && is_inside(node));
            derived.extend(written.map(|&(slot, _)| whole(slot)));
            if derived.len() == known {
                break readers;
            }
        };

        let (followers, others): (Vec<_>, Vec<_>) =
            readers.into_iter().filter(|node| !is_inside(node)).partition(is_follower);
        let (&first, &last) = followers.first().zip(followers.last())?;
        // What comes after the followers has yet to read, unless it runs beside them.
        let has_yet_to_read =
            |&node: &NodeId| node > last && !tree.is_running(node) && tree.fork(node, last).is_none();
        if !others.iter().all(has_yet_to_read) || root.is_some_and(|root| first < root) {
            return None;
        }
        let followed = keys.readers.iter().filter(|(_, node)| followers.contains(node));
        let outputs = followed.map(|&(slot, _)| (whole(slot), 0));
        let outputs = outputs.filter(|(slot, _)| derived.contains(slot)).collect();
        let stage = root.map(|root| AmendedStage { root, readers: direct, has_read: false, outputs });
        Some(Self { followers, stage })
    }
}
