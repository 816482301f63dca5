//! Manifests that declare scripts, pieces of tree and constants.

use std::time::Duration;

use bt_exec::sim::{Outcomes, Sim};
use bt_exec::tree::NodeId;
use bt_exec::{Loader, Registry};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::properties::config;
use crate::support::{Folder, assert_says, document, document_with, entry, lines, step};

const MANIFEST: &str = r#"constants: {FORWARD: 1, REVERSE: 2, DOCK: dock_a, LIMITS: {speed: 0.5}}
Below: {script: "a < limit", ports: {a: in, limit: {default: 0.5}}}
Add: {script: "own := a + b; sum := own", ports: {a: in, b: in, sum: out}}
Patiently: {tree: '<RetryUntilSuccessful num_attempts="{tries}"><Child/></RetryUntilSuccessful>', ports: {tries: {default: 3}}}
Counted:
  ports: {count: out}
  tree: |
    <Sequence>
      <RunOnce><Script code="n := 0"/></RunOnce>
      <Children/>
      <Script code="n += 1; count := n"/>
    </Sequence>
Either:
  tree: <Counted><Fallback><Patiently tries="2"><Child/></Patiently><Child/></Fallback></Counted>
Dock:
  tree: <Sequence><Approach/><Fail reason="{why}"/></Sequence>
  ports: {why: {default: blocked}}
"#;

fn with_loader<T>(manifests: &[&str], act: impl FnOnce(Loader) -> T) -> T {
    let (folder, registry) = (Folder::new(), Registry::new());
    let files =
        manifests.iter().enumerate().map(|(index, text)| folder.write(&format!("{index}.yaml"), text));
    act(Loader::new(&registry).node_files(files))
}

fn try_sim(manifests: &[&str], xml: &str, outcomes: &str) -> Result<Sim, Vec<String>> {
    let (outcomes, period) = (Outcomes::parse(outcomes).unwrap(), Duration::from_millis(10));
    with_loader(manifests, |loader| Sim::load(&loader, &document(xml), &outcomes, period, true))
        .map_err(|faults| lines(&faults))
}

/// The events of a whole run, with its last status first.
fn run(xml: &str, outcomes: &str) -> (String, Sim) {
    let (mut sim, mut events) = (try_sim(&[MANIFEST], xml, outcomes).unwrap(), String::new());
    loop {
        let line = step(&mut sim);
        events += &line[1..];
        if !line.starts_with('R') {
            return (format!("{}{events}", &line[..1]), sim);
        }
    }
}

fn check(manifest: &str, xml: &str) -> Vec<String> {
    with_loader(&[manifest], |loader| lines(&loader.check(&document(xml), true)))
}

fn shown(sim: &Sim, key: &str) -> Option<String> {
    entry(sim.run(), key).map(|value| value.to_string())
}

