//! The terminal, taken over and given back: on leaving, on a panic, and for as long as the console is suspended.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::panic;
use std::process::{self, Command};
use std::time::Duration;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
    Event,
};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::timeout;

/// A serial line reports no size.
const ASSUMED_SIZE: (u16, u16) = (80, 24);

/// How soon it is noticed that a terminal has gone, or that nobody wants its events.
const GLANCE: Duration = Duration::from_millis(500);
/// The exit code of a Rust program that panicked.
const PANICKED: i32 = 101;

/// Dropping it gives the terminal back.
pub struct Terminal {
    backend: CrosstermBackend<BufWriter<Stdout>>,
    shown: Buffer,
    mouse: bool,
}

impl Terminal {
    pub fn enter(mouse: bool) -> io::Result<Self> {
        // A panic on any thread ends the program, or the console would draw on over the message.
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
            process::exit(PANICKED);
        }));
        let backend = CrosstermBackend::new(BufWriter::new(io::stdout()));
        let mut terminal = Self {
            backend,
            shown: Buffer::default(),
            mouse,
        };
        terminal.take()?;
        Ok(terminal)
    }

    /// Takes the terminal, or takes it again after something else has had it.
    pub fn take(&mut self) -> io::Result<()> {
        // crossterm remembers raw mode, even if the shell has reset it while the program was stopped.
        terminal::disable_raw_mode()?;
        terminal::enable_raw_mode()?;
        execute!(
            self.backend,
            EnterAlternateScreen,
            EnableBracketedPaste,
            cursor::Hide
        )?;
        if self.mouse {
            execute!(self.backend, EnableMouseCapture)?;
        }
        self.forget();
        Ok(())
    }

    /// Makes the next frame start from a cleared screen.
    pub fn forget(&mut self) {
        self.shown = Buffer::default();
    }

    pub fn area(&self) -> Rect {
        let (width, height) = terminal::size()
            .ok()
            .filter(|(width, height)| *width > 0 && *height > 0)
            .unwrap_or(ASSUMED_SIZE);
        Rect::new(0, 0, width, height)
    }

    /// Sends only the cells that changed, and so not one byte for a frame like the last.
    pub fn show(&mut self, frame: Buffer) -> io::Result<()> {
        if self.shown.area != frame.area {
            crossterm::queue!(self.backend, Clear(ClearType::All))?;
            self.shown = Buffer::empty(frame.area);
        }
        let changes = self.shown.diff(&frame);
        if !changes.is_empty() {
            self.backend.draw(changes.into_iter())?;
        }
        self.shown = frame;
        Write::flush(&mut self.backend)
    }

    pub fn suspend(&mut self) -> io::Result<()> {
        give_back();
        // The whole process group stops, as it does for Ctrl-Z, or a wrapper script would keep the shell waiting.
        // Where no shell could continue it, the kernel ignores this signal.
        let _ = Command::new("/bin/sh")
            .args(["-c", "kill -TSTP 0"])
            .status();
        self.take()
    }

    /// Through OSC 52, which reaches the user's own clipboard over SSH.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(self.backend, CopyToClipboard::to_clipboard_from(text))
    }

    pub fn ring(&mut self) -> io::Result<()> {
        self.backend.write_all(b"\x07")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
    }
}

/// A terminal that has hung up cannot be restored, and nobody is left to tell.
fn give_back() {
    let _ = execute!(
        io::stdout(),
        DisableMouseCapture,
        DisableBracketedPaste,
        LeaveAlternateScreen,
        cursor::Show
    );
    let _ = terminal::disable_raw_mode();
}

/// Keys, clicks and changes of size, until the receiver is dropped.
///
/// They are read on a thread of their own, because crossterm's reader never returns once the terminal has hung up.
pub fn events() -> UnboundedReceiver<io::Result<Event>> {
    let (sender, receiver) = unbounded_channel();
    std::thread::spawn(move || {
        while !sender.is_closed() {
            match event::poll(GLANCE) {
                Ok(true) if !sender.is_closed() => drop(sender.send(event::read())),
                // An event stays in crossterm's queue for the next reader.
                Ok(_) => {}
                Err(error) => return drop(sender.send(Err(error))),
            }
        }
    });
    receiver
}

/// What ends the console: a signal, or the loss of its terminal.
pub struct Endings(Vec<Signal>);

impl Endings {
    pub fn listen() -> io::Result<Self> {
        let kinds = [
            SignalKind::terminate(),
            SignalKind::hangup(),
            SignalKind::interrupt(),
            SignalKind::quit(),
        ];
        kinds
            .into_iter()
            .map(signal)
            .collect::<io::Result<_>>()
            .map(Self)
    }

    pub async fn any(&mut self) {
        // A hang-up is signalled only to the leader of the session, which may be a wrapper that ignores it.
        while io::stdout().is_terminal() {
            let signals = futures::future::select_all(
                self.0.iter_mut().map(|signal| Box::pin(signal.recv())),
            );
            if timeout(GLANCE, signals).await.is_ok() {
                return;
            }
        }
    }
}
