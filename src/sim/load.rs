//! Loads a tree for a rehearsal.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::Sim;
use super::context::SimContext;
use super::outcomes::{AnswerList, Outcomes};
use super::scripted::Scripted;
use super::stubbing::Stubbing;
use super::world::World;
use crate::blackboard::Scope;
use crate::executor::Run;
use crate::load::Loader;
use crate::names;
use crate::source::{Diagnostic, Diagnostics, Severity};
use crate::tree::Category;
use crate::worker::Tracker;
use crate::yaml::Error;

impl Sim {
    /// Loads `tree`, whose leaves do as `outcomes` says. With `record`, their events are kept for
    /// [`take_events`](Self::take_events).
    pub fn load(
        loader: &Loader,
        tree: &str,
        outcomes: &Outcomes,
        period: Duration,
        record: bool,
    ) -> Result<Self, Diagnostics> {
        let written = outcomes.written();
        let loader = loader.clone().supplied_keys(written.iter().map(|(key, _)| key.clone()));
        let context = SimContext::new(Box::new(Scripted::new(outcomes)), record);
        let (mut sim, mut used) = Self::with_stubs(&loader, tree, outcomes, context, period)?;
        let (outline, blame) = (sim.run.outline().clone(), |error| outcomes.file.diagnostics(&error));
        let has_scripted_leaf =
            !used.is_empty() || !sim.played.is_empty() || outcomes.scripts.contains_key("*");
        used.retain(|index| matches!(outcomes.scripts[*index].script, AnswerList::Letters { .. }));
        let (world, unscripted) =
            Scripted::bind(outcomes, &outline, sim.stubs(), &mut used).map_err(blame)?;
        *sim.context.world.lock() = Box::new(world);
        for (index, (name, outcome)) in outcomes.scripts.iter().enumerate() {
            if !used.contains(&index) && name != "*" && !outcome.is_optional {
                let message = match names::nodes(&outline, name).next() {
                    Some(_) => format!("`{name}` is no leaf or subtree that this can script"),
                    None => names::unmatched(&outline, name) + &sim.stub_hint(name),
                };
                let error = Error { offset: outcome.offset, message };
                let is_harmless =
                    !has_scripted_leaf && !outcomes.has_defaults && names::near(&outline, name).is_none();
                sim.unmatched.push((outcomes.file.blame(&error), is_harmless));
            }
        }
        for (key, offset) in written {
            if let Err(message) = names::scopes(&outline, &key) {
                sim.unmatched.push((outcomes.file.blame(&Error { offset, message }), false));
            }
        }
        sim.unscripted = unscripted;
        match sim
            .unscripted
            .iter()
            .find(|_| !outcomes.has_defaults && !loader.allows_unknown() && sim.unmatched.is_empty())
        {
            Some(node) => Err(Diagnostics(vec![Diagnostic::error(format!(
                "{} has no outcomes",
                outline.locate(*node)
            ))])),
            None => Ok(sim),
        }
    }

    /// Loads `tree`, for whose leaves `world` answers. With `record`, their events and the
    /// [`transcript`](Self::transcript) are kept.
    pub fn with_world(
        loader: &Loader,
        tree: &str,
        world: impl World,
        period: Duration,
        record: bool,
    ) -> Result<Self, Diagnostics> {
        let (seed, mut context) = (world.seed(), SimContext::new(Box::new(world), record));
        let transcript = context.transcript.get_mut();
        (transcript.is_kept, transcript.seed) = (true, seed);
        let mut sim = Self::with_stubs(loader, tree, &Outcomes::default(), context, period)?.0;
        sim.tree_mut().blackboard_mut().surroundings.seed = seed;
        Ok(sim)
    }

    /// The names in the outcomes that match no node. Each is an error, unless the tree has nothing that it could mean.
    pub fn unmatched(&self) -> Diagnostics {
        let diagnostic = |(message, is_harmless): &(String, bool)| {
            let mut diagnostic = Diagnostic::error(message.clone());
            diagnostic.severity = if *is_harmless { Severity::Warning } else { Severity::Error };
            diagnostic
        };
        Diagnostics(self.unmatched.iter().map(diagnostic).collect())
    }

    /// Says where else an unmatched name may be, since the outline lacks the nodes of a stubbed subtree.
    fn stub_hint(&self, name: &str) -> String {
        let stub = self.stubs().find(|leaf| leaf.category == Category::SubTree);
        stub.filter(|_| names::near(self.run.outline(), name).is_none())
            .map(|stub| format!("; `{}` is stubbed whole, so no node in it runs", stub.name))
            .unwrap_or_default()
    }

    /// Also gives the outcomes whose names some element has.
    fn with_stubs(
        loader: &Loader,
        tree: &str,
        outcomes: &Outcomes,
        context: SimContext,
        period: Duration,
    ) -> Result<(Self, FxHashSet<usize>), Diagnostics> {
        let context = Arc::new(context);
        let timeouts = loader.timeouts;
        let stubbing = Stubbing {
            outcomes,
            context: &context,
            timeouts,
            named: Default::default(),
            played: Default::default(),
        };
        let mut loaded = loader.rehearse(tree, &stubbing)?;
        let (named, played) = (stubbing.named.into_inner(), stubbing.played.into_inner());
        let blackboard = loaded.tree.blackboard_mut();
        let inner = blackboard.entries().filter(|(scope, key, _)| *scope == Scope::ROOT && key.contains('/'));
        for (key, value) in inner.map(|(_, key, value)| (key.clone(), value.clone())).collect::<Vec<_>>() {
            let slot = blackboard.resolve(Scope::ROOT, &key);
            blackboard.unset(slot);
            for slot in names::slots(&loaded.outline, blackboard, &key) {
                let refusal =
                    |cause| Diagnostics(vec![Diagnostic::error(format!("cannot set `{key}`: {cause}"))]);
                blackboard.set(slot, value.clone()).map_err(refusal)?;
            }
        }
        let (tracker, zero) = (Tracker::on_virtual_time(), Duration::ZERO);
        let is_tracked = played.iter().any(|leaf| leaf.is_worker)
            || loaded.outline.nodes.iter().any(|node| node.id == "Finally");
        let sim = Self {
            is_tracked,
            is_woken: false,
            warnings: std::mem::take(&mut loaded.warnings),
            run: Run::tracked_by(tracker.clone(), loaded, timeouts.halt),
            is_plain: played.is_empty() && !context.record,
            unmatched: Vec::new(),
            unscripted: Vec::new(),
            tracker,
            played,
            context,
            period,
            now: zero,
            next: zero,
            due: period,
        };
        Ok((sim, named))
    }
}
