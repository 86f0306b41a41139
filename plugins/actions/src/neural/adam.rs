//! Adam, with decoupled weight decay.

use ndarray::{Array2, Zip};

const DECAYS: [f32; 2] = [0.9, 0.999];
const WEIGHT_DECAY: f32 = 0.05;

#[derive(Default)]
pub struct Adam {
    /// The running means of each parameter's gradient and of its square.
    moments: Vec<[Array2<f32>; 2]>,
    steps: i32,
}

impl Adam {
    /// The parameters must come in the same order each time.
    pub fn step<'a>(
        &mut self,
        parameters: impl Iterator<Item = &'a mut Array2<f32>>,
        gradients: &[Array2<f32>],
        rate: f32,
    ) {
        if self.moments.is_empty() {
            let zeros = |like: &Array2<f32>| [(); 2].map(|()| Array2::zeros(like.dim()));
            self.moments = gradients.iter().map(zeros).collect();
        }
        self.steps += 1;
        let unbias = DECAYS.map(|decay| 1.0 / (1.0 - decay.powi(self.steps)));
        for ((values, gradient), [means, squares]) in
            parameters.zip(gradients).zip(&mut self.moments)
        {
            let each = Zip::from(values).and(gradient).and(means).and(squares);
            each.for_each(|value, gradient, mean, square| {
                *mean += (1.0 - DECAYS[0]) * (gradient - *mean);
                *square += (1.0 - DECAYS[1]) * (gradient * gradient - *square);
                let direction = *mean * unbias[0] / ((*square * unbias[1]).sqrt() + 1e-8);
                *value -= rate * (direction + WEIGHT_DECAY * *value);
            });
        }
    }
}
