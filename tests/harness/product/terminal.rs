//! The program on a pseudo-terminal: keys go in, and a terminal emulator keeps the screen.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::Instant;

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};

use super::super::tether::{Tether, signal};
use super::super::{PATIENCE, holds_within};

/// What a terminal sends for the keys that are not text.
pub mod key {
    pub const ENTER: &str = "\r";
    /// Wait for its effect before the next key, or the two read as one chord with Alt.
    pub const ESCAPE: &str = "\x1b";
    pub const TAB: &str = "\t";
    pub const BACKSPACE: &str = "\x7f";
    pub const UP: &str = "\x1b[A";
    pub const DOWN: &str = "\x1b[B";
    pub const RIGHT: &str = "\x1b[C";
    pub const LEFT: &str = "\x1b[D";
    pub const PAGE_UP: &str = "\x1b[5~";
    pub const PAGE_DOWN: &str = "\x1b[6~";
    pub const CTRL_C: &str = "\x03";
}

const CURSOR_QUERY: &[u8] = b"\x1b[6n";

/// The program is killed when this is dropped.
pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    tether: Option<Tether>,
    pty: Box<dyn MasterPty + Send>,
    emulator: Arc<Mutex<Emulator>>,
    reader: JoinHandle<()>,
    first_modes: String,
}

struct Emulator {
    parser: vt100::Parser,
    written: Vec<u8>,
    last_written: Instant,
    keyboard: Box<dyn Write + Send>,
}

impl Emulator {
    fn receive(&mut self, bytes: &[u8]) {
        self.parser.process(bytes);
        self.written.extend(bytes);
        self.last_written = Instant::now();
        if bytes
            .windows(CURSOR_QUERY.len())
            .any(|window| window == CURSOR_QUERY)
        {
            let (row, column) = self.parser.screen().cursor_position();
            let _ = self
                .keyboard
                .write_all(format!("\x1b[{};{}R", row + 1, column + 1).as_bytes());
        }
    }
}

impl Terminal {
    /// Takes the command's program, arguments and folder, and only the variables set on it.
    pub fn start(command: &Command, columns: u16, rows: u16) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        for (name, value) in command.get_envs() {
            builder.env(name, value.unwrap_or_default());
        }
        builder.cwd(command.get_current_dir().unwrap_or(".".as_ref()));

        let pair = native_pty_system()
            .openpty(size(columns, rows))
            .expect("a pseudo-terminal");
        let first_modes = modes(&*pair.master);
        let child = pair
            .slave
            .spawn_command(builder)
            .expect("the program starts");
        let emulator = Arc::new(Mutex::new(Emulator {
            parser: vt100::Parser::new(cells(rows), cells(columns), 0),
            written: Vec::new(),
            last_written: Instant::now(),
            keyboard: pair.master.take_writer().expect("a keyboard"),
        }));
        let (mut output, fed) = (
            pair.master.try_clone_reader().expect("a screen"),
            emulator.clone(),
        );
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 16 * 1024];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                fed.lock().expect("unpoisoned").receive(&buffer[..count]);
            }
        });
        let tether = child.process_id().map(Tether::process);
        Self {
            child,
            tether,
            pty: pair.master,
            emulator,
            reader,
            first_modes,
        }
    }

    pub fn id(&self) -> u32 {
        self.child.process_id().expect("a process has an id")
    }

    /// Types text, or a [`key`].
    pub fn press(&self, keys: &str) {
        self.emulator()
            .keyboard
            .write_all(keys.as_bytes())
            .expect("the terminal takes keys");
    }

    pub fn text(&self) -> String {
        self.emulator().parser.screen().contents()
    }

    /// For colours, attributes and modes.
    pub fn screen(&self) -> vt100::Screen {
        self.emulator().parser.screen().clone()
    }

    /// Every byte that the program has written.
    pub fn written(&self) -> Vec<u8> {
        self.emulator().written.clone()
    }

    /// When the screen last took in a byte.
    pub fn last_written(&self) -> Instant {
        self.emulator().last_written
    }

    /// Returns the screen that showed the text.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(&format!("{text:?}"), |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut(&str) -> bool) -> String {
        let (mut screen, mut held) = (String::new(), false);
        holds_within(PATIENCE, || {
            let is_last = self.reader.is_finished();
            screen = self.text();
            held = holds(&screen);
            held || is_last
        });
        assert!(held, "the screen never showed {what}:\n{screen}");
        screen
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.emulator().parser.set_size(cells(rows), cells(columns));
        self.pty
            .resize(size(columns, rows))
            .expect("the terminal resizes");
    }

    /// Sends a signal such as `TERM`, `HUP` or `KILL`.
    #[track_caller]
    pub fn signal(&mut self, name: &str) {
        assert!(
            self.exit_status().is_none(),
            "too late for {name}:\n{}",
            self.text()
        );
        signal(self.id(), name);
    }

    /// `None` while the program runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().expect("a child can be waited for");
        self.tether.take_if(|_| status.is_some());
        status
    }

    /// Waits until the program has ended and all its output is on the screen.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        let ended = holds_within(PATIENCE, || {
            self.exit_status().is_some() && self.reader.is_finished()
        });
        assert!(ended, "the program never ended:\n{}", self.text());
        self.exit_status().expect("it has ended")
    }

    /// Whether a shell would find the terminal as it left it.
    pub fn is_restored(&self) -> bool {
        let screen = self.screen();
        modes(&*self.pty) == self.first_modes
            && !screen.alternate_screen()
            && !screen.hide_cursor()
            && !screen.bracketed_paste()
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
    }

    fn emulator(&self) -> MutexGuard<'_, Emulator> {
        self.emulator.lock().expect("unpoisoned")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.exit_status().is_none() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

fn modes(pty: &dyn MasterPty) -> String {
    let termios = pty.get_termios().expect("a terminal has modes");
    format!(
        "{:?}",
        (
            termios.input_flags,
            termios.output_flags,
            termios.local_flags
        )
    )
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize {
        rows,
        cols,
        ..PtySize::default()
    }
}

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).expect("a terminal has at least one cell")
}
