py.install_sources(
  '__init__.py',
  '_docstrings.py',
  '_ensembles.py',
  '_fuzzy.py',
  '_meta.py',
  '_meta_lstm.py',
  '_orthogonal.py',
  '_resampled.py',
  subdir: 'elmx/baselines',
)
