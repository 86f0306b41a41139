//! Loads ONNX Runtime once for the process, and networks onto devices.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ort::environment::{Environment, GlobalThreadPoolOptions};
use ort::ep::{self, ExecutionProvider, ExecutionProviderDispatch};
use ort::session::Session;

use super::network::Network;
use crate::manifest::Sha256;
use crate::{Cache, Device, Error, Manifest, Result, import};

/// CUDA plans every convolution afresh when a session's batch changes size, so each size has a session of its own.
const GPU_BATCHES: [usize; 3] = [2, 4, 8];

#[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EngineOptions {
    /// Threads that share one run of a network, from one pool for the process. The default of 1 runs each network on
    /// its caller's thread, which takes the least CPU time.
    pub threads: Option<usize>,
    /// The integrator's own `libonnxruntime.so`, in place of the cached one.
    pub onnxruntime: Option<PathBuf>,
}

/// The source of networks.
#[derive(Clone, Debug)]
pub struct Library {
    cache: Cache,
    environment: Environment,
}

/// ONNX Runtime allows one environment in the life of a process.
static ENVIRONMENT: Mutex<Option<Environment>> = Mutex::new(None);

impl Library {
    /// The first call that succeeds loads ONNX Runtime, and its options hold for the whole process.
    pub fn open(cache: Cache, options: EngineOptions) -> Result<Self> {
        let mut shared = ENVIRONMENT.lock().unwrap_or_else(PoisonError::into_inner);
        let environment = match &*shared {
            Some(environment) => environment.clone(),
            None => {
                let path = options.onnxruntime.map_or_else(|| cache.file("onnxruntime"), Ok)?;
                let started = start(&path, options.threads.unwrap_or(1));
                shared
                    .insert(
                        started
                            .map_err(|cause| Error::Runtime { path, cause: cause.to_string() })?,
                    )
                    .clone()
            }
        };
        Ok(Self { cache, environment })
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// Loads a built-in model by its name, or any other by the path of its manifest.
    pub fn load(&self, name_or_manifest_path: &str, device: Device) -> Result<Network> {
        self.choose_device(Manifest::find(name_or_manifest_path)?, device, &[])
    }

    /// The same, for a network that runs once for each person. A GPU takes them together.
    pub fn load_batched(&self, name_or_manifest_path: &str, device: Device) -> Result<Network> {
        self.choose_device(Manifest::find(name_or_manifest_path)?, device, &GPU_BATCHES)
    }

    fn choose_device(
        &self,
        manifest: Manifest,
        device: Device,
        batches: &[usize],
    ) -> Result<Network> {
        if device != Device::Auto {
            return self.load_on(manifest, device, batches);
        }
        let network = match self.load_on(manifest.clone(), Device::Cuda, batches) {
            Err(Error::Device { cause, .. } | Error::Network { cause, .. }) => {
                // Whoever brought a build for CUDA expects it to be used.
                if is_built_with(Device::Cuda) {
                    tracing::warn!("{} cannot run on cuda: {cause}", manifest.name);
                }
                self.load_on(manifest, Device::Cpu, batches)
            }
            other => other,
        }?;
        tracing::info!("{} runs on {}", network.manifest().name, network.device());
        Ok(network)
    }

    fn load_on(&self, manifest: Manifest, device: Device, batches: &[usize]) -> Result<Network> {
        if !is_built_with(device) {
            let cause = "this ONNX Runtime was built without it".into();
            return Err(Error::Device { device, cause });
        }
        let name = manifest.name.clone();
        let onnx = import::to_onnx(self.cache.read(&name, &manifest.source)?, &manifest, device)?;
        // On a CPU a batch is no faster, and falls out of the cache.
        let batches = if device == Device::Cpu { &[] } else { batches };
        Network::new(manifest, device, batches, |batch| self.session(&name, &onnx, device, batch))
    }

    fn session(&self, name: &str, onnx: &[u8], device: Device, batch: usize) -> Result<Session> {
        let cuda = || {
            ep::CUDA::default()
                .with_conv_algorithm_search(ep::cuda::ConvAlgorithmSearch::Heuristic)
                .build()
        };
        let providers = match device {
            // An arena for each network holds more memory and is no faster.
            Device::Auto | Device::Cpu => {
                vec![ep::CPU::default().with_arena_allocator(false).build()]
            }
            Device::Cuda => vec![cuda()],
            Device::Tensorrt => vec![self.tensorrt(name, onnx, batch)?, cuda()],
        };
        // A GPU build claims its providers even with no GPU, and without this it would use the CPU in silence.
        let providers: Vec<_> =
            providers.into_iter().map(ExecutionProviderDispatch::error_on_failure).collect();
        let failed = |error| Error::network(name, error);
        // A memory pattern is one block for a whole run, which is far more than is in use at any time.
        let builder = Session::builder(&self.environment).map_err(failed)?;
        let builder = builder
            .with_memory_pattern(device != Device::Cpu)
            .map_err(|error| Error::network(name, error))?;
        let mut builder = builder
            .with_execution_providers(providers)
            .map_err(|error| Error::Device { device, cause: gist(&error.to_string()).into() })?;
        builder.commit_from_memory(onnx).map_err(failed)
    }

    /// Engines are filed under the digest of the ONNX that they were built from, so a stale one is never used.
    fn tensorrt(&self, name: &str, onnx: &[u8], batch: usize) -> Result<ExecutionProviderDispatch> {
        let digest = Sha256::of(onnx).map_err(|error| Error::network(name, error))?;
        let folder = self.cache.dir().join(format!("tensorrt/{}-{batch}", digest.short()));
        std::fs::create_dir_all(&folder).map_err(Error::io("create the engine cache", &folder))?;
        let provider = ep::TensorRT::default().with_engine_cache(true);
        Ok(provider.with_engine_cache_path(folder.display()).build())
    }
}

fn is_built_with(device: Device) -> bool {
    match device {
        Device::Auto | Device::Cpu => true,
        Device::Cuda => ep::CUDA::is_available().unwrap_or(false),
        Device::Tensorrt => ep::TensorRT::is_available().unwrap_or(false),
    }
}

/// ONNX Runtime's message, without the C++ signatures before it.
fn gist(message: &str) -> &str {
    message.rsplit(" : ").next().unwrap_or(message).trim()
}

fn start(path: &Path, threads: usize) -> Result<Environment, Box<dyn std::error::Error>> {
    const NO_TELEMETRY: &str = "ORT_DISABLE_TELEMETRY";
    // Microsoft's build reports home unless this is set before it loads; `with_telemetry` alone comes too late.
    if std::env::var_os(NO_TELEMETRY).is_none_or(|value| value != "1") {
        // SAFETY: Rust's own readers of the environment take a lock. A program whose C libraries may be reading it on
        // other threads opens the library before it starts them, or sets the variable first, so this does not run.
        unsafe { std::env::set_var(NO_TELEMETRY, "1") };
    }
    // ort would look for a relative path beside the program, and not where the user is.
    let builder = ort::init_from(path.canonicalize()?)?;
    // Spinning takes a whole core to save microseconds.
    let pool =
        GlobalThreadPoolOptions::default().with_spin_control(false)?.with_inter_threads(1)?;
    let pool = pool.with_intra_threads(threads.max(1))?;
    Ok(builder.with_name("attune").with_telemetry(false).with_global_thread_pool(pool).build()?)
}

#[cfg(test)]
mod tests {
    use opencv::core::{CV_8UC3, Mat, Scalar};

