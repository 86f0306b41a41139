//! Whether someone is with the robot, in the states of REP-155.

use attune_protocol::{Engagement, HeadPose};

/// The eyes make up for a head that is off by this much. Each pair is to start, and to go on.
const LOOKING_WITHIN_DEG: [f32; 2] = [25.0, 35.0];
/// About where social distance ends and public distance begins.
const NEAR_WITHIN_M: [f32; 2] = [3.5, 4.2];
/// A look that is shorter than this is a glance in passing.
const GLANCE_S: f32 = 0.25;
const UNTIL_ENGAGED_S: f32 = 0.75;
/// People look away for about this long to think, and are still in the conversation.
const LOOK_AWAY_S: f32 = 1.0;
const UNTIL_DISENGAGED_S: f32 = 2.0;
/// One frame is evidence for no longer than this.
const LONGEST_FRAME_S: f32 = 0.2;

#[derive(Default)]
pub struct Attention {
    was_looking: bool,
    was_near: bool,
}

impl Attention {
    pub fn is_looking(&mut self, head: Option<HeadPose>) -> Option<bool> {
        let off_deg = head.map(|head| head.yaw_deg.hypot(head.pitch_deg))?;
        self.was_looking = off_deg <= LOOKING_WITHIN_DEG[usize::from(self.was_looking)];
        Some(self.was_looking)
    }

    pub fn is_near(&mut self, distance_m: f32) -> bool {
        self.was_near = distance_m <= NEAR_WITHIN_M[usize::from(self.was_near)];
        self.was_near
    }
}

#[derive(Default)]
pub struct Interest {
    state: Engagement,
    attends: Option<bool>,
    /// Since `state` or `attends` last changed.
    steady_s: f32,
}

impl Interest {
    pub fn state(&self) -> Engagement {
        self.state
    }

    /// Gives the new state, if there is one. `attends` is `None` while nothing could tell.
    pub fn follow(&mut self, attends: Option<bool>, elapsed_s: f32) -> Option<Engagement> {
        use Engagement::*;
        let is_steady = std::mem::replace(&mut self.attends, attends) == attends;
        self.steady_s =
            if is_steady { self.steady_s + elapsed_s.min(LONGEST_FRAME_S) } else { 0.0 };
        let (next, after_s) = match (self.state, attends) {
            (Unknown, None) | (Engaged, Some(true)) | (Disengaged, Some(false)) => return None,
            (_, None) => (Unknown, LOOK_AWAY_S),
            (Unknown | Disengaged, Some(true)) => (Engaging, GLANCE_S),
            (Engaging, Some(true)) => (Engaged, UNTIL_ENGAGED_S),
            (Disengaging, Some(true)) => (Engaged, GLANCE_S),
            (Unknown, Some(false)) => (Disengaged, GLANCE_S),
            (Engaging, Some(false)) => (Disengaged, LOOK_AWAY_S),
            (Engaged, Some(false)) => (Disengaging, LOOK_AWAY_S),
            (Disengaging, Some(false)) => (Disengaged, UNTIL_DISENGAGED_S),
        };
        (self.steady_s >= after_s).then(|| {
            (self.state, self.steady_s) = (next, 0.0);
            next
        })
    }
}

#[cfg(test)]
mod tests {
    use Engagement::*;
    use proptest::prelude::*;

    use super::*;

    /// The changes over spells of so many seconds each.
    fn changes(fps: f32, spells: &[(Option<bool>, f32)]) -> Vec<Engagement> {
        let mut interest = Interest::default();
        let frames = spells.iter().flat_map(|(attends, s)| vec![*attends; (s * fps) as usize]);
        frames.filter_map(|attends| interest.follow(attends, 1.0 / fps)).collect()
    }

    #[test]
    fn a_head_on_the_boundary_does_not_flicker() {
        let mut attention = Attention::default();
        let looks = [30.0, 24.0, 26.0, 34.0, 36.0, 26.0].map(|yaw_deg| {
            attention.is_looking(Some(HeadPose { yaw_deg, ..HeadPose::default() })).unwrap()
        });
        assert_eq!(looks, [false, true, true, true, false, false]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_visit_goes_through_every_state_at_any_rate(fps in 5.0..60f32) {
            let visit = [(Some(false), 1.0), (Some(true), 2.0), (Some(false), 4.0), (None, 2.0)];
            let expected = [Disengaged, Engaging, Engaged, Disengaging, Disengaged, Unknown];
            prop_assert_eq!(changes(fps, &visit), expected);
        }

        #[test]
        fn glances_change_nothing(
            fps in 5.0..60f32, lapses in prop::collection::vec((0.0..1f32, 0.2..3f32), 0..20),
        ) {
            for (usual, longest_s, expected) in
                [(true, LOOK_AWAY_S, &[Engaging, Engaged][..]), (false, GLANCE_S, &[Disengaged])]
            {
                let mut spells = vec![(Some(usual), 2.0)];
                for (lapse, between_s) in &lapses {
                    spells.extend([(Some(!usual), lapse * longest_s), (Some(usual), *between_s)]);
                }
                prop_assert_eq!(changes(fps, &spells), expected);
            }
        }
    }
}
