//! All output. Stdout is data; everything else goes to stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write, stderr, stdout};
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use console::style;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::engine::BuildStep;
use crate::error::{Error, Kind, Result};
use crate::host::Host;
use crate::observer::Observer;
use crate::storage::receipts::KeptReceipt;
use crate::text;
use crate::tty::filter::StringFilter;

/// Anything quicker than this shows no progress.
const SLOW: Duration = Duration::from_secs(1);
/// A log gets one line instead of a spinner, and later.
const SLOW_FOR_A_LOG: Duration = Duration::from_secs(20);
const TICK: Duration = Duration::from_millis(100);

/// The first write to stdout that failed.
static LOST_OUTPUT: OnceLock<Error> = OnceLock::new();

/// A failed write is no reason to stop changing files half way, so [`exit`] reports it.
pub fn emit(bytes: &[u8]) {
    if LOST_OUTPUT.get().is_some() {
        return;
    }
    if stdout().is_terminal() {
        // JSON leaves C1 controls as they are, and its text may be a container's.
        flush(stdout().write_all(StringFilter::default().pass(bytes).as_bytes()));
    } else {
        flush(stdout().write_all(bytes));
    }
}

/// A reader that has gone, as `head` does, wanted no more.
fn flush(written: io::Result<()>) {
    if let Err(cause) = written.and_then(|()| stdout().flush())
        && cause.kind() != io::ErrorKind::BrokenPipe
    {
        LOST_OUTPUT.get_or_init(|| {
            Error::new(format!("cannot write to stdout: {cause}"))
                .hint("the output is incomplete; free some space, or send it elsewhere")
        });
    }
}

pub fn say(line: impl Display) {
    emit(format!("{line}\n").as_bytes());
}

pub fn say_json(value: &impl Serialize) -> Result<()> {
    say(serde_json::to_string_pretty(value)?);
    Ok(())
}

pub fn note(line: impl Display) {
    try_note(line);
}

/// Whether it was written.
fn try_note(line: impl Display) -> bool {
    stderr().write_all(format!("{line}\n").as_bytes()).is_ok()
}

pub fn receipt(kept: KeptReceipt) {
    let text = kept.receipt.render(console::colors_enabled_stderr());
    if !text.is_empty() && try_note(text.trim_end()) {
        kept.mark_shown();
    }
}

/// A failure to close a session is only printed, so that the exit code stays Claude's.
pub fn receipt_or_failure(closed: Result<KeptReceipt>) {
    match closed {
        Ok(kept) => receipt(kept),
        Err(error) => failure(&error),
    }
}

/// With `~` for the home folder.
pub fn short_path(host: &Host, path: &Path) -> String {
    let shown = match path.strip_prefix(&host.home) {
        Ok(rest) if host.home.parent().is_some() => {
            Path::new("~").join(rest).components().collect()
        }
        _ => path.to_owned(),
    };
    text::printable(&shown.to_string_lossy())
}

pub fn local_time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string()
}

