//! `.effect.ron` files.

use bevy::asset::LoadState;

use super::support::*;

const CLEAN: &str = "// Grüße
(
    version: 1,
    lifetime: (2, 2.0),
    surface: Segment(from: (1, 2, 3), to: (1, 2, 3)),
    direction: Cone(axis: (0, 0, 5), angle: 0),
    speed: 4,
    forces: [Attractor(position: (0, 0, 0), strength: 0)],
    kill_zones: [Outside(Box(min: (-inf, 0, 0), max: (inf, 9, 9)))],
    colors: [(0, \"#ff0000\"), (1, (0, 0, 1, 1))],
    frames: (first: (3, 3), per_life: 0),
    blend: Alpha,
    children: [],
) // The end";

fn load(app: &mut App, name: &str) -> Result<Handle<ClEffect>, String> {
    let server = app.world().resource::<AssetServer>().clone();
    let effect = server.load(format!("{name}.effect.ron"));
    app.until(|_| !server.load_state(&effect).is_loading());
    match server.load_state(&effect) {
        LoadState::Failed(error) => Err(error.to_string()),
        _ => Ok(effect),
    }
}

#[test]
fn files_load_as_people_save_them_and_name_their_mistakes() {
    let wide = Vec::from_iter("\u{feff}".encode_utf16().chain(CLEAN.encode_utf16()).flat_map(u16::to_le_bytes));
    let (mut app, folder) = effects_app(&[]);
    let save_as = |name: &str, bytes: &[u8]| save(folder.path(), &format!("{name}.effect.ron"), bytes);
    let saved = [
        CLEAN.into(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into(),
        CLEAN.replace('\n', "\r").into(),
        wide,
    ];
    let mut last = default();
    for (index, bytes) in saved.into_iter().enumerate() {
        save_as(&index.to_string(), &bytes);
        last = load(&mut app, &index.to_string()).unwrap();
        app.spawn(ClEmitter::burst(last.clone(), 1));
        app.settle();
        let it = living(&mut app, &last)[0];
        assert_eq!((it.position, it.lifetime, it.frame, it.color), (vec3(1.0, 2.0, 3.0), 2.0, 3.0, LinearRgba::RED));
        assert_near(it.velocity, Vec3::Z * 4.0, 1e-4);
    }

    let nested = format!("kill_zones: [{}", "Outside(".repeat(50_000));
    let mistakes = [
        ("speed: 4", "sped: 4", &[":7:", "sped", "speed"][..]),
        ("speed: 4", "speed: \"fast\"", &[":7: `speed`", "a range"]),
        ("speed: 4", "speed: (4, 1)", &[":7: `speed`", "swap"]),
        ("speed: 4", "drag: -1", &[":7: `drag`", "-1"]),
        ("speed: 4", "lifetime: 1", &[":7: `lifetime`", "earlier"]),
        ("speed: 4", "shape: Sphere(radius: 1)", &[":7: `shape`", "earlier `surface`"]),
        ("speed: 4", "texture: \"a#\"", &[":7: `texture`", "no asset path"]),
        ("speed: 4", &nested, &[":7: `kill_zones`", "recursion"]),
        ("speed: 4", &" ".repeat(1 << 20), &["limit of 1 MiB"]),
        ("(0, 0, 5)", "(0, 0, 0)", &[":6: `direction`", "no direction"]),
        ("#ff0000", "red", &[":10: `colors`", "no colour"]),
        ("version: 1", "version: 2", &[":3: `version`", "reads 1"]),
        ("version: 1,", "", &[":4:", "`version: 1`"]),
    ];
    for (index, (right, wrong, words)) in mistakes.into_iter().enumerate() {
        save_as(&format!("wrong{index}"), CLEAN.replace(right, wrong).as_bytes());
        let error = load(&mut app, &format!("wrong{index}")).unwrap_err();
        assert!(words.iter().all(|words| error.contains(words)), "{words:?} in {error}");
    }

    // A bad save changes nothing, and the next good one reaches the particle that is alive.
    let server = app.world().resource::<AssetServer>().clone();
    save_as("3", b"(version: 1, size: big)");
    server.reload("3.effect.ron");
    app.until(|_| server.load_state(&last).is_failed());
    app.spawn(ClEmitter::burst(last.clone(), 1));
    assert_eq!(living(&mut app, &last).len(), 2);
    save_as("3", b"(version: 1, size: 7)");
    server.reload("3.effect.ron");
    app.until(|_| server.load_state(&last).is_loaded());
    assert_eq!(living(&mut app, &last)[0].size, 7.0);
    app.assert_no_failures();

    save_as("loop", b"(version: 1, children: [(on: Death, effect: \"loop.effect.ron\", count: 1)])");
    let _kept = load(&mut app, "loop");
    app.frames(2);
    assert_says(&app.failures()[0].1, &["loop.effect.ron", "its own ancestor"]);
}
