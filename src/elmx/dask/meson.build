py.install_sources(
  '__init__.py',
  '_fit.py',
  '_partitions.py',
  '_predict.py',
  '_row_source.py',
  '_table.py',
  subdir: 'elmx/dask',
)
