//! The built-in nodes: their names and ports, and how each is made from its attributes.

pub(crate) use log::LOG_TARGET;

use super::built::Built;
use super::kind::{Kind, Provider};
use super::port::{Form, Port};
use super::spec::Spec;
use crate::blackboard::{FromValue, Milliseconds, Need, Text, Type, Value, ValueSource};
use crate::source::Fault;
use crate::tree::Status::{Failure, Running, Skipped, Success};
use crate::tree::{Behavior, Concurrent, EntryName, Input, Status, action, control, decorator};

mod load_yaml;
mod log;
mod remote;
mod transforms;

pub(super) fn kinds() -> impl Iterator<Item = Kind> {
    let by = |provider| move |kind| Kind { provider, ..kind };
    [controls(), decorators(), leaves(), format3().into()]
        .into_iter()
        .flatten()
        .map(by(Provider::Standard))
        .chain(nav2().map(by(Provider::Nav2)))
        .chain(on_ros().chain([load_yaml::kind()]).map(by(Provider::Extension)))
        .chain(
            [looping::<Value>("Loop"), while_loop(), log::log(), log::fail(), finally()]
                .map(by(Provider::Extension)),
        )
}

/// Those that ask other ROS nodes for something.
fn on_ros() -> impl Iterator<Item = Kind> {
    transforms::kinds().into_iter().chain(remote::kinds())
}

/// Whether a built-in leaf is nothing without ROS, so that a rehearsal must script it.
pub(crate) fn needs_ros(id: &str) -> bool {
    static IDS: std::sync::LazyLock<Vec<Text>> =
        std::sync::LazyLock::new(|| on_ros().map(|kind| kind.id).collect());
    super::is_ros_leaf(id) || IDS.iter().any(|known| known == id)
}

/// A control node without ports, for any number of children.
fn portless<B: Behavior + Default>(id: &str) -> Kind {
    Kind::control(id, 1.., [], |_| Ok(Built::node(B::default())))
}

fn controls() -> Vec<Kind> {
    use control::{Reactive, Sequence};
    let parallel_ports =
        [Port::input::<i64>("success_count").default("-1"), Port::input::<i64>("failure_count").optional()];
    let mut kinds = vec![
        portless::<Sequence<true, false, false>>("Sequence"),
        portless::<Sequence<true, true, false>>("AsyncSequence"),
        portless::<Sequence<true, true, true>>("SequenceWithMemory"),
        portless::<Sequence<false, false, false>>("Fallback"),
        portless::<Sequence<false, true, false>>("AsyncFallback"),
        portless::<Reactive<true>>("ReactiveSequence"),
        portless::<Reactive<false>>("ReactiveFallback"),
        Kind::control("Parallel", 1.., parallel_ports, |spec| {
            let failure_count =
                spec.has("failure_count").then(|| count(spec, "failure_count")).transpose()?;
            Ok(Built::node(Concurrent(control::Parallel {
                success_count: count(spec, "success_count")?,
                failure_count,
            })))
        }),
        Kind::control("ParallelAll", 1.., [Port::input::<i64>("max_failures").default("1")], |spec| {
            Ok(Built::node(Concurrent(control::ParallelAll { max_failures: count(spec, "max_failures")? })))
        }),
        Kind::control("IfThenElse", 2..=3, [], |_| Ok(Built::node(control::IfThenElse))),
        Kind::control("WhileDoElse", 2..=3, [], |_| Ok(Built::node(control::WhileDoElse))),
        Kind::control("TryCatch", 2.., [Port::input::<bool>("catch_on_halt").default("false")], |spec| {
            Ok(Built::node(control::TryCatch::new(spec.input("catch_on_halt")?)))
        }),
    ];
    kinds.extend((2..=6).map(switch));
    kinds
}

fn finally() -> Kind {
    let kind = Kind::control("Finally", 2..=2, [], |_| Ok(Built::node(control::Finally::default())));
    kind.describe("Runs its second child to its end after the first has succeeded, failed or been halted")
}

/// A port that counts children.
fn count(spec: &mut Spec, port: &str) -> Result<Input<i64>, Fault> {
    let input = spec.input(port)?;
    if let Some(&count) = input.literal() {
        control::threshold(count, spec.children())
            .map_err(|cause| spec.fault(port, format_args!("`{port}`: {cause}")))?;
    }
    Ok(input)
}

