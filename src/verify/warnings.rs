//! Words in a tree that are legal but likely misspelt, so that a proof would be about something else.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::Problem;
use crate::blackboard::Text;
use crate::catalog::answer::OUTCOMES;
use crate::names;
use crate::rules::{Judge, Rule};
use crate::sim::{Sim, Stub};
use crate::text::{nearest, printable};
use crate::tree::NodeId;

/// The load's warnings and these, ready to be printed.
pub(super) fn all(problem: &Problem, sim: &mut Sim) -> Vec<String> {
    let own = [never_live(problem, sim), undeclared_leaves(problem, sim), misspelt_outcomes(problem, sim)];
    let own = own.into_iter().flatten();
    let own = own.map(|warning| format!("warning: {}", printable(&warning)));
    sim.warnings().0.iter().map(ToString::to_string).chain(own).collect()
}

/// One for each use of `live` that cannot be true.
fn never_live(problem: &Problem, sim: &mut Sim) -> Vec<String> {
    let judge = Judge::new(&problem.rules.rules, sim.tree_mut());
    let warning =
        |(rule, nodes): (&Rule, _)| Some(format!("the rule `{}`: {}", rule.name, sim.never_live(nodes)?));
    judge.iter().flat_map(Judge::asked_live).filter_map(warning).collect()
}

/// One for each ID that nothing declares, unless `leaves` names its leaf.
fn undeclared_leaves(problem: &Problem, sim: &Sim) -> Vec<String> {
    let (outline, mut seen) = (sim.run().outline(), FxHashSet::default());
    let is_assumed = |leaf: &Stub| {
        problem.rules.leaves.iter().any(|one| names::closeness(outline, leaf.node, &one.name).is_some())
    };
    let id = |leaf: &Stub| &outline.nodes[leaf.node.index()].id;
    let mut leaves: Vec<_> = sim.stubs().filter(|leaf| !leaf.is_declared && !is_assumed(leaf)).collect();
    leaves.retain(|leaf| seen.insert(id(leaf)));
    let known = if leaves.is_empty() { String::new() } else { problem.loader.node_ids().unwrap_or_default() };
    let warning = |leaf: &Stub| {
        let hint = nearest(id(leaf), known.lines()).map(|near| format!("; did you mean `{near}`?"));
        let (place, id, hint) = (outline.locate(leaf.node), id(leaf), hint.unwrap_or_default());
        format!("{place}: nothing declares `{id}`, so it is taken to give any result{hint}")
    };
    leaves.into_iter().map(warning).collect()
}

/// One for each string that is nearly an outcome, in a node or a rule that mentions the key of one.
fn misspelt_outcomes(problem: &Problem, sim: &Sim) -> Vec<String> {
    let (outline, keys) = (sim.run().outline(), outcome_keys(sim));
    let mut warnings = Vec::new();
    let mut look = |place: &dyn Fn() -> String, scripts: Vec<&Text>, cases: Vec<&str>| {
        let mut words =
            scripts.iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        if !words.any(|word| keys.contains(word)) {
            return;
        }
        let strings = scripts.iter().flat_map(|text| text.split(['\'', '"']).skip(1).step_by(2));
        for string in
            strings.chain(cases).filter(|string| !OUTCOMES.contains(string) && !string.contains(' '))
        {
            let warning = |near| format!("{}: `{string}` is no outcome; did you mean `{near}`?", place());
            warnings.extend(nearest(string, OUTCOMES).map(warning));
        }
    };
    for (node, info) in (0..).map(NodeId).zip(&outline.nodes).filter(|_| !keys.is_empty()) {
        let cases = info.attributes.iter().filter(|(name, _)| name.starts_with("case_"));
        let scripts = info.attributes.iter().map(|(_, text)| text);
        look(&|| outline.locate(node), scripts.collect(), cases.map(|(_, text)| text.as_str()).collect());
    }
    for rule in &problem.rules.rules {
        // Most strings in a rule name nodes.
        let is_node = |part: &str| names::nodes(outline, part).next().is_some();
        let strip = |text: &&Text| {
            text.split('\'')
                .map(|part| if is_node(part) { "" } else { part })
                .collect::<Vec<_>>()
                .join("'")
                .into()
        };
        let scripts: Vec<Text> = rule.scripts().iter().filter(|_| !keys.is_empty()).map(strip).collect();
        look(&|| format!("the rule `{}`", rule.name), scripts.iter().collect(), Vec::new());
    }
    warnings
}

/// Each name, in any scope, of an entry that a port `outcome` writes.
fn outcome_keys(sim: &Sim) -> IndexSet<&str> {
    let nodes = &sim.run().outline().nodes;
    let tellers =
        sim.stubs().filter(|leaf| leaf.tells_outcome).flat_map(|leaf| &nodes[leaf.node.index()].entries);
    let entries: Vec<_> = tellers.filter(|(port, _)| port == "outcome").map(|(_, entry)| entry).collect();
    let uses = nodes.iter().flat_map(|info| &info.entries).filter(|(_, entry)| entries.contains(&entry));
    uses.flat_map(|(port, (_, key))| [port.as_str(), key.as_str()]).collect()
}
