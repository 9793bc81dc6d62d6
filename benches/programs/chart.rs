//! The ratios as bars on a logarithmic axis, as SVG.

use anyhow::{Result, ensure};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// Of Okabe and Ito's colours.
const FASTER: RGBColor = RGBColor(0, 114, 178);
const SLOWER: RGBColor = RGBColor(213, 94, 0);
/// In pixels: the chart's width, where the titles end, and a bar's row.
const WIDTH: i32 = 860;
const TITLES: i32 = 330;
const ROW: i32 = 20;

pub fn draw(caption: &str, mut bars: Vec<(&str, f64)>) -> Result<String> {
    ensure!(
        !bars.is_empty(),
        "no peer was timed, so there is nothing to draw"
    );
    bars.sort_by(|a, b| b.1.total_cmp(&a.1));
    let [low, high] = [bars[bars.len() - 1].1.min(0.5), bars[0].1.max(2.0)].map(f64::ln);
    let across = |ratio: f64| {
        TITLES + 50 + ((ratio.ln() - low) / (high - low) * f64::from(WIDTH - TITLES - 110)) as i32
    };
    let font = |size: i32, side| {
        ("sans-serif", size)
            .into_font()
            .color(&BLACK)
            .pos(Pos::new(side, VPos::Center))
    };
    let (mut text, height) = (String::new(), (bars.len() as i32 + 3) * ROW);
    {
        let area =
            SVGBackend::with_string(&mut text, (WIDTH as u32, height as u32)).into_drawing_area();
        area.fill(&WHITE)?;
        area.draw(&Text::new(
            caption,
            (WIDTH / 2, ROW),
            font(18, HPos::Center),
        ))?;
        for (y, (title, ratio)) in (5 * ROW / 2..).step_by(ROW as usize).zip(bars) {
            let (color, side, gap) = if ratio < 1.0 {
                (SLOWER, HPos::Right, -4)
            } else {
                (FASTER, HPos::Left, 4)
            };
            let ends = [across(ratio.min(1.0)), across(ratio.max(1.0))];
            area.draw(&Text::new(title, (TITLES, y), font(16, HPos::Right)))?;
            area.draw(&Rectangle::new(
                [(ends[0], y - 7), (ends[1], y + 7)],
                color.filled(),
            ))?;
            area.draw(&Text::new(
                format!("{ratio:.2}"),
                (across(ratio) + gap, y),
                font(16, side),
            ))?;
        }
        area.draw(&PathElement::new(
            [(across(1.0), 2 * ROW), (across(1.0), height - ROW)],
            BLACK,
        ))?;
        area.present()?;
    }
    Ok(text)
}
