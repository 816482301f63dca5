//! The tree of frames, through time.

use std::borrow::Cow;
use std::time::Duration;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::history::{CACHE_LENGTH, History, TfSample};
use crate::blackboard::Text;
use crate::geometry::Isometry;

/// How far a quaternion's squared length may be from 1, as in tf2.
const TOLERANCE: f64 = 0.01;

/// Where a frame is in its parent.
#[derive(Clone, Debug)]
pub struct Link<'a> {
    /// The frame that it is given in.
    pub parent: Cow<'a, str>,
    /// The frame that it places.
    pub child: Cow<'a, str>,
    /// When that was so.
    pub stamp: Duration,
    /// The child's pose.
    pub isometry: Isometry,
    /// Whether it holds at all times.
    pub is_static: bool,
}

/// Where one frame is in another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    /// The source's pose in the target.
    pub isometry: Isometry,
    /// When that was so. The latest transform has zero if all its links are static.
    pub stamp: Duration,
}

/// Why there is no transform. Its text names both frames, and stays the same while the cause does.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("no transform from `{from:.100}` to `{to:.100}`: {cause}")]
pub struct LookupError {
    from: Text,
    to: Text,
    cause: LookupCause,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
enum LookupCause {
    #[error("the frame `{0:.100}` has not been published")]
    Unknown(Text),
    #[error("they are not connected, since nothing gives `{0:.100}` or `{1:.100}` a parent")]
    Disconnected(Text, Text),
    #[error("the frames above `{0:.100}` form a loop")]
    Loop(Text),
    #[error("the time is later than the newest transform of `{0:.100}`")]
    Future(Text),
    #[error("the time is earlier than the oldest transform of `{0:.100}` that is kept")]
    Past(Text),
    #[error("it is stale, since the newest transform of `{:.100}` is older than {} s", .0, .1.as_secs_f64())]
    Stale(Text, Duration),
    #[error("`{0:.100}` is stamped far ahead of this node's clock; do all nodes agree on `use_sim_time`?")]
    Ahead(Text),
}

/// The frames and their recent transforms. A leading `/` is no part of a frame's name.
#[derive(Default)]
pub struct Buffer {
    frames: IndexMap<Text, History, FxBuildHasher>,
}

/// The way from a frame up to one of its ancestors.
#[derive(Clone, Copy)]
struct Ascent {
    top: usize,
    /// The frame's pose in `top`.
    isometry: Isometry,
    /// Of the frames on the way that are not static, the one with the earliest stamp.
    slowest: Option<(Duration, usize)>,
}

impl Buffer {
    /// Stores a link, or says why it is ignored.
    pub fn insert(&mut self, link: Link) -> Result<(), String> {
        let (parent, child, Isometry { translation, rotation }) =
            (unslashed(&link.parent), unslashed(&link.child), link.isometry);
        let refuse = |cause| Err(format!("the transform from {child:.100?} to {parent:.100?} {cause}"));
        if parent == child || parent.is_empty() || child.is_empty() {
            return refuse("needs two different frames");
        }
        if !(translation.is_finite() && (rotation.length_squared() - 1.0).abs() < TOLERANCE) {
            return refuse("needs finite numbers and a quaternion of length 1");
        }
        let isometry = Isometry { translation, rotation: rotation.normalize() };
        let (sample, child) =
            (TfSample { stamp: link.stamp, parent: self.add(parent), isometry }, self.add(child));
        if self.frames[child].insert(sample, link.is_static) {
            Ok(())
        } else {
            refuse("is too far in the past")
        }
    }

    /// Forgets all but the static links, as after a jump back of the clock.
    pub fn clear(&mut self) {
        self.frames.values_mut().for_each(History::clear);
    }

    /// Where `source` was in `target` at a time.
    pub fn at(&self, target: &str, source: &str, time: Duration) -> Result<Transform, LookupError> {
        let found = self.connect(target, source, time).map_err(blame(target, source));
        found.map(|(isometry, _)| Transform { isometry, stamp: time })
    }