/// Rows of cells, each column as wide as its widest cell.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows = Vec::from_iter(rows);
    let width = |column: usize| {
        let cells = rows.iter().filter(|row| row.len() > column + 1).map(|row| &row[column]);
        cells.map(|cell| console::measure_text_width(cell)).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let pad = |(cell, width): (&String, &usize)| {
            console::pad_str(cell, *width, console::Alignment::Left, None).into_owned()
        };
        row.iter().zip(&widths).map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Prints what went wrong with a command or with its output, and gives the exit code.
pub fn exit(outcome: Result<u8>) -> ExitCode {
    let lost = LOST_OUTPUT.get();
    outcome.as_ref().err().into_iter().chain(lost).for_each(failure);
    ExitCode::from(match outcome {
        Ok(0) => lost.map_or(0, Error::exit_code),
        Ok(code) => code,
        Err(error) => error.exit_code(),
    })
}

pub fn failure(error: &Error) {
    if matches!(error.kind, Kind::Signal(_)) {
        return;
    }
    let label = style("Error:").for_stderr().red().bold();
    note(format_args!("{label} {}", text::printable_lines(&error.message)));
    for hint in &error.spelt_hints() {
        let label = style("hint:").for_stderr().cyan();
        note(format_args!("{label} {}", text::printable_lines(hint)));
    }
}

/// Help and the version, or a usage error, which exits as any other error does.
pub fn usage(outcome: &clap::Error, hint: Option<String>) -> ExitCode {
    if !outcome.use_stderr() {
        flush(outcome.print());
        return exit(Ok(0));
    }
    let rendered = outcome.render().to_string();
    let error = Error::new(rendered.trim_start_matches("error: ").trim_end());
    exit(Err(hint.into_iter().fold(error, Error::hint)))
}

pub fn help(mut command: clap::Command) -> ExitCode {
    flush(command.print_help());
    exit(Ok(0))
}

/// Shows a session's notices and progress on stderr.
pub struct Reporter {
    this: Weak<Self>,
    state: Mutex<ReporterState>,
}

#[derive(Default)]
struct ReporterState {
    doing: Option<(Instant, String)>,
    bar: Option<ProgressBar>,
    ticking: bool,
    /// When a log last got a line of a build's.
    logged: Option<Instant>,
    held: Option<Vec<String>>,
    /// Every notice and earlier receipt so far.
    given: Vec<String>,
}

impl ReporterState {
    fn log_now_and_then(&mut self, line: &str) {
        if self.logged.is_none_or(|time| time.elapsed() >= SLOW_FOR_A_LOG) {
            self.logged = Some(Instant::now());
            note(format_args!("    {}", console::truncate_str(line, 70, "…")));
        }
    }
}

impl Reporter {
    pub fn new() -> Arc<Self> {
        Arc::new_cyclic(|this| Self { this: this.clone(), state: Mutex::default() })
    }

    fn state(&self) -> MutexGuard<'_, ReporterState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Every notice and earlier receipt so far.
    pub fn given(&self) -> Vec<String> {
        self.state().given.clone()
    }

    /// Whether to go on ticking.
    fn tick(&self) -> bool {
        let state = &mut *self.state();
        match &state.doing {
            Some((since, doing)) if stderr().is_terminal() && since.elapsed() >= SLOW => {
                state
                    .bar
                    .get_or_insert_with(|| ProgressBar::new_spinner().with_message(doing.clone()))
                    .tick();
            }
            Some((since, doing)) if since.elapsed() >= SLOW_FOR_A_LOG => {
                note(doing);
                state.doing = None;
            }
            _ => {}
        }
        state.ticking = state.doing.is_some();
        state.ticking
    }
}

impl Observer for Reporter {
    fn notice(&self, line: &str) {
        self.state().given.push(text::printable_lines(line));
        self.announce(line);
    }

    fn announce(&self, line: &str) {
        let line = text::printable_lines(line);
        match &mut *self.state() {
            ReporterState { held: Some(held), .. } => held.push(line),
            ReporterState { bar: Some(bar), .. } => bar.suspend(|| note(line)),
            _ => note(line),
        }
    }

    fn is_in_sight(&self) -> bool {
        stderr().is_terminal() && self.state().held.is_none()
    }

    fn progress(&self, doing: &str) {
        let mut state = self.state();
        let since = state.doing.as_ref().map_or_else(Instant::now, |(since, _)| *since);
        state.doing = Some((since, doing.into()));
        state.bar.as_ref().inspect(|bar| bar.set_message(doing.to_owned()));
        if !std::mem::replace(&mut state.ticking, true) {
            let this = self.this.clone();
            std::thread::spawn(move || {
                while this.upgrade().is_some_and(|reporter| reporter.tick()) {
                    std::thread::sleep(TICK);
                }
            });
        }
    }

    fn build_step(&self, BuildStep { number, total, instruction, doing }: &BuildStep) {
        let mut state = self.state();
        if !stderr().is_terminal() {
            state.doing = None;
            match doing {
                Some(doing) => state.log_now_and_then(doing),
                None => {
                    state.logged = Some(Instant::now());
                    let instruction = console::truncate_str(instruction, 70, "…");
                    note(format_args!("  {number}/{total} {instruction}"));
                }
            }
            return;
        }
        let bar = state.bar.get_or_insert_with(ProgressBar::new_spinner);
        let template = "{spinner} {bar:20} {pos}/{len} {elapsed} {wide_msg}";
        if let Ok(look) = ProgressStyle::with_template(template) {
            bar.set_style(look);
        }
        bar.set_length(*total);
        bar.set_position(*number);
        bar.set_message(doing.as_ref().unwrap_or(instruction).clone());
    }

    fn done(&self) {
        let mut state = self.state();
        state.doing = None;
        state.bar.take().inspect(ProgressBar::finish_and_clear);
    }

    fn hold(&self) {
        self.state().held = Some(Vec::new());
    }

    fn release(&self) {
        self.state().held.take().into_iter().flatten().for_each(note);
    }

    fn output(&self, text: &str) {
        stderr().write_all(text.as_bytes()).ok();
    }

    fn show_receipt(&self, text: &str) -> bool {
        let text = text::printable_lines(text);
        let state = &mut *self.state();
        let is_shown = match state {
            ReporterState { held: Some(_), .. } => false,
            ReporterState { bar: Some(bar), .. } => bar.suspend(|| try_note(&text)),
            _ => try_note(&text),
        };
        if is_shown {
            state.given.push(text);
        }
        is_shown
    }
}
