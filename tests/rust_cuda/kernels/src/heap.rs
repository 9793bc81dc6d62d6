//! Allocation, printing and panics.

use core::hint::black_box;

use cuda_std::prelude::*;

trait Shape {
    fn measure(&self, by: [u8; 3], scale: f64) -> [u32; 3];
}

struct Square(u32);
struct Line;

impl Shape for Square {
    fn measure(&self, by: [u8; 3], scale: f64) -> [u32; 3] {
        by.map(|by| self.0 * self.0 * scale as u32 + u32::from(by))
    }
}

impl Shape for Line {
    fn measure(&self, by: [u8; 3], _: f64) -> [u32; 3] {
        by.map(u32::from)
    }
}

#[kernel]
pub unsafe fn allocate(out: *mut u32) {
    let own = thread::index_1d();
    let mut shapes: Vec<Box<dyn Shape>> = Vec::new();
    for side in 0..=own % 8 {
        shapes.push(Box::new(Square(side)));
        shapes.push(Box::new(Line));
    }
    let measure = |shape: Box<dyn Shape>| shape.measure([1, 2, 3], 2.0)[2];
    *out.add(own as usize) = black_box(shapes).into_iter().map(measure).sum();
}

#[derive(Debug)]
#[allow(dead_code)]
struct Report {
    name: &'static str,
    nested: Option<Vec<(f32, Option<f64>)>>,
}

#[kernel]
pub unsafe fn report(x: f32, out: *mut u32) {
    let own = thread::index_1d();
    let kept = black_box([own; 4]);
    if own % 512 == 0 {
        println!("> {} {:>7.2} {:#x} 100%s %d", own, x, own);
    }
    if own == 1 {
        let nested = Some(alloc::vec![(x, Some(1e300))]);
        println!("> {:?}", Report { name: "r", nested });
        print!("> {}", "long ".repeat(1000));
        println!();
    }
    *out.add(own as usize) = black_box(kept)[3] + format!("{:e}", x).len() as u32;
}

#[kernel]
pub unsafe fn fail(how: u32, x: &[f32], out: *mut f32) {
    let own = thread::index_1d() as usize;
    match how {
        0 => *out = x[own],
        1 if own == 3 => panic!("{} is {}% of {}", x[1], -25, true),
        2 if own == 3 => {
            assert_eq!(own, 4);
        }
        _ => {}
    }
}
