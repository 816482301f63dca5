//! Files as people save them, and includes.

use crate::support::{Folder, assert_says, check, document, document_with, entry, step, try_sim};

const TREE: &str = "<root BTCPP_format=\"4\">\n<!-- café -->\n<BehaviorTree ID=\"Café au lait\">\n<Sequence>\n\
    <Script code=\"x := 'é&amp;&#33;\n'; y := 1 < 2 && 1\"/>\n<detection.Get name=\"größe\"/>\n</Sequence>\n</BehaviorTree>\n</root>\n";

#[test]
fn every_way_to_save_a_file_gives_the_same_tree() {
    let declared = |encoding: &str| format!("<?xml version=\"1.0\" encoding=\"{encoding}\"?>{TREE}");
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect::<Vec<_>>()
    };
    let latin1 = |text: &str| text.chars().map(|c| c as u8).collect::<Vec<_>>();
    let (before, after) = TREE.split_once("-->").unwrap();
    let folder = Folder::new();
    for (form, bytes) in [
        ("plain", TREE.into()),
        ("CRLF", TREE.replace('\n', "\r\n").into()),
        ("CR", TREE.replace('\n', "\r").into()),
        ("BOM", format!("\u{feff}{TREE}").into()),
        ("UTF-16LE", utf16(&declared("UTF-16").replace('\n', "\r\n"), u16::to_le_bytes)),
        ("UTF-16BE", utf16(TREE, u16::to_be_bytes)),
        ("UTF-16 that still declares UTF-8", utf16(&declared("UTF-8"), u16::to_le_bytes)),
        ("UTF-8 that still declares UTF-16", declared("UTF-16").into()),
        ("Latin-1", latin1(&declared("ISO-8859-1"))),
        ("Latin-1 in a comment", [latin1(before), format!("-->{after}").into()].concat()),
    ] {
        let mut sim = try_sim(&folder.write("tree.xml", bytes), "größe: S")
            .unwrap_or_else(|faults| panic!("{form}: {faults}"));
        assert_eq!(step(&mut sim), "S größe:S", "{form}");
        assert_eq!(
            [entry(sim.run(), "x"), entry(sim.run(), "y")],
            [Some("é&!\n".into()), Some(1.0.into())],
            "{form}"
        );
        let outline = sim.run().outline();
        assert_eq!((outline.tree_id.as_str(), outline.nodes[2].line), ("Café au lait", 7), "{form}");
    }
    let undeclared = try_sim(&folder.write("tree.xml", latin1(TREE)), "").err().unwrap().to_string();
    assert_says(&[undeclared], &["tree.xml:3:…not valid text"]);
}

fn library(includes: &[&str], id: &str, body: &str) -> String {
    let includes: String = includes.iter().map(|path| format!(r#"<include path="{path}"/>"#)).collect();
    format!(
        r#"<root BTCPP_format="4" main_tree_to_execute="{id}">{includes}<BehaviorTree ID="{id}">{body}</BehaviorTree></root>"#
    )
}

#[test]
fn includes_resolve_against_the_file_that_holds_them_and_may_repeat() {
    let folder = Folder::new();
    folder.write("sub/deep/c.xml", library(&[], "C", "<Act/>"));
    folder.write("sub/b.xml", library(&["deep/c.xml"], "B", r#"<SubTree ID="C"/>"#));
    let main = folder
        .write("main/a.xml", library(&["../sub/b.xml", "../sub/./deep/c.xml"], "A", r#"<SubTree ID="B"/>"#));
    let mut sim = try_sim(&main, "Act: S").unwrap();
    assert_eq!((step(&mut sim).as_str(), sim.run().outline().tree_id.as_str()), ("S Act:S", "A"));
    assert_eq!(folder.run(&["check", "main/a.xml", "--allow-unknown"]).out, "ok\n");
}

#[test]
fn the_including_files_tree_wins_with_a_warning() {
    let folder = Folder::new();
    folder.write("b.xml", library(&[], "A", "<AlwaysFailure/>"));
    folder.write("a.xml", library(&["b.xml"], "A", "<AlwaysSuccess/>"));
    assert!(folder.run(&["sim", "a.xml", "--quiet"]).out.contains("SUCCESS"));
    assert!(folder.run(&["check", "a.xml"]).out.contains("replaces the `A` at b.xml:1"));
}

#[test]
fn files_are_found_in_ros_packages() {
    let folder = Folder::new();
    folder.write("share/ament_index/resource_index/packages/robot", "");
    folder.write("share/robot/trees/b.xml", library(&[], "B", "<AlwaysSuccess/>"));
    let include = |package| {
        document_with(
            r#"<SubTree ID="B"/>"#,
            &format!(r#"<include ros_pkg="{package}" path="trees/b.xml"/>"#),
        )
    };
    assert_eq!(folder.run(&["check", "package://robot/trees/b.xml"]).out, "ok\n");
    assert_eq!(folder.run(&["check", &include("robot")]).out, "ok\n");
    assert!(
        folder
            .run(&["check", &include("rover")])
            .out
            .contains("the package `rover` is not in AMENT_PREFIX_PATH")
    );
}

#[test]
fn a_missing_file_is_named_by_its_full_path() {
    let folder = Folder::new();
    let full = folder.path().canonicalize().unwrap().join("gone.xml");
    folder.write("a.xml", library(&["gone.xml"], "A", "<AlwaysSuccess/>"));
    for (tree, start) in [("gone.xml", "error: "), ("a.xml", "a.xml:1:")] {
        let ran = folder.run(&["check", tree]);
        assert!(
            ran.code == 1 && ran.out.starts_with(start) && ran.out.contains(full.to_str().unwrap()),
            "{ran:?}"
        );
    }
}

#[test]
fn a_cycle_of_includes_is_refused() {
    let folder = Folder::new();
    folder.write("b.xml", library(&["./a.xml"], "B", "<AlwaysSuccess/>"));
    folder.write("a.xml", library(&["b.xml"], "A", "<AlwaysSuccess/>"));
    assert_says(&[folder.run(&["check", "a.xml"]).out], &["b.xml:1:…in a cycle"]);
}

#[test]
fn editors_own_attributes_and_blank_ports_are_passed_over() {
    let tree = r#"<RosAction name="" action="a" type="p/action/T" goal="" result="" condition="" server_timeout="" urgent=""
        _description="drives" xmlns:e="urn:editor" e:x="1"/>"#;
    assert_says(&check(&document(tree)), &[]);
}

#[test]
fn the_outline_gives_each_ports_entry_through_the_remaps() {
    let inner = r#"<BehaviorTree ID="Inner"><Sequence>
        <Sleep msec="{ shared }"/><Sleep msec="{_own}"/><Sleep msec="{=}"/><Sleep msec="{@top}"/><Sleep msec="1"/>
      </Sequence></BehaviorTree>"#;
    let tree =
        crate::support::document_with(r#"<SubTree ID="Inner" _autoremap="True" msec="{outer}"/>"#, inner);
    let outline = bt_exec::Loader::new(&bt_exec::Registry::new()).load(&tree).unwrap().outline;
    let entries = outline.nodes[2..].iter().flat_map(|node| &node.entries);
    let entries: Vec<_> = entries.map(|(_, (scope, key))| (scope.index(), key.as_str())).collect();
    assert_eq!(entries, [(0, "shared"), (1, "_own"), (0, "outer"), (0, "top")]);
}
