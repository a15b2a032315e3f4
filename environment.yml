name: rtlslib
channels: [conda-forge]
dependencies:
  - python >=3.15
  - pip
  - pip: # conda-forge does not build every library for this Python
      - --editable .[lab]
