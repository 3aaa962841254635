# Installs Debian and Ubuntu packages, for the scripts that source this file.
# shellcheck shell=bash

explain_requirements() {
    cat >&2 <<'END'
Shardline needs a C11 compiler, CMake 3.22, Ninja, pkg-config, an MPI-3 library, HDF5 1.10,
libjpeg-turbo 2.1, xxHash 0.8 and Jansson, or later versions; for GPUs also CUDA and NCCL. The tests
add Check, and Python with h5py, Pillow and pytest. On a cluster, `module spider` finds them:
    module load cmake ninja openmpi hdf5 libjpeg-turbo xxhash jansson cuda nccl
END
}

# Without root it only says what is missing, and goes on: modules may provide the same.
install_missing() {
    if [[ ${SHARDLINE_INSTALL:-1} == 0 ]] || ! command -v dpkg-query >/dev/null; then
        return 0
    fi
    local package missing=()
    for package in "$@"; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} == 0)); then
        return 0
    fi
    if ((EUID != 0)); then
        echo "Some packages are missing. Unless modules provide them, install them with:" >&2
        echo "    sudo apt-get install ${missing[*]}" >&2
        return 0
    fi
    echo "Installing ${missing[*]}"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}
