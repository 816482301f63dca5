//! Finds every way in which a piece of ordinary code can go, by running it again and again.
//!
//! The code calls [`choose`] wherever it can go several ways, and [`mark`] where something of note happens. Each run
//! repeats the choices up to one that has an option left, and goes on from there. The result is a graph of [`Branch`]es.
//!
//! Code that also tells of its [calls](enter) has equal choices merged. What follows a choice depends only on the calls
//! that are under way, and what each of those does depends only on what it has been given and has got back so far.
//!
//! The record is kept for the thread, since choices are made deep inside nodes and scripts.

use std::cell::{Cell, RefCell};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Something of note that happens on a branch. Nodes and entries are given by their indices.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Mark {
    /// An event of an observed node.
    Event(u32, u8),
    /// A leaf's action begins, or does not end yet though it could.
    Begins(u32),
    Lasts(u32),
    /// A node sets a timer, or waits for one that does not expire yet.
    Sets(u32),
    Waits(u32),
    /// The root finishes, with whether it succeeds.
    Finishes(bool),
    /// An entry is read that has no value.
    Unset(u32),
    /// Another fault, by an index of the explorer's.
    Fault(u32),
    /// A value that this leaf sends is taken not to fit its field.
    Misfit(u32),
    /// A goal or a call times out.
    TimesOut,
    /// This leaf can give none of the results that are assumed of it.
    Contradiction(u32),
    /// No real run comes this way, and so the branch leads nowhere.
    Impossible,
}

/// Where an option leads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    /// Another choice, by the index of its first option.
    Choice(u32),
    /// The end of the code, with its result.
    End(u32),
    Unexplored,
}

/// One option of a choice. The options of a choice lie side by side.
#[derive(Clone, Copy)]
pub(crate) struct Branch {
    target: u32,
    label: u32,
}

const TOP: u32 = 1 << 31;

impl Branch {
    pub fn target(self) -> Target {
        match self.target {
            u32::MAX => Target::Unexplored,
            target if target & TOP == 0 => Target::End(target),
            target => Target::Choice(target & !TOP),
        }
    }

    /// The index of its marks in [`Branches::labels`].
    pub fn label(self) -> u32 {
        self.label & !TOP
    }
}

/// The choices that have been found.
pub(crate) struct Branches {
    all: Vec<Branch>,
    /// Each set of marks that has been made on the way from one choice to the next. The first is empty.
    pub labels: IndexSet<Box<[Mark]>, FxBuildHasher>,
    /// The index that was given last, which the next branch often has too.
    latest_label: usize,
    pub merges: Merges,
    /// Whether several branches may lead to one choice.
    pub has_joins: bool,
}

/// An option that an exploration has [left out](defer).
#[derive(Clone)]
pub(crate) struct Deferred {
    pub branch: u32,
    /// The options that lead there, with its own.
    pub given: Vec<u32>,
}

/// What is known of the choices that can be merged.
#[derive(Default)]
pub(crate) struct Merges {
    /// Whether the code depends on nothing outside its outermost call, so that choices may be merged from one
    /// exploration to the next, and whether any can be.
    pub may_share: bool,
    pub shares: bool,
    /// Each is a shorter history, and the words that continue it.
    histories: IndexSet<Box<[u64]>, FxBuildHasher>,
    /// The index in `firsts` of each choice, by its calls.
    found: FxHashMap<Vec<u32>, usize>,
    firsts: Vec<u32>,
}

impl Default for Branches {
    fn default() -> Self {
        let labels = IndexSet::from_iter([Box::default()]);
        Self { all: Vec::new(), merges: Merges::default(), labels, latest_label: 0, has_joins: false }
    }
}

impl Branches {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn truncate(&mut self, count: usize) {
        self.all.truncate(count);
    }

    /// Adds a choice, and gives the index of its first option.
    pub fn add(&mut self, options: u32) -> u32 {
        let branch = |option| Branch { target: u32::MAX, label: if option == options { TOP } else { 0 } };
        self.all.extend((1..=options).map(branch));
        self.all.len() as u32 - options
    }

