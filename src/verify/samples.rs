//! Values to try for unknown outputs, so that a run which depends on one can be shown for real.

use rustc_hash::FxHashMap;

use crate::blackboard::{Text, UnknownUses, Value, exact_integer};
use crate::sim::fields;

/// The most values for one output.
const MOST: usize = 64;

/// By the origin of the unknown value.
#[derive(Default)]
pub(super) struct Samples(FxHashMap<Text, Vec<Value>>);

impl Samples {
    /// Values on each side of all that an unknown value has been compared with.
    pub fn new(uses: &UnknownUses) -> Self {
        let mut samples = FxHashMap::default();
        for (origin, used) in &uses.0 {
            let scalars = scalars(used.others.values());
            let mut values = vec![Value::mapping([])];
            for path in used.paths.iter().filter(|path| !path.is_empty()) {
                let with = |whole: &Value| {
                    Vec::from_iter(
                        scalars.iter().map(|part| fields::put(Some(whole.clone()), path, part.clone())),
                    )
                };
                values = values.iter().flat_map(with).take(MOST).collect();
            }
            if used.paths.iter().all(Text::is_empty) {
                let lists = (0..3).map(|length| vec![Value::Int(0); length].into());
                values = if used.is_list { lists.collect() } else { scalars };
            }
            samples.insert(origin.clone(), values);
        }
        Self(samples)
    }

    /// The most samples that one value has.
    pub fn most(&self) -> usize {
        self.0.values().map(Vec::len).max().unwrap_or(0)
    }

    /// One of them, by an index that wraps round.
    pub fn get(&self, origin: &Text, index: usize) -> Option<Value> {
        self.0.get(origin)?.iter().cycle().nth(index).cloned()
    }

    /// The samples that `fit` an output, or else the unknown value.
    pub fn values(&self, origin: Text, fits: impl Fn(&Value) -> bool) -> Vec<Value> {
        let samples: Vec<_> =
            self.0.get(&origin).into_iter().flatten().filter(|value| fits(value)).cloned().collect();
        if samples.is_empty() { vec![Value::unknown(origin)] } else { samples }
    }
}

fn scalars<'a>(others: impl Iterator<Item = &'a Value> + Clone) -> Vec<Value> {
    let mut texts: Vec<_> =
        others.clone().filter(|other| other.spelled_number().is_none()).cloned().collect();
    if !texts.is_empty() {
        texts.push("other".into());
        return texts;
    }
    let mut bounds: Vec<_> =
        others.filter_map(Value::spelled_number).filter(|bound| bound.is_finite()).chain([0.0]).collect();
    bounds.sort_by(f64::total_cmp);
    bounds.dedup();
    let mut numbers = bounds.clone();
    for pair in bounds.windows(2) {
        numbers.push(if pair[1] - pair[0] >= 2.0 {
            pair[0].floor() + 1.0
        } else {
            f64::midpoint(pair[0], pair[1])
        });
    }
    let (low, high) = (bounds[0].ceil(), bounds[bounds.len() - 1].floor());
    numbers.extend([high + 1.0, low - 1.0, high * 100.0 + 100.0, low * 100.0 - 100.0]);
    numbers.into_iter().map(|number| exact_integer(number).map_or(number.into(), Value::Int)).collect()
}
