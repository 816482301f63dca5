//! A safe interface to rcl.
