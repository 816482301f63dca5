//! Keeps a new DDS participant from missing the answers to its first announcement.
//!
//! Fast DDS starts a participant's receiving threads, announces the participant, and only then tells those threads where
//! to deliver. They discard whatever they read before that. Each peer answers once, and one whose answer is discarded
//! stays unknown until its own next announcement, up to 3 s later. On a busy machine that happens in a third of all starts.
//!
//! No interface leads into that gap. So this program stands in for libc's `recvfrom`, which it delays while a participant
//! is being made. The answers then wait in their socket.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::RwLock;

/// The longest delay, in case a middleware must receive something before it can make a node.
const LIMIT: Duration = Duration::from_secs(1);

/// Locked for writing while a participant is being made.
static JOINING: RwLock<()> = RwLock::new(());

/// Calls `make`, which makes the first node of a context, and with it a participant.
pub fn join_graph<T>(make: impl FnOnce() -> T) -> T {
    let _joining = JOINING.write();
    make()
}

/// A thread can be cancelled in this call, which unwinds it.
type Receive =
    unsafe extern "C-unwind" fn(c_int, *mut c_void, usize, c_int, *mut c_void, *mut c_void) -> isize;

/// # Safety
/// As for libc's.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn recvfrom(
    socket: c_int,
    data: *mut c_void,
    size: usize,
    flags: c_int,
    sender: *mut c_void,
    sender_size: *mut c_void,
) -> isize {
    // SAFETY: the next definition is libc's, or another that stands in for it, and so has this type.
    static NEXT: LazyLock<Receive> = LazyLock::new(|| unsafe {
        let next = libc::dlsym(libc::RTLD_NEXT, c"recvfrom".as_ptr());
        std::mem::transmute::<*mut c_void, Option<Receive>>(next).expect("libc has recvfrom")
    });
    drop(JOINING.try_read_for(LIMIT));
    // SAFETY: the caller's promise.
    unsafe { NEXT(socket, data, size, flags, sender, sender_size) }
}
