//! Measurements against sizes, on logarithmic axes, as SVG.

use std::error::Error;

use plotters::prelude::*;

/// Okabe and Ito's colours, which people with colour blindness can tell apart.
const COLORS: [RGBColor; 5] = [
    RGBColor(0, 0, 0),
    RGBColor(230, 159, 0),
    RGBColor(213, 94, 0),
    RGBColor(0, 114, 178),
    RGBColor(0, 158, 115),
];
const WIDTH: u32 = 860;

pub struct Line {
    pub name: &'static str,
    /// Each size, as a power of two and in rising order, with its measurement.
    pub points: Vec<(u32, f64)>,
}

pub fn draw(title: &str, unit: &str, lines: &[Line]) -> Result<String, Box<dyn Error>> {
    // A logarithmic axis has no place for 0.
    let place = |&(power, value): &(u32, f64)| (power, value.max(1e-3));
    let points = || lines.iter().flat_map(|line| &line.points).map(place);
    let (powers, values) = (
        || points().map(|point| point.0),
        || points().map(|point| point.1),
    );
    let (first, last) = powers()
        .min()
        .zip(powers().max())
        .ok_or("nothing was measured")?;
    let values = values().fold(f64::MAX, f64::min) / 1.5..values().fold(0.0, f64::max) * 1.5;
    // The reason for having no GPU can be long. A letter is about half as wide as it is high.
    let title_size = (1.9 * f64::from(WIDTH) / title.chars().count() as f64).min(22.0);

    let mut text = String::new();
    {
        let area = SVGBackend::with_string(&mut text, (WIDTH, 520)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .caption(title, ("sans-serif", title_size))
            .margin(18)
            .x_label_area_size(44)
            .y_label_area_size(76)
            .build_cartesian_2d(first..last.max(first + 1), values.log_scale())?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .label_style(("sans-serif", 16))
            .x_desc("Elements")
            .y_desc(unit)
            .x_label_formatter(&|power| format!("2^{power}"))
            .y_label_formatter(&|value| format!("{}", *value as f32))
            .draw()?;
        for (line, color) in lines.iter().zip(COLORS) {
            let style = color.stroke_width(2);
            chart
                .draw_series(LineSeries::new(line.points.iter().map(place), style))?
                .label(line.name)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .label_font(("sans-serif", 16))
            .background_style(WHITE)
            .border_style(BLACK)
            .draw()?;
        area.present()?;
    }
    Ok(text)
}
