//! Messages of types loaded at run time.
