//! The gestures that need no teaching. Distances are in torso lengths.

use glam::Vec2;

use crate::figure::Figure;
use crate::skeleton::{ELBOWS, HEAD, SHOULDERS, WRISTS};

pub const RAISE_HAND: &str = "raise_hand";
pub const WAVE: &str = "wave";
/// As in the picture, which is the robot's own left and right.
pub const POINT: [&str; 2] = ["point_left", "point_right"];

/// A wave is looked for in this much of the past.
pub const WAVE_S: f32 = 2.;
const SWING: f32 = 0.1;
const SWINGS: usize = 4;

/// The gesture of someone who keeps still.
pub fn held(figure: &Figure) -> Option<&'static str> {
    let Figure(at) = figure;
    let is_raised = |side: usize| {
        let forearm = at[WRISTS[side]] - at[ELBOWS[side]];
        // A hand on the head or the face is not raised.
        let from_head = at[WRISTS[side]] - at[HEAD];
        from_head.y < 0. && from_head.length() > 0.4 && -forearm.y > 1.5 * forearm.x.abs()
    };
    match pointing(figure) {
        Some(direction) => Some(POINT[usize::from(direction.x > 0.)]),
        None => (is_raised(0) != is_raised(1)).then_some(RAISE_HAND),
    }
}

/// The direction in the picture of one straight arm that is held out to the side.
pub fn pointing(Figure(at): &Figure) -> Option<Vec2> {
    let [left, right] = [0, 1].map(|side| {
        let [shoulder, elbow, wrist] = [SHOULDERS, ELBOWS, WRISTS].map(|pair| at[pair[side]]);
        let is_straight = (elbow - shoulder).angle_to(wrist - elbow).abs() < 30_f32.to_radians();
        let arm = wrist - shoulder;
        (is_straight && arm.length() > 0.65 && arm.x.abs() > arm.y.abs()).then(|| arm.normalize())
    });
    left.xor(right)
}

/// Whether a hand has swung from side to side while it was up. Hands that meet are clapping.
pub fn waves(figures: &[Figure]) -> bool {
    [0, 1].into_iter().any(|side| {
        let is_up = |Figure(at): &&Figure| {
            let wrist = at[WRISTS[side]];
            wrist.y < 0.15
                && wrist.y < at[ELBOWS[side]].y - 0.1
                && at[WRISTS[0]].distance(at[WRISTS[1]]) > 0.7
        };
        let spells = figures.split(|figure| !is_up(&figure));
        spells
            .into_iter()
            .any(|spell| swings(spell.iter().map(|it| it.0[WRISTS[side]].x)) >= SWINGS)
    })
}

fn swings(places: impl Iterator<Item = f32>) -> usize {
    let (mut count, mut heading, mut low, mut high) = (0, 0, f32::INFINITY, f32::NEG_INFINITY);
    for place in places {
        (low, high) = (low.min(place), high.max(place));
        let turn = [(1, place - low), (-1, high - place)];
        if let Some((to, _)) = turn.into_iter().find(|(to, gone)| *to != heading && *gone > SWING) {
            (count, heading, low, high) = (count + 1, to, place, place);
        }
    }
    count
}
