//! A read-only server of Groot2's protocol.

mod protocol;
mod xml;
mod zmtp;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};

use self::protocol::Responder;
use self::zmtp::ReplyStream;
use super::Error;
use super::task::{Viewer, ViewerTask};
use crate::executor::Executor;

const CATCH_UP_PERIOD: Duration = Duration::from_millis(100);
const MAX_CLIENTS: usize = 32;
/// Frees the place of a client that has stalled. One that is only idle connects again by itself.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(60);

/// Answers Groot2's requests on `address`, without authentication.
pub fn serve_groot2(executor: &Executor, address: SocketAddr) -> Result<ViewerTask, Error> {
    let listener = std::net::TcpListener::bind(address)
        .and_then(|listener| listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(listener)))
        .map_err(|cause| Error::Bind { address, cause })?;
    let responder = Arc::new(Mutex::new(Responder::new(executor)));
    let listening = JoinSet::from_iter([accept(listener, responder.clone())]);
    Ok(ViewerTask::spawn(Groot2Server { responder, _listening: listening }))
}

/// Keeps the responder up to date between requests. Dropping it closes the port and all connections.
struct Groot2Server {
    responder: Arc<Mutex<Responder>>,
    _listening: JoinSet<()>,
}

impl Viewer for Groot2Server {
    fn period(&self) -> Duration {
        CATCH_UP_PERIOD
    }

    fn has_work(&self) -> bool {
        self.responder.try_lock().is_ok_and(|responder| responder.is_behind())
    }

    fn work(&mut self, _: bool) {
        self.responder.blocking_lock().catch_up();
    }
}

async fn accept(listener: TcpListener, responder: Arc<Mutex<Responder>>) {
    let mut clients = JoinSet::new();
    loop {
        let accepted = listener.accept().await;
        while clients.try_join_next().is_some() {}
        match accepted {
            Ok((client, _)) if clients.len() < MAX_CLIENTS => {
                drop(clients.spawn(serve(client, responder.clone())))
            }
            _ => sleep(Duration::from_millis(100)).await,
        }
    }
}

/// Reads a request only once the last reply is out, so a client holds the memory of one of each at most.
async fn serve(client: TcpStream, responder: Arc<Mutex<Responder>>) -> io::Result<()> {
    let mut client = timeout(CLIENT_TIMEOUT, ReplyStream::handshake(client)).await??;
    loop {
        let (mut reply, request) = timeout(CLIENT_TIMEOUT, client.receive()).await??;
        let mut responder = responder.clone().lock_owned().await;
        reply.extend(spawn_blocking(move || responder.answer(&request)).await?);
        timeout(CLIENT_TIMEOUT, client.send(reply)).await??;
    }
}
