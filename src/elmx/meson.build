py.install_sources(
  '__init__.py',
  '_candidates.py',
  '_config.py',
  '_hidden.py',
  '_network.py',
  '_parallel.py',
  '_ridge.py',
  '_scaling.py',
  '_spectrum.py',
  '_sphere.py',
  '_splits.py',
  '_stacking.py',
  '_table.py',
  '_validation.py',
  'activations.py',
  'aggregation.py',
  'py.typed',
  'readout.py',
  'selection.py',
  subdir: 'elmx',
)

subdir('_kernels')
subdir('estimators')
subdir('search')
subdir('baselines')
