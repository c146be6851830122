// Package plugins starts, configures and calls a run's providers, each when it is first needed.
package plugins
