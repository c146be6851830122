// Package provider is what a program implements to manage resources of its own, or to reach machines in its
// own way.
package provider
