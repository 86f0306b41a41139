//! Rectangles, rotated squares and pairing by distance. `y` points down, and pixel `(0, 0)` spans 0 to 1 on each axis.

use attune_protocol::{BoundingBox, FrameInfo};
use glam::{Affine2, Vec2};

pub fn size_px(frame: FrameInfo) -> Vec2 {
    Vec2::new(frame.width as f32, frame.height as f32)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    pub min: Vec2,
    pub max: Vec2,
}

impl Rect {
    pub fn of_size(size: Vec2) -> Self {
        Self { min: Vec2::ZERO, max: size }
    }

    pub fn centred(centre: Vec2, size: Vec2) -> Self {
        Self { min: centre - size / 2.0, max: centre + size / 2.0 }
    }

    pub fn around(points: impl IntoIterator<Item = Vec2>) -> Self {
        let nothing = Self { min: Vec2::INFINITY, max: Vec2::NEG_INFINITY };
        points.into_iter().map(|point| Self { min: point, max: point }).fold(nothing, Self::union)
    }

    pub fn from_box([x0, y0, x1, y1]: BoundingBox, picture: Vec2) -> Self {
        Self { min: Vec2::new(x0, y0), max: Vec2::new(x1, y1) }.scaled(picture)
    }

    /// The part within the picture, from 0 to 1.
    pub fn to_box(self, picture: Vec2) -> BoundingBox {
        let Self { min, max } = self.within(Self::of_size(picture));
        let (min, max) = (min / picture, max / picture);
        [min.x, min.y, max.x, max.y]
    }

    pub fn centre(self) -> Vec2 {
        self.min.midpoint(self.max)
    }

    pub fn size(self) -> Vec2 {
        self.max - self.min
    }

    pub fn area(self) -> f32 {
        self.size().element_product()
    }

    pub fn scaled(self, factors: Vec2) -> Self {
        Self { min: self.min * factors, max: self.max * factors }
    }

    /// The bounds of this rectangle under `map`.
    pub fn transformed(self, map: Affine2) -> Self {
        let Self { min, max } = self;
        Self::around(
            [min, max, min.with_x(max.x), max.with_x(min.x)].map(|at| map.transform_point2(at)),
        )
    }

    pub fn padded(self, margin: f32) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    /// The point of this rectangle that is nearest to `point`.
    pub fn nearest(self, point: Vec2) -> Vec2 {
        point.max(self.min).min(self.max)
    }

    pub fn contains(self, point: Vec2) -> bool {
        self.nearest(point) == point
    }

    /// The part within `other`, which has no area if they are apart.
    pub fn within(self, other: Self) -> Self {
        Self { min: other.nearest(self.min), max: other.nearest(self.max) }
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn share_within(self, other: Self) -> f32 {
        self.within(other).area() / self.area().max(f32::MIN_POSITIVE)
    }

    /// Intersection over union.
    pub fn overlap(self, other: Self) -> f32 {
        let shared = self.within(other).area();
        shared / (self.area() + other.area() - shared).max(f32::MIN_POSITIVE)
    }
}

/// The rotated square of a picture that a network is shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    pub centre: Vec2,
    pub side: f32,
    /// The unit vector along the top of the square.
    pub right: Vec2,
}

impl Region {
    pub fn upright(centre: Vec2, side: f32) -> Self {
        Self { centre, side, right: Vec2::X }
    }

    pub fn covering(rect: Rect) -> Self {
        Self::upright(rect.centre(), rect.size().max_element())
    }

    /// Maps a crop of this region, `crop_side` across, back to the picture.
    pub fn image_from_crop(self, crop_side: f32) -> Affine2 {
        let across = self.right * self.side;
        let corner = self.centre - (across + across.perp()) / 2.0;
        Affine2::from_cols(across / crop_side, across.perp() / crop_side, corner)
    }

    pub fn bounds(self) -> Rect {
        Rect::centred(self.centre, Vec2::splat(self.side * self.right.abs().element_sum()))
    }

    /// How far `other` is from this region in place, size or angle, in sides.
    pub fn distance(self, other: Self) -> f32 {
        let reshaped = (self.right * self.side).distance(other.right * other.side) / 2.0;
        self.centre.distance(other.centre).max(reshaped) / self.side
    }
}

/// Pairs items of two lists, cheapest pair first, each item at most once. `cost` gives `None` for
/// two that cannot be a pair.
pub fn cheapest_pairs<A, B>(
    left: &[A],
    right: &[B],
    cost: impl Fn(&A, &B) -> Option<f32>,
) -> Vec<(usize, usize)> {
    let mut candidates = Vec::new();
    for (i, a) in left.iter().enumerate() {
        candidates.extend(right.iter().enumerate().filter_map(|(j, b)| Some((cost(a, b)?, i, j))));
    }
    candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut pairs: Vec<(usize, usize)> = Vec::new();
    for (_, i, j) in candidates {
        if pairs.iter().all(|pair| pair.0 != i && pair.1 != j) {
            pairs.push((i, j));
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crop_turns_with_its_region() {
        let region = Region { centre: Vec2::new(100.0, 50.0), side: 20.0, right: Vec2::Y };
        let image_from_crop = region.image_from_crop(10.0);
        assert_eq!(image_from_crop.transform_point2(Vec2::ZERO), Vec2::new(110.0, 40.0));
        assert_eq!(image_from_crop.transform_point2(Vec2::splat(5.0)), region.centre);
    }

    #[test]
    fn the_closest_pair_is_made_first() {
        let gap = |a: &f32, b: &f32| Some((a - b).abs()).filter(|gap| *gap < 5.0);
        assert_eq!(cheapest_pairs(&[0.0, 3.0, 50.0], &[2.5, -4.0], gap), [(1, 0), (0, 1)]);
    }
}
