//! A read-only server of Groot2's protocol.

mod gate;
mod protocol;
mod xml;

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use tokio::net::TcpListener;
use zeromq::{Endpoint, RepSocket, Socket, SocketRecv, SocketSend, ZmqMessage};

use self::protocol::Publisher;
use super::Error;
use super::background::Background;
use super::capture::drain;
use crate::executor::Executor;

const DRAIN_PERIOD: Duration = Duration::from_millis(100);
/// A client that does not read its reply must not hold up the others for long.
const SEND_LIMIT: Duration = Duration::from_secs(2);

/// Answers Groot2's requests until it is dropped.
pub struct Groot2 {
    _thread: Background,
}

impl Groot2 {
    /// Opens the port, which has no authentication, and starts the thread.
    pub fn start(executor: &Executor, address: SocketAddr) -> Result<Self, Error> {
        let (mut feed, mut publisher) = (executor.subscribe(), Publisher::default());
        executor.latest().into_iter().for_each(|snapshot| publisher.observe(snapshot));
        let (report, bound) = std::sync::mpsc::channel();
        let thread = Background::spawn("bt_groot2", async move |mut stop| {
            let mut socket = RepSocket::new();
            let _ = report.send(open(&mut socket, address).await.map_err(|error| error.to_string()));
            loop {
                let request = tokio::select! {
                    _ = &mut stop => return,
                    () = tokio::time::sleep(DRAIN_PERIOD) => None,
                    request = socket.recv() => request.ok(),
                };
                drain(&mut feed).for_each(|snapshot| publisher.observe(snapshot));
                if let Some(request) = request {
                    let (first, second) =
                        publisher.answer(&request.iter().map(AsRef::as_ref).collect::<Vec<_>>());
                    let mut reply = ZmqMessage::from(first);
                    second.into_iter().for_each(|frame| reply.push_back(frame.into()));
                    // A client that has gone needs no reply.
                    let _ = tokio::time::timeout(SEND_LIMIT, socket.send(reply)).await;
                }
            }
        })?;
        let outcome = bound.recv().unwrap_or_else(|error| Err(error.to_string()));
        outcome.map_err(|cause| Error::Bind { address, cause })?;
        Ok(Self { _thread: thread })
    }
}

/// Puts the socket on a loopback port of the system's choice, behind a gate on `address`.
async fn open(socket: &mut RepSocket, address: SocketAddr) -> Result<(), Box<dyn std::error::Error>> {
    let listener = TcpListener::bind(address).await?;
    let Endpoint::Tcp(_, port) = socket.bind("tcp://127.0.0.1:0").await? else {
        unreachable!("bound to TCP")
    };
    tokio::spawn(gate::admit(listener, (Ipv4Addr::LOCALHOST, port).into()));
    Ok(())
}