    /// The options of the choice whose first is `first`.
    pub fn options(&self, first: u32) -> &[Branch] {
        let rest = &self.all[first as usize..];
        &rest[..=rest.iter().position(|branch| branch.label & TOP != 0).unwrap_or(0)]
    }

    /// Has a branch lead straight to an end.
    pub fn end(&mut self, branch: u32, result: u32) {
        self.all[branch as usize].target = result;
    }

    /// Changes the result of each end that a branch from `first` on leads to.
    pub fn renumber(&mut self, first: usize, new: impl Fn(u32) -> u32) {
        let ends = self.all[first..].iter_mut().filter(|branch| branch.target & TOP == 0);
        ends.for_each(|branch| branch.target = new(branch.target));
    }

    /// Has the branch `to` lead where `from` does, and with its marks.
    pub fn copy(&mut self, from: u32, to: u32) {
        let from = self.all[from as usize];
        self.set(to, from.target, from.label());
    }

    /// Adds all of `other`, whose branches' indices grow by the former length.
    pub fn append(&mut self, other: &Self) {
        let (labels, offset) =
            (Vec::from_iter(other.labels.iter().map(|marks| self.label(marks))), self.len() as u32);
        self.all.extend(other.all.iter().map(|branch| Branch {
            target: branch.target + if matches!(branch.target(), Target::Choice(_)) { offset } else { 0 },
            label: branch.label & TOP | labels[branch.label() as usize],
        }));
        self.has_joins |= other.has_joins;
    }

    fn label(&mut self, marks: &[Mark]) -> u32 {
        if *self.labels[self.latest_label] != *marks {
            let known = self.labels.get_index_of(marks);
            self.latest_label = known.unwrap_or_else(|| self.labels.insert_full(marks.into()).0);
        }
        self.latest_label as u32
    }

    fn set(&mut self, branch: u32, target: u32, label: u32) {
        let branch = &mut self.all[branch as usize];
        *branch = Branch { target, label: branch.label & TOP | label };
    }

    fn link(&mut self, branch: u32, target: u32, marks: &mut [Mark]) {
        marks.sort_unstable();
        let label = if marks.is_empty() { 0 } else { self.label(marks) };
        self.set(branch, target, label);
    }

    /// Calls `run` until it has gone every way that begins with the `given` options, and hangs what it finds after
    /// those from `root`. It stops at an error. The result of a run that [`is_cut_off`] is not used.
    pub fn explore<E>(
        &mut self,
        root: u32,
        given: &[u32],
        merge: bool,
        run: impl FnMut() -> Result<u32, E>,
    ) -> Result<Vec<Deferred>, E> {
        TAPE.with_borrow_mut(|tape| tape.begin(merge, given));
        if !merge {
            return self.run_all(root, run);
        }
        TAPE.with_borrow_mut(|tape| {
            tape.known = std::mem::take(&mut self.merges);
            tape.note(&[root.into()]);
        });
        let result = self.run_all(root, run);
        let known = TAPE.with_borrow_mut(|tape| std::mem::take(&mut tape.known));
        self.merges =
            if known.shares { known } else { Merges { may_share: known.may_share, ..Merges::default() } };
        self.has_joins = true;
        result
    }

    fn run_all<E>(&mut self, root: u32, mut run: impl FnMut() -> Result<u32, E>) -> Result<Vec<Deferred>, E> {
        let (mut branch, mut deferred) = (Some(root), Vec::new());
        while let Some(mut from) = branch {
            let result = run().inspect_err(|_| TELLS.set(false))?;
            branch = TAPE.with_borrow_mut(|tape| {
                let mut start = 0;
                for made in &mut tape.made[tape.repeated..] {
                    made.first = self.add(made.options);
                    self.link(from, made.first | TOP, &mut tape.marks[start..made.marks]);
                    (from, start) = (made.first, made.marks);
                    tape.known.firsts.extend(tape.merges.then_some(made.first));
                }
                self.link(
                    from,
                    tape.cut_off.map_or(result, |cut| tape.target(cut)),
                    &mut tape.marks[start..],
                );
                if std::mem::take(&mut tape.defers) {
                    deferred.splice(..0, tape.defer());
                }
                tape.advance()
            });
        }
        Ok(deferred)
    }
}

