//! Keeps sessions from showing their news in a burst, with no process that they all share.
//!
//! Each puts its popup in one folder, and waits for the lock there. The holder lets a pause pass
//! since the last showing, and then shows all that has gathered as one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Popup;
use crate::error::Result;
use crate::files::{self, Lock};

const PAUSE: Duration = Duration::from_secs(3);
/// An older popup is that of a session which was killed while it waited.
const STALE_AFTER: Duration = Duration::from_secs(60);
const MAX_LINES: usize = 5;
const MAX_LINE_CHARS: usize = 100;

pub async fn in_turn<Showing: Future<Output = Result<()>>>(
    folder: &Path,
    popup: Popup,
    show: impl FnOnce(Popup) -> Showing,
) -> Result<()> {
    files::create_private_dir(folder)?;
    let time = jiff::Timestamp::now().as_nanosecond();
    let own = folder.join(format!("{time}-{}.json", uuid::Uuid::new_v4().simple()));
    files::write(&own, serde_json::to_vec(&popup)?)?;
    let (lock_file, last_shown) = (folder.join("lock"), folder.join("last-shown"));
    let _lock = files::off_thread(move || Lock::acquire_silently(&lock_file)).await?;
    if !own.exists() {
        return Ok(());
    }
    tokio::time::sleep(PAUSE.saturating_sub(age(&last_shown).unwrap_or(PAUSE))).await;
    let waiting = waiting_in(folder)?;
    let mut outcome = Ok(());
    if let Some(all) = as_one(waiting.iter().filter_map(|path| read(path)).collect()) {
        outcome = show(all).await;
    }
    if outcome.is_err() {
        // Each of the others tries for itself, since its way to the desktop may work.
        fs_err::remove_file(own)?;
        return outcome;
    }
    waiting.iter().try_for_each(fs_err::remove_file)?;
    Ok(fs_err::write(last_shown, "\n")?)
}

fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// The oldest comes first.
fn waiting_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> = fs_err::read_dir(folder)?.flatten().map(|it| it.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "json"));
    paths.sort();
    Ok(paths)
}

fn read(path: &Path) -> Option<Popup> {
    if age(path).is_some_and(|age| age > STALE_AFTER) {
        return None;
    }
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

fn as_one(mut popups: Vec<Popup>) -> Option<Popup> {
    if popups.len() < 2 {
        return popups.pop();
    }
    let mut lines = Vec::new();
    for Popup { title, body } in popups.iter().take(MAX_LINES) {
        let line = if body.is_empty() { title.clone() } else { format!("{title}: {body}") };
        lines.push(crate::text::one_line(&line, MAX_LINE_CHARS));
    }
    if popups.len() > MAX_LINES {
        lines.push(format!("and {} more; see `clause ps`", popups.len() - MAX_LINES));
    }
    Some(Popup { title: format!("{} messages from clause", popups.len()), body: lines.join("\n") })
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    #[tokio::test]
    async fn news_that_arrives_together_is_shown_as_one_and_nothing_stays_in_the_queue() {
        let (folder, shown) = (tempfile::tempdir().unwrap(), Mutex::new(Vec::new()));
        let send = |number: usize| {
            let show = async |popup| {
                shown.lock().unwrap().push(popup);
                Ok(())
            };
            in_turn(folder.path(), Popup::new(&format!("t{number} is done"), "a\nb"), show)
        };
        send(0).await.unwrap();
        futures_util::future::try_join_all((1..8).map(send)).await.unwrap();
        let [first, rest] = shown.into_inner().unwrap().try_into().unwrap();
        assert_eq!(first, Popup::new("t0 is done", "a b"));
        assert_eq!(rest.title, "7 messages from clause");
        assert!(rest.body.starts_with("t1 is done: a b\nt2 is done"), "{rest:?}");
        assert!(rest.body.ends_with("t5 is done: a b\nand 2 more; see `clause ps`"), "{rest:?}");
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }

    #[tokio::test]
    async fn a_session_that_cannot_reach_the_desktop_leaves_the_others_news() {
        let (folder, shown) = (tempfile::tempdir().unwrap(), Mutex::new(Vec::new()));
        let others = Popup::new("other", "");
        files::write(&folder.path().join("0.json"), serde_json::to_vec(&others).unwrap()).unwrap();
        let fail = async |_| Err(crate::error::Error::new("no bus"));
        in_turn(folder.path(), Popup::new("lost", ""), fail).await.unwrap_err();
        let show = async |popup: Popup| {
            shown.lock().unwrap().push(popup.body);
            Ok(())
        };
        in_turn(folder.path(), Popup::new("own", ""), show).await.unwrap();
        assert_eq!(shown.into_inner().unwrap(), ["other\nown"]);
    }
}
