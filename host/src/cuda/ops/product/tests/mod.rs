//! Each kernel of products, whichever the model would choose.

mod assembled;
mod executed;
mod on_gpu;
mod operands;

use ironwarp_kernels::scalar::DType;

use super::{Problem, Tile, choice, direct};
use crate::cuda::driver::{Multiprocessors, Target};
use crate::plan::{Factor, MAX_LOOPS, Nest, ProductPlan, Program, Source, Walk};

/// A batch of products, whose operands are packed but for their `offset`.
#[derive(Clone, Copy, Debug)]
struct Case {
    /// Of the factors, and of the sums.
    dtypes: [DType; 2],
    batches: usize,
    /// m, n and k.
    sizes: [usize; 3],
    /// Whether the terms of each factor's lines are neighbours.
    are_deep: [bool; 2],
    /// The elements before each operand.
    offset: usize,
}

impl Case {
    fn new(dtypes: [DType; 2], sizes: [usize; 3]) -> Self {
        Self {
            dtypes,
            batches: 1,
            sizes,
            are_deep: [true, false],
            offset: 0,
        }
    }

    /// The plan over factors and an output at `addresses`. Its loops are the runs, the batches, the
    /// rows and the columns. Further inputs of `program` are laid out as the output.
    fn plan<'p>(&self, addresses: [usize; 3], program: &'p Program) -> ProductPlan<'p> {
        let [m, n, k] = self.sizes;
        let walk = |dtype: DType, address: usize, strides: [usize; 4]| Walk {
            source: Source::Memory(dtype),
            address: address + self.offset * dtype.size(),
            strides: std::array::from_fn(|axis| *strides.get(axis).unwrap_or(&0) as isize),
        };
        let factors = [0, 1].map(|side| {
            let lines = self.sizes[side];
            let (line, term) = if self.are_deep[side] {
                (k, 1)
            } else {
                (1, lines)
            };
            let mut strides = [0, lines * k, 0, 0];
            strides[2 + side] = line;
            let walk = walk(self.dtypes[0], addresses[side], strides);
            Factor {
                walk,
                depth_stride: term as isize,
                gap: None,
            }
        });
        let output = walk(
            self.dtypes[1],
            addresses[2],
            [self.batches * m * n, m * n, n, 1],
        );
        let sums = Walk {
            address: 0,
            strides: [0; MAX_LOOPS],
            ..output
        };
        let is_input = |step: &&_| matches!(step, crate::plan::Step::Input(..));
        let inputs = program.steps.iter().filter(is_input).count();
        let extents = [
            crate::plan::product::runs(self.dtypes[0], k),
            self.batches,
            m,
            n,
        ];
        let nest = Nest {
            rank: 4,
            extents: std::array::from_fn(|axis| *extents.get(axis).unwrap_or(&1)),
            walks: [sums].into_iter().chain(vec![output; inputs]).collect(),
            inputs,
        };
        ProductPlan {
            factors,
            depth: k,
            program,
            scalars: &[],
            nest,
        }
    }
}

fn card(target: Target) -> Multiprocessors {
    Multiprocessors {
        count: 132,
        shared_bytes: 227 << 10,
        target,
    }
}

/// All kernels that the card has for these types. `None` is the direct one.
fn kernels(dtypes: [DType; 2], card: Multiprocessors) -> Vec<Option<Tile>> {
    let case = Case {
        are_deep: [false; 2],
        ..Case::new(dtypes, [64; 3])
    };
    let program = Program::copying([dtypes[1]]);
    let plan = case.plan([0; 3], &program);
    let problem = Problem::new(&plan, card);
    let tiles = candidates(&problem).map(Some);
    tiles
        .chain(direct::can_run(&problem).then_some(None))
        .collect()
}

/// The tiles that can run the problem.
fn candidates<'p>(problem: &'p Problem<'p>) -> impl Iterator<Item = Tile> {
    let tiles = choice::tiles(problem).map(|(tile, _)| tile);
    tiles.filter(|tile| choice::can_run(problem, tile))
}
