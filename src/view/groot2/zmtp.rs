//! The reply side of a ZeroMQ connection: ZMTP 3.0 without security (<https://rfc.zeromq.org/spec/23/>).
//!
//! libzmq limits each frame of a request but keeps any number of them, and the `zeromq` crate allocates whatever
//! a peer announces. With either, one client could use up the memory and end the node with its goals running.

use std::io::{self, ErrorKind};

use tokio::io::{AsyncReadExt, AsyncWriteExt, BufStream};
use tokio::net::TcpStream;

/// The frames of a request or a reply.
pub type Multipart = Vec<Vec<u8>>;

const MAX_REQUEST_BYTES: u64 = 1 << 20;
const MAX_REQUEST_FRAMES: usize = 16;

/// A frame's flags: more frames follow, its length has eight bytes, and it is no part of a message.
const MORE: u8 = 1;
const LONG: u8 = 2;
const COMMAND: u8 = 4;
/// The signature, the version and the security mechanism. Zeros pad it to 64 bytes.
const GREETING: &[u8; 16] = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL";
const READY: &[u8] = b"\x05READY\x0bSocket-Type\0\0\0\x03REP";

pub struct ReplyStream(BufStream<TcpStream>);

impl ReplyStream {
    pub async fn handshake(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        let (mut this, mut greeting) = (Self(BufStream::new(stream)), [0; 64]);
        greeting[..GREETING.len()].copy_from_slice(GREETING);
        this.0.write_all(&greeting).await?;
        this.0.flush().await?;
        this.0.read_exact(&mut greeting).await?;
        if !matches!(greeting, [0xff, _, _, _, _, _, _, _, _, 0x7f, 3, _, b'N', b'U', b'L', b'L', ..]) {
            return Err(ErrorKind::InvalidData.into());
        }
        this.write_frame(COMMAND, READY).await?;
        this.0.flush().await?;
        Ok(this)
    }

    /// The next request's envelope, which its reply must start with, and its body. Commands are skipped.
    pub async fn receive(&mut self) -> io::Result<(Multipart, Multipart)> {
        let (mut frames, mut room) = (Vec::new(), MAX_REQUEST_BYTES);
        while frames.len() < MAX_REQUEST_FRAMES {
            let flags = self.0.read_u8().await?;
            let length =
                if flags & LONG == 0 { self.0.read_u8().await?.into() } else { self.0.read_u64().await? };
            room = room.checked_sub(length).ok_or(ErrorKind::InvalidData)?;
            let mut frame = vec![0; length as usize];
            self.0.read_exact(&mut frame).await?;
            // Buffered reads never yield, and a flood must not keep the runtime from other tasks.
            tokio::task::coop::consume_budget().await;
            if flags & COMMAND != 0 {
                continue;
            }
            frames.push(frame);
            if flags & MORE == 0 {
                let delimiter = frames.iter().position(Vec::is_empty).ok_or(ErrorKind::InvalidData)?;
                let body = frames.split_off(delimiter + 1);
                return Ok((frames, body));
            }
        }
        Err(ErrorKind::InvalidData.into())
    }

    pub async fn send(&mut self, frames: Multipart) -> io::Result<()> {
        for (index, frame) in frames.iter().enumerate() {
            self.write_frame(if index + 1 < frames.len() { MORE } else { 0 }, frame).await?;
        }
        self.0.flush().await
    }

    async fn write_frame(&mut self, flags: u8, frame: &[u8]) -> io::Result<()> {
        match u8::try_from(frame.len()) {
            Ok(length) => self.0.write_all(&[flags, length]).await?,
            Err(_) => {
                self.0.write_u8(flags | LONG).await?;
                self.0.write_u64(frame.len() as u64).await?;
            }
        }
        self.0.write_all(frame).await
    }
}
