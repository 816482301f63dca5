//! Calls Python functions, each call in a child process that does nothing else meanwhile.

mod process;
mod wire;

use std::future::pending;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use crate::blackboard::{Text, Value};
use crate::runtime;
use crate::tree::Failure;
use crate::worker::Job;
use process::Process;
use wire::PythonReply;
pub(crate) use wire::Signature;

/// How long an import may take at load.
const IMPORT_TIME: Duration = Duration::from_secs(60);

/// Why a function cannot be called.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ImportError {
    #[error("python3 cannot be started: {0}")]
    NoPython(std::io::Error),
    #[error("{0}")]
    Failed(String),
}

/// The argument in which a function gets its halt event.
pub(crate) const HALT: &str = "halt";

/// A function, with the processes that have imported it. They end with it.
pub(crate) struct Function {
    /// `module.function`
    pub name: Text,
    /// Where its module is looked for first.
    folder: PathBuf,
    outputs: Vec<Text>,
    idle: Mutex<Vec<Process>>,
    /// Known once it has been imported.
    takes_halt: OnceLock<bool>,
    /// The traceback of the latest call, which is not logged again.
    traceback: Mutex<String>,
}

impl Function {
    pub fn new(name: Text, folder: PathBuf, outputs: Vec<Text>) -> Self {
        Self {
            name,
            folder,
            outputs,
            idle: Mutex::default(),
            takes_halt: OnceLock::new(),
            traceback: Mutex::default(),
        }
    }

    /// Imports it. With `keep`, the process stays for the first call.
    pub fn import(&self, keep: bool) -> Result<Signature, ImportError> {
        block_on(async {
            let mut process = self.spawn()?;
            let late = || Err(format!("its import takes more than {} s", IMPORT_TIME.as_secs()));
            let reply = timeout(IMPORT_TIME, process.exchange(None, pending::<()>())).await;
            let signature = reply.unwrap_or_else(|_| late()).and_then(|reply| self.read(&reply));
            let signature = signature.and_then(|reply| reply.signature.ok_or_else(String::new));
            if let Ok(signature) = &signature {
                self.takes_halt.get_or_init(|| signature.arguments.iter().any(|argument| argument == HALT));
            }
            if keep && signature.is_ok() {
                self.idle.lock().push(process);
            } else {
                process.kill().await;
            }
            signature.map_err(ImportError::Failed)
        })
    }

    /// Calls it with the fields of `inputs`, and gives its outputs. This blocks the thread.
    /// If `job` is halted, the process is killed in time for the call to return within `halt_timeout`.
    pub fn call(
        &self,
        inputs: &Value,
        job: &Job,
        halt_timeout: Duration,
    ) -> Result<Vec<(Text, Value)>, Failure> {
        let call = wire::encode(inputs)?;
        let grace = halt_timeout - (halt_timeout / 2).min(Duration::from_millis(500));
        block_on(async {
            let idle = std::iter::from_fn(|| self.idle.lock().pop())
                .find_map(|mut one| one.is_alive().then_some(one));
            let is_new = idle.is_none();
            let mut process = idle.map_or_else(|| self.spawn(), Ok)?;
            let talk = async {
                if is_new {
                    tokio::select! {
                        reply = process.exchange(None, pending::<()>()) => self.read(&reply?)?,
                        () = job.halted() => return Err("it was halted before it began".to_owned()),
                    };
                }
                process.exchange(Some(&call), job.halted()).await
            };
            let overdue = async {
                job.halted().await;
                sleep(grace).await;
                tracing::warn!("{} has not returned {grace:.1?} after its halt, and is killed", self.name);
                Err("it ignored its halt".to_owned())
            };
            match tokio::select! { biased; reply = talk => reply, reply = overdue => reply } {
                Ok(reply) => {
                    self.idle.lock().push(process);
                    if self.takes_halt.get() == Some(&false) {
                        job.keep_result();
                    }
                    Ok(self.read(&reply)?.outputs.into_iter().map(|(port, value)| (port, value.0)).collect())
                }
                Err(cause) => {
                    process.kill().await;
                    Err(cause.into())
                }
            }
        })
    }

    fn spawn(&self) -> Result<Process, ImportError> {
        Process::spawn(&self.folder, &self.name, &self.outputs).map_err(ImportError::NoPython)
    }

    /// Logs the reply's traceback, and makes its failure the error.
    fn read(&self, reply: &[u8]) -> Result<PythonReply, String> {
        let mut reply =
            wire::decode(reply).map_err(|cause| format!("its outputs cannot be read: {cause}"))?;
        let mut latest = self.traceback.lock();
        if *latest != reply.traceback {
            *latest = std::mem::take(&mut reply.traceback);
            latest.lines().for_each(|line| tracing::error!("{}: {line}", self.name));
        }
        reply.failure.take().map_or(Ok(reply), Err)
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        for process in self.idle.get_mut().drain(..) {
            runtime::handle().spawn(process.close());
        }
    }
}

/// Unlike the runtime's own, this also works on a thread of a program's runtime, which may load a tree.
fn block_on<T>(future: impl Future<Output = T>) -> T {
    let _runtime = runtime::handle().enter();
    futures::executor::block_on(tokio::task::unconstrained(future))
}
