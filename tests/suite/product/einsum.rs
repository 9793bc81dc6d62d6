//! `einsum` against a loop over all indices. Integers wrap, so the order of its steps can't show.

use ironwarp::prelude::*;
use ironwarp::{ErrorKind, einsum, f16};

use super::model::{dense, factor, index_of, number_of};
use test_support::{Operand, Outcome, Random, assert_bits, assert_fails, devices};

/// The shape and the elements, for subscripts with an explicit output and no `...`.
fn looped(subscripts: &str, operands: &[Operand<i32>]) -> (Vec<usize>, Vec<i32>) {
    let (inputs, output) = subscripts.split_once("->").unwrap();
    let terms: Vec<_> = inputs.split(',').zip(operands).collect();
    let mut letters: Vec<_> = inputs.chars().filter(char::is_ascii_alphabetic).collect();
    letters.sort_unstable();
    letters.dedup();
    let place = |letter| letters.binary_search(&letter).unwrap();
    let mut extents = vec![1; letters.len()];
    for (term, operand) in &terms {
        for (letter, &extent) in term.chars().zip(&operand.selection.shape) {
            if extent != 1 {
                extents[place(letter)] = extent;
            }
        }
    }
    let pick =
        |term: &str, all: &[usize]| -> Vec<_> { term.chars().map(|c| all[place(c)]).collect() };
    let shape = pick(output, &extents);
    let mut sums = vec![0i32; shape.iter().product()];
    for number in 0..extents.iter().product() {
        let index = index_of(number, &extents);
        let element = |(term, x): &(&str, &Operand<i32>)| {
            x.values[number_of(&pick(term, &index), &x.selection.shape)]
        };
        let sum = &mut sums[number_of(&pick(output, &index), &shape)];
        *sum = sum.wrapping_add(terms.iter().map(element).fold(1, i32::wrapping_mul));
    }
    (shape, sums)
}

/// `spelled` means the same as `subscripts`, in the form that [`looped`] takes.
fn check(
    device: &Device,
    random: &mut Random,
    [subscripts, spelled]: [&str; 2],
    shapes: &[Vec<usize>],
) -> Outcome {
    let operands = shapes.iter().map(|shape| factor(device, random, shape));
    let operands = operands.collect::<ironwarp::Result<Vec<_>>>()?;
    let (shape, expected) = looped(spelled, &operands);
    let formula = einsum(subscripts, operands.iter().map(Operand::view));
    let case = format!("{subscripts} of {shapes:?} on {device}");
    assert_eq!(formula.shape()?, shape, "{case}");
    assert_bits(&formula.eval()?.to_vec()?, &expected, &case);
    let mut out = Operand::output(device, random, &shape)?;
    out.view_mut().update(|old| old ^ formula)?;
    let mixed = out.values.iter().zip(expected).map(|(old, new)| old ^ new);
    out.assert_written(&mixed.collect::<Vec<_>>(), case);
    Ok(())
}

#[test]
fn the_notation_is_that_of_numpy() -> Outcome {
    let cases: [(&str, &str, &[&[usize]]); 19] = [
        ("ij,jk", "ij,jk->ik", &[&[2, 3], &[3, 4]]),
        ("ji", "ji->ij", &[&[2, 3]]),
        ("aB,Cb", "aB,Cb->BCab", &[&[2, 3], &[4, 5]]),
        ("ii", "ii->", &[&[3, 3]]),
        ("iji->ij", "iji->ij", &[&[3, 2, 3]]),
        (" i j , j -> i ", "ij,j->i", &[&[2, 3], &[3]]),
        ("", "->", &[&[]]),
        (",i", ",i->i", &[&[], &[3]]),
        ("...", "ab->ab", &[&[2, 3]]),
        ("i...", "iab->abi", &[&[2, 3, 4]]),
        ("i...i", "iabi->ab", &[&[2, 3, 4, 2]]),
        ("ij->...ji", "ij->ji", &[&[2, 3]]),
        (
            "...ij,...jk",
            "abij,bjk->abik",
            &[&[2, 1, 3, 4], &[5, 4, 2]],
        ),
        ("i...,...->...i", "ia,ba->bai", &[&[2, 3], &[4, 1]]),
        ("ij,jk->ki", "ij,jk->ki", &[&[2, 1], &[3, 4]]),
        ("ij,jk->ik", "ij,jk->ik", &[&[2, 0], &[0, 4]]),
        ("ij,k->k", "ij,k->k", &[&[2, 0], &[3]]),
        ("hqd,hkd->hqk", "hqd,hkd->hqk", &[&[2, 5, 7], &[2, 3, 7]]),
        (
            "abcdefgz,abcdefhz->hgfedcba",
            "abcdefgz,abcdefhz->hgfedcba",
            &[&[2; 8], &[2; 8]],
        ),
    ];
    for device in devices() {
        let random = &mut Random::new(5);
        for (subscripts, spelled, shapes) in cases {
            let shapes: Vec<_> = shapes.iter().map(|shape| shape.to_vec()).collect();
            check(&device, random, [subscripts, spelled], &shapes)?;
        }
    }
    Ok(())
}

