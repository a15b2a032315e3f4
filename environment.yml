name: rtlslib
channels: [conda-forge]
dependencies:
  - python >=3.11
  - filelock
  - ipykernel
  - jinja2
  - jupyterlab
  - latex2mathml
  - markdown-it-py
  - matplotlib-base >=3.10
  - mdit-py-plugins
  - numba >=0.61
  - numpy >=2
  - openpyxl >=3.1.5
  - pandas >=3
  - papermill
  - pillow
  - pooch
  - psutil >=5.9
  - pyarrow
  - pydantic >=2.7
  - pyyaml
  - scikit-learn
  - scipy >=1.15
  - seaborn-base
  - tqdm
  - pip
  - pip:
      - --editable .
