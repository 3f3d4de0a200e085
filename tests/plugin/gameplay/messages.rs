//! What kernels push, as Bevy's messages.

use bytemuck::{Pod, Zeroable};

use crate::compute::support::*;

#[derive(Message, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable, ClType)]
#[repr(C)]
struct Shout {
    tick: u32,
    index: u32,
}

const SOURCE: &str = "
#include <bevy_opencl/types.h>
kernel void shout(global ShoutEvents *shouts, uint tick, uint each) {
    for (uint k = 0; k < each; k++) {
        global Shout *shout = bcl_push(shouts, sizeof(Shout));
        if (shout) *shout = (Shout){tick, get_global_id(0) * each + k};
    }
}
kernel void listen(global const ShoutEvents *shouts, global uint *totals) {
    global const Shout *shout = bcl_event(shouts, get_global_id(0), sizeof(Shout));
    atomic_inc(&totals[0]);
    atomic_add(&totals[1], shout->index);
    atomic_max(&totals[2], bcl_event_count(shouts));
}";

#[derive(Resource, Default)]
struct Heard(Vec<Shout>);

/// A fixed pipeline that shouts, and then listens to each shout.
struct Crowd {
    app: App,
    shout: Entity,
    totals: Entity,
}

impl Crowd {
    fn new(plugin: OpenClPlugin) -> Self {
        let mut app = App::new();
        let messages = ClMessagePlugin::<Shout>::default;
        app.add_plugins((MinimalPlugins, assets(), messages(), plugin, messages())).init_resource::<Heard>();
        app.add_systems(Last, |mut shouts: MessageReader<Shout>, mut heard: ResMut<Heard>| {
            heard.0.extend(shouts.read())
        });
        app.set_frame_time(default());
        start(&mut app);
        let (program, pipeline, totals) = (app.program(SOURCE), app.spawn(ClPipeline::fixed()), app.buffer(&[0; 3]));
        let shout = ClKernel::new(program.clone(), "shout").arg("tick", ClArg::tick()).arg("each", 1u32);
        let shout = app.spawn((shout, ClDispatch::grid(0), ClPassOf(pipeline)));
        let over_shouts = ClDispatch::over(app.world().resource::<ClMessages<Shout>>().events());
        app.spawn((ClKernel::new(program, "listen").arg("totals", totals), over_shouts, ClPassOf(pipeline)));
        app.update();
        Self { app, shout, totals }
    }

    /// Runs a frame, and gives what it pushes.
    fn frame(&mut self, ticks: u32, items: u32, each: u32) -> Vec<Shout> {
        let first = self.app.world().resource::<ClTick>().0 as u32;
        self.app.get::<ClDispatch>(self.shout).set_grid(items as usize);
        self.app.get::<ClKernel>(self.shout).set_arg("each", each);
        self.app.ticks(ticks);
        (first..first + ticks).flat_map(|tick| (0..items * each).map(move |index| Shout { tick, index })).collect()
    }

    /// All that has arrived, sorted, and how many were lost so far.
    fn heard(&mut self) -> (Vec<Shout>, u64) {
        self.app.rest();
        let mut heard = std::mem::take(&mut self.app.world_mut().resource_mut::<Heard>().0);
        assert!(heard.is_sorted_by_key(|shout| shout.tick));
        heard.sort_unstable();
        (heard, self.app.world().resource::<ClMessages<Shout>>().dropped())
    }
}

#[test]
fn one_from_each_work_item_arrives_once_and_is_read_once_from_the_first_tick_on() {
    for guard_bands in [false, true] {
        let (mut crowd, mut pushed) = (Crowd::new(plugin().with_guard_bands(guard_bands)), Vec::new());
        for (ticks, items) in [(1, 20_011), (3, 5), (1, 0), (2, 200_003), (1, 1)] {
            pushed.extend(crowd.frame(ticks, items, 1));
        }
        assert!(crowd.heard() == (pushed.clone(), 0));
        crowd.app.restart(default());
        let later = crowd.frame(2, 300_000, 1);
        assert!(crowd.heard() == (later.clone(), 0));

        pushed.extend(later);
        let sum = pushed.iter().fold(0, |sum, shout| shout.index.wrapping_add(sum));
        assert_eq!(crowd.app.read::<u32>(crowd.totals), [pushed.len() as u32, sum, 300_000]);
        crowd.app.assert_no_failures();
    }
}

#[test]
fn those_that_are_lost_are_counted_and_logged_and_the_room_grows() {
    doubled(those_that_are_lost_are_counted_and_logged_and_the_room_grows, |_| {
        let (warnings, mut crowd) = (record_warnings(), Crowd::new(plugin()));
        crowd.frame(1, 3, 1000);
        let (heard, lost) = crowd.heard();
        assert_eq!((heard.len(), lost), (1024, 1976));
        let pushed = crowd.frame(2, 3, 1500);
        assert!(crowd.heard() == (pushed, 1976));
        let [warning] = &warnings.lock().unwrap()[..] else { panic!("not one warning") };
        assert!(warning.contains("1976 `Shout` messages were lost"), "{warning}");
    });
}

#[test]
fn a_kernel_that_pushes_to_what_it_is_over_does_not_make_the_room_grow_for_ever() {
    let mut crowd = Crowd::new(plugin());
    let (app, shouts) = (&mut crowd.app, crowd.shout);
    let (echo, pipeline) = (app.get::<ClKernel>(shouts).clone(), app.world().get::<ClPassOf>(shouts).cloned().unwrap());
    let events = app.world().resource::<ClMessages<Shout>>().events();
    app.spawn((echo, ClDispatch::over(events), pipeline));
    app.rest();
    let sizes = [(); 2].map(|()| {
        crowd.frame(8, 10, 1);
        assert_eq!(crowd.heard().0.len(), 160);
        crowd.app.read::<u8>(events).len()
    });
    assert_eq!(sizes, [128 + 8 * 1024; 2]);
}

#[test]
fn the_work_items_of_a_kernel_over_messages_have_room_too() {
    let mut crowd = Crowd::new(plugin());
    let (app, shouts) = (&mut crowd.app, crowd.shout);
    let (echo, pipeline) = (app.get::<ClKernel>(shouts).clone(), app.world().get::<ClPassOf>(shouts).cloned().unwrap());
    let events = app.world().resource::<ClMessages<Shout>>().events();
    app.spawn((echo, ClDispatch::over(events), pipeline));
    app.rest();
    crowd.frame(1, 1009, 1);
    let (heard, lost) = crowd.heard();
    assert_eq!((heard.len(), lost), (2018, 0));
}
