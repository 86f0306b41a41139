//! Decides when and where a detector runs: where something changed that known people do not explain.

use glam::Vec2;
use opencv::core::{self, CMP_GT};
use opencv::imgproc;
use opencv::prelude::*;

use crate::Result;
use crate::camera::THUMBNAIL_PX;
use crate::geometry::{Rect, Region};
use crate::warp::pixels_of;

/// While things keep changing, searches are at most this far apart, so that a newcomer is found
/// and confirmed within half a second.
const BUSY_INTERVAL_S: f32 = 0.41;
/// They grow this far apart while all the change is where known people's own arms would be. A
/// newcomer has to cross other ground to get there.
const FIDGET_INTERVAL_S: f32 = 1.65;
/// The whole picture is searched this often even if nothing changes.
const IDLE_INTERVAL_S: f32 = 4.0;
/// The least time from one search of a large area tile by tile to the next.
const SWEEP_INTERVAL_S: f32 = 1.0;
/// A tile's side, in long sides of the picture.
const TILE_SIDE: f32 = 0.4;
/// The same for combing through a crowd. A face that one size misses, another may find.
const COMB_TILE_SIDES: [f32; 3] = [0.22, 0.27, 0.18];
const TILES_PER_S: f32 = 40.0;

/// What a detector needs of its searches.
#[derive(Clone, Copy)]
pub struct Quarry {
    /// The fewest thumbnail pixels that a newcomer changes.
    pub least_change: i32,
    /// The smallest region worth searching, in long sides of the picture.
    pub least_side: f32,
    /// In a larger region than this, the detector misses people whom the camera resolves well.
    pub sharp_side_px: f32,
}

pub struct Lookout {
    quarry: Quarry,
    /// Each thumbnail pixel as it was when last searched, or last covered by a known person.
    explained: Mat,
    known_before: Vec<Rect>,
    changed: Mat,
    since_search_s: f32,
    fidget_wait_s: f32,
    since_sweep_s: f32,
    until_whole_s: f32,
    until_comb_s: f32,
    combs: usize,
    retry_s: f32,
    /// Change that has been searched only from afar.
    unswept: Option<Rect>,
    tiles: Vec<Region>,
}

impl Lookout {
    pub fn new(quarry: Quarry) -> Self {
        Self {
            quarry,
            explained: Mat::default(),
            known_before: Vec::new(),
            changed: Mat::default(),
            since_search_s: 0.0,
            fidget_wait_s: 0.0,
            since_sweep_s: SWEEP_INTERVAL_S,
            until_comb_s: 0.0,
            combs: 0,
            until_whole_s: IDLE_INTERVAL_S,
            retry_s: BUSY_INTERVAL_S / 2.0,
            unswept: None,
            tiles: Vec::new(),
        }
    }

    /// Someone was lost: the whole picture is searched at the next call.
    pub fn search_now(&mut self) {
        self.until_whole_s = 0.0;
    }

    /// The last search left a doubt. The wait doubles each time until something changes, so that
    /// furniture that looks like a person costs little.
    pub fn search_again(&mut self) {
        self.retry_s = (self.retry_s * 2.0).min(IDLE_INTERVAL_S);
        self.until_whole_s = self.until_whole_s.min(self.retry_s);
    }

    /// There is a distant crowd: every so often, all of a large picture is searched in small tiles.
    pub fn comb(&mut self, picture_px: Vec2) {
        let whole = Rect::of_size(picture_px);
        if self.until_comb_s <= 0.0 && self.is_blurred(whole, picture_px) {
            let side =
                COMB_TILE_SIDES[self.combs % COMB_TILE_SIDES.len()] * picture_px.max_element();
            // The detector is weak at the rim of its view, so the tiles overhang the picture.
            self.tiles.extend(tiles(whole.padded(0.12 * side), side));
            (self.until_comb_s, self.combs) = (IDLE_INTERVAL_S, self.combs + 1);
        }
    }

    /// The tiles that later frames would have searched.
    pub fn take_tiles(&mut self) -> Vec<Region> {
        std::mem::take(&mut self.tiles)
    }

