//! `xdg-open` and `$BROWSER` inside. No page is opened here: the link only goes into the panel.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::ServiceServer;
use super::sign_in::{self, Callback, SignIn};
use crate::gateway::forwards::Forwards;
use crate::gateway::notices::Notices;
use crate::gateway::offers::{Offers, Subject, WebLink};
use crate::protocol::Stream;
use crate::protocol::guest::LINK_OFFERED;

const MAX_URL_BYTES: u64 = 16 << 10;

pub struct Browser {
    offers: Offers,
    forwards: Arc<Forwards>,
    sign_in: SignIn,
}

impl Browser {
    pub fn new(offers: Offers, forwards: Arc<Forwards>) -> Self {
        Self { offers, forwards, sign_in: SignIn::default() }
    }
}

impl ServiceServer for Browser {
    /// The stream has the address that a program inside wanted a browser for.
    fn serve<'a>(&'a self, mut stream: Stream, notices: &'a Notices) -> BoxFuture<'a, Option<()>> {
        Box::pin(async move {
            let (link, mut url) = (stream.link().clone(), String::new());
            let length = (&mut stream).take(MAX_URL_BYTES).read_to_string(&mut url).await.ok()?;
            if length as u64 == MAX_URL_BYTES || sign_in::is_claudes(&url) {
                return None;
            }
            if let Some(page) = WebLink::parse(&url).filter(|_| self.offers.are_shown()) {
                self.offers.add(Subject::Link(page));
                stream.write_all(LINK_OFFERED).await.ok()?;
            }
            drop(stream);
            // "auto" forwards a sign-in's port anyway.
            if self.forwards.is_auto() {
                return Some(());
            }
            self.sign_in.bring_answer(Callback::of(&url)?, &link, notices).await
        })
    }
}
