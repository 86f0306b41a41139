//! Gathers what several inputs say about the same frame.
//!
//! A frame waits for every input that has been keeping up, until a deadline. An input that misses
//! a deadline is not waited for again until it has made one, so a dead input costs one wait.

use std::collections::VecDeque;

use anyhow::Result;
use attune_protocol::PerFrame;
use attune_protocol::topic::Topic;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::bus::Packet;
use crate::clock::{MILLISECOND_NS, SECOND_NS};

/// How old a slower input's value may be and still stand in for a frame's own.
pub const CARRY_NS: i64 = 500 * MILLISECOND_NS;
/// A picture has no neighbour to borrow a value from, so it waits longer.
const STILL_WAIT_NS: i64 = SECOND_NS;
/// After such a silence any frame is news, even from a source whose clock went back.
const MEMORY_NS: i64 = 2 * SECOND_NS;
const MAX_FRAMES: usize = 64;

type Frame = PerFrame<()>;

pub struct Join {
    inputs: Vec<Input>,
    /// Oldest first. Those that have been handed on stay a while, to recognise late news by.
    frames: VecDeque<Awaited>,
    pub wait_ns: i64,
}

struct Input {
    topic: String,
    /// Whether a message of this input makes its frame one to be joined.
    leads: bool,
    late: bool,
    values: VecDeque<(Frame, Packet)>,
}

struct Awaited {
    frame: Frame,
    deadline_ns: i64,
    handed_on: bool,
}

pub struct Joined {
    pub frame: Frame,
    values: Vec<Packet>,
    silent: Vec<String>,
}

impl Joined {
    /// The input's value for this frame, or a recent one.
    pub fn value<'a, T: Deserialize<'a>>(&'a self, topic: &Topic) -> Result<Option<PerFrame<T>>> {
        let packet = self.values.iter().find(|packet| packet.topic() == topic.name);
        Ok(packet.map(Packet::decode).transpose()?)
    }

    /// Whether this is an input that has said nothing for too long, and may well be dead.
    pub fn lacks(&self, topic: &Topic) -> bool {
        self.silent.contains(&topic.name)
    }
}

impl Join {
    pub fn new(topics: &[String], wait_ns: i64) -> Self {
        let input = |topic: &String| Input {
            topic: topic.clone(),
            leads: true,
            late: false,
            values: VecDeque::new(),
        };
        Self { inputs: topics.iter().map(input).collect(), frames: VecDeque::new(), wait_ns }
    }

    /// Joins only the frames that come on this input.
    pub fn led_by(mut self, topic: &Topic) -> Self {
        self.inputs.iter_mut().for_each(|input| input.leads = input.topic == topic.name);
        self
    }

    pub fn offer(&mut self, packet: Packet, now_ns: i64) -> Result<()> {
        let frame = packet.decode::<PerFrame<IgnoredAny>>()?.with(());
        self.frames.retain(|old| !old.handed_on || now_ns < old.deadline_ns + MEMORY_NS);
        if self.frames.is_empty() {
            self.inputs.iter_mut().for_each(|input| input.forget_after(&frame));
        }
        let Some(input) = self.inputs.iter_mut().find(|input| input.topic == packet.topic()) else {
            return Ok(());
        };
        let known = self.frames.iter().find(|old| is_same(&old.frame, &frame));
        let is_new =
            known.is_none() && self.frames.back().is_none_or(|last| precedes(&last.frame, &frame));
        input.late &= !(is_new || known.is_some_and(|known| now_ns <= known.deadline_ns));
        if is_new && input.leads {
            let deadline_ns =
                now_ns + if frame.footage.still { STILL_WAIT_NS } else { self.wait_ns };
            push_bounded(
                &mut self.frames,
                Awaited { frame: frame.clone(), deadline_ns, handed_on: false },
            );
        }
        push_bounded(&mut input.values, (frame, packet));
        Ok(())
    }

    /// When the next frame can be taken, which may be now.
    pub fn next_due_ns(&self) -> Option<i64> {
        let next = self.frames.iter().find(|awaited| !awaited.handed_on)?;
        let is_complete =
            self.inputs.iter().all(|input| input.late || input.has_reached(&next.frame));
        Some(if is_complete { i64::MIN } else { next.deadline_ns })
    }

    /// The frames that have nothing more to wait for, oldest first.
    pub fn take_due(&mut self, now_ns: i64) -> Vec<Joined> {
        let mut due = Vec::new();
        while self.next_due_ns().is_some_and(|due_ns| due_ns <= now_ns)
            && let Some(next) = self.frames.iter_mut().find(|awaited| !awaited.handed_on)
        {
            next.handed_on = true;
            let mut joined = Joined { frame: next.frame.clone(), values: vec![], silent: vec![] };
            for input in &mut self.inputs {
                input.late |= !input.has_reached(&joined.frame);
                let value = input.value_for(&joined.frame);
                if value.is_none() {
                    joined.silent.push(input.topic.clone());
                }
                joined.values.extend(value);
            }
            due.push(joined);
        }
        due
    }
}

impl Input {
    /// Whether it has spoken of this frame, or skipped it for a later one.
    fn has_reached(&self, frame: &Frame) -> bool {
        self.values.back().is_some_and(|(newest, _)| !precedes(newest, frame))
    }

    /// Also lets go of the values before that one, which no later frame will want.
    fn value_for(&mut self, frame: &Frame) -> Option<Packet> {
        let best = self.values.iter().rposition(|(seen, _)| !precedes(frame, seen))?;
        self.values.drain(..best);
        let (seen, packet) = self.values.front()?;
        let is_recent = frame.captured_ns.saturating_sub(seen.captured_ns) <= CARRY_NS;
        (seen.footage.scene == frame.footage.scene && is_recent).then(|| packet.clone())
    }

