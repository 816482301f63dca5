//! A program's own control nodes and decorators, and what is done about their mistakes.

use std::time::Duration;

use bt_exec::sim::{Outcomes, Sim};
use bt_exec::source::Diagnostics;
use bt_exec::tree::{Input, Output};
use bt_exec::{Behavior, Built, Children, Kind, Loader, Port, Registry, State, Status};
use bt_exec::{ThisNode, TickContext, TickResult};

use crate::support::{assert_says, document, entry, lines, step};

type Tick = fn(&mut Children, &mut TickContext) -> TickResult;

/// Ticks as it is told to, and halts no child.
struct Careless(Tick, fn());

impl Behavior for Careless {
    fn tick(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        self.0(&mut children, cx)
    }

    fn halt(&mut self, _: ThisNode, _: Children, _: &mut TickContext) {
        self.1();
    }

    fn state(&mut self, _: &mut State) {}
}

/// Gives its child `seconds`, and writes how many are left.
struct Countdown {
    seconds: Input<Duration>,
    left: Output,
    end: Duration,
}

impl Behavior for Countdown {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        if !this.was_running() {
            self.end = cx.now() + cx.read(this, &self.seconds)?;
        }
        if cx.now() >= self.end {
            return Ok(cx.explain(this, Status::Failure, &"too late".into()));
        }
        cx.write(this, self.left, (self.end - cx.now()).as_secs_f64())?;
        children.tick(0, cx)
    }

    fn deadline(&self) -> Option<Duration> {
        Some(self.end)
    }

    fn state(&mut self, state: &mut State) {
        state.timer(&mut self.end);
    }
}

fn load(xml: &str, tick: Tick, halt: fn()) -> Result<Sim, Diagnostics> {
    let mut nodes = Registry::new();
    nodes.add(Kind::control("Own", ..3, [], move |_| Ok(Built::parent(Careless(tick, halt)))));
    let ports = [Port::input::<Duration>("seconds"), Port::output::<f64>("left")];
    nodes.add(Kind::decorator("Countdown", ports, |spec| {
        let (seconds, left) = (spec.input("seconds")?, spec.output("left"));
        Ok(Built::parent(Countdown { seconds, left, end: Duration::ZERO }))
    }));
    rehearse(&nodes, xml)
}

fn rehearse(nodes: &Registry, xml: &str) -> Result<Sim, Diagnostics> {
    let outcomes = Outcomes::parse("{A: R, B: R, Guard: SR}").unwrap();
    Sim::load(&Loader::new(nodes), &document(xml), &outcomes, Duration::from_millis(10), true)
}

const FIRST: Tick = |children, cx| children.tick(0, cx);

fn events(sim: &mut Sim) -> String {
    sim.take_events().iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_child_left_running_is_halted() {
    let mut sim = load("<Own><A/></Own>", |children, cx| FIRST(children, cx).and(Ok(Status::Success)), || ());
    assert_eq!(step(sim.as_mut().unwrap()), "S A:R A:halt");
    let mut sim = load("<Own><A/></Own>", |children, cx| FIRST(children, cx).and(Ok(Status::Skipped)), || ());
    assert_eq!(step(sim.as_mut().unwrap()), "K A:R A:halt");
}

#[test]
fn a_halt_reaches_the_children_that_the_node_forgets() {
    let mut sim = load("<Own><A/></Own>", FIRST, || ()).unwrap();
    sim.tick().unwrap();
    sim.halt().unwrap();
    assert_eq!(events(&mut sim), "A:R A:halt");
}

#[test]
fn a_panic_in_a_halt_is_the_error_and_the_halt_goes_on() {
    let mut sim = load("<Parallel><Own><A/></Own><B/></Parallel>", FIRST, || panic!("oops")).unwrap();
    sim.tick().unwrap();
    assert_eq!(sim.halt().unwrap_err().cause, "panicked: oops");
    assert_eq!(events(&mut sim), "A:R B:R A:halt B:halt");
}

#[test]
fn a_panic_or_an_index_past_the_children_ends_the_run() {
    let panics: Tick = |children, cx| FIRST(children, cx).map(|_| panic!("oops"));
    let overreaches: Tick = |children, cx| FIRST(children, cx).and_then(|_| children.tick(1, cx));
    for (tick, cause) in [(panics, "panicked: oops"), (overreaches, "panicked: index out of bounds")] {
        let xml = "<Parallel><B/><Own><Inverter><A/></Inverter></Own></Parallel>";
        let mut sim = load(xml, tick, || ()).unwrap();
        let error = sim.tick().unwrap_err();
        assert!(error.node.index() == 2 && error.cause.starts_with(cause), "{error:?}");
        assert_eq!(events(&mut sim), "B:R A:R B:halt A:halt");
    }
}

#[test]
fn an_error_that_the_node_ignores_still_ends_the_tick() {
    let xml = r#"<Sequence><Own><Script code="x = 1 / missing"/></Own><A/></Sequence>"#;
    let mut sim = load(xml, |children, cx| FIRST(children, cx).or(Ok(Status::Success)), || ()).unwrap();
    assert_eq!(sim.tick().unwrap_err().node.index(), 2);
    assert_eq!(events(&mut sim), "");
}

#[test]
fn a_decorator_has_ports_time_and_reasons() {
    let mut sim = load(r#"<Countdown seconds="0.015" left="{left}"><A/></Countdown>"#, FIRST, || ()).unwrap();
    assert_eq!([(); 3].map(|()| step(&mut sim)), ["R A:R", "R A:R", "F A:halt"]);
    assert_eq!((sim.now(), entry(sim.run(), "left")), (Duration::from_millis(15), Some(0.005.into())));
    assert!(sim.run().failure().1.ends_with("halted by Countdown: too late"));
}

#[test]
fn a_deadline_holds_while_the_node_is_not_ticked() {
    let xml = r#"<WhileDoElse><Guard/><Countdown seconds="0.015"><A/></Countdown></WhileDoElse>"#;
    let mut sim = load(xml, FIRST, || ()).unwrap();
    assert_eq!([(); 3].map(|()| step(&mut sim)), ["R Guard:S A:R", "R Guard:R", "R A:halt Guard:R"]);
}

#[test]
fn a_deadline_that_has_passed_halts_the_children_at_once() {
    struct Late;
    impl Behavior for Late {
        fn tick(&mut self, _: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
            children.tick(0, cx)
        }

        fn deadline(&self) -> Option<Duration> {
            Some(Duration::ZERO)
        }

        fn state(&mut self, _: &mut State) {}
    }
    let mut nodes = Registry::new();
    nodes.add(Kind::decorator("Late", [], |_| Ok(Built::parent(Late))));
    assert_eq!(step(&mut rehearse(&nodes, "<Late><A/></Late>").unwrap()), "R A:R A:halt");
}

#[test]
fn the_number_of_children_is_checked_at_load() {
    for xml in ["<Own/>", "<Own><A/><A/><A/></Own>"] {
        assert_says(&lines(&load(xml, FIRST, || ()).err().unwrap()), &["`Own` takes 1 or 2 children"]);
    }
}
