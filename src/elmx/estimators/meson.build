py.install_sources(
  '__init__.py',
  '_auto.py',
  '_base.py',
  '_elm.py',
  '_lea.py',
  '_mixins.py',
  '_qec.py',
  '_stacked.py',
  subdir: 'elmx/estimators',
)
