py.install_sources(
  '__init__.py',
  'figures.py',
  'page.html',
  'page.py',
  'scored_rows.py',
  subdir: 'elmx/_report',
)
