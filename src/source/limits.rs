//! What a tree may not exceed. Each bound is far above real use, and keeps the cost of a refusal small.

/// Bytes in all the files of a tree together.
pub const BYTES: usize = 16 << 20;
/// Elements in those files, and nodes once subtrees are expanded.
pub const NODES: usize = 250_000;
/// Attributes in those files.
pub const ATTRIBUTES: usize = 1_000_000;
/// Attributes of one element.
pub const ATTRIBUTES_PER_ELEMENT: usize = 1000;
/// Bytes of attributes once subtrees are expanded.
pub const EXPANDED_BYTES: usize = 10 << 20;
/// Nesting of elements, and of nodes once subtrees are expanded.
pub const DEPTH: usize = 512;
/// Nesting of includes.
pub const INCLUDE_DEPTH: usize = 64;
/// Files and folders in the folders of trees.
pub const FOLDER_ENTRIES: usize = 100_000;
/// Bytes of XML in those folders.
pub const FOLDER_BYTES: usize = 128 << 20;
/// Errors that are listed, and likewise warnings.
pub const LISTED: usize = 1000;
