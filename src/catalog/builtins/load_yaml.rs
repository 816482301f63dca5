//! LoadYaml.

use std::path::{Path, PathBuf};

use crate::blackboard::{Text, Value};
use crate::catalog::{Built, Kind, Port};
use crate::source::decode_file;
use crate::tree::{Failure, Input, Leaf, LeafContext, Output, State, Status};
use crate::worker::{Action, Work};
use crate::{ament, yaml};

pub(super) fn kind() -> Kind {
    let ports = [
        Port::input::<Text>("file").describe("A path from the tree's file, or package://pkg/path"),
        Port::output::<Value>("value").describe("What the file holds"),
    ];
    let kind = Kind::action("LoadYaml", ports, |spec| {
        let leaf =
            LoadYaml { file: spec.input("file")?, folder: spec.folder("file"), value: spec.output("value") };
        if spec.will_run() {
            return spec.worker(leaf);
        }
        // Something may yet write the file before the leaf runs.
        if let Some(Err(cause)) = leaf.file.literal().map(|file| load(&leaf.folder, file)) {
            spec.warn(spec.fault("file", cause));
        }
        Ok(Built::leaf(leaf).working())
    });
    kind.with_worker_ports().describe("Reads a YAML file into a key")
}

struct LoadYaml {
    file: Input<Text>,
    folder: PathBuf,
    value: Output,
}

impl Action for LoadYaml {
    fn prepare(&mut self, cx: &mut LeafContext) -> Result<Work, Failure> {
        let (file, folder, port) = (cx.get(&self.file)?, self.folder.clone(), self.value);
        Ok(Work::threaded(move |job| {
            job.output(port, load(&folder, &file)?);
            Ok(())
        }))
    }
}

/// A rehearsal reads the file within the tick, so that its ticks do not depend on the disk's speed.
impl Leaf for LoadYaml {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        cx.set(self.value, load(&self.folder, &cx.get(&self.file)?)?)?;
        Ok(Status::Success)
    }

    fn state(&mut self, _: &mut State) {}
}

fn load(folder: &Path, file: &str) -> Result<Value, String> {
    let path = folder.join(ament::locate(file)?);
    // Opening a pipe could block for ever, and no halt would end that.
    if path.exists() && !path.is_file() {
        return Err(format!("cannot read {}: it is not a regular file", path.display()));
    }
    let (text, is_damaged) = decode_file(&path)?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let blame = |offset: usize, cause: &str| {
        let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        format!("{}:{line}: {cause}", path.display())
    };
    let value =
        yaml::parse_value(&text, yaml::LOAD_BYTES).map_err(|error| blame(error.offset, &error.message))?;
    // Other encodings do no harm in a comment.
    match text.find(char::REPLACEMENT_CHARACTER) {
        Some(offset) if is_damaged && value.to_string().contains(char::REPLACEMENT_CHARACTER) => {
            Err(blame(offset, "this is not UTF-8; save the file in that encoding"))
        }
        _ => Ok(value),
    }
}
