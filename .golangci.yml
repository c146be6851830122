version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      # A buffered writer keeps its first error for Flush.
      exclude-functions: [(*bufio.Writer).Write, (*bufio.Writer).WriteByte, (*bufio.Writer).WriteString]
    misspell:
      ignore-rules: [misspelt]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
