//! Replaces `stacks.rs` on a target without coroutines. No stack can be reserved, so no coroutine
//! exists, and only the plain loop runs.

use std::convert::Infallible;
use std::env::consts::ARCH;
use std::marker::PhantomData;

pub(super) struct Stack;

#[derive(Default)]
pub(super) struct Stacks;

impl Stacks {
    pub(super) fn reserve(&mut self, _: usize) -> Result<(), String> {
        Err(format!(
            "barriers and warp operations can't run on this CPU ({ARCH}): they need coroutines, \
             which ironwarp has only for x86-64 on Unix or Windows, and AArch64 on Unix"
        ))
    }

    pub(super) fn pop(&mut self) -> Stack {
        unreachable!("no stack is reserved")
    }

    pub(super) fn push(&mut self, _: Stack) {}
}

pub(super) struct Coroutine<I, Y, R>(Infallible, PhantomData<(I, Y, R)>);

impl Coroutine<(), (), ()> {
    /// # Safety
    /// It has no condition, and is `unsafe` only to match corosensei's.
    pub(super) unsafe fn with_stack_unchecked<F>(_: Stack, _: F) -> Self {
        unreachable!("no stack is reserved")
    }

    pub(super) fn resume(&mut self, (): ()) -> CoroutineResult {
        match self.0 {}
    }

    pub(super) fn force_unwind(&mut self) {}

    pub(super) fn into_stack(self) -> Stack {
        match self.0 {}
    }
}

#[expect(dead_code, reason = "no coroutine is resumed")]
pub(super) enum CoroutineResult {
    Yield(()),
    Return(()),
}

pub(super) struct Yielder<I, Y>(PhantomData<(I, Y)>);

impl Yielder<(), ()> {
    pub(super) fn suspend(&self, (): ()) {}
}
