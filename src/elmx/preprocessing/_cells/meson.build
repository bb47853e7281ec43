py.install_sources(
  '__init__.py',
  'blanks.py',
  'clocks.py',
  'inference.py',
  'labels.py',
  'notation.py',
  'numbers.py',
  'reading.py',
  'shapes.py',
  'times.py',
  'units.py',
  subdir: 'elmx/preprocessing/_cells',
)
