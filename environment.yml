# conda env create -f environment.yml && conda activate masking-hands-on && make lab
name: masking-hands-on
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - c-compiler
  - libusb
  - make
  - pip
  - pip:
      - -e .[board,book,course,dev,hub,slides]
