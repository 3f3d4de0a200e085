//! The sixth stage: turns each access through a pointer into reads and writes of the arrays that the shader declares.
//!
//! A pointer is an address of 32 bits, and each object has a range of addresses. Nearly always it is known when
//! compiling which object a pointer points into. Where there are several, the shader compares the address with each.

mod access;
mod array;
mod bounds;
mod layout;
mod offset;
mod pointers;

pub use self::layout::{Address, ElementLayout, Layout};
use self::{access::Accessor, pointers::Pointers};
use crate::{
    error::Result,
    ir::{Action, Array, Builder, ObjectKind, rewrite},
    lower::Lowered,
};

pub fn resolve(kernel: &mut Lowered, is_checked: bool) -> Result<Layout> {
    let mut checks = std::mem::take(&mut kernel.checks);
    let pointers = Pointers::analyze(&kernel.function, &kernel.objects);
    let layout = Layout::new(kernel, &pointers, is_checked)?;
    let mut builder = Builder::with_registers_of(&kernel.function);
    copy_written_arguments(&mut builder, kernel, &layout);
    let function = rewrite(&kernel.function, builder, &mut |builder, instruction, values| {
        let access = instruction.action.access()?;
        let accessor = Accessor { kernel, pointers: &pointers, layout: &layout, instruction, access, values };
        Some(accessor.build(builder, is_checked.then_some(&mut checks)))
    });
    (kernel.function, kernel.checks) = (function, checks);
    Ok(layout)
}

/// A struct that is passed by value is read from the parameters, unless the kernel changes it.
fn copy_written_arguments(builder: &mut Builder, kernel: &Lowered, layout: &Layout) {
    for (object, &array) in kernel.objects.iter().zip(&layout.homes) {
        if let (ObjectKind::Argument { word }, Array::Private(_)) = (&object.kind, array) {
            for index in 0..object.bytes.div_ceil(4) {
                let operands = [builder.uint(index), builder.parameter(word + index)];
                builder.instruction(Action::Write(array), &operands, &[]);
            }
        }
    }
}
