//! The robot's computers, and where they listen.

use std::net::Ipv4Addr;

use attune_models::EngineOptions;
use schemars::JsonSchema;
use serde::Deserialize;

const DEFAULT_PORT: u16 = 7410;

pub struct HostConfig {
    pub name: String,
    /// Without one, nothing listens beyond this computer.
    pub address: Option<NetworkAddress>,
    pub publish: LocalEndpoint,
    pub engine: EngineOptions,
}

/// A `[hosts.NAME]` table.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HostTable {
    pub address: NetworkAddress,
    pub publish: Option<LocalEndpoint>,
    pub engine: Option<EngineOptions>,
}

/// An endpoint without keys, which therefore must not reach beyond this computer.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct LocalEndpoint(pub String);

impl TryFrom<String> for LocalEndpoint {
    type Error = String;

    fn try_from(endpoint: String) -> Result<Self, String> {
        let endpoint = endpoint.replacen("tcp://localhost:", "tcp://127.0.0.1:", 1);
        let address = endpoint.strip_prefix("tcp://").and_then(|rest| rest.rsplit_once(':'));
        match address.filter(|(_, port)| *port == "*" || port.parse::<u16>().is_ok()) {
            _ if endpoint.starts_with("ipc://") => Ok(Self(endpoint)),
            Some((host, _)) if is_loopback(host) => Ok(Self(endpoint)),
            Some(_) => Err(format!(
                "`{endpoint}` reaches beyond loopback, which needs keys: give a host an `address`, and run `attune keys`"
            )),
            None => Err(format!("`{endpoint}` is not an endpoint such as tcp://127.0.0.1:7400")),
        }
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse().is_ok_and(|ip: Ipv4Addr| ip.is_loopback())
}

/// Where other computers reach a host: three ports in a row, all under CURVE.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct NetworkAddress {
    host: String,
    first_port: u16,
}

#[derive(Clone, Copy)]
pub enum Port {
    Control,
    Results,
    Sensitive,
}

impl TryFrom<String> for NetworkAddress {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.strip_prefix("tcp://").unwrap_or(&text);
        let (host, port) = text
            .split_once(':')
            .map_or((text, Ok(DEFAULT_PORT)), |(host, port)| (host, port.parse()));
        let is_name =
            host.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-_".contains(letter));
        match port {
            Ok(first_port @ 1..=65533) if is_name && !["", "0.0.0.0"].contains(&host) => {
                Ok(Self { host: host.into(), first_port })
            }
            _ => Err(
                "expected the name or IPv4 address that other computers reach it by, such as 192.168.1.2:7410",
            ),
        }
    }
}

impl NetworkAddress {
    pub fn endpoint(&self, port: Port) -> String {
        format!("tcp://{}:{}", self.host, self.first_port + port as u16)
    }

    /// Every interface, since the named one may not be up yet when the robot boots.
    pub fn listening(&self, port: Port) -> String {
        let host = if is_loopback(&self.host) {
            self.host.replace("localhost", "127.0.0.1")
        } else {
            "*".into()
        };
        Self { host, ..*self }.endpoint(port)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.host == other.host
            && self.first_port.abs_diff(other.first_port) <= Port::Sensitive as u16
    }
}