fn switch(cases: usize) -> Kind {
    let names: Vec<_> = (1..=cases).map(|case| format!("case_{case}")).collect();
    let ports = ["variable"].into_iter().chain(names.iter().map(String::as_str));
    let ports: Vec<_> = ports.map(|name| Port::input::<Text>(name).optional()).collect();
    Kind::control(&format!("Switch{cases}"), cases + 1..=cases + 1, ports, move |spec| {
        // A case that names a constant matches its value too.
        let constant = |input: &Input<Value>, spec: &Spec| match input {
            Input::Literal(Value::Text(name)) => {
                spec.blackboard().constants.get(name).cloned().map(Input::Literal)
            }
            _ => None,
        };
        let mut cases = Vec::new();
        for (child, name) in names.iter().enumerate() {
            let Some(case) = spec.optional(name)? else { continue };
            cases.extend(constant(&case, spec).into_iter().chain([case]).map(|case| (child, case)));
        }
        let variable =
            spec.optional("variable")?.map(|variable| constant(&variable, spec).unwrap_or(variable));
        Ok(Built::node(control::Switch::new(variable, cases)))
    })
}

fn decorators() -> Vec<Kind> {
    use decorator::MapResult;
    let repeat = |id, port: &'static str, again_on| {
        Kind::decorator(id, [Port::input::<i64>(port)], move |spec| {
            Ok(Built::node(decorator::Repeat::new(again_on, spec.input(port)?)))
        })
    };
    let unless_updated = |id, otherwise| {
        Kind::decorator(id, [entry_port("entry")], move |spec| {
            Ok(Built::node(decorator::UnlessUpdated { watch: watch(spec)?, otherwise }))
        })
    };
    let precondition_ports = [Port::input::<Text>("if"), Port::input::<Status>("else").default("FAILURE")];
    vec![
        Kind::decorator("Inverter", [], |_| Ok(Built::node(MapResult::<false, true>))),
        Kind::decorator("ForceSuccess", [], |_| Ok(Built::node(MapResult::<true, true>))),
        Kind::decorator("ForceFailure", [], |_| Ok(Built::node(MapResult::<false, false>))),
        Kind::decorator("KeepRunningUntilFailure", [], |_| {
            Ok(Built::node(decorator::KeepRunningUntilFailure))
        }),
        repeat("Repeat", "num_cycles", Success),
        repeat("RetryUntilSuccessful", "num_attempts", Failure),
        Kind::decorator("RunOnce", [Port::input::<bool>("then_skip").default("true")], |spec| {
            Ok(Built::node(decorator::RunOnce::new(spec.input("then_skip")?)))
        }),
        Kind::decorator("Timeout", [Port::input::<Milliseconds>("msec")], |spec| {
            Ok(Built::node(decorator::Timeout::new(spec.input("msec")?)))
        }),
        Kind::decorator("Delay", [Port::input::<Milliseconds>("delay_msec")], |spec| {
            Ok(Built::node(decorator::Delay::new(spec.input("delay_msec")?)).waiting())
        }),
        Kind::decorator("Precondition", precondition_ports, |spec| {
            Ok(Built::node(decorator::Precondition::new(spec.code("if")?, spec.input("else")?)))
        }),
        unless_updated("SkipUnlessUpdated", Skipped),
        unless_updated("WaitValueUpdate", Running),
        looping::<i64>("LoopInt"),
        looping::<f64>("LoopDouble"),
        looping::<bool>("LoopBool"),
        looping::<Text>("LoopString"),
    ]
}

fn looping<T: FromValue>(id: &str) -> Kind {
    let ports = [
        Port::input::<Value>("queue").describe("A list, or items separated by `;`"),
        Port::output::<T>("value").describe("The current item"),
        Port::output::<i64>("index").describe("The current item's position, from 0"),
        Port::input::<bool>("resume")
            .optional()
            .describe("Go on at the interrupted item after a halt. By default, if `queue` is a key"),
        Port::input::<Status>("if_empty").default("SUCCESS").describe("The status once no item is left"),
    ];
    let kind = Kind::decorator(id, ports, |spec| {
        let queue = match spec.input("queue")? {
            Input::Literal(text) => decorator::Queue::new(&text, T::TYPE, crate::yaml::LOAD_BYTES)
                .map(Input::Literal)
                .map_err(|cause| spec.fault("queue", format_args!("`queue`: {cause}")))?,
            Input::Key(slot) => Input::Key(slot),
        };
        // A write to any part of an entry counts for the whole.
        let key = if let Input::Key(slot) = queue { Some(slot) } else { None };
        let entry = std::iter::successors(key, |&slot| spec.blackboard().whole(slot)).last();
        if let Some(queue) = key {
            spec.needs("queue", queue, Need::List);
            if let Some(value) = spec.output("value").slot().filter(|_| T::TYPE == Type::Any) {
                spec.gives(value, ValueSource::Key(queue).part(None));
            }
        }
        let ports = decorator::LoopPorts {
            queue,
            value: spec.output("value"),
            index: spec.output("index"),
            if_empty: spec.input("if_empty")?,
            resume: spec.optional("resume")?.unwrap_or(Input::Literal(entry.is_some())),
        };
        Ok(Built::node(decorator::Loop::new(ports, T::TYPE, entry)))
    });
    kind.describe("Runs its child once for each item of a list")
}

