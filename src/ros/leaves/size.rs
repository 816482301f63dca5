//! The memory that queued values hold.

use crate::blackboard::Value;
use crate::runtime;

/// About how many bytes a value holds. A long list is judged by some of its items, so the tick can afford to ask.
pub(super) fn bytes(value: &Value) -> usize {
    const ITEMS: usize = 16;
    const ALLOCATION: usize = 64;
    size_of::<Value>()
        + match value {
            Value::Text(text) => text.len(),
            Value::Bytes(bytes) => ALLOCATION + bytes.len(),
            Value::Message(message) => ALLOCATION + message.values.iter().map(bytes).sum::<usize>(),
            Value::List(items) => {
                let step = items.len().div_ceil(ITEMS).max(1);
                ALLOCATION + step * items.iter().step_by(step).map(bytes).sum::<usize>()
            }
            _ => 0,
        }
}

/// Drops what holds that many bytes, on another thread if that could delay a tick.
pub(super) fn free(holder: impl Send + 'static, bytes: usize) {
    if bytes > 64 << 10 {
        runtime::handle().spawn_blocking(move || drop(holder));
    }
}
