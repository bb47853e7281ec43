py.install_sources(
  '__init__.py',
  '_column_codes.py',
  '_raw_table.py',
  '_table_encoder.py',
  subdir: 'elmx/preprocessing',
)
