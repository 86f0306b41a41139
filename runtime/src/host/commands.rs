//! Takes commands, answers those for the host, and passes the rest to their nodes.

use actix::Context;
use anyhow::{Result, bail, ensure};
use attune_protocol::{Command, HOST_NODE, NodeState, Reply, Status, Value, wire};
use bytes::Bytes;
use serde::Deserialize;

use super::Host;
use crate::bus::socket;
use crate::node::{arguments, result};

const MAX_WAITING_COMMANDS: usize = 64;

/// The control socket.
pub struct Desk {
    pub socket: zmq::Socket,
}

/// The way back to whoever sent a command.
pub struct Caller(Vec<Bytes>);

impl Desk {
    pub fn new(context: &zmq::Context, endpoint: &str) -> Result<Self> {
        let socket = context.socket(zmq::ROUTER)?;
        // libzmq hangs up on more than this. Anything less gets a reply that names the limit.
        socket.set_maxmsgsize(wire::MAX_MESSAGE_BYTES as i64)?;
        socket.set_rcvhwm(4)?;
        socket.set_linger(100)?;
        socket::bind(&socket, endpoint)?;
        Ok(Self { socket })
    }

    pub fn answer(&mut self, caller: Caller, reply: &Reply) -> Result<()> {
        let parts = caller.0.into_iter().chain([wire::encode_payload(reply)?.into()]);
        Ok(socket::send(&mut self.socket, parts, zmq::DONTWAIT)?)
    }
}

enum Handling {
    Answer(Value),
    PassOn(Command),
}

impl Host {
    pub(super) fn hear_caller(&mut self, context: &mut Context<Self>) -> Result<bool> {
        let Some(mut parts) = socket::try_receive(&self.desk.socket)? else { return Ok(false) };
        let request = parts.pop().unwrap_or_default();
        let caller = Caller(parts);
        match self.consider(&request, context) {
            Ok(Handling::PassOn(command)) => {
                self.ward(&command.node)?.commands.push_back((caller, command));
            }
            Ok(Handling::Answer(value)) => self.desk.answer(caller, &Reply::Ok(value))?,
            Err(error) => self.desk.answer(caller, &Reply::Error(format!("{error:#}")))?,
        }
        Ok(true)
    }

    fn consider(&mut self, request: &[u8], context: &mut Context<Self>) -> Result<Handling> {
        wire::check(request, wire::MAX_RESULT_BYTES)?;
        let command: Command = wire::decode(request)?;
        if command.node == HOST_NODE {
            return self.obey(&command, context).map(Handling::Answer);
        }
        let (name, ward) = (&command.node, self.ward(&command.node)?);
        let state = ward.state();
        ensure!(!matches!(state, NodeState::Failed | NodeState::Stopped), "`{name}` has {state}");
        ensure!(
            ward.commands.len() < MAX_WAITING_COMMANDS,
            "`{name}` has too many commands waiting"
        );
        Ok(Handling::PassOn(command))
    }

    fn obey(&mut self, command: &Command, context: &mut Context<Self>) -> Result<Value> {
        #[derive(Deserialize)]
        struct Restart {
            node: String,
        }

        match command.command.as_str() {
            "status" => result(&Status { nodes: self.node_health() }),
            "topics" => result(&self.router.topics()),
            "restart" => {
                self.restart(&arguments::<Restart>(command)?.node, context)?;
                Ok(Value::Nil)
            }
            other => bail!("the host has no command `{other}`; it has status, topics and restart"),
        }
    }
}
