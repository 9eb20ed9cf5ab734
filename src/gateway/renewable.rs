//! A value that the host fetches, and fetches again once a server has refused it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use crate::error::Result;

/// A container can cause a refusal at will, and each fetch may run a command.
const MAX_FETCHES: usize = 10;
const WINDOW: Duration = Duration::from_secs(60);

/// It is shared, so that callers wait for the same run and one that leaves does not end it.
type Fetching<T> = Shared<BoxFuture<'static, Result<Arc<T>>>>;

pub struct Renewable<T> {
    fetch: Box<dyn Fn() -> BoxFuture<'static, Result<T>> + Send + Sync>,
    /// The latest fetches, and when each began.
    recent: Mutex<VecDeque<(Instant, Fetching<T>)>>,
    last_good: Mutex<Option<Arc<T>>>,
}

impl<T: Send + Sync + 'static> Renewable<T> {
    /// Nothing is fetched until the first call of [`Self::get`].
    pub fn new<F>(fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let fetch = Box::new(move || fetch().boxed());
        Self { fetch, recent: Mutex::default(), last_good: Mutex::default() }
    }

    /// The latest value. If the last fetch failed, it is tried again, and the value before it serves
    /// meanwhile.
    pub async fn get(&self) -> Result<Arc<T>> {
        let fetched = self.latest(None).await;
        fetched.or_else(|error| self.last_good.lock().unwrap().clone().ok_or(error))
    }

    /// Replaces a value that was refused or has expired. Past the limit on fetches, it returns the
    /// outcome of the last one.
    pub async fn renew(&self, stale: &Arc<T>) -> Result<Arc<T>> {
        *self.last_good.lock().unwrap() = Some(stale.clone());
        self.latest(Some(stale)).await
    }

    fn latest(&self, stale: Option<&Arc<T>>) -> Fetching<T> {
        let mut recent = self.recent.lock().unwrap();
        if let Some((_, last)) = recent.back() {
            let serves = match last.peek() {
                None => true,
                Some(Ok(value)) => stale.is_none_or(|old| !Arc::ptr_eq(old, value)),
                Some(Err(_)) => false,
            };
            if serves || (recent.len() == MAX_FETCHES && recent[0].0.elapsed() < WINDOW) {
                return last.clone();
            }
        }
        if recent.len() == MAX_FETCHES {
            recent.pop_front();
        }
        let fetching = (self.fetch)().map(|fetched| fetched.map(Arc::new)).boxed().shared();
        recent.push_back((Instant::now(), fetching.clone()));
        fetching
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::error::Error;

    #[tokio::test]
    async fn callers_share_a_fetch_a_failure_is_tried_again_and_fetches_run_out() {
        let runs = AtomicUsize::new(0);
        let value = Renewable::new(move || {
            let run = runs.fetch_add(1, Ordering::SeqCst) + 1;
            async move {
                tokio::task::yield_now().await;
                if run == 1 { Err(Error::new("locked")) } else { Ok(run) }
            }
        });
        assert_eq!(value.get().await, Err(Error::new("locked")));
        let first = value.get().await.unwrap();
        assert_eq!((*first, *value.get().await.unwrap()), (2, 2));
        let (left, right) = tokio::join!(value.renew(&first), value.renew(&first));
        assert_eq!((*left.unwrap(), *right.unwrap()), (3, 3));
        let mut latest = value.renew(&first).await.unwrap();
        assert_eq!(*latest, 3);
        for _ in 0..2 * MAX_FETCHES {
            latest = value.renew(&latest).await.unwrap();
        }
        assert_eq!(*latest, MAX_FETCHES);
    }

    #[tokio::test]
    async fn a_failed_renewal_loses_no_value() {
        let runs = AtomicUsize::new(0);
        let value = Renewable::new(move || {
            let is_first = runs.fetch_add(1, Ordering::SeqCst) == 0;
            async move { if is_first { Ok(1) } else { Err(Error::new("locked")) } }
        });
        let first = value.get().await.unwrap();
        assert!(value.renew(&first).await.is_err());
        assert_eq!(value.get().await, Ok(first));
    }
}
