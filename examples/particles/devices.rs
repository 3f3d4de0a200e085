//! A menu of the OpenCL devices. Choosing one moves the particles to it, and they fly on from there.

use bevy::prelude::*;
use bevy_opencl::{driver::Device, prelude::*};

const NUMBER_KEYS: [KeyCode; 9] = {
    use KeyCode::*;
    [Digit1, Digit2, Digit3, Digit4, Digit5, Digit6, Digit7, Digit8, Digit9]
};

#[derive(Component)]
struct Choice {
    device: Device,
    key: KeyCode,
}

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn_menu).add_systems(Update, (choose, highlight));
}

fn spawn_menu(mut commands: Commands) {
    let column = Node {
        position_type: PositionType::Absolute,
        top: px(10),
        right: px(12),
        flex_direction: FlexDirection::Column,
        row_gap: px(2),
        ..default()
    };
    commands.spawn(column).with_children(|menu| {
        let devices = Device::all().unwrap_or_default().into_iter().chain(Device::builtin());
        for (number, (device, key)) in (1..).zip(devices.zip(NUMBER_KEYS)) {
            let label = Text::new(format!("{number}  {:.36}", device.name()));
            let row = Node { padding: UiRect::axes(px(8), px(3)), ..default() };
            menu.spawn((Button, Choice { device, key }, row, children![(label, TextFont::from_font_size(13.0))]));
        }
    });
}

fn choose(
    choices: Query<(&Choice, Ref<Interaction>)>,
    keys: Res<ButtonInput<KeyCode>>,
    status: Res<ClStatus>,
    context: Option<Res<ClContext>>,
    mut commands: Commands,
) {
    let running = context.as_ref().filter(|_| *status == ClStatus::Ready).map(|context| context.device());
    for (choice, interaction) in &choices {
        let is_clicked = interaction.is_changed() && *interaction == Interaction::Pressed;
        if (is_clicked || keys.just_pressed(choice.key)) && running != Some(&choice.device) {
            commands.queue(ClRestart::on([choice.device.clone()]));
        }
    }
}

fn highlight(mut choices: Query<(&Choice, &Interaction, &mut BackgroundColor)>, context: Option<Res<ClContext>>) {
    for (choice, interaction, mut background) in &mut choices {
        background.0 = match interaction {
            _ if context.as_ref().is_some_and(|context| *context.device() == choice.device) => {
                Color::srgb(0.12, 0.22, 0.42)
            }
            Interaction::None => Color::srgb(0.07, 0.08, 0.1),
            _ => Color::srgb(0.16, 0.18, 0.22),
        };
    }
}
