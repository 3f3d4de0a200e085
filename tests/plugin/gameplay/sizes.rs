//! What follows a size changes in the same command.

use crate::compute::support::*;

#[test]
fn a_chain_of_matched_buffers_follows_at_once_with_no_failed_frame() {
    let mut app = ready_app();
    let [first, last, middle] = [(); 3].map(|()| app.buffer(&[0]));
    app.insert(last, ClMatchLen::of(middle));
    app.insert(middle, ClMatchLen::of(first));
    app.spawn(ClCopy::new(first, last));
    for len in [1009, 3, 10_007] {
        app.get::<ClBuffer>(first).resize(len).unwrap();
        app.get::<ClBuffer>(first).write(len - 1, &[7u32]).unwrap();
        assert_eq!(app.read::<u32>(last)[len - 1..], [7]);
    }
    app.assert_no_failures();
}

#[test]
fn a_matched_buffer_has_its_leaders_length_after_a_restore() {
    let mut app = ready_app();
    let leader = app.buffer(&[0; 3]);
    let follower = app.spawn((ClBuffer::zeroed::<u32>(0), ClMatchLen::of(leader)));
    let ring = app.spawn(ClSnapshots::of([leader, follower], 1));
    app.update();
    app.get::<ClBuffer>(leader).resize(1000).unwrap();
    app.get::<ClSnapshots>(ring).save(0);
    app.get::<ClBuffer>(leader).resize(5).unwrap();
    app.update();
    app.get::<ClSnapshots>(ring).restore(0).unwrap();
    assert_eq!([leader, follower].map(|buffer| app.read::<u32>(buffer).len()), [1000; 2]);
}

#[test]
fn a_restore_shows_its_length_at_once_and_goes_behind_a_buffer_that_was_inserted() {
    let mut app = ready_app();
    let data = app.buffer(&[1, 2, 3]);
    let ring = app.spawn(ClSnapshots::of([data], 1));
    app.get::<ClSnapshots>(ring).save(0);
    app.insert(data, ClBuffer::from_slice(&[5u32]));
    app.update();
    app.get::<ClSnapshots>(ring).restore(0).unwrap();
    let mut buffer = app.get::<ClBuffer>(data);
    let end = buffer.len();
    buffer.resize(end + 1).and_then(|()| buffer.write(end, &[9u32])).unwrap();
    assert_eq!(app.read::<u32>(data), [1, 2, 3, 9]);
}
