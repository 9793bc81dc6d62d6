//! Runs the program on files that the tests write.

mod metadata;
mod sizes;
mod tiff_layouts;
mod tiff_writer;

use std::fs::{self, File};
use std::path::PathBuf;

use clap::Parser;
use image::codecs::png::PngEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ExtendedColorType, ImageEncoder, ImageFormat, RgbImage};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::picture::{Picture, Samples};
use crate::{Options, decode, run};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn save(&self, name: &str, image: &DynamicImage) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        image.save(self.path(name)).unwrap();
    }

    fn tiff(&self, name: &str) -> TiffEncoder<File> {
        TiffEncoder::new(File::create(self.path(name)).unwrap()).unwrap()
    }

    fn read(&self, name: &str) -> Picture {
        let bytes = fs::read(self.path(name)).unwrap();
        let format = decode::format_of(&bytes).unwrap();
        decode::decode(bytes, format, &mut Vec::new()).unwrap()
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
        let mut names: Vec<_> = fs::read_dir(self.path(folder))
            .unwrap()
            .flatten()
            .map(name)
            .collect();
        names.sort();
        names
    }

    /// Applies `2x - 10`, and asserts the exit status and parts of what is said. Gives all of it.
    #[track_caller]
    fn adjust(&self, input: &str, output: &str, status: u8, quotes: &[&str]) -> String {
        self.run(
            [input, output],
            &["--scale", "2", "--bias", "-10"],
            status,
            quotes,
        )
    }

    #[track_caller]
    fn run(&self, files: [&str; 2], flags: &[&str], status: u8, quotes: &[&str]) -> String {
        let [input, output] = files.map(|name| self.path(name).display().to_string());
        let options = Options::parse_from([&["adjust", &input, &output], flags].concat());
        let mut said = String::new();
        assert_eq!(
            run(&options, &mut |line| said += &(line + "\n")),
            status,
            "{said}"
        );
        quotes
            .iter()
            .for_each(|quote| assert!(said.contains(quote), "{quote:?} is not in: {said}"));
        said
    }
}

fn pixel<P: image::Pixel>(samples: &[P::Subpixel]) -> image::ImageBuffer<P, Vec<P::Subpixel>> {
    image::ImageBuffer::from_raw(1, 1, samples.to_vec()).unwrap()
}

fn pattern() -> DynamicImage {
    RgbImage::from_fn(48, 32, |x, y| {
        [20 + 2 * x as u8, 20 + 3 * y as u8, 70].into()
    })
    .into()
}

fn adjusted(image: &DynamicImage) -> Vec<u8> {
    image.as_bytes().iter().map(|x| 2 * x - 10).collect()
}

#[test]
fn colours_change_and_alpha_and_depth_stay() {
    use DynamicImage::*;
    use Samples::{Bytes, Words};
    let folder = Folder::new();
    for (image, expected) in [
        (ImageLuma8(pixel(&[20])), Bytes(vec![30])),
        (ImageLumaA8(pixel(&[20, 7])), Bytes(vec![30, 7])),
        (ImageRgb8(pixel(&[2, 20, 200])), Bytes(vec![0, 30, 255])),
        (
            ImageRgba8(pixel(&[2, 20, 200, 99])),
            Bytes(vec![0, 30, 255, 99]),
        ),
        (ImageLuma16(pixel(&[3000])), Words(vec![3430])),
        (ImageLumaA16(pixel(&[3000, 7])), Words(vec![3430, 7])),
        (
            ImageRgb16(pixel(&[9, 3000, 50000])),
            Words(vec![0, 3430, 65535]),
        ),
        (
            ImageRgba16(pixel(&[9, 3000, 50000, 999])),
            Words(vec![0, 3430, 65535, 999]),
        ),
    ] {
        folder.save("in.png", &image);
        for name in ["out.PNG", "out.tif"] {
            folder.adjust("in.png", name, 0, &["1 written"]);
            assert_eq!(folder.read(name).samples, expected, "{name}");
        }
    }
}

