//! What a session is let do, in a form that can be compared with another's.

use std::collections::BTreeSet;

use super::Plan;

impl Plan {
    /// A session whose items are all among another's has no wider boundary than that one.
    pub fn boundary(&self) -> BTreeSet<String> {
        let mut items = BTreeSet::from_iter(self.widened.iter().cloned());
        items.insert(format!("network {}", self.network.name()));
        items.insert(format!("credential {:?}", self.credential));
        let rules = self.gateway.proxy.iter().flat_map(|proxy| &proxy.policy.allow);
        items.extend(rules.map(|rule| format!("allows {rule}")));
        items.extend(self.container().map(|planned| format!("image {}", planned.spec.image)));
        if !self.checkpoint {
            items.insert("no checkpoint".into());
        }
        items
    }
}
