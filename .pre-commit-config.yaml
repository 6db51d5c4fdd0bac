# The hooks run the tools of the `lint` extra, so they agree with .ci/run. Activate the environment first.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: clang-format
        name: clang-format
        entry: clang-format -i
        language: system
        files: \.(cu|cuh|cpp|h)$
      - id: codespell
        name: codespell
        entry: codespell
        language: system
        types: [text]
        exclude: \.ipynb$