#[test]
fn floats_are_not_clamped() {
    let folder = Folder::new();
    folder
        .tiff("in.tif")
        .write_image::<colortype::Gray32Float>(2, 1, &[0.0, 4.0])
        .unwrap();
    folder.adjust("in.tif", "out.tif", 0, &[]);
    let bias = -10.0 / 255.0;
    assert_eq!(
        folder.read("out.tif").samples,
        Samples::Floats(vec![bias, 8.0 + bias])
    );
    folder.adjust("in.tif", "out.png", 1, &["can't hold float"]);
}

#[test]
fn a_tiff_palette_becomes_rgb() {
    let folder = Folder::new();
    let palette: Vec<u16> = [10, 20, 30]
        .iter()
        .flat_map(|red| (0..256).map(move |i| (red + i % 2) * 257))
        .collect();
    let mut encoder = folder.tiff("in.tif");
    let mut image = encoder.new_image::<colortype::Gray8>(2, 1).unwrap();
    image
        .encoder()
        .write_tag(Tag::PhotometricInterpretation, 3u16)
        .unwrap();
    image
        .encoder()
        .write_tag(Tag::ColorMap, &palette[..])
        .unwrap();
    image.write_data(&[1, 0]).unwrap();
    folder.adjust("in.tif", "out.png", 0, &[]);
    assert_eq!(
        folder.read("out.png").samples,
        Samples::Bytes(vec![12, 32, 52, 10, 30, 50])
    );
}

#[test]
fn the_orientation_is_applied_and_the_profile_kept() {
    let (folder, profile) = (Folder::new(), [&[0; 16][..], b"RGB ", &[7; 200]].concat());
    for code in 1..=8 {
        let exif = [
            b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0",
            &[code][..],
            &[0; 7],
        ]
        .concat();
        let mut encoder = PngEncoder::new(File::create(folder.path("in.png")).unwrap());
        encoder.set_exif_metadata(exif).unwrap();
        encoder.set_icc_profile(profile.clone()).unwrap();
        let mut image = pattern();
        encoder
            .write_image(image.as_bytes(), 48, 32, ExtendedColorType::Rgb8)
            .unwrap();
        image.apply_orientation(Orientation::from_exif(code).unwrap());
        for name in ["out.png", "out.tiff", "out.jpg"] {
            folder.adjust("in.png", name, 0, &[]);
            let found = folder.read(name);
            assert_eq!(
                (found.size.width as u32, found.profile.as_ref()),
                (image.width(), Some(&profile)),
                "{name}"
            );
        }
        assert_eq!(
            folder.read("out.png").samples,
            Samples::Bytes(adjusted(&image)),
            "{code}"
        );
    }
}

#[test]
fn nothing_is_lost_in_silence() {
    let folder = Folder::new();
    folder.save("alpha.png", &pattern().to_rgba8().into());
    folder.adjust(
        "alpha.png",
        "out.jpg",
        1,
        &["alpha.png: JPEG can't hold alpha"],
    );
    folder.save("deep.png", &pattern().to_rgb16().into());
    folder.adjust("deep.png", "out.jpg", 1, &["16-bit"]);
    folder.adjust("deep.png", "out.gif", 2, &["out.gif", ".png"]);
    let mut pages = folder.tiff("pages.tif");
    (0..2).for_each(|page| {
        pages
            .write_image::<colortype::Gray8>(1, 1, &[page])
            .unwrap()
    });
    folder.adjust("pages.tif", "out.tif", 1, &["several pages"]);
    assert_eq!(folder.names(""), ["alpha.png", "deep.png", "pages.tif"]);
}