/// Why the rest of a run is of no use.
#[derive(Clone, Copy)]
enum Cut {
    /// It has come by another way to this choice, by the order in which they were found.
    Merged(usize),
    Impossible,
}

/// A choice that a run has made.
struct Made {
    option: u32,
    options: u32,
    /// The branch of its first option.
    first: u32,
    /// How many marks the run had made before it.
    marks: usize,
    calls: Vec<u32>,
}

#[derive(Default)]
struct Tape {
    /// Every run takes these options, then repeats some of `made`, and then adds its own.
    given: Vec<u32>,
    made: Vec<Made>,
    repeated: usize,
    /// How many choices it has come through.
    position: usize,
    marks: Vec<Mark>,
    merges: bool,
    defers: bool,
    cut_off: Option<Cut>,
    /// The history of each call that is under way, as an index of its histories.
    calls: Vec<u32>,
    known: Merges,
    words: Vec<u64>,
}

thread_local! {
    static TAPE: RefCell<Tape> = RefCell::default();
    static TELLS: Cell<bool> = const { Cell::new(false) };
}

impl Tape {
    fn begin(&mut self, merges: bool, given: &[u32]) {
        given.clone_into(&mut self.given);
        self.made.clear();
        self.marks.clear();
        (self.repeated, self.position, self.merges, self.defers, self.cut_off) = (0, 0, merges, false, None);
        self.calls.clear();
        self.calls.push(u32::MAX);
        TELLS.set(merges);
    }

    /// Prepares the next run, and gives the branch that it takes at the last choice that it repeats.
    fn advance(&mut self) -> Option<u32> {
        TELLS.set(false);
        while self.made.pop_if(|made| made.option + 1 == made.options).is_some() {}
        self.marks.clear();
        (self.repeated, self.position, self.cut_off) = (self.made.len(), 0, None);
        let last = self.made.last_mut()?;
        last.option += 1;
        Some(last.first + last.option)
    }

    fn target(&self, cut: Cut) -> u32 {
        if let Cut::Merged(choice) = cut { self.known.firsts[choice] | TOP } else { u32::MAX }
    }

    /// Takes the options that are left at the earliest choice that has any.
    fn defer(&mut self) -> Vec<Deferred> {
        let mut given = self.given.clone();
        for Made { option, options, first, .. } in &mut self.made {
            let left = *option + 1..std::mem::replace(options, *option + 1);
            if !left.is_empty() {
                let part =
                    |option| Deferred { branch: *first + option, given: [&given[..], &[option]].concat() };
                return left.map(part).collect();
            }
            given.push(*option);
        }
        Vec::new()
    }

    /// Whether the run has come past all that it repeats, and is still of use.
    fn is_on_new_branch(&self) -> bool {
        self.position == self.given.len() + self.made.len() && self.cut_off.is_none()
    }

    fn cut(&mut self, cut: Cut) {
        self.cut_off = Some(cut);
        TELLS.set(false);
    }

    #[inline]
    fn choose(&mut self, options: u32) -> u32 {
        if self.is_on_new_branch() {
            self.add_choice(options);
        }
        if self.cut_off.is_some() {
            return 0;
        }
        let made = self.position.checked_sub(self.given.len());
        let option = made.map_or_else(|| self.given[self.position], |index| self.made[index].option);
        self.position += 1;
        if self.merges && (TELLS.get() || self.is_on_new_branch()) {
            made.inspect(|&index| self.calls.clone_from(&self.made[index].calls));
            self.note(&[option.into()]);
            TELLS.set(true);
        }
        option
    }

