//! The built-in nodes: their names and ports, and how each is made from its attributes.

use super::built::Built;
use super::kind::{Kind, Provider};
use super::port::{Form, Port};
use super::spec::Spec;
use crate::blackboard::{FromValue, Text, Value};
use crate::source::Fault;
use crate::tree::Status::{Failure, Running, Skipped, Success};
use crate::tree::control::SequenceMode::{Async, Plain, WithMemory};
use crate::tree::{Concurrent, Input, Status, action, control, decorator};

mod log;

pub(super) fn kinds() -> impl Iterator<Item = Kind> {
    let by = |provider| move |kind| Kind { provider, ..kind };
    [controls(), decorators(), leaves(), format3().into()]
        .into_iter()
        .flatten()
        .map(by(Provider::Standard))
        .chain(nav2().map(by(Provider::Nav2)))
        .chain([looping::<Value>("Loop"), log::kind(), finally()].map(by(Provider::Extension)))
}

fn controls() -> Vec<Kind> {
    let sequence = |id, proceed_on, mode| {
        Kind::control(id, 1.., [], move |_| Ok(Built::node(control::Sequence::new(proceed_on, mode))))
    };
    let reactive = |id, proceed_on| {
        Kind::control(id, 1.., [], move |_| Ok(Built::node(control::Reactive::new(proceed_on))))
    };
    let parallel_ports =
        [Port::input::<i64>("success_count").default("-1"), Port::input::<i64>("failure_count").optional()];
    let mut kinds = vec![
        sequence("Sequence", Success, Plain),
        sequence("AsyncSequence", Success, Async),
        sequence("SequenceWithMemory", Success, WithMemory),
        sequence("Fallback", Failure, Plain),
        sequence("AsyncFallback", Failure, Async),
        reactive("ReactiveSequence", Success),
        reactive("ReactiveFallback", Failure),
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
        let cases = names.iter().map(|name| spec.optional(name)).collect::<Result<_, _>>()?;
        Ok(Built::node(control::Switch::new(spec.optional("variable")?, cases)))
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
        Kind::decorator("Timeout", [Port::input::<u32>("msec")], |spec| {
            Ok(Built::node(decorator::Timeout::new(spec.input("msec")?)))
        }),
        Kind::decorator("Delay", [Port::input::<u32>("delay_msec")], |spec| {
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
        Port::input::<Status>("if_empty").default("SUCCESS").describe("The status once no item is left"),
    ];
    let kind = Kind::decorator(id, ports, |spec| {
        let queue = match spec.input("queue")? {
            Input::Literal(text) => decorator::Queue::new(&text, T::TYPE, crate::yaml::LOAD_BYTES)
                .map(Input::Literal)
                .map_err(|cause| spec.fault("queue", format_args!("`queue`: {cause}")))?,
            Input::Key(slot) => Input::Key(slot),
        };
        Ok(Built::node(decorator::Loop::new(queue, T::TYPE, spec.output("value"), spec.input("if_empty")?)))
    });
    kind.describe("Runs its child once for each item of a list")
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
            Ok(Built::leaf(action::SetBlackboard { output_key, value: spec.input("value")? }))
        }),
        Kind::action("UnsetBlackboard", [entry_port("key")], |spec| {
            Ok(Built::leaf(action::UnsetBlackboard(spec.entry_name("key", false)?)))
        }),
        Kind::action("WasEntryUpdated", [entry_port("entry")], |spec| {
            Ok(Built::leaf(action::WasEntryUpdated(watch(spec)?)))
        })
        .as_condition(),
        Kind::action("Sleep", [Port::input::<u32>("msec")], |spec| {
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
        Kind::control("RoundRobin", 1.., [], |_| Ok(Built::node(control::RoundRobin::default()))),
        Kind::decorator("RateController", [Port::input::<decorator::Period>("hz").default("10")], |spec| {
            Ok(Built::node(decorator::RateController::new(spec.input("hz")?)))
        }),
    ]
}

/// The nodes that only format 3 has.
fn format3() -> [Kind; 4] {
    fn check<T: FromValue + PartialEq>(suffix: &str) -> Kind {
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
