//! Saving device state, and going back to it.

use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use wgpu::TextureFormat;

use crate::compute::support::*;

/// What a buffer holds, and what a ring of three has saved of it, oldest first.
#[derive(Resource)]
struct Model {
    rng: fastrand::Rng,
    data: Entity,
    now: Vec<u32>,
    saves: Vec<(u64, Vec<u32>)>,
}

fn call_some(mut model: ResMut<Model>, mut ring: Single<&mut ClSnapshots>, mut buffers: Query<&mut ClBuffer>) {
    let Model { rng, data, now, saves } = &mut *model;
    let mut buffer = buffers.get_mut(*data).unwrap();
    for _ in 0..rng.u8(..5) {
        let key = rng.u64(..5);
        match rng.u8(..4) {
            0 => {
                ring.save(key);
                saves.retain(|(known, _)| *known != key);
                saves.push((key, now.clone()));
                saves.drain(..saves.len().saturating_sub(3));
            }
            1 => {
                let saved = saves.iter().find(|(known, _)| *known == key);
                assert_eq!(ring.restore(key).is_ok(), saved.is_some());
                saved.inspect(|(_, saved)| now.clone_from(saved));
            }
            2 => {
                now.resize(rng.usize(..9), 0);
                buffer.resize(now.len()).unwrap();
            }
            // The buffer's `len` follows a restore only in the next `Prepare`.
            _ if now.len().min(buffer.len()) > 0 => {
                let index = rng.usize(..now.len().min(buffer.len()));
                now[index] = rng.u32(..1000);
                buffer.write(index, &now[index..=index]).unwrap();
            }
            _ => {}
        }
    }
    assert!(ring.keys().eq(saves.iter().map(|(key, _)| *key)));
}

#[test]
fn saves_restores_writes_and_ticks_take_effect_in_the_order_of_the_calls() {
    let (mut app, mut rng) = (ready_app(), fastrand::Rng::with_seed(5));
    let data = app.buffer(&[1, 2, 3]);
    app.spawn(ClSnapshots::of([data], 3));
    app.spawn_with(|app| (ClPipeline::fixed(), related!(ClPasses[app.adder(data, 1)])));
    app.insert_resource(Model { rng: rng.fork(), data, now: vec![1, 2, 3], saves: Vec::new() });
    let tick = |mut model: ResMut<Model>| model.now.iter_mut().for_each(|element| *element += 1);
    app.add_systems(FixedUpdate, (call_some, tick).chain());
    for round in 0..150 {
        app.set_frame_time(Duration::ZERO);
        app.world_mut().run_system_cached(call_some).unwrap();
        if round % 60 == 30 {
            app.restart(default());
            app.frames(1);
            app.settle();
        }
        app.set_frame_time(TICK * rng.u32(..4));
        app.update();
        app.set_frame_time(Duration::ZERO);
        assert_eq!(app.read::<u32>(data), app.world().resource::<Model>().now, "round {round}");
        assert_eq!(app.get::<ClBuffer>(data).len(), app.world().resource::<Model>().now.len());
    }
    app.assert_no_failures();
}

#[test]
fn an_image_comes_back_with_its_size() {
    let mut app = ready_app();
    if !has_images(&app) {
        return;
    }
    let image = app.spawn(ClImage::new_2d(UVec2::splat(2), TextureFormat::R32Uint));
    let ring = app.spawn(ClSnapshots::of([image], 2));
    app.get::<ClImage>(image).write(&[1u32, 2, 3, 4]).unwrap();
    app.get::<ClSnapshots>(ring).save(0);
    app.get::<ClImage>(image).resize(UVec3::new(3, 1, 1));
    app.get::<ClSnapshots>(ring).save(1);
    for (key, size, pixels) in [(0, [2, 2, 1], &[1, 2, 3, 4][..]), (1, [3, 1, 1], &[1, 2, 0])] {
        app.get::<ClSnapshots>(ring).restore(key).unwrap();
        assert_eq!(app.read::<u32>(image), pixels);
        assert_eq!(app.get::<ClImage>(image).size().to_array(), size);
    }
    app.assert_no_failures();
}

#[test]
fn a_clone_takes_its_place_among_the_calls() {
    let mut app = ready_app();
    let data = app.buffer(&[1, 2]);
    let ring = app.spawn(ClSnapshots::of([data], 2));
    app.get::<ClSnapshots>(ring).save(0);
    app.get::<ClBuffer>(data).resize(1).unwrap();
    let first = app.world_mut().entity_mut(data).clone_and_spawn();
    app.get::<ClSnapshots>(ring).restore(0).unwrap();
    app.get::<ClBuffer>(data).write(0, &[3u32]).unwrap();
    let second = app.world_mut().entity_mut(data).clone_and_spawn();
    assert_eq!([first, second, data].map(|it| app.read::<u32>(it)), [&[1][..], &[3, 2], &[3, 2]]);
    app.assert_no_failures();
}

