#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing: to build and run attune or, with the
# argument `test`, to test it too.
set -euo pipefail

packages=(
    build-essential pkg-config clang libclang-dev libopencv-dev libzmq3-dev libsqlite3-dev python3-pip python3-venv unzip
    gstreamer1.0-plugins-base gstreamer1.0-plugins-good espeak-ng sox libsox-fmt-alsa libsox-fmt-mp3
)
if [[ ${1:-} == test ]]; then
    packages+=(ffmpeg iproute2 nftables libfaketime age libmsgpack-cxx-dev chromium node-typescript)
fi

missing=()
for package in "${packages[@]}"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}" >&2
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
