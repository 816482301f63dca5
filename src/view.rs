//! Viewers of a run.
