//! Leaves that play a letter at each tick, whatever their ports say.

use std::sync::Arc;

use super::context::{LeafEventKind, SimContext};
use crate::blackboard::{Text, Value};
use crate::catalog::Built;
use crate::tree::{Failure, Leaf, LeafContext, State, Status};

/// The statuses that a leaf returns, one a tick, each with the position of the next.
pub(super) type Letters = Arc<[(Status, u32)]>;

/// Reads text such as `RRS` or `RS*`.
pub(super) fn parse(text: &str) -> Option<Letters> {
    let (letters, cycles) = text.strip_suffix('*').map_or((text, false), |letters| (letters, true));
    let count = letters.len() as u32;
    let step = |(letter, next): (char, u32)| {
        let status = match letter.to_ascii_uppercase() {
            'S' => Status::Success,
            'F' => Status::Failure,
            'R' => Status::Running,
            _ => return None,
        };
        Some((status, if cycles { next % count } else { next.min(count - 1) }))
    };
    letters.chars().zip(1..).map(step).collect::<Option<Letters>>().filter(|steps| !steps.is_empty())
}

pub(super) fn build(
    letters: &Letters,
    writes: &[(Text, Value)],
    context: &Arc<SimContext>,
    name: &Text,
) -> Built {
    let leaf = LetterLeaf { steps: letters.clone(), position: 0, context: context.clone() };
    if !context.record && writes.is_empty() {
        return Built::leaf(leaf);
    }
    Built::leaf(LoggedLeaf { leaf, writes: writes.to_vec(), name: name.clone() })
}

/// Returns its next letter at every tick. Its position is never reset.
struct LetterLeaf {
    steps: Letters,
    position: usize,
    context: Arc<SimContext>,
}

impl Leaf for LetterLeaf {
    fn tick(&mut self, _: &mut LeafContext) -> Result<Status, Failure> {
        let (status, next) = self.steps.get(self.position).copied().unwrap_or((Status::Failure, 0));
        self.position = next as usize;
        self.context.count_tick();
        Ok(status)
    }

    fn state(&mut self, state: &mut State) {
        state.field(&mut self.position);
    }
}

/// One that also writes entries, or logs its events.
struct LoggedLeaf {
    leaf: LetterLeaf,
    writes: Vec<(Text, Value)>,
    name: Text,
}

impl Leaf for LoggedLeaf {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let status = self.leaf.tick(cx)?;
        self.leaf.context.log(&self.name, cx.node(), LeafEventKind::Ticked(status));
        if status.is_finished() {
            super::stub_leaves::write(&self.writes, cx)?;
        }
        Ok(status)
    }

    fn halt(&mut self, cx: &mut LeafContext) {
        self.leaf.context.log(&self.name, cx.node(), LeafEventKind::Halted);
    }

    fn state(&mut self, state: &mut State) {
        self.leaf.state(state);
    }
}
