use std::fs;
use std::path::{Path, PathBuf};

use super::{outline, state};
use crate::view::record::{Folder, RunWriter};
use crate::view::report;

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

fn size(folder: &Path) -> u64 {
    files(folder).iter().map(|file| file.metadata().unwrap().len()).sum()
}

/// Records a run that starts at second `start`, and calls `check` after each write.
fn record(folder: &mut Folder, limit: u64, start: u64, ticks: u64, check: impl Fn(u64)) -> RunWriter {
    let mut writer = RunWriter::new(outline(&["a"]), start * 1_000_000, folder, limit);
    for tick in 1..=ticks {
        writer.encoder().push(state(tick, if tick % 2 == 0 { "RF" } else { "RR" }), Default::default());
        writer.flush(folder);
        check(tick);
    }
    writer
}

#[test]
fn a_long_run_is_always_readable_up_to_its_end_and_within_its_limit() {
    let root = tempfile::tempdir().unwrap();
    record(&mut Folder::new(root.path().into(), 1 << 20), 8000, 0, 300, |tick| {
        let [file] = &files(root.path())[..] else { panic!("not one file") };
        let length = file.metadata().unwrap().len();
        assert!(length <= 8000 && (tick < 100 || length > 3000), "{length} bytes at tick {tick}");
        let report = report(file).unwrap();
        assert!(report.contains(&format!("at tick {tick},")) && !report.contains("missing"), "{report}");
    });
}

#[test]
fn the_oldest_recordings_make_room() {
    let root = tempfile::tempdir().unwrap();
    let mut folder = Folder::new(root.path().into(), 60_000);
    for start in 0..20 {
        record(&mut folder, 20_000, start, 70, |_| assert!(size(root.path()) <= 60_000));
    }
    let seconds: Vec<_> = files(root.path())
        .iter()
        .map(|file| file.file_name().unwrap().to_str().unwrap()[13..15].to_owned())
        .collect();
    assert_eq!(seconds, ["16", "17", "18", "19"]);
}

#[test]
fn only_its_own_finished_recordings_are_deleted() {
    let root = tempfile::tempdir().unwrap();
    let mut folder = Folder::new(root.path().into(), 30_000);
    record(&mut folder, 20_000, 0, 5, |_| {});
    let original = files(root.path()).remove(0);
    let name = |start: u64| folder.path_for(start, "Main", "/bt_exec", "0123456789abcdef");
    let (renamed, lookalike, link) = (root.path().join("keep.bt.jsonl"), name(1), name(2_000_000));
    fs::copy(&original, &renamed).unwrap();
    fs::write(&lookalike, "my notes").unwrap();
    std::os::unix::fs::symlink(&renamed, &link).unwrap();
    let _still_on = record(&mut Folder::new(root.path().into(), 30_000), 20_000, 1, 5, |_| {});
    let mut kept = files(root.path());
    kept.retain(|file| *file != original);

    (2..10).for_each(|start| drop(record(&mut folder, 20_000, start, 70, |_| {})));
    assert!(!original.exists());
    assert!(kept.len() == 4 && kept.iter().all(|file| file.exists()), "{kept:?}");
}

#[test]
fn a_trees_name_cannot_leave_the_folder() {
    let path = Folder::new("runs".into(), 1).path_for(0, "../a b/é", "/robot/bt_exec", "0123456789abcdef");
    assert_eq!(path, Path::new("runs/19700101T000000.000Z_---a-b-é@robot-bt-exec_0123456789abcdef.bt.jsonl"));
}

#[test]
fn a_tree_too_large_for_the_limit_leaves_no_file() {
    let root = tempfile::tempdir().unwrap();
    record(&mut Folder::new(root.path().into(), 1 << 20), 100, 0, 5, |_| assert_eq!(size(root.path()), 0));
}

#[test]
fn the_outcome_survives_the_loss_of_a_line() {
    let root = tempfile::tempdir().unwrap();
    let mut folder = Folder::new(root.path().into(), 1 << 20);
    let mut writer = record(&mut folder, 1 << 20, 0, 10, |_| {});
    let mut last = state(11, "SS");
    last.summary.state = "SUCCESS".into();
    writer.encoder().push(last, Default::default());
    writer.flush(&mut folder);
    let file = files(root.path()).remove(0);
    let text = fs::read_to_string(&file).unwrap();
    fs::write(&file, text.replace(text.lines().nth(4).unwrap(), "")).unwrap();
    let report = report(&file).unwrap();
    assert!(report.contains("SUCCESS at tick 11") && report.contains("7 ticks are missing"), "{report}");
}
