//! Takes the secrets, and what holds only for the host, out of settings and MCP servers. Pure.

pub(super) mod secrets;

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::switches;

/// Commands that print or renew a credential.
const SIGN_IN: [&str; 4] =
    ["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];
/// They describe the host, and would replace the values that hold inside.
const HOSTS_OWN: &str = "ALL_PROXY CLAUDE_CODE_PROJECT_DIR_NAME CLAUDE_CODE_SHELL \
    CLAUDE_CODE_TMPDIR CLAUDE_CONFIG_DIR HOME HTTP_PROXY HTTPS_PROXY NODE_EXTRA_CA_CERTS NO_PROXY \
    PATH SHELL SSH_AUTH_SOCK SSL_CERT_FILE TMPDIR";

#[derive(Debug, PartialEq)]
pub struct LeftOut {
    pub what: String,
    pub remedy: Remedy,
}

/// How the user gets what was left out.
#[derive(Debug, PartialEq)]
pub enum Remedy {
    None,
    /// A secret that a session takes from this variable.
    Variable(String),
    /// Such a secret for one host, in `Authorization` or the header of this name.
    Header {
        variable: String,
        host: String,
        name: Option<String>,
    },
    /// A secret that no variable can stand in for.
    ByHand,
    SignIn,
    /// clause takes it from the host's settings itself.
    ReadAtLaunch,
    HostOnly,
    /// Claude's own sandbox, which the container replaces.
    Container,
    /// A session could have written it.
    Ask,
    Mend,
    Plugin,
    /// It lies outside Claude's folder, and is looked for at this path inside.
    Mount {
        source: String,
        target: PathBuf,
    },
    /// It lies beside a linked file, and is looked for at this path in Claude's folder.
    Link(String),
    /// It lies among Claude's own files.
    Move,
}

pub struct Scrubber<'a>(pub &'a mut Vec<LeftOut>);

fn is_hosts_own(variable: &str) -> bool {
    HOSTS_OWN.split(' ').any(|name| name.eq_ignore_ascii_case(variable))
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn variable_name(parts: &[&str]) -> String {
    let joined = parts.join("_").to_ascii_uppercase();
    let words = joined.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("MCP_{name}") }
}

