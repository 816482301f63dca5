//! Judges one run by several rules.

use super::{Claim, Memory, Monitor, Rule};
use crate::blackboard::Text;
use crate::tree::{NodeId, Tree};
use crate::yaml::Error;

struct RuleState {
    rule: Rule,
    monitor: Monitor,
    memory: Memory,
    /// The tick that has settled the rule, or its script's error.
    settled: Option<Result<u64, String>>,
}

/// Follows one run of a tree, and says which rules it breaks.
pub struct Judge(Vec<RuleState>);

impl Judge {
    /// Binds the rules to a tree that has not been ticked. An error's offset is in the text that the rules came from.
    pub fn new(rules: &[Rule], tree: &mut Tree) -> Result<Self, Error> {
        let case = |rule: &Rule| {
            Ok(RuleState {
                rule: rule.clone(),
                monitor: Monitor::new(rule, tree)?,
                memory: Memory::default(),
                settled: None,
            })
        };
        rules.iter().map(case).collect::<Result<_, _>>().map(Self)
    }

    /// For each use of `live`, its rule and the nodes that it means.
    pub(crate) fn asked_live(&self) -> impl Iterator<Item = (&Rule, &[NodeId])> {
        self.0.iter().flat_map(|case| case.monitor.asked_live().map(|nodes| (&case.rule, nodes)))
    }

    /// Is called after each tick, those of cleanups included, and after the halt of a stop.
    /// `is_stopped` says that a stop has come, and `is_over` that nothing more will happen.
    pub fn step(&mut self, tree: &mut Tree, is_stopped: bool, is_over: bool) {
        for case in self.0.iter_mut().filter(|case| case.settled.is_none()) {
            let is_settled = case.monitor.step(&*tree, &mut case.memory, is_stopped, is_over);
            case.settled = is_settled.map(|is_settled| is_settled.then(|| tree.ticks())).transpose();
        }
        tree.clear_events();
    }

    /// The name of each rule that the run has broken so far, with a sentence that says how.
    pub fn broken(&self) -> Vec<(Text, String)> {
        let broken = |RuleState { rule, settled, .. }: &RuleState| {
            let how = match (settled, &rule.claim) {
                (Some(Err(cause)), _) => format!("it cannot be judged: {cause}"),
                (None, Claim::Possible(_)) => "it was true in no tick".to_owned(),
                (None, _) | (_, Claim::Possible(_)) => return None,
                (Some(Ok(tick)), _) => format!("tick {tick} broke that"),
            };
            Some((rule.name.clone(), format!("{rule}, but {how}")))
        };
        self.0.iter().filter_map(broken).collect()
    }
}
