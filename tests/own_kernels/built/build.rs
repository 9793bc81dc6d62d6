use ironwarp_build::{Builder, Error};

fn main() -> Result<(), Error> {
    let builder = Builder::new("../device");
    builder.build()?;
    builder.features(["wide"]).name("wide").build().map(drop)
}
