// Package codecheck holds tests of rules for the project's own code that no linter has.
package codecheck
