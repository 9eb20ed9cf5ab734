//! No commit is lost, whatever both sides do and whenever the bridge is killed.
//!
//! `CLAUSE_GIT_SEEDS=500` tries more seeds than a quick run does.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const PROFILES: [&str; 2] = ["own", "other"];
/// With this in its environment, the test's program is a bridge that waits to be killed.
const VICTIM: &str = "CLAUSE_TEST_VICTIM";

/// Each may fail, as it would for a user. `N` is a number that no other step has.
const STEPS: [&str; 16] = [
    "made fN",
    "made fN",
    "made fN",
    "made fN; made gN",
    "git switch -qc bN; made fN",
    "git switch -q main",
    "echo N >sN; git add sN",
    "git tag -am N tN",
    "git gc -q --prune=now",
    "git prune; git pack-refs --all",
    "git repack -qadl",
    // From here on, they take commits off branches on purpose, or make them on none.
    "git switch -q --detach; made fN",
    "git commit -q --amend -m N && git rev-parse HEAD",
    "git reset -q --soft HEAD~",
    "git switch -q main; git branch --format='%(refname:short)' | grep ^b | head -1 | xargs git branch -qD",
    "echo N >>a; git stash -q && git rev-parse stash",
];
const ADDING_STEPS: usize = 11;
const MADE: &str = "made() { echo $1 >$1; git add $1 && git commit -qm $1 && git log -g -1 --format=%H --grep-reflog=\": $1$\"; }";

#[derive(Clone, Debug)]
enum Event {
    /// On the host, or in a profile's copy.
    Git(Option<usize>, usize),
    /// Of one of three sessions. The first and the last share a copy.
    Meeting(usize),
    /// At this part of the time that a meeting takes.
    Kill(usize, f64),
}

fn events(steps: usize) -> impl Strategy<Value = Vec<Event>> {
    let event = prop_oneof![
        6 => (prop::option::weighted(0.6, 0..2usize), 0..steps).prop_map(|(at, step)| Event::Git(at, step)),
        3 => (0..3usize).prop_map(Event::Meeting),
        2 => (0..2usize, 0.0..1.0).prop_map(|(at, part)| Event::Kill(at, part)),
    ];
    prop::collection::vec(event, 30..50)
}

fn settings(quick: u32) -> ProptestConfig {
    let cases = std::env::var("CLAUSE_GIT_SEEDS").map_or(quick, |text| text.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Default::default()
    }
}

/// Gives the commits that it made.
fn step(place: &Place, at: Option<usize>, step: usize, number: usize) -> Vec<String> {
    let script = format!("{MADE}\n{}", STEPS[step].replace('N', &number.to_string()));
    let output = place.try_run(at.map(|at| place.copy(PROFILES[at])).as_deref(), &script);
    let printed = String::from_utf8_lossy(&output.stdout);
    printed.lines().filter(|line| line.len() == 40 && !line.contains(' ')).map(Into::into).collect()
}

fn kill_a_bridge(place: &Place, profile: &str, after: Duration) {
    let mut program = Command::new(std::env::current_exe().unwrap());
    program.args([
        "--exact",
        "git_copy::tests::random::no_commit_is_lost_in_any_order_or_at_any_kill",
        "--nocapture",
    ]);
    let mut victim =
        program.env(VICTIM, place.base.join(profile)).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(victim.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("ready")));
    std::thread::sleep(after);
    victim.kill().unwrap();
    victim.wait().unwrap();
}

fn be_killed(named: &Path) -> ! {
    let place = Place::at(named.parent().unwrap().into());
    let guard = place.guard(named.file_name().unwrap().to_str().unwrap());
    let mut bridge = GitBridge::begin(guard, Arc::new(|_| {})).unwrap();
    println!("ready");
    loop {
        meet(&mut bridge);
    }
}

fn assert_nothing_is_lost(place: &Place, made: &[String], only_adds: bool) {
    place.recover();
    for profile in ["own", "other", "own"] {
        place.open_with(place.guard(profile)).finish();
    }
    place.host("git fsck --no-dangling --name-objects");
    let roots = if only_adds { "--branches" } else { "--all --reflog" };
    let reachable = place.host(&format!("git gc -q --prune=now; git rev-list {roots}"));
    let lost = Vec::from_iter(made.iter().filter(|id| !reachable.contains(*id)));
    if let Some(id) = lost.first() {
        let traces =
            place.host(&format!("grep -r -B2 -A2 {id} .git/logs ../state/*/copy/logs || true"));
        panic!("{lost:?} are not among {roots}\n{traces}\n{}", place.told());
    }
    place.open().finish();
    place.assert_sound();
    place.on_both("git for-each-ref; git rev-parse HEAD; git stash list; git ls-files -s");
    assert_eq!(place.host("find .git -name '*.lock'"), "");
}

#[test]
fn no_commit_is_lost_in_any_order_or_at_any_kill() {
    if let Some(named) = std::env::var_os(VICTIM) {
        be_killed(named.as_ref());
    }
    let cases = any::<bool>().prop_flat_map(|only_adds| {
        (Just(only_adds), events(if only_adds { ADDING_STEPS } else { STEPS.len() }))
    });
    proptest!(settings(8), |((only_adds, events) in cases)| {
        let place = Place::new("");
        let mut bridges = [0, 1, 0].map(|at| place.open_with(place.guard(PROFILES[at])));
        let (mut made, mut meeting_time) = (Vec::new(), Duration::from_millis(10));
        for (number, event) in events.into_iter().enumerate() {
            match event {
                Event::Git(at, which) => made.extend(step(&place, at, which, number)),
                Event::Meeting(at) => {
                    let started = Instant::now();
                    bridges[at].round(Stage::Running, false, false);
                    meeting_time = meeting_time.max(started.elapsed()).min(Duration::from_millis(40));
                }
                Event::Kill(at, part) => kill_a_bridge(&place, PROFILES[at], meeting_time.mul_f64(part)),
            }
        }
        drop(bridges);
        assert_nothing_is_lost(&place, &made, only_adds);
    });
}

#[test]
fn no_commit_is_lost_when_all_work_at_once() {
    let scripts = |steps: usize| prop::collection::vec(prop::collection::vec(0..steps, 20), 3);
    let cases =
        prop_oneof![(Just(true), scripts(ADDING_STEPS)), (Just(false), scripts(STEPS.len()))];
    proptest!(settings(3), |((only_adds, scripts) in cases)| {
        let place = Place::new("");
        let bridges = [0, 1, 0].map(|at| place.open_with(place.guard(PROFILES[at])).start().unwrap());
        let made = std::thread::scope(|scope| {
            let sides = [None, Some(0), Some(1)].into_iter().zip(&scripts).enumerate();
            let threads = Vec::from_iter(sides.map(|(side, (at, script))| {
                let steps = script.iter().enumerate();
                let place = &place;
                scope.spawn(move || Vec::from_iter(steps.flat_map(|(number, which)| step(place, at, *which, side * 100 + number))))
            }));
            Vec::from_iter(threads.into_iter().flat_map(|thread| thread.join().unwrap()))
        });
        assert!(!made.is_empty());
        for bridge in bridges {
            bridge.finish();
        }
        assert_nothing_is_lost(&place, &made, only_adds);
    });
}
