#!/usr/bin/env bash
# Cross-builds attune for aarch64, then runs it under qemu-user with this script's arguments:
#
#   deploy/cross-aarch64.sh analyze --config robot.toml clip.mp4
#
# It needs Rust's aarch64-unknown-linux-gnu target, and the packages mmdebstrap, lld and
# qemu-user. The libraries are Debian 11's, which has Ubuntu 20.04's glibc and OpenCV 4.5.1. They
# are unpacked under target/, and nothing is added to the system.
set -euo pipefail

project=$(realpath "$(dirname "$0")/..")
work=$project/target/aarch64
sysroot=$work/sysroot
libraries=$sysroot/usr/lib/aarch64-linux-gnu

if [[ ! -d $sysroot ]]; then
    rm -rf "$sysroot.partial"
    mkdir -p "$work"
    # The release itself, since its security updates are no longer served.
    mmdebstrap --variant=extract --architectures=arm64 --aptopt='APT::Default-Release "bullseye"' \
        --include=libstdc++-10-dev,libzmq3-dev,libsqlite3-dev \
        --include=libopencv-{videoio,video,dnn}-dev \
        bullseye "$sysroot.partial" >&2
    # An absolute link would lead out of the sysroot.
    find "$sysroot.partial" -type l -lname '/*' -print0 | while read -rd '' link; do
        ln -sfnr "$sysroot.partial$(readlink "$link")" "$link"
    done
    mv "$sysroot.partial" "$sysroot"
fi

clang_flags="--target=aarch64-linux-gnu --sysroot=$sysroot"
export CC_aarch64_unknown_linux_gnu="clang $clang_flags"
export CXX_aarch64_unknown_linux_gnu="clang++ $clang_flags"
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=clang
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS="-Clink-arg=-fuse-ld=lld ${clang_flags//--/-Clink-arg=--}"
export PKG_CONFIG_SYSROOT_DIR=$sysroot PKG_CONFIG_LIBDIR=$libraries/pkgconfig
# OpenCV's pkg-config file comes only with all of its modules.
export OPENCV_INCLUDE_PATHS=$sysroot/usr/include/opencv4,$sysroot/usr/include/aarch64-linux-gnu/opencv4
export OPENCV_LINK_PATHS=$libraries
export OPENCV_LINK_LIBS=opencv_core,opencv_imgproc,opencv_imgcodecs,opencv_video,opencv_videoio,opencv_dnn

# Unoptimised, since the time goes in OpenCV and ONNX Runtime.
cargo build --locked --manifest-path "$project/runtime/Cargo.toml" \
    --target aarch64-unknown-linux-gnu --target-dir "$work" \
    --config profile.dev.opt-level=0 --config 'profile.dev.package."*".opt-level=0'

# The processor is a Cortex-A76: ARMv8.2, like a Xavier's. ONNX Runtime crashes on loading if it
# reads this computer's cpuinfo, and qemu shows it the sysroot's instead.
mkdir -p "$sysroot/proc"
for ((core = 0; core < $(nproc --all); core++)); do
    printf '%s\t: %s\n' processor $core Features 'fp asimd' 'CPU implementer' 0x41 \
        'CPU architecture' 8 'CPU variant' 0x4 'CPU part' 0xd0b 'CPU revision' 1
done >"$sysroot/proc/cpuinfo"
exec qemu-aarch64 -cpu cortex-a76 -L "$sysroot" \
    -E LD_LIBRARY_PATH="$libraries/blas:$libraries/lapack" \
    "$work/aarch64-unknown-linux-gnu/debug/attune" "$@"
