//! Functions of lists and records. Those that have a meaning for a string take one too.

use std::cmp::Ordering;
use std::ops::Range;

use super::{CallArguments, ScriptFunction, function, refuse, truth};
use crate::blackboard::{FromValue, Mismatch, Text, Value};
use crate::script::Result;
use crate::script::compare::equal;
use crate::script::eval::is_true;

pub(super) const FUNCTIONS: &[ScriptFunction] = &[
    function(&["len(list)"], len),
    function(&["contains(list, item)"], contains),
    function(&["slice(list, from)", "slice(list, from, to)"], slice),
    function(&["reverse(list)"], |call| {
        let list = call.value(0)?;
        let items = list.items(call.budget)?;
        call.budget.spend(items.len())?;
        Ok(items.iter().rev().cloned().collect::<Vec<_>>().into())
    }),
    function(&["keys(record)"], |call| match call.value(0)? {
        Value::Message(record) => {
            call.budget.spend(record.values.len())?;
            Ok(record.shape.fields.iter().cloned().map(Value::Text).collect::<Vec<_>>().into())
        }
        other => Err(Mismatch::new(&other, "a record").into()),
    }),
    function(&["sum(list)", "sum(list, item -> number)"], |call| {
        let list = call.value(0)?;
        let items = list.items(call.budget)?;
        items.iter().try_fold(0.0, |sum, item| Ok(sum + call.number_for(item)?)).map(Value::Float)
    }),
    function(&["map(list, item -> value)"], |call| {
        let list = call.value(0)?;
        Ok(mapped(&list.items(call.budget)?, call)?.into())
    }),
    function(&["filter(list, item -> condition)"], filter),
    function(&["any(list)", "any(list, item -> condition)"], |call| quantify(call, true)),
    function(&["all(list)", "all(list, item -> condition)"], |call| quantify(call, false)),
    function(&["sort_by(list, item -> key)"], sort_by),
    function(&["min_by(list, item -> key)"], |call| best_by(call, Ordering::Less)),
    function(&["max_by(list, item -> key)"], |call| best_by(call, Ordering::Greater)),
];

fn len(call: &mut CallArguments) -> Result<Value> {
    let length = match call.value(0)? {
        Value::Text(text) => text.chars().count(),
        Value::Message(record) => record.values.len(),
        other => other.length().ok_or_else(|| Mismatch::new(&other, "a list, a record or a string"))?,
    };
    Ok((length as u64).into())
}

fn contains(call: &mut CallArguments) -> Result<Value> {
    let (whole, wanted) = (call.value(0)?, call.value(1)?);
    Ok(truth(match &whole {
        Value::Text(text) => text.contains(Text::from_value(&wanted)?.as_str()),
        Value::Message(_) => whole.child(&wanted, call.budget)?.is_some(),
        list => {
            for item in &*list.items(call.budget)? {
                if equal(item, &wanted, call.budget)? {
                    return Ok(truth(true));
                }
            }
            false
        }
    }))
}

fn slice(call: &mut CallArguments) -> Result<Value> {
    let whole = call.value(0)?;
    if let Value::Text(text) = &whole {
        let range = bounds(call, text.chars().count())?;
        call.budget.spend(range.end / 4)?;
        return Ok(text.chars().take(range.end).skip(range.start).collect::<String>().into());
    }
    let range = bounds(call, whole.length().ok_or_else(|| Mismatch::new(&whole, "a list or a string"))?)?;
    call.budget.spend(range.len())?;
    Ok(range.filter_map(|index| whole.item(index)).collect::<Vec<_>>().into())
}

/// A negative bound counts from the end, and one that lies outside is taken as that end.
fn bounds(call: &mut CallArguments, length: usize) -> Result<Range<usize>> {
    let length = length as i64;
    let place = |bound: i64| (if bound < 0 { bound + length } else { bound }).clamp(0, length) as usize;
    let from = call.get(1)?;
    Ok(place(from)..place(if call.count() > 2 { call.get(2)? } else { length }))
}

