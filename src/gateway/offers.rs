//! What waits in the panel for the user's key: a link to open, or a path of the host's to let in.

use std::path::PathBuf;

use tokio::sync::watch;
use tokio::time::Instant;

pub use super::link::WebLink;

/// Of links and of paths, each. So a flood of links pushes out nothing that the user dragged.
const MAX_LINKS: usize = 3;
const MAX_PATHS: usize = 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Link(WebLink),
    File {
        /// As the user pasted it.
        named: PathBuf,
        real: PathBuf,
    },
    Folder(PathBuf),
}

#[derive(Clone)]
pub struct OpenOffer {
    pub number: u64,
    pub subject: Subject,
    pub made: Instant,
}

#[derive(Clone, Default)]
pub struct Offers(watch::Sender<OfferList>);

#[derive(Default)]
pub struct OfferList {
    /// The oldest is first.
    open: Vec<OpenOffer>,
    last_number: u64,
}

impl Offers {
    /// A number never stands for two subjects, so an answer goes to the one that was shown.
    pub fn add(&self, subject: Subject) -> OpenOffer {
        let is_link = |subject: &Subject| matches!(subject, Subject::Link(_));
        let limit = if is_link(&subject) { MAX_LINKS } else { MAX_PATHS };
        let mut offer = OpenOffer { number: 0, subject, made: Instant::now() };
        self.0.send_modify(|OfferList { open, last_number }| {
            if let Some(same) = open.iter_mut().find(|old| old.subject == offer.subject) {
                (same.made, offer.number) = (offer.made, same.number);
                return;
            }
            let is_alike = |old: &OpenOffer| is_link(&old.subject) == is_link(&offer.subject);
            if open.iter().filter(|old| is_alike(old)).count() == limit
                && let Some(oldest) = open.iter().position(is_alike)
            {
                open.remove(oldest);
            }
            *last_number += 1;
            offer.number = *last_number;
            open.push(offer.clone());
        });
        offer
    }

    pub fn list(&self) -> Vec<OpenOffer> {
        self.0.borrow().open.clone()
    }

    pub fn take(&self, number: u64) -> Option<Subject> {
        let found = self.list().into_iter().find(|offer| offer.number == number)?;
        self.0.send_modify(|list| list.open.retain(|offer| offer.number != number));
        Some(found.subject)
    }

    /// Whether a console with a panel follows them.
    pub fn are_shown(&self) -> bool {
        self.0.receiver_count() > 0
    }

    pub fn watch(&self) -> watch::Receiver<OfferList> {
        self.0.subscribe()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_push_out_only_links_and_take_no_other_number() {
        let link =
            |page| Subject::Link(WebLink::parse(&format!("http://a.example/{page}")).unwrap());
        let (offers, folder) = (Offers::default(), Subject::Folder("/a".into()));
        let (first, dragged) = (offers.add(link(0)), offers.add(folder.clone()));
        assert_eq!(offers.add(link(0)).number, first.number);
        (1..100).for_each(|page| drop(offers.add(link(page))));
        assert_eq!(offers.list().len(), MAX_LINKS + 1);
        assert_eq!(offers.take(first.number), None);
        assert_eq!(
            [offers.take(dragged.number), offers.take(dragged.number)],
            [Some(folder), None]
        );
    }
}
