//! Joins the templates of a program's steps.

use super::{Arg, Joiner, Reg, gather};
use crate::plan::{Function, Program, Reducer, Step};

/// Past this cost, copying every function into the kernel would make compiling take seconds.
pub(in crate::cuda) const INLINED_COST: usize = 4096;
/// Loads of up to this many values go first, so that they are all in flight at once. The compiler
/// does not move them past a function that branches.
const EARLY_VALUES: usize = 64;

/// What only the kernel can give a program: one value for each element.
pub(in crate::cuda) enum Request<'r> {
    Input(usize),
    Fold(&'static Reducer, &'r [Reg]),
}

pub(in crate::cuda) fn template_name(function: &Function) -> String {
    function
        .types
        .iter()
        .fold(function.name.to_owned(), |name, dtype| {
            name + "_" + dtype.name()
        })
}

/// The values of each result of `program` for some elements, each of which exists if `live`.
pub(in crate::cuda) fn evaluate<J: Joiner>(
    joiner: &mut J,
    program: &Program,
    live: &[Reg],
    mut supply: impl FnMut(&mut J, Request<'_>) -> Vec<Reg>,
) -> Vec<Vec<Reg>> {
    let count = live.len();
    if program.cost() > INLINED_COST {
        joiner.prefer_calls();
    }
    let mut values = vec![Vec::new(); program.steps.len()];
    let inputs = program
        .steps
        .iter()
        .enumerate()
        .filter_map(|(position, step)| match *step {
            Step::Input(number, _) => Some((position, usize::from(number))),
            _ => None,
        });
    // What follows a fold would only hold registers until then.
    let first_fold = program
        .steps
        .iter()
        .position(|step| matches!(step, Step::Fold(..)));
    for (position, number) in inputs.take(EARLY_VALUES.div_ceil(count)) {
        if first_fold.is_none_or(|fold| position < fold) {
            values[position] = supply(joiner, Request::Input(number));
        }
    }
    for (position, step) in program.steps.iter().enumerate() {
        let of = |value: u16| &values[usize::from(value)];
        values[position] = match *step {
            _ if !values[position].is_empty() => continue,
            Step::Input(number, _) => supply(joiner, Request::Input(number.into())),
            Step::Scalar(number, _) => vec![joiner.argument(Arg::Scalar(number.into())); count],
            Step::Fold(reducer, items) => supply(joiner, Request::Fold(reducer, of(items))),
            Step::Load(dtype, addresses) => gather::load(joiner, dtype, of(addresses), live),
            Step::Call(function, _) => {
                let template = template_name(function);
                let mut arguments: Vec<&[Reg]> = step
                    .arguments()
                    .iter()
                    .map(|&value| &of(value)[..])
                    .collect();
                let starts = (step.as_displacement())
                    .map(|[index, _, start]| gather::starts_for(joiner, of(start), of(index)));
                if let Some(starts) = &starts {
                    arguments[2] = starts;
                }
                let mut calls: Vec<((Vec<Reg>, Reg), Reg)> = Vec::with_capacity(count);
                for (element, &live) in live.iter().enumerate() {
                    let inputs: Vec<Reg> = arguments.iter().map(|all| all[element]).collect();
                    let key = (inputs, function.user.map_or(Reg::TRUE, |_| live));
                    // Neighbours share their arguments where those are broadcast.
                    let known = calls
                        .iter()
                        .find(|(known, _)| *known == key)
                        .map(|&(_, result)| result);
                    let result = known.unwrap_or_else(|| match function.user {
                        None if let [.., past @ Reg::Past(_)] = key.0[..] => past,
                        None => joiner.call(&template, &key.0)[0],
                        Some(user) => joiner.call_user((function.name, user), live, &key.0),
                    });
                    calls.push((key, result));
                }
                calls.into_iter().map(|(_, result)| result).collect()
            }
        };
    }
    // Last, as no load is moved past its branch.
    for step in &program.steps {
        if let Step::Call(function, arguments) = *step
            && function.checks_index()
        {
            let arguments = arguments.map(|value| &values[usize::from(value)][..]);
            gather::report_stray(joiner, function, arguments, live);
        }
    }
    program
        .results
        .iter()
        .map(|&result| values[usize::from(result)].clone())
        .collect()
}

/// [`evaluate`] for a program with no folds, where `load` gives an input's values.
pub(in crate::cuda) fn evaluate_elementwise<J: Joiner>(
    joiner: &mut J,
    program: &Program,
    live: &[Reg],
    mut load: impl FnMut(&mut J, usize) -> Vec<Reg>,
) -> Vec<Vec<Reg>> {
    evaluate(joiner, program, live, |joiner, request| match request {
        Request::Input(number) => load(joiner, number),
        Request::Fold(..) => unreachable!("only a pass over whole lines has folds"),
    })
}