#[test]
fn a_script_is_a_condition_unless_it_ends_with_an_assignment() {
    assert_eq!(run(r#"<Below a="0.4"/>"#, "'*': F").0, "S");
    assert_eq!(run(r#"<Below a="0.6"/>"#, "").0, "F");
    assert_eq!(run(r#"<Below a="9" limit="12"/>"#, "").0, "S");
    let (status, sim) =
        run(r#"<Sequence><Script code="a := 5"/><Add a="-5" b="{a}" sum="{total}"/></Sequence>"#, "");
    assert_eq!((status.as_str(), shown(&sim, "total")), ("S", Some("0".into())));
    let keys: Vec<_> = sim.run().tree().blackboard().entries().map(|(_, key, _)| key.to_string()).collect();
    assert_eq!(keys, ["a", "total"]);
}

#[test]
fn a_script_takes_poses_and_assigns_to_fields() {
    let manifest = r#"constants: {HOME: {x: 1}}
IsNear: {script: "distance(a, b) < within", ports: {a: in, b: in, within: {default: 0.5}}}
Clear: {script: "p.x = HOME.x - 1", ports: {p: inout}}"#;
    let xml = r#"<Sequence><Script code="a := pose(0, 0, 0); b := pose(1, 0, 0); p := HOME"/><Clear p="{p}"/>
        <IsNear a="{a}" b="{b}" within="2"/><Inverter><IsNear a="{a}" b="{b}"/></Inverter></Sequence>"#;
    let mut sim = try_sim(&[manifest], xml, "").unwrap();
    assert_eq!((step(&mut sim), shown(&sim, "p").unwrap()), ("S".into(), "{x: 0}".into()));
}

#[test]
fn a_piece_of_tree_is_a_leaf_a_decorator_or_a_control() {
    assert_eq!(run("<Patiently><A/></Patiently>", "A: F").0, "F A:F A:F A:F");
    assert_eq!(
        run(r#"<Patiently tries="2"><Patiently tries="2"><A/></Patiently></Patiently>"#, "A: F").0,
        "F A:F A:F A:F A:F"
    );
    assert_eq!(run("<Counted><A/><B/><C/></Counted>", "'*': S").0, "S A:S B:S C:S");
    assert_eq!(run("<Either><A/><B/></Either>", "{A: F, B: S}").0, "S A:F A:F B:S");
}

#[test]
fn a_use_has_keys_of_its_own_and_its_children_have_the_callers() {
    let xml = r#"<Sequence><Script code="n := 100; tries := 7"/><Repeat num_cycles="2"><Counted count="{outer}">
        <Repeat num_cycles="3"><Counted count="{inner}" _post="n += 1000"><Either><Script code="n += tries"/><A/></Either></Counted></Repeat>
        </Counted></Repeat></Sequence>"#;
    let (_, sim) = run(xml, "A: S");
    assert_eq!(["outer", "inner", "n"].map(|key| shown(&sim, key).unwrap()), ["2", "6", "6142"]);
    assert_eq!(shown(&sim, "count"), None);
}

#[test]
fn a_use_goes_by_the_name_that_the_tree_gives_it() {
    let xml = r#"<Sequence><Below a="0"/><Dock name="home"/></Sequence>"#;
    assert_eq!(run(xml, "{Below: S, Dock: RS}").0, "S Below:S home:R home:S");
    let (events, sim) = run(xml, "'*': S");
    assert_eq!(events, "F Approach:S");
    let snapshot = sim.run().snapshot();
    assert_eq!(snapshot.outline.path(NodeId(1)), "/Main/Sequence/Below");
    let failed = *sim.run().tree().failure_trail().last().unwrap();
    assert_says(&[snapshot.outline.locate(failed)], &["/Main/Sequence/home/Sequence/Fail (…0.yaml:16)"]);
    assert_eq!(snapshot.note(failed).unwrap(), "blocked");
}

#[test]
fn constants_serve_scripts_cases_and_ports() {
    let switch = |code: &str| {
        let cases = r#"<Switch2 variable="{gear}" case_1="FORWARD" case_2="REVERSE"><Ahead/><Astern/><Neither/></Switch2>"#;
        run(&format!(r#"<Sequence><Script code="{code}"/>{cases}</Sequence>"#), "'*': S").0
    };
    assert_eq!(
        ["gear := REVERSE", "gear := 1", "gear := 'REVERSE'", "gear := 3"].map(switch),
        ["S Astern:S", "S Ahead:S", "S Astern:S", "S Neither:S"]
    );
    assert_eq!(run(r#"<Patiently tries="REVERSE"><A/></Patiently>"#, "A: F").0, "F A:F A:F");
    assert_eq!(run(r#"<Repeat num_cycles="REVERSE"><A/></Repeat>"#, "A: S").0, "S A:S A:S");
    let inner =
        r#"<BehaviorTree ID="T"><ScriptCondition code="gear == 2 && at == 'dock_a'"/></BehaviorTree>"#;
    assert_eq!(run(&document_with(r#"<SubTree ID="T" gear="REVERSE" at="DOCK"/>"#, inner), "").0, "S");
}

#[test]
fn nodes_and_constants_work_across_files_in_any_order() {
    let first =
        "Twice: {tree: '<Patiently tries=\"{n}\"><Child/></Patiently>', ports: {n: {default: REVERSE}}}";
    let mut sim = try_sim(&[first, MANIFEST], "<Twice><A/></Twice>", "A: F").unwrap();
    assert_eq!([step(&mut sim), step(&mut sim)], ["R A:F", "F A:F"]);
    let faults =
        try_sim(&[MANIFEST, "constants: {FORWARD: 1, REVERSE: 3}"], "<AlwaysSuccess/>", "").err().unwrap();
    assert_says(&faults, &["1.yaml:1:…`REVERSE` is already declared, as 2"]);
}

#[test]
fn a_port_can_have_a_unit_or_a_type() {
    let manifest = "Wait: {tree: '<Sleep msec=\"{time}\"/>', ports: {time: {unit: s, default: 2}}}
Is: {script: \"id == '7' .. ''\", ports: {id: {type: string}}}";
    for (xml, milliseconds) in
        [("<Wait/>", 2000), (r#"<Wait time="0.5"/>"#, 500), (r#"<Wait time="5ms"/>"#, 5)]
    {
        let mut sim = try_sim(&[manifest], xml, "").unwrap();
        step(&mut sim);
        assert_eq!(sim.run().tree().wake_time(), Some(Duration::from_millis(milliseconds)));
    }
    assert_eq!(step(&mut try_sim(&[manifest], r#"<Is id="7"/>"#, "").unwrap()), "S");
    let late = r#"<Sequence><Script code="t := 1"/><Wait time="{t}"/></Sequence>"#;
    assert_says(&check(manifest, late), &["must be known when the tree loads"]);
}

#[test]
fn a_use_is_checked() {
    assert_says(&check(MANIFEST, "<AlwaysSuccess/>"), &[]);
    for (xml, fault) in [
        ("<Below/>", "`Below` needs the port `a`"),
        (r#"<Add a="1" b="2" sum="3"/>"#, "`sum` is an output"),
        ("<Patiently/>", "`Patiently` takes one child, but has 0"),
        ("<Either><A/></Either>", "`Either` takes 2 children, but has 1"),
        ("<Counted/>", "at least one child"),
        (r#"<Patiently tries="often"><A/></Patiently>"#, "`tries`: expected an integer…0.yaml:4)"),
    ] {
        assert_says(&check(MANIFEST, xml), &[&format!("<text>:1:…{fault}")]);
    }
    let branch = "Branch: {tree: <IfThenElse><Children/></IfThenElse>}";
    assert_says(&check(branch, "<Branch><A/><B/></Branch>"), &[]);
    assert_says(
        &check(branch, "<Branch><A/></Branch>"),
        &["<text>:1:…in `Branch`…2 or 3 children…0.yaml:1)"],
    );
}

#[test]
fn faults_in_logic_give_the_manifests_line_even_if_no_tree_uses_it() {
    for (old, new, fault) in [
        ("a < limit", "a <", ":2:…at character"),
        ("a: in, limit", "a: inn, limit", ":2:…expected `in`, `out` or `inout`"),
        ("  ports: {count", "  prots: {count", ":6:…did you mean `ports`?"),
        ("n += 1;", "n += ;", ":11:15:…expected a value"),
        ("<RunOnce>", "<RunOnce then=\"1\">", ":9:16:…has no port `then`"),
        ("    </Sequence>", "    </Sequenze>", ":12:…"),
        ("<Children/>", "<Children/><Children/>", ":10:…only once"),
        ("<Approach/>", "<Dock/>", ":16:…`Dock` uses itself: Dock > Dock"),
        ("FORWARD: 1", "a b: 1", ":1:…cannot be the name of a constant"),
    ] {
        assert_says(&check(&MANIFEST.replace(old, new), "<AlwaysSuccess/>"), &[&format!("0.yaml{fault}")]);
    }
}

#[test]
fn a_faulty_manifest_does_not_make_its_nodes_unknown_too() {
    let uses = document("<Sequence><Near/><Other/></Sequence>");
    let faults = |manifest| with_loader(&[manifest], |loader| lines(&loader.check(&uses, false)));
    let other = "unknown node `Other`";
    assert_says(&faults("Near: {scirpt: '1'}"), &["0.yaml:1:…did you mean `script`?", other]);
    assert_says(&faults("Near: {script: 'sqroot(2)'}"), &["`sqrt`? (at character 1 of the script)", other]);
    assert_says(&faults("Near:\n\tscript: '1'"), &["0.yaml:2:…tab"]);
}

#[test]
fn a_warning_about_a_templates_child_calls_it_child() {
    let manifest = "Late: {tree: '<ReactiveSequence><Sleep msec=\"1\"/><Child/></ReactiveSequence>'}";
    assert_says(&check(manifest, "<AlwaysSuccess/>"), &["asynchronous guard…halts `Child`"]);
}

#[test]
fn a_cycle_of_templates_is_refused() {
    let manifest = "A: {tree: <Inverter><B><Child/></B></Inverter>}\nB: {tree: <A><Child/></A>}";
    let faults = try_sim(&[manifest], "<A><AlwaysSuccess/></A>", "").err().unwrap();
    assert_says(&faults, &["0.yaml:2:…`A` uses itself: A > B > A"]);
}

#[test]
fn templates_that_multiply_past_a_limit_are_refused() {
    let chain = |count: usize, body: &str, last: &str| {
        let link =
            |level| format!("T{level}: {{tree: '{}'}}\n", body.replace('#', &format!("T{}", level + 1)));
        (0..count).map(link).collect::<String>() + &format!("T{count}: {{tree: '{last}'}}")
    };
    let wrapped = format!("<#>{}<Child/>{}</#>", "<Inverter>".repeat(100), "</Inverter>".repeat(100));
    for (manifest, xml, fault) in [
        (
            chain(60, "<Sequence><#/><#/></Sequence>", "<AlwaysSuccess/>"),
            "<T0/>",
            "more nodes than the limit",
        ),
        (chain(600, "<#/>", "<AlwaysSuccess/>"), "<T0/>", "nests deeper"),
        (chain(300, &wrapped, "<Child/>"), "<T0><AlwaysSuccess/></T0>", "nests deeper"),
        (chain(40, "<#><#><Child/></#></#>", "<Child/>"), "<T0><AlwaysSuccess/></T0>", "nests deeper"),
    ] {
        let faults = try_sim(&[&manifest], xml, "").err().unwrap();
        assert!(faults.iter().any(|line| line.contains("<text>:1:") && line.contains(fault)), "{faults:?}");
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_damaged_manifest_loads_or_gets_faults_on_its_own_lines(
        edits in prop::collection::vec((any::<Index>(), 0..4usize, r#"[<>/"'&{}:,|é \n\t]{0,2}|<Child/>|<Either/>"#), 1..4),
    ) {
        let mut text: Vec<char> = MANIFEST.chars().collect();
        for (at, removed, inserted) in edits {
            let at = at.index(text.len() - removed);
            text.splice(at..at + removed, inserted.chars());
        }
        let text = String::from_iter(text);
        let xml = document(r#"<Either><Below a="1"/><Dock/></Either>"#);
        for diagnostic in with_loader(&[&text], |loader| loader.check(&xml, true)).0 {
            prop_assert!(diagnostic.location.unwrap().1 <= text.split('\n').count());
        }
    }
}
