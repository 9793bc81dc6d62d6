//! Times against sizes, on logarithmic axes, as SVG.

use std::error::Error;
use std::time::Duration;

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
    /// Numbers of elements, which are powers of two in rising order, and their times.
    pub points: Vec<(usize, Duration)>,
}

pub fn draw(title: &str, lines: &[Line]) -> Result<String, Box<dyn Error>> {
    let place =
        |&(len, time): &(usize, Duration)| (len.ilog2(), time.as_secs_f64().max(1e-9) * 1e6);
    let points = || lines.iter().flat_map(|line| &line.points).map(place);
    let powers = points().map(|point| point.0).min().unwrap_or(0)
        ..points().map(|point| point.0).max().unwrap_or(1);
    let times = || points().map(|point| point.1);
    let microseconds = times().fold(f64::MAX, f64::min) / 1.5..times().fold(0.0, f64::max) * 1.5;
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
            .build_cartesian_2d(powers, microseconds.log_scale())?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .label_style(("sans-serif", 16))
            .x_desc("Floats")
            .y_desc("Microseconds")
            .x_label_formatter(&|power| format!("2^{power}"))
            .y_label_formatter(&|time| format!("{}", *time as f32))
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

#[test]
fn a_devices_name_stays_text() {
    let points = vec![
        (1 << 10, Duration::from_micros(1)),
        (1 << 12, Duration::from_micros(9)),
    ];
    let text = draw(
        "<script>&",
        &[Line {
            name: "rayon",
            points,
        }],
    )
    .unwrap();
    assert!(
        text.contains("&lt;script&gt;&amp;") && !text.contains("<script>"),
        "{text}"
    );
    assert!(text.contains("rayon") && text.contains("2^12"), "{text}");
}
