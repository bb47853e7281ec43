py.install_sources(
  '__init__.py',
  '_column_encoders.py',
  '_raw_table.py',
  '_table_encoder.py',
  subdir: 'elmx/preprocessing',
)
