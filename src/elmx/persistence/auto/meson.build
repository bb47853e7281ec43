py.install_sources(
  '__init__.py',
  'background.py',
  'features.py',
  'format1.py',
  'format2.py',
  'members.py',
  'model.py',
  'nodes.py',
  subdir: 'elmx/persistence/auto',
)
