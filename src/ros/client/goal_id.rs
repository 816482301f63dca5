//! Goal IDs that say which node, and which process of that name, sent the goal.
//!
//! | bytes | content |
//! |---|---|
//! | 0-4 | the mark: a hash of the node's full name |
//! | 5-7 | a hash of the boot, the PID namespace and the user, within which a PID can be looked up |
//! | 8-10 | the PID |
//! | 11-12 | the process's start time, which tells it from a later one with that PID |
//! | 13-15 | a counter |

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{fs, process};

use crate::ros::rcl::GoalId;

/// Bytes 5 to 12 of a goal ID.
pub(super) type Instance = u64;

/// Makes the IDs of this process, and reads those of others.
pub(super) struct GoalIds {
    mark: [u8; 5],
    instance: [u8; 8],
    counter: AtomicU32,
}

/// Who sent a goal that has our mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sender {
    ThisProcess,
    /// Another process here, which still exists, if only frozen.
    Alive,
    /// A process here that has ended.
    Dead,
    /// A process on another machine or in another container. Only its latched instance can tell if it lives.
    Remote(Instance),
}

impl GoalIds {
    /// `node` is the full name of the node.
    pub fn new(node: &str) -> Self {
        let random = RandomState::new().hash_one(());
        // Without /proc, the place is unique, and every other process counts as remote.
        let place = place().map_or(random.to_be_bytes(), |place| hash(&place));
        let mut instance = [0; 8];
        instance[..3].copy_from_slice(&place[..3]);
        instance[3..6].copy_from_slice(&process::id().to_be_bytes()[1..]);
        instance[6..].copy_from_slice(&start_time(process::id()).unwrap_or_default());
        let [a, b, c, d, e, ..] = hash(&format!("bt_exec {node}"));
        Self { mark: [a, b, c, d, e], instance, counter: AtomicU32::new(random as u32) }
    }

    pub fn instance(&self) -> Instance {
        u64::from_be_bytes(self.instance)
    }

    pub(super) fn next(&self) -> GoalId {
        let mut id = GoalId::default();
        id[..5].copy_from_slice(&self.mark);
        id[5..13].copy_from_slice(&self.instance);
        id[13..].copy_from_slice(&self.counter.fetch_add(1, Ordering::Relaxed).to_be_bytes()[1..]);
        id
    }

    pub(super) fn has_mark(&self, id: &GoalId) -> bool {
        id.starts_with(&self.mark)
    }

    pub(super) fn sender(&self, id: &GoalId) -> Sender {
        let instance: [u8; 8] = std::array::from_fn(|index| id[5 + index]);
        let [.., a, b, c, d, e] = instance;
        if instance == self.instance {
            Sender::ThisProcess
        } else if instance[..3] != self.instance[..3] {
            Sender::Remote(u64::from_be_bytes(instance))
        } else if start_time(u32::from_be_bytes([0, a, b, c])) == Some([d, e]) {
            Sender::Alive
        } else {
            Sender::Dead
        }
    }
}

/// A goal ID in the form that the `ros2` command shows.
pub(super) fn hex(id: GoalId) -> String {
    format!("{:032x}", u128::from_be_bytes(id))
}

fn place() -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let pids = fs::read_link("/proc/self/ns/pid").ok()?;
    Some(format!("{boot} {} {}", pids.display(), rustix::process::getuid().as_raw()))
}

/// The low bytes of a process's start time, unless it is gone or a zombie.
fn start_time(pid: u32) -> Option<[u8; 2]> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
    Some((fields.nth(18)?.parse::<u64>().ok()? as u16).to_be_bytes())
}

/// FNV-1a, low byte first. It must not change between versions, which the standard hashers do not promise.
fn hash(text: &str) -> [u8; 8] {
    text.bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
        .to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_node_of_the_same_full_name_knows_the_mark() {
        let id = GoalIds::new("/robot/a").next();
        assert!(GoalIds::new("/robot/a").has_mark(&id));
        assert!(!GoalIds::new("/robot/b").has_mark(&id));
        assert!(!GoalIds::new("/a").has_mark(&id));
    }

    #[test]
    fn a_process_here_is_alive_until_it_exits() {
        let ids = GoalIds::new("/a");
        let mut id = ids.next();
        assert_ne!(id, ids.next());
        assert_eq!(ids.sender(&id), Sender::ThisProcess);

        let mut child = process::Command::new("cat").stdin(process::Stdio::piped()).spawn().unwrap();
        id[8..11].copy_from_slice(&child.id().to_be_bytes()[1..]);
        id[11..13].copy_from_slice(&start_time(child.id()).unwrap());
        assert_eq!(ids.sender(&id), Sender::Alive);
        let mut earlier = id;
        earlier[12] ^= 1;
        assert_eq!(ids.sender(&earlier), Sender::Dead);
        child.wait().unwrap();
        assert_eq!(ids.sender(&id), Sender::Dead);

        id[5] ^= 1;
        assert!(matches!(ids.sender(&id), Sender::Remote(_)));
    }
}
