//! Vision and memory, on made-up scenes.

#![cfg(test)]

use attune_imitation::categories::{Categories, Categorisation, Likeness};
use attune_imitation::decision::ShortTermMemory;
use attune_imitation::game::{Game, Phase};
use attune_imitation::memory::{Impression, Memory};
use attune_imitation::partner::{Camera, Placement, empty_room};
use attune_imitation::vision::{Features, HEIGHT, WIDTH};
use attune_imitation::{Packed, Preset, Settings, Signatures};
use fastrand::Rng;
use ndarray::Array2;
use opencv::core::{self as cv, Mat, Point, Rect, Scalar};
use opencv::imgproc;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn wall() -> Mat {
    Mat::new_rows_cols_with_default(HEIGHT, WIDTH, cv::CV_8U, Scalar::all(120.0)).unwrap()
}

/// A small pattern of blocks, different for each seed.
fn emblem(seed: u64, corner: Point) -> Mat {
    let (mut picture, mut random) = (wall(), Rng::with_seed(seed));
    for _ in 0..25 {
        let [x, y, width, height] = [0..40, 0..40, 3..20, 3..20].map(|range| random.i32(range));
        let block = Rect::new(corner.x + x, corner.y + y, width, height);
        let shade = Scalar::all(255.0 * random.f64());
        imgproc::rectangle(&mut picture, block, shade, imgproc::FILLED, imgproc::LINE_8, 0)
            .unwrap();
    }
    picture
}

fn every_recipe() -> impl Iterator<Item = Settings> {
    [Preset::Default, Preset::Paper].into_iter().flat_map(|preset| {
        [Features::LogPolar, Features::Gabor, Features::Both].map(|features| Settings {
            preset,
            features,
            ..Settings::default()
        })
    })
}

#[test]
fn the_papers_preset_has_the_papers_sizes() {
    let room = empty_room(&mut Rng::with_seed(1)).unwrap();
    let sizes = every_recipe().skip(3).map(|it| it.vision().look(&room).unwrap().signatures.dim());
    assert_eq!(Vec::from_iter(sizes), [(30, 1024), (30, 48), (30, 1072)]);
}

#[test]
fn what_moves_keeps_its_signatures() {
    for settings in every_recipe() {
        let look = |seed, x, y| settings.vision().look(&emblem(seed, Point::new(x, y))).unwrap();
        let (here, there, other) = (look(1, 60, 60), look(1, 124, 68), look(2, 60, 60));
        assert_eq!(here.points[0] + Point::new(64, 8), there.points[0]);
        let first = here.signatures.row(0);
        assert!(first.dot(&there.signatures.row(0)) > 0.9999, "{settings:?}");
        assert!(first.dot(&other.signatures.row(0)) < 0.999, "{settings:?}");
    }
}

#[test]
fn a_blank_frame_has_no_points_and_breaks_nothing() {
    for settings in every_recipe() {
        let (vision, mut memory) = (settings.vision(), settings.empty_memory());
        let blank = vision.look(&wall()).unwrap();
        assert!(blank.points.is_empty());
        for expression in [None, Some("a"), Some("b")] {
            memory.learn(&blank.signatures, expression).unwrap();
        }
        assert_eq!(memory.recall(&blank.signatures).unwrap().scores.len(), 0);
    }
}

fn random_signatures(random: &mut Rng, rows: usize) -> Signatures {
    Array2::from_shape_simple_fn((rows, 256), || if random.bool() { 0.0625 } else { -0.0625 })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(16) })]

    #[test]
    fn no_point_is_chosen_where_another_inhibits_it(seed: u64) {
        let vision = Settings::default().vision();
        let points = vision.look(&empty_room(&mut Rng::with_seed(seed)).unwrap()).unwrap().points;
        prop_assert!(points.len() > 1);
        for (index, point) in points.iter().enumerate() {
            let radius = vision.focus.inhibition_radius_px as f64;
            prop_assert!(points[..index].iter().all(|earlier| (*earlier - *point).norm() > radius));
        }
    }

    #[test]
    fn a_full_categoriser_learns_the_new_and_keeps_the_used(seed: u64, is_cosine: bool) {
        let likeness = if is_cosine { Likeness::Cosine } else { Likeness::Manhattan };
        let settings = Categorisation { likeness, vigilance: 0.95, plasticity: 0.1, capacity: 20 };
        let (mut categories, mut random) = (Categories::new(settings), Rng::with_seed(seed));
        let regular = random_signatures(&mut random, 5);
        categories.learn(&regular).unwrap();
        for _ in 0..20 {
            prop_assert!(categories.learn(&regular).unwrap().recruited.is_empty());
            let novel = random_signatures(&mut random, 5);
            prop_assert_eq!(categories.learn(&novel).unwrap().recruited.len(), 5);
            prop_assert_eq!(categories.winners(&novel).unwrap().len(), 5);
        }
        prop_assert_eq!(categories.count(), 20);
    }

    #[test]
    fn packing_loses_at_most_half_a_step(values in prop::collection::vec(-9.0..9.0f32, 12)) {
        let matrix = Array2::from_shape_vec((3, 4), values).unwrap();
        let packed = Packed::new(&matrix);
        let errors = packed.unpack().unwrap() - matrix;
        prop_assert!(errors.iter().all(|error| f64::from(error.abs()) <= packed.step * 0.501));
    }
}

/// Shows emblems and empty rooms to a memory, each time in another place.
struct Teacher {
    settings: Settings,
    camera: Camera,
    random: Rng,
}

