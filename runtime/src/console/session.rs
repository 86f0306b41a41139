//! One page's WebSocket; `assets/link.js` is the other end. Nothing is sent but in reply to a
//! request, so a page is never sent more than it can draw.

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use attune_protocol::client::Address;
use attune_protocol::{Command, Value};
use axum::extract::ws::{Message, WebSocket};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::task::JoinSet;

use super::reel::small_jpeg;
use super::subscriptions::Subscriptions;
use crate::bus::{Packet, socket};
use crate::state::{CONTROL_SOCKET, StateFolder};

/// A plugin may have to finish starting, or to save what it learned, before it replies.
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_CHORES: usize = 32;

#[derive(Deserialize)]
struct Request {
    id: u32,
    ask: Ask,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Ask {
    /// These topics and no others.
    Subscribe(Vec<String>),
    /// Answered when there is some, with a `[topic, message]` for each.
    Mail,
    /// The newest frame of those with these indices, or of all. Null if none is held.
    Picture(Option<Vec<u64>>),
    Call(Command),
}

struct Session {
    subscriptions: Subscriptions,
    control: Address,
    /// The request that waits for mail.
    waiting: Option<u32>,
    /// The replies that take a while.
    chores: JoinSet<Message>,
}

/// Until the page goes, and its subscriptions with it.
pub async fn run(mut browser: WebSocket, state: &StateFolder) -> Result<()> {
    let context = zmq::Context::new();
    let mut session = Session {
        subscriptions: Subscriptions::new(&context, state)?,
        control: Address::within(&context, &state.endpoint(CONTROL_SOCKET)),
        waiting: None,
        chores: JoinSet::new(),
    };
    let mut wakes = pin!(socket::wakes(&session.subscriptions.socket)?);
    loop {
        let reply = tokio::select! {
            _ = wakes.next() => None,
            Some(done) = session.chores.join_next() => Some(done?),
            heard = browser.recv(), if session.chores.len() < MAX_CHORES => match heard {
                Some(Ok(Message::Text(text))) => session.consider(serde_json::from_str(&text)?),
                Some(Ok(_)) => None,
                Some(Err(_)) | None => return Ok(()),
            },
        };
        session.subscriptions.receive_all()?;
        for message in reply.into_iter().chain(session.mail()) {
            if browser.send(message).await.is_err() {
                return Ok(());
            }
        }
    }
}

impl Session {
    /// The reply, if it can be given at once.
    fn consider(&mut self, Request { id, ask }: Request) -> Option<Message> {
        match ask {
            Ask::Subscribe(topics) => return Some(reply(id, self.subscriptions.replace(&topics))),
            Ask::Mail => self.waiting = Some(id),
            Ask::Picture(among) => {
                let Some((index, frame)) = self.subscriptions.reel.take(among.as_deref()) else {
                    return Some(reply(id, Ok(())));
                };
                self.chores.spawn_blocking(move || picture(id, index, &frame));
            }
            Ask::Call(command) => {
                let control = self.control.clone();
                let call = move || anyhow::Ok(control.call::<Value>(&command, PATIENCE)?);
                self.chores.spawn_blocking(move || reply(id, call()));
            }
        }
        None
    }

    fn mail(&mut self) -> Option<Message> {
        let mail = &mut self.subscriptions.mail;
        let id = self.waiting.take_if(|_| !mail.is_empty())?;
        let packets = mail.take(|_, _| true);
        let messages = packets.iter().map(|it| Ok((it.topic(), it.decode::<Value>()?)));
        Some(reply(id, messages.collect::<Result<Vec<_>>>()))
    }
}

fn reply(id: u32, outcome: Result<impl Serialize>) -> Message {
    let reply = match outcome.and_then(|result| Ok(serde_json::to_value(result)?)) {
        Ok(result) => json!({"id": id, "ok": result}),
        Err(error) => json!({"id": id, "error": format!("{error:#}")}),
    };
    Message::text(reply.to_string())
}

/// The one reply that is not JSON: the id in 4 bytes, the frame's index in 8, then a JPEG.
fn picture(id: u32, index: u64, frame: &Packet) -> Message {
    match small_jpeg(frame) {
        Ok(jpeg) => Message::binary([&id.to_be_bytes()[..], &index.to_be_bytes(), &jpeg].concat()),
        Err(error) => reply(id, Err::<(), _>(error)),
    }
}
