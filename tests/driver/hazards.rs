//! Commands on different queues that touch the same memory. A user event holds the first one back,
//! so that a second which did not wait would overtake it.

use bevy_opencl::driver::*;

use crate::support::*;

/// Runs `check` for each way in which two commands can be on different queues.
fn on_each_pair(context: &Context, check: impl Fn(&Queue, &Queue)) {
    let (main, second, third) = (context.queue(), second_queue(context), second_queue(context));
    check(&main, &second);
    check(&second, &main);
    check(&second, &third);
}

#[test]
fn a_read_waits_for_the_last_write() {
    let context = context();
    on_each_pair(&context, |first, second| {
        let (data, copy) = (buffer(&context, [1u32; 4]), buffer(&context, [0u32; 4]));
        let gate = UserEvent::new(&context).unwrap();
        first.fill(&data, &[2]).after([gate.event()]).enqueue().unwrap();
        let copied = second.copy(&data, &copy).track().unwrap();
        assert!(!copied.event().poll().unwrap());
        gate.complete().unwrap();
        assert_eq!(read(&context, &copy), [2; 4]);
    });
}

#[test]
fn a_write_waits_for_reads_and_for_the_last_write() {
    let context = context();
    on_each_pair(&context, |first, second| {
        let (data, copy) = (buffer(&context, [1u32; 4]), buffer(&context, [0u32; 4]));
        let (add, gate) = (adder(&context, &copy, 10), UserEvent::new(&context).unwrap());
        first.copy(&data, &copy).after([gate.event()]).enqueue().unwrap();
        second.fill(&data, &[2]).enqueue().unwrap();
        launch(second, &add, 4).enqueue().unwrap();
        gate.complete().unwrap();
        assert_eq!((read(&context, &copy), read(&context, &data)), (vec![11; 4], vec![2; 4]));
    });
}

#[test]
fn a_sub_buffer_shares_its_parents_history() {
    let context = context();
    let step = context.device().limits().alignment;
    on_each_pair(&context, |first, second| {
        let (whole, copy) = (buffer(&context, vec![1u8; 2 * step]), buffer(&context, vec![0u8; step]));
        let (half, gate) = (whole.sub_buffer(step..).unwrap(), UserEvent::new(&context).unwrap());
        first.fill(&whole, &[2]).after([gate.event()]).enqueue().unwrap();
        second.copy(&half, &copy).enqueue().unwrap();
        gate.complete().unwrap();
        assert_eq!(read(&context, &copy), vec![2; step]);
    });
}

#[test]
fn a_held_queue_does_not_hold_up_other_memory() {
    let context = context();
    let (slow, held, free) = (second_queue(&context), buffer(&context, [1u32]), buffer(&context, [1u32]));
    let gate = UserEvent::new(&context).unwrap();
    let job = slow.fill(&held, &[2]).after([gate.event()]).track().unwrap();
    context.queue().fill(&free, &[3]).enqueue().unwrap();
    assert_eq!((read(&context, &free), job.event().poll().unwrap()), (vec![3], false));
    gate.complete().unwrap();
    assert_eq!(read(&context, &held), [2]);
}

#[test]
fn an_out_of_order_queue_keeps_the_order_that_matters() {
    let context = context();
    let queue = Queue::new(&context, context.device(), QueueOptions::default().with_out_of_order(true));
    if !context.device().has_out_of_order_queues() {
        refused(queue, ClErrorKind::Unsupported, "out-of-order");
        return skip("out-of-order queues");
    }
    let (queue, data) = (queue.unwrap(), buffer(&context, [0u32; 64]));
    let (add, gate) = (adder(&context, &data, 1), UserEvent::new(&context).unwrap());
    queue.fill(&data, &[100]).after([gate.event()]).enqueue().unwrap();
    (0..50).for_each(|_| launch(&queue, &add, 64).enqueue().unwrap());
    gate.complete().unwrap();
    assert_eq!(queue.read(&data).wait().unwrap(), [150; 64]);
}

#[test]
fn threads_with_their_own_queues_lose_no_update() {
    let context = context();
    let data = buffer(&context, [0u32; 256]);
    std::thread::scope(|scope| {
        for queue in [context.queue(), second_queue(&context), second_queue(&context)] {
            let add = adder(&context, &data, 1);
            scope.spawn(move || (0..200).for_each(|_| launch(&queue, &add, 256).enqueue().unwrap()));
        }
    });
    assert_eq!(read(&context, &data), [600; 256]);
}

#[test]
fn a_command_that_is_cut_short_does_not_hide_the_one_before_it() {
    let context = context();
    let (slow, doomed, data) = (second_queue(&context), second_queue(&context), buffer(&context, [1u32]));
    let [hold, gate] = [(); 2].map(|()| UserEvent::new(&context).unwrap());
    let first = slow.fill(&data, &[2]).after([hold.event()]).track().unwrap();
    doomed.fill(&data, &[2]).after([gate.event()]).enqueue().unwrap();
    gate.fail().unwrap();
    let reading = context.queue().read(&data).track().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(50));
    assert_ne!(reading.event().status().unwrap(), EventStatus::Complete);
    hold.complete().unwrap();
    first.wait().unwrap();
}