impl Teacher {
    fn new(settings: Settings) -> Self {
        let camera = Camera::new(1.0, Rng::with_seed(1)).unwrap();
        Self { settings, camera, random: Rng::with_seed(2) }
    }

    fn view(&mut self, emblem_seed: Option<u64>) -> Signatures {
        let picture = match emblem_seed {
            Some(seed) => emblem(seed, Point::new(100, 70)),
            None => empty_room(&mut self.random).unwrap(),
        };
        let frame = self.camera.film(&picture, Placement::random(&mut self.random)).unwrap();
        self.settings.vision().look(&frame).unwrap().signatures
    }

    fn teach(&mut self, memory: &mut Memory, lessons: &[(Option<u64>, Option<&str>)]) {
        for (seed, expression) in lessons.iter().cycle().take(12 * lessons.len()) {
            memory.learn(&self.view(*seed), *expression).unwrap();
        }
    }

    fn ask(&mut self, memory: &mut Memory, seed: Option<u64>) -> (Option<String>, Option<bool>) {
        let impression = memory.recall(&self.view(seed)).unwrap();
        let recognition = ShortTermMemory::default().decide(0.0, impression);
        (recognition.expression, recognition.face)
    }
}

#[test]
fn a_full_memory_goes_on_learning_and_keeps_earlier_partners() {
    let settings = Settings { categories: 60, episodes: 16, ..Settings::default() };
    let (mut memory, mut teacher) = (settings.empty_memory(), Teacher::new(settings));
    for first in [10, 20, 30] {
        teacher.teach(&mut memory, &[(Some(first), Some("a")), (Some(first + 1), Some("b"))]);
        assert_eq!(teacher.ask(&mut memory, Some(first)).0.unwrap(), "a");
    }
    assert_eq!((memory.summary().categories, memory.summary().episodes), (60, Some(16)));
    for (seed, expression) in [(10, "a"), (11, "b"), (20, "a"), (21, "b"), (31, "b")] {
        assert_eq!(teacher.ask(&mut memory, Some(seed)).0.unwrap(), expression, "{seed}");
    }

    // Only changed categories were shown the episodes again, and a restored memory shows them all.
    let mut restored: Memory = attune_sdk::decode(&attune_sdk::encode(&memory).unwrap()).unwrap();
    let view = teacher.view(Some(20));
    let [before, after] =
        [&mut memory, &mut restored].map(|it| it.recall(&view).unwrap().scores["a"]);
    assert!((before - after).abs() < 1e-3, "{before} {after}");
}

#[test]
fn a_partner_who_stops_playing_is_still_a_face() {
    let settings = Settings::default();
    let (mut memory, mut teacher) = (settings.empty_memory(), Teacher::new(settings));
    teacher.teach(&mut memory, &[(Some(1), Some("a")), (Some(2), Some("b"))]);
    teacher.teach(&mut memory, &[(Some(1), None), (Some(1), None)]);
    assert_eq!(teacher.ask(&mut memory, Some(1)), (Some("a".into()), None));
    teacher.teach(&mut memory, &[(None, None), (None, None)]);
    assert_eq!(teacher.ask(&mut memory, Some(1)), (Some("a".into()), Some(true)));
    assert_eq!(teacher.ask(&mut memory, None), (None, Some(false)));
}

#[test]
fn the_papers_votes_can_learn() {
    let settings =
        Settings { preset: Preset::Paper, features: Features::LogPolar, ..Settings::default() };
    let (mut memory, mut teacher) = (settings.empty_memory(), Teacher::new(settings));
    teacher.teach(&mut memory, &[(Some(1), Some("a")), (Some(2), Some("b"))]);
    for (seed, expression) in [(1, "a"), (2, "b")].repeat(4) {
        assert_eq!(teacher.ask(&mut memory, Some(seed)).0.unwrap(), expression);
    }
}

#[test]
fn one_odd_frame_does_not_turn_the_decision_but_half_a_second_does() {
    let mut short_term = ShortTermMemory::default();
    let decisions = "aaaaaabaaaaaabbbbbb".chars().zip(0..).map(|(seen, frame)| {
        let scores = ['a', 'b'].map(|name| (name.to_string(), f32::from(name == seen)));
        let impression = Impression { scores: scores.into(), face_score: None };
        short_term.decide(f64::from(frame) / 10.0, impression).expression.unwrap()
    });
    assert_eq!(String::from_iter(decisions), "aaaaaaaaaaaaaaabbbb");
}

#[test]
fn a_babble_is_even_and_always_changes_and_a_still_room_teaches_no_expression() {
    let mut game = Game::new(Settings::default()).unwrap();
    game.babble(Some(["grin", "pout", "wink"].map(String::from).into())).unwrap();
    let wall = wall();
    let mut show = |frame| game.frame(f64::from(frame) / 10.0, &wall, false).unwrap().show.unwrap();
    let mut shown: Vec<_> = (0..600).map(&mut show).collect();
    shown.dedup();
    assert_eq!((shown.len(), shown.iter().filter(|name| *name == "wink").count()), (30, 10));
    assert_eq!(game.memory.summary().lessons.values().sum::<u64>(), 0);
    game.enter(Phase::Mirror);
    assert_eq!(game.frame(61.0, &wall, false).unwrap().show, None);
}

#[test]
fn a_memory_is_refused_by_another_kind_of_vision() {
    let mut game = Game::new(Settings::default()).unwrap();
    for settings in every_recipe() {
        let settings = Settings { focus_points: Some(50), ..settings };
        let fits = (settings.preset, settings.features) == (Preset::Default, Features::Gabor);
        assert_eq!(game.remember(settings.vision(), settings.empty_memory()).is_ok(), fits);
    }
}
