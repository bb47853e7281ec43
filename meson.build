project(
  'elmx',
  'c',
  'cython',
  meson_version: '>=1.3',
  # The activations vectorise only at -O3, which the release build type gives.
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)

subdir('src/elmx')
