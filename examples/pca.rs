//! Finds the principal components of a table in a `.npy` file, and fits its last column to the others.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Parser;
use ironwarp::prelude::*;
use ironwarp::{linalg, npy, s};

/// Finds the principal components of a table, and fits its last column to the others.
#[derive(Parser)]
struct Options {
    /// A `.npy` file of float64, with a row for each sample.
    input: PathBuf,
    /// The most components to print.
    #[arg(long, default_value_t = 3)]
    components: usize,
}

fn describe(device: &Device, path: &Path, components: usize) -> Result<String> {
    let table = npy::load::<f64>(device, path)?;
    let columns = match *table.shape() {
        [rows, columns] if rows.min(columns) >= 2 => columns,
        ref shape => {
            bail!("{path:?} has shape {shape:?}, but a table needs at least 2 rows and 2 columns")
        }
    };
    ensure!(
        table.is_finite().all()?,
        "{path:?} has a NaN or an infinity"
    );
    let means = table.mean_axis(0)?;
    let centred = (&table - &means).eval()?;
    let (x, y) = (centred.slice(s![.., ..-1])?, centred.slice(s![.., -1])?);

    let (_, values, directions) = linalg::svd(&x)?;
    let total = values.square().sum()?;
    ensure!(
        total > 0.0,
        "the first {} columns of {path:?} do not vary",
        columns - 1
    );
    let mut text = String::new();
    for (nth, value) in values.to_vec()?.into_iter().enumerate().take(components) {
        let (share, direction) = (
            100.0 * value * value / total,
            directions.index_axis(0, nth)?.to_vec()?,
        );
        writeln!(
            text,
            "Component {nth}: {share:.1}% of the variance, along {direction:.3?}"
        )?;
    }

    let weights = linalg::lstsq(&x, &y)?;
    let intercept = means.get([columns - 1])? - blas::dot(&means.slice(..columns - 1)?, &weights)?;
    let error = (x.matmul(&weights) - y).square().mean()?.sqrt();
    writeln!(
        text,
        "Weights {:.3?}, intercept {intercept:.3}, RMS error {error:.3}",
        weights.to_vec()?
    )?;
    Ok(text)
}

fn main() -> Result<()> {
    let (options, device) = (Options::parse(), Device::best());
    println!("Device: {device}");
    print!("{}", describe(&device, &options.input, options.components)?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_table_is_described_and_bad_ones_are_named() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("table.npy");
        let of = |device: &Device, values: &[f64], shape: &[usize]| {
            npy::save(
                &path,
                &Array::from_slice(device, values)?.into_shape(shape)?,
            )?;
            describe(device, &path, 1)
        };
        // Spreads of 10 along (0.6, 0.8) and 5 across it. The last column is 2 a - b + 7.
        let table = [[6.0, 8.0], [-6.0, -8.0], [4.0, -3.0], [-4.0, 3.0]]
            .map(|[a, b]| [a + 1.0, b, 2.0 * a - b + 9.0]);
        for device in test_support::devices() {
            assert_eq!(
                of(&device, table.as_flattened(), &[4, 3])?,
                "Component 0: 80.0% of the variance, along [0.600, 0.800]\n\
                 Weights [2.000, -1.000], intercept 7.000, RMS error 0.000\n"
            );
        }
        let failure = |values, shape| of(&Device::cpu(), values, shape).unwrap_err().to_string();
        assert!(failure(&[1.0; 4], &[4]).contains("shape [4]"));
        assert!(failure(&[1.0; 4], &[2, 2]).contains("do not vary"));
        assert!(failure(&[f64::NAN; 4], &[2, 2]).contains("NaN"));
        Ok(())
    }
}