    use super::*;

    #[test]
    fn the_batched_graph_for_gpus_gives_each_picture_its_own_results() {
        let library =
            Library::open(Cache::new(Cache::default_dir()), EngineOptions::default()).unwrap();
        for (name, output) in [("face-mesh", "landmarks"), ("body-detector", "boxes")] {
            let manifest = Manifest::find(name).unwrap();
            let side = manifest.input.width;
            let pictures: Vec<_> = (0..9)
                .map(|index| Scalar::all(index as f64 * 30.0))
                .map(|grey| Mat::new_rows_cols_with_default(side, side, CV_8UC3, grey).unwrap())
                .collect();
            let file = library.cache.read(name, &manifest.source).unwrap();
            let onnx = import::to_onnx(file, &manifest, Device::Cuda).unwrap();
            let on_cpu = |batch| library.session(name, &onnx, Device::Cpu, batch);
            let mut network = Network::new(manifest, Device::Cuda, &GPU_BATCHES, on_cpu).unwrap();
            let single = library.load(name, Device::Cpu).unwrap().run(&pictures).unwrap();
            // More than the largest batch, a batch with room left, and none.
            for from in [0, 6, 9] {
                let batched = network.run(&pictures[from..]).unwrap();
                for index in from..pictures.len() {
                    let a = batched.get(index - from, output).unwrap();
                    let b = single.get(index, output).unwrap();
                    assert_eq!(a.len(), b.len());
                    assert!(a.iter().zip(b).all(|(a, b)| (a - b).abs() < 0.01), "{name} {index}");
                }
                assert!(batched.get(pictures.len() - from, output).is_err());
            }
        }
    }
}
