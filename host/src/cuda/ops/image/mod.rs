//! Filters, resizes and warps, each in one launch with no temporary image.

mod geometry;
mod holes;
mod output;
mod source;
mod table;
#[cfg(test)]
mod tests;

use ironwarp_kernels::ops::image::{Plane, Profile, Ratio};
use ironwarp_kernels::scalar::DType;

use super::GpuPlan;
use crate::Result;
use crate::cuda::codegen::{Arg, Header, IMAGE, Joiner, Reg, divisor_arguments};
use crate::cuda::driver::{Entered, Target};
use crate::cuda::runtime::launch::{Launch, linear_grid};
use crate::cuda::runtime::queue::{OnStream, Queue};
use crate::plan::Blocks;
use crate::plan::image::{Fold, ImagePlan, Positions, Work};
use crate::sys::cache::Key;
use geometry::{Geometry, Lay};
use output::Stores;
use source::Loads;
use table::Table;

impl GpuPlan for ImagePlan {
    unsafe fn queue(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the plan is sound and on this GPU.
        start(&self, &unsafe { OnStream::new(on) })
    }
}

/// An upper bound on a launch's arguments that are not its table's, its walks' or its scalars.
const OWN_ARGUMENTS: usize = 64;

fn start(plan: &ImagePlan, queue: &impl Queue) -> Result<()> {
    let gpu = queue.multiprocessors();
    let is_recent = gpu.target > Target::Sm70;
    let geometry = Geometry::new(plan, gpu)?;
    let of_plane = |plane: &Plane| [plane.address, plane.pitch, bytemuck::cast(plane.size)];
    let planes = Vec::from_iter(
        plan.planes
            .iter()
            .filter(|_| plan.planes.len() > 1)
            .flat_map(of_plane),
    );
    let words = match &plan.method.work {
        Work::Filter { weights, .. } => &weights[..],
        _ => &planes,
    };
    let others = OWN_ARGUMENTS + 5 * plan.nest.walks.len() + plan.scalars.len();
    Table::with(queue, words, others, &mut |table| {
        queue.start(&ImageLaunch {
            plan,
            geometry,
            table,
            loads: Loads::new(plan, is_recent),
            stores: Stores::new(plan, is_recent),
        })
    })
}

struct ImageLaunch<'p> {
    plan: &'p ImagePlan,
    geometry: Geometry,
    /// A filter's weights, or a list's planes.
    table: Table<'p>,
    loads: Loads,
    stores: Stores,
}

const SHAPE: [&str; 3] = ["images", "height", "width"];
const MATRIX: [&str; 9] = ["m0", "m1", "m2", "m3", "m4", "m5", "m6", "m7", "m8"];
/// For each axis: a ratio's two parts, or for a list, what the output's side makes of 2^63.
const RATIOS: [[&str; 2]; 2] = [["down", "down 2"], ["across", "across 2"]];
const TILE: [&str; 4] = ["tile rows", "tile columns", "chunk", "taps"];

impl ImageLaunch<'_> {
    /// The type that the kernel computes in. A byte has a register to itself.
    fn working(&self) -> DType {
        match (&self.plan.method.work, self.plan.method.working) {
            (Work::Resize(_), dtype) if dtype.size() < 8 => DType::F32,
            (_, DType::U8) => DType::U32,
            (_, dtype) => dtype,
        }
    }

    /// The template, and its inputs.
    fn kernel(&self, joiner: &impl Joiner) -> (String, Vec<Reg>) {
        let (plan, Geometry { lay, threads, .. }, kind) =
            (self.plan, self.geometry, self.working().name());
        let (edge, channels, integers) = (
            plan.edge(),
            Reg::of(plan.shape()[3]),
            Reg::of(plan.range().is_some().into()),
        );
        let edge = [
            edge.extension as usize,
            edge.is_constant.into(),
            edge.is_far.into(),
        ]
        .map(Reg::of);
        let [tiles, strips, lanes] =
            ["tiles", "strips", "lanes"].map(|name| joiner.divisor((name, 0)));
        let shape = SHAPE.map(|name| joiner.named(name));
        let (halo, at_once) = match (lay, &plan.method.work) {
            (Lay::Teams { halo, at_once, .. }, _) => (halo.map(Reg::of), at_once),
            (Lay::Tiles(_), &Work::Resize(profile)) => {
                let range = plan.range().unwrap_or([f64::NEG_INFINITY, f64::INFINITY]);
                let bits = |end: f64| {
                    Reg::Constant(if kind == "f64" {
                        end.to_bits()
                    } else {
                        (end as f32).to_bits().into()
                    })
                };
                let tile = TILE.map(|name| joiner.named(name));
                let inputs = [
                    &tile[..],
                    &[channels],
                    &strips,
                    &tiles,
                    &shape[1..],
                    &[
                        Reg::of(profile as usize),
                        integers,
                        Reg::of(source::widens_bytes(plan).into()),
                    ],
                    &range.map(bits),
                ];
                return (format!("image_resample_{kind}"), inputs.concat());
            }
            _ => unreachable!("only a resize has tiles"),
        };
        let grid = [
            &tiles[..],
            &strips,
            &lanes,
            &[joiner.named("teams")],
            &halo,
            &[joiner.named("rows")],
            &shape,
        ]
        .concat();
        match plan.method.work {
            Work::Filter { fold, taps, .. } => {
                let name = match fold {
                    Fold::Separable => format!("separable_{kind}"),
                    Fold::Window => format!("window_{kind}"),
                    Fold::Median(_) if geometry::has_network(plan) => {
                        format!("median_{}_{at_once}", taps[0])
                    }
                    Fold::Median(_) => format!("median_{kind}"),
                    Fold::Sums => "sums".into(),
                };
                let taps = match fold {
                    Fold::Sums => ["taps down", "taps across"].map(|name| joiner.named(name)),
                    _ => taps.map(Reg::of),
                };
                let form = [
                    &taps[..],
                    &plan.origin.map(Reg::of),
                    &[channels, Reg::of(at_once), Reg::of(threads)],
                ]
                .concat();
                (format!("image_{name}"), [&grid[..], &form, &edge].concat())
            }
            Work::Resize(Profile::Nearest) => (format!("image_nearest_{kind}"), grid),
            Work::Resize(_) => (
                format!("image_bilinear_{kind}"),
                [&grid[..], &[integers]].concat(),
            ),
            Work::Warp(profile, _) => (
                format!("image_warp_{kind}"),
                [&grid[..], &edge, &[Reg::of(profile as usize), integers]].concat(),
            ),
        }
    }
}

