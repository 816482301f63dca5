//! Replies that have to wait, and must not hold up the node's other requests meanwhile.

use std::sync::Arc;

use r2r::std_srvs::srv::Trigger;
use r2r::{ServiceRequest, WrappedServiceTypeSupport};
use tokio::sync::Semaphore;

use super::endpoints::{Endpoints, respond};
use crate::executor::Acknowledgement;
use crate::runtime;
use crate::text::printable;

/// The most replies that may be owed on one service. A further request is answered at once, as failed.
/// They can all fall due at once, and must then fit in the queue of the service.
const PENDING: usize = 64;
/// The most replies that are being sent on one service, each by a thread.
const SENDERS: usize = 4;

impl Endpoints {
    /// Offers a service whose `handler` is called in the order of arrival. Only its reply waits. `refusal` makes the
    /// reply for a request whose own cannot be waited for.
    pub fn offer_slow<T, F>(
        &mut self,
        service: &str,
        mut handler: impl FnMut(&mut T::Request) -> F + Send + 'static,
        refusal: fn(String) -> T::Response,
    ) -> r2r::Result<()>
    where
        T: WrappedServiceTypeSupport + Send + 'static,
        T::Request: Send,
        T::Response: Send,
        F: Future<Output = T::Response> + Send + 'static,
    {
        let (pending, senders) = (Arc::new(Semaphore::new(PENDING)), Arc::new(Semaphore::new(SENDERS)));
        self.offer(service, move |mut request: ServiceRequest<T>| {
            let (response, senders) = (handler(&mut request.message), senders.clone());
            let Ok(place) = pending.clone().try_acquire_owned() else {
                return respond(
                    request,
                    refusal(format!("{PENDING} earlier requests still await their answers")),
                );
            };
            runtime::handle().spawn(async move {
                let response = response.await;
                // The middleware blocks while it looks for a client that it has not matched.
                let turn = senders.acquire_owned().await;
                tokio::task::spawn_blocking(move || (respond(request, response), drop((turn, place))));
            });
        })
    }

    /// The same for a `std_srvs/Trigger`.
    pub fn offer_trigger<F: Future<Output = Acknowledgement> + Send + 'static>(
        &mut self,
        service: &str,
        mut handler: impl FnMut() -> F + Send + 'static,
    ) -> r2r::Result<()> {
        fn response(answer: Acknowledgement) -> Trigger::Response {
            let (success, message) = verdict(answer);
            Trigger::Response { success, message }
        }
        let handler = move |_: &mut _| futures::FutureExt::map(handler(), response);
        self.offer_slow::<Trigger::Service, _>(service, handler, |cause| response(Err(cause)))
    }
}

/// Whether it is a success, and its text without control characters, since r2r panics on a NUL.
pub fn verdict(answer: Acknowledgement) -> (bool, String) {
    let (Ok(text) | Err(text)) = &answer;
    (answer.is_ok(), text.lines().map(printable).collect::<Vec<_>>().join("\n"))
}
