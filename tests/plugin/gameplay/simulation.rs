//! The games that `scripts/web test` plays in a browser.

#[path = "../../common/exact.rs"]
mod exact;
#[path = "../../common/simulation.rs"]
mod game;

use self::game::Trace;
use crate::app::{self, TestApp};

#[test]
fn a_seeded_game_gives_the_bytes_that_a_browser_has_to() {
    let mut app = bevy::app::App::new();
    app.add_plugins((bevy::MinimalPlugins, app::assets(), app::plugin(), game::plugin));
    app::start(&mut app);
    app.until(|world| world.resource::<Trace>().is_over);
    let trace = app.world().resource::<Trace>();
    assert!(trace.deaths > 4096, "only {} cells died", trace.deaths);
    assert_eq!(trace.digest, game::DIGEST);
    assert_eq!(app.failures(), []);
}

#[test]
fn every_schedule_finds_an_exact_mirror_current() {
    let mut app = bevy::app::App::new();
    app.add_plugins((bevy::MinimalPlugins, app::assets(), app::plugin(), exact::plugin));
    app::start(&mut app);
    app.until(|world| world.resource::<exact::Account>().frames >= 30);
    assert!(app.world().resource::<exact::Account>().ticks > 50);
    assert_eq!(app.failures(), []);
}
