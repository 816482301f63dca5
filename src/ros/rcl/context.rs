//! The rcl context, and the command line's rules for names.

use std::ffi::{c_char, c_int};
use std::ptr;

use r2r_rcl::*;

use super::{Error, Result, allocator, c_string, check, text};
use crate::text::printable;

// These are public in rcl/expand_topic_name.h and rcl/remap.h, which r2r_rcl does not bind.
unsafe extern "C" {
    fn rcl_expand_topic_name(
        name: *const c_char,
        node: *const c_char,
        namespace: *const c_char,
        substitutions: *const rcutils_string_map_t,
        allocator: rcl_allocator_t,
        output: *mut *mut c_char,
    ) -> rcl_ret_t;
    pub(super) fn rcl_remap_topic_name(
        local: *const rcl_arguments_t,
        global: *const rcl_arguments_t,
        name: *const c_char,
        node: *const c_char,
        namespace: *const c_char,
        allocator: rcl_allocator_t,
        output: *mut *mut c_char,
    ) -> rcl_ret_t;
    pub(super) fn rcl_remap_service_name(
        local: *const rcl_arguments_t,
        global: *const rcl_arguments_t,
        name: *const c_char,
        node: *const c_char,
        namespace: *const c_char,
        allocator: rcl_allocator_t,
        output: *mut *mut c_char,
    ) -> rcl_ret_t;
}

type Remap = unsafe extern "C" fn(
    *const rcl_arguments_t,
    *const rcl_arguments_t,
    *const c_char,
    *const c_char,
    *const c_char,
    rcl_allocator_t,
    *mut *mut c_char,
) -> rcl_ret_t;

/// An initialised rcl context. It leaves logging alone.
pub struct Context(pub(super) *mut rcl_context_t);

// SAFETY: a context is not tied to a thread, and through `&` only its arguments are read, which never change.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    /// Fails on a bad ROS argument, domain or middleware setting.
    pub fn new(arguments: &[impl AsRef<str>]) -> Result<Self> {
        let owned =
            arguments.iter().map(|argument| c_string(argument.as_ref())).collect::<Result<Vec<_>>>()?;
        let argv: Vec<_> = owned.iter().map(|argument| argument.as_ptr()).collect();
        let first = if argv.is_empty() { ptr::null() } else { argv.as_ptr() };
        // SAFETY: rcl copies the arguments and options. The context is on the heap because nodes point to it.
        let context = unsafe {
            let mut options = rcl_get_zero_initialized_init_options();
            check(rcl_init_options_init(&mut options, allocator()))?;
            let mut context = Box::new(rcl_get_zero_initialized_context());
            let outcome = check(rcl_init(argv.len() as c_int, first, &options, &mut *context));
            check(rcl_init_options_fini(&mut options))?;
            outcome.map(|()| Self(Box::into_raw(context)))?
        };
        match context.first_unknown_argument()?.and_then(|index| arguments.get(index)) {
            Some(unknown) => Err(Error(format!("unknown ROS argument `{}`", printable(unknown.as_ref())))),
            None => Ok(context),
        }
    }

    fn first_unknown_argument(&self) -> Result<Option<usize>> {
        let mut indices = ptr::null_mut();
        // SAFETY: the array is null if there are no such arguments, and otherwise ours to free.
        unsafe {
            check(rcl_arguments_get_unparsed_ros(&(*self.0).global_arguments, allocator(), &mut indices))?;
            let first = indices.as_ref().map(|index| *index as usize);
            free(indices);
            Ok(first)
        }
    }

    /// Expands and remaps `name` as rcl does for the node `node` in `namespace`.
    pub(super) fn resolve(&self, name: &str, node: &str, namespace: &str, remap: Remap) -> Result<String> {
        let expanded = expand(name, node, namespace)?;
        let (name, node, namespace) = (c_string(&expanded)?, c_string(node)?, c_string(namespace)?);
        let mut remapped = ptr::null_mut();
        // SAFETY: the strings outlive the call, and the output is null or ours.
        unsafe {
            let rules = &raw const (*self.0).global_arguments;
            check(remap(
                ptr::null(),
                rules,
                name.as_ptr(),
                node.as_ptr(),
                namespace.as_ptr(),
                allocator(),
                &mut remapped,
            ))?;
            Ok(into_text(remapped).unwrap_or(expanded))
        }
    }
}

/// Checks `name`, and makes it fully qualified.
pub(super) fn expand(name: &str, node: &str, namespace: &str) -> Result<String> {
    let (written, node, namespace) = (c_string(name)?, c_string(node)?, c_string(namespace)?);
    let mut expanded = ptr::null_mut();
    // SAFETY: the strings outlive the calls. An expanded name is ours.
    unsafe {
        let mut substitutions = rcutils_get_zero_initialized_string_map();
        check(rcutils_string_map_init(&mut substitutions, 0, allocator()))?;
        let outcome = check(rcl_expand_topic_name(
            written.as_ptr(),
            node.as_ptr(),
            namespace.as_ptr(),
            &substitutions,
            allocator(),
            &mut expanded,
        ));
        check(rcutils_string_map_fini(&mut substitutions))?;
        // rcl leaves an empty word to the middleware, which a check has not started.
        let expanded = outcome.ok().and_then(|()| into_text(expanded)).filter(|name| !name.contains("//"));
        expanded.ok_or_else(|| {
            let rule = "words of letters, digits and _, none starting with a digit, joined by /";
            Error(format!("`{:.100}` is not a valid ROS name, which is {rule}", printable(name)))
        })
    }
}

/// # Safety
/// `string` is null, or a string from the default allocator that nothing else uses.
unsafe fn into_text(string: *mut c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!string.is_null()).then(|| unsafe {
        let copy = text(string);
        free(string);
        copy
    })
}

/// # Safety
/// `memory` is null, or from the default allocator and no longer used.
unsafe fn free<T>(memory: *mut T) {
    // SAFETY: the caller's promise.
    unsafe {
        allocator().deallocate.expect("the default allocator is complete")(memory.cast(), allocator().state)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: whatever was made in this context owned it, and has been finalised.
        let outcome = unsafe {
            let mut context = Box::from_raw(self.0);
            check(rcl_shutdown(&mut *context)).and_then(|()| check(rcl_context_fini(&mut *context)))
        };
        if let Err(error) = outcome {
            tracing::debug!("cannot finalise the ROS context: {error}");
        }
    }
}
