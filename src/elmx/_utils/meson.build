py.install_sources(
  '__init__.py',
  'docstrings.py',
  'blas.py',
  'feature_names.py',
  'files.py',
  'fitted_state.py',
  'machine.py',
  'parallel.py',
  'statistics.py',
  'text.py',
  'validation.py',
  subdir: 'elmx/_utils',
)