fn while_loop() -> Kind {
    let condition =
        Port::input::<Text>("condition").describe("A script that is tested before each run of the child");
    Kind::decorator("While", [condition], |spec| Ok(Built::node(decorator::While(spec.code("condition")?))))
        .describe("Runs its child again and again while a script is true")
}

fn leaves() -> Vec<Kind> {
    let always = |id, status| Kind::action(id, [], move |_| Ok(Built::leaf(action::Always(status))));
    vec![
        always("AlwaysSuccess", Success),
        always("AlwaysFailure", Failure),
        Kind::action("Script", [Port::input::<Text>("code")], |spec| {
            if spec.text("code").is_some_and(|code| code.trim().is_empty()) {
                return Ok(Built::leaf(action::Always(Success)));
            }
            Ok(Built::leaf(action::RunScript(spec.code("code")?)))
        }),
        Kind::action("ScriptCondition", [Port::input::<Text>("code")], |spec| {
            Ok(Built::leaf(action::ScriptCondition::new(spec.code("code")?)))
        })
        .as_condition(),
        Kind::action("SetBlackboard", [entry_port("output_key"), Port::input::<Value>("value")], |spec| {
            let output_key = spec.entry_name("output_key", true)?;
            let value = spec.input("value")?;
            if let (EntryName::Fixed(copy), Input::Key(original)) = (&output_key, &value) {
                spec.gives(*copy, ValueSource::Key(*original));
            }
            Ok(Built::leaf(action::SetBlackboard { output_key, value }))
        }),
        Kind::action("UnsetBlackboard", [entry_port("key")], |spec| {
            Ok(Built::leaf(action::UnsetBlackboard(spec.entry_name("key", false)?)))
        }),
        Kind::action("WasEntryUpdated", [entry_port("entry")], |spec| {
            Ok(Built::leaf(action::WasEntryUpdated(watch(spec)?)))
        })
        .as_condition(),
        Kind::action("Sleep", [Port::input::<Milliseconds>("msec")], |spec| {
            Ok(Built::leaf(action::Sleep::new(spec.input("msec")?)).waiting())
        }),
    ]
}

fn entry_port(name: &str) -> Port {
    Port { form: Form::Entry, ..Port::input::<Text>(name) }
}

fn watch(spec: &mut Spec) -> Result<decorator::EntryWatch, Fault> {
    spec.entry("entry").map(decorator::EntryWatch::new)
}

fn nav2() -> [Kind; 4] {
    let retries = Port::input::<u32>("number_of_retries").default("1");
    let recovery = Kind::control("RecoveryNode", 2..=2, [retries], |spec| {
        Ok(Built::node(control::Recovery::new(spec.input("number_of_retries")?)))
    });
    [
        recovery,
        Kind::control("PipelineSequence", 1.., [], |_| {
            Ok(Built::node(Concurrent(control::PipelineSequence::default())))
        }),
        Kind::control("RoundRobin", 1.., [Port::input::<bool>("wrap_around").default("true")], |spec| {
            Ok(Built::node(control::RoundRobin::new(spec.input("wrap_around")?)))
        }),
        Kind::decorator("RateController", [Port::input::<decorator::Period>("hz").default("10")], |spec| {
            Ok(Built::node(decorator::RateController::new(spec.input("hz")?)))
        }),
    ]
}

/// The nodes that only format 3 has.
fn format3() -> [Kind; 4] {
    fn check<T: FromValue + PartialEq + Into<Value>>(suffix: &str) -> Kind {
        let ports = [
            Port::input::<T>("value_A"),
            Port::input::<T>("value_B"),
            Port::input::<Status>("return_on_mismatch").default("FAILURE"),
        ];
        Kind::decorator(&format!("BlackboardCheck{suffix}"), ports, |spec| {
            let values = [spec.input::<T>("value_A")?, spec.input("value_B")?];
            Ok(Built::node(decorator::BlackboardCheck {
                values,
                on_mismatch: spec.input("return_on_mismatch")?,
            }))
        })
    }
    [check::<i64>("Int"), check::<f64>("Double"), check::<Text>("String"), check::<bool>("Bool")]
}
