//! What a secret with `methods`, `repositories` or `push` may be used for. Nothing here does I/O.
//!
//! Whatever is not on a list here does not carry the token. Each reason reads on from the
//! secret's name: "GH_TOKEN is not for ...".

mod api;
pub mod graphql;
pub mod methods;
mod npm;
pub mod push;
mod search;

#[cfg(test)]
mod tests;

use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, UPGRADE};
use hyper::http::request::Parts;

pub use api::Call;

use crate::home::settings::HostName;
use crate::home::settings::secrets::{GitLimits, is_repository};

#[derive(Debug, PartialEq)]
pub enum Ruling {
    Carry(Option<BodyCheck>),
    /// It goes on with no credential, since it only reads and what it reads may be public.
    Withhold(String),
    Refuse(String),
}

/// What the body must pass first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BodyCheck {
    Push,
    Json(Call),
    GraphQl,
}

/// A route that is on a list.
struct ListedRoute {
    /// Every repository that the route names, which may be none.
    repositories: Vec<RepositoryPath>,
    check: Option<BodyCheck>,
}

enum RepositoryPath {
    Named(String),
    Numbered {
        /// The API's path that describes it, below the API's root.
        path: String,
        /// What the code host calls it, once that is known.
        name: Option<String>,
    },
}

/// One request, and the limits that apply to it.
pub struct Case<'a> {
    limits: &'a GitLimits,
    head: &'a Parts,
    api_root: &'static str,
    /// It is `None` if the request is on no list.
    route: Option<ListedRoute>,
}

impl<'a> Case<'a> {
    pub fn new(limits: &'a GitLimits, secret: &str, host: &HostName, head: &'a Parts) -> Self {
        let mut case = Self { limits, head, api_root: "", route: None };
        let query = head.uri.query();
        // A write takes its parameters from its body alone, where they are checked.
        if head.headers.contains_key(UPGRADE) || (!case.reads() && query.is_some()) {
            return case;
        }
        let Some(segments) = segments(head.uri.path()) else { return case };
        let segments: Vec<_> = segments.iter().map(String::as_str).collect();
        let method = if case.reads() { "GET" } else { head.method.as_str() };
        let is_for_github = secret.starts_with("GH_") || secret.starts_with("GITHUB_");
        (case.api_root, case.route) = match segments[..] {
            _ if host.to_string().starts_with("api.") => {
                ("", api::github(method, &segments, query))
            }
            // GitLab has this path too, where a query can read a project's CI secrets.
            ["api", "graphql"] if is_for_github => ("", api::github(method, &["graphql"], query)),
            ["api", "v3", ref rest @ ..] => ("/api/v3", api::github(method, rest, query)),
            ["api", "v4", ref rest @ ..] => ("/api/v4", api::gitlab(method, rest, query)),
            _ => ("", git(method, &segments, query)),
        };
        case
    }

    fn reads(&self) -> bool {
        matches!(self.head.method.as_str(), "GET" | "HEAD")
    }

    /// Where the code host describes the repository, if the ruling depends on what its number means.
    pub fn path_to_look_up(&self) -> Option<String> {
        self.limits.repositories.as_ref()?;
        match self.route.as_ref()?.repositories.first()? {
            RepositoryPath::Numbered { path, .. } => Some(format!("{}/{path}", self.api_root)),
            RepositoryPath::Named(_) => None,
        }
    }

    /// Takes the name that was looked up.
    pub fn identify(&mut self, found: String) {
        let first = self.route.as_mut().and_then(|route| route.repositories.first_mut());
        if let Some(RepositoryPath::Numbered { name, .. }) = first {
            *name = Some(found);
        }
    }

    pub fn ruling(&self) -> Ruling {
        let Self { limits, head, .. } = self;
        let only_reads = self.reads() && head.uri.query() != Some(push::QUERY);
        let stop = if only_reads { Ruling::Withhold } else { Ruling::Refuse };
        let Some(ListedRoute { repositories, check }) = &self.route else {
            let (method, path) = (&head.method, head.uri.path());
            return stop(format!(
                "is not for {method} {path}, since its limits do not allow that call"
            ));
        };
        if let Some(other) = repositories.iter().find(|repository| !repository.is_in(limits)) {
            let (RepositoryPath::Named(given) | RepositoryPath::Numbered { path: given, .. }) =
                other;
            return stop(format!("is not for the repository {given}"));
        }
        let check = check.filter(|check| *check != BodyCheck::Push || limits.push.is_some());
        let mut kinds = head.headers.get_all(CONTENT_TYPE).iter().peekable();
        let is_json = kinds.peek().is_some()
            && kinds.all(|kind| kind.as_bytes().starts_with(b"application/json"));
        match check {
            Some(_) if head.headers.contains_key(CONTENT_ENCODING) => {
                stop("is not for a compressed body".into())
            }
            // A server would read a form in another way than it is read here.
            Some(BodyCheck::Json(_) | BodyCheck::GraphQl) if !is_json => {
                stop("needs Content-Type: application/json".into())
            }
            check => Ruling::Carry(check),
        }
    }
}

