//! Subtrees that are looked up in folders, and nodes that nothing defines.

use crate::support::{Folder, Ran, assert_says, document, document_with};

fn trees(definitions: &[(&str, &str)]) -> String {
    let tree = |(id, body): &(&str, &str)| format!(r#"<BehaviorTree ID="{id}">{body}</BehaviorTree>"#);
    format!(r#"<root BTCPP_format="4">{}</root>"#, definitions.iter().map(tree).collect::<String>())
}

const GRAB: &str = r#"<SubTree ID="Grab"/>"#;

/// A folder whose `mission.xml` uses the tree Grab.
fn project(files: &[(&str, String)]) -> Folder {
    let folder = Folder::new();
    folder.write("mission.xml", document(GRAB));
    folder.write("all.yaml", "'*': S");
    files.iter().for_each(|(name, text)| drop(folder.write(name, text)));
    folder
}

fn rehearse(folder: &Folder, arguments: &str) -> Ran {
    folder.run(&format!("sim --outcomes all.yaml {arguments}").split(' ').collect::<Vec<_>>())
}

#[test]
fn a_missing_subtree_is_found_at_any_depth_and_so_are_its_own() {
    let folder = project(&[
        (
            "a/b/skills.XML",
            trees(&[("Grab", r#"<SubTree ID="Close &amp; lift"/>"#), ("Spare", "<Inverter/>")]),
        ),
        ("a/more.xml", trees(&[("Close &amp; lift", "<Close/>")])),
        ("a/broken.xml", "<root><BehaviorTree ID='Other'><Sequence></root".into()),
        ("a/package.xml", "<package/>".into()),
        ("a/.old/skills.xml", trees(&[("Grab", "<Old/>")])),
    ]);
    std::os::unix::fs::symlink("..", folder.path().join("a/b/loop")).unwrap();
    let ran = rehearse(&folder, "mission.xml --trees . --trees a");
    assert!(ran.out.contains("Close SUCCESS") && ran.err.is_empty(), "{ran:?}");
    assert_says(&[rehearse(&folder, "mission.xml").err], &["there is no tree `Grab`…--trees"]);
    assert_says(&[rehearse(&folder, "mission.xml --trees b").err], &["cannot read the folder…/b"]);
}

#[test]
fn a_fault_in_the_file_that_is_needed_is_shown_there() {
    let folder = project(&[("skills.xml", trees(&[("Grab", "\n<Sequence>")]))]);
    assert_says(&[rehearse(&folder, "mission.xml --trees .").err], &["skills.xml:2:"]);
    folder.write("skills.xml", "<root><!-- <BehaviorTree ID='Grab'/>");
    assert_says(
        &[rehearse(&folder, "mission.xml --trees .").err],
        &["no tree `Grab`…skills.xml, which is broken"],
    );
}

#[test]
fn an_id_that_two_files_define_is_never_chosen_silently() {
    let folder = project(&[("a/x.xml", trees(&[("Grab", "<A/>")])), ("b/x.xml", trees(&[("Grab", "<B/>")]))]);
    let tie = rehearse(&folder, "mission.xml --trees .");
    assert_eq!(tie.code, 1);
    assert_says(&[tie.err], &["error: both ./a/x.xml:1 and ./b/x.xml define the tree `Grab`"]);
    folder.write("b/mission.xml", document(GRAB));
    for arguments in ["mission.xml --trees b --trees a", "b/mission.xml --trees ."] {
        let ran = rehearse(&folder, arguments);
        assert!(ran.out.contains("B SUCCESS"), "{ran:?}");
        assert_says(&[ran.err], &["warning: …taken from…b/x.xml:1, but…a/x.xml defines it too"]);
    }
    folder.write("b/x.xml", trees(&[("Grab", "<!-- a copy -->\n<A/>")]));
    assert_eq!(rehearse(&folder, "mission.xml --trees .").err, "");
}

#[test]
fn a_found_tree_prefers_its_own_file_and_brings_its_model() {
    let model = r#"<TreeNodesModel><SubTree ID="Grab"><input_port name="force" default="3"/></SubTree></TreeNodesModel></root>"#;
    let grab = r#"<SubTree ID="Helper" _skipIf="force != '3'"/>"#;
    let folder = project(&[
        ("z.xml", trees(&[("Grab", grab), ("Helper", "<Own/>")]).replace("</root>", model)),
        ("a.xml", trees(&[("Helper", "<Other/>")])),
    ]);
    let ran = rehearse(&folder, "mission.xml --trees .");
    assert!(ran.out.contains("Own SUCCESS") && ran.err.is_empty(), "{ran:?}");
    folder.write("mission.xml", document_with(GRAB, r#"<BehaviorTree ID="Helper"><Main_s/></BehaviorTree>"#));
    assert_says(&[rehearse(&folder, "mission.xml --trees .").err], &["`Helper` is taken from mission.xml:1"]);
}

#[test]
fn format_3_finds_a_tree_that_is_used_as_a_node() {
    let folder = project(&[("skills.xml", trees(&[("Grab", "<Close/>")]))]);
    folder.write("mission.xml", "<root><BehaviorTree><Grab/></BehaviorTree></root>");
    assert!(rehearse(&folder, "mission.xml --trees .").out.contains("Close SUCCESS"));
}

#[test]
fn the_search_gives_up_past_its_limit() {
    let folder = project(&[]);
    for index in 0..12 {
        let file = std::fs::File::create(folder.path().join(format!("{index}.xml"))).unwrap();
        file.set_len(20 << 20).unwrap();
    }
    assert_says(
        &[rehearse(&folder, "mission.xml --trees .").err],
        &["past the limit of 100000 files or 128 MiB"],
    );
}

#[test]
fn a_missing_subtree_can_be_taken_as_a_leaf() {
    let folder = project(&[]);
    let checked = folder.run(&["check", "mission.xml", "--allow-unknown"]);
    assert_says(&[checked.out], &["warning: there is no tree `Grab`…taken as a leaf…ok"]);
    folder.write("all.yaml", "Grab: RF");
    assert!(rehearse(&folder, "mission.xml --allow-unknown").out.contains("FAILURE after 2 ticks"));
}

#[test]
fn unknown_parents_can_run_as_sequences_and_unknown_leaves_succeed() {
    let spare = r#"<BehaviorTree ID="Spare"><Odd><A/></Odd></BehaviorTree>"#;
    let tree = r#"<EveryMetre distance="1"><Control ID="Both"><A/><B/><C/><D/></Control></EveryMetre>"#;
    let folder =
        project(&[("mission.xml", document_with(tree, spare)), ("all.yaml", "{A: S, C: F, D: S}".into())]);
    let ran = rehearse(&folder, "mission.xml --allow-unknown");
    assert!(ran.out.contains("FAILURE  A SUCCESS, C FAILURE\n"), "{ran:?}");
    let warnings: Vec<_> = ran.err.lines().map(String::from).collect();
    assert_says(&warnings, &["`EveryMetre`…Sequence", "`Both`…Sequence", "`B`…succeeds"]);
    assert_eq!(rehearse(&folder, "mission.xml").code, 1);
}

#[test]
fn an_unknown_node_may_have_a_name_that_its_format_leaves_free() {
    let check = |format, node| {
        let tree = format!(r#"<root BTCPP_format="{format}"><BehaviorTree>{node}</BehaviorTree></root>"#);
        Folder::new().run(&["check", &tree, "--allow-unknown"])
    };
    let sleep = r#"<Action ID="Sleep" seconds="2.0"/>"#;
    assert_says(&[check(3, sleep).out], &["a node of your own…no port `seconds`…ok"]);
    assert_eq!([check(4, sleep).code, check(4, r#"<Loop times="2"/>"#).code], [1, 0]);
}

#[test]
fn two_subtrees_may_have_one_name() {
    let tree = r#"<Sequence><SubTree ID="Grab" name="g"/><SubTree ID="Grab" name="g"/></Sequence>"#;
    let folder = project(&[("mission.xml", document(tree)), ("x.xml", trees(&[("Grab", "<A/>")]))]);
    folder.write("all.yaml", "A: S");
    assert!(rehearse(&folder, "mission.xml --trees .").out.contains("A SUCCESS, A SUCCESS"));
}

#[test]
fn an_include_is_sought_beside_its_file_and_then_in_the_working_directory() {
    let folder = project(&[
        ("trees/main.xml", document_with(GRAB, r#"<include path="trees/part.xml"/>"#)),
        ("trees/part.xml", trees(&[("Grab", "<Far/>")])),
    ]);
    assert!(rehearse(&folder, "trees/main.xml").out.contains("Far SUCCESS"));
    folder.write("trees/trees/part.xml", trees(&[("Grab", "<Near/>")]));
    assert!(rehearse(&folder, "trees/main.xml").out.contains("Near SUCCESS"));
}

#[test]
fn a_manifests_piece_of_tree_finds_its_subtrees_too() {
    let folder = project(&[("mission.xml", document("<Twice/>")), ("x.xml", trees(&[("Grab", "<A/>")]))]);
    folder.write("nodes.yaml", format!("Twice: {{tree: '<Sequence>{GRAB}{GRAB}</Sequence>'}}"));
    let ran = rehearse(&folder, "mission.xml --trees . --nodes nodes.yaml");
    assert!(ran.out.contains("A SUCCESS, A SUCCESS"), "{ran:?}");
}