impl Launch for ImageLaunch<'_> {
    fn describe(&self, key: &mut Key) {
        let (plan, Geometry { lay, threads, .. }) = (self.plan, self.geometry);
        key.add((
            "image",
            &plan.programs,
            plan.shape()[3],
            plan.edge(),
            plan.origin,
            plan.planes.len() > 1,
            threads,
        ));
        key.add((
            &self.loads,
            &self.stores,
            self.table.kind(),
            plan.scalars.len(),
        ));
        key.add(self.geometry.resident);
        if let Lay::Teams { halo, at_once, .. } = lay {
            key.add((halo, at_once));
        }
        match plan.method.work {
            Work::Filter {
                fold: Fold::Sums, ..
            } => key.add("sums"),
            Work::Filter { fold, taps, .. } => key.add(("filter", fold, taps)),
            Work::Resize(profile) => key.add(("resize", profile)),
            Work::Warp(profile, ref positions) => {
                key.add(("warp", profile, std::mem::discriminant(positions)))
            }
        }
    }

    fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        let (plan, shape, plane) = (self.plan, self.plan.shape(), self.plan.planes[0]);
        self.table.arguments(argument);
        output::arguments(plan, argument);
        let (lanes, [tiles, strips]) = (self.geometry.lanes(), self.geometry.counts);
        for (name, value) in [("tiles", tiles), ("strips", strips), ("lanes", lanes)] {
            divisor_arguments(argument, (name, 0), value, false);
        }
        let mut named = |names: &[&'static str], values: &[u64]| {
            names
                .iter()
                .zip(values)
                .for_each(|(name, &value)| argument(Arg::Named(name), value));
        };
        named(&SHAPE, &shape.map(|extent| extent as u64));
        let source = [
            plane.address,
            plane.pitch,
            plane.size[0].into(),
            plane.size[1].into(),
            plan.step as u64,
        ];
        named(&source::PLANE, &source);
        named(&["constant"], &[plan.method.constant.unwrap_or(0)]);
        match self.geometry.lay {
            Lay::Teams { teams, rows, .. } => {
                named(&["teams", "rows"], &[teams as u64, rows as u64])
            }
            Lay::Tiles(tile) => {
                return named(
                    &TILE,
                    &[tile.size[0], tile.size[1], tile.chunk, tile.taps].map(u64::from),
                );
            }
        }
        match &plan.method.work {
            Work::Filter { taps, .. } => named(
                &["taps down", "taps across"],
                &taps.map(|count| count as u64),
            ),
            Work::Resize(_) => {
                for (axis, names) in RATIOS.iter().enumerate() {
                    let to = shape[axis + 1] as u64;
                    let Ratio { high, low } = Ratio::new(plane.size[axis], to as u32);
                    named(
                        names,
                        &if plan.planes.len() > 1 {
                            [(1 << 63) / to, (1 << 63) % to]
                        } else {
                            [high, low.into()]
                        },
                    );
                }
                (0..2).for_each(|axis| {
                    divisor_arguments(argument, ("side", axis), shape[axis + 1], true)
                });
            }
            Work::Warp(_, Positions::Affine(matrix)) => {
                named(&MATRIX, bytemuck::cast_slice(matrix))
            }
            Work::Warp(_, Positions::Perspective(matrix)) => {
                named(&MATRIX, bytemuck::cast_slice(matrix))
            }
            Work::Warp(_, Positions::Listed(walks)) => {
                (plan.nest.walks.len()..)
                    .zip(walks)
                    .for_each(|(number, walk)| output::walk_arguments(number, walk, argument));
            }
        }
    }

    fn join(&self, joiner: &mut impl Joiner) {
        joiner.require(&IMAGE, self.stores.is_recent.then_some(Header::AMPERE));
        joiner.bound_launch(self.geometry.threads, self.geometry.resident);
        let (name, inputs) = self.kernel(joiner);
        joiner.fill_holes(&name, &inputs, &mut |joiner, hole, given| {
            self.fill(joiner, hole, given)
        });
    }

    fn grid(&self) -> Result<Blocks> {
        let (blocks, threads) = self.geometry.blocks(self.plan.shape()[0]);
        Ok(Blocks {
            threads: [threads as u32, 1, 1],
            shared_bytes: self.geometry.shared_bytes as u32,
            ..linear_grid(blocks as u64)?
        })
    }
}