#[test]
fn random_networks_match_the_loop() -> Outcome {
    for device in devices() {
        let random = &mut Random::new(6);
        for _ in 0..if device.is_gpu() { 30 } else { 600 } {
            let letters = ['a', 'b', 'c', 'd', 'e', 'f'];
            let extents = letters.map(|_| random.pick(&[1, 2, 2, 3, 3]));
            let (mut terms, mut shapes) = (Vec::new(), Vec::new());
            for _ in 0..random.pick(&[1, 2, 2, 2, 3, 3, 4, 8, 11]) {
                let picked: Vec<_> = (0..random.below(5)).map(|_| random.below(6)).collect();
                let broadcast = random.below(18);
                let extent = |&nth: &usize| if nth == broadcast { 1 } else { extents[nth] };
                terms.push(picked.iter().map(|&nth| letters[nth]).collect::<String>());
                shapes.push(picked.iter().map(extent).collect());
            }
            let (inputs, mut output) = (terms.join(","), letters.to_vec());
            output.retain(|&letter| inputs.contains(letter) && random.one_in(2));
            random.shuffle(&mut output);
            let subscripts = format!("{inputs}->{}", String::from_iter(output));
            check(&device, random, [&subscripts; 2], &shapes)?;
        }
    }
    Ok(())
}

#[test]
fn floats_have_the_bits_of_the_cheapest_products_in_any_layout() -> Outcome {
    for device in devices() {
        let same = |actual: Expr<'_, f32>, expected: Expr<'_, f32>| -> Outcome {
            assert_bits(
                &actual.eval()?.to_vec()?,
                &expected.eval()?.to_vec()?,
                &device,
            );
            Ok(())
        };
        let [a, b, c] = [1, 2, 3].map(|seed| dense(&device, seed, &[20, 20]).unwrap());
        let x = dense(&device, 4, &[20])?;
        same(einsum("ij,jk,kl", [&a, &b, &c]), a.matmul(&b).matmul(&c))?;
        same(einsum("ij,jk,k", [&a, &b, &x]), a.matmul(b.matmul(&x)))?;
        same(
            einsum("ij,jk->ki", [&a, &b]).tanh(),
            b.t().matmul(a.t()).tanh(),
        )?;
        same(einsum("ij->j", [&a]) + &x, &a.sum_axis(0)? + &x)?;

        let (p, q) = (
            dense(&device, 5, &[6, 4, 5])?,
            dense(&device, 6, &[4, 5, 3])?,
        );
        let flat = p.reshape([6, 20])?.matmul(q.reshape([20, 3])?);
        let swapped = q.permute([1, 0, 2])?.to_array()?;
        same(einsum("ijk,jkl", [&p, &q]), flat.clone())?;
        same(
            einsum("ijk,jkl", [p.view(), swapped.permute([1, 0, 2])?]),
            flat.clone(),
        )?;
        same(einsum("ijk,kjl", [&p, &swapped]), flat)?;

        let halves = Array::full(&device, [3001], f16::ONE)?;
        assert_eq!(
            einsum("i->", [&halves]).eval()?.get([])?,
            f16::from_f32(3001.0)
        );
    }
    Ok(())
}

