//! Warns of a goal whose key can be written while it runs, and which is never sent again.

use rustc_hash::FxHashMap;

use crate::blackboard::{Blackboard, Slot};
use crate::catalog::BuildContext;
use crate::source::{Fault, Severity};
use crate::tree::{NodeId, NodeInfo};

/// How many writers of one key are looked at, which bounds the work for a huge tree.
const MAX_WRITERS: usize = 32;

pub(super) fn warn(context: &mut BuildContext, infos: &[NodeInfo]) {
    let BuildContext { blackboard, keys, faults, .. } = context;
    if keys.sent_once.is_empty() {
        return;
    }
    let mut writers = FxHashMap::<_, Vec<_>>::default();
    for &(slot, node) in &keys.writers {
        writers.entry(wholes(blackboard, slot).last()).or_default().push((slot, node));
    }
    for &(read, reader, place) in &keys.sent_once {
        let is_within = |part, whole| wholes(blackboard, part).any(|slot| slot == whole);
        let candidates = writers.get(&wholes(blackboard, read).last()).into_iter().flatten();
        let found = candidates.take(MAX_WRITERS).find(|&&(written, writer)| {
            (is_within(read, written) || is_within(written, read)) && runs_beside(writer, reader, infos)
        });
        if faults.is_full(Severity::Warning) {
            return;
        }
        if let Some((_, writer)) = found {
            let (key, writer, reader) =
                (blackboard.key(read), &infos[writer.index()].name, &infos[reader.index()].name);
            let message = format_args!(
                "`{writer}` can change `{key}` while `{reader}` runs, and that change is never sent; write update=\"true\" to send it, or update=\"false\" if that is meant"
            );
            faults.warn(Fault::at(place, message));
        }
    }
}

/// The slot, and those of which it is a part.
fn wholes(blackboard: &Blackboard, slot: Slot) -> impl Iterator<Item = Slot> {
    std::iter::successors(Some(slot), |&slot| blackboard.whole(slot))
}

/// Whether `writer` can be ticked while `reader` is RUNNING. Nodes are numbered depth first.
fn runs_beside(writer: NodeId, reader: NodeId, infos: &[NodeInfo]) -> bool {
    let (mut above_writer, mut above_reader, mut is_once) = (writer, reader, false);
    while above_writer != above_reader {
        let later = if above_writer.0 > above_reader.0 { &mut above_writer } else { &mut above_reader };
        let Some(parent) = infos[later.index()].parent else { return false };
        *later = parent;
        is_once |= infos[above_writer.index()].id == "RunOnce";
    }
    match infos[above_writer.index()].id.as_str() {
        "Parallel" | "ParallelAll" => true,
        "PipelineSequence" | "ReactiveSequence" | "ReactiveFallback" => writer.0 < reader.0 && !is_once,
        _ => false,
    }
}
