# shellcheck shell=bash
# Sourced by the scripts beside it: where the checkout is, and how to install and build.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

announce() {
    printf '\n== %s\n' "$*"
}

# timed LABEL COMMAND...: other work may share the cores, so it gives their time too.
timed() {
    local TIMEFORMAT="$1 took %0R s (CPU: %0U s user, %0S s system)"
    time "${@:2}"
}

# install_packages PACKAGE...: installs those of these Debian packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "No apt-get here, so assuming that the equivalents of these are installed: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    announce "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# What it takes to build the library, and to run its OpenCL back end with no GPU.
# shellcheck disable=SC2034 # the scripts that source this file use it
toolchain=(build-essential cmake ninja-build pkg-config
    opencl-c-headers ocl-icd-opencl-dev pocl-opencl-icd)

# install_python VERSION: conda-forge's, in build/python-VERSION.
install_python() {
    [[ -x $root/build/python-$1/bin/python ]] || micromamba create --quiet --yes \
        --prefix "$root/build/python-$1" --channel conda-forge "python=$1" pip
}

# install_with_uv ENVIRONMENT ARGUMENT...: as pip would, and from pip's index. uv unpacks a package
# once, into its cache, and links the files from there.
install_with_uv() {
    local tools=$root/build/uv index
    if [[ ! -x $tools/bin/uv ]]; then
        python3 -m venv --clear "$tools"
        "$tools/bin/pip" install --quiet 'uv>=0.14'
    fi
    index=${PIP_INDEX_URL:-$("$tools/bin/pip" config get global.index-url 2>/dev/null || true)}
    [[ -x $1/bin/python ]] || python3 -m venv --without-pip "$1"
    "$tools/bin/uv" pip install --quiet --system-certs --python "$1" \
        ${index:+--default-index "$index"} "${@:2}"
}

# Whether this is the long run of the tests, which leaves nothing out.
is_long_run() {
    [[ ${SAMESUM_LONG_TESTS:-OFF} == ON ]]
}

# PoCL builds kernels in a third of the time without its optimiser. The C tests, the examples and
# the Python tests all get this setting, since they share a build only if its options are the same.
hurry_pocl() {
    is_long_run || export POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable
}

# The Python package's build then reuses the objects of the C tests' build. To ccache, CMake's `cc`
# and the `gcc` that Python would choose are different compilers.
use_ccache() {
    command -v ccache >/dev/null || return 0
    export CMAKE_{C,CXX,CUDA}_COMPILER_LAUNCHER=ccache CC=${CC:-cc}
}

# configure NAME CMAKE_OPTION...: in build/NAME.
configure() {
    use_ccache
    cmake -S "$root" -B "$root/build/$1" -G Ninja "${@:2}"
}

# compile NAME BUILD_OPTION...
compile() {
    cmake --build "$root/build/$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "${@:2}"
}

# build NAME CMAKE_OPTION...
build() {
    configure "$@"
    compile "$1"
}

# configure_sanitized NAME C_FLAGS CMAKE_OPTION...: the CPU back end, with ASan and UBSan.
configure_sanitized() {
    configure "$1" -DSAMESUM_TESTS=ON -DSAMESUM_CUDA=OFF -DSAMESUM_OPENCL=OFF \
        -DSAMESUM_AVX2=OFF -DCMAKE_BUILD_TYPE=None \
        -DCMAKE_C_FLAGS="-g1 -fsanitize=address,undefined -fno-sanitize-recover=all $2" "${@:3}"
}

# The one architecture that the scripts compile CUDA for: the first GPU's, or else sm_90.
cuda_architecture() {
    local capability
    capability=$(nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) ||
        capability=9.0
    echo "${capability/./}"
}

# CMake's definitions for the library under test, one a line. The C tests and the wheel use the
# same, so that ccache compiles it once. With nvcc present the CUDA back end must compile, unless
# SAMESUM_CUDA is OFF. Where no GPU will run its kernels, only the long run optimises them.
tested_definitions() {
    printf '%s\n' SAMESUM_WERROR=ON SAMESUM_OPENCL=ON
    if [[ ${SAMESUM_CUDA:-ON} == OFF ]] || ! command -v nvcc >/dev/null; then
        echo SAMESUM_CUDA=OFF
        return
    fi
    local flags=${CUDAFLAGS-}
    if ! is_long_run && ! nvidia-smi &>/dev/null && [[ $(nvcc --help) == *--Ofast-compile* ]]; then
        flags+=" --Ofast-compile=max"
    fi
    printf '%s\n' SAMESUM_CUDA=ON "CMAKE_CUDA_ARCHITECTURES=$(cuda_architecture)" \
        "CMAKE_CUDA_FLAGS=$flags"
}

# The wheel's architectures: native code for each that nvcc knows, and Hopper's PTX for later GPUs.
wheel_architectures() {
    local known code list='75-real;80-real;90'
    known=$(nvcc --list-gpu-code)
    for code in 100 120; do
        [[ $known != *sm_$code* ]] || list+=";$code-real"
    done
    echo "$list"
}
