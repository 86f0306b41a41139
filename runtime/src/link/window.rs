//! What has been sent to another host and not yet acknowledged. Keeping that small is why a slow
//! link lowers the frame rate instead of building a backlog.

use std::collections::VecDeque;

use super::Body;
use crate::bus::Packet;
use crate::clock::MILLISECOND_NS;

pub const MAX_BATCH_BYTES: usize = 64 << 10;
/// On a link slower than this, a second frame in flight would only grow old behind the first.
const QUICK_NS: i64 = 100 * MILLISECOND_NS;

#[derive(Default)]
pub struct Window {
    last_number: u64,
    /// The number and topic of each state message.
    states: VecDeque<(u64, String)>,
    is_slow: bool,
    batch: u64,
    events: Vec<Packet>,
    events_number: Option<u64>,
}

impl Window {
    /// Gives the message its number.
    pub fn note_sent(&mut self, body: &Body, packets: &[Packet]) -> u64 {
        self.last_number += 1;
        match (body, packets) {
            (Body::State, [packet]) => {
                self.states.push_back((self.last_number, packet.topic().into()))
            }
            (Body::Events { .. }, _) => self.events_number = Some(self.last_number),
            _ => {}
        }
        self.last_number
    }

    /// Messages arrive in order, so any earlier one that is still here was lost.
    pub fn note_ack(&mut self, number: u64, round_trip_ns: i64) {
        if self.states.iter().any(|(sent, _)| *sent == number) {
            self.is_slow = round_trip_ns > QUICK_NS;
        }
        self.states.retain(|(sent, _)| *sent > number);
        if self.events_number.take_if(|sent| *sent <= number) == Some(number) {
            self.events.clear();
        }
    }

    pub fn lose_all(&mut self) {
        self.states.clear();
        self.events_number = None;
    }

    pub fn has_room_for(&self, topic: &str) -> bool {
        let in_flight = self.states.iter().filter(|(_, sent)| sent == topic).count();
        in_flight < if self.is_slow { 1 } else { 2 }
    }

    pub fn has_room_for_events(&self) -> bool {
        self.events.is_empty()
    }

    pub fn start_batch(&mut self, events: Vec<Packet>) {
        self.batch += u64::from(!events.is_empty());
        self.events = events;
    }

    /// The batch, if it is new or was lost.
    pub fn batch_to_send(&self) -> Option<(u64, Vec<Packet>)> {
        let is_due = !self.events.is_empty() && self.events_number.is_none();
        is_due.then(|| (self.batch, self.events.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packet(topic: &str) -> Vec<Packet> {
        vec![Packet::encode(topic, &()).unwrap()]
    }

    #[test]
    fn each_topic_has_room_for_two_or_on_a_slow_link_one() {
        let mut window = Window::default();
        let [first, second] = [(); 2].map(|()| window.note_sent(&Body::State, &packet("a")));
        assert!(!window.has_room_for("a") && window.has_room_for("b"));
        window.note_ack(first, 2 * QUICK_NS);
        assert!(!window.has_room_for("a"));
        window.note_ack(second, 2 * QUICK_NS);
        assert!(window.has_room_for("a"));
    }

    #[test]
    fn events_are_sent_again_until_they_themselves_are_acknowledged() {
        let mut window = Window::default();
        window.start_batch(packet("e"));
        let send = |window: &mut Window| {
            let (batch, events) = window.batch_to_send().unwrap();
            assert_eq!(batch, 1);
            window.note_sent(&Body::Events { batch }, &events)
        };
        send(&mut window);
        assert!(window.batch_to_send().is_none());
        let ping = window.note_sent(&Body::Ping, &[]);
        window.note_ack(ping, 0);
        send(&mut window);
        window.lose_all();
        let third_try = send(&mut window);
        window.note_ack(third_try, 0);
        assert!(window.has_room_for_events() && window.batch_to_send().is_none());
    }
}
