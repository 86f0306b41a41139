//! Moves an arm through its stops, and gives what a camera, the pose network and the spotter
//! would make of that.

use attune_actions::strokes::{Arm, STEPS};
use glam::{EulerRot, Quat, Vec2, Vec3, vec2, vec3};

use crate::dice::Dice;
use crate::gesture::{Gesture, Stop};

/// In arm lengths: the spotter sees a movement from this far off its rest.
const AWAY: f32 = 0.3;

/// The hand's way through some stops. Each move begins before the last has ended, as people's do.
struct Course {
    stops: Vec<Stop>,
    /// The middle and the duration of the move to each stop after the first.
    moves: Vec<(f32, f32)>,
    duration: f32,
}

impl Course {
    fn new(stops: Vec<Stop>, overlap: f32) -> Self {
        let (mut moves, mut duration) = (Vec::new(), 0.);
        for pair in stops.windows(2) {
            let time = (0.25 + pair[0].place.distance(pair[1].place).powf(0.6)) * pair[1].slowness;
            moves.push((duration + time / 2., time * overlap));
            duration += time + pair[1].pause;
        }
        Self { stops, moves, duration }
    }

    /// The hand's place and the elbow's swivel.
    fn at(&self, time: f32) -> (Vec3, f32) {
        let Stop { mut place, mut swivel, .. } = self.stops[0];
        for (pair, (middle, duration)) in self.stops.windows(2).zip(&self.moves) {
            let share = ((time - middle) / duration + 0.5).clamp(0., 1.);
            // The profile with the least jerk.
            let done = share.powi(3) * (10. - 15. * share + 6. * share * share);
            let way = pair[1].place - pair[0].place;
            place += way * done + pair[1].bow * way.length() * 4. * done * (1. - done);
            swivel += (pair[1].swivel - pair[0].swivel) * done;
        }
        (place, swivel)
    }

    /// From leaving rest until back, give or take.
    fn spotted(&self, dice: &mut Dice) -> (f32, f32) {
        let mut times = (0..=48).map(|step| self.duration * step as f32 / 48.);
        let is_away = |time: &f32| self.at(*time).0.distance(self.stops[0].place) > AWAY;
        let from = times.find(is_away).unwrap_or(0.);
        let to = times.rfind(is_away).unwrap_or(self.duration);
        let mut margin = || self.duration * dice.between(0., 0.055);
        (from - margin(), to + margin())
    }
}

/// The elbow and the wrist of an arm whose two bones are equally long.
fn joints(hand: Vec3, swivel: f32) -> [Vec3; 2] {
    let (along, wanted) = (hand.normalize_or(Vec3::Z), hand.length());
    // An arm straightens gradually as it nears its full reach.
    let reach = (1.05 * wanted / (1. + wanted.powi(10)).powf(0.1)).clamp(0.25, 0.995);
    let out = vec3(0.15 + 1.2 * swivel, -1., 0.8 * along.y - 0.35).reject_from_normalized(along);
    let elbow = along * reach + out.normalize_or_zero() * (1. - reach * reach).sqrt();
    [elbow / 2., along * reach]
}

pub fn film(gesture: &Gesture, dice: &mut Dice) -> Arm {
    let course = Course::new(gesture.vary(dice), dice.between(1., 1.5));
    let (from, to) = match course.moves[..] {
        // A movement that goes on and on is offered in pieces, which show no rest.
        [_, (from, _), .., (to, _), _] if gesture.repeats && dice.chance(0.15) => (from, to),
        _ => course.spotted(dice),
    };
    let turn = Quat::from_euler(EulerRot::YXZ, dice.normal(0.4), dice.normal(0.15), 0.);
    let (size, perspective) = (dice.between(0.9, 1.12), dice.between(0., 0.25));
    let seen = |joint: Vec3| {
        let turned = turn * joint;
        vec2(turned.x, -turned.y) * size * (1. + perspective * turned.z)
    };
    // Real shoulders move too, so real elbows keep less strictly to their geometry.
    let (elbow_share, elbow_bias) = (dice.between(0.5, 1.15), dice.offset(Vec3::splat(0.08)));
    let [resting_elbow, resting_wrist] = joints(course.stops[0].place, course.stops[0].swivel);
    let (jitter, mut drifts) = (dice.between(0., 0.015), [Vec2::ZERO; 2]);
    let drift = dice.between(0., 0.02);
    std::array::from_fn(|step| {
        let (hand, swivel) = course.at(from + (to - from) * step as f32 / (STEPS - 1) as f32);
        let [elbow, wrist] = joints(hand, swivel);
        let elbow =
            resting_elbow.lerp(elbow, elbow_share) + elbow_bias * wrist.distance(resting_wrist);
        let mut noise = |size: f32| vec2(dice.normal(size), dice.normal(size));
        drifts = drifts.map(|it| it * 0.8 + noise(drift));
        [(elbow, drifts[0]), (wrist, drifts[1])].map(|(at, off)| seen(at) + off + noise(jitter))
    })
}
