//! Runs one thread of a joined kernel on the CPU, over host memory.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;

use half::bf16;
use ironwarp_kernels::arch::ports::Call;
use ironwarp_kernels::ops::map;
use ironwarp_kernels::ops::{self, Divisor};
use ironwarp_kernels::scalar::{Arithmetic, Scalar, cast};

use super::{Arg, Fill, Joiner, Reg, Regs};
use crate::plan::UserTemplate;

/// A [`Joiner`] whose registers are all constants. It panics at a stray or misaligned access.
pub(in crate::cuda) struct Emulator {
    pub(in crate::cuda) arguments: HashMap<Arg, u64>,
    readable: Vec<Range<usize>>,
    shared_words: u32,
    /// The bytes that were stored, by address.
    pub(in crate::cuda) stored: HashMap<usize, u8>,
}

fn values(registers: &[Reg]) -> Vec<u64> {
    let value = |register: &Reg| match *register {
        Reg::Constant(value) => value,
        other => panic!("{other:?} has no value"),
    };
    registers.iter().map(value).collect()
}

fn constants(values: Vec<u64>) -> Vec<Reg> {
    values.into_iter().map(Reg::Constant).collect()
}

fn mul_add<T: Arithmetic>(x: &[u64]) -> u64 {
    let [a, b, c] = [0, 1, 2].map(|nth| T::from_register(x[nth]));
    T::mul_add_of(a, b, c).to_register()
}

fn converted<T: Scalar, U: Scalar>(register: u64) -> u64 {
    cast::<T, U>(T::from_register(register)).to_register()
}

impl Emulator {
    pub(in crate::cuda) fn new(arguments: HashMap<Arg, u64>, readable: Vec<Range<usize>>) -> Self {
        Self {
            arguments,
            readable,
            shared_words: 0,
            stored: HashMap::new(),
        }
    }

    /// Runs the Rust code that a template was compiled from.
    fn run(&mut self, name: &str, inputs: &[u64], fill: Fill<'_, Self>) -> Vec<u64> {
        let state = RefCell::new((self, fill));
        let fill = |hole: &str, given| {
            let (emulator, fill) = &mut *state.borrow_mut();
            values(&fill(emulator, hole, &constants(given)))
        };
        if let ("map", &[rim, patches, unroll]) = (name, inputs) {
            let unroll = unroll as u32;
            let hole = |name| move |first| drop(fill(name, vec![first]));
            let grid = map::MapGrid {
                rim,
                patches,
                unroll,
            };
            grid.run(ops::block(), ops::thread(), hole("rim"), hole("patches"));
            return Vec::new();
        }
        let call = Call {
            name,
            inputs,
            fill: &fill,
            outputs: Cell::new(None),
        };
        // SAFETY: the launch was planned over memory that the test owns.
        unsafe {
            match name.split_once('_') {
                Some(("product", _)) => ops::product::templates::run(&call),
                Some(("image", _)) => ops::image::templates::run(&call),
                Some(("order", _)) => ops::order::templates::run(&call),
                Some(("transform", _)) => ops::transform::templates::run(&call),
                _ => ops::axis::templates::run(&call),
            }
        };
        (call.outputs.take()).unwrap_or_else(|| panic!("{name} is not emulated"))
    }

    fn load(&self, address: u64, bytes: usize) -> Vec<u64> {
        let start = address as usize;
        assert!(
            (self.readable.iter()).any(|range| range.start <= start && start + bytes <= range.end),
            "a stray load"
        );
        // SAFETY: the test owns the readable ranges.
        let bytes = unsafe { std::slice::from_raw_parts(start as *const u8, bytes) };
        bytes
            .chunks(4)
            .map(|word| {
                word.iter()
                    .rev()
                    .fold(0, |word, &byte| word << 8 | u64::from(byte))
            })
            .collect()
    }
}