    fn add_choice(&mut self, options: u32) {
        let calls = if self.merges { self.calls.clone() } else { Vec::new() };
        if self.merges {
            let count = self.known.found.len();
            let choice = *self.known.found.entry(calls.clone()).or_insert(count);
            if choice < count {
                return self.cut(Cut::Merged(choice));
            }
        }
        self.made.push(Made { option: 0, options, first: 0, marks: self.marks.len(), calls });
    }

    /// Continues the history of the innermost call.
    fn note(&mut self, words: &[u64]) {
        let Some(history) = self.calls.last_mut() else { return };
        self.words.clear();
        self.words.push((*history).into());
        self.words.extend(words);
        let known = self.known.histories.get_index_of(&*self.words);
        *history =
            known.unwrap_or_else(|| self.known.histories.insert_full(self.words.as_slice().into()).0) as u32;
    }
}

/// One of `options`, from 0.
pub(crate) fn choose(options: usize) -> usize {
    if options < 2 { 0 } else { TAPE.with_borrow_mut(|tape| tape.choose(options as u32)) as usize }
}

/// Puts a mark on the branch that the run is on.
pub(crate) fn mark(mark: Mark) {
    TAPE.with_borrow_mut(|tape| match mark {
        _ if !tape.is_on_new_branch() => {}
        Mark::Impossible => tape.cut(Cut::Impossible),
        _ => tape.marks.push(mark),
    });
}

/// Whether the run has come to a choice that is known, or to an impossible branch, so that the rest of it is of no use.
pub(crate) fn is_cut_off() -> bool {
    TAPE.with_borrow(|tape| tape.cut_off.is_some())
}

/// Has an exploration that does not merge leave out, after this run, the other options of its earliest open choice.
pub(crate) fn defer() {
    TAPE.with_borrow_mut(|tape| tape.defers = true);
}

/// Runs the code once, with these options. Also gives the marks that it made after the last of them.
pub(crate) fn follow<T>(options: &[u32], run: impl FnOnce() -> T) -> (T, Vec<Mark>) {
    TAPE.with_borrow_mut(|tape| tape.begin(false, options));
    (run(), TAPE.with_borrow_mut(|tape| std::mem::take(&mut tape.marks)))
}

/// Whether `test` holds on any way through its own choices. The run that is under way does not notice them.
pub(crate) fn any(mut test: impl FnMut() -> bool) -> bool {
    let (outer, tells, mut ways) = (TAPE.take(), TELLS.get(), Branches::default());
    let root = ways.add(1);
    let holds = ways.explore(root, &[], false, || if test() { Err(()) } else { Ok(0) }).is_err();
    TAPE.set(outer);
    TELLS.set(tells);
    holds
}

/// Whether calls are to be told of now. They are not while a run only repeats an earlier one.
#[inline]
pub(crate) fn tells_calls() -> bool {
    TELLS.get()
}

/// Tells of a call, with all that it depends on besides the calls around it.
pub(crate) fn enter(words: &[u64]) {
    TAPE.with_borrow_mut(|tape| {
        tape.calls.push(u32::MAX);
        tape.note(words);
    });
}

/// Tells of the return from a call. `words` gives all that its caller can see of what the call did.
pub(crate) fn leave(words: &[u64]) {
    TAPE.with_borrow_mut(|tape| {
        tape.calls.pop();
        tape.note(words);
    });
}

/// Replaces the history of the innermost call by `words`, which give all that the rest of it depends on.
pub(crate) fn sum_up(words: &[u64]) {
    TAPE.with_borrow_mut(|tape| {
        tape.calls.pop();
        tape.calls.push(u32::MAX - 1);
        tape.note(words);
    });
}

/// [`sum_up`] for the outermost call, whose words also give all that follows its return.
pub(crate) fn sum_up_all(words: &[u64]) {
    TAPE.with_borrow_mut(|tape| {
        if tape.known.may_share {
            (tape.known.shares, tape.calls[0]) = (true, u32::MAX);
        }
    });
    sum_up(words);
}
