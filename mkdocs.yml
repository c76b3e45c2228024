# The manual as a site: `make docs`.
site_name: graphtext
site_description: Turn labelled text into a classifier
strict: true               # a broken link or anchor fails the build
use_directory_urls: false  # so that the site also opens from a folder

# `make docs` copies the pages here, laid out as in the repository, so that one relative link works
# in both. The repository itself will not do: Zensical stalls on a folder that holds .venv.
docs_dir: build/manual
site_dir: site

nav:
  - Start:
      - Overview: README.md
      - Installing: docs/install.md
      - Tutorial: docs/tutorial.md
  - Guides:
      - Label:
          - In the browser: docs/page.md
          - In a spreadsheet: docs/labelling.md
          - Finding themes: docs/themes.md
      - Train:
          - Your data: docs/data.md
          - Few labels: docs/few-labels.md
          - Several labels: docs/multi-label.md
          - Links and columns: docs/links.md
          - Languages and parsers: docs/languages.md
      - Use:
          - The report: docs/report.md
          - Using a model: docs/models.md
          - When not to answer: docs/routing.md
          - From Python: docs/python.md
          - Serving and exporting: docs/shipping.md
      - Experiment:
          - kedro viz: docs/viz.md
          - MLflow: docs/tracking.md
          - Reproducing and sweeps: docs/reproducing.md
          - Ray: docs/ray.md
      - Extend:
          - Pipelines and datasets: docs/extending.md
          - Your own model: docs/own-model.md
  - Methods:
      - TensorGCN: docs/method.md
      - ConTextING: docs/contexting.md
      - The linear model: docs/linear.md
      - The blend: docs/blend.md
      - Results: docs/results.md
      - Performance: docs/performance.md
  - Reference:
      - Commands: docs/commands.md
      - Python API: docs/api.md
      - Configuration: docs/configuration.md
  - Project:
      - Changelog: CHANGELOG.md
      - Contributing: CONTRIBUTING.md
      - Architecture: docs/architecture.md

theme:
  font: false  # web fonts would be fetched from another host
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: lucide/moon, name: Switch to dark mode}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: lucide/sun, name: Switch to light mode}
extra_css: [docs/site.css]

markdown_extensions:
  - attr_list
  - mkdocs-click
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # as GitHub's

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
