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
/// The most that a swing rises or falls for its width. A hand wavers as it goes up to throw.
const STEEPEST: f32 = 1.3;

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
        spells.into_iter().any(|spell| swings(spell.iter().map(|it| it.0[WRISTS[side]])) >= SWINGS)
    })
}

fn swings(places: impl Iterator<Item = Vec2>) -> usize {
    let (mut count, mut heading, mut left, mut right) = (0, 0., Vec2::MAX, Vec2::MIN);
    for place in places {
        left = if place.x < left.x { place } else { left };
        right = if place.x > right.x { place } else { right };
        let is_swing = |(to, gone): &(f32, Vec2)| {
            *to != heading && to * gone.x > SWING.max(gone.y.abs() / STEEPEST)
        };
        if let Some((to, _)) = [(1., place - left), (-1., place - right)].into_iter().find(is_swing)
        {
            (count, heading, left, right) = (count + 1, to, place, place);
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hand_that_wavers_on_its_way_up_does_not_swing() {
        let zigzag = |rise: f32| {
            swings((0..6).map(|step| Vec2::new(0.15 * (step % 2) as f32, -rise * step as f32)))
        };
        assert_eq!([0., 0.1, 0.3].map(zigzag), [5, 5, 0]);
    }
}
