//! What a plugin has declared, and holding it to that.

use anyhow::{Context, Result, bail, ensure};
use attune_models::Picture;
use attune_protocol::topic::{self, ARRIVED, Class, Delivery, LEFT, Topic};
use attune_protocol::{Event, Fields, Image, PerFrame, Value, Version, wire};
use attune_sdk::{Descriptor, Input, Output};

use crate::bus::{Packet, Ports, Role};
use crate::clock::SECOND_NS;

/// Too few for a picture that shows a face, and enough for any list of results.
const MAX_VALUES_NEAR_PIXELS: usize = 1024;
/// `people` must stay within its own limits, whatever is attached to it.
const MAX_FIELDS_BYTES: usize = 32 << 10;
const MAX_RESULT_DEPTH: usize = 16;
const MAX_MESSAGES_A_SECOND: usize = 1000;
const MAX_RESULT_BYTES_A_SECOND: usize = 8 << 20;
/// Raw 1080p at 60 frames a second.
const MAX_BYTES_A_SECOND: usize = 384 << 20;

#[derive(Default)]
pub struct Contract {
    /// With their topics in full.
    pub inputs: Vec<Input>,
    /// Each with the name that it was declared by.
    outputs: Vec<(String, Topic)>,
    source: String,
    /// It takes or makes something that may be sensitive.
    pub sees_pixels: bool,
    role: Role,
    spent: Spent,
}

/// What it has published in the current second of its clock.
#[derive(Default)]
struct Spent {
    second: i64,
    messages: usize,
    bytes: usize,
    result_bytes: usize,
}

impl Contract {
    pub fn new(descriptor: &Descriptor, name: &str, source: &str) -> Result<Self> {
        ensure!(
            topic::is_valid_name(&descriptor.name),
            "its `name` is missing, or is not one word"
        );
        let expand = |topic: &str| topic.replace("{name}", name).replace("{source}", source);
        let inputs = descriptor.inputs.iter();
        let inputs: Vec<_> =
            inputs.map(|input| Input { topic: expand(&input.topic), ..input.clone() }).collect();
        let is_harmless = |input: &Input| own_topic(&input.topic).is_some_and(is_results);
        let takes_pixels = !inputs.iter().all(is_harmless);
        let outputs = descriptor.outputs.iter().map(|output| {
            let topic = declare(expand(&output.topic), output, name, takes_pixels);
            let topic = topic.with_context(|| format!("it cannot declare `{}`", output.topic))?;
            Ok((output.topic.clone(), topic))
        });
        let outputs: Vec<_> = outputs.collect::<Result<_>>()?;
        let sees_pixels = takes_pixels || !outputs.iter().all(|(_, it)| is_results(it.clone()));
        let role = if descriptor.on_demand { Role::Node } else { Role::Tireless };
        Ok(Self {
            inputs,
            outputs,
            source: source.into(),
            sees_pixels,
            role,
            spent: Spent::default(),
        })
    }

    pub fn ports(&self) -> Ports {
        Ports {
            inputs: self.inputs.iter().map(|input| input.topic.clone()).collect(),
            outputs: self.outputs.iter().map(|(_, topic)| topic.clone()).collect(),
            role: self.role,
        }
    }

    /// Both names of each output that `is_wanted` in full.
    pub fn names_of(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let wanted = self.outputs.iter().filter(|(_, topic)| is_wanted(&topic.name));
        wanted.flat_map(|(declared, topic)| [declared.clone(), topic.name.clone()]).collect()
    }

    /// An error says what the plugin did, in words that follow its name.
    pub fn admit(&mut self, name: &str, payload: &[u8], now_ns: i64) -> Result<Packet> {
        let mut outputs = self.outputs.iter();
        let (_, topic) =
            outputs
                .find(|(declared, topic)| declared == name || topic.name == name)
                .with_context(|| format!("published on `{name:.80}`, which it did not declare"))?;
        self.spent.add(topic.class, payload.len(), now_ns)?;
        self.vet(topic, payload, now_ns)
            .with_context(|| format!("published a bad message on `{}`", topic.name))
    }

    fn vet(&self, topic: &Topic, payload: &[u8], now_ns: i64) -> Result<Packet> {
        wire::check(payload, topic.class.size_limit())?;
        if topic.class == Class::Results {
            let values = count_values(&wire::decode(payload)?, 0)?;
            ensure!(
                values <= MAX_VALUES_NEAR_PIXELS || !self.sees_pixels,
                "{values} values may be a picture: send at most {MAX_VALUES_NEAR_PIXELS}, or declare the output as sensitive"
            );
        }
        match topic.name.split_once('/') {
            Some(("frames", _)) => {
                drop(Picture::new(&wire::decode::<PerFrame<Image>>(payload)?.value)?)
            }
            Some(("fields", _)) => {
                ensure!(payload.len() <= MAX_FIELDS_BYTES, "it is over {MAX_FIELDS_BYTES} bytes");
                let Fields { people, .. } = wire::decode(payload)?;
                ensure!(people.iter().all(|it| it.fields.is_map()), "`fields` must be a map");
            }
            Some(("events", kind)) => return self.complete_event(topic, kind, payload, now_ns),
            _ => {}
        }
        Ok(Packet::from_bytes([&wire::subscription(&topic.name), payload].concat().into())?)
    }

