//! Nodes that choose among several children.

mod finally;
mod if_then_else;
mod parallel;
mod parallel_all;
mod pipeline_sequence;
mod reactive;
mod recovery;
mod round_robin;
mod sequence;
mod switch;
mod try_catch;
mod while_do_else;

pub(crate) use finally::Finally;
pub(crate) use if_then_else::IfThenElse;
pub(crate) use parallel::{Parallel, threshold};
pub(crate) use parallel_all::ParallelAll;
pub(crate) use pipeline_sequence::PipelineSequence;
pub(crate) use reactive::Reactive;
pub(crate) use recovery::Recovery;
pub(crate) use round_robin::RoundRobin;
pub(crate) use sequence::Sequence;
pub(crate) use switch::Switch;
pub(crate) use try_catch::TryCatch;
pub(crate) use while_do_else::WhileDoElse;
