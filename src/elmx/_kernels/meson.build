cc = meson.get_compiler('c')
libm = cc.find_library('m', required: false)

# No -ffast-math: NaN and inf must survive, so that bad input is seen.
vector_args = cc.get_supported_arguments(
  '-fno-trapping-math',
  '-fno-math-errno',
  '-ffp-contract=fast',
)

instruction_sets = {'baseline': []}
dispatch_args = []
if host_machine.cpu_family() == 'x86_64' and cc.get_id() in ['gcc', 'clang'] and host_machine.system() != 'windows'
  instruction_sets += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512dq', '-mfma', '-mprefer-vector-width=512'],
  }
  dispatch_args += '-DELMX_X86_VARIANTS'
endif

variants = []
foreach name, flags : instruction_sets
  foreach bits : ['32', '64']
    variants += static_library(
      name + '_' + bits,
      'c/variant.c',
      c_args: vector_args + flags + ['-DBITS=' + bits, '-DVARIANT=elmx_' + name + '_' + bits],
      gnu_symbol_visibility: 'hidden',
    )
  endforeach
endforeach

cython_args = [
  '-Xboundscheck=' + get_option('boundscheck').to_string('True', 'False'),
  '-Xwraparound=False',
  '-Xinitializedcheck=False',
  '-Xcdivision=True',
]

py.extension_module(
  'simd',
  ['simd.pyx', 'c/dispatch.c'],
  c_args: dispatch_args,
  cython_args: cython_args,
  link_with: variants,
  dependencies: libm,
  install: true,
  subdir: 'elmx/_kernels',
)

foreach name : [
  'cholesky',
  'greedy',
  'leave_one_out',
  'lotus',
  'online',
  'outputs',
  'projection',
  'quick',
  'ranking',
  'sums',
  'tile',
]
  py.extension_module(
    name,
    name + '.pyx',
    c_args: vector_args,
    cython_args: cython_args,
    dependencies: libm,
    install: true,
    subdir: 'elmx/_kernels',
  )
endforeach

py.install_sources(
  '__init__.py',
  'cholesky.pyi',
  'faf_ratio.py',
  'greedy.pyi',
  'inputs.py',
  'leave_one_out.pyi',
  'lotus.pyi',
  'online.pyi',
  'outputs.pyi',
  'projection.pyi',
  'quick.pyi',
  'ranking.pyi',
  'simd.pyi',
  'sums.pyi',
  'tile.pyi',
  subdir: 'elmx/_kernels',
)

subdir('auto')
