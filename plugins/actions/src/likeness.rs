//! Whether a performance is like what was taught at all. A classifier only says which action is
//! nearest, and with one action known it says so of everything.

use crate::features::{self, squared_distance, unit};
use crate::figure::{ARMS, Figure, LEGS, median, shows_legs};
use crate::skeleton::{ANKLES, ELBOWS, HEAD, HIPS, KNEES, SHOULDERS, Sequence, WRISTS};
use crate::strokes::Strokes;

/// Among the teaching subjects of UTD-MHAD, this keeps all of a new person's performances, and
/// refuses nine in ten of an action that was not taught.
const MOVEMENT_LIMIT: f32 = 0.33;
/// The second nearest demonstration has its say up to this much further than the nearest, or a
/// variant that was shown once, such as with the other hand, would never pass.
const SECOND_OPINION: f32 = 0.1;
/// A right angle and an obtuse one of 135° must not overlap by much.
const POSE_LIMIT_DEG: f32 = 30.;

/// What is compared of one performance.
pub struct Outline {
    strokes: Strokes,
    upper: Path,
    /// Absent if the legs are out of view.
    whole: Option<Path>,
    arm_places: Vec<f32>,
    reversals: Vec<f32>,
    middle: Figure,
}

struct Path {
    course: Vec<f32>,
    headings: Vec<f32>,
}

impl Outline {
    pub fn of(sequence: &Sequence) -> Self {
        let figures = features::figures(sequence);
        let path = |joints: &[usize]| {
            let course = unit(&features::places(&figures, joints.iter().copied()).course());
            Path { course, headings: features::headings(&figures, joints.iter().copied(), 3) }
        };
        let upper = [&[HEAD], &ARMS[..]].concat();
        Self {
            strokes: Strokes::of(sequence),
            upper: path(&upper),
            whole: shows_legs(&sequence.0).then(|| path(&[&upper[..], &LEGS].concat())),
            arm_places: features::places(&figures, ARMS).means(),
            reversals: features::reversals(&figures),
            middle: figures.get(figures.len() / 2).copied().unwrap_or_default(),
        }
    }

    /// Of their shapes, whatever their sizes. The legs' paths count only where both show them.
    fn movement_difference(&self, other: &Self) -> f32 {
        let with_legs = self.whole.as_ref().zip(other.whole.as_ref());
        let (one, another) = with_legs.unwrap_or((&self.upper, &other.upper));
        let paths = 0.5 * squared_distance(&one.course, &another.course)
            + squared_distance(&one.headings, &another.headings)
            + squared_distance(&self.reversals, &other.reversals)
            + 0.1 * squared_distance(&self.arm_places, &other.arm_places);
        // Strokes say nothing of legs or a head, so there the paths must say it all.
        let by_arms = self.strokes.arms_share().min(other.strokes.arms_share());
        let weight = 0.15 + 0.45 * (1. - by_arms / 0.8).max(0.);
        squared_distance(&self.strokes.0, &other.strokes.0) + weight * paths
    }

    /// The largest turn of any limb.
    fn pose_difference_deg(&self, other: &Self) -> f32 {
        let limbs = [
            [SHOULDERS, ELBOWS],
            [ELBOWS, WRISTS],
            [SHOULDERS, HIPS],
            [HIPS, KNEES],
            [KNEES, ANKLES],
        ];
        let seen = if self.whole.is_some() && other.whole.is_some() { 5 } else { 3 };
        let turns = limbs[..seen].iter().flat_map(|[from, to]| {
            [0, 1].map(|side| {
                let [one, other] =
                    [self, other].map(|it| it.middle.0[to[side]] - it.middle.0[from[side]]);
                // The direction of a limb that points at the camera is mostly noise.
                let plainness = (one.length().max(other.length()) / 0.3).min(1.);
                one.perp_dot(other).atan2(one.dot(other)).abs().to_degrees() * plainness
            })
        });
        turns.fold(0., f32::max)
    }
}

/// The demonstrations of one action.
pub struct Likeness {
    pub outlines: Vec<Outline>,
    held: bool,
    limit: f32,
}

impl Likeness {
    pub fn new(outlines: Vec<Outline>, held: bool) -> Self {
        let mut likeness = Self { outlines, held, limit: POSE_LIMIT_DEG };
        if !held {
            // An action whose own demonstrations differ, such as one that repeats, gets more room.
            // Those that differ by more than it could get are variants, and need none.
            let own = likeness.outlines.iter().map(|outline| likeness.difference(outline, 1));
            let own = own.filter(|difference| *difference < 2. * MOVEMENT_LIMIT);
            likeness.limit =
                (1.15 * median(own.collect())).clamp(MOVEMENT_LIMIT, 2. * MOVEMENT_LIMIT);
        }
        likeness
    }

    /// Up to 1, it is this action.
    pub fn strangeness(&self, outline: &Outline) -> f32 {
        self.difference(outline, 0) / self.limit
    }

    /// How many of these would pass for this action.
    pub fn passes(&self, outlines: &[Outline]) -> usize {
        outlines.iter().filter(|outline| self.strangeness(outline) <= 1.).count()
    }

    /// From the nearest demonstrations, after passing over `skip` of them.
    fn difference(&self, outline: &Outline, skip: usize) -> f32 {
        let differ =
            if self.held { Outline::pose_difference_deg } else { Outline::movement_difference };
        let mut differences: Vec<_> =
            self.outlines.iter().map(|own| differ(own, outline)).collect();
        differences.sort_by(f32::total_cmp);
        match differences.get(skip..) {
            Some([nearest, second, ..]) if !self.held => {
                nearest.midpoint(second.min(nearest + SECOND_OPINION))
            }
            Some([nearest, ..]) => *nearest,
            _ => f32::INFINITY,
        }
    }
}
