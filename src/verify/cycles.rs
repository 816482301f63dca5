//! Finds a cycle that a run can go round for ever although every action ends and every timer expires.
//!
//! On such a fair cycle, each action that lasts also begins anew, and each timer that is waited for is also set anew.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::search::{Edge, Product};
use crate::choice::{Branches, Mark, Target};

/// What a fair cycle with `mark` must also have.
fn renewal(mark: &Mark) -> Option<Mark> {
    match *mark {
        Mark::Lasts(node) => Some(Mark::Begins(node)),
        Mark::Waits(node) => Some(Mark::Sets(node)),
        _ => None,
    }
}

/// Vertices, and the labels that no fair cycle among them has.
struct Subgraph {
    vertices: Vec<u32>,
    banned: FxHashSet<u32>,
}

struct Finder<'a> {
    product: &'a Product,
    branches: &'a Branches,
    /// For Tarjan's algorithm: 0 for a vertex that is still to be visited, and `DONE` for one that is of no concern.
    ranks: Vec<u32>,
}

const DONE: u32 = u32::MAX;

/// The fair cycle that is nearest to the start, as vertices and the options taken there. The first is a state.
pub(super) fn fair_cycle(product: &Product, branches: &Branches) -> Option<Vec<(u32, u32)>> {
    if product.edges.is_empty() {
        return None;
    }
    let mut finder = Finder { product, branches, ranks: vec![DONE; product.vertices.len()] };
    let mut parts = vec![Subgraph { vertices: finder.after_cycles(), banned: FxHashSet::default() }];
    let mut best: Option<(u32, Subgraph)> = None;
    while let Some(part) = parts.pop() {
        for vertices in finder.components(&part) {
            let mut component = Subgraph { vertices, banned: part.banned.clone() };
            let labels: FxHashSet<_> = finder.inner_edges(&component).map(|edge| edge.label).collect();
            let marks: FxHashSet<_> = labels.iter().flat_map(|&label| finder.marks(label)).collect();
            let is_unfair = |label: &u32| {
                finder.marks(*label).iter().filter_map(renewal).any(|mark| !marks.contains(&mark))
            };
            component.banned.extend(labels.iter().copied().filter(is_unfair));
            let is_state = |vertex: &u32| matches!(product.vertices[*vertex as usize].place, Target::End(_));
            match component.vertices.iter().copied().find(is_state) {
                _ if component.banned.len() > part.banned.len() => parts.push(component),
                Some(entry)
                    if !labels.is_empty() && best.as_ref().is_none_or(|(known, _)| entry < *known) =>
                {
                    best = Some((entry, component));
                }
                _ => {}
            }
        }
    }
    best.and_then(|(entry, component)| finder.cycle(entry, &component))
}

