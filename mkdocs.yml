site_name: dominoes-env
site_dir: build/site
strict: true
use_directory_urls: false # so that the site also opens from a folder, without a server
exclude_docs: "*.py"
hooks: [docs/site.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  absolute_links: warn
  anchors: warn
not_in_nav: files/
theme:
  name: material
  font: false # a web font would need the network
  features: [content.code.copy, navigation.sections]
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, training]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            inherited_members: true
            members_order: source
            docstring_section_style: list
            docstring_options: { warnings: false }
            filters: ["!^_"]
nav:
  - index.md
  - Use it:
      - tutorial.md
      - environments.md
      - agents.md
      - arena.md
      - benchmark.md
      - training.md
      - sweeps.md
      - solving.md
      - programs.md
      - analysis.md
      - table.md
      - openspiel.md
  - Look it up:
      - reference.md
      - rules.md
      - positions.md
      - bots.md
      - scoreboard.md
      - baselines.md
      - performance.md
      - stability.md
      - changelog.md
  - Contribute:
      - architecture.md
