# What `make lint` installs into .tools/lint.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - ruff=0.16.9
  - mypy=1.20.0
  - numpy=2.5.4 # for its type annotations
