//! `bt_exec watch`: the live tree in a terminal.

mod lines;
mod model;
mod screen;

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::style::PrintStyledContent;
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};
use tokio::signal::unix::{SignalKind, signal};

use self::model::WatchState;
use self::screen::{Line, Screen};
use super::Error;

const REDRAW: Duration = Duration::from_millis(60);

/// What the terminal view is given to show.
pub enum WatchInput {
    /// A message from one of the executor's two view topics.
    Json(String),
    /// A line that stays at the top of the screen. Without a terminal, it goes to standard error.
    Notice(String),
}

/// Shows an executor until the user quits or `messages` closes.
///
/// Without a terminal, it prints a line for each change.
pub fn watch(executor: &str, messages: Receiver<WatchInput>) -> Result<(), Error> {
    let capable = std::env::var_os("TERM").is_some_and(|name| name != "dumb");
    let result = if capable && io::stdout().is_terminal() && io::stdin().is_terminal() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.and_then(|runtime| runtime.block_on(interact(executor, &messages)))
    } else {
        lines::print(executor, &messages, &mut io::stdout())
    };
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::Terminal(error)),
        _ => Ok(()),
    }
}

/// Holds the terminal in full-screen mode.
struct FullScreen;

impl FullScreen {
    fn enter() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let entered = Self;
        execute!(io::stdout(), terminal::EnterAlternateScreen, terminal::DisableLineWrap, cursor::Hide)?;
        Ok(entered)
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        // A terminal that is gone needs no restoring.
        let _ =
            execute!(io::stdout(), cursor::Show, terminal::EnableLineWrap, terminal::LeaveAlternateScreen);
        let _ = terminal::disable_raw_mode();
    }
}

async fn interact(executor: &str, messages: &Receiver<WatchInput>) -> io::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let _full_screen = FullScreen::enter()?;
    let (mut model, mut screen, mut drawn) = (WatchState::default(), Screen::default(), Vec::new());
    loop {
        loop {
            match messages.try_recv() {
                Ok(WatchInput::Json(message)) => model.receive(&message, Instant::now(), |_| {}),
                Ok(WatchInput::Notice(notice)) => model.notice = Some(notice),
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => return Ok(()),
            }
        }
        while event::poll(Duration::ZERO)? {
            match event::read()? {
                Event::Key(key) if quits(key) => return Ok(()),
                Event::Key(key) => screen.press(key.code),
                Event::Resize(..) => drawn.clear(),
                _ => {}
            }
        }
        let (width, height) = terminal::size()?;
        let lines = screen.draw(executor, &model, Instant::now(), width.into(), height.into());
        show(&lines, &drawn)?;
        drawn = lines;
        tokio::select! {
            () = tokio::time::sleep(REDRAW) => {}
            _ = terminate.recv() => return Ok(()),
            _ = interrupt.recv() => return Ok(()),
        }
    }
}

fn quits(key: KeyEvent) -> bool {
    matches!(
        (key.code, key.modifiers),
        (KeyCode::Char('q') | KeyCode::Esc, _) | (KeyCode::Char('c'), KeyModifiers::CONTROL)
    )
}

/// Sends only the lines that changed, since the link to a robot may be slow.
fn show(lines: &[Line], drawn: &[Line]) -> io::Result<()> {
    let mut bytes = Vec::new();
    for (row, line) in (0..).zip(lines).filter(|&(row, line)| drawn.get(usize::from(row)) != Some(line)) {
        let content = PrintStyledContent(line.style.apply(&line.text));
        queue!(bytes, cursor::MoveTo(0, row), Clear(ClearType::CurrentLine), content)?;
    }
    let mut out = io::stdout();
    out.write_all(&bytes)?;
    out.flush()
}
