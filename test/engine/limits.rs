//! Trees at the limits load, and those past them are refused.

use std::fmt::Write;

use bt_exec::Status;
use bt_exec::source::limits;

use crate::support::{Folder, assert_says, check, document_with, sim};

fn nested(depth: usize, leaf: &str) -> String {
    format!("{}{leaf}{}", r#"<Sequence _while="1">"#.repeat(depth - 1), "</Sequence>".repeat(depth - 1))
}

/// A chain of `levels` trees, each of which holds `copies` of the next.
fn chain(levels: usize, copies: usize, leaf: &str) -> String {
    let mut trees = format!(r#"<BehaviorTree ID="T{levels}">{leaf}</BehaviorTree>"#);
    for level in 0..levels {
        let inner = format!(r#"<SubTree ID="T{}"/>"#, level + 1).repeat(copies);
        write!(trees, r#"<BehaviorTree ID="T{level}"><Sequence>{inner}</Sequence></BehaviorTree>"#).unwrap();
    }
    document_with(r#"<SubTree ID="T0"/>"#, &trees)
}

#[test]
fn the_deepest_tree_with_the_deepest_script_runs_on_an_ordinary_stack() {
    let leaf = format!(r#"<A _while="{}1"/>"#, "- ".repeat(250));
    let mut sim = sim(&nested(limits::DEPTH, &leaf), "A: R");
    assert_eq!(sim.tick().unwrap(), Status::Running);
    sim.halt().unwrap();
    assert_eq!(sim.take_events().len(), 2);
}

#[test]
fn deeper_nesting_is_refused() {
    for tree in [nested(limits::DEPTH + 1, "<AlwaysSuccess/>"), nested(100_000, "<AlwaysSuccess/>")] {
        assert_says(&check(&tree), &["deeper than the limit of 512"]);
    }
    assert!(check(&chain(5000, 1, "<AlwaysSuccess/>"))[0].contains("deeper than the limit of 512"));
}

#[test]
fn subtrees_that_multiply_are_refused_without_being_expanded() {
    assert_says(&check(&chain(100, 2, "<AlwaysSuccess/>")), &["more nodes than the limit of 250000"]);
    let wordy = format!(r#"<Script code="{}"/>"#, "a := 1;".repeat(10_000));
    assert_says(&check(&chain(14, 2, &wordy)), &["more attribute text than the limit of 10 MiB"]);
}

#[test]
fn a_cycle_of_subtrees_is_refused() {
    assert_says(&check(&chain(3, 1, r#"<SubTree ID="T1"/>"#)), &["`T1` contains itself"]);
}

#[test]
fn too_many_elements_attributes_or_bytes_are_refused() {
    assert_says(&check(&"<a/>".repeat(limits::NODES)), &["more elements than the limit"]);
    let attributes: String =
        (0..=limits::ATTRIBUTES_PER_ELEMENT).map(|index| format!(" a{index}=''")).collect();
    assert_says(&check(&format!("<a{attributes}/>")), &["attributes pass the limit"]);
    assert_says(&[Folder::new().run(&["check", "/dev/zero"]).out], &["past the limit of 16 MiB"]);
}

#[test]
fn includes_nest_only_so_deep() {
    let folder = Folder::new();
    for level in 0..100 {
        folder.write(&format!("{level}.xml"), format!(r#"<root><include path="{}.xml"/></root>"#, level + 1));
    }
    assert!(
        folder
            .run(&["check", "0.xml"])
            .out
            .contains("63.xml:1:16: error: includes nest deeper than the limit of 64")
    );
}

#[test]
fn the_list_of_faults_is_cut_off_and_says_so() {
    let faults = check(&format!("<Sequence>{}</Sequence>", "<Unknown/>".repeat(5000)));
    assert_eq!((faults.len(), faults[1000].as_str()), (1001, "error: only the first 1000 are listed"));
}