impl Scrubber<'_> {
    fn leave(&mut self, what: String, remedy: Remedy) {
        self.0.push(LeftOut { what, remedy });
    }

    pub fn settings(&mut self, settings: &mut Map<String, Value>) {
        settings.retain(|name, value| {
            let remedy = match (name.as_str(), value) {
                (name, _) if SIGN_IN.contains(&name) => Remedy::ReadAtLaunch,
                ("sandbox", _) => Remedy::Container,
                ("otelHeadersHelper", _) => Remedy::ByHand,
                ("env", Value::Object(variables)) => {
                    variables.retain(|name, value| self.settings_variable(name, value));
                    return true;
                }
                (name, value) => return self.member(&format!("the setting {name}"), name, value),
            };
            self.leave(format!("the setting {name}"), remedy);
            false
        });
    }

    fn settings_variable(&mut self, name: &str, value: &Value) -> bool {
        let remedy = if switches::stays_on_host(name) {
            Remedy::ReadAtLaunch
        } else if is_hosts_own(name) {
            Remedy::HostOnly
        } else if secrets::is_harmless_variable(name, &as_text(value)) {
            return true;
        } else {
            Remedy::Variable(name.into())
        };
        self.leave(format!("the variable {name} in the settings"), remedy);
        false
    }

    /// Whether to keep it. An item of a list, such as a hook or a rule, goes as a whole.
    pub fn member(&mut self, place: &str, name: &str, value: &mut Value) -> bool {
        let is_secret = match value {
            Value::Object(members) if name == "headers" => {
                members.retain(|name, value| {
                    let kept = secrets::is_harmless_header(name, &as_text(value));
                    if !kept {
                        self.leave(format!("the header {name} in {place}"), Remedy::ByHand);
                    }
                    kept
                });
                false
            }
            Value::Object(members) if !holds_secret_command(members) => {
                members.retain(|name, value| self.member(&format!("{place}.{name}"), name, value));
                false
            }
            Value::Object(_) => true,
            Value::Array(_) if name == "forceLoginOrgUUID" => false,
            Value::Array(items) => {
                let mut numbers = 1..;
                items.retain_mut(|item| {
                    let number = numbers.next().unwrap_or_default();
                    self.member(&format!("{place}[{number}]"), "", item)
                });
                false
            }
            Value::String(_) if matches!(name, "sha" | "ref" | "forceLoginOrgUUID") => false,
            Value::String(text) => {
                secrets::may_hold_secret(text)
                    || (secrets::is_secret_name(name) && secrets::is_literal(text))
            }
            _ => false,
        };
        if is_secret {
            self.leave(place.into(), Remedy::ByHand);
        }
        !is_secret
    }

    /// Each secret becomes `${NAME}`, which Claude fills in from the session's variables.
    pub fn server(&mut self, name: &str, server: &mut Map<String, Value>) {
        let place = format!("the MCP server {name}");
        let url = server.get("url").map(as_text).and_then(|url| url.parse::<hyper::Uri>().ok());
        let url = url.filter(|url| url.scheme_str() == Some("https"));
        let host = url.as_ref().and_then(|url| url.authority()?.as_str().rsplit('@').next());
        server.retain(|key, value| {
            match (key.as_str(), value) {
                ("env", Value::Object(variables)) => variables.retain(|variable, value| {
                    let what = format!("the variable {variable} of {place}");
                    if matches!(variable.as_str(), "PATH" | "HOME") {
                        self.leave(what, Remedy::HostOnly);
                        return false;
                    }
                    if !secrets::is_harmless_variable(variable, &as_text(value)) {
                        self.refer(what, value, variable.clone());
                    }
                    true
                }),
                ("headers", Value::Object(headers)) => {
                    for (header, value) in headers {
                        self.header(name, host, header, value);
                    }
                }
                ("args", Value::Array(args)) => {
                    let mut before = String::new();
                    for (number, arg) in (1..).zip(args) {
                        let text = as_text(arg);
                        if is_secret_argument(&std::mem::replace(&mut before, text.clone()), &text)
                        {
                            let variable = variable_name(&[name, "ARG", &number.to_string()]);
                            self.refer(format!("argument {number} of {place}"), arg, variable);
                        }
                    }
                }
                ("url" | "command", value) if secrets::may_hold_secret(&as_text(value)) => {
                    self.refer(format!("the {key} of {place}"), value, variable_name(&[name, key]))
                }
                ("headersHelper", _) => {
                    self.leave(format!("the headersHelper of {place}"), Remedy::ByHand);
                    return false;
                }
                // A client's id is public.
                ("oauth", Value::Object(oauth)) => oauth.retain(|key, value| {
                    key == "clientId" || self.member(&format!("{place}.oauth.{key}"), key, value)
                }),
                (key, value) => return self.member(&format!("{place}.{key}"), key, value),
            }
            true
        });
    }

    fn refer(&mut self, what: String, value: &mut Value, variable: String) {
        *value = format!("${{{variable}}}").into();
        self.leave(what, Remedy::Variable(variable));
    }

    fn header(&mut self, server: &str, host: Option<&str>, name: &str, value: &mut Value) {
        let text = as_text(value);
        if secrets::is_harmless_header(name, &text) {
            return;
        }
        let is_usual = name.eq_ignore_ascii_case("authorization");
        let variable = variable_name(&[server, if is_usual { "TOKEN" } else { name }]);
        let scheme = ["Bearer ", "Token ", "token "].into_iter().find(|it| text.starts_with(it));
        *value = format!("{}${{{variable}}}", scheme.unwrap_or_default()).into();
        let remedy = match host.map(String::from) {
            Some(host) => Remedy::Header { variable, host, name: (!is_usual).then(|| name.into()) },
            None => Remedy::Variable(variable),
        };
        self.leave(format!("the header {name} of the MCP server {server}"), remedy);
    }
}

fn is_secret_argument(before: &str, text: &str) -> bool {
    let is_harmless = match before {
        // This is the form of `docker run -e NAME=VALUE`.
        "-e" | "--env" => text
            .split_once('=')
            .is_none_or(|(name, value)| secrets::is_harmless_variable(name, value)),
        "-H" | "--header" => text
            .split_once(':')
            .is_none_or(|(name, value)| secrets::is_harmless_header(name, value.trim())),
        _ => true,
    };
    !is_harmless || secrets::may_hold_secret(text) || secrets::follows_secret_option(before, text)
}

/// A hook, the status line or a marketplace's source, which is nothing without that member.
fn holds_secret_command(members: &Map<String, Value>) -> bool {
    let text = |value: &Value| match value {
        Value::Array(args) => args.iter().map(as_text).collect::<Vec<_>>().join(" "),
        other => as_text(other),
    };
    let vital = ["command", "args", "url", "prompt"].iter().filter_map(|key| members.get(*key));
    let source = members.get("source").and_then(Value::as_object);
    vital.map(text).any(|text| secrets::may_hold_secret(&text))
        || source.is_some_and(holds_secret_command)
}