fn mapped(items: &[Value], call: &mut CallArguments) -> Result<Vec<Value>> {
    call.budget.spend(items.len())?;
    let mut values = Vec::with_capacity(items.len());
    for item in items {
        values.push(call.apply(item)?);
    }
    Ok(values)
}

fn filter(call: &mut CallArguments) -> Result<Value> {
    let (list, mut kept) = (call.value(0)?, Vec::new());
    // A clone's atomic count keeps the processor from fetching later items meanwhile, so a batch is tested first.
    for batch in list.items(call.budget)?.chunks(64) {
        batch.iter().for_each(prefetch);
        let mut passed = 0u64;
        for (index, item) in batch.iter().enumerate() {
            passed |= u64::from(is_true(call.number_for(item)?)) << index;
        }
        while passed != 0 {
            kept.push(batch[passed.trailing_zeros() as usize].clone());
            passed &= passed - 1;
        }
    }
    Ok(kept.into())
}

/// Reads the start of a message. A loop of only this has many cache misses under way at once, where tests have few.
#[inline]
fn prefetch(item: &Value) {
    if let Value::Message(message) = item {
        std::hint::black_box(message.values.first().map(std::mem::discriminant));
    }
}

/// `||` over all items if `decisive` is true, and otherwise `&&`.
fn quantify(call: &mut CallArguments, decisive: bool) -> Result<Value> {
    let (list, mut undecided) = (call.value(0)?, truth(!decisive));
    for item in &*list.items(call.budget)? {
        match call.number_for(item)? {
            number if number.is_nan() => undecided = number.into(),
            number if is_true(number) == decisive => return Ok(truth(decisive)),
            _ => {}
        }
    }
    Ok(undecided)
}

/// The lambda's result for each item: all of them strings, or all real numbers.
fn sort_keys(items: &[Value], call: &mut CallArguments) -> Result<Vec<Value>> {
    let mut keys = mapped(items, call)?;
    if !keys.iter().all(|key| matches!(key, Value::Text(_))) {
        for key in &mut keys {
            *key = key.to_number()?.into();
        }
    }
    Ok(keys)
}

/// Orders two keys with the one that lies towards `first` ahead, and NaN last in any case.
fn rank(left: &Value, right: &Value, first: Ordering) -> Ordering {
    let directed = |order: Ordering| if first == Ordering::Less { order } else { order.reverse() };
    match (left, right) {
        (Value::Text(left), Value::Text(right)) => directed(left.cmp(right)),
        (Value::Float(left), Value::Float(right)) => {
            left.partial_cmp(right).map_or_else(|| left.is_nan().cmp(&right.is_nan()), directed)
        }
        _ => Ordering::Equal,
    }
}

/// Items with equal keys keep their order.
fn sort_by(call: &mut CallArguments) -> Result<Value> {
    let list = call.value(0)?;
    let items = list.items(call.budget)?;
    let keys = sort_keys(&items, call)?;
    for _ in 0..items.len().max(1).ilog2() {
        call.budget.spend(keys.len())?;
        keys.iter().try_for_each(|key| call.budget.scan(key))?;
    }
    let mut pairs: Vec<_> = keys.into_iter().zip(&*items).collect();
    pairs.sort_by(|left, right| rank(&left.0, &right.0, Ordering::Less));
    Ok(pairs.into_iter().map(|(_, item)| item.clone()).collect::<Vec<_>>().into())
}

/// Of items with equal keys, it gives the first.
fn best_by(call: &mut CallArguments, first: Ordering) -> Result<Value> {
    let list = call.value(0)?;
    let items = list.items(call.budget)?;
    let keys = sort_keys(&items, call)?;
    let best = keys.iter().zip(&*items).min_by(|left, right| rank(left.0, right.0, first));
    Ok(best.ok_or_else(|| refuse("the list is empty"))?.1.clone())
}
