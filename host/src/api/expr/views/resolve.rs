//! Rebuilds a formula without its views, by carrying their places down to the arrays.

use std::ptr;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::places::{Place, Places, Sum, Term, Variable};
use super::{Formulas, View};
use crate::Device;
use crate::api::expr::node::{Node, Operation, Staged};
use crate::api::expr::{Expr, Operand};
use crate::memory::storage::{Storage, Strided};
use crate::plan::Source;
use crate::plan::layout::{Layout, MAX_RANK, Shifted};

type Index = Expr<'static, u64>;
/// A place, by its position among those that have been seen.
type Number = usize;

/// Room for the places of a small stencil, as growing a table shows in the time of a call.
const USUAL: usize = 24;

/// The most that a counter moves along one axis, so that sums and multiples of its strides fit.
const LONGEST_COUNT: usize = 1 << 58;

fn table<K, V>() -> FxHashMap<K, V> {
    FxHashMap::with_capacity_and_hasher(USUAL, FxBuildHasher)
}

/// `formulas` over all of `layout`.
pub(super) fn whole(formulas: &Formulas, layout: &Layout, device: &Device) -> Vec<Arc<Node>> {
    region(formulas, &[0; MAX_RANK], layout, device).0
}

/// The elements of `formulas` from `origin` on, over `layout`. Also the [seams](Places::seams), in
/// which the first variables are the axes.
pub(super) fn region(
    formulas: &Formulas,
    origin: &[usize; MAX_RANK],
    layout: &Layout,
    device: &Device,
) -> (Vec<Arc<Node>>, Vec<(Variable, usize)>) {
    let mut places = Places::default();
    let axes = places.whole(layout.shape());
    let shifted = axes.iter().zip(origin);
    let place = shifted
        .map(|(at, &first)| at.plus(first as isize))
        .collect();
    let mut resolution = Resolution {
        layout,
        nothing: Arc::new(Storage::nothing(device.clone())),
        places,
        seen: Vec::with_capacity(USUAL),
        numbers: table(),
        terms: Vec::new(),
        sums: table(),
    };
    (resolution.of(formulas, place), resolution.places.seams)
}

struct Resolution<'r> {
    layout: &'r Layout,
    /// The storage of counters that are no addresses.
    nothing: Arc<Storage>,
    places: Places,
    seen: Vec<Place>,
    numbers: FxHashMap<Place, Number>,
    /// The formula of each variable so far. An axis has none, as counters take those.
    terms: Vec<Option<Index>>,
    /// The value of each array at each offset, and with no array, of each sum.
    sums: FxHashMap<(*const Node, Sum), Arc<Node>>,
}

enum Task<'n> {
    Visit,
    /// The arguments are on top of the stack.
    Call(Operation),
    /// The operand is.
    View(&'n View, Option<(Sum, usize)>),
}

