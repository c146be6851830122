// Package tfplugin runs unmodified Terraform and OpenTofu providers, over plugin protocols 5 and 6.
//
// Give [Factory] to the runtime as Options.Plugins. [Describe] lists what a provider offers, and
// [ReadState] turns a terraform.tfstate into resources for runtime.Adopt.
package tfplugin

import "github.com/starprov/starprov/runtime/lockfile"

// Options says where providers come from. The zero value follows the environment.
type Options struct {
	// Lock pins versions and hashes; its mode says whether pins may be added or moved. Nil means
	// the starprov.lock of each request's folder, to which missing pins are added.
	Lock *lockfile.Lock
	// Offline uses only providers that are on this machine, and never changes starprov.lock.
	Offline bool

	// PluginDirs are mirror folders that are searched first. Nil means STARPROV_PLUGIN_DIR.
	PluginDirs []string
	// CacheDir holds downloads, schemas and crash reports. Empty means STARPROV_CACHE_DIR, or else
	// "starprov" in the user's cache folder.
	CacheDir string
	// Registry is the URL of the registry for sources that name no host, or "off" to download
	// nothing at all. Empty means STARPROV_REGISTRY, or else OpenTofu's.
	Registry string

	// Progress, if not nil, is told how downloads go. Calls for different providers may overlap.
	Progress func(Progress)
}

// Progress is the state of one download.
type Progress struct {
	Source, Version string
	// Total is zero when the size is not known.
	Received, Total int64
	// Done is set on the last call, also when the download failed.
	Done bool
}
