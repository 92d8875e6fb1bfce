# The course under conda and on Binder. Afterwards, postBuild installs lecture_lib itself.
name: decoder-course
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch-cpu>=2.5
  - numpy>=1.26
  - matplotlib-base>=3.8
  - ipython>=8.20
  - ipywidgets>=8.1
  - tqdm>=4.66
  - nbformat>=5.10
  - huggingface_hub>=0.30
  - safetensors>=0.4.3
  - tokenizers>=0.20
  - psutil>=5.9
  - jupyterlab>=4.2
  - pytest>=8
  - pytest-xdist>=3.6
  - nbval>=0.11
  - hypothesis>=6.100
  - jupytext>=1.16
  - nbclient>=0.10
  - ipykernel>=6.29
  - transformers>=5
  - pyyaml>=6
  - pip
  - pip:
      - noto-cjk-sans-jp-regular>=0.0.1
