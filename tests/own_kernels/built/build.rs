use ironwarp_build::{Builder, Error};

fn main() -> Result<(), Error> {
    let builder = Builder::new("../device");
    builder.build()?;
    let hopper = builder.clone().target("sm_90a").features(["hopper"]);
    hopper.name("hopper").build()?;
    builder.features(["wide"]).name("wide").build().map(drop)
}