    /// Readers of `events/` rely on every key, so those that the plugin left out are filled in.
    fn complete_event(
        &self,
        topic: &Topic,
        kind: &str,
        payload: &[u8],
        now_ns: i64,
    ) -> Result<Packet> {
        let (source, kind) = (self.source.clone(), kind.into());
        let usual = Event { v: Version, source, captured_ns: now_ns, kind, ..Event::default() };
        let (Value::Map(mut fields), Value::Map(mut usual)) =
            (wire::decode(payload)?, attune_sdk::to_value(&usual)?)
        else {
            bail!(wire::WireError::NotAMap);
        };
        usual.retain(|(key, _)| fields.iter().all(|(given, _)| given != key));
        fields.extend(usual);
        let packet = Packet::encode(&topic.name, &Value::Map(fields))?;
        packet.decode::<Event>()?;
        Ok(packet)
    }
}

impl Spent {
    fn add(&mut self, class: Class, bytes: usize, now_ns: i64) -> Result<()> {
        if self.second != now_ns / SECOND_NS {
            *self = Self { second: now_ns / SECOND_NS, ..Self::default() };
        }
        self.messages += 1;
        self.bytes += bytes;
        self.result_bytes += if class == Class::Results { bytes } else { 0 };
        ensure!(
            self.messages <= MAX_MESSAGES_A_SECOND
                && self.bytes <= MAX_BYTES_A_SECOND
                && self.result_bytes <= MAX_RESULT_BYTES_A_SECOND,
            "flooded its outputs with {} messages and {} bytes in a second",
            self.messages,
            self.bytes
        );
        Ok(())
    }
}

fn is_results(topic: Topic) -> bool {
    topic.class == Class::Results
}

/// The topic of this name, if it is in one of attune's own families.
fn own_topic(name: &str) -> Option<Topic> {
    let (_, member) = name.split_once('/')?;
    topic::FAMILIES.iter().map(|family| family(member)).find(|topic| topic.name == name)
}

fn declare(name: String, output: &Output, node: &str, takes_pixels: bool) -> Result<Topic> {
    let is_well_formed = name.len() <= 200 && name.split('/').all(topic::is_valid_name);
    ensure!(is_well_formed, "a topic is words with `/` between them");
    let Some(own) = own_topic(&name) else {
        let unstated = if takes_pixels { Class::Sensitive } else { Class::Results };
        let delivery = output.delivery.unwrap_or(Delivery::State);
        return Ok(Topic { name, delivery, class: output.class.unwrap_or(unstated) });
    };
    match name.split_once('/') {
        Some(
            ("people" | "health" | "history" | "jpeg" | "pushed", _) | ("events", ARRIVED | LEFT),
        ) => bail!("only attune says that"),
        Some(("events", _)) => {}
        _ => ensure!(name.ends_with(&format!("/{node}")), "there it may use only `{{name}}`"),
    }
    ensure!(output.class.is_none_or(|class| class == own.class), "its class is {}", own.class);
    Ok(own)
}

/// Of a results message, with a long text as one value for each byte.
fn count_values(value: &Value, depth: usize) -> Result<usize> {
    ensure!(depth <= MAX_RESULT_DEPTH, "it is nested more than {MAX_RESULT_DEPTH} deep");
    match value {
        Value::Binary(_) => bail!("binary data may be a picture: declare the output as sensitive"),
        Value::Array(items) => items.iter().map(|item| count_values(item, depth + 1)).sum(),
        Value::Map(fields) => fields.iter().map(|(_, it)| count_values(it, depth + 1)).sum(),
        Value::String(text) if text.as_bytes().len() > 64 => Ok(text.as_bytes().len()),
        _ => Ok(1),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn contract(input: &str, output: Output) -> Result<Contract> {
        Contract::new(&Descriptor::new("p", "1").input(input).output(output), "me", "cam")
    }

    fn class(input: &str, output: Output) -> Result<Class> {
        Ok(contract(input, output)?.ports().outputs[0].class)
    }

    #[test]
    fn what_may_have_seen_pixels_is_sensitive_unless_it_says_otherwise() {
        let out = || Output::state("out/{name}");
        for input in ["frames/{source}", "crops/", "landmarks/cam", "anothers/topic"] {
            assert_eq!(class(input, out()).unwrap(), Class::Sensitive, "{input}");
            assert_eq!(class(input, out().results()).unwrap(), Class::Results);
        }
        for input in ["people/{source}", "events/"] {
            assert_eq!(class(input, out()).unwrap(), Class::Results, "{input}");
        }
        assert_eq!(class("people/", Output::state("frames/{name}")).unwrap(), Class::Sensitive);
    }

    #[test]
    fn a_plugin_cannot_speak_for_attune() {
        for topic in ["people/me", "frames/cam", "fields/other", "events/left", "a\0b", "a//b", ""]
        {
            assert!(contract("people/", Output::state(topic)).is_err(), "{topic}");
        }
        assert!(contract("people/", Output::state("frames/{name}").results()).is_err());
    }

    #[test]
    fn no_usual_form_of_a_picture_passes_as_results() {
        let mut contract = contract("frames/cam", Output::state("out").results()).unwrap();
        let mut admit = |value: Value| {
            let payload = wire::encode_payload(&Value::Map(vec![("x".into(), value)])).unwrap();
            contract.admit("out", &payload, 0).is_ok()
        };
        let row = || Value::Array(vec![7.into(); 48]);
        assert!(admit(row()));
        assert!(!admit(Value::Array(vec![row(); 48])));
        assert!(!admit(Value::Binary(vec![7; 9])));
        assert!(!admit("QUJD".repeat(300).into()));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn whatever_is_admitted_can_be_read(rest in prop::collection::vec(any::<u8>(), 0..4)) {
            let mut contract = contract("people/", Output::event("events/wave")).unwrap();
            if let Ok(packet) = contract.admit("events/wave", &[b"\x81\xa5label", &rest[..]].concat(), 5) {
                prop_assert_eq!(packet.decode::<Event>().unwrap().captured_ns, 5);
            }
        }
    }
}