impl Joiner for Emulator {
    fn call(&mut self, template: &str, inputs: &[Reg]) -> Regs {
        let x = values(inputs);
        let sized = template
            .rsplit_once('_')
            .and_then(|(name, size)| Some((name, size.parse().ok()?)));
        let divisor = || Divisor {
            value: x[1],
            magic: x[2],
            shift: x[3],
        };
        let checked = |(index, live): (u64, bool)| vec![index, live.into()];
        let outputs = match sized.unwrap_or((template, 0)) {
            ("advance", _) => vec![ops::advance(x[0], x[1], x[2])],
            ("split_short", _) => <[u64; 2]>::from(divisor().split_short(x[0])).into(),
            ("split_long", _) => <[u64; 2]>::from(divisor().split_long(x[0])).into(),
            ("nth_patch", _) => checked(map::nth_patch(x[0], x[1] as u32, x[2])),
            ("within", _) => checked(map::within(x[0], x[1], x[2] != 0)),
            ("head_of_row", _) => vec![map::head_of_row(x[0], x[1] as u32, x[2] as u32)],
            ("rim_column", _) => vec![map::rim_column(x[0], x[1], x[2])],
            ("interleave", _) => vec![map::interleave(x[0], divisor(), x[4] as u32, x[5])],
            ("offset", _) => vec![x[0].wrapping_add(x[1])],
            ("quotient_short", _) => vec![divisor().quotient_short(x[0])],
            ("advance_short", _) => vec![map::advance_short(x[0], x[1], x[2])],
            ("step_back", _) => {
                let (start, shared) = map::step_back(x[0], x[1]);
                vec![start, shared.into()]
            }
            ("owns_row", _) => vec![map::owns_row(x[0] as u32, x[1] as u32, x[2] != 0).into()],
            ("Less_u32", _) => vec![u64::from((x[0] as u32) < x[1] as u32)],
            ("Select_u32" | "Select_u64", _) => vec![if x[0] != 0 { x[1] } else { x[2] }],
            ("Cast_u32_u64" | "Cast_u64_u32", _) => vec![x[0] & 0xffff_ffff],
            ("Less_u64", _) => vec![u64::from(x[0] < x[1])],
            ("Shr_u64", _) => vec![x[0] >> x[1]],
            ("BitOr_u64", _) => vec![x[0] | x[1]],
            ("BitXor_u32", _) => vec![x[0] ^ x[1]],
            ("Add_u32", _) => vec![(x[0] + x[1]) & 0xffff_ffff],
            ("MulAdd_u32", _) => vec![mul_add::<u32>(&x)],
            ("MulAdd_u64", _) => vec![mul_add::<u64>(&x)],
            ("MulAdd_f32", _) => vec![mul_add::<f32>(&x)],
            ("MulAdd_f64", _) => vec![mul_add::<f64>(&x)],
            ("image_argument", _) => {
                vec![self.arguments[&Arg::Table((x[0] * x[1] + x[2]) as usize)]]
            }
            ("Cast_u8_u32", _) => vec![converted::<u8, u32>(x[0])],
            ("Cast_u8_f32", _) => vec![converted::<u8, f32>(x[0])],
            ("Cast_i8_u32", _) => vec![converted::<i8, u32>(x[0])],
            ("Cast_i16_u32", _) => vec![converted::<i16, u32>(x[0])],
            ("Cast_bf16_f32", _) => vec![converted::<bf16, f32>(x[0])],
            ("Cast_f32_bf16", _) => vec![converted::<f32, bf16>(x[0])],
            // A copy is done at once, so no wait has anything to wait for.
            ("product_commit" | "product_wait", _) => vec![],
            ("product_copy", bytes) => {
                let words = self.call(&format!("load_{bytes}"), &[inputs[0], inputs[2]]);
                let write = format!("product_write_4_{}", words.len());
                values(&self.call(&write, &[&inputs[1..2], &words].concat()))
            }
            ("BitAnd_bool", _) => vec![x[0] & x[1]],
            ("load" | "load_unaligned", bytes) if x[0] == 0 => vec![0; usize::div_ceil(bytes, 4)],
            ("load_unaligned", bytes) => self.load(x[1], bytes),
            ("load", bytes) => {
                assert_eq!(x[1] as usize % bytes, 0, "a misaligned load");
                self.load(x[1], bytes)
            }
            ("store", _) if x[0] == 0 => vec![],
            ("store", bytes) => {
                assert_eq!(x[1] as usize % bytes, 0, "a misaligned store");
                let data = x[2..]
                    .iter()
                    .flat_map(|&word| (word as u32).to_le_bytes())
                    .take(bytes);
                for (address, byte) in (x[1] as usize..).zip(data) {
                    assert!(self.stored.insert(address, byte).is_none(), "stored twice");
                }
                vec![]
            }
            ("unpack", 8) => vec![x[1] << 32 | x[0]],
            ("pack", 8) => vec![x[0] & 0xffff_ffff, x[0] >> 32],
            ("unpack", size) => (0..4 / size).map(|i| x[0] >> (8 * size * i)).collect(),
            ("pack", size) => vec![x.iter().rev().fold(0, |word, &x| {
                word << (8 * size) | x & ((1 << (8 * size)) - 1)
            })],
            _ => self.run(template, &x, &mut |_, hole, _| {
                panic!("{template} has the hole {hole}")
            }),
        };
        outputs.into_iter().map(Reg::Constant).collect()
    }

    fn fill_holes(&mut self, template: &str, inputs: &[Reg], fill: Fill<'_, Self>) {
        self.run(template, &values(inputs), fill);
    }

    fn branch(&mut self, condition: Reg, side: &mut dyn FnMut(&mut Self, bool)) {
        side(self, condition != Reg::of(0));
    }

    fn reserve_shared(&mut self, words: u32) -> Reg {
        self.shared_words += words;
        Reg::Constant((self.shared_words - words).into())
    }

    fn call_user(&mut self, (name, _): (&'static str, UserTemplate), _: Reg, _: &[Reg]) -> Reg {
        panic!("{name} is not emulated")
    }

    fn argument(&self, name: Arg) -> Reg {
        Reg::Constant(self.arguments[&name])
    }
}