impl<'a> Finder<'a> {
    fn marks(&self, label: u32) -> &'a [Mark] {
        &self.branches.labels[label as usize]
    }

    fn edges(&self, vertex: u32) -> &'a [Edge] {
        let range = &self.product.vertices[vertex as usize].edges;
        &self.product.edges[range.start as usize..range.end as usize]
    }

    /// Those of `vertex` that stay within a component.
    fn edges_within(&self, vertex: u32, part: &Subgraph) -> impl Iterator<Item = &'a Edge> {
        let stays = |edge: &&Edge| {
            !part.banned.contains(&edge.label) && part.vertices.binary_search(&edge.to).is_ok()
        };
        self.edges(vertex).iter().filter(stays)
    }

    fn inner_edges(&self, part: &Subgraph) -> impl Iterator<Item = &'a Edge> {
        part.vertices.iter().flat_map(|&vertex| self.edges_within(vertex, part))
    }

    /// The vertices that a cycle leads to, in order. Peeling off the others is much faster than a search in depth.
    fn after_cycles(&self) -> Vec<u32> {
        let mut inward = vec![0u32; self.product.vertices.len()];
        self.product.edges.iter().for_each(|edge| inward[edge.to as usize] += 1);
        let all = 0..inward.len() as u32;
        let mut peeled = VecDeque::from_iter(all.clone().filter(|&vertex| inward[vertex as usize] == 0));
        while let Some(vertex) = peeled.pop_front() {
            for &Edge { to, .. } in self.edges(vertex) {
                inward[to as usize] -= 1;
                if inward[to as usize] == 0 {
                    peeled.push_back(to);
                }
            }
        }
        all.filter(|&vertex| inward[vertex as usize] > 0).collect()
    }

    /// The strongly connected components that may have a cycle, each in order.
    fn components(&mut self, part: &Subgraph) -> Vec<Vec<u32>> {
        part.vertices.iter().for_each(|&vertex| self.ranks[vertex as usize] = 0);
        // Each call has its vertex, its next edge, and the lowest rank that it has reached.
        let (mut components, mut open, mut calls) = (Vec::new(), Vec::new(), Vec::<(u32, usize, u32)>::new());
        for &root in &part.vertices {
            let mut next = Some(root).filter(|root| self.ranks[*root as usize] == 0);
            loop {
                if let Some(vertex) = next.take() {
                    open.push(vertex);
                    self.ranks[vertex as usize] = open.len() as u32;
                    calls.push((vertex, 0, open.len() as u32));
                }
                let Some((vertex, edge, low)) = calls.last_mut() else { break };
                if let Some(&Edge { to, label, .. }) = self.edges(*vertex).get(*edge) {
                    *edge += 1;
                    match self.ranks[to as usize] {
                        _ if part.banned.contains(&label) => {}
                        0 => next = Some(to),
                        rank => *low = rank.min(*low),
                    }
                    continue;
                }
                let (vertex, low) = (*vertex, *low);
                calls.pop();
                if low < self.ranks[vertex as usize] {
                    calls.last_mut().into_iter().for_each(|(.., outer)| *outer = low.min(*outer));
                    continue;
                }
                let members = &mut open[low as usize - 1..];
                members.iter().for_each(|&member| self.ranks[member as usize] = DONE);
                if members.len() > 1 || self.edges(vertex).iter().any(|edge| edge.to == vertex) {
                    members.sort_unstable();
                    components.push(members.to_vec());
                }
                open.truncate(low as usize - 1);
            }
        }
        components
    }

    /// Goes round from `entry`, and round again through each renewal that is still missing.
    fn cycle(&self, entry: u32, component: &Subgraph) -> Option<Vec<(u32, u32)>> {
        let mut way = self.way(entry, component, |edge| edge.to == entry)?;
        loop {
            let marks: FxHashSet<_> = way.iter().flat_map(|(_, edge)| self.marks(edge.label)).collect();
            let Some(missing) =
                marks.iter().copied().filter_map(renewal).filter(|mark| !marks.contains(mark)).min()
            else {
                return Some(way.iter().map(|(vertex, edge)| (*vertex, edge.option)).collect());
            };
            way.extend(self.way(entry, component, |edge| self.marks(edge.label).contains(&missing))?);
            let reached = way.last()?.1.to;
            if reached != entry {
                way.extend(self.way(reached, component, |edge| edge.to == entry)?);
            }
        }
    }

    /// A shortest way from `start` through an edge that is `wanted`.
    fn way(
        &self,
        start: u32,
        component: &Subgraph,
        wanted: impl Fn(&Edge) -> bool,
    ) -> Option<Vec<(u32, Edge)>> {
        let (mut parents, mut queue) = (FxHashMap::from_iter([(start, None)]), VecDeque::from([start]));
        while let Some(vertex) = queue.pop_front() {
            for &edge in self.edges_within(vertex, component) {
                if wanted(&edge) {
                    let mut way: Vec<_> =
                        std::iter::successors(Some((vertex, edge)), |(from, _)| parents[from]).collect();
                    way.reverse();
                    return Some(way);
                }
                parents.entry(edge.to).or_insert_with(|| {
                    queue.push_back(edge.to);
                    Some((vertex, edge))
                });
            }
        }
        None
    }
}
