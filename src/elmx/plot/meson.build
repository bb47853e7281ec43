py.install_sources(
  '__init__.py',
  '_axes.py',
  '_explanations.py',
  '_methods.py',
  '_predictions.py',
  '_terms.py',
  subdir: 'elmx/plot',
)
