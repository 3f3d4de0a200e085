//! An empty game with the plugin, for `scripts/web size`. The plugin brings the code of every feature that is on.

use bevy::prelude::*;
use bevy_opencl::OpenClPlugin;

fn main() -> AppExit {
    App::new().add_plugins((DefaultPlugins, OpenClPlugin::default())).run()
}
