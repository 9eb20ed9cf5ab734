//! Finds which line of one version of a file is which of another. Pure.

use std::collections::HashMap;
use std::time::Instant;

use similar::{Algorithm, DiffTag};

/// For each of the old lines, its place among the new ones.
fn align(old: &[u64], new: &[u64], deadline: Instant) -> Vec<Option<usize>> {
    let mut places = vec![None; old.len()];
    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline)) {
        if let (DiffTag::Equal, old_range, new_range) = step.as_tag_tuple() {
            for (from, to) in old_range.zip(new_range) {
                places[from] = Some(to);
            }
        }
    }
    places
}

/// For each line of `own`, whether it is one of the lines of `base` that `source` has dropped.
pub fn dropped(base: &[u64], source: &[u64], own: &[u64], deadline: Instant) -> Vec<bool> {
    let is_dropped = Vec::from_iter(align(base, source, deadline).iter().map(Option::is_none));
    let mut places = align(base, own, deadline);
    let mut is_taken = vec![false; own.len()];
    for &place in places.iter().flatten() {
        is_taken[place] = true;
    }
    // A line that occurs once on each side is the same line, wherever it has moved.
    let (in_base, in_own) = (single_places(base), single_places(own));
    let is_single = |at: usize| in_base[&base[at]].is_some();
    let mut anchors = Vec::new();
    for at in (0..base.len()).filter(|&at| is_single(at)) {
        if let Some(&Some(place)) = in_own.get(&base[at]) {
            (places[at], is_taken[place]) = (Some(place), true);
            anchors.push((at, place));
        }
    }
    // Of the copies of a repeated line, such as a fence, the one beside its old neighbour goes.
    for (anchor, anchors_place) in anchors.into_iter().filter(|&(at, _)| is_dropped[at]) {
        for step in [-1, 1] {
            let (mut at, mut place) = (anchor, anchors_place);
            loop {
                // One before the first line wraps round, and so is past the last.
                (at, place) = (at.wrapping_add_signed(step), place.wrapping_add_signed(step));
                if at >= base.len() || !is_dropped[at] || own.get(place) != Some(&base[at]) {
                    break;
                }
                let is_anothers = is_taken[place] && places[at] != Some(place);
                if is_anothers || in_own[&base[at]].is_some() && is_single(at) {
                    break;
                }
                if let Some(earlier) = places[at].replace(place) {
                    is_taken[earlier] = false;
                }
                is_taken[place] = true;
            }
        }
    }
    let mut goes = vec![false; own.len()];
    for (place, is_dropped) in places.into_iter().zip(is_dropped) {
        if let Some(place) = place {
            goes[place] = is_dropped;
        }
    }
    goes
}

/// The place of each line, or `None` for one that is repeated.
fn single_places(keys: &[u64]) -> HashMap<u64, Option<usize>> {
    let mut places = HashMap::new();
    for (place, key) in keys.iter().enumerate() {
        places.entry(*key).and_modify(|found| *found = None).or_insert(Some(place));
    }
    places
}
