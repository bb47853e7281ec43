py.install_sources(
  '__init__.py',
  'columns.py',
  'graph.py',
  'inputs.py',
  'model.py',
  'networks.py',
  'table_encoder.py',
  subdir: 'elmx/_export',
)
