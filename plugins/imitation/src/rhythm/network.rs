//! The temporal and prediction groups (equations 12 to 16), which learn an interval in one shot.

const CELLS: usize = 15;
/// The cells' time constants run geometrically between these, and each cell's width is a share of
/// its constant, so that every period is resolved to the same fraction.
const SHORTEST_S: f64 = 0.35;
const LONGEST_S: f64 = 5.5;
const WIDTH: f64 = 0.13;
const STEP_S: f64 = 0.005;

#[derive(Debug, Default)]
pub struct Network {
    /// When the derivation group last fired, which resets the temporal group.
    reset_s: Option<f64>,
    weights: [f64; CELLS],
    period_s: Option<f64>,
}

impl Network {
    /// The derivation group has fired. Gives the prediction's error as a share of the predicted
    /// period, positive if the event was late, and learns the interval that has just ended.
    pub fn event(&mut self, now_s: f64) -> Option<f64> {
        let interval_s = now_s - self.reset_s.replace(now_s)?;
        let error = self.period_s.map(|period_s| interval_s / period_s - 1.0);
        // Equation 16. Its condition is printed on the temporal group, but only makes sense on the
        // derivation group. After the last cell has faded there is nothing to learn from.
        if (SHORTEST_S..=LONGEST_S).contains(&interval_s) {
            let activity = temporal_activity(interval_s);
            let energy: f64 = activity.iter().map(|cell| cell * cell).sum();
            self.weights = activity.map(|cell| cell / energy);
            self.period_s = self.firing_time_s();
        }
        error
    }

    /// How long after an event the prediction group fires.
    pub fn period_s(&self) -> Option<f64> {
        self.period_s
    }

    /// The prediction group's potential, which rises to about 1 when the next event is due.
    pub fn expectation(&self, now_s: f64) -> f64 {
        self.reset_s.map_or(0.0, |reset_s| self.potential(now_s - reset_s))
    }

    /// Equation 13, between events.
    fn potential(&self, elapsed_s: f64) -> f64 {
        temporal_activity(elapsed_s)
            .iter()
            .zip(self.weights)
            .map(|(cell, weight)| cell * weight)
            .sum()
    }

    /// Equations 14 and 15: the potential turns from rising to falling. The cells that the interval
    /// hardly touched make ripples near zero, which do not count.
    fn firing_time_s(&self) -> Option<f64> {
        let times_s = (0..(2.0 * LONGEST_S / STEP_S) as u32).map(|step| f64::from(step) * STEP_S);
        times_s.into_iter().find(|&time_s| {
            let potential = self.potential(time_s);
            potential > 0.9 && self.potential(time_s + STEP_S) < potential
        })
    }
}

/// Equation 12.
fn temporal_activity(elapsed_s: f64) -> [f64; CELLS] {
    std::array::from_fn(|cell| {
        let constant_s =
            SHORTEST_S * (LONGEST_S / SHORTEST_S).powf(cell as f64 / (CELLS - 1) as f64);
        let variance = (WIDTH * constant_s).powi(2);
        (-(elapsed_s - constant_s).powi(2) / (2.0 * variance)).exp() / constant_s
    })
}
