// Package event is what a run reports: each [Event] as it happens, and the [Result] at its end.
package event
