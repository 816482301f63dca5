//! Passes connections on to the ZeroMQ socket, and drops those that announce an oversized message.
//!
//! The `zeromq` crate allocates whatever length a peer announces. A failed allocation would abort the process,
//! with the robot's goals still running.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader, copy};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

const MAX_MESSAGE: u64 = 1 << 20;
const MAX_FRAMES: u64 = 16;
const MAX_CLIENTS: usize = 32;
/// Frees the place of a client whose link has broken. One that is only idle connects again by itself.
const MAX_SILENCE: Duration = Duration::from_secs(60);
const GREETING: u64 = 64;
/// The flags of a ZMTP frame: more frames follow, and the length has eight bytes.
const MORE: u8 = 1;
const LONG: u8 = 2;

pub async fn admit(listener: TcpListener, socket: SocketAddr) {
    let mut clients = JoinSet::new();
    loop {
        let accepted = listener.accept().await;
        while clients.try_join_next().is_some() {}
        match accepted {
            Ok((client, _)) if clients.len() < MAX_CLIENTS => drop(clients.spawn(relay(client, socket))),
            _ => sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn relay(mut client: TcpStream, socket: SocketAddr) -> io::Result<()> {
    let mut server = TcpStream::connect(socket).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((requests, mut to_client), (mut replies, to_server)) = (client.split(), server.split());
    tokio::select! {
        result = pass_requests(BufReader::new(requests), to_server) => result,
        result = copy(&mut replies, &mut to_client) => result.map(drop),
    }
}

async fn pass_requests(mut from: BufReader<ReadHalf<'_>>, mut to: WriteHalf<'_>) -> io::Result<()> {
    timeout(MAX_SILENCE, copy(&mut (&mut from).take(GREETING), &mut to)).await??;
    let mut size: u64 = 0;
    loop {
        let flags = timeout(MAX_SILENCE, from.read_u8()).await??;
        let length = if flags & LONG == 0 { from.read_u8().await?.into() } else { from.read_u64().await? };
        // The crate also recurses for each frame of a message.
        size = size.saturating_add(length.max(MAX_MESSAGE / MAX_FRAMES));
        if size > MAX_MESSAGE {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let bytes = length.to_be_bytes();
        to.write_all(&[&[flags][..], if flags & LONG == 0 { &bytes[7..] } else { &bytes[..] }].concat())
            .await?;
        copy(&mut (&mut from).take(length), &mut to).await?;
        if flags & MORE == 0 {
            size = 0;
        }
    }
}
