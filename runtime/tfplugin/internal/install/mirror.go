package install

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const executablePrefix = "terraform-provider-"

// place is a copy of a provider on this machine: a folder, or a zip archive.
type place struct {
	version, path string
	packed        bool
}

// TerraformFolders returns where Terraform and OpenTofu users keep providers, for a project in dir:
// those put there on purpose, and those left by earlier downloads.
func TerraformFolders(dir string) (mirrors, caches []string) {
	mirrors = []string{filepath.Join(dir, "terraform.d", "plugins")}
	caches = []string{filepath.Join(dir, ".terraform", "providers")}
	if shared := os.Getenv("TF_PLUGIN_CACHE_DIR"); shared != "" {
		caches = append(caches, shared)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return mirrors, caches
	}
	own := filepath.Join(home, ".terraform.d")
	if runtime.GOOS == "windows" {
		own = filepath.Join(cmp.Or(os.Getenv("APPDATA"), home), "terraform.d")
	}
	mirrors = append(mirrors, filepath.Join(own, "plugins"))
	caches = append(caches, filepath.Join(own, "plugin-cache"))
	switch runtime.GOOS {
	case "windows":
	case "darwin":
		const plugins = "/Library/Application Support/io.terraform/plugins"
		mirrors = append(mirrors, home+plugins, plugins)
	default:
		data := cmp.Or(os.Getenv("XDG_DATA_HOME"), home+"/.local/share") + ":" + cmp.Or(os.Getenv("XDG_DATA_DIRS"), "/usr/local/share:/usr/share")
		for _, root := range filepath.SplitList(data) {
			mirrors = append(mirrors, filepath.Join(root, "terraform", "plugins"))
		}
	}
	return mirrors, caches
}

// search lists the copies for this platform, in the order of the mirrors.
func search(source Source, mirrors []string) (places []place) {
	for _, mirror := range mirrors {
		for _, host := range source.hosts() {
			places = append(places, searchFolder(source, source.folder(mirror, host))...)
		}
	}
	return places
}

func searchFolder(source Source, folder string) (places []place) {
	entries, _ := os.ReadDir(folder) // most mirrors do not exist
	for _, entry := range entries {
		rest, named := strings.CutPrefix(entry.Name(), executablePrefix+source.Type+"_")
		if version, packed := strings.CutSuffix(rest, "_"+platform+".zip"); named && packed {
			places = append(places, place{version, filepath.Join(folder, entry.Name()), true})
			continue
		}
		unpacked := filepath.Join(folder, entry.Name(), platform)
		if info, err := os.Stat(unpacked); err == nil && info.IsDir() {
			places = append(places, place{entry.Name(), unpacked, false})
		}
	}
	return places
}

func versionsOf(places []place) (versions []string) {
	for _, place := range places {
		if !slices.Contains(versions, place.version) {
			versions = append(versions, place.version)
		}
	}
	return versions
}

// findExecutable returns the provider's program in a folder, or "". A name that goes on with a dot
// comes last, since it may be that of a signature or a checksum.
func findExecutable(source Source, folder string) string {
	entries, _ := os.ReadDir(folder) // the caller reports that there is none
	dotted := ""
	for _, entry := range entries {
		rest, named := strings.CutPrefix(strings.ToLower(entry.Name()), executablePrefix+source.Type)
		if !named || entry.IsDir() {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		if rest == "" || rest == ".exe" || rest[0] == '_' {
			return path
		}
		if rest[0] == '.' {
			dotted = cmp.Or(dotted, path)
		}
	}
	return dotted
}
