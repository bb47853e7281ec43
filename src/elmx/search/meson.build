py.install_sources(
  '__init__.py',
  '_driver.py',
  '_generators.py',
  '_lotus.py',
  '_multimodal.py',
  '_screening.py',
  subdir: 'elmx/search',
)
