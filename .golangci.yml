version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - misspell
    - rowserrcheck
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        - (*database/sql.Tx).Rollback
  exclusions:
    presets:
      - std-error-handling # unchecked Close, Flush and printing
    rules:
      # Errors shown to people are sentences, and some start with a vendor's name.
      - linters: [staticcheck]
        text: ST1005

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
