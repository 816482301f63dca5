//! Seeded property tests of the script parser, the loader and the tick. `PROPTEST_CASES` makes them longer.

use std::collections::HashSet;
use std::time::Duration;

use bt_exec::blackboard::{Blackboard, Scope};
use bt_exec::script::Script;
use bt_exec::sim::Sim;
use bt_exec::tree::Shown;
use bt_exec::{Loader, Registry, Status};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::support::{document_with, try_sim};

pub fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

/// An arithmetic expression with only the parentheses that it needs, its value, and how tightly it binds.
fn arithmetic() -> impl Strategy<Value = (String, f64, u8)> {
    (0..100u8).prop_map(|number| (number.to_string(), f64::from(number), 2)).prop_recursive(
        5,
        32,
        2,
        |inner| {
            (inner.clone(), select(&['+', '-', '*'][..]), inner).prop_map(|(left, operator, right)| {
                let (level, value) = match operator {
                    '+' => (0, left.1 + right.1),
                    '-' => (0, left.1 - right.1),
                    _ => (1, left.1 * right.1),
                };
                let wrap = |side: (String, f64, u8), least| {
                    if side.2 < least { format!("({})", side.0) } else { side.0 }
                };
                (format!("{}{operator}{}", wrap(left, level), wrap(right, level + 1)), value, level)
            })
        },
    )
}

/// An expression that compiles, with the keys `a` to `d` and the parameter `x`, and with no care for types.
fn expression() -> impl Strategy<Value = String> {
    const ATOMS: &[&str] =
        &["0", "1", "-2.5", "(0 / 0)", "1e300", "'3'", "\"é\"", "a", "b", "c", "d", "x", "pi", "[]"];
    const FORMS: &str = "(A + B);(A - B);(A * B);(A % B);(A & B);(A && B);(A || B);(A == B);(A < B <= C);(A ? B : C);\
        (A .. B);(!A);(~A);[A, B];{x: A, y: B};(A).x;(A)[B];len(A);min(A, B);max(A);clamp(A, B, C);round(A);contains(A, B);\
        slice(A, B, C);reverse(A);keys(A);sum(A);map(A, x -> B);filter(A, x -> B);all(A, x -> B);sort_by(A, x -> B);\
        max_by(A, x -> B);format('{} {:.1f}', A, B);split(A, B);join(A, B);pose(A, B, C);stamped(A, B);compose(A, B);\
        inverse(A);distance(A, B);path_length(A);exists((A)[B])";
    select(ATOMS).prop_map(String::from).prop_recursive(4, 24, 3, |inner| {
        (select(Vec::from_iter(FORMS.split(';'))), [inner.clone(), inner.clone(), inner])
            .prop_map(|(form, [a, b, c])| form.replace('A', &a).replace('B', &b).replace('C', &c))
    })
}

/// The entries as text, after `code` has run or failed.
fn entries_after(code: &str) -> (bool, Vec<String>) {
    let mut blackboard = Blackboard::default();
    let start =
        "a := 2; b := [1, {x: 2}, 0.5]; c := {x: [1], y: 'k'}; d := pose(1, 2, 3); x := 0.5; out := 0.5";
    let script =
        Script::compile(&format!("{start}; {code}").into(), &mut (&mut blackboard, Scope::ROOT)).unwrap();
    let ran = script.run(&mut blackboard).is_ok();
    (ran, blackboard.entries().map(|(_, key, value)| format!("{key} {value}")).collect())
}

/// A statement on entries of every kind that the short cut knows, with its target apart. `u` to `w` hold untyped text.
fn simple_statement() -> impl Strategy<Value = (String, String)> {
    const ATOMS: &str =
        "0;1;0.5;(0 / 0);'7';'07';'';int;real;flag;text;u;v;w;unset;r.n;r.text;q.n;l[int];l[w];l[0].n";
    const FORMS: &str = "A;(A + B);(A + B + C);(A / B);(A ^ B);(A .. B);(A .. B .. C);(A == B);(A != B);(A >= B);\
        (A < B < C);(A || B);(A && B);(A ? B : C);(-A)";
    let atom = select(Vec::from_iter(ATOMS.split(';'))).prop_map(String::from);
    let value = atom.prop_recursive(2, 8, 3, |inner| {
        (select(Vec::from_iter(FORMS.split(';'))), [inner.clone(), inner.clone(), inner])
            .prop_map(|(form, [a, b, c])| form.replace('A', &a).replace('B', &b).replace('C', &c))
    });
    let target = (select(&["int", "real", "flag", "text", "u", "unset"][..]), select(&["=", ":=", "+="][..]));
    (target.prop_map(|(key, operator)| format!("{key} {operator}")), value)
}

