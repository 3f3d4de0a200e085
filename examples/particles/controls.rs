//! The keys, the wheel, dropped pictures, and the overlay.

use bevy::{diagnostic::DiagnosticsStore, input::mouse::MouseWheel, platform::time::Instant, prelude::*};
use bevy_opencl::prelude::*;

use super::{Cursor, Mode, Restart, Settings, picture};

const HELP: &str = "Space or click: pause   Wheel: pull   Up, Down: speed   Left, Right: mass\n\
                    M: mode   B: blend   K: keep inside   R: restart   1 to 9: device   Drop a picture to start from it";

#[derive(Component)]
struct Overlay;

pub fn plugin(app: &mut App) {
    app.add_plugins(ClDiagnosticsPlugin::default().with_kernel_times(true))
        .add_systems(Startup, spawn_overlay)
        .add_systems(Update, (read_keys, read_wheel, import_picture, update_overlay));
}

fn read_keys(
    keys: Res<ButtonInput<KeyCode>>,
    buttons: Res<ButtonInput<MouseButton>>,
    menu: Query<&Interaction>,
    mut settings: ResMut<Settings>,
    mut commands: Commands,
) {
    if buttons.just_pressed(MouseButton::Left) && menu.iter().all(|row| *row == Interaction::None) {
        settings.is_paused ^= true;
    }
    let scale = |value: &mut f32, factor: f32| *value = (*value * factor).clamp(0.1, 10.0);
    for key in keys.get_just_pressed() {
        match key {
            KeyCode::Space => settings.is_paused ^= true,
            KeyCode::ArrowUp => scale(&mut settings.speed, 1.25),
            KeyCode::ArrowDown => scale(&mut settings.speed, 0.8),
            KeyCode::ArrowRight => scale(&mut settings.mass, 1.25),
            KeyCode::ArrowLeft => scale(&mut settings.mass, 0.8),
            KeyCode::KeyK => settings.stays_inside ^= true,
            KeyCode::KeyR => commands.trigger(Restart::default()),
            KeyCode::KeyM => {
                settings.mode = if settings.mode == Mode::Points { Mode::Billboards } else { Mode::Points }
            }
            KeyCode::KeyB => {
                settings.blend = match settings.blend {
                    ClBlend::Additive => ClBlend::Alpha,
                    ClBlend::Alpha => ClBlend::Opaque,
                    _ => ClBlend::Additive,
                }
            }
            _ => {}
        }
        if (settings.mode, settings.blend) == (Mode::Points, ClBlend::Alpha) {
            settings.blend = ClBlend::Opaque;
        }
    }
}

fn read_wheel(mut wheel: MessageReader<MouseWheel>, mut settings: ResMut<Settings>) {
    for turn in wheel.read().filter(|turn| turn.y != 0.0) {
        settings.mouse_weight *= 1.1f32.powf(turn.y.signum());
    }
}

fn import_picture(
    mut drops: MessageReader<FileDragAndDrop>,
    cursor: Res<Cursor>,
    mut settings: ResMut<Settings>,
    mut commands: Commands,
) {
    for drop in drops.read() {
        let FileDragAndDrop::DroppedFile { path_buf, .. } = drop else { continue };
        match picture::read(path_buf, cursor.area) {
            Ok(pixels) => {
                commands.trigger(Restart(pixels));
                settings.is_paused = true;
            }
            Err(error) => error!("{error}"),
        }
    }
}

fn spawn_overlay(mut commands: Commands) {
    let text = |node: Node| {
        let node = Node { position_type: PositionType::Absolute, left: px(12), ..node };
        (node, TextFont::from_font_size(13.0), TextColor(Color::srgb(0.6, 0.65, 0.75)))
    };
    commands.spawn((Overlay, Text::default(), text(Node { top: px(10), ..default() })));
    commands.spawn((Text::new(HELP), text(Node { bottom: px(10), ..default() })));
}

fn update_overlay(
    mut overlay: Single<&mut Text, With<Overlay>>,
    settings: Res<Settings>,
    context: If<Res<ClContext>>,
    sharing: If<Res<ClSharing>>,
    diagnostics: Res<DiagnosticsStore>,
    (mut last_frame, mut frame_ms): (Local<Option<Instant>>, Local<f32>),
) {
    // Bevy's clock is not the wall's in a run with `--frames`.
    if let Some(last) = last_frame.replace(Instant::now()) {
        *frame_ms = frame_ms.lerp(last.elapsed().as_secs_f32() * 1e3, 0.1);
    }
    let ms = |path| diagnostics.get(path).and_then(|time| time.smoothed()).unwrap_or_default();
    let Settings { count, mode, blend, speed, mass, mouse_weight, .. } = *settings;
    overlay.0 = format!(
        "{count} particles: {mode:?}, {blend:?}{}{}\n{}, route {}\nframe {:.2} ms   step {:.3} ms\n\
         speed x{speed:.2}   mass x{mass:.2}   pull {mouse_weight:.2}",
        if settings.stays_inside { ", kept inside" } else { "" },
        if settings.is_paused { ", paused" } else { "" },
        context.device().name(),
        sharing.route(),
        *frame_ms,
        ms(&ClDiagnosticsPlugin::kernel_time("advance")),
    );
}