#[test]
fn a_folder_goes_on_past_bad_files() {
    let folder = Folder::new();
    for name in ["in/cut.jpg", "in/cut.png", "in/cut.tif", "in/sub/GOOD.JPG"] {
        folder.save(name, &pattern());
    }
    for name in ["in/cut.jpg", "in/cut.png", "in/cut.tif"] {
        let bytes = fs::read(folder.path(name)).unwrap();
        fs::write(folder.path(name), &bytes[..bytes.len() * 3 / 4]).unwrap();
    }
    pattern()
        .save_with_format(folder.path("in/wrong.jpg"), ImageFormat::Png)
        .unwrap();
    fs::write(folder.path("in/empty.png"), "").unwrap();
    fs::write(folder.path("in/notes.txt"), "text").unwrap();
    let quotes = [
        "cut.jpg: can't read",
        "cut.png: can't read",
        "cut.tif: can't read",
        "empty.png: the file is empty",
        "wrong.jpg: it is a PNG",
        "2 written, 4 failed, 1 skipped",
    ];
    folder.adjust("in", "out", 1, &quotes);
    assert_eq!(folder.names("out"), ["sub", "wrong.jpg"]);
    assert_eq!(folder.names("out/sub"), ["GOOD.JPG"]);
    assert_eq!(
        folder.read("out/wrong.jpg").samples,
        Samples::Bytes(adjusted(&pattern()))
    );
}

#[test]
#[cfg(unix)]
fn no_input_is_overwritten() {
    use std::os::unix::fs::symlink;
    let folder = Folder::new();
    folder.save("in/a.png", &pattern());
    folder.save("in/in/a.png", &pattern().fliph());
    symlink(folder.path("in/a.png"), folder.path("soft.png")).unwrap();
    symlink(folder.path("in"), folder.path("alias")).unwrap();
    fs::hard_link(folder.path("in/a.png"), folder.path("hard.png")).unwrap();
    for output in [
        "in/a.png",
        "in",
        "in/in/../a.png",
        "soft.png",
        "hard.png",
        "alias/a.png",
    ] {
        folder.adjust("in/a.png", output, 1, &["never overwritten"]);
    }
    for output in ["in", "in/new/deep", "alias", "alias/new"] {
        folder.adjust("in", output, 2, &["is in the input"]);
    }
    // Here `in/in/a.png` would land on `in/a.png`.
    folder.adjust("in", "", 1, &["never overwritten", "1 written"]);
    assert_eq!(
        folder.read("in/a.png").samples,
        Samples::Bytes(pattern().into_bytes())
    );
    assert_eq!(folder.names("in"), ["a.png", "in"]);
}

#[test]
fn a_tiff_may_have_smaller_copies_but_not_start_with_one() {
    let folder = Folder::new();
    let verdict = |tags: &[(Tag, u32)]| {
        let mut encoder = folder.tiff("in.tif");
        for &(tag, value) in tags {
            let mut page = encoder.new_image::<colortype::Gray8>(1, 1).unwrap();
            page.encoder().write_tag(tag, value).unwrap();
            page.write_data(&[7]).unwrap();
        }
        let bytes = fs::read(folder.path("in.tif")).unwrap();
        decode::decode(bytes, ImageFormat::Tiff, &mut Vec::new())
            .map_or_else(|error| format!("{error:#}"), |_| "read".into())
    };
    let (picture, copy) = ((Tag::NewSubfileType, 0), (Tag::NewSubfileType, 1));
    assert_eq!(verdict(&[picture, copy, copy]), "read");
    assert!(verdict(&[picture, copy, picture]).contains("several pages"));
    assert!(verdict(&[copy]).contains("preview"));
    assert!(verdict(&[(Tag::FillOrder, 2)]).contains("FillOrder"));
}

#[cfg(unix)]
#[test]
fn an_old_output_keeps_its_permissions_and_its_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::new();
    folder.save("in.png", &RgbImage::new(2, 2).into());
    fs::write(folder.path("old.png"), "old").unwrap();
    symlink("old.png", folder.path("out.png")).unwrap();
    let status_with = |mode| {
        fs::set_permissions(folder.path("old.png"), fs::Permissions::from_mode(mode)).unwrap();
        let paths = [
            "adjust".into(),
            folder.path("in.png"),
            folder.path("out.png"),
        ];
        run(&Options::parse_from(paths), &mut |_| {})
    };
    assert_eq!(status_with(0o400), 1);
    assert_eq!(fs::read(folder.path("old.png")).unwrap(), b"old");
    assert_eq!(status_with(0o600), 0);
    assert_eq!(folder.read("old.png").size.width, 2);
    assert_eq!(
        folder
            .path("old.png")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    assert_eq!(folder.names(""), ["in.png", "old.png", "out.png"]);
}