/// The outcome of a tree that runs `code` twice, and its entries then. `number` shows whether `text` is untyped.
fn outcome_of(code: &str) -> (bool, String) {
    let start = "int := 1; real := 0.5; text := '7'; r := {n: 7, text: 'a'}; q := {m: 1, n: 2}; l := [q, r]";
    let script = format!(r#"<Script code="{}"/>"#, code.replace('&', "&amp;").replace('<', "&lt;"));
    let tree = format!(
        r#"<root BTCPP_format="4"><BehaviorTree ID="Main"><Sequence><Script code="{start}"/>
        <SetBlackboard output_key="u" value="7"/><SetBlackboard output_key="v" value="07"/>
        <SetBlackboard output_key="w" value="true"/>
        {script}{script}<Script code="number := [text, u]"/></Sequence></BehaviorTree></root>"#
    );
    let registry = Registry::new();
    let loader = Loader::new(&registry).entries([("flag".into(), true.into())]);
    let mut tree = loader.load(&tree).unwrap().tree;
    let ran = tree.tick(Duration::ZERO).is_ok();
    (ran, format!("{:?}", Vec::from_iter(tree.blackboard().entries())))
}

const CONTROLS: &[&str] = &[
    "Sequence",
    "AsyncSequence",
    "SequenceWithMemory",
    "ReactiveSequence",
    "Fallback",
    "AsyncFallback",
    "ReactiveFallback",
    "Parallel",
    r#"Parallel success_count="1""#,
    "ParallelAll",
    "IfThenElse",
    "WhileDoElse",
    "TryCatch",
    r#"TryCatch catch_on_halt="true""#,
    r#"Switch2 variable="{u}" case_1="1" case_2="3""#,
    "PipelineSequence",
    "RoundRobin",
    r#"RoundRobin wrap_around="false""#,
];
const DECORATORS: &[&str] = &[
    "Inverter",
    "ForceFailure",
    "ForceSuccess",
    r#"RunOnce then_skip="false""#,
    r#"Repeat num_cycles="-1""#,
    r#"Timeout msec="{t}""#,
    r#"SkipUnlessUpdated entry="v""#,
    r#"Loop queue="[[1], {a: b}, 0.5]" value="{w}""#,
    "KeepRunningUntilFailure",
    "RunOnce",
    r#"Repeat num_cycles="{t}""#,
    r#"RetryUntilSuccessful num_attempts="2""#,
    r#"Timeout msec="15""#,
    r#"Delay delay_msec="10""#,
    r#"Precondition if="t != 2" else="SKIPPED""#,
    r#"LoopInt queue="1;2""#,
    r#"LoopInt queue="1;2;3" index="{i}" resume="true""#,
    r#"Loop queue="{q}" index="{i}""#,
    r#"While condition="t != 2""#,
    r#"WaitValueUpdate entry="t""#,
    r#"RateController hz="50""#,
];
const HOOKS: &[&str] = &[
    "",
    "",
    "",
    "",
    "",
    "",
    r#"_skipIf="t == 1""#,
    r#"_while="t != 3""#,
    r#"_failureIf="t == 2""#,
    r#"_onHalted="t = 0""#,
    r#"_post="t == 4 ? missing : 0""#,
];

/// A document of any nodes. Each leaf has a name of its own, and one of the IDs of [`OUTCOMES`].
fn tree() -> impl Strategy<Value = String> {
    tree_of(&["A", "B", "C", "D"])
}

/// A document of any control nodes and decorators, over these leaves.
pub fn tree_of(leaves: &'static [&str]) -> impl Strategy<Value = String> {
    trees(leaves, &["RecoveryNode"], 5)
}

/// The same, with `pairs` as the nodes of two children, and `depth` levels at most.
pub fn trees(leaves: &'static [&str], pairs: &'static [&str], depth: u32) -> impl Strategy<Value = String> {
    let element = |head: &str, hook: &str, children: &[String]| {
        format!("<{head} {hook}>\n{}</{}>", children.concat(), head.split(' ').next().unwrap())
    };
    let leaf = (select(leaves), select(HOOKS)).prop_map(|(id, hook)| format!("<{id} NAME {hook}/>"));
    let body = leaf.prop_recursive(depth, 40, 3, move |inner| {
        let parent = |heads, count| {
            (select(heads), select(HOOKS), prop::collection::vec(inner.clone(), count))
                .prop_map(move |(head, hook, children)| element(head, hook, &children))
        };
        prop_oneof![6 => parent(CONTROLS, 3), 4 => parent(DECORATORS, 1), 1 => parent(pairs, 2)]
    });
    body.prop_map(|body| {
        let body = body.split("NAME").enumerate().map(|(index, part)| format!("{}{part}", if index > 0 { format!("name='n{index}'") } else { String::new() }));
        let main = r#"<ReactiveSequence><RunOnce><Script code="t := 0; q := 'a;b'"/></RunOnce><Script code="t = t > 4 ? 0 : t + 1; u := t; t == 3 ? (q := 'a;b;c') : 0"/>
            <SubTree ID="Body" t="{=}" u="{=}" q="{=}"/></ReactiveSequence>"#;
        document_with(main, &format!(r#"<BehaviorTree ID="Body">{}</BehaviorTree>"#, body.collect::<String>()))
    })
}

pub const OUTCOMES: &str = "{A: RRS*, B: SFRRF*, C: R, D: SSF*}";

/// Follows the leaves' own view of which of them are running, and checks the tree's against it.
fn check_running(sim: &mut Sim, running: &mut HashSet<bt_exec::Text>) -> Result<(), TestCaseError> {
    for event in sim.take_events() {
        running.remove(&event.leaf);
        running.extend(
            (event.event == bt_exec::sim::LeafEventKind::Ticked(Status::Running)).then_some(event.leaf),
        );
    }
    let snapshot = sim.run().snapshot();
    for (info, node) in snapshot.outline.nodes.iter().zip(&snapshot.nodes) {
        let is_running = node.shown == Shown::Running;
        prop_assert!(!info.category.is_leaf() || is_running == running.contains(&info.name), "{}", info.name);
        let parent = info.parent.map_or(Shown::Running, |parent| snapshot.nodes[parent.index()].shown);
        prop_assert!(
            !is_running || parent == Shown::Running,
            "{} runs under a node that is {parent:?}",
            info.name
        );
    }
    Ok(())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn arithmetic_follows_precedence((text, value, _) in arithmetic()) {
        let mut blackboard = Blackboard::default();
        let out = blackboard.resolve(Scope::ROOT, "out");
        let script = Script::compile(&format!("out := {text}").into(), &mut (&mut blackboard, Scope::ROOT)).unwrap();
        script.run(&mut blackboard).unwrap();
        prop_assert_eq!(blackboard.read::<f64>(out).unwrap(), value);
    }

    #[test]
    fn any_script_compiles_or_points_into_its_text(text in r"(a|é|@|1|0x|e|\.|'|\x22|[-+*/%&|^~!<>=?:;,(){}\[\] ]|:=|\.\.|->|map\(|len\(|exists\(){0,24}") {
        let mut blackboard = Blackboard::default();
        match Script::compile(&text.as_str().into(), &mut (&mut blackboard, Scope::ROOT)) {
            Ok(script) => prop_assert!(script.test(&mut blackboard).err().is_none_or(|error| !error.to_string().is_empty())),
            Err(error) => prop_assert!(text.is_char_boundary(error.offset)),
        }
    }

    /// Numbers take a short cut, which an item of a new list never does.
    #[test]
    fn an_expression_gives_the_same_by_any_route(text in expression()) {
        prop_assert_eq!(entries_after(&format!("out = {text}")), entries_after(&format!("out = [{text}][0]")));
    }

    /// An assignment within a list never takes the short cut.
    #[test]
    fn an_assignment_gives_the_same_by_any_route(statements in prop::collection::vec(simple_statement(), 16)) {
        for (target, value) in statements {
            let statement = format!("{target} {value}");
            prop_assert_eq!(outcome_of(&statement), outcome_of(&format!("[{statement}]")), "{}", statement);
        }
    }

    #[test]
    fn an_assignment_to_a_part_leaves_copies_alone(
        target in select(&["b[0]", "b[1].x", "b[a]", "c.x", "c.x[0]", "c[c.y]", "c.z.w", "d.position.x"][..]),
        operator in select(&[":=", "=", "+="][..]),
        text in expression(),
    ) {
        let before = entries_after("copy := [b, c, d]").1;
        let (ran, after) = entries_after(&format!("copy := [b, c, d]; {target} {operator} {text}"));
        prop_assert_eq!(before.last(), after.last());
        prop_assert!(ran || before == after, "a failed assignment has changed {after:?}");
    }

    #[test]
    fn a_damaged_tree_loads_or_gets_faults_on_its_own_lines(
        tree in tree(),
        edits in prop::collection::vec((any::<Index>(), 0..4usize, r#"[<>/"'&{}= é\n]{0,2}"#), 1..4),
    ) {
        let mut text: Vec<char> = tree.chars().collect();
        for (at, removed, inserted) in edits {
            let at = 1 + at.index(text.len() - removed - 1);
            text.splice(at..at + removed, inserted.chars());
        }
        let text = String::from_iter(text);
        for diagnostic in Loader::new(&Registry::new()).check(&text, true).0 {
            let (_, line, _) = diagnostic.location.unwrap();
            prop_assert!(line <= text.split('\n').count());
        }
    }

    #[test]
    fn nothing_runs_under_a_finished_or_halted_node(tree in tree(), halts in prop::collection::vec(prop::bool::weighted(0.1), 30)) {
        let (mut sim, mut running) = (try_sim(&tree, OUTCOMES).unwrap(), HashSet::new());
        for halt in halts {
            let result = if halt { sim.halt().map(|()| None) } else { sim.tick().map(Some) };
            let goes_on = matches!(result, Ok(Some(Status::Running)));
            check_running(&mut sim, &mut running)?;
            prop_assert!(goes_on || running.is_empty(), "{running:?} left running");
        }
    }
}
