//! Service clients and servers.

use std::mem;

use parking_lot::Mutex;
use r2r_rcl::*;

use super::handle::Handle;
use super::wait::{WaitEntry, Waitable, Waited};
use super::{MessageType, Name, Native, Node, Result, TypeName, c_string, check, taken};

/// How many replies are kept. Hundreds of goals can end at once, and each reply counts.
const DEPTH: usize = 1000;
/// How many requests are kept.
const SERVER_DEPTH: usize = 100;

/// A service type.
#[derive(Clone, Copy)]
pub struct ServiceType {
    request: &'static MessageType,
    response: &'static MessageType,
    support: *const rosidl_service_type_support_t,
}

// SAFETY: the type support is static.
unsafe impl Send for ServiceType {}
// SAFETY: as above.
unsafe impl Sync for ServiceType {}

impl ServiceType {
    /// Loads a type such as `std_srvs/srv/SetBool`.
    pub fn load(name: &str) -> Result<Self> {
        Self::part(&TypeName::find(name, "srv")?, "")
    }

    pub(super) fn part(name: &TypeName, suffix: &str) -> Result<Self> {
        Ok(Self {
            request: MessageType::part(name, &format!("{suffix}_Request"))?,
            response: MessageType::part(name, &format!("{suffix}_Response"))?,
            support: name.handle("rosidl_typesupport_c", "service", suffix)?,
        })
    }

    /// The full name.
    pub fn name(&self) -> &'static str {
        self.request.name().strip_suffix("_Request").unwrap_or_default()
    }

    /// The type of its requests.
    pub fn request(&self) -> &'static MessageType {
        self.request
    }

    /// The type of its responses.
    pub fn response(&self) -> &'static MessageType {
        self.response
    }
}

/// Identifies a request.
pub type RequestId = rmw_request_id_t;

/// The receiving half of a client or a server. Only its wait thread takes from it.
struct Receiver<T> {
    handle: Handle<T>,
    source: fn(*const T) -> WaitEntry,
    take: unsafe extern "C" fn(*const T, *mut RequestId, *mut std::ffi::c_void) -> rcl_ret_t,
    empty: u32,
    /// With the callback is a message to take into.
    callback: Mutex<(RequestCallback, Native)>,
}

type RequestCallback = Box<dyn FnMut(RequestId, Native) + Send>;

impl<T: 'static> Waitable for Receiver<T> {
    fn source(&self) -> WaitEntry {
        (self.source)(self.handle.as_ptr())
    }

    fn drain(&self) {
        let (receive, spare) = &mut *self.callback.lock();
        let ty = spare.ty();
        for _ in 0..DEPTH {
            let mut id = RequestId { writer_guid: [0; _], sequence_number: 0 };
            // SAFETY: the message is initialised, of the type that this entity takes, and ours alone.
            match self
                .handle
                .with(|raw, _| taken(unsafe { (self.take)(raw, &mut id, spare.as_ptr(ty)) }, self.empty))
            {
                Ok(true) => receive(id, mem::replace(spare, Native::new(ty))),
                Ok(false) => return,
                Err(error) => return tracing::debug!("cannot take a {ty:?}: {error}"),
            }
        }
    }
}

/// A service client.
pub struct Client {
    receiver: Waited<Receiver<rcl_client_t>>,
    request: &'static MessageType,
}

impl Client {
    /// `receive` gets each response and its request's number, on a thread of the node. Each of several servers
    /// on one name answers.
    pub fn new(
        node: &Node,
        name: &Name,
        ty: ServiceType,
        mut receive: impl FnMut(i64, Native) + Send + 'static,
    ) -> Result<Self> {
        let name = c_string(name.as_text())?;
        // SAFETY: rcl copies the name and options, and the type support is static.
        let handle = unsafe {
            let mut options = rcl_client_get_default_options();
            options.qos.depth = DEPTH;
            Handle::new(
                node.raw(),
                rcl_get_zero_initialized_client(),
                |raw, open| rcl_client_init(raw, open.node, ty.support, name.as_ptr(), &options),
                |raw, open| rcl_client_fini(raw, open.node),
            )?
        };
        let callback: RequestCallback = Box::new(move |id, response| receive(id.sequence_number, response));
        let receiver = node.wait_threads().control.add(Receiver {
            handle,
            source: WaitEntry::Client,
            take: rcl_take_response,
            empty: RCL_RET_CLIENT_TAKE_FAILED,
            callback: Mutex::new((callback, Native::new(ty.response))),
        });
        Ok(Self { receiver, request: ty.request })
    }

    /// Sends a request, which must be of the client's type, and returns its number.
    pub fn send(&self, request: &Native) -> Result<i64> {
        let mut number = 0;
        // SAFETY: sending is thread-safe, and only reads the request.
        self.receiver.handle.with(|raw, _| {
            check(unsafe { rcl_send_request(raw, request.as_ptr(self.request), &mut number) })
        })?;
        Ok(number)
    }

    /// Whether a server would get a request and could answer it.
    pub fn is_connected(&self) -> bool {
        let mut available = false;
        // SAFETY: this only reads the graph and the client's matches, which rmw guards.
        let asked = self.receiver.handle.with(|raw, open| {
            check(unsafe { rcl_service_server_is_available(open.node, raw, &mut available) })
        });
        asked.is_ok() && available
    }
}

/// A service server.
pub struct Service {
    receiver: Waited<Receiver<rcl_service_t>>,
    response: &'static MessageType,
}

impl Service {
    /// `receive` gets each request on a thread of the node, and must not block.
    pub fn new(node: &Node, name: &Name, ty: ServiceType, receive: RequestCallback) -> Result<Self> {
        let name = c_string(name.as_text())?;
        // SAFETY: rcl copies the name and options, and the type support is static.
        let handle = unsafe {
            let mut options = rcl_service_get_default_options();
            options.qos.depth = SERVER_DEPTH;
            Handle::new(
                node.raw(),
                rcl_get_zero_initialized_service(),
                |raw, open| rcl_service_init(raw, open.node, ty.support, name.as_ptr(), &options),
                |raw, open| rcl_service_fini(raw, open.node),
            )?
        };
        let receiver = node.serving_thread()?.add(Receiver {
            handle,
            source: WaitEntry::Service,
            take: rcl_take_request,
            empty: RCL_RET_SERVICE_TAKE_FAILED,
            callback: Mutex::new((receive, Native::new(ty.request))),
        });
        Ok(Self { receiver, response: ty.response })
    }

    /// Answers a request. It can fail because the client has left, which is not the server's concern.
    pub fn respond(&self, id: RequestId, response: &Native) {
        if let Err(error) = self.try_respond(id, response) {
            tracing::debug!("cannot send a {:?}: {error}", self.response);
        }
    }

    /// Answers a request from a client that may be new. It blocks while the middleware has not matched that client.
    pub fn respond_surely(&self, id: RequestId, response: &Native) -> Result<()> {
        /// Fast DDS waits 0.1 s in each.
        const ATTEMPTS: usize = 30;
        (1..ATTEMPTS)
            .fold(self.try_respond(id, response), |sent, _| sent.or_else(|_| self.try_respond(id, response)))
    }

    pub(super) fn try_respond(&self, mut id: RequestId, response: &Native) -> Result<()> {
        // SAFETY: sending is thread-safe, and only reads the response.
        self.receiver
            .handle
            .with(|raw, _| check(unsafe { rcl_send_response(raw, &mut id, response.as_ptr(self.response)) }))
    }
}