    /// The same at the latest time that all links between them have reached, which may be `max_age` before `now`.
    pub fn latest(
        &self,
        target: &str,
        source: &str,
        now: Duration,
        max_age: Duration,
    ) -> Result<Transform, LookupError> {
        let blame = blame(target, source);
        let (isometry, slowest) = self.connect(target, source, Duration::ZERO).map_err(&blame)?;
        match slowest {
            None => Ok(Transform { isometry, stamp: Duration::ZERO }),
            Some((stamp, frame)) if now.saturating_sub(stamp) > max_age => {
                Err(blame(LookupCause::Stale(self.name(frame), max_age)))
            }
            // Such a transform would not grow stale if its publisher died.
            Some((stamp, frame)) if stamp.saturating_sub(now) > max_age.max(CACHE_LENGTH) => {
                Err(blame(LookupCause::Ahead(self.name(frame))))
            }
            Some((stamp, _)) => self.at(target, source, stamp),
        }
    }

    /// Goes through the nearest ancestor that the frames share, so that no link above it matters.
    fn connect(
        &self,
        target: &str,
        source: &str,
        time: Duration,
    ) -> Result<(Isometry, Option<(Duration, usize)>), LookupCause> {
        let (target, source) = (unslashed(target), unslashed(source));
        if target == source && !target.is_empty() {
            return Ok((Isometry::default(), None));
        }
        let find =
            |name: &str| self.frames.get_index_of(name).ok_or_else(|| LookupCause::Unknown(name.into()));
        let ends = [find(target)?, find(source)?];
        let mut ways = ends.map(|top| Ascent { top, isometry: Isometry::default(), slowest: None });
        let height = |frame| {
            let above = std::iter::successors(Some(frame), |&frame: &usize| {
                Some(self.frames[frame].at(time)?.parent)
            });
            let count = above.take(self.frames.len() + 1).count();
            if count > self.frames.len() { Err(LookupCause::Loop(self.name(frame))) } else { Ok(count) }
        };
        let mut heights = [height(ends[0])?, height(ends[1])?];
        while ways[0].top != ways[1].top {
            let side = usize::from(heights[1] > heights[0]);
            let Ascent { top, isometry, slowest } = ways[side];
            let sample = self.frames[top].at(time).ok_or_else(|| self.gap(ways.map(|way| way.top), time))?;
            let own = (!self.frames[top].is_static).then_some((sample.stamp, top));
            let slowest = slowest.into_iter().chain(own).min();
            ways[side] = Ascent { top: sample.parent, isometry: sample.isometry * isometry, slowest };
            heights[side] -= 1;
        }
        Ok((ways[0].isometry.inverse() * ways[1].isometry, ways.iter().filter_map(|way| way.slowest).min()))
    }

    /// Why neither of two frames has a parent at `time`.
    fn gap(&self, tops: [usize; 2], time: Duration) -> LookupCause {
        match tops.into_iter().find_map(|frame| Some((frame, self.frames[frame].newest()?))) {
            Some((frame, newest)) if time > newest.stamp => LookupCause::Future(self.name(frame)),
            Some((frame, _)) => LookupCause::Past(self.name(frame)),
            None => LookupCause::Disconnected(self.name(tops[1]), self.name(tops[0])),
        }
    }

    fn add(&mut self, name: &str) -> usize {
        self.frames
            .get_index_of(name)
            .unwrap_or_else(|| self.frames.insert_full(name.into(), History::default()).0)
    }

    fn name(&self, frame: usize) -> Text {
        self.frames.keys()[frame].clone()
    }
}

fn blame(target: &str, source: &str) -> impl Fn(LookupCause) -> LookupError {
    move |cause| LookupError { from: source.into(), to: target.into(), cause }
}

/// A frame's name as TF knows it.
pub(crate) fn unslashed(name: &str) -> &str {
    name.strip_prefix('/').unwrap_or(name)
}
