py.install_sources(
  '__init__.py',
  '_base.py',
  '_elm.py',
  '_hidden_layer.py',
  '_incremental.py',
  '_lea.py',
  '_mixins.py',
  '_qec.py',
  '_ridge.py',
  '_rvfl.py',
  '_stacked.py',
  subdir: 'elmx/estimators',
)

subdir('auto')
