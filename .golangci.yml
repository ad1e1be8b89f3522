version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - lll
    - misspell
    - rowserrcheck
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        - (*database/sql.Tx).Rollback
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    presets:
      - std-error-handling # unchecked Close, Flush and printing
    rules:
      # Errors shown to people are sentences, and some start with a vendor's name.
      - linters: [staticcheck]
        text: ST1005
      # A struct tag cannot be broken, and a translated message must be one literal.
      - linters: [lll]
        source: '`toml:"|\bT\("|^\s*".*",?\)*$'

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
