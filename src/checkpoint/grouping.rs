//! Long lists in few lines.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The first few of a list, then how many more there are.
pub fn shorten(items: impl ExactSizeIterator<Item = String>, named: usize) -> Vec<String> {
    let more = items.len().saturating_sub(named);
    items.take(named).chain((more > 0).then(|| format!("and {more} more"))).collect()
}

/// Brings together items that share a key, if there are at least `least` of them. Every other item
/// is a group of its own. Groups stand where their first member stood.
pub fn group<T, K: Ord>(items: &[T], least: usize, key: impl Fn(&T) -> Option<K>) -> Vec<Vec<&T>> {
    let mut sharing: BTreeMap<K, Vec<&T>> = BTreeMap::new();
    for (key, item) in items.iter().filter_map(|item| Some((key(item)?, item))) {
        sharing.entry(key).or_default().push(item);
    }
    sharing.retain(|_, members| members.len() >= least);
    let groups = items.iter().map(|item| match key(item).and_then(|key| sharing.get_mut(&key)) {
        Some(members) => std::mem::take(members),
        None => vec![item],
    });
    groups.filter(|members| !members.is_empty()).collect()
}

/// The first folder of a relative path, or the last of an absolute one.
pub fn top_folder(path: &str) -> Option<PathBuf> {
    let parent = Path::new(path).parent()?;
    if parent.is_absolute() { Some(parent.into()) } else { parent.iter().next().map(Into::into) }
}

/// The deepest folder that holds all of the paths, with a slash at its end.
pub fn common_folder<'a>(paths: impl Iterator<Item = &'a str>) -> String {
    let common = paths.filter_map(|path| Path::new(path).parent()).reduce(|common, folder| {
        common.ancestors().find(|above| folder.starts_with(above)).unwrap_or(common)
    });
    format!("{}/", common.unwrap_or(Path::new(".")).display())
}
