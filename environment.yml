# The compiled libraries come from conda-forge. Version bounds and all other
# dependencies stand in pyproject.toml, which pip reads.
name: empirical-bayes
channels:
  - conda-forge
dependencies:
  - python>=3.11
  # As in requirements.txt: seeded binomial draws differ from NumPy 2.5 on.
  - numpy=2.4
  - scipy
  - matplotlib-base
  - pandas
  - pip
  - pip:
      - -e .[test]
