//! The log against a model on the CPU: a game gets what it would have got if every call had run at once.
//!
//! `BEVY_OPENCL_TEST_SEEDS=200..5000` plays other games.

mod calls;
mod player;

use fastrand::Rng;

use super::support::*;

#[test]
fn neither_builds_nor_the_frame_rate_change_what_a_game_gets() {
    let seeds = std::env::var("BEVY_OPENCL_TEST_SEEDS").unwrap_or("0..200".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let cache = tempfile::tempdir().unwrap();
    let mut app = player::model_app(ClCache::at(cache.path()));
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let (calls, expected) = calls::script(seed);
        for is_slow in [false, true] {
            let got = player::play(&mut app, &calls, Rng::with_seed(2 * seed + u64::from(is_slow)), is_slow);
            // A `once` job that stays fails when a buffer that it names is despawned.
            let failures = Vec::from_iter(app.failures().into_iter().map(|(_, error)| error.to_string()));
            let is_expected = |error: &String| error.contains("was despawned") && !error.contains("was dropped");
            assert!(failures.iter().all(is_expected), "seed {seed}, slow: {is_slow}: {failures:#?} from {calls:?}");
            assert_eq!(got, expected, "seed {seed}, slow: {is_slow}: {calls:?}");
        }
    }
}
