//! Gives each leaf its stub as a tree loads.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::context::SimContext;
use super::outcomes::{AnswerList, Outcomes};
use super::stub::Stub;
use super::world::Manner;
use super::{letters, stub_leaves};
use crate::catalog::{Built, Spec};
use crate::load::{Candidate, DefaultTimeouts, Replaced, Stubs};
use crate::tree::Category;

/// The indices of the manners. The others are those of outcomes that are letters.
const NATURAL: usize = usize::MAX;
const WORKER: usize = NATURAL - Manner::Worker as usize;
const DIRECT: usize = NATURAL - Manner::Direct as usize;

pub(super) struct Stubbing<'a> {
    pub outcomes: &'a Outcomes,
    pub context: &'a Arc<SimContext>,
    pub timeouts: DefaultTimeouts,
    /// The outcomes whose names some element has.
    pub named: RefCell<FxHashSet<usize>>,
    /// In pre-order.
    pub played: RefCell<Vec<Arc<Stub>>>,
}

impl Stubs for Stubbing<'_> {
    fn find(&self, candidate: &Candidate) -> Option<usize> {
        let scripts = &self.outcomes.scripts;
        let named = [candidate.name, candidate.id].map(|name| scripts.get_index_of(name));
        self.named.borrow_mut().extend(named.into_iter().flatten());
        let is_letters = |index: &usize| matches!(scripts[*index].script, AnswerList::Letters { .. });
        named[0].or(named[1]).filter(is_letters).or_else(|| {
            let manner = self.context.world.lock().plays(candidate);
            if let Some(manner) = manner.filter(|_| self.context.record) {
                self.context.transcript.lock().note_stub(candidate, manner);
            }
            let manner = manner.map(|manner| NATURAL - manner as usize);
            manner.or_else(|| {
                scripts.get_index_of("*").filter(|index| !candidate.is_built_in && is_letters(index))
            })
        })
    }

    fn find_whole(&self, candidate: &Candidate) -> Option<usize> {
        let is_direct = self.context.world.lock().plays(candidate) == Some(Manner::Direct);
        is_direct.then(|| self.find(candidate))?
    }

    fn keeps_ports(&self, index: usize) -> bool {
        index >= DIRECT
    }

    fn build(&self, index: usize, replaced: &Replaced, spec: &mut Spec) -> Built {
        if let Some((_, outcome)) = self.outcomes.scripts.get_index(index)
            && let AnswerList::Letters { letters, writes } = &outcome.script
        {
            return letters::build(letters, writes, self.context, spec.name());
        }
        let Some(node) = spec.node_id() else { return Built::placeholder() };
        let is_modelled_action = replaced.category == Category::Action && replaced.is_declared;
        let is_worker =
            replaced.is_worker.unwrap_or(index == WORKER || (index == NATURAL && is_modelled_action));
        let leaf = Arc::new(Stub::new(node, replaced, is_worker, self.timeouts, spec));
        self.played.borrow_mut().push(leaf.clone());
        stub_leaves::build(leaf, self.context.clone(), spec)
    }
}