#[test]
fn an_update_may_rearrange_its_old_elements() -> Outcome {
    for device in devices() {
        let old = dense(&device, 1, &[150, 150])?;
        let mut x = old.to_array()?;
        x.update(|x| einsum("ji", [&x]) - einsum("ii->i", [&x]) * einsum("ij->j", [&x]) + x)?;
        let diagonal = old.reshape([150 * 150])?.step_axis(0, 151)?;
        let expected = (old.t() - diagonal * &old.sum_axis(0)? + &old).eval()?;
        assert_bits(&x.to_vec()?, &expected.to_vec()?, &device);
    }
    Ok(())
}

#[test]
fn operands_and_chains_may_be_many() -> Outcome {
    let cpu = Device::cpu();
    let shear = Array::from_slice(&cpu, &[1, 1, 0, 1])?.into_shape([2, 2])?;
    let letters: Vec<_> = ('a'..='z').chain('A'..='Z').collect();
    let terms: Vec<_> = letters.windows(2).map(String::from_iter).collect();
    let power = einsum(&format!("{}->aZ", terms.join(",")), [&shear; 51]);
    assert_eq!(power.eval()?.to_vec()?, [1, 51, 0, 1]);
    let masked = einsum(&["ij"; 2000].join(","), [&shear; 2000]);
    assert_eq!(masked.eval()?.get([])?, 3);
    let chain = (0..5000).fold(shear.expr(), |x, _| einsum("ij,jk", [x, shear.expr()]));
    assert_eq!(chain.eval()?.to_vec()?, [1, 5001, 0, 1]);
    Ok(())
}

#[test]
fn a_bad_subscript_names_its_position() -> Outcome {
    use ErrorKind::{InvalidArgument, Shape, TooLarge};
    let cpu = Device::cpu();
    let (a, b) = (dense(&cpu, 1, &[2, 3])?, dense(&cpu, 2, &[3, 4])?);
    let mut out = Array::full(&cpu, [2, 4], 7.0)?;
    for (subscripts, kind, position, cause) in [
        ("i1,jk", InvalidArgument, 1, "'1'"),
        ("ij,jé", InvalidArgument, 4, "'é'"),
        ("i..j,jk", InvalidArgument, 1, "'.'"),
        ("...i...,jk", InvalidArgument, 4, "second `...`"),
        ("ij,jk-ik", InvalidArgument, 5, "'-'"),
        ("ij,jk->i->k", InvalidArgument, 8, "second `->`"),
        ("ij,jk->i,k", InvalidArgument, 8, "one term"),
        ("ij,jk->iz", InvalidArgument, 8, "index z"),
        ("ij,jk->ii", InvalidArgument, 8, "twice"),
        ("ij,jk,kl", InvalidArgument, 6, "3 terms for 2 operands"),
        ("ij->i", InvalidArgument, 5, "for 2 operands"),
        ("ij,jkl", Shape, 3, "[3, 4]"),
        ("ij,j", Shape, 3, "[3, 4]"),
        ("ij,...jkl", Shape, 3, "[3, 4]"),
        ("ii,jk", Shape, 1, "[2, 3]"),
        (
            "ij,kj",
            Shape,
            4,
            "4 in shape [3, 4], but 3 in shape [2, 3]",
        ),
        (
            "...,...",
            Shape,
            4,
            "3 in shape [3, 4], but 2 in shape [2, 3]",
        ),
        ("...j,jk->k", Shape, 9, "lacks `...`"),
    ] {
        let quotes = [&format!("position {position} ")[..], subscripts, cause];
        assert_fails(out.assign(einsum(subscripts, [&a, &b])), kind, &quotes);
    }
    assert_eq!(out.to_vec()?, [7.0; 8]);
    let five = dense(&cpu, 3, &[2; 5])?;
    assert_fails(
        einsum("abcde,fghij", [&five; 2]).eval(),
        TooLarge,
        &["10 axes"],
    );
    assert_fails(einsum("", [&a; 0]).eval(), InvalidArgument, &["0 operands"]);
    Ok(())
}
