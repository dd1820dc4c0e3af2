# shellcheck shell=bash
# Sourced by the scripts beside it: where the checkout is, and how to install and build.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

announce() {
    printf '\n== %s\n' "$*"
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

# The Python package's build then reuses the objects of the C tests' build.
use_ccache() {
    ! command -v ccache >/dev/null || export CMAKE_{C,CXX,CUDA}_COMPILER_LAUNCHER=ccache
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

# The wheel's architectures: native code for each that nvcc knows, and Hopper's PTX for later GPUs.
wheel_architectures() {
    local known code list='75-real;80-real;90'
    known=$(nvcc --list-gpu-code)
    for code in 100 120; do
        [[ $known != *sm_$code* ]] || list+=";$code-real"
    done
    echo "$list"
}
