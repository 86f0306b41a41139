//! Decides who gets in on the sockets that face the network. Without it, CURVE would admit anyone
//! who knows the host's public key.

use anyhow::Result;
use attune_protocol::client::KeyPair;
use bytes::Bytes;

use crate::bus::socket;
use crate::keys::{KeysFolder, Role};

/// Where libzmq asks, by the ZAP protocol (ZeroMQ RFC 27).
const ENDPOINT: &str = "inproc://zeromq.zap.01";
const RESULTS_DOMAIN: &str = "results";

pub struct Gate {
    pub socket: zmq::Socket,
    keys: KeysFolder,
    pair: KeyPair,
}

impl Gate {
    pub fn new(context: &zmq::Context, keys: KeysFolder, host: &str) -> Result<Self> {
        let socket = context.socket(zmq::REP)?;
        socket.set_linger(0)?;
        socket::bind(&socket, ENDPOINT)?;
        Ok(Self { socket, pair: keys.own_pair(host)?, keys })
    }

    pub fn pair(&self) -> KeyPair {
        self.pair.clone()
    }

    /// Binds a socket that only keys of `least` or a higher role can reach.
    pub fn guard(&self, socket: &zmq::Socket, least: Role, endpoint: &str) -> Result<()> {
        socket.set_curve_server(true)?;
        socket.set_curve_secretkey(&self.pair.secret.0)?;
        socket.set_zap_domain(if least == Role::Subscriber {
            RESULTS_DOMAIN
        } else {
            "privileged"
        })?;
        socket::bind(socket, endpoint)
    }

    /// Answers one knock, if there is one, and says whether it was let in.
    pub fn answer(&mut self) -> Result<Option<bool>> {
        let Some(request) = socket::try_receive(&self.socket)? else { return Ok(None) };
        let name = match &request[..] {
            [_, _, domain, _, _, mechanism, key] if mechanism == "CURVE" => self.admit(domain, key),
            _ => None,
        };
        let status = if name.is_some() { "200" } else { "400" };
        let id = request.get(1).cloned().unwrap_or_default();
        let user = Bytes::from(name.clone().unwrap_or_default());
        socket::send(
            &mut self.socket,
            ["1.0".into(), id, status.into(), Bytes::new(), user, Bytes::new()],
            0,
        )?;
        Ok(Some(name.is_some()))
    }

    /// The list is read each time, so that adding or removing a key needs no restart.
    fn admit(&self, domain: &[u8], key: &[u8]) -> Option<String> {
        let allowed = self.keys.allowed().inspect_err(|error| tracing::error!("{error:#}")).ok()?;
        let (name, listed) = allowed.keys.into_iter().find(|(_, listed)| listed.public.0 == key)?;
        let least =
            if domain == RESULTS_DOMAIN.as_bytes() { Role::Subscriber } else { Role::Operator };
        let name = if listed.role == Role::Host { super::peers::member(&name) } else { name };
        (listed.role >= least).then_some(name)
    }
}