    /// The regions to search in this frame: usually none. `known` is where known people are, and
    /// `reaches` is where else they may cause change.
    pub fn searches(
        &mut self,
        thumbnail: &Mat,
        picture_px: Vec2,
        known: Vec<Rect>,
        reaches: &[Rect],
        elapsed_s: f32,
    ) -> Result<Vec<Region>> {
        let whole = Rect::of_size(picture_px);
        if self.explained.empty() {
            thumbnail.copy_to(&mut self.explained)?;
            let tiles = if self.is_blurred(whole, picture_px) {
                tiles(whole, TILE_SIDE * picture_px.max_element())
            } else {
                Vec::new()
            };
            return Ok([Region::covering(whole)].into_iter().chain(tiles).collect());
        }
        self.since_search_s += elapsed_s;
        self.since_sweep_s += elapsed_s;
        self.until_whole_s -= elapsed_s;
        self.until_comb_s -= elapsed_s;
        self.explain(thumbnail, picture_px, known)?;

        let whole_is_due = self.until_whole_s <= 0.0;
        let may_search = whole_is_due || self.since_search_s + elapsed_s > BUSY_INTERVAL_S;
        let mut change = if may_search { self.unexplained(thumbnail, picture_px)? } else { None };
        if change.is_some() && !whole_is_due && self.is_all_within(reaches, picture_px)? {
            if self.since_search_s < self.fidget_wait_s {
                change = None;
            } else {
                self.fidget_wait_s =
                    (2.0 * self.fidget_wait_s.max(BUSY_INTERVAL_S)).min(FIDGET_INTERVAL_S);
            }
        } else if may_search && change.is_none() && self.since_search_s > self.fidget_wait_s {
            self.fidget_wait_s = 0.0;
        }
        let area = if whole_is_due { Some(whole) } else { change };
        let region = area.map(|area| self.region_for(area, picture_px));
        if let Some(region) = region {
            if region.side >= picture_px.max_element() {
                self.until_whole_s = IDLE_INTERVAL_S;
            }
            self.since_search_s = 0.0;
            thumbnail.copy_to(&mut self.explained)?;
        }
        if let Some(change) = change {
            self.retry_s = BUSY_INTERVAL_S / 2.0;
            if self.is_blurred(change, picture_px) {
                self.unswept = Some(self.unswept.map_or(change, |unswept| unswept.union(change)));
            }
        }
        Ok(region.into_iter().chain(self.sweep(picture_px, elapsed_s)).collect())
    }

    /// Accepts whatever shows where known people are, or have just been.
    fn explain(&mut self, thumbnail: &Mat, picture_px: Vec2, known: Vec<Rect>) -> Result<()> {
        for rect in known.iter().chain(&self.known_before) {
            let part = thumbnail_part(*rect, picture_px);
            thumbnail.roi(part)?.copy_to(&mut self.explained.roi_mut(part)?)?;
        }
        self.known_before = known;
        Ok(())
    }

    fn unexplained(&mut self, thumbnail: &Mat, picture_px: Vec2) -> Result<Option<Rect>> {
        mark_changes(thumbnail, &self.explained, &mut self.changed)?;
        if core::count_non_zero(&self.changed)? < self.quarry.least_change {
            return Ok(None);
        }
        Ok(Some(picture_part(imgproc::bounding_rect(&self.changed)?, picture_px)))
    }

    /// Whether what `unexplained` last found lies in these parts of the picture.
    fn is_all_within(&mut self, parts: &[Rect], picture_px: Vec2) -> Result<bool> {
        for part in parts {
            self.changed.roi_mut(thumbnail_part(*part, picture_px))?.set_to_def(&0.0)?;
        }
        Ok(core::count_non_zero(&self.changed)? < self.quarry.least_change)
    }

    /// A square with room around `area`, showing as much of the picture as it can.
    fn region_for(&self, area: Rect, picture_px: Vec2) -> Region {
        let long_px = picture_px.max_element();
        let side =
            (1.5 * area.size().max_element()).clamp(self.quarry.least_side * long_px, long_px);
        let centres = Rect::centred(picture_px / 2.0, (picture_px - side).max(Vec2::ZERO));
        Region::upright(centres.nearest(area.centre()), side)
    }

    fn is_blurred(&self, area: Rect, picture_px: Vec2) -> bool {
        self.region_for(area, picture_px).side > self.quarry.sharp_side_px
    }