#[test]
fn a_save_has_the_buffer_that_is_replaced_after_it() {
    let mut app = ready_app();
    let data = app.buffer(&[1]);
    let ring = app.spawn(ClSnapshots::of([data], 1));
    app.get::<ClSnapshots>(ring).save(0);
    app.frames(1);
    app.get::<ClBuffer>(data).write(0, &[3u32]).unwrap();
    app.get::<ClSnapshots>(ring).save(1);
    app.insert(data, ClBuffer::from_slice(&[2u32]));
    app.frames(1);
    app.get::<ClSnapshots>(ring).restore(1).unwrap();
    assert_eq!(app.read::<u32>(data), [3]);
    app.assert_no_failures();
}

#[test]
fn a_full_ring_takes_no_more_memory_and_goes_with_its_entity() {
    let mut app = ready_app();
    let data = app.buffer(&[0; 1000]);
    app.finish_frame();
    let (before, ring) = (app.context().stats().device_bytes, app.spawn(ClSnapshots::of([data], 4)));
    for key in 0..20 {
        app.get::<ClSnapshots>(ring).save(key);
        app.finish_frame();
    }
    assert!((16_000..20_000).contains(&(app.context().stats().device_bytes - before)));
    app.despawn([ring]);
    app.finish_frame();
    assert_eq!(app.context().stats().device_bytes, before);
}

#[test]
fn an_unknown_key_a_mirror_and_a_despawned_buffer_are_errors() {
    #[derive(Component, Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    struct Score(u32);

    let mut app = App::new();
    app.add_plugins((MinimalPlugins, assets(), plugin(), ClMirrorPlugin::<Score>::default()));
    start(&mut app);
    let (data, mirrored) = (app.buffer(&[0]), app.world().resource::<ClMirror<Score>>().buffer());
    let [ring, wrong] = [data, mirrored].map(|source| app.spawn(ClSnapshots::of([source], 2)));
    (0..3).for_each(|key| app.get::<ClSnapshots>(ring).save(key));
    assert_says(&app.get::<ClSnapshots>(ring).restore(0).unwrap_err(), &["no save 0", "[1, 2]"]);
    app.frames(2);
    app.assert_failed(wrong, ClErrorKind::Invalid, &["a mirror's buffer", "plain `ClBuffer`"]);

    app.despawn([data]);
    app.get::<ClSnapshots>(ring).save(3);
    app.frames(2);
    app.assert_failed(ring, ClErrorKind::Invalid, &["despawned"]);
    assert_says(&app.get::<ClSnapshots>(ring).restore(3).unwrap_err(), &["despawned"]);
}

#[test]
fn ticks_can_run_in_another_schedule_and_be_set_back() {
    let mut app = warmed(app_with(plugin().with_tick_schedule(FixedLast)));
    let out = app.spawn(ClBuffer::zeroed::<f32>(4));
    let stamp = app.common("stamp").arg("out", out).arg("dt", ClArg::delta_secs()).arg("time", 0f32);
    let stamp = stamp.arg("frame", 0u32).arg("tick", ClArg::tick());
    app.spawn((
        ClPipeline::fixed(),
        ClReadback::of(out).blocking(),
        related!(ClPasses[(stamp, ClDispatch::default())]),
    ));
    let rewind = |mut tick: ResMut<ClTick>| tick.0 %= 3;
    app.add_systems(FixedLast, rewind.before(ClSystems::Prepare)).set_frame_time(TICK * 5);
    app.update();
    let stamps = Vec::from_iter(app.results().iter().map(|done| (done.to_vec::<f32>(), done.tick)));
    assert_eq!(stamps, [0, 1, 2, 0, 1].map(|tick| (vec![TICK.as_secs_f32(), 0.0, 0.0, tick as f32], tick)));
}

#[test]
fn what_is_read_to_a_file_loads_into_another_game() {
    let (mut first, mut second) = (ready_app(), ready_app());
    let data = first.buffer(&[4, 5]);
    first.spawn_with(|app| (app.append(data, 6), ClDispatch::over(data).once()));
    first.spawn(ClReadback::of(data).once_then_despawn());
    let file = first.wait_for_results(1)[0].sources()[0].bytes().to_vec();
    let loaded = second.spawn(ClBuffer::from_slice(&bytemuck::pod_collect_to_vec::<u8, u32>(&file)));
    assert_eq!(second.read::<u32>(loaded), [46, 56]);
}
