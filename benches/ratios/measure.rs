//! Timing, and the table's rows.

use std::io::Read;
use std::process::{Child, Command};
use std::time::Instant;

use pty_process::blocking::Pty;

use crate::harness::Sandbox;

pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

pub fn row(name: &str, value: f64, baseline: f64, unit: &str, target: Target) {
    let ratio = value / baseline;
    let (bound, met) = match target {
        Target::AtMost(limit) => (format!("≤ {limit}"), ratio <= limit),
        Target::AtLeast(limit) => (format!("≥ {limit}"), ratio >= limit),
    };
    let verdict = if met { "" } else { ", **missed**" };
    println!(
        "| {name} | {value:.1} {unit} | {baseline:.1} {unit} | {ratio:.2} | {bound}{verdict} |"
    );
}

/// The median of each, after one round that warms them up.
pub fn in_turn<const N: usize>(
    rounds: usize,
    mut measures: [&mut dyn FnMut() -> f64; N],
) -> [f64; N] {
    let taken: Vec<[f64; N]> =
        (0..=rounds).map(|_| measures.each_mut().map(|measure| measure())).collect();
    std::array::from_fn(|index| {
        let mut values: Vec<f64> = taken[1..].iter().map(|round| round[index]).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    })
}

pub fn milliseconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1000.0
}

pub fn time_to_exit(command: &mut Command) -> f64 {
    milliseconds(|| {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{command:?}: {output:?}");
    })
}

/// A pty with no screen behind it, which would be the slowest part.
pub struct OnPty {
    pub pty: Pty,
    pub child: Child,
}

impl OnPty {
    pub fn start(sandbox: &Sandbox, argv: &[String]) -> Self {
        let (pty, child_end) = pty_process::blocking::open().unwrap();
        pty.resize(pty_process::Size::new(50, 132)).unwrap();
        let (uid, gid) = sandbox.user.unwrap();
        let command =
            pty_process::blocking::Command::new(&argv[0]).args(&argv[1..]).uid(uid).gid(gid);
        let command = command.env_clear().envs(&sandbox.variables).current_dir(&sandbox.project);
        Self { pty, child: command.spawn(child_end).unwrap() }
    }

    pub fn read_until(&mut self, text: &str) {
        let (mut seen, mut buffer) = (Vec::new(), [0; 8192]);
        while memchr::memmem::find(&seen, text.as_bytes()).is_none() {
            match self.pty.read(&mut buffer) {
                Ok(length @ 1..) => seen.extend(&buffer[..length]),
                _ => panic!("no {text:?} in {}", String::from_utf8_lossy(&seen)),
            }
        }
    }

    /// How many bytes came before the end.
    pub fn drain(&mut self) -> usize {
        let (mut total, mut buffer) = (0, vec![0; 1 << 16]);
        while let Ok(length @ 1..) = self.pty.read(&mut buffer) {
            total += length;
        }
        self.child.wait().unwrap();
        total
    }
}
