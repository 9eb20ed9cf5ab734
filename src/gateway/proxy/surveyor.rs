//! Finds out the host's [`Surroundings`], which change as it moves between networks.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, join_all};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::timeout;

use super::policy::Policy;
use crate::error::{Context, OrLog, Result};
use crate::gateway::Upstream;
use crate::gateway::address::Surroundings;
use crate::home::settings::HostName;

/// How long a finding is used.
const FRESH_FOR: Duration = Duration::from_secs(1);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);

/// Gives the hosts that the profile's image takes its packages from. That can take a container, so
/// it is called only when a name has led to a private address.
pub type PackageSources = Arc<dyn Fn() -> BoxFuture<'static, Result<Vec<HostName>>> + Send + Sync>;

pub struct Surveyor {
    package_sources: Option<PackageSources>,
    source_hosts: OnceCell<Vec<HostName>>,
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
        let (source_hosts, own, fronts) = Default::default();
        Self { package_sources, source_hosts, own, fronts }
    }

    /// It leaves the fronts out.
    pub async fn surroundings(&self) -> Result<Surroundings> {
        let own = self.own.or_find(async { own_addresses() }).await?;
        Ok(Surroundings { own, fronts: Vec::new() })
    }

    /// If they cannot be found there are none, and the user is asked as for any private address.
    pub async fn fronts(&self, upstream: &Upstream, rules: &Policy) -> Vec<IpAddr> {
        let Some(package_sources) = &self.package_sources else { return Vec::new() };
        let find = async {
            let hosts = self.source_hosts.get_or_try_init(|| package_sources()).await?;
            let look_up = |host| timeout(LOOKUP_TIMEOUT, upstream.resolve(host));
            let allowed = hosts.iter().filter(|host| rules.allows_name(host));
            let answers = join_all(allowed.map(look_up)).await;
            Ok(answers.into_iter().flatten().flatten().flatten().collect())
        };
        let mut fronts = Vec::new();
        let found = self.fronts.or_find(find).await;
        found.map(|found| fronts = found).or_log("find the image's package sources");
        fronts
    }
}

pub fn own_addresses() -> Result<Vec<IpAddr>> {
    let interfaces = if_addrs::get_if_addrs().context("cannot list this machine's addresses")?;
    Ok(interfaces.iter().map(if_addrs::Interface::ip).collect())
}
