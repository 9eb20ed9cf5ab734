//! Finds out the host's [`Surroundings`], which change as it moves between networks.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, Shared, join_all};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::policy::Policy;
use crate::error::{Context, Result};
use crate::gateway::Upstream;
use crate::gateway::address::Surroundings;
use crate::home::settings::HostName;

/// How long a finding is used.
const FRESH_FOR: Duration = Duration::from_secs(1);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);

/// The hosts that the profile's image takes its packages from. Finding them can take a container, so
/// it is done once, and only when a name has led to a private address.
pub type PackageSources = Shared<BoxFuture<'static, Vec<HostName>>>;

pub struct Surveyor {
    package_sources: Option<PackageSources>,
    own: RecentAddresses,
    fronts: RecentAddresses,
}

#[derive(Default)]
struct RecentAddresses(Mutex<Option<(Instant, Vec<IpAddr>)>>);

impl RecentAddresses {
    async fn or_find(
        &self,
        find: impl Future<Output = Result<Vec<IpAddr>>>,
    ) -> Result<Vec<IpAddr>> {
        let mut last = self.0.lock().await;
        if let Some((time, addresses)) = &*last
            && time.elapsed() < FRESH_FOR
        {
            return Ok(addresses.clone());
        }
        let addresses = find.await?;
        *last = Some((Instant::now(), addresses.clone()));
        Ok(addresses)
    }
}

impl Surveyor {
    pub fn new(package_sources: Option<PackageSources>) -> Self {
        Self { package_sources, own: Default::default(), fronts: Default::default() }
    }

    /// It leaves out the fronts and the proxies.
    pub async fn surroundings(&self) -> Result<Surroundings> {
        let own = self.own.or_find(async { own_addresses() }).await?;
        Ok(Surroundings { own, ..Surroundings::default() })
    }

    /// If they cannot be found there are none, and the user is asked as for any private address.
    pub async fn fronts(&self, upstream: &Upstream, rules: &Policy) -> Vec<IpAddr> {
        let Some(package_sources) = &self.package_sources else { return Vec::new() };
        let find = async {
            let hosts = package_sources.clone().await;
            let look_up = |host| timeout(LOOKUP_TIMEOUT, upstream.resolve(host));
            let allowed = hosts.iter().filter(|host| rules.allows_name(host));
            let answers = join_all(allowed.map(look_up)).await;
            Ok(answers.into_iter().flatten().flatten().flatten().collect())
        };
        self.fronts.or_find(find).await.unwrap_or_default()
    }
}

pub fn own_addresses() -> Result<Vec<IpAddr>> {
    let interfaces = if_addrs::get_if_addrs().context("cannot list this machine's addresses")?;
    Ok(interfaces.iter().map(if_addrs::Interface::ip).collect())
}
