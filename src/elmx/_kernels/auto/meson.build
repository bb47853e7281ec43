node_variants = []
foreach name, flags : instruction_sets
  node_variants += static_library(
    'nodes_' + name,
    '../c/nodes.c',
    c_args: vector_args + flags + ['-DVARIANT=elmx_nodes_' + name],
    gnu_symbol_visibility: 'hidden',
  )
endforeach

foreach name : ['factor', 'growth', 'knots', 'nodes']
  py.extension_module(
    name,
    name + '.pyx',
    c_args: vector_args + dispatch_args,
    cython_args: cython_args,
    include_directories: '..',
    link_with: name == 'nodes' ? node_variants : [],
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
