//! Templates and their holes on the CPU, where tests call them by name.

use core::cell::Cell;
use std::collections::VecDeque;
use std::vec::Vec;

use super::wire::{Registers, Wire};

/// A call of one template, with a value for each register.
pub struct Call<'a> {
    /// The template's name.
    pub name: &'a str,
    /// Its inputs.
    pub inputs: &'a [u64],
    /// Runs the hole of a name on the values that it is given.
    pub fill: &'a dyn Fn(&str, Vec<u64>) -> Vec<u64>,
    /// Set once the template has run.
    pub outputs: Cell<Option<Vec<u64>>>,
}

impl Registers for VecDeque<u64> {
    #[inline]
    fn read_word(&mut self) -> u32 {
        self.read_long() as u32
    }
    #[inline]
    fn read_long(&mut self) -> u64 {
        self.pop_front().expect("a value for each register")
    }
    #[inline]
    fn write_word(&mut self, value: u32) {
        self.push_back(value.into());
    }
    #[inline]
    fn write_long(&mut self, value: u64) {
        self.push_back(value);
    }
}

fn from_values<T: Wire>(values: Vec<u64>) -> T {
    let mut registers = VecDeque::from(values);
    let value = T::read(&mut registers);
    assert!(registers.is_empty(), "more values than registers");
    value
}

fn to_values(value: impl Wire) -> Vec<u64> {
    let mut registers = VecDeque::new();
    value.write(&mut registers);
    registers.into()
}

impl Call<'_> {
    /// Not inlined, or one stack frame would hold the variables of every template.
    #[inline(never)]
    pub(crate) fn answer<I: Wire, O: Wire>(&self, template: impl FnOnce(I) -> O) {
        let outputs = template(from_values(self.inputs.to_vec()));
        self.outputs.set(Some(to_values(outputs)));
    }

    pub(crate) fn hole<I: Wire, O: Wire>(&self, name: &'static str) -> impl Fn(I) -> O {
        move |input| from_values((self.fill)(name, to_values(input)))
    }
}

/// Runs `$body` and returns, if `$call` is of the template `$name`.
macro_rules! template {
    ($call:ident: $name:expr, |$($input:ident: $kind:ty),*| $body:expr) => {
        if $call.name == $name {
            return $call.answer(|($($input,)*): ($($kind,)*)| $body);
        }
    };
}
pub(crate) use template;

/// A closure for the hole `$name` of `$call`.
macro_rules! hole {
    ($call:ident: $name:literal) => {
        $call.hole($name)
    };
}
pub(crate) use hole;
