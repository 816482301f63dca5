//! Python leaves, in a run without ROS.

use std::path::Path;
use std::time::Duration;

use bt_exec::tree::NodeId;
use bt_exec::{Loader, Registry, Run, Status, Value};

use crate::support::{Folder, PATIENCE, assert_says, document, entry, lines, wait_until};

const MODULE: &str = r#"
import array, ctypes, dataclasses, os, pathlib, re, subprocess, sys, time

def choose_grasp(found):
    return {"best": max(found, key=lambda one: one.score)}

def evaluate(code, value=None):
    return eval(code)

def note(name, text):
    pathlib.Path(__file__).with_name("new").write_text(str(text))
    pathlib.Path(__file__).with_name("new").rename(pathlib.Path(__file__).with_name(name))

def patient(halt):
    note("started", os.getpid())
    halt.wait()
    note("halted", os.getpid())

def until(name):
    while not pathlib.Path(__file__).with_name(name).exists():
        time.sleep(0.001)

def spin():
    child = subprocess.Popen(["sleep", "600"])
    note("spinning", f"{os.getpid()} {child.pid}")
    re.match("(a+)+b", "a" * 99)

def flood():
    note("spinning", os.getpid())
    while True:
        print("x" * 100)

@dataclasses.dataclass
class Point:
    x: float

async def later():
    pass
"#;

const MANIFEST: &str = "\
ChooseGrasp: {python: my_skills.choose_grasp, ports: {found: in, best: out}}
Eval: {python: my_skills.evaluate, ports: {code: {type: string}, value: in, out: out}}
Patient: {python: my_skills.patient}
";

fn skills() -> Folder {
    let folder = Folder::new();
    folder.write("my_skills.py", MODULE);
    folder.write("nodes.yaml", MANIFEST);
    folder
}

fn start(folder: &Folder, xml: &str) -> Run {
    let registry = Registry::new();
    let loader = Loader::new(&registry).node_files([folder.path().join("nodes.yaml").to_str().unwrap()]);
    Run::new(loader.load(&document(xml)).unwrap_or_else(|faults| panic!("{faults}")), PATIENCE)
}

/// The status, or the root's reason for failing.
fn finish(run: &mut Run) -> String {
    let mut status = Status::Running;
    wait_until(|| {
        status = run.tick(Duration::ZERO).unwrap();
        status != Status::Running
    });
    run.snapshot().note(NodeId(0)).map_or(status.as_str().to_owned(), ToString::to_string)
}

/// Ticks until the module has written a file, and gives the numbers in it.
fn noted(folder: &Folder, name: &str, run: &mut Run) -> Vec<String> {
    let file = folder.path().join(name);
    wait_until(|| run.tick(Duration::ZERO).is_ok() && file.exists());
    std::fs::read_to_string(file).unwrap().split(' ').map(str::to_owned).collect()
}

fn has_ended(pid: &str) -> bool {
    std::fs::read_to_string(Path::new("/proc").join(pid).join("stat"))
        .map_or(true, |stat| stat.contains(") Z "))
}

