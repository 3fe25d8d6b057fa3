site_name: tfmsgs
site_description: Every TensorFlow, XLA, TF Serving and TensorBoard protobuf message as a typed dataclass
use_directory_urls: false

# The hook adds index.md, which is the README, and the pages under api/ and types/.
hooks:
  - docs/site/hook.py
exclude_docs: |
  /site/*.py
  __pycache__/
watch:
  - README.md

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Messages:
      - Working with messages: messages.md
      - In your application: application.md
      - Formats: formats.md
      - Tensors: tensors.md
      - Graphs: graphs.md
      - XLA: xla.md
      - Migrating: migrating.md
  - Files:
      - Files, folders and URLs: files.md
      - Records: records.md
      - Data sets: datasets.md
      - Event logs: events.md
      - Checkpoints: checkpoints.md
      - Models: models.md
      - Scale: scale.md
  - Tools:
      - The command: command.md
      - Serving: serving.md
      - Your own schemas: generate.md
  - Project:
      - Changelog: changelog.md
      - Limits: limits.md
      - Performance: performance.md
      - The schema: schema.md
      - Architecture: architecture.md
  - Reference:
      - tfmsgs: api/tfmsgs.md
      - tfmsgs.io: api/tfmsgs.io.md
      - tfmsgs.serving: api/tfmsgs.serving.md
      - Methods of messages: api/methods.md
      - Index of messages: types/index.md
not_in_nav: /types/*

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css:
  - site/extra.css

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search:
      # Split full names and calls, so that a short name finds them.
      separator: '[\s\-,:=()\[\]"/]+|\.(?!\d)'
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_if_no_docstring: true
            show_overloads: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
