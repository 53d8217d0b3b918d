version: "2"

run:
  build-tags:
    - e2e

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - misspell
    - nilerr
    - unconvert
  exclusions:
    presets:
      # Unchecked errors of Close, Flush, os.Remove and fmt.Print*.
      - std-error-handling
    rules:
      # Parquet deprecates encodings that real files still use.
      - linters: [staticcheck]
        text: 'SA1019: \S+/format\.\w+ is deprecated'

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
