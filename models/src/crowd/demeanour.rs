//! How one person has been behaving, and which changes in that are worth an event.

use attune_protocol::Person;
use attune_protocol::topic::{ACTION, EMOTION, ENGAGEMENT};

use super::engagement::{Attention, Interest};
use super::mood::Mood;

/// An event about someone who is present.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub kind: &'static str,
    pub person: String,
    pub label: String,
}

/// What is known of a frame besides the person's own description.
#[derive(Clone, Copy)]
pub struct Moment {
    pub elapsed_s: f32,
    pub distance_m: f32,
    pub faces_are_watched: bool,
    /// The capture time of the frame that the emotions were read on.
    pub emotions_ns: Option<i64>,
}

#[derive(Default)]
pub struct Demeanour {
    attention: Attention,
    interest: Interest,
    mood: Mood,
    gesture: Option<String>,
}

impl Demeanour {
    /// Fills in the parts of `person` that depend on their past.
    pub fn follow(&mut self, person: &mut Person, moment: Moment) -> Vec<Change> {
        let face = person.face.as_ref();
        person.looking_at_robot = self.attention.is_looking(face.and_then(|face| face.head));
        // Someone who shows no face to a working perceiver has turned away, or is far off.
        let attends =
            self.attention.is_near(moment.distance_m) & (person.looking_at_robot == Some(true));
        let engagement =
            self.interest.follow(moment.faces_are_watched.then_some(attends), moment.elapsed_s);
        person.engagement = self.interest.state();

        let emotion = face.and_then(|face| face.emotion.as_ref());
        let emotion = self.mood.follow(moment.emotions_ns.zip(emotion));

        let gesture = person.action.as_ref().map(|action| action.label.clone());
        let before = std::mem::replace(&mut self.gesture, gesture.clone());
        let labels = [
            (ENGAGEMENT, engagement.map(|state| state.to_string())),
            (EMOTION, emotion.map(|label| label.to_string())),
            (ACTION, gesture.filter(|_| self.gesture != before)),
        ];
        let change = |(kind, label): (_, Option<_>)| {
            Some(Change { kind, person: person.id.clone(), label: label? })
        };
        labels.into_iter().filter_map(change).collect()
    }
}
