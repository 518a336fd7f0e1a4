# `make docs` builds the manual into build/manual. A broken link or anchor fails the build, and so
# does a page that is missing from `nav`.
site_name: Weir
site_description: A workflow engine for long pipelines on SSH hosts and batch clusters
site_dir: build/manual
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false  # It would be loaded from another site.
extra_css:
  - site.css
hooks:
  - docs/site_hooks.py
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - Weir: index.md
      - tutorial.md
      - glossary.md
  - Guides:
      - operations.md
      - sweeps.md
      - python.md
      - coming-from-cylc.md
      - cluster.md
      - interventions.md
      - rerunning.md
  - Writing a workflow:
      - language.md
      - cycling.md
      - Items: items.md
      - templating.md
      - settings.md
  - Running and watching:
      - runs.md
      - Commands: commands.md
      - scheduling.md
      - states.md
      - why.md
      - tui.md
      - web.md
      - report.md
      - api.md
  - Leaving it running:
      - revival.md
      - deadlines.md
      - alerts.md
      - housekeeping.md
  - Other machines:
      - platforms.md
      - ssh.md
      - runners.md
      - submit-limits.md
      - allocations.md
      - resources.md
  - Cylc:
      - importing.md
      - beside-cylc.md
  - How it works:
      - scheduler.md
      - jobs.md
      - job-hosts.md
      - storage.md
      - limits.md
      - compatibility.md
      - performance.md
  - Working on Weir:
      - architecture.md
      - testing.md
