py.install_sources(
  '__init__.py',
  '_container.py',
  '_estimator.py',
  '_fields.py',
  '_migrations.py',
  '_models.py',
  '_networks.py',
  '_table_encoder.py',
  subdir: 'elmx/persistence',
)

subdir('auto')
