py.install_sources(
  '__init__.py',
  'evaluate.py',
  'export.py',
  'fit.py',
  'inspect.py',
  'predict.py',
  'report.py',
  'reproduce.py',
  subdir: 'elmx/cli/_commands',
)
