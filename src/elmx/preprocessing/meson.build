py.install_sources(
  '__init__.py',
  '_categories.py',
  '_column_cells.py',
  '_column_encoders.py',
  '_column_reader.py',
  '_column_values.py',
  '_cycles.py',
  '_findings.py',
  '_plain_text.py',
  '_quantities.py',
  '_rare_values.py',
  '_raw_table.py',
  '_records.py',
  '_table_encoder.py',
  '_target_means.py',
  '_typed_columns.py',
  subdir: 'elmx/preprocessing',
)

subdir('_cells')
