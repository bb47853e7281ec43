py.install_sources(
  '__init__.py',
  'auto.py',
  'auto_features.py',
  'auto_members.py',
  'calendar.py',
  'columns.py',
  'graph.py',
  'inputs.py',
  'model.py',
  'networks.py',
  'table_encoder.py',
  subdir: 'elmx/_export',
)
