py.install_sources(
  '__init__.py',
  '_main.py',
  '_messages.py',
  '_model.py',
  '_output.py',
  '_plot.py',
  '_record.py',
  '_report.py',
  '_settings.py',
  '_training.py',
  '_training_data.py',
  subdir: 'elmx/cli',
)

subdir('_commands')
subdir('_reading')
