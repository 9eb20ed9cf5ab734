//! The objects that the host has lately been given, or was found to have.
//!
//! `git gc --prune=now` deletes an object that nothing named when it began, even if a ref does by
//! now. Git inside may meanwhile have dropped its own, as the host's would do. So the newest are
//! held for a while, and brought again if they go.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use super::format::{GitObject, ObjectId};

const MAX_OBJECTS: usize = 2000;
const MAX_BYTES: usize = 8 << 20;
const KEPT_FOR: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct RecentObjects {
    order: VecDeque<(Instant, ObjectId)>,
    /// A large one is read from the copy again.
    objects: HashMap<ObjectId, Option<GitObject>>,
    bytes: usize,
}

impl RecentObjects {
    pub(super) fn add(&mut self, id: ObjectId, object: &GitObject) {
        self.hold(id, Some(object.clone()).filter(|it| it.data.len() <= MAX_BYTES / 8));
    }

    pub(super) fn append(&mut self, mut newer: Self) {
        for (_, id) in newer.order {
            self.hold(id, newer.objects.remove(&id).flatten());
        }
    }

    fn hold(&mut self, id: ObjectId, held: Option<GitObject>) {
        if self.objects.contains_key(&id) {
            return;
        }
        self.bytes += held.as_ref().map_or(0, |it| it.data.len());
        self.objects.insert(id, held);
        self.order.push_back((Instant::now(), id));
        self.forget_old();
    }

    pub(super) fn has(&self, id: &ObjectId) -> bool {
        self.objects.contains_key(id)
    }

    pub(super) fn get(&self, id: &ObjectId) -> Option<GitObject> {
        self.objects.get(id)?.clone()
    }

    pub fn ids(&mut self) -> Vec<ObjectId> {
        self.forget_old();
        self.order.iter().map(|(_, id)| *id).collect()
    }

    fn forget_old(&mut self) {
        while let Some(&(time, id)) = self.order.front()
            && (self.order.len() > MAX_OBJECTS
                || self.bytes > MAX_BYTES
                || time.elapsed() > KEPT_FOR)
        {
            self.order.pop_front();
            self.bytes -= self.objects.remove(&id).flatten().map_or(0, |it| it.data.len());
        }
    }
}
