py.install_sources(
  '__init__.py',
  'partitions.py',
  'row_source.py',
  'row_weights.py',
  'scaling.py',
  'splits.py',
  subdir: 'elmx/_data',
)
