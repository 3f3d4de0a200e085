//! Mirrors whose components trail the device, or never hear of it.

use bevy::ecs::entity_disabling::Disabled;

use super::exact::{Asleep, Battle, FRESH, HIT, Unit};
use crate::compute::support::*;

fn both() -> [Battle; 2] {
    [ClMirrorPlugin::default().with_lag(), ClMirrorPlugin::default().without_readback()].map(Battle::new)
}

#[test]
fn a_changed_field_is_uploaded_whole_and_alone() {
    for mut battle in both() {
        let unit = battle.spawn(FRESH);
        battle.hit();
        let mut component = battle.get::<Unit>(unit);
        assert_eq!(*component, FRESH);
        (component.position.y, component.team) = (5.0, 2);
        assert_eq!(battle.on_device(), [Unit { position: Vec2::new(0.0, 5.0), team: 2, ..HIT }]);
    }
}

#[test]
fn only_with_lag_do_the_components_follow_and_a_disabled_one_too() {
    for (mut battle, expected) in both().into_iter().zip([HIT, FRESH]) {
        let units = [(); 2].map(|()| battle.spawn(FRESH));
        battle.hit();
        battle.insert(units[0], Disabled);
        battle.rest();
        assert_eq!(units.map(|unit| *battle.get::<Unit>(unit)), [expected; 2]);
    }
}

#[test]
fn fields_are_set_and_added_to_on_the_device_in_order() {
    for mut battle in both().into_iter().chain([Battle::new(default())]) {
        let [unit, sleeper, gone] = [(); 3].map(|()| battle.spawn(FRESH));
        battle.hit();
        battle.insert(sleeper, Asleep);
        battle.despawn([gone]);
        battle.update();
        let mut mirror = battle.world_mut().resource_mut::<ClMirror<Unit>>();
        for entity in [unit, sleeper, gone] {
            mirror.add(entity, |unit| &unit.health, -50).unwrap();
            mirror.add(entity, |unit| &unit.position, Vec2::new(0.5, -1.0)).unwrap();
            mirror.set(entity, |unit| &unit.age, 0).unwrap();
            mirror.add(entity, |unit| &unit.age, 7).unwrap();
        }
        assert_says(&mirror.set(unit, |_| &0u32, 1).unwrap_err(), &["no field", "Unit"]);
        let expected = Unit { position: Vec2::new(3.5, 3.0), health: -10, team: 0, age: 7 };
        assert_eq!(battle.on_device(), [expected]);
        battle.world_mut().entity_mut(sleeper).remove::<Asleep>();
        assert_eq!(battle.on_device(), [expected; 2]);
    }
}

#[test]
fn a_clone_has_the_value_on_the_device() {
    for mut battle in both() {
        let unit = battle.spawn(FRESH);
        battle.hit();
        battle.world_mut().entity_mut(unit).clone_and_spawn();
        assert_eq!(battle.on_device(), [HIT; 2]);
    }
}

#[test]
fn one_disabled_entity_does_not_keep_the_memory_of_those_that_left_with_it() {
    let mut battle = Battle::new(ClMirrorPlugin::default().without_readback());
    let all = Vec::from_iter(battle.world_mut().spawn_batch(vec![FRESH; 100_003]));
    battle.hit();
    for unit in &all {
        battle.insert(*unit, Disabled);
    }
    battle.update();
    battle.despawn(all[1..].iter().copied());
    battle.rest();
    assert!(battle.context().stats().device_bytes < 1 << 20, "{:?}", battle.context().stats());
    battle.world_mut().entity_mut(all[0]).remove::<Disabled>();
    assert_eq!(battle.on_device(), [HIT]);
}