/// Decodes each segment. Returns `None` if a server could read the path as another one.
fn segments(path: &str) -> Option<Vec<String>> {
    let decode = |segment: &str| {
        let mut pieces = segment.split('%');
        let mut bytes = Vec::from(pieces.next()?);
        for piece in pieces {
            bytes.push(hex(piece.as_bytes().get(..2)?)? as u8);
            bytes.extend(&piece.as_bytes()[2..]);
        }
        let text = String::from_utf8(bytes).ok()?;
        let is_odd = text.contains(|c: char| c.is_control() || "%\\;?#".contains(c))
            || text.split('/').any(|step| matches!(step.trim(), "" | "." | ".."));
        (!is_odd).then_some(text)
    };
    let path = path.strip_suffix('/').unwrap_or(path);
    path.split('/').skip(1).map(decode).collect()
}

fn hex(digits: &[u8]) -> Option<usize> {
    let add = |sum: usize, digit: &u8| Some(sum * 16 + char::from(*digit).to_digit(16)? as usize);
    digits.iter().try_fold(0, add)
}

/// Finds the route among those of git's smart HTTP and git-lfs.
fn git(method: &str, segments: &[&str], query: Option<&str>) -> Option<ListedRoute> {
    let is_object = |id: &str| id.len() == 64 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    let is_size = |size: &str| size.parse::<u64>().is_ok();
    let service = matches!(query, Some("service=git-upload-pack" | push::QUERY));
    let (path, check) = match (method, segments) {
        ("GET", [path @ .., "info", "refs"]) if service => (path, None),
        ("POST", [path @ .., "git-upload-pack"]) => (path, None),
        ("POST", [path @ .., "git-receive-pack"]) => (path, Some(BodyCheck::Push)),
        ("GET", [path @ .., "info", "lfs", "locks"])
        | ("POST", [path @ .., "info", "lfs", "verify"])
        | ("POST", [path @ .., "info", "lfs", "objects", "batch" | "verify"])
        | ("POST", [path @ .., "info", "lfs", "locks", "verify"]) => (path, None),
        ("GET" | "PUT", [path @ .., "info", "lfs", "objects", id])
        | ("GET", [path @ .., "gitlab-lfs", "objects", id])
            if is_object(id) =>
        {
            (path, None)
        }
        ("PUT", [path @ .., "info", "lfs", "objects", id, size])
        | ("PUT", [path @ .., "gitlab-lfs", "objects", id, size])
            if is_object(id) && is_size(size) =>
        {
            (path, None)
        }
        _ => return None,
    };
    // An API's route can end in a file's path, and so could pass for any of the routes above.
    let is_api = |pair: &[&str]| {
        pair[0].eq_ignore_ascii_case("api") && matches!(pair[1].as_bytes(), [b'v', b'0'..=b'9', ..])
    };
    let is_other = path.windows(2).any(is_api)
        || path.iter().any(|name| *name == "-" || name.contains('/'))
        || matches!(path, ["repos", _, _, _, ..]);
    if is_other {
        return None;
    }
    let name = path.join("/");
    let name = name.strip_suffix(".git").unwrap_or(&name);
    Some(ListedRoute { repositories: vec![RepositoryPath::named(name)?], check })
}

impl RepositoryPath {
    fn named(name: &str) -> Option<Self> {
        (is_repository(name) && !name.contains('*')).then(|| Self::Named(name.into()))
    }

    fn is_in(&self, limits: &GitLimits) -> bool {
        match self {
            Self::Named(name) | Self::Numbered { name: Some(name), .. } => limits.lists(name),
            Self::Numbered { name: None, .. } => limits.repositories.is_none(),
        }
    }
}

impl GitLimits {
    fn lists(&self, repository: &str) -> bool {
        let Some(listed) = &self.repositories else { return true };
        RepositoryPath::named(repository).is_some()
            && listed.iter().any(|pattern| is_same_repository(pattern, repository))
    }

    /// Whether this account may own a listed repository.
    fn lists_owner(&self, owner: &str) -> bool {
        let Some(listed) = &self.repositories else { return true };
        let mut owners = listed.iter().filter_map(|pattern| pattern.split('/').next());
        owners.any(|pattern| is_same_repository(pattern, owner))
    }
}

/// Code hosts ignore the case of letters. A `*` stays within one name.
fn is_same_repository(pattern: &str, name: &str) -> bool {
    let [pattern, name] =
        [pattern.strip_suffix(".git").unwrap_or(pattern), name].map(str::to_lowercase);
    pattern.split('/').count() == name.split('/').count()
        && pattern.split('/').zip(name.split('/')).all(|(pattern, name)| matches(pattern, name))
}

/// `*` stands for any text.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    let after = |text, piece| Some(str::split_once(text, piece)?.1);
    between.and_then(|text| middle.split('*').try_fold(text, after)).is_some()
}
