site_name: specgcn
site_description: Spectral graph convolution for NumPy
use_directory_urls: false # The built pages also open from a disk, with no server.
exclude_docs: |
  /_theme/*.py
  __pycache__/
watch: [python/specgcn]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [_theme/manual.css]

hooks: [docs/_theme/formulas.py]

markdown_extensions:
  - pymdownx.arithmatex:
      generic: true
      inline_syntax: [dollar]
      block_syntax: [dollar]
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false # The source is read and never imported, so nothing is compiled.
            extensions: [docs/_theme/public_names.py]
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_", "^__call__$"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            line_length: 80
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - Installing: platforms.md
      - Choosing a call: choosing.md
      - from-laplacian-to-gcn.md
      - pygsp.md
  - Tutorials:
      - tutorials/sensors.md
      - tutorials/point-cloud.md
      - tutorials/mesh.md
      - tutorials/nodes.md
      - tutorials/pyg.md
  - Guides:
      - Process signals:
          - graphs.md
          - filtering.md
          - solving.md
          - plotting.md
      - Learn on graphs:
          - learning.md
          - models.md
          - scikit-learn.md
          - pytorch.md
      - Scale up:
          - performance.md
          - mpi.md
  - Reference:
      - reference/index.md
      - conventions.md
      - Graphs:
          - reference/graph.md
          - reference/graphs.md
          - reference/datasets.md
      - Signals:
          - reference/filters.md
          - reference/kernels.md
          - reference/solvers.md
          - reference/spectrum.md
          - reference/plot.md
      - Learning:
          - reference/node-estimators.md
          - reference/graph-estimators.md
          - reference/signal-estimators.md
          - reference/models.md
          - reference/own-models.md
          - reference/layers.md
          - reference/torch.md
      - Running and checking:
          - reference/runtime.md
          - reference/distributed.md
          - reference/dense.md
  - Contributing: architecture.md