    /// This frame's share of the tiles, so that no one frame is held up by all of them.
    fn sweep(&mut self, picture_px: Vec2, elapsed_s: f32) -> Vec<Region> {
        if self.tiles.is_empty()
            && self.since_sweep_s >= SWEEP_INTERVAL_S
            && let Some(area) = self.unswept.take()
        {
            (self.tiles, self.since_sweep_s) =
                (tiles(area, TILE_SIDE * picture_px.max_element()), 0.0);
        }
        let share = (elapsed_s * TILES_PER_S).ceil() as usize;
        self.tiles.split_off(self.tiles.len().saturating_sub(share))
    }
}

/// Makes `changed` a mask of where two thumbnails differ by more than noise.
pub fn mark_changes(now: &Mat, before: &Mat, changed: &mut Mat) -> opencv::Result<()> {
    // Contrast falls with the light.
    let least_difference = (0.1 * core::mean_def(now)?[0]).max(4.0);
    let mut difference = Mat::default();
    core::absdiff(now, before, &mut difference)?;
    core::compare(&difference, &least_difference, changed, CMP_GT)
}

pub fn thumbnail_part(of_picture: Rect, picture_px: Vec2) -> core::Rect {
    pixels_of(of_picture.scaled(THUMBNAIL_PX / picture_px), Rect::of_size(THUMBNAIL_PX))
}

pub fn picture_part(of_thumbnail: core::Rect, picture_px: Vec2) -> Rect {
    let corners =
        [of_thumbnail.tl(), of_thumbnail.br()].map(|at| Vec2::new(at.x as f32, at.y as f32));
    Rect::around(corners).scaled(picture_px / THUMBNAIL_PX)
}

/// They overlap by a quarter, so that whoever is too small for the whole view fits in one of them.
fn tiles(area: Rect, side: f32) -> Vec<Region> {
    let centres = Rect::centred(area.centre(), (area.size() - side).max(Vec2::ZERO));
    let steps = (centres.size() / (0.76 * side)).ceil();
    let tile = |column: u32, row: u32| {
        let along = Vec2::new(column as f32, row as f32) / steps.max(Vec2::ONE);
        Region::upright(centres.min + along * centres.size(), side)
    };
    (0..=steps.y as u32)
        .flat_map(|row| (0..=steps.x as u32).map(move |column| tile(column, row)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::camera::THUMBNAIL;

    const PICTURE_PX: Vec2 = Vec2::new(960.0, 640.0);
    const QUARRY: Quarry = Quarry { least_change: 4, least_side: 0.4, sharp_side_px: 1000.0 };

    /// The searches in three seconds at 10 fps, after the first, while a patch flickers.
    fn searches(patch: Rect, known: &[Rect], reaches: &[Rect]) -> Vec<Region> {
        let mut lookout = Lookout::new(QUARRY);
        let [x0, y0, x1, y1] =
            [patch.min.x, patch.min.y, patch.max.x, patch.max.y].map(|v| v as i32 / 10);
        let search = |frame: u32| {
            let mut thumbnail =
                Mat::new_size_with_default(THUMBNAIL, core::CV_32F, 100.0.into()).unwrap();
            let mut part = thumbnail.roi_mut(core::Rect::new(x0, y0, x1 - x0, y1 - y0)).unwrap();
            part.set_to_def(&f64::from(frame * 50 % 250)).unwrap();
            lookout.searches(&thumbnail, PICTURE_PX, known.to_vec(), reaches, 0.1).unwrap()
        };
        (0..30).flat_map(search).skip(1).collect()
    }

    #[test]
    fn only_change_that_nobody_explains_is_searched() {
        let patch = Rect::centred(Vec2::new(800.0, 100.0), Vec2::splat(100.0));
        assert_eq!(searches(patch, &[patch], &[]), []);
        assert_eq!(searches(patch, &[], &[patch]).len(), 2);

        let regions = searches(patch, &[], &[]);
        assert_eq!(regions.len(), 7);
        for region in regions {
            assert!(region.side < PICTURE_PX.x / 2.0 && patch.share_within(region.bounds()) == 1.0);
        }
    }
}
