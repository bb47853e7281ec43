py.install_sources(
  '__init__.py',
  'blanks.py',
  'inference.py',
  'labels.py',
  'numbers.py',
  'reading.py',
  'times.py',
  subdir: 'elmx/preprocessing/_cells',
)
