project(
  'elmx',
  'c',
  'cython',
  meson_version: '>=1.3',
  # The activations vectorise only at -O3, which the release build type gives.
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)
cython = meson.get_compiler('cython')

# SciPy's BLAS takes 64-bit integers in an ILP64 build, which SciPy offers from version 1.18.
ilp64 = cython.compiles(
  '''
from libc.stdint cimport int64_t
from scipy.linalg.cython_blas cimport blas_int
cdef blas_int given = 0
cdef int64_t *wide = &given
''',
  name: 'SciPy is ILP64',
)
configure_file(
  input: 'src/blas_int.pxi.in',
  output: 'blas_int.pxi',
  configuration: {'BLAS_INT': ilp64 ? 'int64_t' : 'int'},
)

# No kernel keeps state between calls, so a free-threaded Python need not turn its GIL on.
free_threading = '-Xfreethreading_compatible=True'

add_project_arguments(
  '-I' + meson.current_build_dir(),
  free_threading,
  '--shared=elmx._kernels.memoryviews',
  language: 'cython',
)

# Cython's support code for memoryviews, compiled once and not into every module.
py.extension_module(
  'memoryviews',
  custom_target(
    output: 'memoryviews.c',
    command: [cython.cmd_array(), '-3', free_threading, '--generate-shared=@OUTPUT@'],
  ),
  install: true,
  subdir: 'elmx/_kernels',
)

subdir('src/elmx')
