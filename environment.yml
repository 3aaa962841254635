# The libraries that a site's MPI and HDF5 modules lack. docs/installing.md has the commands.
name: shardline
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake >=3.22
  - ninja
  - pkg-config
  - libjpeg-turbo >=2.1
  - xxhash >=0.8
  - jansson >=2.13
  - libhwloc >=2.1
  - libdeflate
  - zstd
  - lz4-c
  - blosc
