//! A safe interface to rcl, for types that are known only at run time.
//!
//! Actions are built from their three services and two topics, as the ROS 2 action design lays them out.
//! Unlike `rcl_action`, that tells which server sent a status and lets feedback arrive on its own thread.
#![allow(unsafe_code)]

mod action;
mod action_server;
pub mod arguments;
mod context;
mod graph;
mod handle;
mod introspection;
mod library;
mod native;
mod node;
mod service;
mod topic;
mod wait;

use std::ffi::{CStr, CString, c_char};
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use r2r_rcl::*;

pub use action::{
    ActionEvents, ActionNames, ActionType, CancelClient, CancelReply, GoalClient, GoalId, GoalStatus, Listing,
};
pub use action_server::{ActionServer, GoalRequest, ServerGoal};
pub use context::Context;
pub use graph::{Endpoint, Gid, GraphWatcher};
pub use introspection::{FieldLength, FieldType, ItemType, MessageType, NumberType};
pub use library::TypeName;
pub use native::{MessageSlot, Native, View};
pub use node::{Name, Node};
pub use service::{Client, RequestId, Service, ServiceType};
pub use topic::{Origin, Publisher, Qos, Subscription};

/// Reads ROS time, which may be simulated.
pub type Clock = Arc<dyn Fn() -> Duration + Send + Sync>;

/// Why ROS could not do something, in words for the user.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(super) fn new(message: String) -> Self {
        Self(message)
    }
}

/// The result of a call into ROS.
pub type Result<T> = std::result::Result<T, Error>;

/// Turns a return code into a result, and clears this thread's error state.
fn check(code: rcl_ret_t) -> Result<()> {
    if code == RCL_RET_OK as rcl_ret_t {
        return Ok(());
    }
    // SAFETY: the error state belongs to this thread, and its message ends with a NUL.
    let message = unsafe {
        let message = rcutils_error_is_set().then(|| text((*rcutils_get_error_state()).message.as_ptr()));
        rcutils_reset_error();
        message
    };
    Err(Error(message.unwrap_or_else(|| format!("rcl returned error {code}"))))
}

/// Checks the code of a `take`, for which `empty` means that there was nothing to take.
fn taken(code: rcl_ret_t, empty: u32) -> Result<bool> {
    if code == empty as rcl_ret_t { Ok(false) } else { check(code).map(|()| true) }
}

fn allocator() -> rcl_allocator_t {
    // SAFETY: this only returns a table of functions.
    unsafe { rcutils_get_default_allocator() }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error(format!("{text:?} contains a NUL character")))
}

/// # Safety
/// `string` ends with a NUL.
unsafe fn text(string: *const c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}

/// # Safety
/// `data` is null or points to `count` items that live for `'a`.
unsafe fn items<'a, T>(data: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if data.is_null() { &[] } else { unsafe { slice::from_raw_parts(data, count) } }
}
