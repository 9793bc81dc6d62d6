//! The templates of each reducer.

use crate::arch::ports::template;
use crate::reducers::{Deviation, FirstLargest, Largest, Norm, Product, Reducer, State, Sum};

macro_rules! reducers {
    ($($reducer:ty: $name:literal,)*) => {$(
        // `first` is a multiple of the run's length, so the compiler sees that the high half of
        // the index is the same throughout the run.
        template!(concat!("lift_", $name), |item: <$reducer as Reducer>::Item, first: u64, nth: u32| {
            <$reducer>::lift(item, first | u64::from(nth))
        });
        template!(concat!("join_", $name), |left: State<$reducer>, right: State<$reducer>| {
            <$reducer>::join(left, right)
        });
        template!(concat!("finish_", $name), |state: State<$reducer>| <$reducer>::finish(state));
    )*};
}

reducers! {
    Sum<u64>: "Sum_u64",
    Sum<f32>: "Sum_f32",
    Sum<f64>: "Sum_f64",
    Product<u64>: "Product_u64",
    Product<f32>: "Product_f32",
    Product<f64>: "Product_f64",
    Largest<u32>: "Largest_u32",
    Largest<u64>: "Largest_u64",
    FirstLargest<u32>: "FirstLargest_u32",
    FirstLargest<u64>: "FirstLargest_u64",
    Deviation<f32>: "Deviation_f32",
    Deviation<f64>: "Deviation_f64",
    Norm: "Norm_f64",
}
