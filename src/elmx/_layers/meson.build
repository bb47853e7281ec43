py.install_sources(
  '__init__.py',
  'fitness.py',
  'hidden.py',
  'lstm.py',
  'network.py',
  'rvfl.py',
  'saturation.py',
  'screens.py',
  'sizes.py',
  'stacking.py',
  subdir: 'elmx/_layers',
)
