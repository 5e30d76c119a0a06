site_name: shaftnet
site_description: Drivetrains solved implicitly at coarse steps, and exported as FMI 2.0 or 3.0 FMUs
# Links name files, so the built site also opens straight from a disk.
use_directory_urls: false

theme:
  name: material
  font: false # Web fonts would need a network.
  features: [content.code.copy, navigation.footer, navigation.sections]
extra_css: [style.css]

# `mkdocs build --strict` fails on each of these warnings.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - autorefs: { link_titles: false } # Their tooltips would show private modules.
  - mkdocstrings:
      handlers:
        python:
          options:
            # The package is assembled from several folders, and some docstrings are completed on
            # import, so the installed package is inspected and its source is not parsed.
            force_inspection: true
            docstring_style: google
            # An element takes its fields as keywords, which its signature does not list.
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            docstring_section_style: list
            members: false # python.md names the methods that are public.
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Describe a machine:
          - guides/network.md
          - guides/driveline.md
          - guides/powertrains.md
          - guides/vehicles.md
          - guides/excitation.md
          - guides/assemblies.md
          - guides/own-links.md
      - Bring your data:
          - guides/units.md
          - guides/tables.md
      - Control it:
          - guides/expressions.md
          - guides/control.md
      - Run and study it:
          - guides/pictures.md
          - guides/precise.md
          - guides/studies.md
          - guides/modes.md
          - guides/vibration.md
          - guides/validation.md
      - Export it:
          - guides/fmu.md
          - guides/fmpy.md
          - guides/openmodelica.md
          - guides/simulink.md
          - guides/flanges.md
      - Build a scene:
          - guides/scenes.md
          - guides/other-fmus.md
          - guides/modules.md
          - guides/bodies.md
          - guides/chassis.md
          - guides/tyres.md
          - guides/joints.md
          - guides/mechanisms.md
          - guides/actuators.md
          - guides/game-engines.md
  - Reference:
      - reference/command-line.md
      - reference/python.md
      - reference/fields.md
      - reference/scene-fields.md
      - reference/variables.md
      - reference/library.md
      - reference/files.md
      - reference/cases.md
      - reference/fmu.md
      - reference/ports.md
      - reference/platforms.md
      - reference/upgrading.md
      - reference/accuracy.md
  - Internals:
      - internals/architecture.md
      - internals/solver.md
      - internals/vehicles.md
      - internals/engine.md
      - internals/benchmarks.md
      - internals/development.md
