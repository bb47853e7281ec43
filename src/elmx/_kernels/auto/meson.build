foreach name : ['arithmetic', 'cells', 'derivatives', 'factor', 'few_rows', 'growth', 'keys', 'knots', 'meshes', 'nodes', 'pools', 'proposals', 'shapley', 'sparse', 'steps', 'walks']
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
  'arithmetic.pyi',
  'cells.pyi',
  'derivatives.pyi',
  'factor.pyi',
  'few_rows.pyi',
  'growth.pyi',
  'inputs.py',
  'keys.pyi',
  'knots.pyi',
  'meshes.pyi',
  'nodes.pyi',
  'pools.pyi',
  'proposals.pyi',
  'shapley.pyi',
  'sparse.pyi',
  'steps.pyi',
  'walks.pyi',
  subdir: 'elmx/_kernels/auto',
)
