use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Each step may fail, as when a file is where a folder should be.
fn script() -> impl Strategy<Value = String> {
    let path = || prop::sample::select(vec!["a", "src", "src/b", "src/c", "d", "d/e", "d/e/f"]);
    let step = (0..6, path(), path(), 0..1000).prop_map(|(kind, path, other, text)| match kind {
        0 => format!("test ! -L {path} && echo {text} >>{path}"),
        1 => format!("rm -rf {path}; mkdir -p $(dirname {path}) && echo {text} >{path}"),
        2 => format!("rm -rf {path}"),
        3 => format!("mv -T {path} {other}"),
        4 => format!("test -f {path} && chmod +x {path}"),
        _ => format!("rm -rf {path}; ln -s nowhere {path}"),
    });
    let tidy = "find . -name .git -prune -o -type d -print | sort -r | xargs rmdir || true";
    prop::collection::vec(step, 1..6).prop_map(move |steps| {
        String::from_iter(steps.iter().map(|step| format!("({step}) || true\n"))) + tidy
    })
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(28), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_untouched_checkout_becomes_the_task_and_undo_takes_that_back(first in script(), second in script()) {
        let repository = Repository::new("");
        let task = repository.task(&first);
        repository.apply(&task).unwrap();
        let picture = |folder| repository.picture_of(folder);
        let between = picture(&repository.root);
        prop_assert_eq!(&between, &picture(&task.root));
        repository.run_in(&task.root, &second);
        let has_changed = !repository.apply(&task).unwrap().is_empty();
        prop_assert_eq!(picture(&repository.root), picture(&task.root));
        if has_changed {
            repository.undo(&[]);
        }
        prop_assert_eq!(picture(&repository.root), between);
    }
}
