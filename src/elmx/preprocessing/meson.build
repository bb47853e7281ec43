py.install_sources(
  '__init__.py',
  '_column_encoders.py',
  '_raw_table.py',
  '_table_encoder.py',
  '_typed_columns.py',
  subdir: 'elmx/preprocessing',
)