    fn forget_after(&mut self, frame: &Frame) {
        self.values.retain(|(seen, _)| !precedes(frame, seen));
    }
}

/// By index, since one frame's time differs a little once it has been to another host and back.
/// The times must still be close, since a source that restarts counts from 0 again.
fn is_same(a: &Frame, b: &Frame) -> bool {
    (a.footage.scene, a.frame.index) == (b.footage.scene, b.frame.index)
        && a.captured_ns.abs_diff(b.captured_ns) < 50 * MILLISECOND_NS.unsigned_abs()
}

fn precedes(a: &Frame, b: &Frame) -> bool {
    !is_same(a, b) && (a.footage.scene, a.captured_ns) < (b.footage.scene, b.captured_ns)
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == MAX_FRAMES {
        queue.pop_front();
    }
    queue.push_back(item);
}

#[cfg(test)]
mod tests {
    use attune_protocol::topic::{bodies, faces};
    use attune_protocol::{Footage, FrameInfo, Version};
    use proptest::prelude::*;

    use super::*;

    const MS: i64 = MILLISECOND_NS;
    const PERIOD_MS: i64 = 100;

    fn join() -> Join {
        Join::new(&[faces("c").name, bodies("c").name], 50 * MS)
    }

    fn offer_frame(join: &mut Join, topic: Topic, index: i64, captured_ms: i64, now_ms: i64) {
        let message = PerFrame {
            v: Version,
            source: "c".into(),
            captured_ns: captured_ms * MS,
            frame: FrameInfo { index: index as u64, width: 1, height: 1 },
            footage: Footage::default(),
            value: index,
        };
        join.offer(Packet::encode(&topic.name, &message).unwrap(), now_ms * MS).unwrap();
    }

    fn offer(join: &mut Join, topic: Topic, index: i64, delay_ms: i64) {
        offer_frame(join, topic, index, index * PERIOD_MS, index * PERIOD_MS + delay_ms);
    }

    /// For each frame: its index, which frame its bodies are from, and whether they are lacking.
    fn due(join: &mut Join, now_ms: i64) -> Vec<(u64, Option<i64>, bool)> {
        let summary = |joined: &Joined| {
            let body = joined.value(&bodies("c")).unwrap().map(|bodies| bodies.value);
            (joined.frame.frame.index, body, joined.lacks(&bodies("c")))
        };
        join.take_due(now_ms * MS).iter().map(summary).collect()
    }

    #[test]
    fn a_dead_input_costs_one_wait_and_is_carried_for_half_a_second() {
        let mut join = join();
        offer(&mut join, faces("c"), 0, 0);
        assert_eq!(due(&mut join, 5), []);
        offer(&mut join, bodies("c"), 0, 5);
        assert_eq!(due(&mut join, 5), [(0, Some(0), false)]);

        offer(&mut join, faces("c"), 1, 0);
        assert_eq!(due(&mut join, 149), []);
        assert_eq!(due(&mut join, 150), [(1, Some(0), false)]);
        for index in 2..8 {
            offer(&mut join, faces("c"), index, 0);
            assert_eq!(
                due(&mut join, index * PERIOD_MS),
                [(index as u64, (index <= 5).then_some(0), index > 5)]
            );
        }

        offer(&mut join, bodies("c"), 7, 5);
        offer(&mut join, faces("c"), 8, 0);
        assert_eq!(due(&mut join, 800), [], "it is waited for again");
    }

    #[test]
    fn a_frame_that_an_input_skipped_gets_the_value_before() {
        let mut join = join();
        for (topic, index) in [(faces("c"), 0), (bodies("c"), 0), (faces("c"), 1), (bodies("c"), 2)]
        {
            offer_frame(&mut join, topic, index, index * 10, 20);
        }
        assert_eq!(due(&mut join, 20), [(0, Some(0), false), (1, Some(0), false)]);
    }

    #[test]
    fn a_source_that_counts_again_or_whose_clock_went_back_is_followed() {
        let mut join = join();
        for (captured_ms, now_ms) in [(9000, 0), (9500, 500), (100, 3000)] {
            offer_frame(&mut join, faces("c"), 0, captured_ms, now_ms);
            assert_eq!(due(&mut join, now_ms), []);
            offer_frame(&mut join, bodies("c"), 0, captured_ms + 1, now_ms);
            assert_eq!(due(&mut join, now_ms), [(0, Some(0), false)]);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_frame_comes_once_in_order_and_never_with_a_later_or_stale_value(
            delays_ms in prop::collection::vec(prop::option::of(0..PERIOD_MS), 1..40)
        ) {
            let (mut join, mut joined) = (join(), Vec::new());
            for (index, delay_ms) in (0..).zip(&delays_ms) {
                offer(&mut join, faces("c"), index, 0);
                for now_ms in 0..PERIOD_MS {
                    if *delay_ms == Some(now_ms) {
                        offer(&mut join, bodies("c"), index, now_ms);
                    }
                    joined.extend(due(&mut join, index * PERIOD_MS + now_ms));
                }
            }
            prop_assert_eq!(joined.len(), delays_ms.len());
            for (expected, (index, body, _)) in (0..).zip(joined) {
                prop_assert_eq!(index as i64, expected);
                prop_assert!(body.is_none_or(|body| (expected - 5..=expected).contains(&body)));
            }
        }
    }
}
