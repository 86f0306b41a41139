//! The Cholesky factor of a positive definite matrix that gains and loses rows, each in O(n²).

/// The rows of the lower triangle.
#[derive(Default)]
pub struct Cholesky(Vec<Vec<f64>>);

impl Cholesky {
    /// `row` has the new row's entries for the earlier ones. The ridge is added to the diagonal.
    pub fn push(&mut self, row: &[f64], diagonal: f64, ridge: f64) {
        let mut row = self.forward(row);
        let explained: f64 = row.iter().map(|entry| entry * entry).sum();
        row.push(((diagonal - explained).max(0.) + ridge).sqrt());
        self.0.push(row);
    }

    /// Each later row is left one entry too long, and a rotation of two columns clears that entry.
    pub fn remove(&mut self, index: usize) {
        self.0.remove(index);
        let mut rotations: Vec<(f64, f64)> = Vec::new();
        for row in &mut self.0[index..] {
            for (at, (cos, sin)) in (index..).zip(&rotations) {
                (row[at], row[at + 1]) =
                    (cos * row[at] + sin * row[at + 1], cos * row[at + 1] - sin * row[at]);
            }
            let diagonal = index + rotations.len();
            let length = row[diagonal].hypot(row[diagonal + 1]);
            rotations.push((row[diagonal] / length, row[diagonal + 1] / length));
            row.splice(diagonal.., [length]);
        }
    }

    /// The `x` for which `matrix * x = target`.
    pub fn solve(&self, target: &[f64]) -> Vec<f64> {
        let mut solved = self.forward(target);
        for (index, row) in self.0.iter().enumerate().rev() {
            let value = solved[index] / row[index];
            solved.iter_mut().zip(row).for_each(|(rest, entry)| *rest -= entry * value);
            solved[index] = value;
        }
        solved
    }

    fn forward(&self, target: &[f64]) -> Vec<f64> {
        let mut solved: Vec<f64> = Vec::with_capacity(self.0.len() + 1);
        for (wanted, row) in target.iter().zip(&self.0) {
            let known: f64 = row.iter().zip(&solved).map(|(entry, value)| entry * value).sum();
            solved.push((wanted - known) / row[solved.len()]);
        }
        solved
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_solves_its_matrix_whatever_rows_come_and_go() {
        let mut random = fastrand::Rng::with_seed(4);
        let (mut factor, mut points) = (Cholesky::default(), Vec::<f64>::new());
        let kernel = |one: f64, other: f64| (-10. * (one - other).powi(2)).exp();
        for _ in 0..200 {
            if points.is_empty() || random.f32() < 0.6 {
                let new = random.f64();
                factor.push(&Vec::from_iter(points.iter().map(|it| kernel(new, *it))), 1., 0.03);
                points.push(new);
            } else {
                let index = random.usize(..points.len());
                factor.remove(index);
                points.remove(index);
            }
            let solved = factor.solve(&points);
            for (point, own) in points.iter().zip(&solved) {
                let product: f64 =
                    points.iter().zip(&solved).map(|(it, x)| kernel(*point, *it) * x).sum();
                assert!((product + 0.03 * own - point).abs() < 1e-9);
            }
        }
    }
}
