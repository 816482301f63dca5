//! Finds a shortest path through the graph that a watcher wants.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::cycles;
use super::graph::StateGraph;
use super::limits::Meter;
use super::watcher::Watcher;
use crate::choice::{Mark, Target};
use crate::rules::Memory;

/// One tick or stop of a path.
#[derive(Clone)]
pub(super) struct TraceStep {
    pub from: u32,
    pub is_stop: bool,
    /// The option that it takes at each choice.
    pub options: Vec<u32>,
}

pub(super) struct Trace {
    pub steps: Vec<TraceStep>,
    /// The steps from this one on are repeated for ever.
    pub repeats_from: Option<usize>,
}

/// A state, or a choice within a step, with what the watcher knows there.
pub(super) struct Vertex {
    pub place: Target,
    memory: Memory,
    /// The vertex and the option that first led to it.
    parent: (u32, u32),
    /// Only those that a wanted cycle could take.
    pub edges: Range<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub to: u32,
    pub option: u32,
    pub label: u32,
}

#[derive(Default)]
pub(super) struct Product {
    pub vertices: Vec<Vertex>,
    pub edges: Vec<Edge>,
    /// The first vertex of each state, and the vertices that are not such a one.
    firsts: Vec<u32>,
    others: FxHashMap<(Target, Memory, u64), u32>,
    has_joins: bool,
    /// The vertices to go on from. Choices, each with what its step has shown so far, come before states, so that a
    /// path's length is its number of steps.
    choices: Vec<(u32, u64)>,
    states: VecDeque<u32>,
}

impl Product {
    fn visit(&mut self, place: Target, memory: Memory, bits: u64, parent: (u32, u32)) -> u32 {
        let new = self.vertices.len() as u32;
        let index = match place {
            Target::End(state) if self.firsts[state as usize] == u32::MAX => {
                self.firsts[state as usize] = new;
                new
            }
            Target::End(state) if self.vertices[self.firsts[state as usize] as usize].memory == memory => {
                self.firsts[state as usize]
            }
            Target::Choice(_) if !self.has_joins => new,
            _ => *self.others.entry((place, memory, bits)).or_insert(new),
        };
        if index == new {
            self.vertices.push(Vertex { place, memory, parent, edges: 0..0 });
            if matches!(place, Target::End(_)) {
                self.states.push_back(new)
            } else {
                self.choices.push((new, bits))
            }
        }
        index
    }

    /// The vertices and options that lead up to and through `last`.
    fn way_to(&self, last: (u32, u32)) -> Vec<(u32, u32)> {
        let parent = |&(vertex, _): &(u32, u32)| (vertex > 0).then(|| self.vertices[vertex as usize].parent);
        let mut way: Vec<_> = std::iter::successors(Some(last), parent).collect();
        way.reverse();
        way
    }

    fn steps(&self, way: &[(u32, u32)]) -> Vec<TraceStep> {
        let mut steps = Vec::<TraceStep>::new();
        for &(vertex, option) in way {
            match (self.vertices[vertex as usize].place, steps.last_mut()) {
                (Target::End(from), _) => {
                    steps.push(TraceStep { from, is_stop: option == 1, options: Vec::new() })
                }
                (_, step) => step.into_iter().for_each(|step| step.options.push(option)),
            }
        }
        steps
    }
}

/// `None` if the part of the graph that has been explored has no such path. It takes no branch with a mark that
/// `is_barred`.
pub(super) fn search(
    graph: &StateGraph,
    watcher: &mut Watcher,
    is_barred: fn(&Mark) -> bool,
    meter: &mut Meter,
) -> Result<Option<Trace>, String> {
    let (infos, labels) = (&graph.states.infos, &graph.branches.labels);
    let label_bits: Vec<_> =
        labels.iter().map(|marks| (!marks.iter().any(is_barred)).then(|| watcher.bits(marks))).collect();
    let mut product = Product {
        firsts: vec![u32::MAX; infos.len()],
        has_joins: graph.branches.has_joins,
        ..Product::default()
    };
    let (wants_cycles, mut results) = (watcher.wants_cycles(), Vec::new());
    if !infos.is_empty() {
        product.visit(Target::End(0), Memory::default(), 0, (0, 0));
    }
    while let Some((at, bits)) = product.choices.pop().or_else(|| Some((product.states.pop_front()?, 0))) {
        meter.check(
            infos.len().min(meter.limits.states),
            product.vertices.len().max(product.edges.len()),
            true,
        )?;
        let Vertex { place, memory, .. } = product.vertices[at as usize];
        let first = match place {
            Target::End(state) => infos[state as usize].first,
            Target::Choice(first) => Some(first),
            Target::Unexplored => None,
        };
        let start = product.edges.len() as u32;
        for (branch, option) in first.into_iter().flat_map(|first| graph.branches.options(first)).zip(0..) {
            let Some(bits) = label_bits[branch.label() as usize].map(|more| bits | more) else { continue };
            let bits = match branch.target() {
                Target::Unexplored => continue,
                Target::End(state) => {
                    watcher.step(memory, bits, &infos[state as usize], &mut results).map(|()| 0)?
                }
                Target::Choice(_) => {
                    results.clear();
                    results.push((memory, false));
                    bits
                }
            };
            for &(next, is_wanted) in &results {
                if is_wanted {
                    return Ok(Some(Trace {
                        steps: product.steps(&product.way_to((at, option))),
                        repeats_from: None,
                    }));
                }
                let to = product.visit(branch.target(), next, bits, (at, option));
                if wants_cycles && memory.waited > 0 && next.waited > 0 {
                    product.edges.push(Edge { to, option, label: branch.label() });
                }
            }
        }
        product.vertices[at as usize].edges = start..product.edges.len() as u32;
    }
    Ok(cycles::fair_cycle(&product, &graph.branches).map(|cycle| {
        let mut steps = product.steps(&product.way_to(product.vertices[cycle[0].0 as usize].parent));
        let repeats_from = Some(steps.len());
        steps.extend(product.steps(&cycle));
        Trace { steps, repeats_from }
    }))
}
