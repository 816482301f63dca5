//! Keys such as `path.poses[0].x`, which name a part of an entry and have no value of their own.

use std::borrow::Cow;

use super::part::nested;
use super::scope::split_path;
use super::{
    Blackboard, Budget, Change, EntryError, Limit, PartError, Scope, Slot, Value, ValueSource, limits,
};

/// More steps than any type of message has levels.
const MAX_STEPS: usize = 64;

/// The way from an entry to a part of it.
#[derive(Debug)]
pub(super) struct Path {
    pub whole: Slot,
    steps: Vec<PathStep>,
}

#[derive(Debug)]
enum PathStep {
    Fixed(Value),
    /// `[i]`, where `i` is a key.
    Held(Slot),
}

impl Blackboard {
    /// The path that `key` spells in `scope`, if it spells one.
    pub(super) fn path(&mut self, scope: Scope, key: &str) -> Option<Path> {
        let (head, mut rest) = split_path(key)?;
        let whole = self.resolve(scope, head);
        let mut steps = Vec::new();
        while !rest.is_empty() {
            let tail = rest.strip_prefix(['.', '[']).unwrap_or(rest);
            let is_index = rest.starts_with('[');
            let (step, after) = tail
                .split_at(tail.find(if is_index { [']', '['] } else { ['.', '['] }).unwrap_or(tail.len()));
            rest = after.strip_prefix(']').unwrap_or(after);
            steps.push(match (is_index, step.trim().parse(), step.strip_prefix(['\'', '"'])) {
                (false, ..) => PathStep::Fixed(step.into()),
                (_, Ok(index), _) => PathStep::Fixed(Value::Int(index)),
                (_, _, Some(name)) => PathStep::Fixed(name.trim_end_matches(['\'', '"']).into()),
                _ => PathStep::Held(self.resolve(scope, step.trim())),
            });
        }
        Some(Path { whole, steps })
    }

    /// For a key such as `pose.x`, the slot of `pose`.
    #[inline]
    pub(crate) fn whole(&self, slot: Slot) -> Option<Slot> {
        Some(self.entries[slot.0 as usize].path.as_ref()?.whole)
    }

    /// For a key such as `pose.x`, the way from its entry.
    pub(crate) fn as_part(&self, slot: Slot) -> Option<ValueSource> {
        let path = self.entries[slot.0 as usize].path.as_ref()?;
        Some(path.steps.iter().take(MAX_STEPS).fold(ValueSource::Key(path.whole), |whole, step| match step {
            PathStep::Fixed(Value::Text(field)) => whole.part(Some(field.clone())),
            _ => whole.part(None),
        }))
    }

    fn step<'a>(&'a self, step: &'a PathStep) -> Result<&'a Value, EntryError> {
        match step {
            PathStep::Fixed(step) => Ok(step),
            PathStep::Held(slot) => self.require(*slot),
        }
    }

    #[inline(never)]
    pub(super) fn part(&self, slot: Slot) -> Option<&Value> {
        self.get_within(slot, &Budget::new()).ok()?
    }

    /// [`get`](Self::get), which pays for finding a part.
    pub(crate) fn get_within(&self, slot: Slot, budget: &Budget) -> Result<Option<&Value>, Limit> {
        let Some(path) = self.entries.get(slot.0 as usize).and_then(|entry| entry.path.as_ref()) else {
            return Ok(self.own_value(slot));
        };
        let mut part = self.get_within(path.whole, budget)?;
        for step in &path.steps {
            let step = match step {
                PathStep::Fixed(step) => Some(step),
                PathStep::Held(slot) => self.get_within(*slot, budget)?,
            };
            let (Some(whole), Some(step)) = (part, step) else { return Ok(None) };
            if let Some(unknown) = [whole, step].into_iter().find(|value| value.is_unknown()) {
                return Ok(Some(unknown.unknown_part()));
            }
            budget.spend(1).and_then(|()| budget.scan(step))?;
            part = match whole.child(step, budget) {
                Err(PartError::Limit(limit)) => return Err(limit),
                found => found.unwrap_or(None),
            };
        }
        Ok(part)
    }

    /// Changes the part of `slot` that `steps` lead to, which is a write to the entry that holds it.
    /// Putting a field into an entry that has no value makes it a record.
    pub(crate) fn change(
        &mut self,
        slot: Slot,
        steps: &[Value],
        change: Change,
        budget: &Budget,
    ) -> Result<(), EntryError> {
        let (mut root, mut steps) = (slot, Cow::Borrowed(steps));
        while let Some(path) = &self.entries[root.0 as usize].path {
            let outer = path.steps.iter().map(|step| self.step(step).cloned());
            steps = outer.chain(steps.iter().cloned().map(Ok)).collect::<Result<_, _>>()?;
            root = path.whole;
        }
        let new = if let Change::Put(new) | Change::Append(new) = &change { Some(new) } else { None };
        let mut involved = self.own_value(root).into_iter().chain(new).chain(&*steps);
        if let Some(unknown) = involved.find(|value| value.is_unknown()).map(Value::unknown_part).cloned() {
            // No value is partly unknown.
            self.store(root, unknown);
            return Ok(());
        }
        self.change_entry(root, &steps, change, budget)
            .map_err(|cause| EntryError::Part(self.key(slot).clone(), Box::new(cause)))
    }

    /// Keeps the entry's size up to date, so that a change costs what it adds and removes.
    fn change_entry(
        &mut self,
        slot: Slot,
        steps: &[Value],
        change: Change,
        budget: &Budget,
    ) -> Result<(), PartError> {
        let entry = &mut self.entries[slot.0 as usize];
        let Some(whole) = &mut entry.value else {
            if let Change::Put(value) = change {
                budget.measure(&value, steps.len())?;
                self.store(slot, nested(steps, value)?);
            }
            return Ok(());
        };
        let before = if entry.size == 0 { budget.measure(whole, 0)? } else { entry.size as usize };
        let mut old = Some(&*whole);
        for step in steps {
            old = old.map_or(Ok(None), |old| old.child(step, budget))?;
        }
        let size = match (&change, old) {
            (Change::Put(new), Some(old)) => {
                before.saturating_sub(budget.measure(old, 0)?) + budget.measure(new, steps.len())?
            }
            (Change::Put(new), None) => {
                let names = steps.iter().map(|step| budget.measure(step, 0)).sum::<Result<usize, _>>()?;
                before + names - 1 + budget.measure(new, steps.len())?
            }
            (Change::Append(Value::Bytes(more)), Some(Value::List(_))) => before + more.len(),
            (Change::Append(more), Some(Value::List(_))) => before + budget.measure(more, steps.len())? - 1,
            // Bytes become a list, whose items count in full.
            (Change::Append(more), _) => {
                let items = old.and_then(Value::length).unwrap_or(0) + more.length().unwrap_or(0);
                before + items + budget.measure(more, steps.len())?
            }
            (Change::Remove, _) => 0,
        };
        // The sum may count too much, so only a fresh count can refuse a change.
        if limits::allowed(size).is_err() && entry.size != 0 {
            entry.size = 0;
            return self.change_entry(slot, steps, change, budget);
        }
        let size = limits::allowed(size)? as u32;
        whole.change(steps, change, budget)?;
        (entry.size, entry.writes) = (size, entry.writes + 1);
        Ok(())
    }
}
