py.install_sources(
  '__init__.py',
  '_categories.py',
  '_column_encoders.py',
  '_cycles.py',
  '_findings.py',
  '_quantities.py',
  '_raw_table.py',
  '_records.py',
  '_table_encoder.py',
  '_target_means.py',
  '_typed_columns.py',
  subdir: 'elmx/preprocessing',
)

subdir('_cells')
