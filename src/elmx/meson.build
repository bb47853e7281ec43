py.install_sources(
  '__init__.py',
  '__main__.py',
  '_config.py',
  '_members.py',
  '_typing.py',
  'activations.py',
  'aggregation.py',
  'py.typed',
  'readout.py',
  'selection.py',
  subdir: 'elmx',
)

# Whole, so that a new member of AutoELM needs no entry here.
caches = []
folders = ['', 'data', 'explain', 'features', 'fitting', 'losses', 'members', 'review']
foreach folder : folders + ['members/boxes', 'members/categories', 'members/radial', 'members/ramps']
  caches += folder / '__pycache__'
endforeach
install_subdir('_auto', install_dir: py.get_install_dir() / 'elmx', exclude_directories: caches)

subdir('_data')
subdir('_export')
subdir('_kernels')
subdir('_layers')
subdir('_report')
subdir('_solvers')
subdir('_utils')
subdir('baselines')
subdir('cli')
subdir('dask')
subdir('estimators')
subdir('persistence')
subdir('plot')
subdir('preprocessing')
subdir('search')
subdir('study')
