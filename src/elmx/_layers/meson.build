py.install_sources(
  '__init__.py',
  'fitness.py',
  'hidden.py',
  'network.py',
  'stacking.py',
  subdir: 'elmx/_layers',
)
