py.install_sources(
  '__init__.py',
  'leave_one_out.py',
  'norm_constrained.py',
  'online.py',
  'ridge.py',
  'spectrum.py',
  subdir: 'elmx/_solvers',
)