impl Resolution<'_> {
    fn number(&mut self, place: Place) -> Number {
        *self.numbers.entry(place).or_insert_with_key(|place| {
            self.seen.push(place.clone());
            self.seen.len() - 1
        })
    }

    /// With no recursion, as a chain may be long.
    fn of(&mut self, roots: &Formulas, place: Place) -> Vec<Arc<Node>> {
        let mut done = table::<(*const Node, Number), Arc<Node>>();
        let whole = self.number(place);
        let mut tasks = Vec::from_iter(roots.iter().rev().map(|root| (root, whole, Task::Visit)));
        let mut values = Vec::new();
        while let Some((node, at, task)) = tasks.pop() {
            let (key, is_shared) = ((Arc::as_ptr(node), at), Arc::strong_count(node) > 1);
            if let Some(value) = is_shared.then(|| done.get(&key)).flatten() {
                values.push(Arc::clone(value));
                continue;
            }
            let value = match (task, &**node) {
                (Task::Visit, &Node::Call(operation, ..)) => {
                    tasks.push((node, at, Task::Call(operation)));
                    tasks.extend(node.arguments().rev().map(|own| (own, at, Task::Visit)));
                    continue;
                }
                (Task::Visit, Node::Stage(Staged::Viewed(view), operands, _)) => {
                    let own = Places::within(view.layout.shape(), &self.seen[at]);
                    let read = (self.layout.len() > 0).then(|| self.places.through(view, own));
                    if let Some(read) = read
                        && let Some(place) = read.place
                    {
                        tasks.push((node, at, Task::View(view, read.condition)));
                        tasks.push((&operands[0], self.number(place), Task::Visit));
                        continue;
                    }
                    self.shaped(view, Arc::clone(&view.filler))
                }
                (Task::Visit, Node::View(array) | Node::Owned(array, _)) => {
                    self.element(node, array, at)
                }
                (Task::Visit, _) => Arc::clone(node),
                (Task::Call(operation), _) => {
                    let mut arguments = values.drain(values.len() - node.arguments().count()..);
                    Arc::new(Node::call(operation, [(); 3].map(|()| arguments.next())))
                }
                (Task::View(view, condition), _) => {
                    let value = values.pop().expect("the operand was visited");
                    match condition {
                        Some((sum, limit)) => {
                            let is_inside = self.index(&sum).lt(limit as u64);
                            select(view, is_inside, value, Arc::clone(&view.filler))
                        }
                        None if view.operand.rank() == 0 => self.shaped(view, value),
                        None => value,
                    }
                }
            };
            if is_shared {
                done.insert(key, Arc::clone(&value));
            }
            values.push(value);
        }
        values
    }

    /// `value`, which may have only scalars, with an input that gives it the shape and the device.
    fn shaped(&mut self, view: &View, value: Arc<Node>) -> Arc<Node> {
        let always = self.index(&Sum::default()).lt(1);
        select(view, always, Arc::clone(&value), value)
    }

    /// The element of `array`, which is that of `node`.
    fn element(&mut self, node: &Arc<Node>, array: &Strided<'_>, at: Number) -> Arc<Node> {
        let offset = Sum::offset(&array.layout, &self.seen[at]);
        if offset.parts.iter().all(|part| self.is_stride(part)) {
            let layout = self.strided(&offset);
            let start = if layout.len() == 0 { 0 } else { offset.start };
            return Arc::new(node.with_layout(Shifted(start, layout)));
        }
        let key = (Arc::as_ptr(node), offset);
        if let Some(known) = self.sums.get(&key) {
            return Arc::clone(known);
        }
        let size = array.source.size() as isize;
        let address = Sum::constant(array.address as isize).add(size, &key.1);
        let value = if array.source == Source::Counter && array.storage.get().is_nothing() {
            self.index(&address).node
        } else {
            // It keeps the array's storage, and so counts as reading it.
            let first = node.counting(address.start as usize, self.strided(&address));
            let address = self.with_terms(first, &address).node;
            match array.source {
                Source::Counter | Source::Table { .. } => address,
                // Every place is inside its value, so this is the address of one of its elements.
                Source::Memory(dtype) => Arc::new(Node::call(
                    Operation::Load(dtype),
                    [Some(address), None, None],
                )),
            }
        };
        self.sums.insert(key, Arc::clone(&value));
        value
    }

    /// Whether a part of a sum can be a layout's stride. The factors of nested reshapes multiply,
    /// and may have wrapped around.
    fn is_stride(&self, &(variable, step): &(Variable, isize)) -> bool {
        let extent = self.layout.shape().get(variable);
        extent.is_some_and(|&extent| step.unsigned_abs().saturating_mul(extent) <= LONGEST_COUNT)
    }

    /// How `sum` moves along the axes, as far as strides can say.
    fn strided(&self, sum: &Sum) -> Layout {
        let mut strides: SmallVec<[isize; MAX_RANK]> = smallvec![0; self.layout.rank()];
        for &(axis, step) in sum.parts.iter().filter(|part| self.is_stride(part)) {
            strides[axis] = step;
        }
        self.layout.with_strides(&strides)
    }

    fn index(&mut self, sum: &Sum) -> Index {
        self.define_terms();
        self.defined_index(sum)
    }

    fn with_terms(&mut self, first: Node, sum: &Sum) -> Index {
        self.define_terms();
        self.add_terms(first, sum)
    }

    /// [`Self::index`] where the terms of `sum` are defined.
    fn defined_index(&mut self, sum: &Sum) -> Index {
        let key = (ptr::null(), sum.clone());
        if let Some(known) = self.sums.get(&key) {
            return Expr::of_node(Arc::clone(known));
        }
        let index = self.add_terms(self.counter(sum.start as usize, self.strided(sum)), sum);
        self.sums.insert(key, Arc::clone(&index.node));
        index
    }

    fn counter(&self, start: usize, layout: Layout) -> Node {
        Node::owning(Arc::clone(&self.nothing), Source::Counter, layout).counting(start, layout)
    }

    fn coordinate(&self, axis: usize) -> Index {
        let unit: [isize; MAX_RANK] = std::array::from_fn(|other| isize::from(other == axis));
        Expr::new(self.counter(0, self.layout.with_strides(&unit)))
    }

    /// Adds the parts of `sum` that are not strides of `first`.
    fn add_terms(&self, first: Node, sum: &Sum) -> Index {
        let add = |total: Index, &(variable, step): &(Variable, isize)| {
            let term = self.terms[variable].clone();
            (term.unwrap_or_else(|| self.coordinate(variable))).mul_add(step as u64, total)
        };
        let others = sum.parts.iter().filter(|part| !self.is_stride(part));
        others.fold(Expr::new(first), add)
    }

    fn define_terms(&mut self) {
        while let Some((term, extent)) = self.places.variables.get(self.terms.len()).cloned() {
            let formula = self.define(&term, extent as u64);
            self.terms.push(formula);
        }
    }

    /// A negative number is a huge one here, which a minimum passes over.
    fn define(&mut self, term: &Term, extent: u64) -> Option<Index> {
        Some(match *term {
            Term::Axis => return None,
            Term::Clamped { ref of, before } => {
                (self.defined_index(of).saturating_sub(before as u64)).minimum(extent - 1)
            }
            Term::Reflected {
                ref of,
                repeats_edge,
                is_far,
            } => {
                let (position, edge) = (self.defined_index(of), u64::from(repeats_edge));
                let period = 2 * (extent - 1 + edge);
                let mut distance =
                    (edge.wrapping_neg().into_formula() - &position).minimum(position);
                if is_far {
                    distance = distance % period;
                }
                ((period - edge).into_formula() - &distance).minimum(distance)
            }
            Term::Wrapped { ref of, start } => {
                let position = self.defined_index(&of.plus(start as isize));
                (&position - extent).minimum(position)
            }
            Term::Quotient { ref of, divisor } => {
                divide(self.defined_index(of), divisor as u64, extent)
            }
        })
    }
}

/// The quotient is below `extent`. Neither processor divides quickly, but for 31 bits, a product
/// with the rounded-up reciprocal is exact.
fn divide(number: Index, divisor: u64, extent: u64) -> Index {
    if divisor * extent > 1 << 31 {
        return number / divisor;
    }
    let shift = 31 + divisor.next_power_of_two().ilog2();
    (number * (1u64 << shift).div_ceil(divisor)) >> u64::from(shift)
}

fn select(view: &View, mask: Expr<'_, bool>, if_true: Arc<Node>, if_false: Arc<Node>) -> Arc<Node> {
    let arguments = [mask.node, if_true, if_false].map(Some);
    Arc::new(Node::call(view.select, arguments))
}
