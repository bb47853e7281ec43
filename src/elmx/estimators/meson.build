py.install_sources(
  '__init__.py',
  '_base.py',
  '_elm.py',
  '_lea.py',
  '_members.py',
  '_mixins.py',
  '_qec.py',
  '_stacked.py',
  subdir: 'elmx/estimators',
)

subdir('_auto')
