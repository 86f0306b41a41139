//! Puts a plugin through its life cycle, a save and a restore, and bad input.

use anyhow::{Context, Result, ensure};
use attune_protocol::Value;

use super::driver::{Driver, Refusal};
use super::launch::Spec;
use super::samples;
use super::vault::Saved;
use crate::clock::MILLISECOND_NS;

const FRAMES: u64 = 30;
const FRAME_NS: i64 = 100 * MILLISECOND_NS;
const END_NS: i64 = FRAMES as i64 * FRAME_NS;
/// An empty map, keys of the wrong type, a list, a cut map, and nothing at all.
const BAD_MESSAGES: [&[u8]; 5] = [
    b"\x80",
    b"\x83\xa1v\x01\xa5value\x07\xa6people\xa1x",
    b"\x91\x01",
    b"\x82\xa5value\xdc\xff",
    b"",
];

/// `tell` is given a line for each step that it passes.
pub fn check(spec: &Spec, mut tell: impl FnMut(String) -> Result<()>) -> Result<()> {
    let mut first = Driver::start(spec)?;
    let descriptor = first.descriptor().clone();
    tell(format!("loads: {} {}", descriptor.name, descriptor.version))?;
    let ports = first.ports();
    ports.inputs.iter().try_for_each(|input| tell(format!("takes {input}")))?;
    for output in &ports.outputs {
        tell(format!("makes {} ({}, {})", output.name, output.delivery, output.class))?;
    }

    let published = live_through(&mut first, &spec.source).context("on good input")?;
    tell(format!("published {published} messages in 3 s of made-up input"))?;

    let saved = first.save()?;
    let mut second = Driver::start(spec)?;
    if saved.state.is_empty() {
        let teaches = descriptor.commands.iter().find(|command| command.teaches);
        ensure!(teaches.is_none(), "it has a command that teaches, but `save` gives nothing");
        tell("keeps no state".into())?;
    } else {
        second.restore(&saved).context("it cannot restore what it saved")?;
        live_through(&mut second, &spec.source).context("after a restore")?;
        tell(format!("saves and restores {} bytes", saved.state.len()))?;
        for state in [&saved.state[..saved.state.len() / 2], &[0xff; 64]] {
            let restored = second.restore(&Saved { state: state.into(), ..saved.clone() });
            if !second.is_sound() {
                return restored.context("on a damaged state");
            }
        }
    }

    for topic in &ports.inputs {
        let topic = if topic.ends_with('/') { format!("{topic}other") } else { topic.clone() };
        for payload in BAD_MESSAGES {
            survive(first.deliver_as_it_is(&topic, payload))
                .with_context(|| format!("on a bad `{topic}` message"))?;
        }
    }
    let wrong = |key: &str| (key.into(), Value::Array(vec![Value::Nil]));
    for command in &descriptor.commands {
        for args in [Value::Map(vec![]), Value::Map(vec![wrong("label"), wrong("name")]), 7.into()]
        {
            survive(first.command(&command.name, &args, END_NS))
                .with_context(|| format!("on `{}` with the arguments {args}", command.name))?;
        }
    }
    first.save().context("after bad input")?;
    tell("survives bad messages, arguments and states".into())
}

fn live_through(driver: &mut Driver, source: &str) -> Result<usize> {
    let mut published = 0;
    for index in 0..FRAMES {
        let now_ns = index as i64 * FRAME_NS;
        for packet in samples::of_frame(source, index, now_ns)? {
            let said = driver.feed(&packet, now_ns);
            published += said.with_context(|| format!("given `{}`", packet.topic()))?.len();
        }
    }
    Ok(published)
}

fn survive<T>(outcome: Result<T>) -> Result<()> {
    outcome.map(drop).or_else(|error| error.downcast::<Refusal>().map(drop))
}
