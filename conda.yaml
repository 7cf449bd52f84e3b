# The pins of pyproject.toml. They stand here in full, because MLflow names an environment after
# this text, and would not notice a change to a file that it merely points to.
name: segbench
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - filelock==4.7.0
      - h5py==3.14.0
      - huggingface-hub==2.9.0
      - imagecodecs==2026.3.6
      - jinja2==3.1.6
      - keras==3.16.0
      - matplotlib==3.11.2
      - mlflow==3.19.0
      - numba==0.68.1
      - numpy==2.4.6
      - opencv-python-headless==5.1.0.95
      - optuna==5.1.0
      - optuna-dashboard==0.21.0
      - pandas==3.1.2
      - pillow==13.1.0
      - platformdirs==4.16.0
      - psutil==7.2.2
      - pycocotools==2.0.11
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - rich==15.0.0
      - safetensors==0.8.0
      - scikit-image==0.26.0
      - scipy==1.17.1
      - tensorflow==2.22.1
      - tifffile==2026.3.3
      - typer==0.36.0
      - xxhash==4.1.0
      # The extras that the entry point `export` needs.
      - ai-edge-litert==2.5.1
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - tf2onnx==1.17.0
      - nncf==3.5.0
      - openvino==2026.5.1
