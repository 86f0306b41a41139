//! Decides what to say and when: one thing at a time, in order, and only while it is still true.

use std::collections::{HashMap, VecDeque};

use attune_sdk::protocol::Event;
use attune_sdk::protocol::topic::{ACTION, ARRIVED, EMOTION, LEFT, RECOGNIZED};

use crate::reactions::{Line, Reactions};
use crate::{SECOND_NS, nanoseconds};

/// A child no longer connects an answer to what they did longer ago than this.
const PATIENCE_NS: i64 = 6 * SECOND_NS;
/// How fast a phrase is taken to be spoken, since it may be the robot that voices it.
const LETTERS_PER_S: f32 = 16.0;

#[derive(Debug)]
pub struct Utterance {
    pub trigger: String,
    pub person: Option<String>,
    pub line: Line,
}

struct Cue {
    event: Event,
    since_ns: i64,
}

/// The last use of one heading.
struct Spoken {
    at_ns: i64,
    line: Line,
}

pub struct Conversation {
    pub reactions: Reactions,
    cues: VecDeque<Cue>,
    names: HashMap<String, String>,
    spoken: HashMap<String, Spoken>,
    quiet_until_ns: i64,
    random: fastrand::Rng,
}

impl Conversation {
    pub fn new(reactions: Reactions, seed: u64) -> Self {
        let (cues, names, spoken) = Default::default();
        let random = fastrand::Rng::with_seed(seed);
        Self { reactions, cues, names, spoken, quiet_until_ns: i64::MIN, random }
    }

    /// Starts over, with a welcome.
    pub fn begin(&mut self, now_ns: i64) {
        let event = Event { kind: "welcome".into(), ..Event::default() };
        self.cues = [Cue { event, since_ns: now_ns }].into();
    }

    pub fn hear(&mut self, event: &Event, now_ns: i64) {
        match (event.kind.as_str(), &event.person, &event.label) {
            (LEFT, Some(person), _) => drop(self.names.remove(person)),
            (RECOGNIZED, Some(person), Some(name)) => {
                self.names.insert(person.clone(), name.clone());
            }
            (ARRIVED | EMOTION | ACTION, ..) => {}
            _ => return,
        }
        let is_outdated = |old: &Event| {
            old.person == event.person && (old.kind == event.kind || event.kind == LEFT)
        };
        self.cues.retain(|cue| !is_outdated(&cue.event) && now_ns - cue.since_ns <= PATIENCE_NS);
        self.cues.push_back(Cue { event: event.clone(), since_ns: now_ns });
    }

    /// A sound is still playing, and the pause is yet to come.
    pub fn hold(&mut self, now_ns: i64) {
        self.quiet_until_ns = self.quiet_until_ns.max(now_ns + nanoseconds(self.reactions.pause_s));
    }

    pub fn next(&mut self, now_ns: i64) -> Option<Utterance> {
        while now_ns >= self.quiet_until_ns {
            let Cue { event, since_ns } = self.cues.pop_front()?;
            if now_ns - since_ns <= PATIENCE_NS
                && let Some(utterance) = self.answer(event, now_ns)
            {
                let letters = match &utterance.line {
                    Line::Say(phrase) => phrase.chars().count(),
                    Line::Play(_) => LETTERS_PER_S as usize,
                };
                self.hold(now_ns + nanoseconds(letters as f32 / LETTERS_PER_S));
                return Some(utterance);
            }
        }
        None
    }

