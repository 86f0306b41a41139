//! Stands in for the `zeromq-src` crate. The libzmq which that one compiles has no CURVE, and its
//! TCP keepalive does nothing. The system's has both, and gets the system's security updates.

/// The calls that the build script of `zmq-sys` makes.
#[derive(Default)]
pub struct Build;

impl Build {
    pub fn new() -> Self {
        Self
    }

    pub fn with_libsodium(self, _location: Option<()>) -> Self {
        self
    }

    pub fn build(self) {
        if let Err(error) = pkg_config::Config::new().atleast_version("4.3").probe("libzmq") {
            println!("cargo::error=libzmq 4.3 is missing: install libzmq3-dev");
            eprintln!("{error}");
        }
    }
}
