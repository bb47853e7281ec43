foreach name : ['factor', 'growth', 'knots', 'nodes']
  py.extension_module(
    name,
    name + '.pyx',
    c_args: vector_args,
    cython_args: cython_args,
    include_directories: '..',
    dependencies: libm,
    install: true,
    subdir: 'elmx/_kernels/auto',
  )
endforeach

py.install_sources(
  '__init__.py',
  'factor.pyi',
  'growth.pyi',
  'inputs.py',
  'knots.pyi',
  'nodes.pyi',
  subdir: 'elmx/_kernels/auto',
)