#[test]
fn inputs_come_by_name_and_outputs_go_back() {
    let xml =
        r#"<ChooseGrasp found="[{id: a, score: 0.2}, {score: 0.9, id: b, items: [1]}]" best="{best}"/>"#;
    let mut run = start(&skills(), xml);
    assert_eq!(finish(&mut run), "SUCCESS");
    assert_eq!(entry(&run, "best").unwrap().to_string(), r#"{score: 0.9, id: "b", items: [1]}"#);
}

#[test]
fn values_keep_their_types_both_ways() {
    let folder = skills();
    let code = "[True, -2**63, 1.5, float('inf'), 'é', b'ab', (1, 2), Point(1.0), array.array('d', [2])]";
    let xml = format!(
        r#"<Sequence><Eval code="dict(out={code})" out="{{a}}"/>
        <Eval code="dict(out=repr(value) + str(value[7].x + value[7]['x']))" value="{{a}}" out="{{b}}"/></Sequence>"#
    );
    let mut run = start(&folder, &xml);
    assert_eq!(finish(&mut run), "SUCCESS");
    let expected = "[True, -9223372036854775808, 1.5, inf, 'é', b'ab', [1, 2], {'x': 1.0}, [2.0]]2.0";
    assert_eq!(entry(&run, "b"), Some(Value::from(expected)));
}

#[test]
fn each_ending_has_its_reason_and_the_next_call_works() {
    let folder = skills();
    for (code, reason) in [
        ("None", "SUCCESS"),
        ("True", "SUCCESS"),
        ("False", "returned False"),
        ("3", "returned int, and not a dict"),
        ("dict(oot=1)", "`oot`, which is not one of its output ports"),
        ("dict(out=[None])", "the output `out`: the blackboard cannot hold NoneType"),
        ("dict(out=(lambda a: (a.append(a), a)[1])([]))", "nests deeper"),
        ("1 / 0", "ZeroDivisionError: division by zero"),
        ("sys.exit(2)", "SystemExit: 2"),
        ("input()", "EOFError"),
        ("os._exit(3)", "process ended (exit status: 3)"),
        ("time.sleep(600) if os.fork() == 0 else os._exit(4)", "process ended (exit status: 4)"),
        ("ctypes.string_at(0)", "SIGSEGV"),
    ] {
        let once = format!(
            "({code}) if not os.path.exists(__file__ + '~') and not note('my_skills.py~', 0) else None"
        );
        let mut run = start(&folder, &format!(r#"<Eval code="{once}" out="{{a}}"/>"#));
        assert_says(&[finish(&mut run)], &[reason]);
        assert_eq!(finish(&mut run), "SUCCESS", "after {code}");
        std::fs::remove_file(folder.path().join("my_skills.py~")).unwrap();
    }
}

#[test]
fn a_halt_sets_the_event_and_waits_for_the_function() {
    let folder = skills();
    let mut run = start(&folder, "<Patient/>");
    let pid = noted(&folder, "started", &mut run);
    run.halt().unwrap();
    assert!(folder.path().join("halted").exists());
    ["started", "halted"].iter().for_each(|name| std::fs::remove_file(folder.path().join(name)).unwrap());
    assert_eq!(noted(&folder, "started", &mut run), pid, "the process is used again");
    assert!(!folder.path().join("halted").exists(), "the next call has an event of its own");
    drop(run);
    wait_until(|| has_ended(&pid[0]));
}

#[test]
fn a_function_that_ignores_its_halt_is_killed_and_costs_no_other() {
    for bad in ["spin()", "flood()"] {
        let folder = skills();
        let xml = format!(
            r#"<Parallel><Eval code="until('go')"/><Sequence>
            <Parallel success_count="1" failure_count="1"><Eval code="{bad}" halt_timeout="1s"/><Eval code="until('halt')"/></Parallel>
            <Eval code="note('go', 0)"/></Sequence></Parallel>"#
        );
        let mut run = start(&folder, &xml);
        let pids = noted(&folder, "spinning", &mut run);
        folder.write("halt", "");
        assert_eq!(finish(&mut run), "SUCCESS");
        wait_until(|| pids.iter().all(|pid| has_ended(pid)));
    }
}

#[test]
fn an_edited_module_is_used_by_the_next_run() {
    let folder = Folder::new();
    folder.write("nodes.yaml", "Get: {python: pkg.m.get, ports: {n: out}}");
    for number in [1, 2] {
        folder.write("pkg/m.py", format!("def get(): return dict(n={number})"));
        let mut run = start(&folder, r#"<Get n="{n}"/>"#);
        finish(&mut run);
        assert_eq!(entry(&run, "n"), Some(Value::Int(number)));
    }
}

#[test]
fn faults_are_found_at_load() {
    let (folder, registry) = (skills(), Registry::new());
    folder.write("broken.py", "\n1 / 0");
    for (old, new, fault) in [
        ("my_skills.choose", "my_skils.choose", "nodes.yaml:1:…No module named 'my_skils'"),
        ("choose_grasp", "choose", "nodes.yaml:1:…has no attribute 'choose'"),
        ("my_skills.choose", "broken.choose", "nodes.yaml:1:…ZeroDivisionError…broken.py:2"),
        ("my_skills.choose", "choose", "nodes.yaml:1:…expected `module.function`"),
        ("choose_grasp", "later", "nodes.yaml:1:…a plain function"),
        ("found: in", "fond: in", "nodes.yaml:1:…no argument `fond`; did you mean `found`?"),
        ("found: in, ", "", "nodes.yaml:1:…needs the argument `found`"),
        ("found: in", "halt: in", "nodes.yaml:1:…cannot be the name"),
        ("", "", "<text>:1:…`ChooseGrasp` needs the port `found`"),
    ] {
        let manifest = MANIFEST.lines().next().unwrap().replacen(old, new, 1);
        let loader = Loader::new(&registry).node_files([folder.write("nodes.yaml", manifest)]);
        let tree = document("<ChooseGrasp/>");
        for faults in [loader.check(&tree, false), loader.load(&tree).err().unwrap()] {
            assert_says(&lines(&faults)[..1], &[fault]);
        }
    }
}

#[test]
fn python_is_needed_only_to_run_or_check_a_python_leaf() {
    let folder = skills();
    folder.write("with.xml", document("<Patient/>"));
    folder.write("without.xml", document("<AlwaysSuccess/>"));
    folder.write("outcomes.yaml", "Patient: RS");
    let succeeds = |arguments: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_bt_exec"));
        command
            .args(arguments)
            .args(["--nodes", "nodes.yaml"])
            .current_dir(folder.path())
            .env("PATH", "/nowhere");
        command.output().unwrap().status.success()
    };
    assert!(succeeds(&["check", "without.xml"]));
    assert!(succeeds(&["sim", "with.xml", "--outcomes", "outcomes.yaml", "--expect", "SUCCESS"]));
    assert!(!succeeds(&["check", "with.xml"]));
}