    fn answer(&mut self, event: Event, now_ns: i64) -> Option<Utterance> {
        let label = event.label.as_deref().unwrap_or_default();
        let trigger = match event.kind.as_str() {
            kind @ (EMOTION | ACTION) => format!("{kind}.{label}"),
            kind => kind.into(),
        };
        let (heading, reaction) = self.reactions.to(&trigger)?;
        let last = self.spoken.get(heading);
        if last.is_some_and(|last| now_ns - last.at_ns < nanoseconds(reaction.cooldown_s)) {
            return None;
        }
        let name = event.person.as_ref().and_then(|person| self.names.get(person));
        let fits = |line: &&Line| {
            name.is_some() || !matches!(line, Line::Say(phrase) if phrase.contains("{name}"))
        };
        let (repeats, fresh): (Vec<_>, Vec<_>) = (reaction.lines.iter().filter(fits))
            .partition(|line| last.is_some_and(|last| last.line == **line));
        let line = self.random.choice(if fresh.is_empty() { repeats } else { fresh })?;
        self.spoken.insert(heading.clone(), Spoken { at_ns: now_ns, line: line.clone() });
        let line = match line {
            Line::Say(phrase) => {
                // Piece by piece, so that nothing in a name or a label is itself filled in.
                let action = label.replace('_', " ");
                let pieces = phrase.split("{name}").map(|it| it.replace("{action}", &action));
                Line::Say(pieces.collect::<Vec<_>>().join(name.map_or("", String::as_str)))
            }
            sound => sound.clone(),
        };
        Some(Utterance { trigger, person: event.person, line })
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;

    use super::*;

    const TENTH_NS: i64 = SECOND_NS / 10;

    /// Each event is its tenth of a second, its kind and its label.
    fn said(reactions: Reactions, events: &[(i64, &str, &str)]) -> Vec<(i64, String, String)> {
        let (mut conversation, mut said) = (Conversation::new(reactions, 1), Vec::new());
        conversation.begin(0);
        for tenth in 0..1000 {
            for &(_, kind, label) in events.iter().filter(|event| event.0 == tenth) {
                let (kind, person, label) = (kind.into(), Some("p".into()), Some(label.into()));
                conversation
                    .hear(&Event { kind, person, label, ..Event::default() }, tenth * TENTH_NS);
            }
            if let Some(Utterance { trigger, line: Line::Say(phrase), .. }) =
                conversation.next(tenth * TENTH_NS)
            {
                said.push((tenth, trigger, phrase));
            }
        }
        said
    }

    fn triggers(events: &[(i64, &str, &str)]) -> Vec<String> {
        said(Reactions::built_in().unwrap(), events).into_iter().map(|it| it.1).collect()
    }

    #[test]
    fn what_stopped_being_true_while_it_talked_is_not_said() {
        let events = [(1, ARRIVED, ""), (2, EMOTION, "sad"), (3, EMOTION, "happy")];
        assert_eq!(triggers(&events), ["welcome", "arrived", "emotion.happy"]);
        assert_eq!(triggers(&[events[0], events[1], (3, LEFT, "")]), ["welcome"]);
    }

    #[test]
    fn a_name_is_said_as_it_is_and_only_when_it_is_known() {
        let text = "[action.other]\nsay = '{name} did {action}'\ncooldown_s = 0";
        let events = [(1, ACTION, "a"), (50, RECOGNIZED, "{action}"), (51, ACTION, "{name}_b")];
        let said = said(Reactions::parse(text, Path::new("")).unwrap(), &events);
        assert_eq!(said, [(51, "action.{name}_b".into(), "{action} did {name} b".into())]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn it_never_talks_over_itself_repeats_itself_or_cuts_a_cooldown_short(
            emotions in prop::collection::vec(
                (0..900i64, Just(EMOTION), prop::sample::select(&["happy", "sad", "angry"][..])),
                1..80,
            )
        ) {
            let said = said(Reactions::built_in().unwrap(), &emotions);
            prop_assert!(said.len() > 1);
            for (at, (tenth, trigger, phrase)) in said.iter().enumerate() {
                let ends = *tenth as f32 + 10.0 * phrase.len() as f32 / LETTERS_PER_S;
                prop_assert!(said.get(at + 1).is_none_or(|next| next.0 as f32 >= ends));
                let again = said[at + 1..].iter().find(|later| later.1 == *trigger);
                prop_assert!(again.is_none_or(|again| again.0 - tenth >= 100 && again.2 != *phrase));
            }
        }
    }
}
