//! The TF buffer, against the answers of tf2 itself, and by its own rules for staleness.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bt_exec::geometry::{DQuat, DVec3, Isometry};
use bt_exec::tf::{Buffer, Link, Transforms};

const LATEST: Duration = Duration::ZERO;

fn isometry(words: &[&str]) -> Isometry {
    let numbers: Vec<f64> = words.iter().map(|word| word.parse().unwrap()).collect();
    Isometry {
        translation: DVec3::from_slice(&numbers),
        rotation: DQuat::from_slice(&numbers[3..]).normalize(),
    }
}

/// The format is in test/conformance/README.md.
#[test]
fn answers_as_tf2_does() {
    let file = std::env::var("TF2_ANSWERS").unwrap_or("test/conformance/tf2.txt".into());
    let (mut buffer, mut lookups, mut wrong) = (Buffer::default(), 0, Vec::new());
    let time = |word: &str| Duration::from_millis(word.parse().unwrap());
    for (index, line) in std::fs::read_to_string(file).unwrap().lines().enumerate() {
        match *line.split(' ').collect::<Vec<_>>() {
            ["new"] => buffer = Buffer::default(),
            ["clear"] => buffer.clear(),
            ["lookup", target, source, at, "=", ref expected @ ..] => {
                let found = match time(at) {
                    LATEST => buffer.latest(target, source, Duration::ZERO, Duration::MAX),
                    at => buffer.at(target, source, at),
                };
                let agrees = match (&found, expected) {
                    (Ok(found), [stamp, numbers @ ..]) if *stamp != "none" => {
                        let difference = found.isometry.inverse() * isometry(numbers);
                        (found.stamp == time(stamp) || target == source)
                            && difference.translation.length() < 1e-6
                            && difference.rotation.xyz().length() < 1e-6
                    }
                    _ => found.is_err() && expected == ["none"],
                };
                lookups += 1;
                wrong.extend((!agrees).then(|| format!("{}: {line}, not {found:?}", index + 1)));
            }
            [kind, parent, child, stamp, ref numbers @ ..] => {
                let (parent, child, is_static) = (parent.into(), child.into(), kind == "static");
                // What is refused shows in the lookups.
                _ = buffer.insert(Link {
                    parent,
                    child,
                    stamp: time(stamp),
                    isometry: isometry(numbers),
                    is_static,
                });
            }
            _ => panic!("cannot read {line}"),
        }
    }
    assert!(lookups > 800);
    assert!(wrong.is_empty(), "{} of {lookups} differ: {:#?}", wrong.len(), &wrong[..wrong.len().min(8)]);
}

fn link<'a>(parent: &'a str, child: &'a str, seconds: Option<u64>) -> Link<'a> {
    let (stamp, isometry) =
        (Duration::from_secs(seconds.unwrap_or(0)), Isometry::new([1.0, 0.0, 0.0], [0.0; 3]));
    Link { parent: parent.into(), child: child.into(), stamp, isometry, is_static: seconds.is_none() }
}

/// With its clock, in seconds.
fn robot() -> (Transforms, Arc<AtomicU64>) {
    let clock = Arc::new(AtomicU64::new(100));
    let now = clock.clone();
    let transforms = Transforms::new(move || Duration::from_secs(now.load(Relaxed)), Instant::now());
    let links = [
        ("map", "odom", Some(99)),
        ("map", "odom", Some(101)),
        ("odom", "base", Some(100)),
        ("base", "laser", None),
    ];
    transforms.insert(links.map(|(parent, child, seconds)| link(parent, child, seconds))).unwrap();
    (transforms, clock)
}

fn latest(transforms: &Transforms, target: &str, source: &str) -> String {
    let found = transforms.lookup(target, source, LATEST, Duration::from_secs(2));
    found.map_or_else(
        |error| error.to_string(),
        |found| format!("{} at {:?}", found.isometry.translation.x, found.stamp),
    )
}

#[test]
fn a_transform_grows_stale_unless_it_is_static() {
    let (transforms, clock) = robot();
    clock.store(102, Relaxed);
    assert_eq!(latest(&transforms, "/map", "/laser"), "3 at 100s");
    clock.store(103, Relaxed);
    assert_eq!(
        latest(&transforms, "map", "laser"),
        "no transform from `laser` to `map`: it is stale, since the newest transform of `base` is older than 2 s"
    );
    assert_eq!(latest(&transforms, "base", "laser"), "1 at 0ns");
    transforms.insert([link("map", "unstamped", Some(0)), link("map", "other_clock", Some(5000))]).unwrap();
    assert!(latest(&transforms, "map", "unstamped").contains("it is stale"));
    assert!(latest(&transforms, "map", "other_clock").contains("use_sim_time"));
}

#[test]
fn a_jump_back_of_the_clock_leaves_only_static_transforms() {
    let (transforms, clock) = robot();
    clock.store(5, Relaxed);
    assert!(latest(&transforms, "odom", "laser").ends_with("nothing gives `base` or `odom` a parent"));
    transforms.insert([link("odom", "base", Some(5))]).unwrap();
    assert_eq!(latest(&transforms, "odom", "laser"), "2 at 5s");
}

#[test]
fn a_fast_stream_keeps_ten_seconds_of_history() {
    let mut buffer = Buffer::default();
    for tick in 1..=4000 {
        let (stamp, isometry) =
            (Duration::from_millis(10 * tick), Isometry::new([tick as f64, 0.0, 0.0], [0.0; 3]));
        buffer.insert(Link { stamp, isometry, ..link("map", "base", Some(0)) }).unwrap();
        // The history ends 10 s before the transform that was the newest until now.
        for back in [1, 2, 77, 1001, 1002, 1020].into_iter().filter(|back| *back < tick) {
            let found = buffer.at("map", "base", Duration::from_millis(10 * (tick - back) + 5));
            let expected = (back <= 1001).then_some((tick - back) as f64 + 0.5);
            assert_eq!(
                found.ok().map(|found| found.isometry.translation.x),
                expected,
                "{back} before {tick}"
            );
        }
    }
}

#[test]
fn bad_transforms_are_refused_and_loops_are_found() {
    let (transforms, _) = robot();
    let bent = |isometry| Link { isometry, ..link("base", "arm", None) };
    for (bad, cause) in [
        (link("arm", "/arm", None), "two different frames"),
        (link("", "arm", None), "two different frames"),
        (bent(Isometry::new([f64::NAN, 0.0, 0.0], [0.0; 3])), "finite numbers"),
        (bent(Isometry { rotation: DQuat::IDENTITY * 0.9, ..Isometry::default() }), "length 1"),
        (link("odom", "base", Some(89)), "too far in the past"),
    ] {
        assert!(transforms.insert([bad, link("base", "good", None)]).unwrap_err().contains(cause));
    }
    assert_eq!(latest(&transforms, "base", "good"), "1 at 0ns");
    assert!(latest(&transforms, "map", "arm").ends_with("the frame `arm` has not been published"));
    transforms.insert([link("laser", "map", None)]).unwrap();
    assert!(latest(&transforms, "map", "base").ends_with("form a loop"));
}
