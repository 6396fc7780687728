#!/bin/sh
# Run a program with the kernels that were compiled when the image was built.
set -eu
home="$(dirname "$(dirname "$0")")"
export PATH="$home/bin:$PATH"
export SVP_NETWORKS="${SVP_NETWORKS:-$home/networks}"

# They are for a family of processors, so that the image is warm on other computers too.
export NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES=""
if grep -qw avx2 /proc/cpuinfo; then
    NUMBA_CPU_NAME=x86-64-v3
fi

# Numba will not read a cache that it cannot write.
export NUMBA_CACHE_DIR=/tmp/kernels
mkdir -p "$NUMBA_CACHE_DIR"
cp -r "$home/kernels/." "$NUMBA_CACHE_DIR"
exec "$@"
