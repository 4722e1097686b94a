# Create it from the root of a clone: conda env create --file environment.yml
name: bagmc
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - --constraint requirements.txt
      - --editable .
