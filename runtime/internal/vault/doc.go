// Package vault knows a run's secrets: it masks them, fingerprints them and seals what was made from them.
package vault
