//! What waits for one reader. It is bounded, so no reader can slow a writer or fill the memory.

use std::collections::VecDeque;

use attune_protocol::topic::Delivery;

use super::Packet;

const MAX_WAITING: usize = 1024;

#[derive(Default)]
pub struct Mailbox {
    waiting: VecDeque<(Packet, Delivery)>,
    pub drops: u64,
}

impl Mailbox {
    pub fn put(&mut self, packet: Packet, delivery: Delivery) {
        let replaced = match delivery {
            Delivery::State => {
                self.waiting.iter().position(|(old, _)| old.topic() == packet.topic())
            }
            Delivery::Event => None,
        };
        if let Some(index) = replaced.or((self.waiting.len() == MAX_WAITING).then_some(0)) {
            self.waiting.remove(index);
            self.drops += 1;
        }
        self.waiting.push_back((packet, delivery));
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Oldest first.
    pub fn take(&mut self, mut chosen: impl FnMut(&Packet, Delivery) -> bool) -> Vec<Packet> {
        let (taken, left): (VecDeque<_>, _) =
            self.waiting.drain(..).partition(|(packet, delivery)| chosen(packet, *delivery));
        self.waiting = left;
        taken.into_iter().map(|(packet, _)| packet).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn after(messages: &[(&str, Delivery)]) -> (Vec<usize>, u64) {
        let mut mailbox = Mailbox::default();
        for (number, (topic, delivery)) in messages.iter().enumerate() {
            mailbox.put(Packet::encode(topic, &number).unwrap(), *delivery);
        }
        (
            mailbox.take(|_, _| true).iter().map(|packet| packet.decode().unwrap()).collect(),
            mailbox.drops,
        )
    }

    #[test]
    fn a_full_mailbox_drops_its_oldest_events() {
        let (read, drops) = after(&[("e", Delivery::Event); MAX_WAITING + 5]);
        assert_eq!((read, drops), ((5..MAX_WAITING + 5).collect(), 5));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_event_and_only_the_newest_state_is_kept_in_order(
            messages in prop::collection::vec(prop::sample::select(
                vec![("a", Delivery::State), ("b", Delivery::State), ("e", Delivery::Event)]
            ), 0..50)
        ) {
            let kept = |&at: &usize| messages[at].0 == "e" || !messages[at + 1..].contains(&messages[at]);
            let expected: Vec<_> = (0..messages.len()).filter(kept).collect();
            let drops = (messages.len() - expected.len()) as u64;
            prop_assert_eq!(after(&messages), (expected, drops));
        }
    }
}
