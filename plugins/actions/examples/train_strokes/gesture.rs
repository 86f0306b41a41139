//! Invents one arm's gestures, and the ways in which different people would make them. Places are
//! in arm lengths from the shoulder: x outwards, y up, z forwards.

use glam::{Mat3, Vec3, vec3};

use crate::dice::Dice;

/// Somewhere that the hand goes.
#[derive(Clone, Copy)]
pub struct Stop {
    pub place: Vec3,
    /// How long it takes to get there, against the usual time for that distance.
    pub slowness: f32,
    pub pause: f32,
    /// From 0 for an elbow that hangs to 1 for one that is held out.
    pub swivel: f32,
    /// How far the way there bends from a straight line, in lengths of that way.
    pub bow: Vec3,
}

pub struct Gesture {
    stops: Vec<Stop>,
    pub repeats: bool,
}

impl Gesture {
    pub fn invent(dice: &mut Dice) -> Self {
        let repeats = dice.chance(0.45);
        let (count, size) = match repeats {
            true => (dice.pick(&[2, 2, 2, 2, 2, 3, 4]), dice.between(0.15, 0.7)),
            false => {
                (dice.pick(&[1, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 5]), dice.between(0.4, 1.2))
            }
        };
        // People like to keep to a line or a plane.
        let axes = Vec3::from([(); 3].map(|()| if dice.chance(0.25) { 0.15 } else { 1. }));
        let first = within_reach(dice);
        let stop = |index: usize| Stop {
            place: match index {
                0 => first,
                _ => first + (within_reach(dice) - first) * axes * size.min(1.),
            },
            slowness: dice.factor(0.5) * if repeats { 0.6 } else { 1. },
            pause: if !repeats && dice.chance(0.15) { dice.between(0., 1.) } else { 0. },
            swivel: dice.between(0., 1.).powi(2),
            bow: Vec3::ZERO,
        };
        Self { stops: (0..count).map(stop).collect(), repeats }
    }

    /// As one more person makes it, from rest to rest.
    pub fn vary(&self, dice: &mut Dice) -> Vec<Stop> {
        let liberty = dice.between(0.4, 1.4);
        let (shape, spread) = self.reshaped(liberty, dice);
        let (first, count) = match self.repeats {
            true => (dice.0.usize(..shape.len()), shape.len() as f32 * dice.between(1.8, 4.2)),
            false => (0, shape.len() as f32),
        };
        let (tempo, swivel) = (dice.factor(0.2), dice.normal(0.22));
        let stroke = shape.iter().cycle().skip(first).take((count as usize).min(12)).map(|stop| {
            let hesitation = if dice.chance(0.3) { 0.7 * dice.between(0., 1.).powi(2) } else { 0. };
            Stop {
                place: stop.place + dice.offset(Vec3::splat(0.12 * spread)),
                slowness: stop.slowness * tempo * dice.factor(0.2),
                pause: stop.pause * dice.between(0.3, 1.5)
                    + hesitation * if self.repeats { 0.2 } else { 1. },
                swivel: stop.swivel + swivel + dice.normal(0.08),
                bow: dice.offset(Vec3::splat(0.05 * liberty)),
            }
        });
        let stroke: Vec<_> = stroke.collect();
        let rest = [resting(dice)];
        let mut stops = [&rest, &stroke[..], &rest].concat();
        // The way up and the way down are no part of the gesture, so they vary most.
        for index in [1, stops.len() - 1] {
            stops[index].slowness = dice.factor(0.4);
            stops[index].bow = dice.offset(vec3(0.13, 0.03, 0.1) * liberty)
                + vec3(0.05, 0., 0.25) * dice.between(0., 1.5);
        }
        stops
    }

    /// Moved, resized and bent, with how far the original's stops lie from their centre.
    fn reshaped(&self, liberty: f32, dice: &mut Dice) -> (Vec<Stop>, f32) {
        let (places, count) = (self.stops.iter().map(|it| it.place), self.stops.len() as f32);
        let centre = places.clone().sum::<Vec3>() / count;
        let spread = (places.map(|it| it.distance_squared(centre)).sum::<f32>() / count).sqrt();
        let [x, y, z] = Vec3::AXES.map(|axis| axis + dice.offset(Vec3::splat(0.14 * liberty)));
        let skew = Mat3::from_cols(x, y, z) * (dice.factor(0.42) * 0.86).powf(liberty);
        let leeway = liberty * if self.repeats { 1.4 } else { 1. };
        let moved = centre + dice.offset(vec3(0.12, 0.17, 0.12) * leeway);
        let stop = |stop: &Stop| {
            let slip = dice.offset(Vec3::splat(0.17 * spread * liberty));
            Stop { place: moved + skew * (stop.place - centre + slip), ..*stop }
        };
        (self.stops.iter().map(stop).collect(), spread)
    }
}

fn within_reach(dice: &mut Dice) -> Vec3 {
    let (bearing, height) = (dice.between(-1.1, 1.7), dice.between(-0.65, 0.98));
    let across = (1. - height * height).sqrt();
    vec3(bearing.sin() * across, height, bearing.cos() * across) * dice.between(0.35, 1.)
}

/// Hanging down, or else on a lap or a desk.
fn resting(dice: &mut Dice) -> Stop {
    let usual = if dice.chance(0.1) { vec3(-0.1, -0.65, 0.45) } else { vec3(0.1, -1., 0.08) };
    let place = (usual + dice.offset(Vec3::splat(0.06))).clamp_length_max(dice.between(0.9, 1.));
    Stop { place, slowness: 1., pause: 0., swivel: 0.1, bow: Vec3::ZERO }
}
