py.install_sources(
  '__init__.py',
  'graph.py',
  'inputs.py',
  'model.py',
  'networks.py',
  subdir: 'elmx/_export',
)
