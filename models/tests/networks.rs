mod common;

use attune_models::Device;
use opencv::core::{CV_8UC3, Mat, Scalar};

#[test]
fn each_network_gives_the_outputs_that_its_manifest_documents() {
    let library = common::library().unwrap();
    for (name, sizes) in [
        ("face-detector", [("boxes", 2304 * 16), ("scores", 2304)]),
        ("face-mesh", [("landmarks", 468 * 3), ("presence", 1)]),
        ("body-detector", [("boxes", 2254 * 12), ("scores", 2254)]),
        ("body-landmarks", [("landmarks", 39 * 5), ("presence", 1)]),
    ] {
        let mut network = library.load(name, Device::Auto).unwrap();
        let side = network.manifest().input.width;
        let picture =
            Mat::new_rows_cols_with_default(side, side, CV_8UC3, Scalar::all(90.0)).unwrap();
        let outputs = network.run(&[picture]).unwrap();
        for (output, len) in sizes {
            assert_eq!(outputs.get(0, output).unwrap().len(), len, "{name} {output}");
        }
    }
}
